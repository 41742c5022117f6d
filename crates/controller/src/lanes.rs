//! Bounds how many Applications are looked at together, and so the memory that a fleet-wide commit takes.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tiphys_model::ApplicationSpec;
use tiphys_plan::digest;
use tokio::sync::Semaphore;

const WIDTH: usize = 12;
/// Work that takes longer goes on, but no longer keeps others waiting.
const LONGEST_TURN: Duration = Duration::from_secs(3);

/// A lane for each pair of cluster and repositories, so that one that hangs delays only its own Applications.
#[derive(Default)]
pub(crate) struct Lanes(Mutex<FxHashMap<u64, Weak<Semaphore>>>);

pub(crate) struct Lane(Arc<Semaphore>);

impl Lanes {
    pub fn of(&self, spec: &ApplicationSpec) -> Lane {
        let urls: Vec<_> = spec.all_sources().iter().map(|source| &source.repo_url).collect();
        let key = digest((&spec.destination.server, &spec.destination.name, urls));
        let mut lanes = self.0.lock();
        Lane(lanes.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            if lanes.len() == lanes.capacity() {
                lanes.retain(|_, lane| lane.strong_count() > 0);
            }
            let lane = Arc::new(Semaphore::new(WIDTH));
            lanes.insert(key, Arc::downgrade(&lane));
            lane
        }))
    }
}

impl Lane {
    /// The work is made only when its turn has come, so one that waits takes no room.
    pub async fn in_turn<Work: Future>(self, make: impl FnOnce() -> Work) -> Work::Output {
        let turn = self.0.acquire().await;
        let mut work = Box::pin(make());
        if let Ok(output) = tokio::time::timeout(LONGEST_TURN, &mut work).await {
            return output;
        }
        drop(turn);
        work.await
    }
}
