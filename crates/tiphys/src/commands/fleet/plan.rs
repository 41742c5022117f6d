//! `tiphys plan`: what the working tree changes across the fleet.

use std::io::Write;
use std::process::ExitCode;

use super::{ClusterFlags, Clusters, FleetFlags, block_on};
use crate::commands::exit_code;
use crate::commands::table::has_colour;

#[derive(clap::Args)]
#[group(id = "plan")]
pub struct Arguments {
    /// The branch, tag or commit to compare with
    #[arg(long, value_name = "REF")]
    base: String,
    /// The form of the report
    #[arg(long, short, value_enum, default_value = "text")]
    output: Format,
    /// The length of a Markdown report; the default fits a comment on GitHub
    #[arg(long, value_name = "BYTES", default_value_t = 65_000, value_parser = clap::value_parser!(u32).range(4000..))]
    markdown_limit: u32,
    /// Exit with 1 if there are differences
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    clusters: ClusterFlags,
    #[command(flatten)]
    fleet: FleetFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    block_on(async move {
        let (surveyor, bar) = arguments.fleet.surveyor(Clusters::Described(arguments.clusters))?;
        let report = surveyor.plan(&arguments.base).await?;
        drop(bar);
        let text = match arguments.output {
            Format::Text => report.text(has_colour()),
            Format::Markdown => report.markdown(arguments.markdown_limit as usize),
            Format::Json => serde_json::to_string_pretty(&report)? + "\n",
        };
        std::io::stdout().write_all(text.as_bytes())?;
        Ok(exit_code(!(report.has_errors() || (arguments.exit_code && report.has_differences()))))
    })
}
