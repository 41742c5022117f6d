//! Values to and from JSON, as Go's `encoding/json` converts them.

use std::io;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bstr::ByteSlice;
use serde_json::Value as Json;

use crate::format::json_float;
use crate::structure::Text;
use crate::value::{IntType, Map, MapType, Value, lossy};
use crate::walk::with_stack;
use crate::{Error, Result, Walk, fail};

const NO_SUCH_NUMBER: &str = "JSON has no infinite, undefined or complex numbers";

/// `toJson` and `toYaml` give an empty string for a number that they cannot write. Passing a limit stays an error.
pub fn or_nothing(encoded: Result<Value>) -> Result<Value> {
    encoded.or_else(|error| if error.cause() == NO_SUCH_NUMBER { Ok("".into()) } else { Err(error) })
}

/// As Go decodes JSON: every number becomes a `float64`.
impl From<&Json> for Value {
    fn from(json: &Json) -> Self {
        convert(json, |number| Value::Float(number.as_f64().unwrap_or_default()))
    }
}

/// Like `Value::from`, but whole numbers become `int64`, and so never print with an exponent.
pub fn with_integers(json: &Json) -> Value {
    convert(json, |number| number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Value::int64))
}

fn convert(json: &Json, number: fn(&serde_json::Number) -> Value) -> Value {
    match json {
        Json::Null => Value::Nil,
        Json::Bool(truth) => Value::Bool(*truth),
        Json::Number(value) => number(value),
        Json::String(text) => text.into(),
        Json::Array(items) => with_stack(|| Value::list(items.iter().map(|item| convert(item, number)))),
        Json::Object(entries) => with_stack(|| {
            Map::new(MapType::ANY, entries.iter().map(|(key, member)| (key, convert(member, number)))).into()
        }),
    }
}

pub fn parse(text: &[u8]) -> Result<Value> {
    match serde_json::from_str::<Json>(&lossy(text)) {
        Ok(json) => Ok(Value::from(&json)),
        // Helm's `fromJson` returns the message as data, and an empty string is by far its most common failure.
        Err(error) if error.is_eof() => fail!("unexpected end of JSON input"),
        Err(error) => Err(Error::new(error)),
    }
}

/// The value as JSON data. Floats stay floats, even those without a fraction.
pub fn to_data(value: &Value, walk: &mut Walk) -> Result<Json> {
    to_data_with(value, walk, &|_| Ok(None))
}

/// The same, for formats that write some values otherwise: `substitute` may give another in place of any one.
pub fn to_data_with(
    value: &Value,
    walk: &mut Walk,
    substitute: &impl Fn(&Value) -> Result<Option<Value>>,
) -> Result<Json> {
    let substituted = substitute(value)?;
    Ok(match shape(substituted.as_ref().unwrap_or(value), walk)? {
        Shape::Scalar(json) => json,
        Shape::Float(number) => number.into(),
        Shape::Text(text) => lossy(text).into(),
        Shape::Array(items) => {
            walk.inside(items.len(), |walk| items.iter().map(|item| to_data_with(item, walk, substitute)).collect())?
        }
        Shape::Object(members) => walk.inside(members.len(), |walk| {
            members.iter().map(|(key, member)| Ok((key.text(), to_data_with(member, walk, substitute)?))).collect()
        })?,
    })
}

