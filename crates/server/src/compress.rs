//! gzip for large replies. Streams are left alone, since a compressor holds lines back.

use async_compression::Level;
use async_compression::tokio::bufread::GzipEncoder;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, VARY};
use axum::http::{HeaderValue, Method};
use axum::middleware::Next;
use axum::response::Response;
use futures::TryStreamExt;
use tokio_util::io::{ReaderStream, StreamReader};

use crate::guard::{header_text, is_event_stream};

/// Less than this fits a packet or two as it is.
const LEAST_BYTES: u64 = 2048;
const CHUNK_BYTES: usize = 16 << 10;

pub(crate) async fn gzip(request: Request, next: Next) -> Response {
    let path = request.uri().path();
    let is_stream = path.starts_with("/api/") && (path.starts_with("/api/v1/stream/") || path.ends_with("/logs"));
    let is_wanted = request.method() == Method::GET && accepts_gzip(header_text(request.headers(), ACCEPT_ENCODING));
    let mut response = next.run(request).await;
    let is_small = response.body().size_hint().upper().is_some_and(|bytes| bytes < LEAST_BYTES);
    let headers = response.headers_mut();
    if is_stream || is_small || is_event_stream(headers, CONTENT_TYPE) || headers.contains_key(CONTENT_ENCODING) {
        return response;
    }
    headers.append(VARY, HeaderValue::from_static("accept-encoding"));
    if !is_wanted {
        return response;
    }
    headers.remove(CONTENT_LENGTH);
    headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    response.map(|body| {
        let plain = StreamReader::new(body.into_data_stream().map_err(std::io::Error::other));
        Body::from_stream(ReaderStream::with_capacity(GzipEncoder::with_quality(plain, Level::Fastest), CHUNK_BYTES))
    })
}

fn accepts_gzip(accepted: &str) -> bool {
    accepted.split(',').any(|coding| {
        let (name, weight) = coding.split_once(';').unwrap_or((coding, ""));
        let is_refused = weight.trim().strip_prefix("q=").is_some_and(|weight| weight.parse() == Ok(0.0));
        name.trim().eq_ignore_ascii_case("gzip") && !is_refused
    })
}
