//! The binary, run as users run it.

#![allow(clippy::unwrap_used, clippy::panic)]

mod render;
mod support;
mod workers;
