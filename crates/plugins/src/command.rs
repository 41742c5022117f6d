//! One command of a plugin, from start to end.

use std::io;
use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Child;

use crate::config::Command;
use crate::{Error, Result};

/// How much of the end of a failed command's standard error is quoted.
const QUOTED_BYTES: usize = 4096;

/// The process to start, in a group of its own and with no input.
pub(crate) fn prepare(command: &Command, folder: &Path) -> tokio::process::Command {
    let mut process = tokio::process::Command::new(&command.program);
    process.args(&command.arguments).current_dir(folder).process_group(0).kill_on_drop(true);
    process.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    process
}

/// Ends whatever a command started, when it is done or no longer waited for.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.0.map(|leader| kill_process_group(leader, Signal::KILL));
    }
}

/// The standard output of a command that succeeds. Dropping the future kills its process group.
pub(crate) async fn output(command: &Command, started: io::Result<Child>, most_bytes: usize) -> Result<String> {
    let Command { field, program, .. } = command;
    let mut child = started.map_err(|cause| Error::Unavailable(format!("{field}: cannot run {program}: {cause}")))?;
    let _group = Group(child.id().and_then(|id| Pid::from_raw(id.cast_signed())));
    let (stdout, stderr) =
        child.stdout.take().zip(child.stderr.take()).ok_or_else(|| Error::unavailable("no pipes"))?;
    let printed = async {
        let mut printed = Vec::new();
        stdout.take(most_bytes as u64 + 1).read_to_end(&mut printed).await.map_err(Error::unavailable)?;
        if printed.len() > most_bytes {
            return Err(Error::Failed(format!("{field} passed the output limit of {most_bytes} bytes")));
        }
        Ok(printed)
    };
    let ending = async { tokio::try_join!(tail(stderr), child.wait()).map_err(Error::unavailable) };
    let (printed, (complaint, status)) = tokio::try_join!(printed, ending)?;
    if !status.success() {
        let colon = if complaint.is_empty() { "" } else { ": " };
        return Err(Error::Failed(format!("{field} ended with {status}{colon}{complaint}")));
    }
    String::from_utf8(printed).map_err(|_| Error::Failed(format!("{field} printed text that is not UTF-8")))
}

async fn tail(mut stream: impl AsyncRead + Unpin) -> io::Result<String> {
    let mut kept = Vec::with_capacity(2 * QUOTED_BYTES);
    while stream.read_buf(&mut kept).await? > 0 {
        kept.drain(..kept.len().saturating_sub(QUOTED_BYTES));
    }
    Ok(String::from_utf8_lossy(&kept).trim().into())
}
