//! One source as plugins get it, and the archives that sources share.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tiphys_snapshot::checkout::{Packed, pack};
use tiphys_snapshot::{ContentId, Snapshot, archive};
use tokio::sync::OnceCell;

use crate::error::blocking;
use crate::{Environment, Error, Result};

/// A commit's Applications come by together, so few are enough.
const MOST_KEPT_ARCHIVES: usize = 4;
/// An archive is let go this long after it was made.
const KEPT_FOR: Duration = Duration::from_secs(60);

/// Sizes are in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For one discovery, or for `init` and `generate` together. Waiting for a turn does not count.
    pub deadline: Duration,
    pub output: usize,
    /// All files of the repository.
    pub repository: usize,
}

pub struct Request {
    /// The whole repository. Discovery by file name reads through it, so its record says what that depended on.
    pub files: Snapshot,
    pub folder: String,
    pub environment: Environment,
    pub limits: Limits,
    pub(crate) handed_over: Mutex<Option<Arc<Archive>>>,
}

impl Request {
    pub fn new(files: Snapshot, folder: String, environment: Environment, limits: Limits) -> Self {
        Self { files, folder, environment, limits, handed_over: Mutex::default() }
    }

    /// Whether a program was given the repository and the environment, so that an answer may rest on any part of them.
    pub fn was_handed_over(&self) -> bool {
        self.handed_over.lock().is_some()
    }

    pub fn warnings(&self) -> Vec<String> {
        let held = self.handed_over.lock();
        let dropped = held.iter().flat_map(|archive| &archive.dropped_links);
        dropped
            .map(|link| format!("{link} was not given to the plugin: the link leads outside the repository"))
            .collect()
    }
}

pub(crate) struct Archive {
    pub tar_gz: Bytes,
    pub sha256: String,
    dropped_links: Vec<String>,
}

type Slot = (Option<ContentId>, Arc<OnceCell<Arc<Archive>>>);

/// A tree is packed once, however many Applications and plugins ask for it.
#[derive(Default)]
pub(crate) struct Archives(Arc<Mutex<VecDeque<Slot>>>);

impl Archives {
    pub async fn hand_over(&self, request: &Request) -> Result<Arc<Archive>> {
        if let Some(archive) = request.handed_over.lock().clone() {
            return Ok(archive);
        }
        let (files, most_bytes) = (request.files.unread(), request.limits.repository);
        let slot = self.slot(files.store().map(|(_, root)| root));
        let archive = slot.get_or_try_init(|| blocking(move || packed(&files, most_bytes))).await?;
        *request.handed_over.lock() = Some(archive.clone());
        Ok(archive.clone())
    }

    fn slot(&self, root: Option<ContentId>) -> Arc<OnceCell<Arc<Archive>>> {
        let mut slots = self.0.lock();
        if let Some((_, slot)) = slots.iter().find(|(known, _)| *known == root) {
            return slot.clone();
        }
        let (slot, all) = (Arc::<OnceCell<_>>::default(), self.0.clone());
        slots.push_front((root, slot.clone()));
        slots.truncate(MOST_KEPT_ARCHIVES);
        tokio::spawn(async move {
            tokio::time::sleep(KEPT_FOR).await;
            all.lock().retain(|(known, _)| *known != root);
        });
        slot
    }
}

fn packed(files: &Snapshot, most_bytes: usize) -> Result<Arc<Archive>> {
    let Packed { tar_gz, dropped_links } = pack(files, "", most_bytes as u64).map_err(|error| match error {
        archive::Error::TooLarge(most) => {
            Error::Unavailable(format!("the repository passes the limit of {most} bytes"))
        }
        other => Error::unavailable(other),
    })?;
    Ok(Arc::new(Archive { sha256: hex::encode(Sha256::digest(&tar_gz)), tar_gz: tar_gz.into(), dropped_links }))
}
