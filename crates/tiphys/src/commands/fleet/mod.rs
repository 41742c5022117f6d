//! `build`, `plan`, `diff` and `sync`: a whole fleet from a checkout, with no controller.

pub mod build;
pub mod live;
pub mod plan;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};
use tiphys_preview::live::Hub;
use tiphys_preview::{Finding, Options, Progress, Surveyor, clusters};
use tiphys_render::{Limits, Renderer};
use tiphys_source::{LocalPaths, Sources};

use super::plugin_flags::PluginFlags;
use super::render;

#[derive(clap::Args)]
#[command(next_help_heading = "Fleet")]
pub struct FleetFlags {
    /// Read a repository from a folder, whatever its revision; may be repeated. This checkout's remotes need none
    #[arg(long, value_name = "URL=DIR", value_parser = repository)]
    repo: Vec<(String, PathBuf)>,
    /// Fetch no repository or chart
    #[arg(long)]
    offline: bool,
    /// Where fetched repositories are kept [default: ~/.cache/tiphys]
    #[arg(long, value_name = "DIR", env = "TIPHYS_CACHE")]
    cache_dir: Option<PathBuf>,
    /// The Applications that one ApplicationSet may generate
    #[arg(long, value_name = "COUNT", default_value_t = tiphys_preview::MOST_SET_APPLICATIONS)]
    set_limit: usize,
    #[command(flatten, next_help_heading = "The path that renders the first Applications")]
    root: render::Arguments,
    #[command(flatten)]
    plugins: PluginFlags,
}

// For the commands that ask no cluster.
#[derive(clap::Args)]
pub struct ClusterFlags {
    /// The clusters, as `tiphys cluster list -o yaml` prints them
    #[arg(long, value_name = "FILE")]
    clusters: Option<PathBuf>,
}

enum Clusters {
    Described(ClusterFlags),
    Live(Arc<Hub>, Option<PathBuf>),
}

fn repository(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(url, folder)| !url.is_empty() && !folder.is_empty());
    parts.map(|(url, folder)| (url.into(), folder.into())).ok_or("write it as URL=DIR")
}

impl FleetFlags {
    /// The bar shows only on a terminal, and goes when it is dropped.
    fn surveyor(self, clusters: Clusters) -> anyhow::Result<(Arc<Surveyor>, Bar)> {
        let (clusters, hub, kubeconfig) = match clusters {
            Clusters::Live(hub, kubeconfig) => (None, Some(hub), kubeconfig),
            Clusters::Described(flags) => (flags.clusters.map(read_clusters).transpose()?, None, None),
        };
        let defaults = tiphys_source::Options::default();
        let cache = self.cache_dir.unwrap_or_else(|| defaults.cache.clone());
        let plugins = self.plugins.plugins(kubeconfig.into_iter().chain([cache.clone()]).collect())?;
        // Every render is held until the end anyway.
        let limits = Limits { cache: usize::MAX, ..self.root.limits() };
        let (control_namespace, bar) = (self.root.namespace.clone(), Bar::new("Rendering", 0));
        let surveyor = Surveyor::new(Options {
            root: render::job(self.root, "argocd")?,
            control_namespace,
            repositories: self.repo,
            offline: self.offline,
            clusters,
            hub,
            sources: Sources::new(tiphys_source::Options { cache, local_paths: LocalPaths::Any, ..defaults }),
            renderer: Renderer::in_process(limits).with_plugins(plugins),
            most_set_applications: self.set_limit,
            progress: Arc::new(Ticker(bar.0.clone())),
        });
        Ok((surveyor?, bar))
    }
}

fn read_clusters(file: PathBuf) -> anyhow::Result<Vec<clusters::Description>> {
    let name = file.to_string_lossy();
    let content = std::fs::read(&file).with_context(|| format!("cannot read {name}"))?;
    clusters::parse(&name, tiphys_snapshot::as_text(&name, &content)?)
}

struct Bar(ProgressBar);

impl Bar {
    fn new(doing: &'static str, count: usize) -> Self {
        let style = ProgressStyle::with_template("{msg} {bar:30} {pos}/{len} Applications");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(count as u64).with_style(style).with_message(doing);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

struct Ticker(ProgressBar);

impl Progress for Ticker {
    fn found(&self, count: usize) {
        self.0.inc_length(count as u64);
    }

    fn rendered(&self) {
        self.0.inc(1);
    }
}

fn report(findings: &[Finding]) {
    findings.iter().for_each(|finding| eprintln!("{finding}"));
}

/// With stacks that a render can use as they are, so that none has to map its own.
fn block_on<T: Send + 'static>(work: impl Future<Output = anyhow::Result<T>> + Send + 'static) -> anyhow::Result<T> {
    super::hub::block_on_stacks(tiphys_render::STACK + (8 << 20), work)
}
