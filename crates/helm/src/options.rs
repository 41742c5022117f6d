//! What `helm template` takes as flags.

use tiphys_gotemplate::Limits;

use crate::{Error, Result, Values};

const LONGEST_RELEASE_NAME: usize = 53;
/// The version that Helm 3.19 assumes when there is no cluster.
const DEFAULT_KUBE_VERSION: &str = "1.34.0";

pub struct Options<'a> {
    pub release_name: String,
    pub namespace: String,
    /// Laid over the chart's own.
    pub values: Values,
    /// Empty for Helm's default.
    pub kube_version: String,
    /// Added to the API versions that Helm knows. Called only for a chart that looks at them.
    pub api_versions: &'a dyn Fn() -> Vec<String>,
    pub include_crds: bool,
    pub skip_tests: bool,
    pub skip_hooks: bool,
    pub skip_schema_validation: bool,
    /// Whether to fill in [`Object::generated`](crate::Object::generated), which takes further runs of the templates.
    pub find_generated: bool,
    /// For tools that read Helm's output by other YAML rules.
    pub keep_text: bool,
    pub limits: Limits,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            release_name: "release-name".into(),
            namespace: "default".into(),
            values: Values::default(),
            kube_version: String::new(),
            api_versions: &Vec::new,
            include_crds: false,
            skip_tests: false,
            skip_hooks: false,
            skip_schema_validation: false,
            find_generated: false,
            keep_text: false,
            limits: Limits::default(),
        }
    }
}

/// Two or more numbers. Whatever follows them, such as `-gke.1`, is dropped.
pub(crate) struct KubeVersion(Vec<u64>);

impl KubeVersion {
    /// As `v1.34.3`.
    pub fn text(&self) -> String {
        format!("v{}", self.0.iter().map(u64::to_string).collect::<Vec<_>>().join("."))
    }

    pub fn major_and_minor(&self) -> impl Iterator<Item = String> {
        self.0.iter().take(2).map(u64::to_string)
    }
}

impl Options<'_> {
    pub(crate) fn kube_version(&self) -> Result<KubeVersion> {
        let given = if self.kube_version.is_empty() { DEFAULT_KUBE_VERSION } else { self.kube_version.trim() };
        let text = given.strip_prefix('v').unwrap_or(given);
        let numbers = text.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
        match numbers.split('.').map_while(|number| number.parse().ok()).collect::<Vec<_>>() {
            numbers if numbers.len() >= 2 => Ok(KubeVersion(numbers)),
            _ => Err(Error::at(format!("Kubernetes version {given:?}"), "write it as 1.34 or 1.34.3")),
        }
    }

    pub(crate) fn check_release_name(&self) -> Result<()> {
        let is_label = |label: &str| {
            !label.is_empty()
                && label.trim_matches('-') == label
                && label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        };
        if self.release_name.len() <= LONGEST_RELEASE_NAME && self.release_name.split('.').all(is_label) {
            return Ok(());
        }
        let rule = format!("it must be at most {LONGEST_RELEASE_NAME} lower-case letters, digits, '-' and '.'");
        Err(Error::at(format!("release name {:?}", self.release_name), rule))
    }
}
