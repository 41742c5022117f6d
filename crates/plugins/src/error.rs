use std::fmt::Display;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A `plugin.yaml` or a flag is wrong.
    #[error("{0}")]
    Invalid(String),
    /// The plugin ran, and failed.
    #[error("{0}")]
    Failed(String),
    /// The plugin could not be asked, which says nothing about the source.
    #[error("{0}")]
    Unavailable(String),
    #[error("the plugin passed its time limit")]
    Deadline,
}

impl Error {
    pub(crate) fn unavailable(cause: impl Display) -> Self {
        Self::Unavailable(cause.to_string())
    }

    pub(crate) fn of_plugin(self, name: &str) -> Self {
        match self {
            Self::Failed(cause) => Self::Failed(format!("the plugin {name} failed: {cause}")),
            Self::Unavailable(cause) => Self::Unavailable(format!("the plugin {name} cannot be used: {cause}")),
            other => other,
        }
    }
}

/// Runs `work`, which waits for the disk, off the runtime's own threads.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(Error::unavailable)?
}
