//! The runtime behind the blocking interface.

use std::sync::{LazyLock, mpsc};

use anyhow::{Result, anyhow};
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;

static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build());

/// Work that goes on until this is dropped.
pub(crate) struct Task(AbortHandle);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

pub(crate) fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Result<Task> {
    let runtime = RUNTIME.as_ref().map_err(|error| anyhow!("cannot start a runtime: {error}"))?;
    Ok(Task(runtime.spawn(work).abort_handle()))
}

/// Waits on a channel, because `Runtime::block_on` panics when the caller is itself async.
pub(crate) fn finish<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    let _task = spawn(async move { drop(sender.send(work.await)) })?;
    receiver.recv()?
}
