//! Registered clusters.

use std::sync::Arc;

use futures::future::join_all;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tiphys_access::{Action, Caller, Resource, scoped_name};
use tiphys_cluster::Registration;
use tiphys_controller::Setup;
use tiphys_model::data::{is_default, null_as_default};
use tiphys_model::names::annotation::LAST_APPLIED;
use tiphys_model::names::{IN_CLUSTER_SERVER, SECRET_TYPE_LABEL};
use tiphys_model::{Destination, ObjectExt, Strings, redact_url};
use tiphys_plan::digest;

use super::{Connection, ConnectionStatus, Data, Known, MANAGED_BY, cluster_config, text};
use crate::{Error, Operations, Reason, Result};

/// In Argo CD's form. Not printable: one that a caller gives holds credentials. One that is returned holds none.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Cluster {
    pub server: String,
    pub name: String,
    pub config: Value,
    #[serde(skip_deserializing)]
    pub connection_state: Connection,
    /// As in `v1.34.3`.
    #[serde(skip_deserializing, skip_serializing_if = "is_default")]
    pub server_version: String,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub namespaces: Vec<String>,
    #[serde(skip_deserializing)]
    pub info: ClusterInfo,
    #[serde(skip_serializing_if = "is_default")]
    pub shard: Option<i64>,
    #[serde(skip_serializing_if = "is_default")]
    pub cluster_resources: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub project: String,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub labels: Strings,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub annotations: Strings,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterInfo {
    pub connection_state: Connection,
    #[serde(skip_serializing_if = "is_default")]
    pub server_version: String,
    pub applications_count: usize,
}

#[derive(Clone, Debug)]
pub enum ClusterId {
    Server(String),
    Name(String),
}

/// The names of the clusters that Applications go to. Whoever may see an Application may know its cluster's name.
pub struct ClusterNames(FxHashMap<String, String>);

impl ClusterNames {
    /// The server, if the cluster has no name or is not registered.
    pub fn of<'a>(&'a self, Destination { server, name, .. }: &'a Destination) -> &'a str {
        let server = server.trim_end_matches('/');
        if server.is_empty() { name } else { self.0.get(server).map_or(server, String::as_str) }
    }
}

/// One of the clusters of a [`Setup`].
#[derive(Clone, Copy)]
struct Registered<'a> {
    registration: &'a Arc<Registration>,
    seen: Option<&'a tiphys_fleet::Cluster>,
    /// The hub needs none, and a SveltosCluster has none of this kind.
    secret: Option<&'a (String, Data)>,
}

impl<'a> Registered<'a> {
    fn all(setup: &'a Setup) -> impl Iterator<Item = Self> {
        let hides_hub = setup.settings.as_ref().is_ok_and(|settings| !settings.in_cluster);
        let each = setup.clusters.iter().enumerate().map(|(at, registration)| {
            let secret = setup.cluster_secrets.get(at);
            let is_it = |seen: &&tiphys_fleet::Cluster| seen.name == registration.identity.name;
            let seen = if secret.is_some() {
                setup.fleet.get(at)
            } else {
                setup.fleet[setup.cluster_secrets.len()..].iter().find(is_it)
            };
            Self { registration, seen, secret }
        });
        each.filter(move |it| !(hides_hub && it.registration.identity.server == IN_CLUSTER_SERVER))
    }

    fn allows(&self, caller: &Caller, action: Action) -> bool {
        let identity = &self.registration.identity;
        caller.may(Resource::Clusters, action, &scoped_name(&identity.project, &identity.server))
    }

    fn is(&self, id: &ClusterId) -> bool {
        match id {
            ClusterId::Server(server) => self.registration.identity.server == server.trim_end_matches('/'),
            ClusterId::Name(name) => self.registration.identity.name == *name,
        }
    }

