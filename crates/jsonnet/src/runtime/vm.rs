//! The state of one evaluation.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;

use bumpalo::Bump;
use rustc_hash::FxHashMap;
use typed_arena::Arena;

use super::budget::{Budget, StackFloor};
use super::files::Files;
use super::frames::SpareFrames;
use super::search::Indexes;
use super::strings::Cursor;
use super::value::Native;
use super::{Buffer, Function, Object, Outcome, Thunk, Value, fail};
use crate::error::suggestion;
use crate::syntax::Parsed;
use crate::{Argument, Evaluator, Program};

pub(crate) struct Vm<'a> {
    pub arena: &'a Bump,
    pub budget: Budget<'a>,
    pub(super) settings: &'a Evaluator<'a>,
    /// Keeps parsed files alive, so that values can point into them.
    pub(super) parsed: &'a Arena<Arc<Parsed>>,
    pub(super) files: RefCell<Files<'a>>,
    /// `std` without `thisFile`. Few programs need it as an object.
    pub(super) library: OnceCell<&'a Object<'a>>,
    pub(super) indexes: RefCell<Indexes>,
    pub(super) spare_frames: SpareFrames<'a>,
    pub(super) cursor: Cell<Cursor<'a>>,
    ext_vars: FxHashMap<&'a str, OnceCell<&'a Thunk<'a>>>,
}

impl<'a> Vm<'a> {
    pub fn new(
        settings: &'a Evaluator<'a>,
        arena: &'a Bump,
        parsed: &'a Arena<Arc<Parsed>>,
        floor: StackFloor,
    ) -> Self {
        Self {
            arena,
            budget: Budget::new(settings.limits, arena, floor),
            settings,
            parsed,
            files: RefCell::default(),
            library: OnceCell::new(),
            indexes: RefCell::default(),
            spare_frames: SpareFrames::default(),
            cursor: Cell::default(),
            ext_vars: settings.ext_vars.keys().map(|name| (name.as_str(), OnceCell::new())).collect(),
        }
    }

    /// Evaluates a program and, if it is a function, calls it with the top-level arguments.
    pub fn run(&self, program: Program<'_>) -> Outcome<Value<'a>> {
        let result = match program {
            Program::File(path) => self.run_file(path)?,
            Program::Code { name, code } => self.run_code(name, name, code)?,
        };
        let Value::Function(function) = result else { return Ok(result) };
        let arguments = self.settings.top_level_arguments.iter();
        let arguments =
            arguments.map(|(name, argument)| (name.as_str(), self.argument("top-level-arg", name, argument)));
        self.call_by_name(function, arguments).map_err(|fault| fault.about("top-level function"))
    }

    fn argument(&self, kind: &'static str, name: &'a str, argument: &'a Argument) -> &'a Thunk<'a> {
        match argument {
            Argument::Text(text) => self.ready(self.borrowed(text)),
            Argument::Code(code) => self.defer(move |vm| vm.run_code(&format!("<{kind}:{name}>"), "", code)),
        }
    }

    pub fn ext_var(&self, name: &str) -> Outcome<Value<'a>> {
        let (Some(thunk), Some((name, argument))) =
            (self.ext_vars.get(name), self.settings.ext_vars.get_key_value(name))
        else {
            let hint = suggestion(name, self.ext_vars.keys().copied());
            return fail(format!("the external variable `{name}` is not set{hint}"));
        };
        self.force(thunk.get_or_init(|| self.argument("extvar", name, argument)))
    }

    /// The native function with this name, or null.
    pub fn native(&self, name: &'a str) -> Value<'a> {
        let found =
            self.settings.natives.and_then(|host| Some(Native { host, name, parameters: host.parameters(name)? }));
        found
            .map_or(Value::Null, |native| Value::Function(self.arena.alloc(Function::Native(self.arena.alloc(native)))))
    }

    pub fn buffer(&self) -> Buffer<'_> {
        self.budget.buffer()
    }
}
