//! Types, comparison, and what a program learns from its host.

use std::cmp::Ordering;

use super::{Arguments, Builtin, builtin};
use crate::output::scalars::{Escapes, write_quoted};
use crate::runtime::{Outcome, Value, Vm, fail};
use crate::syntax::ast::BinaryOp;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("type", &["x"], |vm, args| Ok(vm.borrowed(args.value(0)?.type_name()))),
    builtin("isArray", &["v"], |_, args| Ok(Value::Bool(matches!(args.value(0)?, Value::Array(_))))),
    builtin("isBoolean", &["v"], |_, args| Ok(Value::Bool(matches!(args.value(0)?, Value::Bool(_))))),
    builtin("isFunction", &["v"], |_, args| Ok(Value::Bool(matches!(args.value(0)?, Value::Function(_))))),
    builtin("isNull", &["x"], |_, args| Ok(Value::Bool(matches!(args.value(0)?, Value::Null)))),
    builtin("isNumber", &["v"], |_, args| Ok(Value::Bool(matches!(args.value(0)?, Value::Number(_))))),
    builtin("isObject", &["v"], |_, args| Ok(Value::Bool(matches!(args.value(0)?, Value::Object(_))))),
    builtin("isString", &["v"], |_, args| Ok(Value::Bool(matches!(args.value(0)?, Value::Str(_))))),
    builtin("id", &["x"], |_, args| args.value(0)),
    builtin("length", &["x"], |vm, args| vm.length(args.value(0)?).map(Value::count)),
    builtin("toString", &["a"], |vm, args| vm.to_str(args.value(0)?).map(Value::Str)),
    builtin("mod", &["a", "b"], |vm, args| vm.binary(BinaryOp::Percent, args.value(0)?, args.value(1)?)),
    builtin("xor", &["x", "y"], |_, args| Ok(Value::Bool(args.boolean(0)? != args.boolean(1)?))),
    builtin("xnor", &["x", "y"], |_, args| Ok(Value::Bool(args.boolean(0)? == args.boolean(1)?))),
    builtin("equals", &["x", "y"], |vm, args| vm.equal(args.value(0)?, args.value(1)?).map(Value::Bool)),
    builtin("primitiveEquals", &["x", "y"], primitive_equals),
    builtin("assertEqual", &["a", "b"], assert_equal),
    builtin("clamp", &["x", "minVal", "maxVal"], clamp),
    builtin("__compare", &["v1", "v2"], |vm, args| Ok(sign(vm.compare(args.value(0)?, args.value(1)?)?))),
    builtin("__compare_array", &["arr1", "arr2"], |vm, args| array_order(vm, args).map(sign)),
    builtin("__array_less", &["arr1", "arr2"], |vm, args| Ok(Value::Bool(array_order(vm, args)?.is_lt()))),
    builtin("__array_less_or_equal", &["arr1", "arr2"], |vm, args| Ok(Value::Bool(array_order(vm, args)?.is_le()))),
    builtin("__array_greater", &["arr1", "arr2"], |vm, args| Ok(Value::Bool(array_order(vm, args)?.is_gt()))),
    builtin("__array_greater_or_equal", &["arr1", "arr2"], |vm, args| Ok(Value::Bool(array_order(vm, args)?.is_ge()))),
    builtin("extVar", &["x"], |vm, args| vm.ext_var(args.string(0)?)),
    builtin("native", &["x"], |vm, args| Ok(vm.native(args.string(0)?))),
    builtin("trace", &["str", "rest"], |vm, args| {
        let (message, rest) = (args.string(0)?, args.value(1)?);
        vm.trace(args.site, message);
        Ok(rest)
    }),
];

impl<'a> Vm<'a> {
    /// As `std.length`.
    pub(super) fn length(&self, value: Value<'a>) -> Outcome<usize> {
        match value {
            Value::Array(array) => Ok(array.len()),
            Value::Str(string) => Ok(string.chars()),
            Value::Object(object) => self.count_members(object),
            Value::Function(function) => Ok(function.required()),
            _ => Err(value.is_not("an array, a string, an object or a function")),
        }
    }
}

fn sign<'a>(order: Ordering) -> Value<'a> {
    Value::Number((order as i8).into())
}

fn array_order<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>) -> Outcome<Ordering> {
    vm.compare(Value::Array(args.indexable(0)?), Value::Array(args.indexable(1)?))
}

fn primitive_equals<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>) -> Outcome<Value<'a>> {
    match (args.value(0)?, args.value(1)?) {
        (Value::Array(_), Value::Array(_)) | (Value::Object(_), Value::Object(_)) => {
            Err(args.mismatch(0, "a primitive value"))
        }
        (left, right) => vm.equal(left, right).map(Value::Bool),
    }
}

fn assert_equal<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>) -> Outcome<Value<'a>> {
    if vm.equal(args.value(0)?, args.value(1)?)? {
        return Ok(Value::Bool(true));
    }
    let mut message = vm.buffer();
    for (position, after) in [(0, " != "), (1, "")] {
        match args.value(position)? {
            Value::Str(_) => write_quoted(&mut message, args.string(position)?, Escapes::Jsonnet)?,
            _ => message.append(args.display(position)?)?,
        }
        message.push_str(after);
    }
    fail(message.as_str())
}

fn clamp<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>) -> Outcome<Value<'a>> {
    let value = args.value(0)?;
    for (bound, beyond) in [(1, Ordering::Less), (2, Ordering::Greater)] {
        if vm.compare(value, args.value(bound)?)? == beyond {
            return args.value(bound);
        }
    }
    Ok(value)
}
