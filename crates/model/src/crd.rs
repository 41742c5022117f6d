//! CustomResourceDefinitions, derived from the resource types.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use crate::names::GROUP;
use crate::{AppProject, Application, ApplicationSet};

/// It is inside the schema, so it goes when another program's definition replaces ours.
const SIGNATURE: &str = "Defined by Tiphys";

pub fn is_our_crd(crd: &Value) -> bool {
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["title"] == SIGNATURE
}

pub fn crds() -> Vec<Value> {
    let column = |name, path| json!({"name": name, "type": "string", "jsonPath": path});
    // The server drops a priority of 0, which would make each later apply a change.
    let wide = |name, path| json!({"name": name, "type": "string", "jsonPath": path, "priority": 10});
    let columns = [
        column("Sync Status", ".status.sync.status"),
        column("Health Status", ".status.health.status"),
        wide("Revision", ".status.sync.revision"),
        wide("Project", ".spec.project"),
    ];
    vec![
        crd::<Application>("app", json!({"additionalPrinterColumns": columns})),
        crd::<ApplicationSet>("appset", json!({"subresources": {"status": {}}})),
        crd::<AppProject>("appproj", json!({})),
    ]
}

fn crd<T: JsonSchema>(short_name: &str, mut version: Value) -> Value {
    let kind = T::schema_name();
    let singular = kind.to_lowercase();
    let name = format!("{singular}s.{GROUP}");
    version["name"] = "v1alpha1".into();
    version["served"] = true.into();
    version["storage"] = true.into();
    version["schema"]["openAPIV3Schema"] = structural_schema::<T>();
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": name, "labels": {"app.kubernetes.io/name": name, "app.kubernetes.io/part-of": "argocd"}},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {
                "kind": kind,
                "listKind": format!("{kind}List"),
                "singular": singular,
                "plural": format!("{singular}s"),
                "shortNames": [short_name, format!("{short_name}s")],
            },
            "versions": [version],
        },
    })
}

pub fn structural_schema<T: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft07().for_serialize().with_transform(RecursiveTransform(simplify));
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    schema["title"] = SIGNATURE.into();
    let properties = &mut schema["properties"];
    properties["apiVersion"] = json!({"type": "string"});
    properties["kind"] = json!({"type": "string"});
    properties["metadata"] = json!({"type": "object"});
    // Only the controller writes these, and the API server would otherwise track an owner for each field inside.
    for part in properties["status"]["properties"].as_object_mut().into_iter().flat_map(|parts| parts.values_mut()) {
        if part["type"] == "object" {
            part["x-kubernetes-map-type"] = "atomic".into();
        }
    }
    schema
}

/// Leaves what Kubernetes accepts. With no defaults, enumerations or nulls, it stores what Argo CD's CRDs store.
fn simplify(schema: &mut Schema) {
    if let Some(Value::Array(mut choices)) = schema.remove("anyOf")
        && !choices.is_empty()
        && let Value::Object(present) = choices.swap_remove(0)
    {
        schema.ensure_object().extend(present);
    }
    for keyword in ["default", "enum", "title"] {
        schema.remove(keyword);
    }
    if let Some(first) = schema.get("type").and_then(|types| types.get(0)).cloned() {
        schema.insert("type".into(), first);
    }
}
