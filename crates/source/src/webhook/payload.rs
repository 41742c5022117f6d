//! The few fields that matter in each provider's push event. The rest is skipped, not stored.

use serde::Deserialize;

use super::provider::Provider;
use super::{Error, Push, Repository};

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
    changes: Changes,
    /// Bitbucket Cloud.
    push: Option<Box<Event>>,
    /// Azure DevOps.
    resource: Option<Box<Event>>,
    #[serde(rename = "refUpdates")]
    ref_updates: Vec<Named>,
}

/// Other GitLab system events have an object under this name.
#[derive(Deserialize)]
#[serde(untagged)]
enum Changes {
    Refs(Vec<Change>),
    Other(serde::de::IgnoredAny),
}

impl Default for Changes {
    fn default() -> Self {
        Self::Refs(Vec::new())
    }
}

#[derive(Deserialize)]
struct Change {
    #[serde(rename = "ref")]
    name: Option<RefName>,
    new: Option<Named>,
    old: Option<Named>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum RefName {
    Text(String),
    Object { id: String },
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
    clone: Vec<Link>,
}

#[derive(Deserialize)]
struct Link {
    href: String,
}

pub(super) fn read(provider: Provider, body: &[u8]) -> Result<Option<Push>, Error> {
    // GitHub and Gitea can be set to send the JSON as a form field.
    let field = body.starts_with(b"payload=").then(|| url::form_urlencoded::parse(body).next()).flatten();
    let json = field.as_ref().map_or(body, |(_, json)| json.as_bytes());
    let mut event: Event = serde_json::from_slice(json).map_err(|error| Error::Malformed(error.to_string()))?;
    let event = event.resource.take().map_or(event, |resource| *resource);

    let changes = [Some(event.changes), event.push.map(|push| push.changes)].into_iter().flatten();
    let changed = changes.flat_map(Changes::into_refs).chain(event.ref_updates.into_iter().map(|update| update.name));
    let refs: Vec<String> = event.name.into_iter().chain(changed).map(full_name).collect();
    let place = event.project.or(event.repository).unwrap_or_default();
    let links = place.links.html.into_iter().chain(place.links.clone).map(|link| link.href);
    let urls = [place.html_url, place.web_url, place.clone_url, place.ssh_url].into_iter().flatten().chain(links);
    let repositories: Vec<Repository> = urls.filter_map(|url| Repository::at(&url)).collect();

    match (refs.is_empty() || repositories.is_empty(), provider) {
        (false, _) => Ok(Some(Push { repositories, refs, head: place.default_branch.map(full_name) })),
        // These two send other events under the same headers.
        (true, Provider::GitLab | Provider::AzureDevOps) => Ok(None),
        (true, _) => Err(Error::Malformed("it names no repository or no ref".into())),
    }
}

impl Changes {
    fn into_refs(self) -> Vec<String> {
        let Self::Refs(changes) = self else { return Vec::new() };
        let name = |change: Change| match (change.name, change.new.or(change.old)) {
            (Some(RefName::Text(name) | RefName::Object { id: name }), _) => Some(name),
            (None, Some(Named { name, kind })) if kind.as_ref().is_some_and(|kind| kind.ends_with("tag")) => {
                Some(format!("refs/tags/{name}"))
            }
            (None, named) => named.map(|named| named.name),
        };
        changes.into_iter().filter_map(name).collect()
    }
}

/// A short name is a branch.
fn full_name(name: String) -> String {
    if name.starts_with("refs/") { name } else { format!("refs/heads/{name}") }
}
