//! A comparison, as the Application's status tells it.

use std::collections::BTreeSet;

use tiphys_model::names::condition;
use tiphys_model::{
    ApplicationSpec, ApplicationStatus, ComparedTo, Condition, HealthReport, HealthStatus, ObjectKey, ResourceStatus,
    SourceType, Summary, SyncCode, SyncStatus, Time,
};

use crate::{Comparison, Consent, Entry, Obstacle, Step, SyncOptions, Verdict};

const MOST_NAMED: usize = 5;
const MOST_CONDITIONS_OF_A_KIND: usize = 20;

pub fn first_few(items: &[String], separator: &str) -> String {
    let named = items[..items.len().min(MOST_NAMED)].join(separator);
    if items.len() > MOST_NAMED { format!("{named}{separator}and {} more", items.len() - MOST_NAMED) } else { named }
}

/// What was compared.
pub struct Subject<'a> {
    pub spec: &'a ApplicationSpec,
    pub revisions: &'a [String],
    pub source_types: &'a [SourceType],
    pub options: SyncOptions,
    /// The Application's own key, where it is among its objects' cluster.
    pub itself: Option<&'a ObjectKey>,
}

pub fn compared(status: &mut ApplicationStatus, comparison: &Comparison, subject: &Subject, now: Time) {
    let single = subject.spec.sources.is_empty();
    status.sync = sync_status(subject.spec, comparison.sync_code(), subject.revisions);
    status.source_type = subject.source_types.first().copied().filter(|_| single);
    status.source_types = if single { Vec::new() } else { subject.source_types.into() };
    resources(status, comparison, subject.options);
    set_health(status, health(comparison, subject.itself), now);
    let live = || comparison.entries.iter().filter(|entry| !entry.is_hook()).filter_map(|entry| entry.live.as_ref());
    let sorted = |texts: BTreeSet<&String>| texts.into_iter().cloned().collect();
    status.summary = Summary {
        images: sorted(live().flat_map(|live| &live.images).collect()),
        external_urls: sorted(live().flat_map(|live| &live.links).collect()),
    };
}

/// Reports that no comparison could be made. The list of resources stays: it is the record of what to clean up.
pub fn not_compared(status: &mut ApplicationStatus, spec: &ApplicationSpec, live: Option<HealthStatus>, now: Time) {
    status.sync = sync_status(spec, SyncCode::Unknown, &[]);
    for resource in status.resources.iter_mut().filter(|resource| !resource.hook) {
        resource.status = Some(SyncCode::Unknown);
    }
    set_health(status, live.unwrap_or(HealthStatus::Unknown), now);
}

fn sync_status(spec: &ApplicationSpec, status: SyncCode, revisions: &[String]) -> SyncStatus {
    let single = spec.sources.is_empty();
    SyncStatus {
        status,
        revision: revisions.first().filter(|_| single).cloned().unwrap_or_default(),
        revisions: if single { Vec::new() } else { revisions.into() },
        compared_to: Some(ComparedTo {
            destination: spec.destination.clone(),
            source: spec.source.clone().filter(|_| single),
            sources: spec.sources.clone(),
            ignore_differences: spec.ignore_differences.clone(),
        }),
    }
}

fn set_health(status: &mut ApplicationStatus, health: HealthStatus, now: Time) {
    if status.health.status != Some(health) {
        status.health = HealthReport { status: Some(health), message: String::new(), last_transition_time: Some(now) };
    }
}

pub fn resources(status: &mut ApplicationStatus, comparison: &Comparison, options: SyncOptions) {
    status.resources = comparison.entries.iter().filter_map(|entry| resource(entry, options)).collect();
    status.resource_health_source.clear();
}

/// Lists the hooks that are about to be created, so that a cascade finds them even if no comparison ever succeeds again.
pub fn coming_hooks(status: &mut ApplicationStatus, steps: &[&Step]) {
    let listed = |step: &&Step| ResourceStatus {
        group: step.kind.group.clone(),
        version: step.kind.version.clone(),
        kind: step.kind.kind.clone(),
        namespace: step.key.namespace().into(),
        name: step.key.name().into(),
        hook: true,
        ..ResourceStatus::default()
    };
    status.resources.extend(steps.iter().filter(|step| step.is_hook && step.live.is_none()).map(listed));
}

