//! Bounded memory.

use std::hash::Hash;
use std::time::{Duration, Instant};

use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

/// What nobody asked for in this long is let go.
pub(crate) const IDLE: Duration = Duration::from_secs(3600);

/// Keeps the most recently used values within a budget, and always the last one.
pub(crate) struct Cache<K, V> {
    budget: usize,
    held: Mutex<Held<K, V>>,
}

struct Held<K, V> {
    slots: LruCache<K, Slot<V>, FxBuildHasher>,
    weight: usize,
}

struct Slot<V> {
    value: V,
    weight: usize,
    used: Instant,
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    pub fn new(budget: usize) -> Self {
        Self { budget, held: Mutex::new(Held { slots: LruCache::unbounded_with_hasher(FxBuildHasher), weight: 0 }) }
    }

    pub fn get(&self, key: &K) -> Option<V> {
        let (mut held, now) = (self.held.lock(), Instant::now());
        let slot = held.slots.get_mut(key)?;
        slot.used = now;
        let value = slot.value.clone();
        held.trim(self.budget, now, 1);
        Some(value)
    }

    /// Returns what is now held, which is another caller's value if that came first.
    pub fn add(&self, key: K, value: V, weight: usize) -> V {
        let (mut held, now) = (self.held.lock(), Instant::now());
        if let Some(first) = held.slots.get(&key) {
            return first.value.clone();
        }
        held.slots.put(key, Slot { value: value.clone(), weight, used: now });
        held.weight += weight;
        held.trim(self.budget, now, 1);
        value
    }

    /// Lets go of all that is idle, the last value too.
    pub fn forget_unused(&self, now: Instant) {
        self.held.lock().trim(usize::MAX, now, 0);
    }

    pub fn keys(&self) -> Vec<K>
    where
        K: Clone,
    {
        self.held.lock().slots.iter().map(|(key, _)| key.clone()).collect()
    }

    /// For a budget that counts values.
    pub fn get_or_make<E>(&self, key: K, make: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        self.get(&key).map_or_else(|| Ok(self.add(key, make()?, 1)), Ok)
    }
}

impl<K: Hash + Eq, V: Clone + Default> Cache<K, V> {
    pub fn get_or_default(&self, key: K) -> V {
        self.get(&key).unwrap_or_else(|| self.add(key, V::default(), 1))
    }
}

impl<K: Hash + Eq, V> Held<K, V> {
    fn trim(&mut self, budget: usize, now: Instant, fewest: usize) {
        while let Some((_, oldest)) = self.slots.peek_lru()
            && self.slots.len() > fewest
            && (self.weight > budget || now - oldest.used > IDLE)
        {
            self.weight -= oldest.weight;
            self.slots.pop_lru();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_go_first_and_the_last_always_stays() {
        let cache = Cache::new(10);
        cache.add('a', 1, 4);
        cache.add('b', 2, 4);
        assert_eq!(cache.add('a', 9, 4), 1);
        cache.add('c', 3, 4);
        assert_eq!(['a', 'b', 'c'].map(|key| cache.get(&key)), [Some(1), None, Some(3)]);
        cache.add('d', 4, 99);
        assert_eq!(['a', 'c', 'd'].map(|key| cache.get(&key)), [None, None, Some(4)]);
    }

    #[test]
    fn a_cache_that_nobody_uses_any_more_empties() {
        let cache = Cache::new(10);
        cache.add('a', 1, 99);
        cache.forget_unused(Instant::now());
        assert_eq!(cache.keys(), ['a']);
        cache.forget_unused(Instant::now() + 2 * IDLE);
        assert_eq!((cache.keys(), cache.held.lock().weight), (vec![], 0));
    }
}
