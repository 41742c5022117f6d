//! A worker as its parent holds it.

use std::io::{self, BufReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::Signal;
use serde::Serialize;

use super::WORKER_ARGUMENT;
use super::protocol::{self, Report};
use crate::Limits;
use crate::outcome::Stop;

/// Dropping it ends the process.
pub(super) struct Worker {
    child: Child,
    socket: BufReader<UnixStream>,
    most_bytes: usize,
}

pub(crate) fn this_program() -> PathBuf {
    // This name still leads to the running program after an upgrade has replaced its file.
    let running = Path::new("/proc/self/exe");
    if running.exists() { running.into() } else { std::env::current_exe().unwrap_or_default() }
}

impl Worker {
    pub fn start(program: &Path, limits: &Limits) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(Duration::from_millis(200)))?;
        ours.set_write_timeout(Some(limits.deadline.max(Duration::from_secs(1))))?;
        // What a worker prints could quote a Secret, so it goes nowhere.
        let child = (Command::new(program).arg0("tiphys").arg(WORKER_ARGUMENT).env_clear())
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let worker = Self { child, socket: BufReader::new(ours), most_bytes: limits.memory };
        worker.send(limits)?;
        Ok(worker)
    }

    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        protocol::send(self.socket.get_ref(), message)
    }

    /// Waits for the next report for as long as `is_wanted` holds.
    pub fn receive(&mut self, is_wanted: impl Fn() -> bool) -> io::Result<Report> {
        protocol::receive(Patient { socket: &mut self.socket, is_wanted }, self.most_bytes)
    }

    /// Ends a worker whose conversation broke off with `error`, and says why it did.
    pub fn explain(mut self, error: &io::Error) -> Stop {
        if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) {
            return Stop::Deadline;
        }
        // A process that has closed its socket has its status already, and this signal does not change it.
        let _ = self.child.kill();
        let from_outside = [Signal::KILL, Signal::TERM, Signal::INT].map(|signal| Some(signal.as_raw()));
        match self.child.wait() {
            Ok(status) if !from_outside.contains(&status.signal()) => Stop::Crashed(status.to_string()),
            _ => Stop::Killed,
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Reads on through the socket's timeouts.
struct Patient<'a, F> {
    socket: &'a mut BufReader<UnixStream>,
    is_wanted: F,
}

impl<F: Fn() -> bool> Read for Patient<'_, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while (self.is_wanted)() {
            match self.socket.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                result => return result,
            }
        }
        Err(io::ErrorKind::TimedOut.into())
    }
}
