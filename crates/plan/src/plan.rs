//! What one sync does to each object, and why.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;
use tiphys_model::names::{annotation, finalizer};
use tiphys_model::{KindId, ObjectExt, ObjectKey, SelectedResource, Stage};

use crate::order::{PRUNE_TIER, tier};
use crate::{Comparison, Consent, Entry, Obstacle, Owner, Propagation, Seen, SyncOptions, Verdict, Wanted};

/// What a sync was asked to do.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub prune: bool,
    pub force: bool,
    pub hooks: bool,
    pub automatic: bool,
    /// Someone has approved deletions since the sync began.
    pub approved: bool,
    pub options: SyncOptions,
    /// Only these objects, unless it is empty.
    pub selection: Vec<SelectedResource>,
    /// Identifies this attempt on the hooks that it creates.
    pub run: String,
    /// The revision and the start time, which name hooks that have a `generateName`.
    pub revision: String,
    pub started: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Apply,
    /// Apply, and recreate the object if the server refuses to change it.
    ApplyOrRecreate,
    Replace,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Write(Method),
    /// Nothing to write: it is as desired, or is a hook that this attempt has already created.
    Keep,
    /// Delete the live object. The step then becomes a write.
    MakeWay,
    Prune(Propagation),
    Wait(String),
    /// Left alone, and the sync goes on.
    Skip(String),
    /// The sync fails before it changes anything.
    Refuse(String),
}

#[derive(Clone)]
pub struct Step {
    pub key: ObjectKey,
    pub kind: KindId,
    pub stage: Stage,
    pub wave: i64,
    pub(crate) tier: u8,
    pub action: Action,
    pub is_hook: bool,
    /// It makes the destination namespace, which is not among the Application's objects.
    pub is_destination: bool,
    pub options: SyncOptions,
    pub wanted: Option<Arc<Wanted>>,
    pub live: Option<Arc<Seen>>,
    pub kind_missing: bool,
}

/// Steps in the order in which they run.
pub struct Plan {
    pub steps: Vec<Step>,
}

const SYNC_STAGES: [Stage; 4] = [Stage::PreSync, Stage::Sync, Stage::PostSync, Stage::SyncFail];

impl Plan {
    pub fn sync(comparison: &Comparison, request: &Request) -> Self {
        let selected = |entry: &&Entry| {
            let names = |s: &SelectedResource| {
                entry.key.is(&s.group, &s.kind)
                    && entry.key.name() == s.name
                    && (s.namespace.is_empty()
                        || entry.key.namespace().is_empty()
                        || entry.key.namespace() == s.namespace)
            };
            request.selection.is_empty() || request.selection.iter().any(names)
        };
        let (mut steps, mut prunes) = (Vec::new(), Vec::new());
        for entry in comparison.entries.iter().filter(selected) {
            match (&entry.wanted, entry.extraneous()) {
                (Some(wanted), _) if wanted.directives.hook.is_some() => {
                    let stages =
                        SYNC_STAGES.into_iter().filter(|stage| request.hooks && wanted.directives.runs_in(*stage));
                    steps.extend(stages.map(|stage| hook(comparison, entry, wanted, stage, request)));
                }
                (Some(wanted), _) => steps.push(resource(entry, wanted, request)),
                (None, Some(live)) => prunes.push(prune(entry, live, request)),
                (None, None) => {}
            }
        }
        schedule_prunes(&mut prunes, &steps);
        steps.append(&mut prunes);
        if let Some(entry) = comparison.namespace.as_ref().filter(|entry| entry.verdict == Verdict::OutOfSync)
            && let Some(wanted) = &entry.wanted
        {
            let action = refusal(entry).unwrap_or(Action::Write(Method::Apply));
            steps.push(Step {
                stage: Stage::PreSync,
                wave: i64::MIN,
                is_destination: true,
                ..Step::writing(entry, wanted, action, request)
            });
        }
        Self::ordered(steps)
    }

    /// The hooks of one stage of an Application's deletion.
    pub fn hooks(comparison: &Comparison, stage: Stage, request: &Request) -> Self {
        let wanted = comparison.entries.iter().filter_map(|entry| Some((entry, entry.wanted.as_ref()?)));
        let hooks = wanted.filter(|(_, wanted)| wanted.directives.runs_in(stage));
        Self::ordered(hooks.map(|(entry, wanted)| hook(comparison, entry, wanted, stage, request)).collect())
    }

    fn ordered(mut steps: Vec<Step>) -> Self {
        steps.sort_by_key(|step| (step.stage, step.wave, step.tier));
        Self { steps }
    }
}

