//! What a worker and its parent say to each other.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tiphys_snapshot::{ContentId, Entry, Remote, RemoteError};

use crate::outcome::Outcome;
use crate::{AppFacts, Capabilities};

/// The processor time after which a render leaves its lane for the next.
pub(super) const LANE_TIMES: [Duration; 2] = [Duration::from_millis(300), Duration::from_secs(5)];

/// A job as a worker gets it. The worker's first message is its `Limits`; each later one that it waits for is this.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    /// As JSON, since its optional fields need a format that names them.
    pub source: String,
    pub task: Option<crate::Task>,
    pub own: TreeHandle,
    pub refs: BTreeMap<String, TreeHandle>,
    pub app: AppFacts,
    pub cluster: Arc<Capabilities>,
    pub settings: BTreeMap<String, String>,
}

/// A tree that the parent will read for the worker during this job.
#[derive(Serialize, Deserialize)]
pub(super) struct TreeHandle {
    pub store: usize,
    pub root: ContentId,
    pub revision: String,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    /// Answered with a [`FolderReply`].
    NeedFolder {
        store: usize,
        id: ContentId,
    },
    /// Answered with a [`FileReply`].
    NeedFile {
        store: usize,
        id: ContentId,
    },
    /// Answered with a [`RemoteReply`].
    NeedRemote(Remote),
    /// The render has used up the time of the lanes before this one.
    Reached {
        lane: usize,
    },
    Ended {
        outcome: Outcome,
        reusable: bool,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Folder {
    pub entries: Arc<[Entry]>,
    /// Contents that the worker is likely to ask for next.
    pub files: Vec<(ContentId, Bytes)>,
}

pub(super) type FolderReply = Result<Folder, String>;
pub(super) type FileReply = Result<Bytes, String>;
pub(super) type RemoteReply = Result<TreeHandle, RemoteError>;

const LENGTH_BYTES: usize = size_of::<u64>();

pub(super) fn send(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut frame = postcard::to_extend(message, vec![0; LENGTH_BYTES]).map_err(io::Error::other)?;
    let length = (frame.len() - LENGTH_BYTES) as u64;
    frame[..LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
    to.write_all(&frame)
}

pub(super) fn receive<T: DeserializeOwned>(mut from: impl Read, most_bytes: usize) -> io::Result<T> {
    let mut length = [0; LENGTH_BYTES];
    from.read_exact(&mut length)?;
    let length = usize::try_from(u64::from_le_bytes(length)).ok().filter(|length| *length <= most_bytes);
    let mut frame = vec![0; length.ok_or_else(|| io::Error::other("the message is too long"))?];
    from.read_exact(&mut frame)?;
    postcard::from_bytes(&frame).map_err(io::Error::other)
}
