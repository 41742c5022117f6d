//! Evaluation.
//!
//! Every value of one evaluation lives in one arena and is a plain reference into it. Nothing is counted or freed on
//! the way, cycles cost nothing, and the arena's size is the memory used.

mod budget;
mod call;
mod construct;
mod eval;
mod fault;
mod files;
mod frames;
mod members;
mod object;
mod operators;
mod removal;
mod run;
mod search;
mod strings;
mod thunk;
mod value;
mod vm;

pub(crate) use budget::{Buffer, on_own_stack};
pub(crate) use call::Site;
pub(crate) use fault::{Fault, Outcome, fail};
pub(crate) use members::Member;
pub(crate) use object::{Object, Place};
pub(crate) use strings::{Composer, End, Str};
pub(crate) use thunk::{State, Thunk};
pub(crate) use value::{Array, Function, Value};
pub(crate) use vm::Vm;
