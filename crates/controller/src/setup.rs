//! The operator's configuration on the hub: settings, projects, repositories and clusters.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use rustc_hash::FxHashMap;
use serde_json::Value;
use tiphys_cluster::{ExecPolicy, Registration};
use tiphys_fleet::Cluster;
use tiphys_health::Checks;
use tiphys_model::names::{IN_CLUSTER_SERVER, SECRET_TYPE_LABEL};
use tiphys_model::{AppProject, Destination, ObjectExt, Source, Strings};
use tiphys_plan::{Project, Settings};
use tiphys_source::{Access, Keyring, RepositorySecret, WebhookSecrets};

use crate::problem::{Cause, Problem};

const SETTINGS: &str = "argocd-cm";
const KNOWN_HOSTS: &str = "argocd-ssh-known-hosts-cm";
const CERTIFICATES: &str = "argocd-tls-certs-cm";
const POLICY: &str = "argocd-rbac-cm";
const SECRET_SETTINGS: &str = "argocd-secret";
pub const SERVER_CERTIFICATE: &str = "argocd-server-tls";

type SecretData = BTreeMap<String, Vec<u8>>;
type Index = FxHashMap<String, Vec<usize>>;
type Rules = Result<Arc<Project>, String>;

#[derive(PartialEq)]
pub(crate) struct Secret {
    kind: String,
    data: SecretData,
    cluster: Option<Cluster>,
    is_shared: bool,
}

pub fn secret_data(secret: &Value) -> SecretData {
    let decode = |(key, value): (&String, &Value)| Some((key.clone(), BASE64_STANDARD.decode(value.text()).ok()?));
    secret["data"].as_object().into_iter().flatten().filter_map(decode).collect()
}

pub(crate) fn read_secret(object: Value) -> Option<Secret> {
    let kind = object["metadata"]["labels"][SECRET_TYPE_LABEL].text();
    let cluster = (kind == "cluster").then(|| Cluster::from_secret(&object));
    let is_shared =
        object["metadata"]["labels"]["app.kubernetes.io/part-of"] == "argocd" || object.name() == SERVER_CERTIFICATE;
    (!kind.is_empty() || is_shared || object.name() == SECRET_SETTINGS).then(|| Secret {
        kind: kind.into(),
        data: secret_data(&object),
        cluster,
        is_shared,
    })
}

pub(crate) fn read_config_map(mut object: Value) -> Option<Strings> {
    let wanted = [SETTINGS, KNOWN_HOSTS, CERTIFICATES, POLICY].contains(&object.name());
    wanted.then(|| serde_json::from_value(object["data"].take()).unwrap_or_default())
}

pub(crate) fn read_project(object: Value) -> Option<AppProject> {
    serde_json::from_value(object).ok()
}

/// One consistent view of it all. Each change makes a new one.
#[derive(Clone)]
pub struct Setup {
    pub settings: Result<Arc<Settings>, String>,
    pub raw_settings: Arc<Strings>,
    pub checks: Arc<Checks>,
    /// Grows whenever the three above change.
    pub settings_version: u64,
    /// `argocd-rbac-cm`'s data.
    pub policy: Arc<Strings>,
    /// `argocd-secret`'s data.
    pub secret_settings: Arc<SecretData>,
    /// The Secrets that settings may refer to, and the server's certificate, by name.
    pub shared_secrets: Arc<BTreeMap<String, SecretData>>,
    pub keyring: Arc<Keyring>,
    pub webhook_secrets: Arc<WebhookSecrets>,
    pub projects: Arc<BTreeMap<String, (AppProject, Rules)>>,
    pub clusters: Arc<Vec<Arc<Registration>>>,
    /// Where in `clusters` those with a given server, and those with a given name, are.
    by_server: Arc<Index>,
    by_name: Arc<Index>,
    /// The same clusters, as generators see them.
    pub fleet: Arc<[Cluster]>,
    /// Those of both that are not from cluster Secrets. They come last.
    pub(crate) others: Arc<Vec<(Cluster, Arc<Registration>)>>,
    /// Each with its name. They are the first of `clusters` and of `fleet`, in the same order.
    pub cluster_secrets: Arc<Vec<(String, SecretData)>>,
    /// Each with its name, and whether it is a template for many repositories.
    pub repository_secrets: Arc<Vec<(String, bool, SecretData)>>,
    pub(crate) trust: Arc<(String, Strings)>,
    project_repositories: Arc<BTreeMap<String, Vec<String>>>,
}

