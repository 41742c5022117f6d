//! One Application: a summary that all its pages share, and a tab for each thing to know about it.

mod details;
mod diff;
pub mod events;
pub mod history;
pub mod logs;
pub mod plan;
pub mod progress;
pub mod tree;

use maud::{Markup, html};
use tiphys_model::{Initiator, ObjectKey, Source, SyncCode, redact_url};

pub use self::details::details;
pub use self::diff::differences;
use crate::live::part;
use crate::standing::{self, Standing, Tone};
use crate::widgets::{action, clipped, counted, empty, hidden, notice, time};
use crate::{Member, Page, Query, Section, links};

const LONGEST_MESSAGE: usize = 8000;
const LONGEST_SUBJECT: usize = 200;

/// What the viewer may do. Anything else is not offered.
#[derive(Clone, Copy)]
pub struct Rights {
    /// Also to roll back and to terminate.
    pub sync: bool,
    pub approve: bool,
    pub logs: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tab {
    Resources,
    Diff,
    Progress,
    History,
    Events,
    Logs,
    Details,
    /// What a sync or a rollback would do.
    Plan,
}

const TABS: [(Tab, &str, &str); 7] = [
    (Tab::Resources, "", "Resources"),
    (Tab::Diff, "diff", "Diff"),
    (Tab::Progress, "sync", "Sync"),
    (Tab::History, "history", "History"),
    (Tab::Events, "events", "Events"),
    (Tab::Logs, "logs", "Logs"),
    (Tab::Details, "details", "Details"),
];

impl Tab {
    pub fn asked(query: &Query) -> Self {
        match query.get("show") {
            "plan" => Self::Plan,
            // As in the links of Argo CD's notifications.
            "" if query.get("operation") == "true" => Self::Progress,
            word => TABS.iter().find(|(_, own, _)| *own == word).map_or(Self::Resources, |(tab, ..)| *tab),
        }
    }

    pub fn query(self) -> Query {
        Query::of("show", TABS.iter().find(|(tab, ..)| *tab == self).map_or("plan", |(_, word, _)| word))
    }
}

/// What a revision is, where its source is a Git repository.
pub struct Commit {
    pub message: String,
    pub author: String,
}

impl maud::Render for Commit {
    fn render(&self) -> Markup {
        let name = self.author.split(" <").next().unwrap_or_default();
        html! {
            (clipped(self.message.lines().next().unwrap_or_default(), LONGEST_SUBJECT))
            small { (clipped(name, LONGEST_SUBJECT)) }
        }
    }
}

/// An Application as one viewer sees it.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub member: Member<'a>,
    pub rights: Rights,
}

