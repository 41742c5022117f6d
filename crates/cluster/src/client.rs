//! Requests to one API server, as JSON bytes.

use std::convert::Infallible;
use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, ETAG, IF_NONE_MATCH, RETRY_AFTER, USER_AGENT};
use http::{HeaderValue, Method, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{Mutex, Semaphore};

use crate::error::root_cause;
use crate::shared::Shared;
use crate::throttle::{Throttle, Turn};
use crate::transport::{Pool, Purpose, Transport};
use crate::{Error, Fence};

const MOST_TRIES_WHEN_THROTTLED: u32 = 6;
/// After a 429 that names no pause. It doubles with each try.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
/// Longer than the 30 s that admission webhooks may take.
const TIMEOUT: Duration = Duration::from_secs(45);
/// Credential commands that are started at a time, for all clusters together.
static COMMAND_PLACES: Semaphore = Semaphore::const_new(8);
/// A command that takes longer goes on, but no longer keeps others waiting.
const LONGEST_COMMAND_TURN: Duration = Duration::from_secs(3);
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
    known_tag: Option<HeaderValue>,
    most_tries: u32,
}

impl Call {
    pub fn get(path: String) -> Self {
        let (accept, content_type, most_tries) = ("application/json", "", MOST_TRIES_WHEN_THROTTLED);
        let (body, user, known_tag) = Default::default();
        Self { method: Method::GET, path, accept, content_type, body, user, known_tag, most_tries }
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

    /// Takes a 429 for an answer, where a late request is worse than none.
    pub fn once(self) -> Self {
        Self { most_tries: 1, ..self }
    }

    pub(crate) fn on_behalf_of(self, user: Option<String>) -> Self {
        Self { user, ..self }
    }
}

/// Connects on first use. Clones share connections, and a limit on concurrent requests that shrinks when the server
/// answers 429.
#[derive(Clone)]
pub struct Client {
    server: Arc<Server>,
    throttle: Arc<Throttle>,
    fence: Fence,
}

struct Server {
    config: kube::Config,
    transport: Mutex<Option<Arc<Transport>>>,
    /// For all clients but those that are [apart](Client::apart).
    throttle: Arc<Throttle>,
}

impl Server {
    fn new(config: kube::Config) -> Self {
        Self { config, transport: Mutex::default(), throttle: Throttle::new() }
    }
}

/// A response whose body is still to come.
struct Opened {
    response: Response<Incoming>,
    pool: Arc<Pool>,
    turn: Turn,
}

/// A body and its `ETag`.
pub(crate) type Tagged = (Bytes, Option<HeaderValue>);

impl Client {
    pub fn new(config: kube::Config) -> Self {
        Self::of(Arc::new(Server::new(config)))
    }

    /// As a clone of any client that is still in use and was made from the same `origin`, which must decide `config`.
    pub(crate) fn shared(origin: &[u8], config: kube::Config) -> Self {
        static SERVERS: Shared<Server> = Shared::new();
        let Ok(server) = SERVERS.get_or_make(origin, || Ok::<_, Infallible>(Server::new(config)));
        Self::of(server)
    }

    fn of(server: Arc<Server>) -> Self {
        Self { throttle: server.throttle.clone(), server, fence: Fence::default() }
    }

    /// Over the same connections, but its requests wait for no others: not for their turns, nor for their pauses.
    pub fn apart(&self) -> Self {
        Self { throttle: Throttle::new(), ..self.clone() }
    }

    /// Its requests leave only while the fence is open.
    pub fn behind(&self, fence: &Fence) -> Self {
        Self { fence: fence.clone(), ..self.clone() }
    }

    pub fn config(&self) -> &kube::Config {
        &self.server.config
    }

    pub async fn send(&self, call: &Call) -> Result<Bytes, Error> {
        loop {
            let _under_way = self.fence.enter().await;
            match self.open(call, Purpose::Request).await {
                Err(Error::Fenced) => {}
                opened => return self.body(opened?.response).await,
            }
        }
    }

    pub async fn json<T: DeserializeOwned>(&self, call: &Call) -> Result<T, Error> {
        serde_json::from_slice(&self.send(call).await?).map_err(Error::unreadable)
    }

    /// `None` if the answer still has the `ETag` that is known.
    pub(crate) async fn if_changed(&self, call: Call, known_tag: Option<HeaderValue>) -> Result<Option<Tagged>, Error> {
        let opened = match self.open(&Call { known_tag, ..call }, Purpose::Request).await {
            Err(error) if error.code() == Some(StatusCode::NOT_MODIFIED.as_u16()) => return Ok(None),
            other => other?,
        };
        let tag = opened.response.headers().get(ETAG).cloned();
        // A copy, since the header is a slice of the connection's buffer and would keep all of it.
        let tag = tag.and_then(|tag| HeaderValue::from_bytes(tag.as_bytes()).ok());
        Ok(Some((self.body(opened.response).await?, tag)))
    }

    /// Passes on the body as it arrives.
    pub(crate) async fn in_pieces(
        &self,
        call: &Call,
        mut take: impl FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Opened { response, pool: _pool, turn: _turn } = self.open(call, Purpose::Request).await?;
        let mut body = response.into_body();
        let failed = |error: hyper::Error| root_cause(&error);
        while let Some(frame) = self.in_time(async { body.frame().await.transpose().map_err(failed) }).await? {
            take(&frame.into_data().unwrap_or_default())?;
        }
        Ok(())
    }

