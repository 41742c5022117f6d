//! `destroy`: takes a cluster off the hub. It needs no flag of the cloud, and works once the cluster has gone.

use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use tiphys_bootstrap::key_of;
use tiphys_bootstrap::registration::{Id, check_deletion};

use super::folder::{self, Folder};
use crate::commands::table;

#[derive(clap::Args)]
pub struct Arguments {
    /// Do not ask for the cluster's name
    #[arg(short, long)]
    yes: bool,
    /// Show what would be deleted
    #[arg(long)]
    dry_run: bool,
    /// Do not contact the cluster itself, and so leave its Cinder Secret
    #[arg(long)]
    hub_only: bool,
    #[command(flatten)]
    folder: folder::Arguments,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let Some(folder) = Folder::read_active(arguments.folder)? else { return Ok(ExitCode::SUCCESS) };
    let ids = |is_hub: bool| Id::DELETING.into_iter().filter(move |id| id.is_on_hub() == is_hub);
    let mut places = Vec::new();
    if folder.config.is_on_openstack() && !arguments.hub_only {
        let look = async {
            let registered = folder.registered().await?;
            anyhow::Ok((folder.existing(&registered, ids(false)).await?, registered))
        };
        places.push(look.await.context("cannot look for the Cinder Secret (if the cluster is gone, pass --hub-only)")?);
    }
    let hub = folder.hub().await?;
    places.push((folder.existing(&hub, ids(true)).await?, hub));

    let doomed = || places.iter().flat_map(|(found, place)| found.iter().map(move |(id, live)| (id, live, place)));
    doomed().try_for_each(|(_, live, _)| check_deletion(live)).map_err(|cause| anyhow!(cause))?;
    let rows: Vec<_> =
        doomed().map(|(id, live, _)| [id.name().into(), key_of(live).to_string(), "delete".into()]).collect();
    let head = ["ID", "OBJECT", "ACTION"];
    if !arguments.dry_run && !rows.is_empty() {
        if !arguments.yes {
            table::print(&mut std::io::stderr(), head, rows.clone())?;
            confirm(&folder.config.name)?;
        }
        for (found, place) in &places {
            for (_, live) in found {
                place.delete(live).await?;
            }
        }
    }
    table::print(&mut std::io::stdout(), head, rows)?;
    Ok(ExitCode::SUCCESS)
}

fn confirm(name: &str) -> anyhow::Result<()> {
    eprint!("Type {name} to delete these objects: ");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    ensure!(answer.trim() == name, "nothing was deleted; type the cluster's name, or pass --yes");
    Ok(())
}
