//! `tiphys cmp-server`: one plugin as a sidecar, with `argocd-cmp-server`'s flags and variables.

use std::path::PathBuf;
use std::process::ExitCode;

use tiphys_plugins::{Config, Limits, SOCKET_FOLDER, SOCKET_FOLDER_VARIABLE, Server};
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::hub::block_on;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder that holds plugin.yaml
    #[arg(long, value_name = "DIR", default_value = "/home/argocd/cmp-server/config")]
    config_dir_path: PathBuf,
    /// Where to listen, on NAME.sock or NAME-VERSION.sock
    #[arg(long, value_name = "DIR", default_value = SOCKET_FOLDER, env = SOCKET_FOLDER_VARIABLE)]
    socket_dir: PathBuf,
    /// Where repositories are unpacked [default: the temporary folder]
    #[arg(long, value_name = "DIR", env = "ARGOCD_CMP_WORKDIR")]
    work_dir: Option<PathBuf>,
    /// error, warn, info, debug or trace
    #[arg(long, value_name = "LEVEL", default_value = "info", env = "ARGOCD_CMP_SERVER_LOGLEVEL")]
    loglevel: Level,
    #[arg(long, value_name = "FORMAT", default_value = "json", env = "ARGOCD_CMP_SERVER_LOGFORMAT")]
    #[arg(value_parser = ["json", "text"])]
    logformat: String,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let output = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_ansi(false).with_target(false);
    let output = if arguments.logformat == "json" { output.json().flatten_event(true).boxed() } else { output.boxed() };
    tracing_subscriber::registry().with(output).with(Targets::new().with_target("tiphys", arguments.loglevel)).init();
    let tiphys_render::Limits { deadline, output, memory, .. } = Default::default();
    let server = Server {
        config: Config::read(&arguments.config_dir_path)?,
        work_folder: arguments.work_dir.unwrap_or_else(std::env::temp_dir),
        limits: Limits { deadline, output, repository: memory },
    };
    block_on(async move {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let listener = server.listen(&arguments.socket_dir)?;
        tracing::info!("serving the plugin {} in {}", server.config.name, arguments.socket_dir.display());
        // The socket stays: callers then wait for the plugin, and do not take its sources for plain folders.
        tokio::select! {
            _ = server.serve(listener) => {}
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        Ok(ExitCode::SUCCESS)
    })
}
