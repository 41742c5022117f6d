//! Requests to one API server, as JSON bytes.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use http::{Method, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{Mutex, Semaphore};

use crate::Error;
use crate::error::root_cause;
use crate::transport::{Pool, Transport};

const MOST_REQUESTS_AT_ONCE: usize = 16;
const MOST_TRIES_WHEN_THROTTLED: u32 = 6;
/// Longer than the 30 s that admission webhooks may take.
const TIMEOUT: Duration = Duration::from_secs(45);
const AGENT: &str = concat!("tiphys/", env!("CARGO_PKG_VERSION"));
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// Text made safe as one segment of a path or one value of a query.
pub fn encode(text: &str) -> impl Display {
    utf8_percent_encode(text, ESCAPED)
}

#[derive(Clone)]
pub struct Call {
    method: Method,
    path: String,
    accept: &'static str,
    content_type: &'static str,
    body: Bytes,
    user: Option<String>,
}

impl Call {
    pub fn get(path: String) -> Self {
        Self { method: Method::GET, path, accept: "application/json", content_type: "", body: Bytes::new(), user: None }
    }

    pub fn with_body(method: Method, path: String, body: &Value) -> Self {
        Self { method, content_type: "application/json", body: body.to_string().into(), ..Self::get(path) }
    }

    pub fn merge_patch(path: String, patch: &Value) -> Self {
        Self::patch(path, "application/merge-patch+json", patch)
    }

    pub fn patch(path: String, content_type: &'static str, patch: &Value) -> Self {
        Self { content_type, ..Self::with_body(Method::PATCH, path, patch) }
    }

    pub fn accepting(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    /// Asks for an object's metadata alone.
    pub fn metadata_only(self) -> Self {
        self.accepting("application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json")
    }

    pub(crate) fn on_behalf_of(self, user: Option<String>) -> Self {
        Self { user, ..self }
    }
}

/// Connects on first use. Clones share connections, and a limit on concurrent requests.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    config: kube::Config,
    transport: Mutex<Option<Arc<Transport>>>,
    turns: Semaphore,
}

impl Client {
    pub fn new(config: kube::Config) -> Self {
        Self(Arc::new(Shared { config, transport: Mutex::default(), turns: Semaphore::new(MOST_REQUESTS_AT_ONCE) }))
    }

    pub fn config(&self) -> &kube::Config {
        &self.0.config
    }

    pub async fn send(&self, call: &Call) -> Result<Bytes, Error> {
        let _turn = self.0.turns.acquire().await;
        let (response, _) = self.open(call, Transport::request_pool).await?;
        self.body(response).await
    }

    pub async fn json<T: DeserializeOwned>(&self, call: &Call) -> Result<T, Error> {
        serde_json::from_slice(&self.send(call).await?).map_err(Error::unreadable)
    }

    /// The body of a watch, and its place on a shared connection.
    pub(crate) async fn stream(&self, call: &Call) -> Result<(Incoming, Arc<Pool>), Error> {
        let (response, pool) = self.open(call, Transport::watch_pool).await?;
        Ok((response.into_body(), pool))
    }

    async fn open(
        &self,
        call: &Call,
        pool: fn(&Transport) -> Arc<Pool>,
    ) -> Result<(Response<Incoming>, Arc<Pool>), Error> {
        let mut tries = 0;
        loop {
            tries += 1;
            let transport = self.transport().await?;
            let pool = pool(&transport);
            let response = self.in_time(transport.send(&pool, request(call)?)).await?;
            let status = response.status();
            if status.is_success() {
                return Ok((response, pool));
            }
            let pause = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse::<u64>().ok());
            let error = Error::from_status(status.as_u16(), &self.body(response).await?);
            match status {
                StatusCode::TOO_MANY_REQUESTS if tries < MOST_TRIES_WHEN_THROTTLED => {
                    tokio::time::sleep(Duration::from_secs(pause.unwrap_or(1).min(10))).await;
                }
                // A certificate from a credential command is renewed only by connecting afresh.
                StatusCode::UNAUTHORIZED if tries == 1 && transport.built.elapsed() > Duration::from_secs(5) => {
                    self.0.transport.lock().await.take_if(|current| Arc::ptr_eq(current, &transport));
                }
                _ => return Err(error),
            }
        }
    }

    async fn transport(&self) -> Result<Arc<Transport>, Error> {
        let mut slot = self.0.transport.lock().await;
        if let Some(transport) = &*slot {
            return Ok(transport.clone());
        }
        let shared = self.0.clone();
        let building = tokio::task::spawn_blocking(move || Transport::new(&shared.config));
        let built = self.in_time(async { building.await.map_err(|error| error.to_string())? }).await?;
        Ok(slot.insert(Arc::new(built)).clone())
    }

    async fn body(&self, response: Response<Incoming>) -> Result<Bytes, Error> {
        Ok(self
            .in_time(async { response.into_body().collect().await.map_err(|error| root_cause(&error)) })
            .await?
            .to_bytes())
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T, String>>) -> Result<T, Error> {
        let outcome = tokio::time::timeout(TIMEOUT, work).await;
        outcome.unwrap_or_else(|_| Err(format!("no answer in {TIMEOUT:?}"))).map_err(|cause| self.unreachable(cause))
    }

    pub(crate) fn unreachable(&self, cause: String) -> Error {
        let server = tiphys_model::redact_url(self.0.config.cluster_url.to_string().trim_end_matches('/'));
        Error::Unreachable { server, cause }
    }
}

fn request(call: &Call) -> Result<http::Request<Full<Bytes>>, Error> {
    let mut request = http::Request::builder().method(&call.method).uri(&call.path);
    request = request.header(USER_AGENT, AGENT).header(ACCEPT, call.accept);
    if !call.content_type.is_empty() {
        request = request.header(CONTENT_TYPE, call.content_type);
    }
    if let Some(user) = &call.user {
        request = request.header("Impersonate-User", user);
    }
    request
        .body(Full::new(call.body.clone()))
        .map_err(|error| Error::Refused(format!("cannot form a request: {error}")))
}
