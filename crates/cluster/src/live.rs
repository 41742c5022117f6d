//! The live objects of one kind. Only those that are marked or wanted are kept; the rest cost two numbers each.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::Value;
use tiphys_model::{KindId, ObjectKey, parse_json};
use tiphys_plan::{Mark, Tracking, digest};
use tokio::sync::watch::Sender;

use crate::watch::{Event, ordinal};
use crate::{Call, Client, Error, Resource};

/// Hears of changes on one cluster. Applications are known by the name in their marks.
pub trait Observer: Send + Sync {
    fn is_wanted(&self, key: &ObjectKey) -> bool;
    /// Tells the Applications that want this object.
    fn changed(&self, key: &ObjectKey);
    fn wake(&self, application: &str);
}

/// A live object. Not printable, since it may be a Secret.
pub struct Live {
    pub key: ObjectKey,
    pub mark: Option<Mark>,
    pub resource: Arc<Resource>,
    version: u64,
    json: Box<str>,
}

impl Live {
    pub fn object(&self) -> Value {
        let mut object = parse_json(&self.json).unwrap_or_default();
        object["apiVersion"] = self.resource.kind.api_version().into();
        object["kind"] = self.resource.kind.kind.as_str().into();
        object
    }

    fn owner(&self) -> Option<&str> {
        self.mark.as_ref().map(|mark| mark.application.as_str())
    }
}

#[derive(Deserialize)]
struct Head<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata<'a> {
    name: String,
    namespace: String,
    resource_version: &'a str,
    #[serde(borrow)]
    labels: BTreeMap<Text<'a>, Text<'a>>,
    #[serde(borrow)]
    annotations: BTreeMap<Text<'a>, Text<'a>>,
}

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

fn look_up<'a>(map: &'a BTreeMap<Text, Text>, name: &str) -> Option<&'a str> {
    map.iter().find(|(key, _)| key.0 == name).map(|(_, value)| &*value.0)
}

#[derive(Default)]
struct Table {
    kept: FxHashMap<ObjectKey, Arc<Live>>,
    by_owner: FxHashMap<String, FxHashSet<ObjectKey>>,
    /// The version of every other object, by the digest of its key.
    others: FxHashMap<u64, u64>,
}

impl Table {
    fn version(&self, key: &ObjectKey) -> Option<u64> {
        self.kept.get(key).map(|live| live.version).or_else(|| self.others.get(&digest(key)).copied())
    }

    fn remove(&mut self, key: &ObjectKey) -> Option<Arc<Live>> {
        self.others.remove(&digest(key));
        let old = self.kept.remove(key)?;
        if let Some(owner) = old.owner()
            && self.by_owner.get_mut(owner).is_some_and(|keys| keys.remove(key) && keys.is_empty())
        {
            self.by_owner.remove(owner);
        }
        Some(old)
    }

    fn keep(&mut self, live: Arc<Live>) -> Option<Arc<Live>> {
        let old = self.remove(&live.key);
        if let Some(owner) = live.owner() {
            self.by_owner.entry(owner.into()).or_default().insert(live.key.clone());
        }
        self.kept.insert(live.key.clone(), live);
        old
    }
}

#[derive(Default)]
struct State {
    table: Table,
    listing: Option<Table>,
    /// How far the watch has come.
    position: u64,
}

/// One watch: a kind, in one namespace or in all.
pub struct KindCount {
    pub kind: KindId,
    pub objects: usize,
    /// Changes since its watches began.
    pub events: u64,
}

pub(crate) struct Watched {
    pub resource: Arc<Resource>,
    pub namespace: String,
    pub users: Mutex<FxHashSet<String>>,
    tracking: Tracking,
    observer: Arc<dyn Observer>,
    state: Mutex<State>,
    events: AtomicU64,
    /// `None` until the first listing ends.
    standing: Sender<Option<Result<(), Error>>>,
}

impl Watched {
    pub fn new(resource: Arc<Resource>, namespace: String, tracking: Tracking, observer: Arc<dyn Observer>) -> Self {
        Self {
            resource,
            namespace,
            tracking,
            observer,
            users: Mutex::default(),
            state: Mutex::default(),
            events: AtomicU64::new(0),
            standing: Sender::new(None),
        }
    }

    /// Waits for the first listing. An error means that the objects are unknown, never that there are none.
    pub async fn ready(&self) -> Result<(), Error> {
        let mut standing = self.standing.subscribe();
        standing.wait_for(Option::is_some).await.ok().and_then(|known| known.clone()).unwrap_or(Ok(()))
    }

    /// Adds its own to `count`, and says whether the cluster answers it, if that is known.
    pub fn count(&self, count: &mut KindCount) -> Option<bool> {
        let table = &self.state.lock().table;
        count.objects += table.kept.len() + table.others.len();
        count.events += self.events.load(Ordering::Relaxed);
        self.standing.borrow().as_ref().map(|standing| !standing.as_ref().is_err_and(Error::is_transient))
    }

    pub fn is_gone(&self) -> bool {
        matches!(&*self.standing.borrow(), Some(Err(error)) if error.is_not_found())
    }

    fn identify(&self, json: &str) -> Option<(ObjectKey, u64, Option<Mark>)> {
        let metadata = serde_json::from_str::<Head>(json).ok()?.metadata;
        let kind = &self.resource.kind;
        let key = ObjectKey::new(&kind.group, &kind.kind, &metadata.namespace, &metadata.name);
        let mark = self.tracking.read(
            &key,
            |name| look_up(&metadata.labels, name),
            |name| look_up(&metadata.annotations, name),
        );
        Some((key, ordinal(metadata.resource_version), mark))
    }

