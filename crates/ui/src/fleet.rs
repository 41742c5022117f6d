//! All Applications at a glance.

use std::borrow::Cow;
use std::cmp::Reverse;

use maud::{Markup, html};
use rustc_hash::FxHashSet;
use tiphys_model::{Application, ApplicationSet};

use crate::filter::{self, Filter};
use crate::grid::{Cell, grid};
use crate::live::{digest, part};
use crate::standing::{Standing, Tally, Tone, health, reason};
use crate::widgets::{
    MOST_CALLED_OUT, Pager, ROWS_ON_A_PAGE, attention, because, call_out, counted, empty, nothing_found, number, table,
    time,
};
use crate::{Page, Query, Section, links, rows, sets};

/// An Application, and where it belongs.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub app: &'a Application,
    /// The name of its destination.
    pub cluster: &'a str,
    /// The set that controls it.
    pub set: Option<&'a str>,
}

pub(crate) struct Placed<'a> {
    member: Member<'a>,
    row: Cow<'a, str>,
    standing: Standing,
}

pub(crate) fn place<'a>(members: &[Member<'a>]) -> Vec<Placed<'a>> {
    let placed = members.iter().zip(rows::names(members));
    placed.map(|(member, row)| Placed { member: *member, row, standing: Standing::of(member.app) }).collect()
}

impl Cell for Placed<'_> {
    fn row(&self) -> &str {
        &self.row
    }

    fn cluster(&self) -> &str {
        self.member.cluster
    }

    fn standing(&self) -> Standing {
        self.standing
    }

    fn href(&self) -> String {
        links::application(&self.member.app.metadata)
    }

    fn description(&self) -> String {
        let app = self.member.app;
        let mut words = vec![self.standing.1, Standing::from(health(app)).1, Standing::from(app.status.sync.status).1];
        words.dedup();
        format!("{}: {}", app.metadata.name, words.join(", "))
    }

    fn detail(&self) -> Markup {
        let app = self.member.app;
        let both = [Standing::from(app.status.sync.status), health(app).into()];
        html! {
            @if let Some(other) = both.iter().filter(|it| it.1 != self.standing.1).min_by_key(|it| it.0) { (other.1) }
            @if let Some(revision) = app.status.sync.all_revisions().first() { code { (links::short(revision)) } }
        }
    }

    fn row_detail(&self) -> Markup {
        html! {
            @if let Some(set) = self.member.set.filter(|set| *set != self.row) {
                a.chip href=(links::set(set)) title="The set that generates it" { (set) }
            }
        }
    }
}

pub fn page(members: &[Member], sets: &[&ApplicationSet], query: &Query) -> Page {
    let (filter, mut placed) = (Filter::new(query), place(members));
    placed.retain(|it| filter.admits(&it.member));
    let tally: Tally = placed.iter().map(|it| it.standing.0).collect();
    let state = Tone::ALL.into_iter().find(|tone| tone.class() == query.get("state"));
    placed.retain(|it| state.is_none_or(|tone| it.standing.0 == tone));
    let is_whole = placed.len() == members.len();
    let clusters = placed.iter().map(|it| it.member.cluster).collect::<FxHashSet<_>>().len();
    let is_list = query.get("view") == "list";
    let first_page = query.without("page").without("columns");
    let view = |name, label, is_current: bool| {
        html! { a href=(first_page.with("view", name).href()) aria-current=[is_current.then_some("true")] { (label) } }
    };
    let content = html! {
        header.heading { h1 { "Applications" } @if !members.is_empty() { (part(filter::form(members, query))) } }
        @if members.is_empty() {
            (troubles(&[], sets, query))
            .card { (first_steps()) }
        } @else {
            (unlisted_filters(&first_page))
            (part(tiles(&tally, state, &first_page)))
            (troubles(if is_list { &[] } else { &placed }, if is_whole { sets } else { &[] }, &first_page))
            section #fleet .card aria-label="Applications" {
                header {
                    (part(html! {
                        h2 #count { (counted(placed.len(), "Application")) " on " (counted(clusters, "cluster")) }
                    }))
                    nav.switch aria-label="View" { (view("", "Grid", !is_list)) (view("list", "List", is_list)) }
                }
                @if placed.is_empty() { (nothing_found("Applications", links::FLEET)) }
                @else if is_list { (list(placed, query)) }
                @else { (grid("Service", &placed, query)) }
            }
        }
    };
    Page::new("Applications", Some(Section::Applications), content)
}

