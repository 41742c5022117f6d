//! A set's end. The garbage collector deletes its Applications, unless the set's finalizer lets us go first.

use serde_json::json;
use tiphys_cluster::{Clearance, Error, Withheld};
use tiphys_fleet::rollout::Strategy;
use tiphys_fleet::status;
use tiphys_fleet::{Policy, Recipe};
use tiphys_model::names::finalizer::CASCADE;

use super::pass::{Pass, by_name};
use super::writes::Setback;
use crate::now;

/// Kubernetes sets this when the deletion is to leave the dependents.
const ORPHAN: &str = "orphan";

impl Pass<'_> {
    fn has_finalizer(&self, name: &str) -> bool {
        self.stored.set.metadata.finalizers.iter().any(|other| other == name)
    }

    async fn set_finalizer(&mut self, is_wanted: bool) -> Result<(), Error> {
        let others = self.stored.set.metadata.finalizers.iter().map(String::as_str).filter(|name| *name != CASCADE);
        let finalizers: Vec<&str> = others.chain(is_wanted.then_some(CASCADE)).collect();
        self.patch_set("", json!({"metadata": {"finalizers": finalizers}})).await
    }

    pub async fn hold_for_ordered_deletion(&mut self, recipe: &Recipe) -> Result<(), Error> {
        let is_ordered = recipe.strategy.as_ref().is_some_and(|strategy| strategy.deletes_in_reverse);
        if is_ordered && !self.has_finalizer(CASCADE) { self.set_finalizer(true).await } else { Ok(()) }
    }

    pub async fn end(&mut self) -> Result<(), Error> {
        if !self.has_finalizer(CASCADE) {
            return Ok(());
        }
        match self.part_with_applications().await {
            Ok(true) => return self.set_finalizer(false).await,
            Ok(false) => {}
            Err(Setback::Overtaken) => self.retry_soon(),
            Err(Setback::Trouble(trouble)) => status::record_outcome(&mut self.memory.status, Some(trouble), now()),
        }
        self.report().await
    }

    /// Returns whether the set may go.
    async fn part_with_applications(&mut self) -> Result<bool, Setback> {
        let (stored, records) = (self.stored.clone(), self.records(&[]));
        let (spec, owned) = (&stored.set.spec, by_name(&records));
        let clearance = Clearance::obtain(&self.engine.hub, Some(&self.engine.config.namespace)).await;
        let may_delete = Policy::new(&spec.sync_policy.applications_sync).is_ok_and(|policy| policy.deletes);
        if !may_delete || self.has_finalizer(ORPHAN) || matches!(clearance, Err(Withheld::Uninstalling(_))) {
            let releases = owned.iter().map(|(name, live)| {
                (*name, json!({"metadata": {"resourceVersion": live.app.metadata.resource_version, "ownerReferences": live.owners.released()}}))
            });
            return self.update(releases.collect()).await.map(|()| true);
        }
        let Some(strategy) = Strategy::new(spec.strategy.as_ref()).ok().flatten().filter(|it| it.deletes_in_reverse)
        else {
            return Ok(true);
        };
        let step = |labels| strategy.step_of(labels);
        let Some(last) = owned.values().filter_map(|live| step(&live.app.metadata.labels)).max() else {
            return Ok(true);
        };
        let doomed = owned.values().filter(|live| step(&live.app.metadata.labels) == Some(last) && !live.is_leaving());
        self.delete(&doomed.map(|live| live.app).collect::<Vec<_>>()).await.map(|()| false)
    }
}
