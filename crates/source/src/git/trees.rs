//! Git trees: checked once, then read as a Snapshot's folders.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use gix::ObjectId;
use gix::hash::Kind::Sha1;
use gix::objs::tree::EntryKind as Mode;
use gix::objs::{Kind, TreeRefIter};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use tiphys_snapshot::{ContentId, Entry, EntryKind, Snapshot, Store};

use super::objects::Objects;
use super::submodules;
use crate::cache::Cache;
use crate::error::{Cause, Result};

const MOST_LEVELS: usize = 256;
const MOST_SURVEYS: usize = 200_000;

/// Parsed trees, by owner and id.
pub(super) type Folders = Cache<(ContentId, ObjectId), Arc<[Entry]>>;

/// A submodule's path and commit.
pub(super) type Gitlink = (String, ObjectId);

/// The trees known to be whole, with the submodules below each.
pub(super) type Surveys = Mutex<FxHashMap<ObjectId, Box<[Gitlink]>>>;

/// Checks that everything below `tree` is present, and finds its submodules. It reads only trees that it has not seen.
///
/// Renderers share parsed files by id, so a tree must not pass for holding a file that its server never sent.
pub(super) fn survey(objects: &Objects, tree: ObjectId) -> Result<Box<[Gitlink]>> {
    let mut surveys = objects.surveys.lock();
    if surveys.len() > MOST_SURVEYS {
        surveys.clear();
    }
    survey_below(objects, tree, &mut surveys, 0)
}

fn survey_below(
    objects: &Objects,
    tree: ObjectId,
    surveys: &mut FxHashMap<ObjectId, Box<[Gitlink]>>,
    level: usize,
) -> Result<Box<[Gitlink]>> {
    if let Some(gitlinks) = surveys.get(&tree) {
        return Ok(gitlinks.clone());
    }
    if level > MOST_LEVELS {
        return Err(Cause::Invalid(format!("the repository has more than {MOST_LEVELS} levels of folders")));
    }
    let mut gitlinks = Vec::new();
    for entry in TreeRefIter::from_bytes(&read_tree(objects, tree)?, Sha1) {
        let entry = entry?;
        match entry.mode.kind() {
            Mode::Commit => gitlinks.push((entry.filename.to_string(), entry.oid.into())),
            Mode::Tree => {
                let below = survey_below(objects, entry.oid.into(), surveys, level + 1)?;
                gitlinks.extend(below.iter().map(|(path, commit)| (format!("{}/{path}", entry.filename), *commit)));
            }
            _ if objects.lacks(entry.oid) => {
                return Err(Cause::Malformed(format!("the server did not send the file {}", entry.filename)));
            }
            _ => {}
        }
        if gitlinks.len() > submodules::MOST {
            return Err(submodules::too_many());
        }
    }
    Ok(surveys.entry(tree).or_insert(gitlinks.into()).clone())
}

/// These commits and all that their trees hold, but for what is in `older`, whose trees are not looked into.
pub(super) fn reachable(
    objects: &Objects,
    commits: impl Iterator<Item = ObjectId>,
    older: &Objects,
) -> Result<FxHashSet<ObjectId>> {
    let (mut found, mut ahead) = (FxHashSet::default(), Vec::new());
    for commit in commits.filter(|commit| older.lacks(commit)) {
        found.insert(commit);
        ahead.push(objects.commit_and_tree(commit)?.1);
    }
    while let Some(tree) = ahead.pop() {
        if !older.lacks(&tree) || !found.insert(tree) {
            continue;
        }
        for entry in TreeRefIter::from_bytes(&read_tree(objects, tree)?, Sha1) {
            let entry = entry?;
            match entry.mode.kind() {
                Mode::Tree => ahead.push(entry.oid.into()),
                Mode::Commit => {}
                _ if older.lacks(entry.oid) => drop(found.insert(entry.oid.into())),
                _ => {}
            }
        }
    }
    Ok(found)
}

/// Git knows the empty tree without storing it.
fn read_tree(objects: &Objects, id: ObjectId) -> io::Result<Vec<u8>> {
    if id.is_empty_tree() { Ok(Vec::new()) } else { objects.read_as(Kind::Tree, &id) }
}

/// Makes Snapshots of one repository.
#[derive(Clone)]
pub(super) struct Reader {
    pub owner: ContentId,
    pub folders: Arc<Folders>,
}

impl Reader {
    /// Submodules are empty folders in it.
    pub fn snapshot(&self, objects: Arc<Objects>, tree: ObjectId) -> Snapshot {
        Snapshot::new(Arc::new(Trees { reader: self.clone(), objects }), ContentId::from_digest(tree.as_bytes()))
    }
}

struct Trees {
    reader: Reader,
    objects: Arc<Objects>,
}

impl Store for Trees {
    fn entries(&self, folder: ContentId) -> io::Result<Arc<[Entry]>> {
        let key = (self.reader.owner, object_id(folder));
        if let Some(entries) = self.reader.folders.get(&key) {
            return Ok(entries);
        }
        let content = read_tree(&self.objects, key.1)?;
        let mut entries = Vec::new();
        for entry in TreeRefIter::from_bytes(&content, Sha1) {
            let entry = entry.map_err(io::Error::other)?;
            let (kind, id) = match entry.mode.kind() {
                Mode::Tree => (EntryKind::Folder, entry.oid.into()),
                Mode::Commit => (EntryKind::Folder, ObjectId::empty_tree(Sha1)),
                Mode::Link => (EntryKind::Link, entry.oid.into()),
                Mode::Blob | Mode::BlobExecutable => (EntryKind::File, entry.oid.into()),
            };
            let name = entry.filename.to_string();
            if matches!(name.as_str(), "" | "." | "..") || name.contains('/') {
                return Err(io::Error::other(format!("a Git tree holds the name {name:?}")));
            }
            entries.push(Entry { name, kind, id: ContentId::from_digest(id.as_bytes()) });
        }
        // Git sorts a folder as if its name ended in a slash.
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        let weight = content.len() + (entries.len() + 2) * size_of::<Entry>();
        Ok(self.reader.folders.add(key, entries.into(), weight))
    }

    fn content(&self, file: ContentId) -> io::Result<Bytes> {
        self.objects.read_as(Kind::Blob, &object_id(file)).map(Bytes::from)
    }

    fn executables(&self, folder: ContentId) -> io::Result<Vec<String>> {
        let content = read_tree(&self.objects, object_id(folder))?;
        let entries = TreeRefIter::from_bytes(&content, Sha1).entries().map_err(io::Error::other)?;
        Ok(entries.iter().filter(|entry| entry.mode.is_executable()).map(|entry| entry.filename.to_string()).collect())
    }
}

fn object_id(id: ContentId) -> ObjectId {
    std::array::from_fn::<u8, 20, _>(|place| id.0[place]).into()
}
