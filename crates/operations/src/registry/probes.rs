//! Whether clusters and repositories answer. They are asked only while someone wants to know.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::Serialize;
use tiphys_model::Time;
use tokio::sync::{Semaphore, watch};

const LIFE: Duration = Duration::from_secs(60);
const MOST_AT_ONCE: usize = 32;
const LONGEST_PROBE: Duration = Duration::from_secs(15);
/// A list does not wait longer for an answer that it lacks. The next one will have it.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum ConnectionStatus {
    Successful,
    Failed,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Connection {
    pub status: ConnectionStatus,
    pub message: String,
    pub attempted_at: Option<Time>,
    /// Of a cluster, as in `v1.34.3`.
    #[serde(skip)]
    pub version: String,
}

impl Connection {
    /// `outcome` gives a version, a failure, or nothing where there is no way to ask.
    pub(super) async fn of(outcome: impl Future<Output = Option<Result<String, String>>>) -> Self {
        let outcome = tokio::time::timeout(LONGEST_PROBE, outcome).await;
        let (status, message, version) = match outcome.unwrap_or(Some(Err(format!("no answer in {LONGEST_PROBE:?}")))) {
            Some(Ok(version)) => (ConnectionStatus::Successful, String::new(), version),
            Some(Err(cause)) => (ConnectionStatus::Failed, cause, String::new()),
            None => (ConnectionStatus::Unknown, "it is first asked when an Application uses it".into(), String::new()),
        };
        Self { status, message, version, attempted_at: Some(jiff::Timestamp::now().into()) }
    }
}

struct Slot {
    asked: Instant,
    /// Closed once the probe has ended. Until then it holds the answer before, if there was one.
    answer: watch::Receiver<Option<Connection>>,
}

pub(crate) struct Probes {
    slots: Mutex<FxHashMap<u64, Slot>>,
    turns: Arc<Semaphore>,
}

impl Default for Probes {
    fn default() -> Self {
        Self { slots: Mutex::default(), turns: Arc::new(Semaphore::new(MOST_AT_ONCE)) }
    }
}

impl Probes {
    /// The last answer, while a stale one is renewed in the background. `key` changes with the credentials.
    pub(super) async fn state<Probe>(&self, key: u64, afresh: bool, probe: impl FnOnce() -> Probe) -> Connection
    where
        Probe: Future<Output = Option<Result<String, String>>> + Send + 'static,
    {
        let mut answer = {
            let mut slots = self.slots.lock();
            let is_running = |slot: &Slot| slot.answer.has_changed().is_ok();
            let serves = |slot: &&Slot| !afresh && (is_running(slot) || slot.asked.elapsed() < LIFE);
            slots.get(&key).filter(serves).map(|slot| slot.answer.clone()).unwrap_or_else(|| {
                let before = slots.get(&key).filter(|_| !afresh).and_then(|slot| slot.answer.borrow().clone());
                let ((sender, answer), turns, probe) = (watch::channel(before), self.turns.clone(), probe());
                tokio::spawn(async move {
                    let _turn = turns.acquire().await;
                    sender.send_replace(Some(Connection::of(probe).await));
                });
                if slots.len() == slots.capacity() {
                    slots.retain(|_, slot| slot.asked.elapsed() < LIFE * 10);
                }
                slots.insert(key, Slot { asked: Instant::now(), answer: answer.clone() });
                answer
            })
        };
        let patience = if afresh { LONGEST_PROBE * 2 } else { PATIENCE };
        let known = tokio::time::timeout(patience, answer.wait_for(Option::is_some)).await;
        let unanswered = || Connection { message: "it has not answered yet".into(), ..Connection::default() };
        known.ok().and_then(|known| known.ok()?.clone()).unwrap_or_else(unanswered)
    }
}
