//! The inputs of a render that are not files.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tiphys_snapshot::ContentId;

use crate::Job;
use crate::variables::Variable;

/// Something about a job that a render may ask for. A render depends only on those that it asked for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Fact {
    Variable(Variable),
    KubeVersion,
    ApiVersions,
    Setting(String),
}

pub(crate) type Facts = BTreeSet<Fact>;

impl Fact {
    /// Everything that a render of `job` could have asked for.
    pub fn all(job: &Job) -> Facts {
        let settings = visible_settings(&job.settings).into_keys().map(Self::Setting);
        Variable::all().map(Self::Variable).chain([Self::KubeVersion, Self::ApiVersions]).chain(settings).collect()
    }

    pub fn changes_with_each_commit(&self) -> bool {
        matches!(self, Self::Variable(Variable::Revision | Variable::ShortRevision | Variable::ShortRevision8))
    }

    /// The question and `job`'s answer to it, to be hashed.
    fn parts<'a>(&'a self, job: &'a Job) -> impl Iterator<Item = &'a [u8]> {
        let (question, answer) = match self {
            Self::Variable(variable) => (variable.name(), Some(variable.value(job).as_bytes())),
            Self::KubeVersion => ("kubeVersion", Some(job.cluster.kube_version.as_bytes())),
            Self::ApiVersions => ("apiVersions", Some(&job.cluster.api_versions.digest[..])),
            Self::Setting(key) => (key.as_str(), job.settings.get(key).map(String::as_bytes)),
        };
        [question.as_bytes()].into_iter().chain(answer).chain([&b"\0"[..]])
    }
}

/// Equal for two jobs when they answer `facts` alike.
pub(crate) fn answers<'a>(facts: impl IntoIterator<Item = &'a Fact>, job: &'a Job) -> ContentId {
    ContentId::of(facts.into_iter().flat_map(|fact| fact.parts(job)))
}

/// The rest of `argocd-cm` can hold credentials, so it never reaches a renderer.
pub(crate) fn is_visible_setting(key: &str) -> bool {
    ["helm.", "kustomize.", "jsonnet."].iter().any(|prefix| key.starts_with(prefix))
}

pub(crate) fn visible_settings(settings: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    settings
        .iter()
        .filter(|(key, _)| is_visible_setting(key))
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}
