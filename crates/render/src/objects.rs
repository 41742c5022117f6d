//! What makes a value a Kubernetes object. Messages name fields, never their values, which may be a Secret's.

use std::sync::Arc;

use serde_json::Value;
use tiphys_model::ObjectExt;

use crate::{Error, Limits};

/// A rendered value and where it came from.
pub struct Object {
    pub value: Value,
    pub file: Arc<str>,
    /// 0 when unknown.
    pub line: usize,
    /// JSON pointers of the fields that depend on randomness or time.
    pub generated: Vec<String>,
}

impl Object {
    pub(crate) fn new(value: Value, file: impl Into<Arc<str>>, line: usize) -> Self {
        Self { value, file: file.into(), line, generated: Vec::new() }
    }
}

pub(crate) type Sink<'a> = &'a mut dyn FnMut(Object) -> Result<(), Error>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Checks {
    /// For printing what `helm` or `kustomize` would print.
    Kind,
    KindAndMetadata,
}

/// Gives `sink` the object, or each item if it is a list.
pub(crate) fn unpack(mut object: Object, checks: Checks, limits: &Limits, sink: Sink<'_>) -> Result<(), Error> {
    if object.value.is_null() {
        return Ok(());
    }
    if !settle(&mut object.value, limits.nesting) {
        return Err(Error::at(&object.file, object.line, limits.yaml().too_deep()));
    }
    flatten(object, "", checks, sink)
}

/// `place` says which item of which list this is.
fn flatten(mut object: Object, place: &str, checks: Checks, sink: Sink<'_>) -> Result<(), Error> {
    let refuse = |cause| Error::at(&object.file, object.line, format!("{place}{cause}"));
    check_kind(&object.value).map_err(refuse)?;
    let Some(items) = take_items(&mut object.value) else {
        if checks == Checks::KindAndMetadata {
            check_metadata(&object.value).map_err(refuse)?;
        }
        return sink(object);
    };
    for (index, value) in items.into_iter().enumerate() {
        let prefix = format!("/items/{index}/");
        let inside = object.generated.iter().filter_map(|pointer| pointer.strip_prefix(&prefix));
        let generated = inside.map(|pointer| format!("/{pointer}")).collect();
        let item = Object { value, file: object.file.clone(), line: object.line, generated };
        flatten(item, &format!("{place}items[{index}]: "), checks, sink)?;
    }
    Ok(())
}

/// Kubernetes takes anything with an `items` array for a list, whatever its kind.
fn take_items(value: &mut Value) -> Option<Vec<Value>> {
    let has_body = value.get("spec").is_some() || value.get("status").is_some();
    match value.get_mut("items")? {
        Value::Array(items) => Some(std::mem::take(items)),
        Value::Null if !has_body => Some(Vec::new()),
        _ => None,
    }
}

/// Makes whole floats integers, as a trip through Go does. False if `value` has more than `levels` of nesting.
fn settle(value: &mut Value, levels: usize) -> bool {
    match value {
        Value::Array(items) => levels > 0 && items.iter_mut().all(|item| settle(item, levels - 1)),
        Value::Object(fields) => levels > 0 && fields.values_mut().all(|field| settle(field, levels - 1)),
        Value::Number(number) if number.is_f64() => {
            *value = number.as_f64().and_then(tiphys_yaml::float_value).unwrap_or_default();
            true
        }
        _ => true,
    }
}

fn check_kind(value: &Value) -> Result<(), String> {
    if !value.is_object() {
        return Err(format!("expected a Kubernetes object, found {}", describe(value)));
    }
    if text_field(value, "kind", "")?.is_empty() {
        return Err("this object has no kind".into());
    }
    Ok(())
}

fn check_metadata(value: &Value) -> Result<(), String> {
    let (kind, metadata) = (value["kind"].text(), &value["metadata"]);
    if text_field(value, "apiVersion", "")?.is_empty() {
        return Err(format!("this {kind} has no apiVersion"));
    }
    check_mapping(metadata, "metadata")?;
    text_field(metadata, "namespace", "metadata.")?;
    if text_field(metadata, "name", "metadata.")?.is_empty() && metadata["generateName"].text().is_empty() {
        return Err(format!("this {kind} has no metadata.name"));
    }
    for (field, path) in [("labels", "metadata.labels."), ("annotations", "metadata.annotations.")] {
        check_mapping(&metadata[field], path.trim_end_matches('.'))?;
        for key in metadata[field].as_object().into_iter().flat_map(|entries| entries.keys()) {
            text_field(&metadata[field], key, path).map_err(|cause| format!("{kind} {}: {cause}", value.name()))?;
        }
    }
    Ok(())
}

/// An absent field is empty.
fn text_field<'a>(owner: &'a Value, name: &str, path: &str) -> Result<&'a str, String> {
    match &owner[name] {
        Value::Null => Ok(""),
        Value::String(text) => Ok(text),
        other => Err(format!("{path}{name} is {}, not a string; put it in quotes", describe(other))),
    }
}

fn check_mapping(value: &Value, path: &str) -> Result<(), String> {
    if value.is_object() || value.is_null() {
        Ok(())
    } else {
        Err(format!("{path} is {}, not a mapping", describe(value)))
    }
}

fn describe(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "a mapping",
    }
}
