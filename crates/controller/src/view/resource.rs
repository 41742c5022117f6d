//! One live object of an Application's tree.

use std::sync::Arc;

use serde_json::Value;
use tiphys_cluster::{Call, Clearance, Client, Error, Resource};
use tiphys_model::{KindId, ObjectExt, ObjectKey};
use tiphys_plan::{Desired, Entry, Owner, Propagation, Seen, mask};

use super::sides::masked;
use super::visit::Visit;
use super::{Node, Viewer};
use crate::destination::Scope;
use crate::{Problem, Record};

/// An object that has just been read, and was found in the tree.
pub struct Found {
    key: ObjectKey,
    object: Value,
    resource: Arc<Resource>,
    scope: Scope,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Removal {
    /// What it owns goes first.
    #[default]
    Foreground,
    /// At once, with no grace period.
    Force,
    /// What it owns stays.
    Orphan,
}

impl Viewer {
    /// `None` unless the object is live and in the tree. An empty `version` is the one that the tree shows.
    pub async fn find(&self, record: &Record, key: &ObjectKey, version: &str) -> Result<Option<Found>, Problem> {
        let visit = Visit::new(&self.engine, record)?;
        let tree = self.grow(&visit, Some(key)).await?;
        let Some(Node { id, .. }) = tree.live(key) else { return Ok(None) };
        let version = if version.is_empty() { &id.version } else { version };
        let kind = KindId { group: id.group.clone(), version: version.into(), kind: id.kind.clone() };
        let scope = visit.scope.clone();
        let Some(resource) = scope.site.discovery().await?.at_any_version(&kind)?.cloned() else { return Ok(None) };
        match scope.site.cluster.client().await?.json::<Value>(&Call::get(resource.path(key))).await {
            Ok(object) if object["metadata"]["uid"] == *id.uid => {
                Ok(Some(Found { key: key.clone(), object, resource, scope }))
            }
            Err(error) if !error.is_not_found() => Err(error.into()),
            _ => Ok(None),
        }
    }

    /// For reading from the Application's cluster what its tree has shown to be its own: logs, and events.
    pub async fn client(&self, record: &Record) -> Result<Client, Problem> {
        Ok(self.engine.scope(record)?.site.cluster.client().await?.clone())
    }

    /// Why the object must not be changed or deleted on this Application's authority, if so.
    pub async fn objection(&self, record: &Record, found: &Found, deletes: bool) -> Result<Option<String>, Problem> {
        let (key, mut visit) = (&found.key, Visit::new(&self.engine, record)?);
        let metadata = &found.object["metadata"];
        let mark = visit.scope.settings.tracking.read(
            key,
            |name| metadata["labels"][name].as_str(),
            |name| metadata["annotations"][name].as_str(),
        );
        let is_root = record.app.status.resources.iter().any(|resource| resource.key() == *key);
        match mark {
            _ if key.is_crd() => return Ok(deletes.then(|| format!("{key} is never deleted"))),
            Some(mark) if mark.application != visit.name() && (is_root || mark.names_the_object) => {
                return Ok(Some(format!("{key} belongs to Application {}", mark.application)));
            }
            None if is_root => return Ok(Some(format!("{key} is not this Application's until it has been synced"))),
            _ if !(deletes && key.is_namespace()) => return Ok(None),
            _ => {}
        }
        let (name, discovery) = (visit.name().to_owned(), visit.scope.site.discovery().await?);
        let nothing = Desired::default();
        let mut comparison = visit.comparer.compare(&name, visit.app, &visit.scope, &nothing, &discovery).await?;
        let goes = |entry: &Entry| entry.key == *key || entry.key.namespace() == key.name();
        visit.consult(&mut comparison, goes).await?;
        Ok(match comparison.get(key) {
            Some(entry) => entry.tenant.as_ref().map(|tenant| format!("{key} holds {tenant}")),
            None => Some(format!("{key} is not this Application's own, and may hold the objects of others")),
        })
    }

    /// Ask for an [`objection`](Self::objection) first.
    pub async fn delete(&self, found: &Found, removal: Removal) -> Result<(), Error> {
        let clearance = Clearance::obtain(&self.engine.hub, Some(&self.engine.config.namespace)).await;
        let clearance = clearance.map_err(|withheld| Error::Refused(withheld.to_string()))?;
        // The UID names the object. Its version moves with every report of its status.
        let seen = Seen { resource_version: String::new(), ..Seen::new(&found.object, Owner::Us, None) };
        let (propagation, grace) = match removal {
            Removal::Foreground => (Propagation::Foreground, None),
            Removal::Force => (Propagation::Background, Some(0)),
            Removal::Orphan => (Propagation::Orphan, None),
        };
        let deleted =
            found.scope.door.delete_within(&found.resource, &found.key, &seen, propagation, grace, &clearance);
        deleted.await.map_err(|error| found.without_secrets(error, &Value::Null))
    }
}

impl Found {
    pub fn uid(&self) -> &str {
        self.object["metadata"]["uid"].text()
    }

    pub fn masked(&self) -> Value {
        self.show(self.object.clone())
    }

    fn show(&self, object: Value) -> Value {
        let [object, _] = masked(&self.key, [object, Value::Null], &self.scope.settings);
        object
    }

    /// `text` without any of the object's Secret values.
    pub fn mask(&self, text: &str) -> String {
        let secret = Some(&self.object).filter(|_| self.key.is_secret());
        mask::message(text, secret, &self.scope.settings.sensitive_annotations)
    }

    fn without_secrets(&self, error: Error, patch: &Value) -> Error {
        let Error::Api { code, message } = error else { return error };
        // The server may quote the whole patched object, in spellings that masking cannot know.
        if self.key.is_secret() && !patch.is_null() && matches!(code, 400 | 422 | 500) {
            return Error::Api { code, message: format!("the API server refuses this patch of {}", self.key) };
        }
        Error::Api { code, message: self.mask(&message) }
    }

    /// Ask for an [`objection`](Viewer::objection) first. Returns the result, masked.
    pub async fn patch(&self, content_type: &'static str, patch: &Value) -> Result<Value, Error> {
        let reads = |step: &Value| !matches!(step["op"].text(), "add" | "replace" | "remove");
        if self.key.is_secret() && patch.items().iter().any(reads) {
            return Err(Error::Refused("copy, move and test could reveal a Secret's values".into()));
        }
        let patched = self.scope.door.patch_by_hand(&self.resource, &self.key, content_type, patch).await;
        patched.map(|object| self.show(object)).map_err(|error| self.without_secrets(error, patch))
    }
}
