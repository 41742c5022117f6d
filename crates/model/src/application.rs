//! What users write in an Application: its spec and its requested operation.

use crate::{AnyObject, ApplicationStatus, Metadata, NamedValue, Source, Strings};

data! {
    /// Delivers manifests from a repository to a cluster.
    struct Application {
        required { metadata: Metadata, spec: ApplicationSpec }
        optional {
            /// Set this to request a sync. It is removed when the sync ends.
            operation: Option<Box<Operation>>,
            status: ApplicationStatus,
        }
    }

    struct ApplicationSpec {
        required {
            /// The AppProject whose rules apply.
            project: String,
            destination: Destination,
        }
        optional {
            source: Option<Source>,
            /// Takes the place of source. Where two give the same object, the later one wins.
            sources: Vec<Source>,
            sync_policy: SyncPolicy,
            ignore_differences: Vec<IgnoreDifferences>,
            info: Vec<NamedValue>,
            /// How many past syncs the status keeps. 10 by default.
            revision_history_limit: Option<i64>,
            /// Stored, but refused by the controller.
            source_hydrator: Option<AnyObject>,
        }
    }

    /// A cluster, by server or by name, and the namespace for objects that name none.
    struct Destination {
        optional { server: String, name: String, namespace: String }
    }

    struct SyncPolicy {
        optional {
            automated: Option<Automated>,
            sync_options: Vec<String>,
            retry: Option<Retry>,
            managed_namespace_metadata: Option<NamespaceMetadata>,
        }
    }

    struct Automated {
        optional {
            enabled: Option<bool>,
            /// Delete objects that have left the source.
            prune: bool,
            /// Undo changes made in the cluster.
            self_heal: bool,
            /// Prune even when the source renders nothing.
            allow_empty: bool,
        }
    }

    struct Retry {
        optional {
            /// Negative for no limit.
            limit: i64,
            backoff: Option<Backoff>,
            /// Retry with the newest revision.
            refresh: bool,
        }
    }

    struct Backoff {
        optional { duration: String, factor: Option<i64>, max_duration: String }
    }

    struct NamespaceMetadata {
        optional { labels: Strings, annotations: Strings }
    }

    struct IgnoreDifferences {
        required { kind: String }
        optional {
            group: String,
            name: String,
            namespace: String,
            json_pointers: Vec<String>,
            jq_path_expressions: Vec<String>,
            managed_fields_managers: Vec<String>,
        }
    }

    struct Operation {
        optional { sync: Option<SyncRequest>, initiated_by: Initiator, info: Vec<NamedValue>, retry: Retry }
    }

    struct Initiator {
        optional { username: String, automated: bool }
    }

    struct SyncRequest {
        optional {
            revision: String,
            revisions: Vec<String>,
            source: Option<Source>,
            sources: Vec<Source>,
            prune: bool,
            dry_run: bool,
            /// Sync only these objects, without hooks.
            resources: Vec<SelectedResource>,
            manifests: Vec<String>,
            sync_options: Vec<String>,
            sync_strategy: Option<SyncStrategy>,
            auto_heal_attempts_count: i64,
        }
    }

    struct SelectedResource {
        required { kind: String, name: String }
        optional { group: String, namespace: String }
    }

    struct SyncStrategy {
        optional { apply: Option<Forcing>, hook: Option<Forcing> }
    }

    struct Forcing {
        optional { force: bool }
    }
}

/// The list that a pair of `source` and `sources` fields stands for.
pub fn one_or_many<'a, T>(one: Option<&'a T>, many: &'a [T]) -> &'a [T] {
    if many.is_empty() { one.map(std::slice::from_ref).unwrap_or_default() } else { many }
}

impl ApplicationSpec {
    pub fn all_sources(&self) -> &[Source] {
        one_or_many(self.source.as_ref(), &self.sources)
    }

    pub fn project_name(&self) -> &str {
        if self.project.is_empty() { "default" } else { &self.project }
    }

    /// The automation settings, if automation is on.
    pub fn automation(&self) -> Option<&Automated> {
        self.sync_policy.automated.as_ref().filter(|automated| automated.enabled != Some(false))
    }
}
