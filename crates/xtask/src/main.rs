//! Developer commands, run as `cargo xtask COMMAND`.

mod cargo;
mod check;
mod demo;
mod programs;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Deliver examples/fleet to three clusters on this machine
    Demo {
        /// Make a commit, check that it lands, clean up and exit
        #[arg(long)]
        exit: bool,
    },
    /// Check formatting and lints, and run all tests
    Test,
    /// Download etcd and Kubernetes' servers, unless they are in the cache already
    Programs,
}

fn main() -> ExitCode {
    let task = Task::parse();
    let outcome = programs::provide().and_then(|()| match task {
        Task::Demo { exit } => demo::run(if exit { demo::Ending::Verify } else { demo::Ending::KeepRunning }),
        Task::Test => check::run(),
        Task::Programs => Ok(()),
    });
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
