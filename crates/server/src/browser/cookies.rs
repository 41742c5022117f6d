//! The session's cookie, under Argo CD's name and split as Argo CD splits it.

use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, HeaderValue};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};

use super::site;
use crate::Server;

const SESSION: &str = "argocd.token";
/// A browser drops a cookie of more than 4,096 bytes, and a user may be in hundreds of groups.
const PART_BYTES: usize = 3900;
pub(super) const MOST_SESSION_BYTES: usize = 20 * PART_BYTES;

fn all(headers: &HeaderMap) -> impl Iterator<Item = Cookie<'_>> {
    // Another program's cookie on this host may be any bytes.
    let pairs = headers.get_all(COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    pairs.filter_map(|pair| Cookie::parse(str::from_utf8(pair).ok()?).ok())
}

pub(super) fn value(headers: &HeaderMap, name: &str) -> Option<String> {
    all(headers).find(|cookie| cookie.name() == name).map(|cookie| cookie.value().into())
}

pub(crate) fn session(headers: &HeaderMap) -> Option<String> {
    let first = value(headers, SESSION).filter(|value| !value.is_empty())?;
    let Some((count, start)) = first.split_once(':') else { return Some(first) };
    let count = count.parse().ok().filter(|count| *count <= MOST_SESSION_BYTES / PART_BYTES)?;
    (1..count).try_fold(start.to_owned(), |token, part| Some(token + &value(headers, &format!("{SESSION}-{part}"))?))
}

/// The cookies of one reply.
pub(crate) struct Jar<'a> {
    request: &'a HeaderMap,
    is_secure: bool,
    pub headers: HeaderMap,
}

impl<'a> Jar<'a> {
    pub fn new(server: &Server, request: &'a HeaderMap) -> Self {
        let is_secure = server.options.has_tls || site::is_behind_tls(request, &server.gate.rules().options.urls);
        Self { request, is_secure, headers: HeaderMap::new() }
    }

    /// With no `seconds`, it lasts until the browser closes.
    pub(super) fn set(&mut self, name: &str, value: &str, path: &str, seconds: Option<i64>) {
        let mut cookie = Cookie::build((name, value))
            .path(path)
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.is_secure)
            .build();
        cookie.set_max_age(seconds.map(Duration::seconds));
        if let Ok(line) = HeaderValue::try_from(cookie.to_string()) {
            self.headers.append(SET_COOKIE, line);
        }
    }

    pub fn with_session(mut self, token: &str) -> HeaderMap {
        let parts: Vec<_> = token.as_bytes().chunks(PART_BYTES).map(String::from_utf8_lossy).collect();
        for (index, part) in parts.iter().enumerate() {
            match index {
                0 if parts.len() == 1 => self.set(SESSION, part, "/", None),
                0 => self.set(SESSION, &format!("{}:{part}", parts.len()), "/", None),
                _ => self.set(&format!("{SESSION}-{index}"), part, "/", None),
            }
        }
        self.headers
    }

    pub fn without_session(mut self) -> HeaderMap {
        let parts = all(self.request).filter(|cookie| cookie.name().starts_with(&format!("{SESSION}-")));
        parts.for_each(|part| self.set(part.name(), "", "/", Some(0)));
        self.set(SESSION, "", "/", Some(0));
        self.headers
    }
}
