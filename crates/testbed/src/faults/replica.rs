//! One `tiphys serve` under a fixed name and address, restarted as a kubelet would.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rustix::process::Signal;

use crate::{Cluster, Controller, Installation, eventually, free_address, usage};

pub struct Replica {
    pub name: String,
    pub address: SocketAddr,
    /// Each time that it ended unasked once it was ready, or failed to end cleanly when asked.
    pub failures: Mutex<Vec<String>>,
    installation: Installation,
    lease: String,
    log: PathBuf,
    running: Mutex<Option<Controller>>,
}

/// Anonymous resident memory, in MiB.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub own: f64,
    pub workers: f64,
}

impl Replica {
    pub fn new(binary: &Path, hub: &Cluster, name: String, lease: Duration, logs: &Path) -> Result<Self> {
        let mut installation = Installation::new(binary, hub, super::CONTROL)?;
        installation.kubeconfig = hub.kubeconfig_for(&name)?;
        Ok(Self {
            address: free_address()?,
            failures: Mutex::default(),
            lease: lease.as_secs().to_string(),
            log: logs.join(format!("{name}.log")),
            running: Mutex::default(),
            installation,
            name,
        })
    }

    /// Returns once it is ready. It may give up while the hub is away, and is then started again.
    pub fn start(&self) -> Result<()> {
        let arguments = ["--replica", &self.name, "--lease", &self.lease, "--create-default-project"];
        let launch = || self.installation.launch(self.address, &arguments, &self.log);
        let mut controller = launch()?;
        let ready = eventually(&format!("{} to be ready", self.name), || {
            if controller.process.exit_status()?.is_some() {
                controller = launch()?;
            }
            Ok(controller.is_ready().then_some(()))
        });
        ready.with_context(|| controller.process.log_tail())?;
        *self.running.lock() = Some(controller);
        Ok(())
    }

    /// Starts it again if it has ended by itself.
    pub fn tend(&self) -> Result<()> {
        let ended = self.running.lock().as_mut().and_then(|controller| controller.process.check_running().err());
        let Some(error) = ended else { return Ok(()) };
        self.failures.lock().push(format!("{}: {error}", self.name));
        self.kill();
        self.start()
    }

    pub fn kill(&self) {
        drop(self.running.lock().take());
    }

    pub fn terminate(&self) -> Result<()> {
        let mut controller = self.running.lock().take().context("the replica is not running")?;
        controller.process.signal(Signal::TERM)?;
        match eventually("the end", || controller.process.exit_status()) {
            Ok(status) if status.success() => {}
            other => self.failures.lock().push(format!("{} met SIGTERM with {other:?}", self.name)),
        }
        Ok(())
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        self.running.lock().as_ref().context("the replica is not running")?.process.signal(signal)
    }

    /// `None` while it is down.
    pub fn memory(&self) -> Option<Memory> {
        let id = self.running.lock().as_ref()?.process.id();
        let own = usage::own_memory_mib(id);
        Some(Memory { own, workers: (usage::memory_mib(&[id]) - own).max(0.0) })
    }
}
