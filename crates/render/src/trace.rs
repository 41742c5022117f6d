//! The record of everything that a render asked for.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tiphys_snapshot::{Reads, Remote, Snapshot};

use crate::facts::{Fact, Facts};

/// One of the file trees that a render can read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Tree {
    Own,
    Reference(String),
    Remote { remote: Remote, revision: String },
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Trace {
    pub facts: Facts,
    pub trees: Vec<(Tree, Reads)>,
    /// A fetch or a read failed, so the outcome says nothing lasting about the source.
    pub spoiled: bool,
}

/// A trace in the making, which another thread can take while the render runs.
#[derive(Default)]
pub(crate) struct Recorder(Mutex<Recording>);

#[derive(Default)]
struct Recording {
    facts: Facts,
    trees: Vec<(Tree, Snapshot)>,
    fetch_failed: bool,
}

impl Recorder {
    pub fn note(&self, fact: Fact) {
        self.0.lock().facts.insert(fact);
    }

    pub fn note_failed_fetch(&self) {
        self.0.lock().fetch_failed = true;
    }

    /// `files`, with its reads recorded as those of `tree`.
    pub fn watch(&self, tree: Tree, files: &Snapshot) -> Snapshot {
        let trees = &mut self.0.lock().trees;
        if let Some((_, watched)) = trees.iter().find(|(known, _)| *known == tree) {
            return watched.clone();
        }
        let watched = files.unread();
        trees.push((tree, watched.clone()));
        watched
    }

    pub fn trace(&self) -> Trace {
        let recording = self.0.lock();
        let trees: Vec<_> = recording.trees.iter().map(|(tree, files)| (tree.clone(), files.reads())).collect();
        let spoiled = recording.fetch_failed || trees.iter().any(|(_, reads)| reads.is_spoiled());
        Trace { facts: recording.facts.clone(), trees, spoiled }
    }
}
