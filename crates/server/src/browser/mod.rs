//! Logging in and out with a browser.

pub(crate) mod cookies;
pub(crate) mod site;

use std::collections::HashMap;

use axum::Extension;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::http::header::REFRESH;
use axum::response::{IntoResponse, Redirect, Response};
use cookies::Jar;
pub(crate) use site::safe_return;
use tiphys_access::{Caller, Kind};
use tiphys_cluster::encode;

use crate::gate::{PENDING_SECONDS, Setback};
use crate::table::Route;
use crate::{Failure, Server};

const CALLBACK: &str = "/auth/callback";

type Parameters = Query<HashMap<String, String>>;

pub(crate) fn routes() -> Vec<Route> {
    let routes = [Route::get("/auth/login", depart), Route::get(CALLBACK, arrive), Route::post("/logout", sign_out)];
    routes.map(Route::public).into()
}

/// `start` ends in the name of a parameter.
pub(crate) fn to_login(start: &str, value: &str) -> Response {
    Redirect::to(&format!("{start}={}", encode(value))).into_response()
}

/// The words for `/login?error=KEY`. The URL holds only a key, so that no link can put words on our page.
pub(crate) fn explain(key: &str) -> Option<&'static str> {
    Some(match key {
        "settings" => "Single sign-on is not set up correctly. The server's log says why.",
        "provider" => "The identity provider did not answer as expected. The server's log says why.",
        "stale" => "That login was begun too long ago, or in another browser. Try again.",
        "refused" => "The identity provider did not confirm who you are.",
        _ => return None,
    })
}

pub(crate) async fn sign_in(
    server: &Server,
    headers: &HeaderMap,
    username: &str,
    password: &str,
    return_url: &str,
) -> Result<Response, Failure> {
    let token = server.gate.log_in(username, password).await?;
    Ok((Jar::new(server, headers).with_session(&token), Redirect::to(safe_return(return_url))).into_response())
}

async fn sign_out(State(server): State<Server>, caller: Option<Extension<Caller>>, headers: HeaderMap) -> Response {
    let cleared = Jar::new(&server, &headers).without_session();
    if let Some(Extension(caller)) = caller {
        if let Err(failure) = server.gate.log_out(&caller).await {
            // The next person at this browser must not find the session, even so.
            return (failure.status(), cleared, failure.message).into_response();
        }
        if let Some(address) = provider_logout(&caller, &headers) {
            // The content security policy lets no form be redirected to another site.
            return (cleared, [(REFRESH, format!("0; url={address}"))], "Logged out.\n").into_response();
        }
    }
    (cleared, Redirect::to("/login")).into_response()
}

fn provider_logout(caller: &Caller, headers: &HeaderMap) -> Option<String> {
    let (rules, identity) = (caller.rules(), caller.identity());
    let provider = rules.provider().filter(|it| identity.kind == Kind::Provider && !it.logout_url.is_empty())?;
    let address = provider.logout_url.replace("{{token}}", identity.claim("id_token"));
    Some(address.replace("{{logoutRedirectURL}}", site::own_url(headers, &rules.options.urls)?))
}

/// Each login has a cookie of its own, so that two tabs do not spoil each other's.
fn pending_cookie(state: &str) -> String {
    format!("tiphys.login-{}", state.chars().filter(char::is_ascii_alphanumeric).take(8).collect::<String>())
}

async fn depart(
    State(server): State<Server>,
    Query(query): Parameters,
    headers: HeaderMap,
) -> Result<Response, Setback> {
    let rules = server.gate.rules();
    let no_url = || Setback::Settings("argocd-cm needs `url`, the address that users reach Tiphys at".into());
    let url = site::own_url(&headers, &rules.options.urls).ok_or_else(no_url)?;
    let wanted = query.get("return_url").map_or("", |wanted| wanted.strip_prefix(url).unwrap_or(wanted));
    let departure = server.gate.depart(&format!("{url}{CALLBACK}"), safe_return(wanted)).await?;
    let mut jar = Jar::new(&server, &headers);
    jar.set(&pending_cookie(&departure.state), &departure.pending, CALLBACK, Some(PENDING_SECONDS));
    Ok((jar.headers, Redirect::to(&departure.address)).into_response())
}

async fn arrive(
    State(server): State<Server>,
    Query(query): Parameters,
    headers: HeaderMap,
) -> Result<Response, Setback> {
    let [state, code, error] = ["state", "code", "error"].map(|name| query.get(name).map_or("", String::as_str));
    let name = pending_cookie(state);
    let pending = cookies::value(&headers, &name).ok_or(Setback::Stale)?;
    if !error.is_empty() {
        return Err(Setback::Refused(format!("the provider answered {:?}", &error[..error.floor_char_boundary(100)])));
    }
    let arrival = server.gate.arrive(&pending, state, code).await?;
    if arrival.token.len() > cookies::MOST_SESSION_BYTES {
        return Err(Setback::Settings("the user's groups do not fit in cookies; have the provider send fewer".into()));
    }
    let mut jar = Jar::new(&server, &headers);
    jar.set(&name, "", CALLBACK, Some(0));
    Ok((jar.with_session(&arrival.token), Redirect::to(safe_return(&arrival.return_url))).into_response())
}

impl IntoResponse for Setback {
    fn into_response(self) -> Response {
        let (key, cause) = match &self {
            Self::Settings(cause) => ("settings", cause.as_str()),
            Self::Provider(cause) => ("provider", cause.as_str()),
            Self::Refused(cause) => ("refused", cause.as_str()),
            Self::Stale => ("stale", "it was not begun in this browser in the last ten minutes"),
        };
        tracing::warn!("login through the provider refused: {cause}");
        to_login("/login?error", key)
    }
}
