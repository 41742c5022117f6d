//! Running Cargo from inside `cargo run`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.args(arguments.split_whitespace()).current_dir(workspace());
    // These describe xtask itself. Build scripts that watch them would rerun, and rebuild all that depends on them.
    let describes_xtask = |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(describes_xtask)) {
        command.env_remove(name);
    }
    command
}

/// The binary that `TIPHYS` names, or else a fresh debug build.
pub fn tiphys_binary() -> Result<PathBuf> {
    if let Some(chosen) = env::var_os("TIPHYS") {
        return Ok(std::path::absolute(chosen)?);
    }
    let mut built = executables(&mut cargo("build --locked --bin tiphys")).context("tiphys does not build")?;
    built.pop().context("Cargo named no executable")
}

/// Runs a `cargo build`, and gives the programs that it made.
pub fn executables(build: &mut Command) -> Result<Vec<PathBuf>> {
    let output = build.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "Cargo ended with {}", output.status);
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    Ok(messages.flatten().filter_map(|message| message["executable"].as_str().map(PathBuf::from)).collect())
}
