//! The private parsers, for the fuzz targets.

use crate::address::Address;

/// Reads `input` as everything that a server or a repository can send.
pub fn server_reply(input: &[u8]) {
    crate::git::parse_as_anything(input);
    let _ = crate::charts::Index::parse(input);
    let _ = crate::http::Challenge::parse(&String::from_utf8_lossy(input));
}

/// Reads `text` as a repository's URL and as a known-hosts file.
pub fn setting(text: &str) {
    if let Ok(address) = Address::parse(text) {
        let _ = (address.url(), address.relative("../other"), address.to_string());
    }
    let _ = (crate::normalize_url(text), crate::redact_url(text));
    let _ = crate::ssh::HostKeys::find(text, "git.example.com", 22);
}

/// Reads `body` as a push event. All providers' events go through one reader.
pub fn webhook(body: &[u8]) {
    let mut headers = http::HeaderMap::new();
    headers.insert("x-github-event", http::HeaderValue::from_static("push"));
    if let Ok(Some(push)) = crate::webhook::read(&headers, body, &crate::WebhookSecrets::default()) {
        let _ = ["HEAD", "main", "1.x"].map(|revision| push.concerns("https://git.example.com/app", revision));
    }
}
