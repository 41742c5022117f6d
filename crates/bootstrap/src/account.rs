//! `tiphys cluster add`: an account on a cluster, and the Secret that gives its token to the hub.
//!
//! The names are those of `argocd cluster add`, so either command finds the other's account.

use serde_json::{Value, json};
use tiphys_model::ObjectExt;

use crate::Connection;
use crate::object::{full_access, object, secret_text, typed_secret};

const ACCOUNT_NAME: &str = "kubernetes.io/service-account.name";

pub struct Account {
    pub name: String,
    pub namespace: String,
    /// The only namespaces that it may manage, unless it is empty.
    pub reach: Vec<String>,
}

impl Account {
    pub fn service_account(&self) -> Value {
        object("v1", "ServiceAccount", &self.namespace, &self.name, json!({}))
    }

    pub fn permissions(&self) -> Vec<Value> {
        let (role, binding) = (format!("{}-role", self.name), format!("{}-role-binding", self.name));
        let whole_cluster = self.reach.is_empty().then_some("");
        let places = self.reach.iter().map(String::as_str).chain(whole_cluster);
        places.flat_map(|place| full_access(&self.service_account(), place, &role, &binding)).collect()
    }

    /// Kubernetes fills it with a token that lasts until it is deleted.
    pub fn token_secret(&self) -> Value {
        let fields = json!({
            "type": "kubernetes.io/service-account-token", "metadata": {"annotations": {ACCOUNT_NAME: self.name}},
        });
        object("v1", "Secret", &self.namespace, &format!("{}-long-lived-token", self.name), fields)
    }
}

/// The patch that adds `binding`'s account to the `live` binding of its name, unless it is there.
pub fn joining(binding: &Value, live: &Value) -> Option<Value> {
    let (account, subjects) = (binding["subjects"].get(0)?, live["subjects"].items());
    let mut patch = (!subjects.contains(account)).then(|| binding.clone())?;
    patch["subjects"] = subjects.iter().chain([account]).cloned().collect();
    Some(patch)
}

/// The token in a live [`Account::token_secret`], once it is there.
pub fn token(secret: &Value) -> Option<String> {
    Some(secret_text(secret, "token")).filter(|token| !token.is_empty())
}

/// How a cluster is to be known on the hub.
pub struct Entry {
    pub name: String,
    pub server: String,
    pub project: String,
    pub namespaces: Vec<String>,
    pub labels: Vec<(String, String)>,
    pub annotations: Vec<(String, String)>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Clash {
    #[error("Secret {secret} gives the name {name:?} to another cluster; choose one with --name")]
    Name { secret: String, name: String },
    #[error("Secret {secret} registers this cluster with other values for {fields}; --upsert replaces them")]
    Differs { secret: String, fields: String },
}

impl Entry {
    fn identity(&self) -> [(&str, String); 3] {
        [("name", self.name.clone()), ("project", self.project.clone()), ("namespaces", self.namespaces.join(","))]
    }

    /// Which of the hub's cluster Secrets registers this server already.
    pub fn find<'a>(&self, secrets: &'a [Value], upsert: bool) -> Result<Option<&'a Value>, Clash> {
        let is_this = |secret: &&Value| secret_text(secret, "server").trim().trim_end_matches('/') == self.address();
        let (same, others): (Vec<&Value>, Vec<&Value>) = secrets.iter().partition(is_this);
        if let Some(other) = others.iter().find(|secret| secret_text(secret, "name").trim() == self.name) {
            return Err(Clash::Name { secret: other.name().into(), name: self.name.clone() });
        }
        let Some(&secret) = same.first() else { return Ok(None) };
        let differing = self.identity().into_iter().filter(|(key, wanted)| secret_text(secret, key) != *wanted);
        let fields = differing.map(|(key, _)| key).collect::<Vec<_>>().join(" and ");
        if !upsert && !fields.is_empty() {
            return Err(Clash::Differs { secret: secret.name().into(), fields });
        }
        Ok(Some(secret))
    }

    /// The cluster Secret, as a merge patch: a null removes what an earlier registration had.
    pub fn secret(&self, namespace: &str, existing: Option<&Value>, connection: &Connection) -> Result<Value, String> {
        let name = existing.map_or_else(|| self.secret_name(), |secret| secret.name().into());
        let (identity, config) = (self.identity(), connection.config()?);
        let identity = identity.iter().map(|(key, text)| (*key, text.as_str()));
        let data: Vec<_> = identity.chain([("server", self.address()), ("config", config.as_str())]).collect();
        let mut secret = typed_secret("cluster", namespace, &name, &data);
        for (key, _) in data.iter().filter(|(_, text)| text.is_empty()) {
            secret["data"][key] = Value::Null;
        }
        for (place, pairs) in [("labels", &self.labels), ("annotations", &self.annotations)] {
            for (key, value) in pairs.iter().filter(|(key, _)| key != tiphys_model::names::SECRET_TYPE_LABEL) {
                secret["metadata"][place][key] = value.as_str().into();
            }
        }
        Ok(secret)
    }

    fn address(&self) -> &str {
        self.server.trim_end_matches('/')
    }

    fn secret_name(&self) -> String {
        let place = self.server.split_once("://").map_or("", |(_, place)| place).to_lowercase();
        let words = place.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        ["cluster"].into_iter().chain(words).collect::<Vec<_>>().join("-")
    }
}
