//! The record of what was asked of a tree, and what it answered.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::snapshot::{Child, Error, Kind, Node, Snapshot};
use crate::store::ContentId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Question {
    Kind,
    Content,
    Children,
}

/// Files read, files looked for in vain, and folders listed, each with a digest of the answer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reads {
    answers: FxHashMap<(Question, Box<str>), ContentId>,
    /// Storage failed, so what was built on these reads says nothing about the tree.
    spoiled: bool,
}

impl Reads {
    /// Whether `snapshot` gives every recorded answer again.
    pub fn hold_in(&self, snapshot: &Snapshot) -> bool {
        !self.spoiled
            && self.answers.iter().all(|((question, path), answer)| snapshot.answer(*question, path) == Some(*answer))
    }

    /// Whether storage failed during a read.
    pub fn is_spoiled(&self) -> bool {
        self.spoiled
    }

    pub fn len(&self) -> usize {
        self.answers.len()
    }

    pub fn is_empty(&self) -> bool {
        self.answers.is_empty()
    }

    pub(crate) fn questions(&self) -> impl Iterator<Item = (Question, &str)> {
        self.answers.keys().map(|(question, path)| (*question, &**path))
    }

    pub(crate) fn note(&mut self, question: Question, path: &str, answer: Option<ContentId>) {
        match answer {
            Some(answer) => drop(self.answers.insert((question, path.into()), answer)),
            None => self.spoil(),
        }
    }

    pub(crate) fn spoil(&mut self) {
        self.spoiled = true;
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        self.spoiled |= other.spoiled;
        self.answers.extend(other.answers.iter().map(|(question, answer)| (question.clone(), *answer)));
    }

    pub(crate) fn answer_of_node(question: Question, found: &Result<Node, Error>) -> Option<ContentId> {
        match found {
            Ok(node) if question == Question::Content && node.kind == Kind::File => {
                Some(ContentId::of([node.path.as_bytes(), &node.id.0]))
            }
            Ok(node) => Some(ContentId::of([node.path.as_bytes(), &[node.kind as u8]])),
            Err(error) => answer_of_error(error),
        }
    }

    pub(crate) fn answer_of_listing(listed: &Result<Vec<Child>, Error>) -> Option<ContentId> {
        match listed {
            Ok(children) => Some(ContentId::of(children.iter().map(|c| [c.name.as_bytes(), &[c.kind as u8]].concat()))),
            Err(error) => answer_of_error(error),
        }
    }
}

fn answer_of_error(error: &Error) -> Option<ContentId> {
    (!matches!(error, Error::Unreadable { .. })).then(|| ContentId::of(["", "", &error.to_string()]))
}
