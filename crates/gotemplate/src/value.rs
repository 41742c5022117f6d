//! Go's values, as far as a template can tell them apart.

use std::any::Any;
use std::borrow::{Borrow, Cow};
use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::collections::BTreeMap;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;
use std::{fmt, mem};

use crate::function::Function;
use crate::structure::Struct;
use crate::walk::{Walk, with_stack};
use crate::{Result, fail};

#[derive(Clone, Default)]
pub enum Value {
    /// No value at all. Its fields are missing too.
    Missing,
    /// A nil held by a map or list. Asking for a field of it is an error.
    #[default]
    Nil,
    Bool(bool),
    Int(i64, IntType),
    Float(f64),
    Complex(f64, f64),
    Str(Str),
    Bytes(Str),
    List(List),
    Map(Map),
    Struct(Rc<Struct>),
}

/// Go converts none of these to another on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntType {
    Int,
    Int64,
    Uint8,
    Uint64,
    Duration,
    Month,
    Weekday,
}

/// A Go string: any bytes.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Str(Arc<[u8]>);

pub struct ListType {
    pub name: &'static str,
    /// A nil slice acts as an empty one, but is `null` in JSON and YAML.
    pub is_nil: bool,
    pub methods: &'static [Function],
}

pub struct MapType {
    pub name: &'static str,
    pub is_nil: bool,
    /// What a key that is not there yields.
    pub zero: fn() -> Value,
    pub methods: &'static [Function],
}

#[derive(Clone)]
pub struct List {
    items: Rc<Items>,
    pub ty: &'static ListType,
}

/// Clones share their entries.
#[derive(Clone)]
pub struct Map {
    entries: Rc<Entries>,
    pub ty: &'static MapType,
}

struct Items {
    original: Vec<Value>,
    /// Takes the place of `original` once set. Sorting is the one change that a template can make to a list.
    sorted: OnceCell<Vec<Value>>,
}

struct Entries {
    map: RefCell<BTreeMap<Str, Value>>,
    source: Option<Rc<dyn Deferred>>,
    /// The source has yet to be asked.
    pending: Cell<bool>,
}

/// Supplies the entries of a read-only map when they are first needed. The map's methods can go to it directly.
pub trait Deferred: Any {
    fn entries(&self) -> Vec<(Str, Value)>;
}

// A loop can nest values far deeper than any stack.
impl Drop for Items {
    fn drop(&mut self) {
        with_stack(|| self.original.clear());
    }
}

impl Drop for Entries {
    fn drop(&mut self) {
        with_stack(|| drop(mem::take(self.map.get_mut())));
    }
}

impl ListType {
    pub const ANY: &'static Self = &Self::named("[]interface {}");
    pub const STRINGS: &'static Self = &Self::named("[]string");
    pub const NIL: &'static Self = &Self::nil(Self::ANY.name);
    pub const NIL_STRINGS: &'static Self = &Self::nil(Self::STRINGS.name);

    pub const fn named(name: &'static str) -> Self {
        Self { name, is_nil: false, methods: &[] }
    }

    pub const fn nil(name: &'static str) -> Self {
        Self { is_nil: true, ..Self::named(name) }
    }
}

impl MapType {
    pub const ANY: &'static Self =
        &Self { name: "map[string]interface {}", is_nil: false, zero: || Value::Nil, methods: &[] };
    pub const STRINGS: &'static Self = &Self { name: "map[string]string", zero: || "".into(), ..*Self::ANY };
    pub const NIL: &'static Self = &Self { is_nil: true, ..*Self::ANY };
    pub const NIL_STRINGS: &'static Self = &Self { is_nil: true, ..*Self::STRINGS };

    pub(crate) fn holds_any(&self) -> bool {
        matches!((self.zero)(), Value::Nil)
    }
}

impl List {
    pub fn new<T: Into<Value>>(ty: &'static ListType, items: impl IntoIterator<Item = T>) -> Self {
        Self {
            items: Rc::new(Items { original: items.into_iter().map(Into::into).collect(), sorted: OnceCell::new() }),
            ty,
        }
    }

    /// Sorts a list of strings for everyone who holds it.
    pub(crate) fn sort(&self) {
        self.items.sorted.get_or_init(|| {
            let mut sorted = self.items.original.clone();
            sorted.sort_by(|a, b| a.bytes().cmp(b.bytes()));
            sorted
        });
    }

    pub(crate) fn address(&self) -> *const () {
        Rc::as_ptr(&self.items).cast()
    }
}

impl Deref for List {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        self.items.sorted.get().unwrap_or(&self.items.original)
    }
}

