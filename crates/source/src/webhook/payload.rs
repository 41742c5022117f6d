//! The few fields that matter in each provider's push event. The rest is skipped, not stored.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::provider::Provider;
use super::{Error, Push, Repository};

const MOST_ITEMS: usize = 10_000;

/// The providers' events have no field name in common that they use for different things, so one shape reads all.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    #[serde(rename = "ref")]
    name: Option<String>,
    repository: Option<Place>,
    /// GitLab.
    project: Option<Place>,
    /// GitLab's repository updates, and Bitbucket Server.
    changes: List<Change>,
    /// Bitbucket Cloud.
    push: Option<Pushed>,
    /// Azure DevOps.
    resource: Option<Box<Event>>,
    #[serde(rename = "refUpdates")]
    ref_updates: List<Named>,
}

#[derive(Deserialize)]
struct Pushed {
    changes: List<Change>,
}

#[derive(Deserialize)]
struct Change {
    /// A name, or an object with the name as its `id`.
    #[serde(rename = "ref")]
    name: Option<Box<RawValue>>,
    new: Option<Named>,
    old: Option<Named>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Place {
    html_url: Option<String>,
    web_url: Option<String>,
    #[serde(alias = "git_http_url", alias = "remoteUrl")]
    clone_url: Option<String>,
    #[serde(alias = "sshUrl")]
    ssh_url: Option<String>,
    #[serde(alias = "defaultBranch")]
    default_branch: Option<String>,
    links: Links,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Links {
    html: Option<Link>,
    clone: List<Link>,
}

#[derive(Deserialize)]
struct Link {
    href: String,
}

/// A webhook's JSON, which GitHub and Gitea can be set to send as a form field.
pub fn json_of(body: &[u8]) -> Cow<'_, [u8]> {
    let field = body.starts_with(b"payload=").then(|| url::form_urlencoded::parse(body).next()).flatten();
    field.map_or(body.into(), |(_, json)| json.into_owned().into_bytes().into())
}

pub(super) fn read(provider: Provider, body: &[u8]) -> Result<Option<Push>, Error> {
    let mut event: Event =
        serde_json::from_slice(&json_of(body)).map_err(|error| Error::Malformed(error.to_string()))?;
    let event = event.resource.take().map_or(event, |resource| *resource);

    let changes = event.changes.0.into_iter().chain(event.push.into_iter().flat_map(|push| push.changes.0));
    let changed = changes.filter_map(Change::into_ref).chain(event.ref_updates.0.into_iter().map(|update| update.name));
    let refs: Vec<String> = event.name.into_iter().chain(changed).map(full_name).collect();
    let place = event.project.or(event.repository).unwrap_or_default();
    let links = place.links.html.into_iter().chain(place.links.clone.0).map(|link| link.href);
    let urls = [place.html_url, place.web_url, place.clone_url, place.ssh_url].into_iter().flatten().chain(links);
    let repositories: Vec<Repository> = urls.filter_map(|url| Repository::at(&url)).collect();

    match (refs.is_empty() || repositories.is_empty(), provider) {
        (false, _) => Ok(Some(Push { repositories, refs, head: place.default_branch.map(full_name) })),
        // These two send other events under the same headers.
        (true, Provider::GitLab | Provider::AzureDevOps) => Ok(None),
        (true, _) => Err(Error::Malformed("it names no repository or no ref".into())),
    }
}

impl Change {
    fn into_ref(self) -> Option<String> {
        #[derive(Deserialize)]
        struct Ref {
            id: String,
        }
        if let Some(name) = self.name {
            return serde_json::from_str(name.get())
                .or_else(|_| serde_json::from_str(name.get()).map(|Ref { id }| id))
                .ok();
        }
        let Named { name, kind } = self.new.or(self.old)?;
        Some(if kind.is_some_and(|kind| kind.ends_with("tag")) { format!("refs/tags/{name}") } else { name })
    }
}

/// A list of bounded length, since anyone may send one. Other GitLab events have an object there, which reads as empty.
struct List<T>(Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for List<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()? {
            if self.0.len() == MOST_ITEMS {
                return Err(de::Error::custom(format!("a list is longer than the limit of {MOST_ITEMS}")));
            }
            self.0.push(item);
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_map(object).map(|_| self)
    }
}

/// A short name is a branch.
fn full_name(name: String) -> String {
    if name.starts_with("refs/") { name } else { format!("refs/heads/{name}") }
}
