//! The folder that `tk export` writes, and its `manifest.json`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io};

use anyhow::{Context, bail, ensure};
use tempfile::TempDir;
use tiphys_snapshot::path;
use tiphys_tanka::{go_json, indent_json};

const MANIFEST: &str = "manifest.json";
const STAGING: &str = ".tiphys-export-";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Merge {
    /// Add files, and overwrite none
    FailOnConflicts,
    /// First remove what these environments' entry files gave before
    ReplaceEnvs,
}

/// One environment's files.
pub struct Exported {
    /// Its entry file, from the project's root.
    pub entry: String,
    /// Names, and where each content is staged.
    pub files: Vec<(String, PathBuf)>,
}

pub struct Output {
    folder: PathBuf,
    merge: Option<Merge>,
    /// The entry file that each exported file came from.
    manifest: BTreeMap<String, String>,
    /// New files wait here and not in memory, since a fleet's export can take gigabytes.
    staging: TempDir,
    staged: AtomicUsize,
}

impl Output {
    pub fn open(folder: &Path, merge: Option<Merge>) -> anyhow::Result<Self> {
        let entries =
            unless_missing(fs::read_dir(folder)).with_context(|| format!("cannot read {}", folder.display()))?;
        if let Some(entry) = entries.and_then(|mut entries| entries.next()).filter(|_| merge.is_none()) {
            let (folder, name) = (folder.display(), entry?.file_name());
            bail!("{folder} is not empty, as it holds {}; empty it, or pass --merge-strategy", name.display());
        }
        let file = folder.join(MANIFEST);
        let read = || -> anyhow::Result<_> {
            let text = unless_missing(fs::read_to_string(&file))?.unwrap_or_else(|| "{}".into());
            Ok(serde_json::from_str(text.trim_start_matches('\u{feff}'))?)
        };
        let manifest = read().with_context(|| file.display().to_string())?;
        let staging = fs::create_dir_all(folder).and_then(|()| TempDir::with_prefix_in(STAGING, folder));
        let staging = staging.with_context(|| format!("cannot write in {}", folder.display()))?;
        Ok(Self { folder: folder.into(), merge, manifest, staging, staged: AtomicUsize::new(0) })
    }

    pub fn stage(&self, content: &str) -> anyhow::Result<PathBuf> {
        let file = self.staging.path().join(self.staged.fetch_add(1, Ordering::Relaxed).to_string());
        fs::write(&file, content).with_context(|| format!("cannot write in {}", self.folder.display()))?;
        Ok(file)
    }

    /// Nothing is touched unless every file has a free name.
    pub fn write(mut self, exported: &[Exported], gone: &[String], writes_manifest: bool) -> anyhow::Result<()> {
        let replaced = exported.iter().map(|one| &one.entry).filter(|_| self.merge == Some(Merge::ReplaceEnvs));
        let outdated: HashSet<&String> = replaced.chain(gone).collect();
        let old = self.manifest.extract_if(.., |_, entry| outdated.contains(entry));
        let mut old: HashSet<String> = old.map(|(name, _)| inside(&name)).collect::<anyhow::Result<_>>()?;
        let has_changes = !old.is_empty() || exported.iter().any(|one| !one.files.is_empty());
        let mut new = HashMap::new();
        for Exported { entry, files } in exported {
            for (name, staged) in files {
                let file = inside(name)?;
                let is_taken =
                    !old.remove(&file) && self.merge.is_some() && self.folder.join(&file).symlink_metadata().is_ok();
                if let Some((other, _)) = new.insert(file.clone(), (entry, staged)) {
                    bail!("{file} already exists: {other} and {entry} give two objects that name; change --format");
                }
                ensure!(!is_taken && file != MANIFEST, "{} already exists", self.folder.join(&file).display());
                self.manifest.insert(name.clone(), entry.clone());
            }
        }
        for file in old.iter().map(|file| self.folder.join(file)) {
            unless_missing(fs::remove_file(&file)).with_context(|| format!("cannot remove {}", file.display()))?;
        }
        // Secrets are among the objects, so the folders that an export makes are private, as Tanka's are.
        let mut folders = fs::DirBuilder::new();
        std::os::unix::fs::DirBuilderExt::mode(folders.recursive(true), 0o700);
        for folder in new.keys().map(|file| path::parent(file)).collect::<HashSet<_>>() {
            folders.create(self.folder.join(folder)).with_context(|| format!("cannot create {folder}"))?;
        }
        new.iter().try_for_each(|(file, (_, staged))| self.place(file, staged))?;
        if writes_manifest && has_changes {
            let text = indent_json(&go_json(&serde_json::to_value(&self.manifest)?)?, 4)?;
            self.place(MANIFEST, &self.stage(text.trim_end())?)?;
        }
        Ok(())
    }

    fn place(&self, file: &str, staged: &Path) -> anyhow::Result<()> {
        let file = self.folder.join(file);
        fs::rename(staged, &file).with_context(|| format!("cannot write {}", file.display()))
    }
}

/// A name from `--format` or the manifest, as a path in the output folder.
fn inside(name: &str) -> anyhow::Result<String> {
    let file = path::clean(name.trim_start_matches('/'));
    ensure!(!matches!(file.split('/').next(), Some("" | "..")), "{name} would lie outside the output folder");
    Ok(file)
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    result.map(Some).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(None) } else { Err(error) })
}
