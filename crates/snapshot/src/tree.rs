//! Paths resolved in a stored tree, never past its root.

use std::borrow::Cow;
use std::io;
use std::sync::Arc;

use bytes::Bytes;

use crate::path::segments;
use crate::snapshot::{Child, Error, File, Files, Kind, Node};
use crate::store::{ContentId, Entry, EntryKind, Store};

/// As Linux allows.
const MOST_LINKS: usize = 40;

pub(crate) struct Tree {
    pub store: Arc<dyn Store>,
    pub root: ContentId,
}

/// A name on the way down from the root, and the id of what it names.
pub(crate) type Step<'a> = (Cow<'a, str>, ContentId);

impl Tree {
    /// The way to `path` with no link or `..` in it, and what is there. `looked_up` hears of each name that is sought,
    /// with the way to its folder.
    pub fn walk<'a>(
        &self,
        path: &'a str,
        mut looked_up: impl FnMut(&[Step<'a>], &str, Option<&Entry>),
    ) -> Result<(Vec<Step<'a>>, Kind), Error> {
        let unreadable = |cause| Error::Unreadable { path: path.into(), cause };
        if path.starts_with('/') {
            return Err(Error::Outside(path.into()));
        }
        let mut ahead: Vec<Cow<str>> = segments(path).rev().map(Cow::from).collect();
        let mut trail: Vec<Step> = Vec::new();
        let (mut kind, mut links) = (Kind::Folder, 0);
        while let Some(name) = ahead.pop() {
            if kind == Kind::File {
                return Err(Error::Missing(path.into()));
            }
            if name == ".." {
                trail.pop().ok_or_else(|| Error::Outside(path.into()))?;
                continue;
            }
            let entries = self.store.entries(self.id_at(&trail)).map_err(unreadable)?;
            let found = Entry::named(&entries, &name);
            looked_up(&trail, &name, found);
            let entry = found.ok_or_else(|| Error::Missing(path.into()))?;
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
            ahead.extend(segments(&String::from_utf8_lossy(&target)).rev().map(|name| name.to_owned().into()));
        }
        Ok((trail, kind))
    }

    fn id_at(&self, trail: &[Step]) -> ContentId {
        trail.last().map_or(self.root, |step| step.1)
    }
}

impl Files for Tree {
    fn find(&self, path: &str) -> Result<Node, Error> {
        let (trail, kind) = self.walk(path, |_, _, _| ())?;
        let names: Vec<&str> = trail.iter().map(|step| &*step.0).collect();
        Ok(Node { path: names.join("/"), kind, id: self.id_at(&trail) })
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
