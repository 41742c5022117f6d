//! What each generator needs, and the elements that it makes of the answers.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value as Json, json};
use tiphys_gotemplate::{Map, MapType, Value};
use tiphys_model::{ObjectExt, Strings};
use tiphys_snapshot::Remote;

use crate::functions::{branch_slug, normalize};
use crate::params::{Element, flatten, map_of, text_of, value_of};
use crate::spec::{Clusters, Decisions, Leaf, List, Plugin, PullFilter, expression, require};
use crate::text::Form;
use crate::{Branch, Cluster, Input, Need, PullRequest, git};

const DECISION_PERIOD: u32 = 180;
const SERVICE_PERIOD: u32 = 1800;

impl Leaf {
    /// Each with the time after which to ask again.
    pub fn needs(&self) -> Result<Vec<(Need, Option<Duration>)>, String> {
        let every = |seconds: Option<u32>| {
            seconds.filter(|seconds| *seconds > 0).map(|seconds| Duration::from_secs(seconds.into()))
        };
        let service = |need, seconds: Option<u32>| vec![(need, every(seconds.or(Some(SERVICE_PERIOD))))];
        Ok(match self {
            Self::List(_) => Vec::new(),
            Self::Clusters(_) => vec![(Need::Clusters, None)],
            Self::Git(git) => {
                require(&[("repoURL", &git.repo_url)])?;
                if git.directories.is_empty() && git.files.is_empty() {
                    return Err("it needs directories or files".into());
                }
                let remote = Remote::Git { url: git.repo_url.clone(), revision: git.revision.clone() };
                vec![(Need::Files(remote), every(git.requeue_after_seconds))]
            }
            Self::ClusterDecisionResource(it) => {
                require(&[("configMapRef", &it.config_map_ref)])?;
                if it.name.is_empty() == it.label_selector.is_empty() {
                    return Err("it needs either a name or a labelSelector, and not both".into());
                }
                let period = every(it.requeue_after_seconds.or(Some(DECISION_PERIOD)));
                vec![(Need::Decisions { config_map: it.config_map_ref.clone() }, period), (Need::Clusters, None)]
            }
            Self::Plugin(it) => {
                require(&[("configMapRef.name", &it.config_map_ref.name)])?;
                let need = Need::Plugin {
                    config_map: it.config_map_ref.name.clone(),
                    parameters: it.input.parameters.clone(),
                };
                service(need, it.requeue_after_seconds)
            }
            Self::PullRequest(it) => {
                let need =
                    Need::PullRequests { source: it.source()?, may_be_absent: it.continue_on_repo_not_found_error };
                service(need, it.requeue_after_seconds)
            }
            Self::ScmProvider(it) => {
                let need = Need::Branches { owner: it.owner()?, filters: it.filters.clone(), protocol: it.protocol()? };
                service(need, it.requeue_after_seconds)
            }
        })
    }

    /// `inputs` answer [`Self::needs`], in order.
    pub fn elements(&self, form: Form, inputs: &[&Input]) -> Result<Vec<Element>, String> {
        let nested = match (self, inputs) {
            (Self::Git(it), [Input::Files(fetched)]) => return git::elements(form, it, &fetched.snapshot),
            (Self::List(it), []) => listed(it)?,
            (Self::Clusters(it), [Input::Clusters(all)]) => clusters(it, all),
            (Self::ClusterDecisionResource(it), [Input::Decisions { settings, resources }, Input::Clusters(all)]) => {
                decided(it, settings, resources, all)?
            }
            (Self::Plugin(it), [Input::Parameters(all)]) => {
                all.iter().enumerate().map(|(at, fields)| plugged(it, at, fields)).collect()
            }
            (Self::PullRequest(it), [Input::PullRequests(all)]) => pull_requests(&it.filters, all)?,
            (Self::ScmProvider(_), [Input::Branches(all)]) => all.iter().map(branch).collect(),
            _ => return Err("it was given an input of another kind than it asked for".into()),
        };
        let flat = |element: Element| Element { params: flatten(&element.params), ..element };
        Ok(if form == Form::Tags { nested.into_iter().map(flat).collect() } else { nested })
    }
}

fn texts<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Map {
    Map::new(MapType::ANY, pairs)
}

fn start_of(sha: &str, length: usize) -> &str {
    sha.get(..length).unwrap_or(sha)
}

fn listed(list: &List) -> Result<Vec<Element>, String> {
    let parsed = tiphys_yaml::parse(&list.elements_yaml)
        .map_err(|error| format!("elementsYaml, line {}: {}", error.line, error.cause))?;
    let more = Option::<Vec<serde_json::Map<String, Json>>>::deserialize(parsed)
        .map_err(|_| "elementsYaml is not a list of mappings")?;
    let element = |(at, fields): (usize, &serde_json::Map<String, Json>)| {
        let name = fields.get("name").and_then(Json::as_str).map(|name| format!(" ({name})")).unwrap_or_default();
        Element { params: map_of(fields), origin: format!("element {}{name}", at + 1).into() }
    };
    Ok(list.elements.iter().chain(more.iter().flatten()).enumerate().map(element).collect())
}

