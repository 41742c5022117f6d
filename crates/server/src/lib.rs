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
pub use metrics::MetricOptions;
use reply::{Code, Failure};
pub use table::{Audience, listed_routes};
use tiphys_controller::Engine;
use tiphys_operations::Operations;

/// Clients read from it which of Argo CD's features they may use.
const COMPATIBLE_VERSION: &str = concat!("v3.4.3+tiphys.", env!("CARGO_PKG_VERSION"));

pub struct Options {
    pub webhook_bytes: usize,
    pub has_tls: bool,
    /// Whether [`Routes::metrics`] is served, and the main routes leave `/metrics` out.
    pub has_metrics_address: bool,
    pub metrics: MetricOptions,
}

/// What every handler can reach.
#[derive(Clone)]
struct Server {
    engine: Arc<Engine>,
    operations: Operations,
    gate: Arc<Gate>,
    options: Arc<Options>,
    started_at: tiphys_access::Seconds,
}

pub struct Routes {
    pub main: Router,
    /// `/metrics` alone.
    pub metrics: Router,
}

/// `engine` has loaded its state, so being able to answer is being ready.
pub fn routes(engine: Arc<Engine>, options: Options) -> Routes {
    let operations = Operations::new(engine.clone());
    let gate = Gate::open(engine.clone(), operations.clone());
    let server = Server { engine, operations, gate, options: options.into(), started_at: gate::now() };
    Routes { metrics: table::metrics_router(server.clone()), main: table::router(server) }
}
