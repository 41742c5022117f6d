//! Takes and gives up shares of the work, and evicts replicas that have stopped renewing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures::future::join_all;
use serde_json::json;
use tiphys_cluster::{Error, Fence};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::allot::allot;
use super::identity;
use super::lease::{self, LEADER, Lease, Role, Store, Table};
use super::member::{Membership, Term};
use super::post::{Duty, Post};
use crate::{Engine, Setup};

const RETRY: Duration = Duration::from_millis(500);
/// For writes that are under way when a share is given up. Later ones meet their preconditions.
const LONGEST_DRAIN: Duration = Duration::from_secs(5);
/// The leader may have heard of a cluster that we have not, and a Secret that is replaced is absent for a moment.
const UNREGISTERED_GRACE: Duration = Duration::from_secs(60);

pub(super) struct Shares {
    engine: Arc<Engine>,
    store: Store,
    /// The UID of the Lease under which `held` was taken.
    term: String,
    held: BTreeMap<String, Fence>,
    /// The version of each other replica's Lease, by UID, and when we first saw it.
    observed: BTreeMap<String, (u64, Instant)>,
    /// The address of each registered cluster, and the setup that says so.
    registered: Option<(Arc<Setup>, BTreeSet<String>)>,
    /// Since when each address in our Leases has had no cluster Secret.
    unregistered: BTreeMap<String, Instant>,
    /// The tasks that locate new addresses, or verify those that are ours.
    locating: Errands,
    verifying: Errands,
    /// The table must show this version before anything more is decided.
    written: u64,
    is_first_look: bool,
    /// Another replica has been at work since we loaded the hub's state.
    has_had_company: bool,
}

type Errands = BTreeMap<String, AbortOnDropHandle<()>>;

struct Move {
    lease: Lease,
    is_ours: bool,
    addresses: BTreeSet<String>,
}

impl Shares {
    pub fn new(engine: Arc<Engine>, store: Store) -> Self {
        let (term, held, observed, unregistered, locating, verifying, written, has_had_company) = Default::default();
        let (registered, is_first_look) = (None, true);
        Self {
            engine,
            store,
            term,
            held,
            observed,
            registered,
            unregistered,
            locating,
            verifying,
            written,
            is_first_look,
            has_had_company,
        }
    }

    /// Goes on until it is dropped.
    pub async fn keep(&mut self, mut memberships: watch::Receiver<Membership>) {
        let engine = self.engine.clone();
        let (mut tables, mut setups) = (engine.replica.table.subscribe(), engine.setups());
        loop {
            let (membership, table) = (memberships.borrow_and_update().clone(), tables.borrow_and_update().clone());
            let pause = match &membership {
                Membership::Inside(term) => self.settle(term, &table).await,
                _ => {
                    self.begin_term("");
                    self.publish(&table, matches!(membership, Membership::Uninstalling));
                    Duration::MAX
                }
            };
            tokio::select! {
                _ = memberships.changed() => {}
                _ = tables.changed() => {}
                _ = setups.changed() => {}
                _ = tokio::time::timeout(pause, engine.replica.posts.news.notified()) => {}
            }
        }
    }

    /// Returns once nothing that we sent is unanswered, or that has taken too long.
    pub async fn drain(&self) {
        drain(self.held.values()).await;
    }

    fn begin_term(&mut self, uid: &str) {
        if self.term != uid {
            (self.term, self.written) = (uid.into(), 0);
            std::mem::take(&mut self.held).values().for_each(Fence::shut);
        }
    }

    /// Returns when to look again, even if nothing happens.
    async fn settle(&mut self, term: &Term, table: &Table) -> Duration {
        let own = table.leases.get(&term.lease.name);
        let is_shown = own.is_some_and(|own| own.uid == term.lease.uid && own.process == term.lease.process);
        self.has_had_company |= table
            .leases
            .values()
            .any(|lease| ![&lease.uid, &lease.term].contains(&&term.lease.uid) && !lease.holder.is_empty());
        if self.term != term.lease.uid {
            self.begin_term(&term.lease.uid);
            self.publish(table, false);
        }
        if !is_shown && table.position >= term.lease.version {
            self.held.values().for_each(Fence::shut);
            self.engine.replica.renew.notify_one();
        }
        if !is_shown || table.position < self.written {
            return Duration::MAX;
        }

        let is_ours = |name: &String| table.leases.get(name).is_some_and(|lease| lease.term == term.lease.uid);
        self.held.extract_if(.., |name, _| !is_ours(name)).for_each(|(_, fence)| fence.shut());
        // The process before us has ended, and the hub's state was loaded since.
        if std::mem::take(&mut self.is_first_look) {
            let reclaimed = table.leases.keys().filter(|name| is_ours(name));
            self.held.extend(reclaimed.map(|name| (name.clone(), Fence::until(term.deadline.clone()))));
        }
        self.publish(table, false);
        if term.deadline.borrow().has_passed() {
            return Duration::MAX;
        }
        let next_eviction = self.evict(term, table).await;
        match self.carry_out(self.moves(term, table), term, table).await {
            Ok(()) => next_eviction,
            Err(error) => {
                if !error.is_conflict() && !error.is_not_found() {
                    tracing::warn!("cannot share the work through Leases: {error}");
                }
                RETRY
            }
        }
    }

