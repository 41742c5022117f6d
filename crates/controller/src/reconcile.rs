//! One pass over an Application: look, decide, act, report.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tiphys_model::names::{annotation, condition};
use tiphys_model::{Condition, HealthStatus, ObjectKey, SyncCode};
use tiphys_plan::automation::{self, Familiarity};
use tiphys_plan::{Comparison, Consent, Desired, Entry, Obstacle, SyncOptions, operation, report};
use tiphys_render::Reuse;

use crate::automation::fingerprint;
use crate::comparer::Comparer;
use crate::delivery::Delivery;
use crate::destination::Scope;
use crate::ledger::Ledger;
use crate::problem::{Cause, Problem};
use crate::replicas::Tenure;
use crate::standing::Standing;
use crate::target::Target;
use crate::{Engine, now};

const FIRST_RETRY: Duration = Duration::from_millis(500);
pub(crate) const LONGEST_RETRY: Duration = Duration::from_secs(60);

const MISSING_KIND_CHECK: Duration = Duration::from_secs(15);

/// What an Application's loop carries from one pass to the next. All of it may be lost.
#[derive(Default)]
pub(crate) struct Memory {
    pub tenure: Tenure,
    pub comparer: Comparer,
    /// The digest of the last desired state that was seen.
    pub wanted: Option<u64>,
    /// The target, if the last pass found it Synced and left nothing to do.
    pub calm: Option<Target>,
    /// A desired state's fingerprint and revisions, and what is known of it.
    pub known: Option<(u64, Vec<String>, Familiarity)>,
    /// How many automatic syncs in a row have gone to one fingerprint, and when the last began.
    pub repeats: Option<(u64, u32, Instant)>,
    /// Passes in a row that ended in a problem which may clear by itself.
    setbacks: u32,
    /// When the repositories that could not be fetched are asked again.
    refetch_at: Option<Instant>,
    /// Its turn for a status write that nobody waits for.
    pub quiet_turn: Option<Instant>,
    /// Since when a running sync has been waiting for a new or changed CRD to take effect.
    pub crd_written: Option<Instant>,
    /// When a deletion hook that failed may run again.
    pub rehook_at: Option<Instant>,
    /// The cascade has learned what the latest commit gives to other Applications.
    pub has_asked_for_heirs: bool,
}

pub(crate) struct Inspection {
    pub scope: Scope,
    pub target: Target,
    pub comparison: Comparison,
}

pub(crate) struct Pass<'a> {
    pub engine: &'a Arc<Engine>,
    pub delivery: &'a Delivery,
    pub memory: &'a mut Memory,
    pub ledger: Ledger,
    pub began: Instant,
    pub conditions: Vec<Condition>,
    reuse: Reuse,
    /// When to look again, even if nothing happens.
    again: Option<Instant>,
}

impl Memory {
    pub fn under(tenure: Tenure) -> Self {
        Self { tenure, ..Self::default() }
    }
}

impl<'a> Pass<'a> {
    pub fn new(engine: &'a Arc<Engine>, delivery: &'a Delivery, memory: &'a mut Memory) -> Self {
        let ledger = Ledger::new(delivery.record(), memory.tenure.clone());
        Self {
            engine,
            delivery,
            memory,
            ledger,
            began: Instant::now(),
            conditions: Vec::new(),
            reuse: Reuse::Allowed,
            again: None,
        }
    }

    pub fn again_in(&mut self, pause: Duration) {
        let moment = Instant::now() + pause;
        self.again = Some(self.again.map_or(moment, |sooner| sooner.min(moment)));
    }

    /// Plans another pass, later with each one in a row that has needed this.
    pub fn retry_soon(&mut self) -> Duration {
        let pause = FIRST_RETRY.saturating_mul(1 << self.memory.setbacks.min(16)).min(LONGEST_RETRY);
        self.again_in(pause);
        self.memory.setbacks += 1;
        pause
    }

    /// The scope, with its door behind this replica's fence.
    pub fn scope(&self) -> Result<Scope, Problem> {
        let (mut scope, tenure) = (self.engine.scope(&self.ledger.stored)?, &self.memory.tenure);
        if self.engine.replica.is_uninstalling() {
            return Err(Problem::new(
                Cause::Cluster,
                "nothing is delivered while the control namespace is being deleted",
            ));
        }
        if self.ledger.stored.consignment.is_none() && !tenure.covers(&scope.site.post) {
            return Err(Problem::new(Cause::Cluster, "the destination has just changed"));
        }
        scope.door.fence = tenure.fence.clone();
        Ok(scope)
    }

