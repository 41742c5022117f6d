//! How one connection to an API server is made: TCP, a proxy, TLS.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use http::Uri;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use kube::client::ConfigExt;
use rustls::ClientConfig;
use rustls::client::Resumption;
use rustls_platform_verifier::Verifier;
use tokio::net::TcpStream;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt};

use crate::error::describe;

/// For all the steps together, since a load balancer may accept a connection for a server that is gone.
pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub(crate) const KEEP_ALIVE: Duration = Duration::from_secs(30);
/// The default is sized for a client of many servers.
const TLS_SESSIONS: usize = 16;

type Dialer<Stream> = BoxCloneSyncService<Uri, Stream, BoxError>;
pub(crate) type Connector = Dialer<MaybeHttpsStream<TokioIo<TcpStream>>>;

pub(crate) struct Connectors {
    pub http1: Connector,
    /// HTTP/2, if the server speaks it.
    pub multiplexing: Connector,
}

impl Connectors {
    /// Blocks while a credential command runs.
    pub fn new(config: &kube::Config) -> Result<Self, String> {
        let tls = tls(config)?;
        let server_name = config.tls_server_name.clone().map(rustls::pki_types::ServerName::try_from).transpose();
        let server_name = server_name.map_err(|_| "the TLS server name is not a host name")?;
        let secured = || {
            let builder = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http();
            match server_name.clone() {
                Some(name) => builder.with_server_name_resolver(FixedServerNameResolver::new(name)),
                None => builder,
            }
        };
        let in_time = |connector: hyper_rustls::HttpsConnector<Dialer<_>>| {
            Connector::new(connector.map_future(|connecting| async {
                let outcome = tokio::time::timeout(CONNECT_TIMEOUT, connecting).await;
                outcome.unwrap_or_else(|_| Err(BoxError::from(format!("no connection in {CONNECT_TIMEOUT:?}"))))
            }))
        };
        Ok(Self {
            http1: in_time(secured().enable_http1().wrap_connector(tcp(config)?)),
            multiplexing: in_time(secured().enable_all_versions().wrap_connector(tcp(config)?)),
        })
    }
}

fn tls(config: &kube::Config) -> Result<ClientConfig, String> {
    // Read once, rather than for each cluster that names no authority.
    static SYSTEM_AUTHORITIES: LazyLock<Result<Arc<Verifier>, rustls::Error>> =
        LazyLock::new(|| Verifier::new(rustls::crypto::aws_lc_rs::default_provider().into()).map(Arc::new));
    let mut own = config.clone();
    own.root_cert.get_or_insert_default();
    let mut tls = own.rustls_client_config().map_err(describe)?;
    let is_named = config.root_cert.is_some() || config.root_cert_file.is_some();
    if !is_named && !config.accept_invalid_certs && config.cluster_url.scheme_str() != Some("http") {
        tls.dangerous().set_certificate_verifier(SYSTEM_AUTHORITIES.clone().map_err(|error| error.to_string())?);
    }
    tls.resumption = Resumption::in_memory_sessions(TLS_SESSIONS);
    Ok(tls)
}

fn tcp(config: &kube::Config) -> Result<Dialer<TokioIo<TcpStream>>, String> {
    let mut direct = HttpConnector::new();
    direct.enforce_http(false);
    direct.set_nodelay(true);
    direct.set_keepalive(Some(KEEP_ALIVE));
    // Shared out among a name's addresses, so that a dead one leaves time for the next.
    direct.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let Some(url) = &config.proxy_url else { return Ok(Dialer::new(direct.map_err(BoxError::from))) };
    let proxy = Matcher::builder().all(url.to_string()).build_lossy().intercept(&config.cluster_url);
    let proxy =
        proxy.filter(|proxy| proxy.uri().scheme_str() == Some("http")).ok_or("only http:// proxies are supported")?;
    let tunnel = Tunnel::new(proxy.uri().clone(), direct);
    let tunnel = match proxy.basic_auth() {
        Some(credentials) => tunnel.with_auth(credentials.clone()),
        None => tunnel,
    };
    Ok(Dialer::new(tunnel.map_err(BoxError::from)))
}
