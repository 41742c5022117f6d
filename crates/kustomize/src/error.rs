//! Failures, and the places that they are pinned to.

use std::fmt;
use std::sync::Arc;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: Arc<str>,
    /// From 1; 0 when the whole file is meant.
    pub line: u32,
}

impl Place {
    pub(crate) fn new(file: &str, line: u32) -> Self {
        Self { file: file.into(), line }
    }

    pub(crate) fn on(&self, line: u32) -> Self {
        Self { file: self.file.clone(), line }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}", self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

/// Why a build was refused. No cause quotes a field's value, since it may be a Secret's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    pub file: Option<Arc<str>>,
    /// From 1; 0 when unknown.
    pub line: u32,
    pub cause: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), line) => write!(f, "{}: {}", Place { file: file.clone(), line }, self.cause),
            (None, 0) => f.write_str(&self.cause),
            (None, line) => write!(f, "line {line}: {}", self.cause),
        }
    }
}

impl Error {
    pub(crate) fn on_line(line: u32, cause: impl Into<String>) -> Self {
        Self { file: None, line, cause: cause.into() }
    }
}

impl From<String> for Error {
    fn from(cause: String) -> Self {
        Self::on_line(0, cause)
    }
}

impl From<&str> for Error {
    fn from(cause: &str) -> Self {
        Self::on_line(0, cause)
    }
}

impl From<tiphys_snapshot::Error> for Error {
    fn from(error: tiphys_snapshot::Error) -> Self {
        error.to_string().into()
    }
}

impl From<tiphys_yaml::Error> for Error {
    fn from(error: tiphys_yaml::Error) -> Self {
        Self::on_line(error.line as u32, error.cause)
    }
}

pub(crate) trait Context<T> {
    /// Supplies whichever of file and line the error still lacks. The innermost place wins.
    fn at(self, place: &Place) -> Result<T>;
    /// Says what was being handled. A line that has no file yet counts within that thing.
    fn within(self, what: impl FnOnce() -> String) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn at(self, place: &Place) -> Result<T> {
        self.map_err(|error| match error.into() {
            Error { file: None, line, cause } => {
                Error { file: Some(place.file.clone()), line: if line == 0 { place.line } else { line }, cause }
            }
            placed => placed,
        })
    }

    fn within(self, what: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|error| match error.into() {
            unplaced @ Error { file: None, .. } => format!("{}: {unplaced}", what()).into(),
            placed => placed,
        })
    }
}

/// Returns early with a formatted cause.
macro_rules! refuse {
    ($($cause:tt)*) => { return Err(format!($($cause)*).into()) };
}
pub(crate) use refuse;
