//! Finished renders, found by what they asked for.
//!
//! A job's parameters make its *recipe*. For each recipe the cache knows which sets of facts earlier renders asked for;
//! a job's answers to such a set lead to a *slot*, whose few entries differ in the files that they read. So a look-up
//! costs the same however many Applications share a recipe.

mod entry;
mod input;

use std::sync::Arc;
use std::time::{Duration, Instant};

use lru::LruCache;
use rustc_hash::FxBuildHasher;
use tiphys_snapshot::ContentId;

pub(crate) use self::entry::Entry;
pub(crate) use self::input::root_of;
use crate::facts::{Facts, answers};
use crate::{Error, Job};

const MOST_FACT_SETS: usize = 8;
/// A fleet's renders ask for few different sets of facts, and one copy of each serves them all.
const MOST_COMMON_FACT_SETS: usize = 32;
const MOST_ENTRIES_IN_A_SLOT: usize = 8;
/// Long enough for an Application whose repository was down, or which was moved away and back.
const LONGEST_UNUSED: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Recipe(ContentId);

impl Recipe {
    pub fn of(job: &Job) -> Result<Self, Error> {
        let source = serde_json::to_vec(&(&job.source, &job.task)).map_err(Error::new)?;
        Ok(Self(ContentId::of([&source[..]].into_iter().chain(job.refs.keys().map(String::as_bytes)))))
    }

    /// The recipe for asking these plugins about the same source.
    pub fn for_plugins(self, roster: ContentId) -> Self {
        Self(ContentId::of([self.0.0, roster.0]))
    }

    /// Leaves the revision out, so that each commit's entry replaces the last one's.
    fn slot(self, facts: &Facts, job: &Job) -> ContentId {
        ContentId::of([self.0.0, answers(facts.iter().filter(|fact| !fact.changes_with_each_commit()), job).0])
    }
}

pub(crate) struct Cache {
    /// The latest first.
    fact_sets: LruCache<Recipe, Vec<Arc<Facts>>, FxBuildHasher>,
    common: Vec<Arc<Facts>>,
    slots: LruCache<ContentId, Slot, FxBuildHasher>,
    bytes: usize,
    budget: usize,
}

struct Slot {
    /// The latest first.
    entries: Vec<Arc<Entry>>,
    used: Instant,
}

impl Cache {
    pub fn new(budget: usize) -> Self {
        let (fact_sets, slots) =
            (LruCache::unbounded_with_hasher(FxBuildHasher), LruCache::unbounded_with_hasher(FxBuildHasher));
        Self { fact_sets, common: Vec::new(), slots, bytes: 0, budget }
    }

    /// The entries that may hold for `job`.
    pub fn candidates(&mut self, recipe: Recipe, job: &Job, now: Instant) -> Vec<Arc<Entry>> {
        let mut found = Vec::new();
        for key in self.slots_of(recipe, job) {
            if let Some(slot) = self.slots.get_mut(&key) {
                slot.used = now;
                found.extend(slot.entries.iter().cloned());
            }
        }
        found
    }

    /// Equal for jobs that are likely to give one result: they agree on their files, and on whatever the recipe's
    /// last render asked for.
    pub fn likeness(&self, recipe: Recipe, job: &Job) -> ContentId {
        let facts = self.fact_sets.peek(&recipe).and_then(|sets| sets.first());
        let roots = job.refs.values().chain([&job.fetched]).filter_map(|fetched| root_of(&fetched.snapshot));
        let answers = answers(facts.into_iter().flat_map(|facts| facts.iter()), job);
        ContentId::of([recipe.0, answers].into_iter().chain(roots).map(|id| id.0))
    }

