//! The flags that lead to the hub, and the runtime for commands that talk to it.

use std::path::{Path, PathBuf};

use anyhow::Context;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use tiphys_cluster::{Client, ExecPolicy};
use tiphys_controller::{AddonOptions, Config};
use tiphys_plan::Pattern;
use tiphys_render::Renderer;
use tiphys_source::{LocalPaths, Options, Sources};

use super::plugin_flags::PluginFlags;
use super::render_limits::WorkerLimits;

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Hub")]
pub struct HubFlags {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's own account]
    #[arg(long, value_name = "FILE", global = true)]
    pub kubeconfig: Option<PathBuf>,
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
        let named =
            async { anyhow::Ok(kube::Config::from_custom_kubeconfig(self.read_kubeconfig()?, &options).await?) };
        let config = match named.await {
            Ok(config) => config,
            // A kubeconfig that was named and is broken must not quietly give way to another cluster.
            Err(error) if self.named() != (None, None) => return Err(error),
            Err(error) => kube::Config::incluster()
                .ok()
                .filter(|_| std::env::var_os("KUBECONFIG").is_none())
                .with_context(|| format!("cannot find the hub: {error}; set KUBECONFIG or pass --kubeconfig"))?,
        };
        Ok(Client::new(config))
    }

    pub fn read_kubeconfig(&self) -> anyhow::Result<Kubeconfig> {
        match &self.kubeconfig {
            Some(path) => read_kubeconfig(path),
            None => Kubeconfig::read().map_err(|error| unreadable("the kubeconfig", error)),
        }
    }

    /// The kubeconfig and the context, where flags give them.
    pub fn named(&self) -> (Option<&Path>, Option<&str>) {
        (self.kubeconfig.as_deref(), self.context.as_deref())
    }

    /// With these standing in for flags that were not given.
    pub fn or(self, kubeconfig: Option<PathBuf>, context: Option<String>) -> Self {
        Self { kubeconfig: self.kubeconfig.or(kubeconfig), context: self.context.or(context), ..self }
    }
}

pub fn read_kubeconfig(path: &Path) -> anyhow::Result<Kubeconfig> {
    Kubeconfig::read_from(path).map_err(|error| unreadable(&path.display().to_string(), error))
}

fn unreadable(file: &str, error: KubeconfigError) -> anyhow::Error {
    match error {
        // The parser's own message shows the lines around the fault, credentials and all.
        KubeconfigError::Parse(error) => {
            let line = error.location().map(|place| format!(":{}", place.line())).unwrap_or_default();
            anyhow::anyhow!("{file}{line}: this is not YAML, or not what a kubeconfig holds here")
        }
        other => anyhow::anyhow!("{other}"),
    }
}

// What the controller may reach. A rehearsal takes the same flags, so that it sees what `serve` would.
#[derive(clap::Args)]
#[command(next_help_heading = "Sources and clusters")]
pub struct EngineFlags {
    /// Other namespaces whose Applications are ours: names, globs or /regular expressions/
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',', value_parser = Pattern::for_namespaces)]
    application_namespaces: Vec<Pattern>,
    /// Namespaces whose SveltosClusters and Cluster API clusters are destinations for Applications and sets
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',', value_parser = Pattern::for_namespaces)]
    cluster_namespaces: Vec<Pattern>,
    /// Leave profiles, JsonnetSources and the status of SveltosClusters alone
    #[arg(long)]
    no_addons: bool,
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
    /// Parsed Git folders and unpacked charts that are kept in memory
    #[arg(long, value_name = "MIB", default_value_t = (Options::default().memory_bytes >> 20) as u32)]
    cache_memory: u32,
    /// One download, Git object or unpacked archive
    #[arg(long, value_name = "MIB", default_value_t = (Options::default().most_bytes >> 20) as u32)]
    download_limit: u32,
    /// Treat Git submodules as empty folders
    #[arg(long)]
    no_submodules: bool,
    /// The Applications that one ApplicationSet may generate
    #[arg(long, value_name = "COUNT", default_value_t = tiphys_preview::MOST_SET_APPLICATIONS)]
    set_limit: usize,
    #[command(flatten)]
    limits: WorkerLimits,
    #[command(flatten)]
    plugins: PluginFlags,
}

impl EngineFlags {
    /// `kubeconfig` is kept from plugins.
    pub fn config(self, namespace: &str, kubeconfig: Option<PathBuf>) -> anyhow::Result<Config> {
        let defaults = Options::default();
        let options = Options {
            cache: self.cache_dir.unwrap_or_else(|| defaults.cache.clone()),
            local_paths: LocalPaths::Under(self.allow_local_repo),
            submodules: !self.no_submodules,
            cache_bytes: u64::from(self.cache_size) << 20,
            memory_bytes: (self.cache_memory as usize) << 20,
            most_bytes: u64::from(self.download_limit) << 20,
            ..defaults
        };
        let plugins = self.plugins.plugins(kubeconfig.into_iter().chain([options.cache.clone()]).collect())?;
        Ok(Config {
            namespace: namespace.into(),
            application_namespaces: self.application_namespaces,
            most_set_applications: self.set_limit,
            addons: AddonOptions { disabled: self.no_addons, cluster_namespaces: self.cluster_namespaces },
            exec: ExecPolicy { allowed_commands: self.allow_exec },
            sources: Sources::new(options),
            renderer: Renderer::isolated(self.limits.limits()).with_plugins(plugins),
        })
    }
}

pub fn block_on<T: Send + 'static>(
    work: impl Future<Output = anyhow::Result<T>> + Send + 'static,
) -> anyhow::Result<T> {
    block_on_stacks(tiphys_controller::STACK_BYTES, work)
}

pub fn block_on_stacks<T: Send + 'static>(
    stack_bytes: usize,
    work: impl Future<Output = anyhow::Result<T>> + Send + 'static,
) -> anyhow::Result<T> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.enable_all().thread_stack_size(stack_bytes).build()?;
    let outcome = runtime.block_on(runtime.spawn(work));
    // A render or a credential command may still be blocking a thread.
    runtime.shutdown_background();
    outcome?
}
