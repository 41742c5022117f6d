//! The objects that register a cluster.
//!
//! Each is a merge patch. A null marks a field that is ours and must be absent, so it is removed whoever wrote it.

use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tiphys_model::names::{API_VERSION, IN_CLUSTER_SERVER};

use super::config::{Config, Facts, OpenStack};
use super::values;
use crate::object::{namespace, object, secret, typed_secret};

const CINDER_NAMESPACE: &str = "cinder-csi";
const RANCHER_ID: &str = "rancher.cattle.io/cluster-id";
pub(super) const CHART: &str = "charts/apps";

/// In the order of writing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Id {
    CinderSecret,
    Secret,
    Project,
    Repo,
    Apps,
    ClusterApps,
}

impl Id {
    pub const WRITING: [Self; 6] =
        [Self::CinderSecret, Self::Secret, Self::Project, Self::Repo, Self::Apps, Self::ClusterApps];
    /// Applications go before their project, and the project before the Secrets that belong to it.
    pub const DELETING: [Self; 6] =
        [Self::CinderSecret, Self::Apps, Self::ClusterApps, Self::Project, Self::Secret, Self::Repo];

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::CinderSecret => "cinder-secret",
            Self::Secret => "secret",
            Self::Project => "project",
            Self::Repo => "repo",
            Self::Apps => "apps",
            Self::ClusterApps => "cluster-apps",
        }
    }

    /// Otherwise it is on the registered cluster.
    pub fn is_on_hub(self) -> bool {
        self != Self::CinderSecret
    }
}

/// The objects that the configuration calls for. They hold credentials, so they do not print.
pub struct Rendered(Vec<(Id, Value)>);

impl Rendered {
    pub fn get(&self, id: Id) -> Option<&Value> {
        self.0.iter().find(|(candidate, _)| *candidate == id).map(|(_, object)| object)
    }
}

pub fn cinder_namespace() -> Value {
    namespace(CINDER_NAMESPACE)
}

impl Config {
    pub fn calls_for(&self, id: Id) -> bool {
        match id {
            Id::Secret | Id::Project => true,
            Id::Repo | Id::Apps | Id::ClusterApps => self.repositories.is_some(),
            Id::CinderSecret => self.repositories.is_some() && self.enables("cinder"),
        }
    }

    /// The object's kind, namespace and name alone. `home` is the hub's control namespace.
    pub fn address(&self, id: Id, home: &str) -> Value {
        let name = &self.name;
        let (version, kind, namespace, name) = match id {
            Id::CinderSecret => ("v1", "Secret", CINDER_NAMESPACE, "cinder-csi-cloud-config".into()),
            Id::Secret => ("v1", "Secret", home, format!("argocd-{name}-secret")),
            Id::Project => (API_VERSION, "AppProject", home, name.clone()),
            Id::Repo => ("v1", "Secret", home, format!("repo-{name}")),
            Id::Apps => (API_VERSION, "Application", home, name.clone()),
            Id::ClusterApps => (API_VERSION, "Application", home, format!("{name}-cluster")),
        };
        object(version, kind, namespace, &name, json!({}))
    }

    /// Fails if a cluster Secret cannot hold the connection.
    pub fn render(&self, facts: &Facts, home: &str) -> Result<Rendered, String> {
        let (name, server) = (self.name.as_str(), facts.connection.server());
        let data = [("name", name), ("server", server), ("config", &facts.connection.config()?)];
        let mut cluster = typed_secret("cluster", "", "", &data);
        cluster["metadata"]["annotations"] = json!({RANCHER_ID: facts.rancher_id});
        let mut objects = vec![(Id::Secret, cluster), (Id::Project, self.project(server, home))];
        if let Some(repositories) = &self.repositories {
            let data = [
                ("project", name),
                ("name", &format!("{name}-cluster")),
                ("url", &repositories.own),
                ("type", "git"),
                ("username", &repositories.username),
                ("password", repositories.token.expose_secret()),
            ];
            let infrastructure = values::infrastructure(self, facts);
            objects.extend([
                (Id::Repo, typed_secret("repository", "", "", &data)),
                (Id::Apps, self.application(name, &repositories.own, &json!({"cluster": name}), home)),
                (Id::ClusterApps, self.application("infrastructure", &repositories.infra, &infrastructure, home)),
            ]);
        }
        if let Some(openstack) = self.openstack.as_ref().filter(|_| self.calls_for(Id::CinderSecret)) {
            objects.push((Id::CinderSecret, secret("", "", &[("cloud.conf", &cloud_conf(openstack))])));
        }
        for (id, object) in &mut objects {
            json_patch::merge(object, &self.address(*id, home));
        }
        Ok(Rendered(objects))
    }

    fn project(&self, server: &str, home: &str) -> Value {
        let name = &self.name;
        let role = |role: &str, description: &str, action: &str, groups: &[String]| {
            let mut role = json!({
                "name": role,
                "description": format!("{description} privileges to {name}"),
                "policies": [format!("p, proj:{name}:{role}, applications, {action}, {name}/*, allow")],
            });
            if !groups.is_empty() {
                role["groups"] = groups.into();
            }
            role
        };
        json!({"spec": {
            "description": format!("{name} cluster"),
            "sourceRepos": ["*"],
            "destinations": [{"server": server, "namespace": "*"}, {"server": IN_CLUSTER_SERVER, "namespace": home}],
            "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
            "roles": [role("admin", "Admin", "*", &self.admins), role("user", "Read-only", "get", &self.users)],
        }})
    }

    fn application(&self, label: &str, url: &str, values: &Value, home: &str) -> Value {
        let automated = json!({"prune": true, "selfHeal": true, "allowEmpty": false, "enabled": null});
        json!({
            "metadata": {"labels": {"cluster": self.name, "app": label}},
            "spec": {
                "project": self.name,
                "destination": {"server": IN_CLUSTER_SERVER, "namespace": home, "name": null},
                "source": {
                    "repoURL": url, "path": CHART, "targetRevision": "HEAD",
                    // The nulls are what would take the place of ours.
                    "helm": {
                        "version": "v3", "releaseName": self.name, "values": values::text(values),
                        "valuesObject": null,
                    },
                },
                "sources": null,
                "syncPolicy": {"syncOptions": ["CreateNamespace=true"], "automated": self.automated.then_some(automated)},
            },
        })
    }
}

fn cloud_conf(openstack: &OpenStack) -> String {
    let settings = [
        ("auth-url", openstack.url.as_str()),
        ("region", &openstack.region),
        ("application-credential-id", openstack.credential_id.expose_secret()),
        ("application-credential-secret", openstack.credential_secret.expose_secret()),
    ];
    format!("[Global]\n{}", settings.map(|(key, text)| format!("{key}={}", conf_value(text))).join("\n"))
}

/// The driver reads Git's configuration syntax, where a bare `#` or `;` starts a comment.
fn conf_value(text: &str) -> String {
    if !text.contains(|letter: char| letter.is_whitespace() || "#;\"\\".contains(letter)) {
        return text.into();
    }
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\t', "\\t"))
}
