//! The clusters that profiles go to.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tiphys_model::{ObjectExt, Strings};

use crate::names::{CLUSTER_API_GROUP, CLUSTER_GROUP};
use crate::spec::{self, Reference, SveltosClusterSpec};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum ClusterKind {
    #[default]
    Sveltos,
    Capi,
    ArgoCd,
}

impl ClusterKind {
    pub fn object_kind(self) -> &'static str {
        match self {
            Self::Sveltos => "SveltosCluster",
            Self::Capi => "Cluster",
            Self::ArgoCd => "Secret",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClusterId {
    pub namespace: String,
    pub name: String,
    pub kind: ClusterKind,
}

impl ClusterId {
    pub fn reference(&self) -> Reference {
        let api_version = match self.kind {
            ClusterKind::Sveltos => format!("{CLUSTER_GROUP}/v1beta1"),
            ClusterKind::Capi => format!("{CLUSTER_API_GROUP}/v1beta1"),
            ClusterKind::ArgoCd => "v1".into(),
        };
        let (namespace, name) = (self.namespace.clone(), self.name.clone());
        Reference { api_version, kind: self.kind.object_kind().into(), namespace, name }
    }
}

impl fmt::Display for ClusterId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

#[derive(Clone, PartialEq)]
pub struct Cluster {
    pub id: ClusterId,
    pub labels: Strings,
    /// What templates see as `.Cluster`.
    pub object: Value,
    pub is_ready: bool,
    pub is_paused: bool,
    pub is_deleted: bool,
    pub(crate) is_selectable: bool,
}

impl Cluster {
    /// A SveltosCluster, or a Cluster API Cluster.
    pub fn read(mut object: Value) -> Option<Self> {
        let kind = match (object.kind_id().group.as_str(), object["kind"].text()) {
            (CLUSTER_GROUP, "SveltosCluster") => ClusterKind::Sveltos,
            (CLUSTER_API_GROUP, "Cluster") => ClusterKind::Capi,
            _ => return None,
        };
        object["metadata"].as_object_mut()?.retain(|field, _| field != "managedFields" && field != "resourceVersion");
        let status = &object["status"];
        let is_initialized = |it: &Value| it["type"] == "ControlPlaneInitialized" && it["status"] == "True";
        Some(Self {
            id: ClusterId { namespace: object.namespace().into(), name: object.name().into(), kind },
            labels: Strings::deserialize(&object["metadata"]["labels"]).unwrap_or_default(),
            is_ready: match kind {
                ClusterKind::Sveltos => status["ready"] == true,
                _ => {
                    status["initialization"]["controlPlaneInitialized"] == true
                        || status["conditions"].items().iter().any(is_initialized)
                }
            },
            is_paused: object["spec"]["paused"] == true,
            is_deleted: !object["metadata"]["deletionTimestamp"].is_null(),
            is_selectable: true,
            object,
        })
    }

    /// One of Argo CD's cluster Secrets. A project's own is not for ClusterProfiles.
    pub fn registered(cluster: &tiphys_fleet::Cluster, control_namespace: &str) -> Option<Self> {
        let name = if cluster.name.is_empty() { &cluster.server } else { &cluster.name };
        let metadata = json!({
            "name": name, "namespace": control_namespace, "labels": cluster.labels, "annotations": cluster.annotations,
        });
        cluster.project.is_empty().then(|| Self {
            id: ClusterId { namespace: control_namespace.into(), name: name.clone(), kind: ClusterKind::ArgoCd },
            labels: cluster.labels.clone(),
            object: json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "spec": {"server": cluster.server}}),
            is_ready: true,
            is_paused: false,
            is_deleted: false,
            is_selectable: !cluster.labels.is_empty(),
        })
    }

    /// As ApplicationSets see it.
    pub fn for_generators(&self, server: &str) -> tiphys_fleet::Cluster {
        tiphys_fleet::Cluster {
            name: self.id.to_string(),
            server: server.into(),
            project: String::new(),
            labels: self.labels.clone(),
            annotations: Strings::deserialize(&self.object["metadata"]["annotations"]).unwrap_or_default(),
        }
    }

    /// The Secret that holds its kubeconfig, and the key if one is named.
    pub fn kubeconfig_secret(&self) -> Result<(Reference, String), String> {
        let ClusterId { namespace, name, kind } = &self.id;
        let (name, key) = match kind {
            ClusterKind::Sveltos => match spec::read::<SveltosClusterSpec>(&self.object["spec"])? {
                spec if spec.kubeconfig_name.is_empty() => {
                    (format!("{name}-sveltos-kubeconfig"), spec.kubeconfig_key_name)
                }
                spec => (spec.kubeconfig_name, spec.kubeconfig_key_name),
            },
            _ => (format!("{name}-kubeconfig"), "value".into()),
        };
        Ok((Reference::core("Secret", namespace, &name), key))
    }
}
