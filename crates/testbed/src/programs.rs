//! Where the control plane's programs are.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

pub const KUBERNETES_VERSION: &str = "1.34.3";
pub const ETCD_VERSION: &str = "3.4.16";
/// OpenTofu's provider for raw manifests, as alekc maintains it.
pub const KUBECTL_PROVIDER: &str = "terraform-provider-kubectl_v2.1.3";

/// The per-user folder that `cargo xtask programs` fills. Its name changes with the pinned versions.
pub fn cache() -> Result<PathBuf> {
    let base = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    let base = base.context("neither XDG_CACHE_HOME nor HOME is set, so there is no place for the test programs")?;
    Ok(base.join(format!("tiphys-testbed/kubernetes-{KUBERNETES_VERSION}-etcd-{ETCD_VERSION}")))
}

/// The pinned program from the cache, or else the one on `PATH`.
pub fn find(name: &str) -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = std::iter::once(cache()?).chain(env::split_paths(&path));
    folders
        .map(|folder| folder.join(name))
        .find(|program| program.is_file())
        .with_context(|| format!("{name} is not installed: run `cargo xtask programs`, or put it on PATH"))
}
