//! Hundreds of registered clusters, with and without a tenth that cannot be reached.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::fleet::CONTROL_NAMESPACE;
use super::relay::{Leads, Relay, address_in};
use super::stage::{Engine, Stage, in_parallel, timed};
use super::table::{Figures, Table, median};
use super::usage;

const TRIALS: usize = 9;

#[derive(clap::Args)]
pub struct Arguments {
    /// How many cluster Secrets, each with one Application
    #[arg(long, default_value_t = 500, value_parser = clap::value_parser!(u32).range(10..))]
    clusters: u32,
    /// How long to watch the fleet at rest afterwards. A minute takes in each watch's bookmark
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    idle: u64,
    /// Leave out the run in which the unreachable clusters are not registered
    #[arg(long)]
    no_control: bool,
    /// Let each cluster show the objects of all the others too, as no real one would
    #[arg(long)]
    unscoped: bool,
}

pub fn run(binary: &Path, arguments: &Arguments) -> Result<Table> {
    let all = arguments.clusters as usize;
    let (unreachable, mut columns) = (all / 10, Vec::new());
    for (head, down) in
        [("With those", unreachable), ("Without", 0)].into_iter().take(2 - usize::from(arguments.no_control))
    {
        eprintln!("{} clusters that answer, and {down} that do not", all - unreachable);
        columns.push((head.into(), measure(binary, all - unreachable, down, arguments)?));
    }
    let title =
        format!("{all} clusters behind one API server, {unreachable} of which refuse connections or are silent");
    Ok(Table { title, columns })
}

fn measure(binary: &Path, up: usize, down: usize, arguments: &Arguments) -> Result<Figures> {
    let (mut stage, mut relay) = (Stage::new(binary, Engine::Tiphys, 1, down + up)?, Relay::new()?);
    let real = Leads::To(address_in(&stage.hub().url)?);
    // The unreachable ones come first, where they are most in the way.
    for (place, service) in stage.services.iter_mut().enumerate() {
        let leads = if place < down { [Leads::ToSilence, Leads::ToRefusal][place % 2] } else { real };
        service.server = format!("https://{}", relay.open(leads)?);
    }
    register(&stage, arguments.unscoped)?;
    stage.commit_edition()?;
    stage.start_engine()?;

    let mut figures = Figures::default();
    let arrival = |stage: &Stage| stage.await_synced(&stage.services[down..]);
    figures.add("First sync of the rest, s", timed(|| stage.create_applications(&[]).and_then(|()| arrival(&stage)))?);
    stage.settle()?;
    figures.add("First sync, engine CPU s", stage.cpu_seconds());
    let seconds: Result<_> = (0..TRIALS).map(|trial| stage.time_commit(down + trial)).collect();
    figures.add("One-service commit, s", median(seconds?));
    stage.commit_edition()?;
    figures.add("Fleet-wide commit, s", timed(|| stage.notify().and_then(|()| arrival(&stage)))?);
    stage.come_to_rest()?;

    let (cpu, idle) = (stage.cpu_seconds(), Duration::from_secs(arguments.idle));
    std::thread::sleep(idle);
    figures.add("At rest, % of a core", 100.0 * (stage.cpu_seconds() - cpu) / idle.as_secs_f64());
    figures.add("At rest, connections", relay.counts.open.load(Relaxed) as f64);
    figures.add("At rest, memory MiB", usage::memory_mib(&stage.process_ids()));
    figures.add("Peak connections", relay.counts.most_open.load(Relaxed) as f64);
    figures.add("Connections ever opened", relay.counts.opened.load(Relaxed) as f64);
    figures.add("Peak memory, MiB", stage.peak.mib());
    Ok(figures)
}

/// A Secret that is limited to its service's namespace shows, like a real cluster, none of the others' objects.
fn register(stage: &Stage, is_unscoped: bool) -> Result<()> {
    let hub = stage.hub();
    let tls = json!({"caData": hub.ca_base64(), "serverName": "localhost"});
    let config = json!({"bearerToken": hub.token, "tlsClientConfig": tls}).to_string();
    in_parallel(&stage.services, |service| {
        let (mut secret, name) = (hub.secret(CONTROL_NAMESPACE), &service.name);
        secret["metadata"]["name"] = name.as_str().into();
        let namespaces = if is_unscoped { "" } else { name };
        secret["stringData"] =
            json!({"name": name, "server": service.server, "namespaces": namespaces, "config": config});
        hub.api.create(&secret).map(drop)
    })
}
