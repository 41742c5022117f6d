//! Walks the tree.

use super::call::Step;
use super::object::{Layer, Scope};
use super::thunk::Env;
use super::{Fault, Function, Object, Outcome, Value, Vm, fail};
use crate::syntax::ast::{Assert, BinaryOp, Binding, Expr};

impl<'a> Vm<'a> {
    /// Settles the commonest expressions without a call.
    #[inline(always)]
    pub(super) fn eval(&self, expr: &'a Expr<'a>, env: &'a Env<'a>) -> Outcome<Value<'a>> {
        match *expr {
            Expr::Variable(binding) => self.variable(binding, env),
            Expr::Str(text) => Ok(text.into()),
            _ => self.walk(expr, env),
        }
    }

    #[inline(always)]
    fn variable(&self, binding: &Binding, env: &'a Env<'a>) -> Outcome<Value<'a>> {
        match env.variable(binding) {
            Some(thunk) => self.force(thunk),
            None => self.std_of(env.file.get()),
        }
    }

    /// Whatever is in tail position is evaluated by going round the loop, and takes no stack.
    fn walk(&self, mut expr: &'a Expr<'a>, mut env: &'a Env<'a>) -> Outcome<Value<'a>> {
        self.budget.check_stack()?;
        loop {
            let here = |at: u32| move |fault: Fault| fault.at(at, env);
            return match *expr {
                Expr::Null => Ok(Value::Null),
                Expr::Bool(boolean) => Ok(Value::Bool(boolean)),
                Expr::Number(number) => Ok(Value::Number(number)),
                Expr::Str(text) => Ok(text.into()),
                Expr::Variable(binding) => self.variable(binding, env),
                Expr::This(binding) => this(binding, env).map(|(object, _)| Value::Object(object)),
                Expr::Array(elements) => self.array_literal(elements, env),
                Expr::ArrayFor(code) => self.array_for(code, env),
                Expr::Object(shape) => Ok(Value::Object(self.object_of(Layer::new(shape, Scope::Shared(env), &[])))),
                Expr::ComputedObject(code) => self.computed_object(code, env),
                Expr::ObjectFor(code) => self.object_for(code, env),
                Expr::Function(lambda) => Ok(Value::Function(self.arena.alloc(Function::Closure(lambda, env)))),
                Expr::Local(local) => {
                    env = self.recursive_frame(env.child(self.empty_slots(local.values.len())), local.values);
                    expr = &local.body;
                    continue;
                }
                Expr::If { at, branches } => {
                    expr = if self.condition(&branches.condition, at, env)? {
                        &branches.then
                    } else {
                        &branches.otherwise
                    };
                    continue;
                }
                Expr::Assert(assert, rest) => {
                    self.assert(assert, env)?;
                    expr = rest;
                    continue;
                }
                Expr::Std { builtin, std, .. } if std.slot() == Binding::GLOBAL => {
                    Ok(Value::Function(self.arena.alloc(Function::Builtin(builtin.get()))))
                }
                Expr::Std { otherwise, .. } => self.walk(otherwise, env),
                Expr::Call { at, call } => match self.prepare_call(call, at, env)? {
                    Step::Done(value) => Ok(value),
                    Step::Enter(body, frame) if call.tailstrict => {
                        self.force_arguments(frame).map_err(here(at))?;
                        (expr, env) = (body, frame);
                        continue;
                    }
                    Step::Enter(body, frame) => self.enter(body, frame).map_err(here(at)),
                },
                Expr::Error { at, message } => Err(self.raise(message, env).at(at, env)),
                Expr::Import { at, kind, path } => self.import(kind, path, env.file.get()).map_err(here(at)),
                Expr::Field { at, target, name } => match self.eval(target, env)? {
                    Value::Object(object) => self.field(object, name),
                    other => self.index(other, name.into()),
                }
                .map_err(here(at)),
                Expr::Index { at, operands: [target, index] } => {
                    self.index(self.eval(target, env)?, self.eval(index, env)?).map_err(here(at))
                }
                Expr::Slice { at, operands } => self.slice_of(operands, at, env),
                Expr::Super { at, object, name } => {
                    self.super_field(object, self.eval(name, env)?, env).map_err(here(at))
                }
                Expr::InSuper { at, object, name } => {
                    self.in_super(object, self.eval(name, env)?, env).map_err(here(at))
                }
                Expr::Unary { at, op, operand } => {
                    super::operators::unary(op, self.eval(operand, env)?).map_err(here(at))
                }
                Expr::Binary { at, op: op @ (BinaryOp::And | BinaryOp::Or), operands: [left, right] } => {
                    let left = self.condition(left, at, env)?;
                    Ok(Value::Bool(if left == (op == BinaryOp::Or) { left } else { self.condition(right, at, env)? }))
                }
                Expr::Binary { at, op: BinaryOp::Add, operands: [left, right] } => {
                    self.add(self.eval(left, env)?, self.eval(right, env)?).map_err(here(at))
                }
                Expr::Binary { at, op, operands: [left, right] } => {
                    self.binary(op, self.eval(left, env)?, self.eval(right, env)?).map_err(here(at))
                }
            };
        }
    }

    #[inline]
    pub(super) fn condition(&self, expr: &'a Expr<'a>, at: u32, env: &'a Env<'a>) -> Outcome<bool> {
        self.eval(expr, env)?.boolean().map_err(|fault| fault.at(at, env))
    }

    #[inline(never)]
    fn array_literal(&self, elements: &'a [Expr<'a>], env: &'a Env<'a>) -> Outcome<Value<'a>> {
        self.array_from(elements.iter().map(|element| self.thunk(env.suspend(element))))
    }

    #[inline(never)]
    fn slice_of(&self, operands: &'a [Expr<'a>; 4], at: u32, env: &'a Env<'a>) -> Outcome<Value<'a>> {
        let operand = |position: usize| self.eval(&operands[position], env);
        self.slice(operand(0)?, operand(1)?, operand(2)?, operand(3)?).map_err(|fault| fault.at(at, env))
    }

    #[inline(never)]
    pub(super) fn assert(&self, assert: &'a Assert<'a>, env: &'a Env<'a>) -> Outcome<()> {
        let fault = match &assert.message {
            _ if self.condition(&assert.condition, assert.at, env)? => return Ok(()),
            Some(message) => self.raise(message, env),
            None => Fault::new("assertion failed".into()),
        };
        Err(fault.at(assert.at, env))
    }

    #[cold]
    fn raise(&self, message: &'a Expr<'a>, env: &'a Env<'a>) -> Fault {
        self.eval(message, env)
            .and_then(|message| self.display(message))
            .map_or_else(|fault| fault, |text| Fault::new(text.into()))
    }

    #[inline(never)]
    fn super_field(&self, binding: &Binding, name: Value<'a>, env: &'a Env<'a>) -> Outcome<Value<'a>> {
        let ((object, layer), name) = (this(binding, env)?, self.flat(name.string()?)?);
        match self.search(object, name, layer)? {
            Some(place) => self.value_at(object, place),
            None if layer == 0 => fail("this object extends no other, so it has no `super`"),
            None => Err(self.no_such_field(object, name).about("`super`")),
        }
    }

    #[inline(never)]
    fn in_super(&self, binding: &Binding, name: Value<'a>, env: &'a Env<'a>) -> Outcome<Value<'a>> {
        let (object, layer) = this(binding, env)?;
        Ok(Value::Bool(self.search(object, self.flat(name.string()?)?, layer)?.is_some()))
    }
}

/// The object that a `self`, `super` or `$` is bound to, and the layer that is being evaluated.
#[inline]
fn this<'a>(binding: &Binding, env: &'a Env<'a>) -> Outcome<(&'a Object<'a>, usize)> {
    let frame = env.frame_of(binding);
    frame.object.map_or_else(|| fail("there is no object here"), |object| Ok((object, frame.layer as usize)))
}
