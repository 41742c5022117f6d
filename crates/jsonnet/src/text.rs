//! Immutable text that remembers its hash and length, for names and strings alike.

use std::hash::Hasher;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rustc_hash::FxHasher;

/// The counts are atomic because literals live in parsed files, which threads share. Zero means "not yet known".
pub(crate) struct Text<'a> {
    text: &'a str,
    hash: AtomicU32,
    chars: AtomicU32,
}

impl<'a> Text<'a> {
    pub const fn new(text: &'a str) -> Self {
        Self::with_hash(text, 0)
    }

    pub const fn with_hash(text: &'a str, hash: u32) -> Self {
        Self { text, hash: AtomicU32::new(hash), chars: AtomicU32::new(0) }
    }

    #[inline]
    pub fn as_str(&self) -> &'a str {
        self.text
    }

    #[inline]
    pub fn hash(&self) -> u32 {
        remembered(&self.hash, || hash_of(self.text))
    }

    /// The number of code points, which is what Jsonnet calls the length.
    #[inline]
    pub fn chars(&self) -> usize {
        remembered(&self.chars, || self.text.chars().count() as u32) as usize
    }

    /// Names are interned within a file, so most equal names are the same one.
    #[inline]
    pub fn is(&self, other: &Text<'_>) -> bool {
        std::ptr::addr_eq(self, other) || self.text == other.text
    }
}

#[inline]
fn remembered(cell: &AtomicU32, compute: impl FnOnce() -> u32) -> u32 {
    match cell.load(Relaxed) {
        0 => {
            let computed = compute();
            cell.store(computed, Relaxed);
            computed
        }
        known => known,
    }
}

#[inline]
pub(crate) fn hash_of(text: &str) -> u32 {
    let mut hasher = FxHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish() as u32
}
