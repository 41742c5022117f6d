//! Where a project and its environments are.

use tiphys_snapshot::{EntryKind, Kind, Snapshot, path};

use crate::bundler::JSONNETFILE;
use crate::{Error, Result};

pub const ENTRY_FILE: &str = "main.jsonnet";

/// The three places that make an environment. On disk they are absolute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The project: where `lib/` and `vendor/` are.
    pub root: String,
    /// The environment's folder.
    pub base: String,
    pub entry: String,
}

impl Layout {
    /// `given` is an entry file, or a folder in an environment.
    pub fn find(files: &Snapshot, given: &str) -> Result<Self> {
        Self::find_in_project(files, given)?.ok_or_else(|| {
            let cause = format!("not in a Tanka project: no {JSONNETFILE} or tkrc.yaml is here or in a folder above");
            Error::at(shown(given), cause)
        })
    }

    /// As [`find`](Self::find), but `None` outside any project.
    pub fn find_in_project(files: &Snapshot, given: &str) -> Result<Option<Self>> {
        let full = path::join(&files.canonical("")?, given);
        let (start, name) = match files.kind(&full)? {
            Some(Kind::Folder) => (full.as_str(), ENTRY_FILE),
            Some(Kind::File) => (path::parent(&full), path::name(&full)),
            None => return Err(tiphys_snapshot::Error::Missing(given.into()).into()),
        };
        let root = match nearest(files, ancestors(start), "tkrc.yaml")? {
            None => nearest(files, ancestors(start), JSONNETFILE)?,
            marked => marked,
        };
        let Some(root) = root else { return Ok(None) };
        let in_project = ancestors(start).take_while(|folder| folder.len() >= root.len());
        let base = nearest(files, in_project, name)?.ok_or_else(|| {
            Error::at(shown(given), format!("not a Tanka environment: no {name} is here or in a folder above"))
        })?;
        Ok(Some(Self { root: root.into(), base: base.into(), entry: path::join(base, name) }))
    }

    /// One of this layout's paths, from the root.
    pub(crate) fn relative<'p>(&self, full: &'p str) -> &'p str {
        shown(below(&self.root, full).unwrap_or(full))
    }
}

fn shown(path: &str) -> &str {
    if path.is_empty() { "." } else { path }
}

/// `folder`, then each folder above it, up to the top of the tree.
pub(crate) fn ancestors(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| Some(path::parent(folder)).filter(|parent| parent != folder))
}

/// The rest of `full`, if it is `folder` or lies in it.
pub(crate) fn below<'p>(folder: &str, full: &'p str) -> Option<&'p str> {
    let rest = full.strip_prefix(folder)?;
    if rest.is_empty() || matches!(folder, "" | "/") { Some(rest) } else { rest.strip_prefix('/') }
}

fn nearest<'p>(files: &Snapshot, folders: impl Iterator<Item = &'p str>, name: &str) -> Result<Option<&'p str>> {
    for folder in folders {
        if files.kind(&path::join(folder, name))?.is_some() {
            return Ok(Some(folder));
        }
    }
    Ok(None)
}

/// Every `main.jsonnet` at or below `given`, by path. Links to folders are not followed.
pub fn entry_files(files: &Snapshot, given: &str) -> Result<Vec<String>> {
    let given = path::clean(given);
    let kind = if files.kind(&given)? == Some(Kind::File) { EntryKind::File } else { EntryKind::Folder };
    let (mut found, mut ahead) = (Vec::new(), vec![(given, kind)]);
    while let Some((place, kind)) = ahead.pop() {
        if kind == EntryKind::Folder {
            let children = files.list(&place)?.into_iter().rev().filter(|child| child.name != ".git");
            let wanted = children.filter(|child| child.kind == EntryKind::Folder || child.name == ENTRY_FILE);
            ahead.extend(wanted.map(|child| (path::join(&place, &child.name), child.kind)));
        } else if path::name(&place) == ENTRY_FILE {
            found.push(place);
        }
    }
    Ok(found)
}
