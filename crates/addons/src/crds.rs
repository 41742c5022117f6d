//! CustomResourceDefinitions, derived from the resource types.

use schemars::JsonSchema;
use serde_json::{Value, json};
use tiphys_model::structural_schema;

use crate::names::{CLUSTER_GROUP, CONFIG_GROUP, EXTENSION_GROUP};
use crate::spec::{JsonnetSourceSpec, ProfileSpec, SveltosClusterSpec};
use crate::status::{JsonnetSourceStatus, ProfileStatus, SummarySpec, SummaryStatus, SveltosClusterStatus};

const KEEP_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Resource<Spec, Status> {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    spec: Option<Spec>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
}

pub fn crds() -> Vec<Value> {
    let column = |name, path| json!({"name": name, "type": "string", "jsonPath": path});
    let failure = column("Failure", ".status.failureMessage");
    let mut profile = version::<ProfileSpec, ProfileStatus>(std::slice::from_ref(&failure));
    // With no type it holds both versions' selectors, so nothing needs converting.
    let selector = &mut profile["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["clusterSelector"];
    selector.as_object_mut().and_then(|schema| schema.remove("type"));
    let cluster = [column("Ready", ".status.ready"), column("Version", ".status.version"), failure.clone()];
    let mut summary = version::<SummarySpec, SummaryStatus>(&[
        column("State", ".status.state"),
        column("Message", ".status.message"),
    ]);
    // Only the controller writes it, whole.
    summary.as_object_mut().and_then(|version| version.remove("subresources"));
    vec![
        crd(CONFIG_GROUP, "ClusterProfile", "Cluster", &profile),
        crd(CONFIG_GROUP, "Profile", "Namespaced", &profile),
        crd(CONFIG_GROUP, "ClusterSummary", "Namespaced", &summary),
        crd(
            CLUSTER_GROUP,
            "SveltosCluster",
            "Namespaced",
            &version::<SveltosClusterSpec, SveltosClusterStatus>(&cluster),
        ),
        crd(
            EXTENSION_GROUP,
            "JsonnetSource",
            "Namespaced",
            &version::<JsonnetSourceSpec, JsonnetSourceStatus>(&[failure]),
        ),
    ]
}

fn version<Spec: JsonSchema, Status: JsonSchema>(columns: &[Value]) -> Value {
    let mut schema = structural_schema::<Resource<Spec, Status>>();
    keep_unknown_fields(&mut schema["properties"]["spec"]);
    json!({
        "served": true,
        "schema": {"openAPIV3Schema": schema},
        "subresources": {"status": {}},
        "additionalPrinterColumns": columns,
    })
}

/// The API server would drop them in silence, and the controller must see them to refuse them.
fn keep_unknown_fields(schema: &mut Value) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().for_each(keep_unknown_fields);
        schema[KEEP_UNKNOWN] = true.into();
    }
    if let Some(items) = schema.get_mut("items") {
        keep_unknown_fields(items);
    }
}

fn crd(group: &str, kind: &str, scope: &str, version: &Value) -> Value {
    let singular = kind.to_lowercase();
    let plural = singular.strip_suffix('y').map_or_else(|| format!("{singular}s"), |stem| format!("{stem}ies"));
    let versions = ["v1alpha1", "v1beta1"].map(|name| {
        let mut version = version.clone();
        (version["name"], version["storage"]) = (name.into(), (name == "v1beta1").into());
        version
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "listKind": format!("{kind}List"), "singular": singular, "plural": plural},
            "versions": versions,
        },
    })
}
