//! Objects: a sequence of layers, one for each literal that was added, with the last on top.

use std::cell::Cell;

use super::members::Listing;
use super::run::Run;
use super::thunk::{Env, literal};
use super::{Fault, Outcome, State, Thunk, Value, Vm};
use crate::error::suggestion;
use crate::syntax::ast::Expr;
use crate::syntax::shape::{Field, Shape};
use crate::text::Text;

/// One evaluation of an object literal. Every sum that includes it points to it.
pub(crate) struct Layer<'a> {
    pub shape: &'a Shape<'a>,
    /// The shape's filter, copied so that a search can pass this layer without reading the shape.
    pub filter: u64,
    scope: Scope<'a>,
    /// The values of bodies that do not use the object, by field. Empty until one is needed.
    values: Cell<&'a [Thunk<'a>]>,
}

/// The variables around a layer's fields.
#[derive(Clone, Copy)]
pub(super) enum Scope<'a> {
    Shared(&'a Env<'a>),
    /// A comprehension has a frame for each field.
    PerField(&'a &'a [&'a Env<'a>]),
    /// The fields have no code, only values.
    Data,
}

impl<'a> Layer<'a> {
    #[inline]
    pub(super) fn new(shape: &'a Shape<'a>, scope: Scope<'a>, values: &'a [Thunk<'a>]) -> Self {
        Self { shape, filter: shape.filter, scope, values: values.into() }
    }

    #[inline]
    fn env(&self, field: usize) -> Option<&'a Env<'a>> {
        match self.scope {
            Scope::Shared(env) => Some(env),
            Scope::PerField(envs) => Some(envs[field]),
            Scope::Data => None,
        }
    }
}

pub(crate) struct Object<'a> {
    pub(super) layers: Run<'a, &'a Layer<'a>>,
    /// A list, with the newest first.
    bound: Cell<Option<&'a Bound<'a>>>,
    pub(super) listing: Cell<Option<&'a Listing<'a>>>,
    /// The number of visible fields, or 0 if they have not been counted.
    pub(super) counted: Cell<u32>,
    pub(super) has_removals: bool,
    has_asserts: bool,
    unchecked: Cell<bool>,
}

/// One layer as part of one object: what depends on `self` and `super`.
struct Bound<'a> {
    layer: usize,
    /// By field.
    values: &'a [Cell<Option<Value<'a>>>],
    frame: Cell<Option<&'a Env<'a>>>,
    older: Option<&'a Bound<'a>>,
    /// Every bound layer by its position, once the list has grown long.
    directory: Option<&'a [Cell<Option<&'a Bound<'a>>>]>,
}

/// Where a field is defined.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub layer: u32,
    pub field: u32,
}

impl<'a> Object<'a> {
    #[inline]
    fn new(layers: Run<'a, &'a Layer<'a>>, has_asserts: bool) -> Self {
        let (bound, listing, counted) = Default::default();
        Self { layers, bound, listing, counted, has_removals: false, has_asserts, unchecked: has_asserts.into() }
    }

    #[inline]
    pub(super) fn definition(&self, place: Place) -> &'a Field<'a> {
        &self.layers.at(place.layer as usize).shape.fields[place.field as usize]
    }
}

impl<'a> Vm<'a> {
    #[inline]
    pub(super) fn object_of(&self, layer: Layer<'a>) -> &'a Object<'a> {
        let has_asserts = !layer.shape.asserts().is_empty();
        let layers = self.arena.alloc([&*self.arena.alloc(layer)]);
        self.arena.alloc(Object::new(Run::new(layers), has_asserts))
    }

    /// `left + right`.
    pub fn extend(&self, left: &'a Object<'a>, right: &'a Object<'a>) -> Outcome<&'a mut Object<'a>> {
        let layers = left.layers.concat(self, &right.layers)?;
        let has_removals = left.has_removals || right.has_removals;
        Ok(self.arena.alloc(Object { has_removals, ..Object::new(layers, left.has_asserts || right.has_asserts) }))
    }

    /// `object.name`.
    #[inline]
    pub fn field(&self, object: &'a Object<'a>, name: &Text<'_>) -> Outcome<Value<'a>> {
        match self.search(object, name, object.layers.len())? {
            Some(place) => self.value_at(object, place),
            None => Err(self.no_such_field(object, name)),
        }
    }

    #[cold]
    pub(super) fn no_such_field(&self, object: &'a Object<'a>, name: &Text<'_>) -> Fault {
        let known = object.layers.iter().flat_map(|layer| layer.shape.fields).map(|field| field.name.as_str());
        let missing = || Fault::new(format!("no field `{}`{}", name.as_str(), suggestion(name.as_str(), known)));
        self.check_asserts(object).err().unwrap_or_else(missing)
    }

    pub fn value_at(&self, object: &'a Object<'a>, place: Place) -> Outcome<Value<'a>> {
        self.check_asserts(object)?;
        let (layer, position) = (object.layers.at(place.layer as usize), place.field as usize);
        let field = &layer.shape.fields[position];
        if !field.uses_object && !field.merges {
            return self.shared_value(layer, position);
        }
        let bound = self.bind(object, place.layer as usize)?;
        if let Some(known) = bound.values[position].get() {
            return Ok(known);
        }
        let value = self.bound_value(object, bound, position).map_err(|fault| placed(fault, layer, position))?;
        bound.values[position].set(Some(value));
        Ok(value)
    }