    /// The body of a watch, and its place on a shared connection.
    pub(crate) async fn watch(&self, call: &Call) -> Result<(Incoming, Arc<Pool>), Error> {
        self.open(call, Purpose::Watch).await.map(|opened| (opened.response.into_body(), opened.pool))
    }

    /// A body that may be read as slowly as one likes, and the connection that it has to itself.
    pub async fn stream(&self, call: &Call) -> Result<(Incoming, Arc<Pool>), Error> {
        self.open(call, Purpose::Stream).await.map(|opened| (opened.response.into_body(), opened.pool))
    }

    async fn open(&self, call: &Call, purpose: Purpose) -> Result<Opened, Error> {
        let (asked, mut tries) = (Instant::now(), 0);
        loop {
            tries += 1;
            let turn = self.throttle.turn().await;
            // Boxed, so that the many requests that wait for a turn carry no room for it.
            let (transport, pool, response) = Box::pin(self.exchange(call, purpose, asked)).await?;
            let status = response.status();
            let pause = retry_after(&response);
            match status {
                // A watch also gets 429 while the server's cache of its kind is not ready, which concerns no other.
                StatusCode::TOO_MANY_REQUESTS if purpose == Purpose::Watch => {}
                StatusCode::TOO_MANY_REQUESTS => turn.pushed_back(pause),
                // The server took the request on, and did not get through it in time.
                StatusCode::GATEWAY_TIMEOUT => turn.pushed_back(None),
                _ => turn.answered(),
            }
            if status.is_success() {
                return Ok(Opened { response, pool, turn });
            }
            let error = Error::from_status(status.as_u16(), &self.body(response).await?);
            drop(turn);
            match status {
                StatusCode::TOO_MANY_REQUESTS if tries < call.most_tries => {
                    tokio::time::sleep(pause.unwrap_or(FIRST_PAUSE * (1 << (tries - 1)))).await;
                }
                // A certificate from a credential command is renewed only by connecting afresh.
                StatusCode::UNAUTHORIZED if tries == 1 && transport.built.elapsed() > Duration::from_secs(5) => {
                    self.server.transport.lock().await.take_if(|current| Arc::ptr_eq(current, &transport));
                }
                _ => return Err(error),
            }
        }
    }

    async fn exchange(
        &self,
        call: &Call,
        purpose: Purpose,
        asked: Instant,
    ) -> Result<(Arc<Transport>, Arc<Pool>, Response<Incoming>), Error> {
        let transport = self.transport().await?;
        let probe = transport.await_contact(asked).await.map_err(|cause| self.unreachable(cause))?;
        if !self.fence.is_open() {
            return Err(Error::Fenced);
        }
        let pool = transport.pool(purpose, self.throttle.running());
        let response = self.in_time(transport.send(&pool, request(call)?, probe)).await?;
        Ok((transport, pool, response))
    }

    async fn transport(&self) -> Result<Arc<Transport>, Error> {
        let mut slot = self.server.transport.lock().await;
        if let Some(transport) = &*slot {
            return Ok(transport.clone());
        }
        let user = &self.config().auth_info;
        let built = match user.exec.is_some() || user.auth_provider.is_some() {
            true => Box::pin(self.sign_in_by_command()).await?,
            false => Transport::new(self.config()).map_err(|cause| self.unreachable(cause))?,
        };
        Ok(slot.insert(Arc::new(built)).clone())
    }

    async fn sign_in_by_command(&self) -> Result<Transport, Error> {
        let place = COMMAND_PLACES.acquire().await;
        let server = self.server.clone();
        let mut building = tokio::task::spawn_blocking(move || Transport::new(&server.config));
        let early = tokio::time::timeout(LONGEST_COMMAND_TURN, &mut building).await;
        drop(place);
        let finished = async {
            match early {
                Ok(ended) => ended,
                Err(_) => building.await,
            }
        };
        self.in_time(async { finished.await.map_err(|error| error.to_string())? }).await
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
        let server = tiphys_model::redact_url(self.config().cluster_url.to_string().trim_end_matches('/'));
        Error::Unreachable { server, cause }
    }
}

fn retry_after(response: &Response<Incoming>) -> Option<Duration> {
    let seconds = response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds).min(LONGEST_RETRY_AFTER))
}

fn request(call: &Call) -> Result<http::Request<Full<Bytes>>, Error> {
    let mut request = http::Request::builder().method(&call.method).uri(&call.path);
    request = request.header(USER_AGENT, AGENT).header(ACCEPT, call.accept);
    if !call.content_type.is_empty() {
        request = request.header(CONTENT_TYPE, call.content_type);
    }
    if let Some(tag) = &call.known_tag {
        request = request.header(IF_NONE_MATCH, tag);
    }
    if let Some(user) = &call.user {
        request = request.header("Impersonate-User", user);
    }
    request
        .body(Full::new(call.body.clone()))
        .map_err(|error| Error::Refused(format!("cannot form a request: {error}")))
}
