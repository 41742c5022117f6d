//! What an expansion needs from the world, and the answers that it is given.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Map, Value as Json};
use tiphys_model::names::{IN_CLUSTER_NAME, IN_CLUSTER_SERVER, annotation};
use tiphys_model::{ObjectExt, Strings};
use tiphys_snapshot::{Fetched, Remote};

use crate::spec::{Owner, Protocol, PullSource, ScmFilter};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    /// Answered by [`Input::Clusters`].
    Clusters,
    /// Answered by [`Input::Files`], fetched with the credentials of [`crate::Recipe::project`].
    Files(Remote),
    /// Answered by [`Input::Decisions`].
    Decisions { config_map: String },
    /// Answered by [`Input::Parameters`].
    Plugin { config_map: String, parameters: Map<String, Json> },
    /// Answered by [`Input::PullRequests`]: those with the source's labels.
    PullRequests { source: PullSource, may_be_absent: bool },
    /// Answered by [`Input::Branches`]: those that pass the filters.
    Branches { owner: Owner, filters: Vec<ScmFilter>, protocol: Protocol },
}

/// Each need, with how often the set asks for it to be renewed.
pub type Needs = FxHashMap<Need, Option<Duration>>;
pub type Inputs = FxHashMap<Need, Answer>;

#[derive(Clone, PartialEq)]
pub enum Answer {
    Known(Input),
    /// It was not asked for, since there is no cluster or no network. Says why.
    Unknown(String),
    Failed(String),
}

#[derive(Clone)]
pub enum Input {
    Clusters(Arc<[Cluster]>),
    Files(Fetched),
    /// A ConfigMap's data, and every resource of the kind that it names.
    Decisions {
        settings: Strings,
        resources: Arc<[Json]>,
    },
    Parameters(Arc<[Map<String, Json>]>),
    PullRequests(Arc<[PullRequest]>),
    Branches(Arc<[Branch]>),
}

impl PartialEq for Input {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Clusters(a), Self::Clusters(b)) => Arc::ptr_eq(a, b) || a == b,
            (Self::Files(a), Self::Files(b)) => a.revision == b.revision,
            (Self::Decisions { settings: a, resources: x }, Self::Decisions { settings: b, resources: y }) => {
                a == b && x == y
            }
            (Self::Parameters(a), Self::Parameters(b)) => a == b,
            (Self::PullRequests(a), Self::PullRequests(b)) => a == b,
            (Self::Branches(a), Self::Branches(b)) => a == b,
            _ => false,
        }
    }
}

/// What templates may know of a cluster. It holds no credentials.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cluster {
    pub name: String,
    pub server: String,
    pub project: String,
    /// Empty only for the hub when it has no Secret, which no selector then selects.
    pub labels: Strings,
    pub annotations: Strings,
}

impl Cluster {
    /// Reads a cluster Secret, stored or as written.
    pub fn from_secret(secret: &Json) -> Self {
        let text = |key: &str| {
            let stored = || {
                String::from_utf8_lossy(&BASE64_STANDARD.decode(secret["data"][key].text()).unwrap_or_default())
                    .into_owned()
            };
            secret["stringData"][key].as_str().map_or_else(stored, String::from).trim().to_owned()
        };
        let strings = |key| Strings::deserialize(&secret["metadata"][key]).unwrap_or_default();
        let mut annotations = strings("annotations");
        // It holds the whole Secret, credentials and all.
        annotations.entry(annotation::LAST_APPLIED.into()).and_modify(String::clear);
        Self {
            name: text("name"),
            server: text("server"),
            project: text("project"),
            labels: strings("labels"),
            annotations,
        }
    }

    /// These clusters, and the hub unless it is among them.
    pub fn and_hub(mut clusters: Vec<Self>) -> Vec<Self> {
        if clusters.iter().all(|cluster| cluster.server.trim_end_matches('/') != IN_CLUSTER_SERVER) {
            clusters.push(Self { name: IN_CLUSTER_NAME.into(), server: IN_CLUSTER_SERVER.into(), ..Self::default() });
        }
        clusters
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PullRequest {
    pub number: u64,
    pub title: String,
    pub author: String,
    pub branch: String,
    pub target_branch: String,
    pub head_sha: String,
    pub labels: Vec<String>,
}

/// One branch of a hosted repository.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Branch {
    pub organization: String,
    pub repository: String,
    pub repository_id: u64,
    pub url: String,
    pub labels: Vec<String>,
    pub name: String,
    pub sha: String,
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Clusters => write!(f, "the clusters"),
            Self::Files(remote) => write!(f, "the files of {}", tiphys_model::redact_url(remote.url())),
            Self::Decisions { config_map } => write!(f, "the cluster decisions of ConfigMap {config_map}"),
            Self::Plugin { config_map, .. } => write!(f, "the parameters of plugin {config_map}"),
            Self::PullRequests { source: PullSource::GitHub(it), .. } => {
                write!(f, "the pull requests of {}/{}", it.owner, it.repo)
            }
            Self::PullRequests { source: PullSource::Gitea(it), .. } => {
                write!(f, "the pull requests of {}/{}", it.owner, it.repo)
            }
            Self::PullRequests { source: PullSource::GitLab(it), .. } => {
                write!(f, "the merge requests of {}", it.project)
            }
            Self::Branches { owner: Owner::GitHub(it), .. } => write!(f, "the repositories of {}", it.organization),
            Self::Branches { owner: Owner::GitLab(it), .. } => write!(f, "the repositories of {}", it.group),
            Self::Branches { owner: Owner::Gitea(it), .. } => write!(f, "the repositories of {}", it.owner),
        }
    }
}