    /// Returns how long it is until the next replica's time may be up.
    async fn evict(&mut self, term: &Term, table: &Table) -> Duration {
        let (before, mut soonest) = (std::mem::take(&mut self.observed), Duration::MAX);
        for other in table.all(Role::Replica).filter(|other| other.uid != term.lease.uid) {
            let unchanged = before.get(&other.uid).filter(|(version, _)| *version == other.version);
            let seen = unchanged.map_or_else(Instant::now, |(_, seen)| *seen);
            self.observed.insert(other.uid.clone(), (other.version, seen));
            let left = other.duration.checked_sub(seen.max(term.unbroken_since).elapsed());
            if left.is_none() && self.store.delete(other).await.is_ok() {
                tracing::warn!("replica {} has stopped renewing its Lease, and loses its clusters", other.holder);
            }
            soonest = soonest.min(left.unwrap_or(RETRY));
        }
        soonest
    }

    /// The changes to shares that are ours to make.
    fn moves(&self, term: &Term, table: &Table) -> Vec<Move> {
        let replicas: Vec<&str> = table.all(Role::Replica).map(|replica| replica.uid.as_str()).collect();
        let holder = |share: &Lease| replicas.iter().position(|uid| *uid == share.term);
        let clusters: Vec<_> = table.all(Role::Cluster).map(holder).collect();
        let leader = table.all(Role::Leader).map(|share| (share, holder(share).unwrap_or(0)));
        let allotted = table.all(Role::Cluster).zip(allot(replicas.len(), &clusters)).chain(leader);

        let posts = self.engine.replica.posts.list();
        let misplaced = posts.iter().filter(|post| post.is_misplaced.load(Ordering::SeqCst)).map(|post| &post.token);
        let unregistered = self.unregistered.iter().filter(|(_, since)| since.elapsed() > UNREGISTERED_GRACE);
        let unwanted: BTreeSet<String> = misplaced.chain(unregistered.map(|(token, _)| token)).cloned().collect();
        let change = |(share, replica): (&Lease, usize)| {
            let (is_ours, was_ours) = (replicas[replica] == term.lease.uid, share.term == term.lease.uid);
            let addresses = if was_ours { &share.addresses - &unwanted } else { share.addresses.clone() };
            let is_settled =
                is_ours && self.held.get(&share.name).is_some_and(Fence::is_open) && addresses == share.addresses;
            let is_due = if was_ours { !is_settled } else { is_ours && holder(share).is_none() };
            is_due.then(|| Move { lease: share.clone(), is_ours, addresses })
        };
        allotted.filter_map(change).collect()
    }

