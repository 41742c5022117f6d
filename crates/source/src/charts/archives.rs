//! Downloads: verified, kept on disk as they came, and kept in memory unpacked.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use aws_lc_rs::digest::{SHA256, digest};
use bytes::Bytes;
use futures::FutureExt;
use tiphys_snapshot::archive::{Root, unpack_tar, unpack_tar_gz};
use tiphys_snapshot::{ContentId, Entry, EntryKind, MemoryTree, Snapshot, Store};

use crate::cache::Cache;
use crate::error::{Cause, Result, blocking};
use crate::sources::Context;

const MOST_LOADS: usize = 1024;
const FILE: &str = "content";

/// A SHA-256.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(content: &[u8]) -> Self {
        Self(ContentId::from_digest(digest(&SHA256, content).as_ref()).0)
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text.strip_prefix("sha256:").unwrap_or(text), &mut bytes)
            .map_err(|_| Cause::Malformed(format!("{text:?} is not a SHA-256 digest")))?;
        Ok(Self(bytes))
    }

    pub fn check(self, content: &[u8]) -> Result<()> {
        match Self::of(content) {
            actual if actual == self => Ok(()),
            actual => Err(Cause::Malformed(format!("the download has the digest {actual}, where {self} was promised"))),
        }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", hex::encode(self.0))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Form {
    TarGz(Root),
    Tar,
    File,
}

#[derive(Clone, Copy)]
pub(super) struct Archive {
    /// Whose credentials fetch it. Anyone can claim a digest, so that alone opens no cache.
    pub owner: ContentId,
    /// Changes with the content.
    pub id: ContentId,
    pub digest: Option<Digest>,
    pub form: Form,
}

/// Held while an archive loads. It keeps the last failure, and when that attempt started.
type Load = tokio::sync::Mutex<Option<(Instant, Cause)>>;

pub(super) struct Archives {
    context: Arc<Context>,
    unpacked: Cache<ContentId, Snapshot>,
    loads: Cache<ContentId, Arc<Load>>,
}

impl Archives {
    pub fn new(context: Arc<Context>) -> Self {
        Self { unpacked: Cache::new(context.options.unpacked_bytes()), loads: Cache::new(MOST_LOADS), context }
    }

    pub fn forget_unused(&self, now: Instant) {
        self.unpacked.forget_unused(now);
        self.loads.forget_unused(now);
    }

    /// `download` is awaited only if no cache has the archive, and no attempt has failed at or after `since`.
    pub async fn get(
        &self,
        archive: Archive,
        since: Instant,
        download: impl Future<Output = Result<Bytes>> + Send,
    ) -> Result<Snapshot> {
        let key = ContentId::of([&archive.owner.0[..], &archive.id.0, archive.form.name().as_bytes()]);
        if let Some(snapshot) = self.unpacked.get(&key) {
            return Ok(snapshot);
        }
        let load = self.loads.get_or_default(key);
        let mut failure = load.lock().await;
        if let Some(snapshot) = self.unpacked.get(&key) {
            return Ok(snapshot);
        }
        if let Some((_, cause)) = failure.as_ref().filter(|(started, _)| *started >= since) {
            return Err(cause.clone());
        }
        let started = Instant::now();
        let loaded = self.load(key, archive, download).boxed().await;
        *failure = loaded.as_ref().err().map(|cause| (started, cause.clone()));
        let (snapshot, weight) = loaded?;
        Ok(self.unpacked.add(key, snapshot, weight))
    }

    async fn load(
        &self,
        key: ContentId,
        archive: Archive,
        download: impl Future<Output = Result<Bytes>>,
    ) -> Result<(Snapshot, usize)> {
        // Without a digest, a damaged copy could not be told from a good one.
        if archive.digest.is_some() {
            let context = self.context.clone();
            let read = move || archive.unpack(context.disk.read(&context.disk.folder(key), FILE)?.into(), &context);
            if let Ok(unpacked) = blocking(read).await {
                return Ok(unpacked);
            }
        }
        let (content, context) = (download.await?, self.context.clone());
        blocking(move || {
            let unpacked = archive.unpack(content.clone(), &context)?;
            if archive.digest.is_some() {
                context.disk.write(&context.disk.folder(key), FILE, &content);
            }
            Ok(unpacked)
        })
        .await
    }
}

impl Form {
    fn name(self) -> &'static str {
        match self {
            Self::TarGz(Root::Chart) => "chart",
            Self::TarGz(Root::Top) => "tar.gz",
            Self::Tar => "tar",
            Self::File => "file",
        }
    }
}

impl Archive {
    /// The tree, and the memory that it takes.
    fn unpack(&self, content: Bytes, context: &Context) -> Result<(Snapshot, usize)> {
        self.digest.map_or(Ok(()), |digest| digest.check(&content))?;
        let snapshot = match self.form {
            Form::TarGz(root) => unpack_tar_gz(&content, root, context.options.most_bytes)?,
            Form::Tar => unpack_tar(&content[..], Root::Top, context.options.most_bytes)?,
            Form::File => MemoryTree::of([(FILE, content)]).map_err(Cause::malformed)?,
        };
        let weight = snapshot.store().map_or(Ok(0), |(store, root)| weigh(store.as_ref(), root))?;
        Ok((snapshot, weight))
    }
}

fn weigh(store: &dyn Store, folder: ContentId) -> std::io::Result<usize> {
    let weigh_entry = |entry: &Entry| {
        let held =
            if entry.kind == EntryKind::Folder { weigh(store, entry.id)? } else { store.content(entry.id)?.len() };
        Ok(held + 2 * size_of::<Entry>() + entry.name.len())
    };
    store.entries(folder)?.iter().map(weigh_entry).sum()
}
