//! The credentials and settings for one repository.

use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
use tiphys_snapshot::ContentId;

use crate::address::Address;
use crate::error::{Cause, Result};
use crate::keyring::{Keyring, Secret};

#[derive(Clone)]
pub(crate) struct Login {
    pub keyring: Arc<Keyring>,
    /// The repository's Secret, then a template. For each key the first value counts.
    pub secrets: Vec<Arc<Secret>>,
    /// Whether Secrets were withheld, as the project may not use the URL.
    pub is_outside: bool,
    /// From the URL.
    user: String,
    password: SecretString,
}

impl Login {
    pub fn new(keyring: Arc<Keyring>, address: &Address) -> Self {
        let user = if address.is_web() { address.user.clone() } else { String::new() };
        Self { keyring, secrets: Vec::new(), is_outside: false, user, password: address.password.clone() }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.secrets.iter().find_map(|secret| secret.get(key))
    }

    pub fn flag(&self, key: &str) -> Result<bool> {
        match self.get(key).map(str::trim) {
            Some("1" | "t" | "T" | "true" | "True" | "TRUE") => Ok(true),
            Some("0" | "f" | "F" | "false" | "False" | "FALSE") | None => Ok(false),
            Some(_) => Err(self.fault(key, "must be true or false")),
        }
    }

    /// Whether the server's certificate or host key goes unchecked.
    pub fn is_insecure(&self) -> Result<bool> {
        Ok(self.flag("insecure")? || self.flag("insecureIgnoreHostKey")?)
    }

    pub fn has_credentials(&self) -> bool {
        self.user_and_password().is_some() || self.secrets.iter().any(|secret| secret.has_credentials())
    }

    /// From the Secret, or else from the URL.
    pub fn user_and_password(&self) -> Option<(&str, &str)> {
        let user = self.get("username").unwrap_or(&self.user);
        let password = self.get("password").unwrap_or(self.password.expose_secret());
        (!user.is_empty() || !password.is_empty()).then_some((user, password))
    }

    /// Refuses settings that would change the outcome and are not implemented.
    pub fn check(&self) -> Result<()> {
        for key in ["enableLfs", "useAzureWorkloadIdentity"] {
            if self.flag(key)? {
                return Err(self.fault(key, "is not supported"));
            }
        }
        let key = "gcpServiceAccountKey";
        self.get(key).map_or(Ok(()), |_| Err(self.fault(key, "is not supported")))
    }

    /// Names the key and its Secret, never the value.
    pub fn fault(&self, key: &str, problem: &str) -> Cause {
        let holder = self.secrets.iter().find(|secret| secret.get(key).is_some()).or(self.secrets.last());
        Cause::Invalid(format!("{key} in the Secret {} {problem}", holder.map_or("", |secret| &secret.name)))
    }

    /// What to look at after a refusal.
    pub fn advice(&self) -> String {
        match self.secrets.last() {
            Some(secret) => format!("check the credentials in the Secret {}", secret.name),
            None if self.has_credentials() => "check the credentials in the URL".into(),
            None if self.is_outside => "no Secret is used for it until it is among the project's sourceRepos".into(),
            None => "if it is private, add a repository Secret that this project may use".into(),
        }
    }

    /// Differs whenever the server might answer differently. Never leaves memory.
    pub fn key(&self, address: &Address) -> ContentId {
        let home = self.keyring.ssh_folder.iter().map(|folder| folder.as_os_str().as_encoded_bytes());
        let (owner, secrets) = (self.owner(address), self.secrets.iter().map(|secret| &secret.digest.0[..]));
        ContentId::of(
            [&owner.0[..], &self.keyring.trust, if self.is_outside { b"outside" } else { b"" }]
                .into_iter()
                .chain(home)
                .chain(secrets),
        )
    }

    /// Whose copy of `address` this is on disk. It outlives a Secret's password, and says nothing about one.
    pub fn owner(&self, address: &Address) -> ContentId {
        let (place, query) = (address.to_string(), address.query.as_deref().unwrap_or_default());
        let url = [&place, query, &address.user, &self.user, self.password.expose_secret()];
        let secrets = self.secrets.iter().flat_map(|secret| [&*secret.name, &secret.project]);
        ContentId::of(url.into_iter().chain(secrets))
    }
}
