use axum::body::Bytes;
use axum::extract::{FromRequest, Request, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_LENGTH;
use tiphys_source::webhook::{self, Error};

use crate::Server;

pub(crate) async fn receive(State(server): State<Server>, request: Request) -> (StatusCode, String) {
    let (engine, limit) = (&server.engine, server.options.webhook_bytes);
    let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("the body is past the limit of {} MiB\n", limit >> 20));
    let headers = request.headers().clone();
    if headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<usize>().ok()) > Some(limit) {
        return too_large();
    }
    let body = match Bytes::from_request(request, &()).await {
        Ok(body) => body,
        Err(refusal) if refusal.status() == StatusCode::PAYLOAD_TOO_LARGE => return too_large(),
        Err(refusal) => return (refusal.status(), refusal.body_text()),
    };
    match webhook::read(&headers, &body, &engine.webhook_secrets()) {
        Ok(push) => {
            push.map_or_else(|| engine.notified(&headers, &body), |push| engine.pushed(&push));
            (StatusCode::OK, String::new())
        }
        Err(error) => {
            tracing::warn!("webhook refused: {error}");
            let unverified = matches!(error, Error::Unverified(_));
            (if unverified { StatusCode::UNAUTHORIZED } else { StatusCode::BAD_REQUEST }, format!("{error}\n"))
        }
    }
}
