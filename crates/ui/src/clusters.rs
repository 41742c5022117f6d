//! The registered clusters, and how the Applications on each stand.

use maud::html;
use rustc_hash::FxHashMap;
use tiphys_model::{Strings, redact_url};

use crate::live::{digest, part};
use crate::standing::{Standing, Tally, Tone};
use crate::widgets::{Pager, ROWS_ON_A_PAGE, because, counted, empty, filters, is_found, labels, nothing_found, table};
use crate::{Member, Page, Query, Section, links};

pub struct Cluster {
    pub name: String,
    pub server: String,
    pub labels: Strings,
    /// Of Kubernetes. Empty until it has answered.
    pub version: String,
    /// `None` until it has answered or failed to.
    pub connection: Option<Result<(), String>>,
}

pub fn page(clusters: &[Cluster], members: &[Member], query: &Query) -> Page {
    let mut hosted = FxHashMap::<_, Tally>::default();
    members.iter().for_each(|member| hosted.entry(member.cluster).or_default().add(Standing::of(member.app).0));
    let of = |cluster: &Cluster| hosted.get(cluster.name.as_str()).copied().unwrap_or_default();
    let is_match = |it: &&Cluster| {
        let labels: Vec<_> = it.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        is_found(
            query.get("search"),
            [&it.name, &it.server, &it.version].into_iter().chain(&labels).map(String::as_str),
        )
    };
    let mut found: Vec<_> = clusters.iter().filter(is_match).collect();
    found.sort_by_key(|it| (!matches!(it.connection, Some(Err(_))), !of(it).is_urgent(), &it.name));
    let pager = Pager::new(query, "page", found.len(), ROWS_ON_A_PAGE);
    let row = |it: &Cluster| {
        let tally = of(it);
        html! {
            tr id={ "r" (digest((&it.name, &it.server))) } {
                th scope="row" {
                    a href=(links::fleet_where("cluster", &it.name)) { (it.name) } small { (redact_url(&it.server)) }
                }
                td { @match &it.connection {
                    Some(Err(cause)) => { (Standing(Tone::Failing, "Unreachable")) (because(cause)) },
                    None => (Standing(Tone::Unknown, "No answer yet")),
                    Some(Ok(())) => (Standing(Tone::Good, "Connected")),
                } }
                td { (it.version) }
                td { @if tally.total() == 0 { span.muted { "None" } } @else { (tally) } }
                td { (labels(&it.labels)) }
                td { a href=(Query::of("cluster", &it.name).at("/addons")) { "Show" } }
            }
        }
    };
    let content = html! {
        header.heading { h1 { "Clusters" } }
        section.card {
            @if clusters.is_empty() {
                (empty("No clusters", html! {
                    p { "Your account may see none. To register one:" }
                    pre { "tiphys cluster add CONTEXT" }
                }))
            } @else {
                .toolbar {
                    (filters(query, "Name, address, version or label=value", &[], html! {}))
                    span.muted { (counted(found.len(), "cluster")) }
                }
                @if found.is_empty() { (nothing_found("clusters", "?")) } @else {
                    (table(&["Cluster", "Connection", "Version", "Applications", "Labels", "Add-ons"], html! {
                        @for it in pager.of(&found) { (part(row(it))) }
                    }))
                    footer.pagers { (pager.controls("Clusters")) }
                }
            }
        }
    };
    Page::new("Clusters", Some(Section::Clusters), content)
}
