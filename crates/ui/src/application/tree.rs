//! An Application's objects and all that they own, drawn as a graph from left to right, and one of them in full.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};
use serde_json::Value;
use tiphys_model::{Health, HealthStatus, Metadata, ObjectKey, ResourceStatus, SyncCode, Time};

use super::diff::{self, Budget};
use super::logs::Container;
use super::plan::Step;
use super::{Tab, View, events, object};
use crate::live::{digest, part};
use crate::standing::{Standing, Tone};
use crate::widgets::{clipped, counted, empty, filters, is_found, nothing_found, number, time};
use crate::{Query, links};

const MOST_NODES: usize = 600;
const MOST_OWNED: usize = 30;
const DEEPEST: usize = 8;
const LONGEST_MESSAGE: usize = 160;
const LONGEST_MANIFEST: usize = 400_000;

/// A live object.
pub struct Node {
    pub key: ObjectKey,
    pub parents: Vec<ObjectKey>,
    pub health: Option<Health>,
    /// Names and values, such as a Pod's restarts.
    pub info: Vec<(String, String)>,
    pub images: Vec<String>,
    pub created: Option<Time>,
    /// A Pod's.
    pub containers: Vec<String>,
}

impl Node {
    pub(super) fn tone(&self) -> Tone {
        self.health.as_ref().map_or(Tone::Good, |health| Standing::from(health.status).0)
    }
}

/// An object that is live, or in the status, or both.
#[derive(Clone, Copy, Default)]
struct Known<'a> {
    node: Option<&'a Node>,
    managed: Option<&'a ResourceStatus>,
}

impl Known<'_> {
    fn health(&self) -> Option<(HealthStatus, &str)> {
        let live = self.node.and_then(|node| node.health.as_ref()).map(|it| (it.status, it.message.as_str()));
        live.or_else(|| self.managed?.health.as_ref().and_then(|it| Some((it.status?, it.message.as_str()))))
    }

    fn standings(&self) -> impl Iterator<Item = Standing> {
        let sync = self.managed.and_then(|managed| match managed.status? {
            _ if managed.requires_pruning => Some(Standing(Tone::Drifted, "Not in source")),
            SyncCode::Synced if self.health().is_some() => None,
            SyncCode::OutOfSync if matches!(self.health(), Some((HealthStatus::Missing, _))) => None,
            sync => Some(sync.into()),
        });
        self.health().map(|(status, _)| status.into()).into_iter().chain(sync)
    }

    fn tone(&self) -> Option<Tone> {
        self.standings().map(|standing| standing.0).min()
    }
}

fn known<'a>(view: &View<'a>, nodes: &'a [Node]) -> BTreeMap<ObjectKey, Known<'a>> {
    let mut known = BTreeMap::<_, Known>::new();
    nodes.iter().for_each(|node| known.entry(node.key.clone()).or_default().node = Some(node));
    view.member.app.status.resources.iter().for_each(|it| known.entry(it.key()).or_default().managed = Some(it));
    known
}

struct Branch<'a> {
    key: &'a ObjectKey,
    known: Known<'a>,
    children: Vec<Branch<'a>>,
    /// The worst in it.
    tone: Tone,
}

struct Forest<'a> {
    known: &'a BTreeMap<ObjectKey, Known<'a>>,
    owned: BTreeMap<&'a ObjectKey, Vec<&'a ObjectKey>>,
    /// Owners may form a ring, and one object may have several.
    drawn: BTreeSet<&'a ObjectKey>,
}

