//! The binary, run as users run it.

#![allow(clippy::unwrap_used, clippy::panic)]

mod eval;
mod health;
mod helm;
mod kustomize;
mod render;
mod support;
mod workers;
