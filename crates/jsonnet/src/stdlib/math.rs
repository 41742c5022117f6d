//! Arithmetic. `libm` gives the same digits on every platform.

use std::f64::consts::PI;

use super::{Arguments, Builtin, builtin};
use crate::runtime::{Outcome, Value, Vm, fail};
use crate::syntax::ast::BinaryOp;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("abs", &["n"], |_, args| of_one(args, |n| if n > 0.0 { n } else { -n })),
    builtin("sign", &["n"], |_, args| of_one(args, |n| if n == 0.0 { 0.0 } else { n.signum() })),
    builtin("max", &["a", "b"], |_, args| of_two(args, |a, b| if a > b { a } else { b })),
    builtin("min", &["a", "b"], |_, args| of_two(args, |a, b| if a < b { a } else { b })),
    builtin("ceil", &["x"], |_, args| of_one(args, f64::ceil)),
    builtin("floor", &["x"], |_, args| of_one(args, f64::floor)),
    builtin("round", &["x"], |_, args| of_one(args, f64::round)),
    builtin("sqrt", &["x"], |_, args| of_one(args, f64::sqrt)),
    builtin("pow", &["x", "n"], |_, args| of_two(args, power)),
    builtin("exp", &["x"], |_, args| of_one(args, libm::exp)),
    builtin("log", &["x"], |_, args| of_one(args, libm::log)),
    builtin("log2", &["x"], |_, args| of_one(args, |x| logarithm(x, 2.0))),
    builtin("log10", &["x"], |_, args| of_one(args, |x| logarithm(x, 10.0))),
    builtin("mantissa", &["x"], |_, args| of_one(args, |x| libm::frexp(x).0)),
    builtin("exponent", &["x"], |_, args| of_one(args, |x| libm::frexp(x).1.into())),
    builtin("hypot", &["x", "y"], |_, args| of_two(args, hypotenuse)),
    builtin("sin", &["x"], |_, args| of_one(args, libm::sin)),
    builtin("cos", &["x"], |_, args| of_one(args, libm::cos)),
    builtin("tan", &["x"], |_, args| of_one(args, libm::tan)),
    builtin("asin", &["x"], |_, args| of_one(args, libm::asin)),
    builtin("acos", &["x"], |_, args| of_one(args, libm::acos)),
    builtin("atan", &["x"], |_, args| of_one(args, libm::atan)),
    builtin("atan2", &["y", "x"], |_, args| of_two(args, libm::atan2)),
    builtin("deg2rad", &["x"], |_, args| of_one(args, |x| x * PI / 180.0)),
    builtin("rad2deg", &["x"], |_, args| of_one(args, |x| x * 180.0 / PI)),
    builtin("modulo", &["x", "y"], |vm, args| {
        vm.binary(BinaryOp::Percent, Value::Number(args.number(0)?), args.value(1)?)
    }),
    builtin("isEven", &["x"], |_, args| Ok(Value::Bool(args.number(0)?.trunc() % 2.0 == 0.0))),
    builtin("isOdd", &["x"], |_, args| Ok(Value::Bool(args.number(0)?.trunc() % 2.0 != 0.0))),
    builtin("isInteger", &["x"], |_, args| Ok(Value::Bool(args.number(0)?.fract() == 0.0))),
    builtin("isDecimal", &["x"], |_, args| Ok(Value::Bool(args.number(0)?.fract() != 0.0))),
    builtin("sum", &["arr"], |vm, args| Value::finite(sum(vm, args)?)),
    builtin("avg", &["arr"], |vm, args| match args.array(0)?.len() {
        0 => fail("an empty array has no average"),
        count => Value::finite(sum(vm, args)? / count as f64),
    }),
];

fn of_one<'a>(args: &Arguments<'_, 'a>, function: fn(f64) -> f64) -> Outcome<Value<'a>> {
    Value::finite(function(args.number(0)?))
}

fn of_two<'a>(args: &Arguments<'_, 'a>, function: fn(f64, f64) -> f64) -> Outcome<Value<'a>> {
    Value::finite(function(args.number(0)?, args.number(1)?))
}

fn sum<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>) -> Outcome<f64> {
    args.array(0)?.iter().try_fold(0.0, |sum, element| Ok(sum + vm.force(element)?.number()?))
}

/// A quotient of natural logarithms, with the rounding that brings: that of 1000 to base 10 is just under 3.
pub(super) fn logarithm(x: f64, base: f64) -> f64 {
    libm::log(x) / libm::log(base)
}

/// Scales by the longer side, which rounds as go-jsonnet does.
fn hypotenuse(x: f64, y: f64) -> f64 {
    let (longer, shorter) = (x.abs().max(y.abs()), x.abs().min(y.abs()));
    if longer == 0.0 { 0.0 } else { longer * (1.0 + (shorter / longer).powi(2)).sqrt() }
}

/// A fraction times a power of two, so that a long product cannot overflow on the way.
#[derive(Clone, Copy)]
struct Scaled(f64, i64);

impl Scaled {
    fn of(number: f64) -> Self {
        let (fraction, exponent) = libm::frexp(number);
        Self(fraction, exponent.into())
    }

    fn times(self, other: Self) -> Self {
        let product = Self::of(self.0 * other.0);
        Self(product.0, self.1 + other.1 + product.1)
    }
}

/// By repeated squaring. A correctly rounded power would differ from go-jsonnet's in its last digits.
pub(super) fn power(base: f64, exponent: f64) -> f64 {
    let size = exponent.abs();
    if base == 0.0 || size > f64::from(i32::MAX) {
        return libm::pow(base, exponent);
    }
    // The nearest whole exponent, where a half rounds down, and what is left over.
    let whole = if size.fract() > 0.5 { size.ceil() } else { size.floor() };
    let mut product = Scaled::of(match size - whole {
        0.0 => 1.0,
        _ if size == 0.5 => base.sqrt(),
        rest => libm::exp(rest * libm::log(base)),
    });
    let (mut square, mut bits) = (Scaled::of(base), whole as u32);
    while bits > 0 {
        if bits & 1 == 1 {
            product = product.times(square);
        }
        (square, bits) = (square.times(square), bits >> 1);
    }
    let Scaled(fraction, scale) = if exponent < 0.0 { Scaled(1.0 / product.0, -product.1) } else { product };
    libm::ldexp(fraction, scale.clamp(-5000, 5000) as i32)
}
