//! Says who did what, in the log and in an Event, and reads an object's Events.

use serde_json::{Value, json};
use tiphys_access::Caller;
use tiphys_cluster::{Client, encode};
use tiphys_controller::event_call;
use tiphys_model::ObjectExt;

use crate::{Operations, Result, store};

#[derive(Clone, Copy, Debug)]
pub enum Reason {
    ResourceCreated,
    ResourceUpdated,
    ResourceDeleted,
    OperationStarted,
}

impl Operations {
    /// `object` is the one on the hub that the Event is about. `deed` follows the caller's name: "created project".
    pub async fn audit(&self, caller: &Caller, object: &Value, reason: Reason, deed: &str) {
        let (user, kind, name) = (caller.name(), object["kind"].text(), object.name());
        // The message goes out as it is, and both parts may hold what a user typed.
        let message = format!("{user} {deed}").replace(char::is_control, " ");
        tracing::info!(user, kind, namespace = object.namespace(), name, ?reason, "{message}");
        let involved = json!({
            "apiVersion": object["apiVersion"], "kind": kind, "namespace": object.namespace(), "name": name,
            "uid": object["metadata"]["uid"],
        });
        let call = event_call(involved, &format!("{reason:?}"), &message, false, jiff::Timestamp::now());
        if let Err(error) = self.engine.hub().send(&call).await {
            tracing::warn!(user, kind, name, "cannot record an event: {error}");
        }
    }
}

/// The oldest first. `namespace` is empty for a cluster-scoped object.
pub(crate) async fn events(cluster: &Client, namespace: &str, uid: &str) -> Result<Vec<Value>> {
    let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{}", encode(namespace)) };
    let path = format!("/api/v1{scope}/events?fieldSelector={}", encode(&format!("involvedObject.uid={uid}")));
    let mut events = store::list(cluster, &path).await?;
    let moment = |event: &Value| event["lastTimestamp"].as_str().unwrap_or(event["eventTime"].text()).to_owned();
    events.sort_by_cached_key(|event| (moment(event), event.name().to_owned()));
    Ok(events)
}
