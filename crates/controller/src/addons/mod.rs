//! Add-ons: follows Sveltos's kinds on the hub, and keeps one task for each JsonnetSource, each cluster, and each
//! profile on a cluster. Whatever concerns several of those is decided in one loop.

mod abroad;
mod clusters;
mod deliver;
mod follower;
mod inputs;
mod manager;
mod objects;
mod pair;
mod sources;
mod summary;
mod world;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use tiphys_addons::{ClusterId, ProfileId};
use tiphys_cluster::{Call, Error, Registration, encode};
use tiphys_plan::Pattern;
use tokio::sync::{Notify, watch};

use crate::{Engine, StartError};

#[derive(Default)]
pub struct AddonOptions {
    /// Leave profiles, JsonnetSources and the status of SveltosClusters alone.
    pub disabled: bool,
    /// The namespaces whose SveltosClusters and Cluster API clusters Applications and sets may see.
    pub cluster_namespaces: Vec<Pattern>,
}

#[derive(Default)]
pub(crate) struct Addons {
    pub followers: follower::Followers,
    started: OnceLock<()>,
    /// Wakes the manager.
    wake: Notify,
    world: Mutex<world::World>,
    objects: objects::Objects,
    artifacts: inputs::Artifacts,
    registrations: Mutex<BTreeMap<ClusterId, Arc<Registration>>>,
    pairs: Mutex<BTreeMap<ClusterId, BTreeMap<ProfileId, Arc<pair::Pair>>>>,
    /// Held while a profile is granted its objects.
    arbiter: Mutex<()>,
    /// Set once the clusters that Applications may see are known, or cannot be.
    listed: watch::Sender<Option<Result<(), Error>>>,
}

impl Engine {
    /// Does nothing but look until the engine runs.
    pub(crate) fn keep_addons(self: &Arc<Self>) {
        let options = &self.config.addons;
        if !options.disabled || !options.cluster_namespaces.is_empty() {
            self.addons.started.get_or_init(|| self.spawn(manager::run(self.clone())));
            self.addons.wake.notify_one();
        }
    }

    /// A cluster that is not known yet would read as one that has gone.
    pub(crate) async fn load_listed_clusters(self: &Arc<Self>) -> Result<(), StartError> {
        if self.config.addons.cluster_namespaces.is_empty() {
            return Ok(());
        }
        self.keep_addons();
        let mut listed = self.addons.listed.subscribe();
        let outcome = listed.wait_for(Option::is_some).await.ok().and_then(|outcome| outcome.clone());
        outcome.unwrap_or(Ok(())).map_err(|cause| StartError::Hub { what: "clusters".into(), cause })
    }
}

/// An object of one of Sveltos's kinds. `namespace` is empty for a ClusterProfile.
fn path_of(group: &str, plural: &str, namespace: &str, name: &str) -> String {
    let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{}", encode(namespace)) };
    format!("/apis/{group}/v1beta1{scope}/{plural}/{}", encode(name))
}

/// Sets the status of the object with this `uid`, and removes those of `fields` that `status` lacks.
async fn write_status(
    engine: &Engine,
    (path, uid): (String, &str),
    fields: &[&str],
    status: &(impl Serialize + Sync),
) -> Result<(), Error> {
    let status = json!(status);
    let patch: Value = fields.iter().map(|field| (*field, status[field].clone())).collect();
    let patch = json!({"metadata": {"uid": uid}, "status": patch});
    match engine.as_leader().send(&Call::merge_patch(format!("{path}/status"), &patch)).await {
        Err(error) if !error.is_not_found() => Err(error),
        _ => Ok(()),
    }
}
