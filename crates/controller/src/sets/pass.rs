//! One set's loop: expand, decide, write, report.

use std::collections::BTreeSet;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use rustc_hash::FxHashMap;
use serde_json::json;
use tiphys_cluster::Error;
use tiphys_fleet::decide::{Decision, Existing, Namespace, decide};
use tiphys_fleet::status::{self, Stage, Trouble};
use tiphys_fleet::{Child, Expansion, Recipe, annotation};
use tiphys_model::{ApplicationSpec, Metadata, SetStatus};

use super::writes::Setback;
use super::{Set, Stored};
use crate::delivery::Record;
use crate::{Engine, now};

/// Each change to one of its Applications wakes a set, and a pass takes time for each that it has.
const REST: Duration = Duration::from_millis(100);
const REST_FOR_EACH: Duration = Duration::from_micros(50);
/// A status that only mirrors the Applications' own is written no more often than this.
const REPORT_SPACING: Duration = Duration::from_secs(1);
const REPORT_SPACING_FOR_EACH: Duration = Duration::from_millis(2);
const LONGEST_RETRY: Duration = Duration::from_secs(60);

/// What a set's loop carries from one pass to the next. All of it may be lost.
pub(super) struct Memory {
    /// The status as it should be. The stored one may lag.
    pub status: SetStatus,
    /// The last status that was written, the version that this made, and when.
    reported: Option<(SetStatus, u64, Instant)>,
    setbacks: u32,
    /// The Applications whose deletion a guard holds.
    withheld: BTreeSet<String>,
}

pub(super) struct Pass<'a> {
    pub engine: &'a Arc<Engine>,
    pub set: &'a Set,
    pub stored: Arc<Stored>,
    pub memory: &'a mut Memory,
    again: Option<Instant>,
}

pub(super) async fn keep(engine: Arc<Engine>, set: Arc<Set>) {
    let status = set.stored().set.status.clone();
    let withheld = status.resources.iter().filter(|it| it.requires_pruning).map(|it| it.name.clone()).collect();
    let mut memory = Memory { status, reported: None, setbacks: 0, withheld };
    let (mut setups, mut versions) = (engine.setup.subscribe(), set.stored.subscribe());
    loop {
        setups.mark_unchanged();
        let (stored, began) = (set.stored(), Instant::now());
        let pass = Pass { engine: &engine, set: &set, stored: stored.clone(), memory: &mut memory, again: None };
        // Every step can be repeated, so a pass is simply dropped when the set is edited or deleted.
        let again = tokio::select! {
            () = versions.wait_for(|latest| latest.generation != stored.generation).map(drop) => continue,
            ended = AssertUnwindSafe(Box::pin(pass.run())).catch_unwind() => ended.unwrap_or_else(|_| {
                tracing::error!(set = stored.set.metadata.name, "a fault in Tiphys ended this pass; it will be tried again");
                Some(Instant::now() + LONGEST_RETRY)
            }),
        };
        engine.time_set_pass(&stored, began.elapsed());
        tokio::time::sleep(REST + REST_FOR_EACH * memory.status.resources_count as u32).await;
        let pause = again.map_or(Duration::MAX, |moment| moment.saturating_duration_since(Instant::now()));
        tokio::select! {
            _ = tokio::time::timeout(pause, set.wake.notified()) => {}
            _ = setups.changed() => {}
        }
    }
}

pub(super) fn by_name(records: &[Arc<Record>]) -> Namespace<'_> {
    records
        .iter()
        .map(|record| (record.app.metadata.name.as_str(), Existing { app: &record.app, owners: &record.owners }))
        .collect()
}

pub(super) fn decision<'a>(
    engine: &Engine,
    set: &Metadata,
    status: &SetStatus,
    recipe: &Recipe,
    expansion: &'a Expansion,
    existing: &Namespace<'a>,
) -> Decision<'a> {
    let (setup, mut verdicts) = (engine.setup(), FxHashMap::default());
    let check = |spec: &ApplicationSpec| {
        setup.project(&spec.project).and_then(|_| setup.cluster(&spec.destination, &spec.project).map(drop))
    };
    decide(set, status, recipe, expansion, existing, |spec| {
        let key = (&spec.project, &spec.destination.server, &spec.destination.name);
        verdicts.entry(key).or_insert_with(|| check(spec).map_err(|problem| problem.message)).clone()
    })
}

impl Engine {
    /// The Applications that a set controls, and any others with the names of `children`.
    pub(super) fn generated(&self, set: &Metadata, children: &[Child]) -> Vec<Arc<Record>> {
        let all = self.directory.all.read();
        let is_owned = |record: &Arc<Record>| record.owners.set() == Some(&set.name);
        let owned = all.values().map(|delivery| delivery.record()).filter(is_owned);
        let others = children.iter().filter_map(|child| all.get(child.name())).map(|delivery| delivery.record());
        owned
            .chain(others.filter(|record| !is_owned(record)))
            .filter(|record| record.app.metadata.namespace == set.namespace)
            .collect()
    }
}

