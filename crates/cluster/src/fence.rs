//! A replica's right to write. A write waits at a fence that is not open, until it opens or the writer is dropped.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::watch;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

/// A moment by two clocks, since the monotonic one stands still while a machine is suspended.
#[derive(Clone, Copy)]
pub struct Deadline(Instant, SystemTime);

impl Deadline {
    pub fn after(time: Duration) -> Self {
        Self(Instant::now() + time, SystemTime::now() + time)
    }

    pub fn has_passed(self) -> bool {
        Instant::now() >= self.0 || SystemTime::now() >= self.1
    }
}

/// The default is always open.
#[derive(Clone, Default)]
pub struct Fence(Option<Arc<Gate>>);

struct Gate {
    deadline: watch::Receiver<Deadline>,
    writes: TaskTracker,
}

impl Fence {
    /// Open while the deadline lies ahead, and until it is shut.
    pub fn until(deadline: watch::Receiver<Deadline>) -> Self {
        Self(Some(Arc::new(Gate { deadline, writes: TaskTracker::new() })))
    }

    pub fn never_open() -> Self {
        Self::until(watch::channel(Deadline::after(Duration::ZERO)).1)
    }

    pub fn is_open(&self) -> bool {
        self.0.as_ref().is_none_or(|gate| !gate.writes.is_closed() && !gate.deadline.borrow().has_passed())
    }

    /// Lets no further write pass, for good.
    pub fn shut(&self) {
        self.0.iter().for_each(|gate| _ = gate.writes.close());
    }

    /// Shuts it, and waits until the writes that have passed are answered.
    pub async fn drain(&self) {
        self.shut();
        if let Some(gate) = &self.0 {
            gate.writes.wait().await;
        }
    }

    /// A write counts as under way while the result lives. It must still ask [`Fence::is_open`] as it leaves.
    pub(crate) async fn enter(&self) -> Option<TaskTrackerToken> {
        let gate = self.0.as_ref()?;
        if gate.deadline.clone().wait_for(|deadline| !deadline.has_passed()).await.is_err() || gate.writes.is_closed() {
            std::future::pending().await
        }
        Some(gate.writes.token())
    }
}

impl PartialEq for Fence {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }
}
