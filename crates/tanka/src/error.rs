use std::fmt::Display;

/// A message for the user, with the file and line where they are known.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    pub(crate) fn new(cause: impl Display) -> Self {
        Self(cause.to_string())
    }

    pub(crate) fn at(place: impl Display, cause: impl Display) -> Self {
        Self(format!("{place}: {cause}"))
    }
}

impl From<tiphys_snapshot::Error> for Error {
    fn from(error: tiphys_snapshot::Error) -> Self {
        Self::new(error)
    }
}
