//! Keeps an evaluation within its limits on depth, memory and time.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::time::Instant;

use bumpalo::Bump;

use super::{Outcome, fail};
use crate::Limits;

const MIB: usize = 1 << 20;
/// Enough for the parser at its deepest and for native functions, neither of which watches the stack.
const STACK_RESERVE: usize = if cfg!(debug_assertions) { 24 * MIB } else { 8 * MIB };
const STACK_PER_FRAME: usize = if cfg!(debug_assertions) { 16 << 10 } else { 4 << 10 };
/// Steps between looks at the clock and the arena.
const STEPS_PER_AUDIT: u32 = 2048;

/// The lowest address that evaluation may use. Stacks grow downwards on every platform that Rust supports well.
#[derive(Clone, Copy)]
pub(crate) struct StackFloor(usize);

#[inline(always)]
fn stack_pointer() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(&marker).addr()
}

/// Runs `work` on a stack that fits the limits, whatever the caller's has left. Its pages cost nothing until used.
pub(crate) fn on_own_stack<T>(limits: &Limits, work: impl FnOnce(StackFloor) -> T) -> T {
    let usable = limits.stack_frames.saturating_mul(STACK_PER_FRAME).clamp(24 * MIB, 1024 * MIB);
    stacker::grow(usable + STACK_RESERVE, || work(StackFloor(stack_pointer().saturating_sub(usable))))
}

pub(crate) struct Budget<'a> {
    limits: Limits,
    arena: &'a Bump,
    started: Instant,
    floor: StackFloor,
    frames_left: Cell<usize>,
    steps_to_audit: Cell<u32>,
    /// Memory in use outside the arena.
    held: Cell<usize>,
    /// What may be claimed before the next audit.
    allowance: Cell<usize>,
}

impl<'a> Budget<'a> {
    pub fn new(limits: Limits, arena: &'a Bump, floor: StackFloor) -> Self {
        let (frames_left, steps_to_audit) = (limits.stack_frames.into(), STEPS_PER_AUDIT.into());
        let (held, allowance) = Default::default();
        Self { limits, arena, started: Instant::now(), floor, frames_left, steps_to_audit, held, allowance }
    }

    /// Runs `work` one stack frame deeper.
    #[inline(always)]
    pub fn frame<T>(&self, work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
        let left = self.frames_left.get();
        if left == 0 {
            return self.too_deep();
        }
        self.step()?;
        self.frames_left.set(left - 1);
        let outcome = work();
        self.frames_left.set(left);
        outcome
    }

    /// A frame for native code that recurses by itself.
    #[inline]
    pub fn level<T>(&self, work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
        self.check_stack()?;
        self.frame(work)
    }

    #[cold]
    fn too_deep<T>(&self) -> Outcome<T> {
        let limit = self.limits.stack_frames;
        fail(format!("recursion or nesting is deeper than the limit of {limit} stack frames"))
    }

    #[inline(always)]
    pub fn check_stack(&self) -> Outcome<()> {
        if stack_pointer() < self.floor.0 { fail("recursion or nesting is too deep for the stack") } else { Ok(()) }
    }

    /// Counts one turn of anything that could go on for long.
    #[inline(always)]
    pub fn step(&self) -> Outcome<()> {
        let left = self.steps_to_audit.get();
        self.steps_to_audit.set(left.wrapping_sub(1));
        if left == 0 { self.audit(0) } else { Ok(()) }
    }

    /// Asks before an allocation whose size the program decides.
    #[inline]
    pub fn claim(&self, bytes: usize) -> Outcome<()> {
        match self.allowance.get().checked_sub(bytes) {
            Some(left) => self.allowance.set(left),
            None => self.audit(bytes)?,
        }
        Ok(())
    }

    /// Refuses a size that could never be claimed.
    #[inline]
    pub fn could_hold(&self, bytes: usize) -> Outcome<()> {
        if bytes > self.limits.memory { self.audit(bytes) } else { Ok(()) }
    }

    /// Claims memory outside the arena, for the rest of the evaluation.
    pub fn hold(&self, bytes: usize) -> Outcome<()> {
        self.claim(bytes)?;
        self.held.set(self.held.get() + bytes);
        Ok(())
    }

    #[cold]
    fn audit(&self, wanted: usize) -> Outcome<()> {
        self.steps_to_audit.set(STEPS_PER_AUDIT);
        let used = self.arena.allocated_bytes() - self.arena.chunk_capacity() + self.held.get();
        // A string's length must fit in 32 bits, whatever the limit.
        let fits = u32::try_from(wanted).is_ok();
        let Some(left) = self.limits.memory.checked_sub(used.saturating_add(wanted)).filter(|_| fits) else {
            return fail(format!("evaluation needs more memory than the limit of {} MiB", self.limits.memory / MIB));
        };
        self.allowance.set(left.min(MIB));
        if self.started.elapsed() > self.limits.time {
            return fail(format!("evaluation takes longer than the limit of {:?}", self.limits.time));
        }
        Ok(())
    }

    pub fn buffer(&self) -> Buffer<'_> {
        Buffer { text: String::with_capacity(128), budget: self, counted: 0 }
    }
}

/// Text under construction, which counts as memory in use until it is dropped.
pub(crate) struct Buffer<'b> {
    text: String,
    budget: &'b Budget<'b>,
    counted: usize,
}

impl Buffer<'_> {
    /// Counts what was written so far, and `more` bytes that are about to be.
    #[inline]
    pub fn make_room(&mut self, more: usize) -> Outcome<()> {
        let needed = self.text.len().saturating_add(more);
        if needed > self.counted.saturating_add(4096) {
            self.budget.hold(needed - self.counted)?;
            self.counted = needed;
        }
        Ok(())
    }

    #[inline]
    pub fn append(&mut self, text: &str) -> Outcome<()> {
        self.make_room(text.len())?;
        self.text.push_str(text);
        Ok(())
    }

    pub fn repeat(&mut self, text: &str, times: usize) -> Outcome<()> {
        self.make_room(text.len().saturating_mul(times))?;
        self.text.extend(std::iter::repeat_n(text, if text.is_empty() { 0 } else { times }));
        Ok(())
    }

    /// The text, which stays counted since it is part of the result.
    pub fn hand_over(mut self) -> Outcome<String> {
        self.budget.hold(self.text.len().saturating_sub(self.counted))?;
        self.counted = 0;
        Ok(std::mem::take(&mut self.text))
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        self.budget.held.set(self.budget.held.get() - self.counted);
    }
}

impl Deref for Buffer<'_> {
    type Target = String;

    fn deref(&self) -> &String {
        &self.text
    }
}

impl DerefMut for Buffer<'_> {
    fn deref_mut(&mut self) -> &mut String {
        &mut self.text
    }
}
