//! Starts automatic syncs, once dependencies, windows and the pause between heals allow.

use std::time::{Duration, Instant};

use tiphys_model::names::{annotation, condition};
use tiphys_model::{Application, Condition};
use tiphys_plan::automation::{self, Decision, Familiarity};
use tiphys_plan::{dependencies, digest, operation};
use tiphys_render::Reuse;

use crate::delivery::Delivery;
use crate::destination::Scope;
use crate::now;
use crate::reconcile::{Inspection, Pass};
use crate::target::Target;

const WINDOW_CHECK: Duration = Duration::from_secs(10);

impl Pass<'_> {
    /// Remembers how a sync to this target ended.
    pub fn learn(&mut self, target: &Target, outcome: Familiarity) {
        self.memory.known = Some((fingerprint(&self.ledger.app, target), target.revisions.clone(), outcome));
    }

    fn familiarity(&self, target: &Target) -> Familiarity {
        let app = &self.ledger.app;
        let heals = app.spec.automation().is_some_and(|automated| automated.self_heal);
        match &self.memory.known {
            Some((known, ..)) if *known != fingerprint(app, target) => Familiarity::New,
            // A commit that changed nothing here is no reason to run hooks for what is only drift.
            Some((_, revisions, known))
                if *revisions == target.revisions || (heals && *known == Familiarity::Delivered) =>
            {
                *known
            }
            _ => Familiarity::New,
        }
    }

    pub async fn automate(&mut self, Inspection { scope, target, comparison }: &Inspection) {
        let app = &self.ledger.app;
        let mut operation = match automation::decide(app, comparison, &target.revisions, self.familiarity(target)) {
            Decision::Nothing => return,
            Decision::Refuse(reason) => return self.conditions.push(Condition::new(condition::SYNC_ERROR, reason)),
            Decision::Heal(operation) => operation,
            Decision::Sync(operation) => match self.unmet_dependency().await {
                Some(waiting) => return self.conditions.push(waiting),
                None => operation,
            },
        };
        if !self.window_is_open(scope, false) {
            return self
                .conditions
                .push(Condition::new(condition::SYNC_WINDOW, "a sync window holds the automatic sync"));
        }
        let fingerprint = fingerprint(&self.ledger.app, target);
        let recent = |(to, count, last): &(u64, u32, Instant)| {
            *to == fingerprint && last.elapsed() < automation::heal_pause(*count) * 2 + Duration::from_secs(30)
        };
        let (count, since) =
            self.memory.repeats.filter(recent).map_or((0, Duration::MAX), |(_, count, last)| (count, last.elapsed()));
        if let Some(pause) = automation::heal_pause(count).checked_sub(since) {
            return self.again_in(pause);
        }
        self.memory.repeats = Some((fingerprint, count + 1, Instant::now()));
        if let Some(sync) = operation.sync.as_mut().filter(|sync| !sync.resources.is_empty()) {
            sync.auto_heal_attempts_count = count.max(1).into();
        }
        self.ledger.app.operation = Some(Box::new(operation.clone()));
        self.ledger.app.status.operation_state = Some(Box::new(operation::begin(operation, now())));
    }

    pub fn window_is_open(&mut self, scope: &Scope, manual: bool) -> bool {
        let app = &self.ledger.app;
        let open = scope.door.project.is_open(
            &app.metadata.name,
            scope.identity(),
            &app.spec.destination.namespace,
            manual,
            now().0,
        );
        if !open {
            self.again_in(WINDOW_CHECK);
        }
        open
    }

    /// The first Application that this one must still wait for, as a condition.
    async fn unmet_dependency(&mut self) -> Option<Condition> {
        let (directory, metadata) = (&self.engine.directory, &self.ledger.app.metadata);
        let needs = dependencies::of(metadata);
        let needs_of = |name: &str| {
            directory.find(name).map(|other| dependencies::of(&other.record().app.metadata)).unwrap_or_default()
        };
        let local = format!("{}/", metadata.namespace);
        let short = |name: &str| name.strip_prefix(&local).unwrap_or(name).to_owned();
        let mut waiting = dependencies::cycle(&format!("{local}{}", metadata.name), needs_of).map(|cycle| {
            let names: Vec<String> = cycle.iter().map(|name| short(name)).collect();
            Condition::new(
                condition::SYNC_ERROR,
                format!("{} forms a cycle: {}", annotation::DEPENDS_ON, names.join(" -> ")),
            )
        });
        for name in needs.iter().filter(|_| waiting.is_none()).collect::<Vec<_>>() {
            let state = match directory.find(name) {
                Some(other) if self.is_ready(&other).await => continue,
                Some(_) => "to be Synced and Healthy",
                None => "to be created",
            };
            waiting =
                Some(Condition::new(condition::DEPENDENCY, format!("waiting for Application {} {state}", short(name))));
            break;
        }
        // One that does not exist yet, or that closes a cycle further on, cannot wake us.
        waiting.inspect(|_| self.again_in(Duration::from_secs(1)))
    }

    async fn is_ready(&self, other: &Delivery) -> bool {
        let record = other.record();
        {
            let mut dependents = other.dependents.lock();
            if !dependents.contains(&self.delivery.name) {
                dependents.push(self.delivery.name.clone());
            }
        }
        let Ok(scope) = self.engine.scope(&record) else { return false };
        let Ok(target) = self.engine.current_target(other, &record.app, &scope, Reuse::Allowed).await else {
            return false;
        };
        let standing = self.engine.standing(other, &scope, &target).await;
        standing.is_some_and(|standing| standing.synced && standing.healthy && !standing.syncing)
    }
}

/// Whatever, by changing, makes a sync worth trying afresh.
pub(crate) fn fingerprint(app: &Application, target: &Target) -> u64 {
    let (policy, destination) = (&app.spec.sync_policy, &app.spec.destination);
    let prune = app.spec.automation().map(|automated| automated.prune);
    digest((
        target.desired().digest,
        &policy.sync_options,
        prune,
        &destination.server,
        &destination.name,
        &app.spec.project,
    ))
}
