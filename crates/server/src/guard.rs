//! What stands in front of every route: who is calling, from which site, and with how much.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::header::{self, HeaderName};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use tiphys_access::Caller;

use crate::browser::{self, cookies, site};
use crate::{Audience, Code, Failure, Server};

const BODY_PATIENCE: Duration = Duration::from_secs(60);

const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; \
         form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    // With no referrer at all, a browser would hide the origin of our own forms too.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

#[derive(Clone)]
pub(crate) struct Terms {
    pub server: Server,
    pub audience: Audience,
    pub body_bytes: usize,
}

pub(crate) fn header_text(headers: &HeaderMap, name: impl header::AsHeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

pub(crate) fn is_event_stream(headers: &HeaderMap, name: HeaderName) -> bool {
    header_text(headers, name).contains("text/event-stream")
}

/// Gives every reply the security headers that its handler has not set itself.
pub(crate) async fn harden(mut request: Request, next: Next) -> Response {
    // HTTP/2 names the host in the URI alone.
    if let Some(host) = request.uri().authority().and_then(|host| HeaderValue::from_str(host.as_str()).ok()) {
        request.headers_mut().entry(header::HOST).or_insert(host);
    }
    let mut response = next.run(request).await;
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

pub(crate) async fn admit(State(terms): State<Terms>, request: Request, next: Next) -> Response {
    if terms.audience == Audience::Machines {
        return next.run(request).await;
    }
    let is_page = !request.uri().path().starts_with("/api/") && !is_event_stream(request.headers(), header::ACCEPT);
    let wanted = request.uri().path_and_query().filter(|_| request.method().is_safe()).cloned();
    let (server, session) = (terms.server.clone(), wanted.as_ref().and_then(|_| cookies::session(request.headers())));
    match pass(terms, request, next).await {
        Ok(response) => response,
        Err(failure) if !is_page => failure.into_response(),
        Err(failure) if failure.code == Code::Unauthenticated => {
            let wanted = wanted.as_ref().map_or("/", |path| path.as_str());
            // A provider's tokens may last minutes, while its own session lasts all day.
            let can_renew = session.is_some_and(|token| server.gate.has_lapsed_at_provider(&token));
            browser::to_login(if can_renew { "/auth/login?return_url" } else { "/login?return_url" }, wanted)
        }
        Err(failure) => (failure.status(), failure.message).into_response(),
    }
}

async fn pass(terms: Terms, request: Request, next: Next) -> Result<Response, Failure> {
    let (gate, (mut head, body)) = (&terms.server.gate, request.into_parts());
    gate.ready().await?;
    let has_bearer = bearer(&head.headers).is_some();
    // No other site can make a browser send a bearer token.
    if !head.method.is_safe() && !has_bearer && site::is_foreign(&head.headers, &gate.rules().options.urls) {
        return Err(Failure::new(Code::PermissionDenied, "refused: the request comes from another site"));
    }
    let caller = match (identify(&terms.server, &head.headers).await, terms.audience) {
        (caller, Audience::Public) => caller.ok(),
        (caller, _) => Some(caller.and_then(with_readable_policy)?),
    };
    if let Some(caller) = &caller {
        head.extensions.insert(caller.clone());
    }
    let (method, uri) = (head.method.clone(), head.uri.clone());
    let request = Request::from_parts(head, read(body, terms.body_bytes).await?);
    // A client that hangs up must not come between a write and its record.
    let response = match method.is_safe() {
        true => next.run(request).await,
        false => tokio::spawn(next.run(request)).await.map_err(|_| Failure::new(Code::Internal, "internal error"))?,
    };
    if let Some(caller) = caller.as_ref().filter(|_| response.status() == StatusCode::FORBIDDEN) {
        tracing::info!(user = caller.name(), %method, path = uri.path(), "permission denied");
    }
    Ok(match caller.filter(|_| terms.audience == Audience::Callers) {
        Some(caller) => while_it_holds(terms.server, caller, response),
        None => response,
    })
}

/// A browser whose session is over may go on as anonymous. A script with a bad token must learn of it.
async fn identify(server: &Server, headers: &HeaderMap) -> Result<Caller, Failure> {
    if let Some(token) = bearer(headers) {
        return server.gate.authenticate(Some(token)).await;
    }
    match server.gate.authenticate(cookies::session(headers).as_deref()).await {
        Err(failure) => server.gate.authenticate(None).await.map_err(|_| failure),
        caller => caller,
    }
}

/// Lists would otherwise come back empty, and an error is never an empty list.
fn with_readable_policy(caller: Caller) -> Result<Caller, Failure> {
    let refusal =
        |cause| Failure::unavailable(format!("nobody has any rights, since the policy cannot be read: {cause}"));
    caller.rules().policy.unreadable.clone().map_or(Ok(caller), |cause| Err(refusal(cause)))
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = header_text(headers, header::AUTHORIZATION).split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

async fn read(body: Body, limit: usize) -> Result<Body, Failure> {
    let too_large = || Failure::new(Code::OutOfRange, format!("the body is past the limit of {} KiB", limit >> 10));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(BODY_PATIENCE, axum::body::to_bytes(body, limit)).await {
        Ok(bytes) => bytes.map(Body::from).map_err(|_| too_large()),
        Err(_) => Err(Failure::new(Code::InvalidArgument, "the body did not arrive in a minute")),
    }
}

/// Ends a stream when its caller's login ends or their rights change. A client that asks again is judged anew.
fn while_it_holds(server: Server, caller: Caller, response: Response) -> Response {
    if response.body().size_hint().exact().is_some() {
        return response;
    }
    let ends_quietly = is_event_stream(response.headers(), header::CONTENT_TYPE);
    let outdated = Box::pin(async move { server.gate.outdated(caller).await });
    response.map(|body| {
        let chunks = body.into_data_stream().take_until(outdated);
        Body::from_stream(stream::unfold(Some(chunks), move |chunks| async move {
            let mut chunks = chunks?;
            match chunks.next().await {
                Some(chunk) => Some((chunk, Some(chunks))),
                // What is cut short must not look whole.
                None if chunks.take_result().is_some() && !ends_quietly => {
                    Some((Err(axum::Error::new("the caller's rights have changed")), None))
                }
                None => None,
            }
        }))
    })
}
