//! The one way to change a destination cluster. Project rules are checked here, for hooks and deletions too.

use std::borrow::Cow;
use std::sync::Arc;

use http::Method;
use serde_json::{Value, json};
use tiphys_model::names::{FIELD_MANAGER, GROUP, finalizer};
use tiphys_model::{ObjectExt, ObjectKey, parse_json};
use tiphys_plan::{Project, Propagation, Seen, SyncOptions, lenience};

use crate::{Call, Client, Cluster, Error, Fence, Live, Resource, encode};

/// No object has this version. An API server overlooks it where it creates one, and otherwise reports a conflict.
const NO_VERSION: &str = "1";
const MOST_TRIES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    DryRun,
    Real,
}

/// Proof that Tiphys is not being uninstalled. Nothing is deleted without it.
pub struct Clearance(());

#[derive(Clone, Debug, thiserror::Error)]
pub enum Withheld {
    #[error("nothing is deleted while {0} is being deleted")]
    Uninstalling(String),
    #[error("nothing is deleted until {0} can be read: {1}")]
    Unknown(String, Error),
}

impl Clearance {
    /// Asks the hub itself, since a watch could lag behind the deletions that an uninstall sets off.
    /// A command that is installed in no namespace cannot be uninstalled.
    pub async fn obtain(hub: &Client, installed_in: Option<&str>) -> Result<Self, Withheld> {
        Self::ask(hub, installed_in, true).await
    }

    /// For the end of an Application that a set controls. Once the sets' CRD has gone, it is being collected with it.
    pub async fn obtain_for_generated(hub: &Client, namespace: &str) -> Result<Self, Withheld> {
        Self::ask(hub, Some(namespace), false).await
    }

    async fn ask(hub: &Client, installed_in: Option<&str>, sets_are_optional: bool) -> Result<Self, Withheld> {
        let Some(namespace) = installed_in else { return Ok(Self(())) };
        let crd = |plural| {
            (
                format!("the CRD {plural}.{GROUP}"),
                format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{plural}.{GROUP}"),
            )
        };
        let home = (format!("namespace {namespace}"), format!("/api/v1/namespaces/{}", encode(namespace)));
        let check = async |(what, path): (String, String), optional: bool| match hub
            .json::<Value>(&Call::get(path).metadata_only())
            .await
        {
            Ok(object) if object["metadata"].get("deletionTimestamp").is_none() => Ok(()),
            Err(error) if error.is_not_found() && optional => Ok(()),
            Err(error) if !error.is_not_found() => Err(Withheld::Unknown(what, error)),
            _ => Err(Withheld::Uninstalling(what)),
        };
        futures::try_join!(
            check(home, false),
            check(crd("applications"), false),
            check(crd("appprojects"), false),
            check(crd("applicationsets"), sets_are_optional)
        )?;
        Ok(Self(()))
    }
}

#[derive(Clone)]
pub struct Door {
    pub cluster: Arc<Cluster>,
    pub project: Arc<Project>,
    /// The service account to impersonate, or why none fits.
    pub user: Result<Option<String>, String>,
    pub fence: Fence,
}

impl Door {
    pub fn admits(&self, key: &ObjectKey) -> Result<(), String> {
        self.project.admits_object(&self.cluster.registration.identity, key)?;
        self.cluster.registration.reaches(key.namespace())
    }

    async fn send(&self, key: &ObjectKey, call: Call) -> Result<String, Error> {
        self.admits(key).map_err(Error::Refused)?;
        let call = call.on_behalf_of(self.user.clone().map_err(Error::Refused)?);
        Ok(String::from_utf8_lossy(&self.cluster.client().await?.behind(&self.fence).send(&call).await?).into_owned())
    }

    /// What server-side apply would make of `object`.
    pub async fn predict(
        &self,
        resource: &Resource,
        key: &ObjectKey,
        object: &Value,
        options: SyncOptions,
    ) -> Result<Value, Error> {
        parse_json(&self.send_apply(resource, key, object, options, Mode::DryRun).await?).map_err(Error::unreadable)
    }

    /// Holds only over the version of the object that was seen, or over none, so a write that comes late undoes
    /// nothing. A change to the status alone does not count.
    pub async fn apply(
        &self,
        resource: &Resource,
        key: &ObjectKey,
        mut object: Value,
        over: Option<&Value>,
        options: SyncOptions,
    ) -> Result<Option<Arc<Live>>, Error> {
        let seen = over.map_or(&Value::Null, |live| &live["metadata"]);
        let mut version = over.map_or(NO_VERSION.into(), |_| seen["resourceVersion"].clone());
        if over.is_some() {
            object["metadata"]["uid"] = seen["uid"].clone();
        }
        let mut tries = 1;
        loop {
            object["metadata"]["resourceVersion"] = version;
            let conflict = match self.send_apply(resource, key, &object, options, Mode::Real).await {
                Err(error) if error.is_conflict() && seen["generation"].is_number() && tries < MOST_TRIES => error,
                outcome => return Ok(self.cluster.written(resource, key, &outcome?)),
            };
            let reply = self.send(key, Call::get(resource.path(key)).metadata_only()).await;
            let mut now = reply.ok().and_then(|reply| parse_json(&reply).ok()).unwrap_or_default();
            if ["uid", "generation", "labels", "annotations"].iter().any(|field| now["metadata"][field] != seen[field])
            {
                return Err(conflict);
            }
            (version, tries) = (now["metadata"]["resourceVersion"].take(), tries + 1);
        }
    }

