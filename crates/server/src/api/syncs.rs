//! Starting and stopping syncs.

use serde::Deserialize;
use serde_json::{Value, json};
use tiphys_model::{NamedValue, Retry, SelectedResource, SyncStrategy, SyncWindow, unmodelled_fields};
use tiphys_operations::{AppRef, Error, Preview, Result, RollbackOrder, SyncOrder};

use super::request::{Call, read};
use super::response::{self, Reply};
use crate::reply::Body;
use crate::table::Route;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::post("/api/v1/applications/{app}/sync", sync),
        Route::post("/api/v1/applications/{app}/rollback", rollback),
        Route::delete("/api/v1/applications/{app}/operation", terminate),
        Route::get("/api/v1/applications/{app}/syncwindows", windows),
        Route::post("/api/v1/applications/{app}/plan", plan),
    ]
}

/// Null counts as absent, as it does for Argo CD.
#[derive(Deserialize, serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    name: Option<String>,
    app_namespace: Option<String>,
    project: Option<String>,
    revision: Option<String>,
    revisions: Option<Vec<String>>,
    source_positions: Option<Vec<usize>>,
    prune: Option<bool>,
    dry_run: Option<bool>,
    resources: Option<Vec<SelectedResource>>,
    sync_options: Option<Options>,
    strategy: Option<SyncStrategy>,
    retry_strategy: Option<Retry>,
    infos: Option<Vec<NamedValue>>,
}

#[derive(Deserialize, serde::Serialize)]
struct Options {
    items: Option<Vec<String>>,
}

/// A field that is passed over, such as a misspelled `dryRun`, would start another sync than the one that was meant.
fn understood<T: serde::de::DeserializeOwned + serde::Serialize>(body: &Value) -> Result<T> {
    let request: T = read(body)?;
    match unmodelled_fields("", body, &json!(request)).first().map(|path| path.trim_start_matches('.')) {
        Some(path) if path.starts_with("manifests") => Err(Error::Unsupported("a sync of given manifests".into())),
        Some(path) => Err(Error::Invalid(format!("the request has a field that is not understood: {path}"))),
        None => Ok(request),
    }
}

/// Positions count from 1.
pub(super) fn revisions(
    call: &Call,
    app: &AppRef,
    one: &str,
    many: Vec<String>,
    positions: &[usize],
) -> Result<Vec<String>> {
    match (one, many.len(), positions.len()) {
        ("", _, 0) => Ok(many),
        (one, 0, 0) => Ok(vec![one.into()]),
        ("", given, placed) if given == placed => {
            let mut all =
                vec![String::new(); call.operations.application(&call.caller, app)?.app.spec.all_sources().len()];
            for (position, revision) in positions.iter().zip(many) {
                let place = position.checked_sub(1).and_then(|at| all.get_mut(at));
                *place.ok_or_else(|| Error::Invalid("source position is out of range".into()))? = revision;
            }
            Ok(all)
        }
        _ => Err(Error::Invalid("give revision, or revisions with as many sourcePositions".into())),
    }
}

fn order(call: &Call, body: &Value) -> Result<SyncOrder> {
    let request: Request = understood(body)?;
    let (many, positions) = (request.revisions.unwrap_or_default(), request.source_positions.unwrap_or_default());
    Ok(SyncOrder {
        revisions: revisions(call, &call.app_or(body), &request.revision.unwrap_or_default(), many, &positions)?,
        prune: request.prune.unwrap_or_default(),
        dry_run: request.dry_run.unwrap_or_default(),
        resources: request.resources.unwrap_or_default(),
        options: request.sync_options.map(|options| options.items.unwrap_or_default()),
        strategy: request.strategy,
        retry: request.retry_strategy,
        info: request.infos.unwrap_or_default(),
    })
}

async fn sync(call: Call, Body(body): Body<Value>) -> Reply {
    response::object(call.operations.sync(&call.caller, &call.app_or(&body), &order(&call, &body)?).await?)
}

async fn plan(call: Call, Body(body): Body<Value>) -> Reply {
    let Preview { revisions, sync, conditions, steps } =
        call.operations.plan(&call.caller, &call.app_or(&body), &order(&call, &body)?).await?;
    let steps = steps.into_iter().map(|step| {
        let key = &step.key;
        json!({
            "group": key.group(), "kind": key.kind(), "namespace": key.namespace(), "name": key.name(),
            "phase": step.stage, "wave": Some(step.wave).filter(|wave| *wave != i64::MIN), "hook": step.is_hook,
            "action": step.verb, "deletes": step.deletes, "reason": step.reason, "origin": step.origin,
            "live": step.live, "desired": step.desired,
        })
    });
    response::object(
        json!({"revisions": revisions, "status": sync, "conditions": conditions, "steps": steps.collect::<Value>()}),
    )
}

#[derive(Deserialize, serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Rollback {
    name: Option<String>,
    app_namespace: Option<String>,
    project: Option<String>,
    id: i64,
    prune: Option<bool>,
    dry_run: Option<bool>,
}

async fn rollback(call: Call, Body(body): Body<Value>) -> Reply {
    let Rollback { id, prune, dry_run, .. } = understood(&body)?;
    let order = RollbackOrder { id, prune: prune.unwrap_or_default(), dry_run: dry_run.unwrap_or_default() };
    response::object(call.operations.rollback(&call.caller, &call.app_or(&body), order).await?)
}

async fn terminate(call: Call) -> Reply {
    call.operations.terminate(&call.caller, &call.app()).await?;
    response::done()
}

async fn windows(call: Call) -> Reply {
    let windows = call.operations.sync_windows(&call.caller, &call.app())?;
    let brief = |all: &[SyncWindow]| -> Value {
        let one = |it: &SyncWindow| json!({"kind": it.kind, "schedule": it.schedule, "duration": it.duration, "manualSync": it.manual_sync});
        all.iter().map(one).collect()
    };
    let (active, assigned) = (brief(&windows.active), brief(&windows.assigned));
    response::object(json!({"activeWindows": active, "assignedWindows": assigned, "canSync": windows.can_sync}))
}
