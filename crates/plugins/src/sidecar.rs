//! A plugin in another container, asked over its Unix socket.

use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use http::HeaderMap;
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::body::Frame;
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use tiphys_snapshot::path;
use tokio::net::UnixStream;
use tokio::sync::OnceCell;

use crate::protocol::{self, Chunk, Configuration, Manifests, Metadata, Part, Support, Variable, frame, unframe};
use crate::request::Archive;
use crate::{Environment, Error, Request, Result};

const CHUNK_BYTES: usize = 256 << 10;
/// For the question that runs no command.
const CHECK_DEADLINE: Duration = Duration::from_secs(10);
/// The sidecar's own deadline comes this much after ours, so that a late answer is never taken for a refusal.
const GRACE: Duration = Duration::from_secs(1);

pub(crate) struct Sidecar {
    socket: PathBuf,
    /// It reads its `plugin.yaml` once, and a restart makes a new socket.
    configuration: OnceCell<Configuration>,
}

impl Sidecar {
    pub fn new(socket: PathBuf) -> Self {
        Self { socket, configuration: OnceCell::new() }
    }

    pub async fn configuration(&self) -> Result<Configuration> {
        let ask = || self.call(protocol::CHECK, [frame(&())].into_iter(), CHECK_DEADLINE, 1024);
        let answer = tokio::time::timeout(CHECK_DEADLINE, self.configuration.get_or_try_init(ask)).await;
        answer.map_err(|_| self.unreachable("it does not answer"))?.copied().map_err(Error::unavailable)
    }

    pub async fn is_discovered(&self, request: &Request, archive: std::sync::Arc<Archive>) -> Result<bool> {
        let parts = parts(request, &archive, request.environment.clone());
        match self.call::<Support>(protocol::MATCH, parts, request.limits.deadline, 1024).await {
            // Argo CD's server has one status code for a rule that said no and for its own troubles, such as a full disk.
            Err(Error::Failed(cause)) if !cause.contains("find") => Err(Error::Unavailable(cause)),
            answer => answer.map(|support| support.is_supported),
        }
    }

    pub async fn generate(
        &self,
        request: &Request,
        archive: &Archive,
        environment: Environment,
    ) -> Result<Vec<String>> {
        let (parts, limits) = (parts(request, archive, environment), request.limits);
        Ok(self.call::<Manifests>(protocol::GENERATE, parts, limits.deadline, limits.output).await?.manifests)
    }

    /// One call on a connection of its own. Dropping the future cancels it, and the sidecar kills its command.
    async fn call<M: Message + Default>(
        &self,
        method: &str,
        frames: impl Iterator<Item = Bytes> + Send + Unpin + 'static,
        deadline: Duration,
        most_bytes: usize,
    ) -> Result<M> {
        let stream = UnixStream::connect(&self.socket).await.map_err(|cause| self.unreachable(cause))?;
        let handshake = hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await;
        let (mut sender, connection) = handshake.map_err(|cause| self.unreachable(cause))?;
        tokio::spawn(connection);
        let request = http::Request::post(format!("http://localhost{}{method}", protocol::SERVICE))
            .header("content-type", "application/grpc")
            .header("te", "trailers")
            .header("grpc-timeout", format!("{}m", (deadline + GRACE).as_millis().min(99_999_999)))
            .body(StreamBody::new(futures::stream::iter(frames.map(|data| Ok::<_, Infallible>(Frame::data(data))))))
            .map_err(Error::unavailable)?;
        let (head, body) = sender.send_request(request).await.map_err(|cause| self.unreachable(cause))?.into_parts();
        let body = Limited::new(body, most_bytes).collect().await.map_err(|cause| {
            if cause.is::<http_body_util::LengthLimitError>() {
                Error::Failed(format!("its answer passed the output limit of {most_bytes} bytes"))
            } else {
                self.unreachable(cause)
            }
        })?;
        // A failure with no message has its status in the head.
        check_status(body.trailers().unwrap_or(&head.headers))?;
        unframe(&mut body.to_bytes()).map_err(|cause| self.unreachable(cause))
    }

    fn unreachable(&self, cause: impl std::fmt::Display) -> Error {
        Error::Unavailable(format!("{}: {cause}", self.socket.display()))
    }
}

fn check_status(fields: &HeaderMap) -> Result<()> {
    let message = fields.get("grpc-message").map_or(&b""[..], |message| message.as_bytes());
    let message = percent_encoding::percent_decode(message).decode_utf8_lossy().into_owned();
    match fields.get("grpc-status").and_then(|status| status.to_str().ok()?.parse().ok()) {
        Some(protocol::OK) => Ok(()),
        Some(protocol::UNKNOWN) => Err(Error::Failed(message)),
        Some(protocol::DEADLINE_EXCEEDED) => Err(Error::Deadline),
        Some(code) => Err(Error::Unavailable(format!("{message} (gRPC status {code})"))),
        None => Err(Error::unavailable("its answer has no gRPC status")),
    }
}

fn parts(request: &Request, archive: &Archive, environment: Environment) -> impl Iterator<Item = Bytes> + use<> {
    let folder = if request.folder.is_empty() { "." } else { &request.folder };
    let metadata = Metadata {
        app_name: path::name(folder).into(),
        app_rel_path: folder.into(),
        checksum: archive.sha256.clone(),
        size: archive.tar_gz.len() as i64,
        env: environment.0.into_iter().map(|(name, value)| Variable { name, value }).collect(),
    };
    let mut rest = archive.tar_gz.clone();
    let chunks =
        std::iter::from_fn(move || Some(rest.split_to(rest.len().min(CHUNK_BYTES))).filter(|chunk| !chunk.is_empty()));
    let chunks = chunks.map(|chunk| frame(&Part { metadata: None, file: Some(Chunk { chunk }) }));
    [frame(&Part { metadata: Some(metadata), file: None })].into_iter().chain(chunks)
}
