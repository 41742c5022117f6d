//! A set's writes to the hub: to its Applications, and to itself.

use futures::{StreamExt, stream};
use http::Method;
use serde_json::{Value, json};
use tiphys_cluster::watch::ordinal;
use tiphys_cluster::{Call, Clearance, Error, encode};
use tiphys_fleet::decide::{Decision, Owners};
use tiphys_fleet::status::{Stage, Trouble};
use tiphys_model::names::FIELD_MANAGER;
use tiphys_model::{Application, ObjectExt};

use super::pass::Pass;
use super::{PLURAL, Stored};
use crate::applications_path;
use crate::hub::path_of;

/// Leaves most of the hub's connection to the Applications' own writes.
const WRITES_AT_ONCE: usize = 6;

pub(super) enum Setback {
    Trouble(Trouble),
    /// Something that the pass rested on has changed. That is no news for the status.
    Overtaken,
}

impl Pass<'_> {
    pub fn setback(&mut self, stage: Stage, error: Error) -> Setback {
        if error.is_conflict() {
            return Setback::Overtaken;
        }
        self.retry_soon();
        Setback::Trouble(Trouble { stage, message: error.to_string() })
    }

    fn own_path(&self) -> String {
        let metadata = &self.stored.set.metadata;
        format!("{}/{}", path_of(PLURAL, &metadata.namespace), encode(&metadata.name))
    }

    fn path(&self, application: &str) -> String {
        format!(
            "{}/{}?fieldManager={FIELD_MANAGER}",
            applications_path(&self.stored.set.metadata.namespace),
            encode(application)
        )
    }

    /// `part` is empty, or `/status`.
    pub async fn patch_set(&mut self, part: &str, mut patch: Value) -> Result<(), Error> {
        // Someone else's change would come back in the reply, and be taken for our own.
        patch["metadata"]["resourceVersion"] = self.stored.set.metadata.resource_version.as_str().into();
        let call = Call::merge_patch(format!("{}{part}?fieldManager={FIELD_MANAGER}", self.own_path()), &patch);
        if let Some(stored) = Stored::new(self.engine.as_leader().json(&call).await?) {
            self.set.update(&stored);
            self.stored = stored;
        }
        Ok(())
    }

    /// `reports_first` is for a status that a restart must find once any Application has changed.
    pub async fn carry_out(&mut self, decision: &Decision<'_>, reports_first: bool) -> Result<(), Setback> {
        if decision.create.is_empty() && decision.update.is_empty() && decision.delete.is_empty() {
            return Ok(());
        }
        // When a set is deleted and its Applications orphaned, we may hear of them first, and must not adopt them again.
        match self.engine.hub.json::<Value>(&Call::get(self.own_path()).metadata_only()).await {
            Ok(now) if now["metadata"]["resourceVersion"] == *self.stored.set.metadata.resource_version => {}
            Err(error) if !error.is_not_found() => return Err(self.setback(Stage::Update, error)),
            _ => return Err(Setback::Overtaken),
        }
        if reports_first {
            self.report().await.map_err(|error| self.setback(Stage::Update, error))?;
        }
        let stored = self.stored.clone();
        let (metadata, collection) = (&stored.set.metadata, applications_path(&stored.set.metadata.namespace));
        let creations = decision.create.iter().map(|child| {
            let mut object = child.object(&metadata.namespace);
            object["metadata"]["ownerReferences"] = Owners::default().under(metadata);
            (child.name(), Call::with_body(Method::POST, format!("{collection}?fieldManager={FIELD_MANAGER}"), &object))
        });
        let created = self.send_all(Stage::Create, creations.collect()).await;
        let updated = self.update(decision.update.iter().map(|(name, patch)| (*name, patch.clone())).collect()).await;
        // What could not be created may be the successor of what would be deleted.
        created?;
        updated.and(self.delete(&decision.delete).await)
    }

    pub async fn update(&mut self, patches: Vec<(&str, Value)>) -> Result<(), Setback> {
        let calls = patches.iter().map(|(name, patch)| (*name, Call::merge_patch(self.path(name), patch)));
        self.send_all(Stage::Update, calls.collect()).await
    }

    pub async fn delete(&mut self, doomed: &[&Application]) -> Result<(), Setback> {
        if doomed.is_empty() {
            return Ok(());
        }
        let clearance = Clearance::obtain(&self.engine.hub, Some(&self.engine.config.namespace)).await;
        let clearance =
            clearance.map_err(|withheld| self.setback(Stage::Delete, Error::Refused(withheld.to_string())))?;
        let calls = doomed.iter().map(|app| (app.metadata.name.as_str(), self.deletion(app, &clearance)));
        self.send_all(Stage::Delete, calls.collect()).await
    }

    /// Of the very version that was seen to be ours.
    fn deletion(&self, app: &Application, _: &Clearance) -> Call {
        let preconditions = json!({"uid": app.metadata.uid, "resourceVersion": app.metadata.resource_version});
        Call::with_body(Method::DELETE, self.path(&app.metadata.name), &json!({"preconditions": preconditions}))
    }

    /// Returns once the directory shows what was written.
    async fn send_all(&mut self, stage: Stage, calls: Vec<(&str, Call)>) -> Result<(), Setback> {
        let (hub, set) = (&self.engine.as_leader(), &self.stored.set.metadata.name);
        let verb = format!("{stage:?}").to_lowercase();
        let requests =
            calls.into_iter().map(|(name, call)| async move { (name, hub.json::<Value>(&call.metadata_only()).await) });
        let mut replies = stream::iter(requests.collect::<Vec<_>>()).buffered(WRITES_AT_ONCE);
        let (mut newest, mut faults, mut is_overtaken) = (0, Vec::new(), false);
        while let Some((name, reply)) = replies.next().await {
            match reply {
                Ok(object) => {
                    tracing::info!(set, "{verb}d Application {name}");
                    newest = newest.max(ordinal(object["metadata"]["resourceVersion"].text()));
                }
                Err(error) if error.is_conflict() || (error.is_not_found() && stage != Stage::Create) => {
                    is_overtaken = true
                }
                Err(error) => faults.push(format!("cannot {verb} Application {name}: {error}")),
            }
        }
        self.engine.await_version(newest).await;
        match Trouble::among(stage, faults.iter()) {
            Some(trouble) => {
                self.retry_soon();
                Err(Setback::Trouble(trouble))
            }
            None if is_overtaken => Err(Setback::Overtaken),
            None => Ok(()),
        }
    }
}
