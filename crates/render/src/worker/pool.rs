//! Shares workers so that slow renders cannot hold up quick ones.
//!
//! Every render starts in the first of three lanes, and moves to the next as it uses processor time. If that lane is
//! full the render is ended and queues there to start again. So a runaway keeps a place in the first lane for only a
//! moment, and the number of workers stays bounded however many run away.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::conversation::{Conversation, Fetches, Parting};
use super::process::Worker;
use super::protocol::LANE_TIMES;
use crate::outcome::{Ending, Outcome, Stop};
use crate::{Error, Fetcher, Job, Limits};

/// For the worker that is used next. The others are needed only in a burst, and give their memory back soon after it.
const LONGEST_IDLE: Duration = Duration::from_secs(10);
const LONGEST_SPARE: Duration = Duration::from_secs(1);

/// Closed once nobody waits for the result.
pub(crate) type Caller = oneshot::Sender<()>;

pub(crate) struct Pool {
    program: PathBuf,
    limits: Limits,
    lanes: [Arc<Semaphore>; LANE_TIMES.len() + 1],
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    /// The last used is last, and is used next: its caches are warm, and the others can age and end.
    workers: Vec<(Worker, Instant)>,
    is_swept: bool,
}

/// A place in a lane.
pub(super) struct Place {
    pool: Arc<Pool>,
    lane: usize,
    permit: OwnedSemaphorePermit,
    task: oneshot::Sender<()>,
}

impl Place {
    /// False once the runtime is shutting down, which would otherwise wait for a runaway's deadline.
    pub fn is_awaited(&self) -> bool {
        !self.task.is_closed()
    }

    /// False if that lane is full.
    pub fn move_up_to(&mut self, lane: usize) -> bool {
        if lane > self.lane {
            let Some(Ok(permit)) = self.pool.lanes.get(lane).map(|places| places.clone().try_acquire_owned()) else {
                return false;
            };
            (self.lane, self.permit) = (lane, permit);
        }
        true
    }
}

impl Pool {
    pub fn new(program: PathBuf, limits: Limits) -> Self {
        let cores = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 8);
        let lanes = [cores, cores / 2, (cores / 2).max(2)].map(|places| Arc::new(Semaphore::new(places)));
        Self { program, limits, lanes, idle: Mutex::default() }
    }

    pub async fn run(
        self: &Arc<Self>,
        job: Arc<Job>,
        fetcher: Arc<dyn Fetcher>,
        mut caller: Caller,
    ) -> Result<Outcome, Error> {
        let (mut lane, mut fetches) = (0, Fetches::new(fetcher));
        loop {
            let permit = tokio::select! {
                biased;
                () = caller.closed() => return Err(Error::new("nobody waits for this render")),
                permit = self.lanes[lane].clone().acquire_owned() => permit.map_err(Error::new)?,
            };
            let (task, _alive) = oneshot::channel();
            let (mut place, job) = (Place { pool: self.clone(), lane, permit, task }, job.clone());
            let attempt = move || (place.pool.clone().attempt(&job, &mut place, &mut fetches), fetches);
            let parting;
            (parting, fetches) = tokio::task::spawn_blocking(attempt).await.map_err(Error::new)?;
            match parting? {
                Parting::Ended(outcome) => return Ok(outcome),
                Parting::LaneFull(next) => lane = next.min(LANE_TIMES.len()),
                Parting::AwaitsFetch => fetches.finish().await,
            }
        }
    }

    fn attempt(self: Arc<Self>, job: &Job, place: &mut Place, fetches: &mut Fetches) -> Result<Parting, Error> {
        let mut used = self.idle.lock().workers.pop().map(|(worker, _)| worker);
        loop {
            let is_fresh = used.is_none();
            let mut worker = used.take().map_or_else(|| self.start_worker(), Ok)?;
            let stop = match Conversation::new(job, fetches)?.hold(&mut worker, place, &self.limits) {
                Ok((parting, reusable)) => {
                    if reusable {
                        self.keep(worker);
                    }
                    return Ok(parting);
                }
                Err(error) => worker.explain(&error),
            };
            // A used worker may have been killed while idle, which says nothing about this job.
            if is_fresh || !matches!(stop, Stop::Killed) {
                return Ok(Parting::Ended(Outcome { ending: Ending::Stopped(stop), trace: None }));
            }
        }
    }

    fn start_worker(&self) -> Result<Worker, Error> {
        Worker::start(&self.program, &self.limits)
            .map_err(|cause| Error::new(format!("cannot start a render worker: {cause}")).transient())
    }

    fn keep(self: &Arc<Self>, worker: Worker) {
        let mut idle = self.idle.lock();
        idle.workers.push((worker, Instant::now()));
        if !std::mem::replace(&mut idle.is_swept, true) {
            Handle::current().spawn(sweep(Arc::downgrade(self)));
        }
    }
}

/// Ends workers that have been idle for long, until none is left.
async fn sweep(pool: Weak<Pool>) {
    loop {
        tokio::time::sleep(LONGEST_SPARE / 2).await;
        let Some(pool) = pool.upgrade() else { return };
        let mut idle = pool.idle.lock();
        let spares = ..idle.workers.len().saturating_sub(1);
        let mut old: Vec<_> = idle.workers.extract_if(spares, |(_, since)| since.elapsed() > LONGEST_SPARE).collect();
        old.extend(idle.workers.pop_if(|(_, since)| since.elapsed() > LONGEST_IDLE));
        if !old.is_empty() {
            // Dropping a worker waits for its exit.
            tokio::task::spawn_blocking(|| drop(old));
        }
        if idle.workers.is_empty() {
            idle.is_swept = false;
            return;
        }
    }
}
