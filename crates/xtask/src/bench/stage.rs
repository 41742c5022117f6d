//! Fresh clusters, a repository, a fleet and one engine: what every case is played on.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::json;
use tiphys_testbed::{Cluster, GitServer, Installation, Process, Scratch, Testbed};

use super::argo_cd;
use super::fleet::{self, CONTROL_NAMESPACE, Service, TOOLS};
use super::history::History;
use super::observer::{Observer, Sightings, Watched};
use super::usage::{self, Peak};

/// Argo CD's first sync takes several times as long without them.
pub const FASTEST_OPTIONS: &[&str] = &["ServerSideApply=true", "Validate=false", "ApplyOutOfSyncOnly=true"];
const IN_CLUSTER: &str = "https://kubernetes.default.svc";
const PATIENCE: Duration = Duration::from_secs(1800);
const REPORT_SPACING: Duration = Duration::from_secs(30);
/// The events of a sync are written after it.
const AFTERMATH: Duration = Duration::from_secs(12);
const WRITERS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Engine {
    ArgoCd,
    Tiphys,
}

pub struct Stage {
    // Fields drop in this order: the engine before what it works on.
    processes: Vec<Process>,
    /// The engine's HTTP server, while it runs.
    pub url: String,
    pub services: Vec<Service>,
    pub edition: u32,
    pub history: History,
    pub observer: Arc<Observer>,
    /// Since the engine was last started.
    pub peak: Peak,
    pub installation: Installation,
    pub git: GitServer,
    pub testbed: Testbed,
    engine: Engine,
    home: Scratch,
    http: reqwest::blocking::Client,
}

