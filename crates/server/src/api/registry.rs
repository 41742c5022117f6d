//! Clusters, repositories and credential templates.

use serde_json::{Value, json};
use tiphys_operations::{Cluster, ClusterId, Entry, Error, Result};

use super::request::Call;
use super::response::{self, Reply};
use crate::reply::Body;
use crate::table::Route;

/// What the test of a repository takes in its query.
const TESTED: [&str; 18] = [
    "username",
    "password",
    "bearerToken",
    "sshPrivateKey",
    "tlsClientCertData",
    "tlsClientCertKey",
    "type",
    "name",
    "project",
    "proxy",
    "githubAppPrivateKey",
    "githubAppID",
    "githubAppInstallationID",
    "githubAppEnterpriseBaseUrl",
    "gcpServiceAccountKey",
    "insecure",
    "enableOci",
    "forceHttpBasicAuth",
];

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/v1/clusters", list_clusters),
        Route::post("/api/v1/clusters", create_cluster),
        Route::get("/api/v1/clusters/{id}", get_cluster),
        Route::put("/api/v1/clusters/{id}", update_cluster),
        Route::delete("/api/v1/clusters/{id}", delete_cluster),
        Route::post("/api/v1/clusters/{id}/invalidate-cache", recheck_cluster),
        Route::get("/api/v1/repositories", |call| list(call, Entry::Repository)),
        Route::post("/api/v1/repositories", create_repository),
        Route::get("/api/v1/repositories/{url}", get_repository),
        Route::put("/api/v1/repositories/{url}", |call, body| update(call, body, Entry::Repository)),
        Route::delete("/api/v1/repositories/{url}", |call| delete(call, Entry::Repository)),
        Route::post("/api/v1/repositories/{url}/validate", validate),
        Route::get("/api/v1/repocreds", |call| list(call, Entry::Template)),
        Route::post("/api/v1/repocreds", |call, body| create(call, body, Entry::Template)),
        Route::put("/api/v1/repocreds/{url}", |call, body| update(call, body, Entry::Template)),
        Route::delete("/api/v1/repocreds/{url}", |call| delete(call, Entry::Template)),
    ]
}

fn cluster_id(call: &Call, value: &str) -> Result<ClusterId> {
    match call.text("id.type") {
        "" | "url" | "server" => Ok(ClusterId::Server(value.into())),
        "name" => Ok(ClusterId::Name(value.into())),
        "name_escaped" => Ok(ClusterId::Name(url::form_urlencoded::parse(value.as_bytes()).map(|it| it.0).collect())),
        other => Err(Error::Invalid(format!("id.type {other:?} is not name, name_escaped or url"))),
    }
}

async fn list_clusters(call: Call) -> Reply {
    let id = match ["id.value", "server", "name"].map(|name| call.text(name)) {
        ["", "", ""] => None,
        ["", "", name] => Some(ClusterId::Name(name.into())),
        ["", server, _] => Some(ClusterId::Server(server.into())),
        [value, ..] => Some(cluster_id(&call, value)?),
    };
    response::items(call.operations.clusters(&call.caller, id.as_ref()).await)
}

async fn get_cluster(call: Call) -> Reply {
    response::object(call.operations.cluster(&call.caller, &cluster_id(&call, call.text("id"))?).await?)
}

async fn recheck_cluster(call: Call) -> Reply {
    response::object(call.operations.recheck_cluster(&call.caller, &cluster_id(&call, call.text("id"))?).await?)
}

async fn create_cluster(call: Call, Body(given): Body<Cluster>) -> Reply {
    response::object(call.operations.create_cluster(&call.caller, given, call.flag("upsert")?).await?)
}

async fn update_cluster(call: Call, Body(given): Body<Cluster>) -> Reply {
    let fields: Vec<_> =
        call.list(&["updatedFields"]).iter().flat_map(|list| list.split(',')).map(String::from).collect();
    response::object(
        call.operations.update_cluster(&call.caller, &cluster_id(&call, call.text("id"))?, given, &fields).await?,
    )
}

async fn delete_cluster(call: Call) -> Reply {
    call.operations.delete_cluster(&call.caller, &cluster_id(&call, call.text("id"))?).await?;
    response::done()
}

async fn list(call: Call, entry: Entry) -> Reply {
    response::items(call.operations.repositories(&call.caller, entry, call.flag("forceRefresh")?).await)
}

async fn get_repository(call: Call) -> Reply {
    let (url, project) = (call.text("url"), call.text("appProject"));
    response::object(call.operations.repository(&call.caller, url, project, call.flag("forceRefresh")?).await?)
}

async fn create_repository(call: Call, body: Body<Value>) -> Reply {
    if call.flag("credsOnly")? {
        return Err(Error::Unsupported("credsOnly".into()).into());
    }
    create(call, body, Entry::Repository).await
}

async fn create(call: Call, Body(given): Body<Value>, entry: Entry) -> Reply {
    response::object(call.operations.create_repository(&call.caller, entry, &given, call.flag("upsert")?).await?)
}

async fn update(call: Call, Body(given): Body<Value>, entry: Entry) -> Reply {
    let given = call.named("url", entry.url_field(), given)?;
    response::object(call.operations.update_repository(&call.caller, entry, &given).await?)
}

async fn delete(call: Call, entry: Entry) -> Reply {
    call.operations.delete_repository(&call.caller, entry, call.text("url"), call.text("appProject")).await?;
    response::done()
}

async fn validate(call: Call) -> Reply {
    let mut given = json!({"repo": call.text("url")});
    for name in TESTED {
        match name {
            "enableOci" => given["enableOCI"] = call.flag(name)?.into(),
            "insecure" | "forceHttpBasicAuth" => given[name] = call.flag(name)?.into(),
            _ => given[name] = call.text(name).into(),
        }
    }
    call.operations.validate_repository(&call.caller, &given).await?;
    response::done()
}
