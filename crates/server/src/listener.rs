//! The listening socket, and its TLS.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;

use axum::Router;
use axum_server::tls_rustls::RustlsConfig;

pub enum Security {
    /// Plain HTTP on loopback, and TLS with a self-signed certificate anywhere else.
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
}

impl Listener {
    pub async fn bind(address: SocketAddr, security: Security) -> io::Result<Self> {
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
        Ok(Self { socket, tls })
    }

    pub fn url(&self) -> io::Result<String> {
        Ok(format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.socket.local_addr()?))
    }

    pub async fn serve(self, routes: Router) -> io::Result<()> {
        match self.tls {
            Some(tls) => axum_server::from_tcp_rustls(self.socket, tls)?.serve(routes.into_make_service()).await,
            None => axum_server::from_tcp(self.socket)?.serve(routes.into_make_service()).await,
        }
    }
}
