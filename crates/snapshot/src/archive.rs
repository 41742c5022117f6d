//! Tar archives unpacked in memory.

use std::io::{self, Read};

use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;
use rustc_hash::FxHashMap;
use tar::EntryType;

use crate::memory::MemoryTree;
use crate::path::clean;
use crate::snapshot::{self, Snapshot};

/// The default limit on an unpacked archive, in bytes.
pub const MOST_BYTES: u64 = 256 << 20;

/// About what a folder takes in memory.
const FOLDER_BYTES: u64 = 1024;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("not a readable archive: {0}")]
    Malformed(#[from] io::Error),
    #[error("the archive unpacks to more than the limit of {0} bytes")]
    TooLarge(u64),
    #[error("in the archive, {0}")]
    Path(#[from] snapshot::Error),
}

/// Which folder of the archive becomes the root of the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// Paths are kept as they are.
    Top,
    /// As Helm reads a chart: each path loses its first folder, and `\` separates folders too.
    Chart,
}

/// Unpacks a gzip-compressed tar archive. `most_bytes` bounds the whole tar stream, headers included.
pub fn unpack_tar_gz(archive: &[u8], root: Root, most_bytes: u64) -> Result<Snapshot, Error> {
    unpack_tar(MultiGzDecoder::new(archive), root, most_bytes)
}

pub fn unpack_tar(stream: impl Read, root: Root, most_bytes: u64) -> Result<Snapshot, Error> {
    let mut archive = tar::Archive::new(stream.take(most_bytes.saturating_add(1)));
    let tree = collect(&mut archive, root, most_bytes);
    // A stream cut at the limit may look malformed, or even complete.
    if archive.into_inner().limit() == 0 {
        return Err(Error::TooLarge(most_bytes));
    }
    Ok(tree?.finish())
}

fn collect(archive: &mut tar::Archive<impl Read>, root: Root, most_bytes: u64) -> Result<MemoryTree, Error> {
    let mut tree = MemoryTree::default();
    let mut contents: FxHashMap<String, Bytes> = FxHashMap::default();
    let mut last_name = String::new();
    // Sparse files, hard links and the folders in a path hold more than they take in the stream.
    let mut left = most_bytes;
    let mut spend = |size: u64| left.checked_sub(size).map(|rest| left = rest).ok_or(Error::TooLarge(most_bytes));
    for entry in archive.entries()? {
        let mut entry = entry?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let target = String::from_utf8_lossy(&entry.link_name_bytes().unwrap_or_default()).into_owned();
        spend(FOLDER_BYTES * folders_entered(&last_name, &name))?;
        last_name.clone_from(&name);
        let content = match entry.header().entry_type() {
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse if !name.ends_with('/') => {
                spend(entry.size())?;
                let mut content = vec![0; entry.size() as usize];
                entry.read_exact(&mut content)?;
                Bytes::from(content)
            }
            EntryType::Link => {
                let content = contents.get(&clean(&target)).ok_or(snapshot::Error::Missing(target))?;
                spend(content.len() as u64)?;
                content.clone()
            }
            EntryType::Symlink => {
                if let Some(path) = root.place(&name) {
                    tree.add_link(&path, &target)?;
                }
                continue;
            }
            _ => continue,
        };
        if let Some(path) = root.place(&name) {
            tree.add_file(&path, content.clone())?;
        }
        contents.insert(clean(&name), content);
    }
    Ok(tree)
}

fn folders_entered(from: &str, to: &str) -> u64 {
    let shared = from.bytes().zip(to.bytes()).take_while(|(a, b)| a == b).count();
    to.bytes().skip(shared).filter(|byte| b"/\\".contains(byte)).count() as u64
}

impl Root {
    /// Where an entry goes, unless it lies beside the root.
    fn place(self, name: &str) -> Option<String> {
        match self {
            Self::Top => Some(name.into()),
            Self::Chart => name.replace('\\', "/").split_once('/').map(|(_, rest)| rest.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Entries are `(type, name, content or target)`. Names are written raw, since the builder refuses unsafe ones.
    fn pack(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
        let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
        for (kind, name, text) in entries {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_entry_type(*kind);
            let content = if kind.is_file() { text } else { "" };
            if !kind.is_file() {
                header.set_link_name_literal(text).unwrap();
            }
            header.set_size(content.len() as u64);
            header.set_cksum();
            builder.append(&header, content.as_bytes()).unwrap();
        }
        builder.into_inner().unwrap().finish().unwrap()
    }

    fn refusal(archive: &[u8], root: Root, most_bytes: u64) -> String {
        unpack_tar_gz(archive, root, most_bytes).err().unwrap().to_string()
    }

    #[test]
    fn a_chart_loses_its_first_folder_and_its_links_stay_inside() {
        let archive = pack(&[
            (EntryType::Directory, "web/", ""),
            (EntryType::Regular, "web/Chart.yaml", "name: web"),
            (EntryType::Regular, "web\\templates\\a.yaml", "a"),
            (EntryType::Link, "web/copy", "web/Chart.yaml"),
            (EntryType::Symlink, "web/near", "templates/a.yaml"),
            (EntryType::Symlink, "web/far", "../../etc/hostname"),
        ]);
        let tree = unpack_tar_gz(&archive, Root::Chart, MOST_BYTES).unwrap();
        assert_eq!(tree.read_text("copy").unwrap(), "name: web");
        assert_eq!(tree.read_text("near").unwrap(), "a");
        assert!(matches!(tree.read("far"), Err(snapshot::Error::Outside(_))));
    }

    #[test]
    fn paths_that_leave_the_tree_are_refused() {
        for (name, root) in [("../a", Root::Top), ("/a", Root::Top), ("web/../a", Root::Chart), ("web//a", Root::Chart)]
        {
            assert!(refusal(&pack(&[(EntryType::Regular, name, "")]), root, MOST_BYTES).contains("outside"), "{name}");
        }
    }

    #[test]
    fn the_limit_counts_contents_headers_folders_and_hard_links() {
        let deep = [(EntryType::Regular, "a/b/c/d/e/f/g/h/i/j/k/l", "")];
        let large = "x".repeat(6000);
        let linked = [(EntryType::Regular, "a", &*large), (EntryType::Link, "b", "a")];
        for entries in
            [&[(EntryType::Regular, "a", &*large); 2][..], &[(EntryType::Regular, "a", ""); 40], &linked, &deep]
        {
            assert!(refusal(&pack(entries), Root::Top, 10_000).contains("limit of 10000 bytes"));
        }
    }

    #[test]
    fn a_cut_archive_is_an_error() {
        let archive = pack(&[(EntryType::Regular, "a", &"text ".repeat(500)), (EntryType::Regular, "b", "b")]);
        for cut in [&b"<html>"[..], &archive[..archive.len() / 2]] {
            assert!(refusal(cut, Root::Top, MOST_BYTES).contains("not a readable archive"));
        }
    }
}
