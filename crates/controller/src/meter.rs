//! What the controller counts, and a reading of all that this replica reports.
//!
//! An Application's counts live and die with it, so deleted ones leave nothing behind.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::metrics::histogram::Histogram;
use tiphys_cluster::Census;
use tiphys_model::{Application, Phase};

use crate::{Engine, Record, StoredSet};

const PASS_BUCKETS: [f64; 7] = [0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0];
const SET_PASS_BUCKETS: [f64; 11] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0];

/// Seconds by two labels.
pub type Timings = BTreeMap<(String, String), Histogram>;

/// One Application's.
#[derive(Clone, Default)]
pub struct Tally {
    /// How many syncs have ended, by their phase and whether they were dry runs.
    pub syncs: Vec<(Phase, bool, u32)>,
    pub sync_seconds: u64,
    /// Unless its project does not ask for it.
    pub orphans: Option<u32>,
}

impl Tally {
    /// Counts the sync that has ended between two stored versions, if one has.
    pub(crate) fn note(&mut self, old: &Application, new: &Application) {
        let Some(state) = new.status.operation_state.as_ref().filter(|state| state.phase.is_final()) else { return };
        let was_taken = old.operation.is_some() && new.operation.is_none();
        if !was_taken && old.status.operation_state.as_ref() == Some(state) {
            return;
        }
        let kind = (state.phase, state.operation.sync.as_ref().is_some_and(|sync| sync.dry_run));
        match self.syncs.iter_mut().find(|(phase, is_dry, _)| (*phase, *is_dry) == kind) {
            Some((.., count)) => *count += 1,
            None => self.syncs = [&self.syncs[..], &[(kind.0, kind.1, 1)]].concat(),
        }
        let seconds = state.finished_at.map_or(0, |end| end.0.as_second() - state.started_at.0.as_second());
        self.sync_seconds += u64::try_from(seconds).unwrap_or(0);
    }
}

#[derive(Default)]
pub(crate) struct Meter {
    passes: Mutex<Timings>,
    set_passes: Mutex<Timings>,
}

fn observe(timings: &Mutex<Timings>, labels: (&str, &str), buckets: &[f64], time: Duration) {
    let first = || Histogram::new(buckets.iter().copied());
    timings.lock().entry((labels.0.into(), labels.1.into())).or_insert_with(first).observe(time.as_secs_f64());
}

/// Forgets the labels that are no longer in use.
fn take_stock(timings: &Mutex<Timings>, in_use: BTreeSet<(&str, &str)>) -> Timings {
    let mut timings = timings.lock();
    timings.retain(|(first, second), _| in_use.contains(&(first.as_str(), second.as_str())));
    timings.clone()
}

pub struct MeteredApplication {
    pub record: Arc<Record>,
    /// Its destination's URL, or empty if that is not registered.
    pub server: Arc<str>,
    pub tally: Tally,
}

pub struct MeteredCluster {
    pub name: String,
    pub server: String,
    pub census: Census,
}

/// This replica's part of the fleet. No two replicas report the same Application, cluster or set.
pub struct Reading {
    pub applications: Vec<MeteredApplication>,
    pub clusters: Vec<MeteredCluster>,
    pub sets: Vec<Arc<StoredSet>>,
    /// By the Applications' namespace and server.
    pub passes: Timings,
    /// By the set's namespace and name.
    pub set_passes: Timings,
}

impl Engine {
    pub(crate) fn time_pass(&self, record: &Record, time: Duration) {
        let (app, setup) = (&record.app, self.setup());
        if record.consignment.is_none() {
            let cluster = setup.cluster(&app.spec.destination, app.spec.project_name());
            let server = cluster.map_or("", |cluster| &cluster.identity.server);
            observe(&self.meter.passes, (&app.metadata.namespace, server), &PASS_BUCKETS, time);
        }
    }

    pub(crate) fn time_set_pass(&self, stored: &StoredSet, time: Duration) {
        let metadata = &stored.set.metadata;
        observe(&self.meter.set_passes, (&metadata.namespace, &metadata.name), &SET_PASS_BUCKETS, time);
    }

    pub fn reading(&self) -> Reading {
        let setup = self.setup();
        let mut servers = BTreeMap::<&str, Arc<str>>::new();
        let mut applications = Vec::new();
        for delivery in self.directory.list() {
            let record = delivery.record();
            if record.consignment.is_none() && self.is_mine(&record) {
                let cluster = setup.cluster(&record.app.spec.destination, record.app.spec.project_name());
                let url = cluster.map_or("", |cluster| &cluster.identity.server);
                let server = servers.entry(url).or_insert_with(|| url.into()).clone();
                applications.push(MeteredApplication { record, server, tally: delivery.tally.lock().clone() });
            }
        }
        let sites = self.sites.lock().list();
        // Of several Secrets for one server, one is reported.
        let sites: BTreeMap<_, _> =
            sites.iter().filter(|it| it.post.is_ours()).map(|it| (&it.post.server, it)).collect();
        let clusters = sites.into_iter().map(|(server, site)| {
            let name = site.cluster.registration.identity.name.clone();
            MeteredCluster { name, server: server.clone(), census: site.cluster.census() }
        });
        let sets = if self.leads() { self.sets.list().unwrap_or_default() } else { Vec::new() };
        let places = applications.iter().map(|it| (it.record.app.metadata.namespace.as_str(), &*it.server));
        let set_names = sets.iter().map(|it| (it.set.metadata.namespace.as_str(), it.set.metadata.name.as_str()));
        Reading {
            passes: take_stock(&self.meter.passes, places.collect()),
            set_passes: take_stock(&self.meter.set_passes, set_names.collect()),
            clusters: clusters.collect(),
            applications,
            sets,
        }
    }
}