impl Setup {
    /// What a control namespace with these Secrets, ConfigMaps and AppProjects says. Of namesakes, the last counts.
    pub fn from_objects(objects: impl IntoIterator<Item = Value>, exec: &ExecPolicy) -> Self {
        let (mut secrets, mut maps, mut projects) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        for object in objects {
            let name = object.name().to_owned();
            match object["kind"].text() {
                "Secret" => secrets.extend(read_secret(object).map(|secret| (name, secret))),
                "ConfigMap" => maps.extend(read_config_map(object).map(|data| (name, data))),
                _ => projects.extend(read_project(object).map(|project| (name, project))),
            }
        }
        let mut setup = Self::empty();
        setup.set_config_maps(&maps);
        setup.set_secrets(&secrets, exec);
        setup.set_projects(&projects);
        setup
    }

    pub fn empty() -> Self {
        Self {
            settings: Settings::new(&Strings::new()).map(Arc::new),
            raw_settings: Arc::default(),
            checks: Arc::default(),
            settings_version: 0,
            policy: Arc::default(),
            secret_settings: Arc::default(),
            shared_secrets: Arc::default(),
            keyring: Arc::new(Keyring::new(Vec::new(), "", Strings::new())),
            webhook_secrets: Arc::default(),
            projects: Arc::default(),
            clusters: Arc::default(),
            by_server: Arc::default(),
            by_name: Arc::default(),
            fleet: Arc::default(),
            others: Arc::default(),
            cluster_secrets: Arc::default(),
            repository_secrets: Arc::default(),
            trust: Arc::default(),
            project_repositories: Arc::default(),
        }
    }

    pub fn set_settings(&mut self, settings: Strings) {
        if settings == *self.raw_settings {
            return;
        }
        self.settings = Settings::new(&settings).map(Arc::new);
        self.checks = Arc::new(Checks::from_settings(&settings));
        self.raw_settings = Arc::new(settings);
        self.settings_version += 1;
        self.unusable_settings().iter().for_each(|problem| tracing::warn!("{problem}"));
    }

    pub fn unusable_settings(&self) -> Vec<String> {
        let unsupported = self.settings.iter().flat_map(|settings| &settings.unsupported).chain(self.checks.problems());
        unsupported.map(|setting| format!("{SETTINGS}: {setting}")).chain(self.settings.clone().err()).collect()
    }

    pub fn set_config_maps(&mut self, maps: &BTreeMap<String, Strings>) {
        let data = |name| maps.get(name).cloned().unwrap_or_default();
        self.set_settings(data(SETTINGS));
        self.policy = Arc::new(data(POLICY));
        self.trust = Arc::new((data(KNOWN_HOSTS).remove("ssh_known_hosts").unwrap_or_default(), data(CERTIFICATES)));
        self.make_keyring();
    }

    pub(crate) fn set_secrets(&mut self, secrets: &BTreeMap<String, Secret>, exec: &ExecPolicy) {
        let of_kind = |kind| secrets.iter().filter(move |(_, secret)| secret.kind == kind);
        let registrations =
            of_kind("cluster").map(|(name, secret)| Registration::from_secret(name, &secret.data, exec));
        // An unchanged registration keeps its identity, and so its connections and watches.
        let old: BTreeMap<_, _> = self.clusters.iter().map(|old| (&old.identity, old)).collect();
        let reuse = |new: Registration| {
            old.get(&new.identity).filter(|old| ****old == new).map_or_else(|| new.into(), |old| Arc::clone(old))
        };
        let mut clusters: Vec<Arc<Registration>> = registrations.map(reuse).collect();
        if !clusters
            .iter()
            .any(|cluster| cluster.identity.server == IN_CLUSTER_SERVER && cluster.identity.project.is_empty())
        {
            clusters.push(reuse(Registration::in_cluster()));
        }
        self.clusters = Arc::new(clusters);
        self.cluster_secrets =
            Arc::new(of_kind("cluster").map(|(name, secret)| (name.clone(), secret.data.clone())).collect());
        self.fleet = Cluster::and_hub(secrets.values().filter_map(|secret| secret.cluster.clone()).collect()).into();
        let others = std::mem::take(&mut self.others);
        self.set_others(others.to_vec());

        let mut scoped = BTreeMap::<String, Vec<String>>::new();
        for (_, secret) in of_kind("repository") {
            let text =
                |key| secret.data.get(key).map(|value: &Vec<u8>| String::from_utf8_lossy(value).trim().to_owned());
            // A project's own Secret widens its sourceRepos, but never to this machine's disk.
            let is_remote = |url: &String| !(url.starts_with(['/', '.']) || url.to_lowercase().starts_with("file:"));
            if let (Some(project), Some(url)) = (text("project"), text("url").filter(is_remote)) {
                scoped.entry(project).or_default().push(url);
            }
        }
        self.project_repositories = Arc::new(scoped);
        let repositories = of_kind("repository").chain(of_kind("repo-creds"));
        let repositories =
            repositories.map(|(name, secret)| (name.clone(), secret.kind == "repo-creds", secret.data.clone()));
        self.repository_secrets = Arc::new(repositories.collect());
        self.secret_settings =
            Arc::new(secrets.get(SECRET_SETTINGS).map(|secret| secret.data.clone()).unwrap_or_default());
        let shared = secrets.iter().filter(|(_, secret)| secret.is_shared);
        self.shared_secrets = Arc::new(shared.map(|(name, secret)| (name.clone(), secret.data.clone())).collect());
        self.webhook_secrets = Arc::new(WebhookSecrets::from_settings(&self.secret_settings));
        self.make_keyring();
    }

