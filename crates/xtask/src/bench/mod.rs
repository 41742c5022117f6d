//! `cargo xtask bench`: Tiphys beside Argo CD, and at scale, on real API servers. It reads `/proc`, so it needs Linux.

mod argo_cd;
mod clusters;
mod delivery;
mod fleet;
mod history;
mod idle;
mod observer;
mod pages;
mod relay;
mod repository;
mod rollout;
mod stage;
mod table;
mod unmanaged;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tiphys_testbed::usage;

use crate::cargo::{cargo, executables};
use crate::programs;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// The build of Tiphys to measure [default: a fresh release build]
    #[arg(long, value_name = "FILE", env = "TIPHYS", global = true)]
    binary: Option<PathBuf>,
    #[command(flatten)]
    delivery: delivery::Arguments,
    #[command(subcommand)]
    case: Option<Case>,
}

#[derive(clap::Subcommand)]
enum Case {
    /// The memory that 100,000 unmanaged ConfigMaps add
    Unmanaged(unmanaged::Arguments),
    /// The writes and the processor time of a fleet at rest
    Idle(idle::Arguments),
    /// 500 registered clusters, a tenth of them unreachable
    Clusters(clusters::Arguments),
    /// What a commit costs in a repository of 50,000 files
    Repository(repository::Arguments),
    /// How long a one-service commit and a manual sync take during a fleet-wide rollout
    Rollout(rollout::Arguments),
    /// The time and the size of the web UI's pages and the REST API's main routes
    Pages(pages::Arguments),
}

pub fn run(arguments: &Arguments) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the benchmarks run on Linux only");
    programs::provide(programs::SERVERS)?;
    let binary = &match &arguments.binary {
        Some(given) => std::path::absolute(given)?,
        None => executables(&mut cargo("build --locked --release --bin tiphys"))?.pop().context("nothing was built")?,
    };
    let table = match &arguments.case {
        None => delivery::run(binary, &arguments.delivery)?,
        Some(Case::Unmanaged(arguments)) => unmanaged::run(binary, arguments)?,
        Some(Case::Idle(arguments)) => idle::run(binary, arguments)?,
        Some(Case::Clusters(arguments)) => clusters::run(binary, arguments)?,
        Some(Case::Repository(arguments)) => repository::run(binary, arguments)?,
        Some(Case::Rollout(arguments)) => rollout::run(binary, arguments)?,
        Some(Case::Pages(arguments)) => pages::run(binary, arguments)?,
    };
    print!("{table}");
    Ok(())
}
