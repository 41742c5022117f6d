//! When an Application syncs by itself.

use std::time::Duration;

use tiphys_model::{Application, Initiator, Operation, Phase, Retry, SelectedResource, SyncCode, SyncRequest};

use crate::{Action, Comparison, Entry, Owner, Plan, Request, SyncOptions};

const DEFAULT_RETRIES: i64 = 5;

/// What is known of the desired state that the Application has now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Familiarity {
    New,
    /// It has been in sync, so a difference is drift.
    Delivered,
    /// A sync to it has failed.
    Failed,
}

#[derive(Debug, PartialEq)]
pub enum Decision {
    Nothing,
    Sync(Operation),
    Heal(Operation),
    /// Why it will not.
    Refuse(String),
}

/// What the status alone says of these revisions: all that is known after a start.
pub fn familiarity(app: &Application, revisions: &[String]) -> Familiarity {
    let sources = app.spec.all_sources();
    let sync = &app.status.sync;
    let compared = sync.compared_to.as_ref();
    if compared.is_some_and(|compared| compared.destination != app.spec.destination) {
        return Familiarity::New;
    }
    if sync.status == SyncCode::Synced
        && sync.all_revisions() == revisions
        && compared.is_some_and(|c| c.all_sources() == sources)
    {
        return Familiarity::Delivered;
    }
    let attempt = app.status.operation_state.as_ref().filter(|state| {
        let result = state.sync_result.as_ref();
        !state.operation.sync.as_ref().is_some_and(|sync| sync.dry_run)
            && result.is_some_and(|result| result.all_revisions() == revisions && result.all_sources() == sources)
    });
    match attempt.map(|state| state.phase) {
        None => Familiarity::New,
        Some(Phase::Succeeded) => Familiarity::Delivered,
        Some(_) => Familiarity::Failed,
    }
}

pub fn decide(app: &Application, comparison: &Comparison, revisions: &[String], known: Familiarity) -> Decision {
    let Some(automated) = app.spec.automation().filter(|_| comparison.sync_code() == SyncCode::OutOfSync) else {
        return Decision::Nothing;
    };
    let policy = &app.spec.sync_policy;
    let selected = |key: &tiphys_model::ObjectKey| SelectedResource {
        group: key.group().into(),
        kind: key.kind().into(),
        namespace: key.namespace().into(),
        name: key.name().into(),
    };
    let mut request = Request {
        prune: automated.prune,
        automatic: true,
        options: SyncOptions::parse(policy.sync_options.iter().map(String::as_str)).0,
        ..Request::default()
    };
    if known == Familiarity::Delivered {
        let drifted = comparison.entries.iter().chain(&comparison.namespace).filter(|entry| entry.is_out_of_sync());
        // What was left to another Application is still to be delivered when that one lets go, healing or not.
        let is_foreign = |entry: &Entry| entry.live.as_ref().is_some_and(|live| matches!(live.owner, Owner::Other(_)));
        let due = drifted.filter(|entry| automated.self_heal || is_foreign(entry));
        request.selection = due.map(|entry| selected(&entry.key)).collect();
    }
    // A sync that could change nothing would run its hooks for nothing, again and again.
    let steps = Plan::sync(comparison, &request).steps;
    let useful = steps.iter().any(|step| match step.action {
        Action::Keep | Action::Skip(_) => false,
        Action::Prune(_) => step.live.as_ref().is_some_and(|live| !live.terminating),
        _ => true,
    });
    let shown_revisions = revisions.join(", ");
    let wants_nothing = comparison.entries.iter().all(|entry| entry.wanted.is_none() || entry.is_hook());
    if !useful || (known == Familiarity::Delivered && request.selection.is_empty()) {
        return Decision::Nothing;
    }
    if known == Familiarity::Failed {
        let cause = app.status.operation_state.as_ref().map_or("", |state| &state.message);
        return Decision::Refuse(format!("Failed last sync attempt to [{shown_revisions}]: {cause}"));
    }
    if wants_nothing && automated.prune && !automated.allow_empty && steps.iter().any(|step| step.wanted.is_none()) {
        return Decision::Refuse(format!(
            "Skipping sync attempt to [{shown_revisions}]: auto-sync will wipe out all resources. Set allowEmpty if that is meant"
        ));
    }

    let mut sync = SyncRequest {
        prune: automated.prune,
        sync_options: policy.sync_options.clone(),
        resources: request.selection,
        ..SyncRequest::default()
    };
    if app.spec.sources.is_empty() {
        sync.revision = revisions.first().cloned().unwrap_or_default();
        sync.source = app.spec.source.clone();
    } else {
        sync.revisions = revisions.into();
        sync.sources = app.spec.sources.clone();
    }
    let operation = Operation {
        sync: Some(sync),
        initiated_by: Initiator { automated: true, ..Initiator::default() },
        retry: policy.retry.clone().unwrap_or(Retry { limit: DEFAULT_RETRIES, ..Retry::default() }),
        info: Vec::new(),
    };
    if known == Familiarity::Delivered { Decision::Heal(operation) } else { Decision::Sync(operation) }
}

/// The pause before healing again, after so many heals in a row. It slows a fight with another controller.
pub fn heal_pause(heals: u32) -> Duration {
    match heals {
        0..2 => Duration::ZERO,
        _ => Duration::from_secs(2u64.saturating_pow(heals - 1).min(300)),
    }
}
