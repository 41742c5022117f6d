//! `cargo xtask faults`: the fault run, at any length.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use clap::value_parser;
use tiphys_testbed::faults::{Options, Trial};

use crate::cargo::{tiphys_binary, workspace};

#[derive(clap::Args)]
pub struct Arguments {
    /// Fixes the commits and the faults
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value_t = 200)]
    faults: usize,
    /// How long commits and faults go on
    #[arg(long, default_value_t = 30)]
    minutes: u32,
    /// The build to try [default: $TIPHYS, or else a debug build]
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// Clusters, with the hub
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u8).range(1..))]
    clusters: u8,
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u8).range(2..))]
    replicas: u8,
    /// The replicas' lease. Faults last up to 2.5 times as long
    #[arg(long, value_name = "SECONDS", default_value_t = 5, value_parser = value_parser!(u16).range(1..))]
    lease: u16,
    /// The mean time between commits
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 2000)]
    pace: u32,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { seed, faults, minutes, .. } = arguments;
    let binary = arguments.binary.map_or_else(tiphys_binary, |chosen| Ok(std::path::absolute(chosen)?))?;
    let started = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    let evidence = workspace().canonicalize()?.join(format!("target/faults/seed-{seed}-{started}"));
    eprintln!("Starting the clusters and replicas. Logs go to {}", evidence.display());
    let trial = Trial::start(Options {
        span: Duration::from_mins(minutes.into()),
        pace: Duration::from_millis(arguments.pace.into()),
        lease: Duration::from_secs(arguments.lease.into()),
        clusters: arguments.clusters.into(),
        replicas: arguments.replicas.into(),
        binary,
        seed,
        faults,
        evidence,
    })?;
    eprintln!("Committing for {minutes} minutes, through {faults} faults");
    // A run that breaks off has a history worth judging too.
    let churned = trial.churn();
    eprintln!("Waiting for the clusters to equal Git");
    let waiting = SystemTime::now();
    if trial.settle() {
        eprintln!("They did after {:.1?}\n", waiting.elapsed()?);
    }
    let report = trial.report()?;
    print!("{report}");
    churned?;
    ensure!(report.broken_promises().is_empty(), "seed {seed} broke a promise");
    Ok(())
}