impl Step {
    fn writing(entry: &Entry, wanted: &Arc<Wanted>, action: Action, request: &Request) -> Self {
        Self {
            key: entry.key.clone(),
            kind: wanted.kind.clone(),
            stage: Stage::Sync,
            wave: wanted.directives.wave,
            tier: tier(&entry.key),
            action,
            is_hook: wanted.directives.hook.is_some(),
            is_destination: false,
            options: wanted.directives.options.over(request.options),
            wanted: Some(wanted.clone()),
            live: entry.live.clone(),
            kind_missing: entry.obstacle == Some(Obstacle::KindMissing),
        }
    }

    /// What to send: a hook also gets its name and the mark of its attempt. One whose kind has a health check gets the
    /// finalizer that keeps its result.
    pub fn object(&self, live: Option<&Value>, request: &Request, has_health: bool) -> Option<Value> {
        let wanted = self.wanted.as_ref()?;
        let mut object = wanted.object(live);
        if self.is_hook && !self.key.is_crd() {
            let metadata = &mut object["metadata"];
            metadata["name"] = self.key.name().into();
            metadata["annotations"][annotation::HOOK_RUN] = request.run_of(self.stage, wanted, has_health).into();
            if has_health {
                let own = metadata["finalizers"].items().iter().filter(|name| *name != finalizer::HOOK);
                metadata["finalizers"] = own.cloned().chain([finalizer::HOOK.into()]).collect();
            }
            // The mark was made for the prefix, and must name the object itself.
            let id = object.annotation(annotation::TRACKING_ID).and_then(|id| id.rsplit_once('/'));
            if let Some(id) = id.map(|(place, _)| format!("{place}/{}", self.key.name())) {
                object["metadata"]["annotations"][annotation::TRACKING_ID] = id.into();
            }
        }
        Some(object)
    }

    /// What the step does, in words.
    pub fn outcome(&self) -> String {
        match &self.action {
            Action::Keep if !self.is_hook => "unchanged".into(),
            Action::Write(Method::Replace) => "replaced".into(),
            Action::Write(_) if self.live.is_some() => "configured".into(),
            Action::Write(_) | Action::Keep => "created".into(),
            Action::MakeWay => "recreated".into(),
            Action::Prune(_) => "pruned".into(),
            Action::Wait(reason) => format!("waits for {reason}"),
            Action::Skip(reason) | Action::Refuse(reason) => reason.clone(),
        }
    }

    /// Whether its live object is this Application's, and of a kind that a delete policy may remove.
    pub fn is_ours(&self) -> bool {
        self.live.as_ref().is_some_and(|live| live.owner == Owner::Us) && !is_container(&self.key)
    }

    pub fn changes_something(&self) -> bool {
        matches!(self.action, Action::Write(_) | Action::MakeWay | Action::Prune(_))
    }

    pub fn may_delete(&self) -> bool {
        matches!(self.action, Action::Write(Method::ApplyOrRecreate) | Action::MakeWay | Action::Prune(_))
    }
}

/// Deleting one of these takes everything in it along, so no option recreates them.
fn is_container(key: &ObjectKey) -> bool {
    key.is_namespace() || key.is_crd() || key.is("", "PersistentVolume") || key.is("", "PersistentVolumeClaim")
}

fn refusal(entry: &Entry) -> Option<Action> {
    match &entry.obstacle {
        Some(Obstacle::Forbidden(reason)) => Some(Action::Refuse(reason.clone())),
        _ => None,
    }
}

fn make_way(live: &Seen) -> Action {
    // A terminating hook that we hold needs us to let go of it.
    if live.terminating && !live.held { Action::Wait("the old object to be deleted".into()) } else { Action::MakeWay }
}

fn resource(entry: &Entry, wanted: &Arc<Wanted>, request: &Request) -> Step {
    let action = refusal(entry).unwrap_or_else(|| resource_action(entry, wanted, request));
    Step::writing(entry, wanted, action, request)
}

fn resource_action(entry: &Entry, wanted: &Wanted, request: &Request) -> Action {
    let own = wanted.directives.options;
    let options = own.over(request.options);
    let Some(live) = &entry.live else { return Action::Write(Method::Apply) };
    let changed = match entry.verdict {
        Verdict::InSync => false,
        Verdict::IgnoredDifference => !options.respect_ignored(),
        Verdict::OutOfSync => true,
    };
    match (entry.holder(), &live.owner) {
        (_, Owner::Other(owner)) if options.fail_on_shared() => {
            return Action::Refuse(format!("shared resource found: it is part of Application {owner}"));
        }
        // Either Application may update a shared CRD from its own source, but neither undoes the other's update.
        (Some(_), _) if entry.key.is_crd() && request.selection.is_empty() => {}
        (Some(holder), _) if request.automatic && changed => {
            return Action::Skip(format!("left to Application {holder}, which also wants it"));
        }
        _ => {}
    }
    let force = (request.force || options.force()) && !is_container(&entry.key) && entry.holder().is_none();
    // Asked for on the object itself, this is how a Job is run again at every sync.
    let every_time = own.force() && own.replace() && !options.only_out_of_sync();
    if force && options.replace() && (changed || every_time) {
        make_way(live)
    } else if !changed {
        Action::Keep
    } else if options.replace() && !entry.key.is_crd() && !entry.key.is_namespace() {
        Action::Write(Method::Replace)
    } else {
        Action::Write(if force { Method::ApplyOrRecreate } else { Method::Apply })
    }
}

