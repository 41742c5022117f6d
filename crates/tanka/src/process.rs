//! From an evaluated environment to its objects: namespaces, labels, defaults and order.

use serde_json::{Map, Value};
use tiphys_model::{ObjectExt, Strings};

use crate::extract::extract;
use crate::{Environment, Error, Result, Targets};

/// Judged by kind alone, as Tanka does, so a cluster-scoped custom resource does get a namespace.
const WITHOUT_NAMESPACE: &str = "APIService CertificateSigningRequest ClusterRole ClusterRoleBinding ComponentStatus \
    CSIDriver CSINode CustomResourceDefinition MutatingWebhookConfiguration Namespace Node NodeMetrics \
    PersistentVolume PodSecurityPolicy PriorityClass RuntimeClass SelfSubjectAccessReview SelfSubjectRulesReview \
    StorageClass SubjectAccessReview TokenReview ValidatingWebhookConfiguration VolumeAttachment";

/// Other kinds follow, by name.
const KIND_ORDER: &str = "Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget \
    ServiceAccount Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition \
    ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role RoleList RoleBinding RoleBindingList \
    Service DaemonSet Pod ReplicationController ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet Job CronJob \
    Ingress APIService";

/// An environment and the tree that it evaluated to.
pub struct Loaded {
    pub environment: Environment,
    pub(crate) data: Value,
}

impl Loaded {
    /// Takes the objects out, in the order in which Tanka applies them.
    pub fn objects(&mut self, targets: &Targets) -> Result<Vec<Value>> {
        let objects = process(&self.environment, self.data.take(), targets);
        objects.map_err(|error| Error::at(&self.environment.metadata.namespace, error))
    }
}

fn process(environment: &Environment, data: Value, targets: &Targets) -> Result<Vec<Value>> {
    environment.check_version()?;
    let (spec, label) = (&environment.spec, environment.label()?);
    let mut objects = extract(data)?;
    objects.retain(|object| targets.admit(object));
    refuse_environments(objects.iter().filter(|object| object["apiVersion"].text().starts_with("tanka.dev/")))?;
    for object in &mut objects {
        let is_namespaced = match object.annotation("tanka.dev/namespaced") {
            Some(stated) => stated == "true",
            None => !WITHOUT_NAMESPACE.split(' ').any(|kind| object["kind"] == kind),
        };
        let Some(Value::Object(metadata)) = object.get_mut("metadata") else { continue };
        if !spec.namespace.is_empty() {
            if is_namespaced && !metadata.get("namespace").is_some_and(Value::is_string) {
                metadata.insert("namespace".into(), spec.namespace.as_str().into());
            }
            if metadata.get("annotations").is_some_and(|held| held.as_object().is_none_or(Map::is_empty)) {
                metadata.remove("annotations");
            }
        }
        if let Some(label) = &label {
            metadata.entry("labels").or_insert(Value::Null)["tanka.dev/environment"] = label.as_str().into();
        }
        fill(metadata, "annotations", &spec.resource_defaults.annotations);
        fill(metadata, "labels", &spec.resource_defaults.labels);
    }
    objects.sort_by_cached_key(|object| {
        let kind = object["kind"].text();
        let rank = KIND_ORDER.split(' ').position(|known| known == kind).unwrap_or(usize::MAX);
        let generate_name = object["metadata"]["generateName"].text();
        (rank, [kind, object.namespace(), object.name(), generate_name].map(String::from))
    });
    Ok(objects)
}

/// `field` is absent, null or an object, as extraction has checked.
fn fill(metadata: &mut Map<String, Value>, field: &str, defaults: &Strings) {
    for (key, value) in defaults {
        let held = &mut metadata.entry(field).or_insert(Value::Null)[key];
        if held.is_null() {
            *held = value.as_str().into();
        }
    }
}

/// An Environment among the objects most likely means that an inline environment has a `spec.json` beside it.
pub fn refuse_environments<'v>(objects: impl IntoIterator<Item = &'v Value>) -> Result<()> {
    match objects.into_iter().find(|object| object["kind"].text().eq_ignore_ascii_case("Environment")) {
        None => Ok(()),
        Some(object) => Err(Error::new(format!(
            "the Environment {} is among the objects; an environment is either inline or has a spec.json, not both",
            object.name()
        ))),
    }
}
