//! Waiting for something that another process does.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

/// Generous, since it only decides how long a failure takes to show on a loaded machine.
const DEFAULT_SECONDS: u64 = 120;
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// Asks until `look` finds something. An error from `look` ends the wait at once.
///
/// `TESTBED_PATIENCE` sets another number of seconds to wait.
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let seconds = std::env::var("TESTBED_PATIENCE").map_or(Ok(DEFAULT_SECONDS), |text| text.parse());
    let (seconds, start) = (seconds.context("TESTBED_PATIENCE must be a number of seconds")?, Instant::now());
    loop {
        if let Some(found) = look().with_context(|| format!("while waiting for {what}"))? {
            return Ok(found);
        }
        if start.elapsed().as_secs() >= seconds {
            bail!("waited {seconds} s for {what}");
        }
        std::thread::sleep((Duration::from_millis(20) + start.elapsed() / 10).min(LONGEST_PAUSE));
    }
}
