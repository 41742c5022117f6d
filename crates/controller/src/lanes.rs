//! Bounds how many Applications are looked at together, and so the memory that a fleet-wide commit takes, and says
//! who goes first.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tiphys_model::ApplicationSpec;
use tiphys_plan::digest;
use tokio::sync::oneshot;

const WIDEST: usize = 12;
const NARROWEST: usize = 2;
/// Lanes narrow as more of them are busy, towards this many places in all.
const PLACES: usize = 256;
/// Work that takes longer goes on, but no longer keeps others waiting.
const LONGEST_TURN: Duration = Duration::from_secs(3);
/// One turn in this many goes to whoever has waited longest, so that nobody starves.
const FAIR_TURN: u64 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    #[default]
    Routine,
    /// The push with this number changed what it wants. A later push overtakes the rollout of an earlier one.
    Pushed(u64),
    /// A person is waiting.
    Requested,
}

/// A lane for each pair of cluster and repositories, so that one that hangs delays only its own Applications.
#[derive(Default)]
pub(crate) struct Lanes {
    by_key: Mutex<FxHashMap<u64, Weak<Mutex<Lane>>>>,
    /// Each lane holds a reference, which counts them.
    census: Arc<()>,
}

type Place = (Reverse<Rank>, u64);

#[derive(Default)]
struct Lane {
    census: Arc<()>,
    waiting: BTreeMap<Place, oneshot::Sender<()>>,
    running: usize,
    arrivals: u64,
    turns: u64,
}

/// A place in a lane, and then a turn, until it is dropped.
pub(crate) struct Ticket {
    lane: Arc<Mutex<Lane>>,
    place: Place,
    called: oneshot::Receiver<()>,
}

impl Lanes {
    pub fn join(&self, spec: &ApplicationSpec, rank: Rank) -> Ticket {
        let urls: Vec<_> = spec.all_sources().iter().map(|source| &source.repo_url).collect();
        let lane = self.lane(digest((&spec.destination.server, &spec.destination.name, urls)));
        let (call, called) = oneshot::channel();
        let mut state = lane.lock();
        state.arrivals += 1;
        let place = (Reverse(rank), state.arrivals);
        state.waiting.insert(place, call);
        state.advance();
        drop(state);
        Ticket { lane, place, called }
    }

    fn lane(&self, key: u64) -> Arc<Mutex<Lane>> {
        let mut lanes = self.by_key.lock();
        lanes.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            if lanes.len() == lanes.capacity() {
                lanes.retain(|_, lane| lane.strong_count() > 0);
            }
            let lane = Arc::new(Mutex::new(Lane { census: self.census.clone(), ..Lane::default() }));
            lanes.insert(key, Arc::downgrade(&lane));
            lane
        })
    }
}

impl Lane {
    fn advance(&mut self) {
        let width = (PLACES / Arc::strong_count(&self.census)).clamp(NARROWEST, WIDEST);
        while self.running < width && !self.waiting.is_empty() {
            self.turns += 1;
            let next =
                if self.turns.is_multiple_of(FAIR_TURN) { self.oldest() } else { self.waiting.keys().next().copied() };
            next.and_then(|place| self.waiting.remove(&place)).map(|call| call.send(()));
            self.running += 1;
        }
    }

    fn oldest(&self) -> Option<Place> {
        let first_of_next_rank = |(rank, _): &Place| self.waiting.range((*rank, u64::MAX)..).next().map(|(it, _)| *it);
        std::iter::successors(self.waiting.keys().next().copied(), first_of_next_rank)
            .min_by_key(|(_, arrival)| *arrival)
    }
}

impl Ticket {
    pub fn raise(&mut self, rank: Rank) {
        let mut lane = self.lane.lock();
        if let Some(call) = lane.waiting.remove(&self.place) {
            self.place.0 = self.place.0.min(Reverse(rank));
            lane.waiting.insert(self.place, call);
        }
    }

    pub fn rank(&self) -> Rank {
        self.place.0.0
    }

    /// Returns when its turn has come.
    pub async fn called(&mut self) {
        if !self.called.is_terminated() {
            drop((&mut self.called).await);
        }
    }

    /// The work is made only when its turn has come, so one that waits takes no room.
    pub async fn in_turn<Work: Future>(mut self, make: impl FnOnce() -> Work) -> Work::Output {
        self.called().await;
        let mut work = Box::pin(make());
        if let Ok(output) = tokio::time::timeout(LONGEST_TURN, &mut work).await {
            return output;
        }
        drop(self);
        work.await
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut lane = self.lane.lock();
        if lane.waiting.remove(&self.place).is_none() {
            lane.running -= 1;
            lane.advance();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    /// The order in which tickets get their turns behind a full lane.
    fn order(ranks: &[Rank], change: impl FnOnce(&mut [Option<Ticket>])) -> Vec<usize> {
        let (lanes, spec) = (Lanes::default(), ApplicationSpec::default());
        let mut running: Vec<_> = (0..WIDEST).map(|_| lanes.join(&spec, Rank::Routine)).collect();
        let mut waiting: Vec<_> = ranks.iter().map(|rank| Some(lanes.join(&spec, *rank))).collect();
        change(&mut waiting);
        running.pop();
        let is_called = |ticket: &mut Ticket| ticket.called().now_or_never().is_some();
        std::iter::from_fn(|| waiting.iter_mut().position(|ticket| ticket.take_if(is_called).is_some())).collect()
    }

    #[test]
    fn a_person_goes_first_and_then_the_latest_push() {
        assert_eq!(order(&[Rank::Pushed(1), Rank::Pushed(2), Rank::Requested], |_| {}), [2, 1, 0]);
    }

    #[test]
    fn one_that_waits_can_move_up_or_leave_and_never_moves_down() {
        let change = |tickets: &mut [Option<Ticket>]| {
            tickets[0].as_mut().unwrap().raise(Rank::Routine);
            tickets[1] = None;
            tickets[3].as_mut().unwrap().raise(Rank::Pushed(2));
        };
        assert_eq!(order(&[Rank::Pushed(1); 4], change), [3, 0, 2]);
    }

    #[test]
    fn routine_work_does_not_wait_for_the_end_of_a_rollout() {
        let ranks = [[Rank::Routine].as_slice(), &[Rank::Pushed(1); 100]].concat();
        assert!(order(&ranks, |_| {})[..FAIR_TURN as usize].contains(&0));
    }
}
