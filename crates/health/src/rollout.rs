//! Argo Rollouts' `Rollout`, for the parts that take more than a table row.

use serde_json::Value;
use tiphys_model::Health;
use tiphys_model::HealthStatus::{Healthy, Progressing, Suspended};

use crate::object::Fields;
use crate::workloads::replicas_behind;

/// A Rollout that takes its template from a Deployment has that Deployment's generation to catch up with, too.
pub(crate) fn workload_unobserved(rollout: &Value) -> Option<Health> {
    let wanted: i64 = rollout.annotation("rollout.argoproj.io/workload-generation")?.parse().ok()?;
    (rollout.number("status.workloadObservedGeneration")? < wanted)
        .then(|| Health::new(Progressing, "Waiting for the operator to see the latest workload"))
}

/// For controllers that are too old to write `status.phase`.
pub(crate) fn progress(rollout: &Value) -> Option<Health> {
    let status = &rollout["status"];
    let newest = status["currentPodHash"].as_str()?;
    if rollout.is_true("spec.paused") || !status.list("pauseConditions").is_empty() {
        return Some(Health::new(Suspended, "The rollout is paused"));
    }
    let serving = ["blueGreen.activeSelector", "stableRS", "canary.stableRS"].map(|path| status.text(path));
    let is_promoted = serving.into_iter().find(|hash| !hash.is_empty()) == Some(newest);
    replicas_behind(rollout).or_else(|| {
        Some(if is_promoted {
            Health::new(Healthy, "")
        } else {
            Health::new(Progressing, "Waiting for the new version to be promoted")
        })
    })
}
