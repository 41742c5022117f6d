//! Keeps a JsonnetSource's status up to date.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use tiphys_addons::names::EXTENSION_GROUP;
use tiphys_addons::status::JsonnetSourceStatus;
use tiphys_model::ObjectExt;

use super::follower::{RETRY, Subject};
use super::inputs::Inputs;
use super::{path_of, write_status};
use crate::Engine;

pub(super) async fn keep_evaluated(engine: Arc<Engine>, subject: Arc<Subject<Arc<Value>>>) {
    let mut _watched;
    loop {
        let (object, inputs) = (subject.latest.lock().clone(), Inputs::new(&engine, &subject.follower));
        let status = match Box::pin(tiphys_addons::evaluate(&object, &inputs)).await {
            Ok(resources) => JsonnetSourceStatus { resources, ..Default::default() },
            Err(failure_message) => JsonnetSourceStatus { failure_message, ..Default::default() },
        };
        if status != JsonnetSourceStatus::deserialize(&object["status"]).unwrap_or_default() {
            let path = path_of(EXTENSION_GROUP, "jsonnetsources", object.namespace(), object.name());
            let place = (path, object["metadata"]["uid"].text());
            if let Err(error) = write_status(&engine, place, &["resources", "failureMessage"], &status).await {
                tracing::warn!("cannot write the status of JsonnetSource {}: {error}", object.name());
                inputs.again_in(RETRY);
            }
        }
        _watched = inputs.clone();
        subject.follower.sleep(inputs.again()).await;
    }
}
