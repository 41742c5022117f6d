//! The functions that Helm adds to Sprig's.

use std::sync::LazyLock;

use serde_json::Value as Json;
use tiphys_gotemplate::Param::{Any, Str};
use tiphys_gotemplate::{
    Error, Function, Functions, List, ListType, Map, MapType, Result, Run, Value, Walk, fail, json,
};

use crate::toml;

const LOOKUP_WARNING: &str = "the chart calls lookup, which finds nothing: templates cannot read the cluster";

pub(crate) static ALL: LazyLock<Functions> =
    LazyLock::new(|| Functions::sprig().clone().with(FUNCTIONS).with(CONVERSIONS));

const FUNCTIONS: &[Function] = &[
    Function::new("include", &[Str, Any], |run, a| Ok(run.include(a[0].bytes(), &a[1])?.into())),
    Function::new("tpl", &[Str, Any], |run, a| Ok(without_no_value(run.evaluate("tpl", a[0].bytes(), &a[1])?).into())),
    Function::new("required", &[Str, Any], |_, a| match &a[1] {
        Value::Nil => fail!("{}", a[0].text()),
        Value::Str(text) if text.is_empty() => fail!("{}", a[0].text()),
        value => Ok(value.clone()),
    }),
    Function::new("lookup", &[Str, Str, Str, Str], |run, _| {
        run.notes.insert(LOOKUP_WARNING.into());
        Ok(Map::default().into())
    }),
    Function::new("getHostByName", &[Str], |_, _| Ok("".into())),
];

/// To and from YAML, JSON and TOML.
pub const CONVERSIONS: &[Function] = &[
    Function::new("toYaml", &[Any], |run, a| yaml_fragment(run, &a[0])),
    Function::new("toYamlPretty", &[Any], |run, a| {
        Ok(without_last_break(&tiphys_yaml::to_pretty_string(&plain_data(&a[0], &mut run.walk())?)))
    }),
    Function::new("toToml", &[Any], |run, a| Ok(toml::to_text(&a[0], &mut run.walk())?.into())),
    Function::new("fromYaml", &[Str], |_, a| Ok(map_or_error(parse_yaml(&a[0]), MapType::ANY, YAML_MISMATCH))),
    Function::new("fromYamlArray", &[Str], |_, a| Ok(list_or_error(parse_yaml(&a[0]), ListType::ANY, YAML_MISMATCH))),
    Function::new("fromJson", &[Str], |_, a| Ok(map_or_error(json::parse(a[0].bytes()), MapType::NIL, ""))),
    Function::new("fromJsonArray", &[Str], |_, a| Ok(list_or_error(json::parse(a[0].bytes()), ListType::NIL, ""))),
    Function::new("fromToml", &[Str], |_, a| Ok(map_or_error(toml::parse(&a[0].text())?, MapType::ANY, ""))),
];

/// Go prints `<no value>` for nil, and Helm takes those words out wherever they came from.
pub(crate) fn without_no_value(text: Vec<u8>) -> Vec<u8> {
    use bstr::ByteSlice;
    if text.contains_str("<no value>") { text.replace("<no value>", "") } else { text }
}

pub(crate) fn to_yaml(run: &Run, value: &Value) -> Result<String> {
    Ok(tiphys_yaml::to_string(&json::to_data(value, &mut run.walk())?))
}

pub(crate) fn yaml_fragment(run: &Run, value: &Value) -> Result<Value> {
    json::or_nothing(to_yaml(run, value).map(|text| without_last_break(&text)))
}

fn without_last_break(text: &str) -> Value {
    text.strip_suffix('\n').unwrap_or(text).into()
}

/// For the writers that do not go by way of JSON, and so have their own ideas of nil, bytes and structs.
pub(crate) fn plain_data(value: &Value, walk: &mut Walk) -> Result<Json> {
    json::to_data_with(value, walk, &|value| match value {
        Value::List(list) if list.ty.is_nil => Ok(Some(Value::list([]))),
        Value::Map(map) if map.ty.is_nil => Ok(Some(Map::default().into())),
        Value::Bytes(_) => Ok(Some(Value::list(value.items()?.to_vec()))),
        Value::Struct(_) => {
            fail!("values of type {} are not supported; convert with toJson and fromJson", value.type_name())
        }
        _ => Ok(None),
    })
}

fn parse_yaml(text: &Value) -> Result<Value> {
    let Ok(text) = str::from_utf8(text.bytes()) else {
        fail!("error converting YAML to JSON: yaml: invalid leading UTF-8 octet")
    };
    let parsed = tiphys_yaml::parse(text);
    parsed.map(|json| Value::from(&json)).map_err(|error| {
        Error::new(format!("error converting YAML to JSON: yaml: line {}: {}", error.line, error.cause))
    })
}

const YAML_MISMATCH: &str = "error unmarshaling JSON: while decoding JSON: ";

/// Go's words, since a chart may print them.
fn mismatch(prefix: &str, found: &Value, wanted: &str) -> String {
    let found = match found {
        Value::Map(_) => "object",
        Value::List(_) => "array",
        Value::Float(_) => "number",
        _ => found.kind_name(),
    };
    format!("{prefix}json: cannot unmarshal {found} into Go value of type {wanted}")
}

/// A failure becomes the key `Error`. `null` is the type that a null document yields.
fn map_or_error(parsed: Result<Value>, null: &'static MapType, prefix: &str) -> Value {
    let message = match parsed {
        Ok(map @ Value::Map(_)) => return map,
        Ok(Value::Nil) => return Map::empty(null).into(),
        Ok(other) => mismatch(prefix, &other, MapType::ANY.name),
        Err(error) => error.cause().into(),
    };
    Map::new(MapType::ANY, [("Error", message)]).into()
}

/// A failure becomes the only member.
fn list_or_error(parsed: Result<Value>, null: &'static ListType, prefix: &str) -> Value {
    match parsed {
        Ok(list @ Value::List(_)) => list,
        Ok(Value::Nil) => List::new::<Value>(null, []).into(),
        Ok(other) => Value::list([mismatch(prefix, &other, ListType::ANY.name).into()]),
        Err(error) => Value::list([error.cause().into()]),
    }
}
