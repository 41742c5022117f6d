//! Work that nobody waits for: polling, events, and status writes that only move a revision.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::json;
use tiphys_cluster::{Call, encode};
use tiphys_model::names::finalizer;
use tokio::sync::{mpsc, watch};

use crate::Engine;
use crate::events::Event;
use crate::hub::path_of;

const QUIET_WRITE_SPACING: Duration = Duration::from_millis(200);

/// Keeps background writes behind syncs.
pub(crate) struct Pace {
    last_turn: Mutex<Instant>,
    syncing: watch::Sender<usize>,
}

/// A sync is at work for as long as this lives.
pub(crate) struct Busy<'a>(&'a Pace);

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.syncing.send_modify(|count| *count -= 1);
    }
}

impl Pace {
    pub fn new() -> Self {
        Self { last_turn: Mutex::new(Instant::now()), syncing: watch::Sender::new(0) }
    }

    pub fn busy(&self) -> Busy<'_> {
        self.syncing.send_modify(|count| *count += 1);
        Busy(self)
    }

    /// The moment at which one more quiet status write may go.
    pub fn next_turn(&self) -> Instant {
        let mut last = self.last_turn.lock();
        *last = Instant::now().max(*last) + QUIET_WRITE_SPACING;
        *last
    }
}

impl Engine {
    pub(crate) async fn send_events(self: Arc<Self>, mut waiting: mpsc::Receiver<Event>) {
        let mut syncing = self.pace.syncing.subscribe();
        while let Some(event) = waiting.recv().await {
            // While any sync is at work, or was since the last event, they only trickle.
            let has_worked = syncing.has_changed().unwrap_or_default();
            if *syncing.borrow_and_update() > 0 || has_worked {
                tokio::time::sleep(QUIET_WRITE_SPACING).await;
            }
            event.send(&self.hub).await;
        }
    }

    pub(crate) async fn poll(self: Arc<Self>) {
        let (mut last, mut setups) = (Instant::now(), self.setup.subscribe());
        loop {
            let period = setups.borrow_and_update().settings.as_ref().ok().and_then(|settings| settings.poll);
            let remaining = period.map_or(Duration::MAX, |period| period.saturating_sub(last.elapsed()));
            if tokio::time::timeout(remaining, setups.changed()).await.is_ok() {
                continue;
            }
            self.config.renderer.forget_unused(last);
            self.config.sources.forget_unused();
            last = Instant::now();
            self.repositories.poll();
            self.close_unused_sites();
            self.sites.lock().list().iter().for_each(|site| site.doubt(last));
            self.note_change();
            self.directory.wake_all();
            self.sets.wake_all();
        }
    }

    /// A project with the cascade finalizer outlives its deletion until no Application uses it.
    pub(crate) async fn release_projects(&self) {
        let mut setups = self.setup.subscribe();
        loop {
            let setup = setups.borrow_and_update().clone();
            let going = setup.projects.values().map(|(project, _)| &project.metadata).filter(|metadata| {
                metadata.deletion_timestamp.is_some()
                    && metadata.finalizers.iter().any(|name| name == finalizer::CASCADE)
            });
            let mut pause = Duration::MAX;
            for metadata in going {
                pause = Duration::from_secs(1);
                if self
                    .directory
                    .list()
                    .iter()
                    .all(|delivery| delivery.record().app.spec.project_name() != metadata.name)
                {
                    let kept: Vec<_> = metadata.finalizers.iter().filter(|name| *name != finalizer::CASCADE).collect();
                    let patch = json!({"metadata": {"finalizers": kept, "resourceVersion": metadata.resource_version}});
                    let path = format!("{}/{}", path_of("appprojects", &metadata.namespace), encode(&metadata.name));
                    if let Err(error) = self.as_leader().send(&Call::merge_patch(path, &patch)).await {
                        tracing::debug!(project = metadata.name, %error, "cannot remove the finalizer");
                    }
                }
            }
            drop(tokio::time::timeout(pause, setups.changed()).await);
        }
    }
}
