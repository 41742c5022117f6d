#![allow(clippy::unwrap_used, clippy::panic)]

mod behaviour;
mod config;
mod confinement;
mod support;
