//! The parent's part in one job: it sends the order, then serves files and remotes until the worker is done.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tiphys_snapshot::{ContentId, EntryKind, Fetched, Remote, RemoteError, Store};
use tokio::runtime::Handle;
use tokio::task::{JoinError, JoinHandle};

use super::pool::Place;
use super::process::Worker;
use super::protocol::{FileReply, Folder, FolderReply, Order, RemoteReply, Report, TreeHandle};
use crate::facts::visible_settings;
use crate::outcome::Outcome;
use crate::{Error, Fetcher, Job, Limits};

/// A worker stops itself at the deadline, with a record of what it read. One that does not is killed this much later.
const GRACE: Duration = Duration::from_secs(2);
/// A longer fetch goes on without a worker waiting for it, and the render starts again afterwards.
const LONGEST_WAIT_FOR_FETCH: Duration = Duration::from_millis(20);
/// Each fetch is kept until the job ends, and may restart it.
const MOST_REMOTES: usize = 1000;

// A worker that lacks a folder lacks its files too, so the first few go along with it and save a round trip each.
const MOST_FILES_AHEAD: usize = 32;
const MOST_BYTES_AHEAD: usize = 64 << 10;
const ENDINGS_SENT_AHEAD: [&str; 6] = [".yaml", ".yml", ".json", ".jsonnet", ".libsonnet", ".tpl"];

pub(super) enum Parting {
    Ended(Outcome),
    /// The render must start again in this lane.
    LaneFull(usize),
    /// The render must start again once its fetches are finished.
    AwaitsFetch,
}

pub(super) struct Conversation<'a> {
    order: Order,
    stores: Stores,
    fetches: &'a mut Fetches,
}

impl<'a> Conversation<'a> {
    pub fn new(job: &Job, fetches: &'a mut Fetches) -> Result<Self, Error> {
        let mut stores = Stores::default();
        let own = stores.lend(&job.fetched)?;
        let refs = job.refs.iter().map(|(name, fetched)| Ok((name.clone(), stores.lend(fetched)?)));
        let order = Order {
            source: serde_json::to_string(&job.source).map_err(Error::new)?,
            task: job.task.clone(),
            own,
            refs: refs.collect::<Result<_, RemoteError>>()?,
            app: job.app.clone(),
            cluster: job.cluster.clone(),
            settings: visible_settings(&job.settings),
        };
        Ok(Self { order, stores, fetches })
    }

    /// How the job parted from the worker, and whether the worker can take another. An error means that it is lost.
    pub fn hold(mut self, worker: &mut Worker, place: &mut Place, limits: &Limits) -> io::Result<(Parting, bool)> {
        let until = Instant::now() + limits.deadline + GRACE;
        worker.send(&self.order)?;
        loop {
            let sent = match worker.receive(|| Instant::now() < until && place.is_awaited())? {
                Report::NeedFolder { store, id } => worker.send(&self.stores.folder(store, id)),
                Report::NeedFile { store, id } => worker.send(&self.stores.file(store, id)),
                Report::NeedRemote(remote) => {
                    let reply: RemoteReply = self.fetches.get(remote).and_then(|fetched| self.stores.lend(&fetched));
                    worker.send(&reply)
                }
                Report::Reached { lane } if place.move_up_to(lane) => Ok(()),
                Report::Reached { lane } => return Ok((Parting::LaneFull(lane), false)),
                Report::Ended { reusable, .. } if self.fetches.is_waiting() => {
                    return Ok((Parting::AwaitsFetch, reusable));
                }
                Report::Ended { outcome, reusable } => return Ok((Parting::Ended(outcome), reusable)),
            };
            // A worker that was stopped in mid-question has left its last report to read.
            sent.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?;
        }
    }
}

/// The only storage that the worker can reach during this job.
#[derive(Default)]
struct Stores(Vec<Arc<dyn Store>>);

impl Stores {
    fn lend(&mut self, fetched: &Fetched) -> RemoteReply {
        let (store, root) =
            fetched.snapshot.store().ok_or_else(|| RemoteError("a worker cannot read the disk".into()))?;
        self.0.push(store);
        Ok(TreeHandle { store: self.0.len() - 1, root, revision: fetched.revision.clone() })
    }

    fn get(&self, store: usize) -> Result<&dyn Store, String> {
        self.0.get(store).map(Arc::as_ref).ok_or_else(|| "the tree is not part of this job".into())
    }

    fn file(&self, store: usize, id: ContentId) -> FileReply {
        self.get(store)?.content(id).map_err(|error| error.to_string())
    }

    fn folder(&self, store: usize, id: ContentId) -> FolderReply {
        let entries = self.get(store)?.entries(id).map_err(|error| error.to_string())?;
        let likely = entries.iter().filter(|entry| {
            entry.kind == EntryKind::File && ENDINGS_SENT_AHEAD.iter().any(|ending| entry.name.ends_with(ending))
        });
        let mut room = MOST_BYTES_AHEAD;
        let files = likely.take(MOST_FILES_AHEAD).map_while(|entry| {
            let content = self.file(store, entry.id).ok()?;
            room = room.checked_sub(content.len())?;
            Some((entry.id, content))
        });
        Ok(Folder { files: files.collect(), entries })
    }
}

type Fetch = Result<Fetched, RemoteError>;

/// The remotes of one job. Each is fetched once, however often the render starts.
pub(super) struct Fetches {
    fetcher: Arc<dyn Fetcher>,
    finished: BTreeMap<Remote, Fetch>,
    running: BTreeMap<Remote, JoinHandle<Fetch>>,
}

impl Fetches {
    pub fn new(fetcher: Arc<dyn Fetcher>) -> Self {
        Self { fetcher, finished: BTreeMap::new(), running: BTreeMap::new() }
    }

    /// Blocks for a moment at most.
    fn get(&mut self, remote: Remote) -> Fetch {
        if !self.finished.contains_key(&remote) && !self.running.contains_key(&remote) {
            if self.finished.len() + self.running.len() >= MOST_REMOTES {
                return Err(RemoteError(format!("the render passed its limit of {MOST_REMOTES} remote sources")));
            }
            let runtime = Handle::current();
            let mut task = runtime.spawn(self.fetcher.fetch(remote.clone()));
            match runtime.block_on(tokio::time::timeout(LONGEST_WAIT_FOR_FETCH, &mut task)) {
                Ok(ended) => drop(self.finished.insert(remote.clone(), flatten(ended))),
                Err(_) => drop(self.running.insert(remote.clone(), task)),
            }
        }
        self.finished.get(&remote).cloned().unwrap_or_else(|| Err(RemoteError("it is still being fetched".into())))
    }

    fn is_waiting(&self) -> bool {
        !self.running.is_empty()
    }

    pub async fn finish(&mut self) {
        while let Some((remote, task)) = self.running.pop_first() {
            self.finished.insert(remote, flatten(task.await));
        }
    }
}

fn flatten(ended: Result<Fetch, JoinError>) -> Fetch {
    ended.unwrap_or_else(|_| Err(RemoteError("the fetch was interrupted".into())))
}
