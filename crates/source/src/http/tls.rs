//! Whom to trust over TLS, and how to prove who we are.

use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use crate::error::{Cause, Result};
use crate::login::Login;

static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| Arc::new(crypto::aws_lc_rs::default_provider()));

/// Read from disk at the first handshake that needs them, and once.
static SYSTEM_ROOTS: LazyLock<Result<rustls_platform_verifier::Verifier, Error>> =
    LazyLock::new(|| rustls_platform_verifier::Verifier::new(PROVIDER.clone()));

pub(super) struct Settings<'a> {
    /// PEM certificates that replace the system's for this host.
    pub trusted: Option<&'a str>,
    pub is_insecure: bool,
    /// Whether the client certificate may be shown.
    pub identifies: bool,
}

pub(super) fn config(settings: &Settings, login: &Login, host: &str) -> Result<ClientConfig> {
    let trust = match settings.trusted {
        _ if settings.is_insecure => Trust::Anyone,
        Some(pem) => Trust::listed(pem).ok_or_else(|| {
            Cause::Invalid(format!("{host} in argocd-tls-certs-cm is not a list of PEM certificates"))
        })?,
        None => Trust::System,
    };
    let builder = ClientConfig::builder_with_provider(PROVIDER.clone())
        .with_safe_default_protocol_versions()
        .map_err(Cause::unavailable)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(trust));
    let mut config = match login.get("tlsClientCertData").filter(|_| settings.identifies) {
        Some(pem) => {
            let chain =
                certificates(pem).ok_or_else(|| login.fault("tlsClientCertData", "is not a PEM certificate"))?;
            builder
                .with_client_auth_cert(chain, private_key(login, "tlsClientCertKey")?)
                .map_err(|_| login.fault("tlsClientCertKey", "does not belong to tlsClientCertData"))?
        }
        None => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(config)
}

pub(super) fn private_key(login: &Login, key: &str) -> Result<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(login.get(key).unwrap_or_default().as_bytes())
        .map_err(|_| login.fault(key, "is not an unencrypted PEM private key"))
}

fn certificates(pem: &str) -> Option<Vec<CertificateDer<'static>>> {
    let parsed: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    parsed.ok().filter(|certificates| !certificates.is_empty())
}

#[derive(Debug)]
enum Trust {
    System,
    Listed(Vec<CertificateDer<'static>>, RootCertStore),
    Anyone,
}

impl Trust {
    fn listed(pem: &str) -> Option<Self> {
        let (listed, mut roots) = (certificates(pem)?, RootCertStore::empty());
        roots.add_parsable_certificates(listed.iter().cloned());
        Some(Self::Listed(listed, roots))
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self {
            Self::System => {
                SYSTEM_ROOTS.as_ref().map_err(Error::clone)?.verify_server_cert(leaf, chain, name, ocsp, now)
            }
            Self::Listed(listed, roots) => {
                let (parsed, algorithms) =
                    (ParsedCertificate::try_from(leaf)?, PROVIDER.signature_verification_algorithms.all);
                match verify_server_cert_signed_by_trust_anchor(&parsed, roots, chain, now, algorithms) {
                    // A server's own certificate may be listed, though its issuer is not or it calls itself a CA, as
                    // those from `openssl req -x509` do. Its dates are checked before either of these.
                    Err(Error::InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::Other(_)))
                        if listed.contains(leaf) => {}
                    checked => checked?,
                }
                verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
            }
            Self::Anyone => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &PROVIDER.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &PROVIDER.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER.signature_verification_algorithms.supported_schemes()
    }
}
