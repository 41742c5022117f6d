//! What profiles have deployed, as their ClusterSummaries record it.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Context;
use jiff::tz::TimeZone;
use serde::Serialize;
use tiphys_addons::names::summaries_path;
use tiphys_addons::status::ClusterSummary;
use tiphys_model::Time;

use super::hub::{HubFlags, block_on};
use super::table;

const HEAD: [&str; 8] =
    ["CLUSTER", "RESOURCE TYPE", "NAMESPACE", "NAME", "VERSION", "TIME", "DEPLOYMENT TYPE", "PROFILES"];

#[derive(clap::Args)]
#[command(mut_arg("namespace", |it| it.default_value("").hide_default_value(true).help("Only the clusters in this namespace")))]
pub struct Arguments {
    /// Only the clusters of this name
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// Only this profile: ClusterProfile/NAME or Profile/NAME
    #[arg(long, value_name = "KIND/NAME", value_parser = profile)]
    profile: Option<String>,
    /// Only Helm charts
    #[arg(long, conflicts_with = "resources")]
    helm_charts: bool,
    /// Only objects that are not from a chart
    #[arg(long)]
    resources: bool,
    /// Print JSON in place of the table
    #[arg(short, long, value_name = "FORMAT", value_parser = ["json"])]
    output: Option<String>,
    #[command(flatten)]
    hub: HubFlags,
}

fn profile(text: &str) -> Result<String, &'static str> {
    let is_whole = matches!(text.split_once('/'), Some(("ClusterProfile" | "Profile", _)));
    is_whole.then(|| text.into()).ok_or("write ClusterProfile/NAME or Profile/NAME")
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    cluster: String,
    /// Charts come first.
    #[serde(skip)]
    is_resource: bool,
    resource_type: String,
    namespace: String,
    name: String,
    version: Option<String>,
    time: Time,
    profile: String,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    block_on(async move {
        let (hub, mut rows) = (arguments.hub.client().await?, Vec::<Row>::new());
        let each = |json: &str| {
            rows.extend(serde_json::from_str::<ClusterSummary>(json).into_iter().flat_map(|it| arguments.rows(it)))
        };
        let listed = tiphys_cluster::watch::list(&hub, &summaries_path(), "application/json", each).await;
        listed.context("cannot list ClusterSummaries; the hub needs the CRDs of `tiphys crds`")?;
        rows.sort();
        let mut out = std::io::stdout().lock();
        if arguments.output.is_some() {
            writeln!(out, "{}", serde_json::to_string_pretty(&rows)?)?;
            return Ok(ExitCode::SUCCESS);
        }
        let zone = TimeZone::system();
        let cells = rows.into_iter().map(|row| {
            let time = row.time.0.to_zoned(zone.clone()).strftime("%F %T %z %Z").to_string();
            let (version, place) = (row.version.unwrap_or_else(|| "N/A".into()), "Managed cluster".to_owned());
            [row.cluster, row.resource_type, row.namespace, row.name, version, time, place, row.profile]
        });
        table::print(&mut out, HEAD, cells)?;
        Ok(ExitCode::SUCCESS)
    })
}

impl Arguments {
    fn rows(&self, summary: ClusterSummary) -> Vec<Row> {
        let pair = summary.pair();
        let is_wanted = (self.hub.namespace.is_empty() || self.hub.namespace == pair.cluster.namespace)
            && self.cluster.as_ref().is_none_or(|name| *name == pair.cluster.name)
            && self.profile.as_ref().is_none_or(|profile| *profile == pair.profile.to_string());
        let Some(done) = summary.status.provisioned.filter(|_| is_wanted) else { return Vec::new() };
        let row = |resource_type, namespace, name, version: Option<String>| Row {
            cluster: pair.cluster.to_string(),
            is_resource: version.is_none(),
            time: done.time,
            profile: pair.profile.to_string(),
            resource_type,
            namespace,
            name,
            version,
        };
        let charts = done.charts.into_iter().filter(|_| !self.resources);
        let charts = charts.map(|it| row("helm chart".into(), it.namespace, it.release_name, Some(it.chart_version)));
        let resources = done.resources.into_iter().filter(|_| !self.helm_charts);
        charts
            .chain(resources.map(|it| row(format!("{}:{}", it.group, it.kind), it.namespace, it.name, None)))
            .collect()
    }
}
