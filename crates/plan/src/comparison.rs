//! Desired and live state, side by side.

use std::sync::Arc;

use serde_json::Value;
use tiphys_model::names::{annotation, finalizer};
use tiphys_model::{Health, KindId, ObjectExt, ObjectKey, SyncCode, Time};

use crate::{Directives, Wanted, summary};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owner {
    /// Its mark names this very object and this Application.
    Us,
    Other(String),
    Nobody,
}

/// What planning needs to know of a live object.
#[derive(Clone, Debug)]
pub struct Seen {
    pub kind: KindId,
    pub uid: String,
    pub resource_version: String,
    pub owner: Owner,
    pub created: Option<Time>,
    pub terminating: bool,
    pub health: Option<Health>,
    pub directives: Directives,
    /// It carries the finalizer that keeps a hook until its result is recorded.
    pub held: bool,
    /// The attempt that created this hook.
    pub run: String,
    /// A Job or Pod with no container at work.
    pub idle: bool,
    pub images: Vec<String>,
    pub links: Vec<String>,
}

impl Seen {
    pub fn new(live: &Value, owner: Owner, health: Option<Health>) -> Self {
        let metadata = &live["metadata"];
        Self {
            kind: live.kind_id(),
            uid: metadata["uid"].text().into(),
            resource_version: metadata["resourceVersion"].text().into(),
            owner,
            created: metadata["creationTimestamp"].text().parse().ok().map(Time),
            terminating: metadata.get("deletionTimestamp").is_some(),
            health,
            directives: Directives::of(live),
            held: metadata["finalizers"].items().iter().any(|name| name == finalizer::HOOK),
            run: live.annotation(annotation::HOOK_RUN).unwrap_or_default().into(),
            idle: match live["kind"].text() {
                "Job" => live["status"]["ready"].as_i64().unwrap_or(0) == 0,
                "Pod" => live["status"]["phase"] == "Pending",
                _ => false,
            },
            images: summary::images(live),
            links: summary::links(live),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verdict {
    InSync,
    /// In sync, though a sync that does not respect `ignoreDifferences` would change it.
    IgnoredDifference,
    #[default]
    OutOfSync,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The project or the cluster's Secret does not allow it.
    Forbidden(String),
    /// The cluster does not serve its kind.
    KindMissing,
}

/// An object that is desired, live, or both.
#[derive(Clone)]
pub struct Entry {
    pub key: ObjectKey,
    pub wanted: Option<Arc<Wanted>>,
    pub live: Option<Arc<Seen>>,
    pub verdict: Verdict,
    pub obstacle: Option<Obstacle>,
    /// Another Application that wants it too.
    pub rival: Option<String>,
    /// For a Namespace: something inside it that must outlive it.
    pub tenant: Option<String>,
}

impl Entry {
    pub fn new(key: ObjectKey, wanted: Option<Arc<Wanted>>) -> Self {
        Self { key, wanted, live: None, verdict: Verdict::OutOfSync, obstacle: None, rival: None, tenant: None }
    }

    pub fn directives(&self) -> Option<&Directives> {
        self.wanted.as_ref().map(|wanted| &wanted.directives).or(self.live.as_ref().map(|live| &live.directives))
    }

    pub fn kind(&self) -> Option<&KindId> {
        self.wanted.as_ref().map(|wanted| &wanted.kind).or(self.live.as_ref().map(|live| &live.kind))
    }

    pub fn is_hook(&self) -> bool {
        self.directives().is_some_and(|directives| directives.hook.is_some())
    }

    /// The live object, if it is provably this Application's. Nothing else is ever pruned or cascaded.
    pub fn owned(&self) -> Option<&Arc<Seen>> {
        self.live.as_ref().filter(|live| live.owner == Owner::Us && !self.key.is_crd())
    }

    /// The live object, if it is ours and has left the source.
    pub fn extraneous(&self) -> Option<&Arc<Seen>> {
        self.owned().filter(|_| self.wanted.is_none() && !self.is_hook())
    }

    /// The Application that must keep it: a rival that holds it, or that wants another version of an unmarked CRD.
    pub fn holder(&self) -> Option<&str> {
        let held = |live: &Arc<Seen>| self.key.is_crd() || matches!(live.owner, Owner::Other(_));
        self.rival.as_deref().filter(|_| self.live.as_ref().is_some_and(held))
    }

    /// Whether it makes the Application OutOfSync.
    pub fn is_out_of_sync(&self) -> bool {
        match self.extraneous() {
            Some(live) => !live.directives.ignore_extraneous,
            None => self.wanted.is_some() && !self.is_hook() && self.verdict == Verdict::OutOfSync,
        }
    }

    /// Why it must not be deleted, whatever the options say.
    pub(crate) fn protection(&self) -> Option<String> {
        let handover = self.rival.as_ref().map(|rival| format!("Application {rival} wants it"));
        handover.or_else(|| self.tenant.as_ref().map(|tenant| format!("it holds {tenant}")))
    }
}

#[derive(Clone, Default)]
pub struct Comparison {
    /// Sorted by key.
    pub entries: Vec<Entry>,
    /// The destination namespace, where a sync creates it.
    pub namespace: Option<Entry>,
}

impl Comparison {
    pub fn get(&self, key: &ObjectKey) -> Option<&Entry> {
        self.entries.binary_search_by(|entry| entry.key.cmp(key)).ok().map(|index| &self.entries[index])
    }

    pub fn sync_code(&self) -> SyncCode {
        // A namespace with no metadata to keep is only a means to the objects in it.
        let namespace_drifted =
            self.namespace.as_ref().is_some_and(|n| n.live.is_some() && n.verdict == Verdict::OutOfSync);
        if namespace_drifted || self.entries.iter().any(Entry::is_out_of_sync) {
            SyncCode::OutOfSync
        } else {
            SyncCode::Synced
        }
    }
}
