//! Which objects go when their Application is deleted.

use tiphys_model::{ObjectKey, Stage};

use crate::{Comparison, Consent, Entry, SyncOptions};

pub enum Cascade<'a> {
    /// Delete these: the highest wave that is left.
    Delete(Vec<&'a Entry>),
    /// These are on their way out.
    AwaitDeletion(Vec<&'a Entry>),
    AwaitApproval(Vec<&'a Entry>),
    Done,
}

/// Whether an object of the Application outlives it.
pub fn is_spared(entry: &Entry, options: SyncOptions, itself: Option<&ObjectKey>) -> bool {
    entry.owned().is_none_or(|live| {
        live.directives.keep
            || live.directives.options.over(options).delete == Some(Consent::Withheld)
            || live.directives.runs_in(Stage::PostDelete)
            || entry.protection().is_some()
            || Some(&entry.key) == itself
    })
}

pub fn next<'a>(
    comparison: &'a Comparison,
    options: SyncOptions,
    itself: Option<&ObjectKey>,
    approved: bool,
) -> Cascade<'a> {
    let doomed = comparison.entries.iter().filter(|entry| !is_spared(entry, options, itself));
    let doomed: Vec<_> = doomed.filter_map(|entry| Some((entry, entry.owned()?))).collect();
    let unapproved = doomed.iter().filter(|(_, live)| {
        !approved && !live.terminating && live.directives.options.over(options).delete == Some(Consent::AfterApproval)
    });
    let unapproved: Vec<_> = unapproved.map(|(entry, _)| *entry).collect();
    if !unapproved.is_empty() {
        return Cascade::AwaitApproval(unapproved);
    }
    let Some(wave) = doomed.iter().map(|(_, live)| live.directives.wave).max() else { return Cascade::Done };
    let (going, standing): (Vec<_>, Vec<_>) = doomed
        .into_iter()
        .filter(|(_, live)| live.directives.wave == wave)
        .partition(|(_, live)| live.terminating && !live.held);
    if standing.is_empty() {
        Cascade::AwaitDeletion(going.into_iter().map(|(entry, _)| entry).collect())
    } else {
        Cascade::Delete(standing.into_iter().map(|(entry, _)| entry).collect())
    }
}
