//! The SCM provider generator: an owner's repositories, and their branches.

use futures::{StreamExt, TryStreamExt, stream};
use regex::Regex;
use serde::Deserialize;
use serde::de::IgnoredAny;
use tiphys_fleet::Branch;
use tiphys_fleet::spec::{Owner, Protocol, ScmFilter, expression};
use url::Url;

use crate::credentials::{Connection, Provider};
use crate::pulls::Label;
use crate::service::{Service, not_found};
use crate::{Asker, Failure, Namespace};

/// GitHub counts many requests at once against its secondary rate limit.
const REPOSITORIES_AT_ONCE: usize = 4;

/// The three providers' fields together: no name means two things.
#[derive(Deserialize)]
struct Repository {
    id: u64,
    name: String,
    path: Option<String>,
    owner: Option<Account>,
    namespace: Option<Account>,
    default_branch: Option<String>,
    #[serde(default, alias = "ssh_url_to_repo")]
    ssh_url: String,
    #[serde(default, alias = "http_url_to_repo")]
    clone_url: String,
    #[serde(default)]
    html_url: String,
    topics: Option<Vec<String>>,
    tag_list: Option<Vec<String>>,
    #[serde(default, alias = "empty_repo")]
    empty: bool,
}

#[derive(Deserialize)]
struct Account {
    login: Option<String>,
    full_path: Option<String>,
}

#[derive(Deserialize)]
struct Head {
    name: String,
    commit: Commit,
}

#[derive(Deserialize)]
struct Commit {
    #[serde(alias = "id")]
    sha: String,
}

struct Filter<'a> {
    repository: Option<Regex>,
    label: Option<Regex>,
    branch: Option<Regex>,
    /// Each with whether it must exist.
    paths: Vec<(&'a str, bool)>,
}

impl<'a> Filter<'a> {
    fn new(written: &'a ScmFilter) -> Result<Self, String> {
        let compile = |field, text: &Option<String>| text.as_ref().map(|text| expression(field, text)).transpose();
        let paths = |paths: &'a [String], exists| paths.iter().map(move |path| (path.trim_matches('/'), exists));
        Ok(Self {
            repository: compile("repositoryMatch", &written.repository_match)?,
            label: compile("labelMatch", &written.label_match)?,
            branch: compile("branchMatch", &written.branch_match)?,
            paths: paths(&written.paths_exist, true).chain(paths(&written.paths_do_not_exist, false)).collect(),
        })
    }

    fn is_about_branches(&self) -> bool {
        self.branch.is_some() || !self.paths.is_empty()
    }

    fn admits_repository(&self, it: &Branch) -> bool {
        self.repository.as_ref().is_none_or(|name| name.is_match(&it.repository))
            && self.label.as_ref().is_none_or(|label| it.labels.iter().any(|text| label.is_match(text)))
    }
}

/// One owner on one provider.
struct Forge<'a> {
    service: Service,
    owner: &'a Owner,
    all_branches: bool,
    protocol: Protocol,
    /// As in Argo CD, a branch must pass one filter of each of these two groups, unless the group is empty.
    repository_filters: Vec<Filter<'a>>,
    branch_filters: Vec<Filter<'a>>,
}

impl<N: Namespace> Asker<'_, N> {
    pub(crate) async fn branches(
        &self,
        owner: &Owner,
        filters: &[ScmFilter],
        protocol: Protocol,
    ) -> Result<Vec<Branch>, Failure> {
        let filters: Vec<_> = filters
            .iter()
            .filter(|filter| **filter != ScmFilter::default())
            .map(Filter::new)
            .collect::<Result<_, _>>()?;
        let (branch_filters, repository_filters) = filters.into_iter().partition(Filter::is_about_branches);
        let (connection, all_branches) = match owner {
            Owner::GitHub(it) => {
                let app = Some((it.app_secret_name.as_str(), it.organization.clone()));
                (
                    Connection { api: &it.api, token: it.token_ref.as_ref(), app, ..Connection::default() },
                    it.all_branches,
                )
            }
            Owner::GitLab(it) => {
                let (api, token, ca) = (&it.api, it.token_ref.as_ref(), it.ca_ref.as_ref());
                (
                    Connection { provider: Provider::GitLab, api, token, ca, is_insecure: it.insecure, app: None },
                    it.all_branches,
                )
            }
            Owner::Gitea(it) => {
                let (api, token) = (&it.api, it.token_ref.as_ref());
                (
                    Connection {
                        provider: Provider::Gitea,
                        api,
                        token,
                        is_insecure: it.insecure,
                        ..Connection::default()
                    },
                    it.all_branches,
                )
            }
        };
        let forge = Forge {
            service: self.connect(connection).await?,
            owner,
            all_branches,
            protocol,
            repository_filters,
            branch_filters,
        };
        let each: Vec<_> =
            forge.repositories().await?.into_iter().map(|repository| forge.wanted_branches(repository)).collect();
        stream::iter(each).buffered(REPOSITORIES_AT_ONCE).try_concat().await
    }
}

