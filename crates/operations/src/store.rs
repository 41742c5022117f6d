//! Reads and edits objects on the hub. An edit starts from the stored object, so fields that we do not model survive.

use http::Method;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tiphys_cluster::{Call, Client, encode, watch};
use tiphys_model::names::{API_FIELD_MANAGER, API_VERSION};
use tiphys_model::{ObjectExt, parse_json};

use crate::{Error, Result};

const MOST_CONFLICTS: usize = 10;
/// The parts of an object's metadata that its users write.
const WRITTEN: [&str; 3] = ["labels", "annotations", "finalizers"];

pub(crate) fn collection(plural: &str, namespace: &str) -> String {
    format!("/apis/{API_VERSION}/namespaces/{}/{plural}", encode(namespace))
}

/// A name such as `..` would lead to another path.
pub(crate) fn member(collection: &str, name: &str) -> Result<String> {
    match name.trim_matches('.') {
        "" => Err(Error::invalid("resource name may not be empty")),
        _ => Ok(format!("{collection}/{}", encode(name))),
    }
}

pub fn typed<T: DeserializeOwned>(what: &str, object: &Value) -> Result<T> {
    serde_path_to_error::deserialize(object).map_err(|cause| Error::Invalid(format!("cannot read the {what}: {cause}")))
}

async fn send(hub: &Client, call: &Call) -> Result<Value> {
    let reply = hub.send(call).await?;
    let object = parse_json(&String::from_utf8_lossy(&reply));
    object.map(tidy).map_err(|_| Error::Unavailable("the hub's reply is not JSON".into()))
}

/// An update without `managedFields` leaves them as they are.
fn tidy(mut object: Value) -> Value {
    object.get_mut("metadata").and_then(Value::as_object_mut).and_then(|metadata| metadata.remove("managedFields"));
    object
}

pub(crate) async fn get(hub: &Client, path: &str) -> Result<Value> {
    send(hub, &Call::get(path.into())).await
}

pub(crate) async fn find(hub: &Client, path: &str) -> Result<Option<Value>> {
    match get(hub, path).await {
        Err(Error::NotFound(_)) => Ok(None),
        other => other.map(Some),
    }
}

pub(crate) async fn list(hub: &Client, path: &str) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    watch::list(hub, path, "application/json", |json| objects.extend(parse_json(json).map(tidy))).await?;
    Ok(objects)
}

pub(crate) async fn create(hub: &Client, collection: &str, object: &Value) -> Result<Value> {
    send(hub, &Call::with_body(Method::POST, format!("{collection}?fieldManager={API_FIELD_MANAGER}"), object)).await
}

/// Deletes the very object that was read.
pub(crate) async fn delete(hub: &Client, path: &str, object: &Value) -> Result<Value> {
    let options = json!({"preconditions": {"uid": object["metadata"]["uid"]}});
    send(hub, &Call::with_body(Method::DELETE, path.into(), &options)).await
}

/// Stores what `change` makes of the very version that it is given, and returns the result.
///
/// It is sent whole, since the server's merge would drop the nulls in a source's Helm values.
pub async fn edit<Changed: Future<Output = Result<Value>>>(
    hub: &Client,
    path: &str,
    mut change: impl FnMut(Value) -> Changed,
) -> Result<Value> {
    for _ in 0..MOST_CONFLICTS {
        let stored = get(hub, path).await?;
        let changed = change(stored.clone()).await?;
        if changed == stored {
            return Ok(stored);
        }
        match send(hub, &Call::with_body(Method::PUT, format!("{path}?fieldManager={API_FIELD_MANAGER}"), &changed))
            .await
        {
            Err(Error::Conflict(_)) => {}
            other => return other,
        }
    }
    Err(Error::Conflict("it keeps changing; try again".into()))
}

/// A new object with what a user may write of `given`: no status, operation or owner.
pub(crate) fn authored(kind: &str, namespace: &str, given: &Value) -> Value {
    let metadata = json!({"name": given.name(), "namespace": namespace});
    let mut object = json!({"apiVersion": API_VERSION, "kind": kind, "metadata": metadata});
    rewrite(&mut object, given);
    object
}

/// Gives `object` the spec, labels, annotations and finalizers of `given`.
pub(crate) fn rewrite(object: &mut Value, given: &Value) {
    object["spec"] = given["spec"].clone();
    let Some(metadata) = object["metadata"].as_object_mut() else { return };
    for field in WRITTEN {
        match &given["metadata"][field] {
            Value::Null => metadata.remove(field),
            value => metadata.insert(field.into(), value.clone()),
        };
    }
}

/// Like [`rewrite`], but labels and annotations that `given` lacks stay.
pub(crate) fn overlay(object: &mut Value, given: &Value) {
    let mut merged = given.clone();
    for field in ["labels", "annotations"] {
        let pairs = [&*object, given].map(|from| from["metadata"][field].as_object().cloned().unwrap_or_default());
        let pairs: serde_json::Map<_, _> = pairs.into_iter().flatten().collect();
        merged["metadata"][field] = if pairs.is_empty() { Value::Null } else { pairs.into() };
    }
    rewrite(object, &merged);
}

/// Whether two objects say the same. What is empty, false or null counts as absent.
pub(crate) fn are_alike(a: &Value, b: &Value) -> bool {
    essence(&a["spec"]) == essence(&b["spec"])
        && WRITTEN.iter().all(|field| essence(&a["metadata"][field]) == essence(&b["metadata"][field]))
}

pub(crate) fn essence(value: &Value) -> Option<Value> {
    // In these, an empty value says something: `automated: {}` turns automation on.
    let field = |(name, value): (&String, &Value)| match name.as_str() {
        "automated" if value.is_object() => Some((name.clone(), essence(value).unwrap_or(json!({})))),
        "valuesObject" | "enabled" | "generators" | "revisionHistoryLimit" | "namespaceResourceWhitelist" => {
            Some((name.clone(), value.clone())).filter(|_| !value.is_null())
        }
        _ => Some((name.clone(), essence(value)?)),
    };
    match value {
        Value::Object(fields) => Some(fields.iter().filter_map(field).collect()).filter(|it| *it != json!({})),
        Value::Array(items) if items.is_empty() => None,
        Value::Array(items) => Some(items.iter().map(|item| essence(item).unwrap_or_default()).collect()),
        other => Some(other.clone()).filter(|other| !other.is_null() && other != "" && other != false),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn emptiness_counts_only_where_it_says_something() {
        let alike = |a, b| are_alike(&json!({"spec": a}), &json!({"spec": b}));
        assert!(alike(json!({"project": "a", "syncPolicy": {}, "info": [], "x": null}), json!({"project": "a"})));
        assert!(alike(json!({"automated": {"prune": false}}), json!({"automated": {}})));
        assert!(!alike(json!({"syncPolicy": {"automated": {}}}), json!({})));
        assert!(!alike(json!({"automated": {"enabled": false}}), json!({"automated": {}})));
        assert!(!alike(json!({"valuesObject": {"on": false}}), json!({"valuesObject": {}})));
    }
}
