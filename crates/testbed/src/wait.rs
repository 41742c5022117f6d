//! Waiting for something that another process does.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

/// Generous, since it only decides how long a failure takes to show on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(120);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// Asks until `look` finds something. An error from `look` ends the wait at once.
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(found) = look().with_context(|| format!("while waiting for {what}"))? {
            return Ok(found);
        }
        if start.elapsed() > PATIENCE {
            bail!("waited {} s for {what}", PATIENCE.as_secs());
        }
        std::thread::sleep((Duration::from_millis(20) + start.elapsed() / 10).min(LONGEST_PAUSE));
    }
}
