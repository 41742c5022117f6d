//! Functions of arrays.

use std::iter::repeat_n;

use super::{Arguments, Builtin, builtin};
use crate::runtime::{Array, Function, Outcome, State, Thunk, Value, Vm, fail};

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("makeArray", &["sz", "func"], |vm, args| {
        let (size, function) = (args.integer(0)?, args.function(1)?);
        vm.array_from((0..size).map(|position| vm.defer(move |vm| vm.call(function, [number(position.into())]))))
    }),
    builtin("range", &["from", "to"], |vm, args| {
        let (from, to) = (i64::from(args.integer(0)?), i64::from(args.integer(1)?));
        let count = usize::try_from(to - from + 1).unwrap_or(0);
        vm.array_from((0..count).map(|offset| vm.thunk(number(from as f64 + offset as f64))))
    }),
    builtin("repeat", &["what", "count"], repeat),
    builtin("slice", &["indexable", "index", "end", "step"], |vm, args| {
        vm.slice(args.value(0)?, args.value(1)?, args.value(2)?, args.value(3)?)
    }),
    builtin("reverse", &["arr"], |vm, args| vm.array_from(args.array(0)?.iter().rev())),
    builtin("map", &["func", "arr"], |vm, args| map(vm, args.function(0)?, args.sequence(1)?.iter())),
    builtin("mapWithIndex", &["func", "arr"], |vm, args| {
        let (function, elements) = (args.function(0)?, args.sequence(1)?.iter().enumerate());
        vm.array_from(
            elements.map(|(at, item)| vm.defer(move |vm| vm.call(function, [number(at as f64), item.share()]))),
        )
    }),
    builtin("filter", &["func", "arr"], |vm, args| vm.array(&filter(vm, args.function(0)?, args.array(1)?)?)),
    builtin("filterMap", &["filter_func", "map_func", "arr"], |vm, args| {
        map(vm, args.function(1)?, filter(vm, args.function(0)?, args.array(2)?)?.into_iter())
    }),
    builtin("flatMap", &["func", "arr"], flat_map),
    builtin("foldl", &["func", "arr", "init"], |vm, args| {
        let (function, mut elements) = (args.function(0)?, args.sequence(1)?.iter());
        elements.try_fold(args.value(2)?, |sum, element| vm.call(function, [State::Done(sum), element.share()]))
    }),
    builtin("foldr", &["func", "arr", "init"], |vm, args| {
        let (function, mut elements) = (args.function(0)?, args.sequence(1)?.iter());
        elements.try_rfold(args.value(2)?, |sum, element| vm.call(function, [element.share(), State::Done(sum)]))
    }),
    builtin("join", &["sep", "arr"], |vm, args| match args.value(0)? {
        Value::Str(_) => join_strings(vm, args.string(0)?, args.array(1)?, false),
        Value::Array(separator) => join_arrays(vm, separator, args.array(1)?),
        _ => Err(args.mismatch(0, "a string or an array")),
    }),
    builtin("lines", &["arr"], |vm, args| join_strings(vm, "\n", args.array(0)?, true)),
    builtin("flattenArrays", &["arrs"], |vm, args| {
        args.sequence(0)?.iter().try_fold(vm.array(&[])?, |sum, element| vm.add(sum, vm.force(element)?))
    }),
    builtin("flattenDeepArray", &["value"], |vm, args| {
        let mut leaves = Vec::new();
        gather_leaves(vm, args.lazy(0), &mut leaves)?;
        vm.array(&leaves)
    }),
    builtin("all", &["arr"], |vm, args| Ok(Value::Bool(!holds(vm, args.array(0)?, false)?))),
    builtin("any", &["arr"], |vm, args| holds(vm, args.array(0)?, true).map(Value::Bool)),
    builtin("member", &["arr", "x"], |vm, args| vm.is_member(args.value(0)?, args.value(1)?).map(Value::Bool)),
    builtin("contains", &["arr", "elem"], |vm, args| {
        vm.is_member(Value::Array(args.array(0)?), args.value(1)?).map(Value::Bool)
    }),
    builtin("count", &["arr", "x"], |vm, args| Ok(Value::count(positions(vm, args.array(0)?, args.lazy(1))?.len()))),
    builtin("find", &["value", "arr"], |vm, args| {
        vm.array_of(positions(vm, args.array(1)?, args.lazy(0))?.into_iter().map(Value::count))
    }),
    builtin("remove", &["arr", "elem"], |vm, args| match position(vm, args.array(0)?, args.value(1)?)? {
        Some(position) => without(vm, args.array(0)?, position),
        None => args.value(0),
    }),
    builtin("removeAt", &["arr", "i"], |vm, args| {
        let (array, position) = (args.array(0)?, args.integer(1)?);
        match usize::try_from(position) {
            Ok(position) if position < array.len() => without(vm, array, position),
            _ => fail(format!("index {position} is out of range for an array of length {}", array.len())),
        }
    }),
];

fn number<'a>(number: f64) -> State<'a> {
    State::Done(Value::Number(number))
}