impl<'a> Forest<'a> {
    /// The branches that hold a match for the search, the urgent ones and the deep ones first.
    fn branches(&mut self, keys: &[&'a ObjectKey], search: &str, depth: usize) -> Vec<Branch<'a>> {
        let mut branches = Vec::new();
        for key in keys.iter().copied().filter(|_| depth < DEEPEST) {
            let Some(known) = self.known.get(key).copied().filter(|_| self.drawn.insert(key)) else { continue };
            let words = [key.kind(), key.name()].into_iter().chain(known.standings().map(|it| it.1));
            let is_match = is_found(search, words.collect::<Vec<_>>().into_iter());
            let owned = self.owned.remove(key).unwrap_or_default();
            let children = self.branches(&owned, if is_match { "" } else { search }, depth + 1);
            let tone = children.iter().map(|child| child.tone).chain(known.tone()).min().unwrap_or(Tone::Good);
            if is_match || !children.is_empty() {
                branches.push(Branch { key, known, children, tone });
            }
        }
        branches.sort_by_key(|it| (it.tone.min(Tone::Unknown), it.children.is_empty(), it.key.kind(), it.key.name()));
        branches
    }
}

/// `troubles` say what could not be read from the cluster. The objects in the status are drawn all the same.
pub fn graph(view: &View, nodes: &[Node], troubles: &[String], query: &Query) -> Markup {
    let (app, known) = (view.member.app, known(view, nodes));
    if known.is_empty() {
        let advice = html! { p { "The source renders nothing, or has not been read yet." } };
        return troubles.first().map_or_else(|| empty("No resources", advice), |cause| view.unavailable(cause, query));
    }
    let mut forest = Forest { known: &known, owned: BTreeMap::new(), drawn: BTreeSet::new() };
    let mut roots = Vec::new();
    for (key, it) in &known {
        let parent = it.node.and_then(|node| node.parents.iter().find(|parent| known.contains_key(parent)));
        match parent.filter(|_| it.managed.is_none()) {
            Some(parent) => forest.owned.entry(parent).or_default().push(key),
            None => roots.push(key),
        }
    }
    let (branches, standing) = (forest.branches(&roots, query.get("search"), 0), Standing::of(app));
    html! {
        .toolbar {
            (filters(query, "Kind, name or state", &[], html! {}))
            span.muted { (counted(known.len(), "object")) }
        }
        @if !troubles.is_empty() {
            .aside { "Some objects may be left out. " (view.retry(query)) (view.message(&troubles.join("\n"))) }
        }
        @if branches.is_empty() { (nothing_found("objects", &view.href(Query::default()))) } @else {
            .scroll.canvas tabindex="0" role="group" aria-label="Resource graph" {
                ul.graph { li {
                    div class={ "node root " (standing.0.class()) } {
                        span.kind { "Application" } b { (app.metadata.name) } span.states { (standing) }
                    }
                    (draw(view, &branches, MOST_NODES, &mut { MOST_NODES }))
                } }
            }
        }
    }
}

fn draw(view: &View, branches: &[Branch], most: usize, room: &mut usize) -> Markup {
    let mut items = Vec::new();
    for branch in branches.iter().take(most) {
        let Some(left) = room.checked_sub(1) else { break };
        *room = left;
        items.push(html! {
            li id={ "b" (digest(branch.key)) } {
                (part(card(view, branch)))
                @if !branch.children.is_empty() { (draw(view, &branch.children, MOST_OWNED, room)) }
            }
        });
    }
    let more = branches.len() - items.len();
    html! {
        ul {
            @for item in items { (item) }
            @if more > 0 { li { .node.more { (number(more)) " more. Search to find one." } } }
        }
    }
}

fn card(view: &View, branch: &Branch) -> Markup {
    let (key, known) = (branch.key, branch.known);
    let is_spent = key.is("apps", "ReplicaSet") && branch.children.is_empty() && branch.tone == Tone::Good;
    let message = known.health().filter(|(status, _)| *status != HealthStatus::Healthy).map_or("", |(_, it)| it);
    let info = known.node.into_iter().flat_map(|node| &node.info);
    html! {
        a id={ "n" (digest(key)) } class={ "node " (known.tone().map_or("", Tone::class)) @if is_spent { " spent" } }
            href=(view.object_href(key)) title=(key) {
            span.kind { (key.kind()) @if known.managed.is_some_and(|it| it.hook) { " · hook" } }
            b { (key.name()) }
            span.states {
                @if is_spent { span { "No Pods" } } @else { @for standing in known.standings() { (standing) } }
                @for (name, value) in info { @match name.as_str() {
                    "Containers" | "Revision" => span title=(name) { (value) },
                    "Restart Count" => span { "restarts: " (value) },
                    _ => {},
                } }
            }
            @if !message.is_empty() { span.reason { (clipped(message, LONGEST_MESSAGE)) } }
        }
    }
}

/// All that is known of one object.
pub struct Closeup<'a> {
    pub key: &'a ObjectKey,
    pub nodes: &'a [Node],
    /// Masked; or why it cannot be read.
    pub live: Result<Value, String>,
    pub step: Option<&'a Step>,
    pub events: Result<Vec<Value>, String>,
}

pub fn closeup(view: &View, it: &Closeup) -> Markup {
    let (key, known) = (it.key, known(view, it.nodes).get(it.key).copied().unwrap_or_default());
    let step = it.step.filter(|step| step.differs() && !step.is_hook);
    let container = known.node.and_then(|pod| Some(Container { pod, name: pod.containers.first()? }));
    let child = Metadata { namespace: key.namespace().into(), name: key.name().into(), ..Metadata::default() };
    html! {
        header {
            h2 { (object(key)) }
            span.states { @for standing in known.standings() { (standing) } }
            .actions {
                @if key.is_application() { a.button href=(links::application(&child)) { "Open Application" } }
                @if key.is(tiphys_model::names::GROUP, "ApplicationSet") {
                    a.button href=(links::set(key.name())) { "Open set" }
                }
                @if let Some(container) = container.filter(|_| view.rights.logs) {
                    a.button href=(view.href(Tab::Logs.query().with("container", container.id()))) { "Logs" }
                }
                @if step.is_some() && view.can_sync() {
                    a.button href=(view.sync_href(key)) { "Sync only this…" }
                }
                a.button href=(view.href(Query::default())) { "All resources" }
            }
        }
        dl.pairs {
            @if let Some((_, message)) = known.health().filter(|(_, it)| !it.is_empty()) {
                dt { "Health" } dd { (view.message(message)) }
            }
            @if let Some(step) = it.step.filter(|step| !step.origin.is_empty()) {
                dt { "Defined in" } dd { (view.message(&step.origin)) }
            }
            @if let Some(node) = known.node {
                @if node.created.is_some() { dt { "Created" } dd { (time(node.created)) } }
                @for parent in &node.parents { dt { "Owner" } dd { a href=(view.object_href(parent)) { (parent) } } }
                @if !node.images.is_empty() {
                    dt { "Images" } dd.chips { @for image in &node.images { span.chip { (image) } } }
                }
                @for (name, value) in &node.info { dt { (name) } dd { (value) } }
            }
        }
        @if let Some(step) = step {
            header { h2 { "Diff" } p.legend { del { "− in the cluster" } ins { "+ in the source" } } }
            (diff::lines(&step.live, &step.desired, &mut Budget::default()))
        }
        header { h2 { "Events" } }
        (part(html! { #events { @match &it.events {
            Ok(all) if all.is_empty() => p.aside { "None lately." },
            Ok(all) => (events::events(all)),
            Err(cause) => .aside { (view.message(cause)) },
        } } }))
        header { h2 { "Live manifest" } }
        (part(html! { #manifest { @match &it.live {
            Ok(live) => pre.yaml tabindex="0" { (clipped(&tiphys_yaml::to_string(live), LONGEST_MANIFEST)) },
            Err(cause) => .aside { (view.message(cause)) },
        } } }))
    }
}
