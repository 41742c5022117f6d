//! ApplicationSets.

use futures::StreamExt;
use serde_json::{Value, json};
use tiphys_model::ObjectExt;
use tiphys_operations::{Error, Result, SetFilter};

use super::request::Call;
use super::response::{self, Reply};
use crate::reply::Body;
use crate::table::Route;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/v1/applicationsets", list),
        Route::post("/api/v1/applicationsets", create),
        Route::get("/api/v1/applicationsets/{name}", get),
        // A path of its own would hide a set that is called `generate`.
        Route::post("/api/v1/applicationsets/{name}", generate),
        Route::delete("/api/v1/applicationsets/{name}", delete),
        Route::get("/api/v1/applicationsets/{name}/resource-tree", tree),
        Route::get("/api/v1/applicationsets/{name}/events", events),
        Route::get("/api/v1/applicationsets/{name}/held-deletions", held),
        Route::post("/api/v1/applicationsets/{name}/held-deletions", approve),
        Route::get("/api/v1/stream/applicationsets", watch),
    ]
}

/// The set's name, once the namespace is known to be the one where sets live.
fn name(call: &Call) -> Result<&str> {
    match call.list(&["appsetNamespace", "appSetNamespace"]).iter().find(|it| *it != call.operations.namespace()) {
        Some(other) => Err(Error::Unsupported(format!("an ApplicationSet in namespace {other}"))),
        None => Ok(call.text("name")),
    }
}

fn filter(call: &Call) -> Result<SetFilter> {
    Ok(SetFilter {
        name: name(call)?.into(),
        projects: call.list(&["projects"]),
        selector: call.text("selector").into(),
    })
}

async fn list(call: Call) -> Reply {
    let sets = call.operations.sets(&call.caller, &filter(&call)?)?;
    let version = sets.iter().map(|stored| stored.version()).max().unwrap_or(0);
    response::list(&call, sets, version, |stored| &stored.json)
}

async fn watch(call: Call) -> Reply {
    let notices = call.operations.watch_sets(&call.caller, &filter(&call)?)?;
    response::streamed(&call, notices.map(|(kind, stored)| Ok(response::change(kind, "applicationSet", &stored.json))))
}

async fn get(call: Call) -> Reply {
    response::text(call.operations.set(&call.caller, name(&call)?)?.json.to_string())
}

async fn create(call: Call, Body(given): Body<Value>) -> Reply {
    response::object(match call.flag("dryRun")? {
        true => call.operations.rehearse_set(&call.caller, &given).await?,
        false => call.operations.create_set(&call.caller, &given, call.flag("upsert")?).await?,
    })
}

async fn generate(call: Call, Body(body): Body<Value>) -> Reply {
    if call.text("name") != "generate" {
        return Err(Error::NotFound("a set is created or updated at /api/v1/applicationsets".into()).into());
    }
    response::object(json!({"applications": call.operations.generate(&call.caller, &body["applicationSet"]).await?}))
}

async fn delete(call: Call) -> Reply {
    call.operations.delete_set(&call.caller, name(&call)?).await?;
    response::done()
}

async fn tree(call: Call) -> Reply {
    response::object(call.operations.set_tree(&call.caller, name(&call)?)?)
}

async fn events(call: Call) -> Reply {
    response::items(call.operations.set_events(&call.caller, name(&call)?).await?)
}

async fn held(call: Call) -> Reply {
    match call.operations.held_deletions(&call.caller, name(&call)?)? {
        Some(held) => {
            response::object(json!({"message": held.message, "applications": held.applications, "token": held.token}))
        }
        None => response::done(),
    }
}

async fn approve(call: Call, Body(body): Body<Value>) -> Reply {
    call.operations.approve_deletions(&call.caller, name(&call)?, body["token"].text()).await?;
    response::done()
}
