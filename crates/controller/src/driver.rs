//! Takes an operation as far as it can go without waiting.

use std::time::{Duration, Instant};

use tiphys_cluster::Error;
use tiphys_model::{OperationState, Phase, Source};
use tiphys_plan::automation::Familiarity;
use tiphys_plan::{Action, Next, Plan, Request, Results, Step, operation, report};
use tiphys_render::Reuse;

use crate::comparer::recorded_kinds;
use crate::now;
use crate::problem::{Cause, Problem};
use crate::reconcile::{Inspection, Pass};
use crate::target::Order;
use crate::writer::Progress;

/// A sync that works for longer than this shows its progress. Time spent in a queue does not count.
const SILENCE: Duration = Duration::from_secs(2);
/// A hook that has had no container at work for this long is stuck.
const STUCK_HOOK_SECONDS: i64 = 30;

/// How an attempt stands when it can go no further for now.
enum Halt {
    Waiting(String),
    Ended(Phase, String),
    /// Someone else has changed the Application.
    Overtaken,
}

impl Halt {
    fn at(next: Next) -> Option<Self> {
        match next {
            Next::Run(_) => None,
            Next::Wait(reason) => Some(Self::Waiting(reason)),
            Next::Finish(phase, message) => Some(Self::Ended(phase, message)),
        }
    }
}

struct Attempt {
    state: OperationState,
    results: Results,
    /// What it last saw, and planned.
    last: Option<(Inspection, Plan)>,
    has_acted: bool,
}

