//! The forms that change something. Each ends in a redirect, so that reloading repeats nothing.

use std::time::Duration;

use axum::body::Bytes;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use tiphys_operations::{Error, Operations, Result};
use tiphys_ui::application::{Tab, plan};
use tiphys_ui::{Query, links};

use super::application::{self, rollback_order, sync_order};
use super::{Visit, trouble};

const REFUSED: &str = "That was not done";
/// A refresh that takes longer goes on, and the page shows its result when it comes.
const REFRESH_PATIENCE: Duration = Duration::from_secs(10);

fn unknown(form: &Query) -> Error {
    Error::Invalid(format!("there is no action {:?}", form.get("action")))
}

pub async fn on_set(visit: Visit, body: Bytes) -> Response {
    let (form, path) = (Query::parse(body), links::set(&visit.name));
    let done = match form.get("action") {
        "approve" => visit.operations.approve_deletions(&visit.caller, &visit.name, form.get("shown")).await,
        _ => Err(unknown(&form)),
    };
    match done {
        Ok(()) => Redirect::to(&path).into_response(),
        Err(error) => visit.reply(trouble(REFUSED, error, Some(&path)), false),
    }
}

pub async fn on_application(visit: Visit, body: Bytes) -> Response {
    let known = visit.operations.application(&visit.caller, &visit.target());
    let path = known.ok().map(|record| links::application(&record.app.metadata));
    let done = act(&visit, &Query::parse(body)).await;
    done.unwrap_or_else(|error| visit.reply(trouble(REFUSED, error, path.as_deref()), false))
}

async fn act(visit: &Visit, form: &Query) -> Result<Response> {
    let (Visit { operations, caller, .. }, target) = (visit, &visit.target());
    let (record, clusters) = (operations.application(caller, target)?, operations.cluster_names());
    let next = match form.get("action") {
        "refresh" => {
            tokio::time::timeout(REFRESH_PATIENCE, operations.refresh(caller, target, false)).await.ok().transpose()?;
            Tab::asked(form)
        }
        "terminate" => operations.terminate(caller, target).await.map(|()| Tab::Progress)?,
        "approve" => {
            let is_as_shown = application::view(visit, &record, &clusters).approval() == form.get("shown");
            let since = Operations::awaits_confirmation_since(&record.app).filter(|_| is_as_shown);
            let since =
                since.ok_or_else(|| Error::Conflict("what waits for approval has changed; look again".into()))?;
            operations.confirm_deletions(caller, target, since).await.map(|()| Tab::Progress)?
        }
        "sync" => match sync_as_shown(visit, form).await? {
            Some(other_plan) => return Ok(other_plan),
            None => Tab::Progress,
        },
        _ => return Err(unknown(form)),
    };
    Ok(Redirect::to(&next.query().at(&links::application(&record.app.metadata))).into_response())
}

/// Plans again at the revisions that were shown, and syncs only if the plan is the same. Else it gives the new plan.
async fn sync_as_shown(visit: &Visit, form: &Query) -> Result<Option<Response>> {
    let (Visit { operations, caller, .. }, target) = (visit, &visit.target());
    let (choice, revisions) = (application::choice(form)?, form.all("revision").map(String::from).collect::<Vec<_>>());
    let plan = application::plan(visit, &choice, &revisions).await?;
    // Read after the planning, so that an edit in the meantime breaks the seal.
    let (record, clusters) = (operations.application(caller, target)?, operations.cluster_names());
    let view = application::view(visit, &record, &clusters);
    if plan.seal(&view, &choice) != form.get("shown") {
        let page = view.page(Tab::Plan, plan::review(&view, &plan, &choice, true));
        return Ok(Some(visit.reply((StatusCode::CONFLICT, page), false)));
    }
    match rollback_order(&choice) {
        Some(order) => operations.rollback(caller, target, order).await?,
        None => operations.sync(caller, target, &sync_order(&choice, &plan.revisions)).await?,
    };
    Ok(None)
}