fn resource(entry: &Entry, options: SyncOptions) -> Option<ResourceStatus> {
    let (kind, directives, hook) = (entry.kind()?, entry.directives()?, entry.is_hook());
    if hook && entry.owned().is_none() {
        return None;
    }
    let status = match (&entry.obstacle, entry.verdict) {
        (Some(Obstacle::Forbidden(_)), _) => SyncCode::Unknown,
        (_, Verdict::OutOfSync) => SyncCode::OutOfSync,
        _ => SyncCode::Synced,
    };
    let health = match &entry.live {
        Some(live) => live.health.as_ref().map(|health| (health.status, health.message.clone())),
        None => Some((HealthStatus::Missing, String::new())),
    };
    let own = entry.live.as_ref().map(|live| live.directives.options.over(options));
    Some(ResourceStatus {
        group: kind.group.clone(),
        version: kind.version.clone(),
        kind: kind.kind.clone(),
        namespace: entry.key.namespace().into(),
        name: entry.key.name().into(),
        status: (!hook).then_some(status),
        health: health.map(|(status, message)| HealthReport {
            status: Some(status),
            message,
            last_transition_time: None,
        }),
        hook,
        requires_pruning: entry.extraneous().is_some(),
        requires_deletion_confirmation: own
            .is_some_and(|own| [own.prune, own.delete].contains(&Some(Consent::AfterApproval))),
        sync_wave: directives.wave,
    })
}

/// The worst health among the live objects, or Missing if there are none yet.
pub fn health(comparison: &Comparison, itself: Option<&ObjectKey>) -> HealthStatus {
    let objects = || comparison.entries.iter().filter(|entry| !entry.is_hook());
    if objects().next().is_some() && objects().all(|entry| entry.live.is_none()) {
        return HealthStatus::Missing;
    }
    let each = objects().filter(|entry| Some(&entry.key) != itself).filter_map(|entry| {
        let status = entry.live.as_ref().filter(|live| !live.directives.ignore_health)?.health.as_ref()?.status;
        let undecided_child =
            entry.key.is_application() && matches!(status, HealthStatus::Missing | HealthStatus::Unknown);
        (!undecided_child).then_some(status)
    });
    each.max().unwrap_or(HealthStatus::Healthy)
}

/// A warning for each object that another Application wants too.
pub fn shared(comparison: &Comparison, application: &str) -> impl Iterator<Item = Condition> {
    comparison.entries.iter().filter(|entry| entry.wanted.is_some()).filter_map(move |entry| {
        let message = format!("{} is part of applications {application} and {}", entry.key, entry.rival.as_ref()?);
        Some(Condition::new(condition::SHARED_RESOURCE, message))
    })
}

/// Replaces the conditions. One that was there before keeps its time.
pub fn conditions(status: &mut ApplicationStatus, mut new: Vec<Condition>, now: Time) {
    new.sort_by(|a, b| (&a.kind, &a.message).cmp(&(&b.kind, &b.message)));
    new.dedup();
    let bounded = new.chunk_by(|a, b| a.kind == b.kind).flat_map(|alike| {
        let (shown, rest) = alike.split_at(alike.len().min(MOST_CONDITIONS_OF_A_KIND));
        let more = rest.first().map(|next| Condition::new(&next.kind, format!("and {} more", rest.len())));
        shown.iter().cloned().chain(more)
    });
    let timed = bounded.map(|condition| {
        let before =
            status.conditions.iter().find(|old| old.kind == condition.kind && old.message == condition.message);
        Condition { last_transition_time: before.and_then(|old| old.last_transition_time).or(Some(now)), ..condition }
    });
    status.conditions = timed.collect();
}

/// Whether the two differ only in what nobody waits for: the revision of a commit that changed nothing here, and the
/// wording of health messages.
pub fn differ_trivially(old: &ApplicationStatus, new: &ApplicationStatus) -> bool {
    let essence = |status: &ApplicationStatus| {
        let mut status = status.clone();
        status.sync.revision.clear();
        status.sync.revisions.clear();
        status.resources.iter_mut().filter_map(|resource| resource.health.as_mut()).for_each(|h| h.message.clear());
        status
    };
    essence(old) == essence(new)
}
