//! The cached objects of one repository: the files of the commits in use, without their history.
//!
//! On disk it is a set of immutable packs and a manifest that names them. Each process works from the packs that it has
//! mapped, and the last manifest written serves the next start, so processes that share the folder need no locks.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use gix::ObjectId;
use gix::hash::Prefix;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use tiphys_snapshot::ContentId;
use tokio::sync::OwnedMutexGuard;

use super::objects::Objects;
use super::pack::Pack;
use super::trees;
use crate::cache::{Cache, IDLE};
use crate::disk;
use crate::error::{Cause, Result};
use crate::sources::Context;

const MANIFEST: &str = "manifest.json";
const MOST_PACKS: usize = 8;
/// The server walks the whole tree of each commit that we say we have.
const MOST_HAVES: usize = 4;
/// Unused objects are dropped when the packs have doubled, and grown by this much besides.
const SLACK_BYTES: u64 = 4 << 20;

pub(super) struct Mirror {
    context: Arc<Context>,
    folder: PathBuf,
    /// Read from disk at first use.
    state: Mutex<Option<State>>,
    /// Held by whoever adds or removes packs.
    pub writing: Arc<tokio::sync::Mutex<()>>,
    /// Revisions that the whole history lacked, each hashed with the refs of that time.
    pub searched_in_vain: Cache<ContentId, ()>,
}

#[derive(Default)]
struct State {
    objects: Arc<Objects>,
    /// The commit that each revision last meant, and when it was last asked for.
    in_use: HashMap<String, (ObjectId, Instant)>,
    /// The size of the packs when they last held only what was in use.
    lean_bytes: u64,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    packs: Vec<String>,
    in_use: BTreeMap<String, String>,
    lean_bytes: u64,
}

impl Mirror {
    pub fn new(context: Arc<Context>, owner: ContentId) -> Arc<Self> {
        let (folder, searched_in_vain) = (context.disk.folder(owner), Cache::new(256));
        Arc::new(Self { context, folder, state: Mutex::new(None), writing: Arc::default(), searched_in_vain })
    }

    /// The commit that starts with `prefix`, if it is here. It is checked to be whole, and kept for `revision`.
    pub fn find(&self, revision: String, prefix: Prefix) -> Result<Option<(Arc<Objects>, ObjectId)>> {
        let objects = self.objects();
        let found = objects.commit_starting(prefix);
        if objects.is_damaged() {
            return Err(Cause::Malformed("the cached copy is damaged".into()));
        }
        let Some(commit) = found? else { return Ok(None) };
        trees::survey(&objects, objects.commit_and_tree(commit)?.1).map_err(|cause| match cause {
            Cause::Unavailable(unreadable) => Cause::Malformed(unreadable),
            other => other,
        })?;
        self.state().in_use.insert(revision, (commit, Instant::now()));
        Ok(Some((objects, commit)))
    }

    /// The commits most likely to share files with what `revision` means now.
    pub fn haves(&self, revision: &str) -> Vec<ObjectId> {
        let state = self.state();
        let mut held: Vec<_> = state.in_use.iter().filter(|(_, (commit, _))| !state.objects.lacks(commit)).collect();
        held.sort_by_key(|(name, (_, used))| (*name != revision, std::cmp::Reverse(*used)));
        let most = if state.in_use.contains_key(revision) { 1 } else { MOST_HAVES };
        let mut seen = FxHashSet::default();
        held.iter().map(|(_, (commit, _))| *commit).filter(|commit| seen.insert(*commit)).take(most).collect()
    }

    /// A file with no name, for a download.
    pub fn spool(&self) -> Result<File> {
        let create = || disk::create_private(&self.folder).and_then(|()| tempfile::tempfile_in(&self.folder));
        // The folder may be deleted between the two steps.
        create().or_else(|_| create()).map_err(|error| disk::unwritable(&self.folder, error))
    }

    pub fn add(&self, stream: &mut dyn BufRead) -> Result<()> {
        let known = self.objects();
        let Some(pack) = Pack::receive(stream, &known, &self.folder, self.context.options.most_bytes)? else {
            return Ok(());
        };
        self.context.disk.note_written(pack.size());
        let mut state = self.state();
        if known.packs().is_empty() {
            state.lean_bytes = pack.size();
        }
        state.objects = Arc::new(known.extended(pack));
        Ok(())
    }

    pub fn clear(&self) {
        self.replace(Objects::default());
    }

    /// Writes the manifest, and says whether it is time to [`compact`](Self::compact).
    pub fn save(&self) -> bool {
        let mut state = self.state();
        state.in_use.retain(|_, (_, used)| used.elapsed() < IDLE);
        let manifest = Manifest {
            packs: state.objects.packs().iter().map(|pack| pack.name.clone()).collect(),
            in_use: state.in_use.iter().map(|(revision, (commit, _))| (revision.clone(), commit.to_string())).collect(),
            lean_bytes: state.lean_bytes,
        };
        let is_crowded = state.is_bloated() || manifest.packs.len() > MOST_PACKS;
        drop(state);
        self.context.disk.write(&self.folder, MANIFEST, &serde_json::to_vec(&manifest).unwrap_or_default());
        let is_named = |path: &Path| manifest.packs.iter().any(|name| path.file_stem() == Some(name.as_ref()));
        disk::remove_strays(&self.folder, self.context.options.deadline, is_named);
        is_crowded
    }

