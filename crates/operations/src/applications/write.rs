//! Creates, changes and deletes Applications.

use parking_lot::Mutex;
use serde_json::{Value, json};
use tiphys_access::{Action, Caller};
use tiphys_controller::{Problem, read_application};
use tiphys_model::names::finalizer::CASCADE;
use tiphys_model::{Application, ApplicationSpec, ObjectExt, SyncRequest};

use super::AppRef;
use crate::{Error, Operations, Reason, Record, Result, requests, store};

#[derive(Clone, Copy, Debug)]
pub struct Writing {
    /// Refuse a spec that does not render. The project's rules are checked either way.
    pub validate: bool,
    /// Update what exists under that name and differs.
    pub upsert: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchKind {
    Json,
    Merge,
    /// Only for a live object of one of Kubernetes' own kinds.
    Strategic,
}

/// What becomes of an Application's objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deletion {
    /// They go, in the way that its finalizer says.
    Cascade,
    Foreground,
    Background,
    /// They stay.
    Orphan,
}

/// With the project spelled out, which the CRD demands.
fn complete(mut object: Value) -> Result<(Value, Application)> {
    let app = requests::read(&object)?;
    if !object["spec"].is_object() {
        return Err(Error::invalid("the Application has no spec"));
    }
    object["spec"]["project"] = app.spec.project_name().into();
    Ok((object, app))
}

impl Operations {
    pub async fn create_application(&self, caller: &Caller, given: &Value, writing: Writing) -> Result<Value> {
        requests::read(given)?;
        let namespace = self.home(given.namespace());
        let (mut object, app) = complete(store::authored("Application", namespace, given))?;
        self.require(caller, &app, Action::Create)?;
        if !self.is_watched(namespace) {
            return Err(Error::Invalid(format!("namespace '{namespace}' is not permitted")));
        }
        let (hub, path) = (self.engine.hub(), Self::path_of(&app)?);
        let Some(existing) = store::find(hub, &path).await? else {
            self.check(&object, &app, writing.validate).await?;
            // Clients of Argo CD take these parts for granted.
            object["status"] = json!({"sync": {"status": "Unknown"}, "health": {}, "summary": {}});
            let created = store::create(hub, &store::collection("applications", namespace), &object).await?;
            self.record(caller, &created, Reason::ResourceCreated, "created application").await;
            return Ok(created);
        };
        let current = requests::read(&existing)?;
        if current.spec.project_name() != app.spec.project_name() && !self.may(caller, &current, Action::Update) {
            return Err(Error::hidden());
        }
        if store::are_alike(&existing, &object) {
            // Whoever may only create learns nothing of its status.
            return Ok(if self.may(caller, &current, Action::Get) { existing } else { object });
        }
        if !writing.upsert {
            return Err(Error::differs("application"));
        }
        self.require(caller, &app, Action::Update)?;
        let overlaid = |mut stored| {
            store::overlay(&mut stored, &object);
            Ok(stored)
        };
        self.revise(caller, &app, writing.validate, overlaid).await
    }

    /// Takes the spec, labels, annotations and finalizers of `given`.
    pub async fn update_application(
        &self,
        caller: &Caller,
        target: &AppRef,
        given: &Value,
        validate: bool,
    ) -> Result<Value> {
        let record = self.reach_latest(caller, target, Action::Update).await?;
        requests::read(given)?;
        self.revise(caller, &record.app, validate, |_| Ok(given.clone())).await
    }

    pub async fn update_spec(&self, caller: &Caller, target: &AppRef, spec: &Value, validate: bool) -> Result<Value> {
        let record = self.reach_latest(caller, target, Action::Update).await?;
        let respecified = |mut stored: Value| {
            stored["spec"] = spec.clone();
            Ok(stored)
        };
        self.revise(caller, &record.app, validate, respecified).await
    }

    pub async fn patch_application(
        &self,
        caller: &Caller,
        target: &AppRef,
        kind: PatchKind,
        patch: &Value,
    ) -> Result<Value> {
        let record = self.reach_latest(caller, target, Action::Get).await?;
        self.require(caller, &record.app, Action::Update)?;
        let patched = |stored: Value| {
            let mut object = stored.clone();
            match kind {
                PatchKind::Merge => json_patch::merge(&mut object, patch),
                PatchKind::Json => apply_steps(&mut object, patch)?,
                PatchKind::Strategic => {
                    return Err(Error::Unsupported("a strategic merge patch of an Application".into()));
                }
            }
            match ["/operation", "/status", "/metadata/name", "/metadata/namespace"]
                .into_iter()
                .find(|it| object.pointer(it) != stored.pointer(it))
            {
                Some(part) => Err(Error::Invalid(format!("a patch cannot change {part}"))),
                None => Ok(object),
            }
        };
        self.revise(caller, &record.app, true, patched).await
    }

    /// Gives the stored Application the spec, labels, annotations and finalizers that `wanted` makes from it.
    async fn revise(
        &self,
        caller: &Caller,
        app: &Application,
        validate: bool,
        wanted: impl Fn(Value) -> Result<Value> + Sync,
    ) -> Result<Value> {
        // A check takes long enough for the status to change meanwhile, so it is not repeated after a conflict.
        let (checked, wanted) = (&Mutex::new(None), &wanted);
        let change = |mut object: Value| async move {
            let old = requests::read(&object)?;
            if !self.may(caller, &old, Action::Update) {
                return Err(Error::hidden());
            }
            let (given, was) = (wanted(object.clone())?, object["spec"].clone());
            store::rewrite(&mut object, &given);
            let (object, new) = complete(object)?;
            if new.spec.project_name() != old.spec.project_name() {
                self.require(caller, &new, Action::Create)?;
            }
            if object["spec"] != was && checked.lock().as_ref() != Some(&object["spec"]) {
                // Automation can be turned off while the source is broken.
                let renders_anew = inputs(&old.spec) != inputs(&new.spec);
                if validate {
                    check_support(&object)?;
                }
                self.check(&object, &new, validate && renders_anew).await?;
                *checked.lock() = Some(object["spec"].clone());
            }
            Ok(object)
        };
        let stored = store::edit(self.engine.hub(), &Self::path_of(app)?, change).await?;
        self.record(caller, &stored, Reason::ResourceUpdated, "updated application spec").await;
        Ok(stored)
    }

