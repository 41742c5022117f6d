//! `server.secretkey`, and what is signed with it.

use aws_lc_rs::digest::SHA256;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde_json::Value;

use crate::Refusal;

/// Each purpose has a key of its own, so that nothing signed for one passes for another.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// Argo CD's tokens: sessions, API keys and project roles.
    Local,
    /// The session of someone who came through the OIDC provider.
    ProviderSession,
    /// What a browser carries to the provider and back.
    PendingLogin,
}

#[derive(Clone)]
pub struct SigningKey {
    secret: Vec<u8>,
    pub(crate) fingerprint: String,
}

impl SigningKey {
    pub(crate) fn new(secret: &[u8]) -> Option<Self> {
        (!secret.is_empty()).then(|| Self { secret: secret.into(), fingerprint: digest(secret) })
    }

    fn secret(&self, purpose: Purpose) -> Vec<u8> {
        let suffix = match purpose {
            Purpose::Local => "",
            Purpose::ProviderSession => "/provider session",
            Purpose::PendingLogin => "/pending login",
        };
        [&self.secret, suffix.as_bytes()].concat()
    }

    pub fn sign(&self, purpose: Purpose, claims: &Value) -> Result<String, String> {
        let key = EncodingKey::from_secret(&self.secret(purpose));
        jsonwebtoken::encode(&Header::new(Algorithm::HS256), claims, &key)
            .map_err(|error| format!("cannot sign: {error}"))
    }

    /// The claims, if the signature is ours. Times are the caller's to check.
    pub fn open(&self, purpose: Purpose, token: &str) -> Result<Value, Refusal> {
        signed_claims(token, &DecodingKey::from_secret(&self.secret(purpose)), Algorithm::HS256).ok_or(Refusal::Forged)
    }

    /// Changes with a password hash, and tells nothing about it.
    pub(crate) fn seal(&self, hash: &str) -> String {
        digest(&[&self.secret, hash.as_bytes()].concat())
    }
}

pub(crate) fn signed_claims(token: &str, key: &DecodingKey, algorithm: Algorithm) -> Option<Value> {
    let mut validation = Validation::new(algorithm);
    validation.required_spec_claims.clear();
    (validation.validate_exp, validation.validate_aud) = (false, false);
    jsonwebtoken::decode::<Value>(token, key, &validation).ok().map(|data| data.claims).filter(Value::is_object)
}

pub(crate) fn digest(bytes: &[u8]) -> String {
    hex::encode(&aws_lc_rs::digest::digest(&SHA256, bytes).as_ref()[..12])
}

pub(crate) fn random_bytes<const N: usize>() -> Result<[u8; N], String> {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| "the system gives no random numbers")?;
    Ok(bytes)
}

/// Letters and digits, 5 bits to each.
pub fn random_text<const LENGTH: usize>() -> Result<String, String> {
    const SIGNS: &[u8; 32] = b"abcdefghijkmnpqrstuvwxyz23456789";
    Ok(random_bytes::<LENGTH>()?.iter().map(|byte| char::from(SIGNS[usize::from(byte % 32)])).collect())
}

/// In the shape of a UUID, as Argo CD's are.
pub fn random_id() -> Result<String, String> {
    let bytes = random_bytes::<16>()?;
    Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex::encode(&bytes[part])).join("-"))
}
