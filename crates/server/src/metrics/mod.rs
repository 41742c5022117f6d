//! `/metrics`, under Argo CD's names wherever the meaning is the same.

mod fleet;
mod process;
mod sheet;

use std::fmt;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::registry::Registry;
use sheet::Sheet;
use tokio::sync::Mutex;

use crate::Server;

/// The series that are there only when asked for, since each is one more for every object.
#[derive(Clone, Default)]
pub struct MetricOptions {
    pub application_labels: Vec<String>,
    pub application_conditions: Vec<String>,
    pub set_labels: Vec<String>,
    pub cluster_labels: Vec<String>,
}

/// Anybody may scrape, so scrapes take turns.
static TURN: Mutex<()> = Mutex::const_new(());

/// On the address that people use. Metrics name every Application, so they are not for whoever an ingress lets in.
pub(crate) async fn scrape_shared(server: State<Server>, headers: HeaderMap) -> Response {
    if server.options.has_metrics_address {
        return (StatusCode::NOT_FOUND, "metrics are served on the address of --metrics-listen\n").into_response();
    }
    if ["forwarded", "x-forwarded-for", "x-real-ip"].iter().any(|name| headers.contains_key(*name)) {
        let refusal = "metrics are not served through a proxy; scrape the pod, or use --metrics-listen\n";
        return (StatusCode::FORBIDDEN, refusal).into_response();
    }
    scrape(server).await
}

pub(crate) async fn scrape(State(server): State<Server>) -> Response {
    let turn = TURN.lock().await;
    let write = move || {
        let (_turn, mut registry, mut text) = (turn, Registry::default(), String::new());
        registry.register_collector(Box::new(Everything(server)));
        prometheus_client::encoding::text::encode(&mut text, &registry).map(|()| text)
    };
    match tokio::task::spawn_blocking(write).await {
        Ok(Ok(text)) => {
            ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response()
        }
        _ => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

struct Everything(Server);

impl fmt::Debug for Everything {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("Everything")
    }
}

impl Collector for Everything {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        let (server, sheet) = (&self.0, &mut Sheet(encoder));
        let (reading, options) = (server.engine.reading(), &server.options.metrics);
        fleet::applications(sheet, &reading, options)?;
        fleet::sets(sheet, &reading, options)?;
        fleet::clusters(sheet, &reading, &server.engine.setup(), options)?;
        fleet::repositories(sheet, &server.engine.config().sources.request_counts())?;
        process::server(sheet, server)?;
        process::usage(sheet, server.started_at)
    }
}