fn clusters(generator: &Clusters, all: &[Cluster]) -> Vec<Element> {
    let selector = &generator.selector;
    let is_selected =
        |cluster: &&Cluster| selector.is_empty() || (!cluster.labels.is_empty() && selector.matches(&cluster.labels));
    let mut selected: Vec<&Cluster> = all.iter().filter(is_selected).collect();
    selected.sort_by_key(|cluster| (&cluster.name, &cluster.server));
    let element = |cluster: &Cluster| {
        let Cluster { name, server, project, labels, annotations } = cluster;
        let params = texts([
            ("name", name.as_str()),
            ("nameNormalized", &normalize(name)),
            ("server", server),
            ("project", project),
        ]);
        let present = [("labels", labels), ("annotations", annotations)].into_iter().filter(|(_, all)| !all.is_empty());
        let metadata = Map::new(MapType::ANY, present.map(|(key, all)| (key, Map::new(MapType::STRINGS, all))));
        if !metadata.is_empty() {
            params.insert("metadata", metadata);
        }
        Element { params, origin: format!("cluster {name}").into() }
    };
    selected.into_iter().map(element).collect()
}

fn decided(
    generator: &Decisions,
    settings: &Strings,
    resources: &[Json],
    all: &[Cluster],
) -> Result<Vec<Element>, String> {
    let setting = |key| settings.get(key).map(String::as_str).filter(|value| !value.is_empty());
    let match_key =
        setting("matchKey").ok_or_else(|| format!("ConfigMap {} has no matchKey", generator.config_map_ref))?;
    let is_chosen = |resource: &&Json| match generator.name.as_str() {
        "" => generator.label_selector.matches_by(|key| resource["metadata"]["labels"][key].as_str()),
        name => resource.name() == name,
    };
    let chosen: Vec<&Json> = resources.iter().filter(is_chosen).collect();
    if chosen.is_empty() {
        return Err(format!("no {} resource has that name or those labels", setting("kind").unwrap_or_default()));
    }
    let decisions = chosen
        .into_iter()
        .flat_map(|resource| resource["status"][setting("statusListKey").unwrap_or("clusters")].items());
    let element = |decision: &Json| {
        let name = text_of(&value_of(decision.get(match_key)?));
        let cluster = all.iter().find(|cluster| cluster.name.as_bytes() == &*name)?;
        let params = texts([("name", cluster.name.as_str()), ("server", &cluster.server)]);
        decision.as_object()?.iter().for_each(|(key, value)| params.insert(key, text_of(&value_of(value))));
        Some(Element { params, origin: format!("cluster {name}").into() })
    };
    Ok(decisions.filter_map(element).collect())
}

fn plugged(plugin: &Plugin, at: usize, fields: &serde_json::Map<String, Json>) -> Element {
    let params = map_of(fields);
    params.insert("generator", value_of(&json!({"input": {"parameters": plugin.input.parameters}})));
    Element { params, origin: format!("item {} from plugin {}", at + 1, plugin.config_map_ref.name).into() }
}

fn pull_requests(filters: &[PullFilter], all: &[PullRequest]) -> Result<Vec<Element>, String> {
    let compile = |it: &PullFilter| {
        Ok([
            expression("branchMatch", &it.branch_match)?,
            expression("targetBranchMatch", &it.target_branch_match)?,
            expression("titleMatch", &it.title_match)?,
        ])
    };
    let filters: Vec<_> = filters.iter().map(compile).collect::<Result<_, String>>()?;
    let passes = |pull: &&PullRequest| {
        let subjects = [&pull.branch, &pull.target_branch, &pull.title];
        filters.is_empty()
            || filters.iter().any(|filter| filter.iter().zip(subjects).all(|(test, text)| test.is_match(text)))
    };
    let element = |pull: &PullRequest| {
        let params = texts([
            ("number", pull.number.to_string().as_str()),
            ("title", &pull.title),
            ("author", &pull.author),
            ("branch", &pull.branch),
            ("branch_slug", &branch_slug(&pull.branch)),
            ("target_branch", &pull.target_branch),
            ("target_branch_slug", &branch_slug(&pull.target_branch)),
            ("head_sha", &pull.head_sha),
            ("head_short_sha", start_of(&pull.head_sha, 8)),
            ("head_short_sha_7", start_of(&pull.head_sha, 7)),
        ]);
        params.insert("labels", Value::strings(&pull.labels));
        Element { params, origin: format!("pull request {}", pull.number).into() }
    };
    Ok(all.iter().filter(passes).map(element).collect())
}

fn branch(branch: &Branch) -> Element {
    let params = texts([
        ("organization", branch.organization.as_str()),
        ("repository", &branch.repository),
        ("url", &branch.url),
        ("branch", &branch.name),
        ("branchNormalized", &normalize(&branch.name)),
        ("sha", &branch.sha),
        ("short_sha", start_of(&branch.sha, 8)),
        ("short_sha_7", start_of(&branch.sha, 7)),
        ("labels", &branch.labels.join(",")),
    ]);
    params.insert("repository_id", Value::int64(branch.repository_id as i64));
    Element {
        params,
        origin: format!("branch {} of {}/{}", branch.name, branch.organization, branch.repository).into(),
    }
}
