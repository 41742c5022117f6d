//! Plans, starts and stops syncs.

use futures::future::try_join_all;
use serde_json::Value;
use tiphys_access::{Action, Caller};
use tiphys_controller::view::Detail;
use tiphys_model::names::annotation::DELETION_APPROVED;
use tiphys_model::{
    Application, Forcing, Initiator, NamedValue, Operation, Retry, SelectedResource, SyncRequest, SyncResult,
    SyncStrategy, SyncWindow, Time,
};
use tiphys_plan::{SyncOptions, Window, operation};

use super::AppRef;
use crate::{Error, Operations, Preview, Reason, Record, Result, requests};

#[derive(Clone, Debug, Default)]
pub struct SyncOrder {
    /// None, or one for each source. An empty one stands for that source's target.
    pub revisions: Vec<String>,
    pub prune: bool,
    pub dry_run: bool,
    /// Only these objects, without hooks.
    pub resources: Vec<SelectedResource>,
    /// Over the Application's own.
    pub options: Option<Vec<String>>,
    pub strategy: Option<SyncStrategy>,
    /// In place of the Application's own.
    pub retry: Option<Retry>,
    pub info: Vec<NamedValue>,
}

/// A rollback runs no hooks.
#[derive(Clone, Copy, Debug, Default)]
pub struct RollbackOrder {
    /// Of an entry in `status.history`.
    pub id: i64,
    pub prune: bool,
    pub dry_run: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Windows {
    pub assigned: Vec<SyncWindow>,
    pub active: Vec<SyncWindow>,
    /// Whether a person may sync now.
    pub can_sync: bool,
}

impl SyncOrder {
    fn request(&self, app: &Application) -> Result<SyncRequest> {
        let given = self.options.iter().flatten().map(String::as_str);
        if let Some(unknown) = SyncOptions::parse(given).1.first() {
            return Err(Error::Invalid(format!("sync option {unknown:?} is not understood")));
        }
        Ok(SyncRequest {
            source: app.spec.source.clone().filter(|_| app.spec.sources.is_empty()),
            sources: app.spec.sources.clone(),
            prune: self.prune,
            dry_run: self.dry_run,
            resources: self.resources.clone(),
            sync_options: self.options.as_ref().unwrap_or(&app.spec.sync_policy.sync_options).clone(),
            sync_strategy: self.strategy.clone(),
            ..requests::at_revisions(app, &self.revisions)?
        })
    }
}

impl RollbackOrder {
    fn request(&self, app: &Application) -> Result<SyncRequest> {
        Ok(SyncRequest {
            prune: self.prune,
            dry_run: self.dry_run,
            sync_options: app.spec.sync_policy.sync_options.clone(),
            sync_strategy: Some(SyncStrategy { apply: Some(Forcing::default()), hook: None }),
            ..requests::of_history(app, Some(self.id))?
        })
    }
}

impl Operations {
    /// What the sync would do now. To run that very plan, sync to the preview's revisions.
    pub async fn plan(&self, caller: &Caller, target: &AppRef, order: &SyncOrder) -> Result<Preview> {
        let record = self.reach(caller, target, Action::Get)?;
        Ok(self.viewer.preview(&record, &order.request(&record.app)?, Detail::Diffs).await?)
    }

    /// The steps of the sync under way, or else of the last one, as things stand now. It has no diffs.
    pub async fn outline(&self, caller: &Caller, target: &AppRef) -> Result<Preview> {
        let record = self.reach(caller, target, Action::Get)?;
        let state = record.app.status.operation_state.as_deref();
        let mut sync = state.and_then(|state| state.operation.sync.clone()).unwrap_or_default();
        if let Some(SyncResult { revision, revisions, source, sources, .. }) =
            state.and_then(|it| it.sync_result.clone())
        {
            sync = SyncRequest { revision, revisions, source, sources, ..sync };
        }
        Ok(self.viewer.preview(&record, &sync, Detail::Outline).await?)
    }

    pub async fn plan_rollback(&self, caller: &Caller, target: &AppRef, order: RollbackOrder) -> Result<Preview> {
        let record = self.reach(caller, target, Action::Get)?;
        Ok(self.viewer.preview(&record, &order.request(&record.app)?, Detail::Diffs).await?)
    }

    /// Returns the Application with the operation requested. A revision that its target resolves to counts as the target.
    pub async fn sync(&self, caller: &Caller, target: &AppRef, order: &SyncOrder) -> Result<Value> {
        let record = self.reach_latest(caller, target, Action::Get).await?;
        let app = &record.app;
        self.require(caller, app, Action::Sync)?;
        let request = order.request(app)?;
        let retry = order.retry.as_ref().or(app.spec.sync_policy.retry.as_ref()).cloned().unwrap_or_default();
        operation::retry_pause(&retry, 1).map_err(Error::Invalid)?;
        self.check_windows(app)?;

        let (project, sources) = (app.spec.project_name(), app.spec.all_sources());
        self.viewer.doubt(sources).await;
        let resolving = sources.iter().enumerate().map(async |(at, source)| {
            let resolve = async |revision| self.viewer.fetch(project, source, revision).await.map(|it| it.revision);
            let at_target = resolve(&source.target_revision).await;
            match order.revisions.get(at).filter(|given| !given.is_empty() && **given != source.target_revision) {
                Some(given) => {
                    resolve(given).await.map(|revision| (at_target.ok().as_ref() != Some(&revision), revision))
                }
                None => at_target.map(|revision| (false, revision)),
            }
        });
        let resolved = try_join_all(resolving.collect::<Vec<_>>()).await;
        let (departures, revisions): (Vec<bool>, Vec<String>) =
            resolved.map_err(|problem| Error::Precondition(problem.message))?.into_iter().unzip();
        if departures.contains(&true) {
            caller.require_other_revision(&self.object_of(app))?;
            requests::check_departure(app, order.dry_run)?;
        }
        let deed = format!("sync to {}", revisions.join(", "));
        let SyncRequest { revision, revisions, .. } = requests::at_revisions(app, &revisions)?;
        let sync = Some(SyncRequest { revision, revisions, ..request });
        self.start(caller, &record, Operation { sync, retry, info: order.info.clone(), ..Operation::default() }, &deed)
            .await
    }

