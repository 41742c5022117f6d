//! A kustomization's folder, and what may be read from it.

use std::cell::Cell;

use bytes::Bytes;
use tiphys_snapshot::{File, Kind, Remote, Remotes, Snapshot, path};

use crate::address::{GitAddress, is_http};
use crate::error::{Place, Result, refuse};
use crate::id::or;
use crate::options::LoadRestrictor;

/// The names that make a folder a kustomization.
pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

const MOST_LEVELS: usize = 100;

/// Asks the caller for other sources, and counts the requests: what made one depends on more than its files.
pub(crate) struct Outside<'a> {
    pub remotes: &'a dyn Remotes,
    pub requests: Cell<usize>,
}

impl Outside<'_> {
    pub fn fetch(&self, remote: &Remote) -> Result<Snapshot> {
        self.count();
        Ok(self.remotes.fetch(remote).map_err(|error| error.0)?.snapshot)
    }

    pub fn count(&self) {
        self.requests.set(self.requests.get() + 1);
    }
}

#[derive(Clone)]
pub(crate) struct Folder<'a> {
    pub snapshot: Snapshot,
    /// With every link resolved.
    pub root: String,
    pub restrictor: LoadRestrictor,
    /// Names the remote tree that this is in; empty in the first tree.
    pub tree: String,
    pub outside: &'a Outside<'a>,
    /// The folder whose kustomization led here.
    parent: Option<&'a Folder<'a>>,
}

impl<'a> Folder<'a> {
    pub fn top(snapshot: &Snapshot, path: &str, restrictor: LoadRestrictor, outside: &'a Outside<'a>) -> Result<Self> {
        Ok(Self {
            snapshot: snapshot.clone(),
            root: snapshot.canonical(path)?,
            restrictor,
            tree: String::new(),
            outside,
            parent: None,
        })
    }

    /// The folder of a base or component, here or in another repository.
    pub fn enter(&'a self, entry: &str) -> Result<Self> {
        if self.lineage().count() >= MOST_LEVELS {
            refuse!("bases are nested more deeply than the limit of {MOST_LEVELS} levels");
        }
        let mut child = Self { parent: Some(self), ..self.clone() };
        let path = match GitAddress::parse(entry) {
            Some(GitAddress { url, revision, path }) => {
                child.tree = format!("{}@{}:", without_password(&url), or(&revision, "HEAD"));
                child.snapshot = self.outside.fetch(&Remote::Git { url, revision })?;
                child.restrictor = LoadRestrictor::RootOnly;
                path
            }
            None if entry.is_empty() || entry.starts_with('/') => {
                refuse!("\"{entry}\" must be a relative path or an address")
            }
            None => self.path(entry),
        };
        match child.snapshot.kind(&path)? {
            Some(Kind::Folder) => child.root = child.snapshot.canonical(&path)?,
            Some(Kind::File) => {
                refuse!("{}{path} is a file, where a folder with a kustomization is needed", child.tree)
            }
            None => refuse!("{}{path}: no such file or folder", child.tree),
        }
        self.check_cycle(&child.tree, &child.root)?;
        Ok(child)
    }

    /// No base may be, or hold, the folder of a kustomization that leads to it.
    pub fn check_cycle(&self, tree: &str, root: &str) -> Result<()> {
        match self.lineage().find(|folder| folder.tree == tree && is_within(&folder.root, root)) {
            Some(inner) => {
                refuse!("a cycle: {tree}{} is or holds {}, which leads to it", or(root, "."), or(&inner.root, "."))
            }
            None => Ok(()),
        }
    }

    fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |folder| folder.parent)
    }

    pub fn path(&self, entry: &str) -> String {
        path::join(&self.root, entry)
    }

    pub fn place(&self, path: &str) -> Place {
        Place::new(&format!("{}{path}", self.tree), 0)
    }

    /// The kustomization file and its name.
    pub fn kustomization(&self) -> Result<(File, &'static str)> {
        let mut found = Vec::new();
        for name in FILE_NAMES {
            match self.snapshot.file(&self.path(name)) {
                Ok(file) => found.push((self.allowed(file)?, name)),
                Err(tiphys_snapshot::Error::Missing(_) | tiphys_snapshot::Error::NotAFile(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        match (found.pop(), found.pop()) {
            (Some(only), None) => Ok(only),
            (None, _) => refuse!("{}{} has no kustomization.yaml", self.tree, or(&self.root, ".")),
            (Some((_, a)), Some((_, b))) => {
                refuse!("{}{} has both {b} and {a}; keep one", self.tree, or(&self.root, "."))
            }
        }
    }

    pub fn allowed(&self, file: File) -> Result<File> {
        if self.restrictor == LoadRestrictor::RootOnly && !is_within(&file.path, &self.root) {
            refuse!(
                "{} is outside the kustomization's folder; move it, or build with --load-restrictor LoadRestrictionsNone",
                self.place(&file.path)
            );
        }
        Ok(file)
    }

    /// The file that an entry names, or `None` if it is a folder, a repository or nothing.
    pub fn file(&self, entry: &str) -> Result<Option<File>> {
        match self.snapshot.file(&self.path(entry)) {
            Ok(file) => self.allowed(file).map(Some),
            Err(tiphys_snapshot::Error::Missing(_) | tiphys_snapshot::Error::NotAFile(_)) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub fn load(&self, file: &File) -> Result<(Bytes, Place)> {
        Ok((self.snapshot.load(file)?, self.place(&file.path)))
    }

    /// A file here or at an HTTP address.
    pub fn read(&self, entry: &str) -> Result<(Bytes, Place)> {
        if !is_http(entry) {
            return self.load(&self.allowed(self.snapshot.file(&self.path(entry))?)?);
        }
        let download = self.outside.fetch(&Remote::File { url: entry.into() })?;
        let name = download.list("")?.pop().ok_or("the download holds no file")?.name;
        Ok((download.read(&name)?, Place::new(&without_password(entry), 0)))
    }

    pub fn read_text(&self, entry: &str) -> Result<(String, Place)> {
        as_text(self.read(entry)?)
    }
}

pub(crate) fn as_text((bytes, place): (Bytes, Place)) -> Result<(String, Place)> {
    Ok((tiphys_snapshot::as_text(&place.file, &bytes)?.into(), place))
}

fn is_within(path: &str, folder: &str) -> bool {
    let folder = folder.trim_end_matches('/');
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// An address as messages may show it: without what could be a token.
fn without_password(address: &str) -> String {
    let Some(mut url) = url::Url::parse(address).ok().filter(|_| is_http(address)) else { return address.into() };
    url.set_query(None);
    let _ = (url.set_username(""), url.set_password(None));
    url.into()
}
