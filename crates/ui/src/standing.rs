//! How things stand, in the few terms that all pages share. Each has a colour, a shape and a word.

use maud::{Markup, html};
use tiphys_model::names::{annotation, condition};
use tiphys_model::{Application, HealthStatus, OperationState, Phase, SyncCode, Time};

/// The most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Failing,
    Held,
    Drifted,
    Unknown,
    Busy,
    Paused,
    Good,
}

impl Tone {
    pub const ALL: [Self; 7] =
        [Self::Failing, Self::Held, Self::Drifted, Self::Unknown, Self::Busy, Self::Paused, Self::Good];

    /// Its class in the stylesheet, and its value in a query.
    pub fn class(self) -> &'static str {
        ["failing", "held", "drifted", "unknown", "busy", "paused", "good"][self as usize]
    }

    pub fn name(self) -> &'static str {
        ["Failing", "Needs approval", "Out of sync", "Unknown", "In progress", "Suspended", "Healthy"][self as usize]
    }

    /// It will not mend without a person.
    pub fn is_urgent(self) -> bool {
        self <= Self::Held
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standing(pub Tone, pub &'static str);

impl maud::Render for Standing {
    fn render(&self) -> Markup {
        html! { span class={ "state " (self.0.class()) } { (self.1) } }
    }
}

impl From<HealthStatus> for Standing {
    fn from(health: HealthStatus) -> Self {
        match health {
            HealthStatus::Healthy => Self(Tone::Good, "Healthy"),
            HealthStatus::Suspended => Self(Tone::Paused, "Suspended"),
            HealthStatus::Progressing => Self(Tone::Busy, "Progressing"),
            HealthStatus::Missing => Self(Tone::Drifted, "Missing"),
            HealthStatus::Degraded => Self(Tone::Failing, "Degraded"),
            HealthStatus::Unknown => Self(Tone::Unknown, "Unknown"),
        }
    }
}

impl From<SyncCode> for Standing {
    fn from(sync: SyncCode) -> Self {
        match sync {
            SyncCode::Synced => Self(Tone::Good, "Synced"),
            SyncCode::OutOfSync => Self(Tone::Drifted, "Out of sync"),
            SyncCode::Unknown => Self(Tone::Unknown, "Unknown"),
        }
    }
}

impl From<Phase> for Standing {
    fn from(phase: Phase) -> Self {
        match phase {
            Phase::Running => Self(Tone::Busy, "Running"),
            Phase::Terminating => Self(Tone::Busy, "Terminating"),
            Phase::Succeeded => Self(Tone::Good, "Succeeded"),
            Phase::Failed => Self(Tone::Failing, "Failed"),
            Phase::Error => Self(Tone::Failing, "Error"),
        }
    }
}

pub fn health(app: &Application) -> HealthStatus {
    app.status.health.status.unwrap_or_default()
}

pub fn running(app: &Application) -> Option<&OperationState> {
    app.status.operation_state.as_deref().filter(|state| !state.phase.is_final())
}

/// The last sync, if it failed and nothing has overtaken that.
fn failed(app: &Application) -> Option<&OperationState> {
    let state = app.status.operation_state.as_deref()?;
    let is_dry = state.operation.sync.as_ref().is_some_and(|sync| sync.dry_run);
    let is_current = app.status.sync.status != SyncCode::Synced
        || state.sync_result.as_ref().is_some_and(|result| result.all_revisions() == app.status.sync.all_revisions());
    (matches!(state.phase, Phase::Failed | Phase::Error) && !is_dry && is_current).then_some(state)
}

/// The objects that a running sync or the Application's deletion will delete only once a person approves.
pub fn unapproved(app: &Application) -> Vec<tiphys_model::ObjectKey> {
    let pruning = running(app).filter(|state| state.operation.sync.as_ref().is_some_and(|sync| sync.prune));
    let deleted = app.metadata.deletion_timestamp;
    let Some(since) = deleted.or(pruning.map(|state| state.started_at)) else { return Vec::new() };
    let approved = app.metadata.annotations.get(annotation::DELETION_APPROVED).and_then(|time| time.parse().ok());
    let is_approved = approved.is_some_and(|time| Time(time) >= since);
    let guarded = app.status.resources.iter().filter(|it| it.requires_deletion_confirmation && !is_approved);
    guarded.filter(|it| it.requires_pruning || deleted.is_some()).map(|it| it.key()).collect()
}

impl Standing {
    /// The one thing to know about an Application.
    pub fn of(app: &Application) -> Self {
        match (health(app), app.status.sync.status) {
            _ if app.status.conditions.iter().any(|condition| condition.is_error()) => Self(Tone::Failing, "Error"),
            _ if !unapproved(app).is_empty() => Self(Tone::Held, "Needs approval"),
            _ if app.metadata.deletion_timestamp.is_some() => Self(Tone::Busy, "Deleting"),
            (HealthStatus::Degraded, _) => HealthStatus::Degraded.into(),
            _ if app.operation.is_some() || running(app).is_some() => Self(Tone::Busy, "Syncing"),
            _ if failed(app).is_some() => Self(Tone::Failing, "Sync failed"),
            (health, SyncCode::Synced) => health.into(),
            (_, sync) => sync.into(),
        }
    }
}

/// Why an Application stands as it does, in a line.
pub fn reason(app: &Application) -> String {
    let status = &app.status;
    let with_health = |wanted| {
        status.resources.iter().find_map(|resource| {
            let health = resource.health.as_ref().filter(|health| health.status == Some(wanted))?;
            Some(match health.message.as_str() {
                "" => format!("{} {} is {wanted}", resource.kind, resource.name),
                message if message.starts_with(&resource.kind) && message.contains(&resource.name) => message.into(),
                message => format!("{} {}: {message}", resource.kind, resource.name),
            })
        })
    };
    let waits = [condition::DEPENDENCY, condition::SYNC_WINDOW, condition::DELETION_WAIT];
    let differing = || {
        let mut differing = status.resources.iter().filter(|it| it.status == Some(SyncCode::OutOfSync));
        let first = differing.next()?;
        Some(match differing.count() {
            0 => format!("{} {} differs from the source", first.kind, first.name),
            more => format!("{} {} and {more} more differ from the source", first.kind, first.name),
        })
    };
    (status.conditions.iter().find(|it| it.is_error()).map(|it| it.message.clone()))
        .or_else(|| with_health(HealthStatus::Degraded))
        .or_else(|| running(app).or(failed(app)).map(|state| state.message.clone()))
        .or_else(|| status.conditions.iter().find(|it| waits.contains(&it.kind.as_str())).map(|it| it.message.clone()))
        .or_else(differing)
        .or_else(|| with_health(health(app)).filter(|_| health(app) != HealthStatus::Healthy))
        .unwrap_or_default()
}

/// How many things there are of each tone.
#[derive(Clone, Copy, Default)]
pub struct Tally([usize; Tone::ALL.len()]);

impl Tally {
    pub fn add(&mut self, tone: Tone) {
        self.0[tone as usize] += 1;
    }

    pub fn count(&self, tone: Tone) -> usize {
        self.0[tone as usize]
    }

    pub fn total(&self) -> usize {
        self.0.iter().sum()
    }

    pub fn present(&self) -> impl Iterator<Item = (Tone, usize)> {
        Tone::ALL.into_iter().zip(self.0).filter(|(_, count)| *count > 0)
    }

    pub fn is_urgent(&self) -> bool {
        self.present().any(|(tone, _)| tone.is_urgent())
    }
}

impl FromIterator<Tone> for Tally {
    fn from_iter<I: IntoIterator<Item = Tone>>(tones: I) -> Self {
        let mut tally = Self::default();
        tones.into_iter().for_each(|tone| tally.add(tone));
        tally
    }
}

impl maud::Render for Tally {
    fn render(&self) -> Markup {
        html! {
            span.tally {
                @for (tone, count) in self.present() {
                    span class={ "state " (tone.class()) } title=(tone.name()) {
                        (crate::widgets::number(count)) span.unseen { " " (tone.name()) }
                    }
                }
            }
        }
    }
}
