//! Between trees and JSON.

use std::sync::Arc;

use serde_json::Value;
use tiphys_yaml::float_text;

use super::node::{List, Map, Node};
use super::scalar::{Scalar, Style, Tag};
use crate::error::{Error, Result};

impl Node {
    /// A failure names the path to the field.
    pub fn to_value(&self) -> Result<Value> {
        self.convert(false, true).map_err(|(mut path, error)| {
            path.reverse();
            Error::on_line(error.line, format!("{}: {}", path.join("."), error.cause))
        })
    }

    fn convert(&self, in_flow: bool, is_root: bool) -> Result<Value, (Vec<String>, Error)> {
        let under = |step: String, (mut path, error): (Vec<String>, Error)| {
            path.push(step);
            (path, error)
        };
        match self {
            Self::Scalar(scalar) => scalar.value(in_flow).map_err(|error| (Vec::new(), error)),
            Self::List(list) => {
                let mut items = Vec::with_capacity(list.items.len());
                for (at, item) in list.items.iter().enumerate() {
                    items.push(item.convert(in_flow || list.flow, false).map_err(|e| under(at.to_string(), e))?);
                }
                Ok(Value::Array(items))
            }
            Self::Map(map) => {
                let mut object = serde_json::Map::new();
                for (key, value) in &map.entries {
                    let bad_key = |cause: &str| (vec![key.text.to_string()], Error::from(cause));
                    if !is_root && !key.is_string_key() {
                        return Err(bad_key("Kustomize takes only keys that read as text; quote or rename this one"));
                    }
                    let value =
                        value.convert(in_flow || map.flow, false).map_err(|e| under(key.text.to_string(), e))?;
                    if object.insert(key.text.to_string(), value).is_some() {
                        return Err(bad_key("this key is given twice"));
                    }
                }
                Ok(Value::Object(object))
            }
        }
    }

    /// For Helm's values, which are not printed on the way and whose keys may be numbers.
    pub fn to_lenient_value(&self) -> Result<Value> {
        match self {
            Self::Scalar(scalar) => Scalar { style: Style::Plain, ..scalar.clone() }.value(false),
            Self::List(list) => list.items.iter().map(Self::to_lenient_value).collect(),
            Self::Map(map) => {
                map.entries.iter().map(|(key, value)| Ok((key.text.as_str(), value.to_lenient_value()?))).collect()
            }
        }
    }

    /// The tree that is left after a trip through JSON: no anchors, no omitted values, no chosen quoting.
    pub fn through_json(&self) -> Result<Self> {
        Ok(Self::from(&self.to_value()?))
    }
}

impl From<&Value> for Node {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null => Self::null(),
            Value::Bool(truth) => Self::Scalar(Scalar::new(truth.to_string(), Tag::Bool)),
            Value::Number(number) => Self::Scalar(match number.as_f64().filter(|_| number.is_f64()) {
                Some(float) => Scalar::new(float_text(float), Tag::Float),
                None => Scalar::new(number.to_string(), Tag::Int),
            }),
            Value::String(text) => Self::Scalar(Scalar::written(text)),
            Value::Array(items) => {
                Self::List(Arc::new(List { items: items.iter().map(Self::from).collect(), flow: false }))
            }
            Value::Object(object) => {
                let entries = object.iter().map(|(key, value)| (Scalar::written(key), Self::from(value))).collect();
                Self::Map(Arc::new(Map { entries, flow: false }))
            }
        }
    }
}

/// JSON text with the extra escapes of Go's encoder. Outside strings, none of these characters occurs.
pub(crate) fn go_json(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => out.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => out.push(character),
        }
    }
    out
}
