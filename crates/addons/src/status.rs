//! What the controller reports.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tiphys_model::{AnyObject, Metadata, Time};

use crate::spec::Reference;
use crate::{ClusterId, ClusterKind, PairId, ProfileId, data};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum State {
    #[default]
    Provisioning,
    Provisioned,
    Failed,
    // By the guard against mass withdrawal.
    Held,
    Removing,
    DryRun,
}

data! {
    /// One profile on one cluster.
    struct ClusterSummary {
        required { metadata: Metadata, spec: SummarySpec }
        optional { status: SummaryStatus }
    }

    struct SummarySpec {
        required {
            profile_kind: String,
            profile_name: String,
            cluster_type: ClusterKind,
            cluster_namespace: String,
            cluster_name: String,
        }
    }

    struct SummaryStatus {
        required { state: State }
        optional {
            /// What it waits for, or why it failed.
            message: String,
            /// It holds one of the turns that maxUpdate allows.
            updating: bool,
            /// The state, for each of Resources, Helm and Kustomize that the profile uses.
            feature_summaries: Vec<FeatureSummary>,
            provisioned: Option<Provision>,
            /// What a DryRun profile would do.
            changes: Vec<String>,
            /// The inventory and the running sync, in the form of an Application's.
            delivery: Option<AnyObject>,
        }
    }

    struct FeatureSummary {
        required {
            #[serde(rename = "featureID")]
            feature_id: String,
            status: State,
        }
        optional { hash: String, failure_message: String, last_applied_time: Option<Time> }
    }

    /// What was last delivered in full.
    struct Provision {
        required { revision: String, profile_generation: i64, time: Time }
        optional { resources: Vec<DeployedResource>, charts: Vec<DeployedChart> }
    }

    struct DeployedResource {
        required { kind: String, name: String }
        optional { group: String, namespace: String }
    }

    struct DeployedChart {
        required { release_name: String, namespace: String, chart_version: String }
    }

    struct ProfileStatus {
        optional {
            matching_clusters: Vec<Reference>,
            updating_clusters: Clusters,
            updated_clusters: Clusters,
            failed_clusters: Vec<Reference>,
            failure_message: String,
        }
    }

    struct Clusters {
        optional { clusters: Vec<Reference> }
    }

    struct JsonnetSourceStatus {
        optional { resources: String, failure_message: String }
    }

    struct SveltosClusterStatus {
        optional {
            /// It has answered at least once.
            ready: bool,
            version: String,
            /// Healthy or Down.
            connection_status: String,
            failure_message: String,
        }
    }
}

impl ClusterSummary {
    /// A summary speaks only of its own namespace, whatever its spec says.
    pub fn pair(&self) -> PairId {
        let (spec, home) = (&self.spec, &self.metadata.namespace);
        let namespace = if spec.profile_kind == "Profile" { home.clone() } else { String::new() };
        PairId {
            profile: ProfileId { namespace, name: spec.profile_name.clone() },
            cluster: ClusterId { namespace: home.clone(), name: spec.cluster_name.clone(), kind: spec.cluster_type },
        }
    }
}

impl SummaryStatus {
    /// Repeats the state in the form that Sveltos's users wait on.
    pub fn summarize(&mut self, features: &[&str]) {
        let summary = |feature: &&str| FeatureSummary {
            feature_id: feature.to_string(),
            status: self.state,
            hash: self.provisioned.as_ref().map(|done| done.revision.clone()).unwrap_or_default(),
            failure_message: if self.state == State::Failed { self.message.clone() } else { String::new() },
            last_applied_time: self.provisioned.as_ref().map(|done| done.time),
        };
        self.feature_summaries = features.iter().map(summary).collect();
    }
}

impl ProfileStatus {
    pub const FIELDS: &[&str] =
        &["matchingClusters", "updatingClusters", "updatedClusters", "failedClusters", "failureMessage"];
}
