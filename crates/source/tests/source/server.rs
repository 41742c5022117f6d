//! A web server on loopback: files by path, and `git http-backend` for the rest.

use std::collections::HashMap;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum_server::tls_rustls::RustlsConfig;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::request::Parts;
use http::{HeaderMap, StatusCode};
use parking_lot::{Mutex, MutexGuard};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::oneshot;

use crate::rig::{LOGIN, Rig, sha256};

pub struct Server {
    pub url: String,
    state: Arc<Mutex<Behaviour>>,
}

type Intercept = Box<dyn Fn(&Parts) -> Option<Response> + Send>;

#[derive(Default)]
pub struct Behaviour {
    root: PathBuf,
    pub files: HashMap<String, Vec<u8>>,
    /// The only `Authorization` header that gets in.
    pub required: Option<String>,
    pub speaks_version_0: bool,
    /// Replies lose their last bytes.
    pub cuts_packs: bool,
    /// Answers in the server's place.
    pub intercept: Option<Intercept>,
    /// The method, path and `Authorization` header of each request.
    pub requests: Vec<String>,
    pub bytes_sent: usize,
}

pub fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

impl Server {
    pub fn start(rig: &Rig) -> Self {
        Self::listen(rig, None)
    }

    pub fn private(rig: &Rig) -> Self {
        let server = Self::start(rig);
        server.state().required = Some(basic(LOGIN[0].1, LOGIN[1].1));
        server
    }

    /// With `clients_of`, it asks for a certificate from that authority.
    pub fn secure(rig: &Rig, [certificate, key]: &[String; 2], clients_of: Option<&Authority>) -> Self {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let verifier = clients_of.map_or_else(WebPkiClientVerifier::no_client_auth, |authority| {
            let mut roots = rustls::RootCertStore::empty();
            roots.add(authority.0.der().clone()).unwrap();
            WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap()
        });
        let chain = vec![CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap()];
        let config =
            rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let config = config.with_client_cert_verifier(verifier);
        let mut config =
            config.with_single_cert(chain, PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap()).unwrap();
        config.alpn_protocols = vec![b"h2".into()];
        Self::listen(rig, Some(RustlsConfig::from_config(config.into())))
    }

    fn listen(rig: &Rig, tls: Option<RustlsConfig>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http{}://{}", if tls.is_some() { "s" } else { "" }, listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(Behaviour { root: rig.path(""), ..Behaviour::default() }));
        let service = axum::Router::new().fallback(answer).with_state(state.clone()).into_make_service();
        match tls {
            Some(tls) => tokio::spawn(axum_server::from_tcp_rustls(listener, tls).unwrap().serve(service)),
            None => tokio::spawn(axum_server::from_tcp(listener).unwrap().serve(service)),
        };
        Self { url, state }
    }

    pub fn state(&self) -> MutexGuard<'_, Behaviour> {
        self.state.lock()
    }

    pub fn at(&self, path: &str) -> String {
        format!("{}/{path}", self.url)
    }

    pub fn intercept(&self, intercept: impl Fn(&Parts) -> Option<Response> + Send + 'static) {
        self.state().intercept = Some(Box::new(intercept));
    }

    /// Sends `from`, and all below it, to `to`.
    pub fn redirect(&self, from: &'static str, to: String) {
        self.intercept(move |request| {
            let rest = request.uri.path_and_query()?.as_str().strip_prefix(from)?;
            Some((StatusCode::FOUND, [("location", format!("{to}{rest}"))]).into_response())
        });
    }

    /// Those since the last call.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state().requests)
    }
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).map_or("", |value| value.to_str().unwrap())
}

async fn answer(State(state): State<Arc<Mutex<Behaviour>>>, request: Parts, body: Bytes) -> Response {
    let (root, protocol) = {
        let (mut state, authorization) = (state.lock(), header(&request.headers, "authorization"));
        state.requests.push(format!("{} {} {authorization}", request.method, request.uri.path()).trim().into());
        if let Some(response) = state.intercept.as_ref().and_then(|intercept| intercept(&request)) {
            return response;
        }
        if state.required.as_ref().is_some_and(|required| required != authorization) {
            return StatusCode::UNAUTHORIZED.into_response();
        }
        if let Some(file) = state.files.get(request.uri.path()).cloned() {
            let tag = format!("\"{}\"", sha256(&file));
            if header(&request.headers, "if-none-match") == tag {
                return StatusCode::NOT_MODIFIED.into_response();
            }
            state.bytes_sent += file.len();
            return ([("etag", tag)], file).into_response();
        }
        (state.root.clone(), if state.speaks_version_0 { "" } else { header(&request.headers, "git-protocol") })
    };
    let output = http_backend(&root, protocol, &request, &body).await;
    let split = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
    let (head, mut payload) = (String::from_utf8_lossy(&output[..split]), output[split + 4..].to_vec());
    let mut state = state.lock();
    if state.cuts_packs && payload.windows(4).any(|bytes| bytes == b"PACK") {
        payload.truncate(payload.len() - 30);
    }
    state.bytes_sent += payload.len();
    let headers = head.lines().filter_map(|line| line.split_once(": "));
    let response = headers.fold(Response::builder(), |response, (name, value)| match name {
        "Status" => response.status(&value[..3]),
        _ => response.header(name, value),
    });
    response.body(Body::from(payload)).unwrap()
}

async fn http_backend(root: &Path, protocol: &str, request: &Parts, body: &[u8]) -> Vec<u8> {
    let mut git = tokio::process::Command::new("git");
    git.arg("http-backend").env("GIT_PROJECT_ROOT", root).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("GIT_PROTOCOL", protocol),
        ("REQUEST_METHOD", request.method.as_str()),
        ("PATH_INFO", request.uri.path()),
        ("QUERY_STRING", request.uri.query().unwrap_or_default()),
        ("CONTENT_TYPE", header(&request.headers, "content-type")),
    ]);
    let mut child = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(body).await;
    child.wait_with_output().await.unwrap().stdout
}

/// The URL of a SOCKS proxy for one connection to `port` on loopback, and word that it was used.
pub async fn socks_proxy(port: u16) -> (String, oneshot::Receiver<()>) {
    let (listener, (tell, used)) = (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), oneshot::channel());
    let url = format!("socks5://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        let ((mut client, _), mut request) = (listener.accept().await?, [0; 10]);
        client.read_exact(&mut request[..3]).await?;
        client.write_all(&[5, 0]).await?;
        client.read_exact(&mut request).await?;
        assert_eq!(request[4..], [&[127, 0, 0, 1][..], &port.to_be_bytes()].concat());
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
        tell.send(()).unwrap();
        tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(("127.0.0.1", port)).await?).await
    });
    (url, used)
}

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    /// Its own certificate is also good for a server on loopback.
    pub fn new() -> Self {
        let mut parameters = CertificateParams::new(["127.0.0.1".into()]).unwrap();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.distinguished_name.push(rcgen::DnType::OrganizationName, "authority");
        Self(CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap())
    }

    /// The certificate and its key.
    pub fn own(&self) -> [String; 2] {
        [self.0.pem(), self.0.key().serialize_pem()]
    }

    pub fn issue(&self, name: &str, last_year: i32) -> [String; 2] {
        let (key, mut parameters) = (KeyPair::generate().unwrap(), CertificateParams::new([name.into()]).unwrap());
        parameters.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        [parameters.signed_by(&key, &self.0).unwrap().pem(), key.serialize_pem()]
    }
}
