//! A profile on a cluster, in the terms of the Application that the planner and the applier know.

use std::collections::BTreeSet;

use serde_json::json;
use tiphys_model::names::{condition, finalizer};
use tiphys_model::{
    AnyObject, AppProject, Application, ApplicationSpec, Automated, Backoff, HealthStatus, IgnoreDifferences,
    ObjectKey, Phase, Retry, SyncCode,
};

use crate::bundle::DEFAULT_NAMESPACE;
use crate::status::State;
use crate::{PairId, SyncMode};

/// No AppProject can have this name.
pub const PROJECT: &str = "<profiles>";

/// Whoever may write a profile has the cluster's own credentials at their disposal.
pub fn project() -> AppProject {
    let spec = json!({
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    });
    serde_json::from_value(json!({"metadata": {"name": PROJECT}, "spec": spec})).unwrap_or_default()
}

/// `mode` is `None` where nothing may be applied.
pub fn spec(mode: Option<SyncMode>, ignored: Vec<IgnoreDifferences>) -> ApplicationSpec {
    let mut spec =
        ApplicationSpec { project: PROJECT.into(), ignore_differences: ignored, ..ApplicationSpec::default() };
    spec.destination.namespace = DEFAULT_NAMESPACE.into();
    let (policy, self_heal) = (&mut spec.sync_policy, mode == Some(SyncMode::DriftDetection));
    // An empty profile is caught before it gets here.
    policy.automated = mode.map(|_| Automated { enabled: None, prune: true, self_heal, allow_empty: true });
    policy.sync_options = vec!["RespectIgnoreDifferences=true".into()];
    let backoff = Backoff { duration: "2s".into(), factor: Some(2), max_duration: "1m".into() };
    policy.retry = Some(Retry { limit: -1, backoff: Some(backoff), refresh: true });
    spec
}

/// The Application as it was stored, or a new one.
pub fn restore(pair: &PairId, stored: Option<&AnyObject>) -> Application {
    let read = |stored: &AnyObject| serde_json::from_value::<Application>(stored.0.clone().into()).ok();
    let mut app = stored.and_then(read).unwrap_or_default();
    app.metadata.name = pair.delivery_name();
    app.metadata.uid = pair.delivery_name();
    if !app.metadata.finalizers.iter().any(|name| name == finalizer::CASCADE) {
        app.metadata.finalizers.push(finalizer::CASCADE.into());
    }
    app
}

/// What a restart needs of it.
pub fn store(app: &Application) -> Option<AnyObject> {
    let mut status = app.status.clone();
    (status.history, status.summary, status.reconciled_at) = Default::default();
    status.sync.compared_to.iter_mut().for_each(|compared| compared.ignore_differences.clear());
    // Health moves far more often than anything that must be remembered.
    status.health = Default::default();
    status.resources.iter_mut().for_each(|resource| resource.health = None);
    let mut stored = json!({"metadata": {"finalizers": app.metadata.finalizers}, "status": status});
    if let Some(operation) = &app.operation {
        stored["operation"] = json!(operation);
    }
    serde_json::from_value(stored).ok()
}

/// The objects that it wanted when it last looked.
pub fn inventory(app: &Application) -> BTreeSet<ObjectKey> {
    let wanted = app.status.resources.iter().filter(|resource| !resource.requires_pruning);
    wanted.map(|resource| resource.key()).collect()
}

/// How far the delivery of `revision` has come, and what there is to say. Drift does not undo `Provisioned`.
pub fn progress(app: &Application, revision: &str, awaits_health: bool) -> (State, String) {
    let status = &app.status;
    let is_bad = |it: &&tiphys_model::Condition| it.is_error() || it.kind == condition::SHARED_RESOURCE;
    if status.sync.revision != revision {
        let problem = status.conditions.iter().find(|it| it.is_error());
        return problem.map_or((State::Provisioning, String::new()), |it| (State::Failed, it.message.clone()));
    }
    let operation = status.operation_state.as_deref();
    if let Some(running) = operation.filter(|state| !state.phase.is_final()) {
        return (if running.retry_count > 0 { State::Failed } else { State::Provisioning }, running.message.clone());
    }
    if let Some(problem) = status.conditions.iter().find(is_bad) {
        return (State::Failed, problem.message.clone());
    }
    let has_synced = operation.is_some_and(|state| {
        state.phase == Phase::Succeeded && state.sync_result.as_ref().is_some_and(|it| it.all_revisions() == [revision])
    });
    let mut wanted = status.resources.iter().filter(|resource| !resource.hook && !resource.requires_pruning);
    match () {
        _ if !has_synced && !wanted.all(|resource| resource.status == Some(SyncCode::Synced)) => {
            (State::Provisioning, String::new())
        }
        _ if awaits_health && status.health.status != Some(HealthStatus::Healthy) => {
            (State::Provisioning, "waiting for its objects to be healthy".into())
        }
        _ => (State::Provisioned, String::new()),
    }
}
