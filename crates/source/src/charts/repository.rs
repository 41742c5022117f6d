//! A Helm repository over HTTP.

use std::io::Read;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;
use http::header::{CONTENT_ENCODING, ETAG, IF_NONE_MATCH};
use http::{HeaderValue, Method, StatusCode};
use url::Url;

use super::archives::Digest;
use super::index::{Index, Release};
use crate::address::{Address, below, not_a_url};
use crate::error::{Cause, Result, blocking};
use crate::fresh::Fresh;
use crate::http::{Client, header, read_body, request, with_header};
use crate::login::Login;
use crate::sources::Context;

const INDEX: &str = "index.yaml";

/// An index with its entity tag.
type Tagged = (Arc<Index>, Option<HeaderValue>);

pub(super) struct Repository {
    client: Client,
    index: Fresh<Tagged>,
}

impl Repository {
    pub fn new(address: &Address, login: Login, context: Arc<Context>) -> Result<Arc<Self>> {
        if login.flag("enableOCI")? {
            return Err(login.fault("enableOCI", "needs a url with no scheme, or with oci://"));
        }
        Ok(Arc::new(Self { client: Client::new(context, login, address.url()?)?, index: Fresh::default() }))
    }

    pub async fn index(&self, since: Instant) -> Result<Arc<Index>> {
        Ok(self.index.get(since, |previous| self.renew(previous)).await?.0)
    }

    /// An unchanged index is not sent again if the server tags it, and never parsed again.
    async fn renew(&self, previous: Option<Tagged>) -> Result<Tagged> {
        let request = request(Method::GET, below(&self.client.home, INDEX), self.client.authorization()?);
        let mut request = with_header(request, "accept-encoding", "gzip");
        request.headers_mut().extend(previous.as_ref().and_then(|(_, tag)| Some((IF_NONE_MATCH, tag.clone()?))));
        let response = self.client.send(request).await?;
        if let Some(previous) = previous.as_ref().filter(|_| response.status() == StatusCode::NOT_MODIFIED) {
            return Ok(previous.clone());
        }
        let response = self.client.successful(response, INDEX)?;
        let (tag, limit) = (response.headers().get(ETAG).cloned(), self.client.context.options.most_bytes);
        let is_compressed = header(&response, CONTENT_ENCODING) == Some("gzip");
        let body = read_body(response, INDEX, limit).await?;
        blocking(move || {
            let content = if is_compressed { inflate(&body, limit)? } else { body };
            match previous.filter(|(index, _)| index.digest == Digest::of(&content)) {
                Some((index, _)) => Ok((index, tag)),
                None => Ok((Arc::new(Index::parse(&content)?), tag)),
            }
        })
        .await
    }

    /// A relative URL starts in the repository's folder, and carries its query, which may be a signature.
    pub fn locate(&self, release: &Release) -> Result<Url> {
        if release.url.is_empty() {
            return Err(Cause::Malformed(format!("{INDEX} has no URL for version {}", release.version)));
        }
        Url::parse(&release.url).or_else(|_| {
            let mut url = below(&self.client.home, "").join(&release.url).map_err(not_a_url)?;
            if url.query().is_none() && self.client.is_home(&url) {
                url.set_query(self.client.home.query());
            }
            Ok(url)
        })
    }

    pub async fn download(&self, url: Url, passes_credentials: bool) -> Result<Bytes> {
        let authorization = self.client.authorization()?.filter(|_| passes_credentials || self.client.is_home(&url));
        let response = self.client.expect_success(request(Method::GET, url, authorization), "the chart").await?;
        read_body(response, "the chart", self.client.context.options.most_bytes).await
    }
}

fn inflate(body: &[u8], limit: u64) -> Result<Bytes> {
    let mut content = Vec::new();
    if MultiGzDecoder::new(body).take(limit.saturating_add(1)).read_to_end(&mut content)? as u64 > limit {
        return Err(Cause::TooLarge { what: INDEX, limit });
    }
    Ok(content.into())
}
