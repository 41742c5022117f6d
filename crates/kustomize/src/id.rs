//! What tells objects apart.

use std::fmt;

use smol_str::SmolStr;

/// Stands for the namespace of objects that have none. It is not a valid name, and patterns see it.
pub(crate) const CLUSTER: &str = "_non_namespaceable_";

/// Group, version and kind. As a filter, an empty part matches anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Gvk {
    pub group: SmolStr,
    pub version: SmolStr,
    pub kind: SmolStr,
}

impl Gvk {
    pub fn new(group: &str, version: &str, kind: &str) -> Self {
        Self { group: group.into(), version: version.into(), kind: kind.into() }
    }

    pub fn of(api_version: &str, kind: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self::new(group, version, kind)
    }

    /// The notation of our tables: `Kind`, `version/Kind` or `group/version/Kind`, where any part may be empty.
    pub fn from_table(text: &str) -> Self {
        let mut parts = text.rsplitn(3, '/');
        let mut next = || parts.next().unwrap_or("").into();
        Self { kind: next(), version: next(), group: next() }
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.to_string() } else { format!("{}/{}", self.group, self.version) }
    }

    pub fn selects(&self, other: &Self) -> bool {
        let part = |wanted: &SmolStr, given: &SmolStr| wanted.is_empty() || wanted == given;
        part(&self.kind, &other.kind) && part(&self.group, &other.group) && part(&self.version, &other.version)
    }

    /// Orders kinds of equal rank, with missing parts last.
    pub fn sort_text(&self) -> String {
        [or(&self.group, "~G"), or(&self.version, "~V"), or(&self.kind, "~K")].join("_")
    }
}

pub(crate) fn or<'a>(text: &'a str, if_empty: &'a str) -> &'a str {
    if text.is_empty() { if_empty } else { text }
}

/// Two objects with equal ids cannot be in one build.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Id {
    pub gvk: Gvk,
    pub name: SmolStr,
    /// The namespace in effect: `default` if none is written, and [`CLUSTER`] for a cluster-scoped kind.
    pub scope: SmolStr,
}

impl Id {
    pub fn is_cluster_scoped(&self) -> bool {
        self.scope == CLUSTER
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scope.as_str() {
            CLUSTER | "default" => write!(f, "{} {}", self.gvk.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.gvk.kind, self.name),
        }
    }
}
