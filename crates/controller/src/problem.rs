use tiphys_model::Condition;
use tiphys_model::names::condition;

/// Why an Application cannot be compared or synced just now.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub cause: Cause,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The Application, its project or the settings must change.
    Spec,
    /// The destination is not registered.
    NoCluster,
    /// The source must change.
    Render,
    Fetch,
    Cluster,
}

impl Problem {
    pub fn new(cause: Cause, message: impl ToString) -> Self {
        Self { cause, message: message.to_string() }
    }

    pub fn spec(message: impl ToString) -> Self {
        Self::new(Cause::Spec, message)
    }

    /// Whether trying again soon may help.
    pub fn is_transient(&self) -> bool {
        matches!(self.cause, Cause::Fetch | Cause::Cluster)
    }

    pub fn condition(&self) -> Condition {
        let invalid = matches!(self.cause, Cause::Spec | Cause::NoCluster);
        Condition::new(if invalid { condition::INVALID_SPEC } else { condition::COMPARISON_ERROR }, &self.message)
    }
}

impl From<tiphys_cluster::Error> for Problem {
    fn from(error: tiphys_cluster::Error) -> Self {
        Self::new(Cause::Cluster, error)
    }
}
