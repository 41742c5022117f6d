//! Renders in child processes that hold no credentials and can be stopped.
//!
//! The parent's side is [`pool`], [`process`] and [`conversation`]. The child's is [`child`], with its [`sandbox`],
//! [`watchdog`] and [`store`]. They speak [`protocol`] over a socket on the child's standard input.

mod child;
mod conversation;
mod pool;
mod process;
mod protocol;
mod sandbox;
mod store;
mod watchdog;

pub use child::worker_main;
pub(crate) use pool::{Caller, Pool};
pub(crate) use process::this_program;

/// The first argument of a worker's command line.
pub const WORKER_ARGUMENT: &str = "render-worker";
