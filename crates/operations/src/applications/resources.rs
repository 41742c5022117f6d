//! One live object of an Application's tree.

use std::sync::Arc;

use serde_json::Value;
use tiphys_access::{Action, Caller};
use tiphys_controller::view::Found;
use tiphys_model::{ObjectExt, ObjectKey};

use super::{AppRef, PatchKind};
use crate::{Error, Operations, Reason, Record, Removal, Result, audit};

#[derive(Clone, Debug)]
pub struct ResourceRef {
    pub key: ObjectKey,
    /// Empty for the version that the tree shows.
    pub version: String,
}

impl From<ObjectKey> for ResourceRef {
    fn from(key: ObjectKey) -> Self {
        Self { key, version: String::new() }
    }
}

fn not_in(record: &Record, what: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("{what} not found as part of application {}", record.app.metadata.name))
}

impl Operations {
    async fn find(&self, record: &Record, ResourceRef { key, version }: &ResourceRef) -> Result<Found> {
        self.viewer.find(record, key, version).await?.ok_or_else(|| not_in(record, key))
    }

    async fn find_to(
        &self,
        action: Action,
        caller: &Caller,
        target: &AppRef,
        resource: &ResourceRef,
    ) -> Result<(Arc<Record>, Found)> {
        let record = self.reach(caller, target, Action::Get)?;
        caller.require_on_object(action, &self.object_of(&record.app), &resource.key)?;
        let found = self.find(&record, resource).await?;
        match self.viewer.objection(&record, &found, action == Action::Delete).await? {
            Some(objection) => Err(Error::Precondition(objection)),
            None => Ok((record, found)),
        }
    }

    pub async fn resource(&self, caller: &Caller, target: &AppRef, resource: &ResourceRef) -> Result<Value> {
        let record = self.reach(caller, target, Action::Get)?;
        Ok(self.find(&record, resource).await?.masked())
    }

    pub async fn patch_resource(
        &self,
        caller: &Caller,
        target: &AppRef,
        resource: &ResourceRef,
        kind: PatchKind,
        patch: &Value,
    ) -> Result<Value> {
        let (record, found) = self.find_to(Action::Update, caller, target, resource).await?;
        let content_type = match kind {
            PatchKind::Json => "application/json-patch+json",
            PatchKind::Merge => "application/merge-patch+json",
            PatchKind::Strategic => "application/strategic-merge-patch+json",
        };
        let patched = found.patch(content_type, patch).await?;
        self.audit(caller, &record.object(), Reason::ResourceUpdated, &format!("patched resource {}", resource.key))
            .await;
        Ok(patched)
    }

    pub async fn delete_resource(
        &self,
        caller: &Caller,
        target: &AppRef,
        resource: &ResourceRef,
        removal: Removal,
    ) -> Result<()> {
        let (record, found) = self.find_to(Action::Delete, caller, target, resource).await?;
        self.viewer.delete(&found, removal).await?;
        self.audit(caller, &record.object(), Reason::ResourceDeleted, &format!("deleted resource {}", resource.key))
            .await;
        Ok(())
    }

    /// Of the object in the tree that has this UID, the oldest first.
    pub async fn resource_events(&self, caller: &Caller, target: &AppRef, uid: &str) -> Result<Vec<Value>> {
        let record = self.reach(caller, target, Action::Get)?;
        let tree = self.viewer.tree(&record).await?;
        let node = tree.nodes.iter().find(|node| node.id.uid == uid && !uid.is_empty());
        let key = node.ok_or_else(|| not_in(&record, format!("the object with the UID {uid:?}")))?.id.key();
        let mut events = audit::events(&self.viewer.client(&record).await?, key.namespace(), uid).await?;
        if key.is_secret() && !events.is_empty() {
            let secret = self.find(&record, &key.into()).await?;
            events.iter_mut().for_each(|event| event["message"] = secret.mask(event["message"].text()).into());
        }
        Ok(events)
    }
}