    /// With its credentials.
    fn stored(&self) -> Cluster {
        let (identity, data) = (&self.registration.identity, self.secret.map(|(_, data)| data));
        let field = |key| data.map(|data| text(data, key)).unwrap_or_default();
        let (mut labels, mut annotations) =
            self.seen.map(|it| (it.labels.clone(), it.annotations.clone())).unwrap_or_default();
        labels.remove(SECRET_TYPE_LABEL);
        annotations.retain(|name, _| name != LAST_APPLIED && name != MANAGED_BY.0);
        Cluster {
            server: identity.server.clone(),
            name: identity.name.clone(),
            project: identity.project.clone(),
            config: serde_json::from_str(&field("config")).unwrap_or_default(),
            namespaces: self.registration.namespaces.clone(),
            shard: field("shard").parse().ok(),
            cluster_resources: field("clusterResources") == "true",
            labels,
            annotations,
            ..Cluster::default()
        }
    }
}

impl Cluster {
    fn object(&self) -> String {
        scoped_name(&self.project, &self.server)
    }

    /// Keys that we do not know stay as they are in `data`.
    fn data(&self, mut data: Data) -> Data {
        let fields = [
            ("server", self.server.clone()),
            ("name", if self.name.is_empty() { self.server.clone() } else { self.name.clone() }),
            ("config", self.config.to_string()),
            ("project", self.project.clone()),
            ("namespaces", self.namespaces.join(",")),
            ("clusterResources", if self.cluster_resources { "true" } else { "" }.into()),
            ("shard", self.shard.map(|shard| shard.to_string()).unwrap_or_default()),
        ];
        for (key, value) in fields {
            drop(if value.is_empty() { data.remove(key) } else { data.insert(key.into(), value.into()) });
        }
        data
    }

    /// Gives a Secret these labels and annotations, beside those that the API does not show.
    fn dress(&self, secret: &mut Value) {
        for (field, given) in [("labels", &self.labels), ("annotations", &self.annotations)] {
            let is_hidden = |name: &str| [SECRET_TYPE_LABEL, LAST_APPLIED, MANAGED_BY.0].contains(&name);
            let kept = secret["metadata"][field].as_object().into_iter().flatten().filter(|(name, _)| is_hidden(name));
            let given =
                given.iter().filter(|(name, _)| !is_hidden(name)).map(|(name, value)| (name.clone(), json!(value)));
            secret["metadata"][field] = given.chain(kept.map(|(name, value)| (name.clone(), value.clone()))).collect();
        }
    }

    fn shown(self, connection: Connection, applications_count: usize) -> Self {
        let version = connection.version.clone();
        let info =
            ClusterInfo { connection_state: connection.clone(), server_version: version.clone(), applications_count };
        let (server, config) = (redact_url(&self.server), cluster_config::shown(&self.config));
        Self { server, config, connection_state: connection, server_version: version, info, ..self }
    }

    /// Takes the named fields of `given`.
    fn with(mut self, given: &Self, fields: &[String]) -> Result<Self> {
        for field in fields {
            match field.as_str() {
                "name" => self.name.clone_from(&given.name),
                "namespaces" => self.namespaces.clone_from(&given.namespaces),
                "config" => self.config.clone_from(&given.config),
                "shard" => self.shard = given.shard,
                "clusterResources" => self.cluster_resources = given.cluster_resources,
                "labels" => self.labels.clone_from(&given.labels),
                "annotations" => self.annotations.clone_from(&given.annotations),
                "project" => self.project.clone_from(&given.project),
                other => return Err(Error::Invalid(format!("updatedFields: {other:?} cannot be updated"))),
            }
        }
        Ok(self)
    }

    /// Spelled as the controller will read it, which is what rights must be checked on.
    fn tidy(mut self) -> Self {
        (self.server, self.project) = (self.server.trim().trim_end_matches('/').into(), self.project.trim().into());
        self
    }
}

/// One that is missing looks like one that is forbidden. A global Secret goes before a project's own.
fn reach<'a>(setup: &'a Setup, caller: &Caller, id: &ClusterId, action: Action) -> Result<Registered<'a>> {
    let mut found: Vec<_> = Registered::all(setup).filter(|it| it.is(id) && it.allows(caller, action)).collect();
    found.sort_by_key(|it| !it.registration.identity.project.is_empty());
    match found[..] {
        [] => Err(Error::hidden()),
        [first, ..] if found.iter().all(|it| it.registration.identity.server == first.registration.identity.server) => {
            Ok(first)
        }
        _ => Err(Error::invalid("several clusters have that name; give the server")),
    }
}

