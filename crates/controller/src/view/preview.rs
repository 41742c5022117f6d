//! What an Application's sources hold, how that differs from the cluster, and what a sync would do about it.

use futures::future::join_all;
use serde_json::Value;
use tiphys_model::{Condition, ObjectKey, Operation, OperationState, SourceType, Stage, SyncCode, SyncRequest};
use tiphys_plan::{Action, Comparison, Consent, Entry, Method, Plan, Step, SyncOptions, operation, report};
use tiphys_render::Reuse;

use super::Viewer;
use super::sides::{Sides, masked};
use super::visit::Visit;
use crate::{Problem, Record, now};

pub struct Manifests {
    pub objects: Vec<Value>,
    /// One for each source.
    pub revisions: Vec<String>,
    pub source_types: Vec<SourceType>,
}

/// One object that is desired, live or both. A version is null where there is none.
pub struct Managed {
    pub key: ObjectKey,
    pub is_modified: bool,
    pub target: Value,
    pub live: Value,
    /// The live object without its status, bookkeeping and ignored fields.
    pub normalized: Value,
    /// The same after a sync.
    pub predicted: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Verb {
    Create,
    Update,
    Unchanged,
    /// The live object is deleted first.
    Recreate,
    Prune,
    /// Left alone, and the sync goes on.
    Skip,
    Wait,
    /// The sync fails.
    Refuse,
}

pub struct PlannedStep {
    pub key: ObjectKey,
    pub stage: Stage,
    /// `i64::MIN` for the creation of the destination namespace, which comes before every wave.
    pub wave: i64,
    pub is_hook: bool,
    pub verb: Verb,
    /// The live object is deleted: at once, after a confirmation, or if the server refuses to change it.
    pub deletes: bool,
    pub reason: String,
    /// `file:line`. Empty for an object that has left the source.
    pub origin: String,
    /// Both are null for an object that is as desired, and one is where there is no object.
    pub live: Value,
    pub desired: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Each step has its diff, and each change has been tried in a dry run.
    Diffs,
    /// Only the order and the verbs.
    Outline,
}

pub struct Preview {
    /// One for each source. A sync to these does what the steps say.
    pub revisions: Vec<String>,
    pub sync: SyncCode,
    pub conditions: Vec<Condition>,
    /// In the order in which they run.
    pub steps: Vec<PlannedStep>,
}

fn as_begun(sync: &SyncRequest) -> OperationState {
    operation::begin(Operation { sync: Some(sync.clone()), ..Operation::default() }, now())
}

impl Viewer {
    /// Of `sync`, only the sources and revisions count. The Application need not be stored yet.
    pub async fn manifests(&self, record: &Record, sync: &SyncRequest, afresh: bool) -> Result<Manifests, Problem> {
        let visit = Visit::new(&self.engine, record)?;
        let sources = operation::targets(visit.app, &as_begun(sync));
        let target = if afresh {
            visit.render(&sources, visit.options(), Reuse::Never).await?
        } else {
            visit.render_current(&sources, visit.options()).await?
        };
        let objects = target.desired().objects.iter().map(|wanted| {
            let [object, _] = masked(&wanted.key, [wanted.object(None), Value::Null], &visit.scope.settings);
            object
        });
        Ok(Manifests { objects: objects.collect(), revisions: target.revisions, source_types: target.source_types })
    }

    /// Hooks are left out.
    pub async fn managed(
        &self,
        record: &Record,
        is_asked_for: impl Fn(&ObjectKey) -> bool,
    ) -> Result<Vec<Managed>, Problem> {
        let mut visit = Visit::new(&self.engine, record)?;
        let sources = operation::targets(visit.app, &OperationState::default());
        let target = visit.render_current(&sources, visit.options()).await?;
        let comparison = visit.compare(&target).await?;
        let entries = comparison.entries.iter().filter(|entry| !entry.is_hook() && is_asked_for(&entry.key));
        let each: Vec<_> = entries.map(|entry| visit.managed(entry)).collect();
        Ok(join_all(each).await)
    }

