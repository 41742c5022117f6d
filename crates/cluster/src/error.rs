use serde_json::Value;
use tiphys_model::ObjectExt;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The server's own words, which may quote the object that was sent.
    #[error("{message}")]
    Api { code: u16, message: String },
    #[error("cannot reach {server}: {cause}")]
    Unreachable { server: String, cause: String },
    /// We declined to send it.
    #[error("{0}")]
    Refused(String),
    /// Never leaves the client, which waits and tries again.
    #[error("this replica may not write just now")]
    Fenced,
}

impl Error {
    pub(crate) fn from_status(code: u16, body: &[u8]) -> Self {
        let status: Value = serde_json::from_slice(body).unwrap_or_default();
        let message = match status["message"].text() {
            "" => format!("the API server answered with status {code}"),
            message => message.into(),
        };
        // Server-side apply reports an unknown field or a wrong type as a fault of the server's own.
        let is_schema_error = code == 500 && message.starts_with("failed to create typed patch object");
        Self::Api { code: if is_schema_error { 422 } else { code }, message }
    }

    pub(crate) fn unreadable(cause: serde_json::Error) -> Self {
        Self::Api {
            code: 502,
            message: format!("the API server's reply is not what was asked for ({:?} error)", cause.classify()),
        }
    }

    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Api { code, .. } => Some(*code),
            _ => None,
        }
    }

    pub fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }

    /// The server will not accept this object, or not in place of the live one.
    pub fn is_invalid(&self) -> bool {
        matches!(self.code(), Some(400 | 413 | 422))
    }

    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409)
    }

    /// Whether the same request could succeed later with nothing else changed.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::Api { code: 401 | 408 | 429 | 502.., .. })
    }
}

/// The innermost cause, which is the one that says what happened.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

pub(crate) fn describe(error: kube::Error) -> String {
    match error {
        // The full error holds the command's output.
        kube::Error::Auth(kube::client::AuthError::AuthExecRun { out, .. }) => {
            format!("the credential command failed ({})", out.status)
        }
        kube::Error::Auth(kube::client::AuthError::AuthExecParse(_)) => {
            "the credential command did not print an ExecCredential".into()
        }
        other => other.to_string(),
    }
}