    fn live(&self, (key, version, mark): (ObjectKey, u64, Option<Mark>), json: &str) -> Arc<Live> {
        Arc::new(Live { key, mark, version, json: json.into(), resource: self.resource.clone() })
    }

    pub fn receive(&self, event: Event) {
        match event {
            Event::Listing => self.state.lock().listing = Some(Table::default()),
            Event::Listed(position) => {
                let mut state = self.state.lock();
                let mut table = state.listing.take().unwrap_or_default();
                // Our own writes may have overtaken the listing. An unchanged object keeps its identity, and so its verdict.
                for live in state.table.kept.values() {
                    let overtook = live.version > position && position >= state.position;
                    if live.version != 0 && (overtook || table.version(&live.key) == Some(live.version)) {
                        table.keep(live.clone());
                    }
                }
                *state = State { table, listing: None, position };
                drop(state);
                self.announce(Ok(()));
            }
            Event::Failed(error) => {
                self.state.lock().listing = None;
                if self.standing.borrow().as_ref() != Some(&Err(error.clone())) {
                    self.announce(Err(error));
                }
            }
            Event::Present(json) => self.update(json, true),
            Event::Deleted(json) => self.update(json, false),
        }
    }

    fn announce(&self, standing: Result<(), Error>) {
        if self.standing.send_replace(Some(standing)).is_some() {
            let users = self.users.lock().clone();
            users.iter().for_each(|user| self.observer.wake(user));
        }
    }

    fn update(&self, json: &str, present: bool) {
        let Some(identity) = self.identify(json) else { return };
        let (key, version) = (identity.0.clone(), identity.1);
        let keep = present && (identity.2.is_some() || self.observer.is_wanted(&key));
        let mut guard = self.state.lock();
        let state = &mut *guard;
        let is_news = state.listing.is_none();
        if is_news {
            state.position = version;
            self.events.fetch_add(1, Ordering::Relaxed);
        }
        let table = state.listing.as_mut().unwrap_or(&mut state.table);
        if version != 0 && table.version(&key).is_some_and(|known| known > version || (present && known == version)) {
            return;
        }
        let new = keep.then(|| self.live(identity, json));
        let old = match &new {
            Some(live) => table.keep(live.clone()),
            None => table.remove(&key),
        };
        if present && !keep {
            table.others.insert(digest(&key), version);
        }
        drop(guard);
        if is_news {
            self.tell(&key, [old, new]);
        }
    }

    fn tell(&self, key: &ObjectKey, versions: [Option<Arc<Live>>; 2]) {
        self.observer.changed(key);
        versions.iter().flatten().filter_map(|live| live.owner()).for_each(|owner| self.observer.wake(owner));
    }

    /// Takes in the reply to a write, so that the next comparison need not wait for the watch.
    pub fn written(&self, json: &str) -> Option<Arc<Live>> {
        let live = self.live(self.identify(json)?, json);
        let mut state = self.state.lock();
        let known = state.table.version(&live.key).unwrap_or(0);
        // Once the watch is past this version, the object may since have been deleted.
        if live.version == 0 || live.version > known.max(state.position) {
            let old = state.table.keep(live.clone());
            drop(state);
            self.tell(&live.key, [old, None]);
        }
        Some(live)
    }

    async fn get(&self, client: &Client, key: &ObjectKey) -> Result<Option<Arc<Live>>, Error> {
        {
            let table = &self.state.lock().table;
            if table.kept.contains_key(key) || table.version(key).is_none() {
                return Ok(table.kept.get(key).cloned());
            }
        }
        // It existed before anyone wanted it.
        let body = match client.send(&Call::get(self.resource.path(key))).await {
            Err(error) if error.is_not_found() => return Ok(None),
            other => other?,
        };
        let json = String::from_utf8_lossy(&body);
        let Some(live) = self.identify(&json).map(|identity| self.live(identity, &json)) else {
            return Err(client.unreachable(format!("the reply for {key} is not an object")));
        };
        let table = &mut self.state.lock().table;
        if table.version(key) == Some(live.version) {
            table.keep(live.clone());
        }
        Ok(Some(live))
    }

    pub fn marked_for(&self, application: &str) -> Vec<Arc<Live>> {
        let table = &self.state.lock().table;
        table.by_owner.get(application).into_iter().flatten().filter_map(|key| table.kept.get(key).cloned()).collect()
    }

    pub fn marked_in(&self, namespace: &str) -> Vec<Arc<Live>> {
        let state = self.state.lock();
        state
            .table
            .kept
            .values()
            .filter(|live| live.mark.is_some() && live.key.namespace() == namespace)
            .cloned()
            .collect()
    }
}

/// The live objects of one kind, fully listed.
pub struct KindView {
    pub(crate) client: Client,
    pub(crate) watches: Vec<Arc<Watched>>,
}

impl KindView {
    pub async fn get(&self, key: &ObjectKey) -> Result<Option<Arc<Live>>, Error> {
        match self.watches.iter().find(|watched| watched.namespace.is_empty() || watched.namespace == key.namespace()) {
            Some(watched) => watched.get(&self.client, key).await,
            None => Ok(None),
        }
    }

    pub fn marked_for(&self, application: &str) -> Vec<Arc<Live>> {
        self.watches.iter().flat_map(|watched| watched.marked_for(application)).collect()
    }
}
