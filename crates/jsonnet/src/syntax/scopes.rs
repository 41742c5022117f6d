//! Resolves variables while parsing.
//!
//! A name may be used before it is bound: in recursive locals, object locals and comprehensions. So each use waits in
//! a list until the parser leaves a scope. That scope then binds the uses that are its own, and the others move one
//! frame further out.

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use super::ast::{Binding, Name};
use super::{Parse, fail};
use crate::error::suggestion;

#[derive(Clone, Copy)]
pub(super) enum Wanted<'c> {
    Variable(Name<'c>),
    /// `self` or `super`.
    NearestObject,
    /// `$`.
    OutermostObject,
}

#[derive(Clone, Copy)]
struct Use<'c> {
    wanted: Wanted<'c>,
    binding: &'c Binding,
    depth: u32,
    at: u32,
}

/// The names of one frame, by slot. They are interned, so an address identifies one.
#[derive(Default)]
pub(super) struct Names<'c> {
    few: [Option<Name<'c>>; 8],
    more: FxHashMap<usize, u32>,
    count: u32,
}

impl<'c> Names<'c> {
    pub fn len(&self) -> u32 {
        self.count
    }

    /// Gives `name` the next slot. It may shadow a name whose slot is below `group`, and no other.
    pub fn declare(&mut self, name: Name<'c>, at: u32, group: u32) -> Parse<()> {
        if self.slot(name).is_some_and(|slot| slot >= group) {
            return fail(at, format!("`{}` is declared twice", name.as_str()));
        }
        match self.few.get_mut(self.count as usize) {
            Some(place) => *place = Some(name),
            None => drop(self.more.insert(std::ptr::from_ref(name).addr(), self.count)),
        }
        self.count += 1;
        Ok(())
    }

    #[inline]
    fn slot(&self, name: Name<'c>) -> Option<u32> {
        if let Some(slot) = self.more.get(&std::ptr::from_ref(name).addr()) {
            return Some(*slot);
        }
        let few = &self.few[..self.few.len().min(self.count as usize)];
        few.iter().rposition(|known| known.is_some_and(|known| std::ptr::eq(known, name))).map(|slot| slot as u32)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Frame {
    Plain,
    InnerObject,
    OutermostObject,
}

pub(super) struct Scope<'s, 'c> {
    pub names: &'s Names<'c>,
    pub frame: Frame,
}

impl<'c> Scope<'_, 'c> {
    #[inline]
    fn slot(&self, wanted: Wanted<'c>) -> Option<u32> {
        match wanted {
            Wanted::Variable(name) => self.names.slot(name),
            Wanted::NearestObject => (self.frame != Frame::Plain).then_some(0),
            Wanted::OutermostObject => (self.frame == Frame::OutermostObject).then_some(0),
        }
    }
}

/// A stretch of the waiting uses, up to `end`, and how it relates to the object that is being closed.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub end: usize,
    pub part: Part,
}

#[derive(Clone, Copy)]
pub(super) enum Part {
    /// A computed name, which is outside the object's scope.
    Outside,
    /// A local or an assertion.
    Inside,
    /// The body of the field at this position, which is inside only if it needs to be.
    Body(usize),
}

#[derive(Default)]
pub(super) struct Uses<'c> {
    waiting: Vec<Use<'c>>,
}

impl<'c> Uses<'c> {
    /// Marks the start of the uses that come next.
    pub fn mark(&self) -> usize {
        self.waiting.len()
    }

    pub fn add(&mut self, arena: &'c Bump, wanted: Wanted<'c>, at: u32) -> &'c Binding {
        let binding = &*arena.alloc(Binding::default());
        self.waiting.push(Use { wanted, binding, depth: 0, at });
        binding
    }

    /// Moves the uses between two marks to the end: a comprehension's body is written first but lies innermost.
    pub fn move_to_end(&mut self, start: usize, end: usize) {
        self.waiting[start..].rotate_left(end - start);
    }

    /// Leaves a frame that holds every use since `mark`.
    pub fn close(&mut self, mark: usize, names: &Names<'c>) {
        let kept = self.bind(mark..self.mark(), mark, Some(&Scope { names, frame: Frame::Plain }));
        self.waiting.truncate(kept);
    }

    /// Leaves an object, and reports each field whose body uses it.
    pub fn close_object(
        &mut self,
        mark: usize,
        stretches: &[Stretch],
        scope: &Scope<'_, 'c>,
        mut uses_object: impl FnMut(usize),
    ) {
        let (mut start, mut kept) = (mark, mark);
        for &Stretch { end, part } in stretches {
            let inside = match part {
                Part::Outside => false,
                Part::Inside => true,
                Part::Body(_) => self.waiting[start..end].iter().any(|used| scope.slot(used.wanted).is_some()),
            };
            if let (true, Part::Body(field)) = (inside, part) {
                uses_object(field);
            }
            kept = self.bind(start..end, kept, inside.then_some(scope));
            start = end;
        }
        self.waiting.truncate(kept);
    }

    /// Binds what `scope` can, packs the other uses from `kept` on, and returns where those end.
    fn bind(&mut self, range: std::ops::Range<usize>, mut kept: usize, scope: Option<&Scope<'_, 'c>>) -> usize {
        for position in range {
            let used = self.waiting[position];
            if let Some(slot) = scope.and_then(|scope| scope.slot(used.wanted)) {
                used.binding.set(used.depth, slot);
            } else {
                self.waiting[kept] = Use { depth: used.depth + u32::from(scope.is_some()), ..used };
                kept += 1;
            }
        }
        kept
    }

    /// At the end of the file only `std` may be left. `known` offers names that may have been meant.
    pub fn finish(self, known: impl Iterator<Item = &'c str>) -> Parse<()> {
        let is_std = |used: &&Use<'_>| matches!(used.wanted, Wanted::Variable(name) if name.as_str() == "std");
        self.waiting.iter().for_each(|used| used.binding.set(used.depth, Binding::GLOBAL));
        let Some(unbound) = self.waiting.iter().filter(|used| !is_std(used)).min_by_key(|used| used.at) else {
            return Ok(());
        };
        match unbound.wanted {
            Wanted::Variable(name) => {
                let name = name.as_str();
                fail(unbound.at, format!("unknown variable `{name}`{}", suggestion(name, known.chain(["std"]))))
            }
            Wanted::NearestObject => fail(unbound.at, "`self` and `super` can be used only inside an object"),
            Wanted::OutermostObject => fail(unbound.at, "`$` can be used only inside an object"),
        }
    }
}
