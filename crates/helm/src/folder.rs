//! A chart's files as Helm sees them: links followed, `.helmignore` applied, byte order marks dropped.
//!
//! Nothing is read or listed until it is asked for, so a render does not depend on the files that it had no use for.

use std::rc::Rc;

use bytes::Bytes;
use tiphys_snapshot::{EntryKind, File, Kind, Snapshot, path};

use crate::ignore::Ignore;
use crate::{Error, Result};

/// Links between folders can make a small tree look endless.
const MOST_ENTRIES: usize = 200_000;

#[derive(Clone)]
pub(crate) struct Folder {
    pub files: Snapshot,
    pub path: String,
    /// What messages call this folder.
    label: String,
    ignore: Rc<Ignore>,
    /// This folder as seen from that of the `.helmignore`.
    below_ignore: String,
}

impl Folder {
    /// A chart's source, with its own `.helmignore`.
    pub fn source(files: &Snapshot, path: &str) -> Result<Self> {
        let mut folder = Self { path: path.into(), ..Self::packaged(files.clone(), path.into()) };
        let rules = folder.file(".helmignore")?.map(|file| folder.load(&file)).transpose()?.unwrap_or_default();
        folder.ignore = Rc::new(Ignore::parse(&folder.label(".helmignore"), &String::from_utf8_lossy(&rules))?);
        Ok(folder)
    }

    /// A packaged chart, from which ignored files are already gone.
    pub fn packaged(files: Snapshot, label: String) -> Self {
        Self { files, path: String::new(), label, ignore: Rc::default(), below_ignore: String::new() }
    }

    pub fn inner(&self, name: &str) -> Self {
        let (path, below_ignore) = (path::join(&self.path, name), path::join(&self.below_ignore, name));
        Self { path, label: self.label(name), below_ignore, ..self.clone() }
    }

    pub fn label(&self, name: &str) -> String {
        path::join(&self.label, name)
    }

    fn hides(&self, name: &str, kind: Kind) -> bool {
        self.ignore.hides(&path::join(&self.below_ignore, name), kind)
    }

    /// Whether `name` exists as `kind` and is not ignored. It must be spelled as a listing would spell it.
    fn has(&self, name: &str, kind: Kind) -> Result<bool> {
        let visible = name.split('/').all(|segment| !matches!(segment, "" | "." | ".."))
            && !name.match_indices('/').any(|(end, _)| self.hides(&name[..end], Kind::Folder))
            && !self.hides(name, kind);
        Ok(visible && self.files.kind(&path::join(&self.path, name))? == Some(kind))
    }

    pub fn file(&self, name: &str) -> Result<Option<File>> {
        self.has(name, Kind::File)?.then(|| self.listed_file(name)).transpose()
    }

    /// A file whose name came from [`Self::children`] or [`Self::walk`].
    pub fn listed_file(&self, name: &str) -> Result<File> {
        Ok(self.files.file(&path::join(&self.path, name))?)
    }

    pub fn load(&self, file: &File) -> Result<Bytes> {
        let content = self.files.load(file)?;
        Ok(if content.starts_with("\u{feff}".as_bytes()) { content.slice(3..) } else { content })
    }

    /// The paths in the folder `name`, which need not exist.
    pub fn children(&self, name: &str) -> Result<Vec<(String, Kind)>> {
        if !name.is_empty() && !self.has(name, Kind::Folder)? {
            return Ok(Vec::new());
        }
        let mut children = Vec::new();
        for child in self.files.list(&path::join(&self.path, name))? {
            let path = path::join(name, &child.name);
            let kind = match child.kind {
                EntryKind::File => Kind::File,
                EntryKind::Folder => Kind::Folder,
                EntryKind::Link => {
                    let target = self.files.kind(&path::join(&self.path, &path))?;
                    target.ok_or_else(|| Error::at(self.label(&path), "this link leads nowhere"))?
                }
            };
            if !self.hides(&path, kind) {
                children.push((path, kind));
            }
        }
        Ok(children)
    }

    /// The paths of all files below `name`, but for those in the folders that `enters` refuses.
    pub fn walk(&self, name: &str, enters: impl Fn(&str) -> bool) -> Result<Vec<String>> {
        let (mut found, mut ahead) = (Vec::new(), vec![(name.to_owned(), Kind::Folder)]);
        for _ in 0..MOST_ENTRIES {
            match ahead.pop() {
                Some((path, Kind::File)) => found.push(path),
                Some((path, Kind::Folder)) if enters(&path) => ahead.extend(self.children(&path)?.into_iter().rev()),
                Some(_) => {}
                None => return Ok(found),
            }
        }
        Err(Error::at(self.label(name), format!("more than the limit of {MOST_ENTRIES} files and folders")))
    }
}
