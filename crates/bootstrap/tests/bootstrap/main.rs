//! Files in, and refusals or objects out.

#![allow(clippy::unwrap_used, clippy::panic)]

mod connection;
mod objects;
mod properties;
mod refusals;
mod steps;
mod support;
