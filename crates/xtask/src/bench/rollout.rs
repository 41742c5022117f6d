//! A commit to one service and a manual sync, on a quiet fleet and in the middle of a fleet-wide rollout.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use super::fleet::{APPLICATION, CONTROL_NAMESPACE};
use super::stage::{Engine, Stage, timed};
use super::table::{Figures, Table, median};

/// The last services are synced by hand, one in each trial.
const TRIALS: usize = 3;

#[derive(clap::Args)]
pub struct Arguments {
    /// How many Applications
    #[arg(long, default_value_t = 960, value_parser = clap::value_parser!(u32).range(40..))]
    apps: u32,
}

pub fn run(binary: &Path, &Arguments { apps }: &Arguments) -> Result<Table> {
    let mut stage = Stage::new(binary, Engine::Tiphys, 3, apps as usize)?;
    let automated = stage.services.len() - TRIALS;
    stage.services[automated..].iter_mut().for_each(|service| service.is_automated = false);
    stage.commit_edition()?;
    stage.start_engine()?;
    stage.create_applications(&[])?;
    (automated..apps as usize).try_for_each(|place| time_manual_sync(&stage, place).map(drop))?;
    stage.await_fleet()?;

    let mut trials: [Vec<[f64; 2]>; 2] = Default::default();
    let (mut rollouts, mut remaining) = (Vec::new(), Vec::new());
    for manual in automated..apps as usize {
        stage.settle()?;
        stage.commit_version(manual)?;
        let commit = stage.time_commit(0)?;
        stage.settle()?;
        trials[1].push([commit, time_manual_sync(&stage, manual)?]);

        stage.settle()?;
        stage.commit_edition()?;
        let start = Instant::now();
        stage.notify()?;
        while outdated(&stage).len() > automated * 19 / 20 {
            std::thread::sleep(Duration::from_millis(20));
        }
        let sync = time_manual_sync(&stage, manual)?;
        // One that the rollout has not come to yet.
        let commit = stage.time_commit(outdated(&stage).pop().unwrap_or(0))?;
        trials[0].push([commit, sync]);
        remaining.push(100.0 * outdated(&stage).len() as f64 / automated as f64);
        stage.await_each(&stage.services[..automated], |service, seen| stage.is_current(service, seen))?;
        rollouts.push(start.elapsed().as_secs_f64());
    }

    let [mut busy, quiet] = trials.map(|trials| {
        let mut figures = Figures::default();
        for (place, label) in ["One-service commit, s", "Manual sync, s"].into_iter().enumerate() {
            figures.add(label, median(trials.iter().map(|trial| trial[place]).collect()));
        }
        figures
    });
    busy.add("Still to roll out when both had landed, %", median(remaining));
    busy.add("The whole rollout, s", median(rollouts));
    let title = format!("{apps} Applications on 3 clusters, medians of {TRIALS}");
    Ok(Table { title, columns: vec![("In a rollout".into(), busy), ("Quiet".into(), quiet)] })
}

/// The places of the automated services whose clusters are behind Git.
fn outdated(stage: &Stage) -> Vec<usize> {
    stage.observer.look(|seen| {
        let is_behind = |place: &usize| {
            let service = &stage.services[*place];
            service.is_automated && !stage.is_current(service, seen)
        };
        (0..stage.services.len()).filter(is_behind).collect()
    })
}

fn time_manual_sync(stage: &Stage, place: usize) -> Result<f64> {
    let request =
        json!({"operation": {"initiatedBy": {"username": "bench"}, "sync": {"revision": stage.history.head}}});
    timed(|| {
        stage.hub().api.patch(APPLICATION, CONTROL_NAMESPACE, &stage.services[place].name, &request)?;
        stage.await_service(place)
    })
}