    pub async fn rollback(&self, caller: &Caller, target: &AppRef, order: RollbackOrder) -> Result<Value> {
        let record = self.reach_latest(caller, target, Action::Sync).await?;
        requests::check_departure(&record.app, order.dry_run)?;
        let operation = Operation { sync: Some(order.request(&record.app)?), ..Operation::default() };
        self.check_windows(&record.app)?;
        self.start(caller, &record, operation, &format!("rollback to {}", order.id)).await
    }

    async fn start(&self, caller: &Caller, record: &Record, mut operation: Operation, what: &str) -> Result<Value> {
        operation.initiated_by = Initiator { username: caller.name().into(), automated: false };
        let requested = self.amend(caller, record, Action::Sync, |object, app| {
            if app.spec != record.app.spec {
                return Err(Error::Conflict("the Application has been edited meanwhile; try again".into()));
            }
            requests::begin(object, &operation)
        });
        let requested = requested.await?;
        let is =
            |test: fn(&SyncRequest) -> bool, words| if operation.sync.as_ref().is_some_and(test) { words } else { "" };
        let (partial, pruning) = (is(|it| !it.resources.is_empty(), "partial "), is(|it| it.prune, ", with pruning"));
        let deed = format!("initiated {partial}{what}{pruning}{}", is(|it| it.dry_run, ", as a dry run"));
        self.audit(caller, &requested, Reason::OperationStarted, &deed).await;
        Ok(requested)
    }

    pub async fn terminate(&self, caller: &Caller, target: &AppRef) -> Result<()> {
        let record = self.reach_latest(caller, target, Action::Sync).await?;
        let stored = self.amend(caller, &record, Action::Sync, |object, _| requests::terminate(object)).await?;
        self.audit(caller, &stored, Reason::ResourceUpdated, "terminated running operation").await;
        Ok(())
    }

    /// When the sync or the deletion began that a confirmation would be for.
    pub fn awaits_confirmation_since(app: &Application) -> Option<Time> {
        let running = app.status.operation_state.as_ref().filter(|state| !state.phase.is_final());
        app.metadata.deletion_timestamp.or(running.map(|state| state.started_at))
    }

    /// Lets the sync or the deletion that began at `since` go past `Prune=confirm` and `Delete=confirm`, and no later one.
    pub async fn confirm_deletions(&self, caller: &Caller, target: &AppRef, since: Time) -> Result<()> {
        let record = self.reach(caller, target, Action::Update)?;
        let confirmed = self.amend(caller, &record, Action::Update, |mut object, app| {
            if Self::awaits_confirmation_since(app) != Some(since) {
                return Err(Error::Conflict("what was to be confirmed has ended; look again".into()));
            }
            object["metadata"]["annotations"][DELETION_APPROVED] = since.to_string().into();
            Ok(object)
        });
        self.audit(caller, &confirmed.await?, Reason::ResourceUpdated, "confirmed deletions").await;
        Ok(())
    }

    pub fn sync_windows(&self, caller: &Caller, target: &AppRef) -> Result<Windows> {
        self.windows_of(&self.reach(caller, target, Action::Get)?.app)
    }

    fn windows_of(&self, Application { spec, metadata, .. }: &Application) -> Result<Windows> {
        let (setup, now) = (self.engine.setup(), jiff::Timestamp::now());
        let project = setup.project(spec.project_name())?;
        let (cluster, namespace) =
            (&setup.cluster(&spec.destination, &project.name)?.identity, &spec.destination.namespace);
        let mut windows =
            Windows { can_sync: project.is_open(&metadata.name, cluster, namespace, true, now), ..Windows::default() };
        for written in setup.projects.get(&project.name).into_iter().flat_map(|(it, _)| &it.spec.sync_windows) {
            let window = Window::new(written).map_err(Error::Precondition)?;
            if window.covers(&metadata.name, cluster, namespace) {
                windows.assigned.push(written.clone());
                windows.active.extend(window.is_active(now).then(|| written.clone()));
            }
        }
        Ok(windows)
    }

    fn check_windows(&self, app: &Application) -> Result<()> {
        let blocked = || Error::Denied("cannot sync: blocked by sync window".into());
        self.windows_of(app)?.can_sync.then_some(()).ok_or_else(blocked)
    }
}
