//! One run of a render, in whichever process, and how it ended.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tiphys_model::{Manifest, Source, SourceType};
use tiphys_snapshot::Remotes;

use crate::context::Context;
use crate::limits::size_text;
use crate::objects::{Object, Sink};
use crate::trace::{Recorder, Trace};
use crate::{Error, Job, Limits, select};

/// Renderers recurse over their input. Only the part that is touched takes memory.
pub const STACK: usize = 256 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub ending: Ending,
    /// `None` when the worker died without a word.
    pub trace: Option<Trace>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Ending {
    Done(Output),
    Failed(Error),
    Stopped(Stop),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Output {
    pub manifests: Vec<Manifest>,
    pub source_type: SourceType,
    pub warnings: Vec<String>,
}

/// Why a render did not reach its end.
#[derive(Serialize, Deserialize)]
pub(crate) enum Stop {
    Deadline,
    Memory,
    /// With where or how.
    Crashed(String),
    /// By the operator, or by the kernel for want of memory.
    Killed,
}

impl Stop {
    pub fn first_backoff(&self, limits: &Limits) -> Duration {
        // The source may be blameless when its worker was killed.
        if matches!(self, Self::Killed) { limits.backoff / 90 } else { limits.backoff }
    }

    pub fn describe(&self, limits: &Limits) -> String {
        match self {
            Self::Deadline => format!("the render passed its time limit of {:?}", limits.deadline),
            Self::Memory => format!("the render passed its memory limit of {}", size_text(limits.memory)),
            Self::Crashed(how) => format!(
                "the render crashed ({how}), as it may on very deep recursion or one allocation far past the memory \
                 limit of {}",
                size_text(limits.memory)
            ),
            Self::Killed => "the render's worker was killed, perhaps because the machine ran out of memory".into(),
        }
    }
}

/// Renders on this thread with no cache, no deadline and no memory cap, and gives `write` each object. `write` returns
/// the bytes that it wrote, which count towards the output limit. The result is the warnings.
pub fn render_local(
    job: &Job,
    remotes: &dyn Remotes,
    limits: &Limits,
    mut write: impl FnMut(Object) -> usize,
) -> Result<Vec<String>, Error> {
    let recorder = Recorder::default();
    let mut sink = |object| Ok(write(object));
    stacker::grow(STACK, || render_into(job, remotes, limits, &recorder, &mut sink, select::render))
        .map(|(_, warnings)| warnings)
}

/// Needs a stack of [`STACK`].
pub(crate) fn run(job: &Job, remotes: &dyn Remotes, limits: &Limits, recorder: &Recorder) -> Outcome {
    run_with(job, remotes, limits, recorder, select::render)
}

/// As [`run`], with `render` in place of the built-in renderers.
pub(crate) fn run_with(
    job: &Job,
    remotes: &dyn Remotes,
    limits: &Limits,
    recorder: &Recorder,
    render: impl FnOnce(&Source, &Context) -> Result<SourceType, Error>,
) -> Outcome {
    let (mut manifests, mut json) = (Vec::new(), Vec::new());
    let mut keep = |Object { value, file, line, generated }| {
        json.clear();
        serde_json::to_writer(&mut json, &value).map_err(Error::new)?;
        let text = str::from_utf8(&json).map_err(Error::new)?;
        manifests.push(Manifest { json: text.into(), file, line: line.try_into().unwrap_or(0), generated });
        Ok(json.len())
    };
    let ending = match render_into(job, remotes, limits, recorder, &mut keep, render) {
        Ok((source_type, warnings)) => Ending::Done(Output { manifests, source_type, warnings }),
        Err(error) => Ending::Failed(error),
    };
    Outcome { ending, trace: Some(recorder.trace()) }
}

fn render_into(
    job: &Job,
    remotes: &dyn Remotes,
    limits: &Limits,
    recorder: &Recorder,
    write: &mut dyn FnMut(Object) -> Result<usize, Error>,
    render: impl FnOnce(&Source, &Context) -> Result<SourceType, Error>,
) -> Result<(SourceType, Vec<String>), Error> {
    let mut written = 0;
    let sink: Sink = &mut |object| {
        written += write(object)?;
        limits.check_output(written)
    };
    let context = Context::new(job, remotes, limits, recorder, sink);
    let source_type = match &job.task {
        Some(task) => task.run(&job.source, &context)?,
        None => render(&job.source, &context)?,
    };
    Ok((source_type, context.into_warnings()))
}
