//! The local disk, with one folder as it was in another tree.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use bytes::Bytes;

use crate::disk::Disk;
use crate::path::clean;
use crate::snapshot::{Child, Error, File, Files, Kind, Node};
use crate::store::{ContentId, Store};

pub(crate) struct Past {
    /// Canonical.
    pub folder: PathBuf,
    pub then: Arc<dyn Files>,
    /// The folder as it is. What is on the disk and in neither tree, such as an ignored file, is read from the disk.
    pub now: Arc<dyn Files>,
}

impl Past {
    /// `path` from the folder, if it leads there. Links inside the folder are left for the tree to follow.
    fn inside(&self, path: &str) -> Option<String> {
        let path = PathBuf::from(clean(&std::path::absolute(Path::new(".").join(path)).ok()?.to_string_lossy()));
        let mut outermost_first = path.ancestors().collect::<Vec<_>>().into_iter().rev();
        outermost_first.find_map(|ancestor| {
            let real = fs::canonicalize(ancestor).ok()?;
            let inner = real.strip_prefix(&self.folder).ok()?.join(path.strip_prefix(ancestor).ok()?);
            Some(inner.to_string_lossy().into_owned())
        })
    }

    /// What was at `path`, unless the disk gives the right answer.
    fn changed(&self, path: &str) -> Option<Result<Node, Error>> {
        let inner = self.inside(path)?;
        match (self.then.find(&inner), self.now.find(&inner)) {
            (Ok(then), Ok(now)) if then.kind == Kind::File && then.id == now.id => None,
            (Err(Error::Missing(_)), Err(Error::Missing(_))) | (Err(Error::Outside(_)), Err(Error::Outside(_))) => None,
            (Err(Error::Missing(_)), _) => Some(Err(Error::Missing(path.into()))),
            (then, _) => Some(then),
        }
    }
}

impl Files for Past {
    fn find(&self, path: &str) -> Result<Node, Error> {
        let on_disk = |node: Node| Node { path: clean(&self.folder.join(&node.path).to_string_lossy()), ..node };
        self.changed(path).map_or_else(|| Disk.find(path), |then| then.map(on_disk))
    }

    fn children(&self, folder: &Node) -> io::Result<Vec<Child>> {
        let Some(inner) = self.inside(&folder.path) else { return Disk.children(folder) };
        let list = |tree: &Arc<dyn Files>| match tree.find(&inner) {
            Ok(node) if node.kind == Kind::Folder => tree.children(&node),
            _ => Ok(Vec::new()),
        };
        let (mut children, now) = (list(&self.then)?, list(&self.now)?);
        let lacks = |all: &[Child], child: &Child| all.binary_search_by(|other| other.name.cmp(&child.name)).is_err();
        let mut ignored = if Path::new(&folder.path).is_dir() { Disk.children(folder)? } else { Vec::new() };
        ignored.retain(|child| lacks(&now, child) && lacks(&children, child));
        children.append(&mut ignored);
        children.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(children)
    }

    fn content(&self, file: &File) -> io::Result<Bytes> {
        if self.changed(&file.path).is_some() { self.then.content(file) } else { Disk.content(file) }
    }

    fn store(&self) -> Option<(Arc<dyn Store>, ContentId)> {
        None
    }
}
