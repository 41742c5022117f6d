//! Where an Application's manifests come from, and how they are rendered.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{AnyObject, IntOrString, Strings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum SourceType {
    Directory,
    Helm,
    Kustomize,
    Plugin,
    // A source that only lends its files to others.
    #[serde(rename = "", other)]
    None,
}

data! {
    struct Source {
        required {
            /// A Git repository, Helm repository or OCI registry.
            #[serde(rename = "repoURL")]
            repo_url: String,
        }
        optional {
            /// A folder in the repository.
            path: String,
            /// A branch, tag, commit, chart version or version range. HEAD by default.
            target_revision: String,
            /// The chart's name, for a Helm repository.
            chart: String,
            /// Lets other sources read this one's files as $ref.
            #[serde(rename = "ref")]
            reference: String,
            name: String,
            directory: Option<DirectorySource>,
            helm: Option<Box<HelmSource>>,
            kustomize: Option<Box<KustomizeSource>>,
            plugin: Option<Box<PluginSource>>,
        }
    }

    struct DirectorySource {
        optional { recurse: bool, include: String, exclude: String, jsonnet: JsonnetSettings }
    }

    struct JsonnetSettings {
        optional { ext_vars: Vec<JsonnetVariable>, tlas: Vec<JsonnetVariable>, libs: Vec<String> }
    }

    struct JsonnetVariable {
        required { name: String, value: String }
        optional { code: bool }
    }

    struct HelmSource {
        optional {
            api_versions: Vec<String>,
            file_parameters: Vec<HelmFileParameter>,
            ignore_missing_value_files: bool,
            kube_version: String,
            namespace: String,
            parameters: Vec<HelmParameter>,
            pass_credentials: bool,
            release_name: String,
            skip_crds: bool,
            skip_schema_validation: bool,
            skip_tests: bool,
            value_files: Vec<String>,
            values: String,
            values_object: Option<AnyObject>,
            version: String,
        }
    }

    struct HelmParameter {
        optional { name: String, value: String, force_string: bool }
    }

    struct HelmFileParameter {
        optional { name: String, path: String }
    }

    struct KustomizeSource {
        optional {
            api_versions: Vec<String>,
            common_annotations: Strings,
            common_annotations_envsubst: bool,
            common_labels: Strings,
            components: Vec<String>,
            force_common_annotations: bool,
            force_common_labels: bool,
            ignore_missing_components: bool,
            images: Vec<String>,
            kube_version: String,
            label_include_templates: bool,
            label_without_selector: bool,
            name_prefix: String,
            name_suffix: String,
            namespace: String,
            patches: Vec<KustomizePatch>,
            replicas: Vec<KustomizeReplica>,
            version: String,
        }
    }

    struct KustomizePatch {
        optional { options: BTreeMap<String, bool>, patch: String, path: String, target: Option<KustomizeTarget> }
    }

    struct KustomizeTarget {
        optional {
            annotation_selector: String,
            group: String,
            kind: String,
            label_selector: String,
            name: String,
            namespace: String,
            version: String,
        }
    }

    struct KustomizeReplica {
        required { name: String, count: IntOrString }
    }

    struct PluginSource {
        optional { name: String, env: Vec<NamedValue>, parameters: Vec<PluginParameter> }
    }

    struct PluginParameter {
        optional { name: String, string: Option<String>, array: Option<Vec<String>>, map: Option<Strings> }
    }

    struct NamedValue {
        required { name: String, value: String }
    }
}

/// `url` as it may be shown, even if it is malformed.
pub fn redact_url(url: &str) -> String {
    let url = url.trim();
    let (scheme, rest) = url.find("://").map_or(("", url), |at| url.split_at(at + 3));
    // An `@` may also be part of the path. A password may hold a slash, but it follows a colon.
    let is_place = |user: &str| user.split_once('/').is_some_and(|(host, _)| !host.contains([':', '@']));
    let is_harmless =
        |user: &str| user == "git" || (is_place(user) && matches!(scheme, "" | "file://" | "http://" | "https://"));
    let rest = match rest.rsplit_once('@') {
        Some((user, place)) if !is_harmless(user) => place,
        _ => rest,
    };
    format!("{scheme}{}", rest.split_once('?').map_or(rest, |(place, _)| place))
}
