//! Past syncs, and the way back to each.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::{Commit, Tab, View, initiator, source};
use crate::links;
use crate::widgets::{duration, empty, table, time};

/// `commits` are by the entries' ids.
pub fn history(view: &View, commits: &BTreeMap<i64, Commit>) -> Markup {
    let app = view.member.app;
    if app.status.history.is_empty() {
        return empty(
            "No history yet",
            html! { p { "Each full sync that succeeds is listed here, and can be rolled back to." } },
        );
    }
    let is_automatic = app.spec.automation().is_some();
    let rows = html! {
        @for (age, entry) in app.status.history.iter().rev().enumerate() {
            tr id={ "h" (entry.id) } {
                td.muted { (entry.id) }
                th scope="row" { (links::revisions(entry.all_sources(), entry.all_revisions())) }
                td { @if let Some(commit) = commits.get(&entry.id) { (commit) } }
                td { (time(entry.deployed_at)) small { (initiator(&entry.initiated_by)) } }
                td { @if let Some(start) = entry.deploy_started_at { (duration(start, entry.deployed_at)) } }
                td { @for it in entry.all_sources() { div { (source(it)) } } }
                td {
                    @if age == 0 { span.chip { "Latest" } }
                    @else if view.can_sync() && !is_automatic {
                        a.button href=(view.href(Tab::Plan.query().with("rollback", entry.id))) { "Roll back…" }
                    }
                }
            }
        }
    };
    html! {
        (table(&["ID", "Revision", "Commit", "Deployed", "Took", "Source", "Rollback"], rows))
        @if is_automatic && view.rights.sync {
            p.aside { "Automatic sync would undo a rollback. Revert the commit, or turn automatic sync off first." }
        }
    }
}
