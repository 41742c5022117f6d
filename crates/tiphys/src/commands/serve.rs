use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use tiphys_controller::{Engine, ReplicaOptions};
use tiphys_server::{Listener, MetricOptions, Options, Security};
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::hub::{EngineFlags, HubFlags, block_on};

#[derive(clap::Args)]
pub struct Arguments {
    /// The address for the web UI, the API, webhooks, /healthz and /metrics
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// Serve plain HTTP on an address other than loopback
    #[arg(long, conflicts_with = "tls_cert")]
    insecure: bool,
    /// A PEM certificate chain [default: a self-signed one, off loopback]
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its PEM key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The body of one webhook
    #[arg(long, value_name = "MIB", default_value_t = 50)]
    webhook_limit: u16,
    /// Create the project `default`, which allows everything, if it is absent
    #[arg(long)]
    create_default_project: bool,
    /// This replica's name. A restart under the same name takes its clusters back at once [default: the host name]
    #[arg(long, value_name = "NAME")]
    replica: Option<String>,
    /// How long the other replicas wait for one that has stopped renewing its Lease
    #[arg(long, value_name = "SECONDS", default_value_t = 15, value_parser = clap::value_parser!(u32).range(1..=3600))]
    lease: u32,
    /// error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info", env = "TIPHYS_LOG")]
    log_level: Level,
    /// json writes one object on each line
    #[arg(long, value_name = "FORMAT", default_value = "text", env = "TIPHYS_LOG_FORMAT")]
    log_format: LogFormat,
    #[command(flatten)]
    metrics: MetricFlags,
    #[command(flatten)]
    hub: HubFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(clap::Args)]
struct MetricFlags {
    /// Serve /metrics on this address alone, in plain HTTP
    #[arg(long, value_name = "ADDRESS")]
    metrics_listen: Option<SocketAddr>,
    /// Labels of Applications, for argocd_app_labels
    #[arg(long, value_name = "KEYS", value_delimiter = ',')]
    metrics_application_labels: Vec<String>,
    /// Types of conditions, for argocd_app_condition
    #[arg(long, value_name = "TYPES", value_delimiter = ',')]
    metrics_application_conditions: Vec<String>,
    /// Labels of ApplicationSets, for argocd_appset_labels
    #[arg(long, value_name = "KEYS", value_delimiter = ',')]
    metrics_applicationset_labels: Vec<String>,
    /// Labels of cluster Secrets, for argocd_cluster_labels
    #[arg(long, value_name = "KEYS", value_delimiter = ',')]
    metrics_cluster_labels: Vec<String>,
}

impl From<MetricFlags> for MetricOptions {
    fn from(flags: MetricFlags) -> Self {
        Self {
            application_labels: flags.metrics_application_labels,
            application_conditions: flags.metrics_application_conditions,
            set_labels: flags.metrics_applicationset_labels,
            cluster_labels: flags.metrics_cluster_labels,
        }
    }
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let (format, output) = (arguments.log_format, tracing_subscriber::fmt::layer().with_writer(std::io::stderr));
    let output = match format {
        LogFormat::Text => output.with_ansi(colour).with_target(false).boxed(),
        LogFormat::Json => output.with_target(false).json().flatten_event(true).boxed(),
    };
    // Only our own: the libraries' debug output can hold headers.
    tracing_subscriber::registry().with(output).with(Targets::new().with_target("tiphys", arguments.log_level)).init();
    match block_on(serve(arguments)) {
        Err(error) if format == LogFormat::Json => {
            tracing::error!("{error:#}");
            Ok(ExitCode::FAILURE)
        }
        ended => ended,
    }
}

async fn listen(address: SocketAddr, security: Security) -> anyhow::Result<Listener> {
    Listener::bind(address, security).await.with_context(|| format!("cannot listen on {address}"))
}

async fn serve(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let security = match (arguments.tls_cert.zip(arguments.tls_key), arguments.insecure) {
        (Some((certificate, key)), _) => Security::Tls { certificate, key },
        (None, true) => Security::Plain,
        (None, false) => Security::ByAddress,
    };
    let listener = listen(arguments.listen, security).await?;
    let metrics_listener = match arguments.metrics.metrics_listen {
        Some(address) => Some(listen(address, Security::Plain).await?),
        None => None,
    };
    let namespace = &arguments.hub.namespace;
    let config = arguments.engine.config(namespace, arguments.hub.kubeconfig.clone())?;
    let hub = arguments.hub.client().await?;
    if arguments.create_default_project {
        super::install::create_default_project(hub.clone(), namespace).await?;
    }
    let name = match arguments.replica {
        Some(name) => name,
        None => hostname::get().context("cannot read the host name; pass --replica")?.to_string_lossy().into_owned(),
    };
    let replica = ReplicaOptions { name, lease: Duration::from_secs(arguments.lease.into()) };
    let engine = Engine::run(hub, config, replica).await?;
    tracing::info!("delivering the Applications of namespace {namespace}; listening on {}", listener.url()?);

    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let options = Options {
        webhook_bytes: usize::from(arguments.webhook_limit) << 20,
        has_tls: listener.has_tls(),
        has_metrics_address: metrics_listener.is_some(),
        metrics: arguments.metrics.into(),
    };
    let routes = tiphys_server::routes(engine.clone(), options);
    let metrics = async { Some(metrics_listener?.serve(routes.metrics, engine.setups()).await) };
    tokio::select! {
        ended = listener.serve(routes.main, engine.setups()) => ended?,
        Some(ended) = metrics => ended?,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    engine.leave().await;
    Ok(ExitCode::SUCCESS)
}
