//! `tiphys build`: every Application's objects, as files.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;

use super::{ClusterFlags, Clusters, FleetFlags, block_on, report};
use crate::commands::exit_code;

#[derive(clap::Args)]
#[group(id = "build")]
pub struct Arguments {
    /// Where to write CLUSTER/APPLICATION.yaml
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// After an error, write the rest and exit with 1
    #[arg(long)]
    keep_going: bool,
    #[command(flatten)]
    clusters: ClusterFlags,
    #[command(flatten)]
    fleet: FleetFlags,
}

pub fn run(Arguments { out, keep_going, clusters, fleet }: Arguments) -> anyhow::Result<ExitCode> {
    block_on(async move {
        let (surveyor, bar) = fleet.surveyor(Clusters::Described(clusters))?;
        let fleet = surveyor.fleet().await?;
        drop(bar);
        report(&fleet.findings);
        ensure!(keep_going || !fleet.has_errors(), "nothing was written; to write the rest, pass --keep-going");
        let written = tiphys_preview::output::write(&fleet, &out)?;
        let (applications, objects, out) = (written.applications, written.objects, out.display());
        eprintln!("Wrote to {out}. Applications: {applications} of {}. Objects: {objects}.", fleet.applications());
        if !fleet.is_whole() {
            eprintln!("A part of the fleet is unknown, so this is not all of it.");
        }
        if written.removed > 0 {
            eprintln!("Files of an earlier build removed: {}.", written.removed);
        }
        Ok(exit_code(!fleet.has_errors()))
    })
}
