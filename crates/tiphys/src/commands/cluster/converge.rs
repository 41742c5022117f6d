//! `plan` and `converge`.

use std::io::Write;
use std::process::ExitCode;

use tiphys_bootstrap::key_of;
use tiphys_bootstrap::registration::{Id, Step, cinder_namespace};
use tiphys_cluster::Mode;

use super::folder::{self, Finding, Folder, Survey};
use crate::commands::table;

#[derive(clap::Args)]
pub struct Arguments {
    /// The same as plan
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    folder: folder::Arguments,
}

pub async fn plan(arguments: folder::Arguments) -> anyhow::Result<ExitCode> {
    let Some(folder) = Folder::read_active(arguments)? else { return Ok(ExitCode::SUCCESS) };
    if !folder.kubeconfig.try_exists()? {
        println!("Registration is deferred until {} exists.", folder.kubeconfig.display());
        return Ok(ExitCode::SUCCESS);
    }
    print(&mut std::io::stdout(), &folder.survey().await?)?;
    Ok(ExitCode::SUCCESS)
}

pub async fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    if arguments.dry_run {
        return plan(arguments.folder).await;
    }
    let Some(folder) = Folder::read_active(arguments.folder)? else { return Ok(ExitCode::SUCCESS) };
    let survey = folder.survey().await?;
    // What the hub would refuse stops the run before anything has changed.
    for finding in survey.findings.iter().filter(|finding| finding.id.is_on_hub()) {
        write(&survey, finding, Mode::DryRun).await?;
    }
    // Leftovers go first, so that no Application outlives the Secret of its repository.
    for id in Id::DELETING {
        for finding in survey.findings.iter().filter(|it| it.id == id && matches!(it.step, Step::Delete)) {
            survey.home_of(id).delete(&finding.object).await?;
        }
    }
    for finding in &survey.findings {
        if !finding.id.is_on_hub() && matches!(finding.step, Step::Create(_)) {
            survey.home_of(finding.id).create_if_absent(&cinder_namespace()).await?;
        }
        write(&survey, finding, Mode::Real).await?;
    }
    print(&mut std::io::stdout(), &survey)?;
    Ok(ExitCode::SUCCESS)
}

async fn write(survey: &Survey, finding: &Finding, mode: Mode) -> anyhow::Result<()> {
    let home = survey.home_of(finding.id);
    match &finding.step {
        Step::Create(object) => home.create(object, mode).await.map(drop),
        Step::Update { patch, .. } => home.merge(patch, mode).await.map(drop),
        Step::Delete | Step::Unchanged | Step::Unconcerned => Ok(()),
    }
}

/// Names of fields, and never their values.
pub fn print(out: &mut impl Write, survey: &Survey) -> std::io::Result<()> {
    let row = |finding: &Finding| {
        let (action, detail) = match &finding.step {
            Step::Create(_) => ("create", String::new()),
            Step::Update { fields, .. } => ("update", fields.join(", ")),
            Step::Delete => ("delete", "no longer configured".into()),
            Step::Unchanged => ("none", String::new()),
            Step::Unconcerned => return None,
        };
        Some([finding.id.name().into(), key_of(&finding.object).to_string(), action.into(), detail])
    };
    table::print(out, ["ID", "OBJECT", "ACTION", "DETAIL"], survey.findings.iter().filter_map(row))
}
