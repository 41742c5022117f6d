//! What a sync or a rollback would do, and the form that asks for exactly that.

use maud::{Markup, html};
use serde_json::Value;
use tiphys_model::{ObjectKey, Stage};

use super::diff::{self, Budget};
use super::{Commit, Tab, View, object};
use crate::live::{digest, part};
use crate::standing::Tone;
use crate::widgets::{action, counted, hidden, notice};
use crate::{Query, links};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verb {
    Create,
    Update,
    Unchanged,
    /// Deleted, and then created.
    Recreate,
    Delete,
    /// It has left the source, and stays.
    Spare,
    /// Left alone for another reason.
    Skip,
    Refuse,
}

pub struct Step {
    pub key: ObjectKey,
    pub stage: Stage,
    pub wave: i64,
    pub is_hook: bool,
    pub verb: Verb,
    /// Why it waits, is skipped or is refused.
    pub reason: String,
    /// `file:line`.
    pub origin: String,
    /// Masked, and null where there is no object or no difference.
    pub live: Value,
    pub desired: Value,
}

#[derive(Default)]
pub struct Plan {
    /// One for each source, resolved.
    pub revisions: Vec<String>,
    /// In the order in which they run.
    pub steps: Vec<Step>,
    /// Of the first source.
    pub commit: Option<Commit>,
    /// The project's sync windows allow no sync now.
    pub is_outside_windows: bool,
}

/// What the viewer has asked for.
#[derive(Debug, Default, Hash)]
pub struct Choice {
    /// An entry of the history.
    pub rollback: Option<i64>,
    pub prune: bool,
    pub only: Option<ObjectKey>,
}

impl Choice {
    /// `None` if it cannot be read, since guessing could sync more than was meant.
    pub fn new(query: &Query) -> Option<Self> {
        let given = |name| Some(query.get(name)).filter(|text| !text.is_empty());
        let rollback = given("rollback").map(str::parse).transpose().ok()?;
        let only = given("only").map_or(Some(None), |text| links::parse_node(text).map(Some))?;
        (rollback.is_none() || only.is_none()).then(|| Self { rollback, prune: query.get("prune") == "true", only })
    }

    fn fields(&self) -> [(&'static str, String); 3] {
        [
            ("rollback", self.rollback.map(|id| id.to_string()).unwrap_or_default()),
            ("only", self.only.as_ref().map(links::node).unwrap_or_default()),
            ("prune", if self.prune { "true".into() } else { String::new() }),
        ]
    }

    fn query(&self) -> Query {
        self.fields().iter().fold(Tab::Plan.query(), |query, (name, value)| query.with(name, value))
    }
}

impl Step {
    pub(super) fn differs(&self) -> bool {
        self.verb != Verb::Unchanged
    }

    /// A hook is made afresh at every sync, which is no loss.
    fn deletes(&self) -> bool {
        self.verb == Verb::Delete || (self.verb == Verb::Recreate && !self.is_hook)
    }

    fn label(&self) -> (&'static str, &'static str) {
        match self.verb {
            Verb::Refuse => ("delete", "Refused"),
            _ if self.is_hook => ("hook", "Run hook"),
            Verb::Create => ("create", "Create"),
            Verb::Update => ("update", "Update"),
            Verb::Unchanged => ("keep", "Unchanged"),
            Verb::Recreate => ("delete", "Recreate"),
            Verb::Delete => ("delete", "Delete"),
            Verb::Spare => ("keep", "Keep"),
            Verb::Skip => ("keep", "Skip"),
        }
    }
}

impl Plan {
    /// Stands for what the viewer agrees to. With the spec and the revisions it fixes each object's content.
    pub fn seal(&self, view: &View, choice: &Choice) -> String {
        let steps: Vec<_> = self.steps.iter().filter(|step| !step.is_hook).map(|step| (&step.key, step.verb)).collect();
        let app = view.member.app;
        digest((&app.metadata.uid, serde_json::json!(app.spec).to_string(), &self.revisions, choice, steps))
    }

    fn obstacle(&self, view: &View, choice: &Choice) -> Option<&'static str> {
        let is_undone = choice.rollback.is_some() && view.member.app.spec.automation().is_some();
        let obstacles = [
            (self.count(|step| step.verb == Verb::Refuse) > 0, "This would be refused, for the reasons above."),
            (!view.rights.sync, "Your account may not sync this Application."),
            (!view.is_idle(), "A sync or a deletion is under way. Wait until it ends."),
            (self.is_outside_windows, "The project's sync windows allow no sync now."),
            (is_undone, "Automatic sync would undo a rollback."),
        ];
        obstacles.into_iter().find_map(|(holds, words)| holds.then_some(words))
    }

    fn count(&self, holds: impl Fn(&Step) -> bool) -> usize {
        self.steps.iter().filter(|step| holds(step)).count()
    }
}

pub(super) fn wave_name(stage: Stage, wave: i64) -> String {
    match (stage, wave) {
        (_, i64::MIN) => "Namespace".into(),
        (Stage::Sync, _) => format!("Wave {wave}"),
        (_, 0) => format!("{stage} hooks"),
        _ => format!("{stage} hooks, wave {wave}"),
    }
}

