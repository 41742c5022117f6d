//! `tiphys app`: Applications on the hub, through the kubeconfig.

mod diff;
mod operate;
mod show;
mod store;
mod wait;

use std::process::ExitCode;

pub(super) use self::diff::unified;
use self::store::Store;
use super::exit_code;
use super::hub::{HubFlags, block_on};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    hub: HubFlags,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List Applications
    List(show::List),
    /// Show one Application, its conditions and its objects
    Get(show::One),
    /// Show what a sync would change, without changing anything
    Diff(Box<diff::Arguments>),
    /// Sync Applications, and wait for the result
    Sync(operate::Sync),
    /// Wait until Applications are Synced and Healthy
    Wait(wait::Arguments),
    /// List an Application's past syncs
    History(show::One),
    /// Sync to an entry of the history
    Rollback(operate::Rollback),
    /// Look for a new commit now, and compare
    Refresh(operate::Refresh),
    /// Stop a running sync
    Terminate(operate::Terminate),
}

pub fn run(Arguments { command, hub }: Arguments) -> anyhow::Result<ExitCode> {
    block_on(async move {
        let store = Store { hub: hub.client().await?, namespace: hub.namespace };
        match command {
            Command::List(arguments) => show::list(&store, &arguments).await,
            Command::Get(arguments) => show::get(&store, &arguments).await,
            Command::History(arguments) => show::history(&store, &arguments).await,
            Command::Diff(arguments) => diff::run(store, *arguments).await,
            Command::Sync(arguments) => operate::sync(&store, &arguments).await,
            Command::Rollback(arguments) => operate::rollback(&store, &arguments).await,
            Command::Refresh(arguments) => operate::refresh(&store, &arguments).await,
            Command::Terminate(arguments) => operate::terminate(&store, &arguments).await,
            Command::Wait(arguments) => wait::run(&store, &arguments).await,
        }
    })
}
