//! Built bases, kept for the next overlay that needs them.

use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;
use tiphys_snapshot::{ContentId, Reads, Snapshot};

use crate::config::Config;
use crate::object::Object;
use crate::options::LoadRestrictor;
use crate::provenance::Origin;
use crate::transform::vars::Vars;

/// Branches and repositories that have the same kustomization file at the same path, with other files around it.
const MOST_VERSIONS: usize = 8;

/// Everything but files that a base's result depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub tree: String,
    pub root: String,
    pub kustomization: ContentId,
    pub restrictor: LoadRestrictor,
    pub schema: SchemaChoice,
    pub origin: Option<Origin>,
    pub notes_transformations: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum SchemaChoice {
    /// No kustomization has had an `openapi` yet.
    Open,
    /// The digest of a file, or the built-in schema.
    Made(Option<ContentId>),
}

pub(crate) struct Base {
    pub objects: Vec<Object>,
    pub config: Config,
    pub vars: Vars,
    /// The folders of its own bases and components, which must not hold an overlay that uses it.
    pub folders: Vec<String>,
    pub uses_built_in_schema: bool,
    pub reads: Reads,
    pub weight: usize,
}

/// Holds bases up to a total size, and drops the least recently used. Threads may share one.
pub struct Cache {
    most_bytes: usize,
    state: Mutex<State>,
}

struct State {
    /// Newest first.
    bases: LruCache<Key, Vec<Arc<Base>>>,
    bytes: usize,
    hits: usize,
}

impl Default for Cache {
    fn default() -> Self {
        Self::new(128 << 20)
    }
}

impl Cache {
    pub fn new(most_bytes: usize) -> Self {
        Self { most_bytes, state: Mutex::new(State { bases: LruCache::unbounded(), bytes: 0, hits: 0 }) }
    }

    /// How often a base did not have to be built.
    pub fn hits(&self) -> usize {
        self.state.lock().hits
    }

    /// A base whose files are all the same in `snapshot`, which then counts them as read.
    pub(crate) fn get(&self, key: &Key, snapshot: &Snapshot) -> Option<Arc<Base>> {
        let versions = self.state.lock().bases.get(key)?.clone();
        let base = versions.into_iter().find(|base| snapshot.adopt(&base.reads))?;
        self.state.lock().hits += 1;
        Some(base)
    }

    pub(crate) fn put(&self, key: Key, base: Arc<Base>) {
        if base.weight > self.most_bytes {
            return;
        }
        let state = &mut *self.state.lock();
        state.bytes += base.weight;
        let versions = state.bases.get_or_insert_mut(key, Vec::new);
        versions.insert(0, base);
        state.bytes -= versions.drain(MOST_VERSIONS.min(versions.len())..).map(|old| old.weight).sum::<usize>();
        while state.bytes > self.most_bytes
            && let Some((_, versions)) = state.bases.pop_lru()
        {
            state.bytes -= versions.iter().map(|old| old.weight).sum::<usize>();
        }
    }
}
