//! What the controller reports in an Application.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    AnyObject, Destination, HealthStatus, IgnoreDifferences, Initiator, KindId, NamespaceMetadata, ObjectKey,
    Operation, Source, SourceType, SyncRequest, Time, one_or_many,
};

macro_rules! words {
    ($(enum $name:ident { $($word:ident),* ; $other:ident })*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        pub enum $name {
            $($word,)*
            #[default]
            #[serde(other)]
            $other,
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&format!("{self:?}"))
            }
        }
    )*};
}

words! {
    enum SyncCode { Synced, OutOfSync; Unknown }
    enum Phase { Running, Terminating, Succeeded, Failed; Error }
    enum ResultCode { Synced, Pruned, PruneSkipped; SyncFailed }
    enum Stage { PreDelete, PreSync, Sync, PostSync, SyncFail, PostDelete; Skip }
}

impl Phase {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Running | Self::Terminating)
    }
}

data! {
    struct ApplicationStatus {
        optional {
            sync: SyncStatus,
            health: HealthReport,
            conditions: Vec<Condition>,
            resources: Vec<ResourceStatus>,
            operation_state: Option<Box<OperationState>>,
            history: Vec<HistoryEntry>,
            summary: Summary,
            source_type: Option<SourceType>,
            source_types: Vec<SourceType>,
            reconciled_at: Option<Time>,
            observed_at: Option<Time>,
            controller_namespace: String,
            resource_health_source: String,
            source_hydrator: Option<AnyObject>,
        }
    }

    struct SyncStatus {
        required { status: SyncCode }
        optional { revision: String, revisions: Vec<String>, compared_to: Option<ComparedTo> }
    }

    struct ComparedTo {
        required { destination: Destination }
        optional { source: Option<Source>, sources: Vec<Source>, ignore_differences: Vec<IgnoreDifferences> }
    }

    struct HealthReport {
        optional { status: Option<HealthStatus>, message: String, last_transition_time: Option<Time> }
    }

    struct Condition {
        required {
            #[serde(rename = "type")]
            kind: String,
            message: String,
        }
        optional { last_transition_time: Option<Time> }
    }

    struct ResourceStatus {
        optional {
            group: String,
            version: String,
            kind: String,
            namespace: String,
            name: String,
            status: Option<SyncCode>,
            health: Option<HealthReport>,
            hook: bool,
            requires_pruning: bool,
            requires_deletion_confirmation: bool,
            sync_wave: i64,
        }
    }

    struct OperationState {
        required { operation: Operation, phase: Phase, started_at: Time }
        optional { message: String, finished_at: Option<Time>, retry_count: i64, sync_result: Option<SyncResult> }
    }

    struct SyncResult {
        required { revision: String }
        optional {
            revisions: Vec<String>,
            source: Option<Source>,
            sources: Vec<Source>,
            resources: Vec<ResourceResult>,
            managed_namespace_metadata: Option<NamespaceMetadata>,
        }
    }

    struct ResourceResult {
        required { group: String, version: String, kind: String, namespace: String, name: String }
        optional {
            status: Option<ResultCode>,
            message: String,
            hook_type: Option<Stage>,
            hook_phase: Option<Phase>,
            sync_phase: Option<Stage>,
            images: Vec<String>,
        }
    }

    struct HistoryEntry {
        required { id: i64, deployed_at: Time }
        optional {
            deploy_started_at: Option<Time>,
            initiated_by: Initiator,
            revision: String,
            revisions: Vec<String>,
            source: Option<Source>,
            sources: Vec<Source>,
        }
    }

    struct Summary {
        optional {
            #[serde(rename = "externalURLs")]
            external_urls: Vec<String>,
            images: Vec<String>,
        }
    }
}

macro_rules! with_revisions {
    ($($name:ident),*) => {$(
        impl $name {
            /// One revision for each source.
            pub fn all_revisions(&self) -> &[String] {
                one_or_many(Some(&self.revision).filter(|revision| !revision.is_empty()), &self.revisions)
            }
        }
    )*};
}
with_revisions!(SyncStatus, SyncResult, HistoryEntry, SyncRequest);

macro_rules! with_sources {
    ($($name:ident),*) => {$(
        impl $name {
            pub fn all_sources(&self) -> &[Source] {
                one_or_many(self.source.as_ref(), &self.sources)
            }
        }
    )*};
}
with_sources!(ComparedTo, SyncResult, HistoryEntry, SyncRequest);

macro_rules! with_identity {
    ($($name:ident),*) => {$(
        impl $name {
            pub fn key(&self) -> ObjectKey {
                ObjectKey::new(&self.group, &self.kind, &self.namespace, &self.name)
            }

            pub fn kind_id(&self) -> KindId {
                KindId { group: self.group.clone(), version: self.version.clone(), kind: self.kind.clone() }
            }
        }
    )*};
}
with_identity!(ResourceStatus, ResourceResult);

impl Condition {
    pub fn new(kind: &str, message: impl Into<String>) -> Self {
        Self { kind: kind.into(), message: message.into(), last_transition_time: None }
    }

    pub fn is_error(&self) -> bool {
        self.kind.ends_with("Error")
    }
}
