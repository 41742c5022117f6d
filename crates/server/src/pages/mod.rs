//! The web UI's routes. They gather from the operations, and `tiphys-ui` makes the HTML.

mod actions;
mod application;
mod entrance;
mod fleet;
mod live;

use std::time::Duration;

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use tiphys_access::Caller;
use tiphys_operations::{AppRef, Error, Operations};
use tiphys_ui::{Page, Query, links};

use crate::table::Route;
use crate::{Server, guard};

/// A page is sent without what takes longer, and its stream fills that in.
const FIRST_PATIENCE: Duration = Duration::from_millis(1500);
/// The rest of the page stands still meanwhile.
const STREAM_PATIENCE: Duration = Duration::from_secs(20);
const FULL_PATIENCE: Duration = Duration::from_secs(120);

pub(crate) fn routes() -> Vec<Route> {
    let showing = |path, subject| Route::get(path, move |visit| show(subject, visit));
    let mut routes = vec![
        Route::get("/login", entrance::form).public(),
        Route::post("/login", entrance::sign_in).public(),
        Route::get("/assets/{file}", entrance::asset).public(),
        Route::get("/", async || Redirect::to(links::FLEET)),
        Route::get("/applications/", async || Redirect::to(links::FLEET)),
        showing(links::FLEET, Subject::Fleet),
        showing("/applicationsets", Subject::Sets),
        showing("/applicationsets/{name}", Subject::Set),
        Route::post("/applicationsets/{name}", actions::on_set),
        showing("/clusters", Subject::Clusters),
        Route::get("/settings/clusters", async || Redirect::to("/clusters")),
        showing("/addons", Subject::Addons),
    ];
    for path in ["/applications/{first}", "/applications/{first}/{second}"] {
        routes.extend([showing(path, Subject::Application), Route::post(path, actions::on_application)]);
    }
    routes
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    Fleet,
    Application,
    Sets,
    Set,
    Clusters,
    Addons,
}

/// Who asks, and for what.
#[derive(Clone)]
struct Visit {
    operations: Operations,
    caller: Caller,
    /// What the path names: `name`, `namespace/name`, or nothing.
    name: String,
    query: Query,
    is_stream: bool,
}

impl FromRequestParts<Server> for Visit {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, server: &Server) -> Result<Self, StatusCode> {
        let names = RawPathParams::from_request_parts(parts, server).await.map_err(|_| StatusCode::BAD_REQUEST)?;
        Ok(Self {
            operations: server.operations.clone(),
            caller: parts.extensions.get().cloned().ok_or(StatusCode::UNAUTHORIZED)?,
            name: names.iter().map(|(_, name)| name).collect::<Vec<_>>().join("/"),
            query: Query::parse(parts.uri.query().unwrap_or_default()),
            is_stream: guard::is_event_stream(&parts.headers, header::ACCEPT),
        })
    }
}

impl Visit {
    fn target(&self) -> AppRef {
        self.name.as_str().into()
    }

    /// A plan stands still while a person reads it.
    fn is_live(&self) -> bool {
        self.query.get("show") != "plan"
    }

    /// For whatever asks a cluster or a repository.
    async fn awaiting<T>(&self, answer: impl Future<Output = Result<T, Error>>) -> Result<T, String> {
        let hurried = if self.is_stream { STREAM_PATIENCE } else { FIRST_PATIENCE };
        let is_hurried = self.is_live() && self.query.get("wait").is_empty();
        match tokio::time::timeout(if is_hurried { hurried } else { FULL_PATIENCE }, answer).await {
            Ok(answer) => answer.map_err(|error| error.to_string()),
            Err(_) => Err("The cluster or the repository has not answered yet.".into()),
        }
    }

    async fn page(&self, subject: Subject) -> (StatusCode, Page) {
        let page = match subject {
            Subject::Fleet => fleet::applications(self).await,
            Subject::Application => application::page(self).await,
            Subject::Sets => fleet::sets(self).await,
            Subject::Set => fleet::set(self).await,
            Subject::Clusters => fleet::clusters(self).await,
            Subject::Addons => fleet::addons(self).await,
        };
        match page {
            Ok(page) => (StatusCode::OK, page),
            Err(Error::Denied(_) | Error::NotFound(_)) if !self.name.is_empty() => {
                let cause = format!("{} does not exist, or your account may not see it.", self.name);
                (StatusCode::NOT_FOUND, tiphys_ui::failure("Not found", &cause, None))
            }
            Err(error) => trouble("This page cannot be shown", error, None),
        }
    }

    fn reply(&self, (status, page): (StatusCode, Page), is_live: bool) -> Response {
        let viewer = (!self.caller.is_anonymous()).then(|| self.caller.name());
        (status, Html(page.document(viewer, is_live))).into_response()
    }
}

fn trouble(heading: &str, error: Error, back: Option<&str>) -> (StatusCode, Page) {
    let page = tiphys_ui::failure(heading, &error.to_string(), back);
    (crate::Failure::from(error).status(), page)
}

/// A page's address is also that of its updates.
async fn show(subject: Subject, visit: Visit) -> Response {
    if visit.is_stream { live::stream(subject, visit) } else { visit.reply(visit.page(subject).await, visit.is_live()) }
}
