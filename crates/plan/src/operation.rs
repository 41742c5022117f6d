//! The life of an operation in an Application's status: its start, its retries and its history entry.

use std::time::Duration;

use tiphys_model::names::annotation::DELETION_APPROVED;
use tiphys_model::{
    Application, ApplicationStatus, HistoryEntry, Metadata, Operation, OperationState, Phase, Retry, Source,
    SyncRequest, SyncResult, Time, parse_duration,
};

use crate::{Request, SyncOptions};

const DEFAULT_HISTORY: usize = 10;

/// A new operation's state. It inherits nothing from the one before.
pub fn begin(operation: Operation, now: Time) -> OperationState {
    OperationState { operation, phase: Phase::Running, started_at: now, ..OperationState::default() }
}

fn sync_of(state: &OperationState) -> Option<&SyncRequest> {
    state.operation.sync.as_ref()
}

pub fn is_dry_run(state: &OperationState) -> bool {
    sync_of(state).is_some_and(|sync| sync.dry_run)
}

pub fn is_selective(state: &OperationState) -> bool {
    sync_of(state).is_some_and(|sync| !sync.resources.is_empty())
}

/// The sources that an operation syncs, each with the revision that it asks for or has settled on.
pub fn targets(app: &Application, state: &OperationState) -> Vec<(Source, String)> {
    let settled = state.sync_result.as_ref().filter(|result| !result.all_revisions().is_empty());
    let (sources, revisions) = match (settled, sync_of(state)) {
        (Some(result), _) => (result.all_sources(), result.all_revisions()),
        (None, Some(sync)) if state.retry_count == 0 || !state.operation.retry.refresh => {
            (sync.all_sources(), sync.all_revisions())
        }
        (None, _) => Default::default(),
    };
    let sources = if sources.is_empty() { app.spec.all_sources() } else { sources };
    let revision = |index: usize, source: &Source| {
        revisions.get(index).filter(|revision| !revision.is_empty()).unwrap_or(&source.target_revision).clone()
    };
    sources.iter().enumerate().map(|(index, source)| (source.clone(), revision(index, source))).collect()
}

/// An empty result that fixes the revisions for the rest of the operation.
pub fn settle(app: &Application, sources: Vec<Source>, revisions: Vec<String>) -> SyncResult {
    let managed_namespace_metadata = app.spec.sync_policy.managed_namespace_metadata.clone();
    let result = SyncResult { managed_namespace_metadata, ..SyncResult::default() };
    if app.spec.sources.is_empty() && sources.len() == 1 {
        SyncResult {
            revision: revisions.into_iter().next().unwrap_or_default(),
            source: sources.into_iter().next(),
            ..result
        }
    } else {
        SyncResult { sources, revisions, ..result }
    }
}

/// Whether someone has approved deletions at or after `since`. An older approval was for something else.
pub fn is_approved(metadata: &Metadata, since: Time) -> bool {
    metadata.annotations.get(DELETION_APPROVED).and_then(|text| text.parse().ok()).is_some_and(|at| Time(at) >= since)
}

/// The Application's own options, under those that an operation gives.
pub fn options(app: &Application, sync: Option<&SyncRequest>) -> SyncOptions {
    let parse = |entries: &[String]| SyncOptions::parse(entries.iter().map(String::as_str)).0;
    parse(sync.map_or(&[], |sync| &sync.sync_options)).over(parse(&app.spec.sync_policy.sync_options))
}

pub fn request(app: &Application, state: &OperationState) -> Request {
    let sync = sync_of(state);
    let strategy = sync.and_then(|sync| sync.sync_strategy.clone()).unwrap_or_default();
    let started = state.started_at.0.as_second();
    Request {
        prune: sync.is_some_and(|sync| sync.prune),
        force: strategy.apply.iter().chain(&strategy.hook).any(|strategy| strategy.force),
        hooks: strategy.apply.is_none() && !is_selective(state),
        automatic: state.operation.initiated_by.automated,
        approved: is_approved(&app.metadata, state.started_at),
        options: options(app, sync),
        selection: sync.map(|sync| sync.resources.clone()).unwrap_or_default(),
        run: format!("{started}-{}", state.retry_count),
        revision: state.sync_result.as_ref().map(|result| result.revision.clone()).unwrap_or_default(),
        started,
    }
}

/// How long to wait before the retry with this number, counted from 1.
pub fn retry_pause(retry: &Retry, number: i64) -> Result<Duration, String> {
    let backoff = retry.backoff.clone().unwrap_or_default();
    let duration = |text: &str, default| match text {
        "" => Ok(Duration::from_secs(default)),
        _ => parse_duration(text).map_err(|cause| format!("retry.backoff: {cause}")),
    };
    let (first, longest) = (duration(&backoff.duration, 5)?, duration(&backoff.max_duration, 180)?);
    let factor = u32::try_from(backoff.factor.unwrap_or(2).max(1)).unwrap_or(u32::MAX);
    let growth = factor.saturating_pow(u32::try_from(number - 1).unwrap_or(0));
    Ok(first.saturating_mul(growth).min(longest))
}

/// Ends an attempt. One that failed with retries left stays Running, and its `finished_at` starts the pause.
pub fn end_attempt(state: &mut OperationState, phase: Phase, message: String, now: Time) {
    let retry = &state.operation.retry;
    let may_retry = phase != Phase::Succeeded
        && state.phase != Phase::Terminating
        && !is_dry_run(state)
        && (retry.limit < 0 || state.retry_count < retry.limit);
    state.finished_at = Some(now);
    (state.phase, state.message) = match retry_pause(retry, state.retry_count + 1) {
        Ok(pause) if may_retry => {
            state.retry_count += 1;
            (Phase::Running, format!("{message}. Retrying attempt #{} in {pause:?}.", state.retry_count))
        }
        Err(cause) if may_retry => (phase, format!("{message} (not retried: {cause})")),
        _ if state.retry_count > 0 && phase != Phase::Succeeded => {
            (phase, format!("{message} (retried {} times)", state.retry_count))
        }
        _ => (phase, message),
    };
}

/// Adds a successful sync of the whole Application to its history.
pub fn add_to_history(status: &mut ApplicationStatus, state: &OperationState, limit: Option<i64>) {
    let whole = state.phase == Phase::Succeeded && !is_dry_run(state) && !is_selective(state);
    let Some(result) = state.sync_result.as_ref().filter(|_| whole) else { return };
    status.history.push(HistoryEntry {
        id: status.history.last().map_or(0, |last| last.id.saturating_add(1)),
        deployed_at: state.finished_at.unwrap_or(state.started_at),
        deploy_started_at: Some(state.started_at),
        initiated_by: state.operation.initiated_by.clone(),
        revision: result.revision.clone(),
        revisions: result.revisions.clone(),
        source: result.source.clone(),
        sources: result.sources.clone(),
    });
    let keep = limit.map_or(DEFAULT_HISTORY, |limit| usize::try_from(limit).unwrap_or(0));
    status.history.drain(..status.history.len().saturating_sub(keep));
}
