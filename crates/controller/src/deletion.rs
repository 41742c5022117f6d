//! An Application's end: PreDelete hooks, the cascade, PostDelete hooks.

use std::time::{Duration, Instant};

use futures::future::join_all;
use tiphys_cluster::{Error, Withheld};
use tiphys_model::names::{annotation, condition, finalizer};
use tiphys_model::{Condition, Phase, Stage};
use tiphys_plan::cascade::{self, Cascade};
use tiphys_plan::{Desired, Entry, Next, Plan, Propagation, Request, Results, operation, report};
use tiphys_render::Reuse;

use crate::claims::Claims;
use crate::destination::Scope;
use crate::handover::comes_from_git;
use crate::now;
use crate::problem::{Cause, Problem};
use crate::reconcile::Pass;
use crate::writer::Progress;

const FAILED_HOOK_PAUSE: Duration = Duration::from_secs(30);
const HEIR_CHECK: Duration = Duration::from_secs(2);
const HOOK_STAGES: [(Stage, &str); 2] =
    [(Stage::PreDelete, finalizer::PRE_DELETE), (Stage::PostDelete, finalizer::POST_DELETE)];

/// `None` when a part is done, or else what it waits for.
type Part = Result<Option<String>, Problem>;

/// A finalizer, alone or with a suffix such as `/background` or `/cleanup`.
fn is_family(name: &str, family: &str) -> bool {
    name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Pass<'_> {
    /// Gives the Application a finalizer for each deletion stage in which it has hooks, and no other.
    pub fn keep_hook_finalizers(&mut self, desired: &Desired) {
        let finalizers = &mut self.ledger.app.metadata.finalizers;
        for (stage, family) in HOOK_STAGES {
            if !desired.objects.iter().any(|wanted| wanted.directives.runs_in(stage)) {
                finalizers.retain(|name| !is_family(name, family));
            } else if !finalizers.iter().any(|name| name == family) {
                finalizers.extend([family.into(), format!("{family}/cleanup")]);
            }
        }
    }

    fn has(&self, family: &str) -> bool {
        self.ledger.app.metadata.finalizers.iter().any(|name| is_family(name, family))
    }

    fn drop_finalizers(&mut self, unwanted: impl Fn(&str) -> bool) {
        self.ledger.app.metadata.finalizers.retain(|name| !unwanted(name));
    }

    pub async fn delete(&mut self) -> Result<(), Error> {
        let families = [finalizer::PRE_DELETE, finalizer::CASCADE, finalizer::POST_DELETE];
        let Some(family) = families.into_iter().find(|family| self.has(family)) else { return Ok(()) };
        Claims::withdraw(self.delivery);
        let app = &mut self.ledger.app;
        app.operation = None;
        if app.metadata.annotations.remove(annotation::REFRESH).is_some() {
            self.memory.rehook_at = None;
        }
        if let Some(state) = app.status.operation_state.as_mut().filter(|state| !state.phase.is_final()) {
            (state.phase, state.finished_at) = (Phase::Failed, Some(now()));
            state.message = "Operation terminated, since the Application is being deleted".into();
        }

        let part = match (self.scope(), self.clearance().await) {
            // The workloads stay, and the Application must not hold up what is removing it.
            (_, Err(Withheld::Uninstalling(what))) => self.abandon(&families, &format!("{what} is being deleted")),
            (Err(problem), _) if problem.cause == Cause::NoCluster => self.abandon(&families, &problem.message),
            (Err(problem), _) => Err(problem),
            (_, Err(unknown)) => Err(Problem::new(Cause::Cluster, unknown)),
            (Ok(scope), Ok(clearance)) => match HOOK_STAGES.into_iter().find(|(_, hooks)| *hooks == family) {
                Some((stage, _)) => self.run_hooks(scope, stage, family).await,
                None => self.cascade(scope, &clearance).await,
            },
        };
        let conditions = match part {
            Ok(waiting) => waiting.map(|reason| Condition::new(condition::DELETION_WAIT, reason)),
            Err(problem) => {
                self.retry_soon();
                Some(Condition::new(condition::DELETION_ERROR, problem.message))
            }
        };
        if conditions.is_none() {
            self.delivery.wake.notify_one();
        }
        report::conditions(&mut self.ledger.app.status, conditions.into_iter().collect(), now());
        self.ledger.save(self.engine, self.delivery).await
    }

    fn abandon(&mut self, families: &[&str], reason: &str) -> Part {
        tracing::warn!(application = &*self.delivery.name, "its objects are left in place: {reason}");
        self.drop_finalizers(|name| families.iter().any(|family| is_family(name, family)));
        Ok(None)
    }

    async fn cascade(&mut self, scope: Scope, clearance: &tiphys_cluster::Clearance) -> Part {
        let (name, options) = (&self.delivery.name, operation::options(&self.ledger.app, None));
        if self.ledger.app.status.resources.is_empty() {
            // The status may have been wiped, and then only the source knows which kinds to look for.
            if let Ok(seen) = self.inspect_current().await {
                report::resources(&mut self.ledger.app.status, &seen.comparison, options);
            }
        }
        let discovery = scope.site.discovery().await?;
        let mut comparison =
            self.memory.comparer.compare(name, &self.ledger.app, &scope, &Desired::default(), &discovery).await?;
        let itself = self.itself(&comparison);
        let doomed = |entry: &Entry| !cascade::is_spared(entry, options, itself.as_ref());
        // The replica that deleted it may have seen a later commit than we have, in which its objects are another's.
        if !self.memory.has_asked_for_heirs && comes_from_git(&self.ledger.stored, &scope) {
            self.engine.demand_for(self.delivery, &self.ledger.app, self.began).await;
        }
        self.engine.consult(self.delivery, &scope, &mut comparison, doomed).await?;
        self.memory.has_asked_for_heirs = true;

        let metadata = &self.ledger.app.metadata;
        let approved = metadata.deletion_timestamp.is_some_and(|since| operation::is_approved(metadata, since));
        let in_background = metadata.finalizers.contains(&format!("{}/background", finalizer::CASCADE));
        let propagation = if in_background { Propagation::Background } else { Propagation::Foreground };
        let names = |entries: &[&Entry]| {
            report::first_few(&entries.iter().map(|entry| entry.key.to_string()).collect::<Vec<_>>(), ", ")
        };
        match cascade::next(&comparison, options, itself.as_ref(), approved) {
            Cascade::AwaitApproval(entries) => {
                Ok(Some(format!("waiting for confirmation to delete {}", names(&entries))))
            }
            Cascade::AwaitDeletion(entries) => Ok(Some(format!("waiting for deletion of {}", names(&entries)))),
            Cascade::Delete(entries) => {
                let owned: Vec<_> = entries.iter().filter_map(|entry| Some((&entry.key, entry.owned()?))).collect();
                let deletions: Vec<_> =
                    owned.iter().map(|(key, live)| self.remove(&scope, key, live, propagation, clearance)).collect();
                for ((key, _), outcome) in owned.iter().zip(join_all(deletions).await) {
                    match outcome {
                        Err(error) if !(error.is_conflict() && self.has_moved_on(&scope, key).await) => {
                            let cause = self.memory.comparer.mask(&scope, None, key, &error.to_string());
                            return Err(Problem::new(Cause::Cluster, format!("cannot delete {key}: {cause}")));
                        }
                        _ => {}
                    }
                }
                Ok(None)
            }
            Cascade::Done if let Some(entry) = self.engine.awaited_heir(&self.ledger.app, &comparison) => {
                self.again_in(HEIR_CHECK);
                let heir = entry.rival.as_deref().unwrap_or_default();
                Ok(Some(format!("waiting for Application {heir} to take over {}", entry.key)))
            }
            Cascade::Done => {
                self.release_hooks(&scope, &comparison).await;
                self.drop_finalizers(|name| is_family(name, finalizer::CASCADE));
                Ok(None)
            }
        }
    }

    /// The live hooks are the only record of this stage. They are kept until the stage's own finalizer is gone, and
    /// cleaned up under the second.
    async fn run_hooks(&mut self, scope: Scope, stage: Stage, family: &str) -> Part {
        let app = &self.ledger.app;
        if self.memory.rehook_at.is_none() {
            self.engine.demand_for(self.delivery, app, self.began).await;
            self.memory.rehook_at = Some(self.began);
        }
        let target = self
            .engine
            .current_target(self.delivery, app, &scope, Reuse::Allowed)
            .await
            .inspect_err(|_| self.memory.rehook_at = None)?;
        let request = Request {
            run: app.metadata.uid.clone(),
            started: app.metadata.deletion_timestamp.map_or(0, |time| time.0.as_second()),
            options: operation::options(app, None),
            ..Request::default()
        };
        let has_run = !app.metadata.finalizers.iter().any(|name| name == family);
        let seen = self.inspect(scope, target, None).await?;
        // The cascade looks only at kinds that the status lists.
        report::resources(&mut self.ledger.app.status, &seen.comparison, request.options);
        let plan = Plan::hooks(&seen.comparison, stage, &request);
        let mut results = Results::default();
        if has_run {
            let spent = plan
                .steps
                .iter()
                .filter(|step| step.is_ours() && step.wanted.as_ref().is_some_and(|w| w.directives.delete_on_success));
            if !self.delete_hooks(&seen, spent.collect()).await {
                self.release_hooks(&seen.scope, &seen.comparison).await;
                self.drop_finalizers(|name| is_family(name, family));
            }
            return Ok(None);
        }
        let pause = self.memory.rehook_at.and_then(|moment| moment.checked_duration_since(Instant::now()));
        match plan.advance(&mut results) {
            Next::Wait(reason) => Ok(Some(reason)),
            Next::Run(_) if let Some(pause) = pause => {
                self.again_in(pause);
                Ok(Some(format!("a {stage} hook failed, and will run again")))
            }
            Next::Run(batch) => {
                match (self.carry_out(&seen, &batch, &request, &mut results).await?, results.failures()) {
                    (_, Some(reasons)) => Err(Problem::spec(format!("a {stage} hook failed: {reasons}"))),
                    (Progress::Held(reason), _) => Ok(Some(reason)),
                    _ => Ok(None),
                }
            }
            Next::Finish(Phase::Succeeded, _) => {
                let finalizers = &mut self.ledger.app.metadata.finalizers;
                let has_cleanup = finalizers.contains(&format!("{family}/cleanup"));
                finalizers.retain(|name| name != family);
                if !has_cleanup {
                    self.release_hooks(&seen.scope, &seen.comparison).await;
                }
                Ok(None)
            }
            Next::Finish(_, message) => {
                // A failed hook runs again once it is gone, by its delete policy or by someone's hand.
                let failed: Vec<&_> =
                    plan.steps.iter().filter(|step| results.phase(step) == Some(Phase::Failed)).collect();
                let by_policy = failed.iter().copied().filter(|step| {
                    step.is_ours() && step.wanted.as_ref().is_some_and(|w| w.directives.delete_on_failure)
                });
                if self.delete_hooks(&seen, by_policy.collect()).await {
                    self.memory.rehook_at = Some(Instant::now() + FAILED_HOOK_PAUSE);
                }
                let going = failed.iter().filter(|step| step.live.as_ref().is_some_and(|live| live.terminating));
                for live in going.filter_map(|step| self.memory.comparer.live(&step.key)) {
                    seen.scope.door.release_hook(live).await?;
                }
                Err(Problem::spec(format!(
                    "{message}. Delete the hook to run it again, or remove the finalizer {family}"
                )))
            }
        }
    }
}