fn map<'a>(
    vm: &Vm<'a>,
    function: &'a Function<'a>,
    elements: impl ExactSizeIterator<Item = &'a Thunk<'a>>,
) -> Outcome<Value<'a>> {
    vm.array_from(elements.map(|element| vm.defer(move |vm| vm.call(function, [element.share()]))))
}

fn filter<'a>(vm: &Vm<'a>, keeps: &Function<'a>, array: &Array<'a>) -> Outcome<Vec<&'a Thunk<'a>>> {
    let mut kept = Vec::new();
    for element in array.iter() {
        if vm.call(keeps, [element.share()])?.boolean()? {
            kept.push(element);
        }
    }
    Ok(kept)
}

fn flat_map<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>) -> Outcome<Value<'a>> {
    let function = args.function(0)?;
    let mut results = args.sequence(1)?.iter().map(|element| vm.call(function, [element.share()]));
    if let Value::Str(_) = args.value(1)? {
        let mut out = vm.buffer();
        results.try_for_each(|result| out.append(vm.str_of(result?)?))?;
        return vm.string(&out);
    }
    let mut elements = Vec::new();
    results.try_for_each(|result| vm.gather(&mut elements, result?.array()?.iter()))?;
    vm.array(&elements)
}

fn repeat<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>) -> Outcome<Value<'a>> {
    let count = usize::try_from(args.integer(1)?).unwrap_or(0);
    if let Value::Str(_) = args.value(0)? {
        let mut out = vm.buffer();
        out.repeat(args.string(0)?, count)?;
        return vm.string(&out);
    }
    let array = args.sequence(0)?;
    vm.budget.claim(array.len().saturating_mul(count).saturating_mul(2 * size_of::<&Thunk<'_>>()))?;
    vm.array(&repeat_n(array.iter(), if array.is_empty() { 0 } else { count }).flatten().collect::<Vec<_>>())
}

/// The elements that are not null, which a join passes over.
fn present<'a>(vm: &Vm<'a>, array: &Array<'a>) -> impl Iterator<Item = Outcome<Value<'a>>> {
    array.iter().map(|element| vm.force(element)).filter(|value| !matches!(value, Ok(Value::Null)))
}

fn join_strings<'a>(vm: &Vm<'a>, separator: &str, parts: &Array<'a>, terminates: bool) -> Outcome<Value<'a>> {
    let mut out = vm.composer();
    for (position, part) in present(vm, parts).enumerate() {
        out.tail.append(if position > 0 && !terminates { separator } else { "" })?;
        out.push(part?.string()?)?;
        out.tail.append(if terminates { separator } else { "" })?;
    }
    out.finish()
}

fn join_arrays<'a>(vm: &Vm<'a>, separator: &Array<'a>, parts: &Array<'a>) -> Outcome<Value<'a>> {
    let mut elements = Vec::new();
    for (position, part) in present(vm, parts).enumerate() {
        if position > 0 {
            vm.gather(&mut elements, separator.iter())?;
        }
        vm.gather(&mut elements, part?.array()?.iter())?;
    }
    vm.array(&elements)
}

fn gather_leaves<'a>(vm: &Vm<'a>, node: &'a Thunk<'a>, leaves: &mut Vec<&'a Thunk<'a>>) -> Outcome<()> {
    if let Value::Array(array) = vm.force(node)? {
        return vm.budget.level(|| array.iter().try_for_each(|element| gather_leaves(vm, element, leaves)));
    }
    vm.gather(leaves, std::iter::once(node))
}

/// Whether any element is `wanted`. Later ones are not evaluated.
fn holds<'a>(vm: &Vm<'a>, booleans: &Array<'a>, wanted: bool) -> Outcome<bool> {
    for element in booleans.iter() {
        if vm.force(element)?.boolean()? == wanted {
            return Ok(true);
        }
    }
    Ok(false)
}

fn position<'a>(vm: &Vm<'a>, array: &Array<'a>, wanted: Value<'a>) -> Outcome<Option<usize>> {
    for (position, element) in array.iter().enumerate() {
        if vm.equal(vm.force(element)?, wanted)? {
            return Ok(Some(position));
        }
    }
    Ok(None)
}

fn positions<'a>(vm: &Vm<'a>, array: &Array<'a>, wanted: &Thunk<'a>) -> Outcome<Vec<usize>> {
    let (mut found, mut next) = (Vec::new(), 0);
    while next < array.len()
        && let Some(offset) = position(vm, &array.between(next, array.len()), vm.force(wanted)?)?
    {
        found.push(next + offset);
        next += offset + 1;
    }
    Ok(found)
}

fn without<'a>(vm: &Vm<'a>, array: &Array<'a>, position: usize) -> Outcome<Value<'a>> {
    Ok(vm.array_value(array.between(0, position).concat(vm, &array.between(position + 1, array.len()))?))
}

impl<'a> Vm<'a> {
    /// As `std.member`.
    pub(super) fn is_member(&self, whole: Value<'a>, part: Value<'a>) -> Outcome<bool> {
        match whole {
            Value::Array(array) => Ok(position(self, array, part)?.is_some()),
            Value::Str(_) => Ok(self.str_of(whole)?.contains(self.str_of(part)?)),
            _ => Err(whole.is_not("an array or a string")),
        }
    }
}
