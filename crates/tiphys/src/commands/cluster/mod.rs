//! `cluster`: registering clusters with the hub.

mod add;
mod converge;
mod destroy;
mod folder;
mod list;
mod report;

use std::process::ExitCode;

use super::hub::block_on;

#[derive(clap::Subcommand)]
pub enum Verb {
    /// List the hub's clusters, with their labels and versions
    List(list::Arguments),
    /// Create an account on a kubeconfig context's cluster, and register the cluster with its token
    Add(add::Arguments),
    /// Check a folder's cluster.yaml and secrets.yaml, and contact no cluster
    Validate(folder::Arguments),
    /// Show what converge would change
    Plan(folder::Arguments),
    /// Register a folder's cluster, and remove what its files no longer call for
    #[command(visible_aliases = ["sync", "apply"])]
    Converge(converge::Arguments),
    /// Exit with 1 if converge would change anything
    Check(report::Arguments),
    /// Show which of a folder's objects exist
    Status(report::Arguments),
    /// Unregister a folder's cluster, and leave its workloads running
    Destroy(destroy::Arguments),
}

pub fn run(verb: Verb) -> anyhow::Result<ExitCode> {
    block_on(async move {
        match verb {
            Verb::List(arguments) => list::run(arguments).await,
            Verb::Add(arguments) => add::run(arguments).await,
            Verb::Validate(arguments) => folder::validate(arguments),
            Verb::Plan(arguments) => converge::plan(arguments).await,
            Verb::Converge(arguments) => converge::run(arguments).await,
            Verb::Check(arguments) => report::check(arguments).await,
            Verb::Status(arguments) => report::status(arguments).await,
            Verb::Destroy(arguments) => destroy::run(arguments).await,
        }
    })
}
