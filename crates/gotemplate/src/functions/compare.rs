//! `eq`, `lt` and their kin. Integers of any type compare with each other, but not with floats.

use std::rc::Rc;

use crate::Param::Any;
use crate::{Function, Result, Run, Value, fail};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::variadic("eq", &[Any, Any], Any, |run, a| {
        for other in &a[1..] {
            if equal(run, &a[0], other)? {
                return Ok(true.into());
            }
        }
        Ok(false.into())
    }),
    Function::new("ne", &[Any, Any], |run, a| Ok((!equal(run, &a[0], &a[1])?).into())),
    Function::new("lt", &[Any, Any], |_, a| Ok(less(&a[0], &a[1])?.into())),
    Function::new("ge", &[Any, Any], |_, a| Ok((!less(&a[0], &a[1])?).into())),
    Function::new("le", &[Any, Any], |run, a| Ok((less(&a[0], &a[1])? || equal(run, &a[0], &a[1])?).into())),
    Function::new("gt", &[Any, Any], |run, a| Ok((!(less(&a[0], &a[1])? || equal(run, &a[0], &a[1])?)).into())),
];

fn equal(run: &Run, left: &Value, right: &Value) -> Result<bool> {
    use Value::*;
    let is_nil_container = |value: &Value| match value {
        List(list) => list.ty.is_nil,
        Map(map) => map.ty.is_nil,
        _ => false,
    };
    Ok(match (left, right) {
        (Str(a), Str(b)) => a == b,
        (Int(a, _), Int(b, _)) => a == b,
        (Bool(_), Bool(_)) | (Float(_), Float(_)) | (Complex(..), Complex(..)) => {
            left.deep_equals(right, &mut run.walk())?
        }
        (Nil | Missing, other) | (other, Nil | Missing) => other.is_nil() || is_nil_container(other),
        _ if left.kind_name() != right.kind_name() => return incompatible(left, right),
        _ if is_nil_container(left) || is_nil_container(right) => is_nil_container(left) == is_nil_container(right),
        (Struct(a), Struct(b)) if a.ty.is_pointer() => Rc::ptr_eq(a, b),
        (Struct(_), Struct(_)) => left.deep_equals(right, &mut run.walk())?,
        _ => fail!("values of type {} cannot be compared; deepEqual can", right.type_name()),
    })
}

fn less(left: &Value, right: &Value) -> Result<bool> {
    match (left, right) {
        (Value::Int(a, _), Value::Int(b, _)) => Ok(a < b),
        (Value::Float(a), Value::Float(b)) => Ok(a < b),
        (Value::Str(a), Value::Str(b)) => Ok(a < b),
        _ => incompatible(left, right),
    }
}

fn incompatible(left: &Value, right: &Value) -> Result<bool> {
    fail!("incompatible types for comparison: {} and {}", left.type_name(), right.type_name())
}
