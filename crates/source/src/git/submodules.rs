//! `.gitmodules`, and the trees of submodules mounted in their parent's.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use gix::ObjectId;
use gix::config::File;
use rustc_hash::FxHashMap;
use tiphys_snapshot::{ContentId, Entry, Snapshot, Store, path};

use super::trees::Gitlink;
use crate::address::{Address, Scheme};
use crate::error::{Cause, Result};

/// In one fetch, nested ones included.
pub(super) const MOST: usize = 1000;

pub(super) fn too_many() -> Cause {
    Cause::Invalid(format!("more than the limit of {MOST} submodules, or of {} levels", super::MOST_SUBMODULE_LEVELS))
}

pub(super) struct Submodule {
    pub path: String,
    pub url: String,
    pub commit: ObjectId,
}

impl Submodule {
    pub fn address(&self, parent: &Address) -> Result<Address> {
        let is_relative = self.url.starts_with("./") || self.url.starts_with("../");
        let address = if is_relative { parent.relative(&self.url) } else { Address::parse(&self.url)? };
        if address.scheme == Scheme::Local && parent.scheme != Scheme::Local {
            return Err(Cause::Denied("a remote repository cannot have a local path as a submodule".into()));
        }
        // Once more through the URL parser, which takes `%2e%2e` for `..`, before credentials are chosen by path.
        let path = if address.is_web() { address.url()?.path().into() } else { address.path };
        Ok(Address { path, ..address })
    }
}

/// The submodules that `git submodule update --init` would fetch.
pub(super) fn declared(gitmodules: &[u8], gitlinks: &[Gitlink]) -> Result<Vec<Submodule>> {
    // The parser's own message would quote a URL, password and all.
    let file = File::from_bytes_no_includes(gitmodules, gix::config::file::Metadata::api(), Default::default())
        .map_err(|error| {
            let line = error.downcast_any_ref::<gix::config::parse::Error>().map(|error| error.line_number());
            Cause::Malformed(format!(".gitmodules:{}: not in Git's configuration syntax", line.unwrap_or(1)))
        })?;
    let mut settings = FxHashMap::default();
    for name in file
        .sections_by_name("submodule")
        .into_iter()
        .flatten()
        .filter_map(|section| section.header().subsection_name().map(ToOwned::to_owned))
    {
        let value = |key: &str| file.string_by("submodule", Some(name.as_ref()), key).map(|value| value.to_string());
        settings.insert(path::clean(&value("path").unwrap_or_default()), (value("url"), value("update")));
    }
    let mut submodules = Vec::new();
    for (path, commit) in gitlinks {
        match settings.remove(path) {
            Some((_, Some(update))) if update == "none" => {}
            Some((Some(url), _)) => submodules.push(Submodule { path: path.clone(), url, commit: *commit }),
            _ => return Err(Cause::Invalid(format!(".gitmodules has no url for the submodule {path}"))),
        }
    }
    Ok(submodules)
}

/// `parent` with each child's tree at its path. The folders above a child get ids of their own.
pub(super) fn mount<'a>(
    parent: &Snapshot,
    children: impl Iterator<Item = (&'a str, &'a Snapshot)>,
) -> Result<Snapshot> {
    let stored = |snapshot: &Snapshot| snapshot.store().ok_or_else(|| io::Error::other("not a stored tree"));
    let (store, root) = stored(parent)?;
    let mut mounted = Mounted { folders: FxHashMap::default(), stores: vec![store] };
    let mut mounts = Vec::new();
    for (path, child) in children {
        let (store, root) = stored(child)?;
        mounted.stores.push(store);
        mounts.push((path, root));
    }
    let root = mounted.graft(root, &mounts)?;
    Ok(Snapshot::new(Arc::new(mounted), root))
}

struct Mounted {
    /// Those above a submodule, each with the id of the folder that it stands for.
    folders: FxHashMap<ContentId, (Arc<[Entry]>, ContentId)>,
    stores: Vec<Arc<dyn Store>>,
}

impl Mounted {
    fn graft(&mut self, folder: ContentId, mounts: &[(&str, ContentId)]) -> io::Result<ContentId> {
        let mut below: FxHashMap<&str, Vec<_>> = FxHashMap::default();
        for (path, root) in mounts {
            if path.is_empty() {
                return Ok(*root);
            }
            let (name, rest) = path.split_once('/').unwrap_or((path, ""));
            below.entry(name).or_default().push((rest, *root));
        }
        let mut entries = self.entries(folder)?.to_vec();
        for entry in &mut entries {
            if let Some(mounts) = below.get(entry.name.as_str()) {
                entry.id = self.graft(entry.id, mounts)?;
            }
        }
        let id =
            ContentId::of(mounts.iter().flat_map(|(path, root)| [path.as_bytes(), &root.0]).chain([&folder.0[..]]));
        self.folders.insert(id, (entries.into(), folder));
        Ok(id)
    }

    fn first_found<T>(&self, read: impl Fn(&dyn Store) -> io::Result<T>) -> io::Result<T> {
        let is_absent =
            |answer: &io::Result<T>| answer.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
        let mut answers = self.stores.iter().map(|store| read(store.as_ref()));
        answers.find(|answer| !is_absent(answer)).unwrap_or_else(|| Err(io::ErrorKind::NotFound.into()))
    }
}

impl Store for Mounted {
    fn entries(&self, folder: ContentId) -> io::Result<Arc<[Entry]>> {
        match self.folders.get(&folder) {
            Some((entries, _)) => Ok(entries.clone()),
            None => self.first_found(|store| store.entries(folder)),
        }
    }

    fn content(&self, file: ContentId) -> io::Result<Bytes> {
        self.first_found(|store| store.content(file))
    }

    fn executables(&self, folder: ContentId) -> io::Result<Vec<String>> {
        let stored = self.folders.get(&folder).map_or(folder, |(_, original)| *original);
        self.first_found(|store| store.executables(stored))
    }
}
