//! Repositories that are read from a folder on this machine.

pub(crate) mod git;
pub(crate) mod listing;
mod tree;

use std::path::{Path, PathBuf};

use anyhow::Context;
use tiphys_snapshot::Fetched;

use self::tree::Inventory;

pub(crate) struct Checkout {
    /// Canonical.
    pub folder: PathBuf,
    /// The files as they are now, under the revision of `HEAD`.
    pub work: Fetched,
    inventory: Inventory,
}

/// The top of the Git checkout that holds the canonical `path`.
pub(crate) fn top_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

impl Checkout {
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        let folder = folder.canonicalize().with_context(|| format!("cannot read {}", folder.display()))?;
        let is_in_git = top_of(&folder).is_some();
        let inventory = Inventory::of_work(&folder, is_in_git)?;
        let revision = is_in_git.then(|| git::commit(&folder, "HEAD").ok()).flatten().unwrap_or_default();
        Ok(Self { work: Fetched { snapshot: inventory.snapshot()?, revision }, folder, inventory })
    }

    pub fn at(&self, commit: &str) -> anyhow::Result<Fetched> {
        let snapshot = Inventory::of_commit(&self.folder, commit, &self.inventory)?.snapshot()?;
        Ok(Fetched { snapshot, revision: commit.into() })
    }

    /// Its remotes, as they are written and as `insteadOf` rewrites them, and its own place.
    pub fn urls(&self) -> anyhow::Result<Vec<String>> {
        let (rewritten, settings) =
            (git::run(&self.folder, &["remote", "-v"], "")?, git::run(&self.folder, &["config", "--list", "-z"], "")?);
        let rewritten = rewritten.lines().filter_map(|line| Some(line.split_once('\t')?.1.rsplit_once(" (")?.0));
        let written = settings.split('\0').filter_map(|setting| setting.split_once('\n'));
        let written = written.filter(|(key, _)| key.starts_with("remote.") && key.ends_with(".url"));
        let own = self.folder.to_string_lossy();
        Ok(rewritten.chain(written.map(|(_, url)| url)).chain([&*own]).map(String::from).collect())
    }
}
