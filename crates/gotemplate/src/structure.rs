//! Go structs: fixed fields and methods, described by a static type.

use std::cell::Cell;
use std::rc::Rc;

use crate::function::Function;
use crate::value::Value;

pub struct StructType {
    /// As `%T` prints it, with a leading `*` if templates hold it by pointer.
    pub name: &'static str,
    /// Names for the first values. Values past them are private to the methods.
    pub fields: &'static [Field],
    pub methods: &'static [Function],
    pub text: Text,
}

pub struct Field {
    pub name: &'static str,
    pub json_name: &'static str,
    pub omit_empty: bool,
}

/// How a struct prints.
pub enum Text {
    Fields,
    /// A `String` method, and the string that stands for the struct in JSON.
    Method {
        string: fn(&Struct) -> String,
        json: fn(&Struct) -> String,
    },
    /// A `String` method on the pointer. Go finds it for `{{ .X }}`, but not once the struct is passed to a function.
    OnlyInActions(fn(&Struct) -> String),
}

pub struct Struct {
    pub ty: &'static StructType,
    values: Vec<Value>,
    /// One bit for each field that a template has seen.
    seen: Cell<u64>,
}

impl StructType {
    pub const fn plain(name: &'static str, fields: &'static [Field]) -> Self {
        Self { name, fields, methods: &[], text: Text::Fields }
    }

    pub fn of(&'static self, values: Vec<Value>) -> Value {
        Value::Struct(Rc::new(Struct { ty: self, values, seen: Cell::new(0) }))
    }

    pub(crate) fn is_pointer(&self) -> bool {
        self.name.starts_with('*')
    }

    fn position(&self, name: &[u8]) -> Option<usize> {
        self.fields.iter().position(|field| field.name.as_bytes() == name)
    }
}

impl Field {
    /// Written to JSON under its own name.
    pub const fn untagged(name: &'static str) -> Self {
        Self::tagged(name, name)
    }

    pub const fn tagged(name: &'static str, json_name: &'static str) -> Self {
        Self { name, json_name, omit_empty: false }
    }

    /// Left out of JSON when empty.
    pub const fn optional(name: &'static str, json_name: &'static str) -> Self {
        Self { name, json_name, omit_empty: true }
    }
}

impl Struct {
    pub fn field(&self, name: impl AsRef<[u8]>) -> Option<&Value> {
        let index = self.ty.position(name.as_ref())?;
        self.seen.set(self.seen.get() | 1 << (index % 64));
        self.values.get(index)
    }

    /// Whether the field was read, on its own or along with the whole struct.
    pub fn was_seen(&self, name: &str) -> bool {
        self.ty.position(name.as_bytes()).is_some_and(|index| self.seen.get() & 1 << (index % 64) != 0)
    }

    pub fn values(&self) -> &[Value] {
        self.seen.set(u64::MAX);
        &self.values
    }

    pub fn fields(&self) -> impl Iterator<Item = (&'static Field, &Value)> {
        self.ty.fields.iter().zip(self.values())
    }

    /// The values, without counting as a read.
    pub(crate) fn hidden(&self) -> &[Value] {
        &self.values
    }
}

impl Value {
    /// The value at `index` of a struct; nil for anything else. For methods, whose receiver is settled.
    pub fn part(&self, index: usize) -> Value {
        match self {
            Self::Struct(structure) => structure.values().get(index).cloned().unwrap_or_default(),
            _ => Self::Nil,
        }
    }
}