    /// Adds `entry` in place of what the same Application, or `outdated`, left before.
    pub fn insert(&mut self, recipe: Recipe, job: &Job, mut entry: Entry, outdated: Option<&Arc<Entry>>, now: Instant) {
        for key in self.slots_of(recipe, job) {
            let is_outdated = |old: &Arc<Entry>| outdated.is_some_and(|outdated| Arc::ptr_eq(old, outdated));
            self.edit(key, now, |entries| entries.retain(|old| old.owner != entry.owner && !is_outdated(old)));
        }
        if entry.bytes > self.budget {
            return;
        }
        entry.facts = bring_forward(&mut self.common, entry.facts, MOST_COMMON_FACT_SETS);
        bring_forward(self.fact_sets.get_or_insert_mut(recipe, Vec::new), entry.facts.clone(), MOST_FACT_SETS);
        self.edit(recipe.slot(&entry.facts, job), now, |entries| {
            entries.insert(0, Arc::new(entry));
            entries.truncate(MOST_ENTRIES_IN_A_SLOT);
        });
        self.evict(now, |_| false);
    }

    /// Every Application has come by since `last_round`, so what has not been used since then belongs to none.
    pub fn forget_unused(&mut self, last_round: Instant, now: Instant) {
        self.evict(now, |used| used < last_round && now.duration_since(used) > LONGEST_UNUSED);
    }

    fn slots_of(&mut self, recipe: Recipe, job: &Job) -> Vec<ContentId> {
        self.fact_sets.get(&recipe).into_iter().flatten().map(|facts| recipe.slot(facts, job)).collect()
    }

    fn edit(&mut self, key: ContentId, now: Instant, change: impl FnOnce(&mut Vec<Arc<Entry>>)) {
        let mut entries = self.slots.pop(&key).map(|slot| slot.entries).unwrap_or_default();
        self.bytes -= bytes_of(&entries);
        change(&mut entries);
        self.bytes += bytes_of(&entries);
        if !entries.is_empty() {
            self.slots.put(key, Slot { entries, used: now });
        }
    }

    fn evict(&mut self, now: Instant, is_stale: impl Fn(Instant) -> bool) {
        while let Some((&key, oldest)) = self.slots.peek_lru()
            && (self.bytes > self.budget || is_stale(oldest.used))
        {
            self.edit(key, now, Vec::clear);
        }
        // A recipe in use has at least one slot.
        while self.fact_sets.len() > self.slots.len() {
            self.fact_sets.pop_lru();
        }
    }
}

/// Puts `facts` first, and gives the copy that is there now: an equal one that was there before, if any.
fn bring_forward(sets: &mut Vec<Arc<Facts>>, facts: Arc<Facts>, most: usize) -> Arc<Facts> {
    let facts = sets.iter().position(|known| *known == facts).map_or(facts, |place| sets.remove(place));
    sets.insert(0, facts.clone());
    sets.truncate(most);
    facts
}

fn bytes_of(entries: &[Arc<Entry>]) -> usize {
    entries.iter().map(|entry| entry.bytes).sum()
}

#[cfg(test)]
mod tests {
    use tiphys_snapshot::{Fetched, MemoryTree};

    use super::*;
    use crate::Limits;
    use crate::outcome::{Ending, Outcome};

    #[test]
    fn a_render_is_forgotten_only_once_a_round_and_an_hour_have_passed_without_it() {
        let snapshot = MemoryTree::of([("file", "")]).unwrap();
        let job = Job::new(Default::default(), Fetched { snapshot, revision: String::new() });
        let (recipe, start) = (Recipe::of(&job).unwrap(), Instant::now());
        let minute = |count: u64| start + Duration::from_secs(60 * count);
        for (last_round, now, is_kept) in [(0, 600, true), (3, 6, true), (60, 63, false)] {
            let (mut cache, outcome) =
                (Cache::new(1 << 20), Outcome { ending: Ending::Failed(Error::new("")), trace: None });
            cache.insert(recipe, &job, Entry::new(outcome, &job, &Limits::default(), None, start), None, start);
            cache.forget_unused(minute(last_round), minute(now));
            assert_eq!([cache.bytes, cache.slots.len(), cache.fact_sets.len()].map(|held| held > 0), [is_kept; 3]);
        }
    }
}
