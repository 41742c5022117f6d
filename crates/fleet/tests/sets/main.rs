//! Sets as YAML go in; Applications, decisions and messages come out.

#![allow(clippy::unwrap_used, clippy::panic)]

mod combinations;
mod decisions;
mod generators;
mod properties;
mod rollouts;
mod templates;
mod world;
