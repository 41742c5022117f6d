//! Hashes passwords off the async threads, a few at a time, and slows down guessing.

use std::sync::Arc;

use parking_lot::Mutex;
use tiphys_access::{Attempts, hash_password, verify_password};
use tiphys_operations::Error;
use tokio::sync::Semaphore;

use super::now;
use crate::{Code, Failure};

/// So that a flood of logins takes one core from the controller at most.
const MOST_AT_ONCE: usize = 1;
const MOST_WAITING: usize = 64;

pub(super) struct Passwords {
    attempts: Mutex<Attempts>,
    turns: Arc<Semaphore>,
    places: Semaphore,
}

impl Default for Passwords {
    fn default() -> Self {
        let turns = Arc::new(Semaphore::new(MOST_AT_ONCE));
        Self { attempts: Mutex::default(), turns, places: Semaphore::new(MOST_WAITING) }
    }
}

impl Passwords {
    /// `hash` is empty if no password opens this name. That takes as long, and reads the same, as a wrong one.
    pub async fn check(self: &Arc<Self>, name: &str, password: &str, hash: &str) -> Result<(), Failure> {
        self.refuse_if_locked(name)?;
        let busy = || Failure::new(Code::ResourceExhausted, "Too many logins at once. Try again in a moment.");
        let _place = self.places.try_acquire().map_err(|_| busy())?;
        let (passwords, [name, password, hash]) = (self.clone(), [name, password, hash].map(String::from));
        let work = move || {
            // Guesses that were sent together have all passed the check above.
            passwords.refuse_if_locked(&name)?;
            if verify_password(&password, &hash) && !password.is_empty() {
                passwords.attempts.lock().succeeded(&name);
                return Ok(());
            }
            passwords.attempts.lock().failed(&name, !hash.is_empty(), now());
            Err(Failure::new(Code::Unauthenticated, "Invalid username or password"))
        };
        self.in_turn(work).await.ok_or_else(busy)?
    }

    pub async fn hash(&self, password: String) -> Result<String, Error> {
        let hashed = self.in_turn(move || hash_password(&password)).await;
        hashed.unwrap_or_else(|| Err("the password was not hashed".into())).map_err(Error::Unavailable)
    }

    fn refuse_if_locked(&self, name: &str) -> Result<(), Failure> {
        let Some(seconds) = self.attempts.lock().wait(name, now()) else { return Ok(()) };
        Err(Failure::new(Code::ResourceExhausted, format!("Too many failed logins. Try again in {seconds} seconds.")))
    }

    async fn in_turn<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        let turn = self.turns.clone().acquire_owned().await.ok()?;
        let work = move || {
            let _turn = turn;
            work()
        };
        tokio::task::spawn_blocking(work).await.ok()
    }
}
