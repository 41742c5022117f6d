//! Go's `fmt` package: values as text.

mod number;
mod printf;
mod quote;
mod verb;

pub(crate) use number::{json_float, shortest_digits};
pub(crate) use printf::sprintf;
pub use quote::{is_printable, quote};

use crate::value::{Str, Value};
use crate::{Result, Walk};

/// Appends what `%v` prints.
pub(crate) fn write(value: &Value, walk: &mut Walk, out: &mut Vec<u8>) -> Result<()> {
    verb::Spec::default().write(value, walk, out)
}

/// What `toString` gives: `%v`, but bytes are taken as text.
pub fn to_string(value: &Value, walk: &mut Walk) -> Result<Str> {
    if let Value::Str(text) | Value::Bytes(text) = value {
        return Ok(text.clone());
    }
    let mut out = Vec::new();
    write(value, walk, &mut out)?;
    Ok(out.into())
}

/// Prints each value, with a space between the neighbours that `spaced` picks.
pub(crate) fn join(values: &[Value], walk: &mut Walk, spaced: fn(&Value, &Value) -> bool) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for (index, value) in values.iter().enumerate() {
        if index > 0 && spaced(&values[index - 1], value) {
            out.push(b' ');
        }
        write(value, walk, &mut out)?;
    }
    Ok(out)
}

/// What `print` gives.
pub(crate) fn sprint(values: &[Value], walk: &mut Walk) -> Result<Vec<u8>> {
    join(values, walk, |left, right| !matches!((left, right), (Value::Str(_), _) | (_, Value::Str(_))))
}
