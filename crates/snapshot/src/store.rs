//! Content-addressed storage: what a Git repository or an unpacked archive provides.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Names the content of a file or folder. Equal ids mean equal content, so parsed forms can be shared by id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ContentId(pub [u8; 32]);

impl ContentId {
    /// Hashes the parts, with their boundaries.
    pub fn of<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> Self {
        let mut hash = Sha256::new();
        for part in parts {
            hash.update((part.as_ref().len() as u64).to_le_bytes());
            hash.update(part);
        }
        Self(hash.finalize().into())
    }

    /// Adopts a digest made elsewhere, such as a Git object id, padded with zeros.
    pub fn from_digest(digest: &[u8]) -> Self {
        let mut id = [0; 32];
        id.iter_mut().zip(digest).for_each(|(to, from)| *to = *from);
        Self(id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EntryKind {
    File,
    Folder,
    /// Its content is the path that it points to.
    Link,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub kind: EntryKind,
    pub id: ContentId,
}

impl Entry {
    /// In a folder's entries.
    pub(crate) fn named<'a>(entries: &'a [Self], name: &str) -> Option<&'a Self> {
        entries.binary_search_by(|entry| entry.name.as_str().cmp(name)).ok().map(|index| &entries[index])
    }
}

pub trait Store: Send + Sync {
    /// A folder's entries, sorted bytewise by name. Called for each segment of each path, so it must be cheap to repeat.
    fn entries(&self, folder: ContentId) -> io::Result<Arc<[Entry]>>;

    /// The content of a file or link.
    fn content(&self, file: ContentId) -> io::Result<Bytes>;

    /// The names of a folder's executable files, where the storage knows of modes.
    fn executables(&self, _folder: ContentId) -> io::Result<Vec<String>> {
        Ok(Vec::new())
    }
}
