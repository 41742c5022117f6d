//! Go's own functions, apart from the comparisons. `and` and `or` are part of the syntax.

use std::ops::Range;

use bstr::ByteSlice;

use super::url;
use crate::Param::{Any, Str};
use crate::{Function, IntType, List, Result, Run, Value, fail, format};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("not", &[Any], |_, a| Ok((!a[0].is_true()).into())),
    Function::new("len", &[Any], |_, a| Ok(Value::int(length(&a[0])? as i64))),
    Function::variadic("index", &[Any], Any, |_, a| {
        if a[0].is_nil() {
            fail!("index of untyped nil");
        }
        a[1..].iter().try_fold(a[0].clone(), |item, key| index(&item, key))
    }),
    Function::variadic("slice", &[Any], Any, slice),
    Function::variadic("call", &[Any], Any, |_, a| fail!("a value of type {} is not a function", a[0].type_name())),
    Function::variadic("print", &[], Any, |run, a| Ok(format::sprint(a, &mut run.walk())?.into())),
    Function::variadic("println", &[], Any, |run, a| {
        Ok([&format::join(a, &mut run.walk(), |_, _| true)?[..], b"\n"].concat().into())
    }),
    Function::variadic("printf", &[Str], Any, |run, a| {
        Ok(format::sprintf(a[0].bytes(), &a[1..], &mut run.walk())?.into())
    }),
    Function::variadic("urlquery", &[], Any, |run, a| Ok(url::escape_query(&printed(run, a)?).into())),
    Function::variadic("html", &[], Any, |run, a| Ok(escape(&printed(run, a)?, html_escape))),
    Function::variadic("js", &[], Any, |run, a| Ok(escape(&printed(run, a)?, js_escape))),
];

fn length(value: &Value) -> Result<usize> {
    match value {
        Value::Str(text) | Value::Bytes(text) => Ok(text.len()),
        Value::List(list) => Ok(list.len()),
        Value::Map(map) => Ok(map.len()),
        _ => fail!("a value of type {} has no length", value.type_name()),
    }
}

fn position(index: &Value, end: usize) -> Result<usize> {
    match index {
        Value::Int(index, _) if usize::try_from(*index).is_ok_and(|index| index < end) => Ok(*index as usize),
        Value::Int(index, _) => fail!("index out of range: {index}"),
        _ => fail!("cannot index a list with type {}", index.type_name()),
    }
}

fn index(item: &Value, key: &Value) -> Result<Value> {
    match (item, key) {
        (Value::Map(map), Value::Str(key)) => Ok(map.get(key).unwrap_or_else(map.ty.zero)),
        (Value::Map(_), _) => fail!("the key has type {}; should be string", key.type_name()),
        (Value::List(list), _) => Ok(list[position(key, list.len())?].clone()),
        (Value::Str(text) | Value::Bytes(text), _) => {
            Ok(Value::Int(text[position(key, text.len())?].into(), IntType::Uint8))
        }
        _ => fail!("can't index a value of type {}", item.type_name()),
    }
}

fn slice(_: &mut Run, arguments: &[Value]) -> Result<Value> {
    let (item, length) = (&arguments[0], length(&arguments[0])?);
    let bounds: Vec<usize> = arguments[1..].iter().map(|bound| position(bound, length + 1)).collect::<Result<_>>()?;
    if bounds.len() > if matches!(item, Value::Str(_)) { 2 } else { 3 } || !bounds.is_sorted() {
        fail!("invalid slice indexes {bounds:?}");
    }
    cut(item, bounds.first().copied().unwrap_or(0)..bounds.get(1).copied().unwrap_or(length))
}

/// Part of a string or list, of the same type.
pub(super) fn cut(item: &Value, range: Range<usize>) -> Result<Value> {
    let part = match item {
        Value::Str(text) => text.get(range).map(Value::from),
        Value::Bytes(bytes) => bytes.get(range).map(|bytes| Value::Bytes(bytes.into())),
        Value::List(list) => list.get(range).map(|items| List::new(list.ty, items.iter().cloned()).into()),
        _ => fail!("can't slice a value of type {}", item.type_name()),
    };
    part.ok_or_else(|| crate::Error::new("slice bounds out of range"))
}

fn printed(run: &Run, arguments: &[Value]) -> Result<Vec<u8>> {
    let shown: Vec<_> =
        arguments.iter().map(|value| if value.is_nil() { "<no value>".into() } else { value.clone() }).collect();
    format::sprint(&shown, &mut run.walk())
}

fn escape(text: &[u8], replacement: fn(char) -> Option<String>) -> Value {
    let mut out = Vec::with_capacity(text.len());
    for (start, end, c) in text.char_indices() {
        out.extend(replacement(c).as_ref().map_or(&text[start..end], String::as_bytes));
    }
    out.into()
}

fn html_escape(c: char) -> Option<String> {
    Some(match c {
        '"' | '\'' => format!("&#{};", u32::from(c)),
        '&' => "&amp;".into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '\0' => char::REPLACEMENT_CHARACTER.into(),
        _ => return None,
    })
}

fn js_escape(c: char) -> Option<String> {
    match c {
        '\\' | '\'' | '"' => Some(format!("\\{c}")),
        _ if "<>&=".contains(c) || !format::is_printable(c) && c != '\x7f' => Some(format!("\\u{:04X}", u32::from(c))),
        _ => None,
    }
}
