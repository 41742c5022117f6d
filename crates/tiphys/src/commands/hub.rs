//! The flags that lead to the hub, and the runtime for commands that talk to it.

use std::path::PathBuf;

use anyhow::Context;
use kube::config::{KubeConfigOptions, Kubeconfig};
use tiphys_cluster::{Client, ExecPolicy};
use tiphys_controller::Config;
use tiphys_plan::Pattern;
use tiphys_render::Renderer;
use tiphys_source::{LocalPaths, Options, Sources};

use super::render_limits::WorkerLimits;

#[derive(clap::Args)]
#[command(next_help_heading = "Hub")]
pub struct HubFlags {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's own account]
    #[arg(long, value_name = "FILE", global = true)]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context
    #[arg(long, value_name = "NAME", global = true)]
    context: Option<String>,
    /// The control namespace: settings, projects, Secrets and Applications
    #[arg(short, long, default_value = "argocd", global = true)]
    pub namespace: String,
}

impl HubFlags {
    pub async fn client(&self) -> anyhow::Result<Client> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let config = match (&self.kubeconfig, &self.context) {
            (Some(path), _) => kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?,
            (None, Some(_)) => kube::Config::from_kubeconfig(&options).await?,
            (None, None) => match kube::Config::from_kubeconfig(&options).await {
                Ok(config) => config,
                // A kubeconfig that was named and is broken must not quietly give way to another cluster.
                Err(error) => kube::Config::incluster()
                    .ok()
                    .filter(|_| std::env::var_os("KUBECONFIG").is_none())
                    .with_context(|| format!("cannot find the hub: {error}; set KUBECONFIG or pass --kubeconfig"))?,
            },
        };
        Ok(Client::new(config))
    }
}

/// What the controller may reach. A rehearsal takes the same flags, so that it sees what `serve` would.
#[derive(clap::Args)]
#[command(next_help_heading = "Sources and clusters")]
pub struct EngineFlags {
    /// Other namespaces whose Applications are ours: names, globs or /regular expressions/
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',', value_parser = Pattern::for_namespaces)]
    application_namespaces: Vec<Pattern>,
    /// Let Applications read local Git repositories under this folder
    #[arg(long, value_name = "DIR")]
    allow_local_repo: Vec<PathBuf>,
    /// Let cluster Secrets run this credential command
    #[arg(long, value_name = "COMMAND")]
    allow_exec: Vec<String>,
    /// Where fetched repositories are kept; it may be deleted at any moment [default: ~/.cache/tiphys]
    #[arg(long, value_name = "DIR", env = "TIPHYS_CACHE")]
    cache_dir: Option<PathBuf>,
    /// The size of that folder
    #[arg(long, value_name = "MIB", default_value_t = (Options::default().cache_bytes >> 20) as u32)]
    cache_size: u32,
    /// One download, Git object or unpacked archive
    #[arg(long, value_name = "MIB", default_value_t = (Options::default().most_bytes >> 20) as u32)]
    download_limit: u32,
    /// Treat Git submodules as empty folders
    #[arg(long)]
    no_submodules: bool,
    #[command(flatten)]
    limits: WorkerLimits,
}

impl EngineFlags {
    pub fn config(self, namespace: &str) -> Config {
        let defaults = Options::default();
        let options = Options {
            cache: self.cache_dir.unwrap_or_else(|| defaults.cache.clone()),
            local_paths: LocalPaths::Under(self.allow_local_repo),
            submodules: !self.no_submodules,
            cache_bytes: u64::from(self.cache_size) << 20,
            most_bytes: u64::from(self.download_limit) << 20,
            ..defaults
        };
        Config {
            namespace: namespace.into(),
            application_namespaces: self.application_namespaces,
            exec: ExecPolicy { allowed_commands: self.allow_exec },
            sources: Sources::new(options),
            renderer: Renderer::isolated(self.limits.limits()),
        }
    }
}

pub fn block_on<T: Send + 'static>(
    work: impl Future<Output = anyhow::Result<T>> + Send + 'static,
) -> anyhow::Result<T> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.enable_all().thread_stack_size(tiphys_controller::STACK_BYTES).build()?;
    let outcome = runtime.block_on(runtime.spawn(work));
    // A render or a credential command may still be blocking a thread.
    runtime.shutdown_background();
    outcome?
}
