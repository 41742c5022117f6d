//! Finds what objects own. Nothing watches Pods or ReplicaSets, so they are listed when someone asks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::Value;
use tiphys_cluster::{Call, Client, Discovery, Error, Resource, encode, watch};
use tiphys_model::{KindId, ObjectExt, ObjectKey, parse_json};
use tiphys_plan::ClusterIdentity;
use tokio::sync::OnceCell;

use crate::destination::Scope;

/// With more owners than this in a namespace, one listing of the whole kind is cheaper than one for each.
const MOST_SELECTORS: usize = 4;
/// A sweep takes a request for every kind, so it serves all who look at that namespace for this long.
const SWEEP_LIFE: Duration = Duration::from_secs(10);

/// The objects of every kind in a namespace, by the UIDs of their owners.
type Sweep = FxHashMap<String, Vec<(Arc<Resource>, ObjectKey)>>;
type Place = (ClusterIdentity, String);
type Begun = (Instant, Arc<OnceCell<Sweep>>);

#[derive(Default)]
pub(super) struct Sweeps(Mutex<BTreeMap<Place, Begun>>);

#[derive(Deserialize)]
struct Head {
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    owner_references: Vec<OwnerReference>,
}

#[derive(Deserialize)]
struct OwnerReference {
    uid: String,
}

/// The kinds that one of Kubernetes' own may own. `None` for a custom kind, which may own anything.
fn offspring(kind: &KindId) -> Option<&'static [(&'static str, &'static str)]> {
    let is_built_in = !kind.group.contains('.')
        || ["rbac.authorization", "networking", "apiextensions", "admissionregistration", "apiregistration"]
            .into_iter()
            .chain(["storage", "scheduling", "discovery", "node", "flowcontrol.apiserver", "certificates"])
            .any(|group| kind.group.strip_suffix(".k8s.io") == Some(group));
    Some(match (kind.group.as_str(), kind.kind.as_str()) {
        ("apps", "Deployment") => &[("apps/v1", "ReplicaSet")],
        ("apps", "StatefulSet" | "DaemonSet") => &[("v1", "Pod"), ("apps/v1", "ControllerRevision")],
        ("apps", "ReplicaSet") | ("batch", "Job") | ("", "ReplicationController") => &[("v1", "Pod")],
        ("batch", "CronJob") => &[("batch/v1", "Job")],
        ("", "Service") => &[("discovery.k8s.io/v1", "EndpointSlice")],
        ("argoproj.io", "ApplicationSet") => &[("argoproj.io/v1alpha1", "Application")],
        ("argoproj.io", "Application" | "AppProject") => &[],
        _ if is_built_in => &[],
        _ => return None,
    })
}

/// Labels that all its children carry. Empty if none are known.
fn selector(owner: &Value) -> String {
    if owner["kind"] == "Service" {
        return format!("kubernetes.io/service-name={}", owner.name());
    }
    let labels = owner["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten();
    labels.map(|(name, value)| format!("{name}={}", value.text())).collect::<Vec<_>>().join(",")
}

pub(super) struct Descent<'a> {
    pub scope: &'a Scope,
    pub client: &'a Client,
    pub discovery: &'a Discovery,
    pub sweeps: &'a Sweeps,
    /// Where the children of a cluster-scoped custom object are looked for, besides the cluster's scope.
    pub home: &'a str,
}

