//! ApplicationSets: all of them, and one with its dimensions, its rollout and the deletions that it holds.

use maud::{Markup, html};
use rustc_hash::FxHashMap;
use tiphys_model::{ApplicationSet, IntOrString, Metadata, RolloutStatus, RolloutStep};

use crate::grid::{Cell, grid};
use crate::live::{digest, part};
use crate::standing::{Standing, Tally, Tone};
use crate::widgets::{Pager, ROWS_ON_A_PAGE, action, because, counted, empty, filters, hidden, is_found};
use crate::widgets::{nothing_found, notice, number, table};
use crate::{Member, Page, Query, Section, fleet, generators, links};

const MOST_IN_A_STEP: usize = 8;
const MOST_HELD: usize = 5000;

/// The deletions that a guard holds.
pub struct Held<'a> {
    pub applications: &'a [String],
    /// Approves these and no others. `None` if the viewer may not.
    pub token: Option<&'a str>,
}

/// How a set stands, and why.
pub(crate) fn standing(set: &ApplicationSet) -> (Standing, String) {
    let holds = |kind| set.status.conditions.iter().find(|it| it.kind == kind && it.status == "True");
    let (held, error) = (holds("DeletionHeld"), holds("ErrorOccurred"));
    match (
        held,
        error.filter(|error| held.is_none_or(|held| held.message != error.message)),
        holds("RolloutProgressing"),
    ) {
        (_, Some(error), _) => (Standing(Tone::Failing, "Error"), error.message.clone()),
        (Some(held), ..) => {
            let reason = match set.status.resources.iter().filter(|it| it.requires_pruning).count() {
                0 => held.message.clone(),
                count => format!("Its generators no longer yield {}", counted(count, "Application")),
            };
            (Standing(Tone::Held, "Needs approval"), reason)
        }
        _ if set.metadata.deletion_timestamp.is_some() => (Standing(Tone::Busy, "Deleting"), String::new()),
        (.., Some(rolling)) => (Standing(Tone::Busy, "Rolling out"), rolling.message.clone()),
        _ if set.status.conditions.is_empty() => (Standing(Tone::Unknown, "Not generated yet"), String::new()),
        _ => (Standing(Tone::Good, "Up to date"), String::new()),
    }
}

fn steps(set: &ApplicationSet) -> &[RolloutStep] {
    let strategy = set.spec.strategy.as_ref().filter(|strategy| strategy.kind == "RollingSync");
    strategy.and_then(|strategy| strategy.rolling_sync.as_ref()).map_or(&[], |rolling| &rolling.steps)
}

pub fn all(sets: &[&ApplicationSet], members: &[Member], query: &Query) -> Page {
    let mut tallies = FxHashMap::<_, Tally>::default();
    members.iter().for_each(|member| tallies.entry(member.set).or_default().add(Standing::of(member.app).0));
    let mut found: Vec<_> =
        sets.iter().filter(|it| is_found(query.get("search"), [&*it.metadata.name].into_iter())).collect();
    found.sort_by_key(|set| (!standing(set).0.0.is_urgent(), &set.metadata.name));
    let pager = Pager::new(query, "page", found.len(), ROWS_ON_A_PAGE);
    let row = |set: &ApplicationSet| {
        let (name, (standing, reason)) = (set.metadata.name.as_str(), standing(set));
        html! {
            tr id={ "r" (digest(name)) } {
                th scope="row" { a href=(links::set(name)) { (name) } (because(&reason)) }
                td { (standing) }
                td { (tallies.get(&Some(name)).copied().unwrap_or_default()) }
                td { (generators::outline(set.spec.generators.iter().map(|it| &it.0))) }
                td { @match steps(set).len() { 0 => "All at once", count => (counted(count, "step")) } }
            }
        }
    };
    let content = html! {
        header.heading { h1 { "Sets" } }
        section.card {
            @if sets.is_empty() {
                (empty("No ApplicationSets", html! { p {
                    "A set makes an Application for each cluster, folder or pull request. "
                    "None exists, or your account may not see any."
                } }))
            } @else {
                .toolbar { (filters(query, "Name", &[], html! {})) }
                @if found.is_empty() { (nothing_found("sets", "?")) } @else {
                    (table(&["Set", "State", "Applications", "Dimensions", "Rollout"], html! {
                        @for set in pager.of(&found) { (part(row(set))) }
                    }))
                    footer.pagers { (pager.controls("Sets")) }
                }
            }
        }
    };
    Page::new("Sets", Some(Section::Sets), content)
}

