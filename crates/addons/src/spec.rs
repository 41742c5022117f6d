//! What users write. A field that is not here is refused by name.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tiphys_model::{AnyObject, IntOrString, KustomizeTarget, Strings, unmodelled_fields};

use crate::data;

data! {
    struct ProfileSpec {
        optional {
            /// A string such as env=prod, or matchLabels and matchExpressions. An empty one selects nothing.
            cluster_selector: Option<AnyObject>,
            cluster_refs: Vec<Reference>,
            /// Continuous (the default), ContinuousWithDriftDetection, OneTime or DryRun.
            sync_mode: String,
            /// WithdrawPolicies (the default) or LeavePolicies.
            stop_matching_behavior: String,
            depends_on: Vec<String>,
            /// The lower one wins an object that two profiles want. 100 by default.
            tier: Option<i64>,
            continue_on_conflict: bool,
            /// How many clusters are updated at a time: a number or a percentage.
            max_update: Option<IntOrString>,
            template_resource_refs: Vec<TemplateResource>,
            policy_refs: Vec<PolicyRef>,
            helm_charts: Vec<HelmChart>,
            kustomization_refs: Vec<KustomizationRef>,
            patches: Vec<Patch>,
            drift_exclusions: Vec<DriftExclusion>,
            validate_healths: Vec<HealthCheck>,
        }
    }

    struct Reference {
        optional { api_version: String, kind: String, namespace: String, name: String }
    }

    struct TemplateResource {
        required { resource: Reference, identifier: String }
        optional { optional: bool, ignore_status_changes: bool }
    }

    struct PolicyRef {
        optional {
            kind: String,
            namespace: String,
            name: String,
            path: String,
            deployment_type: String,
            optional: bool,
            tier: Option<i64>,
            skip_namespace_creation: bool,
            force: bool,
        }
    }

    struct KustomizationRef {
        required { kind: String, name: String }
        optional {
            namespace: String,
            path: String,
            components: Vec<String>,
            target_namespace: String,
            deployment_type: String,
            optional: bool,
            tier: Option<i64>,
            skip_namespace_creation: bool,
            force: bool,
            values: Strings,
            values_from: Vec<ValuesFrom>,
        }
    }

    struct ValuesFrom {
        required { kind: String, name: String }
        optional { namespace: String, optional: bool }
    }

    struct HelmChart {
        required {
            #[serde(rename = "repositoryURL")]
            repository_url: String,
            release_name: String,
            release_namespace: String,
        }
        optional {
            repository_name: String,
            chart_name: String,
            chart_version: String,
            values: String,
            values_from: Vec<ValuesFrom>,
            /// Install (the default) or Uninstall.
            helm_chart_action: String,
            options: HelmOptions,
        }
    }

    struct HelmOptions {
        optional {
            #[serde(rename = "skipCRDs")]
            skip_crds: bool,
            skip_schema_validation: bool,
            disable_hooks: bool,
            /// The profile is Provisioned only once its objects are healthy.
            wait: bool,
            /// Missing dependencies are always fetched.
            dependency_update: bool,
            install_options: InstallOptions,
            upgrade_options: UpgradeOptions,
        }
    }

    struct InstallOptions {
        optional {
            create_namespace: Option<bool>,
            /// Has no effect, since no release is stored.
            replace: Option<bool>,
        }
    }

    struct UpgradeOptions {
        optional {
            /// Has no effect, since no release is stored.
            max_history: i64,
            /// CRDs are always kept up to date.
            #[serde(rename = "upgradeCRDs")]
            upgrade_crds: bool,
        }
    }

    struct Patch {
        required { patch: String }
        optional { target: Option<KustomizeTarget> }
    }

    struct DriftExclusion {
        required { paths: Vec<String> }
        optional { target: KustomizeTarget }
    }

    struct HealthCheck {
        required { name: String }
        optional {
            #[serde(rename = "featureID")]
            feature_id: String,
            group: String,
            version: String,
            kind: String,
            namespace: String,
            label_filters: Vec<LabelFilter>,
            /// Lua that defines evaluate(), which reads obj and returns a table with healthy and message.
            script: String,
        }
    }

    struct LabelFilter {
        required { key: String, operation: String }
        optional { value: String }
    }

    struct JsonnetSourceSpec {
        required {
            /// ConfigMap, Secret, GitRepository, OCIRepository or Bucket.
            kind: String,
            name: String,
        }
        optional {
            /// The JsonnetSource's own by default.
            namespace: String,
            /// The file to evaluate.
            path: String,
            /// Text for std.extVar.
            variables: Strings,
        }
    }

    struct SveltosClusterSpec {
        optional {
            /// The Secret that holds the kubeconfig. NAME-sveltos-kubeconfig by default.
            kubeconfig_name: String,
            kubeconfig_key_name: String,
            paused: bool,
            /// For templates to read.
            data: Strings,
            consecutive_failure_threshold: Option<u32>,
        }
    }
}

/// Reads a spec, and refuses what it says beyond `T`.
pub(crate) fn read<T: Default + DeserializeOwned + Serialize>(written: &Value) -> Result<T, String> {
    let spec: Option<T> = serde_path_to_error::deserialize(written)
        .map_err(|error| format!("spec.{}: {}", error.path(), error.inner()))?;
    let spec = spec.unwrap_or_default();
    match unmodelled_fields("spec", written, &serde_json::to_value(&spec).unwrap_or_default()).join(", ") {
        unknown if unknown.is_empty() => Ok(spec),
        unknown => Err(format!("{unknown}: not supported")),
    }
}

/// An empty word stands for the default.
pub(crate) fn one_of(field: &str, word: &str, allowed: &[&str]) -> Result<(), String> {
    if word.is_empty() || allowed.contains(&word) {
        return Ok(());
    }
    Err(format!("{field}: {word} is not supported; write {}", allowed.join(" or ")))
}
