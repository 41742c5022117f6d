//! Developer commands, run as `cargo xtask COMMAND`.

mod bench;
mod cargo;
mod check;
mod demo;
mod faults;
mod fuzz;
mod manifests;
mod programs;
mod showcase;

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
    /// Measure Tiphys beside Argo CD, or one of the cases at scale
    Bench(bench::Arguments),
    /// Make random commits while replicas, API servers and Git fail, and check what was delivered
    Faults(faults::Arguments),
    /// Search for input that makes a parser panic, hang or run out of memory
    Fuzz(fuzz::Arguments),
    /// Write deploy/manifests anew
    Manifests,
    /// Download etcd, Kubernetes' servers and OpenTofu, unless they are in the cache already
    Programs,
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Demo { exit } => programs::provide(programs::SERVERS)
            .and_then(|()| demo::run(if exit { demo::Ending::Verify } else { demo::Ending::KeepRunning })),
        Task::Test => programs::provide(programs::ALL).and_then(|()| check::run()).and_then(|()| manifests::check()),
        Task::Bench(arguments) => bench::run(&arguments),
        Task::Faults(arguments) => programs::provide(programs::SERVERS).and_then(|()| faults::run(arguments)),
        Task::Fuzz(arguments) => fuzz::run(&arguments),
        Task::Manifests => manifests::write(),
        Task::Programs => programs::provide(programs::ALL),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
