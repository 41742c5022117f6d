//! Pull requests and merge requests.

use serde::Deserialize;
use tiphys_fleet::PullRequest;
use tiphys_fleet::spec::PullSource;

use crate::credentials::{Connection, Provider};
use crate::service::not_found;
use crate::{Asker, Failure, Namespace};

/// GitHub's, which Gitea follows.
#[derive(Deserialize)]
struct Pull {
    number: u64,
    title: String,
    user: Option<User>,
    labels: Option<Vec<Label>>,
    head: Side,
    base: Side,
}

#[derive(Deserialize)]
struct Side {
    #[serde(rename = "ref")]
    branch: String,
    #[serde(default)]
    sha: String,
}

#[derive(Deserialize)]
struct User {
    login: Option<String>,
    username: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Label {
    pub name: String,
}

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    title: String,
    author: Option<User>,
    #[serde(default)]
    labels: Vec<String>,
    source_branch: String,
    target_branch: String,
    sha: Option<String>,
}

/// Empty for an account that has been deleted.
fn name_of(user: Option<User>) -> String {
    user.and_then(|user| user.login.or(user.username)).unwrap_or_default()
}

impl From<Pull> for PullRequest {
    fn from(Pull { number, title, user, labels, head, base }: Pull) -> Self {
        let labels = labels.into_iter().flatten().map(|label| label.name).collect();
        Self {
            number,
            title,
            author: name_of(user),
            branch: head.branch,
            target_branch: base.branch,
            head_sha: head.sha,
            labels,
        }
    }
}

impl From<MergeRequest> for PullRequest {
    fn from(MergeRequest { iid, title, author, labels, source_branch, target_branch, sha }: MergeRequest) -> Self {
        Self {
            number: iid,
            title,
            author: name_of(author),
            branch: source_branch,
            target_branch,
            head_sha: sha.unwrap_or_default(),
            labels,
        }
    }
}

fn connection(source: &PullSource) -> Connection<'_> {
    match source {
        PullSource::GitHub(it) => {
            let app = Some((it.app_secret_name.as_str(), format!("{}/{}", it.owner, it.repo)));
            Connection { api: &it.api, token: it.token_ref.as_ref(), app, ..Connection::default() }
        }
        PullSource::GitLab(it) => Connection {
            provider: Provider::GitLab,
            api: &it.api,
            token: it.token_ref.as_ref(),
            is_insecure: it.insecure,
            ca: it.ca_ref.as_ref(),
            app: None,
        },
        PullSource::Gitea(it) => Connection {
            provider: Provider::Gitea,
            api: &it.api,
            token: it.token_ref.as_ref(),
            is_insecure: it.insecure,
            ..Connection::default()
        },
    }
}

impl<N: Namespace> Asker<'_, N> {
    pub(crate) async fn pull_requests(
        &self,
        source: &PullSource,
        may_be_absent: bool,
    ) -> Result<Vec<PullRequest>, Failure> {
        let service = self.connect(connection(source)).await?;
        let (url, labels) = match source {
            PullSource::GitHub(it) => (
                service.url(&["repos", &it.owner, &it.repo, "pulls"], &[("state", "open"), ("per_page", "100")]),
                &it.labels[..],
            ),
            PullSource::Gitea(it) => (
                service.url(&["repos", &it.owner, &it.repo, "pulls"], &[("state", "open"), ("limit", "50")]),
                &it.labels[..],
            ),
            // It filters by label itself, and knows the words None and Any.
            PullSource::GitLab(it) => {
                let query =
                    [("state", it.pull_request_state.as_str()), ("labels", &it.labels.join(",")), ("per_page", "100")];
                (service.url(&["projects", &it.project, "merge_requests"], &query), &[][..])
            }
        };
        let listed: Option<Vec<PullRequest>> = match source {
            PullSource::GitLab(_) => service
                .list(&url, |it: &MergeRequest| it.iid)
                .await?
                .map(|all| all.into_iter().map(Into::into).collect()),
            _ => service.list(&url, |it: &Pull| it.number).await?.map(|all| all.into_iter().map(Into::into).collect()),
        };
        let mut pulls = listed.or(may_be_absent.then(Vec::new)).ok_or_else(|| not_found(&url))?;
        pulls.retain(|pull| labels.iter().all(|label| pull.labels.contains(label)));
        Ok(pulls)
    }
}
