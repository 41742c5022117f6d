use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use tiphys_controller::{Engine, ReplicaOptions};
use tiphys_server::{Listener, Options, Security};
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::hub::{EngineFlags, HubFlags, block_on};

#[derive(clap::Args)]
pub struct Arguments {
    /// The address for webhooks, /healthz and /metrics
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
    #[command(flatten)]
    hub: HubFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let output = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_ansi(colour).with_target(false);
    // Only our own: the libraries' debug output can hold headers.
    tracing_subscriber::registry().with(output).with(Targets::new().with_target("tiphys", arguments.log_level)).init();
    block_on(serve(arguments))
}

async fn serve(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let security = match (arguments.tls_cert.zip(arguments.tls_key), arguments.insecure) {
        (Some((certificate, key)), _) => Security::Tls { certificate, key },
        (None, true) => Security::Plain,
        (None, false) => Security::ByAddress,
    };
    let address = arguments.listen;
    let listener = Listener::bind(address, security).await.with_context(|| format!("cannot listen on {address}"))?;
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
    let options = Options { webhook_bytes: usize::from(arguments.webhook_limit) << 20, has_tls: listener.has_tls() };
    let routes = tiphys_server::routes(engine.clone(), options);
    tokio::select! {
        ended = listener.serve(routes, engine.setups()) => ended?,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    engine.leave().await;
    Ok(ExitCode::SUCCESS)
}
