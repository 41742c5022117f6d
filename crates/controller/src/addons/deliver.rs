//! Takes a profile to a cluster that it matches: assemble, settle conflicts, take a turn, consign, check.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use tiphys_addons::spec::HealthCheck;
use tiphys_addons::status::{DeployedResource, Provision, State};
use tiphys_addons::{
    Bundle, Cluster, Contender, Item, Profile, Rules, SyncMode, Verdict, arbitrate, assemble, delivery,
};
use tiphys_cluster::{Call, Discovery, Error, Registration, encode, watch};
use tiphys_fleet::annotation::ALLOW_EMPTY;
use tiphys_model::{KindId, ObjectKey, parse_json};
use tiphys_plan::report::first_few;

use super::follower::RETRY;
use super::inputs::Inputs;
use super::pair::{Pair, Run, Stake};
use crate::destination::Scope;
use crate::now;

const HEALTH_CHECK: Duration = Duration::from_secs(2);
const TRIAL_INTERVAL: Duration = Duration::from_secs(60);

type Reached = Result<(State, String), String>;

impl Run {
    /// What the profile wants here. It is assembled again only when an input has changed.
    pub async fn bundle(
        &mut self,
        profile: &Profile,
        cluster: &Cluster,
        registration: &Arc<Registration>,
    ) -> Result<Arc<Bundle>, String> {
        let (scope, discovery) = self.reach(registration).await?;
        let is_stale = self.pair.follower.take_news();
        let is_due = |inputs: &Inputs| inputs.again().is_some_and(|moment| moment <= Instant::now());
        let (bundle, inputs) = match self.assembled.clone().filter(|(_, inputs)| !is_stale && !is_due(inputs)) {
            Some(known) => known,
            None => {
                let inputs = Inputs::new(&self.engine, &self.pair.follower);
                let bundle = assemble(profile, cluster, scope.site.capabilities(&discovery), &inputs).await;
                (bundle.map(Arc::new), inputs)
            }
        };
        self.again_at(inputs.again());
        self.assembled = Some((bundle.clone(), inputs));
        bundle
    }

    async fn reach(&mut self, registration: &Arc<Registration>) -> Result<(Scope, Arc<Discovery>), String> {
        let scope = self.scope(registration).inspect_err(|_| self.again_in(RETRY))?;
        let discovery = scope.site.discovery().await.inspect_err(|_| self.again_in(RETRY));
        Ok((scope, discovery.map_err(|problem| problem.message)?))
    }

