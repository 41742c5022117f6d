//! What the cache and the workers add to a small render: `cargo bench -p tiphys-render`.

use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use futures::future::BoxFuture;
use tiphys_model::Source;
use tiphys_render::{Fetcher, Job, Limits, Renderer, WORKER_ARGUMENT, worker_main};
use tiphys_snapshot::{Fetched, MemoryTree, NoRemotes, Remote, RemoteError, Remotes, Snapshot};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const APPLICATIONS: u32 = 2000;

struct Offline;

impl Fetcher for Offline {
    fn fetch(&self, remote: Remote) -> BoxFuture<'static, Result<Fetched, RemoteError>> {
        Box::pin(std::future::ready(NoRemotes.fetch(&remote)))
    }
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    if std::env::args().nth(1).as_deref() == Some(WORKER_ARGUMENT) {
        return Ok(worker_main());
    }
    let (first, second) = (repository("one")?, repository("two")?);
    let runtime = tokio::runtime::Runtime::new()?;
    for (name, renderer) in [("in process", Renderer::in_process as fn(_) -> _), ("isolated", Renderer::isolated)] {
        let renderer = renderer(Limits::default());
        for (case, files) in [("first render", &first), ("unchanged", &first), ("after an unrelated commit", &second)] {
            let micros = runtime.block_on(runtime.spawn(median_micros(renderer.clone(), files.clone())))??;
            println!("{name}, {case}: {micros:.1} µs");
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// One folder of eight small objects for each Application.
fn repository(readme: &str) -> Result<Snapshot, tiphys_snapshot::Error> {
    let object = |app, index| {
        format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: app-{app}-{index}\ndata:\n  size: small\n")
    };
    let folder = |app| (format!("apps/{app}/all.yaml"), (0..8).map(|index| object(app, index)).collect::<String>());
    MemoryTree::of((0..APPLICATIONS).map(folder).chain([("README.md".into(), readme.into())]))
}

async fn median_micros(renderer: Renderer, snapshot: Snapshot) -> Result<f64, tiphys_render::Error> {
    let mut times = Vec::new();
    for app in 0..APPLICATIONS {
        let source = Source { path: format!("apps/{app}"), ..Source::default() };
        let job = Job::new(source, Fetched { snapshot: snapshot.clone(), revision: String::new() });
        let started = Instant::now();
        renderer.render(job, Arc::new(Offline)).await?;
        times.push(started.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2].as_secs_f64() * 1e6)
}
