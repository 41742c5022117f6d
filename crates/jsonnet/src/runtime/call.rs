//! Matches arguments to parameters, and calls functions of every kind.

use super::thunk::Env;
use super::value::Native;
use super::{Fault, Function, Outcome, State, Thunk, Value, Vm, fail};
use crate::error::suggestion;
use crate::stdlib::{Arguments, Builtin};
use crate::syntax::ast::{Binding, Call, Expr, Lambda};

/// A call, once its arguments are bound.
pub(super) enum Step<'a> {
    Done(Value<'a>),
    Enter(&'a Expr<'a>, &'a Env<'a>),
}

/// The place in a program from which a builtin was called.
pub(crate) type Site = Option<(u32, u32)>;

impl Function<'_> {
    /// How many parameters have no default.
    pub fn required(&self) -> usize {
        match self {
            Self::Closure(lambda, _) => {
                lambda.parameters.iter().filter(|parameter| parameter.default.is_none()).count()
            }
            Self::Builtin(builtin) => builtin.required,
            Self::Native(native) => native.parameters.len(),
        }
    }
}

/// Puts each argument in the slot of its parameter.
#[inline(always)]
fn assign<'a, 'n>(
    slots: &[Thunk<'a>],
    parameter: impl Fn(usize) -> &'n str,
    positional: impl ExactSizeIterator<Item = State<'a>>,
    named: impl Iterator<Item = (&'n str, State<'a>)>,
) -> Outcome<()> {
    if positional.len() > slots.len() {
        return too_many(positional.len(), slots.len());
    }
    slots.iter().zip(positional).for_each(|(slot, argument)| slot.set(argument));
    for (name, argument) in named {
        match (0..slots.len()).find(|position| parameter(*position) == name) {
            Some(position) if slots[position].is_empty() => slots[position].set(argument),
            found => return misnamed(name, found.is_some(), (0..slots.len()).map(parameter).collect()),
        }
    }
    Ok(())
}

#[cold]
fn too_many(given: usize, most: usize) -> Outcome<()> {
    fail(format!("too many arguments: {given} for a function that takes {most}"))
}

#[cold]
fn misnamed(name: &str, exists: bool, parameters: Vec<&str>) -> Outcome<()> {
    if exists {
        return fail(format!("the argument `{name}` is given twice"));
    }
    fail(format!("the function has no parameter `{name}`{}", suggestion(name, parameters)))
}

#[cold]
fn missing<T>(name: &str) -> Outcome<T> {
    fail(format!("the argument `{name}` is missing"))
}

impl<'a> Vm<'a> {
    #[inline(never)]
    pub(super) fn prepare_call(&self, call: &'a Call<'a>, at: u32, env: &'a Env<'a>) -> Outcome<Step<'a>> {
        let (positional, named) = call.arguments.split_at(call.arguments.len() - call.names.len());
        let positional = positional.iter().map(|argument| env.suspend(argument));
        let named = call.names.iter().zip(named).map(|(name, argument)| (name.as_str(), env.suspend(argument)));
        let direct;
        let function = match call.callee {
            Expr::Std { builtin, std, .. } if std.slot() == Binding::GLOBAL => {
                direct = Function::Builtin(builtin.get());
                &direct
            }
            _ => self.eval(&call.callee, env)?.function().map_err(|fault| fault.at(at, env))?,
        };
        self.start(function, positional, named, Some((env.file.get(), at))).map_err(|fault| fault.at(at, env))
    }

    /// Calls a function from native code.
    #[inline]
    pub fn call<const N: usize>(&self, function: &Function<'a>, arguments: [State<'a>; N]) -> Outcome<Value<'a>> {
        self.finish(self.start(function, arguments.into_iter(), std::iter::empty(), None)?)
    }

    pub(super) fn call_by_name(
        &self,
        function: &Function<'a>,
        arguments: impl Iterator<Item = (&'a str, &'a Thunk<'a>)>,
    ) -> Outcome<Value<'a>> {
        let named = arguments.map(|(name, thunk)| (name, thunk.share()));
        self.finish(self.start(function, std::iter::empty(), named, None)?)
    }

    #[inline]
    fn finish(&self, step: Step<'a>) -> Outcome<Value<'a>> {
        match step {
            Step::Done(value) => Ok(value),
            Step::Enter(body, frame) => self.enter(body, frame),
        }
    }

    #[inline(always)]
    pub(super) fn enter(&self, body: &'a Expr<'a>, frame: &'a Env<'a>) -> Outcome<Value<'a>> {
        self.budget.frame(|| self.eval(body, frame)).inspect(|result| self.close_frame(frame, *result))
    }

    #[inline(always)]
    fn start(
        &self,
        function: &Function<'a>,
        positional: impl ExactSizeIterator<Item = State<'a>>,
        named: impl Iterator<Item = (&'a str, State<'a>)>,
        site: Site,
    ) -> Outcome<Step<'a>> {
        match *function {
            Function::Closure(lambda, env) => {
                let frame = self.open_frame(env, lambda.parameters.len());
                let (slots, given) = (frame.slots, positional.len());
                assign(slots, |position| lambda.parameters[position].name.as_str(), positional, named)?;
                if given < slots.len() {
                    fill_defaults(lambda, frame)?;
                }
                Ok(Step::Enter(&lambda.body, frame))
            }
            Function::Builtin(builtin) => {
                let arguments = Arguments::new(self, builtin, site);
                assign(arguments.slots(), |position| builtin.parameters[position], positional, named)
                    .and_then(|()| self.call_builtin(builtin, &arguments))
                    .map(Step::Done)
                    .map_err(|fault| about_builtin(fault, builtin))
            }
            Function::Native(native) => {
                let slots = self.empty_slots(native.parameters.len());
                assign(slots, |position| native.parameters[position], positional, named)?;
                self.call_native(native, slots).map(Step::Done)
            }
        }
    }

    #[inline]
    fn call_builtin(&self, builtin: &Builtin, arguments: &Arguments<'_, 'a>) -> Outcome<Value<'a>> {
        if let Some(position) = arguments.slots()[..builtin.required].iter().position(Thunk::is_empty) {
            return missing(builtin.parameters[position]);
        }
        self.budget.check_stack()?;
        self.budget.step()?;
        (builtin.run)(self, arguments)
    }

    #[inline(never)]
    fn call_native(&self, native: &Native<'a>, slots: &[Thunk<'a>]) -> Outcome<Value<'a>> {
        if let Some(position) = slots.iter().position(Thunk::is_empty) {
            return missing(native.parameters[position]);
        }
        let arguments = slots.iter().map(|slot| self.export(self.force(slot)?)).collect::<Outcome<_>>()?;
        let result = native.host.call(native.name, arguments).map_err(|cause| Fault::new(cause).about(native.name))?;
        self.adopt(&result)
    }

    /// What `tailstrict` asks for. The step bounds a loop of such calls.
    pub(super) fn force_arguments(&self, frame: &'a Env<'a>) -> Outcome<()> {
        self.budget.step()?;
        frame.slots.iter().try_for_each(|slot| self.force(slot).map(drop))
    }
}

#[cold]
fn about_builtin(fault: Fault, builtin: &Builtin) -> Fault {
    fault.about(&format!("std.{}", builtin.name))
}

fn fill_defaults<'a>(lambda: &'a Lambda<'a>, frame: &'a Env<'a>) -> Outcome<()> {
    for (slot, parameter) in frame.slots.iter().zip(lambda.parameters).filter(|(slot, _)| slot.is_empty()) {
        let Some(default) = parameter.default else { return missing(parameter.name.as_str()) };
        slot.set(frame.suspend(default));
    }
    Ok(())
}
