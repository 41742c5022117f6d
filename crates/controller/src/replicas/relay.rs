//! Carries a webhook from the replica that received it to the others, in a note on its Lease.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tiphys_hosted::PullEvent;
use tiphys_source::webhook::Push;

use super::lease::Role;
use crate::Engine;

const MOST_KEPT: usize = 16;
/// Anyone may be able to send a webhook, and none may make a Lease too large to renew.
const MOST_BYTES: usize = 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Word {
    Push(Push),
    Pull(PullEvent),
    /// Any repository may have moved.
    Anything,
}

/// The last webhooks that one process has received.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Outbox {
    count: u64,
    last: VecDeque<Word>,
}

impl Outbox {
    fn add(&mut self, word: Word) {
        let fits = serde_json::to_vec(&word).is_ok_and(|text| text.len() <= MOST_BYTES);
        self.last.truncate(MOST_KEPT - 1);
        self.last.push_front(if fits { word } else { Word::Anything });
        self.count += 1;
    }

    /// What a reader has missed who has heard this many.
    fn since(self, heard: u64) -> Vec<Word> {
        match usize::try_from(self.count.saturating_sub(heard)) {
            Ok(unheard) if unheard <= self.last.len() => self.last.into_iter().take(unheard).collect(),
            _ => vec![Word::Anything],
        }
    }
}

pub(super) fn to_text(outbox: &Outbox) -> String {
    serde_json::to_string(outbox).unwrap_or_default()
}

impl Engine {
    /// Acts on a verified webhook, here and on every other replica.
    pub(crate) fn spread(&self, word: Word) {
        self.hear(&word);
        let replica = &self.replica;
        replica.outbox.lock().add(word);
        if replica.table.borrow().all(Role::Replica).nth(1).is_some() {
            replica.renew.notify_one();
        }
    }

    fn hear(&self, word: &Word) {
        match word {
            Word::Push(push) => self.refresh_followers(|url, revision| push.concerns(url, revision)),
            Word::Pull(pull) => self.sets.announce(Some(pull)),
            Word::Anything => self.refresh_followers(|_, _| true),
        }
    }
}

/// `own` is this process.
pub(super) async fn listen(engine: Arc<Engine>, own: String) {
    let read = || -> BTreeMap<String, Option<Outbox>> {
        let table = engine.replica.table.borrow();
        let others = table.all(Role::Replica).filter(|lease| lease.process != own);
        others.map(|lease| (lease.process.clone(), serde_json::from_str(&lease.webhooks).ok())).collect()
    };
    let counts = |outboxes: &BTreeMap<String, Option<Outbox>>| -> BTreeMap<String, u64> {
        outboxes.iter().map(|(process, it)| (process.clone(), it.as_ref().map_or(0, |it| it.count))).collect()
    };
    let mut changes = engine.replica.table.subscribe();
    let mut heard = counts(&read());
    while changes.changed().await.is_ok() {
        let outboxes = read();
        let mut before = std::mem::replace(&mut heard, counts(&outboxes));
        let mut words = Vec::new();
        for (process, outbox) in outboxes {
            let count = before.remove(&process).unwrap_or(0);
            words.extend(outbox.map_or_else(|| vec![Word::Anything], |outbox| outbox.since(count)));
        }
        // One that has gone may have taken a webhook with it.
        words.extend((!before.is_empty()).then_some(Word::Anything));
        words.dedup();
        words.iter().for_each(|word| engine.hear(word));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn push(branch: &str) -> Word {
        let repositories = json!([{"host": "git.example.com", "name": "team/fleet"}]);
        serde_json::from_value(json!({"push": {"repositories": repositories, "refs": [branch], "head": null}})).unwrap()
    }

    fn missed(sent: &[Word], heard: u64) -> Vec<Word> {
        let mut outbox = Outbox::default();
        sent.iter().for_each(|word| outbox.add(word.clone()));
        serde_json::from_str::<Outbox>(&to_text(&outbox)).unwrap().since(heard)
    }

    #[test]
    fn a_reader_gets_what_it_has_not_heard() {
        assert_eq!(missed(&[push("a"), push("b"), push("c")], 1), [push("c"), push("b")]);
        assert_eq!(missed(&[push("a")], 1), []);
    }

    #[test]
    fn too_many_or_too_long_become_a_look_at_everything() {
        assert_eq!(missed(&vec![push("a"); MOST_KEPT + 1], 0), [Word::Anything]);
        assert_eq!(missed(&[push(&"a".repeat(MOST_BYTES))], 0), [Word::Anything]);
    }
}
