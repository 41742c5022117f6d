//! HTTP for every kind of source: credentials go only to their own server.

mod challenge;
mod github_app;
mod tls;

use std::net::IpAddr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::{AUTHORIZATION, LOCATION};
use http::{HeaderName, HeaderValue, Method, StatusCode};
use reqwest::{NoProxy, Proxy, Request, Response, redirect};
use serde::de::DeserializeOwned;
use tiphys_snapshot::ContentId;
use url::Url;

pub(crate) use challenge::Challenge;
pub(crate) use github_app::GitHubApp;

use crate::address::not_a_url;
use crate::cache::Cache;
use crate::error::{Cause, Result};
use crate::login::Login;
use crate::sources::Context;

const MOST_REDIRECTS: usize = 10;
const MOST_JSON_BYTES: u64 = 16 << 20;

/// Connection pools and short-lived tokens, shared between repositories with the same settings.
pub(crate) struct Connections {
    pools: Cache<ContentId, reqwest::Client>,
    app_tokens: Cache<ContentId, Arc<github_app::TokenSlot>>,
}

impl Default for Connections {
    fn default() -> Self {
        Self { pools: Cache::new(256), app_tokens: Cache::new(1024) }
    }
}

impl Connections {
    pub fn forget_unused(&self, now: std::time::Instant) {
        self.pools.forget_unused(now);
        self.app_tokens.forget_unused(now);
    }
}

/// Makes requests on behalf of one repository.
pub(crate) struct Client {
    pub context: Arc<Context>,
    pub login: Login,
    /// The server that the credentials are for.
    pub home: Url,
}

impl Client {
    pub fn new(context: Arc<Context>, login: Login, home: Url) -> Result<Self> {
        login.check()?;
        Ok(Self { context, login, home })
    }

    /// Follows redirects. The `Authorization` header does not follow them to another server.
    pub async fn send(&self, mut request: Request) -> Result<Response> {
        for _ in 0..=MOST_REDIRECTS {
            let repeat = request.try_clone().filter(|request| request.method().is_safe());
            let response = self.pool(request.url())?.execute(request).await?;
            let location = header(&response, LOCATION).filter(|_| response.status().is_redirection());
            let Some((mut next, location)) = repeat.zip(location) else { return Ok(response) };
            let target = next.url().join(location).map_err(not_a_url)?;
            if next.url().scheme() == "https" && target.scheme() != "https" {
                return Err(Cause::Denied("the server redirects from HTTPS to an unencrypted address".into()));
            }
            if !may_follow(next.url(), &target) {
                next.headers_mut().remove(AUTHORIZATION);
            }
            *next.url_mut() = target;
            request = next;
        }
        Err(Cause::Malformed(format!("more than {MOST_REDIRECTS} redirects")))
    }

    /// Like [`send`](Self::send), and any status but success is an error about `what`.
    pub async fn expect_success(&self, request: Request, what: &str) -> Result<Response> {
        self.successful(self.send(request).await?, what)
    }

    pub fn successful(&self, response: Response, what: &str) -> Result<Response> {
        let status = response.status();
        let answered = || format!("the server answered {status} for {what}");
        Err(match status {
            _ if status.is_success() => return Ok(response),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN if !self.is_home(response.url()) => {
                let host = response.url().host_str().unwrap_or_default();
                Cause::Denied(format!("{host} answered {status} for {what}; it is not the repository's own server"))
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                Cause::Denied(format!("{}; {}", answered(), self.login.advice()))
            }
            StatusCode::NOT_FOUND => Cause::NotFound(answered()),
            _ => Cause::Unavailable(answered()),
        })
    }

    pub fn is_home(&self, url: &Url) -> bool {
        may_follow(&self.home, url)
    }

    /// The header for the repository's bearer token or password, if it has one.
    pub fn authorization(&self) -> Result<Option<HeaderValue>> {
        match self.login.get("bearerToken") {
            Some(token) => bearer(token).map(Some),
            None => self.login.user_and_password().map(|(user, password)| basic(user, password)).transpose(),
        }
    }

