//! Settings from trees, by the rules of Go's JSON decoder: field names in any case, and null for "not given".

use std::fmt::Display;

use rustc_hash::FxHashMap;
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, IntoDeserializer, Visitor};
use serde::{Deserialize, forward_to_deserialize_any};
use serde_json::Value;

use super::node::Node;
use super::scalar::{Scalar, Style, Tag, value_of};
use crate::error::{Error, Result};

/// Kustomize reads each sort of file a little differently.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// Unknown fields are refused, and so is a number where text belongs.
    Kustomization,
    /// Unknown fields are refused.
    Configuration,
    /// Anything goes.
    Loose,
    /// Loose, and scalars read as in resources.
    Plugin,
}

/// A setting and the line that it starts on.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Located<T> {
    pub line: u32,
    pub value: T,
}

impl<T> From<T> for Located<T> {
    fn from(value: T) -> Self {
        Self { line: 0, value }
    }
}

pub(crate) fn decode<T: DeserializeOwned>(node: &Node, dialect: Dialect) -> Result<T> {
    T::deserialize(Decoder { node, dialect, field: "this file" })
}

impl de::Error for Error {
    fn custom<T: Display>(cause: T) -> Self {
        cause.to_string().into()
    }
}

#[derive(Clone, Copy)]
struct Decoder<'a> {
    node: &'a Node,
    dialect: Dialect,
    /// The nearest key, for messages.
    field: &'a str,
}

impl<'a> Decoder<'a> {
    fn value(&self, scalar: &Scalar) -> Result<Value> {
        match scalar.style {
            _ if self.dialect == Dialect::Plugin => scalar.value(false),
            Style::Plain => value_of(tiphys_yaml::resolve(&scalar.text), &scalar.text),
            _ => Ok(scalar.text.as_str().into()),
        }
    }

    /// The scalar's value, if `fits` accepts it or it is null.
    fn scalar(&self, wanted: &str, fits: impl Fn(&Value) -> bool) -> Result<Value> {
        match self.node {
            Node::Scalar(scalar) => Some(self.value(scalar)?).filter(|value| value.is_null() || fits(value)),
            _ => None,
        }
        .ok_or_else(|| self.mismatch(wanted))
    }

    fn mismatch(&self, wanted: &str) -> Error {
        Error::on_line(self.node.line(), format!("{} must be {wanted}", self.field))
    }

    /// Of repeated keys, the last counts.
    fn entries(&self) -> Result<Vec<(String, u32, Self)>> {
        if !matches!(self.node, Node::Map(_)) && !self.node.is_null() {
            return Err(self.mismatch("a mapping"));
        }
        let mut entries = Vec::with_capacity(self.node.entries().len());
        for (key, node) in self.node.entries() {
            let name = match self.value(key)? {
                Value::String(name) => name,
                other => other.to_string(),
            };
            entries.push((name, key.line, Self { node, field: &key.text, ..*self }));
        }
        Ok(entries)
    }
}

fn unknown_field(name: &str, line: u32, fields: &[&str]) -> Error {
    let nearest = fields.iter().map(|field| (strsim::damerau_levenshtein(name, field), field)).min();
    let hint = nearest.filter(|(distance, _)| *distance <= 2).map(|(_, field)| format!("; did you mean {field}?"));
    Error::on_line(line, format!("unknown field {name}{}", hint.unwrap_or_default()))
}

impl<'de, 'a> IntoDeserializer<'de, Error> for Decoder<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> de::Deserializer<'de> for Decoder<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.node {
            Node::Scalar(scalar) => self.value(scalar)?.deserialize_any(visitor).map_err(de::Error::custom),
            Node::List(_) => self.deserialize_seq(visitor),
            Node::Map(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let wanted = if matches!(self.node, Node::Scalar(_)) { "text; put it in quotes" } else { "text" };
        match self.scalar(wanted, |value| value.is_string() || self.dialect != Dialect::Kustomization)? {
            Value::String(text) => visitor.visit_string(text),
            Value::Null => visitor.visit_str(""),
            other => visitor.visit_string(other.to_string()),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_bool(self.scalar("true or false", Value::is_boolean)? == true)
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_i64(self.scalar("a whole number", Value::is_i64)?.as_i64().unwrap_or_default())
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.node.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if !matches!(self.node, Node::List(_)) && !self.node.is_null() {
            return Err(self.mismatch("a list"));
        }
        visitor.visit_seq(SeqDeserializer::new(self.node.items().iter().map(|node| Self { node, ..self })))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(MapDeserializer::new(self.entries()?.into_iter().map(|(name, _, value)| (name, value))))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        if name == "Located" {
            let line = Node::Scalar(Scalar::new(self.node.line().to_string(), Tag::Int));
            let parts = [("line", Decoder { node: &line, ..self }), ("value", self)];
            return visitor.visit_map(MapDeserializer::new(parts.into_iter()));
        }
        let mut given = FxHashMap::default();
        for (name, line, value) in self.entries()? {
            match fields.iter().find(|field| field.eq_ignore_ascii_case(&name)) {
                Some(field) => drop(given.insert(*field, value)),
                None if matches!(self.dialect, Dialect::Loose | Dialect::Plugin) => {}
                None => return Err(unknown_field(&name, line, fields)),
            }
        }
        visitor.visit_map(MapDeserializer::new(given.into_iter()))
    }

    forward_to_deserialize_any! {
        i8 i16 i32 i128 u8 u16 u32 u64 u128 f32 f64 char str bytes byte_buf unit unit_struct newtype_struct tuple
        tuple_struct enum identifier ignored_any
    }
}