    pub async fn deliver(
        &mut self,
        profile: &Profile,
        cluster: &Cluster,
        registration: &Arc<Registration>,
        has_turn: bool,
    ) -> Reached {
        let (rules, pair) = (profile.rules.as_ref()?, self.pair.clone());
        let (before, provisioned) = {
            let mut summary = pair.summary.lock().await;
            if let Some(done) = summary.status.provisioned.as_mut().filter(|_| rules.mode == SyncMode::OneTime) {
                done.profile_generation = profile.generation;
            }
            (
                summary.status.state,
                summary.status.provisioned.as_ref().map(|it| (it.revision.clone(), it.profile_generation)),
            )
        };
        if rules.mode == SyncMode::OneTime && provisioned.is_some() {
            self.hold(registration, "it has been delivered once").await?;
            return Ok((State::Provisioned, String::new()));
        }
        let bundle = self.bundle(profile, cluster, registration).await?;
        let (scope, discovery) = self.reach(registration).await?;
        if bundle.items.is_empty()
            && rules.names_sources()
            && !pair.stake.lock().holds.is_empty()
            && !profile.allows(ALLOW_EMPTY)
        {
            return Err(format!(
                "its sources yield no objects. Nothing is deleted until it has the annotation {ALLOW_EMPTY}: \"true\""
            ));
        }
        let is_namespaced = |kind| discovery.at_any_version(kind).ok().flatten().is_none_or(|it| it.namespaced);
        let keyed: Vec<(ObjectKey, &Item)> =
            bundle.items.iter().map(|item| (item.key(is_namespaced(&item.kind)), item)).collect();
        if rules.mode == SyncMode::DryRun {
            return self.rehearse(registration, &bundle).await;
        }

        let wants: BTreeSet<ObjectKey> = keyed.iter().map(|(key, _)| key.clone()).collect();
        let verdict = self.arbitrate(profile, rules, &wants, &self.neighbours());
        let granted: Vec<_> = keyed.iter().filter(|(key, _)| verdict.granted.contains(key)).collect();
        let items: Vec<&Item> = granted.iter().map(|(_, item)| *item).collect();
        let consignment = self.consignment(registration, Ok(&items))?;
        let revision = consignment.revision.clone();
        // The order may be older than the end of its last turn.
        let has_turn = has_turn && (rules.turns(1).is_none() || pair.standing.lock().has_turn);
        self.wants_turn = !has_turn && provisioned.as_ref().is_none_or(|(done, _)| *done != revision);
        if self.wants_turn && verdict.lost.is_empty() {
            const WAITING: &str = "waiting for its turn under maxUpdate";
            if self.record().is_none() {
                self.hold(registration, WAITING).await?;
            }
            return Ok((State::Provisioning, WAITING.into()));
        }
        // An object that is dropped before its winner has claimed it would be pruned.
        let is_claimed = |other: &Arc<Pair>| {
            self.engine.directory.get(&other.name).is_some() || !verdict.lost.values().any(|id| *id == other.id.profile)
        };
        let proceeds =
            verdict.lost.is_empty() || (rules.spec.continue_on_conflict && self.neighbours().iter().all(is_claimed));
        let spec = delivery::spec((proceeds && !self.wants_turn).then_some(rules.mode), bundle.ignored.clone());
        if spec.automation().is_some() {
            if !self.is_consigned(&spec, &consignment) || before == State::Failed {
                create_namespaces(&scope, &discovery, &granted).await.inspect_err(|_| self.again_in(RETRY))?;
            }
            self.release(&verdict.granted).await;
        }

        let mut summary = pair.summary.lock().await;
        {
            // One profile at a time, so that no two are granted one object.
            let _arbiter = self.engine.addons.arbiter.lock();
            if self.arbitrate(profile, rules, &wants, &self.neighbours()) != verdict {
                pair.follower.wake.notify_one();
                return Ok((State::Provisioning, String::new()));
            }
            summary.status.changes.clear();
            if summary.status.state == State::DryRun {
                summary.status.state = State::Provisioning;
            }
            self.consign(&mut summary, spec, consignment)?;
            let awaits = verdict.lost.keys().cloned().collect();
            *pair.stake.lock() = Stake { tier: profile.tier(), holds: verdict.granted.into(), awaits };
        }
        if !verdict.lost.is_empty() {
            let lost: Vec<_> = verdict.lost.iter().map(|(key, holder)| format!("{key} belongs to {holder}")).collect();
            return Ok((State::Failed, format!("conflict: {}; a lower tier would win", first_few(&lost, ", "))));
        }
        let is_done = before == State::Provisioned && provisioned == Some((revision.clone(), profile.generation));
        match delivery::progress(&summary.app, &revision, bundle.awaits_health) {
            (state, _) if is_done && state != State::Failed => return Ok((State::Provisioned, String::new())),
            (State::Provisioned, _) => drop(summary),
            unfinished => return Ok(unfinished),
        }

        for check in &rules.spec.validate_healths {
            if let Err(cause) = validate(&scope, check).await {
                self.again_in(HEALTH_CHECK);
                return Ok((State::Provisioning, format!("validateHealths {}: {cause}", check.name)));
            }
        }
        let deployed = |(key, _): &&(ObjectKey, &Item)| DeployedResource {
            group: key.group().into(),
            kind: key.kind().into(),
            namespace: key.namespace().into(),
            name: key.name().into(),
        };
        let resources = granted.iter().filter(|(_, item)| !item.handling.is_from_chart).map(deployed).collect();
        let done = &mut pair.summary.lock().await.status.provisioned;
        let time = done.as_ref().filter(|done| done.revision == revision).map_or_else(now, |done| done.time);
        let (profile_generation, charts) = (profile.generation, bundle.charts.clone());
        *done = Some(Provision { revision, profile_generation, time, resources, charts });
        Ok((State::Provisioned, String::new()))
    }

