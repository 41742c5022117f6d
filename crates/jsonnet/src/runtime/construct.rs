//! Builds arrays and objects whose contents are known only at run time.

use super::object::{Layer, Scope};
use super::thunk::Env;
use super::{Fault, Object, Outcome, State, Thunk, Value, Vm};
use crate::syntax::ast::{ArrayFor, Clause, ComputedObject, Expr, Name, ObjectFor};
use crate::syntax::shape::{Field, Shape, Visibility};

impl<'a> Vm<'a> {
    /// Calls `emit` with the frame of each turn of a comprehension, and says whether there was any.
    fn comprehend(
        &self,
        clauses: &'a [Clause<'a>],
        env: &'a Env<'a>,
        emit: &mut impl FnMut(&'a Env<'a>) -> Outcome<()>,
    ) -> Outcome<bool> {
        match clauses {
            [] => emit(env).map(|()| true),
            [Clause::If { at, condition }, rest @ ..] => {
                Ok(self.condition(condition, *at, env)? && self.comprehend(rest, env, emit)?)
            }
            [Clause::For { at, array }, rest @ ..] => {
                let array = self.eval(array, env)?.array().map_err(|fault| fault.about("`for`").at(*at, env))?;
                array.iter().try_fold(false, |any, element| {
                    self.budget.step().map_err(|fault| fault.at(*at, env))?;
                    let frame = self.open_frame(env, 1);
                    frame.slots[0].set(element.share());
                    let emitted = self.comprehend(rest, frame, emit)?;
                    if !emitted {
                        self.close_frame(frame, Value::Null);
                    }
                    Ok(any || emitted)
                })
            }
        }
    }

    pub(super) fn array_for(&self, code: &'a ArrayFor<'a>, env: &'a Env<'a>) -> Outcome<Value<'a>> {
        let mut elements = Vec::new();
        self.comprehend(code.clauses, env, &mut |env| {
            elements.push(self.thunk(env.suspend(&code.element)));
            Ok(())
        })?;
        self.array(&elements)
    }

    /// `field` under a computed name. A null name leaves it out.
    fn named(&self, field: &Field<'a>, name: &'a Expr<'a>, env: &'a Env<'a>) -> Outcome<Option<Field<'a>>> {
        match self.eval(name, env)? {
            Value::Null => Ok(None),
            Value::Str(name) => Ok(Some(field.renamed(self.flat(name)?))),
            other => Err(other.is_not("a string or null as a field's name").at(field.at, env)),
        }
    }

    pub(super) fn computed_object(&self, code: &'a ComputedObject<'a>, env: &'a Env<'a>) -> Outcome<Value<'a>> {
        let mut fields = Vec::with_capacity(code.names.len());
        for (field, name) in code.shape.fields.iter().zip(code.names) {
            fields.extend(match name {
                Some(name) => self.named(field, name, env)?,
                None => Some(*field),
            });
        }
        let shape = self.shape(code.shape, &fields, Some(env))?;
        Ok(Value::Object(self.object_of(Layer::new(shape, Scope::Shared(env), &[]))))
    }

    pub(super) fn object_for(&self, code: &'a ObjectFor<'a>, env: &'a Env<'a>) -> Outcome<Value<'a>> {
        let (mut fields, mut envs) = (Vec::new(), Vec::new());
        self.comprehend(code.clauses, env, &mut |env| {
            if let Some(field) = self.named(&code.shape.fields[0], &code.name, env)? {
                fields.push(field);
                envs.push(env);
            }
            Ok(())
        })?;
        let shape = self.shape(code.shape, &fields, Some(env))?;
        let scope = Scope::PerField(self.arena.alloc(&*self.arena.alloc_slice_copy(&envs)));
        Ok(Value::Object(self.object_of(Layer::new(shape, scope, &[]))))
    }

    fn shape(&self, template: Shape<'a>, fields: &[Field<'a>], env: Option<&Env<'a>>) -> Outcome<&'a Shape<'a>> {
        self.budget.claim(2 * size_of_val(fields))?;
        match template.with_fields(self.arena, self.arena.alloc_slice_copy(fields)) {
            Ok(shape) => Ok(self.arena.alloc(shape)),
            Err(field) => {
                let fault = Fault::new(format!("the field `{}` is defined twice", field.name.as_str()));
                Err(if let Some(env) = env { fault.at(field.at, env) } else { fault })
            }
        }
    }

    /// An object of visible fields that hold the given values.
    pub fn record(&self, entries: &[(Name<'a>, State<'a>)]) -> Outcome<Value<'a>> {
        self.data_object(entries, Visibility::Inherited).map(Value::Object)
    }

    pub fn data_object(&self, entries: &[(Name<'a>, State<'a>)], visibility: Visibility) -> Outcome<&'a Object<'a>> {
        let mut fields: Vec<_> = entries.iter().map(|(name, _)| Field::new(name, 0, Expr::Null)).collect();
        fields.iter_mut().for_each(|field| field.visibility = visibility);
        self.data_layer(&fields, self.arena.alloc_slice_fill_iter(entries.iter().map(|(_, state)| Thunk::new(*state))))
    }

    pub(super) fn data_layer(&self, fields: &[Field<'a>], values: &'a [Thunk<'a>]) -> Outcome<&'a Object<'a>> {
        let shape = self.shape(Shape::template(self.arena, &[], &[], &[]), fields, None)?;
        Ok(self.object_of(Layer::new(shape, Scope::Data, values)))
    }
}
