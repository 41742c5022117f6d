//! Trees built in memory: unpacked archives and test fixtures.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use rustc_hash::FxHashMap;

use crate::path::{clean, segments};
use crate::snapshot::{Error, Snapshot};
use crate::store::{ContentId, Entry, EntryKind, Store};

/// Deeper paths are refused, which bounds the recursion over a tree.
const MOST_SEGMENTS: usize = 256;

/// Collects files by path. A later file replaces an earlier one.
#[derive(Default)]
pub struct MemoryTree(BTreeMap<String, Item>);

enum Item {
    Leaf(EntryKind, Bytes),
    Folder(MemoryTree),
}

impl MemoryTree {
    /// A tree of the given `(path, content)` pairs.
    pub fn of<P: AsRef<str>, C: AsRef<[u8]>>(files: impl IntoIterator<Item = (P, C)>) -> Result<Snapshot, Error> {
        let mut tree = Self::default();
        for (path, content) in files {
            tree.add_file(path.as_ref(), Bytes::copy_from_slice(content.as_ref()))?;
        }
        Ok(tree.finish())
    }

    pub fn add_file(&mut self, path: &str, content: Bytes) -> Result<(), Error> {
        self.add(path, Item::Leaf(EntryKind::File, content))
    }

    pub fn add_link(&mut self, path: &str, target: &str) -> Result<(), Error> {
        self.add(path, Item::Leaf(EntryKind::Link, Bytes::copy_from_slice(target.as_bytes())))
    }

    fn add(&mut self, path: &str, item: Item) -> Result<(), Error> {
        let cleaned = clean(path);
        let mut names: Vec<&str> = segments(&cleaned).collect();
        if cleaned.starts_with('/') || names.first() == Some(&"..") {
            return Err(Error::Outside(path.into()));
        }
        if names.len() > MOST_SEGMENTS {
            let cause = io::Error::other(format!("more than {MOST_SEGMENTS} levels of folders"));
            return Err(Error::Unreadable { path: path.into(), cause });
        }
        let last = names.pop().ok_or_else(|| Error::NotAFile(path.into()))?;
        let mut folder = self;
        for name in names {
            folder = match folder.0.entry(name.into()).or_insert_with(|| Item::Folder(Self::default())) {
                Item::Folder(inner) => inner,
                Item::Leaf(..) => return Err(Error::NotAFolder(name.into())),
            };
        }
        folder.0.insert(last.into(), item);
        Ok(())
    }

    pub fn finish(self) -> Snapshot {
        let mut store = MemoryStore::default();
        let root = store.add(self);
        Snapshot::new(Arc::new(store), root)
    }
}

#[derive(Default)]
struct MemoryStore {
    folders: FxHashMap<ContentId, Arc<[Entry]>>,
    contents: FxHashMap<ContentId, Bytes>,
}

impl MemoryStore {
    fn add(&mut self, tree: MemoryTree) -> ContentId {
        let entries = tree.0.into_iter().map(|(name, item)| match item {
            Item::Folder(inner) => Entry { name, kind: EntryKind::Folder, id: self.add(inner) },
            Item::Leaf(kind, content) => {
                let id = ContentId::of([&b"file"[..], &content]);
                self.contents.insert(id, content);
                Entry { name, kind, id }
            }
        });
        let entries: Arc<[Entry]> = entries.collect();
        let id = ContentId::of(entries.iter().map(|e| [e.name.as_bytes(), &[e.kind as u8], &e.id.0].concat()));
        self.folders.insert(id, entries);
        id
    }
}

impl Store for MemoryStore {
    fn entries(&self, folder: ContentId) -> io::Result<Arc<[Entry]>> {
        self.folders.get(&folder).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn content(&self, file: ContentId) -> io::Result<Bytes> {
        self.contents.get(&file).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}
