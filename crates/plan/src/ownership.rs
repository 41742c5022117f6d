//! Who owns which field, as `managedFields` and `last-applied-configuration` record it.

use serde_json::{Value, json};
use tiphys_model::ObjectExt;
use tiphys_model::names::{FIELD_MANAGER, annotation};

use crate::path::{self, Path, Segment};

/// The manager of `kubectl apply`, whose fields pass to us unless the Application names another.
pub const KUBECTL_MANAGER: &str = "kubectl-client-side-apply";

pub(crate) fn entries(live: &Value) -> &[Value] {
    live["metadata"]["managedFields"].items()
}

fn is_entry(entry: &Value, manager: &str, operation: &str) -> bool {
    entry["manager"] == manager && entry["operation"] == operation && entry.get("subresource").is_none()
}

/// Our server-side apply entry.
pub(crate) fn applied(live: &Value) -> Option<&Value> {
    entries(live).iter().find(|entry| is_entry(entry, FIELD_MANAGER, "Apply"))
}

/// What Argo CD left when it applied client-side, until our first write takes it over.
pub(crate) fn legacy(live: &Value) -> Option<&Value> {
    live.annotation(annotation::LAST_APPLIED)?;
    entries(live).iter().find(|entry| is_entry(entry, FIELD_MANAGER, "Update"))
}

/// The index of the list item that a `k:` or `v:` name stands for. A key field that an item leaves to its default fits.
pub(crate) fn find_item(name: &str, items: &[Value]) -> Option<usize> {
    let wanted: Value = serde_json::from_str(name.get(2..)?).ok()?;
    let Some(key) = wanted.as_object().filter(|_| name.starts_with("k:")) else {
        return items.iter().position(|item| *item == wanted);
    };
    let exact = |item: &Value| key.iter().all(|(field, value)| item[field] == *value);
    let defaulted = |item: &Value| {
        key.iter().all(|(field, value)| item[field] == *value || item[field].is_null())
            && key.keys().any(|field| !item[field].is_null())
    };
    items.iter().position(exact).or_else(|| items.iter().position(defaulted))
}

/// The members of a field set, each with its place in `value` if it has one.
pub(crate) fn members<'a>(set: &'a Value, value: &'a Value) -> impl Iterator<Item = (Option<Segment>, &'a Value)> {
    let named = set.as_object().into_iter().flatten().filter(|(name, _)| *name != ".");
    named.map(|(name, inner)| match name.strip_prefix("f:") {
        Some(field) => (value.get(field).map(|_| Segment::Field(field.into())), inner),
        None => (find_item(name, value.items()).map(Segment::Index), inner),
    })
}

/// The places of `object` that a field set owns outright.
pub(crate) fn places(set: &Value, object: &Value) -> Vec<Path> {
    let mut found = Vec::new();
    for (segment, inner) in members(set, object) {
        let Some(segment) = segment else { continue };
        if inner.as_object().is_some_and(|fields| fields.is_empty()) {
            found.push(vec![segment]);
        } else if let Some(value) = segment.within(object) {
            found.extend(places(inner, value).into_iter().map(|rest| [vec![segment.clone()], rest].concat()));
        }
    }
    found
}

/// The places of `live` that Argo CD applied client-side and `desired` no longer has.
pub(crate) fn abandoned(desired: &Value, live: &Value) -> Vec<Path> {
    let text = legacy(live).and_then(|_| live.annotation(annotation::LAST_APPLIED));
    let Some(mut last) = text.and_then(|text| serde_json::from_str::<Value>(text).ok()).filter(Value::is_object) else {
        return Vec::new();
    };
    if live["kind"] == "Secret" {
        let names = ["data", "stringData"].iter().flat_map(|field| last[field].as_object().into_iter().flatten());
        last["data"] = names.map(|(name, value)| (name.clone(), value.clone())).collect();
    }
    last["status"] = Value::Null;
    let mut found = Vec::new();
    collect_abandoned(&last, desired, live, &mut Vec::new(), &mut found);
    let server_field = |place: &Path| matches!(&place[..], [Segment::Field(a), Segment::Field(b)] if a == "metadata" && !matches!(b.as_str(), "finalizers" | "ownerReferences"));
    found.retain(|place| !server_field(place));
    found
}

