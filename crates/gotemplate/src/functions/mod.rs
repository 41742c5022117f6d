//! Go's built-in functions and Sprig's, by subject.
//!
//! Where Sprig has `mustX` beside an `x` that panics, both are one function here: to a template, either is an error.

mod builtin;
mod calendar;
mod certificates;
mod compare;
mod crypto;
mod dicts;
mod duration;
mod encoding;
mod layout;
mod lists;
mod logic;
mod numbers;
mod paths;
mod patterns;
mod random;
mod re2;
mod semver;
mod strings;
mod time;
mod url;
mod words;

use crate::function::Function;
use crate::value::{IntType, Value};

pub(crate) const BUILTIN: [&[Function]; 2] = [builtin::FUNCTIONS, compare::FUNCTIONS];

pub(crate) const SPRIG: [&[Function]; 16] = [
    certificates::FUNCTIONS,
    crypto::FUNCTIONS,
    dicts::FUNCTIONS,
    duration::FUNCTIONS,
    encoding::FUNCTIONS,
    lists::FUNCTIONS,
    logic::FUNCTIONS,
    numbers::FUNCTIONS,
    paths::FUNCTIONS,
    patterns::FUNCTIONS,
    random::FUNCTIONS,
    semver::FUNCTIONS,
    strings::FUNCTIONS,
    time::FUNCTIONS,
    url::FUNCTIONS,
    words::FUNCTIONS,
];

pub(crate) fn methods_of(receiver: &Value) -> &'static [Function] {
    match receiver {
        Value::Map(map) => map.ty.methods,
        Value::List(list) => list.ty.methods,
        Value::Struct(structure) => structure.ty.methods,
        Value::Int(_, IntType::Duration) => duration::METHODS,
        Value::Int(_, IntType::Month | IntType::Weekday) => calendar::METHODS,
        _ => &[],
    }
}

/// How the integer types that have a `String` method print.
pub(crate) fn named_integer(number: i64, ty: IntType) -> Option<String> {
    match ty {
        IntType::Duration => Some(duration::text(number)),
        IntType::Month => calendar::MONTHS.get(number as usize - 1).map(|name| (*name).into()),
        IntType::Weekday => calendar::WEEKDAYS.get(number as usize).map(|name| (*name).into()),
        _ => None,
    }
}
