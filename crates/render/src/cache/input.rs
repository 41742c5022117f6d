//! One tree that a render read, and whether a later one would answer alike.

use std::sync::Arc;

use parking_lot::Mutex;
use tiphys_snapshot::{ContentId, Footprint, Reads, Snapshot};
use tokio::sync::Semaphore;

use crate::trace::Tree;

pub(super) struct Input {
    pub tree: Tree,
    /// How many answers are on record.
    pub size: usize,
    basis: Mutex<Basis>,
}

enum Basis {
    Footprint(Footprint),
    /// For the disk, and for a remote until its tree is next at hand.
    Answers(Arc<Reads>),
    /// What was read is unknown, so any change to the tree counts.
    Root(Option<ContentId>),
}

pub(crate) fn root_of(files: &Snapshot) -> Option<ContentId> {
    files.store().map(|(_, root)| root)
}

impl Input {
    /// `files` is the tree that gave the answers in `reads`.
    pub fn new(tree: Tree, reads: Option<Reads>, files: Option<&Snapshot>) -> Self {
        let footprint = reads.as_ref().zip(files).and_then(|(reads, files)| Footprint::of(reads, files));
        let (size, basis) = match (footprint, reads) {
            (Some(footprint), _) => (footprint.size(), Basis::Footprint(footprint)),
            (None, Some(reads)) => (reads.len(), Basis::Answers(Arc::new(reads))),
            (None, None) => (0, Basis::Root(files.and_then(root_of))),
        };
        Self { tree, size, basis: Mutex::new(basis) }
    }

    pub async fn holds_in(&self, files: &Snapshot) -> bool {
        let reads = match &mut *self.basis.lock() {
            Basis::Footprint(footprint) => return footprint.holds_in(files),
            Basis::Root(root) => return root.is_some() && *root == root_of(files),
            Basis::Answers(reads) => reads.clone(),
        };
        // A commit has every Application ask at once, which would otherwise start a thread for each.
        static TURNS: Semaphore = Semaphore::const_new(2);
        let _turn = TURNS.acquire().await;
        let files = files.clone();
        let check = move || reads.hold_in(&files).then(|| Footprint::of(&reads, &files));
        let Ok(Some(footprint)) = tokio::task::spawn_blocking(check).await else { return false };
        if let Some(footprint) = footprint {
            *self.basis.lock() = Basis::Footprint(footprint);
        }
        true
    }
}
