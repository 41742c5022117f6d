#![allow(clippy::unwrap_used)]

mod cache;
mod directory;
mod selection;
mod support;
