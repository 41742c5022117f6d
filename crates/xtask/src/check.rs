//! `cargo xtask test`: everything that a change must pass.

use anyhow::{Result, ensure};

use crate::cargo::cargo;

/// xtask is built apart, because Cargo would merge the features of its dependencies into the product's.
const STEPS: [&str; 5] = [
    "fmt --all --check",
    "clippy --locked --workspace --exclude xtask --all-targets --features tiphys-fuzz/targets -- -D warnings",
    "test --locked --workspace --exclude xtask --no-fail-fast",
    "clippy --locked --package xtask --all-targets -- -D warnings",
    "test --locked --package xtask",
];

pub fn run() -> Result<()> {
    for step in STEPS {
        eprintln!("\n==> cargo {step}");
        ensure!(cargo(step).status()?.success(), "`cargo {step}` failed");
    }
    Ok(())
}
