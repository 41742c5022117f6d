//! Conversions and arithmetic. What cannot be converted counts as zero, and integers wrap around.

use num_bigint::BigInt;

use crate::Param::{Any, Float, Int, Str};
use crate::format::{self, shortest_digits};
use crate::syntax::{parse_float, parse_integer};
use crate::{Error, Function, IntType, List, ListType, Result, Run, Value, fail};

const INTS: &ListType = &ListType::named("[]int");
/// The decimal places that `divf` keeps.
const QUOTIENT_PLACES: i32 = 16;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("int", &[Any], |_, a| Ok(Value::int(integer(&a[0])))),
    Function::new("int64", &[Any], |_, a| Ok(Value::int64(integer(&a[0])))),
    Function::new("float64", &[Any], |_, a| Ok(float(&a[0]).into())),
    Function::new("atoi", &[Str], |_, a| Ok(Value::int(decimal_integer(&a[0].text())))),
    Function::new("toDecimal", &[Any], |run, a| {
        Ok(Value::int64(i64::from_str_radix(&format::to_string(&a[0], &mut run.walk())?.text(), 8).unwrap_or(0)))
    }),
    Function::new("add1", &[Any], |_, a| Ok(Value::int64(integer(&a[0]).wrapping_add(1)))),
    Function::variadic("add", &[], Any, |_, a| Ok(fold(a, i64::wrapping_add))),
    Function::new("sub", &[Any, Any], |_, a| Ok(fold(a, i64::wrapping_sub))),
    Function::variadic("mul", &[Any], Any, |_, a| Ok(fold(a, i64::wrapping_mul))),
    Function::new("div", &[Any, Any], |_, a| divide(a, i64::wrapping_div)),
    Function::new("mod", &[Any, Any], |_, a| divide(a, i64::wrapping_rem)),
    Function::variadic("max biggest", &[Any], Any, |_, a| Ok(fold(a, i64::max))),
    Function::variadic("min", &[Any], Any, |_, a| Ok(fold(a, i64::min))),
    Function::variadic("maxf", &[Any], Any, |_, a| Ok(extreme(a, f64::max))),
    Function::variadic("minf", &[Any], Any, |_, a| Ok(extreme(a, f64::min))),
    Function::new("add1f", &[Any], |_, a| fold_decimals(&[a[0].clone(), Value::int(1)], Decimal::add)),
    Function::variadic("addf", &[], Any, |_, a| fold_decimals(a, Decimal::add)),
    Function::variadic("subf", &[Any], Any, |_, a| fold_decimals(a, |x, y| x.add(Decimal(-y.0, y.1)))),
    Function::variadic("mulf", &[Any], Any, |_, a| fold_decimals(a, |x, y| Ok(Decimal(x.0 * y.0, x.1 + y.1)))),
    Function::variadic("divf", &[Any], Any, |_, a| fold_decimals(a, Decimal::divide)),
    Function::new("floor", &[Any], |_, a| Ok(float(&a[0]).floor().into())),
    Function::new("ceil", &[Any], |_, a| Ok(float(&a[0]).ceil().into())),
    Function::variadic("round", &[Any, Int], Float, |_, a| {
        let scale = 10f64.powf(float(&a[1]));
        let scaled = float(&a[0]) * scale;
        let rounded = if scaled.fract() >= a.get(2).map_or(0.5, float) { scaled.ceil() } else { scaled.floor() };
        Ok((rounded / scale).into())
    }),
    Function::new("until", &[Int], |run, a| {
        Ok(List::new(INTS, steps(run, 0, a[0].integer(), a[0].integer().signum())?).into())
    }),
    Function::new("untilStep", &[Int, Int, Int], |run, a| {
        Ok(List::new(INTS, steps(run, a[0].integer(), a[1].integer(), a[2].integer())?).into())
    }),
    Function::variadic("seq", &[], Int, |run, a| {
        let (first, step, last) = match a {
            [last] => (1, None, last.integer()),
            [first, last] => (first.integer(), None, last.integer()),
            [first, step, last] => (first.integer(), Some(step.integer()), last.integer()),
            _ => return Ok("".into()),
        };
        let direction = if last < first { -1 } else { 1 };
        let numbers: Vec<_> = steps(run, first, last.wrapping_add(direction), step.unwrap_or(direction))?.collect();
        Ok(format::sprint(&numbers, &mut run.walk())?.into())
    }),
];

