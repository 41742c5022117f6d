//! How far a sync has come, and what it does next.

use indexmap::IndexMap;
use tiphys_model::{HealthStatus, ObjectKey, Phase, ResourceResult, ResultCode, Stage};

use crate::{Action, Plan, Step};

/// What one attempt has done so far. It is kept in the Application's status, in Argo CD's form.
#[derive(Clone, Default, PartialEq)]
pub struct Results(IndexMap<(ObjectKey, Stage), ResourceResult>);

pub enum Next<'a> {
    /// Carry out these steps, concurrently.
    Run(Vec<&'a Step>),
    Wait(String),
    Finish(Phase, String),
}

impl From<&[ResourceResult]> for Results {
    fn from(stored: &[ResourceResult]) -> Self {
        Self(stored.iter().map(|r| ((r.key(), r.sync_phase.unwrap_or(Stage::Sync)), r.clone())).collect())
    }
}

impl Results {
    pub fn to_vec(&self) -> Vec<ResourceResult> {
        self.0.values().cloned().collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, step: &Step) -> Option<&ResourceResult> {
        self.0.get(&(step.key.clone(), step.stage))
    }

    pub fn phase(&self, step: &Step) -> Option<Phase> {
        self.get(step).map(|result| result.hook_phase.unwrap_or(Phase::Succeeded))
    }

    pub fn record(&mut self, step: &Step, outcome: Result<String, String>) {
        let (status, phase) = match (&outcome, &step.action) {
            (Err(_), _) => (ResultCode::SyncFailed, Phase::Failed),
            (_, Action::Prune(_) | Action::Wait(_)) if step.wanted.is_none() => (ResultCode::Pruned, Phase::Succeeded),
            (_, Action::Skip(_)) if step.wanted.is_none() => (ResultCode::PruneSkipped, Phase::Succeeded),
            (_, Action::Skip(_)) => (ResultCode::Synced, Phase::Succeeded),
            _ => (ResultCode::Synced, Phase::Running),
        };
        let result = ResourceResult {
            group: step.kind.group.clone(),
            version: step.kind.version.clone(),
            kind: step.kind.kind.clone(),
            namespace: step.key.namespace().into(),
            name: step.key.name().into(),
            status: Some(status),
            message: outcome.unwrap_or_else(|error| error),
            hook_type: step.is_hook.then_some(step.stage),
            hook_phase: Some(phase),
            sync_phase: Some(step.stage),
            images: step.wanted.as_ref().map(|wanted| wanted.images.clone()).unwrap_or_default(),
        };
        self.0.insert((step.key.clone(), step.stage), result);
    }

    /// Gives everything that is still running this final phase.
    pub fn close(&mut self, phase: Phase) {
        for result in self.0.values_mut().filter(|result| result.hook_phase == Some(Phase::Running)) {
            result.hook_phase = Some(phase);
        }
    }

    /// The first few failures, in words.
    pub fn failures(&self) -> Option<String> {
        let failed = self.0.iter().filter(|(_, r)| matches!(r.hook_phase, Some(Phase::Failed | Phase::Error)));
        let reasons: Vec<String> = failed.map(|((key, _), result)| format!("{key}: {}", result.message)).collect();
        (!reasons.is_empty()).then(|| crate::report::first_few(&reasons, "; "))
    }

    /// Ends running steps whose live object has become healthy, has degraded or is gone.
    fn observe<'a>(&mut self, steps: impl Iterator<Item = &'a Step>) {
        for step in steps {
            let found = self.0.get_mut(&(step.key.clone(), step.stage));
            let Some(result) = found.filter(|result| result.hook_phase == Some(Phase::Running)) else { continue };
            let health = step.live.as_ref().and_then(|live| live.health.as_ref());
            let (phase, message) = match (&step.live, health.map(|health| health.status)) {
                (None, _) => (Phase::Failed, "it was deleted while the sync waited for it"),
                (_, None | Some(HealthStatus::Healthy)) => (Phase::Succeeded, ""),
                (_, Some(HealthStatus::Degraded)) => (Phase::Failed, health.map_or("", |health| &health.message)),
                (Some(live), _) if step.is_hook && live.terminating => {
                    (Phase::Failed, "it was deleted before it ended")
                }
                _ => continue,
            };
            result.hook_phase = Some(phase);
            if phase == Phase::Failed {
                result.message = if message.is_empty() { "it is Degraded" } else { message }.into();
            }
        }
    }
}

