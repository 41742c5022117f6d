//! OpenSSH's known-hosts format.

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use gix::glob::wildmatch;
use russh::keys::{Algorithm, HashAlg, PublicKey, parse_public_key_base64};

use crate::error::{Cause, Result};

/// What a known-hosts file says about one server.
pub(crate) struct HostKeys {
    name: String,
    known: Vec<PublicKey>,
    revoked: Vec<PublicKey>,
}

impl HostKeys {
    /// Lines that cannot be read, and certificate authorities, vouch for nobody.
    pub fn find(known_hosts: &str, host: &str, port: u16) -> Self {
        let name = if port == 22 { host.into() } else { format!("[{host}]:{port}") };
        let mut found = Self { name, known: Vec::new(), revoked: Vec::new() };
        for line in known_hosts.trim_start_matches('\u{feff}').lines() {
            let (list, hosts, key) = match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["@revoked", hosts, _, key, ..] => (&mut found.revoked, hosts, key),
                [hosts, _, key, ..] if !hosts.starts_with(['#', '@']) => (&mut found.known, hosts, key),
                _ => continue,
            };
            if names(hosts, &found.name) {
                list.extend(parse_public_key_base64(key).ok());
            }
        }
        found
    }

    /// Whether a key of this kind could pass the check.
    pub fn has(&self, algorithm: &Algorithm) -> bool {
        let is_rsa = matches!(algorithm, Algorithm::Rsa { .. });
        self.known.iter().any(|key| key.algorithm() == *algorithm || (is_rsa && key.key_data().is_rsa()))
    }

    pub fn check(&self, offered: &PublicKey) -> Result<()> {
        let is_in = |keys: &[PublicKey]| keys.iter().any(|key| key.key_data() == offered.key_data());
        let problem = match (is_in(&self.revoked), is_in(&self.known)) {
            (true, _) => "has been revoked",
            (false, true) => return Ok(()),
            _ if self.known.is_empty() => "is unknown; if it is right, add it to the SSH known hosts",
            _ => "differs from the one in the SSH known hosts",
        };
        Err(Cause::Denied(format!(
            "the host key of {} ({}) {problem}",
            self.name,
            offered.fingerprint(HashAlg::Sha256)
        )))
    }
}

fn names(hosts: &str, name: &str) -> bool {
    if let Some((salt, hash)) = hosts.strip_prefix("|1|").and_then(|hashed| hashed.split_once('|')) {
        let [Ok(salt), Ok(hash)] = [salt, hash].map(|text| BASE64_STANDARD.decode(text)) else { return false };
        let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &salt);
        return hmac::verify(&key, name.as_bytes(), &hash).is_ok();
    }
    let matches = |pattern: &str| {
        let pattern = pattern.to_lowercase().replace('[', "\\[");
        wildmatch(pattern.as_str().into(), name.into(), wildmatch::Mode::empty())
    };
    let mut excluded = hosts.split(',').filter_map(|pattern| pattern.strip_prefix('!'));
    hosts.split(',').any(matches) && !excluded.any(matches)
}

#[cfg(test)]
mod tests {
    use russh::keys::ssh_key::private::Ed25519Keypair;

    use super::*;

    #[test]
    fn a_line_vouches_only_for_the_hosts_that_it_names() {
        let key = PublicKey::from(Ed25519Keypair::from_seed(&[7; 32]).public);
        for (file, port, accepted) in [
            ("git.example KEY", 22, true),
            ("\u{feff}other,GIT.example\tKEY a comment\r\n", 22, true),
            ("broken line here\n*.example KEY", 22, true),
            ("[git.example]:2222 KEY", 2222, true),
            ("[*.example]:22?2 KEY", 2222, true),
            ("git.example KEY", 2222, false),
            ("[git.example]:2222 KEY", 22, false),
            ("*.example,!git.* KEY", 22, false),
            ("#git.example,* KEY", 22, false),
            ("@cert-authority git.example KEY", 22, false),
            ("git.example KEY\n@revoked * KEY", 22, false),
        ] {
            let keys = HostKeys::find(&file.replace("KEY", &key.to_openssh().unwrap()), "git.example", port);
            assert_eq!(keys.check(&key).is_ok(), accepted, "{file}");
        }
    }
}
