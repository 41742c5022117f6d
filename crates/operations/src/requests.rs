//! What asking for a sync, a stop or a refresh does to an Application. The API and `tiphys app` both go by these.

use serde_json::{Value, json};
use tiphys_model::names::annotation::REFRESH;
use tiphys_model::{Application, ObjectExt, Operation, Phase, SyncRequest};

use crate::{Error, Result, store};

pub fn read(object: &Value) -> Result<Application> {
    store::typed(&format!("Application {}", object.name()), object)
}

/// A sync to these revisions, one for each source. None at all stands for the targets.
pub fn at_revisions(app: &Application, revisions: &[String]) -> Result<SyncRequest> {
    let count = app.spec.all_sources().len();
    match revisions {
        [_, ..] if revisions.len() != count => {
            Err(Error::Invalid(format!("give one revision for each of its {count} sources")))
        }
        [one] if app.spec.sources.is_empty() => Ok(SyncRequest { revision: one.clone(), ..SyncRequest::default() }),
        many => Ok(SyncRequest { revisions: many.into(), ..SyncRequest::default() }),
    }
}

/// Fails if the Application may not be taken away from its targets.
pub fn check_departure(app: &Application, dry_run: bool) -> Result<()> {
    let refusal =
        "auto-sync is enabled, and automation would undo this at once; turn it off first, or revert the commit";
    if app.spec.automation().is_some() && !dry_run { Err(Error::Precondition(refusal.into())) } else { Ok(()) }
}

/// A sync to an entry of the history, or to the one before the last.
pub fn of_history(app: &Application, id: Option<i64>) -> Result<SyncRequest> {
    let mut history = app.status.history.iter();
    let entry = match id {
        Some(id) => history.find(|entry| entry.id == id).ok_or(format!("its history has no entry {id}")),
        None => history.nth_back(1).ok_or("its history has no earlier sync".into()),
    };
    let entry = entry.map_err(Error::Invalid)?.clone();
    let (revision, revisions, source, sources) = (entry.revision, entry.revisions, entry.source, entry.sources);
    Ok(SyncRequest { revision, revisions, source, sources, ..SyncRequest::default() })
}

pub fn begin(mut object: Value, operation: &Operation) -> Result<Value> {
    if object["metadata"].get("deletionTimestamp").is_some() {
        return Err(Error::Precondition("application is deleting".into()));
    }
    if !object["operation"].is_null() {
        let way_out = "wait for it, or stop it with `tiphys app terminate`";
        return Err(Error::Precondition(format!("another operation is already in progress; {way_out}")));
    }
    object["operation"] = json!(operation);
    object.get_mut("status").and_then(Value::as_object_mut).and_then(|status| status.remove("operationState"));
    Ok(object)
}

pub fn terminate(mut object: Value) -> Result<Value> {
    let app = read(&object)?;
    match app.status.operation_state {
        Some(state) if !state.phase.is_final() => {
            object["status"]["operationState"]["phase"] = json!(Phase::Terminating);
        }
        _ if app.operation.is_some() => drop(object.as_object_mut().and_then(|fields| fields.remove("operation"))),
        _ => return Err(Error::invalid("Unable to terminate operation. No operation is in progress")),
    }
    Ok(object)
}

/// A hard refresh that is still waiting stays hard.
pub fn refresh(mut object: Value, hard: bool) -> Value {
    let hard = hard || object.annotation(REFRESH) == Some("hard");
    object["metadata"]["annotations"][REFRESH] = if hard { "hard" } else { "normal" }.into();
    object
}
