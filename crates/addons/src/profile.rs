//! A ClusterProfile or Profile, checked and ready to use.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;
use tiphys_model::{IntOrString, LabelSelector, Metadata};

use crate::spec::{self, ProfileSpec, one_of};
use crate::{Cluster, ClusterKind, names};

pub(crate) const DEFAULT_TIER: i64 = 100;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProfileId {
    /// Empty for a ClusterProfile.
    pub namespace: String,
    pub name: String,
}

impl ProfileId {
    pub fn kind(&self) -> &'static str {
        if self.namespace.is_empty() { "ClusterProfile" } else { "Profile" }
    }
}

impl fmt::Display for ProfileId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind(), self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyncMode {
    OneTime,
    Continuous,
    DriftDetection,
    DryRun,
}

pub struct Profile {
    pub id: ProfileId,
    pub metadata: Metadata,
    pub generation: i64,
    /// Known even where the rest cannot be read. Any doubt leaves the objects in place.
    pub withdraws: bool,
    pub rules: Result<Rules, String>,
}

pub struct Rules {
    pub spec: ProfileSpec,
    pub mode: SyncMode,
    selector: LabelSelector,
    turns: Turns,
}

#[derive(Clone, Copy)]
enum Turns {
    Count(usize),
    Percent(usize),
}

/// Equal while nothing but the status changes.
impl PartialEq for Profile {
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (&self.metadata, &other.metadata);
        (self.generation, &a.uid, &a.annotations, &a.finalizers, a.deletion_timestamp)
            == (other.generation, &b.uid, &b.annotations, &b.finalizers, b.deletion_timestamp)
    }
}

impl Profile {
    /// `object` is a Profile if it has a namespace, and else a ClusterProfile.
    pub fn read(object: &Value) -> Option<Self> {
        let metadata = Metadata::deserialize(&object["metadata"]).ok()?;
        let behaviour = &object["spec"]["stopMatchingBehavior"];
        Some(Self {
            id: ProfileId { namespace: metadata.namespace.clone(), name: metadata.name.clone() },
            generation: object["metadata"]["generation"].as_i64().unwrap_or_default(),
            withdraws: (behaviour.is_null() || behaviour == "WithdrawPolicies")
                && object["spec"]["syncMode"] != "DryRun",
            rules: Rules::new(object["spec"].clone()),
            metadata,
        })
    }

    pub fn is_deleted(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub fn is_paused(&self) -> bool {
        self.metadata.annotations.contains_key(names::PAUSED)
    }

    pub fn allows(&self, annotation: &str) -> bool {
        self.metadata.annotations.get(annotation).is_some_and(|value| value == "true")
    }

    pub fn tier(&self) -> i64 {
        self.rules.as_ref().ok().and_then(|rules| rules.spec.tier).unwrap_or(DEFAULT_TIER)
    }

    pub(crate) fn prerequisites(&self) -> impl Iterator<Item = ProfileId> {
        let names = self.rules.iter().flat_map(|rules| &rules.spec.depends_on);
        names.map(|name| ProfileId { namespace: self.id.namespace.clone(), name: name.clone() })
    }

    /// Whether its own selector or `clusterRefs` name the cluster.
    pub fn selects(&self, cluster: &Cluster) -> bool {
        let (Ok(rules), home, id) = (&self.rules, &self.id.namespace, &cluster.id) else { return false };
        if !home.is_empty() && (*home != id.namespace || id.kind == ClusterKind::ArgoCd) {
            return false;
        }
        let is_selected = !rules.selector.is_empty() && rules.selector.matches(&cluster.labels);
        let is_named = |named: &spec::Reference| {
            named.kind == id.kind.object_kind()
                && named.name == id.name
                && (!home.is_empty() || named.namespace == id.namespace)
        };
        // The hub has no labels unless it has a Secret, and a selector such as `env!=x` is not meant for it.
        (is_selected && cluster.is_selectable) || rules.spec.cluster_refs.iter().any(is_named)
    }

    /// Sveltos's names for the parts that it uses.
    pub fn features(&self) -> Vec<&'static str> {
        let Ok(Rules { spec, .. }) = &self.rules else { return Vec::new() };
        let counts = [
            ("Resources", spec.policy_refs.len()),
            ("Helm", spec.helm_charts.len()),
            ("Kustomize", spec.kustomization_refs.len()),
        ];
        counts.into_iter().filter(|(_, count)| *count > 0).map(|(feature, _)| feature).collect()
    }
}

