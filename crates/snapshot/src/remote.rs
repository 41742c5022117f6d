//! The seam through which a renderer asks its caller for another source.

use serde::{Deserialize, Serialize};

use crate::snapshot::Snapshot;

/// A tree of files kept somewhere else.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Remote {
    /// `revision` is a branch, tag, commit, version range or `HEAD`; empty means `HEAD`.
    Git { url: String, revision: String },
    /// A chart in a Helm repository or an OCI registry; `version` may be a range. `Chart.yaml` is at the tree's root.
    Chart { repository: String, name: String, version: String },
    /// A plain OCI artifact; `revision` is a tag, digest or version range.
    Oci { url: String, revision: String },
    /// One file over HTTP, fetched with no Secret: the only file at the tree's root. Its revision is its SHA-256.
    File { url: String },
}

#[derive(Clone)]
pub struct Fetched {
    pub snapshot: Snapshot,
    /// What the request resolved to: a commit id, a chart version or a digest.
    pub revision: String,
}

/// Why a source could not be had, in words for the user.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{0}")]
pub struct RemoteError(pub String);

/// Fetches on a renderer's behalf, with credentials that the renderer never sees. What it returns is an input of the
/// render, like a file that was read.
pub trait Remotes {
    fn fetch(&self, remote: &Remote) -> Result<Fetched, RemoteError>;
}

/// Refuses every request.
pub struct NoRemotes;

impl Remotes for NoRemotes {
    fn fetch(&self, remote: &Remote) -> Result<Fetched, RemoteError> {
        Err(RemoteError(format!("{} is not available offline", remote.url())))
    }
}

impl Remote {
    /// The address that credentials and project rules are matched against.
    pub fn url(&self) -> &str {
        match self {
            Self::Git { url, .. } | Self::Oci { url, .. } | Self::File { url } => url,
            Self::Chart { repository, .. } => repository,
        }
    }
}
