//! What happened to every object, as etcd committed it.
//!
//! An API server that is killed can lose the last lines of its audit log. etcd is never killed, and puts the writes of
//! all clusters in one order.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use serde_json::{Value, json};

use super::fleet::{HOOK_ID, NAMESPACE, RELEASE};
use crate::api::{name_of, text};
use crate::background::{Task, spawn};
use crate::eventually;
use crate::store::{Store, Stored};

#[derive(Default)]
pub struct History {
    /// The revisions at which each object's deletion began, by its name.
    pub deletions: BTreeMap<String, Vec<u64>>,
    /// The revisions at which a hook was created, by its id and release.
    pub hook_runs: BTreeMap<(String, String), Vec<u64>>,
    /// Who holds the leader's Lease, and each cluster's.
    pub holders: BTreeMap<String, String>,
    /// How often a Lease got a holder other than its last one.
    pub takeovers: usize,
    last_holders: BTreeMap<String, String>,
    revision: u64,
}

impl History {
    /// Returns whether the write is worth keeping for a reader.
    pub fn add(&mut self, Stored { revision, before, after, .. }: &Stored) -> bool {
        self.revision = *revision;
        let object = if after.is_null() { before } else { after };
        let (kind, name, metadata) = (text(&object["kind"]), name_of(object).to_owned(), &object["metadata"]);
        if kind == "Lease" && matches!(text(&metadata["labels"]["tiphys.dev/lease"]), "leader" | "cluster") {
            return self.note_holder(name, text(&after["spec"]["holderIdentity"]));
        }
        if metadata["namespace"] != NAMESPACE && !kind.starts_with("Application") {
            return false;
        }
        let is_alive = |object: &Value| !object.is_null() && object["metadata"]["deletionTimestamp"].is_null();
        let annotation = |key| text(&metadata["annotations"][key]).to_owned();
        if kind == "Job" && before.is_null() {
            self.hook_runs.entry((annotation(HOOK_ID), annotation(RELEASE))).or_default().push(*revision);
        } else if kind != "Job" && is_alive(before) && !is_alive(after) {
            self.deletions.entry(name).or_default().push(*revision);
        }
        true
    }

    fn note_holder(&mut self, lease: String, holder: &str) -> bool {
        if !holder.is_empty() {
            let last = self.last_holders.insert(lease.clone(), holder.into());
            self.takeovers += usize::from(last.is_some_and(|last| last != holder));
        }
        self.holders.insert(lease, holder.into()).is_none_or(|last| last != holder)
    }
}

pub struct Journal {
    store: Store,
    /// The error is why the history has stopped short.
    history: Arc<Mutex<Result<History>>>,
    _following: Task,
}

impl Journal {
    /// Also writes each change to `file`, as a line of JSON.
    pub fn start(store: Store, file: &Path) -> Result<Self> {
        let (revision, mut file) = (store.revision()?, File::create(file)?);
        let history = Arc::new(Mutex::new(Ok(History { revision, ..History::default() })));
        let (written, ended) = (history.clone(), history.clone());
        let following = store.clone().follow(revision, move |stored| {
            if written.lock().as_mut().is_ok_and(|history| history.add(&stored)) {
                file.write_all(format!("{}\n", entry(stored)).as_bytes())?;
            }
            Ok(())
        });
        let following = spawn(async move {
            if let Err(error) = following.await {
                *ended.lock() = Err(error);
            }
        })?;
        Ok(Self { store, history, _following: following })
    }

    /// The history, once it holds every write that was made before this call.
    pub fn read(&self) -> Result<MappedMutexGuard<'_, History>> {
        let now = self.store.revision()?;
        eventually("the journal to catch up", || {
            let history = self.history.lock();
            if let Err(error) = &*history {
                bail!("the journal has a gap: {error:#}");
            }
            Ok(MutexGuard::try_map(history, |it| it.as_mut().ok().filter(|it| it.revision >= now)).ok())
        })
    }
}

fn entry(Stored { revision, cluster, before, after }: Stored) -> Value {
    let (verb, mut object) = match (before, after) {
        (before, Value::Null) => ("delete", before),
        (Value::Null, after) => ("create", after),
        (_, after) => ("update", after),
    };
    for (parent, bulk) in [("metadata", "managedFields"), ("status", "history")] {
        object.get_mut(parent).and_then(Value::as_object_mut).map(|fields| fields.remove(bulk));
    }
    json!({"at": super::log::now(), "revision": revision, "cluster": cluster, "verb": verb, "object": object})
}
