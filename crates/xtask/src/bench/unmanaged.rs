//! A cluster full of ConfigMaps that no Application manages.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::stage::{Stage, timed};
use super::table::{Figures, Table};
use super::usage;

const SERVICES: usize = 24;
const NAMESPACE: &str = "crowd";
/// etcd takes 128 writes and 1.5 MiB in one request.
const MOST_AT_ONCE: usize = 128;
const MOST_BYTES_AT_ONCE: usize = 1 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// How many ConfigMaps
    #[arg(long, default_value_t = 100_000)]
    count: usize,
    /// The bytes of data in each
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    size: u32,
}

pub fn run(binary: &Path, &Arguments { count, size }: &Arguments) -> Result<Table> {
    let (mut stage, mut figures) = (Stage::delivered(binary, 1, SERVICES)?, Figures::default());
    let (_, alone) = restart(&mut stage)?;
    figures.add("Peak memory without them, MiB", alone);

    // Measured from a process whose render workers have gone, so that their memory hides nothing.
    tiphys_testbed::eventually("the render workers to end", || {
        Ok((!usage::has_render_workers(&stage.process_ids())).then_some(()))
    })?;
    let (resting, cpu) = (usage::memory_mib(&stage.process_ids()), stage.cpu_seconds());
    stage.peak.follow(stage.process_ids());
    crowd(&stage, count, size as usize)?;
    stage.settle()?;
    figures.add("Added at peak while they are created, MiB", stage.peak.mib() - resting);
    figures.add("Engine CPU while they are created, s", stage.cpu_seconds() - cpu);

    let (seconds, crowded) = restart(&mut stage)?;
    figures.add("Added at peak by a start among them, MiB", crowded - alone);
    figures.add("From that start to a delivered commit, s", seconds);
    figures.add("Engine CPU for that, s", stage.cpu_seconds());
    let title = format!("{count} unmanaged ConfigMaps of {size} bytes, beside {SERVICES} Applications");
    Ok(Table { title, columns: vec![("Tiphys".into(), figures)] })
}

/// The seconds and the peak memory for a start that has to list everything, and deliver a commit to every service.
fn restart(stage: &mut Stage) -> Result<(f64, f64)> {
    stage.kill_engine();
    stage.commit_edition()?;
    let seconds = timed(|| stage.start_engine().and_then(|()| stage.await_fleet()))?;
    stage.settle()?;
    Ok((seconds, stage.peak.mib()))
}

fn crowd(stage: &Stage, count: usize, size: usize) -> Result<()> {
    let (hub, data) = (stage.hub(), "x".repeat(size));
    hub.api.create_namespace(NAMESPACE)?;
    let entry = |number: usize| {
        let name = format!("unmanaged-{number:07}");
        let metadata = json!({
            "name": name, "namespace": NAMESPACE, "uid": format!("00000000-0000-4000-8000-{number:012}"),
            "creationTimestamp": "2026-01-01T00:00:00Z", "labels": {"example.com/owner": "someone-else"},
        });
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"text": data}});
        (format!("configmaps/{NAMESPACE}/{name}"), object)
    };
    let at_once = (MOST_BYTES_AT_ONCE / size).min(MOST_AT_ONCE);
    (0..count).step_by(at_once).try_for_each(|first| hub.plant((first..count.min(first + at_once)).map(entry)))?;
    let last = format!("unmanaged-{:07}", count.saturating_sub(1));
    anyhow::ensure!(hub.api.get("v1/ConfigMap", NAMESPACE, &last)?.is_some(), "the API server does not have {last}");
    Ok(())
}
