//! The headline figures: one fleet, delivered by each engine in turn.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use super::fleet::{OBJECT, OBJECTS_IN_A_SERVICE, Service};
use super::observer::{Sightings, Watched};
use super::stage::{Engine, FASTEST_OPTIONS, Stage, timed};
use super::table::{Figures, Table, median};
use crate::programs;

const CLUSTERS: usize = 3;
const TRIALS: usize = 8;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// How many Applications
    #[arg(long, default_value_t = 240, value_parser = clap::value_parser!(u32).range(2 * TRIALS as i64..))]
    apps: u32,
    /// No sync options, as most people run, in place of Argo CD's fastest
    #[arg(long)]
    default_options: bool,
    /// Leave Argo CD out
    #[arg(long)]
    tiphys_only: bool,
    /// Leave out the restart, which takes Argo CD three minutes
    #[arg(long)]
    no_restart: bool,
}

pub fn run(binary: &Path, arguments: &Arguments) -> Result<Table> {
    let mut columns = Vec::new();
    if !arguments.tiphys_only {
        programs::provide(programs::ARGO_CD)?;
        eprintln!("Argo CD");
        columns.push(("Argo CD".into(), measure(binary, Engine::ArgoCd, arguments)?));
    }
    eprintln!("Tiphys");
    columns.push(("Tiphys".into(), measure(binary, Engine::Tiphys, arguments)?));
    let options = if arguments.default_options { "default" } else { "Argo CD's fastest" };
    let title = format!(
        "{} Applications of {OBJECTS_IN_A_SERVICE} objects on {CLUSTERS} clusters, with {options} sync options",
        arguments.apps
    );
    Ok(Table { title, columns })
}

fn measure(binary: &Path, engine: Engine, arguments: &Arguments) -> Result<Figures> {
    let (mut stage, mut figures) = (Stage::new(binary, engine, CLUSTERS, arguments.apps as usize)?, Figures::default());
    stage.commit_edition()?;
    stage.start_engine()?;
    stage.settle()?;
    let options = if arguments.default_options { &[] } else { FASTEST_OPTIONS };
    step(&mut stage, &mut figures, "First sync", 1, |stage, _| {
        timed(|| stage.create_applications(options).and_then(|()| stage.await_fleet()))
    })?;
    check_all_arrived(&stage)?;
    step(&mut stage, &mut figures, "One-service commit", TRIALS, Stage::time_commit)?;
    step(&mut stage, &mut figures, "Fleet-wide commit", 1, time_fleet_wide_commit)?;
    step(&mut stage, &mut figures, "Drift healed", TRIALS, |stage, trial| {
        let service = &stage.services[TRIALS + trial];
        let changes = |seen: &Sightings| seen.changes(&service.name, Watched::ConfigMap);
        // One for the edit, and one for its undoing.
        let healed = stage.observer.look(changes) + 2;
        timed(|| tamper(stage, service).and_then(|()| stage.await_each([service], |_, seen| changes(seen) >= healed)))
    })?;
    let mut peak = stage.peak.mib();
    if !arguments.no_restart {
        figures.add("Drift from a downtime healed after the start, s", time_restart(&mut stage)?);
        peak = peak.max(stage.peak.mib());
    }
    figures.add("Peak memory, MiB", peak);
    Ok(figures)
}

/// Notes the median of the seconds that the trials give, and the mean of their cost until the engine is quiet again.
fn step(
    stage: &mut Stage,
    figures: &mut Figures,
    name: &str,
    trials: usize,
    mut trial: impl FnMut(&mut Stage, usize) -> Result<f64>,
) -> Result<()> {
    let (cpu, requests, mut seconds) = (stage.cpu_seconds(), stage.requests()?, Vec::new());
    for number in 0..trials {
        seconds.push(trial(stage, number)?);
        stage.settle()?;
    }
    figures.add(format!("{name}, s"), median(seconds));
    figures.add(format!("{name}, engine CPU s"), (stage.cpu_seconds() - cpu) / trials as f64);
    figures.add(format!("{name}, API requests"), (stage.requests()? - requests) / trials as f64);
    Ok(())
}

fn time_fleet_wide_commit(stage: &mut Stage, _trial: usize) -> Result<f64> {
    stage.commit_edition()?;
    timed(|| stage.notify().and_then(|()| stage.await_fleet()))
}

/// Only two kinds are watched, so the others are counted.
fn check_all_arrived(stage: &Stage) -> Result<()> {
    let kinds = ["v1/ServiceAccount", "v1/Secret", "v1/Service", "v1/LimitRange"];
    for kind in kinds.into_iter().chain(["networking.k8s.io/v1/NetworkPolicy", "batch/v1/CronJob"]) {
        let mut found = 0;
        for cluster in stage.testbed.clusters() {
            found += cluster.api.list(kind, "")?.iter().filter(|object| object["metadata"]["name"] == OBJECT).count();
        }
        ensure!(found == stage.services.len(), "{found} of {} services have their {kind}", stage.services.len());
    }
    Ok(())
}

fn tamper(stage: &Stage, service: &Service) -> Result<()> {
    let edit = json!({"data": {"version": "edited"}});
    stage.testbed[service.cluster].api.patch("v1/ConfigMap", &service.name, OBJECT, &edit).map(drop)
}

fn time_restart(stage: &mut Stage) -> Result<f64> {
    stage.kill_engine();
    let edited = |stage: &Stage| (0..stage.services.len()).step_by(7);
    edited(stage).try_for_each(|place| tamper(stage, &stage.services[place]))?;
    stage.await_each(edited(stage).map(|place| &stage.services[place]), |service, seen| {
        !stage.is_current(service, seen)
    })?;
    timed(|| stage.start_engine().and_then(|()| edited(stage).try_for_each(|place| stage.await_service(place))))
}
