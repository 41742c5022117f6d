//! Webhooks about pull requests. One is only a reason to ask again: nothing in it is trusted as content.

use http::HeaderMap;
use serde::Deserialize;
use tiphys_fleet::spec::PullSource;

/// A pull request of some repository has changed.
#[derive(Clone, Debug, PartialEq, serde::Serialize, Deserialize)]
pub struct PullEvent {
    /// `owner/name`, or a GitLab project's path.
    path: String,
    id: String,
}

#[derive(Deserialize)]
struct Body {
    repository: Option<Place>,
    project: Option<Place>,
}

#[derive(Deserialize)]
struct Place {
    #[serde(default)]
    id: u64,
    #[serde(default, alias = "path_with_namespace")]
    full_name: String,
}

impl PullEvent {
    /// `None` for any other event. The caller has verified the sender.
    pub fn read(headers: &HeaderMap, body: &[u8]) -> Option<Self> {
        let events = [
            ("x-github-event", "pull_request"),
            ("x-gitea-event", "pull_request"),
            ("x-gogs-event", "pull_request"),
            ("x-gitlab-event", "Merge Request Hook"),
        ];
        events.iter().find(|(header, event)| headers.get(*header).is_some_and(|value| value == event))?;
        let body: Body = serde_json::from_slice(&tiphys_source::webhook::json_of(body)).ok()?;
        body.project.or(body.repository).map(|place| Self { path: place.full_name, id: place.id.to_string() })
    }

    pub fn concerns(&self, source: &PullSource) -> bool {
        let is_named = |owner: &str, name: &str| self.path.eq_ignore_ascii_case(&format!("{owner}/{name}"));
        match source {
            PullSource::GitHub(it) => is_named(&it.owner, &it.repo),
            PullSource::Gitea(it) => is_named(&it.owner, &it.repo),
            PullSource::GitLab(it) => it.project == self.id || it.project.eq_ignore_ascii_case(&self.path),
        }
    }
}
