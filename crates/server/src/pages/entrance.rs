//! What is served before a login: the form, and the assets.

use axum::body::Bytes;
use axum::extract::{Path, RawQuery, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use tiphys_ui::login::{self, Login};
use tiphys_ui::{Query, assets};

use crate::{Server, browser};

fn page(server: &Server, fields: &Query, refusal: &str) -> Html<String> {
    let (ways, return_url) = (server.gate.ways_in(), browser::safe_return(fields.get("return_url")));
    let start = Query::of("return_url", return_url).at("/auth/login");
    let provider = ways.provider.as_deref().map(|name| (name, start.as_str()));
    let username = fields.get("username");
    Html(login::page(&Login { return_url, provider, takes_passwords: ways.password, username, refusal }))
}

pub async fn form(State(server): State<Server>, RawQuery(query): RawQuery) -> Html<String> {
    let query = Query::parse(query.unwrap_or_default());
    page(&server, &query, browser::explain(query.get("error")).unwrap_or_default())
}

pub async fn sign_in(State(server): State<Server>, headers: HeaderMap, body: Bytes) -> Response {
    let fields = Query::parse(body);
    let [username, password, return_url] = ["username", "password", "return_url"].map(|name| fields.get(name));
    let signed_in = browser::sign_in(&server, &headers, username, password, return_url).await;
    signed_in.unwrap_or_else(|failure| (failure.status(), page(&server, &fields, &failure.message)).into_response())
}

pub async fn asset(Path(name): Path<String>, RawQuery(query): RawQuery) -> Response {
    let Some(asset) = assets::ALL.iter().find(|asset| asset.name == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    // During an upgrade, a replica may be asked for another build's.
    let is_ours = Query::parse(query.unwrap_or_default()).get("v") == *assets::VERSION;
    let life = if is_ours { "public, max-age=31536000, immutable" } else { "no-store" };
    ([(header::CONTENT_TYPE, asset.content_type), (header::CACHE_CONTROL, life)], asset.text).into_response()
}
