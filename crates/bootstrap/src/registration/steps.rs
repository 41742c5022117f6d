//! What becomes of each live object.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tiphys_model::ObjectExt;
use tiphys_model::names::annotation::{LAST_APPLIED, TRACKING_ID};

use super::config::Config;
use super::objects::{CHART, Id};
use crate::key_of;
use crate::object::secret_text;

/// What it holds may be a credential, so it does not print.
pub enum Step {
    Create(Value),
    /// A merge patch, and the dotted names of the fields that it changes.
    Update {
        patch: Value,
        fields: Vec<String>,
    },
    /// We made it, and the configuration no longer calls for it.
    Delete,
    Unchanged,
    /// It is not called for, and is absent or someone else's.
    Unconcerned,
}

impl Config {
    /// Under this name the API server records what this cluster's registration wrote.
    pub fn field_manager(&self) -> String {
        format!("tiphys-cluster/{}", self.name)
    }

    pub fn step(&self, id: Id, wanted: Option<&Value>, live: Option<&Value>) -> Result<Step, String> {
        match (wanted, live) {
            (Some(wanted), None) => Ok(Step::Create(merged(&json!({}), wanted))),
            (Some(wanted), Some(live)) => {
                self.check_claim(live)?;
                Ok(update(wanted, live))
            }
            (None, Some(live)) if self.made(id, live) => check_deletion(live).map(|()| Step::Delete),
            (None, _) => Ok(Step::Unconcerned),
        }
    }

    /// Whether `destroy` removes this live object.
    pub fn owns(&self, id: Id, live: &Value) -> bool {
        self.check_claim(live).is_ok() && (self.calls_for(id) || self.made(id, live))
    }

    /// The clusters `a` and `a-cluster` both want an Application `a-cluster`.
    fn check_claim(&self, live: &Value) -> Result<(), String> {
        let other = live["metadata"]["labels"]["cluster"].as_str().filter(|other| *other != self.name);
        match other.filter(|other| live["kind"] == "Application" && live["spec"]["project"] == *other) {
            Some(other) => Err(format!("{} belongs to the cluster {other:?}; rename one of the two", key_of(live))),
            None => Ok(()),
        }
    }

    /// Whether registration wrote it, by us or by taloscluster, which leaves no mark but the object's shape.
    fn made(&self, id: Id, live: &Value) -> bool {
        let wrote = |manager: &str| live["metadata"]["managedFields"].items().iter().any(|it| it["manager"] == manager);
        let has_its_shape = match id {
            Id::Secret | Id::Project => true,
            Id::Repo => {
                secret_text(live, "project") == self.name && secret_text(live, "name") == self.name.clone() + "-cluster"
            }
            Id::Apps | Id::ClusterApps => {
                live["metadata"]["labels"]["cluster"] == *self.name && live["spec"]["source"]["path"] == CHART
            }
            Id::CinderSecret => self.is_on_openstack() && live["data"]["cloud.conf"].is_string(),
        };
        let is_delivered = live.annotation(TRACKING_ID).is_some()
            || live.annotation("meta.helm.sh/release-name").is_some()
            || live["metadata"]["ownerReferences"].is_array();
        !is_delivered && (wrote(&self.field_manager()) || has_its_shape)
    }
}

/// Registration sets no finalizer. One that somebody added could take the Application's workloads with it.
pub fn check_deletion(live: &Value) -> Result<(), String> {
    match live["metadata"]["finalizers"].items().first().filter(|_| live["kind"] == "Application") {
        Some(finalizer) => Err(format!(
            "{} has the finalizer {finalizer}, so deleting it could delete workloads; remove the finalizer to keep \
             them, or delete the Application yourself",
            key_of(live)
        )),
        None => Ok(()),
    }
}

fn merged(object: &Value, patch: &Value) -> Value {
    let mut object = object.clone();
    json_patch::merge(&mut object, patch);
    object
}

fn update(wanted: &Value, live: &Value) -> Step {
    let mut patch = wanted.clone();
    // A list is replaced whole, and the tokens issued for a role are not ours to revoke.
    for role in patch.pointer_mut("/spec/roles").and_then(Value::as_array_mut).into_iter().flatten() {
        let same = live["spec"]["roles"].items().iter().find(|other| other["name"] == role["name"]);
        if let Some(tokens) = same.and_then(|same| same.get("jwtTokens")) {
            role["jwtTokens"] = tokens.clone();
        }
    }
    let mut fields = Vec::new();
    differences("", &meaning(live.clone()), &meaning(merged(live, &patch)), &mut fields);
    if fields.is_empty() {
        return Step::Unchanged;
    }
    // kubectl's copy of what it last applied would keep the credentials that we replace.
    patch["metadata"]["annotations"][LAST_APPLIED] = Value::Null;
    Step::Update { patch, fields }
}

/// With embedded documents parsed, so that another writer's spacing is no difference.
fn meaning(mut object: Value) -> Value {
    if let Ok(config) = serde_json::from_str::<Value>(&secret_text(&object, "config")) {
        object["data"]["config"] = config;
    }
    if let Some(values) = object.pointer_mut("/spec/source/helm/values")
        && let Ok(parsed) = tiphys_yaml::parse(values.text())
    {
        *values = parsed;
    }
    // Argo CD drops it when it writes an Application back.
    if let Some(Value::Object(automated)) = object.pointer_mut("/spec/syncPolicy/automated") {
        automated.entry("allowEmpty").or_insert(false.into());
    }
    // The API server drops the map when it is empty.
    if object["metadata"]["annotations"].is_null() {
        object["metadata"]["annotations"] = json!({});
    }
    object
}

fn differences(path: &str, before: &Value, after: &Value, found: &mut Vec<String>) {
    match (before, after) {
        (Value::Object(old), Value::Object(new)) => {
            for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                differences(&path, &before[key], &after[key], found);
            }
        }
        _ if before != after => found.push(path.into()),
        _ => {}
    }
}
