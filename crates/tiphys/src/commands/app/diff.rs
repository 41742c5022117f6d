//! `diff`: the controller's own comparison, run here and read-only.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Context;
use futures::StreamExt;
use serde_json::Value;
use similar::TextDiff;
use tiphys_controller::{Change, Engine};

use super::exit_code;
use super::store::Store;
use crate::commands::hub::EngineFlags;
use crate::commands::table::{has_colour, printable};

const AT_ONCE: usize = 32;

#[derive(clap::Args)]
pub struct Arguments {
    /// NAME, or NAMESPACE/NAME
    #[arg(required_unless_present = "all", conflicts_with = "all")]
    names: Vec<String>,
    /// Every Application, and each setting in use that Tiphys does not support
    #[arg(long)]
    all: bool,
    /// Exit with 1 if there are differences
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    engine: EngineFlags,
}

pub async fn run(store: Store, arguments: Arguments) -> anyhow::Result<ExitCode> {
    let engine = Engine::observe(store.hub, arguments.engine.config(&store.namespace, None)?).await?;
    let names = if arguments.all { engine.application_names() } else { arguments.names };
    let colour = has_colour();
    let (mut differing, mut failed) = (0, 0);
    let rehearsals: Vec<_> = names.iter().map(|name| engine.rehearse(name)).collect();
    let mut rehearsals = futures::stream::iter(rehearsals).buffered(AT_ONCE);
    for name in &names {
        let rehearsal = rehearsals.next().await.flatten().with_context(|| format!("there is no Application {name}"))?;
        for change in &rehearsal.changes {
            write!(std::io::stdout(), "{}", unified(name, change, colour))?;
        }
        for condition in &rehearsal.conditions {
            eprintln!("{name}: {}: {}", condition.kind, printable(&condition.message));
        }
        differing += usize::from(!rehearsal.changes.is_empty());
        failed += usize::from(rehearsal.conditions.iter().any(|condition| condition.is_error()));
    }
    if arguments.all {
        for setting in engine.unsupported_settings() {
            writeln!(std::io::stdout(), "unsupported: {}", printable(&setting))?;
        }
        eprintln!("{} Applications: {differing} would change, {failed} could not be compared", names.len());
    }
    Ok(exit_code(failed == 0 && !(arguments.exit_code && differing > 0)))
}

pub fn unified(application: &str, change: &Change, colour: bool) -> String {
    let yaml = |object: &Value| if object.is_null() { String::new() } else { tiphys_yaml::to_string(object) };
    let (live, desired) = (yaml(&change.live), yaml(&change.desired));
    let body = TextDiff::configure()
        .timeout(std::time::Duration::from_secs(2))
        .diff_lines(&live, &desired)
        .unified_diff()
        .to_string();
    let head = format!("=== {application}: {} ({})", change.key, change.outcome);
    let lines = std::iter::once(head.as_str()).chain(body.lines()).map(|line| {
        let code = [('=', 1), ('-', 31), ('+', 32), ('@', 36)]
            .into_iter()
            .find(|(first, _)| colour && line.starts_with(*first));
        code.map_or_else(
            || format!("{}\n", printable(line)),
            |(_, code)| format!("\x1b[{code}m{}\x1b[0m\n", printable(line)),
        )
    });
    lines.collect()
}
