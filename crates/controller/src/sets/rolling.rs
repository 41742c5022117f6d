//! Gathers what a RollingSync judges by: how each Application stands against what its sources hold now.

use std::cmp::Reverse;
use std::time::Duration;

use rustc_hash::FxHashSet;
use serde_json::json;
use tiphys_fleet::Expansion;
use tiphys_fleet::decide::{Decision, Namespace};
use tiphys_fleet::rollout::{Member, Progress, Sight, Strategy};
use tiphys_model::Application;
use tiphys_render::Reuse;
use tokio::time::{Instant, timeout_at};

use super::pass::Pass;
use crate::now;

/// Renders that are not done by then go on in the Applications' own passes.
const LONGEST_LOOK: Duration = Duration::from_secs(2);
/// A comparison that changes no status wakes nobody.
const NEXT_LOOK: Duration = Duration::from_millis(500);

impl Pass<'_> {
    /// Adds the syncs whose turn has come to `decision`.
    pub async fn roll<'a>(
        &mut self,
        strategy: &Strategy,
        expansion: &'a Expansion,
        existing: &Namespace<'a>,
        decision: &mut Decision<'a>,
    ) -> Progress {
        let refused: FxHashSet<&str> = decision.refusals.iter().map(|refusal| refusal.name.as_str()).collect();
        let member = |child: &'a tiphys_fleet::Child| {
            let is_settled = !decision.update.contains_key(child.name()) && !refused.contains(child.name());
            Member {
                child,
                live: existing.get(child.name()).filter(|live| is_settled && !live.is_leaving()).map(|live| live.app),
                sight: None,
            }
        };
        let mut members: Vec<Member> = expansion.children.iter().map(member).collect();
        // Last step first. If a push lands meanwhile, it is the earlier steps that see it, and they hold the later ones.
        let mut order: Vec<&mut Member> = members.iter_mut().collect();
        order.sort_by_cached_key(|member| Reverse(strategy.step_of(&member.child.wanted.metadata.labels)));
        let deadline = Instant::now() + LONGEST_LOOK;
        for member in order {
            let Some(live) = member.live else { continue };
            member.sight = timeout_at(deadline, self.sight(live)).await.ok().flatten();
            if member.sight.is_none() {
                self.again_in(NEXT_LOOK);
            }
        }
        let progress = strategy.advance(&members, &expansion.refusals, &self.memory.status.application_status, now());
        for (name, operation) in &progress.syncs {
            if let Some((name, live)) = existing.get_key_value(name.as_str()) {
                // With the version, it cannot replace a sync that someone has just asked for.
                decision.update.insert(name, json!({"metadata": {"resourceVersion": live.app.metadata.resource_version}, "operation": operation}));
            }
        }
        progress
    }

    async fn sight(&self, live: &Application) -> Option<Sight> {
        let delivery = self.engine.directory.get(&live.metadata.name)?;
        let record = delivery.record();
        record.app.status.sync.compared_to.as_ref()?;
        let scope = self.engine.scope(&record).ok()?;
        let target = self.engine.current_target(&delivery, &record.app, &scope, Reuse::Allowed).await.ok()?;
        self.engine.standing(&delivery, &scope, &target).await?;
        // A standing is published after the status that goes with it, so the status is read after the standing.
        let Application { spec, status, .. } = &delivery.record().app;
        let compared = status.sync.compared_to.as_ref()?;
        let is_current = *spec == live.spec
            && compared.destination == spec.destination
            && compared.all_sources() == spec.all_sources();
        is_current.then(|| Sight {
            revisions: target.revisions,
            sync: status.sync.status,
            health: status.health.status.unwrap_or_default(),
        })
    }
}