impl Pass<'_> {
    /// Returns whether it may have changed the cluster.
    pub async fn drive(&mut self, current: Option<&Inspection>) -> Result<bool, Error> {
        let Some(state) = self.ledger.running().cloned() else { return Ok(false) };
        let _busy = self.engine.pace.busy();
        let results = state.sync_result.as_ref().map(|result| Results::from(&result.resources[..])).unwrap_or_default();
        let mut attempt = Attempt { state, results, last: None, has_acted: false };
        let halt = match self.attempt(&mut attempt, current).await? {
            Ok(halt) => halt,
            // A sync that has begun, or that nobody is watching, outlasts an outage.
            Err(problem)
                if problem.is_transient()
                    && (attempt.state.operation.initiated_by.automated || !attempt.results.is_empty()) =>
            {
                if problem.cause != Cause::Fetch || current.is_some() {
                    self.retry_soon();
                }
                Halt::Waiting(problem.message)
            }
            Err(problem) => Halt::Ended(Phase::Error, problem.message),
        };
        match halt {
            Halt::Overtaken => {}
            Halt::Waiting(message) => attempt.state.message = message,
            Halt::Ended(phase, message) => self.end(&mut attempt, phase, message).await,
        }
        self.note(&mut attempt);
        Ok(attempt.has_acted)
    }

    /// Puts the attempt's progress into the Application, unless someone has replaced the operation.
    fn note(&mut self, attempt: &mut Attempt) {
        let Some(running) = self.ledger.running().filter(|running| running.operation == attempt.state.operation) else {
            return;
        };
        if running.phase == Phase::Terminating && attempt.state.phase == Phase::Running {
            attempt.state.phase = Phase::Terminating;
        }
        if let Some(result) = &mut attempt.state.sync_result {
            result.resources = attempt.results.to_vec();
        }
        let app = &mut self.ledger.app;
        if attempt.state.phase.is_final() {
            operation::add_to_history(&mut app.status, &attempt.state, app.spec.revision_history_limit);
            // One that was requested meanwhile runs next.
            app.operation.take_if(|requested| **requested == attempt.state.operation);
            self.delivery.wake.notify_one();
        }
        app.status.operation_state = Some(Box::new(attempt.state.clone()));
    }

    async fn attempt(
        &mut self,
        attempt: &mut Attempt,
        current: Option<&Inspection>,
    ) -> Result<Result<Halt, Problem>, Error> {
        let sync = attempt.state.operation.sync.as_ref();
        if sync.is_none_or(|sync| !sync.manifests.is_empty()) {
            return Ok(Err(Problem::spec("only a sync from the Application's sources is supported")));
        }
        let inspection = self.inspect_pinned(&mut attempt.state).await;
        let stopped = attempt.state.phase == Phase::Terminating || self.ledger.app.operation.is_none();
        let successor = current.filter(|current| self.gives_way(attempt, inspection.as_ref().ok(), current));
        if stopped || successor.is_some() {
            let request = operation::request(&self.ledger.app, &attempt.state);
            attempt.last = inspection.ok().map(|seen| {
                let plan = Plan::sync(&seen.comparison, &request);
                (seen, plan)
            });
            attempt.state.phase = Phase::Terminating;
            let replaced = successor
                .filter(|_| !stopped)
                .map(|next| format!("Replaced by a sync to {}", next.target.revisions.join(", ")));
            return Ok(Ok(Halt::Ended(Phase::Failed, replaced.unwrap_or_else(|| "Operation terminated".into()))));
        }
        let mut inspection = match (self.resume(attempt), inspection) {
            (Resumption::NotYet, _) => return Ok(Ok(Halt::Waiting(attempt.state.message.clone()))),
            (Resumption::AsItWas, inspection) => inspection,
            (Resumption::Afresh, _) => {
                self.engine.demand_for(self.delivery, &self.ledger.app, self.began).await;
                self.inspect_pinned(&mut attempt.state).await
            }
        };
        let mut working = Duration::ZERO;
        loop {
            let seen = match inspection {
                Ok(seen) => seen,
                Err(problem) => return Ok(Err(problem)),
            };
            let request = operation::request(&self.ledger.app, &attempt.state);
            let plan = Plan::sync(&seen.comparison, &request);
            let outcome = self.step(attempt, &seen, &plan, &request, &mut working).await?;
            attempt.last = Some((seen, plan));
            if let Some(halt) = outcome.transpose() {
                return Ok(halt);
            }
            inspection = self.inspect_pinned(&mut attempt.state).await;
        }
    }

    /// Carries out one batch of the plan. `None` means that there is more to do at once.
    async fn step(
        &mut self,
        attempt: &mut Attempt,
        seen: &Inspection,
        plan: &Plan,
        request: &Request,
        working: &mut Duration,
    ) -> Result<Result<Option<Halt>, Problem>, Error> {
        let halt = |halt| Ok(Ok(Some(halt)));
        let dry_run = operation::is_dry_run(&attempt.state);
        if attempt.results.is_empty() && !dry_run && !self.window_is_open(&seen.scope, !request.automatic) {
            return halt(Halt::Waiting("Sync operation blocked by sync window".into()));
        }
        if let Err(reason) = &seen.scope.door.user {
            return Ok(Err(Problem::spec(reason)));
        }
        let has_work = plan.steps.iter().any(|step| step.changes_something() && attempt.results.get(step).is_none());
        let _turn = if has_work { seen.scope.site.batches.acquire().await.ok() } else { None };
        let began = Instant::now();
        let mut batch = None;
        if !attempt.results.is_empty() {
            match plan.advance(&mut attempt.results) {
                Next::Run(steps) => batch = Some(steps),
                other => return Ok(Ok(Halt::at(other))),
            }
        }
        // Everything is checked before the first write. What had to wait is checked when its wave begins.
        let is_refused = batch.is_none() && plan.steps.iter().any(|step| matches!(step.action, Action::Refuse(_)));
        if attempt.results.failures().is_none() && !is_refused {
            let turn = batch.as_ref().and_then(|steps| steps.first().copied());
            match (self.validate(seen, plan, turn, request, &mut attempt.results).await, attempt.results.failures()) {
                (Err(problem), _) => return Ok(Err(problem)),
                (_, Some(reasons)) if turn.is_none() => {
                    return halt(Halt::Ended(
                        Phase::Failed,
                        format!("one or more objects failed to apply (dry run): {reasons}"),
                    ));
                }
                (Ok(Progress::Made), None) => {}
                _ => return Ok(Ok(None)),
            }
        }
        if dry_run && !plan.refuse(&mut attempt.results) {
            plan.rehearse(&mut attempt.results);
            return halt(Halt::Ended(Phase::Succeeded, "successfully synced (no more tasks)".into()));
        }
        let batch = match batch.map_or_else(|| plan.advance(&mut attempt.results), Next::Run) {
            Next::Run(batch) => batch,
            other => return Ok(Ok(Halt::at(other))),
        };

        self.ledger.catch_up(self.delivery.record());
        if !self.ledger.overtaken && (self.must_record(seen, plan, &batch) || *working > SILENCE) {
            let options = request.options;
            report::resources(&mut self.ledger.app.status, &seen.comparison, options);
            report::coming_hooks(&mut self.ledger.app.status, &batch);
            self.note(attempt);
            self.ledger.save(self.engine, self.delivery).await?;
            *working = Duration::ZERO;
        }
        if self.ledger.overtaken {
            return halt(Halt::Overtaken);
        }
        attempt.has_acted = true;
        let progress = self.carry_out(seen, &batch, request, &mut attempt.results).await;
        *working += began.elapsed();
        Ok(progress.map(|progress| match progress {
            Progress::Held(reason) => Some(Halt::Waiting(reason)),
            Progress::Made | Progress::Stale => None,
        }))
    }

    /// Whether the Application must be written before this batch. Otherwise a sync writes it once, at its end.
    ///
    /// After a crash, a hook must be recognised and a new kind must be looked for. And the write fails if the
    /// Application has changed, so nothing is deleted on the strength of an old spec.
    fn must_record(&self, seen: &Inspection, plan: &Plan, batch: &[&Step]) -> bool {
        let stored = &self.ledger.stored.app;
        if batch.iter().any(|step| step.is_hook || step.may_delete()) {
            return true;
        }
        let mut new =
            plan.steps.iter().filter(|step| step.changes_something() && !step.is_hook && !step.is_destination);
        if seen.scope.settings.tracking.needs_inventory() {
            let listed: std::collections::BTreeSet<_> =
                stored.status.resources.iter().map(|resource| resource.key()).collect();
            return new.any(|step| !listed.contains(&step.key));
        }
        let kinds = recorded_kinds(stored);
        new.any(|step| !kinds.contains(&step.kind))
    }

    /// Compares against the operation's own sources, and fixes their revisions the first time.
    async fn inspect_pinned(&mut self, state: &mut OperationState) -> Result<Inspection, Problem> {
        let (scope, app) = (self.scope()?, &self.ledger.app);
        let targets = operation::targets(app, state);
        let request = operation::request(app, state);
        let sources = targets.iter().map(|(source, revision)| (source, revision.as_str())).collect();
        let order = Order { app, sources, options: request.options, reuse: Reuse::Allowed };
        let target = self.engine.pinned_target(self.delivery, &order, &scope).await?;
        if state.sync_result.as_ref().is_none_or(|result| result.all_revisions().is_empty()) {
            let sources: Vec<Source> = targets.into_iter().map(|(source, _)| source).collect();
            state.sync_result = Some(operation::settle(app, sources, target.revisions.clone()));
        }
        let mut seen = self.inspect(scope, target, request.prune.then_some(request.options)).await?;
        if request.automatic && request.prune {
            self.spare_what_has_come_back(&mut seen).await;
        }
        Ok(seen)
    }

    /// An automatic sync that a commit has overtaken does not prune what that commit wants again.
    async fn spare_what_has_come_back(&self, seen: &mut Inspection) {
        let entries = &mut seen.comparison.entries;
        if entries.iter().any(|entry| entry.extraneous().is_some())
            && let Ok(latest) =
                self.engine.current_target(self.delivery, &self.ledger.app, &seen.scope, Reuse::Allowed).await
        {
            let wanted = entries
                .iter_mut()
                .filter(|entry| entry.extraneous().is_some() && latest.desired().get(&entry.key).is_some());
            wanted.for_each(|entry| entry.rival = Some(self.delivery.name.to_string()));
        }
    }

    /// Whether an automatic sync is for a state that is no longer wanted. A hook at work is never cut short for that.
    fn gives_way(&mut self, attempt: &Attempt, pinned: Option<&Inspection>, current: &Inspection) -> bool {
        if !attempt.state.operation.initiated_by.automated || self.ledger.app.spec.automation().is_none() {
            return false;
        }
        let revisions = attempt.state.sync_result.as_ref().map(|result| result.all_revisions());
        let Some(pinned) = pinned else {
            return revisions.is_some_and(|revisions| revisions != current.target.revisions);
        };
        let sources = attempt.state.sync_result.as_ref().map(|result| result.all_sources());
        let is_same_order =
            revisions == Some(&current.target.revisions) && sources == Some(self.ledger.app.spec.all_sources());
        // A consignment has only its latest manifests, so what is pinned always looks current.
        let is_pinned = self.ledger.stored.consignment.is_none();
        if is_same_order || (is_pinned && pinned.target.desired().digest == current.target.desired().digest) {
            return false;
        }
        let plan = Plan::sync(&pinned.comparison, &operation::request(&self.ledger.app, &attempt.state));
        let is_stuck = |step: &Step| {
            let replaced = step
                .wanted
                .as_ref()
                .is_some_and(|old| current.target.desired().get(&old.key).is_none_or(|new| new.digest != old.digest));
            let age = |created: tiphys_model::Time| now().0.as_second() - created.0.as_second();
            replaced
                && step.live.as_ref().is_some_and(|live| {
                    live.idle && live.created.is_some_and(|created| age(created) > STUCK_HOOK_SECONDS)
                })
        };
        let mut results = attempt.results.clone();
        drop(plan.advance(&mut results));
        let at_work = plan
            .steps
            .iter()
            .any(|step| step.is_hook && results.phase(step) == Some(Phase::Running) && !is_stuck(step));
        if at_work && attempt.state.finished_at.is_none() {
            self.again_in(Duration::from_secs(10));
            return false;
        }
        true
    }

    /// Begins the next attempt if the pause after a failed one is over.
    fn resume(&mut self, attempt: &mut Attempt) -> Resumption {
        let state = &mut attempt.state;
        let Some(failed) = state.finished_at else { return Resumption::AsItWas };
        let pause = operation::retry_pause(&state.operation.retry, state.retry_count).unwrap_or_default();
        let waited = jiff::Timestamp::now().duration_since(failed.0).try_into().unwrap_or_default();
        if let Some(remaining) = pause.checked_sub(waited) {
            self.again_in(remaining);
            return Resumption::NotYet;
        }
        (state.finished_at, attempt.results) = (None, Results::default());
        if !state.operation.retry.refresh {
            return Resumption::AsItWas;
        }
        state.sync_result = None;
        Resumption::Afresh
    }

    async fn end(&mut self, attempt: &mut Attempt, phase: Phase, message: String) {
        if let Some((seen, plan)) = attempt.last.as_ref().filter(|_| !operation::is_dry_run(&attempt.state)) {
            attempt.has_acted |= self.delete_hooks(seen, plan.spent_hooks(&attempt.results).collect()).await;
        }
        attempt.results.close(if attempt.state.phase == Phase::Terminating { Phase::Failed } else { Phase::Succeeded });
        self.memory.comparer.checked.clear();
        self.memory.crd_written = None;
        operation::end_attempt(&mut attempt.state, phase, message, now());
        let state = &attempt.state;
        if !state.phase.is_final() {
            return self.delivery.wake.notify_one();
        }
        let counts = !operation::is_dry_run(state)
            && (state.operation.initiated_by.automated || !operation::is_selective(state));
        if let Some((seen, _)) = attempt.last.as_ref().filter(|_| counts) {
            self.learn(
                &seen.target,
                if phase == Phase::Succeeded { Familiarity::Delivered } else { Familiarity::Failed },
            );
        }
    }
}

enum Resumption {
    NotYet,
    AsItWas,
    /// With the newest revisions.
    Afresh,
}
