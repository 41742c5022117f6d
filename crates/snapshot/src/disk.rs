//! The local disk as a tree.

use std::sync::Arc;
use std::{fs, io};

use bytes::Bytes;

use crate::snapshot::{Child, Error, File, Files, Kind, Node};
use crate::store::{ContentId, EntryKind, Store};

pub(crate) struct Disk;

fn look_up(path: &str) -> io::Result<Node> {
    let given = if path.is_empty() { "." } else { path };
    let metadata = fs::metadata(given)?;
    // A pipe such as /dev/stdin has no real path.
    let path = if metadata.is_file() || metadata.is_dir() {
        fs::canonicalize(given)?.to_string_lossy().into_owned()
    } else {
        given.into()
    };
    // Place, size and time stand in for the content, which would have to be read to be hashed.
    let id = ContentId::of([&path, &format!("{} {:?}", metadata.len(), metadata.modified()?)]);
    Ok(Node { path, kind: if metadata.is_dir() { Kind::Folder } else { Kind::File }, id })
}

impl Files for Disk {
    fn find(&self, path: &str) -> Result<Node, Error> {
        look_up(path).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Error::Missing(path.into()),
            _ => Error::Unreadable { path: path.into(), cause },
        })
    }

    fn children(&self, folder: &Node) -> io::Result<Vec<Child>> {
        let mut children = Vec::new();
        for entry in fs::read_dir(&folder.path)? {
            let entry = entry?;
            let kind = match entry.file_type()? {
                kind if kind.is_symlink() => EntryKind::Link,
                kind if kind.is_dir() => EntryKind::Folder,
                _ => EntryKind::File,
            };
            children.push(Child { name: entry.file_name().to_string_lossy().into_owned(), kind });
        }
        children.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(children)
    }

    fn content(&self, file: &File) -> io::Result<Bytes> {
        fs::read(&file.path).map(Bytes::from)
    }

    fn store(&self) -> Option<(Arc<dyn Store>, ContentId)> {
        None
    }
}
