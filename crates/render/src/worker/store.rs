//! A worker's files: asked of the parent by id, and kept for a while.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use tiphys_snapshot::{ContentId, Entry, Fetched, Snapshot, Store};

use super::child::Parent;
use super::protocol::{FileReply, FolderReply, Report, TreeHandle};

// Small, since asking again is cheap and renderers keep what they have parsed.
const FOLDER_BYTES: usize = 4 << 20;
const CONTENT_BYTES: usize = 1 << 20;
const BOOKKEEPING_BYTES: usize = 128;

/// Shared by all jobs. A job learns an id only by walking down from its own roots, so it finds nothing of another's.
pub(super) struct Files {
    parent: Arc<Parent>,
    folders: Mutex<Recent<Arc<[Entry]>>>,
    contents: Mutex<Recent<Bytes>>,
}

impl Files {
    pub fn new(parent: Arc<Parent>) -> Self {
        Self { parent, folders: Recent::new(FOLDER_BYTES).into(), contents: Recent::new(CONTENT_BYTES).into() }
    }

    pub fn open(self: &Arc<Self>, TreeHandle { store, root, revision }: TreeHandle) -> Fetched {
        Fetched { snapshot: Snapshot::new(Arc::new(Lent { files: self.clone(), store }), root), revision }
    }

    fn keep(&self, id: ContentId, content: Bytes) {
        if content.len() < CONTENT_BYTES / 2 {
            self.contents.lock().put(id, content.len(), content);
        }
    }
}

/// One of the parent's stores.
struct Lent {
    files: Arc<Files>,
    store: usize,
}

impl Store for Lent {
    fn entries(&self, id: ContentId) -> io::Result<Arc<[Entry]>> {
        if let Some(entries) = self.files.folders.lock().get(id) {
            return Ok(entries);
        }
        let reply: FolderReply = self.files.parent.ask(&Report::NeedFolder { store: self.store, id })?;
        let folder = reply.map_err(io::Error::other)?;
        folder.files.into_iter().for_each(|(id, content)| self.files.keep(id, content));
        let bytes = folder.entries.iter().map(|entry| size_of::<Entry>() + entry.name.len()).sum();
        self.files.folders.lock().put(id, bytes, folder.entries.clone());
        Ok(folder.entries)
    }

    fn content(&self, id: ContentId) -> io::Result<Bytes> {
        if let Some(content) = self.files.contents.lock().get(id) {
            return Ok(content);
        }
        let reply: FileReply = self.files.parent.ask(&Report::NeedFile { store: self.store, id })?;
        reply.map_err(io::Error::other).inspect(|content| self.files.keep(id, content.clone()))
    }
}

/// The most recently used values that fit a budget.
struct Recent<T> {
    values: LruCache<ContentId, (T, usize), FxBuildHasher>,
    bytes: usize,
    budget: usize,
}

impl<T: Clone> Recent<T> {
    fn new(budget: usize) -> Self {
        Self { values: LruCache::unbounded_with_hasher(FxBuildHasher), bytes: 0, budget }
    }

    fn get(&mut self, id: ContentId) -> Option<T> {
        self.values.get(&id).map(|(value, _)| value.clone())
    }

    fn put(&mut self, id: ContentId, bytes: usize, value: T) {
        // A huge folder is on the path to each of its files, so it must fit beside the others.
        let bytes = (bytes + BOOKKEEPING_BYTES).min(self.budget / 4);
        self.bytes += bytes;
        self.bytes -= self.values.put(id, (value, bytes)).map_or(0, |(_, replaced)| replaced);
        while self.bytes > self.budget
            && let Some((_, (_, freed))) = self.values.pop_lru()
        {
            self.bytes -= freed;
        }
    }
}
