//! An error on its way up. Jsonnet cannot catch one, so gathering the trace costs nothing until then.

use super::Vm;
use super::thunk::Env;
use crate::{Error, Location};

pub(crate) type Outcome<T> = Result<T, Fault>;

/// Frames beyond these are dropped from a trace, and steps from an output path.
const MOST_FRAMES: usize = 2000;
const MOST_STEPS: usize = 24;

pub(crate) struct Fault(Box<Details>);

struct Details {
    message: String,
    /// Where a file could not be parsed. Such a file has no number.
    origin: Option<Location>,
    /// File numbers and offsets, innermost first.
    trace: Vec<(u32, u32)>,
    /// Innermost first.
    output_path: Vec<String>,
    has_subject: bool,
}

#[cold]
pub(crate) fn fail<T>(message: impl Into<String>) -> Outcome<T> {
    Err(Fault::new(message.into()))
}

impl Fault {
    #[cold]
    pub fn new(message: String) -> Self {
        let (trace, output_path) = Default::default();
        Self(Box::new(Details { message, origin: None, trace, output_path, has_subject: false }))
    }

    pub(super) fn in_source(message: String, origin: Location) -> Self {
        let mut fault = Self::new(message);
        fault.0.origin = Some(origin);
        fault
    }

    /// Adds a frame to the trace.
    #[cold]
    pub(super) fn at(mut self, at: u32, env: &Env<'_>) -> Self {
        if self.0.trace.len() < MOST_FRAMES {
            self.0.trace.push((env.file.get(), at));
        }
        self
    }

    /// Gives the fault a place, unless it has one.
    #[cold]
    pub(super) fn or_at(self, at: u32, env: &Env<'_>) -> Self {
        if self.is_placed() { self } else { self.at(at, env) }
    }

    /// Says what was being done, unless the fault arose further in, where it has its own place or subject.
    #[cold]
    pub fn about(mut self, subject: &str) -> Self {
        if !self.is_placed() && !self.0.has_subject {
            self.0.message = format!("{subject}: {}", self.0.message);
            self.0.has_subject = true;
        }
        self
    }

    /// Adds a step to the path of the value that was being written.
    #[cold]
    pub fn under(mut self, step: String) -> Self {
        self.0.output_path.push(step);
        self
    }

    fn is_placed(&self) -> bool {
        self.0.origin.is_some() || !self.0.trace.is_empty()
    }
}

impl Vm<'_> {
    pub fn explain(&self, fault: Fault) -> Error {
        let Details { message, origin, mut trace, output_path, .. } = *fault.0;
        trace.dedup();
        let mut trace: Vec<_> =
            origin.into_iter().chain(trace.iter().map(|&(file, at)| self.locate(file, at))).collect();
        trace.dedup_by(|outer, inner| outer.file == inner.file && outer.line == inner.line);
        let more = (output_path.len() > MOST_STEPS).then(|| "...".into());
        Error { message, trace, output_path: output_path.into_iter().rev().take(MOST_STEPS).chain(more).collect() }
    }
}
