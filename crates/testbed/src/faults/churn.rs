//! Commits and faults, side by side.

use std::collections::BTreeSet;
use std::fs;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use fastrand::Rng;
use rustix::process::Signal;

use super::replica::Replica;
use super::schedule::{self, Fault, Kind, Lane};
use super::{Trial, Work};
use crate::controller::notify_briefly;

const SAMPLES: u32 = 60;
const GLANCE: Duration = Duration::from_millis(50);

impl Trial {
    /// Returns once the time is up and every fault is over. Commits end with the time, so no later one can repair what a
    /// last fault has broken.
    pub fn churn(&self) -> Result<()> {
        let mut random = Rng::with_seed(self.options.seed);
        let faults = schedule::draw(&mut random, self.options.faults, self.options.span, self.options.lease);
        let start = Instant::now();
        thread::scope(|scope| {
            let faults = &faults;
            let lane = |lane| {
                scope.spawn(move || {
                    faults.iter().filter(|fault| fault.kind.lane() == lane).try_for_each(|fault| {
                        sleep(fault.due.saturating_sub(start.elapsed()));
                        self.inflict(fault).with_context(|| fault.kind.name())
                    })
                })
            };
            let lanes = [Lane::Replicas, Lane::Clusters, Lane::Git].map(lane);
            let others =
                [scope.spawn(|| self.sample_memory(start)), scope.spawn(|| self.keep_committing(start, random))];
            lanes
                .into_iter()
                .chain(others)
                .try_for_each(|work| work.join().map_err(|_| anyhow!("a thread panicked"))?)
        })?;
        self.replicas.iter().try_for_each(Replica::tend)
    }

    fn keep_committing(&self, start: Instant, mut random: Rng) -> Result<()> {
        while start.elapsed() < self.options.span {
            let mut work = self.work.lock();
            let before: BTreeSet<_> = work.fleet.names().cloned().collect();
            let edits = work.fleet.change().join(", ");
            let (after, revision) = (work.fleet.names().cloned().collect(), self.store.revision()?);
            work.removals.extend(before.difference(&after).map(|name| (name.clone(), revision)));
            self.commit(&work, &edits)?;
            drop(work);

            // As behind a load balancer, the webhook goes to any one replica, and is lost if that one is down.
            let replica = &self.replicas[random.usize(..self.replicas.len())];
            if notify_briefly(replica.address, &self.repository).is_err() {
                self.count("webhooks lost or late");
            }
            sleep(self.options.pace.mul_f64(2.0 * random.f64()));
        }
        Ok(())
    }

    pub(super) fn commit(&self, work: &Work, edits: &str) -> Result<()> {
        let folder = self.repository.folder.join("apps");
        folder.exists().then(|| fs::remove_dir_all(folder)).transpose()?;
        work.fleet.files().try_for_each(|(path, content)| self.repository.write(path, content))?;
        let commit = self.repository.commit(&format!("Release {}", work.fleet.commits))?;
        self.count("commits");
        self.log.note(format_args!("release {} is {commit:.7}: {edits}", work.fleet.commits))
    }

    fn sample_memory(&self, start: Instant) -> Result<()> {
        let count = SAMPLES.min(u32::try_from(self.options.span.as_secs())?).max(1);
        for step in 0..=count {
            sleep((self.options.span * step / count).saturating_sub(start.elapsed()));
            let sample = self.replicas.iter().map(Replica::memory).collect();
            self.memory.lock().push((start.elapsed(), sample));
        }
        Ok(())
    }

    fn inflict(&self, fault: &Fault) -> Result<()> {
        let announce =
            |victim: &str| self.log.note(format_args!("{}: {victim}, {:.1?}", fault.kind.name(), fault.length));
        match fault.kind {
            Kind::Kill | Kind::Terminate => {
                let replica = self.victim(&self.replicas[1..], fault)?;
                announce(&replica.name)?;
                if fault.kind == Kind::Kill {
                    replica.kill()
                } else {
                    replica.terminate()?
                }
                sleep(fault.length);
                replica.start()?;
            }
            Kind::Pause => {
                let replica = self.victim(&self.replicas, fault)?;
                announce(&replica.name)?;
                replica.signal(Signal::STOP)?;
                sleep(fault.length);
                replica.signal(Signal::CONT)?;
            }
            Kind::RestartApiServer => {
                let cluster = &self.testbed[fault.draw % self.testbed.clusters().len()];
                announce(&cluster.name)?;
                cluster.stop_api_server();
                sleep(fault.length);
                cluster.restart_api_server()?;
            }
            Kind::Compact => {
                announce("all clusters")?;
                self.store.compact()?;
            }
            Kind::Git(outage) => {
                announce("the repository")?;
                self.repository.suffer(outage);
                sleep(fault.length);
                self.repository.come_back();
            }
        }
        *self.faults.lock().entry(fault.kind.name()).or_default() += 1;
        self.log.note(format_args!("over: {}", fault.kind.name()))
    }

    /// A replica that holds a Lease, if any candidate does, and in mid-sync, if a hook starts soon.
    fn victim<'a>(&self, candidates: &'a [Replica], fault: &Fault) -> Result<&'a Replica> {
        self.replicas.iter().try_for_each(Replica::tend)?;
        let (start, hooks_before) = (Instant::now(), self.journal.read()?.hook_runs.len());
        while start.elapsed() < self.options.pace && self.journal.read()?.hook_runs.len() == hooks_before {
            sleep(GLANCE);
        }
        let history = self.journal.read()?;
        let holds_a_lease = |replica: &&Replica| history.holders.values().any(|holder| *holder == replica.name);
        let mut suitable: Vec<_> = candidates.iter().filter(holds_a_lease).collect();
        if suitable.is_empty() {
            suitable.extend(candidates);
        } else {
            self.count("faults that struck the holder of a Lease");
        }
        Ok(suitable[fault.draw % suitable.len()])
    }
}
