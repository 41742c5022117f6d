//! Paths resolved in a stored tree, never past its root.

use std::io;
use std::sync::Arc;

use bytes::Bytes;

use crate::path::segments;
use crate::snapshot::{Child, Error, File, Files, Kind, Node};
use crate::store::{ContentId, EntryKind, Store};

/// As Linux allows.
const MOST_LINKS: usize = 40;

pub(crate) struct Tree {
    pub store: Arc<dyn Store>,
    pub root: ContentId,
}

impl Files for Tree {
    fn find(&self, path: &str) -> Result<Node, Error> {
        let unreadable = |cause| Error::Unreadable { path: path.into(), cause };
        if path.starts_with('/') {
            return Err(Error::Outside(path.into()));
        }
        let mut ahead: Vec<String> = segments(path).rev().map(String::from).collect();
        let mut trail: Vec<(String, ContentId)> = Vec::new();
        let (mut kind, mut links) = (Kind::Folder, 0);
        while let Some(name) = ahead.pop() {
            if kind == Kind::File {
                return Err(Error::Missing(path.into()));
            }
            if name == ".." {
                trail.pop().ok_or_else(|| Error::Outside(path.into()))?;
                continue;
            }
            let entries = self.store.entries(trail.last().map_or(self.root, |step| step.1)).map_err(unreadable)?;
            let index = entries.binary_search_by(|e| e.name.cmp(&name)).map_err(|_| Error::Missing(path.into()))?;
            let entry = &entries[index];
            if entry.kind != EntryKind::Link {
                kind = if entry.kind == EntryKind::File { Kind::File } else { Kind::Folder };
                trail.push((name, entry.id));
                continue;
            }
            links += 1;
            if links > MOST_LINKS {
                return Err(Error::LinkLoop(path.into()));
            }
            let target = self.store.content(entry.id).map_err(unreadable)?;
            if target.starts_with(b"/") {
                return Err(Error::Outside(path.into()));
            }
            ahead.extend(segments(&String::from_utf8_lossy(&target)).rev().map(String::from));
        }
        let id = trail.last().map_or(self.root, |step| step.1);
        let names: Vec<&str> = trail.iter().map(|step| step.0.as_str()).collect();
        Ok(Node { path: names.join("/"), kind, id })
    }

    fn children(&self, folder: &Node) -> io::Result<Vec<Child>> {
        Ok(self.store.entries(folder.id)?.iter().map(|e| Child { name: e.name.clone(), kind: e.kind }).collect())
    }

    fn content(&self, file: &File) -> io::Result<Bytes> {
        self.store.content(file.id)
    }

    fn store(&self) -> Option<(Arc<dyn Store>, ContentId)> {
        Some((self.store.clone(), self.root))
    }
}
