//! Answers the needs of ApplicationSets that take a web service: GitHub, GitLab, Gitea and generator plugins.
//!
//! An answer is whole or it is a [`Failure`]: a page that cannot be read fails the listing.

mod branches;
mod credentials;
mod event;
mod plugin;
mod pulls;
mod service;

use std::time::Duration;

pub use event::PullEvent;
use serde_json::Value as Json;
use tiphys_fleet::{Input, Need};
use tiphys_source::{Access, Sources};

/// The Secrets and ConfigMaps of a set's namespace.
pub trait Namespace: Sync {
    /// `plural` is `secrets` or `configmaps`.
    fn get(&self, plural: &'static str, name: &str) -> impl Future<Output = Result<Json, String>> + Send;
}

/// Asks on behalf of one set.
pub struct Asker<'a, N> {
    pub set: &'a str,
    pub namespace: &'a N,
    pub sources: &'a Sources,
    /// For its trust in servers.
    pub access: &'a Access,
}

/// It holds no credentials, and does not change while its cause does not.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub message: String,
    /// The service has asked not to be called for this long.
    pub retry_after: Option<Duration>,
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self { message, retry_after: None }
    }
}

impl<N: Namespace> Asker<'_, N> {
    pub async fn answer(&self, need: &Need) -> Result<Input, Failure> {
        let answer = match need {
            Need::Plugin { config_map, parameters } => {
                self.plugin(config_map, parameters).await.map(|all| Input::Parameters(all.into()))
            }
            Need::PullRequests { source, may_be_absent } => {
                self.pull_requests(source, *may_be_absent).await.map(|all| Input::PullRequests(all.into()))
            }
            Need::Branches { owner, filters, protocol } => {
                self.branches(owner, filters, *protocol).await.map(|all| Input::Branches(all.into()))
            }
            _ => Err("no web service has them".to_owned().into()),
        };
        answer.map_err(|failure| Failure { message: format!("cannot get {need}: {}", failure.message), ..failure })
    }
}
