//! YAML into JSON values, as `sigs.k8s.io/yaml` converts it.

use std::ops::ControlFlow;
use std::vec::Drain;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value};

use crate::compose::{Builder, RawScalar, Style, compose};
use crate::number::{float_text, float_value};
use crate::scalar::{Scalar, resolve, resolve_v3};
use crate::syntax::{Error, Limits};
use crate::timestamp::{is_timestamp, rfc_3339};

#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    /// Null for an empty document.
    pub value: Value,
    /// Where its content starts, from 1.
    pub line: usize,
}

/// The first document, or null. As in `sigs.k8s.io/yaml`, what follows it is not looked at.
pub fn parse(text: &str) -> Result<Value, Error> {
    let mut first = Value::Null;
    parse_each(text, Limits::default(), |document| {
        first = document.value;
        ControlFlow::Break(())
    })?;
    Ok(first)
}

pub fn parse_all(text: &str) -> Result<Vec<Document>, Error> {
    collect(text, Json::Kubernetes)
}

/// As Go's YAML version 3 reads: `yes` and `on` are text, a timestamp is written out in full, a mapping's own keys win
/// over those that it merges, and a repeated key is an error.
pub fn parse_all_v3(text: &str) -> Result<Vec<Document>, Error> {
    collect(text, Json::Version3)
}

fn collect(text: &str, mut builder: Json) -> Result<Vec<Document>, Error> {
    let mut documents = Vec::new();
    compose(text, Limits::default(), &mut builder, |root, line| {
        documents.push(Document { value: root.into(), line });
        ControlFlow::Continue(())
    })?;
    Ok(documents)
}

/// Hands over each document as it ends.
pub fn parse_each(
    text: &str,
    limits: Limits,
    mut receive: impl FnMut(Document) -> ControlFlow<()>,
) -> Result<(), Error> {
    compose(text, limits, &mut Json::Kubernetes, |root, line| receive(Document { value: root.into(), line }))
}

#[derive(PartialEq)]
enum Json {
    Kubernetes,
    Version3,
}

/// Two kinds of scalar mean one thing as a key and another as a value.
#[derive(Clone)]
enum Node {
    Value(Value),
    Float(f64),
    Merge,
}

impl From<Node> for Value {
    fn from(node: Node) -> Self {
        match node {
            Node::Value(value) => value,
            Node::Float(float) => float_value(float).unwrap_or_default(),
            Node::Merge => "<<".into(),
        }
    }
}

impl Builder for Json {
    type Node = Node;

    fn scalar(&mut self, RawScalar { text, style, tag, .. }: RawScalar<'_>) -> Result<Node, String> {
        let meaning = match tag {
            Some("binary") => return binary(&text),
            Some("merge") if text == "<<" => return Ok(Node::Merge),
            Some(tag) => tagged(tag, &text)?,
            None if style != Style::Plain => Scalar::Text,
            None if text == "<<" => return Ok(Node::Merge),
            None if *self == Self::Kubernetes => resolve(&text),
            None => match rfc_3339(&text) {
                Some(timestamp) => return Ok(Node::Value(timestamp.into())),
                None => resolve_v3(&text),
            },
        };
        Ok(Node::Value(match meaning {
            Scalar::Text => Value::String(text.into_owned()),
            Scalar::Null => Value::Null,
            Scalar::Bool(truth) => truth.into(),
            Scalar::Int(integer) => integer.into(),
            Scalar::Unsigned(integer) => integer.into(),
            Scalar::Float(float) if float.is_finite() => return Ok(Node::Float(float)),
            Scalar::Float(_) => return Err("JSON has no .inf or .nan; quote it if text is meant".into()),
        }))
    }

    fn sequence(&mut self, items: Drain<'_, Node>, _: bool, _: usize) -> Result<Node, String> {
        Ok(Node::Value(Value::Array(items.map(Value::from).collect())))
    }

    fn mapping(&mut self, pairs: impl Iterator<Item = (Node, Node)>, _: bool, line: usize) -> Result<Node, String> {
        let (mut entries, mut merged) = (Map::new(), Map::new());
        for (key, value) in pairs {
            // JSON has only strings for keys, so `on` becomes `true` and `0x10` becomes `16`.
            let name = match key {
                Node::Value(Value::String(name)) => name,
                Node::Value(scalar) => scalar.to_string(),
                Node::Float(float) => float_text(float as f32),
                Node::Merge => {
                    merge(if *self == Self::Kubernetes { &mut entries } else { &mut merged }, value.into(), line)?;
                    continue;
                }
            };
            if *self == Self::Version3 && entries.contains_key(&name) {
                return Err(format!("the mapping from line {line} has the key {name} twice"));
            }
            entries.insert(name, value.into());
        }
        for (name, value) in merged {
            entries.entry(name).or_insert(value);
        }
        Ok(Node::Value(Value::Object(entries)))
    }

    fn check_key(&mut self, key: &Node) -> Result<(), String> {
        match key {
            Node::Value(Value::Null) => Err("a key cannot be null or empty; quote it if text is meant".into()),
            Node::Value(Value::Array(_) | Value::Object(_)) => {
                Err("a key cannot be a mapping or a list; if this is text such as {{ name }}, quote it".into())
            }
            Node::Value(Value::Number(number)) if !number.is_i64() => Err("this key is too large; quote it".into()),
            _ => Ok(()),
        }
    }
}

fn binary(text: &str) -> Result<Node, String> {
    let bytes = BASE64_STANDARD.decode(text.replace(['\n', '\r'], "")).map_err(|_| "this !!binary is not base64")?;
    Ok(Node::Value(String::from_utf8_lossy(&bytes).into()))
}

fn tagged(tag: &str, text: &str) -> Result<Scalar, String> {
    match (tag, resolve(text)) {
        ("float", Scalar::Int(integer)) => Ok(Scalar::Float(integer as f64)),
        ("null", meaning @ Scalar::Null)
        | ("bool", meaning @ Scalar::Bool(_))
        | ("int", meaning @ (Scalar::Int(_) | Scalar::Unsigned(_)))
        | ("float", meaning @ Scalar::Float(_)) => Ok(meaning),
        ("timestamp", _) if is_timestamp(text) => Ok(Scalar::Text),
        ("null" | "bool" | "int" | "float" | "timestamp", _) => Err(format!("this value is not a !!{tag}")),
        _ => Ok(Scalar::Text),
    }
}

/// A merge overrides the keys above it and yields to those below. In a list of mappings, the first wins.
fn merge(entries: &mut Map<String, Value>, value: Value, line: usize) -> Result<(), String> {
    let sources = if let Value::Array(items) = value { items } else { vec![value] };
    for source in sources.into_iter().rev() {
        let Value::Object(source) = source else {
            return Err(format!("the << in the mapping from line {line} needs a mapping or a list of mappings"));
        };
        entries.extend(source);
    }
    Ok(())
}
