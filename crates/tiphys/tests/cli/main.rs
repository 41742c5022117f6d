//! The binary, run as users run it.

#![allow(clippy::unwrap_used, clippy::panic)]

mod bootstrap;
mod eval;
mod health;
mod helm;
mod kustomize;
mod preview;
mod render;
mod support;
mod tanka;
mod workers;
