//! A working tree or a commit as a Snapshot whose files are read on demand.
//!
//! A file that is the same in both has the same id in both, which is what lets a render of one serve the other.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry as Slot;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use anyhow::Context;
use bytes::Bytes;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tiphys_snapshot::{ContentId, Entry, MemoryTree, Snapshot, Store};

use super::git::{self, Blobs};
use super::listing::{self, Listed, State};

/// The only name in a submodule whose files we lack. No real file has it.
const ABSENT: &str = "\0";

#[derive(Clone)]
enum Place {
    File(PathBuf),
    Link(PathBuf),
    Git { folder: PathBuf, is_executable: bool },
}

/// Files by path, each as a token for its content, and where the content of each token is.
#[derive(Default)]
pub(crate) struct Inventory {
    files: BTreeMap<String, (Bytes, bool)>,
    places: FxHashMap<Bytes, Place>,
}

impl Inventory {
    /// What a commit of everything in `folder` would hold: ignored files are left out.
    pub fn of_work(folder: &Path, is_in_git: bool) -> anyhow::Result<Self> {
        let mut inventory = Self::default();
        if is_in_git {
            inventory.add_work(folder, "")?;
        }
        if inventory.files.is_empty() {
            inventory.add_disk(folder, "")?;
        }
        Ok(inventory)
    }

    /// `folder` at `commit`. What `work` has too is read from the disk.
    pub fn of_commit(folder: &Path, commit: &str, work: &Self) -> anyhow::Result<Self> {
        let mut inventory = Self { files: BTreeMap::new(), places: work.places.clone() };
        inventory.add_commit(folder, "", commit)?;
        Ok(inventory)
    }

    fn add_work(&mut self, folder: &Path, prefix: &str) -> anyhow::Result<()> {
        let arguments = ["ls-files", "-z", "-t", "--stage", "--cached", "--modified", "--others", "--exclude-standard"];
        let printed = git::run(folder, &arguments, "")?;
        let listed = listing::parse(&printed).map_err(anyhow::Error::msg)?;
        let latest: BTreeMap<_, _> = listed.iter().map(|line| (line.path, line)).collect();
        latest.into_values().try_for_each(|line| self.add(folder, prefix, line))
    }

    fn add_commit(&mut self, folder: &Path, prefix: &str, commit: &str) -> anyhow::Result<()> {
        let printed = git::run(folder, &["ls-tree", "-r", "-z", commit], "")?;
        listing::parse(&printed).map_err(anyhow::Error::msg)?.iter().try_for_each(|line| self.add(folder, prefix, line))
    }

    fn add(&mut self, folder: &Path, prefix: &str, line: &Listed) -> anyhow::Result<()> {
        let (path, on_disk) = ([prefix, line.path].concat(), folder.join(line.path));
        match line.state {
            _ if line.is_submodule => self.add_submodule(&on_disk, &format!("{path}/"), &line.state),
            State::Clean(id) if line.is_link => self.note(path, id, true, Place::Link(on_disk)),
            State::Clean(id) => self.note(path, id, false, Place::File(on_disk)),
            State::Stored(id) => self.note(
                path,
                id,
                line.is_link,
                Place::Git { folder: folder.into(), is_executable: line.is_executable },
            ),
            State::Dirty => self.add_file(on_disk, path)?,
        }
        Ok(())
    }

    fn add_submodule(&mut self, folder: &Path, prefix: &str, state: &State) {
        let added = folder.join(".git").exists().then(|| match state {
            State::Stored(commit) => self.add_commit(folder, prefix, commit),
            _ => self.add_work(folder, prefix),
        });
        if added.is_none_or(|added| added.is_err()) {
            self.files.insert(format!("{prefix}{ABSENT}"), (Bytes::new(), false));
        }
    }

    fn add_disk(&mut self, folder: &Path, prefix: &str) -> anyhow::Result<()> {
        for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
            let entry = entry?;
            let path = [prefix, &entry.file_name().to_string_lossy()].concat();
            match entry.file_type()?.is_dir() {
                _ if entry.file_name() == ".git" => {}
                true => self.add_disk(&entry.path(), &format!("{path}/"))?,
                false => self.add_file(entry.path(), path)?,
            }
        }
        Ok(())
    }

    fn add_file(&mut self, on_disk: PathBuf, path: String) -> anyhow::Result<()> {
        let token = on_disk.to_string_lossy().into_owned();
        match fs::symlink_metadata(&on_disk) {
            Ok(found) if found.is_symlink() => self.note(path, &token, true, Place::Link(on_disk)),
            Ok(found) if found.is_file() => self.note(path, &token, false, Place::File(on_disk)),
            Err(error) if !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Err(error).context(format!("cannot read {token}"));
            }
            _ => {}
        }
        Ok(())
    }

    fn note(&mut self, path: String, token: &str, is_link: bool, place: Place) {
        let token = Bytes::copy_from_slice(token.as_bytes());
        self.places.entry(token.clone()).or_insert(place);
        self.files.insert(path, (token, is_link));
    }

    pub fn snapshot(&self) -> anyhow::Result<Snapshot> {
        let mut tree = MemoryTree::default();
        for (path, (token, is_link)) in &self.files {
            match is_link {
                true => tree.add_link(path, &String::from_utf8_lossy(token))?,
                false => tree.add_file(path, token.clone())?,
            }
        }
        let (tokens, root) = tree.finish().store().context("a tree in memory has a store")?;
        Ok(Snapshot::new(Arc::new(OnDemand { tokens, places: self.places.clone(), blobs: Mutex::default() }), root))
    }
}

struct OnDemand {
    tokens: Arc<dyn Store>,
    places: FxHashMap<Bytes, Place>,
    blobs: Mutex<FxHashMap<PathBuf, Blobs>>,
}

impl Store for OnDemand {
    fn entries(&self, folder: ContentId) -> io::Result<Arc<[Entry]>> {
        let entries = self.tokens.entries(folder)?;
        if entries.first().is_some_and(|entry| entry.name == ABSENT) {
            return Err(io::Error::other("its submodule is not checked out; run `git submodule update --init`"));
        }
        Ok(entries)
    }

    fn content(&self, file: ContentId) -> io::Result<Bytes> {
        let token = self.tokens.content(file)?;
        let content = match self.places.get(&token).ok_or(io::ErrorKind::NotFound)? {
            Place::File(path) => fs::read(path)?,
            Place::Link(path) => fs::read_link(path)?.into_os_string().into_encoded_bytes(),
            Place::Git { folder, .. } => {
                let mut open = self.blobs.lock();
                let blobs = match open.entry(folder.clone()) {
                    Slot::Occupied(slot) => slot.into_mut(),
                    Slot::Vacant(slot) => slot.insert(Blobs::open(folder)?),
                };
                blobs.read(&String::from_utf8_lossy(&token))?
            }
        };
        Ok(content.into())
    }

    fn executables(&self, folder: ContentId) -> io::Result<Vec<String>> {
        let is_executable =
            |entry: &&Entry| match self.tokens.content(entry.id).ok().and_then(|it| self.places.get(&it)) {
                Some(Place::File(path)) => fs::metadata(path).is_ok_and(|file| file.permissions().mode() & 0o100 != 0),
                Some(Place::Git { is_executable, .. }) => *is_executable,
                _ => false,
            };
        Ok(self.entries(folder)?.iter().filter(is_executable).map(|entry| entry.name.clone()).collect())
    }
}
