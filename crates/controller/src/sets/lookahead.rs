//! Lets a deletion wait for the Applications that a set is about to make from the same commit, whichever replica leads.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::Set;
use super::pass::{by_name, decision};
use crate::Engine;

const GLANCE: Duration = Duration::from_millis(50);

impl Engine {
    /// Returns once every set that reads one of these repositories has its Applications as it wants them, or cannot
    /// say what it wants. Tells whether any could not.
    pub(crate) async fn await_sets(&self, is_shared: impl Fn(&str) -> bool) -> bool {
        let sets: Vec<Arc<Set>> = self.sets.all.read().values().cloned().collect();
        let mut any_failed = false;
        for set in sets.iter().filter(|set| reads(&set.stored().spec["generators"], &is_shared)) {
            let mut settled = set.settled.lock().await;
            let changes = self.changes();
            while *settled != Some(changes) {
                match self.has_caught_up(set).await {
                    Some(true) => *settled = Some(changes),
                    Some(false) => tokio::time::sleep(GLANCE).await,
                    None => {
                        any_failed = true;
                        break;
                    }
                }
            }
        }
        any_failed
    }

    async fn has_caught_up(&self, set: &Set) -> Option<bool> {
        let stored = set.stored();
        if stored.set.metadata.deletion_timestamp.is_some() {
            return Some(true);
        }
        let (recipe, expansion) = set.supply.lock().await.expansion(self, set, &stored).await.ok()?;
        let records = self.generated(&stored.set.metadata, &expansion.children);
        let existing = by_name(&records);
        let due = decision(self, &stored.set.metadata, &stored.set.status, &recipe, &expansion, &existing);
        expansion.gaps.is_empty().then_some(due.create.is_empty() && due.update.is_empty())
    }
}

/// Whether a Git generator, however deep, may read such a repository. A templated URL may be any.
fn reads(generators: &Value, is_shared: &impl Fn(&str) -> bool) -> bool {
    let reads_one = |generator: &Value| {
        generator["git"]["repoURL"].as_str().is_some_and(|url| url.contains("{{") || is_shared(url))
            || ["matrix", "merge"].iter().any(|kind| reads(&generator[kind]["generators"], is_shared))
    };
    generators.as_array().is_some_and(|all| all.iter().any(reads_one))
}
