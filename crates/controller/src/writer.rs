//! Carries out the steps of a plan, through the cluster's door.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use serde_json::Value;
use tiphys_cluster::{Clearance, Error, Live, Mode, Resource};
use tiphys_model::ObjectKey;
use tiphys_model::names::annotation;
use tiphys_plan::ownership::{self, Inheritance};
use tiphys_plan::validation::{self, Ahead, Check, Objection};
use tiphys_plan::{Action, Comparison, Method, Plan, Propagation, Request, Results, Seen, Step, lenience};

use crate::comparer::check_id;
use crate::destination::Scope;
use crate::problem::{Cause, Problem};
use crate::reconcile::{Inspection, Pass};

/// How long an API server may take to serve a CRD that it has accepted.
const CRD_DELAY: Duration = Duration::from_secs(5);
/// How long a watch may take to show our own deletion.
const WATCH_DELAY: Duration = Duration::from_secs(5);
const GLANCE: Duration = Duration::from_millis(5);

pub(crate) enum Progress {
    Made,
    /// Things have moved on since the comparison: compare again.
    Stale,
    Held(String),
}

enum Done {
    Written(Option<Arc<Live>>),
    Pruned,
    /// The way is being cleared, and the step is still to come.
    NotYet,
}

impl Pass<'_> {
    /// Dry-runs the writes that lie ahead, or only those in the wave of `turn`, and records those that the server refuses as failed.
    pub async fn validate(
        &mut self,
        seen: &Inspection,
        plan: &Plan,
        turn: Option<&Step>,
        request: &Request,
        results: &mut Results,
    ) -> Result<Progress, Problem> {
        let ahead = Ahead::new(plan, results);
        let crd_is_fresh = self.memory.crd_written.is_some_and(|at| at.elapsed() < CRD_DELAY);
        let mut steps = Vec::new();
        for (step, check) in ahead
            .checks()
            .filter(|(step, _)| turn.is_none_or(|turn| (turn.stage, turn.wave) == (step.stage, step.wave)))
        {
            let id = step.wanted.as_ref().map(|wanted| check_id(wanted, step.live.as_deref())).unwrap_or_default();
            match check {
                Check::Fail(_) if crd_is_fresh => return Ok(rediscover(&seen.scope).await),
                Check::Fail(reason) => results.record(step, Err(located(step, &reason))),
                Check::DryRun if !self.memory.comparer.checked.contains(&id) => steps.push((step, id)),
                Check::DryRun | Check::Later => {}
            }
        }
        let dry_runs: Vec<_> = steps.iter().map(|(step, _)| self.dry_run(seen, step, request)).collect();
        for (&(step, id), outcome) in steps.iter().zip(join_all(dry_runs).await) {
            let Err(error) = outcome else {
                self.memory.comparer.checked.insert(id);
                continue;
            };
            let message = self.explain(&seen.scope, step, &error);
            let objection = match &error {
                _ if error.is_transient() => return Err(Problem::new(Cause::Cluster, message)),
                _ if error.is_invalid() => Objection::Invalid,
                _ if error.is_not_found() => Objection::Missing,
                _ if error.code() == Some(500) => Objection::Unavailable,
                _ => Objection::Other,
            };
            if crd_is_fresh
                && step.kind.group.contains('.')
                && matches!(objection, Objection::Invalid | Objection::Missing)
            {
                return Ok(rediscover(&seen.scope).await);
            }
            if !error.is_conflict() && !ahead.may_cure(step, objection, &error.to_string()) {
                results.record(step, Err(message));
            }
        }
        Ok(Progress::Made)
    }

    async fn dry_run(&self, seen: &Inspection, step: &Step, request: &Request) -> Result<(), Error> {
        let (resource, door) = (resource(seen, step)?, &seen.scope.door);
        let (object, live) = self.object(&seen.scope, step, request)?;
        match (&step.action, &step.live) {
            (Action::Write(Method::Replace), Some(old)) => {
                door.replace(resource, &step.key, &object, old, Mode::DryRun).await.map(drop)
            }
            // A dry run would keep fields that the real write first removes.
            _ if live.is_some_and(|live| {
                ownership::has_abandoned_fields(&object, &live) || lenience::strategy_change(&object, &live).is_some()
            }) =>
            {
                door.check_creation(resource, &step.key, &object).await
            }
            _ => door.predict(resource, &step.key, &object, step.options).await.map(drop),
        }
    }

    /// What a step writes, and the live object that it writes over.
    fn object(&self, scope: &Scope, step: &Step, request: &Request) -> Result<(Value, Option<Value>), Error> {
        let comparer = &self.memory.comparer;
        let live = step.live.as_ref().and(comparer.live(&step.key)).map(|live| live.object());
        let object = step
            .object(live.as_ref(), request, scope.setup.checks.covers(step.key.group(), step.key.kind()))
            .unwrap_or_default();
        let respected = match &live {
            Some(live) if step.options.respect_ignored() => {
                comparer.ignore.respect(&step.key, &object, live).map_err(Error::Refused)?
            }
            _ => None,
        };
        Ok((respected.unwrap_or(object), live))
    }

    /// The one place where an API server's words about an object enter the status.
    fn explain(&self, scope: &Scope, step: &Step, error: &Error) -> String {
        located(step, &self.memory.comparer.mask(scope, step.wanted.as_deref(), &step.key, &error.to_string()))
    }

    pub async fn clearance(&self) -> Result<Clearance, tiphys_cluster::Withheld> {
        let stored = &self.ledger.stored;
        if stored.owners.set().is_some() && stored.app.metadata.deletion_timestamp.is_some() {
            return Clearance::obtain_for_generated(&self.engine.hub, &self.engine.config.namespace).await;
        }
        Clearance::obtain(&self.engine.hub, self.engine.is_installed.then_some(&self.engine.config.namespace)).await
    }

    pub async fn carry_out(
        &mut self,
        seen: &Inspection,
        batch: &[&Step],
        request: &Request,
        results: &mut Results,
    ) -> Result<Progress, Problem> {
        let mut clearance = None;
        if batch.iter().any(|step| step.may_delete()) {
            match self.clearance().await {
                Ok(given) => clearance = Some(given),
                Err(withheld) => {
                    self.retry_soon();
                    return Ok(Progress::Held(withheld.to_string()));
                }
            }
        }
        if batch.iter().any(|step| step.kind_missing) {
            // An earlier wave may have started the operator that installs it.
            let since = *self.memory.crd_written.get_or_insert_with(Instant::now);
            if since.elapsed() < CRD_DELAY {
                return Ok(rediscover(&seen.scope).await);
            }
        }
        let work: Vec<_> = batch.iter().map(|step| self.perform(seen, step, request, clearance.as_ref())).collect();
        let (mut progress, mut outage) = (Progress::Made, None);
        for (step, outcome) in batch.iter().zip(join_all(work).await) {
            match outcome {
                Ok(Done::NotYet) => {}
                Ok(Done::Pruned) => results.record(step, Ok(step.outcome())),
                Ok(Done::Written(reply)) => {
                    results.record(step, Ok(step.outcome()));
                    if let (Some(wanted), Some(reply)) = (&step.wanted, reply) {
                        self.memory.comparer.note_written(wanted, reply);
                    }
                    if step.key.is_crd() {
                        self.memory.crd_written = Some(Instant::now());
                        seen.scope.site.doubt(Instant::now());
                    }
                }
                Err(error) if error.is_conflict() && self.is_outdated(seen, step).await => progress = Progress::Stale,
                Err(error) if error.is_transient() => {
                    outage = Some(Problem::new(Cause::Cluster, self.explain(&seen.scope, step, &error)))
                }
                Err(error) => results.record(step, Err(self.explain(&seen.scope, step, &error))),
            }
        }
        outage.map_or(Ok(progress), Err)
    }

    async fn perform(
        &self,
        seen: &Inspection,
        step: &Step,
        request: &Request,
        clearance: Option<&Clearance>,
    ) -> Result<Done, Error> {
        let (resource, scope, key) = (resource(seen, step)?, &seen.scope, &step.key);
        let remove = async |propagation| match (&step.live, clearance) {
            (Some(live), Some(clearance)) => self.remove(scope, key, live, propagation, clearance).await,
            _ => Err(Error::Refused(format!("{key} may not be deleted"))),
        };
        if let Action::Prune(propagation) = step.action {
            return remove(propagation).await.map(|()| Done::Pruned);
        }
        let (object, live) = self.object(scope, step, request)?;
        let recreate = async || {
            // Only what can be created again is deleted.
            if !step.is_hook {
                scope.door.check_creation(resource, key, &object).await?;
            }
            remove(Propagation::Foreground).await.map(|()| Done::NotYet)
        };
        let other = self
            .ledger
            .app
            .metadata
            .annotations
            .get(annotation::MIGRATION_MANAGER)
            .map_or(ownership::KUBECTL_MANAGER, String::as_str);
        let strategy = live.as_ref().and_then(|live| lenience::strategy_change(&object, live));
        let (mut over, mut heritage) =
            (live, Inheritance::ClientSide(step.options.migrate_ownership().then_some(other)));
        match (&step.action, &step.live) {
            (Action::MakeWay, _) => return recreate().await,
            (Action::Write(Method::Replace), Some(old)) => {
                over = Some(scope.door.replace(resource, key, &object, old, Mode::Real).await?);
                heritage = Inheritance::Replaced;
            }
            // Others' labels on the destination namespace are not ours to take.
            _ if step.is_destination => heritage = Inheritance::ClientSide(None),
            _ => {}
        }
        if let Some(patch) = over.as_ref().and_then(|live| ownership::migrate(live, heritage)) {
            over = Some(scope.door.json_patch(resource, key, &patch).await?);
        }
        if let Some(patch) = strategy {
            let patched = over.insert(scope.door.json_patch(resource, key, &patch).await?);
            if let Some(migration) = ownership::migrate(patched, Inheritance::Replaced) {
                over = Some(scope.door.json_patch(resource, key, &migration).await?);
            }
        }
        match scope.door.apply(resource, key, object.clone(), over.as_ref(), step.options).await {
            Err(error) if error.is_invalid() && step.action == Action::Write(Method::ApplyOrRecreate) => {
                recreate().await
            }
            other => other.map(Done::Written),
        }
    }

    /// Deletes an object, and waits until our own view shows it, so that the next pass does not delete it again.
    pub async fn remove(
        &self,
        scope: &Scope,
        key: &ObjectKey,
        seen: &Seen,
        propagation: Propagation,
        clearance: &Clearance,
    ) -> Result<(), Error> {
        let Some(live) = self.memory.comparer.live(key) else { return Ok(()) };
        if !seen.terminating {
            scope.door.delete(&live.resource, key, seen, propagation, clearance).await?;
        } else if seen.held {
            scope.door.release_hook(live).await?;
        } else {
            return Ok(());
        }
        if self.has_moved_on(scope, key).await {
            Ok(())
        } else {
            Err(Error::Unreachable { server: scope.identity().server.clone(), cause: "its watch is behind".into() })
        }
    }

    /// Waits a little for our view to show why a write met a conflict, so that the next comparison differs.
    async fn is_outdated(&self, seen: &Inspection, step: &Step) -> bool {
        if step.live.is_some() {
            return self.has_moved_on(&seen.scope, &step.key).await;
        }
        // A hook with a generated name is compared only if it has our mark.
        let needs_mark = step.wanted.as_ref().is_some_and(|wanted| wanted.named_per_run);
        let counts = |live: Arc<Live>| {
            !needs_mark || live.mark.as_ref().is_some_and(|it| *it.application == *self.delivery.name)
        };
        let Some(resource) = seen.target.prepared.discovery.get(&step.kind) else { return false };
        self.await_view(&seen.scope, resource, &step.key, |live| live.is_some_and(counts)).await
    }

    async fn await_view(
        &self,
        scope: &Scope,
        resource: &Arc<Resource>,
        key: &ObjectKey,
        shows: impl Fn(Option<Arc<Live>>) -> bool,
    ) -> bool {
        let waiting = async {
            let view = scope.site.cluster.view(resource, &self.delivery.name).await?;
            while !shows(view.get(key).await?) {
                tokio::time::sleep(GLANCE).await;
            }
            Ok::<_, Error>(())
        };
        tokio::time::timeout(WATCH_DELAY, waiting).await.is_ok()
    }

    /// Waits a little for the live object to differ from the one that was compared.
    pub async fn has_moved_on(&self, scope: &Scope, key: &ObjectKey) -> bool {
        let Some(compared) = self.memory.comparer.live(key) else { return false };
        self.await_view(scope, &compared.resource, key, |live| live.is_none_or(|live| !Arc::ptr_eq(&live, compared)))
            .await
    }

    /// Deletes hooks whose time is over, and says whether there were any. A failure costs only tidiness.
    pub async fn delete_hooks(&self, seen: &Inspection, mut hooks: Vec<&Step>) -> bool {
        hooks.retain(|step| step.live.as_ref().is_some_and(|live| !live.terminating));
        if hooks.is_empty() {
            return false;
        }
        let Ok(clearance) = self.clearance().await else { return false };
        let deletions: Vec<_> = hooks
            .iter()
            .filter_map(|step| Some(self.delete_hook(&seen.scope, &step.key, step.live.as_ref()?, &clearance)))
            .collect();
        join_all(deletions).await;
        true
    }

    async fn delete_hook(&self, scope: &Scope, key: &ObjectKey, seen: &Seen, clearance: &Clearance) {
        let mut outcome = self.remove(scope, key, seen, Propagation::Foreground, clearance).await;
        // Its controller is still writing its status. The UID alone says that it is the hook we made.
        if outcome.as_ref().is_err_and(Error::is_conflict) {
            let any_version = Seen { resource_version: String::new(), ..seen.clone() };
            outcome = self.remove(scope, key, &any_version, Propagation::Foreground, clearance).await;
        }
        if let Err(error) = outcome {
            tracing::warn!(
                application = &*self.delivery.name,
                "cannot delete hook {key}: {}",
                self.memory.comparer.mask(scope, None, key, &error.to_string())
            );
        }
    }

    /// Lets go of hooks whose results are stored, which is all of them unless an attempt is under way.
    pub async fn release_hooks(&mut self, scope: &Scope, comparison: &Comparison) {
        if self.ledger.running().is_some_and(|state| state.finished_at.is_none()) {
            return;
        }
        let held = comparison.entries.iter().filter(|entry| entry.owned().is_some_and(|live| live.held));
        let releases: Vec<_> = held
            .filter_map(|entry| self.memory.comparer.live(&entry.key))
            .map(|live| scope.door.release_hook(live))
            .collect();
        if join_all(releases).await.iter().any(Result::is_err) {
            self.retry_soon();
        }
    }
}

fn resource<'a>(seen: &'a Inspection, step: &Step) -> Result<&'a Resource, Error> {
    let found = seen.target.prepared.discovery.get(&step.kind);
    found.map(|resource| &**resource).ok_or_else(|| Error::Refused(validation::kind_missing(step)))
}

fn located(step: &Step, message: &str) -> String {
    step.wanted.as_ref().map_or_else(|| message.into(), |wanted| format!("{}: {message}", wanted.origin))
}

async fn rediscover(scope: &Scope) -> Progress {
    tokio::time::sleep(GLANCE * 10).await;
    scope.site.doubt(Instant::now());
    Progress::Stale
}
