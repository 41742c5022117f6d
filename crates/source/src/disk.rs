//! The cache folder. Files appear in it whole, by renaming, and any of them may vanish at any moment.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use tiphys_snapshot::ContentId;

use crate::error::Cause;
use crate::options::Options;

/// Holds one folder for each Git repository and each download.
pub(crate) struct Disk {
    root: PathBuf,
    most_bytes: u64,
    written_since_sweep: AtomicU64,
}

impl Disk {
    pub fn new(options: &Options) -> Self {
        let most_bytes = options.cache_bytes;
        // Earlier runs may have filled it, so the first write sweeps.
        Self { root: options.cache.join("sources"), most_bytes, written_since_sweep: (most_bytes / 16).into() }
    }

    pub fn folder(&self, key: ContentId) -> PathBuf {
        self.root.join(hex::encode(&key.0[..20]))
    }

    /// Reads a file and marks its folder as in use.
    pub fn read(&self, folder: &Path, name: &str) -> io::Result<Vec<u8>> {
        File::open(folder)?.set_modified(SystemTime::now())?;
        fs::read(folder.join(name))
    }

    /// A failure costs only a later download.
    pub fn write(&self, folder: &Path, name: &str, content: &[u8]) {
        let write = || -> io::Result<()> {
            create_private(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(content)?;
            Ok(file.persist(folder.join(name)).map(drop)?)
        };
        if let Err(error) = write() {
            tracing::debug!("{}", unwritable(folder, error));
        }
        self.note_written(content.len() as u64);
    }

    /// Each time a sixteenth of the limit has been written, removes the folders that changed longest ago.
    pub fn note_written(&self, bytes: u64) {
        if self.written_since_sweep.fetch_add(bytes, Ordering::Relaxed) + bytes < self.most_bytes / 16 {
            return;
        }
        self.written_since_sweep.store(0, Ordering::Relaxed);
        let mut folders: Vec<_> = children(&self.root).collect();
        folders.sort_by_key(|(_, metadata)| std::cmp::Reverse(metadata.modified().ok()));
        let mut total = 0;
        for (folder, _) in folders {
            total += size(&folder);
            if total > self.most_bytes {
                remove(&folder);
            }
        }
    }
}

/// Private repositories are cached here, so only the owner may look in.
pub(crate) fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

pub(crate) fn unwritable(folder: &Path, error: io::Error) -> Cause {
    Cause::Unavailable(format!("cannot write to the cache at {}: {error}", folder.display()))
}

/// Removes what killed or rival processes left in `folder`, once it is too old to be work in progress.
pub(crate) fn remove_strays(folder: &Path, age: Duration, is_wanted: impl Fn(&Path) -> bool) {
    for (path, metadata) in children(folder).filter(|(path, _)| !is_wanted(path)) {
        if metadata.modified().is_ok_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed > age)) {
            remove(&path);
        }
    }
}

/// Another process may have been first, so failures mean nothing.
pub(crate) fn remove(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

fn children(folder: &Path) -> impl Iterator<Item = (PathBuf, fs::Metadata)> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)))
}

fn size(folder: &Path) -> u64 {
    children(folder).map(|(path, metadata)| if metadata.is_dir() { size(&path) } else { metadata.len() }).sum()
}