impl Descent<'_> {
    /// The objects that these own directly and that the project admits, and each listing that failed.
    pub async fn children(&self, owners: &[Value]) -> (Vec<Value>, Vec<String>) {
        let uids: FxHashSet<&str> = owners.iter().map(|owner| owner["metadata"]["uid"].text()).collect();
        let mut listings = BTreeMap::<(KindId, &str), BTreeSet<String>>::new();
        let mut swept = BTreeSet::new();
        for owner in owners {
            let Some(kinds) = offspring(&owner.kind_id()) else {
                swept.insert(owner.namespace());
                swept.extend(owner.namespace().is_empty().then_some(self.home));
                continue;
            };
            for (api_version, kind) in kinds {
                listings
                    .entry((KindId::new(api_version, kind), owner.namespace()))
                    .or_default()
                    .insert(selector(owner));
            }
        }
        let mut lists = Vec::new();
        for ((kind, namespace), mut selectors) in listings {
            let Some(resource) = self.discovery.get(&kind).filter(|resource| self.is_shown(resource)) else { continue };
            if selectors.len() > MOST_SELECTORS || selectors.contains("") {
                selectors = [String::new()].into();
            }
            lists.extend(selectors.into_iter().map(|selector| self.list(resource, namespace, selector, &uids)));
        }
        let sweeps: Vec<_> = swept.into_iter().map(|namespace| self.swept(namespace, &uids)).collect();
        let (listed, swept) = futures::join!(join_all(lists), join_all(sweeps));
        let (mut children, mut warnings) = (Vec::new(), Vec::new());
        for outcome in listed.into_iter().chain(swept.into_iter().flatten()) {
            match outcome {
                Ok(objects) => children.extend(objects),
                Err(warning) => warnings.push(warning),
            }
        }
        (children, warnings)
    }

    fn is_shown(&self, Resource { kind, .. }: &Resource) -> bool {
        !self.scope.settings.excludes(&kind.group, &kind.kind, &self.scope.identity().server)
    }

    async fn list(
        &self,
        resource: &Resource,
        namespace: &str,
        selector: String,
        owners: &FxHashSet<&str>,
    ) -> Result<Vec<Value>, String> {
        let (mut children, kind) = (Vec::new(), &resource.kind);
        let consider = |json: &str| {
            let Ok(Head { metadata }) = serde_json::from_str(json) else { return };
            let is_child = metadata.owner_references.iter().any(|owner| owners.contains(owner.uid.as_str()));
            let key = ObjectKey::new(&kind.group, &kind.kind, namespace, &metadata.name);
            if is_child && self.scope.door.admits(&key).is_ok() {
                children.extend(parse_json(json).map(|mut object| {
                    (object["apiVersion"], object["kind"]) = (kind.api_version().into(), kind.kind.as_str().into());
                    object
                }));
            }
        };
        let path = format!("{}?labelSelector={}", resource.collection(namespace), encode(&selector));
        let listed = watch::list(self.client, &path, "application/json", consider).await;
        listed.map(|_| children).map_err(|error| format!("cannot list {kind}: {error}"))
    }

    async fn swept(&self, namespace: &str, owners: &FxHashSet<&str>) -> Vec<Result<Vec<Value>, String>> {
        let cell = {
            let mut sweeps = self.sweeps.0.lock();
            sweeps.retain(|_, (begun, _)| begun.elapsed() < SWEEP_LIFE);
            let place = (self.scope.identity().clone(), namespace.to_owned());
            sweeps.entry(place).or_insert_with(|| (Instant::now(), Arc::default())).1.clone()
        };
        let sweep = cell.get_or_init(|| self.sweep(namespace)).await;
        let children = owners.iter().filter_map(|uid| sweep.get(*uid)).flatten();
        let admitted = children.filter(|(_, key)| self.scope.door.admits(key).is_ok());
        let reads: Vec<_> = admitted.map(|(resource, key)| self.read(resource, key, owners)).collect();
        join_all(reads).await
    }

    async fn read(&self, resource: &Resource, key: &ObjectKey, owners: &FxHashSet<&str>) -> Result<Vec<Value>, String> {
        let is_child = |object: &Value| {
            object["metadata"]["ownerReferences"].items().iter().any(|owner| owners.contains(owner["uid"].text()))
        };
        match self.client.json::<Value>(&Call::get(resource.path(key))).await {
            Ok(object) => Ok(Some(object).into_iter().filter(is_child).collect()),
            Err(error) if error.is_not_found() => Ok(Vec::new()),
            Err(error) => Err(format!("cannot read {key}: {error}")),
        }
    }

    /// Few accounts may list every kind, so one that cannot be listed is passed over.
    async fn sweep(&self, namespace: &str) -> Sweep {
        let is_here = |resource: &&Arc<Resource>| {
            resource.watchable && resource.namespaced != namespace.is_empty() && self.is_shown(resource)
        };
        let lists: Vec<_> = self.discovery.preferred().filter(is_here).map(|it| self.owned(it, namespace)).collect();
        let mut sweep = Sweep::default();
        for (uid, resource, key) in join_all(lists).await.into_iter().flatten().flatten() {
            sweep.entry(uid).or_default().push((resource, key));
        }
        sweep
    }

    async fn owned(
        &self,
        resource: &Arc<Resource>,
        namespace: &str,
    ) -> Result<Vec<(String, Arc<Resource>, ObjectKey)>, Error> {
        let mut owned = Vec::new();
        let note = |json: &str| {
            let Ok(Head { metadata }) = serde_json::from_str(json) else { return };
            let key = ObjectKey::new(&resource.kind.group, &resource.kind.kind, namespace, &metadata.name);
            owned.extend(metadata.owner_references.into_iter().map(|it| (it.uid, resource.clone(), key.clone())));
        };
        watch::list(self.client, &resource.collection(namespace), watch::METADATA_LIST, note).await?;
        Ok(owned)
    }
}
