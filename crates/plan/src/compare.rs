//! Compares a desired object with the live one, asking the API server only where defaults could decide.

use std::borrow::Cow;

use serde_json::{Map, Value};
use tiphys_model::names::annotation;
use tiphys_model::{ObjectExt, ObjectKey};

use crate::{IgnoreRules, Verdict, digest, ownership, path};

/// What can be said without the API server. Ordered, so that the worst finding decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Same,
    /// Defaults, or the spelling of a quantity, could explain it.
    Unsure,
    /// Only something that rewrites objects on admission could explain it.
    Different,
}

pub fn locally(desired: &Value, live: &Value) -> Likeness {
    let (applied, legacy) = (ownership::applied(live), ownership::legacy(live));
    if applied.iter().chain(&legacy).any(|entry| entry["apiVersion"] != desired["apiVersion"]) {
        return Likeness::Unsure;
    }
    let owned = applied.map_or(&Value::Null, |entry| &entry["fieldsV1"]);
    let mut shape = Cow::Borrowed(owned);
    if let Some(legacy) = legacy {
        let mut united = legacy["fieldsV1"].clone();
        ownership::unite(&mut united, owned);
        shape = Cow::Owned(united);
    }
    let dropped = owns_more(owned, desired) || ownership::has_abandoned_fields(desired, live);
    likeness(desired, Some(live), &shape).max(if dropped { Likeness::Unsure } else { Likeness::Same })
}

/// Whether we own a field that is no longer desired.
fn owns_more(owned: &Value, desired: &Value) -> bool {
    ownership::members(owned, desired).any(|(segment, inner)| {
        segment.and_then(|segment| segment.within(desired)).is_none_or(|value| owns_more(inner, value))
    })
}

/// `shape` is our field set at this place. It tells lists that merge by key, and values that are replaced whole.
fn likeness(desired: &Value, live: Option<&Value>, shape: &Value) -> Likeness {
    let Some(live) = live.filter(|live| !live.is_null()) else {
        return match desired {
            Value::Null => Likeness::Same,
            // The server drops empty values. That we own the field shows that it has seen this one.
            _ if is_empty(desired) && !shape.is_null() => Likeness::Same,
            Value::String(text) if !text.is_empty() => Likeness::Different,
            _ => Likeness::Unsure,
        };
    };
    if desired == live {
        return Likeness::Same;
    }
    let whole = shape.as_object().is_some_and(Map::is_empty);
    let at_least = if whole { Likeness::Unsure } else { Likeness::Same };
    match (desired, live) {
        (Value::Object(fields), Value::Object(_)) => {
            let mut member = String::new();
            let each = fields.iter().map(|(name, value)| {
                member.clear();
                member.extend(["f:", name]);
                likeness(value, live.get(name), &shape[&member])
            });
            each.fold(at_least, Ord::max)
        }
        (Value::Array(items), Value::Array(live)) if !whole && !shape.is_null() => merged_list(items, live, shape),
        (Value::Number(a), Value::Number(b)) if a.as_f64() == b.as_f64() && (a.is_f64() || b.is_f64()) => {
            Likeness::Same
        }
        (Value::String(a), Value::String(b)) if !(a.is_empty() || (may_be_respelled(a) && may_be_respelled(b))) => {
            Likeness::Different
        }
        _ => Likeness::Unsure,
    }
}

fn merged_list(desired: &[Value], live: &[Value], shape: &Value) -> Likeness {
    let mut pairs = vec![None; desired.len()];
    for (name, inner) in shape.as_object().into_iter().flatten() {
        if let (Some(ours), Some(theirs)) = (ownership::find_item(name, desired), ownership::find_item(name, live)) {
            pairs[ours] = Some((theirs, inner));
        }
    }
    let in_order = pairs.is_sorted_by_key(|pair| pair.map(|(position, _)| position));
    let each = desired.iter().zip(pairs).map(|(item, pair)| match pair {
        Some((position, inner)) => likeness(item, live.get(position), inner),
        None => Likeness::Unsure,
    });
    each.fold(if in_order { Likeness::Same } else { Likeness::Unsure }, Ord::max)
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.is_empty(),
        Value::Array(items) => items.is_empty(),
        other => other == "" || other == 0 || other == false,
    }
}

/// Quantities, durations and times have several spellings, and all start like a number.
fn may_be_respelled(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '+' | '-' | '.'))
}

/// An object without the server's bookkeeping and its status.
pub fn content(mut object: Value) -> Value {
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        for field in ["managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"] {
            metadata.remove(field);
        }
        let annotations = metadata.get_mut("annotations").and_then(Value::as_object_mut);
        if annotations.is_some_and(|all| all.remove(annotation::LAST_APPLIED).is_some() && all.is_empty()) {
            metadata.remove("annotations");
        }
    }
    object.as_object_mut().and_then(|fields| fields.remove("status"));
    object
}

/// Identifies a question to the API server, whose answer holds until either object's content changes.
pub fn question(desired: &Value, live: &Value) -> u64 {
    let owned = ownership::applied(live).map(|entry| &entry["fieldsV1"]);
    digest((desired, content(live.clone()), owned, live.annotation(annotation::LAST_APPLIED)))
}

/// What the object will be after a write, given the server's dry run, which cannot know of client-side leftovers.
pub fn predicted(mut dry_run: Value, desired: &Value) -> Value {
    let abandoned = ownership::abandoned(desired, &dry_run);
    path::remove_all(&mut dry_run, abandoned);
    content(dry_run)
}

/// The verdict that a dry run gives.
pub fn by_dry_run(key: &ObjectKey, predicted: Value, live: &Value, ignore: &IgnoreRules) -> Result<Verdict, String> {
    let current = content(live.clone());
    Ok(if predicted == current {
        Verdict::InSync
    } else if ignore.strip(key, predicted, live)? == ignore.strip(key, current, live)? {
        Verdict::IgnoredDifference
    } else {
        Verdict::OutOfSync
    })
}
