//! `cluster list`: the hub's clusters, without their credentials.

use std::io::Write;
use std::process::ExitCode;

use tiphys_cluster::ExecPolicy;
use tiphys_preview::clusters::Description;
use tiphys_preview::live::Hub;

use crate::commands::hub::HubFlags;
use crate::commands::table::{self, printable};

#[derive(clap::Args)]
pub struct Arguments {
    /// yaml and json hold labels, versions and APIs, and are what --clusters reads
    #[arg(long, short, value_enum, default_value = "table")]
    output: Format,
    /// Let cluster Secrets run this credential command
    #[arg(long, value_name = "COMMAND")]
    allow_exec: Vec<String>,
    #[command(flatten)]
    hub: HubFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Yaml,
    Json,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let hub = Hub::new(arguments.hub.client().await?, ExecPolicy { allowed_commands: arguments.allow_exec });
    let mut clusters = Vec::new();
    for (cluster, fault) in hub.clusters(&arguments.hub.namespace).await? {
        if let Some(fault) = fault {
            eprintln!("unknown: the version and APIs of {}: {}", printable(&cluster.name), printable(&fault));
        }
        clusters.push(cluster);
    }
    let mut out = std::io::stdout();
    match arguments.output {
        Format::Table => {
            table::print(&mut out, ["NAME", "SERVER", "VERSION", "LABELS"], clusters.into_iter().map(row))?
        }
        Format::Yaml => write!(out, "{}", tiphys_yaml::to_string(&serde_json::to_value(clusters)?))?,
        Format::Json => writeln!(out, "{}", serde_json::to_string_pretty(&clusters)?)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn row(cluster: Description) -> [String; 4] {
    let labels = cluster.labels.iter().filter(|(name, _)| *name != tiphys_model::names::SECRET_TYPE_LABEL);
    let labels: Vec<_> = labels.map(|(name, value)| format!("{name}={value}")).collect();
    let version = if cluster.version.is_empty() { "unknown".into() } else { cluster.version };
    [cluster.name, cluster.server, version, labels.join(",")]
}