/// `is_stale` says that the viewer has just agreed to a plan that no longer holds.
pub fn review(view: &View, plan: &Plan, choice: &Choice, is_stale: bool) -> Markup {
    let (deleted, spared) = (plan.count(Step::deletes), plan.count(|step| step.verb == Verb::Spare));
    let obstacle = plan.obstacle(view, choice);
    let verb = if choice.rollback.is_some() { "Roll back" } else { "Sync" };
    let label = if deleted > 0 { format!("{verb} and delete {}", counted(deleted, "object")) } else { verb.into() };
    let with_pruning = |prune| view.href(choice.query().with("prune", prune));
    let listed = |holds: fn(&Step) -> bool| {
        html! { ul { @for step in plan.steps.iter().filter(|step| holds(step)) {
            li { (object(&step.key)) @if step.verb == Verb::Recreate { ", to be created again" } }
        } } }
    };
    let fields = html! {
        @for (name, value) in choice.fields() { (hidden(name, value)) }
        @for revision in &plan.revisions { (hidden("revision", revision)) }
        (hidden("shown", plan.seal(view, choice)))
    };
    let (acted, unchanged): (Vec<_>, Vec<_>) = plan.steps.iter().partition(|step| step.is_hook || step.differs());
    let mut budget = Budget::default();
    html! {
        header {
            h2 {
                (verb) @if let Some(key) = &choice.only { " only " (key) }
                " to " (links::revisions(view.sources(), &plan.revisions))
                "on " (view.member.cluster)
            }
            @if let Some(commit) = &plan.commit { p.commit { (commit) } }
            p.totals {
                @for (word, verb) in [("create", Verb::Create), ("update", Verb::Update)] {
                    @let count = plan.count(|step| step.verb == verb && !step.is_hook);
                    @if count > 0 { span class={ "verb " (word) } { (count) " to " (word) } }
                }
                @if deleted > 0 { span.verb.delete { (deleted) " to delete" } }
            }
        }
        .padded {
            @if is_stale {
                div role="alert" {
                    (notice(Tone::Drifted, "Nothing was synced", html! {
                        p { "The plan changed after you opened it. This is the new one." }
                    }))
                }
            }
            @if deleted > 0 {
                (notice(Tone::Failing, format!("This deletes {}", counted(deleted, "object")), html! {
                    (listed(Step::deletes))
                    @if choice.prune { a #keep href=(with_pruning("")) { "Plan without pruning" } }
                }))
            }
            @if spared > 0 && !choice.prune {
                @let objects = counted(spared, "object");
                (notice(Tone::Drifted, format!("{objects} no longer in the source will be kept"), html! {
                    (listed(|step| step.verb == Verb::Spare))
                    a #prune href=(with_pruning("true")) { "Plan with pruning" }
                }))
            }
            @if acted.is_empty() { p.muted { "Nothing would change: every object is as the source describes it." } }
        }
        @for wave in acted.chunk_by(|a, b| (a.stage, a.wave) == (b.stage, b.wave)) {
            h3.wave {
                (wave_name(wave[0].stage, wave[0].wave))
                @if wave[0].stage == Stage::SyncFail { ", only after a failure" }
            }
            (steps(view, wave, Tab::Plan, &mut budget))
        }
        @if !unchanged.is_empty() {
            details.step { summary { span.verb.keep { "Unchanged" } (counted(unchanged.len(), "object")) }
                ul.padded { @for step in unchanged { li { (object(&step.key)) } } } }
        }
        footer.confirm {
            p.muted { (obstacle.unwrap_or("Runs this plan, at this revision.")) }
            a.button href=(view.href(Query::default())) { "Cancel" }
            @if obstacle.is_none() {
                @let class = if deleted > 0 { "primary danger" } else { "primary" };
                (action(&view.href(Query::default()), "sync", class, &label, fields))
            }
        }
    }
}

/// Each with its diff. On the diff tab nothing is about to be done, so the words say how things stand.
pub(super) fn steps(view: &View, steps: &[&Step], tab: Tab, budget: &mut Budget) -> Markup {
    let one = |step: &Step, budget: &mut Budget| {
        let (class, word) = match (tab, step.verb) {
            (Tab::Diff, Verb::Create) => ("create", "Missing"),
            (Tab::Diff, Verb::Update | Verb::Recreate) => ("update", "Differs"),
            (Tab::Diff, Verb::Delete | Verb::Spare) => ("delete", "Not in source"),
            _ => step.label(),
        };
        let is_open = step.verb != Verb::Spare && !step.is_hook && (tab == Tab::Diff || step.verb != Verb::Create);
        html! {
            details id={ "s" (digest((&step.key, step.stage))) } .step open[is_open || step.verb == Verb::Refuse] {
                summary {
                    span class={ "verb " (class) } { (word) }
                    (object(&step.key))
                    span.origin { (links::message(&step.origin, view.sources())) }
                }
                @if !step.reason.is_empty() { .aside { (view.message(&step.reason)) } }
                @if step.live != step.desired { (diff::lines(&step.live, &step.desired, budget)) }
                @if tab == Tab::Diff {
                    p.aside.links {
                        a href=(view.object_href(&step.key)) { "Open" }
                        @if view.can_sync() { a href=(view.sync_href(&step.key)) { "Sync only this…" } }
                    }
                }
            }
        }
    };
    html! { @for step in steps { (part(one(step, budget))) } }
}
