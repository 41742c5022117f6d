//! Questions to a repository that need none of its files.

use std::time::Instant;

use tiphys_model::redact_url;

use crate::address::Address;
use crate::error::{Error, Result};
use crate::{Access, Sources};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommitFacts {
    /// `Name <address>`.
    pub author: String,
    /// When it was written, since 1970.
    pub seconds: i64,
    pub message: String,
    /// In a repository with very many refs, only those that are in use.
    pub tags: Vec<String>,
}

async fn about<T>(url: &str, question: impl Future<Output = Result<T>>) -> Result<T, Error> {
    question.await.map_err(|cause| Error { url: redact_url(url), cause })
}

impl Sources {
    /// As fresh as a [`fetch`](Self::fetch).
    pub async fn commit(
        &self,
        url: &str,
        revision: &str,
        access: &Access,
        since: Instant,
    ) -> Result<CommitFacts, Error> {
        about(url, async { self.git.facts(&Address::parse(url)?, revision, &access.toward(url), since).await }).await
    }

    /// Lists a Git repository's refs now, and downloads nothing.
    pub async fn reach_git(&self, url: &str, access: &Access) -> Result<(), Error> {
        about(url, async { self.git.reach(&Address::parse(url)?, &access.toward(url)).await }).await
    }

    /// Asks a Helm repository for its index now.
    pub async fn reach_charts(&self, url: &str, access: &Access) -> Result<(), Error> {
        about(url, async { self.charts.reach(&Address::parse(url)?, &access.toward(url)).await }).await
    }
}