    /// The plan that this request would run now.
    pub async fn preview(&self, record: &Record, sync: &SyncRequest, detail: Detail) -> Result<Preview, Problem> {
        let mut visit = Visit::new(&self.engine, record)?;
        let mut state = as_begun(sync);
        let (sources, options) = (operation::targets(visit.app, &state), operation::options(visit.app, Some(sync)));
        let target = visit.render_current(&sources, options).await?;
        let sources = sources.into_iter().map(|(source, _)| source).collect();
        state.sync_result = Some(operation::settle(visit.app, sources, target.revisions.clone()));

        let mut comparison = visit.compare(&target).await?;
        let doomed = |entry: &Entry| {
            let is_spared = |own: SyncOptions| own.over(options).prune == Some(Consent::Withheld);
            sync.prune && entry.extraneous().is_some_and(|live| !is_spared(live.directives.options))
        };
        visit.consult(&mut comparison, doomed).await?;
        let plan = Plan::sync(&comparison, &operation::request(visit.app, &state));
        let each: Vec<_> = plan.steps.iter().map(|step| visit.planned(step, &comparison, detail)).collect();
        let steps = join_all(each).await;
        let conditions = target.warnings.iter().cloned().chain(report::shared(&comparison, visit.name())).collect();
        Ok(Preview { revisions: target.revisions, sync: comparison.sync_code(), conditions, steps })
    }
}

impl Visit<'_> {
    async fn managed(&self, entry: &Entry) -> Managed {
        let is_modified = entry.is_out_of_sync();
        let sides = Sides::of(entry, &self.comparer, &self.scope, is_modified.then(|| self.options())).await;
        let live = entry.live.as_ref().and(self.comparer.live(&entry.key)).map(|live| live.object());
        let target = entry.wanted.as_ref().map(|wanted| wanted.object(live.as_ref()));
        let [live, target] = masked(&entry.key, [live, target].map(Option::unwrap_or_default), &self.scope.settings);
        let predicted = if is_modified { sides.desired } else { sides.live.clone() };
        Managed { key: entry.key.clone(), is_modified, target, live, normalized: sides.live, predicted }
    }

    async fn planned(&self, step: &Step, comparison: &Comparison, detail: Detail) -> PlannedStep {
        let applies = matches!(step.action, Action::Write(Method::Apply | Method::ApplyOrRecreate)) && !step.is_hook;
        let entry = Entry { live: step.live.clone(), ..Entry::new(step.key.clone(), step.wanted.clone()) };
        let sides = match (&step.action, detail) {
            (Action::Keep, _) | (_, Detail::Outline) => Sides::default(),
            _ => Sides::of(&entry, &self.comparer, &self.scope, applies.then_some(step.options)).await,
        };
        let is_drifted = comparison.get(&step.key).is_some_and(Entry::is_out_of_sync);
        let (verb, reason) = verdict(step, is_drifted, sides.refusal);
        PlannedStep {
            key: step.key.clone(),
            stage: step.stage,
            wave: step.wave,
            is_hook: step.is_hook,
            deletes: step.may_delete() || (verb == Verb::Wait && step.wanted.is_none()),
            verb,
            reason,
            origin: step.wanted.as_ref().map(|wanted| wanted.origin.clone()).unwrap_or_default(),
            live: sides.live,
            desired: sides.desired,
        }
    }
}

fn verdict(step: &Step, is_drifted: bool, refusal: Option<String>) -> (Verb, String) {
    let (verb, reason) = match (&step.action, refusal) {
        (Action::Write(Method::ApplyOrRecreate), Some(refusal)) => {
            return (Verb::Recreate, format!("it cannot be changed in place: {refusal}"));
        }
        (_, Some(refusal)) => return (Verb::Refuse, refusal),
        (Action::Skip(_), _) => return (Verb::Skip, step.outcome()),
        (Action::Wait(_), _) => return (Verb::Wait, step.outcome()),
        (Action::Refuse(_), _) => return (Verb::Refuse, step.outcome()),
        (Action::Keep, _) => (Verb::Unchanged, "it is as desired"),
        (Action::Prune(_), _) => (Verb::Prune, "it has left the source"),
        (Action::MakeWay, _) if step.is_hook => (Verb::Recreate, "its last run is deleted first"),
        (Action::MakeWay, _) => (Verb::Recreate, "Force and Replace are both set"),
        (Action::Write(_), _) if step.kind_missing => (Verb::Create, "the cluster does not serve its kind yet"),
        (Action::Write(_), _) if step.stage == Stage::SyncFail => (Verb::Create, "it runs only if the sync fails"),
        (Action::Write(_), _) if step.is_hook && step.live.is_none() => (Verb::Create, "a hook runs at every sync"),
        (Action::Write(_), _) if step.is_hook => (Verb::Update, "a hook runs at every sync"),
        (Action::Write(_), _) if step.live.is_none() => (Verb::Create, "it is not in the cluster"),
        (Action::Write(Method::Replace), _) => (Verb::Update, "it is replaced whole"),
        (Action::Write(_), _) if is_drifted || step.key.is_namespace() => (Verb::Update, "it differs from the source"),
        (Action::Write(_), _) => (Verb::Update, "it differs in ignored fields, which this sync does not respect"),
    };
    (verb, reason.into())
}
