//! A fleet in which nothing happens.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::fleet::CONTROL_NAMESPACE;
use super::stage::Stage;
use super::table::{Figures, Table};
use super::usage;

#[derive(clap::Args)]
pub struct Arguments {
    /// How many Applications
    #[arg(long, default_value_t = 240)]
    apps: usize,
    /// How long to watch. The default takes in a poll of the repository
    #[arg(long, default_value_t = 180)]
    seconds: u64,
}

pub fn run(binary: &Path, Arguments { apps, seconds }: &Arguments) -> Result<Table> {
    let stage = Stage::delivered(binary, 3, *apps)?;
    stage.come_to_rest()?;
    let counters = || -> Result<_> {
        let [leases, others] = writes(&stage)?;
        Ok([leases, others, stage.requests()?, stage.history.repository.requests() as f64, stage.cpu_seconds()])
    };
    let before = counters()?;
    std::thread::sleep(Duration::from_secs(*seconds));
    let (after, mut figures) = (counters()?, Figures::default());
    let [leases, others, requests, fetches, cpu] = std::array::from_fn(|place| after[place] - before[place]);
    figures.add("Writes to Leases", leases);
    figures.add("Other writes", others);
    figures.add("API requests, the servers' own included", requests);
    figures.add("Git requests", fetches);
    figures.add("Engine CPU, % of a core", 100.0 * cpu / *seconds as f64);
    figures.add("Memory, MiB", usage::memory_mib(&stage.process_ids()));
    Ok(Table {
        title: format!("{apps} Applications at rest for {seconds} s"),
        columns: vec![("Tiphys".into(), figures)],
    })
}

/// To Leases, and to all else, by the audit logs. Tiphys has a user of its own on the hub, and is `admin` elsewhere.
fn writes(stage: &Stage) -> Result<[f64; 2]> {
    let mut counts = [0.0; 2];
    for cluster in stage.testbed.clusters() {
        for write in [cluster.writes_by(CONTROL_NAMESPACE)?, cluster.writes_by("admin")?].concat() {
            counts[usize::from(write.resource != "leases")] += 1.0;
        }
    }
    Ok(counts)
}
