//! Places inside an object.

use serde_json::Value;
use tiphys_model::ObjectExt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Segment {
    Field(String),
    Index(usize),
}

pub(crate) type Path = Vec<Segment>;

impl Segment {
    pub fn within<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        match self {
            Self::Field(name) => value.get(name),
            Self::Index(index) => value.get(index),
        }
    }

    fn within_mut<'a>(&self, value: &'a mut Value) -> Option<&'a mut Value> {
        match self {
            Self::Field(name) => value.get_mut(name),
            Self::Index(index) => value.get_mut(index),
        }
    }
}

pub(crate) fn get<'a>(object: &'a Value, path: &[Segment]) -> Option<&'a Value> {
    path.iter().try_fold(object, |value, segment| segment.within(value))
}

/// The place that a JSON pointer names, if `object` has it.
pub(crate) fn from_pointer(object: &Value, pointer: &str) -> Option<Path> {
    let mut here = object;
    let segments = pointer.strip_prefix('/')?.split('/').map(|token| {
        let segment = match here {
            Value::Array(_) => Segment::Index(token.parse().ok()?),
            _ => Segment::Field(token.replace("~1", "/").replace("~0", "~")),
        };
        here = segment.within(here)?;
        Some(segment)
    });
    segments.collect()
}

/// The item of `others` that stands for `item`: the one of the same name, or else the one in the same position.
pub(crate) fn matching_item(item: &Value, index: usize, others: &Value) -> Option<usize> {
    let same_name = |other: &Value| item.get("name").is_none_or(|name| other["name"] == *name);
    if others.items().get(index).is_some_and(same_name) {
        return Some(index);
    }
    item.get("name").and_then(|_| others.items().iter().position(same_name))
}

/// What `other` holds at the place that `path` names in `object`.
pub(crate) fn counterpart<'a>(mut object: &Value, path: &[Segment], mut other: &'a Value) -> Option<&'a Value> {
    for segment in path {
        object = segment.within(object)?;
        other = match segment {
            Segment::Index(index) => other.get(matching_item(object, *index, other)?)?,
            field => field.within(other)?,
        };
    }
    Some(other)
}

pub(crate) fn set(object: &mut Value, path: &[Segment], value: Value) {
    if let Some(place) = path.iter().try_fold(object, |value, segment| segment.within_mut(value)) {
        *place = value;
    }
}

/// Removes each place, and the maps and lists that this empties.
pub(crate) fn remove_all(object: &mut Value, mut paths: Vec<Path>) {
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    // From the back, so that indices stay true.
    for path in paths.iter().rev() {
        remove(object, path);
    }
}

/// Returns whether that left `value` empty.
fn remove(value: &mut Value, path: &[Segment]) -> bool {
    let Some((first, rest)) = path.split_first() else { return true };
    if !first.within_mut(value).is_some_and(|inner| remove(inner, rest)) {
        return false;
    }
    match (value, first) {
        (Value::Object(fields), Segment::Field(name)) => fields.remove(name).is_some() && fields.is_empty(),
        (Value::Array(items), Segment::Index(index)) => {
            items.remove(*index);
            items.is_empty()
        }
        _ => false,
    }
}