impl Map {
    pub fn new<K: Into<Str>, V: Into<Value>>(ty: &'static MapType, entries: impl IntoIterator<Item = (K, V)>) -> Self {
        Self::wrap(ty, entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }

    pub fn empty(ty: &'static MapType) -> Self {
        Self::wrap(ty, BTreeMap::new())
    }

    fn wrap(ty: &'static MapType, entries: BTreeMap<Str, Value>) -> Self {
        Self { entries: Rc::new(Entries { map: entries.into(), source: None, pending: false.into() }), ty }
    }

    pub fn deferred(ty: &'static MapType, source: Rc<dyn Deferred>) -> Self {
        Self { entries: Rc::new(Entries { map: RefCell::default(), source: Some(source), pending: true.into() }), ty }
    }

    pub fn source(&self) -> Option<&dyn Deferred> {
        self.entries.source.as_deref()
    }

    /// The same entries under another type.
    pub fn retyped(&self, ty: &'static MapType) -> Self {
        Self { entries: self.entries.clone(), ty }
    }

    /// Do not change the map while holding the result; [`Self::pairs`] allows that.
    pub fn entries(&self) -> Ref<'_, BTreeMap<Str, Value>> {
        if let Some(source) = self.source().filter(|_| self.entries.pending.take()) {
            self.entries.map.replace(source.entries().into_iter().collect());
        }
        self.entries.map.borrow()
    }

    /// The entries as they are now, sorted by key.
    pub fn pairs(&self) -> Vec<(Str, Value)> {
        self.entries().iter().map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    pub fn len(&self) -> usize {
        self.entries().len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.entries().get(key.as_ref()).cloned()
    }

    pub fn insert(&self, key: impl Into<Str>, value: impl Into<Value>) {
        self.entries.map.borrow_mut().insert(key.into(), value.into());
    }

    pub fn remove(&self, key: impl AsRef<[u8]>) {
        self.entries.map.borrow_mut().remove(key.as_ref());
    }

    pub(crate) fn clear(&self) {
        self.entries.map.take();
    }

    /// A new map that shares this one's members.
    pub fn shallow_copy(&self) -> Self {
        Self::wrap(self.ty, self.entries().clone())
    }

    /// A new map that shares nothing changeable with this one.
    pub fn deep_copy(&self, walk: &mut Walk) -> Result<Self> {
        if self.source().is_some() {
            return Ok(self.clone());
        }
        let mut entries = self.entries().clone();
        walk.inside(entries.len(), |walk| {
            for member in entries.values_mut().filter(|member| matches!(member, Value::Map(_) | Value::List(_))) {
                *member = member.deep_copy(walk)?;
            }
            Ok(())
        })?;
        Ok(Self::wrap(self.ty, entries))
    }

    pub(crate) fn address(&self) -> *const () {
        Rc::as_ptr(&self.entries).cast()
    }

    pub(crate) fn is_shared(&self) -> bool {
        Rc::strong_count(&self.entries) > 1
    }
}

impl Default for Map {
    fn default() -> Self {
        Self::empty(MapType::ANY)
    }
}

impl Value {
    pub fn int(number: i64) -> Self {
        Self::Int(number, IntType::Int)
    }

    pub fn int64(number: i64) -> Self {
        Self::Int(number, IntType::Int64)
    }

    pub fn list(items: impl IntoIterator<Item = Value>) -> Self {
        Self::List(List::new(ListType::ANY, items))
    }

