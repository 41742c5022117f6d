//! Who sent a webhook, and whether they knew the secret.

use std::collections::BTreeMap;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderMap;
use secrecy::{ExposeSecret, SecretSlice};
use tiphys_snapshot::ContentId;

const AZURE_USER: &str = "webhook.azuredevops.username";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Provider {
    AzureDevOps,
    /// Gitea and Forgejo too.
    Gogs,
    GitHub,
    GitLab,
    BitbucketCloud,
    BitbucketServer,
}

/// The `webhook.*` keys of `argocd-secret`. A value of `None` refers to a secret that is not there, and matches nothing.
#[derive(Clone, Debug, Default)]
pub struct WebhookSecrets(BTreeMap<&'static str, Option<SecretSlice<u8>>>);

impl WebhookSecrets {
    /// A value `$name` stands for the value under the key `name`.
    pub fn from_settings(settings: &BTreeMap<String, Vec<u8>>) -> Self {
        let read = |key: &'static str| {
            let value = settings.get(key).filter(|value| !value.is_empty())?;
            let value = match value.strip_prefix(b"$") {
                Some(name) => settings.get(String::from_utf8_lossy(name).trim()).map(|value| value.trim_ascii()),
                None => Some(&value[..]),
            };
            Some((key, value.filter(|value| !value.is_empty()).map(|value| value.to_vec().into())))
        };
        Self(Provider::ALL.map(Provider::setting).into_iter().chain([AZURE_USER]).filter_map(read).collect())
    }

    pub(super) fn is_any_set(&self) -> bool {
        !self.0.is_empty()
    }

    fn get(&self, key: &str) -> Option<&[u8]> {
        self.0.get(key)?.as_ref().map(ExposeSecret::expose_secret)
    }
}

impl Provider {
    /// Those that also send another's headers come before it.
    pub const ALL: [Self; 6] =
        [Self::AzureDevOps, Self::Gogs, Self::GitHub, Self::GitLab, Self::BitbucketCloud, Self::BitbucketServer];

    pub fn setting(self) -> &'static str {
        match self {
            Self::AzureDevOps => "webhook.azuredevops.password",
            Self::Gogs => "webhook.gogs.secret",
            Self::GitHub => "webhook.github.secret",
            Self::GitLab => "webhook.gitlab.secret",
            Self::BitbucketCloud => "webhook.bitbucket.uuid",
            Self::BitbucketServer => "webhook.bitbucketserver.secret",
        }
    }

    pub fn is_claimed(self, headers: &HeaderMap) -> bool {
        headers.contains_key(match self {
            Self::AzureDevOps => "x-vss-activityid",
            Self::Gogs => "x-gogs-event",
            Self::GitHub => "x-github-event",
            Self::GitLab => "x-gitlab-event",
            Self::BitbucketCloud => "x-hook-uuid",
            Self::BitbucketServer => "x-event-key",
        })
    }

    /// False if the headers name another event. Some senders name it only in the body.
    pub fn announces_push(self, headers: &HeaderMap) -> bool {
        let (header, events): (_, &[&str]) = match self {
            Self::AzureDevOps => return true,
            Self::Gogs => ("x-gogs-event", &["push"]),
            Self::GitHub => ("x-github-event", &["push"]),
            Self::GitLab => ("x-gitlab-event", &["Push Hook", "Tag Push Hook", "System Hook"]),
            Self::BitbucketCloud => ("x-event-key", &["repo:push"]),
            Self::BitbucketServer => ("x-event-key", &["repo:refs_changed"]),
        };
        headers.get(header).is_some_and(|event| events.iter().any(|push| event == push))
    }

    pub fn is_proved(self, headers: &HeaderMap, body: &[u8], secrets: &WebhookSecrets) -> bool {
        let Some(secret) = secrets.get(self.setting()) else { return false };
        let given = |name: &str, start: &str| headers.get(name)?.as_bytes().strip_prefix(start.as_bytes());
        let is_signed = |name, start| {
            let signature = given(name, start).and_then(|digits| hex::decode(digits).ok());
            signature.is_some_and(|signature| {
                hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, secret), body, &signature).is_ok()
            })
        };
        // Hashed first, so that the time taken does not tell the secret's length either.
        let repeats = |name, start, expected: &[u8]| {
            let is_same =
                |text| verify_slices_are_equal(&ContentId::of([text]).0, &ContentId::of([expected]).0).is_ok();
            given(name, start).is_some_and(is_same)
        };
        match self {
            Self::AzureDevOps => {
                let login = [secrets.get(AZURE_USER).unwrap_or_default(), b":", secret].concat();
                repeats("authorization", "Basic ", BASE64_STANDARD.encode(login).as_bytes())
            }
            Self::Gogs => is_signed("x-gogs-signature", ""),
            Self::GitHub => is_signed("x-hub-signature-256", "sha256="),
            Self::GitLab => repeats("x-gitlab-token", "", secret),
            Self::BitbucketCloud => repeats("x-hook-uuid", "", secret),
            Self::BitbucketServer => is_signed("x-hub-signature", "sha256="),
        }
    }
}
