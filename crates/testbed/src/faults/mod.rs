//! The fault run: random commits to a fleet whose replicas, API servers, etcd and Git keep failing.
//!
//! A seed fixes the commits and the faults. How they interleave with the replicas' work is up to the machine.

mod churn;
mod fleet;
mod journal;
mod log;
mod replica;
mod report;
mod schedule;
mod verdict;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use parking_lot::Mutex;
use serde_json::json;

pub use self::fleet::NAMESPACE;
use self::fleet::{Fleet, KINDS};
use self::journal::Journal;
use self::log::Log;
use self::replica::Replica;
pub use self::report::{Report, Verdict};
use self::verdict::Live;
use crate::api::name_of;
use crate::store::Store;
use crate::{Cluster, GitServer, Installation, Kubelet, Repository, Testbed, eventually};

const CONTROL: &str = "argocd";
/// What an Application calls the hub.
const HUB: &str = "in-cluster";

pub struct Options {
    pub binary: PathBuf,
    pub seed: u64,
    pub faults: usize,
    /// How long commits and faults go on.
    pub span: Duration,
    /// The mean time between commits.
    pub pace: Duration,
    /// In whole seconds. The lengths of faults and the time between polls follow it.
    pub lease: Duration,
    /// The hub is one of them.
    pub clusters: usize,
    pub replicas: usize,
    /// A folder for the logs and the journal, which stay after the run.
    pub evidence: PathBuf,
}

/// What has been committed.
struct Work {
    fleet: Fleet,
    /// For each name that has left Git, etcd's revision just before that commit.
    removals: BTreeMap<String, u64>,
}

pub struct Trial {
    options: Options,
    work: Mutex<Work>,
    faults: Mutex<BTreeMap<&'static str, usize>>,
    activity: Mutex<BTreeMap<&'static str, usize>>,
    memory: Mutex<Vec<report::Sample>>,
    log: Log,
    replicas: Vec<Replica>,
    repository: Repository,
    journal: Journal,
    store: Store,
    _git: GitServer,
    _kubelets: Vec<Kubelet>,
    testbed: Testbed,
}

impl Trial {
    /// Returns once the replicas have delivered the first commit.
    pub fn start(options: Options) -> Result<Self> {
        ensure!(options.replicas >= 2, "a run needs two replicas, since the first is never restarted");
        fs::create_dir_all(&options.evidence)?;
        let log = Log::create(&options.evidence.join("run.log"))
            .with_context(|| format!("cannot begin a run's log in {}", options.evidence.display()))?;
        let others: Vec<_> = (1..options.clusters).map(|number| format!("edge-{number}")).collect();
        let names: Vec<_> = [HUB].into_iter().chain(others.iter().map(String::as_str)).collect();
        // The journal reads objects straight from etcd.
        let testbed = Testbed::start_with(&names, &["--storage-media-type=application/json"])?;
        let (hub, store, git) = (&testbed[0], testbed.store()?, GitServer::start()?);
        Installation::define_kinds(&options.binary, hub)?;
        let replica =
            |number| Replica::new(&options.binary, hub, format!("replica-{number}"), options.lease, &options.evidence);
        let fleet = Fleet::new(&names, Rng::with_seed(options.seed).fork());
        let trial = Self {
            work: Mutex::new(Work { fleet, removals: BTreeMap::new() }),
            faults: Mutex::default(),
            activity: Mutex::default(),
            memory: Mutex::default(),
            replicas: (0..options.replicas).map(replica).collect::<Result<_>>()?,
            repository: git.repository("fleet")?,
            journal: Journal::start(store.clone(), &options.evidence.join("journal.jsonl"))?,
            _kubelets: testbed.clusters().iter().map(Cluster::start_kubelet).collect::<Result<_>>()?,
            _git: git,
            log,
            store,
            testbed,
            options,
        };
        trial.deliver_first_commit()?;
        Ok(trial)
    }

    pub fn hub(&self) -> &Cluster {
        &self.testbed[0]
    }

    /// Waits for the clusters to equal Git, and says whether they came to.
    pub fn settle(&self) -> bool {
        // An API server that has just started may still refuse a listing.
        eventually("the clusters to equal Git", || Ok(self.differences().ok().filter(Vec::is_empty))).is_ok()
    }

    pub fn kill_replicas(&self) {
        self.replicas.iter().for_each(Replica::kill);
    }

    /// Judges the clusters as they are now, and all that has happened to them.
    pub fn report(&self) -> Result<Report> {
        let differences = self.differences()?;
        let (history, work) = (self.journal.read()?, self.work.lock());
        let verdicts = [
            ("every cluster equals Git", differences),
            ("no wanted object was ever deleted", verdict::wrongful_deletions(&history, &work.removals)),
            ("no hook ran twice", verdict::repeated_hooks(&history)),
            ("the last release ran its hooks", verdict::skipped_hooks(&history, &work.fleet)),
            ("no replica crashed", self.replicas.iter().flat_map(|it| it.failures.lock().clone()).collect()),
        ];
        let mut activity = self.activity.lock().clone();
        activity.extend([
            ("hooks run", history.hook_runs.values().map(Vec::len).sum()),
            ("objects and Applications deleted", history.deletions.values().map(Vec::len).sum()),
            ("Leases taken over", history.takeovers),
        ]);
        Ok(Report {
            verdicts: verdicts.map(|(promise, breaches)| Verdict { promise, breaches }).into(),
            faults: self.faults.lock().clone(),
            memory: self.memory.lock().clone(),
            activity,
        })
    }

    fn deliver_first_commit(&self) -> Result<()> {
        let api = &self.hub().api;
        for cluster in self.testbed.clusters() {
            cluster.api.create_namespace(NAMESPACE)?;
            (cluster.name != HUB).then(|| api.apply(&cluster.secret(CONTROL))).transpose()?;
        }
        let settings = json!({
            "apiVersion": "v1", "kind": "ConfigMap",
            "metadata": {"name": "argocd-cm", "labels": {"app.kubernetes.io/part-of": "argocd"}},
            "data": {"timeout.reconciliation": format!("{}s", 2 * self.options.lease.as_secs())},
        });
        self.commit(&self.work.lock(), "the first fleet")?;
        let roots = self.work.lock().fleet.roots(&self.repository.url);
        for mut object in [settings].into_iter().chain(roots) {
            object["metadata"]["namespace"] = CONTROL.into();
            api.apply(&object)?;
        }
        // The one that is never restarted comes last, so that the first Leases go to those that are.
        self.replicas.iter().rev().try_for_each(Replica::start)?;
        ensure!(self.settle(), "the first commit was not delivered:\n{}", self.differences()?.join("\n"));
        Ok(())
    }

    fn differences(&self) -> Result<Vec<String>> {
        let applications = self.hub().api.list("argoproj.io/v1alpha1/Application", CONTROL)?;
        let mut live = Live { applications, ..Live::default() };
        for cluster in self.testbed.clusters() {
            for kind in KINDS.into_iter().chain(["batch/v1/Job"]) {
                let (version, bare_kind) = kind.rsplit_once('/').unwrap_or_default();
                for mut object in cluster.api.list(kind, NAMESPACE)? {
                    // A listing leaves them out.
                    (object["apiVersion"], object["kind"]) = (version.into(), bare_kind.into());
                    live.objects.insert((cluster.name.clone(), name_of(&object).to_owned()), object);
                }
            }
        }
        Ok(verdict::differences(&self.work.lock().fleet, &self.repository.head()?, live))
    }

    fn count(&self, what: &'static str) {
        *self.activity.lock().entry(what).or_default() += 1;
    }
}