    pub fn strings<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(List::new(ListType::STRINGS, items))
    }

    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Missing | Self::Nil)
    }

    /// Whether `if` takes it: anything but nil, zero and empty.
    pub fn is_true(&self) -> bool {
        match self {
            Self::Missing | Self::Nil => false,
            Self::Bool(truth) => *truth,
            Self::Int(number, _) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Complex(real, imaginary) => *real != 0.0 || *imaginary != 0.0,
            Self::Str(text) | Self::Bytes(text) => !text.is_empty(),
            Self::List(list) => !list.is_empty(),
            Self::Map(map) => !map.is_empty(),
            Self::Struct(_) => true,
        }
    }

    /// As `%T` prints it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Missing | Self::Nil => "<nil>",
            Self::Int(_, IntType::Duration) => "time.Duration",
            Self::Int(_, IntType::Month) => "time.Month",
            Self::Int(_, IntType::Weekday) => "time.Weekday",
            Self::Bytes(_) => "[]uint8",
            Self::List(list) => list.ty.name,
            Self::Map(map) => map.ty.name,
            Self::Struct(structure) => structure.ty.name,
            _ => self.kind_name(),
        }
    }

    /// As `kindOf` prints it.
    pub fn kind_name(&self) -> &'static str {
        match self {
            Self::Missing | Self::Nil => "invalid",
            Self::Bool(_) => "bool",
            Self::Int(_, IntType::Int | IntType::Month | IntType::Weekday) => "int",
            Self::Int(_, IntType::Int64 | IntType::Duration) => "int64",
            Self::Int(_, IntType::Uint8) => "uint8",
            Self::Int(_, IntType::Uint64) => "uint64",
            Self::Float(_) => "float64",
            Self::Complex(..) => "complex128",
            Self::Str(_) => "string",
            Self::Bytes(_) | Self::List(_) => "slice",
            Self::Map(_) => "map",
            Self::Struct(structure) if structure.ty.is_pointer() => "ptr",
            Self::Struct(_) => "struct",
        }
    }

    /// The bytes of a string; empty for anything else. For arguments whose type the signature has settled.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Str(text) | Self::Bytes(text) => text,
            _ => &[],
        }
    }

    pub fn text(&self) -> Cow<'_, str> {
        lossy(self.bytes())
    }

    /// The value of an integer; zero for anything else.
    pub fn integer(&self) -> i64 {
        if let Self::Int(number, _) = self { *number } else { 0 }
    }

    pub fn map(&self) -> Result<&Map> {
        match self {
            Self::Map(map) => Ok(map),
            _ => fail!("expected a map; got {}", self.type_name()),
        }
    }

    /// The members of any kind of list.
    pub fn items(&self) -> Result<Cow<'_, [Value]>> {
        match self {
            Self::List(list) => Ok(Cow::Borrowed(list)),
            Self::Bytes(bytes) => Ok(bytes.iter().map(|byte| Self::Int((*byte).into(), IntType::Uint8)).collect()),
            _ => fail!("expected a list; got {}", self.type_name()),
        }
    }

    pub fn deep_copy(&self, walk: &mut Walk) -> Result<Self> {
        Ok(match self {
            Self::Map(map) => Self::Map(map.deep_copy(walk)?),
            Self::List(list) if !list.is_empty() => {
                let items: Vec<_> = walk.inside(list.len(), |walk| list.iter().map(|v| v.deep_copy(walk)).collect())?;
                Self::List(List::new(list.ty, items))
            }
            _ => self.clone(),
        })
    }

    /// Go's `reflect.DeepEqual`: the types must match too.
    pub fn deep_equals(&self, other: &Self, walk: &mut Walk) -> Result<bool> {
        Ok(match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a, a_type), Self::Int(b, b_type)) => a == b && a_type == b_type,
            (Self::Float(a), Self::Float(b)) => a == b,
            (Self::Complex(a, ai), Self::Complex(b, bi)) => a == b && ai == bi,
            (Self::Str(a), Self::Str(b)) | (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::List(a), Self::List(b)) => {
                (a.ty.name, a.ty.is_nil, a.len()) == (b.ty.name, b.ty.is_nil, b.len())
                    && all_equal(a.iter(), b.iter(), walk)?
            }
            (Self::Map(a), Self::Map(b)) => {
                let (ours, theirs) = (a.entries(), b.entries());
                (a.ty.name, a.ty.is_nil) == (b.ty.name, b.ty.is_nil)
                    && (a.address() == b.address()
                        || ours.keys().eq(theirs.keys()) && all_equal(ours.values(), theirs.values(), walk)?)
            }
            (Self::Struct(a), Self::Struct(b)) => {
                a.ty.name == b.ty.name && all_equal(a.values().iter(), b.values().iter(), walk)?
            }
            _ => self.is_nil() && other.is_nil(),
        })
    }
}

fn all_equal<'a, I: ExactSizeIterator<Item = &'a Value>>(ours: I, theirs: I, walk: &mut Walk) -> Result<bool> {
    walk.inside(ours.len(), |walk| {
        for (a, b) in ours.zip(theirs) {
            if !a.deep_equals(b, walk)? {
                return Ok(false);
            }
        }
        Ok(true)
    })
}

/// Go replaces each invalid byte, where Rust would replace a whole broken sequence.
pub(crate) fn lossy(text: &[u8]) -> Cow<'_, str> {
    let repair = |chunk: std::str::Utf8Chunk| chunk.valid().to_owned() + &"\u{fffd}".repeat(chunk.invalid().len());
    str::from_utf8(text).map_or_else(|_| text.utf8_chunks().map(repair).collect(), Cow::Borrowed)
}

impl Str {
    pub fn text(&self) -> Cow<'_, str> {
        lossy(self)
    }
}

impl Deref for Str {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Borrow<[u8]> for Str {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<[u8]> for Str {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Str {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}

macro_rules! string_from {
    ($($source:ty),*) => {$(
        impl From<$source> for Str {
            fn from(text: $source) -> Self {
                Self(AsRef::<[u8]>::as_ref(&text).into())
            }
        }

        impl From<$source> for Value {
            fn from(text: $source) -> Self {
                Self::Str(text.into())
            }
        }
    )*};
}
string_from!(&[u8], Vec<u8>, &str, String, &String);

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value)
            }
        }
    )*};
}
value_from!(bool => Bool, f64 => Float, Str => Str, List => List, Map => Map);
