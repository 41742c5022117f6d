//! AppProjects.

use serde_json::{Value, json};
use tiphys_operations::Entry;

use super::request::{Call, read};
use super::response::{self, Reply};
use crate::reply::Body;
use crate::table::Route;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/v1/projects", list),
        Route::post("/api/v1/projects", create),
        Route::get("/api/v1/projects/{name}", get),
        Route::put("/api/v1/projects/{name}", update),
        Route::delete("/api/v1/projects/{name}", delete),
        Route::get("/api/v1/projects/{name}/detailed", detailed),
        Route::get("/api/v1/projects/{name}/events", events),
        Route::get("/api/v1/projects/{name}/syncwindows", windows),
    ]
}

async fn list(call: Call) -> Reply {
    response::items(call.operations.projects(&call.caller).await?)
}

async fn get(call: Call) -> Reply {
    response::object(call.operations.project(&call.caller, call.text("name")).await?)
}

async fn detailed(call: Call) -> Reply {
    let (operations, caller, name) = (&call.operations, &call.caller, call.text("name"));
    let project = operations.project(caller, name).await?;
    let (mut clusters, mut repositories) =
        futures::join!(operations.clusters(caller, None), operations.repositories(caller, Entry::Repository, false));
    clusters.retain(|cluster| cluster.project == name);
    repositories.retain(|repository| repository["project"] == name);
    response::object(json!({"project": project, "clusters": clusters, "repositories": repositories}))
}

async fn create(call: Call, Body(body): Body<Value>) -> Reply {
    let upsert = read::<Option<bool>>(&body["upsert"])?.unwrap_or_default();
    response::object(call.operations.create_project(&call.caller, &body["project"], upsert).await?)
}

async fn update(call: Call, Body(body): Body<Value>) -> Reply {
    let body = call.named("name", "project/metadata/name", body)?;
    response::object(call.operations.update_project(&call.caller, &body["project"]).await?)
}

async fn delete(call: Call) -> Reply {
    call.operations.delete_project(&call.caller, call.text("name")).await?;
    response::done()
}

async fn events(call: Call) -> Reply {
    response::items(call.operations.project_events(&call.caller, call.text("name")).await?)
}

async fn windows(call: Call) -> Reply {
    response::object(json!({"windows": call.operations.project_windows(&call.caller, call.text("name")).await?}))
}
