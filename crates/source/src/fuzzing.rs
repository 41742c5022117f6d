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
