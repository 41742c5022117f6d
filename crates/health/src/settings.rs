//! Users' scripts, as `argocd-cm` holds them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use globset::{Glob, GlobMatcher};
use serde::Deserialize;

use crate::lua::{Libraries, Script};

/// The older form: one YAML map from `group/Kind`, which may hold wildcards, to its settings.
const BLOCK: &str = "resource.customizations";
const SCRIPT_PREFIX: &str = "resource.customizations.health.";
const LIBRARIES_PREFIX: &str = "resource.customizations.useOpenLibs.";

#[derive(Default, Deserialize)]
struct Customization {
    #[serde(rename = "health.lua")]
    source: Option<String>,
    #[serde(rename = "health.lua.useOpenLibs")]
    uses_open_libraries: Option<bool>,
}

#[derive(Default)]
pub(crate) struct Scripts {
    exact: HashMap<String, Script>,
    /// The longest pattern comes first, as the most specific.
    wildcards: Vec<(GlobMatcher, Script)>,
    pub problems: Vec<String>,
}

impl Scripts {
    pub fn from_settings(settings: &BTreeMap<String, String>) -> Self {
        let mut scripts = Self::default();
        for (target, customization) in read(settings, &mut scripts.problems) {
            let Some(source) = customization.source.filter(|source| !source.is_empty()) else { continue };
            let libraries =
                if customization.uses_open_libraries == Some(true) { Libraries::Open } else { Libraries::Basic };
            let script = Script::compile(&format!("health of {target}"), &source, libraries);
            scripts.problems.extend(script.syntax_error().map(str::to_owned));
            if !target.contains(['*', '?', '[', '{']) {
                scripts.exact.insert(target, script);
                continue;
            }
            match Glob::new(&target) {
                Ok(glob) => scripts.wildcards.push((glob.compile_matcher(), script)),
                Err(error) => scripts.problems.push(format!("{BLOCK}: {error}")),
            }
        }
        scripts.wildcards.sort_by_key(|(matcher, _)| Reverse(matcher.glob().glob().len()));
        scripts
    }

    pub fn find(&self, group: &str, kind: &str) -> Option<&Script> {
        if self.exact.is_empty() && self.wildcards.is_empty() {
            return None;
        }
        let target = if group.is_empty() { kind.to_owned() } else { format!("{group}/{kind}") };
        let by_wildcard = || self.wildcards.iter().find(|(glob, _)| glob.is_match(&target)).map(|(_, script)| script);
        self.exact.get(&target).or_else(by_wildcard)
    }
}

/// Both forms, by `group/Kind`. A key of its own overrides the block.
fn read(settings: &BTreeMap<String, String>, problems: &mut Vec<String>) -> BTreeMap<String, Customization> {
    let block = settings.get(BLOCK).map(|text| read_block(text)).transpose();
    let mut all = block.map_err(|cause| problems.push(format!("{BLOCK}: {cause}"))).ok().flatten().unwrap_or_default();
    for (key, value) in settings {
        if let Some(suffix) = key.strip_prefix(SCRIPT_PREFIX) {
            all.entry(target_of(suffix)).or_default().source = Some(value.clone());
        } else if let Some(suffix) = key.strip_prefix(LIBRARIES_PREFIX) {
            all.entry(target_of(suffix)).or_default().uses_open_libraries = match value.as_str() {
                "true" | "True" | "TRUE" | "t" | "T" | "1" => Some(true),
                "false" | "False" | "FALSE" | "f" | "F" | "0" => Some(false),
                _ => {
                    problems.push(format!("{key}: {value:?} is neither true nor false"));
                    None
                }
            };
        }
    }
    all
}

fn read_block(text: &str) -> Result<BTreeMap<String, Customization>, Box<dyn std::error::Error>> {
    let entries: Option<BTreeMap<String, Option<Customization>>> = serde_json::from_value(tiphys_yaml::parse(text)?)?;
    Ok(entries.into_iter().flatten().filter_map(|(target, entry)| Some((target, entry?))).collect())
}

/// A ConfigMap key can hold neither `/` nor `*`.
fn target_of(key_suffix: &str) -> String {
    if key_suffix == "all" { "*/*".to_owned() } else { key_suffix.replacen('_', "/", 1) }
}
