//! What client-side apply lets pass, and server-side apply refuses. Charts are full of both.

use serde_json::{Value, json};
use tiphys_model::{ObjectExt, ObjectKey};

/// In Helm values, a null removes a chart's default.
const FREE_FORM: [&str; 2] = ["values", "valuesObject"];
const POD_SPECS: [&str; 3] = ["/spec", "/spec/template/spec", "/spec/jobTemplate/spec/template/spec"];

pub(crate) fn forgive(key: &ObjectKey, object: &mut Value) {
    if key.group().contains('.') && !key.is_crd() {
        drop_nulls(object);
    }
    collapse_variables(object);
}

/// A JSON patch that must come before the apply, when a workload leaves its rolling update. Server-side apply would keep
/// the server's defaults for it, which no other strategy allows.
pub fn strategy_change(desired: &Value, live: &Value) -> Option<Value> {
    let leaves = |field: &&str| {
        let (new, old) = (&desired["spec"][field], &live["spec"][field]);
        matches!(new["type"].text(), "Recreate" | "OnDelete")
            && new["rollingUpdate"].is_null()
            && old["type"] == "RollingUpdate"
    };
    let field =
        ["strategy", "updateStrategy"].into_iter().find(leaves).filter(|_| desired["apiVersion"] == "apps/v1")?;
    Some(json!([{"op": "replace", "path": format!("/spec/{field}"), "value": desired["spec"][field]}]))
}

/// Removes the fields that a refusal names as unknown, as `Validate=false` asks. Returns whether there were any.
pub fn drop_unknown_fields(object: &mut Value, refusal: &str) -> bool {
    let named = refusal.lines().filter_map(|line| line.strip_suffix(": field not declared in schema"));
    let paths = named.map(|line| line.rsplit_once("): ").map_or(line, |(_, path)| path).trim());
    paths.filter(|path| drop_field(object, path)).count() > 0
}

/// `path` reads like `.spec.containers[name="web"].colour`. What one item of a list cannot have, none can.
fn drop_field(value: &mut Value, path: &str) -> bool {
    match (value, path.strip_prefix('.')) {
        (Value::Object(fields), Some(rest)) => {
            let inside = |(name, inner): (&String, &mut Value)| {
                rest.strip_prefix(name).is_some_and(|rest| drop_field(inner, rest))
            };
            fields.remove(rest).is_some() || fields.iter_mut().any(inside)
        }
        (Value::Array(items), None) => {
            let rest = path.find("].").map_or("", |end| &path[end + 1..]);
            items.iter_mut().map(|item| drop_field(item, rest)).filter(|dropped| *dropped).count() > 0
        }
        _ => false,
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            let inner = fields.iter_mut().filter(|(name, _)| !FREE_FORM.contains(&name.as_str()));
            inner.for_each(|(_, value)| drop_nulls(value));
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// Drops each environment variable that a later one of the same name hides from the container. Done to live objects
/// too, so that one which Argo CD created with both is in sync.
pub fn collapse_variables(object: &mut Value) {
    if !matches!(object["apiVersion"].text(), "v1" | "apps/v1" | "batch/v1") {
        return;
    }
    for pod in POD_SPECS {
        let lists = object.pointer_mut(pod).and_then(Value::as_object_mut).into_iter().flatten();
        let lists = lists.filter(|(name, _)| matches!(name.as_str(), "containers" | "initContainers"));
        let containers = lists.filter_map(|(_, list)| list.as_array_mut()).flatten();
        containers.filter_map(|container| container.get_mut("env")?.as_array_mut()).for_each(collapse);
    }
}

fn collapse(variables: &mut Vec<Value>) {
    let last: std::collections::HashMap<String, usize> =
        variables.iter().enumerate().map(|(index, variable)| (variable["name"].text().into(), index)).collect();
    if last.len() == variables.len() {
        return;
    }
    let is_hidden = |(index, variable): (usize, &Value)| {
        let name = variable["name"].text();
        let reference = format!("$({name})");
        let readers = &variables[index + 1..=last.get(name).copied().unwrap_or(index)];
        !readers.is_empty() && !readers.iter().any(|later| later["value"].text().contains(&reference))
    };
    let mut hidden = variables.iter().enumerate().map(is_hidden).collect::<Vec<_>>().into_iter();
    variables.retain(|_| hidden.next() != Some(true));
}
