//! Functions of numbers.

use std::f64::consts::PI;

use super::elementary::{acos, asin, atan, atan2, cos, exp, hypotenuse, logarithm, power, sin, tan};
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
    builtin("exp", &["x"], |_, args| of_one(args, exp)),
    builtin("log", &["x"], |_, args| of_one(args, libm::log)),
    builtin("log2", &["x"], |_, args| of_one(args, |x| logarithm(x, 2.0))),
    builtin("log10", &["x"], |_, args| of_one(args, |x| logarithm(x, 10.0))),
    builtin("mantissa", &["x"], |_, args| of_one(args, |x| libm::frexp(x).0)),
    builtin("exponent", &["x"], |_, args| of_one(args, |x| libm::frexp(x).1.into())),
    builtin("hypot", &["x", "y"], |_, args| of_two(args, hypotenuse)),
    builtin("sin", &["x"], |_, args| of_one(args, sin)),
    builtin("cos", &["x"], |_, args| of_one(args, cos)),
    builtin("tan", &["x"], |_, args| of_one(args, tan)),
    builtin("asin", &["x"], |_, args| of_one(args, asin)),
    builtin("acos", &["x"], |_, args| of_one(args, acos)),
    builtin("atan", &["x"], |_, args| of_one(args, atan)),
    builtin("atan2", &["y", "x"], |_, args| of_two(args, atan2)),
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
