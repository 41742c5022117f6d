//! The way in: the cache first, then one run for all equal jobs.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tiphys_model::SourceType;
use tiphys_plugins::{Plugins, Roster};
use tiphys_snapshot::{Fetched, Remote, RemoteError, Remotes};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::cache::{Cache, Entry, Recipe};
use crate::flights::Flights;
use crate::outcome::{self, Outcome, STACK};
use crate::trace::Recorder;
use crate::worker::{Caller, Pool, this_program};
use crate::{Error, Fetcher, Job, Limits, Rendered, Reuse};

/// A commit has every Application ask within moments, and they share one look at the plugins' sockets.
const ROSTER_LIFE: Duration = Duration::from_millis(20);

/// Renders sources and remembers the results. Clones share the cache and the workers.
#[derive(Clone)]
pub struct Renderer {
    shared: Arc<Shared>,
    plugins: Option<Arc<(Plugins, Mutex<Option<Listed>>)>>,
}

/// When the plugins were listed, and whether there were any.
type Listed = (Instant, Option<Arc<Roster>>);

struct Shared {
    limits: Limits,
    cache: Mutex<Cache>,
    flights: Flights,
    workers: Option<Arc<Pool>>,
}

impl Renderer {
    /// Renders in child processes of this program, which must call [`worker_main`](crate::worker_main) when its first
    /// argument is [`WORKER_ARGUMENT`](crate::WORKER_ARGUMENT).
    pub fn isolated(limits: Limits) -> Self {
        Self::isolated_in(this_program(), limits)
    }

    /// As [`isolated`](Self::isolated), with another program as the worker.
    pub fn isolated_in(program: PathBuf, limits: Limits) -> Self {
        Self::new(limits, Some(Arc::new(Pool::new(program, limits))))
    }

    /// Renders on blocking threads, with no deadline and no memory cap: for a user's own sources.
    pub fn in_process(limits: Limits) -> Self {
        Self::new(limits, None)
    }

    fn new(limits: Limits, workers: Option<Arc<Pool>>) -> Self {
        let shared = Shared { limits, cache: Cache::new(limits.cache).into(), flights: Flights::default(), workers };
        Self { shared: Arc::new(shared), plugins: None }
    }

    /// Offers each source to `plugins` before the built-in renderers.
    pub fn with_plugins(self, plugins: Plugins) -> Self {
        Self { plugins: Some(Arc::new((plugins, Mutex::default()))), ..self }
    }

    /// Lets go of the renders that nobody has asked for in an hour, nor since `last_round`, when all were last due to.
    pub fn forget_unused(&self, last_round: Instant) {
        self.shared.cache.lock().forget_unused(last_round, Instant::now());
    }

    /// While the inputs are unchanged this gives the same `Arc`, or the same error, without rendering. If the future is
    /// dropped, a running render still finishes and is cached, and one that waits for a worker is given up.
    pub async fn render(&self, job: Job, fetcher: Arc<dyn Fetcher>) -> Result<Arc<Rendered>, Error> {
        let recipe = Recipe::of(&job)?;
        // Cached apart, so that a plugin that looks at every commit does not make other renderers run at each.
        if let Some(roster) = self.roster_for(&job)? {
            let offered =
                self.cached(recipe.for_plugins(roster.id), job.clone(), fetcher.clone(), Some(roster)).await?;
            if offered.source_type == SourceType::Plugin {
                return Ok(offered);
            }
        }
        self.cached(recipe, job, fetcher, None).await
    }

    fn roster_for(&self, job: &Job) -> Result<Option<Arc<Roster>>, Error> {
        let Some((plugins, latest)) = self.plugins.as_deref().filter(|_| job.task.is_none()) else { return Ok(None) };
        let (mut latest, now) = (latest.lock(), Instant::now());
        match &*latest {
            Some((listed, roster)) if job.reuse == Reuse::Allowed && now - *listed < ROSTER_LIFE => Ok(roster.clone()),
            _ => Ok(latest.insert((now, plugins.roster().map_err(|error| Error::new(error).transient())?)).1.clone()),
        }
    }

    /// The result of the plugins in `roster`, or without one of the built-in renderers.
    async fn cached(
        &self,
        recipe: Recipe,
        job: Job,
        fetcher: Arc<dyn Fetcher>,
        roster: Option<Arc<Roster>>,
    ) -> Result<Arc<Rendered>, Error> {
        if let Some(entry) = self.shared.find(recipe, &job, &*fetcher).await.filter(|entry| serves(entry, &job)) {
            return entry.result.clone();
        }
        let (caller, _present) = oneshot::channel();
        let render = self.shared.clone().render_in_turn(recipe, Arc::new(job), fetcher, roster, caller);
        tokio::spawn(render).await.map_err(interrupted)?
    }
}

fn serves(entry: &Entry, job: &Job) -> bool {
    job.reuse == Reuse::Allowed && !entry.is_due(Instant::now())
}

pub(crate) fn interrupted(_: tokio::task::JoinError) -> Error {
    Error::new("the render was interrupted by a fault in Tiphys or by its shutdown")
}

impl Shared {
    async fn find(&self, recipe: Recipe, job: &Job, fetcher: &dyn Fetcher) -> Option<Arc<Entry>> {
        let candidates = self.cache.lock().candidates(recipe, job, Instant::now());
        for entry in candidates {
            if entry.holds_for(job, fetcher).await {
                return Some(entry);
            }
        }
        None
    }

    async fn render_in_turn(
        self: Arc<Self>,
        recipe: Recipe,
        job: Arc<Job>,
        fetcher: Arc<dyn Fetcher>,
        roster: Option<Arc<Roster>>,
        caller: Caller,
    ) -> Result<Arc<Rendered>, Error> {
        let likeness = || self.cache.lock().likeness(recipe, &job);
        // The render that went first may show that the waiting jobs differ in what matters. Then they part ways.
        let _turn = loop {
            let queued_as = likeness();
            let turn = self.flights.turn(queued_as).await;
            if likeness() == queued_as {
                break turn;
            }
        };
        let previous = self.find(recipe, &job, &*fetcher).await;
        if let Some(entry) = previous.as_ref().filter(|entry| serves(entry, &job)) {
            return entry.result.clone();
        }
        let outcome = match (roster, &self.workers) {
            (Some(roster), _) => crate::plugin::run(&roster, job.clone(), &*fetcher, self.limits).await?,
            (None, Some(pool)) => pool.run(job.clone(), fetcher, caller).await?,
            (None, None) => run_here(job.clone(), fetcher, self.limits).await?,
        };
        let entry = Entry::new(outcome, &job, &self.limits, previous.as_deref(), Instant::now());
        let result = entry.result.clone();
        if !entry.spoiled {
            self.cache.lock().insert(recipe, &job, entry, previous.as_ref(), Instant::now());
        }
        result
    }
}

async fn run_here(job: Arc<Job>, fetcher: Arc<dyn Fetcher>, limits: Limits) -> Result<Outcome, Error> {
    let remotes = Blocking(fetcher, Handle::current());
    let run = move || stacker::maybe_grow(STACK, STACK, || outcome::run(&job, &remotes, &limits, &Recorder::default()));
    tokio::task::spawn_blocking(run).await.map_err(interrupted)
}

struct Blocking(Arc<dyn Fetcher>, Handle);

impl Remotes for Blocking {
    fn fetch(&self, remote: &Remote) -> Result<Fetched, RemoteError> {
        self.1.block_on(self.0.fetch(remote.clone()))
    }
}
