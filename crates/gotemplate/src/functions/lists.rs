//! Lists. None of these changes its argument.

use rustc_hash::FxHashSet;

use super::builtin::cut;
use super::numbers::integer;
use super::strings::each_as_string;
use crate::Param::{Any, Int};
use crate::{Function, List, ListType, Result, Run, Value, fail, format};

const CHUNKS: &ListType = &ListType::named("[][]interface {}");

pub(super) const FUNCTIONS: &[Function] = &[
    Function::variadic("list tuple", &[], Any, |_, a| Ok(Value::list(a.to_vec()))),
    Function::new("append push mustAppend mustPush", &[Any, Any], |_, a| {
        Ok(Value::list([&a[0].items()?, &a[1..]].concat()))
    }),
    Function::new("prepend mustPrepend", &[Any, Any], |_, a| Ok(Value::list([&a[1..], &a[0].items()?].concat()))),
    Function::new("first mustFirst", &[Any], |_, a| Ok(a[0].items()?.first().cloned().unwrap_or_default())),
    Function::new("last mustLast", &[Any], |_, a| Ok(a[0].items()?.last().cloned().unwrap_or_default())),
    Function::new("rest mustRest", &[Any], |_, a| {
        Ok(or_nil(a[0].items()?.split_first().map(|(_, rest)| rest.to_vec())))
    }),
    Function::new("initial mustInitial", &[Any], |_, a| {
        Ok(or_nil(a[0].items()?.split_last().map(|(_, rest)| rest.to_vec())))
    }),
    Function::new("reverse mustReverse", &[Any], |_, a| Ok(Value::list(a[0].items()?.iter().rev().cloned()))),
    Function::new("compact mustCompact", &[Any], |_, a| {
        Ok(Value::list(a[0].items()?.iter().filter(|v| v.is_true()).cloned()))
    }),
    Function::new("uniq mustUniq", &[Any], |run, a| {
        // Strings, by far the most common members, are told apart without comparing every pair.
        let (mut strings, mut kept) = (FxHashSet::default(), Vec::new());
        for item in a[0].items()?.iter() {
            if if let Value::Str(text) = item { strings.insert(text.clone()) } else { !holds(run, &kept, item)? } {
                kept.push(item.clone());
            }
        }
        Ok(Value::list(kept))
    }),
    Function::variadic("without mustWithout", &[Any], Any, |run, a| {
        let mut kept = Vec::new();
        for item in a[0].items()?.iter() {
            if !holds(run, &a[1..], item)? {
                kept.push(item.clone());
            }
        }
        Ok(Value::list(kept))
    }),
    Function::new("has mustHas", &[Any, Any], |run, a| {
        Ok((!a[1].is_nil() && holds(run, &a[1].items()?, &a[0])?).into())
    }),
    Function::variadic("slice mustSlice", &[Any], Any, |_, a| match a[0].items()?.len() {
        0 => Ok(Value::Nil),
        length => {
            cut(&a[0], a.get(1).map_or(0, integer) as usize..a.get(2).map_or(length, |end| integer(end) as usize))
        }
    }),
    Function::variadic("concat", &[], Any, |_, a| {
        let all = a.iter().map(Value::items).collect::<Result<Vec<_>>>()?.concat();
        Ok(or_nil(Some(all).filter(|all| !all.is_empty())))
    }),
    Function::new("chunk mustChunk", &[Int, Any], |_, a| match usize::try_from(a[0].integer()) {
        Ok(size @ 1..) => {
            Ok(List::new(CHUNKS, a[1].items()?.chunks(size).map(|chunk| Value::list(chunk.to_vec()))).into())
        }
        _ => fail!("the size must be at least 1"),
    }),
    Function::new("sortAlpha", &[Any], |run, a| match &a[0] {
        Value::List(list) if list.ty.name == ListType::STRINGS.name => {
            list.sort();
            Ok(a[0].clone())
        }
        Value::List(_) | Value::Bytes(_) => {
            let mut strings = each_as_string(run, &a[0])?;
            strings.sort();
            Ok(Value::strings(strings))
        }
        lone => Ok(Value::strings([format::to_string(lone, &mut run.walk())?])),
    }),
];

fn or_nil(items: Option<Vec<Value>>) -> Value {
    items.map_or_else(|| List::new::<Value>(ListType::NIL, []).into(), Value::list)
}

fn holds(run: &Run, items: &[Value], wanted: &Value) -> Result<bool> {
    for item in items {
        if item.deep_equals(wanted, &mut run.walk())? {
            return Ok(true);
        }
    }
    Ok(false)
}
