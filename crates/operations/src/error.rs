use tiphys_controller::{Cause, Problem};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation was not done. The kinds are those that Argo CD's clients tell apart.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Denied(String),
    #[error("{0}")]
    NotFound(String),
    /// The request must change.
    #[error("{0}")]
    Invalid(String),
    /// The state of things must change.
    #[error("{0}")]
    Precondition(String),
    /// Someone else has changed it meanwhile.
    #[error("{0}")]
    Conflict(String),
    #[error("{0} is not supported")]
    Unsupported(String),
    /// A cluster or a repository has not answered as it should.
    #[error("{0}")]
    Unavailable(String),
}

impl Error {
    /// Says neither whether the thing exists nor where it belongs.
    pub(crate) fn hidden() -> Self {
        Self::Denied("permission denied".into())
    }

    pub(crate) fn missing(plural: &str, name: &str) -> Self {
        Self::NotFound(format!("{plural}.argoproj.io {name:?} not found"))
    }

    pub(crate) fn invalid(cause: impl ToString) -> Self {
        Self::Invalid(cause.to_string())
    }

    pub(crate) fn differs(what: &str) -> Self {
        Self::Invalid(format!("existing {what} spec is different, use upsert flag to force update"))
    }
}

impl From<tiphys_access::Denied> for Error {
    fn from(denied: tiphys_access::Denied) -> Self {
        Self::Denied(denied.to_string())
    }
}

impl From<tiphys_cluster::Error> for Error {
    fn from(error: tiphys_cluster::Error) -> Self {
        let kind = match &error {
            _ if error.is_not_found() => Self::NotFound,
            _ if error.is_conflict() => Self::Conflict,
            _ if error.is_invalid() || error.code() == Some(415) => Self::Invalid,
            _ if error.code() == Some(403) => Self::Denied,
            tiphys_cluster::Error::Refused(_) => Self::Precondition,
            _ => Self::Unavailable,
        };
        kind(error.to_string())
    }
}

impl From<Problem> for Error {
    fn from(Problem { cause, message }: Problem) -> Self {
        match cause {
            Cause::Spec | Cause::NoCluster | Cause::Render => Self::Precondition(message),
            Cause::Fetch | Cause::Cluster => Self::Unavailable(message),
        }
    }
}
