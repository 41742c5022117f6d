//! One finished render, and whether it still holds.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tiphys_model::Manifest;
use tiphys_snapshot::{ContentId, Snapshot};

use super::input::Input;
use crate::facts::{Fact, Facts};
use crate::outcome::{Ending, Outcome, Output};
use crate::trace::{Trace, Tree};
use crate::{Error, Fetcher, Job, Limits, Rendered};

const MOST_DOUBLINGS: u32 = 6;
// Roughly the bytes of an entry's own fields, and of one recorded read.
const ENTRY_BYTES: usize = 1024;
const READ_BYTES: usize = 128;

pub(crate) struct Entry {
    pub result: Result<Arc<Rendered>, Error>,
    /// The Application that caused the render.
    pub owner: String,
    pub facts: Arc<Facts>,
    pub bytes: usize,
    /// Whether a fetch or a read failed, which makes the entry unfit to keep.
    pub spoiled: bool,
    /// The commit, if the render asked for it. Its slot stands for the other facts.
    revision: Option<String>,
    inputs: Vec<Input>,
    retry: Option<Retry>,
}

/// When a stopped render may run again on the same inputs.
struct Retry {
    stopped: Instant,
    wait: Duration,
    doublings: u32,
}

impl Entry {
    /// `previous` is the entry for the same inputs that this run replaces.
    pub fn new(outcome: Outcome, job: &Job, limits: &Limits, previous: Option<&Self>, now: Instant) -> Self {
        let Trace { facts, trees, spoiled } = outcome.trace.unwrap_or_else(|| Trace::of_everything(job));
        let inputs: Vec<_> = (trees.into_iter())
            .map(|(tree, reads)| {
                let files = files_in(job, &tree);
                Input::new(tree, reads, files)
            })
            .collect();
        let (result, retry) = match outcome.ending {
            Ending::Done(output) => (Ok(Arc::new(rendered(output, &inputs))), None),
            Ending::Failed(error) => (Err(if spoiled { error.transient() } else { error }), None),
            Ending::Stopped(stop) => {
                let before = previous.and_then(|entry| entry.retry.as_ref());
                let doublings = before.map_or(0, |retry| (retry.doublings + 1).min(MOST_DOUBLINGS));
                let wait = stop.first_backoff(limits).saturating_mul(1 << doublings);
                let why = stop.describe(limits);
                let error = Error::new(format!("{why}; it runs again when its inputs change, or after {wait:?}"));
                (Err(error), Some(Retry { stopped: now, wait, doublings }))
            }
        };
        let reads: usize = inputs.iter().map(|input| input.size).sum();
        let content = match &result {
            Ok(rendered) => rendered.manifests.iter().map(|one| size_of::<Manifest>() + one.json.len()).sum(),
            Err(error) => error.to_string().len(),
        };
        Self {
            result,
            owner: job.app.name.clone(),
            revision: facts.iter().any(Fact::changes_with_each_commit).then(|| job.fetched.revision.clone()),
            facts: Arc::new(facts),
            bytes: ENTRY_BYTES + reads * READ_BYTES + content,
            spoiled: spoiled && retry.is_none(),
            inputs,
            retry,
        }
    }

    /// Whether this is a stopped render whose backoff is over.
    pub fn is_due(&self, now: Instant) -> bool {
        self.retry.as_ref().is_some_and(|retry| now.duration_since(retry.stopped) >= retry.wait)
    }

    /// Whether `job`, which led to this entry's slot, gives every answer that the render got. Remotes are fetched with
    /// `job`'s own credentials, and only once the inputs before them hold, since those decide what is fetched.
    pub async fn holds_for(&self, job: &Job, fetcher: &dyn Fetcher) -> bool {
        if self.revision.as_ref().is_some_and(|revision| *revision != job.fetched.revision) {
            return false;
        }
        for input in &self.inputs {
            let holds = match &input.tree {
                Tree::Remote { remote, revision } => match fetcher.fetch(remote.clone()).await {
                    Ok(fetched) => fetched.revision == *revision && input.holds_in(&fetched.snapshot).await,
                    Err(_) => false,
                },
                tree => match files_in(job, tree) {
                    Some(files) => input.holds_in(files).await,
                    None => false,
                },
            };
            if !holds {
                return false;
            }
        }
        true
    }
}

fn files_in<'a>(job: &'a Job, tree: &Tree) -> Option<&'a Snapshot> {
    match tree {
        Tree::Own => Some(&job.fetched.snapshot),
        Tree::Reference(name) => job.refs.get(name).map(|fetched| &fetched.snapshot),
        Tree::Remote { .. } => None,
    }
}

fn rendered(Output { manifests, source_type, warnings }: Output, inputs: &[Input]) -> Rendered {
    let parts =
        manifests.iter().flat_map(|one| [&*one.json].into_iter().chain(one.generated.iter().map(String::as_str)));
    let remotes = inputs.iter().filter_map(|input| match &input.tree {
        Tree::Remote { remote, revision } => Some((remote.clone(), revision.clone())),
        _ => None,
    });
    Rendered { digest: ContentId::of(parts), remotes: remotes.collect(), manifests, source_type, warnings }
}
