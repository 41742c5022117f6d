//! The controller's pod, and the Service in front of it.

use serde_json::{Value, json};
use tiphys_model::ObjectExt;

use super::{Installation, NAME, SHARE_COMMAND};
use crate::object::object;

const PORT: u16 = 8080;
/// That of Argo CD's controller. It is not in the Service, since metrics name every Application and need no login.
const METRICS_PORT: u16 = 8082;
/// Argo CD's, which plugin sidecars use too, so that both ends can open the socket.
const USER: u32 = 999;
const CMP_SERVER_FOLDER: &str = "/var/run/argocd";

/// Not `app.kubernetes.io/name`, which a sidecar patch written for Argo CD overwrites.
fn selector() -> Value {
    json!({"tiphys.dev/component": "controller"})
}

fn metadata() -> Value {
    json!({"labels": {"app.kubernetes.io/name": NAME}})
}

fn own_arguments() -> [String; 5] {
    let (web, metrics) = (format!("--listen=0.0.0.0:{PORT}"), format!("--metrics-listen=0.0.0.0:{METRICS_PORT}"));
    ["serve", "--namespace=$(POD_NAMESPACE)", &web, &metrics, "--create-default-project"].map(String::from)
}

pub(super) fn service(namespace: &str) -> Value {
    let spec = json!({"selector": selector(), "ports": [{"name": "web", "port": 443, "targetPort": "web"}]});
    object("v1", "Service", namespace, NAME, json!({"metadata": metadata(), "spec": spec}))
}

pub(super) fn deployment(installation: &Installation, flags: &[String]) -> Value {
    let mut labels = selector();
    labels["app.kubernetes.io/name"] = NAME.into();
    let empty = ["cache", "tmp", "var-files", "plugins"].map(|name| json!({"name": name, "emptyDir": {}}));
    let share = json!({
        "name": SHARE_COMMAND,
        "image": installation.image,
        "args": [SHARE_COMMAND, CMP_SERVER_FOLDER],
        "resources": resources(),
        "securityContext": confinement(),
        "volumeMounts": [{"name": "var-files", "mountPath": CMP_SERVER_FOLDER}],
    });
    let term = json!({"labelSelector": {"matchLabels": selector()}, "topologyKey": "kubernetes.io/hostname"});
    let apart = json!([{"weight": 100, "podAffinityTerm": term}]);
    let pod = json!({
        "serviceAccountName": NAME,
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": apart}},
        "securityContext": {
            "runAsNonRoot": true, "runAsUser": USER, "runAsGroup": USER, "seccompProfile": {"type": "RuntimeDefault"},
        },
        "initContainers": [share],
        "containers": [controller(&installation.image, flags)],
        "volumes": empty.into_iter().chain([token_volume()]).collect::<Value>(),
    });
    let spec = json!({
        "replicas": installation.replicas.unwrap_or(1),
        // One at a time, and the old one first: the others take its clusters, and no spare room is needed.
        "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}},
        "selector": {"matchLabels": selector()},
        "template": {
            "metadata": {"labels": labels, "annotations": {"kubectl.kubernetes.io/default-container": NAME}},
            "spec": pod,
        },
    });
    object("apps/v1", "Deployment", &installation.namespace, NAME, json!({"metadata": metadata(), "spec": spec}))
}

/// The Deployment with the flags, the replicas and the resources that `live` has.
pub(super) fn upgraded(installation: &Installation, live: &Value) -> Value {
    let containers = live["spec"]["template"]["spec"]["containers"].items();
    let ours = containers.iter().find(|container| container["name"] == NAME).unwrap_or(&Value::Null);
    let own = own_arguments();
    let is_own = |word: &str| own.iter().any(|own| own.split('=').next() == word.split('=').next());
    let kept: Vec<String> =
        ours["args"].items().iter().map(Value::text).filter(|it| !is_own(it)).map(From::from).collect();
    let flags = if installation.serve_flags.is_empty() { &kept } else { &installation.serve_flags };
    let mut upgraded = deployment(installation, flags);
    if installation.replicas.is_none() && live["spec"]["replicas"].is_number() {
        upgraded["spec"]["replicas"] = live["spec"]["replicas"].clone();
    }
    if ours["resources"].as_object().is_some_and(|resources| !resources.is_empty()) {
        upgraded["spec"]["template"]["spec"]["containers"][0]["resources"] = ours["resources"].clone();
    }
    upgraded
}

fn controller(image: &str, flags: &[String]) -> Value {
    let scheme = if flags.iter().any(|flag| flag == "--insecure") { "HTTP" } else { "HTTPS" };
    let probe = |period: u32, failures: u32| {
        json!({
            "httpGet": {"path": "/healthz", "port": "web", "scheme": scheme},
            "periodSeconds": period, "timeoutSeconds": 5, "failureThreshold": failures,
        })
    };
    json!({
        "name": NAME,
        "image": image,
        "args": own_arguments().iter().chain(flags).collect::<Vec<_>>(),
        "env": [
            {"name": "POD_NAMESPACE", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}}},
            {"name": "TIPHYS_CACHE", "value": "/var/cache/tiphys"},
        ],
        "ports": [
            {"name": "web", "containerPort": PORT, "protocol": "TCP"},
            {"name": "metrics", "containerPort": METRICS_PORT, "protocol": "TCP"},
        ],
        // /healthz answers only once the hub's state is loaded, which a large hub may take minutes over.
        "startupProbe": probe(2, 300),
        "readinessProbe": probe(10, 3),
        "livenessProbe": probe(30, 5),
        "resources": resources(),
        "securityContext": confinement(),
        "volumeMounts": [
            {"name": "cache", "mountPath": "/var/cache/tiphys"},
            {"name": "tmp", "mountPath": "/tmp"},
            {"name": "plugins", "mountPath": "/home/argocd/cmp-server/plugins"},
            {"name": "token", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": true},
        ],
    })
}

fn resources() -> Value {
    json!({"requests": {"cpu": "50m", "memory": "64Mi"}})
}

fn confinement() -> Value {
    json!({"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}})
}

/// What Kubernetes would mount in every container, plugin sidecars too.
fn token_volume() -> Value {
    let namespace = json!({"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}});
    let sources = json!([
        {"serviceAccountToken": {"path": "token", "expirationSeconds": 3600}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {"downwardAPI": {"items": [namespace]}},
    ]);
    json!({"name": "token", "projected": {"sources": sources}})
}
