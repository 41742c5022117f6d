//! A resource tree, in Argo CD's form.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tiphys_model::data::is_default;
use tiphys_model::{
    Health, HealthReport, HealthStatus, KindId, NamedValue, ObjectExt, ObjectKey, ResourceStatus, Strings, Time,
};
use tiphys_plan::{Owner, Seen};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Tree {
    /// Sorted by group, kind, namespace and name.
    pub nodes: Vec<Node>,
    /// What could not be listed, and so may be missing.
    #[serde(skip_serializing_if = "is_default")]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Reference {
    #[serde(skip_serializing_if = "is_default")]
    pub group: String,
    #[serde(skip_serializing_if = "is_default")]
    pub version: String,
    pub kind: String,
    #[serde(skip_serializing_if = "is_default")]
    pub namespace: String,
    pub name: String,
    /// Empty for an object that is not in the cluster.
    #[serde(skip_serializing_if = "is_default")]
    pub uid: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    #[serde(flatten)]
    pub id: Reference,
    /// Its owners, which need not be in the tree.
    #[serde(skip_serializing_if = "is_default")]
    pub parent_refs: Vec<Reference>,
    #[serde(skip_serializing_if = "is_default")]
    pub info: Vec<NamedValue>,
    #[serde(skip_serializing_if = "is_default")]
    pub networking_info: Networking,
    #[serde(skip_serializing_if = "is_default")]
    pub resource_version: String,
    #[serde(skip_serializing_if = "is_default")]
    pub images: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub health: Option<HealthReport>,
    #[serde(skip_serializing_if = "is_default")]
    pub created_at: Option<Time>,
    /// Of a Pod: the default container, the others, and then the init containers.
    #[serde(skip)]
    pub containers: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Networking {
    #[serde(skip_serializing_if = "is_default")]
    pub target_labels: Strings,
    #[serde(skip_serializing_if = "is_default")]
    pub target_refs: Vec<Reference>,
    #[serde(skip_serializing_if = "is_default")]
    pub labels: Strings,
    #[serde(skip_serializing_if = "is_default")]
    pub ingress: Vec<Value>,
    #[serde(rename = "externalURLs", skip_serializing_if = "is_default")]
    pub external_urls: Vec<String>,
}

impl Reference {
    pub fn new(kind: KindId, namespace: &str, name: &str, uid: &str) -> Self {
        let KindId { group, version, kind } = kind;
        Self { group, version, kind, namespace: namespace.into(), name: name.into(), uid: uid.into() }
    }

    pub fn key(&self) -> ObjectKey {
        ObjectKey::new(&self.group, &self.kind, &self.namespace, &self.name)
    }
}

impl Tree {
    /// The node of an object that is in the cluster.
    pub fn live(&self, key: &ObjectKey) -> Option<&Node> {
        self.nodes.iter().find(|node| !node.id.uid.is_empty() && node.id.name == key.name() && node.id.key() == *key)
    }
}

impl Node {
    /// An object that is known only from a status.
    pub fn recorded(resource: &ResourceStatus) -> Self {
        let id = Reference::new(resource.kind_id(), &resource.namespace, &resource.name, "");
        Self { id, health: resource.health.clone(), ..Self::default() }
    }

    pub(super) fn missing(resource: &ResourceStatus) -> Self {
        let health = HealthReport { status: Some(HealthStatus::Missing), ..HealthReport::default() };
        Self { health: Some(health), ..Self::recorded(resource) }
    }

    /// It takes nothing from the object that could be secret.
    pub(super) fn of(object: &Value, health: Option<Health>) -> Self {
        let (seen, namespace) = (Seen::new(object, Owner::Nobody, health), object.namespace());
        let parent = |owner: &Value| Reference {
            version: String::new(),
            ..Reference::new(owner.kind_id(), namespace, owner["name"].text(), owner["uid"].text())
        };
        let mut node = Self {
            id: Reference::new(seen.kind, namespace, object.name(), &seen.uid),
            parent_refs: object["metadata"]["ownerReferences"].items().iter().map(parent).collect(),
            resource_version: seen.resource_version,
            health: seen.health.map(|Health { status, message }| HealthReport {
                status: Some(status),
                message,
                last_transition_time: None,
            }),
            created_at: seen.created,
            ..Self::default()
        };
        node.networking_info.external_urls = seen.links;
        if let Some(revision) = object.annotation("deployment.kubernetes.io/revision") {
            node.tell("Revision", format!("Rev:{revision}"));
        }
        match (node.id.group.as_str(), node.id.kind.as_str()) {
            ("", "Pod") => node.describe_pod(object, seen.images),
            ("", "Service") | ("networking.k8s.io", "Ingress") => node.describe_route(object),
            _ => {}
        }
        node
    }

    fn tell(&mut self, name: &str, value: String) {
        self.info.extend((!value.is_empty()).then(|| NamedValue { name: name.into(), value }));
    }

    fn describe_pod(&mut self, pod: &Value, mut images: Vec<String>) {
        let (spec, statuses) = (&pod["spec"], pod["status"]["containerStatuses"].items());
        let ready = statuses.iter().filter(|status| status["ready"] == true).count();
        let restarts: u64 = statuses.iter().filter_map(|status| status["restartCount"].as_u64()).sum();
        self.tell("Status Reason", pod_state(pod));
        self.tell("Node", spec["nodeName"].text().into());
        self.tell("Containers", format!("{ready}/{}", spec["containers"].items().len()));
        self.tell("Restart Count", if restarts > 0 { restarts.to_string() } else { String::new() });
        images.sort();
        images.dedup();
        self.images = images;
        self.networking_info.labels = Strings::deserialize(&pod["metadata"]["labels"]).unwrap_or_default();
        let containers = spec["containers"].items().iter().chain(spec["initContainers"].items());
        self.containers = containers.map(|container| container["name"].text().into()).collect();
        let default = pod.annotation("kubectl.kubernetes.io/default-container");
        self.containers.sort_by_key(|name| Some(name.as_str()) != default);
    }

    fn describe_route(&mut self, route: &Value) {
        let (spec, networking) = (&route["spec"], &mut self.networking_info);
        networking.target_labels = Strings::deserialize(&spec["selector"]).unwrap_or_default();
        networking.ingress = route["status"]["loadBalancer"]["ingress"].items().into();
        let paths = spec["rules"].items().iter().flat_map(|rule| rule["http"]["paths"].items());
        let backends = paths.map(|path| &path["backend"]).chain([&spec["defaultBackend"]]);
        let mut services: Vec<&str> = backends.filter_map(|backend| backend["service"]["name"].as_str()).collect();
        services.sort_unstable();
        services.dedup();
        let service = |name| Reference::new(KindId::new("", "Service"), route.namespace(), name, "");
        networking.target_refs = services.into_iter().map(service).collect();
    }
}

/// What `kubectl get pods` shows under STATUS.
fn pod_state(pod: &Value) -> String {
    let status = &pod["status"];
    let trouble = |container: &Value| {
        let state = &container["state"];
        let code = || Some(format!("ExitCode:{}", state["terminated"]["exitCode"].as_i64()?));
        state["waiting"]["reason"].as_str().or(state["terminated"]["reason"].as_str()).map(String::from).or_else(code)
    };
    let (first, main) = (status["initContainerStatuses"].items(), status["containerStatuses"].items());
    let is_done = |container: &Value| container["state"]["terminated"]["exitCode"] == 0 || container["ready"] == true;
    let is_over = matches!(status["phase"].text(), "Succeeded" | "Failed");
    if pod["metadata"].get("deletionTimestamp").is_some() && !is_over {
        return "Terminating".into();
    }
    if let Some(at) = first.iter().position(|container| !is_done(container)) {
        let reason = trouble(&first[at]).filter(|reason| reason != "PodInitializing");
        return format!("Init:{}", reason.unwrap_or_else(|| format!("{at}/{}", first.len())));
    }
    let is_running = main.iter().any(|container| container["state"].get("running").is_some());
    let reason = main.iter().filter_map(trouble).find(|reason| !(is_running && reason == "Completed"));
    reason.unwrap_or_else(|| status["reason"].as_str().unwrap_or(status["phase"].text()).into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pods_state_is_its_first_trouble() {
        let state = |status| pod_state(&json!({"metadata": {}, "status": status}));
        let (running, done) = (
            json!({"state": {"running": {}}}),
            json!({"state": {"terminated": {"exitCode": 0, "reason": "Completed"}}}),
        );
        let looping = json!({"state": {"waiting": {"reason": "CrashLoopBackOff"}}});
        assert_eq!(state(json!({"phase": "Pending"})), "Pending");
        assert_eq!(state(json!({"phase": "Failed", "reason": "Evicted"})), "Evicted");
        assert_eq!(state(json!({"phase": "Running", "containerStatuses": [done, running]})), "Running");
        assert_eq!(state(json!({"phase": "Running", "containerStatuses": [running, looping]})), "CrashLoopBackOff");
        assert_eq!(state(json!({"phase": "Pending", "initContainerStatuses": [done, running]})), "Init:1/2");
        assert_eq!(state(json!({"phase": "Pending", "initContainerStatuses": [looping]})), "Init:CrashLoopBackOff");
    }
}