enum Shape<'a> {
    Scalar(Json),
    Float(f64),
    Text(&'a [u8]),
    Array(&'a [Value]),
    Object(Vec<(crate::Str, Value)>),
}

fn shape<'a>(value: &'a Value, walk: &mut Walk) -> Result<Shape<'a>> {
    walk.spend(value.bytes().len())?;
    Ok(Shape::Scalar(match value {
        Value::Missing | Value::Nil => Json::Null,
        Value::List(list) if list.ty.is_nil => Json::Null,
        Value::Map(map) if map.ty.is_nil => Json::Null,
        Value::Bool(truth) => (*truth).into(),
        Value::Int(number, IntType::Uint64) => (*number as u64).into(),
        Value::Int(number, _) => (*number).into(),
        Value::Bytes(bytes) => BASE64_STANDARD.encode(bytes).into(),
        Value::Struct(structure) if let Text::Method { json, .. } = structure.ty.text => json(structure).into(),
        Value::Float(number) if number.is_finite() => return Ok(Shape::Float(*number)),
        Value::Float(_) | Value::Complex(..) => fail!("{NO_SUCH_NUMBER}"),
        Value::Str(text) => return Ok(Shape::Text(text)),
        Value::List(list) => return Ok(Shape::Array(list)),
        Value::Map(map) => return Ok(Shape::Object(map.pairs())),
        Value::Struct(structure) => {
            let kept = structure.fields().filter(|(field, value)| !field.omit_empty || value.is_true());
            return Ok(Shape::Object(kept.map(|(field, value)| (field.json_name.into(), value.clone())).collect()));
        }
    }))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// `toJson`: compact, with `<`, `>` and `&` escaped.
    Compact,
    /// `toPrettyJson`: the same, indented by two spaces.
    Pretty,
    /// `toRawJson`: compact, with those three left alone.
    Raw,
}

pub fn to_text(value: &Value, style: Style, walk: &mut Walk) -> Result<Vec<u8>> {
    let mut writer = Writer { style, depth: 0, out: Vec::new() };
    writer.value(value, walk)?;
    Ok(writer.out)
}

struct Writer {
    style: Style,
    depth: usize,
    out: Vec<u8>,
}

impl Writer {
    fn value(&mut self, value: &Value, walk: &mut Walk) -> Result<()> {
        match shape(value, walk)? {
            Shape::Scalar(json) => self.out.extend(json.to_string().bytes()),
            Shape::Float(number) => self.out.extend(json_float(number).bytes()),
            Shape::Text(text) => self.string(text).map_err(Error::new)?,
            Shape::Array(items) => self.members(*b"[]", items.iter().map(|item| (None, item)), walk)?,
            Shape::Object(members) => self.members(*b"{}", members.iter().map(|(k, v)| (Some(&k[..]), v)), walk)?,
        }
        Ok(())
    }

    fn members<'a>(
        &mut self,
        [opening, closing]: [u8; 2],
        members: impl ExactSizeIterator<Item = (Option<&'a [u8]>, &'a Value)>,
        walk: &mut Walk,
    ) -> Result<()> {
        let count = members.len();
        self.out.push(opening);
        self.depth += 1;
        walk.inside(count, |walk| {
            members.enumerate().try_for_each(|(index, (key, member))| {
                if index > 0 {
                    self.out.push(b',');
                }
                self.new_line();
                if let Some(key) = key {
                    walk.spend(key.len())?;
                    self.string(key).map_err(Error::new)?;
                    self.out.extend(if self.style == Style::Pretty { ": " } else { ":" }.bytes());
                }
                self.value(member, walk)
            })
        })?;
        self.depth -= 1;
        if count > 0 {
            self.new_line();
        }
        self.out.push(closing);
        Ok(())
    }

    fn new_line(&mut self) {
        if self.style == Style::Pretty {
            self.out.push(b'\n');
            self.out.resize(self.out.len() + 2 * self.depth, b' ');
        }
    }

    fn string(&mut self, text: &[u8]) -> io::Result<()> {
        use io::Write;
        self.out.push(b'"');
        for chunk in ByteSlice::utf8_chunks(text) {
            for c in chunk.valid().chars() {
                match c {
                    '"' | '\\' => self.out.extend([b'\\', c as u8]),
                    '\x08' | '\t' | '\n' | '\x0c' | '\r' => self.out.extend([b'\\', b"btn.fr"[c as usize - 8]]),
                    '<' | '>' | '&' if self.style == Style::Raw => self.out.push(c as u8),
                    '<' | '>' | '&' | '\u{2028}' | '\u{2029}' | ..' ' => write!(self.out, "\\u{:04x}", u32::from(c))?,
                    ..='\x7f' => self.out.push(c as u8),
                    _ => write!(self.out, "{c}")?,
                }
            }
            chunk.invalid().iter().for_each(|_| self.out.extend(b"\\ufffd"));
        }
        self.out.write_all(b"\"")
    }
}
