//! What profiles have deployed: a grid of profiles by clusters, and one profile on one cluster in full.

use std::collections::BTreeSet;

use maud::{Markup, html};
use tiphys_addons::status::{ClusterSummary, State};

use crate::filter::menu;
use crate::grid::{Cell, grid};
use crate::live::part;
use crate::standing::{Standing, Tone};
use crate::widgets::{MOST_CALLED_OUT, attention, call_out, empty, filters, is_found, nothing_found, table, time};
use crate::{Page, Query, Section};

const MOST_OBJECTS: usize = 1000;

struct Addon<'a> {
    summary: &'a ClusterSummary,
    profile: String,
    cluster: String,
}

impl Addon<'_> {
    fn id(&self) -> String {
        format!("{}/{}", self.summary.metadata.namespace, self.summary.metadata.name)
    }
}

impl Cell for &Addon<'_> {
    fn row(&self) -> &str {
        &self.profile
    }

    fn cluster(&self) -> &str {
        &self.cluster
    }

    fn standing(&self) -> Standing {
        match self.summary.status.state {
            State::Provisioned => Standing(Tone::Good, "Provisioned"),
            State::Provisioning => Standing(Tone::Busy, "Provisioning"),
            State::Removing => Standing(Tone::Busy, "Removing"),
            State::Failed => Standing(Tone::Failing, "Failed"),
            State::Held => Standing(Tone::Held, "Removal held"),
            State::DryRun => Standing(Tone::Paused, "Dry run"),
        }
    }

    fn href(&self) -> String {
        Query::of("summary", self.id()).href()
    }

    fn description(&self) -> String {
        format!("{} on {}: {}", self.profile, self.cluster, self.standing().1)
    }

    fn detail(&self) -> Markup {
        html! { (time(self.summary.status.provisioned.as_ref().map(|done| done.time))) }
    }

    fn row_detail(&self) -> Markup {
        html! { span.chip { (self.summary.spec.profile_kind) } }
    }
}

/// `failures` are the names of profiles that fail as a whole, and why. Clusters in `control_namespace` go by their
/// bare names, as on the other pages.
pub fn page(summaries: &[ClusterSummary], failures: &[(&str, &str)], control_namespace: &str, query: &Query) -> Page {
    let addons = summaries.iter().map(|summary| {
        let (spec, home) = (&summary.spec, &summary.metadata.namespace);
        let named = |name: &str, is_bare| if is_bare { name.to_owned() } else { format!("{home}/{name}") };
        let profile = named(&spec.profile_name, spec.profile_kind != "Profile");
        Addon { summary, profile, cluster: named(&spec.cluster_name, home == control_namespace) }
    });
    let addons: Vec<_> = addons.collect();
    match query.get("summary") {
        "" => overview(&addons, failures, query),
        id => match addons.iter().find(|addon| addon.id() == id) {
            Some(addon) => closeup(addon),
            None => crate::failure(
                "No such add-on",
                "It has been removed, or your account may not see it.",
                Some("/addons"),
            ),
        },
    }
}

fn overview(addons: &[Addon], failures: &[(&str, &str)], query: &Query) -> Page {
    let is_match = |it: &&Addon| {
        ["", it.cluster.as_str()].contains(&query.get("cluster"))
            && is_found(query.get("search"), [&*it.profile, &it.cluster, it.standing().1].into_iter())
    };
    let found: Vec<_> = addons.iter().filter(is_match).collect();
    let mut urgent: Vec<_> = found.iter().filter(|it| it.standing().0.is_urgent()).collect();
    urgent.sort_by_key(|it| (&it.profile, &it.cluster));
    let clusters: BTreeSet<_> = addons.iter().map(|it| it.cluster.as_str()).collect();
    let content = html! {
        header.heading { h1 { "Add-ons" } }
        (attention(html! {}, html! {
            @for (name, cause) in failures.iter().take(MOST_CALLED_OUT) {
                (call_out(Standing(Tone::Failing, "Failed"), &Query::of("search", name).href(), name, "profile", cause))
            }
            @for it in urgent.iter().take(MOST_CALLED_OUT) {
                (call_out(it.standing(), &it.href(), &it.profile, &it.cluster, &it.summary.status.message))
            }
        }))
        section #addons .card {
            @if addons.is_empty() {
                (empty("No add-ons", html! { p {
                    "A ClusterProfile delivers charts and manifests to every cluster whose labels it selects. "
                    "None selects a cluster that your account may see."
                } }))
            } @else {
                .toolbar {
                    @let clusters = menu(query, "cluster", "Cluster", clusters);
                    (part(filters(query, "Profile, cluster or state", &[], clusters)))
                }
                @if found.is_empty() { (nothing_found("add-ons", "?")) } @else { (grid("Profile", &found, query)) }
            }
        }
    };
    Page::new("Add-ons", Some(Section::Addons), content)
}

fn closeup(addon: &Addon) -> Page {
    let (status, standing) = (&addon.summary.status, addon.standing());
    let content = html! {
        header.heading {
            div {
                nav.crumbs aria-label="Breadcrumbs" {
                    a href="/addons" { "Add-ons" }
                    a href=(Query::of("cluster", &addon.cluster).href()) { (addon.cluster) }
                }
                h1 { (addon.profile) }
            }
            (standing)
        }
        @if !status.message.is_empty() {
            div class={ "notice " (standing.0.class()) } { p.message { (status.message) } }
        }
        @if !status.changes.is_empty() {
            section.card {
                header { h2 { "What it would do" } }
                ul.padded { @for it in status.changes.iter().take(MOST_OBJECTS) { li { (it) } } }
            }
        }
        section.card {
            @if let Some(done) = &status.provisioned {
                header { h2 { "Deployed" } span.muted { (time(done.time)) } }
                (table(&["Kind", "Name", "Namespace", "Version"], html! {
                    @for it in &done.charts {
                        tr {
                            td { "Helm chart" }
                            th scope="row" { (it.release_name) } td { (it.namespace) } td { (it.chart_version) }
                        }
                    }
                    @for it in done.resources.iter().take(MOST_OBJECTS) {
                        tr { td { (it.kind) } th scope="row" { (it.name) } td { (it.namespace) } td {} }
                    }
                }))
            } @else {
                (empty("Nothing deployed yet", html! { p { "Its objects are listed once all are delivered." } }))
            }
        }
    };
    Page::new(&addon.profile, Some(Section::Addons), content)
}
