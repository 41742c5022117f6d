//! What a sync would do, found without changing anything.

use std::sync::Arc;

use serde_json::Value;
use tiphys_model::{Condition, ObjectKey, SyncCode};
use tiphys_plan::{Entry, Plan, Request, operation, report};

use crate::Engine;
use crate::reconcile::{Inspection, Memory, Pass};
use crate::view::sides::Sides;

/// One object that differs. Secret values are masked, and ignored fields are left out.
pub struct Change {
    pub key: ObjectKey,
    /// What a sync with pruning would do to it, or why it would not.
    pub outcome: String,
    /// Null where there is no object.
    pub live: Value,
    pub desired: Value,
}

pub struct Rehearsal {
    pub sync: SyncCode,
    pub changes: Vec<Change>,
    pub conditions: Vec<Condition>,
}

impl Engine {
    /// Each as `name`, or `namespace/name` outside the control namespace.
    pub fn application_names(&self) -> Vec<String> {
        let mut names: Vec<String> =
            self.directory.list().iter().map(|delivery| delivery.name.replacen('_', "/", 1)).collect();
        names.sort();
        names
    }

    /// Whatever in the hub's configuration Tiphys cannot honour.
    pub fn unsupported_settings(&self) -> Vec<String> {
        let setup = self.setup();
        let projects = setup.projects.values().filter_map(|(_, rules)| rules.as_ref().err().cloned());
        let clusters = setup.clusters.iter().filter_map(|cluster| cluster.credentials.as_ref().err().cloned());
        setup.unusable_settings().into_iter().chain(projects).chain(clusters).collect()
    }

    /// `None` if there is no such Application.
    pub async fn rehearse(self: &Arc<Self>, name: &str) -> Option<Rehearsal> {
        let delivery = self.directory.find(name)?;
        let mut memory = Memory::default();
        let mut pass = Pass::new(self, &delivery, &mut memory);
        let seen = match pass.inspect_current().await {
            Ok(seen) => seen,
            Err(problem) => {
                return Some(Rehearsal {
                    sync: SyncCode::Unknown,
                    changes: Vec::new(),
                    conditions: vec![problem.condition()],
                });
            }
        };
        let request =
            Request { prune: true, options: operation::options(&pass.ledger.app, None), ..Request::default() };
        let plan = Plan::sync(&seen.comparison, &request);
        let differing = plan.steps.iter().filter_map(|step| {
            let entry = seen.comparison.get(&step.key).or(seen.comparison.namespace.as_ref())?;
            entry.is_out_of_sync().then(|| pass.change(&seen, entry, step.outcome()))
        });
        let changes = futures::future::join_all(differing.collect::<Vec<_>>()).await;
        let conditions =
            seen.target.warnings.iter().cloned().chain(report::shared(&seen.comparison, &delivery.name)).collect();
        Some(Rehearsal { sync: seen.comparison.sync_code(), changes, conditions })
    }
}

impl Pass<'_> {
    async fn change(&self, seen: &Inspection, entry: &Entry, outcome: String) -> Change {
        let options = operation::options(&self.ledger.app, None);
        let Sides { live, desired, refusal } =
            Sides::of(entry, &self.memory.comparer, &seen.scope, Some(options)).await;
        let outcome = refusal.map_or(outcome, |refusal| format!("refused: {refusal}"));
        Change { key: entry.key.clone(), outcome, live, desired }
    }
}
