//! Importers that search as the `jsonnet` command does: beside the importing file, then each library folder in order.

use std::os::unix::fs::MetadataExt;
use std::{fs, io};

use tiphys_snapshot::{ContentId, Error, Snapshot, path};

use crate::{Found, Importer};

/// Imports from a [`Snapshot`], which records every file that was read or looked for, and cannot be left.
pub struct SnapshotImporter {
    pub files: Snapshot,
    pub libraries: Vec<String>,
}

impl Importer for SnapshotImporter {
    fn find(&self, from: &str, wanted: &str) -> Result<Found, String> {
        search(from, wanted, &self.libraries, |path| self.files.file(path).map(|file| file.id))
    }

    fn load(&self, file: &Found) -> Result<Vec<u8>, String> {
        self.files.read(&file.path).map(Vec::from).map_err(|error| error.to_string())
    }
}

/// Imports from anywhere on the disk, at one system call for each place that it looks in.
pub struct DiskImporter {
    pub libraries: Vec<String>,
}

impl Importer for DiskImporter {
    fn find(&self, from: &str, wanted: &str) -> Result<Found, String> {
        search(from, wanted, &self.libraries, |path| match fs::metadata(path) {
            Ok(file) if file.is_dir() => Err(Error::NotAFile(path.into())),
            // Which file it is and when it last changed stand in for its content, so links to it share one parse.
            Ok(file) => {
                let changed = file.ctime().wrapping_mul(1_000_000_000).wrapping_add(file.ctime_nsec());
                let identity = [file.dev(), file.ino(), file.len(), changed.cast_unsigned()];
                Ok(ContentId::from_digest(identity.map(u64::to_le_bytes).as_flattened()))
            }
            Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                Err(Error::Missing(path.into()))
            }
            Err(cause) => Err(Error::Unreadable { path: path.into(), cause }),
        })
    }

    fn load(&self, file: &Found) -> Result<Vec<u8>, String> {
        fs::read(&file.path).map_err(|cause| Error::Unreadable { path: file.path.clone(), cause }.to_string())
    }
}

fn search(
    from: &str,
    wanted: &str,
    libraries: &[String],
    identify: impl Fn(&str) -> Result<ContentId, Error>,
) -> Result<Found, String> {
    let folders = || std::iter::once(path::parent(from)).chain(libraries.iter().map(String::as_str));
    let mut refusal = None;
    for folder in folders() {
        let path = path::join(folder, wanted);
        match identify(&path) {
            Ok(id) => return Ok(Found { path, id }),
            Err(Error::Missing(_)) => {}
            // `../x` may climb out of the tree from one folder and still be found from a deeper one.
            Err(outside @ Error::Outside(_)) => refusal = refusal.or(Some(outside.to_string())),
            Err(error) => return Err(error.to_string()),
        }
    }
    let mut searched: Vec<_> = folders().map(|folder| if folder.is_empty() { "." } else { folder }).collect();
    searched.dedup();
    Err(refusal.unwrap_or_else(|| format!("no such file in {}", searched.join(", "))))
}
