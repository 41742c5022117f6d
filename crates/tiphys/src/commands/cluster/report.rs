//! `check` and `status`.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::ExitCode;

use serde_json::{Value, json};
use tiphys_bootstrap::key_of;
use tiphys_bootstrap::registration::{Id, Step};

use super::folder::{self, Folder};
use crate::commands::table::{self, printable};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Output {
    Text,
    Yaml,
    Json,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// The report's format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Output,
    #[command(flatten)]
    folder: folder::Arguments,
}

pub async fn check(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let Some(folder) = Folder::read_active(arguments.folder)? else { return Ok(ExitCode::SUCCESS) };
    let survey = folder.survey().await?;
    let concerned = || survey.findings.iter().filter(|finding| !matches!(finding.step, Step::Unconcerned));
    let resources: BTreeMap<&str, bool> =
        concerned().map(|finding| (finding.id.name(), matches!(finding.step, Step::Unchanged))).collect();
    let drifted: Vec<_> = resources.iter().filter(|(_, is_right)| !**is_right).map(|(name, _)| name).collect();
    let leftover: Vec<_> = concerned().filter(|it| matches!(it.step, Step::Delete)).map(|it| it.id.name()).collect();
    let report = json!({"ok": drifted.is_empty(), "drifted": drifted, "leftover": leftover, "resources": resources});
    let printed = match arguments.output {
        Output::Text => super::converge::print(&mut std::io::stdout(), &survey),
        format => print(&report, format),
    };
    // The verdict stands even if the reader has gone.
    Ok(if drifted.is_empty() { printed.map(|()| ExitCode::SUCCESS)? } else { ExitCode::FAILURE })
}

pub async fn status(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let Some(folder) = Folder::read_active(arguments.folder)? else { return Ok(ExitCode::SUCCESS) };
    let (mut exists, mut errors) = (BTreeMap::<Id, Option<bool>>::new(), Vec::new());
    for is_hub in [true, false].into_iter().filter(|is_hub| *is_hub || folder.config.is_on_openstack()) {
        let ids = || Id::WRITING.into_iter().filter(|id| id.is_on_hub() == is_hub);
        let look = async {
            let place = if is_hub { folder.hub().await? } else { folder.registered().await? };
            folder.existing(&place, ids()).await
        };
        let found = look.await.map_err(|error| errors.push(format!("{error:#}"))).ok();
        exists.extend(ids().filter(|id| folder.config.calls_for(*id)).map(|id| (id, found.as_ref().map(|_| false))));
        exists.extend(found.into_iter().flatten().map(|(id, _)| (id, Some(true))));
    }
    if arguments.output == Output::Text {
        let row = |(id, exists): (&Id, &Option<bool>)| {
            let word = exists.map_or("unknown", |exists| if exists { "yes" } else { "no" });
            [id.name().into(), key_of(&folder.address(*id)).to_string(), word.into()]
        };
        let mut out = std::io::stdout().lock();
        table::print(&mut out, ["ID", "OBJECT", "EXISTS"], exists.iter().map(row))?;
        errors.iter().try_for_each(|error| writeln!(out, "error: {}", printable(error)))?;
    } else {
        let resources: BTreeMap<_, _> = exists.iter().map(|(id, exists)| (id.name(), exists)).collect();
        let (kubeconfig, context) = folder.hub.named();
        let report = json!({
            "cluster": folder.config.name, "resources": resources, "errors": errors,
            "context": context, "kubeconfig": kubeconfig.map(|path| path.display().to_string()),
        });
        print(&report, arguments.output)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn print(report: &Value, format: Output) -> std::io::Result<()> {
    let text = if format == Output::Json { format!("{report:#}\n") } else { tiphys_yaml::to_string(report) };
    std::io::stdout().write_all(text.as_bytes())
}
