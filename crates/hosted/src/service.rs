//! What the providers' APIs have in common: paging, rate limits and errors.

use std::time::Duration;

use http::StatusCode;
use serde::de::DeserializeOwned;
use tiphys_source::api::{Api, Reply};
use url::Url;

use crate::Failure;

const MOST_PAGES: usize = 1000;
/// A rate limit that ends this soon is waited out, a few times.
const SHORT_WAIT: Duration = Duration::from_secs(2);
const MOST_WAITS: usize = 3;
/// GitHub asks for this much when it does not say how long.
const DEFAULT_WAIT: Duration = Duration::from_secs(60);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

pub(crate) struct Service {
    api: Api,
    root: Url,
}

impl Service {
    pub fn new(api: Api, root: Url) -> Self {
        Self { api, root }
    }

    /// Each of `path` is one segment, whatever it holds. Parameters with no value are left out.
    pub fn url(&self, path: &[&str], query: &[(&str, &str)]) -> Url {
        let mut url = self.root.clone();
        url.path_segments_mut().iter_mut().for_each(|segments| {
            segments.pop_if_empty().extend(path);
        });
        query.iter().filter(|(_, value)| !value.is_empty()).for_each(|(key, value)| {
            url.query_pairs_mut().append_pair(key, value);
        });
        url
    }

    /// A successful reply, or `None` for 404.
    pub async fn send(&self, url: &Url, json: Option<Vec<u8>>) -> Result<Option<Reply>, Failure> {
        let mut waits = 0;
        loop {
            let reply =
                self.api.send(url.clone(), json.clone()).await.map_err(|cause| format!("{}: {cause}", place(url)))?;
            match (reply.status, rate_limit(&reply)) {
                (status, _) if status.is_success() => return Ok(Some(reply)),
                (StatusCode::NOT_FOUND, _) => return Ok(None),
                (_, Some(wait)) if wait <= SHORT_WAIT && waits < MOST_WAITS => tokio::time::sleep(wait).await,
                (_, Some(wait)) => {
                    return Err(Failure {
                        message: format!("the rate limit of {} is used up", self.root.authority()),
                        retry_after: Some(wait),
                    });
                }
                (status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN), _) => {
                    return Err(format!("{} answered {status}; check the token", place(url)).into());
                }
                (status, _) => return Err(format!("{} answered {status}", place(url)).into()),
            }
            waits += 1;
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, url: &Url) -> Result<Option<T>, Failure> {
        self.send(url, None).await?.map(|reply| parse(url, &reply)).transpose()
    }

    /// Every item of every page, in the order of `key`. `None` if there is no such listing.
    pub async fn list<T: DeserializeOwned, K: Ord>(
        &self,
        url: &Url,
        key: fn(&T) -> K,
    ) -> Result<Option<Vec<T>>, Failure> {
        let (mut items, mut pages, mut next) = (Vec::new(), Vec::new(), Some(url.clone()));
        while let Some(page) = next {
            if pages.len() == MOST_PAGES || pages.contains(&page) {
                return Err(
                    format!("{} repeats its pages, or has more than the limit of {MOST_PAGES}", place(url)).into()
                );
            }
            let reply = match self.send(&page, None).await? {
                None if pages.is_empty() => return Ok(None),
                reply => reply.ok_or_else(|| not_found(&page))?,
            };
            items.extend(parse::<Vec<T>>(url, &reply)?);
            // Only the page's number is taken, so a link can lead nowhere else.
            next = next_page(&reply).map_err(|fault| format!("{} {fault}", place(url)))?.map(|number| {
                let mut next = url.clone();
                next.query_pairs_mut().append_pair("page", &number.to_string());
                next
            });
            pages.push(page);
        }
        // An item that leaves the list moves another onto a page already read. Missing it would delete its Application.
        for page in pages.iter().rev().skip(1) {
            items.extend(self.get::<Vec<T>>(page).await?.ok_or_else(|| not_found(page))?);
        }
        items.reverse();
        items.sort_by_cached_key(key);
        items.dedup_by_key(|item| key(item));
        Ok(Some(items))
    }
}

fn place(url: &Url) -> String {
    format!("{}{}", url.authority(), url.path())
}

pub(crate) fn not_found(url: &Url) -> Failure {
    format!("{} answered 404 Not Found; check the names, and that the token may see it", place(url)).into()
}

/// The error does not quote the body, which may hold secrets.
pub(crate) fn parse<T: DeserializeOwned>(url: &Url, reply: &Reply) -> Result<T, Failure> {
    let unexpected = |error: serde_json::Error| {
        format!(
            "the reply of {} is not the expected JSON, at line {}, column {}",
            place(url),
            error.line(),
            error.column()
        )
    };
    Ok(serde_json::from_slice(&reply.body).map_err(unexpected)?)
}

fn header<'a>(reply: &'a Reply, name: &str) -> Option<&'a str> {
    reply.headers.get(name)?.to_str().ok().map(str::trim).filter(|value| !value.is_empty())
}

fn next_page(reply: &Reply) -> Result<Option<u32>, &'static str> {
    let links = reply.headers.get_all("link").iter().filter_map(|value| value.to_str().ok());
    let mut links = links.flat_map(|value| value.split('<')).filter_map(|link| link.split_once('>'));
    let link = links.find(|(_, parameters)| parameters.replace('"', "").contains("rel=next"));
    let linked = link
        .map(|(target, _)| target.split(['?', '&']).find_map(|pair| pair.strip_prefix("page=")).unwrap_or_default());
    header(reply, "x-next-page")
        .or(linked)
        .map(|number| number.parse().map_err(|_| "names a next page without its number"))
        .transpose()
}

/// How long to stay away, if the reply says that the rate limit is used up.
fn rate_limit(reply: &Reply) -> Option<Duration> {
    let number = |names: &[&str]| names.iter().find_map(|name| header(reply, name)?.parse::<i64>().ok());
    let asked = number(&["retry-after"]);
    let is_used_up = number(&["x-ratelimit-remaining", "ratelimit-remaining"]) == Some(0);
    let is_told = || String::from_utf8_lossy(&reply.body).contains("rate limit");
    let is_limited = match reply.status {
        StatusCode::TOO_MANY_REQUESTS => true,
        StatusCode::FORBIDDEN => asked.is_some() || is_used_up || is_told(),
        _ => false,
    };
    let reset = number(&["x-ratelimit-reset", "ratelimit-reset"]).filter(|_| is_used_up);
    let seconds = asked.or(reset.map(|at| at.saturating_sub(jiff::Timestamp::now().as_second())));
    is_limited.then(|| {
        seconds.map_or(DEFAULT_WAIT, |seconds| Duration::from_secs(seconds.max(1).unsigned_abs())).min(LONGEST_WAIT)
    })
}