pub(super) fn integer(value: &Value) -> i64 {
    match value {
        Value::Int(_, IntType::Duration) => 0,
        Value::Int(number, _) => *number,
        // What the processor makes of a float that does not fit.
        Value::Float(number) if number.is_nan() || number.abs() >= i64::MAX as f64 => i64::MIN,
        Value::Float(number) => *number as i64,
        Value::Bool(truth) => (*truth).into(),
        Value::Str(text) => {
            let text = text.text();
            let zero_fraction =
                text.rsplit_once('.').filter(|(_, zeros)| !zeros.is_empty() && zeros.bytes().all(|b| b == b'0'));
            parse_integer(zero_fraction.map_or(&text, |(whole, _)| whole)).and_then(|n| n.try_into().ok()).unwrap_or(0)
        }
        _ => 0,
    }
}

/// Go's `Atoi` without its error: the nearest integer that fits, or zero for anything but a number.
pub(super) fn decimal_integer(text: &str) -> i64 {
    text.parse().unwrap_or_else(|error: std::num::ParseIntError| match error.kind() {
        std::num::IntErrorKind::PosOverflow => i64::MAX,
        std::num::IntErrorKind::NegOverflow => i64::MIN,
        _ => 0,
    })
}

fn float(value: &Value) -> f64 {
    match value {
        Value::Float(number) => *number,
        Value::Str(text) => parse_float(&text.text()).unwrap_or(0.0),
        _ => integer(value) as f64,
    }
}

fn fold(values: &[Value], combine: fn(i64, i64) -> i64) -> Value {
    Value::int64(values.iter().map(integer).reduce(combine).unwrap_or(0))
}

fn divide(values: &[Value], combine: fn(i64, i64) -> i64) -> Result<Value> {
    if integer(&values[1]) == 0 {
        fail!("division by zero");
    }
    Ok(fold(values, combine))
}

fn extreme(values: &[Value], pick: fn(f64, f64) -> f64) -> Value {
    let pick = |a: f64, b: f64| if a.is_nan() || b.is_nan() { f64::NAN } else { pick(a, b) };
    values.iter().map(float).reduce(pick).unwrap_or_default().into()
}

/// From `start` up or down to just before `stop`; none if `step` leads away.
fn steps(run: &Run, start: i64, stop: i64, step: i64) -> Result<impl Iterator<Item = Value> + use<>> {
    let leads_there = (stop.cmp(&start) as i64) * step.signum() > 0;
    let count = if leads_there { start.abs_diff(stop).div_ceil(step.unsigned_abs()) } else { 0 };
    run.limits.check_size((count as usize).saturating_mul(size_of::<Value>()))?;
    Ok((0..count as i64).map(move |index| Value::int(start.wrapping_add(index.wrapping_mul(step)))))
}

/// Digits and a power of ten. Sprig's float arithmetic is decimal, so that `addf 0.1 0.2` is 0.3.
struct Decimal(BigInt, i32);

impl Decimal {
    fn of(number: f64) -> Result<Self> {
        if !number.is_finite() {
            fail!("the number is infinite or undefined");
        }
        let (digits, exponent) = shortest_digits(number.abs());
        let magnitude: BigInt = digits.parse().map_err(Error::new)?;
        Ok(Self(if number < 0.0 { -magnitude } else { magnitude }, exponent + 1 - digits.len() as i32))
    }

    /// The digits for a power of ten that is no higher than this one's.
    fn digits_at(self, exponent: i32) -> BigInt {
        self.0 * BigInt::from(10).pow(self.1.abs_diff(exponent))
    }

    fn add(self, other: Self) -> Result<Self> {
        let exponent = self.1.min(other.1);
        Ok(Self(self.digits_at(exponent) + other.digits_at(exponent), exponent))
    }

    /// Rounds halves away from zero.
    fn divide(self, divisor: Self) -> Result<Self> {
        if divisor.0 == BigInt::ZERO {
            fail!("division by zero");
        }
        let dividend = Self(self.0, self.1 + QUOTIENT_PLACES);
        let exponent = dividend.1.min(divisor.1);
        let halves: BigInt = dividend.digits_at(exponent) * 2 / divisor.digits_at(exponent);
        Ok(Self(&halves / 2 + &halves % 2, -QUOTIENT_PLACES))
    }
}

fn fold_decimals(values: &[Value], combine: fn(Decimal, Decimal) -> Result<Decimal>) -> Result<Value> {
    let mut decimals = values.iter().map(|value| Decimal::of(float(value)));
    let first = decimals.next().unwrap_or_else(|| Decimal::of(0.0))?;
    let Decimal(digits, exponent) = decimals.try_fold(first, |total, next| combine(total, next?))?;
    format!("{digits}e{exponent}").parse().map(Value::Float).map_err(Error::new)
}