    fn pool(&self, url: &Url) -> Result<reqwest::Client> {
        let (login, host) = (&self.login, url.host_str().unwrap_or_default());
        let settings = tls::Settings {
            trusted: login.keyring.tls_certs.get(host).map(String::as_str),
            is_insecure: login.is_insecure()?,
            identifies: self.is_home(url),
        };
        let is_loopback =
            host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let flags = [settings.is_insecure, settings.identifies, is_loopback].map(u8::from);
        let values = ["tlsClientCertData", "tlsClientCertKey", "proxy", "noProxy"].map(|key| login.get(key));
        let values = values.into_iter().chain([settings.trusted]).map(|value| value.unwrap_or_default().as_bytes());
        self.context.connections.pools.get_or_make(ContentId::of(values.chain([&flags[..]])), || {
            let options = &self.context.options;
            let builder = reqwest::Client::builder()
                // Some hosts speak the smart protocol only to clients whose name starts like this.
                .user_agent(concat!("git/2.0 tiphys/", env!("CARGO_PKG_VERSION")))
                .tls_backend_preconfigured(tls::config(&settings, login, host)?)
                .redirect(redirect::Policy::none())
                // Digests are over the bytes as they are stored.
                .no_gzip()
                .connect_timeout(options.silence)
                .read_timeout(options.silence)
                .timeout(options.deadline);
            let builder = match login.get("proxy") {
                Some(proxy) => {
                    let invalid = || login.fault("proxy", "is not an http://, https:// or socks5:// URL");
                    // Any other scheme would be passed over, and the request sent directly.
                    let scheme = proxy.trim().split_once("://").map_or("http", |(scheme, _)| scheme);
                    let is_known = matches!(scheme, "http" | "https" | "socks5" | "socks5h");
                    let proxy = Proxy::all(proxy.trim()).ok().filter(|_| is_known).ok_or_else(invalid)?;
                    builder.proxy(proxy.no_proxy(login.get("noProxy").and_then(NoProxy::from_string)))
                }
                None if is_loopback => builder.no_proxy(),
                None => builder,
            };
            Ok(builder.build()?)
        })
    }
}

/// Whether credentials meant for `from` may go to `to`: the same server, or its HTTPS side.
fn may_follow(from: &Url, to: &Url) -> bool {
    let is_upgrade = to.scheme() == "https" && from.port().is_none() && to.port().is_none();
    from.origin() == to.origin() || (is_upgrade && from.host() == to.host())
}

pub(crate) fn request(method: Method, url: Url, authorization: Option<HeaderValue>) -> Request {
    let mut request = Request::new(method, url);
    request.headers_mut().extend(authorization.map(|value| (AUTHORIZATION, value)));
    request
}

pub(crate) fn with_header(mut request: Request, name: &'static str, value: &'static str) -> Request {
    request.headers_mut().insert(name, HeaderValue::from_static(value));
    request
}

pub(crate) fn header(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

pub(crate) fn basic(user: &str, password: &str) -> Result<HeaderValue> {
    sensitive(&format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
}

pub(crate) fn bearer(token: &str) -> Result<HeaderValue> {
    sensitive(&format!("Bearer {}", token.trim()))
}

fn sensitive(value: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::from_str(value).map_err(|_| Cause::Invalid("the token holds a line break".into()))?;
    value.set_sensitive(true);
    Ok(value)
}

pub(crate) async fn read_body(mut response: Response, what: &'static str, limit: u64) -> Result<Bytes> {
    let within_limit = |size: u64| if size > limit { Err(Cause::TooLarge { what, limit }) } else { Ok(size as usize) };
    let mut body = Vec::with_capacity(within_limit(response.content_length().unwrap_or(0))?);
    while let Some(chunk) = response.chunk().await? {
        within_limit((body.len() + chunk.len()) as u64)?;
        body.extend_from_slice(&chunk);
    }
    Ok(body.into())
}

pub(crate) async fn read_json<T: DeserializeOwned>(response: Response, what: &'static str) -> Result<T> {
    parse_json(&read_body(response, what, MOST_JSON_BYTES).await?, what)
}

/// The error does not quote the body, which may hold a token.
pub(crate) fn parse_json<T: DeserializeOwned>(body: &[u8], what: &str) -> Result<T> {
    serde_json::from_slice(body).map_err(|error| {
        Cause::Malformed(format!(
            "{what} is not the expected JSON, at line {}, column {}",
            error.line(),
            error.column()
        ))
    })
}
