//! Values as text in each format, and as plain data.

mod data;
pub(crate) mod json;
mod markup;
pub(crate) mod scalars;
mod toml;
pub(crate) mod yaml;

use crate::runtime::{Outcome, fail};

#[cold]
fn function_in_output<T>() -> Outcome<T> {
    fail("a function cannot be written out; call it, or hide its field with `::`")
}
