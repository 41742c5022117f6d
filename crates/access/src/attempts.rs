//! Counts wrong passwords, so that guessing is slow.

use std::collections::HashMap;

use crate::Seconds;
use crate::signing::digest;

const MOST_FAILURES: u32 = 5;
const WINDOW: Seconds = 300;
/// Past this, only accounts that exist are counted, so made-up names neither fill memory nor push a real one out.
const MOST_NAMES: usize = 20_000;

/// Made-up names are counted like real ones, so that being locked out does not tell which exist.
#[derive(Default)]
pub struct Attempts(HashMap<String, Failures>);

#[derive(Default)]
struct Failures {
    count: u32,
    forgotten_at: Seconds,
}

impl Attempts {
    /// How long this name must wait, if it is locked out.
    pub fn wait(&self, name: &str, now: Seconds) -> Option<Seconds> {
        let failures = self.0.get(&digest(name.as_bytes())).filter(|failures| failures.count >= MOST_FAILURES)?;
        Some(failures.forgotten_at - now).filter(|left| *left > 0)
    }

    pub fn failed(&mut self, name: &str, exists: bool, now: Seconds) {
        // The hash that came before this took a thousand times as long.
        self.0.retain(|_, failures| failures.forgotten_at > now);
        let key = digest(name.as_bytes());
        if exists || self.0.len() < MOST_NAMES || self.0.contains_key(&key) {
            let failures = self.0.entry(key).or_default();
            *failures = Failures { count: failures.count + 1, forgotten_at: now + WINDOW };
        }
    }

    pub fn succeeded(&mut self, name: &str) {
        self.0.remove(&digest(name.as_bytes()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_failures_lock_a_name_for_five_minutes() {
        let mut attempts = Attempts::default();
        (0..4).for_each(|now| attempts.failed("ada", true, now));
        assert_eq!(attempts.wait("ada", 4), None);
        attempts.failed("ada", true, 10);
        assert_eq!([20, 309, 310].map(|now| attempts.wait("ada", now)), [Some(290), Some(1), None]);
        assert_eq!(attempts.wait("bob", 20), None);
        attempts.failed("ada", true, 310);
        assert_eq!(attempts.wait("ada", 310), None, "the count starts again");
    }

    #[test]
    fn made_up_names_neither_grow_the_table_nor_free_a_real_one() {
        let filler = (0..MOST_NAMES).map(|n| (n.to_string(), Failures { count: 1, forgotten_at: 100 }));
        let mut attempts = Attempts(filler.collect());
        (0..5).for_each(|_| attempts.failed("ada", true, 0));
        (0..5).for_each(|n| attempts.failed(&format!("nobody{n}"), false, 0));
        assert_eq!((attempts.0.len(), attempts.wait("ada", 0)), (MOST_NAMES + 1, Some(300)));
    }
}
