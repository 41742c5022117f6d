//! One repository in an OCI registry.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use http::header::{LINK, WWW_AUTHENTICATE};
use http::{HeaderName, HeaderValue, Method, StatusCode};
use parking_lot::Mutex;
use reqwest::Response;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tiphys_snapshot::ContentId;
use tiphys_versions::Constraint;
use url::Url;

use super::archives::Digest;
use super::manifest::Manifest;
use crate::address::{Address, below, not_a_url};
use crate::cache::Cache;
use crate::error::{Cause, Result};
use crate::fresh::Fresh;
use crate::http::{Challenge, Client, bearer, header, read_body, read_json, request, with_header};
use crate::login::Login;
use crate::sources::Context;

const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.oci.image.index.v1+json, */*";
const CONTENT_DIGEST: HeaderName = HeaderName::from_static("docker-content-digest");
const MOST_MANIFEST_BYTES: u64 = 4 << 20;
const MOST_TAG_PAGES: usize = 1000;
const MOST_REFERENCES: usize = 1024;

pub(super) struct Registry {
    pub owner: ContentId,
    /// Its home is the repository's folder in the API.
    client: Client,
    name: String,
    /// What the registry last accepted.
    authorization: Mutex<Option<HeaderValue>>,
    tags: Fresh<Arc<Tags>>,
    manifests: Cache<String, Arc<Fresh<Arc<Manifest>>>>,
}

struct Tags {
    /// With `+` for `_`, which stands in for it in a tag.
    names: Vec<String>,
    chosen: Cache<String, String>,
}

impl Registry {
    pub fn new(address: &Address, login: Login, context: Arc<Context>) -> Result<Arc<Self>> {
        let mut name = address.path.trim_matches('/').to_owned();
        if !name.split('/').all(is_name) {
            return Err(Cause::Invalid(format!(
                "{name:?} is not the name of an OCI repository; a tag goes in the revision"
            )));
        }
        let mut server = address.authority();
        if server == "docker.io" {
            server = "registry-1.docker.io".into();
            name = if name.contains('/') { name } else { format!("library/{name}") };
        }
        let scheme = if login.flag("insecureOCIForceHttp")? { "http" } else { "https" };
        let home = Url::parse(&format!("{scheme}://{server}/v2/{name}")).map_err(not_a_url)?;
        Ok(Arc::new(Self {
            owner: login.owner(address),
            client: Client::new(context, login, home)?,
            name,
            authorization: Mutex::new(None),
            tags: Fresh::default(),
            manifests: Cache::new(MOST_REFERENCES),
        }))
    }

    /// The tag that is spelled so, or else the highest in range.
    pub async fn highest_tag(&self, range: &str, since: Instant) -> Result<String> {
        let tags = self.tags.get(since, |_| self.list_tags()).await?;
        tags.chosen.get_or_make(range.into(), || {
            let names = || tags.names.iter().map(String::as_str);
            let found = names().find(|tag| *tag == range).or_else(|| Constraint::parse(range).ok()?.highest(names()));
            found.map(String::from).ok_or_else(|| Cause::NotFound(format!("no tag of {} matches {range:?}", self.name)))
        })
    }

    async fn list_tags(&self) -> Result<Arc<Tags>> {
        #[derive(Deserialize)]
        struct Page {
            tags: Option<Vec<String>>,
        }
        let (mut url, mut names) = (below(&self.client.home, "tags/list"), Vec::new());
        for _ in 0..MOST_TAG_PAGES {
            let response = self.call(Method::GET, &url, "the list of tags").await?;
            let next = header(&response, LINK).and_then(next_link).map(|link| response.url().join(link));
            let page: Page = read_json(response, "the list of tags").await?;
            names.extend(page.tags.iter().flatten().map(|tag| tag.replace('_', "+")));
            match next {
                Some(next) => url = next.map_err(not_a_url)?,
                None => return Ok(Arc::new(Tags { names, chosen: Cache::new(MOST_REFERENCES) })),
            }
        }
        Err(Cause::Malformed(format!("the list of tags has more than the limit of {MOST_TAG_PAGES} pages")))
    }

    /// `reference` is a tag or a digest.
    pub async fn manifest(&self, reference: &str, since: Instant) -> Result<Arc<Manifest>> {
        let reference = reference.replace('+', "_");
        let pinned = reference.starts_with("sha256:").then(|| Digest::parse(&reference)).transpose()?;
        if pinned.is_none() && !is_name(&reference) {
            return Err(Cause::Invalid(format!("{reference:?} is not a tag, a digest or a version range")));
        }
        let latest = self.manifests.get_or_default(reference.clone());
        latest.get(since, |previous| self.renew_manifest(&reference, pinned, previous)).await
    }

    async fn renew_manifest(
        &self,
        reference: &str,
        pinned: Option<Digest>,
        previous: Option<Arc<Manifest>>,
    ) -> Result<Arc<Manifest>> {
        let (url, what) =
            (below(&self.client.home, &format!("manifests/{reference}")), format!("{}:{reference}", self.name));
        let promised = |response: &Response| header(response, CONTENT_DIGEST).and_then(|text| Digest::parse(text).ok());
        // Registries count a GET against a pull quota, and a HEAD not.
        if let Some(previous) = previous
            && promised(&self.call(Method::HEAD, &url, &what).await?) == Some(previous.digest)
        {
            return Ok(previous);
        }
        let response = self.call(Method::GET, &url, &what).await?;
        let expected = pinned.or(promised(&response));
        let content = read_body(response, "the manifest", MOST_MANIFEST_BYTES).await?;
        expected.map_or(Ok(()), |digest| digest.check(&content))?;
        Manifest::parse(&content).map(Arc::new)
    }

    pub async fn blob(&self, digest: Digest) -> Result<Bytes> {
        let response = self.call(Method::GET, &below(&self.client.home, &format!("blobs/{digest}")), "a layer").await?;
        read_body(response, "the layer", self.client.context.options.most_bytes).await
    }

    /// Answers one challenge, if it comes from the registry itself.
    async fn call(&self, method: Method, url: &Url, what: &str) -> Result<Response> {
        let send = || {
            let authorization = self.authorization.lock().clone().filter(|_| self.client.is_home(url));
            self.client.send(with_header(request(method.clone(), url.clone(), authorization), "accept", MANIFEST_TYPES))
        };
        let mut response = send().await?;
        if response.status() == StatusCode::UNAUTHORIZED
            && self.client.is_home(response.url())
            && let Some(challenge) = header(&response, WWW_AUTHENTICATE).and_then(Challenge::parse)
        {
            let answer = self.answer(challenge).await?;
            *self.authorization.lock() = answer;
            response = send().await?;
        }
        self.client.successful(response, what)
    }

    async fn answer(&self, challenge: Challenge) -> Result<Option<HeaderValue>> {
        #[derive(Deserialize)]
        struct Grant {
            token: Option<SecretString>,
            access_token: Option<SecretString>,
        }
        let (Challenge::Bearer { realm, service }, None) = (challenge, self.client.login.get("bearerToken")) else {
            return self.client.authorization();
        };
        let mut url = Url::parse(&realm).map_err(not_a_url)?;
        if url.scheme() != "https" && self.client.home.scheme() == "https" {
            return Err(Cause::Denied("the registry asks for a login at an unencrypted address".into()));
        }
        url.query_pairs_mut()
            .extend_pairs(service.map(|service| ("service", service)))
            .append_pair("scope", &format!("repository:{}:pull", self.name));
        let response = self.client.send(request(Method::GET, url, self.client.authorization()?)).await?;
        if matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return Err(Cause::Denied(format!("the registry refused the login; {}", self.client.login.advice())));
        }
        let grant: Grant = read_json(self.client.successful(response, "a token")?, "the registry's token").await?;
        grant.token.or(grant.access_token).map(|token| bearer(token.expose_secret())).transpose()
    }
}

/// Safe as one segment of a URL.
fn is_name(text: &str) -> bool {
    !text.is_empty() && !text.starts_with('.') && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b))
}

fn next_link(header: &str) -> Option<&str> {
    let links = header.split('<').filter_map(|link| link.split_once('>'));
    links.filter(|(_, parameters)| parameters.contains("next")).map(|(url, _)| url).next()
}
