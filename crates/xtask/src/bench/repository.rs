//! Commits to one service at a time, in a large repository with a long history and in a small one.

use std::fs;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;

use super::relay::{Leads, Relay, address_in};
use super::stage::{Engine, Stage, timed};
use super::table::{Figures, Table, median};

const FILES_IN_A_FOLDER: usize = 25;
const FOLDERS_IN_A_FOLDER: usize = 40;

#[derive(clap::Args)]
pub struct Arguments {
    /// How many other files the large repository has
    #[arg(long, default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(1..))]
    files: u32,
    /// How many earlier commits it has, each with a tag
    #[arg(long, default_value_t = 10_000)]
    history: usize,
    /// How many commits to deliver
    #[arg(long, default_value_t = 200)]
    commits: usize,
    /// How many Applications
    #[arg(long, default_value_t = 240, value_parser = clap::value_parser!(u32).range(1..))]
    apps: u32,
}

pub fn run(binary: &Path, arguments: &Arguments) -> Result<Table> {
    let Arguments { files, history, commits, apps } = *arguments;
    let mut columns = Vec::new();
    for (head, files, history) in [("Large", files as usize, history), ("Small", 1, 0)] {
        eprintln!("{files} other files, {history} earlier commits");
        columns.push((head.into(), measure(binary, files, history, arguments)?));
    }
    let title = format!(
        "{commits} commits to {apps} Applications, with and without {files} files and {history} tagged commits"
    );
    Ok(Table { title, columns })
}

/// Text that differs in each file, and compresses about as well as manifests do.
fn other_file(number: usize, revision: usize) -> (String, String) {
    let (folder, mut random) = (number / FILES_IN_A_FOLDER, fastrand::Rng::with_seed(number as u64));
    let lines = (0..20).map(|line| format!("setting-{line}: value-{:08x}\n", random.u32(..)));
    let content = lines.chain([format!("revision: {revision}\n")]).collect();
    (format!("others/{}/{}/{number}.yaml", folder / FOLDERS_IN_A_FOLDER, folder % FOLDERS_IN_A_FOLDER), content)
}

fn measure(binary: &Path, files: usize, history: usize, arguments: &Arguments) -> Result<Figures> {
    let (mut stage, mut relay) = (Stage::new(binary, Engine::Tiphys, 1, arguments.apps as usize)?, Relay::new()?);
    let mut random = fastrand::Rng::with_seed(1);
    let edits = (1..=history).map(|revision| vec![other_file(random.usize(..files), revision)]);
    stage.history.commit([(0..files).map(|number| other_file(number, 0)).collect()].into_iter().chain(edits))?;
    let commits = stage.history.repository.git(&["rev-list", "main"])?;
    let tags = commits.lines().enumerate().map(|(age, commit)| format!("{commit} refs/tags/build-{age}\n"));
    stage.history.repository.write(".git/packed-refs", tags.collect::<String>())?;
    let (server, url) = (address_in(&stage.git.url)?, &mut stage.history.repository.url);
    *url = url.replace(&server.to_string(), &relay.open(Leads::To(server))?.to_string());
    stage.commit_edition()?;
    let fetched_kib = || relay.counts.bytes_to_clients.swap(0, Relaxed) as f64 / 1024.0;

    let mut figures = Figures::default();
    stage.start_engine()?;
    figures.add("First sync, s", timed(|| stage.create_applications(&[]).and_then(|()| stage.await_fleet()))?);
    stage.settle()?;
    figures.add("First sync, engine CPU s", stage.cpu_seconds());
    figures.add("First sync, KiB fetched", fetched_kib());
    figures.add("Cache folder after it, KiB", sizes(&stage.cache()).iter().sum::<f64>() / 1024.0);

    let (cpu, commits) = (stage.cpu_seconds(), arguments.commits);
    let seconds: Result<_> = (0..commits).map(|number| stage.time_commit(number % stage.services.len())).collect();
    figures.add("One commit, s", median(seconds?));
    figures.add("One commit, engine CPU s", (stage.cpu_seconds() - cpu) / commits as f64);
    figures.add("One commit, KiB fetched", fetched_kib() / commits as f64);
    let cached = sizes(&stage.cache());
    figures.add("Cache folder after all, KiB", cached.iter().sum::<f64>() / 1024.0);
    figures.add("Files in it", cached.len() as f64);
    figures.add("Peak memory, MiB", stage.peak.mib());
    Ok(figures)
}

/// Of each file below `path`.
fn sizes(path: &Path) -> Vec<f64> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().flat_map(|entry| sizes(&entry.path())).collect(),
        Err(_) => fs::metadata(path).iter().map(|file| file.len() as f64).collect(),
    }
}
