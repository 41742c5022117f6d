//! A fleet as data: its Applications, where each goes, what it wants there, and what is wrong.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;
use tiphys_cluster::Registration;
use tiphys_controller::Setup;
use tiphys_fleet::{Expansion, Recipe};
use tiphys_model::names::{GROUP, IN_CLUSTER_SERVER};
use tiphys_model::{Application, Destination, Manifest, Metadata, ObjectKey};
use tiphys_plan::{ClusterIdentity, Desired};
use tiphys_render::Rendered;

use crate::clusters::Facts;

/// The name in an Application's marks, or the like for a set.
pub(crate) type Name = Arc<str>;

pub struct Fleet {
    pub findings: Vec<Finding>,
    pub(crate) control_namespace: String,
    pub(crate) root: Option<Arc<Rendered>>,
    pub(crate) members: BTreeMap<Name, Member>,
    pub(crate) sets: BTreeMap<Name, Set>,
    /// Those whose Applications are not all known.
    pub(crate) gaps: BTreeSet<Parent>,
    pub(crate) setup: Arc<Setup>,
    /// The servers whose cluster Secrets are among the objects.
    pub(crate) declared_servers: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Parent {
    /// The path that the command was given.
    Root,
    Application(Name),
    Set(Name),
}

pub(crate) struct Definition {
    pub app: Application,
    pub unsupported: Option<String>,
    /// `file:line`, or a set's element.
    pub origin: String,
}

/// Where an Application or a set comes from.
#[derive(Clone)]
pub(crate) struct Descent {
    /// Through which it was first reached. Following these always ends at the root.
    pub parent: Parent,
    /// What would delete it: its parent, or whatever else takes over one that the root defines.
    pub manager: Parent,
}

/// One Application.
pub(crate) struct Member {
    pub definition: Arc<Definition>,
    pub descent: Descent,
    pub site: Site,
    pub facts: Option<Arc<Facts>>,
    /// One for each source that has objects. `None` if any failed.
    pub renders: Option<Vec<Arc<Rendered>>>,
    pub desired: Option<Arc<Desired>>,
}

pub(crate) struct Set {
    pub metadata: Metadata,
    pub descent: Descent,
    pub expanded: Option<(Arc<Recipe>, Expansion)>,
}

#[derive(Clone)]
pub(crate) struct Site {
    /// Of a cluster that is not registered, only the half that the destination gives.
    pub identity: ClusterIdentity,
    pub registration: Option<Arc<Registration>>,
}

impl Site {
    pub fn unregistered(destination: &Destination) -> Self {
        let (server, name) = (destination.server.trim_end_matches('/').into(), destination.name.clone());
        Self { identity: ClusterIdentity { server, name, project: String::new() }, registration: None }
    }

    /// Tells clusters apart.
    pub fn id(&self) -> &str {
        if self.identity.server.is_empty() { &self.identity.name } else { &self.identity.server }
    }

    /// What people call it.
    pub fn label(&self) -> String {
        let ClusterIdentity { name, server, .. } = &self.identity;
        match name.as_str() {
            "" if self.is_hub() => tiphys_model::names::IN_CLUSTER_NAME.into(),
            "" => url::Url::parse(server).ok().and_then(|url| Some(url.host_str()?.into())).unwrap_or(server.clone()),
            _ => name.clone(),
        }
    }

    pub fn is_hub(&self) -> bool {
        self.identity.server == IN_CLUSTER_SERVER
    }
}

impl Member {
    pub fn app(&self) -> &Application {
        &self.definition.app
    }

    /// A profile on a cluster, which no Application on the hub stands for.
    pub fn is_addon(&self) -> bool {
        self.app().spec.project == tiphys_addons::delivery::PROJECT
    }

    pub fn manifests(&self) -> impl Iterator<Item = &Manifest> + Clone {
        self.renders.iter().flatten().flat_map(|rendered| &rendered.manifests)
    }
}

pub(crate) fn key_of(kind: &str, metadata: &Metadata) -> ObjectKey {
    ObjectKey::new(GROUP, kind, &metadata.namespace, &metadata.name)
}

impl Fleet {
    pub fn applications(&self) -> usize {
        self.members.len()
    }

    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|finding| finding.level == Level::Error)
    }

    /// Whether every Application and all its objects are known.
    pub fn is_whole(&self) -> bool {
        self.gaps.is_empty() && self.members.values().all(|member| member.desired.is_some())
    }

    pub(crate) fn descent_of(&self, parent: &Parent) -> Option<&Descent> {
        match parent {
            Parent::Root => None,
            Parent::Application(name) => self.members.get(name).map(|member| &member.descent),
            Parent::Set(name) => self.sets.get(name).map(|set| &set.descent),
        }
    }

    /// The parent, its parent, and so on to the root.
    pub(crate) fn ancestors<'a>(&'a self, of: &'a Descent) -> impl Iterator<Item = &'a Parent> {
        std::iter::successors(Some(&of.parent), |parent| self.descent_of(parent).map(|descent| &descent.parent))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Level {
    Error,
    /// It cannot be known from here.
    Unknown,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    pub level: Level,
    pub message: String,
    /// The Applications or sets that it is about.
    pub subjects: Vec<String>,
}

impl Finding {
    pub(crate) fn new(level: Level, subject: &str, message: impl ToString) -> Self {
        Self { level, message: message.to_string(), subjects: vec![subject.into()] }
    }

    pub(crate) fn general(level: Level, message: impl ToString) -> Self {
        Self { level, message: message.to_string(), subjects: Vec::new() }
    }

    /// Errors first, and each message once.
    pub(crate) fn merge(mut findings: Vec<Self>) -> Vec<Self> {
        findings.sort();
        findings.dedup();
        findings.dedup_by(|later, first| {
            let is_same = (later.level, &later.message) == (first.level, &first.message);
            if is_same {
                first.subjects.append(&mut later.subjects);
            }
            is_same
        });
        for finding in &mut findings {
            finding.subjects.sort();
            finding.subjects.dedup();
        }
        findings
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let about = tiphys_plan::report::first_few(&self.subjects, ", ");
        let (level, colon) = (format!("{:?}", self.level).to_lowercase(), if about.is_empty() { "" } else { ": " });
        write!(f, "{level}: {}{colon}{}", crate::printable(&about), crate::printable(&self.message))
    }
}