    fn arbitrate(
        &self,
        profile: &Profile,
        rules: &Rules,
        wants: &BTreeSet<ObjectKey>,
        others: &[Arc<Pair>],
    ) -> Verdict {
        let stakes: Vec<_> = others.iter().map(|other| (&other.id.profile, other.stake.lock().clone())).collect();
        let others: Vec<_> = stakes
            .iter()
            .map(|(profile, stake)| Contender { profile, tier: stake.tier, holds: &stake.holds })
            .collect();
        let holds = self.pair.stake.lock().holds.clone();
        let ours = Contender { profile: &profile.id, tier: profile.tier(), holds: &holds };
        arbitrate(ours, wants, rules.spec.continue_on_conflict, &others)
    }

    /// Says what a delivery would change. It is consigned only for that moment, so that it claims nothing.
    async fn rehearse(&mut self, registration: &Arc<Registration>, bundle: &Bundle) -> Reached {
        self.again_in(TRIAL_INTERVAL);
        let (pair, items) = (&self.pair, bundle.items.iter().collect::<Vec<_>>());
        let mut summary = pair.summary.lock().await;
        summary.status.state = State::DryRun;
        self.engine.dismiss(&pair.name);
        let mut app = delivery::restore(&pair.id, summary.status.delivery.as_ref());
        (app.spec, app.operation, app.status.operation_state) = (delivery::spec(None, Vec::new()), None, None);
        self.engine.consign(&pair.name, app, self.consignment(registration, Ok(&items))?)?;
        let rehearsal = self.engine.rehearse(&pair.name).await;
        self.engine.dismiss(&pair.name);
        let rehearsal = rehearsal.ok_or("the trial was interrupted")?;
        summary.status.changes = rehearsal.changes.iter().map(|it| format!("{}: {}", it.key, it.outcome)).collect();
        let problem = rehearsal.conditions.into_iter().find(|condition| condition.is_error());
        Ok((State::DryRun, problem.map(|condition| condition.message).unwrap_or_default()))
    }
}

/// Those that are missing. They are not marked, and so never deleted.
async fn create_namespaces(
    scope: &Scope,
    discovery: &Discovery,
    granted: &[&(ObjectKey, &Item)],
) -> Result<(), String> {
    let needed = granted.iter().filter(|(_, item)| item.handling.creates_namespace).map(|(key, _)| key.namespace());
    let mut needed: BTreeSet<&str> = needed.filter(|name| !name.is_empty()).collect();
    granted.iter().filter(|(key, _)| key.is_namespace()).for_each(|(key, _)| _ = needed.remove(key.name()));
    let Some(resource) = discovery.get(&KindId::new("v1", "Namespace")) else { return Ok(()) };
    let client = scope.site.cluster.client().await.map_err(|error| error.to_string())?;
    for name in needed {
        let key = ObjectKey::new("", "Namespace", "", name);
        let found = client.send(&Call::get(resource.path(&key)).metadata_only()).await;
        if found.is_err_and(|error| error.is_not_found()) {
            let object = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
            let created = scope.door.apply(resource, &key, object, None, Default::default()).await;
            if let Some(error) = created.err().filter(|error| !error.is_conflict()) {
                return Err(format!("cannot create {key}: {error}"));
            }
        }
    }
    Ok(())
}

async fn validate(scope: &Scope, check: &HealthCheck) -> Result<(), String> {
    let text = |error: Error| error.to_string();
    let discovery = scope.site.discovery().await.map_err(|problem| problem.message)?;
    // As in Sveltos, a kind that the cluster does not know passes.
    let Some(resource) = discovery.at_any_version(&check.kind_id()).map_err(text)? else { return Ok(()) };
    let collection = resource.collection(if resource.namespaced { &check.namespace } else { "" });
    let path = format!("{collection}?labelSelector={}", encode(&check.label_selector()?));
    let (client, mut objects) = (scope.site.cluster.client().await.map_err(text)?, Vec::new());
    watch::list(client, &path, "application/json", |json| objects.extend(parse_json(json).ok())).await.map_err(text)?;
    let check = check.clone();
    tokio::task::spawn_blocking(move || check.judge(objects)).await.map_err(|error| error.to_string())?
}