impl Plan {
    /// Brings `results` up to date with the live objects, and says what to do now. Safe to repeat.
    pub fn advance(&self, results: &mut Results) -> Next<'_> {
        if self.refuse(results) {
            let reasons = results.failures().unwrap_or_default();
            return Next::Finish(Phase::Failed, format!("one or more synchronization tasks are not valid: {reasons}"));
        }
        // Steps that need no request are recorded here, which may in turn open the next wave.
        loop {
            let batch = match self.next(results) {
                Next::Run(batch) => batch,
                other => return other,
            };
            let (work, settled): (Vec<_>, Vec<_>) = batch.into_iter().partition(|step| step.changes_something());
            settled.into_iter().for_each(|step| results.record(step, Ok(step.outcome())));
            if !work.is_empty() {
                return Next::Run(work);
            }
        }
    }

    /// Records what each step would do.
    pub fn rehearse(&self, results: &mut Results) {
        for step in self.steps.iter().filter(|step| step.stage != Stage::SyncFail) {
            results.record(step, Ok(format!("{} (dry run)", step.outcome())));
        }
    }

    /// Records the steps that are refused, and says whether there are any.
    pub fn refuse(&self, results: &mut Results) -> bool {
        let mut any = false;
        for step in &self.steps {
            if let (Action::Refuse(reason), None) = (&step.action, results.get(step)) {
                results.record(step, Err(reason.clone()));
                any = true;
            }
        }
        any
    }

    fn next(&self, results: &mut Results) -> Next<'_> {
        let wave_of = |step: &Step| (step.stage, step.wave);
        let ordinary = || self.steps.iter().filter(|step| step.stage != Stage::SyncFail);
        // Health matters only where something waits for it: a plain sync ends when all is written.
        let last_wave = ordinary().next_back().map(wave_of);
        let hook_in_last_wave = ordinary().any(|step| step.is_hook && Some(wave_of(step)) == last_wave);
        let awaited = |step: &Step| hook_in_last_wave || Some(wave_of(step)) != last_wave;
        let current = ordinary().find(|step| results.get(step).is_none()).map(wave_of);
        let ended = |step: &&Step| awaited(step) && (step.is_hook || Some(wave_of(step)) != current);
        results.observe(self.steps.iter().filter(ended));

        let failures = results.failures();
        let in_play = |step: &&Step| (step.stage == Stage::SyncFail) == failures.is_some();
        let pending: Vec<&Step> =
            self.steps.iter().filter(in_play).filter(|step| results.get(step).is_none()).collect();
        let first = pending.first().copied();

        let holds_up = |step: &&Step| {
            let earlier = first.is_none_or(|first| wave_of(step) != wave_of(first));
            match results.get(step) {
                Some(result) if result.hook_phase == Some(Phase::Running) => {
                    earlier && (step.is_hook || (failures.is_none() && awaited(step)))
                }
                Some(result) if result.status == Some(ResultCode::Pruned) => {
                    earlier && first.is_some() && failures.is_none()
                }
                _ => false,
            }
        };
        let waiting: Vec<&Step> = self.steps.iter().filter(holds_up).collect();
        if let Some(step) = waiting.first() {
            let what = match (step.is_hook, &step.wanted) {
                (true, _) => "completion of hook",
                (_, Some(_)) => "healthy state of",
                (_, None) => "deletion of",
            };
            return Next::Wait(format!("waiting for {what} {}", name_first(&waiting)));
        }

        let Some(first) = first else {
            return match failures {
                Some(reasons) => Next::Finish(Phase::Failed, format!("one or more objects failed to sync: {reasons}")),
                None => Next::Finish(Phase::Succeeded, "successfully synced (all tasks run)".into()),
            };
        };
        let batch = pending.into_iter().take_while(|step| (wave_of(step), step.tier) == (wave_of(first), first.tier));
        let (blocked, ready): (Vec<_>, Vec<_>) = batch.partition(|step| matches!(step.action, Action::Wait(_)));
        match blocked.first().map(|step| &step.action) {
            // No prune runs while one awaits confirmation, so that a person sees the whole of what would go.
            Some(Action::Wait(reason)) if ready.is_empty() || first.wanted.is_none() => {
                Next::Wait(format!("waiting for {reason}: {}", name_first(&blocked)))
            }
            _ => Next::Run(ready),
        }
    }

    /// The hooks to delete once the attempt is over: by their delete policy, and any that it cuts short.
    pub fn spent_hooks<'a>(&'a self, results: &'a Results) -> impl Iterator<Item = &'a Step> {
        self.steps.iter().filter(|step| {
            let Some(wanted) = step.wanted.as_ref().filter(|_| step.is_hook && step.is_ours()) else {
                return false;
            };
            match results.phase(step) {
                Some(Phase::Succeeded) => wanted.directives.delete_on_success,
                Some(Phase::Running) => true,
                Some(_) => wanted.directives.delete_on_failure,
                None => false,
            }
        })
    }
}

fn name_first(steps: &[&Step]) -> String {
    let first = steps.first().map(|step| step.key.to_string()).unwrap_or_default();
    if steps.len() > 1 { format!("{first} and {} more", steps.len() - 1) } else { first }
}
