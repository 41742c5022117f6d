//! Small manifests, and ways to read live objects.

use serde_json::{Value, json};

pub const APPLICATION: &str = "argoproj.io/v1alpha1/Application";
pub const CONFIG_MAP: &str = "v1/ConfigMap";
pub const DEFINITION: &str = "apiextensions.k8s.io/v1/CustomResourceDefinition";
pub const JOB: &str = "batch/v1/Job";
pub const NAMESPACE: &str = "v1/Namespace";

pub const CASCADE: &str = "resources-finalizer.argocd.argoproj.io";
pub const HOOK: &str = "argocd.argoproj.io/hook";
pub const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
pub const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";

/// What a controller makes for logins, some time after its first start.
pub const LOGIN_SECRETS: [&str; 2] = ["argocd-secret", "argocd-initial-admin-secret"];

pub trait Object: Sized {
    /// With a JSON merge patch applied.
    fn with(self, patch: Value) -> Value;
    fn annotation(&self, key: &str) -> Option<&str>;
    fn name(&self) -> &str;

    fn annotated(self, key: &str, value: &str) -> Value {
        self.with(json!({"metadata": {"annotations": {key: value}}}))
    }

    fn labelled(self, key: &str, value: &str) -> Value {
        self.with(json!({"metadata": {"labels": {key: value}}}))
    }

    fn within(self, namespace: &str) -> Value {
        self.with(json!({"metadata": {"namespace": namespace}}))
    }
}

impl Object for Value {
    fn with(mut self, patch: Value) -> Value {
        json_patch::merge(&mut self, &patch);
        self
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"]["annotations"][key].as_str()
    }

    fn name(&self) -> &str {
        self["metadata"]["name"].as_str().unwrap()
    }
}

pub fn object(kind: &str, name: &str) -> Value {
    let (version, kind) = kind.rsplit_once('/').unwrap();
    json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}})
}

pub fn config_map(name: &str) -> Value {
    setting(name, "first")
}

pub fn setting(name: &str, value: &str) -> Value {
    object(CONFIG_MAP, name).with(json!({"data": {"value": value}}))
}

pub fn secret(name: &str, data: Value) -> Value {
    object("v1/Secret", name).with(json!({"stringData": data}))
}

pub fn pod_spec() -> Value {
    json!({"containers": [{"name": "main", "image": "example.com/main"}]})
}

pub fn job(name: &str) -> Value {
    object(JOB, name).with(json!({"spec": {"template": {"spec": pod_spec().with(json!({"restartPolicy": "Never"}))}}}))
}

/// A Deployment or a StatefulSet.
pub fn workload(kind: &str, name: &str) -> Value {
    let labels = json!({"app": name});
    let template = json!({"metadata": {"labels": labels}, "spec": pod_spec()});
    object(&format!("apps/v1/{kind}"), name)
        .with(json!({"spec": {"selector": {"matchLabels": labels}, "template": template}}))
}

/// Defines the kind `Widget` in `group`.
pub fn definition(group: &str) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    object(DEFINITION, &format!("widgets.{group}")).with(json!({"spec": {
        "group": group, "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    }}))
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The message of an Application's condition.
pub fn condition<'a>(application: &'a Value, kind: &str) -> Option<&'a str> {
    items(&application["status"]["conditions"]).iter().find(|it| it["type"] == kind)?["message"].as_str()
}

/// All that an Application says has gone wrong: its conditions, and a failed or retrying sync with its results.
pub fn complaints(application: &Value) -> String {
    let operation = &application["status"]["operationState"];
    let has_failed =
        operation["phase"] == "Failed" || operation["phase"] == "Error" || operation["retryCount"].as_u64() > Some(0);
    let failure = std::iter::once(operation).chain(items(&operation["syncResult"]["resources"])).filter(|_| has_failed);
    let all = items(&application["status"]["conditions"]).iter().chain(failure);
    all.filter_map(|entry| entry["message"].as_str()).collect::<Vec<_>>().join("\n")
}

pub fn is_idle(application: &Value) -> bool {
    let phase = &application["status"]["operationState"]["phase"];
    application["operation"].is_null() && phase != "Running" && phase != "Terminating"
}
