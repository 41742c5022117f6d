//! Values to and from plain data.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;

use super::function_in_output;
use super::scalars::as_integer;
use crate::limits::MOST_NESTING;
use crate::runtime::{Fault, Outcome, State, Value, Vm};

/// A map's first node, which has room for several entries.
const MAP_BYTES: usize = 640;

impl<'a> Vm<'a> {
    pub fn export(&self, value: Value<'a>) -> Outcome<Json> {
        Ok(match value {
            Value::Null => Json::Null,
            Value::Bool(boolean) => boolean.into(),
            Value::Number(number) if let Some(integer) = as_integer(number) => integer.into(),
            Value::Number(number) => tiphys_yaml::float_value(number).unwrap_or_default(),
            Value::Function(_) => return function_in_output(),
            Value::Str(string) => {
                self.budget.hold(string.bytes())?;
                self.flat(string)?.as_str().into()
            }
            Value::Array(array) => {
                self.budget.hold(array.len() * size_of::<Json>())?;
                let mut elements = Vec::with_capacity(array.len());
                self.each_element(array, |_, element| self.export(element).map(|element| elements.push(element)))?;
                elements.into()
            }
            Value::Object(object) => {
                self.check_asserts(object)?;
                self.budget.hold(MAP_BYTES)?;
                let mut fields = serde_json::Map::new();
                self.each_field(object, |name, value| {
                    self.budget.hold(name.len() + size_of::<(String, Json)>())?;
                    fields.insert(name.into(), self.export(value)?);
                    Ok(())
                })?;
                fields.into()
            }
        })
    }

    /// The value of data made elsewhere.
    pub fn adopt<'de>(&self, data: impl Deserializer<'de>) -> Outcome<Value<'a>> {
        let fault = Cell::new(None);
        let adopted = Adopter { vm: self, fault: &fault, depth: 0 }.deserialize(data);
        adopted.map_err(|error| fault.take().unwrap_or_else(|| Fault::new(error.to_string())))
    }

    pub fn parse_json(&self, text: &str) -> Outcome<Value<'a>> {
        let mut reader = serde_json::Deserializer::from_str(text);
        reader.disable_recursion_limit();
        let value = self.adopt(&mut reader)?;
        reader.end().map(|()| value).map_err(|error| Fault::new(error.to_string()))
    }
}

#[derive(Clone, Copy)]
struct Adopter<'v, 'a> {
    vm: &'v Vm<'a>,
    /// Carries a fault of ours past the reader's own error type.
    fault: &'v Cell<Option<Fault>>,
    depth: usize,
}

impl Adopter<'_, '_> {
    fn pass<T, E: de::Error>(self, outcome: Outcome<T>) -> Result<T, E> {
        outcome.map_err(|fault| {
            self.fault.set(Some(fault));
            E::custom("")
        })
    }
}

impl<'de, 'a> DeserializeSeed<'de> for Adopter<'_, 'a> {
    type Value = Value<'a>;

    fn deserialize<D: Deserializer<'de>>(self, data: D) -> Result<Value<'a>, D::Error> {
        if self.depth > MOST_NESTING {
            return Err(de::Error::custom(format!("nested deeper than the limit of {MOST_NESTING}")));
        }
        self.pass(self.vm.budget.step())?;
        data.deserialize_any(Self { depth: self.depth + 1, ..self })
    }
}

impl<'de, 'a> Visitor<'de> for Adopter<'_, 'a> {
    type Value = Value<'a>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value<'a>, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, boolean: bool) -> Result<Value<'a>, E> {
        Ok(Value::Bool(boolean))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value<'a>, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value<'a>, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value<'a>, E> {
        Ok(Value::Number(number))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value<'a>, E> {
        self.pass(self.vm.string(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value<'a>, A::Error> {
        let mut elements = Vec::new();
        while let Some(element) = items.next_element_seed(self)? {
            elements.push(self.vm.ready(element));
        }
        self.pass(self.vm.array(&elements))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut items: A) -> Result<Value<'a>, A::Error> {
        let mut entries = Vec::new();
        while let Some((name, value)) = items.next_entry_seed(self, self)? {
            entries.push((self.pass(name.string().and_then(|name| self.vm.flat(name)))?, State::Done(value)));
        }
        // The last of several equal keys wins.
        entries.reverse();
        entries.sort_by_key(|(name, _)| name.as_str());
        entries.dedup_by_key(|(name, _)| name.as_str());
        self.pass(self.vm.record(&entries))
    }
}