    async fn send_apply(
        &self,
        resource: &Resource,
        key: &ObjectKey,
        object: &Value,
        options: SyncOptions,
        mode: Mode,
    ) -> Result<String, Error> {
        let path = format!("{}?{}&force=true", resource.path(key), query(mode));
        let mut object = Cow::Borrowed(object);
        loop {
            match self.send(key, Call::patch(path.clone(), "application/apply-patch+yaml", &object)).await {
                // Server-side apply has no mode that overlooks unknown fields.
                Err(error)
                    if !options.validate() && lenience::drop_unknown_fields(object.to_mut(), &error.to_string()) => {}
                outcome => return outcome,
            }
        }
    }

    /// Whether `object` could be created, were its name free.
    pub async fn check_creation(&self, resource: &Resource, key: &ObjectKey, object: &Value) -> Result<(), Error> {
        let path = format!("{}?{}&fieldValidation=Strict", resource.collection(key.namespace()), query(Mode::DryRun));
        match self.send(key, Call::with_body(Method::POST, path, object)).await {
            Err(error) if !error.is_conflict() => Err(error),
            _ => Ok(()),
        }
    }

    /// Replaces the version of the object that was `seen`, and returns the result.
    pub async fn replace(
        &self,
        resource: &Resource,
        key: &ObjectKey,
        object: &Value,
        seen: &Seen,
        mode: Mode,
    ) -> Result<Value, Error> {
        let mut object = object.clone();
        object["metadata"]["resourceVersion"] = seen.resource_version.as_str().into();
        let call = Call::with_body(Method::PUT, format!("{}?{}", resource.path(key), query(mode)), &object);
        parse_json(&self.send(key, call).await?).map_err(Error::unreadable)
    }

    pub async fn json_patch(&self, resource: &Resource, key: &ObjectKey, patch: &Value) -> Result<Value, Error> {
        let path = format!("{}?{}", resource.path(key), query(Mode::Real));
        parse_json(&self.send(key, Call::patch(path, "application/json-patch+json", patch)).await?)
            .map_err(Error::unreadable)
    }

    /// A person's change. It has a manager of its own, so a sync treats it as any other edit of the live object.
    pub async fn patch_by_hand(
        &self,
        resource: &Resource,
        key: &ObjectKey,
        content_type: &'static str,
        patch: &Value,
    ) -> Result<Value, Error> {
        let path = format!("{}?fieldManager={}", resource.path(key), tiphys_model::names::API_FIELD_MANAGER);
        parse_json(&self.send(key, Call::patch(path, content_type, patch)).await?).map_err(Error::unreadable)
    }

    /// Lets go of a hook, so that it can be deleted.
    pub async fn release_hook(&self, live: &Live) -> Result<(), Error> {
        let metadata = &live.object()["metadata"];
        let Some(index) = metadata["finalizers"].items().iter().position(|name| name == finalizer::HOOK) else {
            return Ok(());
        };
        let place = format!("/metadata/finalizers/{index}");
        let patch = json!([
            {"op": "test", "path": "/metadata/uid", "value": metadata["uid"]},
            {"op": "test", "path": place, "value": finalizer::HOOK},
            {"op": "remove", "path": place},
        ]);
        let path = format!("{}?{}", live.resource.path(&live.key), query(Mode::Real));
        // Not taken into the cache: the reply for a terminating object describes one that is gone.
        match self.send(&live.key, Call::patch(path, "application/json-patch+json", &patch)).await {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }

    /// Deletes the very object that was `seen`, with the mark that it had then. One that is already gone counts.
    pub async fn delete(
        &self,
        resource: &Resource,
        key: &ObjectKey,
        seen: &Seen,
        propagation: Propagation,
        clearance: &Clearance,
    ) -> Result<(), Error> {
        self.delete_within(resource, key, seen, propagation, None, clearance).await
    }

    /// The same, with a grace period in seconds in place of the object's own.
    pub async fn delete_within(
        &self,
        resource: &Resource,
        key: &ObjectKey,
        seen: &Seen,
        propagation: Propagation,
        grace: Option<u32>,
        _: &Clearance,
    ) -> Result<(), Error> {
        if key.is_crd() {
            return Err(Error::Refused(format!("{key} is never deleted")));
        }
        let version = Some(&seen.resource_version).filter(|version| !version.is_empty());
        let preconditions = json!({"uid": seen.uid, "resourceVersion": version});
        let policy = format!("{propagation:?}");
        let options = json!({"propagationPolicy": policy, "gracePeriodSeconds": grace, "preconditions": preconditions});
        match self.send(key, Call::with_body(Method::DELETE, resource.path(key), &options)).await {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }
}

fn query(mode: Mode) -> String {
    format!("fieldManager={FIELD_MANAGER}{}", if mode == Mode::DryRun { "&dryRun=All" } else { "" })
}
