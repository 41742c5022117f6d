//! Every route, and who may call it. A handler cannot be reached but through this table and its guard.

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::handler::Handler;
use axum::http::Method;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::{MethodFilter, MethodRouter, on};

use crate::{Code, Failure, Server, api, browser, compress, guard, login, metrics, pages, webhook};

/// More than the API server takes for one object.
const BODY_BYTES: usize = 4 << 20;
const PUBLIC_BODY_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// Only a caller whose login holds.
    Callers,
    /// Anybody. The handler is given the caller, if there is one.
    Public,
    /// Probes, scrapers and webhooks, which know nothing of logins and must work while those do not.
    Machines,
}

pub(crate) struct Route {
    method: Method,
    path: &'static str,
    audience: Audience,
    body_bytes: usize,
    handler: MethodRouter<Server>,
}

macro_rules! constructors {
    ($($name:ident = $method:ident),*) => {$(
        pub fn $name<T: 'static>(path: &'static str, handler: impl Handler<T, Server>) -> Self {
            let handler = on(MethodFilter::$method, handler);
            Self { method: Method::$method, path, audience: Audience::Callers, body_bytes: BODY_BYTES, handler }
        }
    )*};
}

impl Route {
    constructors!(get = GET, post = POST, put = PUT, patch = PATCH, delete = DELETE);

    pub fn public(self) -> Self {
        Self { audience: Audience::Public, ..self }.body_limit(PUBLIC_BODY_BYTES)
    }

    pub fn body_limit(self, body_bytes: usize) -> Self {
        Self { body_bytes, ..self }
    }

    fn for_machines(self) -> Self {
        Self { audience: Audience::Machines, ..self }
    }
}

fn all(webhook_bytes: usize) -> impl Iterator<Item = Route> {
    let machines = [
        Route::get("/healthz", async || "ok\n"),
        Route::get("/metrics", metrics::scrape_shared),
        Route::post("/api/webhook", webhook::receive).body_limit(webhook_bytes),
    ];
    machines
        .into_iter()
        .map(Route::for_machines)
        .chain(login::routes())
        .chain(browser::routes())
        .chain(api::routes())
        .chain(pages::routes())
}

/// The table, for tests and documents.
pub fn listed_routes() -> Vec<(Method, &'static str, Audience)> {
    all(0).map(|route| (route.method, route.path, route.audience)).collect()
}

pub(crate) fn router(server: Server) -> Router {
    let add = |router: Router<Server>, Route { path, audience, body_bytes, handler, .. }| {
        let handler: MethodRouter<Server> = handler.route_layer(DefaultBodyLimit::max(body_bytes));
        let terms = guard::Terms { server: server.clone(), audience, body_bytes };
        router.route(path, handler.route_layer(from_fn_with_state(terms, guard::admit)))
    };
    let routes = all(server.options.webhook_bytes).fold(Router::new(), add);
    let routes = routes.fallback(async || Failure::new(Code::NotFound, "Not Found"));
    routes.layer(from_fn(guard::harden)).layer(from_fn(compress::gzip)).with_state(server)
}

pub(crate) fn metrics_router(server: Server) -> Router {
    Router::new()
        .route("/metrics", axum::routing::get(metrics::scrape))
        .layer(from_fn(compress::gzip))
        .with_state(server)
}
