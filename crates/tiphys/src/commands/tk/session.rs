//! The flags that all of `tk`'s commands take, and evaluation on several threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{io, thread};

use anyhow::{anyhow, ensure};
use tiphys_jsonnet::{Limits, ParseCache};
use tiphys_model::LabelSelector;
use tiphys_snapshot::Snapshot;
use tiphys_tanka::{Caches, Environment, Layout, Settings, Tanka, entry_files};

use crate::commands::render_jsonnet;
use crate::commands::user_remotes::UserRemotes;

/// Objects are walked by recursion. Only the part that is touched takes memory.
const STACK_BYTES: usize = 256 << 20;

#[derive(clap::Args)]
#[group(skip)]
#[command(mut_arg("jpath", |flag| flag.hide(true)))]
pub struct Flags {
    #[command(flatten)]
    inputs: render_jsonnet::Flags,
    /// Stack frames before recursion is an error; 0 for the default of 500
    #[arg(long, value_name = "FRAMES", default_value_t = 0, hide_default_value = true)]
    max_stack: usize,
    /// Memory before one evaluation is stopped
    #[arg(long, value_name = "MIB", default_value_t = Limits::default().memory >> 20)]
    max_memory: usize,
    /// Time before one evaluation is stopped
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::default().time.as_secs())]
    max_time: u64,
    /// disabled, fatal and error hide warnings
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    #[arg(value_parser = ["disabled", "fatal", "error", "warn", "info", "debug", "trace"])]
    log_level: String,
    #[arg(long, hide = true, value_parser = ["go"])]
    jsonnet_implementation: Option<String>,
}

pub struct Session {
    settings: Settings,
    parsed: ParseCache,
    remotes: UserRemotes,
    is_quiet: bool,
}

/// An environment, and where it is.
pub struct Listed {
    pub layout: Layout,
    pub environment: Environment,
}

impl Session {
    pub fn new(flags: &Flags) -> anyhow::Result<Self> {
        ensure!(flags.inputs.jpath.is_empty(), "--jpath is not supported: Tanka searches lib/ and vendor/");
        let stack_frames = if flags.max_stack == 0 { Limits::default().stack_frames } else { flags.max_stack };
        let (memory, time) = (flags.max_memory.saturating_mul(1 << 20), Duration::from_secs(flags.max_time));
        let settings = Settings {
            ext_vars: flags.inputs.ext_vars(),
            top_level_arguments: flags.inputs.top_level_arguments(),
            limits: Limits { stack_frames, memory, time },
            tracer: Some(|line| eprintln!("{line}")),
            ..Settings::default()
        };
        let is_quiet = matches!(flags.log_level.as_str(), "disabled" | "fatal" | "error");
        Ok(Self { settings, parsed: ParseCache::default(), remotes: UserRemotes::new(), is_quiet })
    }

    /// The results in the order of `items`, or every error. No more threads run than there are cores.
    pub fn each<I: Sync, T: Send>(
        &self,
        items: &[I],
        most_threads: usize,
        work: impl Fn(&Tanka, &I) -> anyhow::Result<T> + Sync,
    ) -> anyhow::Result<Vec<T>> {
        let next = AtomicUsize::new(0);
        let share = || {
            let (files, charts, kustomizations, sums) =
                (Snapshot::disk(), <_>::default(), <_>::default(), <_>::default());
            let caches = Caches { parsed: &self.parsed, charts: &charts, kustomizations: &kustomizations, sums: &sums };
            let tanka = Tanka::new(&files, &self.remotes, caches, &self.settings);
            let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let done: Vec<_> = taken.map_while(|at| Some((at, work(&tanka, items.get(at)?)))).collect();
            (done, tanka.take_notes().warnings)
        };
        let threads = most_threads.min(items.len()).min(thread::available_parallelism().map_or(1, usize::from)).max(1);
        let (done, warnings): (Vec<_>, Vec<_>) = thread::scope(|scope| {
            let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, share);
            let running = (0..threads).map(start).collect::<io::Result<Vec<_>>>()?;
            running
                .into_iter()
                .map(|one| one.join().map_err(|_| anyhow!("a fault in Tiphys")))
                .collect::<anyhow::Result<_>>()
        })?;
        let warnings: std::collections::BTreeSet<_> =
            warnings.into_iter().flatten().filter(|_| !self.is_quiet).collect();
        warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
        let mut done: Vec<_> = done.into_iter().flatten().collect();
        done.sort_by_key(|(at, _)| *at);
        let errors: Vec<_> =
            done.iter().filter_map(|(_, result)| Some(format!("{:#}", result.as_ref().err()?))).collect();
        ensure!(errors.is_empty(), errors.join("\n\n"));
        done.into_iter().map(|(_, result)| result).collect()
    }

    /// The environments of every `main.jsonnet` at or below `paths`.
    pub fn find(&self, paths: &[String], most_threads: usize) -> anyhow::Result<Vec<Listed>> {
        let files = Snapshot::disk();
        let mut layouts = Vec::new();
        for path in paths {
            for entry in entry_files(&files, path)? {
                layouts.push(Layout::find(&files, &entry)?);
            }
        }
        layouts.sort_by(|a, b| a.entry.cmp(&b.entry));
        layouts.dedup();
        let found = self.each(&layouts, most_threads, |tanka, layout| {
            let listed = |environment| Listed { layout: layout.clone(), environment };
            Ok(tanka.list(layout)?.into_iter().map(listed).collect::<Vec<_>>())
        })?;
        Ok(found.into_iter().flatten().collect())
    }
}

#[derive(clap::Args)]
pub struct Selection {
    /// Only environments whose labels match, written as for kubectl
    #[arg(long, short = 'l', default_value = "", hide_default_value = true)]
    selector: String,
}

impl Selection {
    pub fn test(&self) -> anyhow::Result<impl Fn(&Environment) -> bool + Sync + use<>> {
        let selector = LabelSelector::parse(&self.selector).map_err(|error| anyhow!("--selector: {error}"))?;
        Ok(move |environment: &Environment| selector.matches_by(|key| environment.metadata.labels.get(key)))
    }
}
