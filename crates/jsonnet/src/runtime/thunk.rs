//! Lazy values, and the frames that hold variables.

use std::cell::Cell;

use super::{Object, Outcome, Str, Value, Vm, fail};
use crate::syntax::ast::{Binding, Expr};

pub(crate) struct Thunk<'a>(Cell<State<'a>>);

#[derive(Clone, Copy)]
pub(crate) enum State<'a> {
    Done(Value<'a>),
    Pending(&'a Expr<'a>, &'a Env<'a>),
    /// Stands for another thunk, so that the work is done once.
    Alias(&'a Thunk<'a>),
    /// Work that the standard library put off.
    Deferred(&'a (dyn Fn(&Vm<'a>) -> Outcome<Value<'a>> + 'a)),
    /// A slot that is not filled yet, or an argument that was left out.
    Empty,
}

impl<'a> Thunk<'a> {
    #[inline]
    pub fn new(state: State<'a>) -> Self {
        Self(Cell::new(state))
    }

    #[inline]
    pub fn state(&self) -> State<'a> {
        self.0.get()
    }

    #[inline]
    pub fn set(&self, state: State<'a>) {
        self.0.set(state);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        matches!(self.state(), State::Empty)
    }

    /// What another thunk holds in order to share this one's value.
    #[inline]
    pub fn share(&'a self) -> State<'a> {
        match self.state() {
            known @ (State::Done(_) | State::Alias(_)) => known,
            _ => State::Alias(self),
        }
    }
}

/// One frame of variables. An object's frame also says which object `self` is and where `super` starts.
pub(crate) struct Env<'a> {
    pub parent: Cell<Option<&'a Env<'a>>>,
    pub slots: &'a [Thunk<'a>],
    pub object: Option<&'a Object<'a>>,
    /// In an object's frame, the layer that is being evaluated.
    pub layer: u32,
    pub file: Cell<u32>,
}

impl<'a> Env<'a> {
    #[inline]
    pub fn child(&'a self, slots: &'a [Thunk<'a>]) -> Self {
        Self { parent: Some(self).into(), slots, object: None, layer: 0, file: self.file.clone() }
    }

    #[inline]
    pub fn frame_of(&'a self, binding: &Binding) -> &'a Self {
        let mut env = self;
        for _ in 0..binding.depth() {
            env = env.parent.get().unwrap_or(env);
        }
        env
    }

    /// A variable's thunk. `std` has none.
    #[inline]
    pub fn variable(&'a self, binding: &Binding) -> Option<&'a Thunk<'a>> {
        self.frame_of(binding).slots.get(binding.slot() as usize)
    }

    /// `expr` in this frame, not evaluated unless that is free.
    #[inline]
    pub fn suspend(&'a self, expr: &'a Expr<'a>) -> State<'a> {
        match *expr {
            Expr::Variable(binding) if let Some(thunk) = self.variable(binding) => thunk.share(),
            _ => literal(expr).map_or(State::Pending(expr, self), State::Done),
        }
    }
}

#[inline]
pub(super) fn literal<'a>(expr: &Expr<'a>) -> Option<Value<'a>> {
    match *expr {
        Expr::Null => Some(Value::Null),
        Expr::Bool(boolean) => Some(Value::Bool(boolean)),
        Expr::Number(number) => Some(Value::Number(number)),
        Expr::Str(text) => Some(Value::Str(Str::Flat(text))),
        _ => None,
    }
}

impl<'a> Vm<'a> {
    #[inline]
    pub fn force(&self, thunk: &Thunk<'a>) -> Outcome<Value<'a>> {
        match thunk.state() {
            State::Done(value) => Ok(value),
            _ => self.compute(thunk),
        }
    }

    /// A thunk is not marked as running: an object's assertion may rightly ask for a value that is under way.
    fn compute(&self, thunk: &Thunk<'a>) -> Outcome<Value<'a>> {
        let value = match thunk.state() {
            State::Done(value) => value,
            State::Pending(expr, env) => self.budget.frame(|| self.eval(expr, env))?,
            State::Alias(other) if matches!(other.state(), State::Alias(_)) => {
                self.budget.level(|| self.force(other))?
            }
            State::Alias(other) => self.force(other)?,
            State::Deferred(work) => self.budget.level(|| work(self))?,
            State::Empty => return fail("an argument is missing"),
        };
        thunk.set(State::Done(value));
        Ok(value)
    }

    #[inline]
    pub fn thunk(&self, state: State<'a>) -> &'a Thunk<'a> {
        match state {
            State::Alias(thunk) => thunk,
            _ => self.arena.alloc(Thunk::new(state)),
        }
    }

    #[inline]
    pub fn ready(&self, value: Value<'a>) -> &'a Thunk<'a> {
        self.thunk(State::Done(value))
    }

    /// `Copy` ensures that the work owns nothing, since the arena runs no destructors.
    pub fn deferred(&self, work: impl Fn(&Vm<'a>) -> Outcome<Value<'a>> + Copy + 'a) -> State<'a> {
        State::Deferred(self.arena.alloc(work))
    }

    pub fn defer(&self, work: impl Fn(&Vm<'a>) -> Outcome<Value<'a>> + Copy + 'a) -> &'a Thunk<'a> {
        self.thunk(self.deferred(work))
    }

    #[inline]
    pub(super) fn empty_slots(&self, count: usize) -> &'a [Thunk<'a>] {
        self.arena.alloc_slice_fill_with(count, |_| Thunk::new(State::Empty))
    }

    /// Completes a frame whose variables may refer to each other.
    #[inline]
    pub(super) fn recursive_frame(&self, frame: Env<'a>, values: &'a [Expr<'a>]) -> &'a Env<'a> {
        let env = &*self.arena.alloc(frame);
        env.slots.iter().zip(values).for_each(|(slot, value)| slot.set(env.suspend(value)));
        env
    }
}
