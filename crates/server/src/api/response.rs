//! Replies in Argo CD's forms: an object, a list, and a stream of JSON lines or server-sent events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt, stream};
use serde::Serialize;
use serde_json::json;
use tiphys_operations::{Error, NoticeKind, Result};

use super::fields::Fields;
use super::request::Call;
use crate::Failure;

pub(super) type Reply = Result<Response, Failure>;

const ITEMS_IN_A_CHUNK: usize = 64;
/// Proxies close a connection that stays silent.
const KEEP_ALIVE: Duration = Duration::from_secs(25);

pub(super) fn object(value: impl Serialize) -> Reply {
    Ok(Json(value).into_response())
}

pub(super) fn done() -> Reply {
    object(json!({}))
}

pub(super) fn items(items: impl Serialize) -> Reply {
    object(json!({"metadata": {}, "items": items}))
}

pub(super) fn text(json: impl Into<Body>) -> Reply {
    Ok(([(CONTENT_TYPE, "application/json")], json.into()).into_response())
}

/// Sends stored objects as they are, a few at a time, so a long list takes no memory of its own.
pub(super) fn list<T: Send + Sync + 'static>(
    call: &Call,
    all: Vec<Arc<T>>,
    version: u64,
    json: fn(&T) -> &str,
) -> Reply {
    let fields = Fields::new(call.text("fields")).map_err(Error::Invalid)?;
    let head = format!(r#"{{"metadata":{{"resourceVersion":"{version}"}},"items":["#);
    let wanted = fields.within("items").cloned();
    let chunks = (0..all.len()).step_by(ITEMS_IN_A_CHUNK).filter_map(move |first| {
        let (wanted, mut chunk) = (wanted.as_ref()?, String::new());
        for (at, item) in all.iter().enumerate().skip(first).take(ITEMS_IN_A_CHUNK) {
            chunk.extend((at > 0).then_some(','));
            wanted.write(json(item), &mut chunk);
        }
        Some(chunk)
    });
    text(Body::from_stream(
        stream::iter([head].into_iter().chain(chunks).chain(["]}".into()])).map(Ok::<_, Infallible>),
    ))
}

/// One item of a watch, whose object goes under `field`.
pub(super) fn change(kind: NoticeKind, field: &str, json: &str) -> String {
    let word = match kind {
        NoticeKind::Added => "ADDED",
        NoticeKind::Modified => "MODIFIED",
        NoticeKind::Deleted => "DELETED",
    };
    format!(r#"{{"type":"{word}","{field}":{json}}}"#)
}

/// Each of `results` is one line of JSON.
pub(super) fn streamed(call: &Call, results: impl Stream<Item = Result<String>> + Send + 'static) -> Reply {
    let (fields, as_events) = (Fields::new(call.text("fields")).map_err(Error::Invalid)?, call.wants_events);
    let lines = results.map(move |result| {
        let mut line = String::from(if as_events { "data: " } else { "" });
        match result.map_err(Failure::from) {
            Ok(json) => fields.write(&format!(r#"{{"result":{json}}}"#), &mut line),
            Err(failure) => {
                let (status, message) = (failure.status(), &failure.message);
                let (code, words) = (failure.code as u8, status.canonical_reason());
                let error =
                    json!({"grpc_code": code, "http_code": status.as_u16(), "message": message, "http_status": words});
                line += &json!({"error": error}).to_string();
            }
        }
        line + if as_events { "\n\n" } else { "\n" }
    });
    let patience = if as_events { KEEP_ALIVE } else { Duration::MAX };
    let kept_alive = stream::unfold(Box::pin(lines), move |mut lines| async move {
        let line = tokio::time::timeout(patience, lines.next()).await.unwrap_or(Some(":\n\n".into()))?;
        Some((Ok::<_, Infallible>(line), lines))
    });
    let content_type = if as_events { "text/event-stream" } else { "application/json" };
    Ok(([(CONTENT_TYPE, content_type), (CACHE_CONTROL, "no-store")], Body::from_stream(kept_alive)).into_response())
}
