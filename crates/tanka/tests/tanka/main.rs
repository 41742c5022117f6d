#![allow(clippy::unwrap_used, clippy::panic)]

mod bundler;
mod environments;
mod natives;
mod properties;
mod support;
