//! Floats on their way between YAML and JSON.

use std::fmt::{Display, LowerExp};

use serde_json::{Number, Value};

/// A float after a trip through Go's JSON, which writes whole ones without a point. `None` unless it is finite.
pub fn float_value(float: f64) -> Option<Value> {
    whole(float).or_else(|| Number::from_f64(float)).map(Value::Number)
}

/// The integer that a whole float's shortest digits spell, if it fits 64 bits.
pub(crate) fn whole(float: f64) -> Option<Number> {
    if float.fract() != 0.0 || float.abs() >= 1e20 {
        return None;
    }
    Number::from_i128(float.to_string().parse().ok()?)
}

/// Go's shortest `%g`: `0.5`, `1e-05`, `1.2345675e+06`.
pub fn float_text(float: impl Display + LowerExp) -> String {
    let scientific = format!("{float:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        Some(_) => float.to_string(),
        None => scientific.replace("inf", ".inf").replace("NaN", ".nan"),
    }
}