    /// Merges the newest packs, or drops what is no longer in use. Either rewrites about as much as has been added
    /// since it was last done, so a commit's share of the work follows its own size.
    pub fn compact(&self, _turn: OwnedMutexGuard<()>) {
        let is_bloated = self.state().is_bloated();
        if let Err(cause) = if is_bloated { self.drop_unused() } else { self.merge_newest() } {
            tracing::warn!("discarding the cached repository at {}: {cause}", self.folder.display());
            self.clear();
        }
        self.save();
    }

    fn merge_newest(&self) -> Result<()> {
        let objects = self.objects();
        let kept = packs_to_keep(&objects.packs().iter().map(|pack| pack.size()).collect::<Vec<_>>());
        self.rewrite(&objects, kept)
    }

    fn drop_unused(&self) -> Result<()> {
        self.rewrite(&self.objects(), 0)?;
        let mut state = self.state();
        state.lean_bytes = state.bytes();
        Ok(())
    }

    /// Makes all packs but the first `kept` into one, of just what the commits in use need from them. Each commit
    /// replaces the folders above its files, so most of what recent packs hold is dead.
    fn rewrite(&self, objects: &Objects, kept: usize) -> Result<()> {
        let commits: Vec<ObjectId> = self.state().in_use.values().map(|(commit, _)| *commit).collect();
        let older = Objects::of_packs(objects.packs()[..kept].to_vec());
        let held = commits.into_iter().filter(|commit| !objects.lacks(commit));
        let mut wanted = trees::reachable(objects, held, &older)?;
        let newer = objects.packs()[kept..].iter().flat_map(|pack| pack.ids());
        let ids: Vec<ObjectId> = newer.filter(|id| wanted.remove(id)).collect();
        let pack = Pack::gather(&ids, objects, &self.folder, self.context.options.most_bytes)?;
        self.replace(objects.reduced(kept, pack));
        Ok(())
    }

    fn replace(&self, objects: Objects) {
        let objects = Arc::new(objects);
        let old = std::mem::replace(&mut self.state().objects, objects.clone());
        let is_kept = |old: &Pack| objects.packs().iter().any(|pack| pack.name == old.name);
        old.packs().iter().filter(|pack| !is_kept(pack)).for_each(|pack| pack.remove_from(&self.folder));
    }

    fn objects(&self) -> Arc<Objects> {
        self.state().objects.clone()
    }

    fn state(&self) -> MappedMutexGuard<'_, State> {
        MutexGuard::map(self.state.lock(), |state| state.get_or_insert_with(|| self.load().unwrap_or_default()))
    }

    fn load(&self) -> Option<State> {
        let manifest: Manifest = serde_json::from_slice(&self.context.disk.read(&self.folder, MANIFEST).ok()?).ok()?;
        let packs: Result<_> = manifest.packs.iter().map(|name| Pack::open(&self.folder, name).map(Arc::new)).collect();
        let in_use = manifest.in_use.into_iter().filter_map(|(revision, commit)| {
            Some((revision, (ObjectId::from_hex(commit.as_bytes()).ok()?, Instant::now())))
        });
        let objects = Arc::new(Objects::of_packs(packs.ok()?));
        Some(State { objects, in_use: in_use.collect(), lean_bytes: manifest.lean_bytes })
    }
}

impl State {
    fn is_bloated(&self) -> bool {
        self.bytes() > 2 * self.lean_bytes + SLACK_BYTES
    }

    fn bytes(&self) -> u64 {
        self.objects.packs().iter().map(|pack| pack.size()).sum()
    }
}

/// How many of the oldest packs to leave alone: as many as leave room, down to one that outweighs all the newer ones.
fn packs_to_keep(sizes: &[u64]) -> usize {
    let outweighs_newer = |kept: &usize| sizes[kept - 1] > sizes[*kept..].iter().sum();
    (1..sizes.len().min(MOST_PACKS) - 1).rev().find(outweighs_newer).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merging_never_touches_a_large_base_and_rewrites_each_byte_a_few_times() {
        let (mut random, mut sizes, mut added, mut rewritten) = (fastrand::Rng::with_seed(5), vec![1 << 40], 0, 0);
        for _ in 0..5000 {
            sizes.push(random.u64(500..5000));
            added += sizes[sizes.len() - 1];
            if sizes.len() > MOST_PACKS {
                let merged = sizes.split_off(packs_to_keep(&sizes)).iter().sum();
                sizes.push(merged);
                rewritten += merged;
            }
            assert!(sizes.len() <= MOST_PACKS);
        }
        assert!(rewritten < 30 * added, "{rewritten} of {added}");
    }
}
