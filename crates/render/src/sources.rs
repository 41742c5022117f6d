//! From an Application's sources to what must be fetched and rendered.

use std::collections::BTreeMap;

use tiphys_model::Source;
use tiphys_snapshot::{Fetched, Remote};

use crate::Job;

/// What a source names, at `revision`.
pub fn remote(source: &Source, revision: &str) -> Remote {
    let (url, revision) = (source.repo_url.clone(), revision.to_owned());
    if !source.chart.is_empty() {
        Remote::Chart { repository: url, name: source.chart.clone(), version: revision }
    } else if url.starts_with("oci://") {
        Remote::Oci { url, revision }
    } else {
        Remote::Git { url, revision }
    }
}

/// Finds what is wrong before anything is fetched.
pub fn check<'a>(mut sources: impl ExactSizeIterator<Item = &'a Source>) -> Result<(), &'static str> {
    if sources.len() == 0 {
        return Err("an Application needs a source");
    }
    sources.try_for_each(|source| match (source.chart.is_empty(), source.reference.is_empty()) {
        _ if source.repo_url.is_empty() => Err("a source needs a repoURL"),
        (false, false) => Err("a chart cannot be a ref source"),
        (true, true) if source.path.is_empty() => Err("a source needs a path, a chart or a ref"),
        _ => Ok(()),
    })
}

/// One job for each source, or none for one that only lends its files. `complete` adds what the jobs share.
pub fn jobs<'a>(
    sources: impl Iterator<Item = (&'a Source, &'a Fetched)> + Clone,
    complete: impl Fn(Job) -> Job,
) -> Result<Vec<Option<Job>>, String> {
    let mut refs = BTreeMap::new();
    for (source, fetched) in sources.clone().filter(|(source, _)| !source.reference.is_empty()) {
        if refs.insert(source.reference.clone(), fetched.clone()).is_some() {
            return Err(format!("several sources have the ref {}", source.reference));
        }
    }
    let job = |(source, fetched): (&Source, &Fetched)| {
        (!source.path.is_empty() || !source.chart.is_empty())
            .then(|| complete(Job { refs: refs.clone(), ..Job::new(source.clone(), fetched.clone()) }))
    };
    Ok(sources.map(job).collect())
}