fn hook(comparison: &Comparison, entry: &Entry, wanted: &Arc<Wanted>, stage: Stage, request: &Request) -> Step {
    let (mut key, mut live) = (entry.key.clone(), entry.live.clone());
    if wanted.named_per_run {
        let revision = request.revision.get(..7).map(|short| format!("{short}-")).unwrap_or_default();
        let suffix = format!("{revision}{stage}-{}", request.started).to_lowercase().replace(['+', ':', '_'], "-");
        key = ObjectKey::new(key.group(), key.kind(), key.namespace(), &format!("{}{suffix}", key.name()));
        live = comparison.get(&key).and_then(|instance| instance.live.clone());
    }
    let runs_to_completion = key.is("batch", "Job") || key.is("", "Pod");
    // Recreating it would draw its random values afresh.
    let holds_generated = !wanted.generated.is_empty() && !runs_to_completion;
    let action = match (refusal(entry), &live, entry.holder()) {
        (Some(refusal), ..) => refusal,
        (_, None, _) => Action::Write(Method::Apply),
        (_, _, Some(holder)) if !key.is_crd() => Action::Refuse(format!("this hook belongs to Application {holder}")),
        (_, Some(live), _)
            if live.run == request.run_of(stage, wanted, live.held) && (live.held || !live.terminating) =>
        {
            Action::Keep
        }
        (_, Some(live), _) if live.terminating => make_way(live),
        _ if is_container(&key) || holds_generated => Action::Write(Method::Apply),
        // A finished Job that is merely applied again would pass on the strength of its last run.
        (_, Some(live), _) if wanted.directives.delete_before_creation || runs_to_completion => make_way(live),
        _ => Action::Write(Method::Apply),
    };
    Step { key, live, stage, ..Step::writing(entry, wanted, action, request) }
}

impl Request {
    /// Two attempts can begin in one second. An earlier one's hook is then told by no longer being held or, if it
    /// never was, by its content.
    fn run_of(&self, stage: Stage, hook: &Wanted, held: bool) -> String {
        if held { format!("{}-{stage}", self.run) } else { format!("{}-{stage}-{:x}", self.run, hook.digest) }
    }
}

fn prune(entry: &Entry, live: &Arc<Seen>, request: &Request) -> Step {
    let options = live.directives.options.over(request.options);
    let action = match (entry.protection(), options.prune) {
        _ if !request.prune => Action::Skip("ignored (requires pruning)".into()),
        (Some(reason), _) => Action::Skip(format!("not pruned: {reason}")),
        (_, Some(Consent::Withheld)) => Action::Skip("ignored (no prune)".into()),
        (_, Some(Consent::AfterApproval)) if !request.approved => Action::Wait("pruning confirmation".into()),
        _ => Action::Prune(options.propagation.unwrap_or_default()),
    };
    Step {
        key: entry.key.clone(),
        kind: live.kind.clone(),
        stage: Stage::Sync,
        wave: live.directives.wave,
        tier: PRUNE_TIER,
        action,
        is_hook: false,
        is_destination: false,
        options,
        wanted: None,
        live: Some(live.clone()),
        kind_missing: false,
    }
}

/// What was created last is pruned first, and `PruneLast` waits for every other wave.
fn schedule_prunes(prunes: &mut [Step], others: &[Step]) {
    let waves: Vec<i64> = prunes.iter().map(|step| step.wave).collect::<BTreeSet<_>>().into_iter().collect();
    let in_sync_stage = others.iter().filter(|step| step.stage == Stage::Sync).map(|step| step.wave);
    let last = in_sync_stage.chain(waves.last().copied()).max().unwrap_or(0);
    for step in prunes {
        let mirrored = waves.len() - 1 - waves.partition_point(|wave| *wave < step.wave);
        step.wave = if step.options.prune_last() { last.saturating_add(1 + mirrored as i64) } else { waves[mirrored] };
    }
}