impl Forge<'_> {
    fn page_size(&self) -> (&'static str, &'static str) {
        if matches!(self.owner, Owner::Gitea(_)) { ("limit", "50") } else { ("per_page", "100") }
    }

    async fn repositories(&self) -> Result<Vec<Repository>, Failure> {
        let word = |truth| if truth { "true" } else { "false" };
        let url = match self.owner {
            Owner::GitHub(it) => self.service.url(&["orgs", &it.organization, "repos"], &[self.page_size()]),
            Owner::Gitea(it) => self.service.url(&["orgs", &it.owner, "repos"], &[self.page_size()]),
            Owner::GitLab(it) => {
                let shared = ("with_shared", word(it.include_shared_projects != Some(false)));
                let query =
                    [("include_subgroups", word(it.include_subgroups)), shared, ("topic", &it.topic), self.page_size()];
                self.service.url(&["groups", &it.group, "projects"], &query)
            }
        };
        self.service.list(&url, |it: &Repository| it.id).await?.ok_or_else(|| not_found(&url))
    }

    fn url(&self, repository: &Branch, below: &[&str], query: &[(&str, &str)]) -> Url {
        let id = repository.repository_id.to_string();
        let start = match self.owner {
            Owner::GitLab(_) => ["projects", &id, "repository"],
            _ => ["repos", &repository.organization, &repository.repository],
        };
        self.service.url(&[&start, below].concat(), query)
    }

    /// The repository on its default branch, whose commit is not yet known.
    async fn describe(&self, it: Repository) -> Result<Branch, Failure> {
        let (organization, repository, web_url) = match self.owner {
            Owner::GitHub(_) => (it.owner.and_then(|owner| owner.login), Some(it.name), it.clone_url),
            Owner::GitLab(_) => (it.namespace.and_then(|group| group.full_path), it.path, it.clone_url),
            Owner::Gitea(gitea) => (Some(gitea.owner.clone()), Some(it.name), it.html_url),
        };
        let (organization, repository) = organization
            .zip(repository)
            .ok_or_else(|| format!("repository {} is listed without its owner or its name", it.id))?;
        let mut described = Branch {
            organization,
            repository,
            repository_id: it.id,
            url: if self.protocol == Protocol::Ssh { it.ssh_url } else { web_url },
            labels: it.topics.filter(|topics| !topics.is_empty()).or(it.tag_list).unwrap_or_default(),
            name: it.default_branch.filter(|_| !it.empty).unwrap_or_default(),
            sha: String::new(),
        };
        if matches!(self.owner, Owner::Gitea(_)) {
            // A repository with neither issues nor pull requests has no labels, and answers 404.
            let labels = self
                .service
                .list(&self.url(&described, &["labels"], &[self.page_size()]), |label: &Label| label.name.clone())
                .await?;
            described.labels = labels.into_iter().flatten().map(|label| label.name).collect();
        }
        Ok(described)
    }

    async fn wanted_branches(&self, repository: Repository) -> Result<Vec<Branch>, Failure> {
        let repository = self.describe(repository).await?;
        let passes =
            |group: &[Filter]| group.is_empty() || group.iter().any(|filter| filter.admits_repository(&repository));
        if repository.name.is_empty() || !passes(&self.repository_filters) || !passes(&self.branch_filters) {
            return Ok(Vec::new());
        }
        // An empty repository names a default branch that is not there.
        let heads: Vec<Head> = if self.all_branches {
            let url = self.url(&repository, &["branches"], &[self.page_size()]);
            self.service.list(&url, |head: &Head| head.name.clone()).await?.unwrap_or_default()
        } else {
            self.service.get(&self.url(&repository, &["branches", &repository.name], &[])).await?.into_iter().collect()
        };
        let mut wanted = Vec::new();
        for head in heads {
            let branch = Branch { name: head.name, sha: head.commit.sha, ..repository.clone() };
            if self.admits(&branch).await? {
                wanted.push(branch);
            }
        }
        Ok(wanted)
    }

    async fn admits(&self, branch: &Branch) -> Result<bool, Failure> {
        'filters: for filter in &self.branch_filters {
            if !filter.admits_repository(branch)
                || filter.branch.as_ref().is_some_and(|name| !name.is_match(&branch.name))
            {
                continue;
            }
            for (path, must_exist) in &filter.paths {
                if self.has_path(branch, path).await? != *must_exist {
                    continue 'filters;
                }
            }
            return Ok(true);
        }
        Ok(self.branch_filters.is_empty())
    }

    async fn has_path(&self, branch: &Branch, path: &str) -> Result<bool, Failure> {
        let at = ("ref", branch.name.as_str());
        let exists = async |url: Url| self.service.send(&url, None).await.map(|reply| reply.is_some());
        if !matches!(self.owner, Owner::GitLab(_)) {
            return exists(self.url(
                branch,
                &["contents"].into_iter().chain(path.split('/')).collect::<Vec<_>>(),
                &[at],
            ))
            .await;
        }
        if exists(self.url(branch, &["files", path], &[at])).await? {
            return Ok(true);
        }
        // Before GitLab 17.7, a folder that is not there is listed as empty.
        let listed: Option<Vec<IgnoredAny>> =
            self.service.get(&self.url(branch, &["tree"], &[("path", path), at])).await?;
        Ok(listed.is_some_and(|entries| !entries.is_empty()))
    }
}