fn collect_abandoned(last: &Value, desired: &Value, live: &Value, here: &mut Path, found: &mut Vec<Path>) {
    let mut descend = |segment, last: &Value, desired: &Value, live: &Value| {
        here.push(segment);
        let is_item = matches!(here.last(), Some(Segment::Index(_)));
        // Others may have added to a map, so one that is gone from the source is abandoned field by field.
        if desired.is_null() && (is_item || last.as_object().is_none_or(|fields| fields.is_empty() && last == live)) {
            found.push(here.clone());
        } else {
            collect_abandoned(last, desired, live, here, found);
        }
        here.pop();
    };
    for (name, value) in last.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        if let Some(live) = live.get(name) {
            descend(Segment::Field(name.clone()), value, &desired[name], live);
        }
    }
    for (index, item) in last.items().iter().enumerate() {
        if let Some(at) = path::matching_item(item, index, live) {
            let kept = path::matching_item(item, index, desired).map_or(&Value::Null, |at| &desired[at]);
            descend(Segment::Index(at), item, kept, &live[at]);
        }
    }
}

/// Whether a write must first [`migrate`], or leave behind fields that the source has dropped.
pub fn has_abandoned_fields(desired: &Value, live: &Value) -> bool {
    !abandoned(desired, live).is_empty()
}

/// Why an object's fields pass to our server-side apply entry.
#[derive(Clone, Copy)]
pub enum Inheritance<'a> {
    /// They were applied client-side: by Argo CD, or by this other manager.
    ClientSide(Option<&'a str>),
    /// We have just replaced the object, or a part of it.
    Replaced,
}

/// A JSON patch after which server-side apply removes whatever those fields' source has dropped. `None` if not needed.
pub fn migrate(live: &Value, inheritance: Inheritance) -> Option<Value> {
    let inherited = |entry: &Value| match inheritance {
        Inheritance::Replaced => is_entry(entry, FIELD_MANAGER, "Update"),
        Inheritance::ClientSide(other) => {
            (is_entry(entry, FIELD_MANAGER, "Update") && legacy(live).is_some())
                || other.is_some_and(|other| is_entry(entry, other, "Update"))
        }
    };
    let first = entries(live).iter().find(|entry| inherited(entry))?;
    let (ours, mut kept): (Vec<&Value>, Vec<&Value>) =
        entries(live).iter().partition(|entry| inherited(entry) || is_entry(entry, FIELD_MANAGER, "Apply"));
    let mut fields = json!({});
    ours.iter().for_each(|entry| unite(&mut fields, &entry["fieldsV1"]));
    if live["kind"] == "Application" {
        // The controller writes these under the same manager, and they are not the source's to remove.
        let last: Value =
            serde_json::from_str(live.annotation(annotation::LAST_APPLIED).unwrap_or("null")).unwrap_or_default();
        fields.as_object_mut()?.retain(|name, _| name != "f:status" && name != "f:operation");
        if let Some(finalizers) = fields.pointer_mut("/f:metadata/f:finalizers").and_then(Value::as_object_mut) {
            finalizers.retain(|name, _| find_item(name, last["metadata"]["finalizers"].items()).is_some());
        }
        fields.pointer_mut("/f:metadata")?.as_object_mut()?.retain(|_, set| *set != json!({}));
    }
    let merged = json!({
        "manager": FIELD_MANAGER, "operation": "Apply", "apiVersion": first["apiVersion"],
        "fieldsType": "FieldsV1", "fieldsV1": fields,
    });
    kept.push(&merged);
    Some(json!([
        {"op": "replace", "path": "/metadata/resourceVersion", "value": live["metadata"]["resourceVersion"]},
        {"op": "replace", "path": "/metadata/managedFields", "value": kept},
    ]))
}

pub(crate) fn unite(into: &mut Value, set: &Value) {
    let Some(into) = into.as_object_mut() else { return };
    for (name, inner) in set.as_object().into_iter().flatten() {
        unite(into.entry(name).or_insert_with(|| json!({})), inner);
    }
}