    /// The value of a body that does not use its object.
    #[inline]
    fn shared_value(&self, layer: &'a Layer<'a>, position: usize) -> Outcome<Value<'a>> {
        let known = layer.values.get().get(position);
        if let Some(State::Done(value)) = known.map(Thunk::state) {
            return Ok(value);
        }
        let body = &layer.shape.fields[position].body;
        let Some(env) = layer.env(position) else { return self.force(&layer.values.get()[position]) };
        match *body {
            _ if let Some(value) = literal(body) => return Ok(value),
            // A variable remembers its own value.
            Expr::Variable(_) => return self.eval(body, env).map_err(|fault| placed(fault, layer, position)),
            _ => {}
        }
        if known.is_none() {
            layer.values.set(self.empty_slots(layer.shape.fields.len()));
        }
        let value = self.budget.frame(|| self.eval(body, env)).map_err(|fault| placed(fault, layer, position))?;
        layer.values.get()[position].set(State::Done(value));
        Ok(value)
    }

    fn bound_value(&self, object: &'a Object<'a>, bound: &'a Bound<'a>, position: usize) -> Outcome<Value<'a>> {
        let layer = object.layers.at(bound.layer);
        let field = &layer.shape.fields[position];
        let own = match layer.env(position) {
            Some(env) if field.uses_object => {
                let frame = self.frame(object, bound, env);
                self.budget.frame(|| self.eval(&field.body, frame))?
            }
            _ => self.shared_value(layer, position)?,
        };
        let inherited = if field.merges { self.search(object, field.name, bound.layer)? } else { None };
        match inherited {
            Some(inherited) => self.budget.level(|| self.add(self.value_at(object, inherited)?, own)),
            None => Ok(own),
        }
    }

    /// The frame that gives a layer's code its `self` and its locals.
    #[inline]
    fn frame(&self, object: &'a Object<'a>, bound: &'a Bound<'a>, env: &'a Env<'a>) -> &'a Env<'a> {
        if let Some(frame) = bound.frame.get() {
            return frame;
        }
        let layer = object.layers.at(bound.layer);
        let locals = layer.shape.locals();
        let frame =
            Env { object: Some(object), layer: bound.layer as u32, ..env.child(self.empty_slots(locals.len())) };
        let frame = self.recursive_frame(frame, locals);
        bound.frame.set(matches!(layer.scope, Scope::Shared(_)).then_some(frame));
        frame
    }

    #[inline]
    fn bind(&self, object: &'a Object<'a>, layer: usize) -> Outcome<&'a Bound<'a>> {
        const LONGEST_LIST: usize = 6;
        let newest = object.bound.get();
        let list = || std::iter::successors(newest, |bound| bound.older);
        let mut directory = newest.and_then(|bound| bound.directory);
        let known = match directory {
            Some(directory) => directory[layer].get(),
            None => list().find(|bound| bound.layer == layer),
        };
        if let Some(known) = known {
            return Ok(known);
        }
        let fields = object.layers.at(layer).shape.fields.len();
        self.budget.claim(fields * size_of::<Value<'_>>())?;
        if directory.is_none() && list().nth(LONGEST_LIST).is_some() {
            self.budget.claim(object.layers.len() * size_of::<usize>())?;
            let all = &*self.arena.alloc_slice_fill_default::<Cell<_>>(object.layers.len());
            list().for_each(|bound| all[bound.layer].set(Some(bound)));
            directory = Some(all);
        }
        let values = self.arena.alloc_slice_fill_default(fields);
        let bound = &*self.arena.alloc(Bound { layer, values, frame: None.into(), older: newest, directory });
        directory.inspect(|directory| directory[layer].set(Some(bound)));
        object.bound.set(Some(bound));
        Ok(bound)
    }

    /// Runs an object's assertions, the first time that anything is read from it.
    #[inline]
    pub fn check_asserts(&self, object: &'a Object<'a>) -> Outcome<()> {
        if object.unchecked.get() { self.run_asserts(object) } else { Ok(()) }
    }

    fn run_asserts(&self, object: &'a Object<'a>) -> Outcome<()> {
        object.unchecked.set(false);
        for (position, layer) in object.layers.iter().enumerate().rev() {
            if let (asserts @ [_, ..], Scope::Shared(env)) = (layer.shape.asserts(), layer.scope) {
                let frame = self.frame(object, self.bind(object, position)?, env);
                self.budget.frame(|| asserts.iter().try_for_each(|assert| self.assert(assert, frame)))?;
            }
        }
        Ok(())
    }
}

/// Points a fault that has no place yet at the field's definition.
#[cold]
fn placed(fault: Fault, layer: &Layer<'_>, position: usize) -> Fault {
    match layer.env(position) {
        Some(env) => fault.or_at(layer.shape.fields[position].at, env),
        None => fault,
    }
}

/// As [`placed`], for a fault in the use of a field's value.
pub(super) fn blame(fault: Fault, object: &Object<'_>, place: Place) -> Fault {
    placed(fault, object.layers.at(place.layer as usize), place.field as usize)
}
