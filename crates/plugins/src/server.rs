//! A sidecar's end of the protocol: one plugin, served on a Unix socket.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Response};
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper_util::rt::{TokioExecutor, TokioIo};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tokio::net::UnixListener;

use crate::authority::tolerant;
use crate::protocol::{self, Announcements, Configuration, Manifests, Support, frame, parse_timeout, read_stream};
use crate::workspace::{Order, Workspace};
use crate::{Config, Environment, Error, Limits, Result};

/// Leaves time to tell the caller why there is no answer.
const MARGIN: Duration = Duration::from_millis(100);
/// HTTP/2 peers refuse much longer header fields.
const LONGEST_MESSAGE: usize = 4500;
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

pub struct Server {
    pub config: Config,
    /// Where repositories are unpacked.
    pub work_folder: PathBuf,
    /// The deadline is for callers that state none.
    pub limits: Limits,
}

/// A gRPC status other than success.
struct Refusal(u8, String);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::Invalid(_) => protocol::INVALID_ARGUMENT,
            Error::Failed(_) => protocol::UNKNOWN,
            Error::Unavailable(_) => protocol::UNAVAILABLE,
            Error::Deadline => protocol::DEADLINE_EXCEEDED,
        };
        Self(code, error.to_string())
    }
}

impl Server {
    /// Binds the plugin's socket in `folder`, in place of one that an earlier run left.
    pub fn listen(&self, folder: &Path) -> Result<UnixListener> {
        let socket = folder.join(format!("{}.sock", self.config.name));
        // Bound under another name first, so that callers never see the plugin missing during a restart.
        let fresh = socket.with_extension("new");
        let _ = std::fs::remove_file(&fresh);
        let bound = UnixListener::bind(&fresh).and_then(|listener| std::fs::rename(&fresh, &socket).map(|()| listener));
        bound.map_err(|cause| Error::Invalid(format!("cannot listen on {}: {cause}", socket.display())))
    }

    pub async fn serve(self, listener: UnixListener) -> Infallible {
        let server = Arc::new(self);
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // Most likely out of file descriptors, which running calls will give back.
                tokio::time::sleep(MARGIN).await;
                continue;
            };
            let server = server.clone();
            let service = hyper::service::service_fn(move |request| {
                let server = server.clone();
                async move { Ok::<_, Infallible>(respond(server.answer(request).await)) }
            });
            let builder = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
            let (incoming, outgoing) = stream.into_split();
            tokio::spawn(
                builder.serve_connection(TokioIo::new(tokio::io::join(tolerant(incoming), outgoing)), service),
            );
        }
    }

    async fn answer(&self, request: http::Request<Incoming>) -> Result<Bytes, Refusal> {
        let (head, body) = request.into_parts();
        let stated = head.headers.get("grpc-timeout").and_then(|timeout| parse_timeout(timeout.to_str().ok()?));
        let deadline = stated.map_or(self.limits.deadline, |stated| stated.saturating_sub(MARGIN));
        let method = head.uri.path().strip_prefix(protocol::SERVICE).unwrap_or_default();
        let answer =
            tokio::time::timeout(deadline, self.call(method, body)).await.unwrap_or(Err(Error::Deadline.into()));
        answer.inspect_err(|Refusal(_, cause)| tracing::warn!(method, "{cause}"))
    }

    async fn call(&self, method: &str, body: Incoming) -> Result<Bytes, Refusal> {
        let received = Limited::new(body, self.limits.repository).collect().await.map_err(Error::unavailable)?;
        let (workspace, has_rule) = (self.workspace(received.to_bytes()), self.config.discovery.is_some());
        Ok(match method {
            protocol::CHECK => frame(&Configuration {
                is_discovery_configured: has_rule,
                provide_git_creds: self.config.provide_git_creds,
            }),
            protocol::MATCH => frame(&Support {
                is_supported: workspace.await?.is_discovered().await?,
                is_discovery_enabled: has_rule,
            }),
            // Callers read each text as a stream, so the output goes as it was printed and keeps its line numbers.
            protocol::GENERATE => frame(&Manifests { manifests: vec![workspace.await?.generate().await?] }),
            protocol::ANNOUNCE => frame(&Announcements { parameters: workspace.await?.parameters().await? }),
            _ => return Err(Refusal(protocol::UNIMPLEMENTED, "there is no such method".into())),
        })
    }

    async fn workspace(&self, stream: Bytes) -> Result<Workspace<'_>> {
        let (metadata, tar_gz) = read_stream(stream).map_err(Error::Invalid)?;
        let environment =
            Environment(metadata.env.into_iter().map(|variable| (variable.name, variable.value)).collect());
        let order = Order { tar_gz, folder: metadata.app_rel_path, environment, limits: self.limits };
        Workspace::new(&self.config, None, self.work_folder.clone(), order).await
    }
}

fn respond(answer: Result<Bytes, Refusal>) -> Response<impl hyper::body::Body<Data = Bytes, Error = Infallible>> {
    let (data, code, message) = match answer {
        Ok(data) => (Some(Frame::data(data)), protocol::OK, String::new()),
        Err(Refusal(code, message)) => (None, code, message),
    };
    let message = utf8_percent_encode(message[..message.floor_char_boundary(LONGEST_MESSAGE)].trim(), ESCAPED);
    let mut trailers = HeaderMap::new();
    trailers.insert("grpc-status", u16::from(code).into());
    trailers.extend(
        HeaderValue::try_from(message.to_string()).map(|text| (http::HeaderName::from_static("grpc-message"), text)),
    );
    let frames = data.into_iter().chain([Frame::trailers(trailers)]).map(Ok);
    let mut response = Response::new(StreamBody::new(futures::stream::iter(frames)));
    response.headers_mut().insert("content-type", HeaderValue::from_static("application/grpc"));
    response
}
