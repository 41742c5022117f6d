//! `tiphys diff` and `tiphys sync`: the fleet against its clusters, once.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::ensure;
use tiphys_cluster::ExecPolicy;
use tiphys_model::names::condition;
use tiphys_preview::Level;
use tiphys_preview::live::{Event, Hub, Session};

use super::{Bar, Clusters, FleetFlags, block_on, report};
use crate::commands::app::unified;
use crate::commands::exit_code;
use crate::commands::hub::HubFlags;
use crate::commands::table::{has_colour, printable};

#[derive(clap::Args)]
struct LiveFlags {
    /// The kubeconfig file [default: $KUBECONFIG or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context, which is the hub
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// Let cluster Secrets run this credential command
    #[arg(long, value_name = "COMMAND")]
    allow_exec: Vec<String>,
    #[command(flatten)]
    fleet: FleetFlags,
}

#[derive(clap::Args)]
pub struct Diff {
    /// Exit with 1 if there are differences
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    live: LiveFlags,
}

#[derive(clap::Args)]
pub struct Sync {
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Delete objects that have left the source
    #[arg(long)]
    prune: bool,
    /// After an error, sync the rest and exit with 1
    #[arg(long)]
    keep_going: bool,
    /// Give up after this long, as in 90s or 10m; 0 waits for good
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = tiphys_model::parse_duration)]
    timeout: Duration,
    #[command(flatten)]
    live: LiveFlags,
}

/// What a look at the clusters has shown.
struct Look {
    session: Session,
    /// The Applications that a sync would change.
    differing: BTreeSet<String>,
    /// Those that could not be compared.
    broken: BTreeSet<String>,
    has_errors: bool,
    is_whole: bool,
}

/// Prints every difference.
async fn look(flags: LiveFlags, prunes: bool) -> anyhow::Result<Look> {
    let client = HubFlags::default().or(flags.kubeconfig.clone(), flags.context).client().await?;
    let hub = Hub::new(client, ExecPolicy { allowed_commands: flags.allow_exec });
    let (surveyor, bar) = flags.fleet.surveyor(Clusters::Live(hub, flags.kubeconfig))?;
    let fleet = surveyor.fleet().await?;
    bar.0.set_message("Comparing");
    let session = Session::open(&surveyor, &fleet).await?;
    let rehearsals = session.rehearse().await;
    drop(bar);

    let (mut differing, mut broken, colour) = (BTreeSet::new(), BTreeSet::new(), has_colour());
    for (name, rehearsal) in rehearsals {
        for mut change in rehearsal.changes {
            if prunes || !change.desired.is_null() {
                differing.insert(name.clone());
            } else {
                change.outcome = "stays, without --prune".into();
            }
            write!(std::io::stdout(), "{}", unified(&name, &change, colour))?;
        }
        // The fleet's own findings hold the warnings and the rest.
        for fault in rehearsal.conditions.iter().filter(|it| it.is_error() && it.kind != condition::SYNC_ERROR) {
            eprintln!("error: {name}: {}", printable(&fault.message));
            broken.insert(name.clone());
        }
    }
    report(&session.findings);
    eprintln!("Applications that a sync would change: {} of {}.", differing.len(), fleet.applications());
    let has_errors = !broken.is_empty() || session.findings.iter().any(|finding| finding.level == Level::Error);
    Ok(Look { session, differing, broken, has_errors, is_whole: fleet.is_whole() })
}

pub fn diff(arguments: Diff) -> anyhow::Result<ExitCode> {
    let seen = block_on(look(arguments.live, true))?;
    Ok(exit_code(!(seen.has_errors || (arguments.exit_code && !seen.differing.is_empty()))))
}

pub fn sync(Sync { yes, prune, keep_going, timeout, live }: Sync) -> anyhow::Result<ExitCode> {
    block_on(async move {
        let Look { session, differing, broken, has_errors, is_whole } = look(live, prune).await?;
        ensure!(keep_going || !has_errors, "nothing was changed; to sync the rest, pass --keep-going");
        ensure!(
            !prune || (is_whole && !has_errors),
            "nothing was changed: --prune needs the whole fleet, since an object may have moved to a part that is not known"
        );
        if differing.is_empty() {
            return Ok(exit_code(!has_errors));
        }
        ensure!(yes || tokio::task::spawn_blocking(confirm).await??, "nothing was changed; answer yes, or pass --yes");

        let (bar, mut success) = (Bar::new("Syncing", differing.len()), !has_errors);
        let tell = |name: &str, event| {
            bar.0.inc(u64::from(!matches!(event, Event::Progress(_))));
            success &= !matches!(event, Event::Failed(_));
            bar.0.suspend(|| match event {
                Event::Progress(doing) => eprintln!("{name}: {}", printable(&doing)),
                Event::Succeeded => eprintln!("{name}: synced"),
                Event::Failed(why) => eprintln!("error: {name}: {}", printable(&why)),
            });
        };
        let patience = if timeout.is_zero() { Duration::MAX } else { timeout };
        session.sync(&differing, &broken, prune, patience, tell).await?;
        Ok(exit_code(success))
    })
}

fn confirm() -> std::io::Result<bool> {
    eprint!("Sync them? [y/N] ");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
