use std::fmt::Display;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Template(#[from] tiphys_gotemplate::Error),
    #[error(transparent)]
    Snapshot(#[from] tiphys_snapshot::Error),
    #[error(transparent)]
    Remote(#[from] tiphys_snapshot::RemoteError),
    /// `place` is a file, with a line where one is known, or a setting.
    #[error("{place}: {cause}")]
    Invalid { place: String, cause: String },
}

impl Error {
    pub(crate) fn at(place: impl Display, cause: impl Display) -> Self {
        Self::Invalid { place: place.to_string(), cause: cause.to_string() }
    }
}

/// The first document of a YAML file.
pub(crate) fn parse_yaml(file: &str, content: &[u8]) -> Result<serde_json::Value, Error> {
    tiphys_yaml::parse(text_of(file, content)?)
        .map_err(|error| Error::at(format!("{file}:{}", error.line), error.cause))
}

pub(crate) fn text_of<'a>(file: &str, content: &'a [u8]) -> Result<&'a str, Error> {
    str::from_utf8(content).map_err(|error| {
        let line = content[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
        tiphys_snapshot::Error::NotText { path: file.into(), line }.into()
    })
}