    /// Returns when to look again, even if nothing happens.
    pub async fn run(mut self) -> Option<Instant> {
        self.memory.calm = None;
        let metadata = &self.ledger.app.metadata;
        if metadata.annotations.get(annotation::SKIP_RECONCILE).is_some_and(|skip| skip == "true") {
            return None;
        }
        let setbacks = self.memory.setbacks;
        let outcome =
            if metadata.deletion_timestamp.is_some() { Box::pin(self.delete()).await } else { self.deliver().await };
        match outcome {
            Err(error) if error.is_not_found() => {}
            Err(error) => {
                tracing::warn!(application = &*self.delivery.name, "cannot write the status: {error}");
                self.retry_soon();
            }
            Ok(()) if self.memory.setbacks == setbacks => self.memory.setbacks = 0,
            Ok(()) => {}
        }
        self.engine.time_pass(&self.ledger.stored, self.began.elapsed());
        if self.ledger.overtaken { Some(Instant::now()) } else { self.again }
    }

    async fn deliver(&mut self) -> Result<(), tiphys_cluster::Error> {
        let refresh = self.ledger.app.metadata.annotations.get(annotation::REFRESH).cloned();
        let requested = self.ledger.app.operation.clone().filter(|_| self.ledger.running().is_none());
        let refetch = self.memory.refetch_at.take_if(|moment| *moment <= self.began);
        if refresh.is_some() || requested.is_some() || refetch.is_some() {
            self.engine.demand_for(self.delivery, &self.ledger.app, self.began).await;
        }
        if let (Some(kind), Ok(scope)) = (&refresh, self.scope()) {
            scope.site.doubt(self.began);
            self.reuse = if kind == "hard" { Reuse::Never } else { Reuse::Allowed };
        }

        let (engine, delivery, stored) = (self.engine, self.delivery, self.ledger.stored.clone());
        let mut current = tokio::select! {
            biased;
            current = self.inspect_current() => current,
            () = engine.outdated(delivery, &stored.app) => {
                self.ledger.overtaken = true;
                return Ok(());
            }
        };
        delivery.skipped.store(false, std::sync::atomic::Ordering::Relaxed);
        self.report(&current);
        match (requested, &current) {
            (Some(operation), _) => {
                self.ledger.app.status.operation_state = Some(Box::new(operation::begin(*operation, now())))
            }
            (None, Ok(inspection)) if self.ledger.running().is_none() => self.automate(inspection).await,
            _ => {}
        }
        if self.ledger.running().is_some() && Box::pin(self.drive(current.as_ref().ok())).await? {
            current = self.inspect_current().await;
            self.report(&current);
        }
        if self.ledger.overtaken
            && self.ledger.app.status.operation_state == self.ledger.stored.app.status.operation_state
        {
            return Ok(());
        }

        self.conclude(&current).await;
        if refresh.is_some() {
            self.ledger.app.metadata.annotations.remove(annotation::REFRESH);
        }
        self.write().await?;
        self.publish(&current);
        if let Ok(inspection) = &current {
            let is_calm = self.ledger.app.status.sync.status == SyncCode::Synced && self.ledger.app.operation.is_none();
            self.memory.calm = is_calm.then(|| inspection.target.clone());
            self.release_hooks(&inspection.scope, &inspection.comparison).await;
            inspection
                .scope
                .site
                .cluster
                .release(&self.delivery.name, |kind| self.memory.comparer.kinds.contains(kind));
        }
        Ok(())
    }

    pub async fn inspect_current(&mut self) -> Result<Inspection, Problem> {
        let scope = self.scope()?;
        let reuse = std::mem::replace(&mut self.reuse, Reuse::Allowed);
        let app = &self.ledger.app;
        let mut target = self.engine.current_target(self.delivery, app, &scope, reuse).await?;
        let discovery = &target.prepared.discovery;
        let stale = scope.site.known_since() + Duration::from_secs(1) < self.began;
        if stale && target.desired().objects.iter().any(|wanted| discovery.get(&wanted.kind).is_none()) {
            scope.site.doubt(self.began);
            target = self.engine.current_target(self.delivery, app, &scope, Reuse::Allowed).await?;
        }
        let prunes = app.spec.automation().is_some_and(|automated| automated.prune);
        let options = operation::options(app, None);
        self.inspect(scope, target, prunes.then_some(options)).await
    }

    /// `pruning` holds the options of a sync that may prune.
    pub async fn inspect(
        &mut self,
        scope: Scope,
        target: Target,
        pruning: Option<SyncOptions>,
    ) -> Result<Inspection, Problem> {
        let (name, prepared) = (&self.delivery.name, &target.prepared);
        let mut comparison = self
            .memory
            .comparer
            .compare(name, &self.ledger.app, &scope, &prepared.desired, &prepared.discovery)
            .await?;
        let doomed = |entry: &Entry| {
            let consent =
                entry.extraneous().zip(pruning).map(|(live, options)| live.directives.options.over(options).prune);
            consent.is_some_and(|consent| consent != Some(Consent::Withheld))
        };
        self.engine.consult(self.delivery, &scope, &mut comparison, doomed).await?;
        Ok(Inspection { scope, target, comparison })
    }

    /// The Application's own key, if it is among its objects.
    pub fn itself(&self, comparison: &Comparison) -> Option<ObjectKey> {
        let key = self.delivery.key();
        let uid = &self.ledger.app.metadata.uid;
        comparison
            .get(&key)
            .is_some_and(|entry| entry.live.as_ref().is_some_and(|live| live.uid == *uid))
            .then_some(key)
    }

