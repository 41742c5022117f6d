//! The listening socket, and its TLS.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use hyper_util::rt::TokioTimer;
use tiphys_controller::{SERVER_CERTIFICATE, Setup};
use tokio::sync::watch;

/// Longer than load balancers keep an idle connection, so that they are the ones to close it.
const HEADER_PATIENCE: Duration = Duration::from_secs(900);
/// The cookies of a user who is in hundreds of groups pass the usual 16 KiB.
const MOST_HEADER_BYTES: u32 = 128 << 10;

pub enum Security {
    /// Plain HTTP on loopback. Anywhere else TLS, with the hub's certificate or a self-signed one.
    ByAddress,
    Plain,
    Tls {
        certificate: PathBuf,
        key: PathBuf,
    },
}

pub struct Listener {
    socket: TcpListener,
    tls: Option<RustlsConfig>,
    takes_hub_certificate: bool,
}

impl Listener {
    pub async fn bind(address: SocketAddr, security: Security) -> io::Result<Self> {
        let takes_hub_certificate = matches!(security, Security::ByAddress);
        let tls = match security {
            Security::Plain => None,
            Security::ByAddress if address.ip().is_loopback() => None,
            Security::ByAddress => {
                let made = rcgen::generate_simple_self_signed(["localhost".into()]).map_err(io::Error::other)?;
                Some(RustlsConfig::from_pem(made.cert.pem().into(), made.signing_key.serialize_pem().into()).await?)
            }
            Security::Tls { certificate, key } => Some(RustlsConfig::from_pem_file(certificate, key).await?),
        };
        let socket = TcpListener::bind(address)?;
        socket.set_nonblocking(true)?;
        Ok(Self { socket, tls, takes_hub_certificate })
    }

    pub fn has_tls(&self) -> bool {
        self.tls.is_some()
    }

    pub fn url(&self) -> io::Result<String> {
        Ok(format!("{}://{}", if self.has_tls() { "https" } else { "http" }, self.socket.local_addr()?))
    }

    pub async fn serve(self, routes: Router, mut setups: watch::Receiver<Arc<Setup>>) -> io::Result<()> {
        let mut server = axum_server::from_tcp(self.socket)?.acceptor(NoDelayAcceptor);
        server.http_builder().http1().timer(TokioTimer::new()).header_read_timeout(HEADER_PATIENCE);
        server.http_builder().http2().max_header_list_size(MOST_HEADER_BYTES);
        let Some(tls) = self.tls else { return server.serve(routes.into_make_service()).await };
        if self.takes_hub_certificate {
            let (tls, mut current) = (tls.clone(), None);
            renew(&tls, &mut setups, &mut current).await;
            tokio::spawn(async move {
                while setups.changed().await.is_ok() {
                    renew(&tls, &mut setups, &mut current).await;
                }
            });
        }
        server.acceptor(RustlsAcceptor::new(tls).acceptor(NoDelayAcceptor)).serve(routes.into_make_service()).await
    }
}

type Pair = (Vec<u8>, Vec<u8>);

/// Takes the certificate that Argo CD would serve. One that cannot be read leaves the last in use.
async fn renew(tls: &RustlsConfig, setups: &mut watch::Receiver<Arc<Setup>>, current: &mut Option<Pair>) {
    let setup = setups.borrow_and_update().clone();
    let secrets = [
        (SERVER_CERTIFICATE, setup.shared_secrets.get(SERVER_CERTIFICATE)),
        ("argocd-secret", Some(&*setup.secret_settings)),
    ];
    let found = secrets.into_iter().find_map(|(name, data)| {
        let part = |key: &str| data?.get(key).filter(|pem| !pem.is_empty()).cloned();
        Some((name, (part("tls.crt")?, part("tls.key")?)))
    });
    let Some((name, pair)) = found.filter(|(_, pair)| current.as_ref() != Some(pair)) else { return };
    *current = Some(pair.clone());
    match tls.reload_from_pem(pair.0, pair.1).await {
        Ok(()) => tracing::info!("serving the certificate of the Secret {name}"),
        Err(cause) => tracing::warn!("cannot serve tls.crt and tls.key of the Secret {name}: {cause}"),
    }
}
