//! `wait`.

use std::process::ExitCode;

use futures::future::try_join_all;
use tiphys_model::names::annotation;
use tiphys_model::{Application, HealthStatus, SyncCode};

use super::show::short;
use super::store::{Patience, Store};

#[derive(clap::Args)]
pub struct Arguments {
    /// NAME, or NAMESPACE/NAME
    #[arg(required = true)]
    names: Vec<String>,
    /// Wait to be Synced [default: this, --health and --operation]
    #[arg(long)]
    sync: bool,
    /// Wait to be Healthy
    #[arg(long)]
    health: bool,
    /// Wait for a running sync to end
    #[arg(long)]
    operation: bool,
    /// Also wait for this commit or version to be the one compared
    #[arg(long)]
    revision: Option<String>,
    #[command(flatten)]
    patience: Patience,
}

impl Arguments {
    fn awaited(&self, app: &Application) -> Option<String> {
        let all = !(self.sync || self.health || self.operation);
        let (status, health) = (&app.status, app.status.health.status.unwrap_or_default());
        let compared = status.sync.compared_to.as_ref();
        let is_current = compared
            .is_some_and(|to| to.all_sources() == app.spec.all_sources() && to.destination == app.spec.destination);
        let lacks =
            |wanted: &&String| !status.sync.all_revisions().iter().any(|revision| revision.starts_with(*wanted));
        let awaited = if !is_current || app.metadata.annotations.contains_key(annotation::REFRESH) {
            "a comparison; is `tiphys serve` running?".into()
        } else if let Some(revision) = self.revision.as_ref().filter(lacks) {
            format!("revision {revision}; it is at {}", short(status.sync.all_revisions()))
        } else if (all || self.operation) && app.operation.is_some() {
            format!("the sync to end: {}", status.operation_state.as_ref().map_or("", |state| &state.message))
        } else if (all || self.sync) && status.sync.status != SyncCode::Synced {
            format!("Synced; it is {}", status.sync.status)
        } else if (all || self.health) && health != HealthStatus::Healthy {
            format!("Healthy; it is {health}")
        } else {
            return None;
        };
        let errors = status.conditions.iter().filter(|condition| condition.is_error());
        Some(errors.fold(awaited, |text, error| format!("{text}\n{}: {}", error.kind, error.message)))
    }
}

pub async fn run(store: &Store, arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let waits = arguments.names.iter().map(|name| {
        store.until(name, &arguments.patience, move |app| match arguments.awaited(app) {
            Some(awaited) => Err(awaited),
            None => Ok(format!("{name}: {}, {}", app.status.sync.status, app.status.health.status.unwrap_or_default())),
        })
    });
    try_join_all(waits.collect::<Vec<_>>()).await?.iter().for_each(|line| println!("{line}"));
    Ok(ExitCode::SUCCESS)
}
