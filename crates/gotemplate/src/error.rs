use std::fmt;

/// A runaway recursion has a thousand frames, and the first few tell the story.
const FRAMES_SHOWN: usize = 12;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a template could not be parsed or executed, with the place and the templates that led there.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    cause: String,
    /// Innermost first.
    frames: Vec<(String, u32)>,
}

impl Error {
    pub fn new(cause: impl ToString) -> Self {
        Self(Box::new(Details { cause: cause.to_string(), frames: Vec::new() }))
    }

    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// The file and line of the failing action, then of each action that included it.
    pub fn frames(&self) -> &[(String, u32)] {
        &self.0.frames
    }

    pub(crate) fn at(mut self, file: &str, line: u32) -> Self {
        self.0.frames.push((file.into(), line));
        self
    }

    /// Names the function that failed, unless the failure lies in a template that it ran.
    pub(crate) fn in_function(mut self, name: &str) -> Self {
        if self.0.frames.is_empty() {
            self.0.cause = format!("{name}: {}", self.0.cause);
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(((file, line), callers)) = self.0.frames.split_first() else { return f.write_str(self.cause()) };
        write!(f, "{file}:{line}: {}", self.cause())?;
        let hidden = callers.len().saturating_sub(FRAMES_SHOWN);
        for (index, (file, line)) in callers.iter().enumerate() {
            if index + 1 == FRAMES_SHOWN && hidden > 0 {
                write!(f, "\n  and {hidden} more")?;
            }
            if index + 1 < FRAMES_SHOWN || index + 1 == callers.len() {
                write!(f, "\n  included from {file}:{line}")?;
            }
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// Returns an [`Error`] with a formatted cause.
#[macro_export]
macro_rules! fail {
    ($($cause:tt)*) => { return Err($crate::Error::new(format_args!($($cause)*))) };
}
