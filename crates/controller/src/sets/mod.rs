//! ApplicationSets: follows those of the control namespace, and keeps one task for each.

mod ending;
mod inputs;
mod lookahead;
mod pass;
mod rolling;
mod writes;

use std::sync::Arc;

use http::HeaderMap;
use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::Value;
use tiphys_cluster::watch::{Event, follow, ordinal};
use tiphys_fleet::Need;
use tiphys_hosted::PullEvent;
use tiphys_model::ApplicationSet;
use tiphys_snapshot::Remote;
use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;

pub(crate) use self::inputs::expand;
use crate::Engine;
use crate::delivery::Record;
use crate::hub::path_of;
use crate::mirror::Mirror;
use crate::replicas::Word;

const PLURAL: &str = "applicationsets";

/// One stored version of a set.
#[derive(PartialEq)]
pub struct Stored {
    /// Its spec is empty if it cannot be read.
    pub set: ApplicationSet,
    pub spec: Value,
    /// All of it but `managedFields`.
    pub json: Box<str>,
    /// Grows when the spec changes, and when deletion begins.
    generation: u64,
}

impl Stored {
    fn new(mut object: Value) -> Option<Arc<Self>> {
        object.get_mut("metadata")?.as_object_mut()?.remove("managedFields");
        let set = ApplicationSet {
            metadata: Deserialize::deserialize(&object["metadata"]).ok()?,
            spec: Deserialize::deserialize(&object["spec"]).unwrap_or_default(),
            status: Deserialize::deserialize(&object["status"]).unwrap_or_default(),
        };
        Some(Arc::new(Self {
            set,
            generation: object["metadata"]["generation"].as_u64()?,
            json: object.to_string().into(),
            spec: object["spec"].take(),
        }))
    }

    pub fn version(&self) -> u64 {
        ordinal(&self.set.metadata.resource_version)
    }
}

/// One set, from its creation to its deletion.
struct Set {
    stored: watch::Sender<Arc<Stored>>,
    wake: Notify,
    /// The inputs that it uses or is getting.
    followed: Mutex<FxHashSet<Need>>,
    /// Those of them that a webhook has said may have changed.
    announced: Mutex<FxHashSet<Need>>,
    supply: tokio::sync::Mutex<inputs::Supply>,
    /// The count of changes at which its Applications were last seen to be as it wants them.
    settled: tokio::sync::Mutex<Option<u64>>,
}

impl Set {
    fn stored(&self) -> Arc<Stored> {
        self.stored.borrow().clone()
    }

    /// Takes a newer version. Returns whether it was.
    fn update(&self, new: &Arc<Stored>) -> bool {
        self.stored
            .send_if_modified(|stored| (new.version() > stored.version()).then(|| stored.clone_from(new)).is_some())
    }
}

#[derive(Default)]
pub(crate) struct Sets {
    all: RwLock<FxHashMap<String, Arc<Set>>>,
    /// `None` until the first listing has ended, and then whether any has been whole.
    listed: watch::Sender<Option<bool>>,
}

impl Sets {
    /// `None` while they are unknown.
    pub fn list(&self) -> Option<Vec<Arc<Stored>>> {
        let is_known = *self.listed.borrow() == Some(true);
        is_known.then(|| self.all.read().values().map(|set| set.stored()).collect())
    }

    pub async fn first_listing(&self) {
        drop(self.listed.subscribe().wait_for(Option::is_some).await);
    }

    /// Wakes the set that controls this Application.
    pub fn wake_owner(&self, record: &Record) {
        if let Some(set) = record.owners.set().and_then(|name| self.all.read().get(name).cloned()) {
            set.wake.notify_one();
        }
    }

    pub fn wake_all(&self) {
        self.all.read().values().for_each(|set| set.wake.notify_one());
    }

    /// What the Git generators read.
    pub fn remotes(&self) -> Vec<Remote> {
        let remote = |need: &Need| if let Need::Files(remote) = need { Some(remote.clone()) } else { None };
        self.all
            .read()
            .values()
            .flat_map(|set| set.followed.lock().iter().filter_map(remote).collect::<Vec<_>>())
            .collect()
    }

    /// Wakes the sets that read a repository which has moved.
    pub fn moved(&self, has_moved: impl Fn(&Remote) -> bool) {
        let reads = |set: &&Arc<Set>| {
            set.followed.lock().iter().any(|need| matches!(need, Need::Files(remote) if has_moved(remote)))
        };
        self.all.read().values().filter(reads).for_each(|set| set.wake.notify_one());
    }

    /// A plugin may answer from any repository, so every push and pull request concerns it.
    pub fn announce(&self, pull: Option<&PullEvent>) {
        let is_concerned = |need: &&Need| match need {
            Need::PullRequests { source, .. } => pull.is_some_and(|pull| pull.concerns(source)),
            other => matches!(other, Need::Plugin { .. }),
        };
        for set in self.all.read().values() {
            let concerned: Vec<Need> = set.followed.lock().iter().filter(is_concerned).cloned().collect();
            if !concerned.is_empty() {
                set.announced.lock().extend(concerned);
                set.wake.notify_one();
            }
        }
    }
}

impl Engine {
    /// Takes a verified webhook that is not a push.
    pub fn notified(&self, headers: &HeaderMap, body: &[u8]) {
        PullEvent::read(headers, body).into_iter().for_each(|pull| self.spread(Word::Pull(pull)));
    }

    /// Call it once all other state is loaded. It waits for the CRD if there is none.
    pub(crate) async fn keep_sets(self: Arc<Self>) {
        let (mut mirror, mut tasks) = (Mirror::new(Stored::new), FxHashMap::default());
        let sink = |event: Event| match event {
            Event::Failed(ref error) if error.is_not_found() => {
                [Event::Listing, Event::Listed(0)].iter().for_each(|nothing| _ = mirror.receive(nothing));
                self.admit_sets(&mirror, &mut tasks);
            }
            Event::Failed(ref error) => {
                tracing::warn!("cannot follow {PLURAL} on the hub: {error}");
                self.sets.listed.send_modify(|listed| _ = listed.get_or_insert(false));
                mirror.receive(&event);
            }
            _ if mirror.receive(&event) => self.admit_sets(&mirror, &mut tasks),
            _ => {}
        };
        follow(self.hub.clone(), path_of(PLURAL, &self.config.namespace), sink).await;
    }

    fn admit_sets(
        self: &Arc<Self>,
        mirror: &Mirror<Arc<Stored>>,
        tasks: &mut FxHashMap<String, AbortOnDropHandle<()>>,
    ) {
        let mut all = self.sets.all.write();
        self.sets.listed.send_replace(Some(true));
        all.retain(|name, set| {
            mirror.items.get(name).is_some_and(|stored| stored.set.metadata.uid == set.stored().set.metadata.uid)
        });
        tasks.retain(|name, _| all.contains_key(name));
        for (name, stored) in &mirror.items {
            match all.get(name) {
                Some(set) if set.update(stored) => set.wake.notify_one(),
                Some(_) => {}
                None => {
                    let (wake, followed, announced, supply, settled) = Default::default();
                    let set = Arc::new(Set {
                        stored: watch::Sender::new(stored.clone()),
                        wake,
                        followed,
                        announced,
                        supply,
                        settled,
                    });
                    all.insert(name.clone(), set.clone());
                    let engine = self.clone();
                    let task = async move { engine.while_leading(|| pass::keep(engine.clone(), set.clone())).await };
                    tasks.insert(name.clone(), AbortOnDropHandle::new(tokio::spawn(task)));
                }
            }
        }
    }
}
