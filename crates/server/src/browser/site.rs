//! Which site a request comes from, and where a browser may be sent.

use axum::http::HeaderMap;
use axum::http::header::{HOST, ORIGIN};

use crate::guard::header_text;

const MOST_RETURN_BYTES: usize = 2000;

fn host_of(url: &str) -> &str {
    url.split('/').nth(2).unwrap_or_default()
}

/// Whether a browser sends this for a page that is not ours. Other clients send neither header, nor anybody's cookies.
pub(crate) fn is_foreign(headers: &HeaderMap, urls: &[String]) -> bool {
    let origin = header_text(headers, ORIGIN);
    match header_text(headers, "sec-fetch-site") {
        "same-origin" | "none" => false,
        "" if !headers.contains_key(ORIGIN) => false,
        // Browsers send only the origin over plain HTTP.
        "" => {
            let is_listed = |url: &String| url.strip_prefix(origin).is_some() && host_of(url) == host_of(origin);
            host_of(origin).is_empty() || !(host_of(origin) == header_text(headers, HOST) || urls.iter().any(is_listed))
        }
        _ => true,
    }
}

/// The configured URL that this request was sent to, or else the first.
pub(crate) fn own_url<'a>(headers: &HeaderMap, urls: &'a [String]) -> Option<&'a String> {
    urls.iter().find(|url| host_of(url) == header_text(headers, HOST)).or(urls.first())
}

/// Whether the browser has come over TLS, which a proxy may have ended.
pub(crate) fn is_behind_tls(headers: &HeaderMap, urls: &[String]) -> bool {
    let is_this = |url: &String| url.starts_with("https:") && host_of(url) == header_text(headers, HOST);
    header_text(headers, "x-forwarded-proto") == "https" || urls.iter().any(is_this)
}

/// A path on this site, or else `/`. Browsers read `//host` and `/\host` as other sites, and skip tabs in them.
pub(crate) fn safe_return(wanted: &str) -> &str {
    let is_plain =
        wanted.len() <= MOST_RETURN_BYTES && wanted.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && wanted.starts_with('/') && !wanted.starts_with("//") { wanted } else { "/" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_pages_may_post() {
        let foreign = |pairs: &[(&'static str, &str)]| {
            let pairs = pairs.iter().chain(&[("host", "10.0.0.1:8080")]);
            let headers = pairs.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            is_foreign(&headers, &["https://cd.example.com".into()])
        };
        assert!(!foreign(&[]) && !foreign(&[("sec-fetch-site", "same-origin")]));
        assert!(!foreign(&[("origin", "http://10.0.0.1:8080")]) && !foreign(&[("origin", "https://cd.example.com")]));
        assert!(foreign(&[("sec-fetch-site", "same-site")]) && foreign(&[("sec-fetch-site", "cross-site")]));
        for origin in ["null", "", "http://cd.example.com", "https://cd.example", "https://cd.example.com.evil.test"] {
            assert!(foreign(&[("origin", origin)]), "{origin}");
        }
    }

    #[test]
    fn a_return_stays_on_this_site() {
        assert_eq!(safe_return("/applications/a?tab=diff#x"), "/applications/a?tab=diff#x");
        for away in
            ["", "//evil.test", "/\\evil.test", "/\t/evil.test", "https://evil.test", "javascript:1", "/a\r\nb: c"]
        {
            assert_eq!(safe_return(away), "/", "{away:?}");
        }
    }
}