impl Operations {
    pub fn cluster_names(&self) -> ClusterNames {
        let (setup, mut names) = (self.engine.setup(), FxHashMap::default());
        for identity in setup.clusters.iter().map(|it| &it.identity).filter(|it| !it.name.is_empty()) {
            if identity.project.is_empty() || !names.contains_key(&identity.server) {
                names.insert(identity.server.clone(), identity.name.clone());
            }
        }
        ClusterNames(names)
    }

    /// Those that the caller may see, or only those that `id` names. It waits two seconds at most for their state.
    pub async fn clusters(&self, caller: &Caller, id: Option<&ClusterId>) -> Vec<Cluster> {
        let setup = self.engine.setup();
        let visible =
            Registered::all(&setup).filter(|it| id.is_none_or(|id| it.is(id)) && it.allows(caller, Action::Get));
        self.show(visible.collect(), false).await
    }

    pub async fn cluster(&self, caller: &Caller, id: &ClusterId) -> Result<Cluster> {
        let setup = self.engine.setup();
        self.show(vec![reach(&setup, caller, id, Action::Get)?], false).await.pop().ok_or_else(Error::hidden)
    }

    /// Asks the cluster again.
    pub async fn recheck_cluster(&self, caller: &Caller, id: &ClusterId) -> Result<Cluster> {
        let setup = self.engine.setup();
        self.show(vec![reach(&setup, caller, id, Action::Update)?], true).await.pop().ok_or_else(Error::hidden)
    }

    async fn show(&self, clusters: Vec<Registered<'_>>, afresh: bool) -> Vec<Cluster> {
        let (records, mut counts) = (self.engine.applications(), FxHashMap::<(&str, &str), usize>::default());
        for Destination { server, name, .. } in records.iter().map(|record| &record.app.spec.destination) {
            *counts.entry((server.trim_end_matches('/'), name)).or_default() += 1;
        }
        let count = |key| counts.get(&key).copied().unwrap_or(0);
        let states = clusters.iter().map(|it| {
            let (viewer, registration) = (self.viewer.clone(), it.registration.clone());
            let probe = || async move { Some(viewer.probe_cluster(&registration).await.map_err(|it| it.message)) };
            self.probes.state(digest((&it.registration.identity, it.secret)), afresh, probe)
        });
        let states = join_all(states.collect::<Vec<_>>()).await;
        let shown = clusters.iter().zip(states).map(|(it, connection)| {
            let identity = &it.registration.identity;
            it.stored().shown(connection, count((&identity.server, "")) + count(("", &identity.name)))
        });
        shown.collect()
    }

    pub async fn create_cluster(&self, caller: &Caller, given: Cluster, upsert: bool) -> Result<Cluster> {
        let (mut given, setup) = (given.tidy(), self.engine.setup());
        caller.require(Resource::Clusters, Action::Create, &given.object())?;
        let id = ClusterId::Server(given.server.clone());
        let namesakes = Registered::all(&setup).filter(|it| it.is(&id) && it.secret.is_some());
        let Some(existing) = namesakes.min_by_key(|it| it.registration.identity.project != given.project) else {
            given.config = cluster_config::revised(&Value::Null, &given.config, true)?;
            return self.register(caller, None, given).await;
        };
        let stored = existing.stored();
        let normal =
            |it: &Cluster| Cluster { config: json!(crate::store::essence(&it.config)), ..it.clone() }.data(Data::new());
        let is_alike = normal(&stored) == normal(&given)
            && (&stored.labels, &stored.annotations) == (&given.labels, &given.annotations);
        match (is_alike, upsert) {
            (true, _) => self.show(vec![existing], false).await.pop().ok_or_else(Error::hidden),
            (_, true) if existing.allows(caller, Action::Update) => self.revise_cluster(caller, existing, given).await,
            (_, true) => Err(Error::hidden()),
            (_, false) => Err(Error::differs("cluster")),
        }
    }

    /// Takes only `fields` of `given`, unless there are none.
    pub async fn update_cluster(
        &self,
        caller: &Caller,
        id: &ClusterId,
        given: Cluster,
        fields: &[String],
    ) -> Result<Cluster> {
        let setup = self.engine.setup();
        let existing = reach(&setup, caller, id, Action::Update)?;
        let stored = existing.stored();
        let wanted = match fields {
            [] if given.server.is_empty() => Cluster { server: stored.server, ..given },
            [] => given,
            _ => stored.with(&given, fields)?,
        };
        self.revise_cluster(caller, existing, wanted.tidy()).await
    }

