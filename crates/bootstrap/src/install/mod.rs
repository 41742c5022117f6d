//! What `tiphys install` applies, and what it leaves alone.

mod deployment;
mod roots;

pub use roots::read_roots;
use serde_json::{Value, json};
use tiphys_model::names::API_VERSION;
use tiphys_model::{ObjectExt, is_our_crd};

use crate::key_of;
use crate::object::{full_access, namespace, object};

/// Of the Deployment, its Service and its account.
pub const NAME: &str = "tiphys";
/// The hidden command with which the pod's init container gives sidecars their server.
pub const SHARE_COMMAND: &str = "share-cmp-server";

const SETTINGS: [(&str, &str); 5] = [
    ("ConfigMap", "argocd-cm"),
    ("ConfigMap", "argocd-rbac-cm"),
    ("ConfigMap", "argocd-ssh-known-hosts-cm"),
    ("ConfigMap", "argocd-tls-certs-cm"),
    ("Secret", "argocd-secret"),
];

pub struct Installation {
    pub namespace: String,
    pub image: String,
    /// Further flags of `tiphys serve`. If there are none, those of the live Deployment stay.
    pub serve_flags: Vec<String>,
    /// `None` keeps the count of the live Deployment, or makes one.
    pub replicas: Option<u16>,
    pub definitions: Vec<Value>,
    /// The user's root Applications, and what they need.
    pub roots: Vec<Value>,
}

/// Whose an object is, once it exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Ours, or given to us to apply.
    Applied,
    /// The user's from the moment that it is created.
    Seed,
    /// Ours to upgrade if we defined it.
    Definition,
    /// Ours, but for the flags, replicas and resources that the user has set.
    Controller,
}

pub struct Part {
    pub role: Role,
    pub object: Value,
}

pub enum Decision {
    Create(Value),
    Apply(Value),
    Keep(&'static str),
}

impl Installation {
    /// In the order of applying. The controller comes last, so that it starts with all that it needs.
    pub fn parts(&self) -> Vec<Part> {
        let home = self.namespace.as_str();
        let account = object("v1", "ServiceAccount", home, NAME, json!({"automountServiceAccountToken": false}));
        // Installations in two namespaces must not take the binding from each other.
        let access_name = format!("{NAME}-{home}");
        let access = full_access(&account, "", &access_name, &access_name);
        // Argo CD finds its settings by this label, which keeps the way back open.
        let labelled = || json!({"metadata": {"labels": {"app.kubernetes.io/part-of": "argocd"}}});
        let settings = SETTINGS.map(|(kind, name)| object("v1", kind, home, name, labelled()));
        let is_given = |ours: &Value| self.roots.iter().any(|root| key_of(root) == key_of(ours));
        let seeds = settings.into_iter().chain([default_project(home)]).filter(|seed| !is_given(seed));

        let mut parts = Vec::new();
        let mut add = |role, objects: Vec<Value>| parts.extend(objects.into_iter().map(|object| Part { role, object }));
        add(Role::Seed, vec![namespace(home)]);
        add(Role::Definition, self.definitions.clone());
        add(Role::Applied, [account].into_iter().chain(access).chain([deployment::service(home)]).collect());
        add(Role::Seed, seeds.collect());
        add(Role::Applied, self.roots.clone());
        add(Role::Controller, vec![deployment::deployment(self, &self.serve_flags)]);
        parts
    }

    pub fn decide(&self, part: Part, live: Option<&Value>) -> Decision {
        match (part.role, live) {
            (Role::Seed, None) => Decision::Create(part.object),
            (Role::Seed, Some(_)) => Decision::Keep("it exists"),
            (Role::Definition, Some(live)) if !is_our_crd(live) => Decision::Keep("another program defined it"),
            (Role::Controller, Some(live)) => Decision::Apply(deployment::upgraded(self, live)),
            _ => Decision::Apply(part.object),
        }
    }
}

/// Allows everything, as Argo CD's does.
pub fn default_project(namespace: &str) -> Value {
    let spec = json!({
        "sourceRepos": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    });
    object(API_VERSION, "AppProject", namespace, "default", json!({"spec": spec}))
}

/// Whether the API server serves the kind of this live CRD.
pub fn is_established(definition: &Value) -> bool {
    definition["status"]["conditions"].items().iter().any(|it| it["type"] == "Established" && it["status"] == "True")
}
