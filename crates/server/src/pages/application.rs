//! What each tab of an Application needs.

use std::collections::BTreeMap;

use futures::future::join_all;
use futures::{Stream, TryStreamExt};
use tiphys_access::Action;
use tiphys_model::{Health, ObjectKey, SelectedResource};
use tiphys_operations::{ClusterNames, Error, LogOrder, PlannedStep, Preview, Record, Result, RollbackOrder};
use tiphys_operations::{RevisionQuery, SyncOrder, Tree, Verb as Planned};
use tiphys_ui::application::logs::{self, Container};
use tiphys_ui::application::plan::{self, Choice, Plan, Step, Verb};
use tiphys_ui::application::tree::{self, Closeup, Node};
use tiphys_ui::application::{Commit, Rights, Tab, View, details, differences, events, history, progress};
use tiphys_ui::{Markup, Page, Query, links};

use super::{Visit, fleet};

pub const LOG_LINES: usize = 500;
/// Each may take a fetch.
const MOST_COMMITS: usize = 10;

pub fn view<'a>(visit: &Visit, record: &'a Record, clusters: &'a ClusterNames) -> View<'a> {
    let may = |action| visit.operations.may(&visit.caller, &record.app, action);
    let logs = visit.operations.may_read_logs(&visit.caller, &record.app);
    let rights = Rights { sync: may(Action::Sync), approve: may(Action::Update), logs };
    View { member: fleet::member(record, clusters), rights }
}

pub async fn page(visit: &Visit) -> Result<Page> {
    let (Visit { operations, caller, query, .. }, target) = (visit, &visit.target());
    let (record, clusters) = (operations.application(caller, target)?, operations.cluster_names());
    let (view, tab) = (&view(visit, &record, &clusters), Tab::asked(query));
    let content = match tab {
        Tab::Resources => Ok(resources(visit, view).await),
        Tab::Diff => visit.awaiting(plan(visit, &Choice::default(), &[])).await.map(|it| differences(view, &it)),
        Tab::Plan => {
            let choice = choice(query)?;
            let described = async {
                let plan = plan(visit, &choice, &[]).await?;
                let is_outside_windows = !operations.sync_windows(caller, target)?.can_sync;
                Ok(Plan { commit: commit(visit, &plan.revisions, choice.rollback).await, is_outside_windows, ..plan })
            };
            visit.awaiting(described).await.map(|it| plan::review(view, &it, &choice, false))
        }
        Tab::Progress if view.is_syncing() => {
            let outline = visit.awaiting(operations.outline(caller, target)).await.map(shown_plan);
            Ok(progress::progress(view, &outline.map(|plan| plan.steps).unwrap_or_default()))
        }
        Tab::Progress => Ok(progress::progress(view, &[])),
        Tab::History => Ok(history::history(view, &past_commits(visit, &record).await)),
        Tab::Events => visit.awaiting(operations.events(caller, target)).await.map(|all| events::events(&all)),
        // The stream sends a followed log's lines apart.
        Tab::Logs if visit.is_stream && !query.get("follow").is_empty() => Ok(Markup::default()),
        Tab::Logs => log(visit).await,
        Tab::Details => Ok(details(view)),
    };
    Ok(view.page(tab, content.unwrap_or_else(|cause| view.unavailable(&cause, query))))
}

async fn commit(visit: &Visit, revisions: &[String], history_id: Option<i64>) -> Option<Commit> {
    let query = RevisionQuery { revision: revisions.first()?.clone(), source: 0, history_id };
    let found =
        visit.awaiting(visit.operations.revision_metadata(&visit.caller, &visit.target(), &query)).await.ok()?;
    Some(Commit { message: found.message, author: found.author })
}

async fn past_commits(visit: &Visit, record: &Record) -> BTreeMap<i64, Commit> {
    let mut asked = Vec::new();
    for entry in record.app.status.history.iter().rev().take(MOST_COMMITS) {
        asked.push(async { Some((entry.id, commit(visit, entry.all_revisions(), Some(entry.id)).await?)) });
    }
    join_all(asked).await.into_iter().flatten().collect()
}

pub fn choice(fields: &Query) -> Result<Choice> {
    Choice::new(fields).ok_or_else(|| Error::Invalid("this address names no object or history entry".into()))
}

pub fn sync_order(choice: &Choice, revisions: &[String]) -> SyncOrder {
    let selected = |key: &ObjectKey| SelectedResource {
        group: key.group().into(),
        kind: key.kind().into(),
        namespace: key.namespace().into(),
        name: key.name().into(),
    };
    let resources = choice.only.iter().map(selected).collect();
    SyncOrder { revisions: revisions.into(), prune: choice.prune, resources, ..SyncOrder::default() }
}

pub fn rollback_order(choice: &Choice) -> Option<RollbackOrder> {
    choice.rollback.map(|id| RollbackOrder { id, prune: choice.prune, dry_run: false })
}

