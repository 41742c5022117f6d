//! `tk export`: which environments, and their files.

use std::path::PathBuf;

use anyhow::{bail, ensure};
use tiphys_snapshot::Snapshot;
use tiphys_tanka::{FileNames, Layout, Targets};

use super::output::{Exported, Merge, Output};
use super::session::{Flags, Selection, Session};
use super::{Choice, yaml};

#[derive(clap::Args)]
pub struct Arguments {
    /// The output folder
    folder: PathBuf,
    /// An environment; with --recursive, folders to search
    #[arg(required = true)]
    paths: Vec<String>,
    /// A Go template for each file's name, with Sprig and `env`; a / in its own text makes a folder
    #[arg(long, value_name = "TEMPLATE", default_value = FileNames::DEFAULT_FORMAT)]
    format: String,
    /// The files' ending
    #[arg(long, default_value = "yaml")]
    extension: String,
    /// Export every environment below the paths; --name is then exact
    #[arg(long, short)]
    recursive: bool,
    /// Environments at a time, at most one a core
    #[arg(long, short, value_name = "COUNT", default_value_t = 8)]
    parallel: usize,
    /// Allows a folder that is not empty
    #[arg(long, value_name = "STRATEGY")]
    merge_strategy: Option<Merge>,
    /// Remove the files of this entry file, which is gone; may be repeated
    #[arg(long, value_name = "FILE")]
    merge_deleted_envs: Vec<String>,
    /// Do not write manifest.json
    #[arg(long)]
    skip_manifest: bool,
    #[arg(long, hide = true, conflicts_with = "merge_strategy")]
    merge: bool,
    // These three only tune Tanka's speed.
    #[arg(long, short, hide = true)]
    cache_path: Option<String>,
    #[arg(long, short = 'e', hide = true)]
    cache_envs: Vec<String>,
    #[arg(long, hide = true)]
    mem_ballast_size_bytes: Option<u64>,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let merge = arguments.merge_strategy.or(arguments.merge.then_some(Merge::FailOnConflicts));
    let output = Output::open(&arguments.folder, merge)?;
    let (names, targets) =
        (FileNames::parse(&arguments.format, &arguments.extension)?, Targets::parse(&arguments.choice.target)?);
    let (session, is_selected) = (Session::new(&arguments.flags)?, arguments.selection.test()?);
    let (name, threads) =
        (&arguments.choice.name, if arguments.parallel == 0 { usize::MAX } else { arguments.parallel });
    let wanted = match &arguments.paths[..] {
        paths if arguments.recursive => (session.find(paths, threads)?.into_iter())
            .filter(|one| is_selected(&one.environment) && (name.is_empty() || one.environment.metadata.name == *name))
            .map(|one| (one.layout, one.environment.metadata.name))
            .collect(),
        [path] => vec![(Layout::find(&Snapshot::disk(), path)?, name.clone())],
        _ => bail!("several paths need --recursive"),
    };
    ensure!(name.is_empty() || !wanted.is_empty(), "no environment is named {name}");
    // Everything is rendered before anything is replaced, so a broken environment leaves the last export whole.
    let exported = session.each(&wanted, threads, |tanka, (layout, name)| {
        let mut loaded = tanka.load(layout, name)?;
        if !is_selected(&loaded.environment) {
            return Ok(None);
        }
        let objects = loaded.objects(&targets)?;
        let staged = objects.iter().map(|object| output.stage(&yaml(object))).collect::<anyhow::Result<Vec<_>>>()?;
        let files = names.of(&loaded.environment, &objects)?.into_iter().zip(staged).collect();
        Ok(Some(Exported { entry: loaded.environment.metadata.namespace, files }))
    })?;
    let exported: Vec<_> = exported.into_iter().flatten().collect();
    output.write(&exported, &arguments.merge_deleted_envs, !arguments.skip_manifest)
}
