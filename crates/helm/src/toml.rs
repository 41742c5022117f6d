//! `toToml` and `fromToml`. The writer is our own because its exact layout ends up in ConfigMaps and their checksums.

use serde_json::{Map as Table, Value as Json};
use tiphys_gotemplate::{Error, Map, MapType, Result, Value, Walk, fail};

use crate::functions::plain_data;

/// The outer error stops the render; the inner one is the template's to handle.
pub(crate) fn parse(text: &str) -> Result<Result<Value>> {
    match text.parse() {
        Ok(table) => convert(toml::Value::Table(table)).map(Ok),
        Err::<_, toml::de::Error>(error) => Ok(Err(Error::new(format!("toml: {}", error.message())))),
    }
}

fn convert(value: toml::Value) -> Result<Value> {
    Ok(match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => Value::int64(number),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(truth) => truth.into(),
        toml::Value::Datetime(_) => fail!("TOML dates and times are not supported; put them in quotes"),
        toml::Value::Array(items) => Value::list(items.into_iter().map(convert).collect::<Result<Vec<_>>>()?),
        toml::Value::Table(table) => {
            let entries = table.into_iter().map(|(key, value)| Ok((key, convert(value)?)));
            Map::new(MapType::ANY, entries.collect::<Result<Vec<_>>>()?).into()
        }
    })
}

/// As in Helm, a value that TOML cannot hold gives a complaint in place of the text.
pub(crate) fn to_text(value: &Value, walk: &mut Walk) -> Result<String> {
    let mut out = String::new();
    let written = match plain_data(value, walk)? {
        Json::Null => return Err(Error::new("the value is missing or null")),

        Json::Object(table) => write_table(&[], &table, &mut out),
        tables if is_table_array(&tables) => Err("toml: top-level values must be Go maps or structs"),
        other => inline(&other).map(|text| out = text),
    };
    Ok(written.map_or_else(String::from, |()| out))
}

type Written<T> = Result<T, &'static str>;

fn is_table_array(value: &Json) -> bool {
    value.as_array().is_some_and(|items| !items.is_empty() && items.iter().all(Json::is_object))
}

/// Plain values, then tables. Nulls are left out.
fn ordered(table: &Table<String, Json>) -> Vec<(&String, &Json)> {
    let mut entries: Vec<_> = table.iter().filter(|(_, value)| !value.is_null()).collect();
    entries.sort_by_key(|(_, value)| value.is_object() || is_table_array(value));
    entries
}

fn write_table(path: &[String], table: &Table<String, Json>, out: &mut String) -> Written<()> {
    let indent = "  ".repeat(path.len());
    for (key, value) in ordered(table) {
        let inner = [path, &[key_text(key)]].concat();
        let gap = |out: &str, wanted: bool| if wanted && !out.is_empty() { "\n" } else { "" };
        match value {
            Json::Object(table) => {
                out.push_str(&format!("{}{indent}[{}]\n", gap(out, path.is_empty()), inner.join(".")));
                write_table(&inner, table, out)?;
            }
            Json::Array(tables) if is_table_array(value) => {
                for table in tables.iter().filter_map(Json::as_object) {
                    out.push_str(&format!("{}{indent}[[{}]]\n", gap(out, true), inner.join(".")));
                    write_table(&inner, table, out)?;
                }
            }
            _ => out.push_str(&format!("{indent}{} = {}\n", key_text(key), inline(value)?)),
        }
    }
    Ok(())
}

fn inline(value: &Json) -> Written<String> {
    Ok(match value {
        Json::Null => return Err("toml: cannot encode array with nil element"),
        Json::String(text) => quoted(text),
        Json::Number(number) if number.is_f64() => {
            let text = number.as_f64().unwrap_or_default().to_string();
            if text.contains('.') { text } else { text + ".0" }
        }
        Json::Number(_) | Json::Bool(_) => value.to_string(),
        Json::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Written<Vec<_>>>()?.join(", ")),
        Json::Object(table) => {
            let pairs =
                ordered(table).into_iter().map(|(key, value)| Ok(format!("{} = {}", key_text(key), inline(value)?)));
            format!("{{{}}}", pairs.collect::<Written<Vec<_>>>()?.join(", "))
        }
    })
}

fn key_text(key: &str) -> String {
    let is_bare = !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if is_bare { key.into() } else { quoted(key) }
}

/// TOML's escapes are JSON's, and one more.
fn quoted(text: &str) -> String {
    Json::from(text).to_string().replace('\x7f', "\\u007f")
}