    async fn check(&self, object: &Value, app: &Application, renders: bool) -> Result<()> {
        let invalid =
            |cause: String| Error::Invalid(format!("application spec for {} is invalid: {cause}", app.metadata.name));
        self.check_permissions(app).map_err(|problem| invalid(problem.message))?;
        if renders {
            let record = Record::new(&object.to_string()).ok_or_else(|| invalid("it cannot be read".into()))?;
            self.viewer.doubt(app.spec.all_sources()).await;
            let rendered = self.viewer.manifests(&record, &SyncRequest::default(), false).await;
            rendered.map_err(|problem| invalid(problem.message))?;
        }
        Ok(())
    }

    fn check_permissions(&self, Application { spec, metadata, .. }: &Application) -> Result<(), Problem> {
        let setup = self.engine.setup();
        let project = setup.project(spec.project_name())?;
        let cluster = &setup.cluster(&spec.destination, &project.name)?.identity;
        if metadata.namespace != self.namespace() {
            project.check_applications_from(&metadata.namespace).map_err(Problem::spec)?;
        }
        project.admits_destination(cluster, &spec.destination.namespace).map_err(Problem::spec)?;
        if spec.all_sources().is_empty() {
            return Err(Problem::spec("it needs a source"));
        }
        let (own, mut sources) = (setup.repositories_of(&project.name), spec.all_sources().iter());
        sources.try_for_each(|source| project.admits_source(&source.repo_url, own)).map_err(Problem::spec)
    }

    pub async fn delete_application(&self, caller: &Caller, target: &AppRef, deletion: Deletion) -> Result<()> {
        let record = self.reach_latest(caller, target, Action::Get).await?;
        self.require(caller, &record.app, Action::Delete)?;
        let prepared = self.amend(caller, &record, Action::Delete, |mut object, app| {
            let finalizers = finalizers(app, deletion);
            if finalizers != app.metadata.finalizers {
                object["metadata"]["finalizers"] = json!(finalizers);
            }
            Ok(object)
        });
        let prepared = prepared.await?;
        // Without its finalizer, one that was being deleted has gone already.
        if prepared["metadata"].get("deletionTimestamp").is_none() {
            let mut notices = self.engine.follow();
            store::delete(self.engine.hub(), &Self::path_of(&record.app)?, &prepared).await?;
            let is_shown =
                || !self.application(caller, target).is_ok_and(|it| it.app.metadata.deletion_timestamp.is_none());
            let shown = async {
                while !is_shown() {
                    drop(notices.recv().await);
                }
            };
            tokio::time::timeout(crate::LONGEST_WATCH_LAG, shown).await.unwrap_or_default();
        }
        let deed = if deletion == Deletion::Orphan {
            "deleted application, and left its objects"
        } else {
            "deleted application"
        };
        self.audit(caller, &prepared, Reason::ResourceDeleted, deed).await;
        Ok(())
    }

    async fn record(&self, caller: &Caller, stored: &Value, reason: Reason, deed: &str) {
        futures::join!(self.audit(caller, stored, reason, deed), self.take_in(stored));
    }
}

fn inputs(spec: &ApplicationSpec) -> impl PartialEq {
    (spec.all_sources(), &spec.destination, spec.project_name())
}

fn check_support(object: &Value) -> Result<()> {
    read_application(object).and_then(|(_, unsupported)| unsupported).map_or(Ok(()), |what| Err(Error::Invalid(what)))
}

/// Each `copy` can double the object and each `move` deepen it, so a short patch could fill the memory or the stack.
fn apply_steps(object: &mut Value, patch: &Value) -> Result<()> {
    let given = patch.items();
    let deepest = given.iter().map(|step| step["path"].text().matches('/').count()).max().unwrap_or(0);
    let copies = given.iter().filter(|step| step["op"] == "copy").count();
    for (count, most, what) in [(given.len(), 200, "steps"), (deepest, 32, "levels in a path"), (copies, 2, "copies")] {
        if count > most {
            return Err(Error::Invalid(format!("the patch is past the limit of {most} {what}")));
        }
    }
    let steps: json_patch::Patch = store::typed("patch", patch)?;
    json_patch::patch(object, &steps).map_err(Error::invalid)
}

fn finalizers(app: &Application, deletion: Deletion) -> Vec<String> {
    let (mut finalizers, cascades) = (app.metadata.finalizers.clone(), |name: &String| name.starts_with(CASCADE));
    let wanted = match deletion {
        Deletion::Orphan => None,
        // Kubernetes takes no new finalizer on an object that is being deleted.
        _ if app.metadata.deletion_timestamp.is_some() => return finalizers,
        Deletion::Cascade if finalizers.iter().any(cascades) => return finalizers,
        Deletion::Cascade => Some(CASCADE.into()),
        Deletion::Foreground => Some(format!("{CASCADE}/foreground")),
        Deletion::Background => Some(format!("{CASCADE}/background")),
    };
    finalizers.retain(|name| !cascades(name));
    finalizers.extend(wanted);
    finalizers
}
