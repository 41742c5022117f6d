//! `sync`, `rollback`, `refresh` and `terminate`: each edits the Application, and the controller does the rest.

use std::process::ExitCode;

use anyhow::Context;
use futures::future::join_all;
use serde_json::{Value, json};
use tiphys_cluster::Call;
use tiphys_model::names::annotation;
use tiphys_model::{
    Application, Forcing, Initiator, ObjectExt, Operation, OperationState, Phase, Retry, SelectedResource, SyncRequest,
    SyncStrategy,
};
use tiphys_operations::requests;

use super::exit_code;
use super::show::short;
use super::store::{Patience, Store};
use crate::commands::table::{self, printable};

#[derive(clap::Args)]
struct Common {
    /// Delete objects that have left the source
    #[arg(long)]
    prune: bool,
    /// Report what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Return as soon as the sync is requested
    #[arg(long = "async")]
    detached: bool,
    #[command(flatten)]
    patience: Patience,
}

#[derive(clap::Args)]
pub struct Sync {
    /// NAME, or NAMESPACE/NAME
    #[arg(required = true)]
    names: Vec<String>,
    /// A revision other than the target; repeat it for each source
    #[arg(long)]
    revision: Vec<String>,
    /// Sync only this object, without hooks
    #[arg(long, value_name = "GROUP:KIND:[NAMESPACE/]NAME", value_parser = selected)]
    resource: Vec<SelectedResource>,
    /// Recreate objects that cannot be changed
    #[arg(long)]
    force: bool,
    /// Replace objects whole, in place of applying them
    #[arg(long)]
    replace: bool,
    /// Run no hooks
    #[arg(long)]
    no_hooks: bool,
    /// How often to retry a failed sync
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    retry_limit: i64,
    #[command(flatten)]
    common: Common,
}

fn selected(text: &str) -> Result<SelectedResource, String> {
    let [group, kind, place] = text.splitn(3, ':').collect::<Vec<_>>()[..] else {
        return Err("write it as in apps:Deployment:web or :ConfigMap:shop/settings".into());
    };
    let (namespace, name) = place.split_once('/').unwrap_or(("", place));
    Ok(SelectedResource { group: group.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() })
}

pub async fn sync(store: &Store, arguments: &Sync) -> anyhow::Result<ExitCode> {
    let request = |app: &Application| {
        let mut sync = requests::at_revisions(app, &arguments.revision)?;
        if !arguments.revision.is_empty() {
            requests::check_departure(app, arguments.common.dry_run)?;
        }
        sync.resources.clone_from(&arguments.resource);
        let forcing = Some(Forcing { force: arguments.force });
        sync.sync_strategy = Some(match arguments.no_hooks {
            true => SyncStrategy { apply: forcing, hook: None },
            false => SyncStrategy { apply: None, hook: forcing },
        });
        sync.sync_options.extend(arguments.replace.then(|| "Replace=true".into()));
        Ok((sync, Retry { limit: arguments.retry_limit, ..Retry::default() }))
    };
    let syncs: Vec<_> = arguments.names.iter().map(|name| operate(store, name, &arguments.common, request)).collect();
    let mut success = true;
    for outcome in join_all(syncs).await {
        success &= outcome.unwrap_or_else(|error| {
            eprintln!("error: {error:#}");
            false
        });
    }
    Ok(exit_code(success))
}

#[derive(clap::Args)]
pub struct Rollback {
    /// NAME, or NAMESPACE/NAME
    name: String,
    /// From `tiphys app history` [default: the one before the last]
    id: Option<i64>,
    #[command(flatten)]
    common: Common,
}

pub async fn rollback(store: &Store, arguments: &Rollback) -> anyhow::Result<ExitCode> {
    let request = |app: &Application| {
        requests::check_departure(app, arguments.common.dry_run)?;
        Ok((requests::of_history(app, arguments.id)?, Retry::default()))
    };
    operate(store, &arguments.name, &arguments.common, request).await.map(exit_code)
}

