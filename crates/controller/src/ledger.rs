//! Changes to an Application, gathered and written in one request.

use std::sync::Arc;

use http::Method;
use serde_json::Value;
use tiphys_cluster::{Call, Error, encode};
use tiphys_model::names::{API_VERSION, FIELD_MANAGER, annotation};
use tiphys_model::{Application, OperationState, Phase};

use crate::delivery::{Delivery, Record};
use crate::replicas::Tenure;
use crate::{Engine, applications_path};

const MOST_CONFLICTS: usize = 8;

pub(crate) struct Ledger {
    /// The stored version that `app` builds on.
    pub stored: Arc<Record>,
    pub app: Application,
    /// Someone else has changed the spec or the operation during this pass, so it must act no further.
    pub overtaken: bool,
    tenure: Tenure,
}

impl Ledger {
    pub fn new(stored: Arc<Record>, tenure: Tenure) -> Self {
        Self { app: stored.app.clone(), stored, overtaken: false, tenure }
    }

    /// The operation that has not ended, if there is one.
    pub fn running(&self) -> Option<&OperationState> {
        self.app.status.operation_state.as_deref().filter(|state| !state.phase.is_final())
    }

    /// Moves our changes onto a newer stored version.
    pub fn catch_up(&mut self, latest: Arc<Record>) {
        if latest.version() <= self.stored.version() {
            return;
        }
        let (base, theirs) = (&self.stored.app, &latest.app);
        let ours = std::mem::replace(&mut self.app, theirs.clone());
        let app = &mut self.app;
        self.overtaken |=
            theirs.spec != base.spec || theirs.metadata.deletion_timestamp != base.metadata.deletion_timestamp;

        self.overtaken |=
            latest.consignment.as_ref().map(Arc::as_ptr) != self.stored.consignment.as_ref().map(Arc::as_ptr);

        let had = |name: &String| base.metadata.finalizers.contains(name);
        app.metadata.finalizers.retain(|name| !had(name) || ours.metadata.finalizers.contains(name));
        let added =
            ours.metadata.finalizers.iter().filter(|name| !had(name) && !theirs.metadata.finalizers.contains(name));
        app.metadata.finalizers.extend(added.filter(|_| theirs.metadata.deletion_timestamp.is_none()).cloned());
        let refresh = |app: &Application| app.metadata.annotations.get(annotation::REFRESH).cloned();
        if refresh(&ours).is_none() && refresh(base) == refresh(theirs) {
            app.metadata.annotations.remove(annotation::REFRESH);
        }

        app.status = ours.status;
        let their_state = &theirs.status.operation_state;
        let our_state = &mut app.status.operation_state;
        let has_ended = our_state.as_ref().is_none_or(|state| state.phase.is_final());
        if theirs.operation == base.operation {
            app.operation = ours.operation;
        } else {
            self.overtaken = true;
        }
        let is_unsaved = base.status.operation_state.as_ref().is_none_or(|state| state.phase.is_final());
        let has_just_ended = has_ended && base.status.operation_state != *our_state;
        match (our_state.as_mut(), their_state) {
            _ if has_just_ended => {}
            (Some(state), Some(other)) if other.phase == Phase::Terminating && other.started_at == state.started_at => {
                state.phase = Phase::Terminating;
                self.overtaken |= base.status.operation_state != *their_state;
            }
            // An operation that nobody has seen yet gives way to whatever has happened meanwhile.
            _ if base.status.operation_state != *their_state || (is_unsaved && self.overtaken) => {
                self.overtaken |= !has_ended;
                our_state.clone_from(their_state);
                app.operation.clone_from(&theirs.operation);
            }
            _ => {}
        }
        self.stored = latest;
    }

    /// Writes, unless nothing has changed.
    pub async fn save(&mut self, engine: &Engine, delivery: &Delivery) -> Result<(), Error> {
        let metadata = &self.app.metadata;
        let path = format!("{}/{}", applications_path(&metadata.namespace), encode(&metadata.name));
        let read = |body: &[u8]| {
            let record = Record::new(&String::from_utf8_lossy(body)).map(Arc::new);
            record.ok_or_else(|| Error::Refused("the hub's reply is not an Application".into()))
        };
        let mut conflicts = 0;
        loop {
            self.catch_up(delivery.record());
            // It has gone to another cluster, whose replica may have begun already.
            if !self.tenure.covers(&engine.post_of(&self.stored)) {
                self.overtaken = true;
                return Ok(());
            }
            if self.app == self.stored.app {
                return Ok(());
            }
            if let Some(consignment) = &self.stored.consignment {
                consignment.keeper.keep(self.app.clone()).await?;
                delivery.amend(|latest| {
                    self.catch_up(Arc::new(Record::consigned(
                        latest.app.clone(),
                        latest.consignment.clone(),
                        latest.version(),
                    )));
                    (self.app.clone(), latest.consignment.clone())
                });
                *self = Self { overtaken: self.overtaken, ..Self::new(delivery.record(), self.tenure.clone()) };
                if self.app.metadata.deletion_timestamp.is_some() && self.app.metadata.finalizers.is_empty() {
                    engine.dismiss(&delivery.name);
                }
                return Ok(());
            }
            let call = Call::with_body(Method::PUT, format!("{path}?fieldManager={FIELD_MANAGER}"), &self.object());
            match engine.hub.behind(&self.tenure.fence).send(&call).await {
                Ok(reply) => {
                    let saved = read(&reply)?;
                    engine.events.announce(&self.stored.app, &saved.app);
                    delivery.tally.lock().note(&self.stored.app, &saved.app);
                    engine.update(delivery, saved.clone());
                    (self.app, self.stored) = (saved.app.clone(), saved);
                    return Ok(());
                }
                Err(error) if error.is_conflict() && conflicts < MOST_CONFLICTS => {
                    conflicts += 1;
                    let latest = read(&engine.hub.send(&Call::get(path.clone())).await?)?;
                    if latest.app.metadata.uid != self.app.metadata.uid {
                        return Err(error);
                    }
                    engine.update(delivery, latest);
                    delivery.wake.notify_one();
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// The stored object, with only the parts that we changed replaced.
    fn object(&self) -> Value {
        let (old, new) = (&self.stored.app, &self.app);
        let mut object = self.stored.object();
        (object["apiVersion"], object["kind"]) = (API_VERSION.into(), "Application".into());
        let json = |status| serde_json::to_value(status).unwrap_or_default();
        let (before, after) = (json(&old.status), json(&new.status));
        let mut status = object["status"].as_object().cloned().unwrap_or_default();
        status.retain(|field, _| before.get(field).is_none() || after.get(field).is_some());
        let changed = after.as_object().into_iter().flatten().filter(|(field, value)| before[field] != **value);
        status.extend(changed.map(|(field, value)| (field.clone(), value.clone())));
        // Argo CD always writes it, and dashboards look inside without asking whether it is there.
        status.entry("summary").or_insert_with(|| serde_json::json!({}));
        object["status"] = status.into();
        if old.operation != new.operation {
            object["operation"] = serde_json::to_value(&new.operation).unwrap_or_default();
        }
        if old.metadata != new.metadata {
            object["metadata"]["finalizers"] = new.metadata.finalizers.clone().into();
            object["metadata"]["annotations"] = new.metadata.annotations.clone().into_iter().collect();
        }
        if let Some(fields) = object.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        object
    }
}
