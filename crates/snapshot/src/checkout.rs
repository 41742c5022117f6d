//! A stored tree as a tar.gz, and a tar.gz as files on the disk: for programs that need real files.

use std::fs::{self, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use flate2::Compression;
use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};

use crate::archive::Error;
use crate::path;
use crate::snapshot::{self, Snapshot};
use crate::store::EntryKind;

const HEADER_BYTES: u64 = 512;

pub struct Packed {
    pub tar_gz: Vec<u8>,
    /// Links that lead out of the tree. They are left out, since on a disk they would lead somewhere.
    pub dropped_links: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modes {
    /// No file is executable.
    Plain,
    Kept,
}

/// Everything in `folder` of a stored tree. `most_bytes` bounds the archive before compression.
pub fn pack(files: &Snapshot, folder: &str, most_bytes: u64) -> Result<Packed, Error> {
    let (store, mut top) = files.store().ok_or_else(|| io::Error::other("only a stored tree can be packed"))?;
    let (files, folder) = (files.unread(), files.canonical(folder)?);
    for name in path::segments(&folder) {
        let entry = store.entries(top)?.iter().find(|entry| entry.name == name).map(|entry| entry.id);
        top = entry.ok_or_else(|| snapshot::Error::Missing(folder.clone()))?;
    }
    let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    let (mut ahead, mut dropped_links, mut left) = (vec![(String::new(), top)], Vec::new(), most_bytes);
    while let Some((parent, id)) = ahead.pop() {
        let executables = store.executables(id)?;
        for entry in store.entries(id)?.iter() {
            let place = path::join(&parent, &entry.name);
            let content = if entry.kind == EntryKind::Folder { Default::default() } else { store.content(entry.id)? };
            left = left.checked_sub(HEADER_BYTES + content.len() as u64).ok_or(Error::TooLarge(most_bytes))?;
            match entry.kind {
                EntryKind::File => {
                    let mode = if executables.contains(&entry.name) { 0o755 } else { 0o644 };
                    builder.append_data(&mut header(EntryType::Regular, mode, content.len()), place, &content[..])?;
                }
                EntryKind::Folder => {
                    builder.append_data(&mut header(EntryType::Directory, 0o755, 0), &place, io::empty())?;
                    ahead.push((place, entry.id));
                }
                EntryKind::Link => {
                    let target = String::from_utf8_lossy(&content);
                    if leads_out(&place, &target) || files.kind(&path::join(&folder, &place)).is_err() {
                        dropped_links.push(place);
                    } else {
                        builder.append_link(&mut header(EntryType::Symlink, 0o777, 0), place, &*target)?;
                    }
                }
            }
        }
    }
    Ok(Packed { tar_gz: builder.into_inner()?.finish()?, dropped_links })
}

fn header(kind: EntryType, mode: u32, size: usize) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size as u64);
    header
}

fn leads_out(link: &str, target: &str) -> bool {
    let reached = path::join(path::parent(link), target);
    reached.starts_with('/') || path::segments(&reached).next() == Some("..")
}

/// Writes the files, folders and links of an archive below `folder`, which exists, and never outside it.
pub fn extract(tar_gz: &[u8], folder: &Path, modes: Modes, most_bytes: u64) -> Result<(), Error> {
    let mut archive = tar::Archive::new(MultiGzDecoder::new(tar_gz).take(most_bytes.saturating_add(1)));
    let written = write_entries(&mut archive, folder, modes);
    if archive.into_inner().limit() == 0 { Err(Error::TooLarge(most_bytes)) } else { written }
}

fn write_entries(archive: &mut tar::Archive<impl Read>, folder: &Path, modes: Modes) -> Result<(), Error> {
    // Links come last, so that no write can pass through one.
    let mut links = Vec::new();
    for entry in archive.entries()? {
        let mut entry = entry?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if leads_out("", &name) {
            return Err(snapshot::Error::Outside(name).into());
        }
        let (name, is_executable) = (path::clean(&name), entry.header().mode()? & 0o100 != 0);
        let place = folder.join(&name);
        match entry.header().entry_type() {
            EntryType::Directory => fs::create_dir_all(place)?,
            EntryType::Regular => {
                let create = || fs::File::create(&place);
                let mut file = create()
                    .or_else(|_| fs::create_dir_all(folder.join(path::parent(&name))).and_then(|()| create()))?;
                io::copy(&mut entry, &mut file)?;
                file.set_permissions(Permissions::from_mode(if is_executable && modes == Modes::Kept {
                    0o755
                } else {
                    0o644
                }))?;
            }
            EntryType::Symlink => {
                let target = String::from_utf8_lossy(&entry.link_name_bytes().unwrap_or_default()).into_owned();
                fs::create_dir_all(folder.join(path::parent(&name)))?;
                links.push((name, target));
            }
            _ => {}
        }
    }
    // Every link's folder is a real one by now, and a link cannot take a folder's place.
    for (name, target) in &links {
        std::os::unix::fs::symlink(target, folder.join(name))?;
    }
    let top = folder.canonicalize()?;
    let escapes = |(name, target): &&(String, String)| {
        leads_out(name, target) || folder.join(name).canonicalize().is_ok_and(|reached| !reached.starts_with(&top))
    };
    links.iter().find(escapes).map_or(Ok(()), |(name, _)| Err(snapshot::Error::Outside(name.clone()).into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Entries are names, each with its target if it is a link. Names are written raw, as the builder refuses unsafe ones.
    fn outcome(entries: &[(&str, &str)], most_bytes: u64) -> String {
        let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        for (name, target) in entries {
            let mut header = header(if target.is_empty() { EntryType::Regular } else { EntryType::Symlink }, 0o755, 0);
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_link_name_literal(target).unwrap();
            header.set_cksum();
            builder.append(&header, io::empty()).unwrap();
        }
        let outer = tempfile::tempdir().unwrap();
        let inner = outer.path().join("inner");
        fs::create_dir(&inner).unwrap();
        let result = extract(&builder.into_inner().unwrap().finish().unwrap(), &inner, Modes::Plain, most_bytes);
        assert_eq!(fs::read_dir(&outer).unwrap().count(), 1, "{entries:?} wrote outside");
        let mode = |()| format!("{:o}", fs::metadata(inner.join(entries[0].0)).unwrap().permissions().mode() & 0o777);
        result.map_or_else(|error| error.to_string(), mode)
    }

    #[test]
    fn nothing_is_written_outside_and_no_link_leads_there() {
        assert_eq!(outcome(&[("link", "a/b"), ("a/b", "")], 1 << 20), "644");
        assert!(outcome(&[("a", ""); 40], 10_000).contains("limit of 10000 bytes"));
        assert!(outcome(&[("up", ".."), ("up/a", "")], 1 << 20).contains("exists"));
        for entries in [&[("../a", "")][..], &[("up", "..")], &[("a/here", ".."), ("up", "a/here/..")]] {
            assert!(outcome(entries, 1 << 20).contains("outside"), "{entries:?}");
        }
    }
}
