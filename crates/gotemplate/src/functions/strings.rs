//! Cutting, joining and quoting strings. Positions count bytes.

use bstr::ByteSlice;

use super::builtin::cut;
use crate::Param::{Any, Int, Str};
use crate::{Function, Map, MapType, Result, Run, Value, fail, format};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("hello", &[], |_, _| Ok("Hello!".into())),
    Function::new("toString", &[Any], |run, a| Ok(format::to_string(&a[0], &mut run.walk())?.into())),
    Function::new("toStrings", &[Any], |run, a| match &a[0] {
        Value::List(list) if list.ty.name == "[]string" => Ok(a[0].clone()),
        other => Ok(Value::strings(each_as_string(run, other)?)),
    }),
    Function::new("trim", &[Str], |_, a| Ok(a[0].bytes().trim_with(char::is_whitespace).into())),
    Function::new("trimAll trimall", &[Str, Str], |_, a| {
        let unwanted = a[0].text();
        Ok(a[1].bytes().trim_with(|c| unwanted.contains(c)).into())
    }),
    Function::new("trimPrefix", &[Str, Str], |_, a| Ok(or_same(a[1].bytes().strip_prefix(a[0].bytes()), &a[1]))),
    Function::new("trimSuffix", &[Str, Str], |_, a| Ok(or_same(a[1].bytes().strip_suffix(a[0].bytes()), &a[1]))),
    Function::new("contains", &[Str, Str], |_, a| Ok(a[1].bytes().contains_str(a[0].bytes()).into())),
    Function::new("hasPrefix", &[Str, Str], |_, a| Ok(a[1].bytes().starts_with(a[0].bytes()).into())),
    Function::new("hasSuffix", &[Str, Str], |_, a| Ok(a[1].bytes().ends_with(a[0].bytes()).into())),
    Function::new("trunc", &[Int, Str], |_, a| {
        let (text, kept) = (a[1].bytes(), a[0].integer().unsigned_abs() as usize);
        let part = if a[0].integer() < 0 {
            text.len().checked_sub(kept).map(|start| &text[start..])
        } else {
            text.get(..kept)
        };
        Ok(or_same(part, &a[1]))
    }),
    Function::new("substr", &[Int, Int, Str], |_, a| {
        let (end, length) = (a[1].integer() as usize, a[2].bytes().len());
        cut(&a[2], usize::try_from(a[0].integer()).map_or(0..end, |start| start..end.min(length)))
    }),
    Function::new("repeat", &[Int, Str], |run, a| {
        let count = count(&a[0])?;
        run.limits.check_size(a[1].bytes().len().saturating_mul(count))?;
        Ok(a[1].bytes().repeat(count).into())
    }),
    Function::new("indent", &[Int, Str], |run, a| indent(run, b"", count(&a[0])?, a[1].bytes())),
    Function::new("nindent", &[Int, Str], |run, a| indent(run, b"\n", count(&a[0])?, a[1].bytes())),
    Function::new("replace", &[Str, Str, Str], |run, a| {
        let mut pieces = split(a[2].bytes(), a[0].bytes(), -1);
        if a[0].bytes().is_empty() {
            pieces = [&[&b""[..]], &pieces[..], &[&b""[..]]].concat();
        }
        join(run, &pieces, a[1].bytes())
    }),
    Function::new("plural", &[Str, Str, Int], |_, a| Ok(a[usize::from(a[2].integer() != 1)].clone())),
    Function::variadic("quote", &[], Any, |run, a| {
        spaced(a, |value, out| format::to_string(value, &mut run.walk()).map(|text| format::quote(&text, out)))
    }),
    Function::variadic("squote", &[], Any, |run, a| {
        spaced(a, |value, out| {
            out.push(b'\'');
            format::write(value, &mut run.walk(), out).map(|()| out.push(b'\''))
        })
    }),
    Function::variadic("cat", &[], Any, |run, a| spaced(a, |value, out| format::write(value, &mut run.walk(), out))),
    Function::new("join", &[Str, Any], |run, a| join(run, &each_as_string(run, &a[1])?, a[0].bytes())),
    Function::new("splitList", &[Str, Str], |_, a| Ok(Value::strings(split(a[1].bytes(), a[0].bytes(), -1)))),
    Function::new("split", &[Str, Str], |_, a| Ok(numbered(split(a[1].bytes(), a[0].bytes(), -1)))),
    Function::new("splitn", &[Str, Int, Str], |_, a| Ok(numbered(split(a[2].bytes(), a[0].bytes(), a[1].integer())))),
];

fn or_same(part: Option<&[u8]>, whole: &Value) -> Value {
    part.map_or_else(|| whole.clone(), Value::from)
}

pub(super) fn count(number: &Value) -> Result<usize> {
    match usize::try_from(number.integer()) {
        Ok(count) => Ok(count),
        Err(_) => fail!("the count is negative"),
    }
}

/// The members of a list that are not nil, or a lone value.
pub(super) fn each_as_string(run: &Run, value: &Value) -> Result<Vec<crate::Str>> {
    let (items, mut walk) = (value.items().unwrap_or(std::slice::from_ref(value).into()), run.walk());
    items.iter().filter(|item| !item.is_nil()).map(|item| format::to_string(item, &mut walk)).collect()
}

/// Writes each value that is not nil, with spaces between.
fn spaced(values: &[Value], write: impl Fn(&Value, &mut Vec<u8>) -> Result<()>) -> Result<Value> {
    let mut out = Vec::new();
    for (index, value) in values.iter().filter(|value| !value.is_nil()).enumerate() {
        if index > 0 {
            out.push(b' ');
        }
        write(value, &mut out)?;
    }
    Ok(out.into())
}

pub(super) fn join<T: AsRef<[u8]>>(run: &Run, pieces: &[T], separator: &[u8]) -> Result<Value> {
    let separators = separator.len().saturating_mul(pieces.len().saturating_sub(1));
    run.limits.check_size(pieces.iter().fold(separators, |size, piece| size.saturating_add(piece.as_ref().len())))?;
    Ok(bstr::join(separator, pieces).into())
}

fn indent(run: &Run, prefix: &[u8], width: usize, text: &[u8]) -> Result<Value> {
    let lines = memchr::memchr_iter(b'\n', text).count() + 1;
    let size = width.saturating_mul(lines).saturating_add(prefix.len() + text.len());
    run.limits.check_size(size)?;
    let mut out = Vec::with_capacity(size);
    out.extend_from_slice(prefix);
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text).map(|at| at + 1).chain([text.len()]) {
        out.resize(out.len() + width, b' ');
        out.extend_from_slice(&text[start..end]);
        start = end;
    }
    Ok(out.into())
}

/// At most `most` pieces, unless that is negative. An empty separator splits between characters.
fn split<'a>(text: &'a [u8], separator: &[u8], most: i64) -> Vec<&'a [u8]> {
    let most = usize::try_from(most).unwrap_or(usize::MAX);
    if !separator.is_empty() {
        return text.splitn_str(most, separator).collect();
    }
    let each_byte = |(start, end, _): (usize, usize, char)| {
        let size = if text[start..end].is_utf8() { end - start } else { 1 };
        (start..end).step_by(size).map(move |start| (start, start + size))
    };
    let characters = text.char_indices().flat_map(each_byte).take(most).enumerate();
    characters.map(|(index, (start, end))| &text[start..if index + 1 == most { text.len() } else { end }]).collect()
}

fn numbered(pieces: Vec<&[u8]>) -> Value {
    Map::new(MapType::STRINGS, pieces.into_iter().enumerate().map(|(index, piece)| (format!("_{index}"), piece))).into()
}
