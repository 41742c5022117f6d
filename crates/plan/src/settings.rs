//! `argocd-cm`, compiled.

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tiphys_model::{IgnoreDifferences, ObjectExt, Strings, parse_duration};

use crate::{IgnoreRules, Pattern, Tracking};

const IGNORE_PREFIX: &str = "resource.customizations.ignoreDifferences.";

/// Settings that Tiphys does not implement, by key prefix, and whether going on without them could do harm.
const UNSUPPORTED: [(&str, &str, bool); 6] = [
    ("globalProjects", "global projects: copy their rules into each AppProject", true),
    ("configManagementPlugins", "config management plugins", false),
    ("resource.customizations.actions", "resource actions", false),
    ("kustomize.path.", "other versions of Kustomize", false),
    ("dex.config", "run Dex apart, and name it in oidc.config", false),
    ("extension.config", "proxy extensions", false),
];

#[derive(Debug)]
pub struct Settings {
    pub tracking: Tracking,
    pub ignore: IgnoreRules,
    pub impersonate: bool,
    pub in_cluster: bool,
    /// `None` when polling is off.
    pub poll: Option<Duration>,
    /// Annotations of Secrets whose values are secret too.
    pub sensitive_annotations: Vec<String>,
    /// Settings in use that have no effect here.
    pub unsupported: Vec<String>,
    exclusions: Vec<KindFilter>,
    inclusions: Vec<KindFilter>,
}

/// Patterns of groups, kinds and clusters. An empty list matches everything.
#[derive(Debug)]
struct KindFilter([Vec<Pattern>; 3]);

impl KindFilter {
    fn list(data: &Strings, key: &str) -> Result<Vec<Self>, String> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Written {
            api_groups: Vec<String>,
            kinds: Vec<String>,
            clusters: Vec<String>,
        }
        let compile = |w: &Written| {
            Ok(Self([Pattern::list(&w.api_groups)?, Pattern::list(&w.kinds)?, Pattern::list(&w.clusters)?]))
        };
        setting::<Vec<Written>>(data, key)?.iter().map(compile).collect()
    }

    fn admits(patterns: &[Pattern], text: &str) -> bool {
        patterns.is_empty() || Pattern::any_matches(patterns, text)
    }

    fn matches(&self, parts: [&str; 3]) -> bool {
        self.0.iter().zip(parts).all(|(patterns, part)| Self::admits(patterns, part))
    }
}

impl Settings {
    /// Fails on any setting that cannot be read: acting without an exclusion or an ignore rule could do harm.
    pub fn new(data: &Strings) -> Result<Self, String> {
        Self::compile(data).map_err(|cause| format!("argocd-cm: {cause}"))
    }

    fn compile(data: &Strings) -> Result<Self, String> {
        let text = |key| data.get(key).map_or("", |value: &String| value.trim());
        let mut unsupported = Vec::new();
        for (key, _) in data.iter().filter(|(_, value)| !value.trim().is_empty()) {
            if let Some((_, what, harmful)) = UNSUPPORTED.iter().find(|(prefix, ..)| key.starts_with(prefix)) {
                let message = format!("{key} is not supported ({what})");
                if *harmful {
                    return Err(message);
                }
                unsupported.push(message);
            }
        }
        let poll = match text("timeout.reconciliation") {
            "" => Duration::from_secs(120),
            given => parse_duration(given).map_err(|cause| format!("timeout.reconciliation: {cause}"))?,
        };
        let sensitive = text("resource.sensitive.mask.annotations").split(',').map(|name| name.trim().to_owned());
        Ok(Self {
            tracking: Tracking::new(data)?,
            ignore: IgnoreRules::new(&ignore_rules(data)?)?.with_aggregated_roles(
                setting::<Value>(data, "resource.compareoptions")?["ignoreAggregatedRoles"] == true,
            ),
            impersonate: text("application.sync.impersonation.enabled") == "true",
            in_cluster: text("cluster.inClusterEnabled") != "false",
            poll: (!poll.is_zero()).then_some(poll),
            sensitive_annotations: sensitive.collect(),
            unsupported,
            exclusions: KindFilter::list(data, "resource.exclusions")?,
            inclusions: KindFilter::list(data, "resource.inclusions")?,
        })
    }

    /// Whether a kind is neither applied, watched nor deleted on this cluster.
    pub fn excludes(&self, group: &str, kind: &str, server: &str) -> bool {
        let always = matches!(
            (group, kind),
            ("events.k8s.io" | "metrics.k8s.io", _) | ("", "Event") | ("coordination.k8s.io", "Lease")
        );
        let matches = |filter: &KindFilter| filter.matches([group, kind, server]);
        let has_inclusions = self.inclusions.iter().any(|filter| KindFilter::admits(&filter.0[2], server));
        always || self.exclusions.iter().any(matches) || (has_inclusions && !self.inclusions.iter().any(matches))
    }
}

fn from_yaml<T: DeserializeOwned + Default>(key: &str, text: &str) -> Result<T, String> {
    let value = tiphys_yaml::parse(text).map_err(|cause| format!("{key}: {cause}"))?;
    serde_json::from_value::<Option<T>>(value).map(Option::unwrap_or_default).map_err(|cause| format!("{key}: {cause}"))
}

fn setting<T: DeserializeOwned + Default>(data: &Strings, key: &str) -> Result<T, String> {
    from_yaml(key, data.get(key).map_or("", String::as_str))
}

/// The rules of the keys for one kind each, and of the older block that holds them all.
fn ignore_rules(data: &Strings) -> Result<Vec<IgnoreDifferences>, String> {
    let block: serde_json::Map<String, Value> = setting(data, "resource.customizations")?;
    let older = block.iter().map(|(kind, entry)| (kind.as_str(), '/', entry["ignoreDifferences"].text()));
    let newer = data.iter().filter_map(|(key, text)| Some((key.strip_prefix(IGNORE_PREFIX)?, '_', text.as_str())));
    let rules = older.chain(newer).map(|(name, separator, text)| {
        let (group, kind) = if name == "all" { ("*", "*") } else { name.split_once(separator).unwrap_or(("", name)) };
        let rule: IgnoreDifferences = from_yaml(&format!("ignoreDifferences of {name}"), text)?;
        Ok(IgnoreDifferences { group: group.into(), kind: kind.into(), ..rule })
    });
    rules.collect()
}
