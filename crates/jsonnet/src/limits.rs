//! What one evaluation may use.

use std::time::Duration;

/// Levels of nesting in source text, and in JSON handed to `std.parseJson`.
pub(crate) const MOST_NESTING: usize = 1000;

/// Passing any of these ends the evaluation with an error that names it.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Calls, fields and variables under evaluation at once: the `jsonnet` command's `--max-stack`.
    pub stack_frames: usize,
    /// Bytes for values, parsed files and output. Values are freed together, when the evaluation ends.
    pub memory: usize,
    pub time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { stack_frames: 500, memory: 1 << 30, time: Duration::from_secs(60) }
    }
}
