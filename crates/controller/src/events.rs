//! Kubernetes Events for what happens to Applications. They are sent one at a time, behind the work itself.

use http::Method;
use serde_json::{Value, json};
use tiphys_cluster::{Call, Client, encode};
use tiphys_model::names::API_VERSION;
use tiphys_model::{Application, HealthStatus, ObjectExt, OperationState, Phase};
use tiphys_plan::operation;
use tokio::sync::mpsc;

/// Past this, events are dropped: the status holds the same facts.
const MOST_WAITING: usize = 32_768;

pub(crate) struct Event {
    namespace: String,
    name: String,
    uid: String,
    reason: &'static str,
    message: String,
    is_warning: bool,
    at: jiff::Timestamp,
}

pub(crate) struct Events(mpsc::Sender<Event>);

impl Events {
    pub fn new() -> (Self, mpsc::Receiver<Event>) {
        let (sender, receiver) = mpsc::channel(MOST_WAITING);
        (Self(sender), receiver)
    }

    pub fn announce(&self, old: &Application, new: &Application) {
        for (reason, message, is_warning) in changes(old, new) {
            let metadata = &new.metadata;
            tracing::info!(application = metadata.name, "{message}");
            let (namespace, name, uid) = (metadata.namespace.clone(), metadata.name.clone(), metadata.uid.clone());
            let event = Event { namespace, name, uid, reason, message, is_warning, at: jiff::Timestamp::now() };
            self.0.try_send(event).unwrap_or_default();
        }
    }
}

/// Each as a reason, a message, and whether it is a warning.
fn changes(old: &Application, new: &Application) -> Vec<(&'static str, String, bool)> {
    let mut events = Vec::new();
    let (before, after) = (&old.status, &new.status);
    if let Some(state) = after.operation_state.as_ref().filter(|_| before.operation_state != after.operation_state) {
        let revision = state.sync_result.as_ref().map(|result| result.all_revisions().join(", ")).unwrap_or_default();
        let was_running = before.operation_state.as_ref().is_some_and(|state| !state.phase.is_final());
        if !was_running && state.operation.initiated_by.automated {
            events.push(("OperationStarted", format!("Initiated automated sync to '{revision}'"), false));
        } else if !was_running {
            let who = Some(state.operation.initiated_by.username.as_str()).filter(|name| !name.is_empty());
            events.push((
                "OperationStarted",
                format!("{} initiated sync to {revision}", who.unwrap_or("Unknown user")),
                false,
            ));
        }
        if state.phase.is_final() {
            events.push(("OperationCompleted", completion(state, &revision), state.phase != Phase::Succeeded));
        }
    }
    // That a new Application starts out unsynced and missing is no news.
    let is_first_sync = before.sync.compared_to.is_none() && new.operation.is_some();
    if before.sync.status != after.sync.status && !is_first_sync {
        events.push((
            "ResourceUpdated",
            format!("Updated sync status: {} -> {}", before.sync.status, after.sync.status),
            false,
        ));
    }
    if before.health.status != after.health.status && !is_first_sync {
        let word = |health: Option<HealthStatus>| health.unwrap_or_default();
        let message = format!("Updated health status: {} -> {}", word(before.health.status), word(after.health.status));
        events.push(("ResourceUpdated", message, false));
    }
    let is_new = |kind: &str| before.conditions.iter().all(|old| old.kind != kind);
    let errors = after.conditions.iter().filter(|condition| condition.is_error() && is_new(&condition.kind));
    events.extend(errors.map(|error| ("StatusRefreshed", format!("{}: {}", error.kind, error.message), true)));
    events
}

fn completion(state: &OperationState, revision: &str) -> String {
    let what = if operation::is_selective(state) { "Partial sync operation" } else { "Sync operation" };
    match state.phase {
        Phase::Succeeded => format!("{what} to {revision} succeeded"),
        _ => format!("{what} to {revision} failed: {}", state.message),
    }
}

/// The request that records an Event. `involved` names an object by its API version, kind, namespace, name and UID.
pub fn event_call(involved: Value, reason: &str, message: &str, is_warning: bool, moment: jiff::Timestamp) -> Call {
    let (at, name) = (tiphys_model::Time::from(moment), involved["name"].text());
    let prefix = name[..name.floor_char_boundary(200)].trim_end_matches(['.', '-']);
    let event = json!({
        "metadata": {"name": format!("{prefix}.{:x}", moment.as_nanosecond())},
        "involvedObject": involved,
        "source": {"component": "tiphys"},
        "reason": reason,
        "message": message,
        "type": if is_warning { "Warning" } else { "Normal" },
        "firstTimestamp": at, "lastTimestamp": at, "count": 1,
    });
    Call::with_body(Method::POST, format!("/api/v1/namespaces/{}/events", encode(involved["namespace"].text())), &event)
}

impl Event {
    pub async fn send(&self, hub: &Client) {
        let involved = json!({
            "apiVersion": API_VERSION, "kind": "Application",
            "namespace": self.namespace, "name": self.name, "uid": self.uid,
        });
        if let Err(error) = hub.send(&event_call(involved, self.reason, &self.message, self.is_warning, self.at)).await
        {
            tracing::debug!(%error, "cannot record an event");
        }
    }
}
