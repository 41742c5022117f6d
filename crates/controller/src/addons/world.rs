//! The hub's profiles, clusters and JsonnetSources. Any of these kinds may be absent, and may come and go.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tiphys_addons::names::{CLUSTER_API_GROUP, CLUSTER_GROUP, CONFIG_GROUP, EXTENSION_GROUP};
use tiphys_addons::status::ProfileStatus;
use tiphys_addons::{Cluster, Profile};
use tiphys_cluster::watch::{Event, follow};
use tiphys_cluster::{Call, Error};
use tiphys_model::ObjectExt;
use tokio::sync::Notify;

use crate::Engine;
use crate::mirror::Mirror;

/// Between looks for a kind that is absent.
const ABSENCE_CHECK: Duration = Duration::from_secs(15);
/// Only there, since a tenant could give any pod that label.
const SVELTOS_PODS: &str = "/api/v1/namespaces/projectsveltos/pods?labelSelector=control-plane%3Daddon-controller";

pub(super) struct Collection<T> {
    mirror: Mirror<T>,
    /// `None` before the first answer. An absent kind counts as listed.
    pub listed: Option<Result<(), Error>>,
}

impl<T: PartialEq> Collection<T> {
    fn new(read: fn(Value) -> Option<T>) -> Self {
        Self { mirror: Mirror::across_namespaces(read), listed: None }
    }

    /// By `namespace/name`.
    pub fn items(&self) -> &BTreeMap<String, T> {
        &self.mirror.items
    }

    pub fn is_listed(&self) -> bool {
        self.listed == Some(Ok(()))
    }

    /// Returns whether anything has changed.
    fn receive(&mut self, what: &str, event: &Event) -> bool {
        let listed = match event {
            Event::Failed(error) if error.is_not_found() => {
                return self.receive(what, &Event::Listing) | self.receive(what, &Event::Listed(0));
            }
            Event::Failed(error) => Some(Err(error.clone())),
            Event::Listed(_) => Some(Ok(())),
            _ => self.listed.clone(),
        };
        let is_news = listed != self.listed;
        if let Some(Err(error)) = listed.as_ref().filter(|_| is_news) {
            tracing::warn!("cannot follow {what} on the hub: {error}");
        }
        self.listed = listed;
        self.mirror.receive(event) | is_news
    }
}

type Profiles = Collection<(Arc<Profile>, ProfileStatus)>;

pub(super) struct World {
    pub cluster_profiles: Profiles,
    pub profiles: Profiles,
    pub sveltos_clusters: Collection<Arc<Cluster>>,
    pub api_clusters: Collection<Arc<Cluster>>,
    pub sources: Collection<Arc<Value>>,
    /// The ready pods of Sveltos's own controller.
    pub rivals: Collection<()>,
}

impl Default for World {
    fn default() -> Self {
        let profile = |object: Value| {
            Some((Arc::new(Profile::read(&object)?), ProfileStatus::deserialize(&object["status"]).unwrap_or_default()))
        };
        let cluster = |object| Cluster::read(object).map(Arc::new);
        Self {
            cluster_profiles: Collection::new(profile),
            profiles: Collection::new(profile),
            sveltos_clusters: Collection::new(cluster),
            api_clusters: Collection::new(cluster),
            sources: Collection::new(|object| Some(super::objects::trimmed(object))),
            rivals: Collection::new(|pod| crate::engine::is_ready(&pod).then_some(())),
        }
    }
}

impl World {
    pub fn has_profiles(&self) -> bool {
        !self.cluster_profiles.items().is_empty() || !self.profiles.items().is_empty()
    }

    pub fn is_in_use(&self) -> bool {
        self.has_profiles() || !self.sources.items().is_empty() || !self.sveltos_clusters.items().is_empty()
    }
}

pub(super) async fn follow_sveltos_kinds(engine: Arc<Engine>) {
    futures::join!(
        follow_kind(&engine, CONFIG_GROUP, "clusterprofiles", |world| &mut world.cluster_profiles),
        follow_kind(&engine, CONFIG_GROUP, "profiles", |world| &mut world.profiles),
        follow_kind(&engine, CLUSTER_GROUP, "sveltosclusters", |world| &mut world.sveltos_clusters),
        follow_kind(&engine, EXTENSION_GROUP, "jsonnetsources", |world| &mut world.sources),
    );
}

pub(super) async fn follow_api_clusters(engine: Arc<Engine>) {
    follow_kind(&engine, CLUSTER_API_GROUP, "clusters", |world| &mut world.api_clusters).await;
}

pub(super) async fn follow_rivals(engine: Arc<Engine>) {
    let sink = |event: Event| receive(&engine, "Sveltos's pods", |world| &mut world.rivals, &event);
    follow(engine.hub.clone(), SVELTOS_PODS.into(), sink).await;
}

type Place<T> = fn(&mut World) -> &mut Collection<T>;

fn receive<T: PartialEq>(engine: &Engine, what: &str, place: Place<T>, event: &Event) {
    if place(&mut engine.addons.world.lock()).receive(what, event) {
        engine.addons.wake.notify_one();
    }
}

async fn follow_kind<T: PartialEq>(engine: &Engine, group: &str, plural: &str, place: Place<T>) {
    loop {
        match collection(engine, group, plural).await {
            Ok(path) => {
                let gone = Notify::new();
                // That a version is no longer served says nothing of its objects, so the group is asked again.
                let sink = |event: Event| match &event {
                    Event::Failed(error) if error.is_not_found() => gone.notify_one(),
                    event => receive(engine, plural, place, event),
                };
                tokio::select! {
                    () = follow(engine.hub.clone(), path, sink) => {}
                    () = gone.notified() => tokio::time::sleep(Duration::from_secs(1)).await,
                }
            }
            Err(error) => {
                receive(engine, plural, place, &Event::Failed(error));
                tokio::time::sleep(ABSENCE_CHECK).await;
            }
        }
    }
}

/// The kind's path, at the most preferred version that has it.
async fn collection(engine: &Engine, group: &str, plural: &str) -> Result<String, Error> {
    let versions: Value = engine.hub.json(&Call::get(format!("/apis/{group}"))).await?;
    for version in versions["versions"].items() {
        let path = format!("/apis/{}", version["groupVersion"].text());
        let kinds: Value = engine.hub.json(&Call::get(path.clone())).await?;
        if kinds["resources"].items().iter().any(|kind| kind["name"] == plural) {
            return Ok(format!("{path}/{plural}"));
        }
    }
    Err(Error::Api { code: 404, message: format!("{group} has no {plural}") })
}
