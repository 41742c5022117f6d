//! What goes into a render and what comes out.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tiphys_model::{Manifest, Source, SourceType};
use tiphys_snapshot::{ContentId, Fetched, Remote, RemoteError};

use crate::Task;

/// One source of one Application.
#[derive(Clone)]
pub struct Job {
    pub source: Source,
    /// The repository or chart that `source` names.
    pub fetched: Fetched,
    /// The Application's other sources, by their `ref` name without the `$`.
    pub refs: BTreeMap<String, Fetched>,
    pub app: AppFacts,
    pub cluster: Arc<Capabilities>,
    /// The data of `argocd-cm`. Renderers see only its `helm.`, `kustomize.` and `jsonnet.` keys.
    pub settings: Arc<BTreeMap<String, String>>,
    pub reuse: Reuse,
    /// Takes the place of choosing a tool as Argo CD does.
    pub task: Option<Task>,
}

impl Job {
    /// A job with no Application and no cluster.
    pub fn new(source: Source, fetched: Fetched) -> Self {
        let (refs, app, cluster, settings) = Default::default();
        Self { source, fetched, refs, app, cluster, settings, reuse: Reuse::Allowed, task: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AppFacts {
    /// Unique among Applications: `namespace_name` for one outside the control namespace.
    pub name: String,
    /// The destination's.
    pub namespace: String,
    pub project: String,
}

/// What the destination cluster serves. Empty when there is none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capabilities {
    pub kube_version: String,
    pub api_versions: ApiVersions,
}

/// `group/version` and `group/version/Kind`. There are hundreds, which go to a worker with each job and are compared
/// at each reuse of a render, so they are kept as one text with its digest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApiVersions {
    lines: String,
    pub(crate) digest: [u8; 32],
}

impl ApiVersions {
    pub(crate) fn to_vec(&self) -> Vec<String> {
        self.lines.lines().map(String::from).collect()
    }
}

impl<T: AsRef<str>> FromIterator<T> for ApiVersions {
    fn from_iter<All: IntoIterator<Item = T>>(all: All) -> Self {
        let mut lines = all.into_iter().fold(String::new(), |lines, one| lines + one.as_ref() + "\n");
        lines.shrink_to_fit();
        Self { digest: ContentId::of([&lines]).0, lines }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reuse {
    Allowed,
    /// A hard refresh: renders again, whatever is cached.
    Never,
}

/// Fetches remote bases and charts with the Application's own credentials. It is asked again before a cached render
/// is reused, so nobody gets content that they could not fetch.
pub trait Fetcher: Send + Sync {
    fn fetch(&self, remote: Remote) -> BoxFuture<'static, Result<Fetched, RemoteError>>;

    /// The Application's login at `url`, for a plugin with `provideGitCreds`.
    fn git_login(&self, _url: String) -> BoxFuture<'static, Result<Option<GitLogin>, RemoteError>> {
        Box::pin(std::future::ready(Ok(None)))
    }
}

/// A user and a password.
pub type GitLogin = (String, secrecy::SecretString);

#[derive(Debug)]
pub struct Rendered {
    pub manifests: Vec<Manifest>,
    pub source_type: SourceType,
    pub warnings: Vec<String>,
    /// Of the objects and their generated fields, not of where they came from.
    pub digest: ContentId,
    /// What was fetched beside the job's own sources, and the revision that each resolved to.
    pub remotes: Vec<(Remote, String)>,
}