/// Requests an operation, and returns whether it succeeded.
async fn operate(
    store: &Store,
    name: &str,
    common: &Common,
    request: impl Fn(&Application) -> tiphys_operations::Result<(SyncRequest, Retry)>,
) -> anyhow::Result<bool> {
    let initiated_by = Initiator { username: username(store).await, automated: false };
    let requested = store.edit(name, |object| {
        let (mut sync, retry) = request(&requests::read(&object)?)?;
        (sync.prune, sync.dry_run) = (common.prune, common.dry_run);
        let operation = Operation { sync: Some(sync), initiated_by: initiated_by.clone(), retry, info: Vec::new() };
        requests::begin(object, &operation)
    });
    let requested = requested.await.with_context(|| format!("cannot sync {name}"))?;
    if common.detached {
        return Ok(true);
    }
    let mut said = String::new();
    let ended = store.until(name, &common.patience, |app| match app.status.operation_state.as_deref() {
        Some(state) if Some(&state.operation) != requested.operation.as_deref() => Ok(None),
        Some(state) if state.phase.is_final() => Ok(Some(state.clone())),
        Some(state) => {
            if state.message != said && !state.message.is_empty() {
                eprintln!("{name}: {}", printable(&state.message));
            }
            said.clone_from(&state.message);
            Err(format!("the sync to end: {said}"))
        }
        None => Err("the sync to start; is `tiphys serve` running?".into()),
    });
    let state =
        ended.await?.with_context(|| format!("another sync of {name} followed before the result could be read"))?;
    print_result(name, &state)?;
    Ok(state.phase == Phase::Succeeded)
}

fn print_result(name: &str, state: &OperationState) -> std::io::Result<()> {
    use std::io::Write;
    let result = state.sync_result.clone().unwrap_or_default();
    let mut out = std::io::stdout().lock();
    let rows = result.resources.iter().map(|r| {
        let hook = r.hook_type.zip(r.hook_phase).map(|(stage, phase)| format!("{stage} {phase}"));
        [
            r.kind.clone(),
            r.namespace.clone(),
            r.name.clone(),
            hook.unwrap_or_else(|| r.status.unwrap_or_default().to_string()),
            r.message.clone(),
        ]
    });
    if !result.resources.is_empty() {
        table::print(&mut out, ["KIND", "NAMESPACE", "NAME", "RESULT", "MESSAGE"], rows)?;
    }
    writeln!(out, "{name}: {} {}: {}", state.phase, short(result.all_revisions()), printable(&state.message))
}

/// Who the hub takes us for. It only labels the history, so it may stay empty.
async fn username(store: &Store) -> String {
    let path = "/apis/authentication.k8s.io/v1/selfsubjectreviews".into();
    let review =
        store.hub.json::<Value>(&Call::with_body(http::Method::POST, path, &json!({}))).await.unwrap_or_default();
    review["status"]["userInfo"]["username"].text().into()
}

#[derive(clap::Args)]
pub struct Refresh {
    /// NAME, or NAMESPACE/NAME
    name: String,
    /// Render again too, whatever is cached
    #[arg(long)]
    hard: bool,
    #[command(flatten)]
    patience: Patience,
}

pub async fn refresh(store: &Store, Refresh { name, hard, patience }: &Refresh) -> anyhow::Result<ExitCode> {
    store.edit(name, |object| Ok(requests::refresh(object, *hard))).await?;
    let done = store.until(name, patience, |app| match app.metadata.annotations.get(annotation::REFRESH) {
        Some(_) => Err("the refresh; is `tiphys serve` running?".into()),
        None => Ok(app.status.clone()),
    });
    let status = done.await?;
    println!("{name}: {} {}", status.sync.status, short(status.sync.all_revisions()));
    let errors: Vec<_> = status.conditions.iter().filter(|condition| condition.is_error()).collect();
    errors.iter().for_each(|error| eprintln!("{}: {}", printable(&error.kind), printable(&error.message)));
    Ok(exit_code(errors.is_empty()))
}

#[derive(clap::Args)]
pub struct Terminate {
    /// NAME, or NAMESPACE/NAME
    name: String,
    #[command(flatten)]
    patience: Patience,
}

pub async fn terminate(store: &Store, Terminate { name, patience }: &Terminate) -> anyhow::Result<ExitCode> {
    store.edit(name, requests::terminate).await?;
    let is_ending =
        |app: &Application| app.status.operation_state.as_ref().is_some_and(|state| state.phase == Phase::Terminating);
    store.until(name, patience, |app| if is_ending(app) { Err("the sync to stop".into()) } else { Ok(()) }).await?;
    println!("{name}: terminated");
    Ok(ExitCode::SUCCESS)
}