    fn report(&mut self, current: &Result<Inspection, Problem>) {
        let Ok(Inspection { target, comparison, .. }) = current else { return };
        self.memory.wanted = Some(target.desired().digest);
        let (itself, options) = (self.itself(comparison), operation::options(&self.ledger.app, None));
        let app = &mut self.ledger.app;
        let subject = report::Subject {
            spec: &app.spec,
            revisions: &target.revisions,
            source_types: &target.source_types,
            options,
            itself: itself.as_ref(),
        };
        // Read before the status is overwritten: after a start it is all that is known.
        let fingerprint = fingerprint(&self.ledger.stored.app, target);
        let recall = || {
            (fingerprint, target.revisions.clone(), automation::familiarity(&self.ledger.stored.app, &target.revisions))
        };
        self.memory.known.get_or_insert_with(recall);
        report::compared(&mut app.status, comparison, &subject, now());
        if app.status.sync.status == SyncCode::Synced && app.operation.is_none() {
            self.memory.known = Some((fingerprint, target.revisions.clone(), Familiarity::Delivered));
        }
    }

    /// Gathers the conditions, and plans the next pass.
    async fn conclude(&mut self, current: &Result<Inspection, Problem>) {
        match current {
            Ok(Inspection { scope, target, comparison }) => {
                self.memory.refetch_at = None;
                self.conditions
                    .extend(target.warnings.iter().cloned().chain(report::shared(comparison, &self.delivery.name)));
                let spec = &self.ledger.app.spec;
                let unknown = SyncOptions::parse(spec.sync_policy.sync_options.iter().map(String::as_str)).1;
                let unknown = unknown.iter().map(|option| format!("sync option {option:?} is not understood"));
                self.conditions.extend(unknown.map(|message| Condition::new(condition::RENDER, message)));
                let orphans = self.engine.orphans(scope, &target.prepared.discovery, &spec.destination.namespace).await;
                self.delivery.tally.lock().orphans = orphans.as_ref().map(|orphans| orphans.len() as u32);
                self.conditions.extend(orphans.and_then(crate::orphans::warning));
                self.keep_hook_finalizers(target.desired());
                if comparison.entries.iter().any(|entry| entry.obstacle == Some(Obstacle::KindMissing)) {
                    self.again_in(MISSING_KIND_CHECK);
                }
            }
            Err(problem) => {
                let health = self.health_without_a_source(problem).await;
                let app = &mut self.ledger.app;
                report::not_compared(&mut app.status, &app.spec, health, now());
                self.conditions.push(problem.condition());
                match (problem.cause, self.memory.refetch_at) {
                    (Cause::Fetch, Some(moment)) => self.again_in(moment.saturating_duration_since(Instant::now())),
                    (Cause::Fetch, None) => self.memory.refetch_at = Some(Instant::now() + self.retry_soon()),
                    (Cause::Cluster, _) => drop(self.retry_soon()),
                    _ => {}
                }
            }
        }
        let status = &mut self.ledger.app.status;
        report::conditions(status, std::mem::take(&mut self.conditions), now());
        status.controller_namespace.clone_from(&self.engine.config.namespace);
    }

    /// A source that is broken or out of reach says nothing about what is running.
    async fn health_without_a_source(&mut self, problem: &Problem) -> Option<HealthStatus> {
        let scope = self.scope().ok().filter(|_| matches!(problem.cause, Cause::Fetch | Cause::Render))?;
        let discovery = scope.site.discovery().await.ok()?;
        let live = self
            .memory
            .comparer
            .compare(&self.delivery.name, &self.ledger.app, &scope, &Desired::default(), &discovery)
            .await
            .ok()?;
        (!live.entries.is_empty()).then(|| report::health(&live, self.itself(&live).as_ref()))
    }

    async fn write(&mut self) -> Result<(), tiphys_cluster::Error> {
        let (old, new) = (&self.ledger.stored.app, &self.ledger.app);
        if old == new {
            self.memory.quiet_turn = None;
            return Ok(());
        }
        if self.ledger.stored.consignment.is_none()
            && old.metadata == new.metadata
            && old.operation == new.operation
            && report::differ_trivially(&old.status, &new.status)
        {
            let turn = *self.memory.quiet_turn.get_or_insert_with(|| self.engine.pace.next_turn());
            if let Some(pause) = turn.checked_duration_since(Instant::now()) {
                self.again_in(pause);
                return Ok(());
            }
        }
        self.memory.quiet_turn = None;
        self.ledger.app.status.reconciled_at = Some(now());
        self.ledger.save(self.engine, self.delivery).await
    }

    fn publish(&self, current: &Result<Inspection, Problem>) {
        let standing = current.as_ref().ok().map(|inspection| Standing::of(&self.ledger.app, &inspection.target));
        if std::mem::replace(&mut *self.delivery.standing.lock(), standing) != standing {
            self.engine.directory.wake_dependents(self.delivery);
        }
    }
}
