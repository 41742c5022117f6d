//! Values, and the checks of their types.

use super::run::Run;
use super::thunk::Env;
use super::{Fault, Object, Outcome, Str, Thunk, fail};
use crate::stdlib::Builtin;
use crate::syntax::ast::Lambda;

#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Null,
    Bool(bool),
    /// Always finite.
    Number(f64),
    Str(Str<'a>),
    Array(&'a Array<'a>),
    Object(&'a Object<'a>),
    Function(&'a Function<'a>),
}

pub(crate) type Array<'a> = Run<'a, &'a Thunk<'a>>;

pub(crate) enum Function<'a> {
    Closure(&'a Lambda<'a>, &'a Env<'a>),
    Builtin(&'static Builtin),
    Native(&'a Native<'a>),
}

pub(crate) struct Native<'a> {
    pub host: &'a dyn crate::Natives,
    pub name: &'a str,
    pub parameters: &'a [&'a str],
}

impl<'a> Value<'a> {
    /// The result of arithmetic, which must be finite.
    #[inline]
    pub fn finite(number: f64) -> Outcome<Self> {
        match number {
            _ if number.is_finite() => Ok(Self::Number(number)),
            _ if number.is_nan() => fail("the result is not a number"),
            _ => fail("the result is too large for a number"),
        }
    }

    pub fn count(count: usize) -> Self {
        Self::Number(count as f64)
    }

    /// As `std.type` names it.
    pub fn type_name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Number(_) => "number",
            Self::Str(_) => "string",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
            Self::Function(_) => "function",
        }
    }

    /// The type with its article, for messages.
    pub fn kind(self) -> String {
        match self {
            Self::Null => "null".into(),
            Self::Array(_) | Self::Object(_) => format!("an {}", self.type_name()),
            _ => format!("a {}", self.type_name()),
        }
    }

    #[cold]
    pub fn is_not(self, wanted: &str) -> Fault {
        Fault::new(format!("expected {wanted}, found {}", self.kind()))
    }

    #[inline]
    pub fn boolean(self) -> Outcome<bool> {
        if let Self::Bool(boolean) = self { Ok(boolean) } else { Err(self.is_not("a boolean")) }
    }

    #[inline]
    pub fn number(self) -> Outcome<f64> {
        if let Self::Number(number) = self { Ok(number) } else { Err(self.is_not("a number")) }
    }

    /// Counts and positions in the standard library have 32 bits.
    pub fn integer(self) -> Outcome<i32> {
        let number = self.number()?;
        if f64::from(number as i32) == number {
            return Ok(number as i32);
        }
        fail(format!("expected a whole number of at most 32 bits, found {number}"))
    }

    #[inline]
    pub fn string(self) -> Outcome<Str<'a>> {
        if let Self::Str(string) = self { Ok(string) } else { Err(self.is_not("a string")) }
    }

    #[inline]
    pub fn array(self) -> Outcome<&'a Array<'a>> {
        if let Self::Array(array) = self { Ok(array) } else { Err(self.is_not("an array")) }
    }

    #[inline]
    pub fn object(self) -> Outcome<&'a Object<'a>> {
        if let Self::Object(object) = self { Ok(object) } else { Err(self.is_not("an object")) }
    }

    #[inline]
    pub fn function(self) -> Outcome<&'a Function<'a>> {
        if let Self::Function(function) = self { Ok(function) } else { Err(self.is_not("a function")) }
    }
}
