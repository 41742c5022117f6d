//! `cargo xtask fuzz`: libFuzzer on the stable toolchain.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cargo::{cargo, executables, workspace};

/// The coverage that guides libFuzzer. Only the sanitizers would need a nightly compiler.
const COVERAGE: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";
/// Inputs run in child processes, so that a finding does not end the search.
const KEEP_GOING: &str = "-fork=1 -ignore_crashes=1 -ignore_timeouts=1 -ignore_ooms=1";
const LIMITS: [&str; 3] = ["-timeout=25", "-report_slow_units=25", "-max_len=4096"];

#[derive(clap::Args)]
pub struct Arguments {
    /// Names from fuzz/fuzz_targets [default: all, one after the other]
    targets: Vec<String>,
    /// How long each target runs
    #[arg(long, default_value_t = 10)]
    minutes: u32,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    // Naming the platform keeps the coverage flags away from build scripts and macros.
    let mut build = cargo("build --locked --package tiphys-fuzz --features linked --profile fuzz --target host-tuple");
    build.args(arguments.targets.iter().flat_map(|target| ["--bin", target])).env("RUSTFLAGS", COVERAGE);
    let mut replays = Vec::new();
    for target in executables(&mut build).context("the fuzz targets do not build")? {
        replays.extend(search(&target, arguments.minutes)?);
    }
    ensure!(replays.is_empty(), "each of these commands replays a finding:\n{}", replays.join("\n"));
    Ok(())
}

/// Gives a command line for each finding, this run's or an earlier one's.
fn search(target: &Path, minutes: u32) -> Result<Vec<String>> {
    let (root, name) = (workspace().canonicalize()?, target.file_name().context("a target has no name")?);
    let (corpus, findings) = (root.join("fuzz/corpus").join(name), root.join("fuzz/artifacts").join(name));
    [&corpus, &findings].into_iter().try_for_each(fs::create_dir_all)?;
    eprintln!("\n==> {}", name.display());
    let status = Command::new(target)
        .args(KEEP_GOING.split(' '))
        .args(LIMITS)
        // No limit at all is what libFuzzer makes of zero.
        .arg(format!("-max_total_time={}", minutes.saturating_mul(60).max(1)))
        .arg(format!("-artifact_prefix={}/", findings.display()))
        .args([corpus, root.join("examples")])
        .status()?;
    let replay = |file: std::io::Result<fs::DirEntry>| Ok(format!("{} {}", target.display(), file?.path().display()));
    let replays = fs::read_dir(findings)?.map(replay).collect::<Result<Vec<_>>>()?;
    ensure!(status.success() || !replays.is_empty(), "{} ended with {status}", target.display());
    Ok(replays)
}