impl View<'_> {
    fn href(&self, query: Query) -> String {
        query.at(&links::application(&self.member.app.metadata))
    }

    fn sources(&self) -> &[Source] {
        self.member.app.spec.all_sources()
    }

    fn message(&self, text: &str) -> Markup {
        html! { p.message { (links::message(&clipped(text, LONGEST_MESSAGE), self.sources())) } }
    }

    fn object_href(&self, key: &ObjectKey) -> String {
        self.href(Query::of("node", links::node(key)))
    }

    fn sync_href(&self, only: &ObjectKey) -> String {
        self.href(Tab::Plan.query().with("only", links::node(only)))
    }

    pub fn is_syncing(&self) -> bool {
        standing::running(self.member.app).is_some()
    }

    fn is_idle(&self) -> bool {
        let app = self.member.app;
        app.operation.is_none() && !self.is_syncing() && app.metadata.deletion_timestamp.is_none()
    }

    fn can_sync(&self) -> bool {
        self.rights.sync && self.is_idle()
    }

    /// In place of a tab's content.
    pub fn unavailable(&self, cause: &str, query: &Query) -> Markup {
        empty("This cannot be shown now", html! { (self.message(cause)) (self.retry(query)) })
    }

    /// Without the script, this is how to wait for a slow cluster.
    fn retry(&self, query: &Query) -> Markup {
        html! { a href=(self.href(query.with("wait", true))) { "Try again" } }
    }

    pub fn page(&self, tab: Tab, content: Markup) -> Page {
        let content = html! {
            (part(html! { #summary { (self.heading(tab)) @if tab != Tab::Plan { (self.facts()) } (self.notices()) } }))
            @if tab != Tab::Plan { (part(self.tabs(tab))) }
            (part(html! { section #tab .card { (content) } }))
        };
        Page::new(&self.member.app.metadata.name, Some(Section::Applications), content)
    }

    fn heading(&self, tab: Tab) -> Markup {
        let (app, path) = (self.member.app, self.href(Query::default()));
        let project = app.spec.project_name();
        let can_stop = standing::running(app).is_some_and(|state| state.phase == tiphys_model::Phase::Running);
        html! {
            header.heading {
                div {
                    nav.crumbs aria-label="Breadcrumbs" {
                        a href=(links::FLEET) { "Applications" }
                        a href=(links::fleet_where("proj", project)) title="Project" { (project) }
                        @if let Some(set) = self.member.set { a href=(links::set(set)) title="Set" { (set) } }
                    }
                    h1 { (app.metadata.name) }
                }
                (Standing::of(app))
                @if tab != Tab::Plan {
                    .actions {
                        // It comes and goes, so it must not take the place of another button.
                        @if self.rights.sync && can_stop {
                            (action(&path, "terminate", "danger", "Terminate sync", html! {}))
                        }
                        (action(&path, "refresh", "", "Refresh", hidden("show", tab.query().get("show"))))
                        @if self.can_sync() { a #plan .button.primary href=(self.href(Tab::Plan.query())) { "Sync…" } }
                        @else if self.rights.sync { button.primary disabled { "Sync…" } }
                    }
                }
            }
        }
    }

    fn facts(&self) -> Markup {
        let (app, cluster) = (self.member.app, self.member.cluster);
        let (status, destination) = (&app.status, &app.spec.destination);
        let policy = match app.spec.automation() {
            Some(_) => "automatic",
            None => "manual",
        };
        html! {
            dl.facts.card {
                div {
                    dt { "Health" }
                    dd {
                        (Standing::from(standing::health(app)))
                        @if let Some(changed) = status.health.last_transition_time { small { "changed " (time(changed)) } }
                    }
                }
                div {
                    dt { "Sync" }
                    dd {
                        (Standing::from(status.sync.status))
                        small {
                            (links::revisions(self.sources(), status.sync.all_revisions()))
                            @if !status.sync.all_revisions().is_empty() { "· " }
                            (policy)
                        }
                    }
                }
                div {
                    dt { "Last sync" }
                    dd {
                        @if let Some(last) = &status.operation_state {
                            a href=(self.href(Tab::Progress.query())) { (Standing::from(last.phase)) }
                            small {
                                (time(last.finished_at.unwrap_or(last.started_at))) " "
                                (initiator(&last.operation.initiated_by))
                            }
                        } @else { span.muted { "Never" } }
                    }
                }
                div {
                    dt { "Destination" }
                    dd {
                        a href=(links::fleet_where("cluster", cluster)) { (cluster) } small { (destination.namespace) }
                    }
                }
                .wide {
                    dt { "Source" }
                    @if let Some((first, others)) = self.sources().split_first() {
                        dd { (source(first)) @if !others.is_empty() { small { "and " (others.len()) " more" } } }
                    }
                }
            }
        }
    }

    fn notices(&self) -> Markup {
        let app = self.member.app;
        let (errors, warnings): (Vec<_>, Vec<_>) = app.status.conditions.iter().partition(|it| it.is_error());
        let unapproved = standing::unapproved(app);
        let approval = html! {
            ul { @for key in &unapproved { li { (object(key)) } } }
            @if self.rights.approve {
                @let shown = hidden("shown", self.approval());
                (action(&self.href(Query::default()), "approve", "danger", "Approve and delete", shown))
            } @else { p { "Someone who may update this Application has to approve." } }
        };
        html! {
            @for it in errors {
                @let heading = html! { (it.kind) small { (time(it.last_transition_time)) } };
                (notice(Tone::Failing, heading, self.message(&it.message)))
            }
            @if !unapproved.is_empty() {
                @let objects = counted(unapproved.len(), "object");
                (notice(Tone::Held, format!("Deleting {objects} needs approval"), approval))
            }
            @if let [only] = warnings[..] { (notice(Tone::Drifted, &only.kind, self.message(&only.message))) }
            @else if !warnings.is_empty() {
                details #warnings .notice.drifted {
                    summary { (counted(warnings.len(), "warning")) }
                    @for it in warnings { strong { (it.kind) } (self.message(&it.message)) }
                }
            }
        }
    }

    /// Stands for the deletions that the page offers to approve.
    pub fn approval(&self) -> String {
        let app = self.member.app;
        crate::live::digest((standing::unapproved(app), standing::running(app).map(|state| state.started_at.0)))
    }

    fn tabs(&self, current: Tab) -> Markup {
        let status = &self.member.app.status;
        let differing = status.resources.iter().filter(|it| it.status == Some(SyncCode::OutOfSync)).count();
        html! {
            nav #tabs .tabs aria-label="About this Application" {
                @for (tab, _, name) in TABS.into_iter().filter(|(tab, ..)| *tab != Tab::Logs || self.rights.logs) {
                    a href=(self.href(tab.query())) aria-current=[(tab == current).then_some("page")] {
                        (name)
                        @if tab == Tab::Diff && differing > 0 { span.count { (differing) } }
                    }
                }
            }
        }
    }
}

fn initiator(who: &Initiator) -> Markup {
    html! { @if !who.username.is_empty() { "by " (who.username) } @else if who.automated { "by automation" } }
}

fn source(source: &Source) -> Markup {
    let (address, what) = (redact_url(&source.repo_url), [&source.chart, &source.path, &source.reference]);
    html! {
        span.source {
            (what.into_iter().find(|it| !it.is_empty()).map_or(".", String::as_str))
            span.muted { " at " }
            @if source.target_revision.is_empty() { "HEAD" } @else { (links::short(&source.target_revision)) }
        }
        small { (links::external(&address, html! { (address) })) }
    }
}

fn object(key: &ObjectKey) -> Markup {
    html! {
        span.object {
            span.kind { (key.kind()) } " "
            @if !key.namespace().is_empty() { span.muted { (key.namespace()) "/" } }
            b { (key.name()) }
        }
    }
}
