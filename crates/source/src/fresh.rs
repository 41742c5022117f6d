//! Answers from servers, shared between the callers for whom they are recent enough.

use std::time::Instant;

use futures::FutureExt;
use parking_lot::Mutex;

use crate::error::Result;

/// The latest answer to one question, or its failure.
pub(crate) struct Fresh<T> {
    latest: Mutex<Option<(Instant, Result<T>)>>,
    asking: tokio::sync::Mutex<()>,
}

impl<T> Default for Fresh<T> {
    fn default() -> Self {
        Self { latest: Mutex::new(None), asking: tokio::sync::Mutex::default() }
    }
}

impl<T: Clone> Fresh<T> {
    /// An answer that was asked for at or after `since`. One caller asks at a time, and all who arrive meanwhile share
    /// the next request. `ask` is given the previous answer. If the asker is cancelled, the next in line asks.
    pub async fn get<F>(&self, since: Instant, ask: impl FnOnce(Option<T>) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send,
    {
        self.get_if(since, |_| true, ask).await
    }

    /// Like [`get`](Self::get), and asks again if the answer at hand does not suit.
    pub async fn get_if<F>(
        &self,
        since: Instant,
        suits: impl Fn(&T) -> bool,
        ask: impl FnOnce(Option<T>) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send,
    {
        let at_hand = || self.asked_since(since).filter(|answer| answer.as_ref().map_or(true, &suits));
        if let Some(answer) = at_hand() {
            return answer;
        }
        let _turn = self.asking.lock().await;
        if let Some(answer) = at_hand() {
            return answer;
        }
        let previous = self.latest.lock().as_ref().and_then(|(_, answer)| answer.as_ref().ok().cloned());
        let started = Instant::now();
        // Boxed, so that the many callers who do not ask carry no room for it.
        let answer = ask(previous).boxed().await;
        *self.latest.lock() = Some((started, answer.clone()));
        answer
    }

    fn asked_since(&self, since: Instant) -> Option<Result<T>> {
        self.latest.lock().as_ref().filter(|(started, _)| *started >= since).map(|(_, answer)| answer.clone())
    }
}