impl Pass<'_> {
    pub fn again_in(&mut self, pause: Duration) {
        self.again = self.again.into_iter().chain([Instant::now() + pause]).min();
    }

    pub fn retry_soon(&mut self) {
        self.again_in(REST.saturating_mul(1 << self.memory.setbacks.min(16)).min(LONGEST_RETRY));
        self.memory.setbacks += 1;
    }

    async fn run(mut self) -> Option<Instant> {
        let setbacks = self.memory.setbacks;
        let outcome = if self.stored.set.metadata.deletion_timestamp.is_some() {
            self.end().await
        } else {
            self.maintain().await
        };
        match outcome {
            Ok(()) if self.memory.setbacks == setbacks => self.memory.setbacks = 0,
            Ok(()) => {}
            Err(error) => {
                if !error.is_conflict() && !error.is_not_found() {
                    tracing::warn!(set = self.stored.set.metadata.name, "cannot write to the hub: {error}");
                }
                self.retry_soon();
            }
        }
        self.again
    }

    pub fn records(&self, children: &[Child]) -> Vec<Arc<Record>> {
        self.engine.generated(&self.stored.set.metadata, children)
    }

    async fn maintain(&mut self) -> Result<(), Error> {
        let stored = self.stored.clone();
        let refreshes = stored.set.metadata.annotations.contains_key(annotation::REFRESH);
        let recipe = {
            let mut supply = self.set.supply.lock().await;
            if refreshes {
                supply.forget();
            }
            supply.recipe(&stored)
        };
        let outcome = match recipe {
            Ok(recipe) => self.converge(&recipe).await,
            Err(message) => Err(Setback::Trouble(Trouble { stage: Stage::Generate, message })),
        };
        match outcome {
            Ok(()) => status::record_outcome(&mut self.memory.status, None, now()),
            Err(Setback::Trouble(trouble)) => status::record_outcome(&mut self.memory.status, Some(trouble), now()),
            Err(Setback::Overtaken) => {
                self.retry_soon();
                return Ok(());
            }
        }
        let records = self.records(&[]);
        status::record_resources(
            &mut self.memory.status,
            &by_name(&records).values().map(|live| live.app).collect::<Vec<_>>(),
            &self.memory.withheld,
        );
        self.report_in_turn().await?;
        if refreshes {
            // With the version, a refresh that was asked for meanwhile is not lost.
            let version = &self.stored.set.metadata.resource_version;
            self.patch_set(
                "",
                json!({"metadata": {"resourceVersion": version, "annotations": {annotation::REFRESH: null}}}),
            )
            .await?;
        }
        Ok(())
    }

    async fn converge(&mut self, recipe: &Arc<Recipe>) -> Result<(), Setback> {
        self.hold_for_ordered_deletion(recipe).await.map_err(|error| self.setback(Stage::Update, error))?;
        let mut supply = self.set.supply.lock().await;
        let expanded = supply.expansion(self.engine, self.set, &self.stored).await;
        self.again = self.again.into_iter().chain(supply.next_due()).min();
        drop(supply);
        let (recipe, expansion) =
            expanded.map_err(|message| Setback::Trouble(Trouble { stage: Stage::Generate, message }))?;
        if let Some(trouble) = Trouble::of_gaps(&expansion.gaps) {
            return Err(Setback::Trouble(trouble));
        }

        let records = self.records(&expansion.children);
        let (existing, set) = (by_name(&records), &self.stored.set.metadata);
        let mut decision = decision(self.engine, set, &self.memory.status, &recipe, &expansion, &existing);
        let progress = match &recipe.strategy {
            Some(strategy) => Some(self.roll(strategy, &expansion, &existing, &mut decision).await),
            None => None,
        };
        let (held, rollout) = (decision.held.as_deref(), progress.as_ref());
        status::record_hold(&mut self.memory.status, held, now());
        self.memory.withheld = decision.withheld.iter().map(|app| app.metadata.name.clone()).collect();
        if !decision.is_approved && self.stored.set.metadata.annotations.contains_key(annotation::APPROVE_DELETIONS) {
            let spent = json!({"metadata": {"annotations": {annotation::APPROVE_DELETIONS: null}}});
            self.patch_set("", spent).await.map_err(|error| self.setback(Stage::Update, error))?;
        }
        status::record_rollout(&mut self.memory.status, rollout, now());
        self.carry_out(&decision, held.is_some() || rollout.is_some()).await?;
        Trouble::among(Stage::Validate, decision.refusals.iter().map(|refusal| &refusal.message))
            .map_or(Ok(()), |trouble| Err(Setback::Trouble(trouble)))
    }

    async fn report_in_turn(&mut self) -> Result<(), Error> {
        let (old, new) = (&self.stored.set.status, &self.memory.status);
        let spacing = REPORT_SPACING + REPORT_SPACING_FOR_EACH * new.resources.len() as u32;
        let pause = self.memory.reported.as_ref().and_then(|(.., at)| spacing.checked_sub(at.elapsed()));
        match pause
            .filter(|_| old != new && old.conditions == new.conditions && old.resources_count == new.resources_count)
        {
            Some(pause) => self.again_in(pause),
            None => self.report().await?,
        }
        Ok(())
    }

    /// Writes the status, unless nothing has changed.
    pub async fn report(&mut self) -> Result<(), Error> {
        let wanted = &self.memory.status;
        // An older CRD drops the fields that it does not know, and writing them again would not help.
        let is_sent = self
            .memory
            .reported
            .as_ref()
            .is_some_and(|(sent, version, _)| sent == wanted && *version == self.stored.version());
        if let Some(patch) = status::patch(&self.stored.set.status, wanted).filter(|_| !is_sent) {
            self.patch_set("/status", json!({"status": patch})).await?;
            self.memory.reported = Some((self.memory.status.clone(), self.stored.version(), Instant::now()));
        }
        Ok(())
    }
}
