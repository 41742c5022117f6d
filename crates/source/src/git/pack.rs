//! Pack files in the cache. They are mapped into memory, so they stay readable after their files are deleted.

use std::fs;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use gix::ObjectId;
use gix::hash::Kind::Sha1;
use gix::objs::Kind;
use gix_pack::Bundle;
use gix_pack::data::entry::Header;

use super::objects::Objects;
use crate::disk::{self, create_private, unwritable};
use crate::error::{Cause, Result};

/// Holds every base of its deltas.
pub(super) struct Pack {
    pub name: String,
    pub bundle: Bundle,
}

impl Pack {
    pub fn open(folder: &Path, name: &str) -> Result<Self> {
        let bundle = Bundle::at(folder.join(name).with_extension("idx"), Sha1)?;
        bundle.index.verify_checksum(&mut gix::progress::Discard, &AtomicBool::new(false))?;
        // Nothing is flushed to disk, so a power cut can leave either file short.
        if bundle.pack.checksum() != bundle.index.pack_checksum() {
            return Err(Cause::Malformed(format!("{name} is damaged")));
        }
        Ok(Self { name: name.into(), bundle })
    }

    /// Checks and indexes a stream, adding the bases that it lacks from `known`. `None` if it holds no objects.
    pub fn receive(stream: &mut dyn BufRead, known: &Objects, folder: &Path, most_bytes: u64) -> Result<Option<Self>> {
        // In a folder of its own until it is mapped, so that no other process removes it as a stray or a duplicate.
        let scratch = create_private(folder).and_then(|()| tempfile::tempdir_in(folder));
        let scratch = scratch.map_err(|error| unwritable(folder, error))?;
        let alloc_limit_bytes = usize::try_from(most_bytes).ok();
        let options =
            gix_pack::bundle::write::Options { thread_limit: Some(1), alloc_limit_bytes, ..Default::default() };
        let (progress, stop) = (&mut gix::progress::Discard, &AtomicBool::new(false));
        let bases = Some(known).filter(|known| !known.packs().is_empty());
        let written = Bundle::write_to_directory(stream, Some(scratch.path()), progress, stop, bases, Sha1, options);
        let written = written.map_err(|error| match error.is_resource_exhausted() {
            true => Cause::TooLarge { what: "a file in the repository", limit: most_bytes },
            false => error.into(),
        })?;
        if written.index.num_objects == 0 {
            return Ok(None);
        }
        let pack = Self::open(scratch.path(), &format!("pack-{}", written.index.data_hash))?;
        for file in pack.files() {
            // If the cache has just been deleted, the mapping still serves.
            let _ = fs::rename(scratch.path().join(&file), folder.join(&file));
        }
        Ok(Some(pack))
    }

    /// A new pack of just these objects.
    pub fn gather(ids: &[ObjectId], from: &Objects, folder: &Path, most_bytes: u64) -> Result<Option<Self>> {
        create_private(folder)?;
        let mut out = gix::hash::io::Write::new(BufWriter::new(tempfile::tempfile_in(folder)?), Sha1);
        out.write_all(&gix_pack::data::header::encode(gix_pack::data::Version::V2, ids.len() as u32))?;
        let mut deflate = ZlibEncoder::new(Vec::new(), Compression::fast());
        for id in ids {
            let (kind, content) = from.read(id)?;
            let header = match kind {
                Kind::Commit => Header::Commit,
                Kind::Tree => Header::Tree,
                Kind::Blob => Header::Blob,
                Kind::Tag => Header::Tag,
            };
            header.write_to(content.len() as u64, &mut out)?;
            deflate.write_all(&content)?;
            out.write_all(&deflate.reset(Vec::new())?)?;
        }
        out.inner.write_all(out.hash.try_finalize()?.as_bytes())?;
        let mut file = out.inner.into_inner().map_err(io::IntoInnerError::into_error)?;
        file.rewind()?;
        Self::receive(&mut BufReader::new(file), &Objects::default(), folder, most_bytes)
    }

    /// In the order of the file, which keeps a delta near its base.
    pub fn ids(&self) -> impl Iterator<Item = ObjectId> + use<> {
        let mut entries: Vec<_> = self.bundle.index.iter().collect();
        entries.sort_by_key(|entry| entry.pack_offset);
        entries.into_iter().map(|entry| entry.oid)
    }

    pub fn size(&self) -> u64 {
        self.bundle.pack.data_len() as u64
    }

    pub fn remove_from(&self, folder: &Path) {
        self.files().iter().for_each(|file| disk::remove(&folder.join(file)));
    }

    fn files(&self) -> [String; 2] {
        ["pack", "idx"].map(|extension| format!("{}.{extension}", self.name))
    }
}
