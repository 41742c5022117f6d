//! The generators that yield elements of their own, as users write them. `values` and `template` are read apart.

use serde::Deserialize;
use serde_json::{Map, Value as Json};
use tiphys_model::LabelSelector;

macro_rules! written {
    ($($(#[$meta:meta])* $visibility:vis struct $name:ident { $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Debug, Default, Deserialize)]
        $(#[$meta])*
        #[serde(default, deny_unknown_fields, rename_all = "camelCase")]
        $visibility struct $name { $($(#[$field_meta])* pub $field: $type),* }
    )*};
}

/// The same, for what is part of a [`crate::Need`].
macro_rules! keys {
    ($($(#[$meta:meta])* struct $name:ident $fields:tt)*) => {
        written! { $($(#[$meta])* #[derive(PartialEq, Eq, Hash)] pub struct $name $fields)* }
    };
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Leaf {
    List(List),
    Clusters(Clusters),
    Git(Git),
    ClusterDecisionResource(Decisions),
    Plugin(Plugin),
    PullRequest(PullRequests),
    ScmProvider(Scm),
}

written! {
    pub(crate) struct List { elements: Vec<Map<String, Json>>, elements_yaml: String }

    pub(crate) struct Clusters { selector: LabelSelector, flat_list: bool }

    pub(crate) struct Git {
        #[serde(rename = "repoURL")]
        repo_url: String,
        revision: String,
        directories: Vec<GitPath>,
        files: Vec<GitPath>,
        path_param_prefix: String,
        requeue_after_seconds: Option<u32>,
    }

    pub(crate) struct GitPath { path: String, exclude: bool }

    pub(crate) struct Decisions { config_map_ref: String, name: String, label_selector: LabelSelector, requeue_after_seconds: Option<u32> }

    pub(crate) struct Plugin { config_map_ref: Named, input: PluginInput, requeue_after_seconds: Option<u32> }

    pub(crate) struct Named { name: String }

    pub(crate) struct PluginInput { parameters: Map<String, Json> }

    pub(crate) struct PullRequests {
        github: Option<GitHubPulls>,
        gitlab: Option<GitLabPulls>,
        gitea: Option<GiteaPulls>,
        filters: Vec<PullFilter>,
        continue_on_repo_not_found_error: bool,
        requeue_after_seconds: Option<u32>,
    }

    pub(crate) struct PullFilter { branch_match: String, target_branch_match: String, title_match: String }

    pub(crate) struct Scm {
        github: Option<GitHubOrganization>,
        gitlab: Option<GitLabGroup>,
        gitea: Option<GiteaOwner>,
        filters: Vec<ScmFilter>,
        clone_protocol: String,
        requeue_after_seconds: Option<u32>,
    }
}

keys! {
    struct SecretRef { secret_name: String, key: String }

    struct ConfigMapRef { config_map_name: String, key: String }

    struct GitHubPulls { owner: String, repo: String, api: String, token_ref: Option<SecretRef>, app_secret_name: String, labels: Vec<String> }

    struct GitLabPulls {
        project: String,
        api: String,
        token_ref: Option<SecretRef>,
        labels: Vec<String>,
        pull_request_state: String,
        insecure: bool,
        ca_ref: Option<ConfigMapRef>,
    }

    struct GiteaPulls { owner: String, repo: String, api: String, token_ref: Option<SecretRef>, labels: Vec<String>, insecure: bool }

    struct GitHubOrganization { organization: String, api: String, token_ref: Option<SecretRef>, app_secret_name: String, all_branches: bool }

    struct GitLabGroup {
        group: String,
        api: String,
        token_ref: Option<SecretRef>,
        all_branches: bool,
        include_subgroups: bool,
        include_shared_projects: Option<bool>,
        topic: String,
        insecure: bool,
        ca_ref: Option<ConfigMapRef>,
    }

    struct GiteaOwner { owner: String, api: String, token_ref: Option<SecretRef>, all_branches: bool, insecure: bool }

    struct ScmFilter {
        repository_match: Option<String>,
        label_match: Option<String>,
        branch_match: Option<String>,
        paths_exist: Vec<String>,
        paths_do_not_exist: Vec<String>,
    }
}

/// A repository whose pull requests are wanted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PullSource {
    GitHub(GitHubPulls),
    GitLab(GitLabPulls),
    Gitea(GiteaPulls),
}

/// An owner whose repositories are wanted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    GitHub(GitHubOrganization),
    GitLab(GitLabGroup),
    Gitea(GiteaOwner),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Protocol {
    Ssh,
    Https,
}

impl PullRequests {
    pub fn source(&self) -> Result<PullSource, String> {
        let source = only_provider([
            self.github.clone().map(PullSource::GitHub),
            self.gitlab.clone().map(PullSource::GitLab),
            self.gitea.clone().map(PullSource::Gitea),
        ])?;
        match &source {
            PullSource::GitHub(it) => require(&[("github.owner", &it.owner), ("github.repo", &it.repo)]),
            PullSource::GitLab(it) => require(&[("gitlab.project", &it.project)]),
            PullSource::Gitea(it) => {
                require(&[("gitea.owner", &it.owner), ("gitea.repo", &it.repo), ("gitea.api", &it.api)])
            }
        }?;
        Ok(source)
    }
}

impl Scm {
    pub fn owner(&self) -> Result<Owner, String> {
        let owner = only_provider([
            self.github.clone().map(Owner::GitHub),
            self.gitlab.clone().map(Owner::GitLab),
            self.gitea.clone().map(Owner::Gitea),
        ])?;
        match &owner {
            Owner::GitHub(it) => require(&[("github.organization", &it.organization)]),
            Owner::GitLab(it) => require(&[("gitlab.group", &it.group)]),
            Owner::Gitea(it) => require(&[("gitea.owner", &it.owner), ("gitea.api", &it.api)]),
        }?;
        Ok(owner)
    }

    pub fn protocol(&self) -> Result<Protocol, String> {
        match self.clone_protocol.as_str() {
            "" | "ssh" => Ok(Protocol::Ssh),
            "https" => Ok(Protocol::Https),
            other => Err(format!("cloneProtocol {other:?} is not ssh or https")),
        }
    }
}

fn only_provider<T>(providers: [Option<T>; 3]) -> Result<T, String> {
    let mut given = providers.into_iter().flatten();
    given.next().filter(|_| given.next().is_none()).ok_or_else(|| "it needs one of github, gitlab and gitea".into())
}

pub(crate) fn require(fields: &[(&str, &String)]) -> Result<(), String> {
    fields.iter().find(|(_, value)| value.is_empty()).map_or(Ok(()), |(name, _)| Err(format!("{name} is missing")))
}

/// A filter's regular expression.
pub fn expression(field: &str, text: &str) -> Result<regex::Regex, String> {
    regex::Regex::new(text).map_err(|_| format!("filters: {field} {text:?} is not a valid regular expression"))
}
