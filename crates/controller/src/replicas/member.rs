//! This replica's own Lease: joining, renewing and leaving.
//!
//! It may write for two thirds of the Lease's duration after it sent a renewal that succeeded. Others evict it a whole
//! duration after they saw that renewal, by deleting that very version. So no two ever write by one Lease.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tiphys_cluster::{Clearance, Deadline, Error, Withheld};
use tokio::sync::watch;

use super::lease::{self, Lease, Role, Store};
use super::{ReplicaOptions, relay};
use crate::Engine;

const RETRY: Duration = Duration::from_millis(500);
/// Webhooks within this time share one write.
const SPACING: Duration = Duration::from_millis(50);

#[derive(Clone, Default)]
pub(super) enum Membership {
    #[default]
    Outside,
    Inside(Box<Term>),
    /// The control namespace is being deleted, and holds no Leases any more.
    Uninstalling,
}

/// From joining until leaving or eviction.
#[derive(Clone)]
pub(super) struct Term {
    pub lease: Lease,
    pub deadline: watch::Receiver<Deadline>,
    /// Since when it has not missed a renewal. While the hub was out of reach, others could not renew either.
    pub unbroken_since: Instant,
}

pub(super) struct Member {
    engine: Arc<Engine>,
    store: Store,
    options: ReplicaOptions,
    name: String,
    pub process: String,
    joined: Option<(Term, watch::Sender<Deadline>)>,
    pub membership: watch::Sender<Membership>,
}

impl Member {
    pub fn new(engine: Arc<Engine>, store: Store, options: ReplicaOptions) -> Self {
        let process = lease::token(&format!("{} {}", std::process::id(), lease::micro_time()));
        let (name, membership) = (options.name.clone(), watch::Sender::default());
        Self { engine, store, options, name, process, joined: None, membership }
    }

    /// Renews until it is dropped.
    pub async fn stay(&mut self) {
        let mut is_failing = false;
        loop {
            let pause = if is_failing || self.joined.is_none() { RETRY } else { self.options.lease / 3 };
            tokio::time::sleep(SPACING).await;
            drop(tokio::time::timeout(pause.saturating_sub(SPACING), self.engine.replica.renew.notified()).await);
            let outcome = tokio::time::timeout(self.options.lease / 2, self.renew()).await;
            let failure =
                outcome.map_or_else(|_| Some("no answer in time".into()), |it| it.err().map(|e| e.to_string()));
            match (&failure, is_failing) {
                (Some(cause), false) => tracing::warn!("cannot renew our Lease, so writes will wait: {cause}"),
                (None, true) => tracing::info!("our Lease is renewed again"),
                _ => {}
            }
            is_failing = failure.is_some();
        }
    }

    /// Joins, if it has to.
    pub async fn renew(&mut self) -> Result<(), Error> {
        let mut stored = self.joined.as_ref().map(|(term, _)| term.lease.clone());
        loop {
            let name = lease::name_for(Role::Replica, &self.name);
            let deadline = Deadline::after(self.options.lease * 2 / 3);
            let written = match &stored {
                Some(lease) => self.store.change(lease, self.content()).await,
                None => self.store.create(&name, Role::Replica, self.content()).await,
            };
            match written {
                Ok(lease) => {
                    self.note(lease, deadline);
                    return Ok(());
                }
                Err(error) if error.is_conflict() || (error.is_not_found() && stored.is_some()) => {
                    stored = self.store.get(&name).await?;
                    stored.take_if(|found| self.gives_way_to(found));
                    if stored.is_none() {
                        self.end_term();
                    }
                }
                Err(error) if error.is_transient() => return Err(error),
                Err(error) => return self.explain(error).await,
            }
        }
    }

    /// A process that starts takes its name's Lease at once. If the one before still runs, it takes another name.
    fn gives_way_to(&mut self, found: &Lease) -> bool {
        let was_displaced = self.joined.is_some() && found.process != self.process;
        if was_displaced {
            let new = format!("{}-{}", self.options.name, &self.process[..6]);
            tracing::warn!("another process has started as replica {}, so this one is now {new}", self.name);
            self.name = new;
        }
        was_displaced
    }

    async fn explain(&mut self, error: Error) -> Result<(), Error> {
        let clearance = Clearance::obtain(&self.store.client, Some(&self.engine.config.namespace)).await;
        let (Err(Withheld::Uninstalling(what)), None) = (clearance, &self.joined) else { return Err(error) };
        if !matches!(self.membership.send_replace(Membership::Uninstalling), Membership::Uninstalling) {
            tracing::warn!("nothing is delivered, since {what} is absent or being deleted");
        }
        Ok(())
    }

    fn content(&self) -> Value {
        let webhooks = relay::to_text(&self.engine.replica.outbox.lock());
        json!({
            "metadata": {"annotations": {lease::PROCESS: self.process, lease::WEBHOOKS: webhooks}},
            "spec": {
                "holderIdentity": self.name, "renewTime": lease::micro_time(),
                "leaseDurationSeconds": self.options.lease.as_secs(),
            },
        })
    }

    fn note(&mut self, lease: Lease, deadline: Deadline) {
        self.joined.take_if(|(term, _)| term.lease.uid != lease.uid);
        let (term, sender) = self.joined.get_or_insert_with(|| {
            let (sender, deadline) = watch::channel(deadline);
            (Term { lease: lease.clone(), deadline, unbroken_since: Instant::now() }, sender)
        });
        if sender.send_replace(deadline).has_passed() {
            term.unbroken_since = Instant::now();
        }
        term.lease = lease;
        self.membership.send_replace(Membership::Inside(term.clone().into()));
    }

    fn end_term(&mut self) {
        if let Some((_, deadline)) = self.joined.take() {
            tracing::warn!("our Lease has been taken from us, and our clusters with it; joining again");
            deadline.send_replace(Deadline::after(Duration::ZERO));
            self.membership.send_replace(Membership::Outside);
        }
    }

    /// Makes all of its shares vacant at one stroke.
    pub async fn leave(self) -> Result<(), Error> {
        // A renewal that was cut short may have made a version that we have not seen.
        match self.store.get(&lease::name_for(Role::Replica, &self.name)).await? {
            Some(lease) if lease.process == self.process => self.store.delete(&lease).await,
            _ => Ok(()),
        }
    }
}