/// `members` are the set's own.
pub fn one(set: &ApplicationSet, members: &[Member], held: Option<Held>, query: &Query) -> Page {
    let (name, (standing, reason)) = (&set.metadata.name, standing(set));
    let members: Vec<_> = members.iter().map(|member| Member { set: None, ..*member }).collect();
    let mut placed = fleet::place(&members);
    placed.retain(|it| ["", it.cluster()].contains(&query.get("cluster")));
    let content = html! {
        (part(html! { #summary {
            header.heading {
                div { nav.crumbs aria-label="Breadcrumbs" { a href="/applicationsets" { "Sets" } } h1 { (name) } }
                (standing)
            }
            @if standing.0 == Tone::Failing {
                (notice(Tone::Failing, "The set is not as generated", html! { p.message { (reason) } }))
            }
            @if let Some(held) = held { (approval(set, &held)) }
            @else if standing.0 == Tone::Held {
                (notice(Tone::Held, "Deletions are held", html! { p.message { (reason) } }))
            }
        } }))
        section.card {
            header { h2 { "Dimensions" } }
            .padded.scroll { (generators::dimensions(set.spec.generators.iter().map(|it| &it.0))) }
        }
        @if !steps(set).is_empty() { (part(rollout(set))) }
        section.card {
            header {
                h2 { (counted(placed.len(), "Application")) }
                a href=(links::fleet_where("set", name)) { "Search and filter" }
            }
            @if placed.is_empty() {
                (empty("No Applications", html! { p { "The generators yield none that your account may see." } }))
            }
            @else { (grid("Service", &placed, query)) }
        }
    };
    Page::new(name, Some(Section::Sets), content)
}

fn child(set: &ApplicationSet, name: &str) -> Markup {
    let metadata = Metadata { namespace: set.metadata.namespace.clone(), name: name.into(), ..Metadata::default() };
    html! { a href=(links::application(&metadata)) { (name) } }
}

fn approval(set: &ApplicationSet, held: &Held) -> Markup {
    let things = counted(held.applications.len(), "Application");
    let body = html! {
        p {
            "The generators no longer yield these. If that is a mistake, mend it and the hold ends by itself. "
            @if set.spec.sync_policy.preserve_resources_on_deletion { "Their workloads would stay." }
            @else { "Deleting them deletes their workloads too." }
        }
        ul.columns tabindex="0" {
            @for name in held.applications.iter().take(MOST_HELD) { li { (child(set, name)) } }
            @if held.applications.len() > MOST_HELD {
                li { "and " (number(held.applications.len() - MOST_HELD)) " more" }
            }
        }
        @if let Some(token) = held.token {
            @let label = format!("Approve and delete {things}");
            (action(&links::set(&set.metadata.name), "approve", "primary danger", &label, hidden("shown", token)))
        } @else { p { "Your account may not approve this." } }
    };
    notice(Tone::Held, format!("The deletion of {things} is held"), body)
}

fn progress(status: &RolloutStatus) -> Standing {
    match status.status.as_str() {
        "Healthy" => Standing(Tone::Good, "Done"),
        "Pending" | "Progressing" => Standing(Tone::Busy, "Updating"),
        _ => Standing(Tone::Paused, "Waiting"),
    }
}

fn rollout(set: &ApplicationSet) -> Markup {
    let within = |step: &str| {
        let mut statuses: Vec<_> = set.status.application_status.iter().filter(|it| it.step == step).collect();
        statuses.sort_by_key(|it| (progress(it).0, &it.application));
        statuses
    };
    let step = |at: usize, step: &RolloutStep| {
        let statuses = within(&(at + 1).to_string());
        let tone = statuses.first().map_or(Tone::Good, |worst| progress(worst).0);
        let done = statuses.iter().filter(|it| progress(it).0 == Tone::Good).count();
        html! {
            li class=(tone.class()) {
                h3 {
                    "Step " (at + 1)
                    small {
                        (number(done)) " of " (number(statuses.len())) " done"
                        @match &step.max_update {
                            Some(IntOrString::Int(0)) => ", synced by hand only",
                            Some(IntOrString::Int(most)) => { ", " (most) " at a time" },
                            Some(IntOrString::String(share)) => { ", " (share) " at a time" },
                            None => {},
                        }
                    }
                    span.chips { @for it in &step.match_expressions { span.chip { (generators::expression(it)) } } }
                }
                table.rows { tbody { @for it in statuses.iter().take(MOST_IN_A_STEP) {
                    tr { td { (progress(it)) } td { (child(set, &it.application)) } td { p.message { (it.message) } } }
                } } }
                @if statuses.len() > MOST_IN_A_STEP {
                    p.muted { "and " (number(statuses.len() - MOST_IN_A_STEP)) " more" }
                }
            }
        }
    };
    let stray = within("-1").len();
    html! {
        section #rollout .card {
            header { h2 { "Rollout" } }
            .padded { ol.timeline { @for (at, it) in steps(set).iter().enumerate() { (step(at, it)) } } }
            @if stray > 0 {
                p.aside { "In no step, and so never synced by the set: " (counted(stray, "Application")) "." }
            }
        }
    }
}
