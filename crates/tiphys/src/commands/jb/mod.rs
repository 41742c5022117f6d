//! `tiphys jb`: jsonnet-bundler's commands, with its flags and files.

mod vendor;

use std::fs;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use tiphys_snapshot::{Snapshot, path};
use tiphys_tanka::bundler::{Dependency, JSONNETFILE, Jsonnetfile, LOCK_FILE, Resolver, Sums};

use super::user_remotes::UserRemotes;

#[derive(clap::Args)]
#[command(version = "0.6.0", display_name = "jb")]
pub struct Arguments {
    /// The folder for packages
    #[arg(long, value_name = "DIR", default_value = "vendor", global = true)]
    jsonnetpkg_home: String,
    /// Do not list what is fetched and removed
    #[arg(long, short, global = true)]
    quiet: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write an empty jsonnetfile.json
    Init,
    /// Install the locked packages, and add any that are given; the default
    Install(Additions),
    /// Move the given packages, or all, to the newest commit of their version
    Update { uris: Vec<String> },
}

#[derive(clap::Args, Default)]
struct Additions {
    /// host/owner/repo/folder@version, a Git URL, or a local folder
    uris: Vec<String>,
    /// Leave out the packages' own dependencies
    #[arg(long, short = '1')]
    single: bool,
    /// The short name to import the package by
    #[arg(long, value_name = "NAME")]
    legacy_name: Option<String>,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let files = Snapshot::disk();
    let command = arguments.command.unwrap_or(Command::Install(Additions::default()));
    if let Command::Init = command {
        ensure!(files.kind(JSONNETFILE)?.is_none(), "{JSONNETFILE} already exists");
        return save(JSONNETFILE, &Jsonnetfile::default(), None).map(|()| ExitCode::SUCCESS);
    }
    let written =
        Jsonnetfile::read(&files, JSONNETFILE)?.with_context(|| format!("no {JSONNETFILE} is here; run `jb init`"))?;
    let locked = Jsonnetfile::read(&files, LOCK_FILE)?;
    let (mut wanted, mut lock) = (written.clone(), locked.clone().unwrap_or_default());
    match command {
        Command::Install(additions) => add(additions, &files, &mut wanted, &mut lock)?,
        Command::Update { uris } if !uris.is_empty() => {
            for uri in uris {
                let package = Dependency::from_uri(&files, &uri)?.package();
                ensure!(
                    lock.find(&package).or(wanted.find(&package)).is_some(),
                    "{package} is not a package of this project"
                );
                lock.remove(&package);
            }
        }
        _ => lock = Jsonnetfile::default(),
    }
    let here = files.canonical("")?;
    let home = path::join(&here, &arguments.jsonnetpkg_home);
    let holds_project = files.canonical(&home).is_ok_and(|home| std::path::Path::new(&here).starts_with(home));
    ensure!(
        !holds_project,
        "--jsonnetpkg-home must not hold the project: every folder in it that is no package is removed"
    );
    // All is fetched and checked before vendor/ is touched.
    let resolver = Resolver { files: &files, remotes: &UserRemotes::new(), sums: &Sums::default() };
    let resolved = resolver.resolve(&here, &home, &wanted, &lock)?;
    vendor::install(&resolved, &|line| {
        if !arguments.quiet {
            eprintln!("{line}");
        }
    })?;
    resolved.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    save(JSONNETFILE, &wanted, Some(&written))?;
    save(LOCK_FILE, &resolved.lock(), locked.as_ref())?;
    Ok(ExitCode::SUCCESS)
}

fn add(additions: Additions, files: &Snapshot, wanted: &mut Jsonnetfile, lock: &mut Jsonnetfile) -> anyhow::Result<()> {
    ensure!(additions.legacy_name.is_none() || additions.uris.len() == 1, "--legacy-name is for exactly one package");
    for uri in &additions.uris {
        let name = additions.legacy_name.clone().unwrap_or_default();
        let mut added = Dependency { single: additions.single, name, ..Dependency::from_uri(files, uri)? };
        added.settle().map_err(|cause| anyhow::anyhow!("{uri}: {cause}"))?;
        let package = added.package();
        match wanted.find(&package).filter(|known| known.source == added.source && known.version == added.version) {
            Some(_) if !added.single && added.name.is_empty() => continue,
            Some(_) => {}
            None => lock.remove(&package),
        }
        wanted.remove(&package);
        wanted.dependencies.push(added);
    }
    Ok(())
}

/// A file that says the same as before keeps its layout.
fn save(name: &str, file: &Jsonnetfile, before: Option<&Jsonnetfile>) -> anyhow::Result<()> {
    let text = file.to_text();
    if before.is_some_and(|before| before.to_text() == text) {
        return Ok(());
    }
    fs::write(name, text).with_context(|| format!("cannot write {name}"))
}
