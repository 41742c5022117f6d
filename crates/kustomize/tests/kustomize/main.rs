#![allow(clippy::unwrap_used, clippy::panic)]

mod bases;
mod cases;
mod charts;
mod properties;
mod support;