    pub(crate) fn set_others(&mut self, others: Vec<(Cluster, Arc<Registration>)>) {
        let (seen, registrations): (Vec<_>, Vec<_>) = others.iter().cloned().unzip();
        let old = std::mem::replace(&mut self.others, Arc::new(others)).len();
        self.clusters = Arc::new([&self.clusters[..self.clusters.len() - old], &registrations].concat());
        self.fleet = [&self.fleet[..self.fleet.len() - old], &seen].concat().into();
        let (mut by_server, mut by_name) = (Index::default(), Index::default());
        for (place, cluster) in self.clusters.iter().enumerate() {
            by_server.entry(cluster.identity.server.clone()).or_default().push(place);
            by_name.entry(cluster.identity.name.clone()).or_default().push(place);
        }
        (self.by_server, self.by_name) = (by_server.into(), by_name.into());
    }

    pub(crate) fn clusters_at(&self, server: &str) -> impl Iterator<Item = &Arc<Registration>> {
        self.by_server.get(server).into_iter().flatten().map(|place| &self.clusters[*place])
    }

    fn make_keyring(&mut self) {
        let secrets = self.repository_secrets.iter().cloned();
        let secrets = secrets.map(|(name, is_template, data)| RepositorySecret { name, is_template, data });
        self.keyring = Arc::new(Keyring::new(secrets.collect(), &self.trust.0, self.trust.1.clone()));
    }

    pub fn set_projects(&mut self, projects: &BTreeMap<String, AppProject>) {
        let compile = |(name, project): (&String, &AppProject)| {
            let known =
                self.projects.get(name).filter(|(old, _)| old.spec == project.spec).map(|(_, rules)| rules.clone());
            (name.clone(), (project.clone(), known.unwrap_or_else(|| Project::new(project).map(Arc::new))))
        };
        self.projects = Arc::new(projects.iter().map(compile).collect());
    }

    pub fn project(&self, name: &str) -> Result<Arc<Project>, Problem> {
        let missing = || Problem::spec(format!("Application referencing project {name} which does not exist"));
        self.projects.get(name).ok_or_else(missing)?.1.clone().map_err(Problem::spec)
    }

    /// The project's credentials for a source, if it permits that source.
    pub(crate) fn access(self: &Arc<Self>, project: &Arc<Project>, source: &Source) -> Result<Access, Problem> {
        let (setup, rules) = (self.clone(), project.clone());
        let check = move |url: &str| rules.admits_source(url, setup.repositories_of(&rules.name));
        check(&source.repo_url).map_err(Problem::spec)?;
        let access = self.keyring.access(&project.name).limited_to(Arc::new(move |url| check(url).is_ok()));
        let passes = source.helm.as_ref().is_some_and(|helm| helm.pass_credentials);
        Ok(if passes { access.passing_credentials() } else { access })
    }

    pub fn repositories_of(&self, project: &str) -> &[String] {
        self.project_repositories.get(project).map_or(&[], Vec::as_slice)
    }

    /// The project's own Secret comes first and another project's last, so that no tenant can redirect another.
    pub fn cluster(&self, destination: &Destination, project: &str) -> Result<&Arc<Registration>, Problem> {
        let (server, name) = (destination.server.trim_end_matches('/'), &destination.name);
        if server.is_empty() == name.is_empty() {
            return Err(Problem::spec("the destination needs either a server or a name, and not both"));
        }
        let places = if server.is_empty() { self.by_name.get(name) } else { self.by_server.get(server) };
        let named = places.into_iter().flatten().map(|place| &self.clusters[*place]);
        let rank =
            |cluster: &&Arc<Registration>| (cluster.identity.project != project, !cluster.identity.project.is_empty());
        let missing = || {
            Problem::new(
                Cause::NoCluster,
                format!("cluster {:?} is not registered; add its cluster Secret", format!("{server}{name}")),
            )
        };
        let best = named.clone().min_by_key(rank).ok_or_else(missing)?;
        if let Some(other) =
            named.into_iter().find(|other| rank(other) == rank(&best) && other.identity.server != best.identity.server)
        {
            let servers = format!("{} and {}", best.identity.server, other.identity.server);
            return Err(Problem::spec(format!("there are several clusters named {name}: {servers}")));
        }
        if best.identity.server == IN_CLUSTER_SERVER
            && self.settings.as_ref().is_ok_and(|settings| !settings.in_cluster)
        {
            return Err(Problem::spec("the hub is not a destination, since cluster.inClusterEnabled is false"));
        }
        Ok(best)
    }
}
