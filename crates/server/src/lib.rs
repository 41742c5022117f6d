//! The HTTP endpoints. They know nothing of how syncing works.

mod listener;
mod metrics;
mod webhook;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
pub use listener::{Listener, Security};
use tiphys_controller::Engine;

/// `engine` has loaded its state, so being able to answer is being ready.
pub fn routes(engine: Arc<Engine>, webhook_bytes: usize) -> Router {
    let receive = move |engine, request| webhook::receive(engine, request, webhook_bytes);
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/metrics", get(metrics::scrape))
        .route("/api/webhook", post(receive).layer(DefaultBodyLimit::max(webhook_bytes)))
        .with_state(engine)
}
