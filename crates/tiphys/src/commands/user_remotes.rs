//! Remote bases and charts for commands that a user runs, fetched with that user's SSH keys.

use std::io;
use std::sync::LazyLock;
use std::time::Instant;

use tiphys_snapshot::{Fetched, Remote, RemoteError, Remotes};
use tiphys_source::{Access, LocalPaths, Options, Sources};
use tokio::runtime::{Builder, Runtime};

pub struct UserRemotes {
    /// Most renders fetch nothing, and so start no runtime.
    client: LazyLock<io::Result<(Runtime, Sources, Access)>>,
    started: Instant,
}

impl UserRemotes {
    pub fn new() -> Self {
        Self { client: LazyLock::new(client), started: Instant::now() }
    }
}

fn client() -> io::Result<(Runtime, Sources, Access)> {
    let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let sources = Sources::new(Options { local_paths: LocalPaths::Any, ..Options::default() });
    Ok((runtime, sources, std::env::home_dir().map(|home| Access::of_user(&home)).unwrap_or_default()))
}

impl Remotes for UserRemotes {
    fn fetch(&self, remote: &Remote) -> Result<Fetched, RemoteError> {
        let (runtime, sources, access) = self.client.as_ref().map_err(|error| RemoteError(error.to_string()))?;
        Ok(runtime.block_on(sources.fetch(remote, access, self.started))?)
    }
}
