//! Bounds on recursion. Templates can build values that contain themselves, or that double in size with each level.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::value::{Map, Value};
use crate::{Limits, Result, fail};

/// Runs `step` with enough stack for one more level, whatever the size of the thread's own.
pub(crate) fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, step)
}

/// What is left of the limits during one traversal of a value.
pub struct Walk {
    pub(crate) limits: Limits,
    depth: usize,
    spent: usize,
}

impl Walk {
    pub fn new(limits: Limits) -> Self {
        Self { limits, depth: 0, spent: 0 }
    }

    /// Runs `step` on the `count` members of a list, map or struct.
    pub fn inside<T>(&mut self, count: usize, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= self.limits.depth {
            fail!("a value contains itself, or is nested past the limit of {} levels", self.limits.depth);
        }
        self.spend(count.saturating_mul(size_of::<Value>()))?;
        self.depth += 1;
        let result = with_stack(|| step(self));
        self.depth -= 1;
        result
    }

    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(bytes);
        self.limits.check_size(self.spent)
    }
}

/// Empties the maps under `roots` that contain themselves, which counting references would never free.
pub(crate) fn break_cycles(roots: impl Iterator<Item = Map>) {
    let mut search = CycleSearch::default();
    let roots: Vec<Value> = roots.map(Value::Map).collect();
    roots.iter().for_each(|root| search.visit(root, None));
    search.closers.iter().for_each(Map::clear);
}

#[derive(Default)]
struct CycleSearch {
    /// Whether each container met so far is still being visited.
    open: FxHashMap<*const (), bool>,
    closers: Vec<Map>,
}

impl CycleSearch {
    /// `holder` is the nearest map above. Only maps can change, so every cycle passes through one.
    fn visit(&mut self, value: &Value, holder: Option<&Map>) {
        let address = match value {
            Value::Map(map) if map.source().is_none() => map.address(),
            Value::List(list) => list.address(),
            Value::Struct(structure) => Rc::as_ptr(structure).cast(),
            _ => return,
        };
        if let Some(open) = self.open.get(&address) {
            self.closers.extend(holder.filter(|_| *open).cloned());
            return;
        }
        self.open.insert(address, true);
        with_stack(|| match value {
            Value::Map(map) => map.entries().values().for_each(|member| self.visit(member, Some(map))),
            Value::List(list) => list.iter().for_each(|member| self.visit(member, holder)),
            Value::Struct(structure) => structure.hidden().iter().for_each(|member| self.visit(member, holder)),
            _ => {}
        });
        self.open.insert(address, false);
    }
}