fn first_steps() -> Markup {
    let advice = html! {
        p { "Either none exists yet, or your account may not see any. This page fills in as soon as one does." }
        pre { "kubectl apply -n argocd -f application.yaml" }
        p { "An administrator grants access in " code { "argocd-rbac-cm" } "." }
    };
    empty("No Applications", advice)
}

fn tiles(tally: &Tally, chosen: Option<Tone>, query: &Query) -> Markup {
    let always = [Tone::Failing, Tone::Drifted, Tone::Busy, Tone::Good];
    let tones = Tone::ALL.into_iter().filter(|it| always.contains(it) || tally.count(*it) > 0 || chosen == Some(*it));
    html! {
        nav #tiles .tiles aria-label="Filter by state" {
            a.tile href=(query.without("state").href()) aria-current=[chosen.is_none().then_some("true")] {
                span { "All" } b { (number(tally.total())) }
            }
            @for tone in tones {
                a id=(tone.class()) .tile.none[tally.count(tone) == 0] href=(query.with("state", tone.class()).href())
                    aria-current=[(chosen == Some(tone)).then_some("true")] {
                    (Standing(tone, tone.name())) b { (number(tally.count(tone))) }
                }
            }
        }
    }
}

fn unlisted_filters(query: &Query) -> Markup {
    html! {
        p.chips.applied {
            @for name in filter::UNLISTED.into_iter().filter(|name| !query.get(name).is_empty()) {
                a.chip href=(query.without(name).href()) title="Remove this filter" {
                    (name) ": " (query.get(name)) " ×"
                }
            }
        }
    }
}

/// The most urgent first and, among equals, the one that changed last.
fn by_urgency<'a>(placed: &Placed<'a>) -> impl Ord + use<'a> {
    let app = placed.member.app;
    let since = app.status.health.last_transition_time.filter(|_| placed.standing.0.is_urgent());
    (placed.standing.0.min(Tone::Unknown), Reverse(since), &app.metadata.name, &app.metadata.namespace)
}

fn troubles(placed: &[Placed], sets: &[&ApplicationSet], query: &Query) -> Markup {
    let mut troubled: Vec<_> = placed.iter().filter(|it| it.standing.0 <= Tone::Drifted).collect();
    troubled.sort_unstable_by_key(|it| by_urgency(it));
    let mut sets: Vec<_> =
        sets.iter().map(|set| (set, sets::standing(set))).filter(|(_, (it, _))| it.0.is_urgent()).collect();
    sets.sort_by_key(|(set, _)| &set.metadata.name);
    let more = html! {
        @if sets.len() > MOST_CALLED_OUT { a href="/applicationsets" { "All " (counted(sets.len(), "set")) } }
        @if troubled.len() > MOST_CALLED_OUT {
            a href={ (query.with("view", "list").href()) "#fleet" } { "All " (counted(troubled.len(), "Application")) }
        }
    };
    let lines = html! {
        @for (set, (standing, why)) in sets.iter().take(MOST_CALLED_OUT) {
            (call_out(*standing, &links::set(&set.metadata.name), &set.metadata.name, "set", why))
        }
        @for it in troubled.iter().take(MOST_CALLED_OUT) {
            (call_out(it.standing, &it.href(), &it.member.app.metadata.name, it.member.cluster, &reason(it.member.app)))
        }
    };
    attention(more, lines)
}

fn list(mut placed: Vec<Placed>, query: &Query) -> Markup {
    placed.sort_unstable_by_key(by_urgency);
    let pager = Pager::new(query, "page", placed.len(), ROWS_ON_A_PAGE);
    let row = |it: &Placed| {
        let (app, href) = (it.member.app, it.href());
        html! {
            tr id={ "r" (digest(&href)) } {
                th scope="row" {
                    a href=(href) { (app.metadata.name) }
                    @if it.standing.0 != Tone::Good { (because(&reason(app))) }
                }
                td { (Standing::from(health(app))) }
                td { (Standing::from(app.status.sync.status)) }
                td { (it.member.cluster) small { (app.spec.destination.namespace) } }
                td { (app.spec.project_name()) }
                td { (links::revisions(app.spec.all_sources(), app.status.sync.all_revisions())) }
                td { @if let Some(last) = &app.status.operation_state {
                    (Standing::from(last.phase)) small { (time(last.finished_at.unwrap_or(last.started_at))) }
                } }
            }
        }
    };
    let head = ["Application", "Health", "Sync", "Destination", "Project", "Revision", "Last sync"];
    html! {
        (table(&head, html! { @for it in pager.of(&placed) { (part(row(it))) } }))
        footer.pagers { (pager.controls("Applications")) }
    }
}
