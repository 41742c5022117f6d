//! What a set reports.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};
use tiphys_model::names::GROUP;
use tiphys_model::{Application, HealthReport, HealthStatus, ResourceStatus, SetCondition, SetStatus, Time};

use crate::rollout::Progress;
use crate::{Gap, GapKind, update};

const DELETION_HELD: &str = "DeletionHeld";
const ROLLOUT: &str = "RolloutProgressing";
/// More would not fit in one object.
const MOST_RESOURCES: usize = 5000;
const LONGEST_MESSAGE: usize = 2000;

/// The first thing that went wrong in a pass.
#[derive(Clone, Debug, PartialEq)]
pub struct Trouble {
    pub stage: Stage,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Generate,
    Render,
    Validate,
    Create,
    Update,
    Delete,
}

impl Trouble {
    /// The first of these messages, with a count of the rest.
    pub fn among<'a>(stage: Stage, mut messages: impl Iterator<Item = &'a String>) -> Option<Self> {
        let first = messages.next()?;
        let first = &first[..first.floor_char_boundary(LONGEST_MESSAGE)];
        let message = match messages.count() {
            0 => first.into(),
            more => format!("{first} (and {more} more)"),
        };
        Some(Self { stage, message })
    }

    pub fn of_gaps(gaps: &[Gap]) -> Option<Self> {
        let stage = if gaps.first()?.kind == GapKind::Template { Stage::Render } else { Stage::Generate };
        Self::among(stage, gaps.iter().map(|gap| &gap.message))
    }

    fn reason(&self) -> &'static str {
        match self.stage {
            Stage::Generate => "ApplicationGenerationFromParamsError",
            Stage::Render => "RenderTemplateParamsError",
            Stage::Validate => "ApplicationValidationError",
            Stage::Create => "CreateApplicationError",
            Stage::Update => "UpdateApplicationError",
            Stage::Delete => "DeleteApplicationError",
        }
    }
}

/// Why a guard holds the set's deletions.
pub fn held(status: &SetStatus) -> Option<&str> {
    status
        .conditions
        .iter()
        .find(|condition| condition.kind == DELETION_HELD)
        .map(|condition| condition.message.as_str())
}

/// Adds, replaces or removes a condition. Its time moves only with its truth.
fn set_condition(status: &mut SetStatus, kind: &str, new: Option<(bool, &str, &str)>, now: Time) {
    let old = status.conditions.extract_if(.., |condition| condition.kind == kind).last();
    let Some((holds, reason, message)) = new else { return };
    let truth = if holds { "True" } else { "False" };
    let since = old.filter(|old| old.status == truth).and_then(|old| old.last_transition_time).or(Some(now));
    let condition = SetCondition {
        kind: kind.into(),
        status: truth.into(),
        reason: reason.into(),
        message: message.into(),
        last_transition_time: since,
    };
    status.conditions.push(condition);
    status.conditions.sort_by(|a, b| a.kind.cmp(&b.kind));
}

pub fn record_hold(status: &mut SetStatus, held: Option<&str>, now: Time) {
    set_condition(status, DELETION_HELD, held.map(|message| (true, "DeletionGuard", message)), now);
}

/// `None` for a set with no RollingSync.
pub fn record_rollout(status: &mut SetStatus, progress: Option<&Progress>, now: Time) {
    status.application_status = progress.map(|progress| progress.statuses.clone()).unwrap_or_default();
    let step = progress.and_then(|progress| progress.step).map(|step| format!("rolling out step {step}"));
    let condition = match &step {
        Some(message) => (true, "ApplicationSetModified", message.as_str()),
        None => (false, "ApplicationSetRolloutComplete", "every step is rolled out"),
    };
    set_condition(status, ROLLOUT, progress.map(|_| condition), now);
}

/// How the pass ended. Call it after [`record_hold`] and [`record_rollout`].
pub fn record_outcome(status: &mut SetStatus, trouble: Option<Trouble>, now: Time) {
    let trouble =
        trouble.or_else(|| held(status).map(|message| Trouble { stage: Stage::Delete, message: message.into() }));
    let (reason, message) = trouble
        .as_ref()
        .map_or(("ApplicationSetUpToDate", "every Application is as generated"), |it| (it.reason(), &it.message));
    let generated = match trouble.as_ref().map(|it| it.stage) {
        Some(Stage::Generate | Stage::Render) => (false, "ErrorOccurred", message),
        _ => (true, "ParametersGenerated", "every generator has answered"),
    };
    set_condition(status, "ErrorOccurred", Some((trouble.is_some(), reason, message)), now);
    set_condition(status, "ParametersGenerated", Some(generated), now);
    set_condition(
        status,
        "ResourcesUpToDate",
        Some((trouble.is_none(), if trouble.is_some() { "ErrorOccurred" } else { reason }, message)),
        now,
    );
    let (health, message) =
        match status.conditions.iter().find(|condition| condition.kind == ROLLOUT && condition.status == "True") {
            _ if trouble.is_some() => (HealthStatus::Degraded, message),
            Some(rolling) => (HealthStatus::Progressing, rolling.message.as_str()),
            None => (HealthStatus::Healthy, message),
        };
    status.health = HealthReport { status: Some(health), message: message.into(), last_transition_time: None };
}

/// `owned` is in order of name. `withheld` names those whose deletion is held.
pub fn record_resources(status: &mut SetStatus, owned: &[&Application], withheld: &BTreeSet<String>) {
    let resource = |app: &&Application| ResourceStatus {
        group: GROUP.into(),
        version: "v1alpha1".into(),
        kind: "Application".into(),
        namespace: app.metadata.namespace.clone(),
        name: app.metadata.name.clone(),
        status: Some(app.status.sync.status),
        health: app.status.health.status.map(|health| HealthReport { status: Some(health), ..HealthReport::default() }),
        requires_pruning: withheld.contains(&app.metadata.name),
        ..ResourceStatus::default()
    };
    let mut room = MOST_RESOURCES.saturating_sub(withheld.len());
    let fits = |app: &&&Application| {
        withheld.contains(&app.metadata.name) || room.checked_sub(1).map(|left| room = left).is_some()
    };
    status.resources = owned.iter().filter(fits).take(MOST_RESOURCES).map(resource).collect();
    status.resources_count = owned.len() as i64;
}

/// The JSON merge patch of a status, or `None` if nothing has changed.
pub fn patch(old: &SetStatus, new: &SetStatus) -> Option<Json> {
    if old == new { None } else { update::difference(&json!(old), &json!(new)) }
}