    /// A share is held only after a write of our own, which no earlier write that is still on its way can undo.
    async fn carry_out(&mut self, moves: Vec<Move>, term: &Term, table: &Table) -> Result<(), Error> {
        if !table.leases.contains_key(LEADER) {
            self.written = self.store.create(LEADER, Role::Leader, json!({})).await?.version;
            return Ok(());
        }
        if moves.is_empty() {
            return self.enter_addresses(table).await;
        }
        let given_up: Vec<Fence> = moves.iter().filter_map(|it| self.held.remove(&it.lease.name)).collect();
        drain(&given_up).await;
        self.publish(table, false);

        let store = &self.store;
        let writes = moves.iter().map(async |Move { lease, is_ours, addresses }| {
            if lease.role == Role::Cluster && addresses.is_empty() {
                return store.delete(lease).await.map(|()| None);
            }
            let holding = lease::holding(is_ours.then_some((&term.lease.holder, &term.lease.uid)));
            let change = if lease.role == Role::Cluster { lease::listing(holding, addresses) } else { holding };
            store.change(lease, change).await.map(Some)
        });
        let outcomes = join_all(writes.collect::<Vec<_>>()).await;
        let written = || outcomes.iter().flatten().flatten();
        self.written = written().map(|lease| lease.version).fold(self.written, u64::max);
        let taken: Vec<&Lease> = written().filter(|lease| lease.term == term.lease.uid).collect();
        if !taken.is_empty() && self.has_had_company {
            self.engine.catch_up().await?;
        }
        for share in taken {
            tracing::info!("holding Lease {}", share.name);
            self.held.insert(share.name.clone(), Fence::until(term.deadline.clone()));
        }
        self.engine.replica.posts.news.notify_one();
        outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))
    }

    async fn enter_addresses(&mut self, table: &Table) -> Result<(), Error> {
        if !self.held.get(LEADER).is_some_and(Fence::is_open) {
            return Ok(());
        }
        let outcomes = identity::enter(&self.store, table, &self.engine.replica.posts.list()).await;
        self.written = outcomes.iter().flatten().map(|lease| lease.version).fold(self.written, u64::max);
        outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))
    }

    /// Tells every post how it stands, and starts the errands that this calls for.
    fn publish(&mut self, table: &Table, is_uninstalling: bool) {
        let (engine, places) = (self.engine.clone(), table.places());
        let replica = &engine.replica;
        let leads = self.held.get(LEADER).cloned();
        if replica.is_uninstalling.swap(is_uninstalling, Ordering::SeqCst) != is_uninstalling {
            engine.directory.wake_all();
        }
        let (posts, setup) = (replica.posts.list(), engine.setup());
        let duty = |post: &Arc<Post>| {
            let share = places.get(&*post.token).map(|lease| lease.name.as_str());
            Duty { share: share.map(Arc::from), fence: share.and_then(|name| self.held.get(name)).cloned() }
        };
        let leading = Duty { share: None, fence: leads.clone().or(is_uninstalling.then(Fence::default)) };
        let duties: Vec<_> = posts.iter().map(|post| (post, duty(post))).chain([(&replica.leader, leading)]).collect();
        // The replica before us may have delivered a later commit than we know of.
        if self.has_had_company && duties.iter().any(|(post, duty)| duty.fence.is_some() && !post.is_ours()) {
            engine.repositories.poll();
            engine.note_change();
        }
        let mut has_moved = false;
        for (post, duty) in duties {
            if post.share() != duty.share {
                post.is_misplaced.store(false, Ordering::SeqCst);
                *post.located.lock() = None;
                self.verifying.remove(&post.token);
                has_moved = true;
            }
            post.set(duty);
        }
        if has_moved {
            engine.regroup_sites();
        }

        let registered = || posts.iter().filter(|post| setup.clusters_at(&post.server).next().is_some());
        let is_unknown = |post: &&Arc<Post>| leads.is_some() && post.share().is_none() && post.located.lock().is_none();
        run(&mut self.locating, registered().filter(is_unknown), |post| identity::locate(engine.clone(), post));
        let ours = registered().filter(|post| post.is_ours() && !post.is_misplaced.load(Ordering::SeqCst));
        run(&mut self.verifying, ours, |post| identity::verify(engine.clone(), post));

        self.registered.take_if(|(of, _)| !Arc::ptr_eq(of, &setup));
        let tokens = || setup.clusters.iter().map(|cluster| lease::token(&cluster.identity.server)).collect();
        let (_, known) = self.registered.get_or_insert_with(|| (setup.clone(), tokens()));
        let unknown =
            places.iter().filter(|(token, lease)| self.held.contains_key(&lease.name) && !known.contains(**token));
        let since = |token: &str| self.unregistered.get(token).copied().unwrap_or_else(Instant::now);
        self.unregistered = unknown.map(|(token, _)| (token.to_string(), since(token))).collect();
    }
}

/// Keeps one task for each of `posts`.
fn run<'a, F: Future<Output = ()> + Send + 'static>(
    tasks: &mut Errands,
    posts: impl Iterator<Item = &'a Arc<Post>>,
    start: impl Fn(Arc<Post>) -> F,
) {
    let mut before = std::mem::take(tasks);
    for post in posts {
        let running = before.remove(&post.token).filter(|task| !task.is_finished());
        tasks.insert(
            post.token.clone(),
            running.unwrap_or_else(|| AbortOnDropHandle::new(tokio::spawn(start(post.clone())))),
        );
    }
}

async fn drain<'a>(fences: impl IntoIterator<Item = &'a Fence>) {
    drop(tokio::time::timeout(LONGEST_DRAIN, join_all(fences.into_iter().map(Fence::drain))).await);
}
