//! The file that `--clusters` reads and `tiphys cluster list` writes: what a preview needs of each cluster.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tiphys_cluster::Discovery;
use tiphys_fleet::Cluster;
use tiphys_model::names::{IN_CLUSTER_SERVER, SECRET_TYPE_LABEL};
use tiphys_model::{KindId, ObjectExt, Strings};
use tiphys_render::Capabilities;

/// It has no field for credentials.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Description {
    pub name: String,
    pub server: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub project: String,
    #[serde(skip_serializing_if = "Strings::is_empty")]
    pub labels: Strings,
    #[serde(skip_serializing_if = "Strings::is_empty")]
    pub annotations: Strings,
    /// The only namespaces that may be written, unless it is empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cluster_resources: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// `group/version` and `group/version/Kind`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub apis: Vec<String>,
    /// Those kinds of `apis` that have no namespace, as `group/version/Kind`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cluster_scoped: Vec<String>,
}

/// What renders and placement ask of a cluster.
pub(crate) struct Facts {
    pub capabilities: Arc<Capabilities>,
    /// By group and kind.
    pub namespaced: FxHashMap<(String, String), bool>,
}

impl From<Cluster> for Description {
    fn from(Cluster { name, server, project, labels, annotations }: Cluster) -> Self {
        Self { name, server, project, labels, annotations, ..Self::default() }
    }
}

impl Description {
    pub(crate) fn learn(&mut self, discovery: &Discovery) {
        let unscoped = discovery.preferred().filter(|resource| !resource.namespaced);
        self.cluster_scoped = unscoped.map(|it| format!("{}/{}", it.kind.api_version(), it.kind.kind)).collect();
        self.apis = discovery.api_versions().into_iter().collect();
        self.version.clone_from(&discovery.version);
    }

    pub(crate) fn facts(&self) -> Option<Arc<Facts>> {
        let kind = |api: &String| {
            let (version, kind) = api.rsplit_once('/').filter(|(_, kind)| kind.starts_with(char::is_uppercase))?;
            Some((KindId::new(version, kind).group, kind.to_owned()))
        };
        // A list of APIs alone does not say which are namespaced.
        let all =
            self.apis.iter().filter(|_| !self.cluster_scoped.is_empty()).filter_map(kind).map(|kind| (kind, true));
        let namespaced = all.chain(self.cluster_scoped.iter().filter_map(kind).map(|kind| (kind, false))).collect();
        let capabilities =
            Arc::new(Capabilities { kube_version: self.version.clone(), api_versions: self.apis.iter().collect() });
        (!self.version.is_empty() || !self.apis.is_empty()).then(|| Arc::new(Facts { capabilities, namespaced }))
    }

    /// The cluster Secret that says the same. The hub, unless it has labels, has none.
    pub(crate) fn secret(&self) -> Option<Value> {
        let mut labels = self.labels.clone();
        labels.insert(SECRET_TYPE_LABEL.into(), "cluster".into());
        let (namespaces, cluster_resources) = (self.namespaces.join(","), self.cluster_resources.to_string());
        let data = [
            ("name", &self.name),
            ("server", &self.server),
            ("project", &self.project),
            ("namespaces", &namespaces),
            ("clusterResources", &cluster_resources),
        ];
        let data: Value = data.into_iter().map(|(key, value)| (key, BASE64_STANDARD.encode(value))).collect();
        let name = format!("{} {} {}", self.name, self.server, self.project);
        let metadata = json!({"name": name, "labels": labels, "annotations": self.annotations});
        let is_plain_hub = self.server == IN_CLUSTER_SERVER && self.labels.is_empty() && self.name == "in-cluster";
        (!is_plain_hub).then(|| json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}))
    }
}

/// Reads descriptions or cluster Secrets, in lists or in documents of their own.
pub fn parse(file: &str, text: &str) -> anyhow::Result<Vec<Description>> {
    let documents = match tiphys_yaml::parse_all(text) {
        Ok(documents) => documents,
        Err(error) => bail!("{file}:{}:{}: {}", error.line, error.column, error.cause),
    };
    ensure!(documents.iter().any(|document| !document.value.is_null()), "{file} is empty; for no clusters, write []");
    let mut clusters = Vec::new();
    for document in &documents {
        let items = match &document.value {
            Value::Null => &[],
            Value::Array(items) => &items[..],
            list if list["kind"].text().ends_with("List") => list["items"].items(),
            one => std::slice::from_ref(one),
        };
        for (index, item) in items.iter().enumerate() {
            clusters.push(read(item).with_context(|| format!("{file}:{}: cluster {}", document.line, index + 1))?);
        }
    }
    Ok(clusters)
}

fn read(item: &Value) -> anyhow::Result<Description> {
    let mut cluster: Description = match item["kind"].text() {
        "Secret" => Cluster::from_secret(item).into(),
        _ => {
            let mut item = item.clone();
            item.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
            serde_path_to_error::deserialize(item)?
        }
    };
    cluster.server = cluster.server.trim_end_matches('/').into();
    ensure!(!cluster.server.is_empty(), "it needs a server");
    Ok(cluster)
}
