//! Child processes and folders that cannot outlive this process.
//!
//! Each is guarded by a shell that reads a pipe which only we hold open. However we end, the pipe closes.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};

/// The shell becomes the program, and leaves behind a guard that kills their process group.
const RUN_GUARDED: &str = r#"exec 3<&0; (read -r _ <&3; kill -9 0) & exec "$@" </dev/null 3<&-"#;
/// The second try catches files that a server wrote while it was being killed.
const REMOVE_AFTERWARDS: &str = r#"read -r _; rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }"#;

fn guard(script: &str) -> Command {
    let mut shell = Command::new("sh");
    // Its own group keeps Ctrl-C from killing the guard before it has cleaned up.
    shell.args(["-c", script, "sh"]).stdin(Stdio::piped()).process_group(0);
    shell
}

/// Closes the guard's pipe and waits for the result.
fn release(child: &mut Child) {
    drop(child.stdin.take());
    drop(child.wait());
}

/// A running program, killed with its children on drop.
pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Starts the program with the arguments and environment of `command`, and appends its output to `log`.
    pub fn start(command: &Command, log: &Path) -> Result<Self> {
        let output = File::options().create(true).append(true).open(log)?;
        let mut shell = guard(RUN_GUARDED);
        shell.arg(command.get_program()).args(command.get_args()).stdout(output.try_clone()?).stderr(output);
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => shell.env(name, value),
                None => shell.env_remove(name),
            };
        }
        let child = shell.spawn().with_context(|| format!("cannot start {}", OsStr::display(command.get_program())))?;
        Ok(Self { child, log: log.to_owned() })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Signals the program, but not its children.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    /// How the program ended, if it has.
    pub fn exit_status(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.child.try_wait()?)
    }

    /// Fails with the end of the log if the program has ended.
    pub fn check_running(&mut self) -> Result<()> {
        match self.exit_status()? {
            Some(status) => bail!("the program ended ({status}); {} ends:\n{}", self.log.display(), self.log_tail()),
            None => Ok(()),
        }
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn log_tail(&self) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(30)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        release(&mut self.child);
    }
}

/// A temporary folder that is removed even when it lives in a `static`, which is never dropped.
pub struct Scratch {
    path: PathBuf,
    remover: Child,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        // Private, since it holds keys and tokens.
        let path =
            tempfile::Builder::new().prefix("tiphys-").permissions(PermissionsExt::from_mode(0o700)).tempdir()?.keep();
        let remover = guard(REMOVE_AFTERWARDS).arg(&path).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { path, remover })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a file in the folder, and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path.join(name);
        fs::write(&path, content).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        release(&mut self.remover);
    }
}

/// A loopback address for another process to listen on.
///
/// Ports come from below the range that the kernel gives to outgoing connections, so that none of those takes the port
/// before its server starts. The process id spreads test binaries that run side by side.
pub fn free_address() -> Result<SocketAddr> {
    const FIRST: u32 = 12_000;
    const COUNT: u32 = 20_000;
    static TRIED: AtomicU32 = AtomicU32::new(0);
    for _ in 0..COUNT {
        let offset = std::process::id().wrapping_mul(211).wrapping_add(TRIED.fetch_add(1, Ordering::Relaxed));
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, u16::try_from(FIRST + offset % COUNT)?));
        if TcpListener::bind(address).is_ok() {
            return Ok(address);
        }
    }
    bail!("no loopback port is free")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::eventually;

    #[test]
    fn dropping_a_process_kills_its_children_too() -> Result<()> {
        let scratch = Scratch::new()?;
        let mut command = Command::new("sh");
        command.args(["-c", "sleep 600 & echo $!; wait"]);
        let process = Process::start(&command, &scratch.path().join("log"))?;
        let sleeper = eventually("the child's id", || Ok(process.log().trim().parse::<u32>().ok()))?;
        let is_running = || -> Result<bool> {
            let state = Command::new("ps").args(["-o", "stat=", "-p", &sleeper.to_string()]).output()?.stdout;
            Ok(state.first().is_some_and(|letter| *letter != b'Z'))
        };
        assert!(is_running()?);
        drop(process);
        eventually("the child to die", || Ok((!is_running()?).then_some(())))
    }

    #[test]
    fn an_early_exit_is_reported_with_the_log() -> Result<()> {
        let scratch = Scratch::new()?;
        let mut command = Command::new("sh");
        command.args(["-c", "echo $WHY; exit 3"]).env("WHY", "no such flag");
        let mut process = Process::start(&command, &scratch.path().join("log"))?;
        let error = eventually("the exit", || Ok(process.check_running().err()))?;
        assert!(error.to_string().ends_with("no such flag"), "{error}");
        Ok(())
    }

    #[test]
    fn a_scratch_folder_goes_with_its_owner() -> Result<()> {
        let scratch = Scratch::new()?;
        let file = scratch.write("file", "text")?;
        drop(scratch);
        assert!(!file.parent().is_some_and(Path::exists));
        Ok(())
    }
}
