//! What a revision means, given a repository's refs.

use std::collections::{BTreeMap, BTreeSet};

use gix::ObjectId;
use gix::hash::Prefix;
use tiphys_versions::{Constraint, Version};

use crate::error::{Cause, Result};

const COMMON: [&str; 3] = ["HEAD", "refs/heads/", "refs/tags/"];

/// Which refs to list. A host may keep hundreds of thousands for pull requests, so those are asked for by name.
#[derive(Clone, Debug, Default)]
pub(super) struct Scope {
    /// Every branch and tag.
    has_common: bool,
    names: BTreeSet<String>,
}

impl Scope {
    pub fn common() -> Self {
        Self { has_common: true, names: BTreeSet::new() }
    }

    pub fn has_common(&self) -> bool {
        self.has_common
    }

    /// Grows to hold whatever `revision` could mean. A whole commit id, which every sync asks for, needs no ref.
    pub fn admit(&mut self, revision: &str) {
        if !is_whole_id(revision) {
            self.has_common |= needs_common(revision);
            self.names.extend(full_names(revision).filter(|name| is_ref_name(name)));
        }
    }

    pub fn admits(&self, revision: &str) -> bool {
        let has_names = || full_names(revision).all(|name| self.covers(&name) || !is_ref_name(&name));
        is_whole_id(revision) || ((self.has_common || !needs_common(revision)) && has_names())
    }

    /// Never empty, since a server takes that to mean everything.
    pub fn prefixes(&self) -> impl Iterator<Item = &str> {
        let common = if self.has_common { &COMMON[..] } else { &COMMON[..1] };
        let others = self.names.iter().filter(|name| !self.has_common || !is_common(name));
        common.iter().copied().chain(others.map(String::as_str))
    }

    pub fn covers(&self, name: &str) -> bool {
        (self.has_common && is_common(name)) || self.names.contains(name)
    }
}

fn is_common(name: &str) -> bool {
    COMMON.iter().any(|prefix| name.starts_with(prefix))
}

fn is_whole_id(revision: &str) -> bool {
    ObjectId::from_hex(revision.as_bytes()).is_ok()
}

/// A range is over all tags, and an abbreviated commit may have to be looked for behind every branch.
fn needs_common(revision: &str) -> bool {
    commit_prefix(revision).is_some() || version_range(revision).is_some()
}

fn is_ref_name(name: &str) -> bool {
    name.len() < 4096 && gix::validate::reference::name(name.into()).is_ok()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Tip {
    /// What to ask the server for: a commit or an annotated tag.
    pub object: ObjectId,
    pub commit: ObjectId,
}

#[derive(Debug, Default)]
pub(super) struct Refs(BTreeMap<Box<str>, Tip>);

impl Refs {
    pub fn add(&mut self, name: &str, id: ObjectId) {
        self.0.insert(name.into(), Tip { object: id, commit: id });
    }

    pub fn peel(&mut self, name: &str, commit: ObjectId) {
        if let Some(tip) = self.0.get_mut(name) {
            tip.commit = commit;
        }
    }

    pub fn tags_of(&self, commit: ObjectId) -> Vec<String> {
        let names = self.0.iter().filter(|(_, tip)| tip.commit == commit);
        names.filter_map(|(name, _)| name.strip_prefix("refs/tags/")).map(String::from).collect()
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn objects(&self) -> Vec<ObjectId> {
        self.0.values().map(|tip| tip.object).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// In Argo CD's order: a commit id, a range over the tags, a name, an abbreviated id.
    /// `None` leaves a commit that no ref names, or nothing.
    pub fn resolve(&self, revision: &str) -> Result<Option<Tip>> {
        let mut found = Vec::new();
        if !is_whole_id(revision) {
            let name = self.highest_tag(revision).map_or_else(|| revision.into(), |tag| format!("refs/tags/{tag}"));
            found.extend(full_names(&name).filter_map(|name| self.0.get_key_value(name.as_str())));
        }
        if let Some(prefix) = commit_prefix(revision).filter(|_| found.is_empty()) {
            let is_meant = |tip: &Tip| [tip.object, tip.commit].iter().any(|id| prefix.cmp_oid(id).is_eq());
            found.extend(self.0.iter().filter(|(_, tip)| is_meant(tip)));
        }
        let Some((name, tip)) = found.first() else { return Ok(None) };
        match found.iter().find(|(_, other)| other.commit != tip.commit) {
            Some((other, _)) => Err(Cause::Invalid(format!("{revision:?} is ambiguous: write {name} or {other}"))),
            None => Ok(Some(**tip)),
        }
    }

    fn highest_tag(&self, revision: &str) -> Option<&str> {
        version_range(revision)?.highest(self.0.keys().filter_map(|name| name.strip_prefix("refs/tags/")))
    }
}

/// `1.2` is a version, and so a name; `1.2.x` is a range.
pub(crate) fn version_range(revision: &str) -> Option<Constraint> {
    Constraint::parse(revision).ok().filter(|_| Version::parse(revision).is_err())
}

/// The refs that `revision` may stand for.
pub(crate) fn full_names(revision: &str) -> impl Iterator<Item = String> {
    let starts: &[&str] = match revision {
        "HEAD" => &[""],
        _ if revision.starts_with("refs/") => &[""],
        _ if revision.contains('/') => &["refs/heads/", "refs/tags/", "refs/", "refs/remotes/"],
        _ => &["refs/heads/", "refs/tags/"],
    };
    starts.iter().map(move |start| format!("{start}{revision}"))
}

/// A commit id, whole or cut to no fewer than seven digits.
pub(super) fn commit_prefix(revision: &str) -> Option<Prefix> {
    Prefix::from_hex(revision).ok().filter(|_| revision.len() >= 7)
}