/// With no `revisions`, at the Application's targets.
pub async fn plan(visit: &Visit, choice: &Choice, revisions: &[String]) -> Result<Plan> {
    let (Visit { operations, caller, .. }, target) = (visit, &visit.target());
    let preview = match rollback_order(choice) {
        Some(order) => operations.plan_rollback(caller, target, order).await,
        None => operations.plan(caller, target, &sync_order(choice, revisions)).await,
    };
    preview.map(shown_plan)
}

fn shown_plan(preview: Preview) -> Plan {
    let step = |PlannedStep { key, stage, wave, is_hook, verb, deletes, reason, origin, live, desired }| {
        let (verb, is_obvious) = match verb {
            Planned::Create => (Verb::Create, true),
            Planned::Update => (Verb::Update, live != desired),
            Planned::Unchanged => (Verb::Unchanged, true),
            Planned::Recreate => (Verb::Recreate, is_hook),
            Planned::Prune => (Verb::Delete, true),
            Planned::Skip if desired.is_null() => (Verb::Spare, false),
            Planned::Skip => (Verb::Skip, false),
            Planned::Wait => (if deletes { Verb::Delete } else { Verb::Create }, false),
            Planned::Refuse => (Verb::Refuse, false),
        };
        let reason = if is_obvious { String::new() } else { reason };
        Step { key, stage, wave, is_hook, verb, reason, origin, live, desired }
    };
    Plan { revisions: preview.revisions, steps: preview.steps.into_iter().map(step).collect(), ..Plan::default() }
}

fn shown_nodes(tree: &Tree) -> Vec<Node> {
    let node = |it: &tiphys_operations::Node| Node {
        key: it.id.key(),
        parents: it.parent_refs.iter().map(|parent| parent.key()).collect(),
        health: it.health.as_ref().and_then(|health| Some(Health::new(health.status?, &health.message))),
        info: it.info.iter().map(|fact| (fact.name.clone(), fact.value.clone())).collect(),
        images: it.images.clone(),
        created: it.created_at,
        containers: it.containers.clone(),
    };
    tree.nodes.iter().map(node).collect()
}

async fn resources(visit: &Visit, view: &View<'_>) -> Markup {
    let (Visit { operations, caller, query, .. }, target) = (visit, &visit.target());
    let tree = visit.awaiting(operations.tree(caller, target)).await;
    let tree = tree.unwrap_or_else(|cause| Tree { nodes: Vec::new(), warnings: vec![cause] });
    let nodes = &shown_nodes(&tree);
    let own = &view.member.app.metadata;
    let is_root = |key: &ObjectKey| key.is_application() && key.namespace() == own.namespace && key.name() == own.name;
    let Some(key) = &links::parse_node(query.get("node")).filter(|key| !is_root(key)) else {
        return tree::graph(view, nodes, &tree.warnings, query);
    };
    let (resource, only) = (key.clone().into(), Choice { only: Some(key.clone()), ..Choice::default() });
    let is_managed = view.member.app.status.resources.iter().any(|resource| resource.key() == *key);
    let events = async {
        let Some(node) = tree.live(key) else {
            return Ok(Vec::new());
        };
        operations.resource_events(caller, target, &node.id.uid).await
    };
    let (live, events, plan) =
        tokio::join!(visit.awaiting(operations.resource(caller, target, &resource)), visit.awaiting(events), async {
            if is_managed { visit.awaiting(plan(visit, &only, &[])).await.ok() } else { None }
        },);
    let step = plan.iter().flat_map(|plan| &plan.steps).find(|step| step.key == *key);
    tree::closeup(view, &Closeup { key, nodes, live, step, events })
}

/// The end of a container's log. `container` is as [`Container::id`] gives it.
pub async fn log_lines(
    visit: &Visit,
    container: &str,
    follow: bool,
) -> Result<impl Stream<Item = Result<String>> + Send + use<>> {
    let (pod, container) = Container::parse_id(container).ok_or_else(|| Error::Invalid("no such container".into()))?;
    let order = LogOrder {
        kind: "Pod".into(),
        namespace: pod.namespace().into(),
        name: pod.name().into(),
        container: container.into(),
        follow,
        previous: visit.query.get("previous") == "true",
        tail_lines: Some(LOG_LINES as u64),
        ..LogOrder::default()
    };
    let lines = visit.operations.logs(&visit.caller, &visit.target(), &order).await?;
    Ok(lines.map_ok(|line| logs::line(&line.content)))
}

async fn log(visit: &Visit) -> Result<Markup, String> {
    let nodes = shown_nodes(&visit.awaiting(visit.operations.tree(&visit.caller, &visit.target())).await?);
    let all = Container::all(&nodes);
    let chosen = Container::asked(&all, &visit.query);
    let id = chosen.map(|container| container.id()).unwrap_or_default();
    let lines = visit.awaiting(async { log_lines(visit, &id, false).await?.try_collect().await }).await;
    Ok(logs::logs(&all, chosen, lines, &visit.query))
}
