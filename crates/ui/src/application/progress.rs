//! The running or last sync, wave by wave, with what each step waits for.

use std::collections::BTreeMap;

use maud::{Markup, html};
use tiphys_model::{HealthStatus, ObjectKey, OperationState, Phase, ResourceResult, ResourceStatus, ResultCode, Stage};

use super::plan::{Step, wave_name};
use super::{View, initiator, object};
use crate::links;
use crate::live::{digest, part};
use crate::standing::{Standing, Tally, Tone};
use crate::widgets::{duration, empty, number, time};

const MOST_ROWS_OF_A_WAVE: usize = 200;
const QUEUED: Standing = Standing(Tone::Paused, "Queued");

struct Row {
    key: ObjectKey,
    standing: Standing,
    words: String,
}

fn outcome(result: &ResourceResult, live: Option<&ResourceStatus>, is_running: bool) -> (Standing, String) {
    let health = live.and_then(|live| live.health.as_ref());
    let is_unwell = health.is_some_and(|health| health.status != Some(HealthStatus::Healthy));
    let standing = match (result.status, result.hook_phase) {
        (_, Some(Phase::Failed | Phase::Error)) | (Some(ResultCode::SyncFailed), _) => {
            Standing(Tone::Failing, "Failed")
        }
        (Some(ResultCode::PruneSkipped), _) => Standing(Tone::Drifted, "Kept"),
        (Some(ResultCode::Pruned), _) if is_running && live.is_some() => {
            return (Standing(Tone::Busy, "Deleting"), "Waiting for it to go".into());
        }
        (Some(ResultCode::Pruned), _) => Standing(Tone::Good, "Deleted"),
        // A result may stay Running when its object no longer holds anything up.
        (_, Some(Phase::Running | Phase::Terminating)) if is_running && (result.hook_type.is_some() || is_unwell) => {
            let goal = if result.hook_type.is_some() { "finish" } else { "become healthy" };
            let words = match health.map(|health| health.message.as_str()) {
                None | Some("") => format!("Waiting for it to {goal}"),
                Some(message) => message.into(),
            };
            return (Standing(Tone::Busy, "Waiting"), words);
        }
        _ => Standing(Tone::Good, "Done"),
    };
    (standing, result.message.clone())
}

fn waves(view: &View, state: &OperationState, planned: &[Step]) -> BTreeMap<(Stage, i64), Vec<Row>> {
    let live: BTreeMap<_, _> = view.member.app.status.resources.iter().map(|it| (it.key(), it)).collect();
    let mut to_come: BTreeMap<_, _> = planned.iter().map(|step| ((step.key.clone(), step.stage), step)).collect();
    let mut waves = BTreeMap::<_, Vec<Row>>::new();
    for result in state.sync_result.iter().flat_map(|result| &result.resources) {
        let (key, stage) = (result.key(), result.sync_phase.unwrap_or(Stage::Sync));
        // A hook that is named at each run is planned under another name.
        let is_namesake = |(planned, own): &(ObjectKey, Stage)| {
            *own == stage
                && planned.kind() == key.kind()
                && prefix(planned, stage).is_some_and(|it| Some(it) == prefix(&key, stage))
        };
        let namesake = result.hook_type.and_then(|_| to_come.keys().find(|it| is_namesake(it)).cloned());
        let step = to_come.remove(&(key.clone(), stage)).or_else(|| to_come.remove(&namesake?));
        let live = live.get(&key).copied();
        let unlisted = if key.is_namespace() && stage == Stage::PreSync { i64::MIN } else { 0 };
        let wave = step.map(|step| step.wave).or(live.map(|it| it.sync_wave)).unwrap_or(unlisted);
        let (standing, words) = outcome(result, live, !state.phase.is_final());
        waves.entry((stage, wave)).or_default().push(Row { key, standing, words });
    }
    for step in to_come.into_values().filter(|step| step.stage != Stage::SyncFail) {
        let row = Row { key: step.key.clone(), standing: QUEUED, words: step.reason.clone() };
        waves.entry((step.stage, step.wave)).or_default().push(row);
    }
    waves
}

/// What comes before the stage and the time in a generated name.
fn prefix(key: &ObjectKey, stage: Stage) -> Option<&str> {
    key.name().rsplit_once(&format!("{stage}-").to_lowercase()).map(|(prefix, _)| prefix)
}

/// `planned` is the whole of a running sync, for the steps that have not begun.
pub fn progress(view: &View, planned: &[Step]) -> Markup {
    let app = view.member.app;
    let last = app.status.operation_state.as_deref();
    let Some(state) = last.filter(|state| app.operation.is_none() || !state.phase.is_final()) else {
        return match app.operation {
            Some(_) => empty("A sync is requested", html! { p { "Its steps appear here once it starts." } }),
            None => {
                empty("No sync yet", html! { p { "Each wave of the next sync appears here, with what it waits for." } })
            }
        };
    };
    let (result, request) = (state.sync_result.as_ref(), state.operation.sync.as_ref());
    let mut awaited: Option<String> = None;
    let mut sections = Vec::new();
    for ((stage, wave), mut rows) in waves(view, state, planned) {
        let (name, tally) = (wave_name(stage, wave), rows.iter().map(|row| row.standing.0).collect::<Tally>());
        let tone = tally.present().next().map_or(Tone::Good, |(tone, _)| tone);
        if rows.len() > MOST_ROWS_OF_A_WAVE {
            rows.sort_by_key(|row| row.standing.0);
        }
        sections.push(part(html! {
            li id={ "w" (digest((stage, wave))) } class=(tone.class()) {
                h3 {
                    (name) @if let (Some(earlier), Tone::Paused) = (&awaited, tone) {
                        small { "waits for " (earlier.to_lowercase()) }
                    }
                }
                table.rows { tbody {
                    @for row in rows.iter().take(MOST_ROWS_OF_A_WAVE) {
                        tr { td { (row.standing) } td { (object(&row.key)) } td { (view.message(&row.words)) } }
                    }
                } }
                @if rows.len() > MOST_ROWS_OF_A_WAVE {
                    p.muted { "and " (number(rows.len() - MOST_ROWS_OF_A_WAVE)) " more" }
                }
            }
        }));
        if matches!(tone, Tone::Busy | Tone::Paused) {
            awaited = Some(name);
        }
    }
    html! {
        header {
            h2 #phase { (Standing::from(state.phase)) }
            p.muted {
                @if request.is_some_and(|it| it.dry_run) { "Dry run · " }
                @if let Some(result) = result { (links::revisions(result.all_sources(), result.all_revisions())) }
                "started " (time(state.started_at)) " " (initiator(&state.operation.initiated_by))
                @if let Some(end) = state.finished_at { ", took " (duration(state.started_at, end)) }
                @if state.retry_count > 0 { ", retry " (state.retry_count) }
            }
        }
        .padded {
            @if state.phase != Phase::Succeeded && !state.message.is_empty() {
                div class={ "notice " (Standing::from(state.phase).0.class()) } { (view.message(&state.message)) }
            }
            ol.timeline { @for section in sections { (section) } }
        }
    }
}
