//! The HTTP endpoints. They know nothing of how syncing works.

mod api;
mod browser;
mod compress;
mod gate;
mod guard;
mod listener;
mod login;
mod metrics;
mod pages;
mod reply;
mod table;
mod webhook;

use std::sync::Arc;

use axum::Router;
use gate::Gate;
pub use listener::{Listener, Security};
use reply::{Code, Failure};
pub use table::{Audience, listed_routes};
use tiphys_controller::Engine;
use tiphys_operations::Operations;

#[derive(Default)]
pub struct Options {
    pub webhook_bytes: usize,
    pub has_tls: bool,
}

/// What every handler can reach.
#[derive(Clone)]
struct Server {
    engine: Arc<Engine>,
    operations: Operations,
    gate: Arc<Gate>,
    options: Arc<Options>,
}

/// `engine` has loaded its state, so being able to answer is being ready.
pub fn routes(engine: Arc<Engine>, options: Options) -> Router {
    let operations = Operations::new(engine.clone());
    let gate = Gate::open(engine.clone(), operations.clone());
    table::router(Server { engine, operations, gate, options: options.into() })
}
