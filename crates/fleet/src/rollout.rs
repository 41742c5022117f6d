//! RollingSync: a set syncs its Applications itself, step by step.

use std::collections::BTreeMap;

use tiphys_model::{
    Application, HealthStatus, Initiator, IntOrString, LabelSelector, NamedValue, Operation, OperationState, Phase,
    Retry, RolloutStatus, RolloutStep, SetStrategy, Strings, SyncCode, SyncRequest, Time,
};

use crate::{Child, Refusal};

const WAITING: &str = "Waiting";
const PENDING: &str = "Pending";
const PROGRESSING: &str = "Progressing";
const HEALTHY: &str = "Healthy";
const DEFAULT_RETRIES: i64 = 5;

pub struct Strategy {
    steps: Vec<(LabelSelector, Pace)>,
    /// When the set is deleted, its Applications go step by step, the last step first.
    pub deletes_in_reverse: bool,
}

/// How many Applications of a step may be updating at once.
#[derive(Clone, Copy)]
enum Pace {
    Count(usize),
    Percent(usize),
}

impl Pace {
    fn new(written: Option<&IntOrString>) -> Option<Self> {
        match written {
            None => Some(Self::Count(usize::MAX)),
            Some(IntOrString::Int(count)) => usize::try_from(*count).ok().map(Self::Count),
            Some(IntOrString::String(text)) => {
                text.strip_suffix('%')?.parse::<u16>().ok().map(|percent| Self::Percent(percent.into()))
            }
        }
    }

    fn among(self, total: usize) -> usize {
        match self {
            Self::Count(count) => count,
            Self::Percent(percent) => (total * percent / 100).max(usize::from(percent > 0)),
        }
    }
}

/// One Application of a rollout.
pub struct Member<'a> {
    pub child: &'a Child,
    /// `None` unless it exists and is as its set wants it.
    pub live: Option<&'a Application>,
    /// `None` until it has been compared with what its sources hold now.
    pub sight: Option<Sight>,
}

/// How an Application stands against the revisions that its sources resolve to now.
#[derive(Clone, Debug, PartialEq)]
pub struct Sight {
    pub revisions: Vec<String>,
    pub sync: SyncCode,
    pub health: HealthStatus,
}

#[derive(Debug, Default)]
pub struct Progress {
    pub statuses: Vec<RolloutStatus>,
    /// The syncs to request, by Application.
    pub syncs: Vec<(String, Operation)>,
    /// The first unfinished step, counting from 1.
    pub step: Option<usize>,
}

impl Strategy {
    pub fn new(written: Option<&SetStrategy>) -> Result<Option<Self>, String> {
        let Some(written) = written else { return Ok(None) };
        let deletes_in_reverse = match written.deletion_order.to_lowercase().as_str() {
            "" | "allatonce" => false,
            "reverse" => true,
            _ => {
                return Err(format!(
                    "spec.strategy.deletionOrder: {:?} is not AllAtOnce or Reverse",
                    written.deletion_order
                ));
            }
        };
        let steps = match written.kind.as_str() {
            "" | "AllAtOnce" => &[][..],
            "RollingSync" => written.rolling_sync.as_ref().map_or(&[][..], |rolling| &rolling.steps),
            other => return Err(format!("spec.strategy.type: {other:?} is not AllAtOnce or RollingSync")),
        };
        let read = |(at, step): (usize, &RolloutStep)| {
            let pace = Pace::new(step.max_update.as_ref())
                .ok_or_else(|| "maxUpdate must be a count, or a percentage such as 25%".to_owned());
            let step = LabelSelector::new(&step.match_expressions).and_then(|selector| Ok((selector, pace?)));
            step.map_err(|cause| format!("spec.strategy.rollingSync.steps[{at}]: {cause}"))
        };
        let steps: Vec<_> = steps.iter().enumerate().map(read).collect::<Result<_, _>>()?;
        Ok((!steps.is_empty()).then_some(Self { steps, deletes_in_reverse }))
    }

    /// The first step that selects these labels, counting from 0.
    pub fn step_of(&self, labels: &Strings) -> Option<usize> {
        self.steps.iter().position(|(selector, _)| selector.matches(labels))
    }

