//! Makes equal jobs take turns, so that the later ones find the first one's result.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tiphys_snapshot::ContentId;
use tokio::sync::{Mutex as Queue, OwnedMutexGuard};

#[derive(Default)]
pub(crate) struct Flights(Mutex<FxHashMap<ContentId, Arc<Queue<()>>>>);

pub(crate) struct Turn<'a> {
    flights: &'a Flights,
    key: ContentId,
    guard: OwnedMutexGuard<()>,
}

impl Flights {
    pub async fn turn(&self, key: ContentId) -> Turn<'_> {
        let queue = self.0.lock().entry(key).or_default().clone();
        Turn { flights: self, key, guard: queue.lock_owned().await }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut queues = self.flights.0.lock();
        // Held by the map and this turn alone: nobody waits.
        if Arc::strong_count(OwnedMutexGuard::mutex(&self.guard)) == 2 {
            queues.remove(&self.key);
        }
    }
}
