//! Parsed files, shared between evaluations.

use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;
use tiphys_snapshot::ContentId;

use crate::syntax::Parsed;

/// Keeps parsed files by content id, for any number of evaluations on any threads.
pub struct ParseCache {
    most_bytes: usize,
    kept: Mutex<Kept>,
}

struct Kept {
    files: LruCache<ContentId, Arc<Parsed>>,
    bytes: usize,
}

impl Default for ParseCache {
    /// Room for several large vendor trees.
    fn default() -> Self {
        Self::new(128 << 20)
    }
}

impl ParseCache {
    /// Beyond `most_bytes`, the files used longest ago are dropped.
    pub fn new(most_bytes: usize) -> Self {
        Self { most_bytes, kept: Mutex::new(Kept { files: LruCache::unbounded(), bytes: 0 }) }
    }

    pub(crate) fn get(&self, id: ContentId) -> Option<Arc<Parsed>> {
        self.kept.lock().files.get(&id).cloned()
    }

    pub(crate) fn keep(&self, id: ContentId, parsed: Arc<Parsed>) {
        let mut kept = self.kept.lock();
        kept.bytes += parsed.bytes();
        kept.bytes -= kept.files.put(id, parsed).map_or(0, |replaced| replaced.bytes());
        while kept.bytes > self.most_bytes
            && let Some((_, oldest)) = kept.files.pop_lru()
        {
            kept.bytes -= oldest.bytes();
        }
    }
}
