//! Defaults, conditions and questions about types.

use crate::Param::{Any, Bool, Str};
use crate::{Error, Function, Value, fail};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::variadic("default", &[Any], Any, |_, a| {
        Ok(a.get(1).filter(|given| given.is_true()).unwrap_or(&a[0]).clone())
    }),
    Function::new("empty", &[Any], |_, a| Ok((!a[0].is_true()).into())),
    Function::variadic("coalesce", &[], Any, |_, a| {
        Ok(a.iter().find(|value| value.is_true()).cloned().unwrap_or_default())
    }),
    Function::variadic("all", &[], Any, |_, a| Ok(a.iter().all(Value::is_true).into())),
    Function::variadic("any", &[], Any, |_, a| Ok(a.iter().any(Value::is_true).into())),
    Function::new("ternary", &[Any, Any, Bool], |_, a| Ok(a[usize::from(!a[2].is_true())].clone())),
    Function::new("fail", &[Str], |_, a| Err(Error::new(a[0].text()))),
    Function::new("typeOf", &[Any], |_, a| Ok(a[0].type_name().into())),
    Function::new("kindOf", &[Any], |_, a| Ok(a[0].kind_name().into())),
    Function::new("typeIs", &[Str, Any], |_, a| Ok((a[0].bytes() == a[1].type_name().as_bytes()).into())),
    Function::new("kindIs", &[Str, Any], |_, a| Ok((a[0].bytes() == a[1].kind_name().as_bytes()).into())),
    Function::new("typeIsLike", &[Str, Any], |_, a| {
        let name = a[1].type_name();
        Ok([name, name.trim_start_matches('*')].contains(&&*a[0].text()).into())
    }),
    Function::new("deepEqual", &[Any, Any], |run, a| Ok(a[0].deep_equals(&a[1], &mut run.walk())?.into())),
    Function::new("deepCopy mustDeepCopy", &[Any], |run, a| {
        if a[0].is_nil() {
            fail!("cannot copy a value that is missing or null");
        }
        a[0].deep_copy(&mut run.walk())
    }),
];