impl Stage {
    /// The services are spread over the clusters, of which the first is the hub. Nothing is committed or running yet.
    pub fn new(binary: &Path, engine: Engine, clusters: usize, services: usize) -> Result<Self> {
        let names: Vec<_> = (0..clusters).map(|place| format!("cluster-{place}")).collect();
        let testbed = Testbed::start(&names.iter().map(String::as_str).collect::<Vec<_>>())?;
        // Its garbage collector would follow every object, and take its share of the processor.
        testbed.clusters().iter().for_each(Cluster::stop_controller_manager);
        let hub = &testbed[0];
        Installation::define_kinds(binary, hub)?;
        let installation = Installation::new(binary, hub, CONTROL_NAMESPACE)?;
        let everything = json!({"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]});
        let metadata = json!({"name": "default", "namespace": CONTROL_NAMESPACE});
        hub.api.apply(
            &json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": metadata, "spec": everything}),
        )?;
        testbed.clusters()[1..]
            .iter()
            .try_for_each(|other| hub.api.apply(&other.secret(CONTROL_NAMESPACE)).map(drop))?;
        if engine == Engine::ArgoCd {
            argo_cd::install(hub)?;
        }
        let service = |number: usize| {
            let cluster = number / TOOLS.len() % clusters;
            let server = if cluster == 0 { IN_CLUSTER.into() } else { testbed[cluster].url.clone() };
            let (name, tool) = (format!("service-{number:05}"), TOOLS[number % TOOLS.len()]);
            Service { name, tool, cluster, server, version: 1, is_automated: true }
        };
        let services: Vec<_> = (0..services).map(service).collect();
        in_parallel(&services, |service| testbed[service.cluster].api.create_namespace(&service.name).map(drop))?;
        let git = GitServer::start()?;
        let history = History::new(git.repository("fleet")?);
        Ok(Self {
            processes: Vec::new(),
            url: String::new(),
            edition: 0,
            observer: Observer::start(testbed.clusters())?,
            peak: Peak::start(),
            home: Scratch::new()?,
            http: reqwest::blocking::Client::builder().no_proxy().build()?,
            services,
            history,
            installation,
            git,
            testbed,
            engine,
        })
    }

    /// With Tiphys running, and everything delivered under default sync options.
    pub fn delivered(binary: &Path, clusters: usize, services: usize) -> Result<Self> {
        let mut stage = Self::new(binary, Engine::Tiphys, clusters, services)?;
        stage.commit_edition()?;
        stage.start_engine()?;
        stage.create_applications(&[])?;
        stage.await_fleet()?;
        Ok(stage)
    }

    pub fn hub(&self) -> &Cluster {
        &self.testbed[0]
    }

    /// Where Tiphys keeps repositories.
    pub fn cache(&self) -> PathBuf {
        self.home.path().join("cache")
    }

    pub fn start_engine(&mut self) -> Result<()> {
        (self.processes, self.url) = match self.engine {
            Engine::ArgoCd => argo_cd::start(&self.installation, &self.home)?,
            Engine::Tiphys => {
                let controller = self.installation.serve(&["--cache-dir", &self.cache().to_string_lossy()])?;
                (vec![controller.process], controller.url)
            }
        };
        self.peak.follow(self.process_ids());
        Ok(())
    }

    pub fn kill_engine(&mut self) {
        self.processes.clear();
    }

    pub fn process_ids(&self) -> Vec<u32> {
        self.processes.iter().map(Process::id).collect()
    }

    pub fn cpu_seconds(&self) -> f64 {
        usage::cpu_seconds(&self.process_ids())
    }

    /// The requests that the API servers have finished, whoever sent them.
    pub fn requests(&self) -> Result<f64> {
        let count = |line: &str| line.strip_prefix("apiserver_request_total{")?.rsplit(' ').next()?.parse::<f64>().ok();
        let of = |cluster: &Cluster| Ok(cluster.api.read_text("/metrics")?.lines().filter_map(count).sum::<f64>());
        self.testbed.clusters().iter().map(of).sum()
    }

    pub fn create_applications(&self, sync_options: &[&str]) -> Result<()> {
        let (hub, url) = (&self.hub().api, &self.history.repository.url);
        in_parallel(&self.services, |service| hub.create(&service.application(url, sync_options)).map(drop))
    }

    /// A commit that concerns every service.
    pub fn commit_edition(&mut self) -> Result<()> {
        self.edition += 1;
        let mut files = fleet::shared_files(self.edition)?;
        files.extend(self.services.iter().map(|service| service.file(self.edition)));
        self.history.commit([files])
    }

    /// A commit that concerns one service.
    pub fn commit_version(&mut self, place: usize) -> Result<()> {
        let service = self.services.get_mut(place).context("this case needs more Applications")?;
        service.version += 1;
        self.history.commit([vec![service.file(self.edition)]])
    }

    /// Sends the webhook for the last commit.
    pub fn notify(&self) -> Result<()> {
        let request = self.http.post(format!("{}/api/webhook", self.url)).header("x-github-event", "push");
        request.json(&self.history.push).send()?.error_for_status()?;
        Ok(())
    }

    /// The seconds from the webhook for a new commit to one service until its cluster has it.
    pub fn time_commit(&mut self, place: usize) -> Result<f64> {
        self.commit_version(place)?;
        let start = Instant::now();
        self.notify()?;
        self.await_service(place)?;
        Ok(start.elapsed().as_secs_f64())
    }

    pub fn is_current(&self, service: &Service, seen: &Sightings) -> bool {
        let stamp = fleet::stamp(service.version, self.edition);
        [Watched::ConfigMap, Watched::Deployment].iter().all(|watched| seen.of(&service.name, *watched) == stamp)
    }

    pub fn await_service(&self, place: usize) -> Result<()> {
        self.await_each(&self.services[place..=place], |service, seen| self.is_current(service, seen))
    }

    /// Returns once the clusters have what Git has, and each automated Application says so.
    pub fn await_fleet(&self) -> Result<()> {
        self.await_synced(&self.services)
    }

    pub fn await_synced(&self, services: &[Service]) -> Result<()> {
        let synced = format!("Synced {}", self.history.head);
        self.await_each(services, |service, seen| {
            !service.is_automated
                || (self.is_current(service, seen) && seen.of(&service.name, Watched::Application) == synced)
        })
    }

    pub fn await_each<'a>(
        &self,
        services: impl IntoIterator<Item = &'a Service>,
        holds: impl Fn(&Service, &Sightings) -> bool,
    ) -> Result<()> {
        let (start, mut reports) = (Instant::now(), 0);
        for service in services {
            while !self.observer.sees(Duration::from_millis(500), |seen| holds(service, seen)) {
                let ended = self.processes.iter().find(|process| !usage::is_running(process.id()));
                ended.map_or(Ok(()), |process| Err(anyhow!("the engine has ended:\n{}", process.log_tail())))?;
                ensure!(start.elapsed() < PATIENCE, "waited {PATIENCE:?} for {}", service.name);
                if start.elapsed() > REPORT_SPACING * (reports + 1) {
                    reports += 1;
                    let kinds = [Watched::ConfigMap, Watched::Deployment, Watched::Application];
                    let shown = self.observer.look(|seen| kinds.map(|kind| seen.of(&service.name, kind).to_owned()));
                    eprintln!("  Still waiting for {}, which shows {shown:?}", service.name);
                }
            }
        }
        Ok(())
    }

    pub fn come_to_rest(&self) -> Result<()> {
        std::thread::sleep(AFTERMATH);
        self.settle()
    }

    /// Returns once the engine has used under a twentieth of a core for a second.
    pub fn settle(&self) -> Result<()> {
        let (start, mut before) = (Instant::now(), f64::NEG_INFINITY);
        while self.cpu_seconds() - before >= 0.05 {
            ensure!(start.elapsed() < PATIENCE, "the engine did not go quiet in {PATIENCE:?}");
            before = self.cpu_seconds();
            std::thread::sleep(Duration::from_secs(1));
        }
        Ok(())
    }
}

pub fn in_parallel<T: Sync>(items: &[T], work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    std::thread::scope(|scope| {
        let share = |first| items.iter().skip(first).step_by(WRITERS).try_for_each(&work);
        let writers: Vec<_> = (0..WRITERS).map(|first| scope.spawn(move || share(first))).collect();
        writers.into_iter().try_for_each(|writer| writer.join().map_err(|_| anyhow!("a writer panicked"))?)
    })
}

/// The seconds that `work` takes.
pub fn timed(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}
