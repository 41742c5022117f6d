//! Streams of changes. A reader that falls behind misses versions in between, and never the latest.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, stream};
use rustc_hash::FxHashMap;
use tiphys_access::Caller;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use super::{AppRef, Filter, place};
use crate::{Notice, NoticeKind, Operations, Record, Result, Tree};

/// Nothing watches Pods, so a tree is looked at again this often.
const TREE_PACE: Duration = Duration::from_secs(2);
/// A sync changes its Application many times in a row.
const TREE_REST: Duration = Duration::from_millis(250);

struct Follower<List, Test> {
    list: List,
    notices: Receiver<Notice>,
    is_selected: Test,
    /// What the reader has been told of, by UID.
    told: FxHashMap<String, Arc<Record>>,
    waiting: VecDeque<Notice>,
}

impl<List: Fn() -> Vec<Arc<Record>>, Test: Fn(&Record) -> bool> Follower<List, Test> {
    fn new(list: List, notices: Receiver<Notice>, is_selected: Test) -> Self {
        let mut follower = Self { list, notices, is_selected, told: FxHashMap::default(), waiting: VecDeque::new() };
        follower.catch_up();
        follower
    }

    /// One that leaves the selection reads as deleted, in the last version that the reader may see.
    fn consider(&mut self, record: Arc<Record>, exists: bool) {
        let (uid, is_selected) = (&record.app.metadata.uid, (self.is_selected)(&record));
        let notice = match self.told.get(uid) {
            Some(known) if exists && known.version() >= record.version() => None,
            _ if exists && is_selected => {
                let is_new = self.told.insert(uid.clone(), record.clone()).is_none();
                Some(Notice { kind: if is_new { NoticeKind::Added } else { NoticeKind::Modified }, record })
            }
            _ => self.told.remove(uid).map(|record| Notice { kind: NoticeKind::Deleted, record }),
        };
        self.waiting.extend(notice);
    }

    /// Tells the difference between what the reader knows and what is.
    fn catch_up(&mut self) {
        self.notices = self.notices.resubscribe();
        let mut all = (self.list)();
        all.retain(|record| self.told.contains_key(&record.app.metadata.uid) || (self.is_selected)(record));
        all.sort_unstable_by(|a, b| place(&a.app).cmp(&place(&b.app)));
        let mut gone = self.told.clone();
        all.iter().for_each(|record| drop(gone.remove(&record.app.metadata.uid)));
        gone.into_values().for_each(|record| self.consider(record, false));
        all.into_iter().for_each(|record| self.consider(record, true));
    }

    async fn next(mut self) -> Option<(Notice, Self)> {
        loop {
            if let Some(notice) = self.waiting.pop_front() {
                return Some((notice, self));
            }
            match self.notices.recv().await {
                Ok(Notice { kind, record }) => self.consider(record, kind != NoticeKind::Deleted),
                Err(RecvError::Lagged(_)) => self.catch_up(),
                Err(RecvError::Closed) => return None,
            }
        }
    }
}

impl Operations {
    /// Begins with every selected Application, as added. After `position`, it begins with those changed since.
    pub fn watch_applications(
        &self,
        caller: &Caller,
        filter: &Filter,
        position: Option<u64>,
    ) -> Result<impl Stream<Item = Notice> + Send + use<>> {
        let (engine, is_selected) = (self.engine.clone(), self.selection(caller, filter)?);
        let mut follower = Follower::new(move || engine.applications(), self.engine.follow(), is_selected);
        if let Some(position) = position {
            follower.waiting.retain(|notice| notice.record.version() > position);
            follower.waiting.iter_mut().for_each(|notice| notice.kind = NoticeKind::Modified);
        }
        Ok(stream::unfold(follower, Follower::next))
    }

    /// The tree now, and after each change. An error is the last item.
    pub fn watch_tree(
        &self,
        caller: &Caller,
        target: &AppRef,
    ) -> Result<impl Stream<Item = Result<Tree>> + Send + use<>> {
        let uid = self.application(caller, target)?.app.metadata.uid.clone();
        let watched = Arc::new((self.clone(), caller.clone(), target.clone(), uid));
        let step = move |state: Option<(Receiver<Notice>, Option<Tree>)>| {
            let watched = watched.clone();
            async move {
                let ((mut notices, last), (this, caller, target, uid)) = (state?, &*watched);
                loop {
                    if last.is_some() {
                        tokio::time::sleep(TREE_REST).await;
                        let news =
                            async { while notices.recv().await.is_ok_and(|it| it.record.app.metadata.uid != *uid) {} };
                        tokio::time::timeout(TREE_PACE, news).await.unwrap_or_default();
                        notices = notices.resubscribe();
                    }
                    match this.tree(caller, target).await {
                        Ok(tree) if Some(&tree) == last.as_ref() => {}
                        Ok(tree) => return Some((Ok(tree.clone()), Some((notices, Some(tree))))),
                        Err(error) => return Some((Err(error), None)),
                    }
                }
            }
        };
        Ok(stream::unfold(Some((self.engine.follow(), None)), step))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::collections::BTreeMap;

    use futures::{FutureExt, StreamExt};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_reader_that_lags_ends_up_knowing_what_is_selected() {
        for seed in 0..200 {
            let (mut random, stored) =
                (fastrand::Rng::with_seed(seed), RefCell::new(BTreeMap::<u8, Arc<Record>>::new()));
            let (sender, notices) = tokio::sync::broadcast::channel(4);
            let is_selected = |record: &Record| record.app.spec.project == "mine";
            let follower = Follower::new(|| stored.borrow().values().cloned().collect(), notices, is_selected);
            let (mut stream, mut known) = (Box::pin(stream::unfold(follower, Follower::next)), BTreeMap::new());
            for version in 1..=60 {
                let name = random.u8(..5);
                let old = stored.borrow_mut().remove(&name);
                let (kind, record) = match old {
                    Some(old) if random.u8(..4) == 0 => (NoticeKind::Deleted, old),
                    _ => {
                        let uid = old.as_ref().map_or(version.to_string(), |old| old.app.metadata.uid.clone());
                        let metadata =
                            json!({"name": name.to_string(), "uid": uid, "resourceVersion": version.to_string()});
                        let spec = json!({"project": random.choice(["mine", "mine", "theirs"])});
                        let record =
                            Arc::new(Record::new(&json!({"metadata": metadata, "spec": spec}).to_string()).unwrap());
                        stored.borrow_mut().insert(name, record.clone());
                        (if old.is_some() { NoticeKind::Modified } else { NoticeKind::Added }, record)
                    }
                };
                assert!(sender.send(Notice { kind, record }).is_ok());
                let reads = if version == 60 { usize::MAX } else { [0, 0, 0, 0, 1, 3][random.usize(..6)] };
                for Notice { kind, record } in std::iter::from_fn(|| stream.next().now_or_never()?).take(reads) {
                    let name = record.app.metadata.name.clone();
                    let before = if kind == NoticeKind::Deleted {
                        known.remove(&name)
                    } else {
                        known.insert(name, record.version())
                    };
                    assert!(is_selected(&record) && before.is_none() == (kind == NoticeKind::Added), "seed {seed}");
                }
            }
            let selected = stored
                .borrow()
                .values()
                .filter(|it| is_selected(it))
                .map(|it| (it.app.metadata.name.clone(), it.version()))
                .collect();
            assert_eq!(known, selected, "seed {seed}");
        }
    }
}
