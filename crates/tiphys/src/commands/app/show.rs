//! `list`, `get` and `history`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

use serde::Serialize;
use tiphys_model::{Application, Initiator, Source};

use super::store::{Store, typed};
use crate::commands::table::{self, printable};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Yaml,
}

#[derive(clap::Args)]
pub struct List {
    /// Only Applications with these labels, as in team=web,tier!=test
    #[arg(short = 'l', long, default_value = "", hide_default_value = true)]
    selector: String,
    /// Only Applications of this project
    #[arg(short, long)]
    project: Option<String>,
    /// Applications of every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
}

#[derive(clap::Args)]
pub struct One {
    /// NAME, or NAMESPACE/NAME
    name: String,
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
}

fn print(
    format: Format,
    data: &impl Serialize,
    table: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> anyhow::Result<ExitCode> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    match format {
        Format::Table => table(&mut out)?,
        Format::Json => writeln!(out, "{}", serde_json::to_string_pretty(data)?)?,
        Format::Yaml => write!(out, "{}", tiphys_yaml::to_string(&serde_json::to_value(data)?))?,
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

pub async fn list(store: &Store, arguments: &List) -> anyhow::Result<ExitCode> {
    let (mut objects, mut rows) = (Vec::new(), Vec::new());
    for object in store.list(arguments.all_namespaces, &arguments.selector).await? {
        let app = typed(&object)?;
        if arguments.project.as_ref().is_none_or(|project| project == app.spec.project_name()) {
            rows.push(row(store, &app));
            objects.extend((arguments.output != Format::Table).then_some(object));
        }
    }
    let head = ["NAME", "CLUSTER", "NAMESPACE", "PROJECT", "SYNC", "HEALTH", "POLICY", "REVISION", "NOTES"];
    print(arguments.output, &objects, |mut out| table::print(&mut out, head, rows))
}

fn row(store: &Store, app: &Application) -> [String; 9] {
    let mut notes = BTreeMap::<&str, usize>::new();
    app.status.conditions.iter().for_each(|condition| *notes.entry(&condition.kind).or_default() += 1);
    let notes =
        notes.iter().map(|(kind, count)| if *count > 1 { format!("{kind}({count})") } else { kind.to_string() });
    [
        store.name_of(app),
        cluster(app),
        app.spec.destination.namespace.clone(),
        app.spec.project_name().into(),
        app.status.sync.status.to_string(),
        app.status.health.status.unwrap_or_default().to_string(),
        policy(app),
        short(app.status.sync.all_revisions()),
        app.operation.iter().map(|_| "Syncing".into()).chain(notes).collect::<Vec<_>>().join(","),
    ]
}

fn cluster(app: &Application) -> String {
    format!("{}{}", app.spec.destination.name, app.spec.destination.server)
}

fn policy(app: &Application) -> String {
    let Some(automated) = app.spec.automation() else { return "Manual".into() };
    format!("Auto{}{}", if automated.prune { "+Prune" } else { "" }, if automated.self_heal { "+Heal" } else { "" })
}

/// Commit ids are cut short, and versions are not.
pub fn short(revisions: &[String]) -> String {
    let is_commit = |revision: &str| revision.len() >= 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
    revisions
        .iter()
        .map(|revision| if is_commit(revision) { &revision[..7] } else { revision })
        .collect::<Vec<_>>()
        .join(",")
}

fn describe(source: &Source) -> String {
    let revision = if source.target_revision.is_empty() { "HEAD" } else { &source.target_revision };
    format!("{} {}{} at {revision}", tiphys_model::redact_url(&source.repo_url), source.path, source.chart)
}

fn initiator(initiator: &Initiator) -> String {
    if initiator.automated { "automation".into() } else { initiator.username.clone() }
}

pub async fn get(store: &Store, arguments: &One) -> anyhow::Result<ExitCode> {
    let object = store.get(&arguments.name).await?;
    let app = typed(&object)?;
    let status = &app.status;
    let mut facts = vec![
        ("Name", store.name_of(&app)),
        ("Project", app.spec.project_name().into()),
        ("Cluster", cluster(&app)),
        ("Namespace", app.spec.destination.namespace.clone()),
    ];
    facts.extend(app.spec.all_sources().iter().map(|source| ("Source", describe(source))));
    facts.push(("Policy", policy(&app)));
    facts.push(("Sync", format!("{} {}", status.sync.status, short(status.sync.all_revisions()))));
    facts.push(("Health", status.health.status.unwrap_or_default().to_string()));
    facts.extend(status.operation_state.iter().map(|state| {
        (
            "Last sync",
            format!(
                "{}, begun {} by {}: {}",
                state.phase,
                state.started_at,
                initiator(&state.operation.initiated_by),
                state.message
            ),
        )
    }));
    let rows = status.resources.iter().map(|resource| {
        let health = resource.health.clone().unwrap_or_default();
        let sync = match resource.status {
            _ if resource.hook => "Hook".into(),
            _ if resource.requires_pruning => "Extraneous".into(),
            code => code.unwrap_or_default().to_string(),
        };
        let word = health.status.map(|status| status.to_string()).unwrap_or_default();
        [resource.kind.clone(), resource.namespace.clone(), resource.name.clone(), sync, word, health.message]
    });
    print(arguments.output, &object, |mut out| {
        for (label, value) in facts {
            writeln!(out, "{:11}{}", format!("{label}:"), printable(value.trim_end()))?;
        }
        for condition in &status.conditions {
            let lines: Vec<String> = condition.message.lines().map(printable).collect();
            writeln!(out, "\n{}: {}", printable(&condition.kind), lines.join("\n  "))?;
        }
        writeln!(out)?;
        table::print(&mut out, ["KIND", "NAMESPACE", "NAME", "SYNC", "HEALTH", "MESSAGE"], rows)
    })
}

pub async fn history(store: &Store, arguments: &One) -> anyhow::Result<ExitCode> {
    let history = typed(&store.get(&arguments.name).await?)?.status.history;
    let rows = history.iter().map(|entry| {
        let sources: Vec<String> = entry.all_sources().iter().map(describe).collect();
        [
            entry.id.to_string(),
            entry.deployed_at.to_string(),
            short(entry.all_revisions()),
            initiator(&entry.initiated_by),
            sources.join(", "),
        ]
    });
    print(arguments.output, &history, |mut out| {
        table::print(&mut out, ["ID", "DATE", "REVISION", "BY", "SOURCE"], rows)
    })
}
