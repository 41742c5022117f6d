//! Settings from JSON, by the rules of Go's decoder: field names in any case, and null for "not given".

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, Result};

pub(crate) fn parse_json(file: &str, text: &str) -> Result<Value> {
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| Error::at(format!("{file}:{}", error.line()), format!("not valid JSON: {error}")))
}

/// Gives the fields of `object` that are among the space-separated `names` that spelling, and drops those that are null.
pub(crate) fn respell(object: &mut Value, names: &str) {
    let Value::Object(fields) = object else { return };
    for (given, value) in std::mem::take(fields) {
        match names.split(' ').find(|name| name.eq_ignore_ascii_case(&given)) {
            Some(_) if value.is_null() => None,
            Some(name) => fields.insert(name.into(), value),
            None => fields.insert(given, value),
        };
    }
}

pub(crate) fn decode<T: DeserializeOwned>(place: &str, value: Value) -> Result<T> {
    if !value.is_object() {
        return Err(Error::at(place, format!("expected an object, found {}", describe(&value))));
    }
    serde_path_to_error::deserialize(value).map_err(|error| Error::at(place, error))
}

pub(crate) fn describe(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
