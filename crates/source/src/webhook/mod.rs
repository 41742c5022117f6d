//! Push webhooks. A push is only a reason to look at a repository again: nothing in it is trusted as content.

mod payload;
mod provider;

use http::HeaderMap;
use tiphys_versions::Version;

pub use self::payload::json_of;
use self::provider::Provider;
pub use self::provider::WebhookSecrets;
use crate::address::Address;
use crate::git::{full_names, version_range};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("not a webhook from GitHub, GitLab, Gitea, Gogs, Bitbucket or Azure DevOps")]
    UnknownSender,
    #[error("the webhook does not prove that it knows {0} in argocd-secret")]
    Unverified(&'static str),
    #[error("the webhook's body is not a push event: {0}")]
    Malformed(String),
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Push {
    repositories: Vec<Repository>,
    /// Full names.
    refs: Vec<String>,
    /// The full name of the default branch, if the sender tells.
    head: Option<String>,
}

/// A host serves one repository on several ports, and some put SSH under a name of its own.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
struct Repository {
    host: String,
    name: String,
}

/// The push that a request announces, or `None` for any other event.
///
/// Once any secret is set, every request must prove one, so none gets in by posing as a provider that has no secret.
pub fn read(headers: &HeaderMap, body: &[u8], secrets: &WebhookSecrets) -> Result<Option<Push>, Error> {
    // Gitea sends GitHub's headers beside its own.
    let claimed: Vec<Provider> = Provider::ALL.into_iter().filter(|provider| provider.is_claimed(headers)).collect();
    let first = *claimed.first().ok_or(Error::UnknownSender)?;
    if secrets.is_any_set() && !claimed.iter().any(|provider| provider.is_proved(headers, body, secrets)) {
        return Err(Error::Unverified(first.setting()));
    }
    if first.announces_push(headers) { payload::read(first, body) } else { Ok(None) }
}

impl Push {
    /// Whether the push may have changed what `target_revision` means in the repository at `url`.
    pub fn concerns(&self, url: &str, target_revision: &str) -> bool {
        self.is_to(url) && self.refs.iter().any(|name| self.moves(name, target_revision))
    }

    /// Whether the push went to the repository at `url`, however that is spelled.
    pub fn is_to(&self, url: &str) -> bool {
        Repository::at(url).is_some_and(|repository| self.repositories.contains(&repository))
    }

    fn moves(&self, pushed: &str, revision: &str) -> bool {
        if revision.is_empty() || revision == "HEAD" {
            return self.head.as_ref().map_or(pushed.starts_with("refs/heads/"), |head| head == pushed);
        }
        let version = || Version::parse(pushed.strip_prefix("refs/tags/")?).ok();
        full_names(revision).any(|name| name == pushed)
            || version().is_some_and(|version| version_range(revision).is_some_and(|range| range.allows(&version)))
    }
}

impl Repository {
    fn at(url: &str) -> Option<Self> {
        let address = Address::parse(url).ok()?;
        let host = ["ssh.", "altssh."].iter().find_map(|start| address.host.strip_prefix(start));
        Some(Self { host: host.unwrap_or(&address.host).into(), name: crate::address::decode(&address.name()) })
    }
}