    async fn revise_cluster(&self, caller: &Caller, existing: Registered<'_>, mut wanted: Cluster) -> Result<Cluster> {
        let stored = existing.stored();
        if existing.secret.is_none() && stored.server != IN_CLUSTER_SERVER {
            return Err(Error::Precondition("no cluster Secret registers it; edit its own object".into()));
        }
        caller.require(Resource::Clusters, Action::Update, &wanted.object())?;
        if wanted.server != stored.server {
            caller.require(Resource::Clusters, Action::Create, &wanted.object())?;
            let id = ClusterId::Server(wanted.server.clone());
            if Registered::all(&self.engine.setup()).any(|other| other.is(&id)) {
                return Err(Error::invalid("another cluster has that server"));
            }
        }
        if wanted.config != stored.config || wanted.server != stored.server {
            wanted.config = cluster_config::revised(&stored.config, &wanted.config, wanted.server == stored.server)?;
        }
        self.register(caller, existing.secret, wanted).await
    }

    /// Stores a cluster once it has accepted the credentials. Its labels can be changed while it is down.
    async fn register(
        &self,
        caller: &Caller,
        secret: Option<&(String, Data)>,
        mut cluster: Cluster,
    ) -> Result<Cluster> {
        if !["https://", "http://"].iter().any(|scheme| cluster.server.starts_with(scheme)) {
            return Err(Error::invalid("server must be a URL that starts with https://"));
        }
        cluster.config = if cluster.config.is_null() { json!({}) } else { cluster.config };
        let (old, exec) = (secret.map(|(_, data)| data.clone()).unwrap_or_default(), &self.engine.config().exec);
        let data = cluster.data(old.clone());
        let [before, after] = [&old, &data].map(|data| Registration::from_secret(&cluster.name, data, exec));
        after.credentials.as_ref().map_err(Error::invalid)?;
        if before.credentials != after.credentials || secret.is_none() {
            let probe = async { Some(self.viewer.probe_cluster(&Arc::new(after)).await.map_err(|it| it.message)) };
            let connection = Connection::of(probe).await;
            if connection.status == ConnectionStatus::Failed {
                return Err(Error::Invalid(format!("cannot connect to the cluster: {}", connection.message)));
            }
        }
        let dress = |secret: &mut Value| cluster.dress(secret);
        let (stored, reason, verb) = match secret {
            Some((name, old)) => {
                (self.update_secret(Known { name, data: old }, &data, dress).await?, Reason::ResourceUpdated, "updated")
            }
            None => (
                self.create_secret("cluster", [&cluster.server, &cluster.project], &data, dress).await?,
                Reason::ResourceCreated,
                "created",
            ),
        };
        self.audit(caller, &stored, reason, &format!("{verb} cluster {}", redact_url(&cluster.server))).await;
        let seen = tiphys_fleet::Cluster::from_secret(&stored);
        let is_it = |it: Registered| {
            it.secret.is_some_and(|(name, now)| name == stored.name() && *now == data) && it.seen == Some(&seen)
        };
        self.await_setup(|setup| Registered::all(setup).any(is_it)).await;
        let setup = self.engine.setup();
        let shown = self.show(Registered::all(&setup).filter(|it| is_it(*it)).collect(), false).await.pop();
        Ok(shown.unwrap_or_else(|| cluster.shown(Connection::default(), 0)))
    }

    pub async fn delete_cluster(&self, caller: &Caller, id: &ClusterId) -> Result<()> {
        let setup = self.engine.setup();
        let existing = reach(&setup, caller, id, Action::Delete)?;
        let (name, data) =
            existing.secret.ok_or_else(|| Error::Precondition("no cluster Secret registers it".into()))?;
        let deed = format!("deleted cluster {}", redact_url(&existing.registration.identity.server));
        self.remove_secret(caller, Known { name, data }, &deed).await?;
        self.await_setup(|setup| setup.cluster_secrets.iter().all(|(other, _)| other != name)).await;
        Ok(())
    }
}
