//! How many requests one API server gets at a time, and in which order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;

pub(crate) const MOST_REQUESTS_AT_ONCE: usize = 16;
/// The limit stays down for this many times the server's pause, since each refusal costs everybody another pause.
const PAUSES_HELD_DOWN: u32 = 5;

tokio::task_local! {
    static URGENT: ();
}

/// Runs `work` with its requests ahead of all others that wait for the same cluster. Tasks that it spawns are ordinary.
pub fn urgently<Work: Future>(work: Work) -> impl Future<Output = Work::Output> {
    URGENT.scope((), work)
}

/// The limit. It halves when the server pushes back, and grows by one for each limit's worth of answers.
struct Window {
    size: usize,
    answers: usize,
    /// Counts the halvings, so that requests which were refused together cause only one.
    era: u64,
}

impl Window {
    fn shrink(&mut self, sent_in: u64) {
        if sent_in == self.era {
            *self = Self { size: (self.size / 2).max(1), answers: 0, era: self.era + 1 };
        }
    }

    fn grow(&mut self, sent_in: u64) {
        self.answers += usize::from(sent_in == self.era);
        if self.answers >= self.size {
            (self.size, self.answers) = ((self.size + 1).min(MOST_REQUESTS_AT_ONCE), 0);
        }
    }
}

pub(crate) struct Throttle(Mutex<State>);

struct State {
    window: Window,
    running: usize,
    /// The urgent ones, and the rest.
    waiting: [VecDeque<oneshot::Sender<Turn>>; 2],
    paused_until: Instant,
    held_down_until: Instant,
}

/// The right to have one request under way.
pub(crate) struct Turn {
    /// `None` if the request was given up while it waited, and the turn has gone to the next.
    throttle: Option<Arc<Throttle>>,
    era: u64,
}

impl Throttle {
    pub fn new() -> Arc<Self> {
        let window = Window { size: MOST_REQUESTS_AT_ONCE, answers: 0, era: 0 };
        let (waiting, now) = (Default::default(), Instant::now());
        Arc::new(Self(Mutex::new(State { window, running: 0, waiting, paused_until: now, held_down_until: now })))
    }

    pub async fn turn(self: &Arc<Self>) -> Turn {
        let (sender, receiver) = oneshot::channel();
        let queue = if URGENT.try_with(|()| ()).is_ok() { 0 } else { 1 };
        self.change(|state| state.waiting[queue].push_back(sender));
        let turn = receiver.await.unwrap_or(Turn { throttle: None, era: 0 });
        let pause = || Some(self.0.lock().paused_until).filter(|until| *until > Instant::now());
        while let Some(until) = pause() {
            tokio::time::sleep_until(until).await;
        }
        turn
    }

    pub fn running(&self) -> usize {
        self.0.lock().running
    }

    /// Changes the state, and lets in as many as there is room for then.
    fn change(self: &Arc<Self>, change: impl FnOnce(&mut State)) {
        let mut state = self.0.lock();
        change(&mut state);
        while state.running < state.window.size
            && let Some(next) = state.waiting.iter_mut().find_map(VecDeque::pop_front)
        {
            match next.send(Turn { throttle: Some(self.clone()), era: state.window.era }) {
                Ok(()) => state.running += 1,
                Err(mut unwanted) => unwanted.throttle = None,
            }
        }
    }
}

impl Turn {
    pub fn answered(&self) {
        self.change(|state| {
            if Instant::now() >= state.held_down_until {
                state.window.grow(self.era);
            }
        });
    }

    /// The server has more than it can take. If it named a pause, nobody sends before that is over.
    pub fn pushed_back(&self, pause: Option<Duration>) {
        self.change(|state| {
            state.window.shrink(self.era);
            let (now, pause) = (Instant::now(), pause.unwrap_or_default());
            state.paused_until = state.paused_until.max(now + pause);
            state.held_down_until = state.held_down_until.max(now + pause * PAUSES_HELD_DOWN);
        });
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        if let Some(throttle) = &self.throttle {
            throttle.change(change);
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.change(|state| state.running -= 1);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn all_turns(throttle: &Arc<Throttle>) -> Vec<Turn> {
        std::iter::from_fn(|| tokio::task::unconstrained(throttle.turn()).now_or_never()).collect()
    }

    #[tokio::test]
    async fn the_limit_halves_once_for_each_round_of_refusals_and_grows_back() {
        let throttle = Throttle::new();
        let round = |end: fn(&Turn)| all_turns(&throttle).iter().inspect(|turn| end(turn)).count();
        assert_eq!([(); 6].map(|()| round(|turn| turn.pushed_back(None))), [16, 8, 4, 2, 1, 1]);
        let sizes: Vec<_> = (0..18).map(|_| round(Turn::answered)).collect();
        assert_eq!(sizes, (1..=16).chain([16, 16]).collect::<Vec<_>>());
    }

    #[tokio::test]
    async fn nobody_sends_during_a_pause_and_the_limit_stays_down_for_longer() {
        let throttle = Throttle::new();
        throttle.turn().await.pushed_back(Some(Duration::from_secs(3600)));
        assert!(urgently(throttle.turn()).now_or_never().is_none());
        throttle.0.lock().paused_until = Instant::now();
        for _ in 0..5 {
            assert_eq!(all_turns(&throttle).iter().inspect(|turn| turn.answered()).count(), 8);
        }
    }

    #[tokio::test]
    async fn an_urgent_request_goes_first_and_one_that_is_given_up_keeps_no_turn() {
        let throttle = Throttle::new();
        let mut running = all_turns(&throttle);
        let (mut ordinary, mut urgent) = (throttle.turn().boxed(), urgently(throttle.turn()).boxed());
        assert!((&mut ordinary).now_or_never().is_none() && (&mut urgent).now_or_never().is_none());
        running.pop();
        assert!((&mut ordinary).now_or_never().is_none());
        running.push(urgent.now_or_never().unwrap());
        drop((running, ordinary));
        assert_eq!(all_turns(&throttle).len(), MOST_REQUESTS_AT_ONCE);
    }
}
