//! Why a render failed.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use tiphys_snapshot::RemoteError;

/// A message ends up in an Application's status, which must stay small.
const LONGEST_MESSAGE: usize = 16 << 10;

/// A message for the user, with file, line and cause where they are known.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub struct Error {
    message: String,
    transient: bool,
}

impl Error {
    pub(crate) fn new(message: impl Display) -> Self {
        let mut message = message.to_string();
        if message.len() > LONGEST_MESSAGE {
            message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
            message.push_str(" [cut short]");
        }
        Self { message, transient: false }
    }

    /// `line` is 0 when unknown.
    pub(crate) fn at(file: &str, line: usize, cause: impl Display) -> Self {
        if line == 0 { Self::new(format!("{file}: {cause}")) } else { Self::new(format!("{file}:{line}: {cause}")) }
    }

    pub(crate) fn in_yaml(file: &str, error: &tiphys_yaml::Error) -> Self {
        Self::new(format!("{file}:{}:{}: {}", error.line, error.column, error.cause))
    }

    pub(crate) fn transient(self) -> Self {
        Self { transient: true, ..self }
    }

    /// Whether the same job may succeed soon: a fetch, the storage or the start of a worker failed, not the source.
    pub fn is_transient(&self) -> bool {
        self.transient
    }
}

impl From<tiphys_snapshot::Error> for Error {
    fn from(error: tiphys_snapshot::Error) -> Self {
        Self::new(error)
    }
}

impl From<RemoteError> for Error {
    fn from(error: RemoteError) -> Self {
        Self::new(error)
    }
}
