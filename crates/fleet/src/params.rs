//! An element's parameters. They are template values, so that elements share what they have in common; no function here
//! changes a map that it is given.

use std::rc::Rc;

use serde_json::Value as Json;
use tiphys_gotemplate::{Limits, Map, MapType, Str, Value, Walk, format};

/// Past this, a float no longer holds every whole number.
const LARGEST_EXACT: u64 = 1 << 53;

/// One combination that a generator yields.
#[derive(Clone)]
pub(crate) struct Element {
    pub params: Map,
    /// Where it came from, for messages.
    pub origin: Rc<str>,
}

/// What one element's templates may use. An Application is stored whole in under 2 MiB.
pub(crate) const LIMITS: Limits = Limits { depth: 1000, bytes: 8 << 20, steps: 1_000_000, plain_floats: true };

/// Numbers are floats, as in Argo CD, unless that would change them.
pub(crate) fn value_of(json: &Json) -> Value {
    match json {
        Json::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(whole), _) if whole.unsigned_abs() > LARGEST_EXACT => Value::int64(whole),
            (None, Some(whole)) => Value::Int(whole as i64, tiphys_gotemplate::IntType::Uint64),
            _ => json.into(),
        },
        Json::Array(items) => Value::list(items.iter().map(value_of)),
        Json::Object(fields) => map_of(fields).into(),
        scalar => scalar.into(),
    }
}

pub(crate) fn map_of(fields: &serde_json::Map<String, Json>) -> Map {
    Map::new(MapType::ANY, fields.iter().map(|(key, value)| (key, value_of(value))))
}

/// What `{{ . }}` prints.
pub(crate) fn text_of(value: &Value) -> Str {
    format::to_string(value, &mut Walk::new(LIMITS)).unwrap_or_default()
}

/// Both maps, joined at every depth. Where they disagree, `winner` counts.
pub(crate) fn overlay(loser: &Map, winner: &Map) -> Map {
    let ty = if winner.ty.name == loser.ty.name { winner.ty } else { MapType::ANY };
    let joined = loser.shallow_copy().retyped(ty);
    for (key, value) in winner.entries().iter() {
        match (value, loser.get(key)) {
            (Value::Map(inner), Some(Value::Map(other))) => joined.insert(key.clone(), overlay(&other, inner)),
            _ => joined.insert(key.clone(), value.clone()),
        }
    }
    joined
}

/// Every scalar as text, under its dotted path: what the older template form works with.
pub(crate) fn flatten(params: &Map) -> Map {
    fn visit(path: &str, value: &Value, flat: &Map) {
        match value {
            Value::Map(map) => {
                map.entries().iter().for_each(|(key, inner)| visit(&format!("{path}.{key}"), inner, flat))
            }
            Value::List(items) => {
                items.iter().enumerate().for_each(|(at, item)| visit(&format!("{path}.{at}"), item, flat))
            }
            scalar => flat.insert(path, text_of(scalar)),
        }
    }
    let flat = Map::default();
    params.entries().iter().for_each(|(key, value)| visit(&key.text(), value, &flat));
    flat
}

/// The value at a dotted path. Keys may hold dots themselves, as label names do.
pub(crate) fn find(value: &Value, path: &str) -> Option<Value> {
    let member = |key: &str| match value {
        Value::Map(map) => map.get(key),
        Value::List(items) => items.get(key.parse::<usize>().ok()?).cloned(),
        _ => None,
    };
    member(path).or_else(|| path.match_indices('.').find_map(|(at, _)| find(&member(&path[..at])?, &path[at + 1..])))
}
