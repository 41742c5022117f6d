//! Opening an SSH connection: the server proves who it is, then we do.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::SocksV5;
use russh::client::{Config, Handle, Handler};
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::{self, HashAlg, PrivateKey, PrivateKeyWithHashAlg, PublicKey, PublicKeyOrCertificate};
use secrecy::ExposeSecret;
use tokio::net::TcpStream;
use tower::ServiceExt;

use super::HostKeys;
use crate::address::Address;
use crate::error::{Cause, Result, chain};
use crate::login::Login;

/// `None` accepts any server.
pub(super) struct HostCheck(Option<HostKeys>);

impl Handler for HostCheck {
    type Error = Cause;

    async fn check_server_key(&mut self, offered: &PublicKeyOrCertificate) -> Result<bool> {
        match (&self.0, offered) {
            (None, _) => Ok(true),
            (Some(keys), PublicKeyOrCertificate::PublicKey { key, .. }) => keys.check(key).map(|()| true),
            (Some(_), PublicKeyOrCertificate::Certificate(_)) => Ok(false),
        }
    }
}

pub(super) async fn connect(address: &Address, login: &Login, idle: Duration) -> Result<Handle<HostCheck>> {
    let (host, port) = (address.host.trim_matches(['[', ']']), address.port.unwrap_or(22));
    let key = login.get("sshPrivateKey").map(|pem| {
        keys::decode_secret_key(pem.trim_start_matches('\u{feff}').trim(), None)
            .map_err(|_| login.fault("sshPrivateKey", "is not a private key without a passphrase"))
    });
    let key = key.transpose()?;
    let host_keys = HostKeys::find(&login.keyring.known_hosts, host, port);
    let mut config = Config::default();
    config.inactivity_timeout = Some(idle);
    // A server has several keys, and shows the first kind that we ask for.
    config.preferred.key.to_mut().sort_by_key(|algorithm| !host_keys.has(algorithm));
    let check = HostCheck((!login.is_insecure()?).then_some(host_keys));

    let stream = match login.get("proxy") {
        Some(proxy) => dial_through(proxy, &format!("{}:{port}", address.host), login).await?,
        None => TcpStream::connect((host, port)).await?,
    };
    stream.set_nodelay(true)?;
    let connection = russh::client::connect_stream(Arc::new(config), stream, check).await?;

    let user = if address.user.is_empty() { "git" } else { &address.user };
    let mut attempt = Attempt { connection, user };
    let accepted = match (key, &login.keyring.ssh_folder) {
        (Some(key), _) => attempt.with_key(key).await?,
        (None, Some(folder)) => attempt.with_agent().await? || attempt.with_default_keys(folder).await?,
        (None, None) => {
            return Err(Cause::Denied(format!("SSH needs a Secret with sshPrivateKey; {}", login.advice())));
        }
    };
    if !accepted {
        let advice = if login.secrets.is_empty() { "add your key to ssh-agent".into() } else { login.advice() };
        return Err(Cause::Denied(format!("the server accepted no SSH key; {advice}")));
    }
    Ok(attempt.connection)
}

async fn dial_through(proxy: &str, target: &str, login: &Login) -> Result<TcpStream> {
    let invalid = || login.fault("proxy", "must be a socks5:// URL for SSH");
    let (_, place) =
        proxy.trim().split_once("://").filter(|(scheme, _)| scheme.starts_with("socks5")).ok_or_else(invalid)?;
    let proxy = Address::parse(&format!("oci://{place}")).map_err(|_| invalid())?;
    let uri = |authority: &str| format!("http://{authority}").parse().map_err(|_| invalid());
    let mut socks = SocksV5::new(uri(&format!("{}:{}", proxy.host, proxy.port.unwrap_or(1080)))?, HttpConnector::new());
    if !proxy.user.is_empty() {
        socks = socks.with_auth(proxy.user, proxy.password.expose_secret().into());
    }
    let stream = socks.oneshot(uri(target)?).await;
    Ok(stream.map_err(|error| Cause::Unavailable(format!("the proxy failed: {}", chain(&error))))?.into_inner())
}

struct Attempt<'a> {
    connection: Handle<HostCheck>,
    user: &'a str,
}

impl Attempt<'_> {
    async fn with_key(&mut self, key: PrivateKey) -> Result<bool> {
        let hash = self.hash_for(key.public_key()).await?;
        let key = PrivateKeyWithHashAlg::new(Arc::new(key), hash);
        Ok(self.connection.authenticate_publickey(self.user, key).await?.success())
    }

    async fn with_agent(&mut self) -> Result<bool> {
        let Ok(mut agent) = AgentClient::connect_env().await else { return Ok(false) };
        for identity in agent.request_identities().await.map_err(Cause::unavailable)? {
            let AgentIdentity::PublicKey { key, .. } = identity else { continue };
            let hash = self.hash_for(&key).await?;
            let answer = self.connection.authenticate_publickey_with(self.user, key, hash, &mut agent).await;
            if answer.map_err(Cause::unavailable)?.success() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn with_default_keys(&mut self, folder: &Path) -> Result<bool> {
        for name in ["id_rsa", "id_ecdsa", "id_ed25519"] {
            if let Ok(key) = keys::load_secret_key(folder.join(name), None)
                && self.with_key(key).await?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn hash_for(&self, key: &PublicKey) -> Result<Option<HashAlg>> {
        if !key.key_data().is_rsa() {
            return Ok(None);
        }
        Ok(self.connection.best_supported_rsa_hash().await?.unwrap_or(Some(HashAlg::Sha256)))
    }
}
