//! Functions that templates call, and their signatures.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::value::{IntType, List, ListType, Map, MapType, Value};
use crate::{Result, Run, fail, functions};

/// A body is given as many arguments as its signature says, each of the stated type. A method's receiver comes first.
type Body = fn(&mut Run, &[Value]) -> Result<Value>;

pub struct Function {
    /// Its name and any aliases, separated by spaces.
    names: &'static str,
    pub(crate) params: &'static [Param],
    pub(crate) rest: Option<Param>,
    pub(crate) body: Body,
}

/// The Go type of a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Param {
    Any,
    Bool,
    Int,
    /// Another integer type, by name. Constants convert to it.
    IntNamed(&'static str),
    Float,
    Str,
    /// `[]interface{}`
    List,
    /// `map[string]interface{}`
    Map,
    Struct(&'static str),
}

impl Function {
    pub const fn new(names: &'static str, params: &'static [Param], body: Body) -> Self {
        Self { names, params, rest: None, body }
    }

    pub const fn variadic(names: &'static str, params: &'static [Param], rest: Param, body: Body) -> Self {
        Self { names, params, rest: Some(rest), body }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split(' ')
    }

    pub(crate) fn among(methods: &'static [Self], name: &[u8]) -> Option<(&'static str, &'static Self)> {
        methods.iter().find(|method| method.names.as_bytes() == name).map(|method| (method.names, method))
    }
}

impl Param {
    pub(crate) fn type_name(self) -> &'static str {
        match self {
            Self::Any => "interface {}",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Float => "float64",
            Self::Str => "string",
            Self::List => ListType::ANY.name,
            Self::Map => MapType::ANY.name,
            Self::IntNamed(name) | Self::Struct(name) => name,
        }
    }

    /// `value` as the function receives it, if Go would pass it.
    pub(crate) fn accept(self, value: Value) -> Result<Value> {
        match (self, value) {
            (Self::Any, Value::Missing) => Ok(Value::Nil),
            (Self::Any, value)
            | (Self::Str, value @ Value::Str(_))
            | (Self::Int, value @ Value::Int(_, IntType::Int)) => Ok(value),
            (Self::Map, Value::Map(map)) if map.ty.holds_any() => {
                Ok(map.retyped(if map.ty.is_nil { MapType::NIL } else { MapType::ANY }).into())
            }
            (Self::Map, Value::Missing) => Ok(Map::empty(MapType::NIL).into()),
            (Self::List, Value::Missing) => Ok(List::new::<Value>(ListType::NIL, []).into()),
            (_, value) if value.type_name() == self.type_name() => Ok(value),
            (_, value) if value.is_nil() => fail!("expected {}; got a value that is missing or null", self.type_name()),
            (_, value) => fail!("wrong type for value; expected {}; got {}", self.type_name(), value.type_name()),
        }
    }
}

/// The functions that a template may name. Go's own are always among them.
#[derive(Clone)]
pub struct Functions(FxHashMap<&'static str, &'static Function>);

impl Functions {
    /// Go's built-in functions alone.
    pub fn builtin() -> Self {
        functions::BUILTIN.into_iter().fold(Self(FxHashMap::default()), Self::with)
    }

    /// Go's and Sprig's, but for `env`, `expandenv` and `getHostByName`.
    pub fn sprig() -> &'static Self {
        static SPRIG: LazyLock<Functions> =
            LazyLock::new(|| functions::SPRIG.into_iter().fold(Functions::builtin(), Functions::with));
        &SPRIG
    }

    /// Adds functions, replacing any of the same name.
    pub fn with(mut self, functions: &'static [Function]) -> Self {
        self.0.extend(functions.iter().flat_map(|function| function.names().map(move |name| (name, function))));
        self
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.keys().copied()
    }

    pub(crate) fn find(&self, name: &str) -> Option<(&'static str, &'static Function)> {
        self.0.get_key_value(name).map(|(name, function)| (*name, *function))
    }
}
