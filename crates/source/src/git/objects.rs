//! Git objects by id, from cached packs or a local repository.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gix::hash::Kind::Sha1;
use gix::hash::Prefix;
use gix::objs::{CommitRefIter, Data, Find, Kind, TagRefIter};
use gix::{ObjectId, oid};
use parking_lot::Mutex;

use super::pack::Pack;
use super::trees::Surveys;
use crate::error::{Cause, Result, chain};

/// Never changes, so a Snapshot that holds one is not disturbed by later fetches.
#[derive(Default)]
pub(super) struct Objects {
    /// The oldest, which is usually the largest, first.
    packs: Vec<Arc<Pack>>,
    local: Option<Mutex<gix::OdbHandle>>,
    /// Shared with every later set that holds these objects too.
    pub surveys: Arc<Surveys>,
    is_damaged: Arc<AtomicBool>,
}

impl Objects {
    pub fn of_packs(packs: Vec<Arc<Pack>>) -> Self {
        Self { packs, ..Self::default() }
    }

    pub fn of_local(database: gix::OdbHandle, surveys: Arc<Surveys>) -> Self {
        Self { local: Some(Mutex::new(database)), surveys, ..Self::default() }
    }

    pub fn extended(&self, pack: Pack) -> Self {
        let packs = self.packs.iter().cloned().chain([Arc::new(pack)]).collect();
        Self { packs, local: None, surveys: self.surveys.clone(), is_damaged: self.is_damaged.clone() }
    }

    /// The first `kept` packs and `pack`. Each tree that is left must have all its files left too.
    pub fn reduced(&self, kept: usize, pack: Option<Pack>) -> Self {
        let reduced = Self::of_packs(self.packs.iter().take(kept).cloned().chain(pack.map(Arc::new)).collect());
        let mut surveys = self.surveys.lock().clone();
        surveys.retain(|tree, _| !reduced.lacks(tree));
        *reduced.surveys.lock() = surveys;
        reduced
    }

    pub fn packs(&self) -> &[Arc<Pack>] {
        &self.packs
    }

    /// Whether a cached object has proved unreadable.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged.load(Ordering::Relaxed)
    }

    /// Whether the object is known to be absent. A local repository is taken to be whole.
    pub fn lacks(&self, id: &oid) -> bool {
        self.local.is_none() && self.packs.iter().all(|pack| pack.bundle.index.lookup(id).is_none())
    }

    pub fn read(&self, id: &oid) -> io::Result<(Kind, Vec<u8>)> {
        let mut content = Vec::new();
        let found = self.try_find(id, &mut content).map_err(|error| {
            self.is_damaged.store(true, Ordering::Relaxed);
            io::Error::other(format!("the Git object {id} is damaged: {}", chain(&error)))
        })?;
        let missing = || io::Error::new(io::ErrorKind::NotFound, format!("the Git object {id} is missing"));
        let (kind, length) = found.map(|data| (data.kind, data.data.len())).ok_or_else(missing)?;
        // Resolving deltas leaves the buffer several times too large.
        content.truncate(length);
        content.shrink_to_fit();
        Ok((kind, content))
    }

    pub fn read_as(&self, expected: Kind, id: &oid) -> io::Result<Vec<u8>> {
        match self.read(id)? {
            (kind, content) if kind == expected => Ok(content),
            (kind, _) => Err(io::Error::other(format!("the Git object {id} is a {kind}, not a {expected}"))),
        }
    }

    /// The commit that `id` is or tags, and its tree.
    pub fn commit_and_tree(&self, mut id: ObjectId) -> Result<(ObjectId, ObjectId)> {
        loop {
            match self.read(&id)? {
                (Kind::Commit, content) => return Ok((id, CommitRefIter::from_bytes(&content, Sha1).tree_id()?)),
                (Kind::Tag, content) => id = TagRefIter::from_bytes(&content, Sha1).target_id()?,
                (kind, _) => return Err(Cause::Invalid(format!("{id} is a {kind}, not a commit"))),
            }
        }
    }

    /// The one commit whose id, or whose tag's id, starts with `prefix`.
    pub fn commit_starting(&self, prefix: Prefix) -> Result<Option<ObjectId>> {
        if prefix.hex_len() == Sha1.len_in_hex() {
            return match self.try_find(prefix.as_oid(), &mut Vec::new()) {
                Ok(None) => Ok(None),
                _ => Ok(Some(self.commit_and_tree(prefix.as_oid().into())?.0)),
            };
        }
        let mut candidates = HashSet::new();
        if let Some(database) = &self.local {
            database.lock().lookup_prefix(prefix, Some(&mut candidates))?;
        }
        for index in self.packs.iter().map(|pack| &pack.bundle.index) {
            let mut places = 0..0;
            index.lookup_prefix(prefix, Some(&mut places));
            candidates.extend(places.map(|place| index.oid_at_index(place).to_owned()));
        }
        let commits: HashSet<_> =
            candidates.into_iter().filter_map(|id| Some(self.commit_and_tree(id).ok()?.0)).collect();
        if commits.len() > 1 {
            return Err(Cause::Invalid(format!("more than one commit starts with {prefix}; write more digits")));
        }
        Ok(commits.into_iter().next())
    }
}

impl Find for Objects {
    fn try_find<'a>(&self, id: &oid, buffer: &'a mut Vec<u8>) -> gix::Result<Option<Data<'a>>> {
        if let Some(database) = &self.local {
            return database.lock().try_find(id, buffer);
        }
        let Some((pack, place)) = self.packs.iter().find_map(|pack| Some((pack, pack.bundle.index.lookup(id)?))) else {
            return Ok(None);
        };
        let mut inflate = gix::zlib::Inflate::default();
        Ok(Some(pack.bundle.get_object_by_index(place, buffer, &mut inflate, &mut gix_pack::cache::Never)?.0))
    }
}