    /// A step with a `refused` Application cannot finish. `earlier` is the set's stored status. Store the new one before requesting the syncs.
    pub fn advance(&self, members: &[Member], refused: &[Refusal], earlier: &[RolloutStatus], now: Time) -> Progress {
        let earlier: BTreeMap<&str, &RolloutStatus> =
            earlier.iter().map(|status| (status.application.as_str(), status)).collect();
        let before = |member: &Member| earlier.get(member.child.name()).copied();
        let mut statuses: Vec<RolloutStatus> = members.iter().map(|member| member.status(before(member))).collect();
        let steps: Vec<_> = members.iter().map(|member| self.step_of(&member.child.wanted.metadata.labels)).collect();
        let mut progress = Progress::default();
        for (step, (_, pace)) in self.steps.iter().enumerate() {
            let within: Vec<usize> = (0..members.len()).filter(|at| steps[*at] == Some(step)).collect();
            let is_short = refused.iter().any(|refusal| self.step_of(&refusal.labels) == Some(step));
            if is_short {
                progress.step = Some(step + 1);
            }
            let updating =
                within.iter().filter(|at| [PENDING, PROGRESSING].contains(&statuses[**at].status.as_str())).count();
            let waiting = within.iter().filter(|at| statuses[**at].status == WAITING);
            let syncs = waiting
                .filter_map(|at| Some((*at, members[*at].sync()?)))
                .take(pace.among(within.len()).saturating_sub(updating));
            for (at, operation) in syncs.collect::<Vec<_>>() {
                (statuses[at].status, statuses[at].message) = (PENDING.into(), "a sync is requested".into());
                progress.syncs.push((members[at].child.name().into(), operation));
            }
            // Health that was seen once does not open the next step while the Application is unwell.
            if is_short || !within.iter().all(|at| statuses[*at].status == HEALTHY && members[*at].is_healthy()) {
                break;
            }
        }
        for ((status, member), step) in statuses.iter_mut().zip(members).zip(&steps) {
            status.step = step.map_or_else(|| "-1".into(), |step| (step + 1).to_string());
            let unchanged = before(member)
                .filter(|old| old.status == status.status && old.target_revisions == status.target_revisions);
            status.last_transition_time = unchanged.and_then(|old| old.last_transition_time).or(Some(now));
        }
        let unfinished = statuses
            .iter()
            .zip(&steps)
            .filter(|(status, _)| status.status != HEALTHY)
            .filter_map(|(_, step)| *step)
            .min();
        Progress { statuses, step: unfinished.map(|step| step + 1).or(progress.step), ..progress }
    }
}

impl Member<'_> {
    fn is_healthy(&self) -> bool {
        self.sight.as_ref().is_some_and(|sight| sight.health == HealthStatus::Healthy)
            && self.live.is_some_and(|live| live.operation.is_none())
    }

    fn status(&self, earlier: Option<&RolloutStatus>) -> RolloutStatus {
        let application = self.child.name().into();
        let status = |word: &str, message: &str, revisions: &[String]| RolloutStatus {
            application,
            status: word.into(),
            message: message.into(),
            target_revisions: revisions.into(),
            ..RolloutStatus::default()
        };
        let (live, sight) = match (self.live, &self.sight, earlier) {
            (Some(live), Some(sight), _) => (live, sight),
            (Some(_), None, Some(earlier)) => return earlier.clone(),
            _ => return status(WAITING, "waiting for its turn", &[]),
        };
        let earlier = earlier.filter(|earlier| earlier.target_revisions == sight.revisions);
        let last = live.status.operation_state.as_deref();
        let was = |word| earlier.is_some_and(|earlier| earlier.status == word);
        // Times are in whole seconds, so the sync before may seem to have begun after a request that never arrived.
        let was_for = |last: &OperationState| last.operation.sync.as_ref().map(|sync| sync.all_revisions().to_vec());
        let is_for_another = last.and_then(was_for).is_some_and(|it| !it.is_empty() && it != sight.revisions);
        let is_answered = was(PENDING)
            && !is_for_another
            && last.is_some_and(|last| Some(last.started_at) >= earlier.and_then(|it| it.last_transition_time));
        let has_begun = is_answered || was(PROGRESSING);
        let failed = last.filter(|last| has_begun && matches!(last.phase, Phase::Failed | Phase::Error));
        let has_failed = failed
            .and_then(|last| last.sync_result.as_ref())
            .is_some_and(|result| result.all_revisions() == sight.revisions);
        let (word, message) = match sight.sync {
            _ if was(HEALTHY) => (HEALTHY, "synced and healthy"),
            _ if last.is_some_and(|last| !last.phase.is_final()) => (PROGRESSING, "syncing"),
            _ if live.operation.is_some() => (PENDING, "a sync is requested"),
            _ if has_failed => (PROGRESSING, "its sync failed"),
            SyncCode::Synced if sight.health == HealthStatus::Healthy => (HEALTHY, "synced and healthy"),
            SyncCode::Synced => (PROGRESSING, "synced, and not yet healthy"),
            _ if has_begun => (PROGRESSING, "still out of sync"),
            _ => (WAITING, "waiting for its turn"),
        };
        // A sync that was asked for at an older revision says nothing about this one.
        let is_older = live.operation.is_some() && earlier.is_none();
        status(word, message, if is_older { &[] } else { &sight.revisions })
    }

    /// A sync to the very revisions that the earlier steps were judged at, however the repositories move meanwhile.
    fn sync(&self) -> Option<Operation> {
        let (spec, revisions) = (&self.live?.spec, &self.sight.as_ref()?.revisions);
        let mut sync = SyncRequest {
            prune: self.child.prunes,
            sync_options: spec.sync_policy.sync_options.clone(),
            ..SyncRequest::default()
        };
        if spec.sources.is_empty() {
            sync.revision = revisions.first()?.clone();
        } else {
            sync.revisions = revisions.clone();
        }
        // A retry at a newer revision would jump the queue.
        let retry = spec.sync_policy.retry.clone().unwrap_or(Retry { limit: DEFAULT_RETRIES, ..Retry::default() });
        Some(Operation {
            sync: Some(sync),
            initiated_by: Initiator { username: "applicationset-controller".into(), automated: true },
            info: vec![NamedValue {
                name: "Reason".into(),
                value: "its step of the set's RollingSync has come".into(),
            }],
            retry: Retry { refresh: false, ..retry },
        })
    }
}
