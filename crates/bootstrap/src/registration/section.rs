//! One key as all the files give it, read with its type checked. A refusal is noted and reading goes on.

use std::cell::RefCell;
use std::fmt;

use serde_json::Value;

use super::outline::{Node, Shape};

/// It never quotes a value, which may be a credential.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Refusal {
    pub file: String,
    /// 0 for the file as a whole.
    pub line: usize,
    pub cause: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}: {}", self.file, self.cause),
            line => write!(f, "{}:{line}: {}", self.file, self.cause),
        }
    }
}

/// All that is wrong, by file and line.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.iter().map(Refusal::to_string).collect::<Vec<_>>().join("\n"))]
pub struct Refusals(pub Vec<Refusal>);

pub(super) struct Section<'a> {
    /// Dotted. Empty at the top.
    path: String,
    /// Each file that has the key, with what it says.
    found: Vec<(&'a str, &'a Node)>,
    refusals: &'a RefCell<Vec<Refusal>>,
}

impl<'a> Section<'a> {
    pub fn top(found: Vec<(&'a str, &'a Node)>, refusals: &'a RefCell<Vec<Refusal>>) -> Self {
        Self { path: String::new(), found, refusals }
    }

    pub fn get(&self, key: &str) -> Self {
        let path = if self.path.is_empty() { key.into() } else { format!("{}.{key}", self.path) };
        let found = self.found.iter().filter_map(|(file, node)| Some((*file, node.entries()?.get(key)?))).collect();
        Self { path, found, refusals: self.refusals }
    }

    pub fn is_present(&self) -> bool {
        !self.found.is_empty()
    }

    /// Present, and neither null nor empty text.
    pub fn is_set(&self) -> bool {
        self.found.iter().any(|(_, node)| node.scalar().is_none_or(|value| !value.is_null() && value != ""))
    }

    /// Whether it is `true`, with no complaint if it is anything else.
    pub fn is_true(&self) -> bool {
        self.found.iter().any(|(_, node)| node.scalar().is_some_and(|value| value == true))
    }

    /// Notes "KEY `complaint`" where the key stands.
    pub fn refuse(&self, complaint: &str) {
        self.found.iter().take(1).for_each(|(file, node)| self.refuse_at(file, node, complaint));
    }

    fn refuse_at(&self, file: &str, node: &Node, complaint: &str) {
        let cause = format!("{} {complaint}", self.path.escape_debug());
        self.refusals.borrow_mut().push(Refusal { file: file.into(), line: node.line, cause });
    }

    /// Refuses the key in any other file.
    pub fn belongs_in(&self, home: &str) {
        for (file, node) in self.found.iter().filter(|(file, _)| *file != home) {
            self.refuse_at(file, node, &format!("belongs in {home}"));
        }
    }

    /// Null counts as absent.
    pub fn nullable(mut self) -> Self {
        self.found.retain(|(_, node)| !node.is_null());
        self
    }

    pub fn mapping(self) -> Self {
        for (file, node) in &self.found {
            self.refuse_repetition(file, node);
            if node.entries().is_none() {
                self.refuse_at(file, node, &format!("must be a mapping, and is {}", node.description()));
            }
        }
        self
    }

    /// A mapping with none but the `known` keys.
    pub fn mapping_of(self, known: &[&str]) -> Self {
        for key in self.keys().filter(|key| !known.contains(key)) {
            let hint = nearest(key, known).map_or_else(
                || format!("the keys here are {}", known.join(", ")),
                |meant| format!("did you mean {meant}?"),
            );
            self.get(key).refuse(&format!("is not a known key; {hint}"));
        }
        self.mapping()
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a str> {
        self.found.iter().filter_map(|(_, node)| node.entries()).flat_map(|entries| entries.keys().map(String::as_str))
    }

    fn refuse_repetition(&self, file: &str, node: &Node) {
        if let Some(earlier) = node.repeats {
            self.refuse_at(file, node, &format!("is already set at line {earlier}"));
        }
    }

    /// The one place that gives the key a value.
    fn only(&self) -> Option<(&'a str, &'a Node)> {
        let (&(file, node), others) = self.found.split_first()?;
        self.refuse_repetition(file, node);
        for (other_file, other) in others {
            self.refuse_at(other_file, other, &format!("is already set at {file}:{}", node.line));
        }
        Some((file, node))
    }

    pub fn value(&self) -> Option<Value> {
        self.only().map(|(_, node)| node.to_value())
    }

    pub fn boolean(&self) -> Option<bool> {
        let (_, node) = self.only()?;
        let truth = node.scalar().and_then(Value::as_bool);
        if truth.is_none() {
            self.refuse(&format!("must be true or false, without quotes, and is {}", node.description()));
        }
        truth
    }

    pub fn text(&self) -> Option<String> {
        let (file, node) = self.only()?;
        self.text_at(file, node, "must be text")
    }

    /// Text that is not blank.
    pub fn word(&self) -> Option<String> {
        self.text().filter(|text| {
            let is_blank = text.trim().is_empty();
            if is_blank {
                self.refuse("must not be blank");
            }
            !is_blank
        })
    }

    pub fn texts(&self) -> Vec<String> {
        let Some((file, node)) = self.only() else { return Vec::new() };
        let Shape::List(items) = &node.shape else {
            self.refuse(&format!("must be a list, as in [one, two], and is {}", node.description()));
            return Vec::new();
        };
        items.iter().filter_map(|item| self.text_at(file, item, "has an entry that must be text")).collect()
    }

    /// A list of texts, none of them blank.
    pub fn words(&self) -> Vec<String> {
        let words = self.texts();
        if words.iter().any(|word| word.trim().is_empty()) {
            self.refuse("has a blank entry");
        }
        words
    }

    fn text_at(&self, file: &str, node: &Node, demand: &str) -> Option<String> {
        let text = node.scalar().and_then(Value::as_str);
        if text.is_none() {
            let hint = if node.scalar().is_some() && !node.is_null() { "; put it in quotes" } else { "" };
            self.refuse_at(file, node, &format!("{demand}, and is {}{hint}", node.description()));
        }
        text.map(String::from)
    }
}

/// The known key that `key` is likely to be a misspelling of.
pub(super) fn nearest<'k>(key: &str, known: &[&'k str]) -> Option<&'k str> {
    let candidates = known.iter().filter(|candidate| candidate.len().abs_diff(key.len()) <= 2);
    let ranked = candidates.map(|candidate| (strsim::osa_distance(&key.to_lowercase(), candidate), *candidate));
    ranked.filter(|(distance, candidate)| *distance <= (candidate.len() / 3).min(2)).min().map(|(_, meant)| meant)
}
