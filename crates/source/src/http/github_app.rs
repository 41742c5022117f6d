//! A GitHub App's private key, traded for a token that Git accepts.

use std::sync::Arc;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::Method;
use jiff::Timestamp;
use rustls::pki_types::PrivateKeyDer;
use secrecy::SecretString;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tiphys_snapshot::ContentId;
use url::Url;

use super::{Client, bearer, read_json, request, tls, with_header};
use crate::address::{Address, below};
use crate::error::{Cause, Result};

const KEY: &str = "githubAppPrivateKey";
/// A token is replaced this long before it expires.
const MARGIN_SECONDS: i64 = 300;

pub(super) type TokenSlot = tokio::sync::Mutex<Option<Token>>;

#[derive(Deserialize)]
pub(super) struct Token {
    token: SecretString,
    expires_at: Timestamp,
}

pub(crate) struct GitHubApp {
    api: Client,
    /// `owner/name`, or an organisation.
    repository: String,
    token: Arc<TokenSlot>,
}

impl GitHubApp {
    /// The App that `client`'s Secret describes, if any.
    pub fn of(client: &Client, address: &Address) -> Result<Option<Self>> {
        client.login.get(KEY).map(|_| Self::new(client, address.name())).transpose()
    }

    /// The App, for calls to the API that `client` is at home on. That must be the one which issues its tokens.
    pub fn for_api(client: &Client, subject: String) -> Result<Self> {
        let app = Self::new(client, subject)?;
        let elsewhere = || client.login.fault("githubAppEnterpriseBaseUrl", "must name the server that the API is on");
        if client.is_home(&app.api.home) { Ok(app) } else { Err(elsewhere()) }
    }

    fn new(client: &Client, repository: String) -> Result<Self> {
        let login = &client.login;
        let base = "githubAppEnterpriseBaseUrl";
        let api = Url::parse(login.get(base).unwrap_or("https://api.github.com"));
        let api = api.map_err(|_| login.fault(base, "is not a valid URL"))?;
        let owner = repository.split('/').next().unwrap_or_default().as_bytes();
        let key = ContentId::of(login.secrets.iter().map(|secret| &secret.digest.0[..]).chain([owner]));
        let token = client.context.connections.app_tokens.get_or_default(key);
        Ok(Self { api: Client::new(client.context.clone(), login.clone(), api)?, repository, token })
    }

    pub async fn token(&self) -> Result<SecretString> {
        let mut slot = self.token.lock().await;
        let token = match slot.take() {
            Some(token) if token.expires_at.as_second() - Timestamp::now().as_second() > MARGIN_SECONDS => token,
            _ => self.new_token().await?,
        };
        Ok(slot.insert(token).token.clone())
    }

    /// For when the server has refused the token.
    pub async fn forget_token(&self) {
        *self.token.lock().await = None;
    }

    async fn new_token(&self) -> Result<Token> {
        #[derive(Deserialize)]
        struct Installation {
            id: u64,
        }
        let id = match self.number("githubAppInstallationID")? {
            0 => {
                let kind = if self.repository.contains('/') { "repos" } else { "orgs" };
                let path = format!("{kind}/{}/installation", self.repository);
                self.call::<Installation>(Method::GET, &path, "the GitHub App's installation").await?.id
            }
            id => id,
        };
        self.call(Method::POST, &format!("app/installations/{id}/access_tokens"), "the GitHub App's token").await
    }

    async fn call<T: DeserializeOwned>(&self, method: Method, path: &str, what: &'static str) -> Result<T> {
        let request = request(method, below(&self.api.home, path), Some(bearer(&self.signed_claim()?)?));
        let request = with_header(request, "accept", "application/vnd.github+json");
        read_json(self.api.expect_success(request, what).await?, what).await
    }

    /// Zero if the key is absent.
    fn number(&self, key: &str) -> Result<u64> {
        let login = &self.api.login;
        login.get(key).unwrap_or("0").trim().parse().map_err(|_| login.fault(key, "is not a number"))
    }

    fn signed_claim(&self) -> Result<String> {
        let login = &self.api.login;
        let key = match tls::private_key(login, KEY)? {
            PrivateKeyDer::Pkcs1(key) => RsaKeyPair::from_der(key.secret_pkcs1_der()),
            other => RsaKeyPair::from_pkcs8(other.secret_der()),
        };
        let key = key.map_err(|_| login.fault(KEY, "is not an RSA key"))?;
        let app = match self.number("githubAppID")? {
            0 => return Err(login.fault("githubAppID", "is missing")),
            id => id.to_string(),
        };
        // Backdated against clock drift, and within GitHub's ten minutes.
        let now = Timestamp::now().as_second();
        let parts = [json!({"alg": "RS256", "typ": "JWT"}), json!({"iat": now - 60, "exp": now + 300, "iss": app})];
        let claim = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = vec![0; key.public_modulus_len()];
        key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), claim.as_bytes(), &mut signature)
            .map_err(Cause::unavailable)?;
        Ok(format!("{claim}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
    }
}
