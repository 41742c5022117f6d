//! The standard library. Each module lists its functions with the parameter names that go-jsonnet gives them.

mod arguments;
mod arrays;
mod elementary;
mod encoding;
mod format;
mod manifest;
mod math;
mod objects;
mod sets;
mod strings;
mod values;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub(crate) use self::arguments::Arguments;
use crate::runtime::{Function, Object, Outcome, State, Value, Vm};
use crate::syntax::shape::Visibility;

type Run = for<'a> fn(&Vm<'a>, &Arguments<'_, 'a>) -> Outcome<Value<'a>>;

pub(crate) struct Builtin {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    /// The parameters after these may be left out.
    pub required: usize,
    pub run: Run,
}

const fn builtin(name: &'static str, parameters: &'static [&'static str], run: Run) -> Builtin {
    Builtin { name, parameters, required: parameters.len(), run }
}

impl Builtin {
    /// Makes the last `count` parameters optional.
    const fn optional(self, count: usize) -> Self {
        Self { required: self.required - count, ..self }
    }
}

static GROUPS: [&[Builtin]; 8] = [
    arrays::FUNCTIONS,
    encoding::FUNCTIONS,
    manifest::FUNCTIONS,
    math::FUNCTIONS,
    objects::FUNCTIONS,
    sets::FUNCTIONS,
    strings::FUNCTIONS,
    values::FUNCTIONS,
];

/// Small enough to sit beside an expression's tag.
#[derive(Clone, Copy)]
pub(crate) struct BuiltinId {
    group: u8,
    position: u8,
}

impl BuiltinId {
    fn all() -> impl Iterator<Item = Self> {
        let members =
            |group: usize| (0..GROUPS[group].len() as u8).map(move |position| Self { group: group as u8, position });
        (0..GROUPS.len()).flat_map(members)
    }

    pub fn named(name: &str) -> Option<Self> {
        static BY_NAME: LazyLock<FxHashMap<&str, BuiltinId>> =
            LazyLock::new(|| BuiltinId::all().map(|id| (id.get().name, id)).collect());
        BY_NAME.get(name).copied()
    }

    #[inline]
    pub fn get(self) -> &'static Builtin {
        &GROUPS[usize::from(self.group)][usize::from(self.position)]
    }
}

impl<'a> Vm<'a> {
    pub fn library_object(&self) -> Outcome<&'a Object<'a>> {
        let function =
            |builtin: &'static Builtin| (builtin.name, Value::Function(self.arena.alloc(Function::Builtin(builtin))));
        let fields = BuiltinId::all().map(|id| function(id.get())).chain([("pi", Value::Number(std::f64::consts::PI))]);
        let fields: Vec<_> = fields.map(|(name, value)| (self.text(name), State::Done(value))).collect();
        self.data_object(&fields, Visibility::Hidden)
    }
}
