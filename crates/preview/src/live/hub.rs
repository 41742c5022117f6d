//! What a live hub knows: its configuration, its clusters, and what each of those serves.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Context;
use futures::future::join_all;
use parking_lot::Mutex;
use serde_json::Value;
use tiphys_cluster::{Client, Cluster, Discovery, Error, ExecPolicy, Observer, Registration, encode, watch};
use tiphys_controller::Setup;
use tiphys_model::names::{API_VERSION, SECRET_TYPE_LABEL};
use tiphys_model::{ObjectKey, parse_json, redact_url};
use tiphys_plan::{ClusterIdentity, Settings, Tracking};
use tokio::sync::OnceCell;

use crate::clusters::{Description, Facts};

type Learned = Arc<OnceCell<Result<Arc<Facts>, String>>>;

pub struct Hub {
    pub(crate) client: Client,
    pub(crate) exec: ExecPolicy,
    /// Of the one control namespace that is ever asked for.
    loaded: OnceCell<(Vec<Value>, Setup)>,
    facts: Mutex<BTreeMap<ClusterIdentity, Learned>>,
}

/// Nothing is watched through the connections made here.
struct Nobody;

impl Observer for Nobody {
    fn is_wanted(&self, _: &ObjectKey) -> bool {
        false
    }

    fn changed(&self, _: &ObjectKey) {}

    fn wake(&self, _: &str) {}
}

impl Hub {
    pub fn new(client: Client, exec: ExecPolicy) -> Arc<Self> {
        Arc::new(Self { client, exec, loaded: OnceCell::new(), facts: Mutex::default() })
    }

    pub(crate) fn is_at(&self, server: &str) -> bool {
        server == self.client.config().cluster_url.to_string().trim_end_matches('/')
    }

    /// `None` if the hub does not have the kind.
    pub(crate) async fn list(&self, path: &str, kind: &str) -> anyhow::Result<Option<Vec<Value>>> {
        let mut objects = Vec::new();
        match watch::list(&self.client, path, "application/json", |json| objects.push(parse_json(json))).await {
            Err(error) if error.is_not_found() => return Ok(None),
            listed => listed.with_context(|| format!("cannot list {kind}s on the hub"))?,
        };
        let mut objects: Vec<Value> = objects.into_iter().collect::<Result<_, _>>()?;
        // The items of a list do not say what they are.
        objects.iter_mut().for_each(|object| object["kind"] = kind.into());
        Ok(Some(objects))
    }

    async fn load(&self, namespace: &str) -> anyhow::Result<&(Vec<Value>, Setup)> {
        let namespace = encode(namespace).to_string();
        let secrets = format!("/api/v1/namespaces/{namespace}/secrets?labelSelector={}", encode(SECRET_TYPE_LABEL));
        let settings = format!("/api/v1/namespaces/{namespace}/configmaps?fieldSelector=metadata.name%3Dargocd-cm");
        let projects = format!("/apis/{API_VERSION}/namespaces/{namespace}/appprojects");
        let load = || async {
            let (secrets, settings, projects) = futures::try_join!(
                self.list(&secrets, "Secret"),
                self.list(&settings, "ConfigMap"),
                self.list(&projects, "AppProject")
            )?;
            let objects: Vec<Value> = [secrets, settings, projects].into_iter().flatten().flatten().collect();
            let setup = Setup::from_objects(objects.iter().cloned(), &self.exec);
            Ok((objects, setup))
        };
        self.loaded.get_or_try_init(load).await
    }

    pub(crate) async fn configuration(&self, namespace: &str) -> anyhow::Result<&[Value]> {
        Ok(&self.load(namespace).await?.0)
    }

    /// The hub's own Secret for a cluster goes before the fleet's, whose credentials may be placeholders.
    pub(crate) fn registration(&self, wanted: &Arc<Registration>) -> Arc<Registration> {
        let mut stored = self.loaded.get().into_iter().flat_map(|(_, setup)| setup.clusters.iter());
        stored.find(|known| known.identity == wanted.identity).unwrap_or(wanted).clone()
    }

    pub(crate) fn connect(&self, registration: &Arc<Registration>, tracking: Tracking) -> Cluster {
        Cluster::new(self.registration(registration), self.client.clone(), tracking, Arc::new(Nobody))
    }

    async fn discover(&self, registration: &Arc<Registration>) -> Result<Arc<Discovery>, Error> {
        let tracking = Settings::new(&Default::default()).map_err(Error::Refused)?.tracking;
        self.connect(registration, tracking).discovery(Instant::now()).await
    }

    pub(crate) async fn facts(&self, registration: &Arc<Registration>) -> Result<Arc<Facts>, String> {
        let learned = self.facts.lock().entry(registration.identity.clone()).or_default().clone();
        let learn = || async {
            let unreachable = |cause: String| format!("cannot reach cluster {}: {cause}", registration.identity.server);
            let mut description = Description::default();
            description.learn(&*self.discover(registration).await.map_err(|error| unreachable(error.to_string()))?);
            description.facts().ok_or_else(|| unreachable("it serves nothing".into()))
        };
        learned.get_or_init(learn).await.clone()
    }

    /// Every registered cluster by name, each with why its version and APIs are unknown, if they are.
    pub async fn clusters(&self, namespace: &str) -> anyhow::Result<Vec<(Description, Option<String>)>> {
        let (_, setup) = self.load(namespace).await?;
        let described = setup.clusters.iter().map(|registration| self.describe(setup, registration));
        let mut all = join_all(described.collect::<Vec<_>>()).await;
        all.sort_by(|(a, _), (b, _)| (&a.name, &a.server).cmp(&(&b.name, &b.server)));
        Ok(all)
    }

    async fn describe(&self, setup: &Setup, registration: &Arc<Registration>) -> (Description, Option<String>) {
        let ClusterIdentity { name, server, project } = &registration.identity;
        let is_it = |it: &&tiphys_fleet::Cluster| {
            (&it.name, it.server.trim_end_matches('/'), &it.project) == (name, server, project)
        };
        let mut description = Description {
            name: name.clone(),
            server: redact_url(server),
            namespaces: registration.namespaces.clone(),
            cluster_resources: registration.cluster_resources && !registration.namespaces.is_empty(),
            ..setup.fleet.iter().find(is_it).cloned().unwrap_or_default().into()
        };
        let fault = self.discover(registration).await.map(|discovery| description.learn(&discovery)).err();
        (description, fault.map(|error| error.to_string()))
    }
}
