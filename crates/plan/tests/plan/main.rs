#![allow(clippy::unwrap_used, clippy::panic)]

mod comparing;
mod properties;
mod rules;
mod syncing;
mod world;
