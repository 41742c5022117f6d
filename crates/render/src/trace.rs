//! The record of everything that a render asked for.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tiphys_snapshot::{Reads, Remote, Snapshot};

use crate::Job;
use crate::facts::{Fact, Facts};

/// A longer record would cost the parent, which has no limits, as much to check as the render took.
const MOST_READS: usize = 100_000;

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
    /// Without its reads, any change to a tree counts.
    pub trees: Vec<(Tree, Option<Reads>)>,
    /// A fetch or a read failed, so the outcome says nothing lasting about the source.
    pub spoiled: bool,
}

impl Trace {
    /// Stands in for the record that a crash took with it.
    pub fn of_everything(job: &Job) -> Self {
        let trees = job.refs.keys().cloned().map(Tree::Reference).chain([Tree::Own]);
        Self { facts: Fact::all(job), trees: trees.map(|tree| (tree, None)).collect(), spoiled: false }
    }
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
        let bounded = |reads: &Reads| (reads.len() <= MOST_READS).then(|| reads.clone());
        let trees = recording.trees.iter().map(|(tree, files)| (tree.clone(), files.with_reads(bounded))).collect();
        let read_failed = recording.trees.iter().any(|(_, files)| files.with_reads(Reads::is_spoiled));
        Trace { facts: recording.facts.clone(), trees, spoiled: recording.fetch_failed || read_failed }
    }
}
