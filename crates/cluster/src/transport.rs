//! Connections to one API server: TLS, proxy and sign-in.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{Request, Response, Uri};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use kube::client::ConfigExt;
use parking_lot::Mutex;
use tokio::net::TcpStream;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder, ServiceExt};

use crate::error::root_cause;

/// An API server allows 100 streams on a connection, and would hold back the next one for good.
const WATCHES_PER_CONNECTION: usize = 80;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const KEEP_ALIVE: Duration = Duration::from_secs(30);

pub(crate) type Outgoing = Request<Full<Bytes>>;
/// Adds the address and the credentials, and sends over the pool that the request carries.
type Dispatch = BoxCloneSyncService<Outgoing, Response<Incoming>, BoxError>;
type Connector = hyper_rustls::HttpsConnector<BoxCloneSyncService<Uri, TokioIo<TcpStream>, BoxError>>;
pub(crate) type Pool = hyper_util::client::legacy::Client<Connector, Full<Bytes>>;

pub(crate) struct Transport {
    pub built: Instant,
    dispatch: Dispatch,
    /// HTTP/1.1, which costs the API server less for each request.
    requests: Arc<Pool>,
    /// Watches share HTTP/2 connections. Each watch holds a reference to its pool, which counts them.
    watches: Mutex<Vec<Arc<Pool>>>,
    multiplexing: Connector,
}

impl Transport {
    /// Blocks while a credential command runs.
    pub fn new(config: &kube::Config) -> Result<Self, String> {
        let tls = config.rustls_client_config().map_err(describe)?;
        let server_name = config.tls_server_name.clone().map(rustls::pki_types::ServerName::try_from).transpose();
        let server_name = server_name.map_err(|_| "the TLS server name is not a host name")?;
        let secured = || {
            let builder = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http();
            match server_name.clone() {
                Some(name) => builder.with_server_name_resolver(FixedServerNameResolver::new(name)),
                None => builder,
            }
        };
        let dispatch = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .option_layer(config.auth_layer().map_err(describe)?)
            .layer(config.extra_headers_layer().map_err(describe)?)
            .service_fn(|mut request: Outgoing| async move {
                let pool = request.extensions_mut().remove::<Arc<Pool>>().ok_or("no connection was chosen")?;
                pool.request(request).await.map_err(|error| BoxError::from(root_cause(&error)))
            });
        Ok(Self {
            built: Instant::now(),
            dispatch: BoxCloneSyncService::new(dispatch),
            requests: pool(secured().enable_http1().wrap_connector(tcp(config)?)),
            watches: Mutex::default(),
            multiplexing: secured().enable_all_versions().wrap_connector(tcp(config)?),
        })
    }

    pub fn request_pool(&self) -> Arc<Pool> {
        self.requests.clone()
    }

    pub fn watch_pool(&self) -> Arc<Pool> {
        let mut pools = self.watches.lock();
        pools.iter().find(|pool| Arc::strong_count(pool) <= WATCHES_PER_CONNECTION).cloned().unwrap_or_else(|| {
            let new = pool(self.multiplexing.clone());
            pools.push(new.clone());
            new
        })
    }

    pub async fn send(&self, pool: &Arc<Pool>, mut request: Outgoing) -> Result<Response<Incoming>, String> {
        request.extensions_mut().insert(pool.clone());
        self.dispatch.clone().oneshot(request).await.map_err(|error| match error.downcast() {
            Ok(error) => describe(kube::Error::Auth(*error)),
            Err(other) => other.to_string(),
        })
    }
}

fn describe(error: kube::Error) -> String {
    match error {
        // The full error holds the command's output.
        kube::Error::Auth(kube::client::AuthError::AuthExecRun { out, .. }) => {
            format!("the credential command failed ({})", out.status)
        }
        kube::Error::Auth(kube::client::AuthError::AuthExecParse(_)) => {
            "the credential command did not print an ExecCredential".into()
        }
        other => other.to_string(),
    }
}

fn tcp(config: &kube::Config) -> Result<BoxCloneSyncService<Uri, TokioIo<TcpStream>, BoxError>, String> {
    let mut direct = HttpConnector::new();
    direct.enforce_http(false);
    direct.set_nodelay(true);
    direct.set_keepalive(Some(KEEP_ALIVE));
    direct.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let Some(url) = &config.proxy_url else { return Ok(BoxCloneSyncService::new(direct.map_err(BoxError::from))) };
    let proxy = Matcher::builder().all(url.to_string()).build_lossy().intercept(&config.cluster_url);
    let proxy =
        proxy.filter(|proxy| proxy.uri().scheme_str() == Some("http")).ok_or("only http:// proxies are supported")?;
    let tunnel = Tunnel::new(proxy.uri().clone(), direct);
    let tunnel = match proxy.basic_auth() {
        Some(credentials) => tunnel.with_auth(credentials.clone()),
        None => tunnel,
    };
    Ok(BoxCloneSyncService::new(tunnel.map_err(BoxError::from)))
}

fn pool(connector: Connector) -> Arc<Pool> {
    let mut builder = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
    builder.timer(TokioTimer::new()).pool_timer(TokioTimer::new()).pool_idle_timeout(Duration::from_secs(60));
    // Pings notice a server that went away without closing, which a quiet watch never would.
    builder.http2_keep_alive_interval(KEEP_ALIVE).http2_keep_alive_timeout(Duration::from_secs(15));
    Arc::new(builder.build(connector))
}
