#![allow(clippy::unwrap_used)]

mod cache;
mod directory;
mod jsonnet;
mod selection;
mod support;
