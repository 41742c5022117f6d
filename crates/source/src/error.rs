use std::io;
use std::time::Duration;

use tiphys_snapshot::{RemoteError, archive};

/// A failed fetch. It holds no credentials.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot fetch {url}: {cause}")]
pub struct Error {
    pub url: String,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// The URL, the revision or a Secret has to be corrected.
    #[error("{0}")]
    Invalid(String),
    /// The server refused our credentials, or we refused the server's.
    #[error("{0}")]
    Denied(String),
    #[error("{0}")]
    NotFound(String),
    /// The network, the server or the disk failed.
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    Malformed(String),
    #[error("{what} is larger than the limit of {limit} bytes")]
    TooLarge { what: &'static str, limit: u64 },
    #[error("the server took too long to answer")]
    TimedOut,
    #[error("submodule {path} ({url}): {cause}")]
    Submodule { path: String, url: String, cause: Box<Cause> },
}

pub(crate) type Result<T, E = Cause> = std::result::Result<T, E>;

impl Cause {
    pub(crate) fn unavailable(error: impl std::error::Error) -> Self {
        Self::Unavailable(chain(&error))
    }

    pub(crate) fn malformed(error: impl std::error::Error) -> Self {
        Self::Malformed(chain(&error))
    }
}

/// An error with its causes, each once.
pub(crate) fn chain(error: &dyn std::error::Error) -> String {
    std::iter::successors(error.source(), |cause| cause.source()).fold(error.to_string(), |text, cause| {
        let cause = cause.to_string();
        if text.contains(&cause) { text } else { format!("{text}: {cause}") }
    })
}

/// What a server said, fit for one line of a message.
pub(crate) fn excerpt(words: &[u8]) -> String {
    let words = String::from_utf8_lossy(words);
    words.trim().chars().take(300).map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        error.downcast::<Self>().unwrap_or_else(Self::unavailable)
    }
}

impl From<gix::Error> for Cause {
    fn from(error: gix::Error) -> Self {
        Self::malformed(error)
    }
}

impl From<reqwest::Error> for Cause {
    fn from(error: reqwest::Error) -> Self {
        // A redirect's target often carries a signature.
        if error.is_timeout() { Self::TimedOut } else { Self::unavailable(error.without_url()) }
    }
}

impl From<russh::Error> for Cause {
    fn from(error: russh::Error) -> Self {
        Self::Unavailable(format!("SSH: {}", chain(&error)))
    }
}

impl From<tokio::task::JoinError> for Cause {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::unavailable(error)
    }
}

impl From<archive::Error> for Cause {
    fn from(error: archive::Error) -> Self {
        match error {
            archive::Error::TooLarge(limit) => Self::TooLarge { what: "the unpacked archive", limit },
            other => Self::malformed(other),
        }
    }
}

impl From<Error> for RemoteError {
    fn from(error: Error) -> Self {
        Self(error.to_string())
    }
}

pub(crate) async fn within<T>(limit: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(limit, work).await.unwrap_or(Err(Cause::TimedOut))
}

/// Runs work that reads the disk or takes long off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}
