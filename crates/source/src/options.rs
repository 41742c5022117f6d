use std::path::PathBuf;
use std::time::Duration;

use tiphys_snapshot::archive;

#[derive(Clone, Debug)]
pub struct Options {
    /// A folder that may be shared between processes, and deleted at any moment.
    pub cache: PathBuf,
    pub local_paths: LocalPaths,
    /// Without them, a submodule is an empty folder.
    pub submodules: bool,
    /// The limit on the cache folder, and so on one Git download.
    pub cache_bytes: u64,
    /// The limit on parsed Git folders and unpacked archives in memory.
    pub memory_bytes: usize,
    /// The limit on one Git object, list of refs, chart index, download or unpacked archive.
    pub most_bytes: u64,
    /// How long a server may stay silent.
    pub silence: Duration,
    /// How long one exchange with a server may take.
    pub deadline: Duration,
}

/// Which repositories on this machine may be read.
#[derive(Clone, Debug)]
pub enum LocalPaths {
    Any,
    Under(Vec<PathBuf>),
}

impl Default for Options {
    fn default() -> Self {
        Self {
            cache: std::env::home_dir().unwrap_or_default().join(".cache/tiphys"),
            local_paths: LocalPaths::Under(Vec::new()),
            submodules: true,
            cache_bytes: 4 << 30,
            memory_bytes: 80 << 20,
            most_bytes: archive::MOST_BYTES,
            silence: Duration::from_secs(30),
            deadline: Duration::from_secs(600),
        }
    }
}

impl Options {
    pub(crate) fn folder_bytes(&self) -> usize {
        self.memory_bytes / 5
    }

    pub(crate) fn unpacked_bytes(&self) -> usize {
        self.memory_bytes - self.folder_bytes()
    }
}