impl Rules {
    fn new(mut written: Value) -> Result<Self, String> {
        let selector = match written.as_object_mut().and_then(|spec| spec.remove("clusterSelector")) {
            None | Some(Value::Null) => Ok(LabelSelector::default()),
            Some(Value::String(text)) => LabelSelector::parse(&text),
            Some(fields) => LabelSelector::deserialize(fields).map_err(|error| error.to_string()),
        };
        let selector = selector.map_err(|cause| format!("spec.clusterSelector: {cause}"))?;
        let spec: ProfileSpec = spec::read(&written)?;
        check(&spec)?;
        let mode = match spec.sync_mode.as_str() {
            "OneTime" => SyncMode::OneTime,
            "ContinuousWithDriftDetection" => SyncMode::DriftDetection,
            "DryRun" => SyncMode::DryRun,
            _ => SyncMode::Continuous,
        };
        let turns = match &spec.max_update {
            None => Some(Turns::Count(0)),
            Some(IntOrString::Int(count)) => usize::try_from(*count).ok().map(Turns::Count),
            Some(IntOrString::String(text)) => match text.strip_suffix('%') {
                Some(percent) => percent.parse().ok().filter(|percent| *percent <= 100).map(Turns::Percent),
                None => text.parse().ok().map(Turns::Count),
            },
        };
        let turns = turns.ok_or("spec.maxUpdate must be a number such as 2, or a percentage such as 30%")?;
        Ok(Self { spec, mode, selector, turns })
    }

    /// Whether it names anything that should yield objects.
    pub fn names_sources(&self) -> bool {
        let spec = &self.spec;
        !spec.policy_refs.is_empty()
            || !spec.kustomization_refs.is_empty()
            || spec.helm_charts.iter().any(|chart| chart.helm_chart_action != "Uninstall")
    }

    /// How many of so many clusters may be updated at a time. `None` for all.
    pub fn turns(&self, clusters: usize) -> Option<usize> {
        match self.turns {
            Turns::Count(0) | Turns::Percent(0) => None,
            Turns::Count(count) => Some(count),
            Turns::Percent(percent) => Some((clusters * percent).div_ceil(100)),
        }
    }
}

fn check(spec: &ProfileSpec) -> Result<(), String> {
    one_of("spec.syncMode", &spec.sync_mode, &["Continuous", "ContinuousWithDriftDetection", "OneTime", "DryRun"])?;
    one_of("spec.stopMatchingBehavior", &spec.stop_matching_behavior, &["WithdrawPolicies", "LeavePolicies"])?;
    if spec.tier.is_some_and(|tier| tier < 1) {
        return Err("spec.tier must be at least 1".into());
    }
    for named in &spec.cluster_refs {
        let kinds = ["SveltosCluster", "Cluster", "Secret"];
        one_of("spec.clusterRefs[].kind", if named.kind.is_empty() { "no kind" } else { &named.kind }, &kinds)?;
    }
    for policy in &spec.policy_refs {
        one_of("spec.policyRefs[].deploymentType", &policy.deployment_type, &["Remote"])?;
    }
    for kustomization in &spec.kustomization_refs {
        one_of("spec.kustomizationRefs[].deploymentType", &kustomization.deployment_type, &["Remote"])?;
    }
    for chart in &spec.helm_charts {
        one_of("spec.helmCharts[].helmChartAction", &chart.helm_chart_action, &["Install", "Uninstall"])?;
    }
    let identifiers: Vec<_> = spec.template_resource_refs.iter().map(|entry| &entry.identifier).collect();
    if let Some((_, repeated)) = identifiers.iter().enumerate().find(|(at, name)| identifiers[..*at].contains(name)) {
        return Err(format!("spec.templateResourceRefs: the identifier {repeated} is used twice"));
    }
    spec.validate_healths.iter().try_for_each(|check| check.label_selector().map(drop))
}
