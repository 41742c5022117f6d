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
    let _ = (crate::normalize_url(text), tiphys_model::redact_url(text));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_input_never_panics() {
        let listing = format!("0040{} HEAD\0shallow thin-p0000", "a".repeat(40));
        let samples = [
            &listing,
            "000eversion 2\n0012fetch=shallow\n0000",
            "000dpackfile\n0009\u{1}PACK0008\u{3}bad0000",
            "[submodule \"é\"]\n\tpath = a/b\n\turl = \"../c\" # note\n",
            "entries:\n  web:\n  - &a {version: 1.0.0, urls: [a]}\n  - <<: [*a]\n",
            "Bearer realm=\"https://é.example\",service=a",
            "ssh://me:é@[::1]:22/~a/b.git?c#d",
            "@revoked |1|YQ==|Yg== ssh-ed25519 AAAA\n[git.*]:22,!é ssh-rsa AAAAB3Nz",
            r#"{"ref": "a", "changes": [{"ref": {"id": "b"}}], "project": {"web_url": "git@é:a"}}"#,
        ];
        let mut random = fastrand::Rng::with_seed(6);
        for sample in samples.iter().cycle().take(4000) {
            let mut input = sample.as_bytes().to_vec();
            for _ in 0..random.usize(..4) {
                let (from, to) = (random.usize(..input.len()), random.usize(..input.len()));
                match random.u8(..3) {
                    0 => input.insert(to, input[from]),
                    1 => input[to] = random.u8(..),
                    _ => drop(input.remove(to)),
                }
            }
            server_reply(&input);
            webhook(&input);
            setting(&String::from_utf8_lossy(&input));
        }
    }
}
