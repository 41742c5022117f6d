//! Calls to a web service's API, with the same trust and the same care for credentials as a fetch.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::address::Address;
use crate::error::{Cause, Result};
use crate::http::{Client, GitHubApp, bearer, read_body, request, with_header};
use crate::{Access, Keyring, RepositorySecret, Sources};

const MOST_REPLY_BYTES: u64 = 32 << 20;

pub struct Server {
    pub url: Url,
    pub is_insecure: bool,
    /// PEM certificates, in place of those that the keyring has for this host.
    pub trusted: Option<String>,
}

pub enum Identity {
    Anonymous,
    Token(SecretString),
    /// `subject` is the `owner/name` or the organisation whose installation is used, if the Secret names none.
    GitHubApp {
        secret: RepositorySecret,
        subject: String,
    },
}

pub struct Api {
    client: Client,
    token: Option<SecretString>,
    app: Option<GitHubApp>,
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Sources {
    /// Of `access`, only its trust in servers is used.
    pub fn api(&self, server: Server, identity: Identity, access: &Access) -> Result<Api> {
        let address = Address::parse(server.url.as_str())?;
        let mut certificates = access.anonymous(&address).keyring.tls_certs.clone();
        certificates.extend(server.url.host_str().map(String::from).zip(server.trusted));
        let (name, mut data, token, subject) = match identity {
            Identity::Anonymous => Default::default(),
            Identity::Token(token) => (String::new(), BTreeMap::new(), Some(token), None),
            Identity::GitHubApp { secret, subject } => (secret.name, secret.data, None, Some(subject)),
        };
        data.remove("project");
        data.insert("url".into(), server.url.as_str().into());
        data.extend(server.is_insecure.then(|| ("insecure".into(), "true".into())));
        let keyring = Keyring::new(vec![RepositorySecret { name, is_template: false, data }], "", certificates);
        let login = Arc::new(keyring).access("").login(&address);
        let client = Client::new(self.context.clone(), login, server.url)?;
        let app = subject.map(|subject| GitHubApp::for_api(&client, subject)).transpose()?;
        Ok(Api { client, token, app })
    }
}

impl Api {
    /// A GET, or a POST of `json`. Any status is a reply.
    pub async fn send(&self, url: Url, json: Option<Vec<u8>>) -> Result<Reply> {
        if !self.client.is_home(&url) {
            return Err(Cause::Denied("the address is on another server than the API's".into()));
        }
        let token = match &self.app {
            Some(app) => Some(app.token().await?),
            None => self.token.clone(),
        };
        let authorization = token.map(|token| bearer(token.expose_secret())).transpose()?;
        let method = if json.is_some() { Method::POST } else { Method::GET };
        let mut request = with_header(request(method, url, authorization), "accept", "application/json");
        if let Some(json) = json {
            request = with_header(request, "content-type", "application/json");
            *request.body_mut() = Some(json.into());
        }
        let response = self.client.send(request).await?;
        let (status, headers) = (response.status(), response.headers().clone());
        if let Some(app) = self.app.as_ref().filter(|_| status == StatusCode::UNAUTHORIZED) {
            app.forget_token().await;
        }
        Ok(Reply { status, headers, body: read_body(response, "the reply", MOST_REPLY_BYTES).await? })
    }
}
