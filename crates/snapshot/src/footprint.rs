//! The part of a stored tree that some reads touched.

use std::collections::BTreeMap;

use crate::reads::{Question, Reads};
use crate::snapshot::{Kind, Snapshot};
use crate::store::{ContentId, Entry, EntryKind, Store};
use crate::tree::Tree;

/// Tells whether reads hold in a later tree by looking only into the folders that differ and that the reads went
/// through. So the cost follows what a commit changed, and not how much was read.
pub struct Footprint {
    /// The last folder in which all that follows held.
    id: ContentId,
    /// A digest of its names and their kinds, if it was listed.
    listing: Option<ContentId>,
    looked_up: Box<[(Box<str>, Seen<Self>)]>,
}

enum Seen<Folder> {
    Nothing,
    /// Its content was not asked for.
    AnyFile,
    /// A file that was read, or a link that was followed.
    Exactly(EntryKind, ContentId),
    Folder(Box<Folder>),
}

/// A footprint in the making.
struct Draft {
    id: ContentId,
    listing: Option<ContentId>,
    looked_up: BTreeMap<Box<str>, Seen<Self>>,
}

impl Footprint {
    /// `snapshot` must give the answers in `reads`. `None` if it is not a stored tree, or its storage fails.
    pub fn of(reads: &Reads, snapshot: &Snapshot) -> Option<Self> {
        let (store, root) = snapshot.store().filter(|_| !reads.is_spoiled())?;
        let (tree, mut draft) = (Tree { store, root }, Draft::new(root));
        for (question, path) in reads.questions() {
            match tree.walk(path, |trail, name, found| draft.note(trail, name, found)) {
                Err(crate::Error::Unreadable { .. }) => return None,
                Ok((trail, Kind::Folder)) if question == Question::Children => {
                    let folder = draft.at(&trail)?;
                    folder.listing = Some(listing(&tree.store.entries(folder.id).ok()?));
                }
                Ok((trail, Kind::File)) if question == Question::Content => {
                    let ((name, id), above) = trail.split_last()?;
                    *draft.at(above)?.looked_up.get_mut(name.as_ref())? = Seen::Exactly(EntryKind::File, *id);
                }
                _ => {}
            }
        }
        Some(draft.finish())
    }

    /// Whether the reads would get the same answers from `snapshot`. A link that is spelled anew counts as a change,
    /// even if it leads to the same place.
    pub fn holds_in(&mut self, snapshot: &Snapshot) -> bool {
        snapshot.store().is_some_and(|(store, root)| self.holds_at(&*store, root))
    }

    /// How many names were looked up.
    pub fn size(&self) -> usize {
        let below = |(_, seen): &(_, Seen<Self>)| if let Seen::Folder(folder) = seen { folder.size() } else { 0 };
        self.looked_up.len() + self.looked_up.iter().map(below).sum::<usize>()
    }

    fn holds_at(&mut self, store: &dyn Store, id: ContentId) -> bool {
        if id == self.id {
            return true;
        }
        let Ok(entries) = store.entries(id) else { return false };
        let is_as_seen = |(name, seen): &mut (Box<str>, Seen<Self>)| match (seen, Entry::named(&entries, name)) {
            (Seen::Nothing, found) => found.is_none(),
            (_, None) => false,
            (Seen::AnyFile, Some(entry)) => entry.kind == EntryKind::File,
            (Seen::Exactly(kind, id), Some(entry)) => (entry.kind, entry.id) == (*kind, *id),
            (Seen::Folder(folder), Some(entry)) => entry.kind == EntryKind::Folder && folder.holds_at(store, entry.id),
        };
        let holds =
            self.looked_up.iter_mut().all(is_as_seen) && self.listing.is_none_or(|seen| seen == listing(&entries));
        if holds {
            self.id = id;
        }
        holds
    }
}

impl Draft {
    fn new(id: ContentId) -> Self {
        Self { id, listing: None, looked_up: BTreeMap::new() }
    }

    fn at(&mut self, trail: &[(impl AsRef<str>, ContentId)]) -> Option<&mut Self> {
        trail.iter().try_fold(self, |folder, (name, _)| match folder.looked_up.get_mut(name.as_ref())? {
            Seen::Folder(inner) => Some(&mut **inner),
            _ => None,
        })
    }

    fn note(&mut self, trail: &[(impl AsRef<str>, ContentId)], name: &str, found: Option<&Entry>) {
        let Some(folder) = self.at(trail).filter(|folder| !folder.looked_up.contains_key(name)) else { return };
        let seen = found.map_or(Seen::Nothing, |entry| match entry.kind {
            EntryKind::File => Seen::AnyFile,
            EntryKind::Link => Seen::Exactly(entry.kind, entry.id),
            EntryKind::Folder => Seen::Folder(Box::new(Self::new(entry.id))),
        });
        folder.looked_up.insert(name.into(), seen);
    }

    fn finish(self) -> Footprint {
        let finish = |(name, seen): (_, Seen<Self>)| match seen {
            Seen::Nothing => (name, Seen::Nothing),
            Seen::AnyFile => (name, Seen::AnyFile),
            Seen::Exactly(kind, id) => (name, Seen::Exactly(kind, id)),
            Seen::Folder(inner) => (name, Seen::Folder(Box::new(inner.finish()))),
        };
        Footprint { id: self.id, listing: self.listing, looked_up: self.looked_up.into_iter().map(finish).collect() }
    }
}

fn listing(entries: &[Entry]) -> ContentId {
    let kind = |entry: &Entry| match entry.kind {
        EntryKind::File => "file",
        EntryKind::Folder => "folder",
        EntryKind::Link => "link",
    };
    ContentId::of(entries.iter().flat_map(|entry| [entry.name.as_str(), kind(entry)]))
}
