//! An Application's manifests, live objects, events and logs.

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde_json::{Value, json};
use tiphys_model::{ObjectExt, ObjectKey, Time};
use tiphys_operations::{Error, LogLine, LogOrder, Managed, Removal, ResourceRef, Result, RevisionQuery};

use super::request::{Call, patch};
use super::response::{self, Reply};
use super::syncs::revisions;
use crate::reply::Body;
use crate::table::Route;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/v1/applications/{app}/manifests", manifests),
        Route::get("/api/v1/applications/{app}/managed-resources", managed),
        Route::get("/api/v1/applications/{app}/resource-tree", tree),
        Route::get("/api/v1/stream/applications/{app}/resource-tree", watch_tree),
        Route::get("/api/v1/applications/{app}/resource", get_resource),
        Route::post("/api/v1/applications/{app}/resource", patch_resource),
        Route::delete("/api/v1/applications/{app}/resource", delete_resource),
        Route::get("/api/v1/applications/{app}/events", events),
        Route::get("/api/v1/applications/{app}/logs", logs),
        Route::get("/api/v1/applications/{app}/pods/{podName}/logs", logs),
        Route::get("/api/v1/applications/{app}/revisions/{revision}/metadata", commit),
        Route::get("/api/v1/applications/{app}/revisions/{revision}/chartdetails", chart),
    ]
}

async fn manifests(call: Call) -> Reply {
    let position = |text: &str| text.parse().map_err(|_| Error::Invalid(format!("sourcePositions cannot be {text:?}")));
    let positions = call.all("sourcePositions").map(position).collect::<Result<Vec<_>>>()?;
    let many = call.all("revisions").map(String::from).collect();
    let revisions = revisions(&call, &call.app(), call.text("revision"), many, &positions)?;
    let rendered = call.operations.manifests(&call.caller, &call.app(), &revisions, call.flag("noCache")?).await?;
    let mut reply = json!({"manifests": rendered.objects.iter().map(Value::to_string).collect::<Value>()});
    if let ([revision], [kind]) = (&rendered.revisions[..], &rendered.source_types[..]) {
        (reply["revision"], reply["sourceType"]) = (json!(revision), json!(kind));
    }
    response::object(reply)
}

async fn managed(call: Call) -> Reply {
    let asked = ["group", "kind", "namespace", "name"].map(|name| call.text(name));
    let is_asked_for = |key: &ObjectKey| {
        let parts = [key.group(), key.kind(), key.namespace(), key.name()];
        asked.iter().zip(parts).all(|(asked, part)| asked.is_empty() || *asked == part)
    };
    let item = |it: &Managed| {
        let mut item = json!({
            "group": it.key.group(), "kind": it.key.kind(), "namespace": it.key.namespace(), "name": it.key.name(),
            "targetState": it.target.to_string(), "liveState": it.live.to_string(),
            "normalizedLiveState": it.normalized.to_string(), "predictedLiveState": it.predicted.to_string(),
            "resourceVersion": it.live["metadata"]["resourceVersion"].text(), "modified": it.is_modified,
        });
        item.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| value != "" && value != false));
        item
    };
    let all = call.operations.managed_resources(&call.caller, &call.app(), is_asked_for).await?;
    response::object(json!({"items": all.iter().map(item).collect::<Value>()}))
}

async fn tree(call: Call) -> Reply {
    response::object(call.operations.tree(&call.caller, &call.app()).await?)
}

async fn watch_tree(call: Call) -> Reply {
    response::streamed(
        &call,
        call.operations.watch_tree(&call.caller, &call.app())?.map_ok(|tree| json!(tree).to_string()),
    )
}

fn resource(call: &Call) -> ResourceRef {
    let [group, kind, namespace, name] = ["group", "kind", "namespace", "resourceName"].map(|name| call.text(name));
    ResourceRef { key: ObjectKey::new(group, kind, namespace, name), version: call.text("version").into() }
}

async fn get_resource(call: Call) -> Reply {
    let object = call.operations.resource(&call.caller, &call.app(), &resource(&call)).await?;
    response::object(json!({"manifest": object.to_string()}))
}

async fn patch_resource(call: Call, Body(body): Body<Value>) -> Reply {
    let (kind, patch) = patch(call.text("patchType"), &body)?;
    let object = call.operations.patch_resource(&call.caller, &call.app(), &resource(&call), kind, &patch).await?;
    response::object(json!({"manifest": object.to_string()}))
}

async fn delete_resource(call: Call) -> Reply {
    let removal = match (call.flag("orphan")?, call.flag("force")?) {
        (true, _) => Removal::Orphan,
        (_, true) => Removal::Force,
        _ => Removal::Foreground,
    };
    call.operations.delete_resource(&call.caller, &call.app(), &resource(&call), removal).await?;
    response::done()
}

async fn events(call: Call) -> Reply {
    response::items(match (call.text("resourceName"), call.text("resourceUID")) {
        ("", "") => call.operations.events(&call.caller, &call.app()).await?,
        (_, uid) => call.operations.resource_events(&call.caller, &call.app(), uid).await?,
    })
}

fn log_order(call: &Call) -> Result<LogOrder> {
    let [group, kind, name] = match call.text("podName") {
        "" => ["group", "kind", "resourceName"].map(|name| call.text(name)),
        pod => ["", "Pod", pod],
    };
    let positive = |name| Ok::<_, Error>(call.parsed::<i64>(name)?.filter(|number| *number > 0).map(i64::unsigned_abs));
    let since = call.parsed("sinceTime.seconds")?.map(Timestamp::from_second).transpose();
    Ok(LogOrder {
        group: group.into(),
        kind: kind.into(),
        namespace: call.text("namespace").into(),
        name: name.into(),
        container: call.text("container").into(),
        follow: call.flag("follow")?,
        previous: call.flag("previous")?,
        tail_lines: positive("tailLines")?,
        since_seconds: positive("sinceSeconds")?,
        since: since
            .map_err(|_| Error::Invalid("sinceTime.seconds is out of range".into()))?
            .or(call.parsed("sinceTime")?),
        until: call.parsed("untilTime")?,
        filter: call.text("filter").into(),
        match_case: call.flag("matchCase")?,
    })
}

async fn logs(call: Call) -> Reply {
    let entry = |LogLine { pod, time, content }, last: bool| {
        json!({"content": content, "timeStamp": Time::from(time), "last": last, "timeStampStr": time, "podName": pod})
            .to_string()
    };
    let lines = call.operations.logs(&call.caller, &call.app(), &log_order(&call)?).await?;
    let end =
        async move { Ok(entry(LogLine { pod: String::new(), time: Timestamp::now(), content: String::new() }, true)) };
    response::streamed(&call, lines.map_ok(move |line| entry(line, false)).chain(stream::once(end)))
}

fn revision(call: &Call) -> Result<RevisionQuery> {
    let (source, history_id) = (call.parsed("sourceIndex")?.unwrap_or(0), call.parsed("versionId")?);
    Ok(RevisionQuery { revision: call.text("revision").into(), source, history_id })
}

async fn commit(call: Call) -> Reply {
    response::object(call.operations.revision_metadata(&call.caller, &call.app(), &revision(&call)?).await?)
}

async fn chart(call: Call) -> Reply {
    response::object(call.operations.chart_details(&call.caller, &call.app(), &revision(&call)?).await?)
}
