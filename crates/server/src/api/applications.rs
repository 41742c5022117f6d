//! Listing, watching and editing Applications.

use futures::StreamExt;
use serde_json::Value;
use tiphys_model::ObjectExt;
use tiphys_operations::{AppRef, Deletion, Error, Filter, Writing};

use super::request::{Call, patch};
use super::response::{self, Reply};
use crate::reply::Body;
use crate::table::Route;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/v1/applications", list),
        Route::post("/api/v1/applications", create),
        Route::get("/api/v1/applications/{app}", get),
        Route::put("/api/v1/applications/{app}", update),
        Route::patch("/api/v1/applications/{app}", change),
        Route::delete("/api/v1/applications/{app}", delete),
        Route::put("/api/v1/applications/{app}/spec", update_spec),
        Route::get("/api/v1/stream/applications", watch),
    ]
}

fn filter(call: &Call) -> Filter {
    Filter {
        name: call.text("name").into(),
        namespace: call.text("appNamespace").into(),
        projects: call.list(&["projects", "project"]),
        selector: call.text("selector").into(),
        repository: call.text("repo").into(),
    }
}

async fn list(call: Call) -> Reply {
    let position = call.operations.position();
    response::list(&call, call.operations.applications(&call.caller, &filter(&call))?, position, |record| &record.json)
}

async fn watch(call: Call) -> Reply {
    let filter = filter(&call);
    // Whoever watches one Application gets it first, whatever version they give.
    let position = call.parsed("resourceVersion")?.filter(|_| filter.name.is_empty());
    let notices = call.operations.watch_applications(&call.caller, &filter, position)?;
    response::streamed(
        &call,
        notices.map(|notice| Ok(response::change(notice.kind, "application", &notice.record.json))),
    )
}

async fn get(call: Call) -> Reply {
    let mut projects = call.list(&["projects", "project"]);
    if projects.len() > 1 {
        return Err(Error::Invalid("name one project, or none".into()).into());
    }
    let app = AppRef { project: projects.pop().unwrap_or_default(), ..call.app() };
    let record = match call.text("refresh") {
        "" => call.operations.application(&call.caller, &app)?,
        kind => call.operations.refresh(&call.caller, &app, kind == "hard").await?,
    };
    response::text(record.json.to_string())
}

async fn create(call: Call, Body(given): Body<Value>) -> Reply {
    let writing = Writing { validate: call.flag_or("validate", true)?, upsert: call.flag("upsert")? };
    response::object(call.operations.create_application(&call.caller, &given, writing).await?)
}

async fn update(call: Call, Body(given): Body<Value>) -> Reply {
    let (given, mut app) = (call.named("app", "metadata/name", given)?, call.app());
    if !given.namespace().is_empty() {
        app.namespace = given.namespace().into();
    }
    let validate = call.flag_or("validate", true)?;
    response::object(call.operations.update_application(&call.caller, &app, &given, validate).await?)
}

async fn update_spec(call: Call, Body(spec): Body<Value>) -> Reply {
    let validate = call.flag_or("validate", true)?;
    response::object(&call.operations.update_spec(&call.caller, &call.app(), &spec, validate).await?["spec"])
}

async fn change(call: Call, Body(body): Body<Value>) -> Reply {
    let (kind, patch) = patch(body["patchType"].text(), &body["patch"])?;
    response::object(call.operations.patch_application(&call.caller, &call.app_or(&body), kind, &patch).await?)
}

async fn delete(call: Call) -> Reply {
    let deletion = match (call.flag_or("cascade", true)?, call.text("propagationPolicy").to_lowercase().as_str()) {
        (true, "") => Ok(Deletion::Cascade),
        (true, "foreground") => Ok(Deletion::Foreground),
        (true, "background") => Ok(Deletion::Background),
        (true, other) => Err(format!("invalid propagation policy: {other}")),
        (false, "") => Ok(Deletion::Orphan),
        (false, _) => Err("cannot set propagation policy when cascading is disabled".into()),
    };
    call.operations.delete_application(&call.caller, &call.app(), deletion.map_err(Error::Invalid)?).await?;
    response::done()
}
