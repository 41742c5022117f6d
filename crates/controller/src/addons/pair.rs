//! One profile on one cluster: its loop, its consignment, and its end.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::{BoxFuture, FutureExt};
use parking_lot::Mutex;
use tiphys_addons::names::CONFIG_GROUP;
use tiphys_addons::status::{ClusterSummary, State, SummaryStatus};
use tiphys_addons::{Bundle, Cluster, Item, Order, PairId, Profile, Standing, delivery};
use tiphys_cluster::{Call, Client, Error, Registration};
use tiphys_model::{Application, ApplicationSpec, ObjectKey};
use tiphys_plan::Project;

use super::follower::{Follower, RETRY};
use super::inputs::Inputs;
use super::summary::Summary;
use crate::delivery::Record;
use crate::destination::Scope;

use crate::{Consignment, Engine, Keeper};

const HANDOVER_PATIENCE: Duration = Duration::from_secs(5);

/// What the manager last told a pair.
#[derive(Clone)]
pub(super) struct Brief {
    pub order: Order,
    /// `None` where either has gone, or the credentials are not read yet.
    pub subject: Option<(Arc<Profile>, Arc<Cluster>, Arc<Registration>)>,
}

pub(super) struct Pair {
    pub id: PairId,
    /// In its objects' marks.
    pub name: String,
    pub follower: Arc<Follower>,
    pub brief: Mutex<Option<Brief>>,
    pub standing: Mutex<Standing>,
    pub stake: Mutex<Stake>,
    pub summary: tokio::sync::Mutex<Summary>,
    hub: Client,
}

/// What the other profiles on the cluster know of it.
#[derive(Clone, Default)]
pub(super) struct Stake {
    pub tier: i64,
    pub holds: Arc<BTreeSet<ObjectKey>>,
    /// What it wants, and another holds.
    pub awaits: BTreeSet<ObjectKey>,
}

impl Pair {
    pub fn new(hub: &Client, id: PairId, stored: Option<ClusterSummary>) -> Self {
        let summary = Summary::new(&id, stored);
        Self {
            name: id.delivery_name(),
            follower: Arc::default(),
            brief: Mutex::default(),
            standing: Mutex::new(Standing { has_turn: summary.status.updating, ..standing(&summary.status) }),
            stake: Mutex::new(Stake { holds: delivery::inventory(&summary.app).into(), ..Stake::default() }),
            summary: summary.into(),
            hub: hub.clone(),
            id,
        }
    }
}

fn standing(status: &SummaryStatus) -> Standing {
    let generation = status.provisioned.as_ref().map(|done| done.profile_generation);
    Standing { state: status.state, generation, wants_turn: false, has_turn: false }
}

struct Scribe(Arc<Pair>);

impl Keeper for Scribe {
    fn keep(&self, app: Application) -> BoxFuture<'static, Result<(), Error>> {
        let pair = self.0.clone();
        let keep = async move {
            let mut summary = pair.summary.lock().await;
            // A trial that is stored as an inventory would later claim what it never applied.
            if summary.status.state == State::DryRun {
                return Ok(());
            }
            summary.status.delivery = delivery::store(&app);
            summary.status.updating = pair.standing.lock().has_turn;
            summary.save(&pair.hub, &pair.id).await?;
            summary.app = app;
            pair.follower.wake.notify_one();
            Ok(())
        };
        keep.boxed()
    }
}

/// What a pair's loop carries from one pass to the next.
pub(super) struct Run {
    pub engine: Arc<Engine>,
    pub pair: Arc<Pair>,
    pub assembled: Option<(Result<Arc<Bundle>, String>, Inputs)>,
    pub again: Option<Instant>,
    pub wants_turn: bool,
}

/// Ends when the pair does.
pub(super) async fn keep(engine: Arc<Engine>, pair: Arc<Pair>) {
    let mut run = Run { engine, pair: pair.clone(), assembled: None, again: None, wants_turn: false };
    loop {
        (run.again, run.wants_turn) = (None, false);
        let brief = pair.brief.lock().clone();
        if let Some(brief) = brief
            && Box::pin(run.pass(brief)).await
        {
            return;
        }
        pair.follower.sleep(run.again).await;
    }
}

impl Run {
    pub fn again_at(&mut self, moment: Option<Instant>) {
        self.again = self.again.into_iter().chain(moment).min();
    }

    pub fn again_in(&mut self, pause: Duration) {
        self.again_at(Some(Instant::now() + pause));
    }

    /// Returns whether the pair has ended.
    async fn pass(&mut self, Brief { order, subject }: Brief) -> bool {
        if order == Order::Leave {
            return self.end().await;
        }
        let Some((profile, cluster, registration)) = subject else { return false };
        if order != Order::Withdraw && self.is_recalled() {
            self.engine.dismiss(&self.pair.name);
        }
        let before = self.pair.standing.lock().state;
        let outcome = match order {
            Order::Deliver { has_turn } => self.deliver(&profile, &cluster, &registration, has_turn).await,
            Order::Withdraw => match self.withdraw(&profile, &cluster, &registration).await {
                Ok(None) => return self.end().await,
                Ok(Some(waiting)) => Ok((State::Removing, waiting)),
                Err(cause) => {
                    self.again_in(RETRY);
                    Ok((State::Removing, cause))
                }
            },
            Order::Hold(reason) => self.hold(&registration, &reason).await.map(|()| (State::Held, reason)),
            Order::Wait(reason) if profile.rules.is_err() => Err(reason),
            Order::Wait(reason) => {
                let state = if before == State::Provisioned { before } else { State::Provisioning };
                self.hold(&registration, &reason).await.map(|()| (state, reason))
            }
            Order::Leave => return false,
        };
        let (state, message) = match outcome {
            Ok(reached) => reached,
            Err(cause) => (State::Failed, self.hold(&registration, &cause).await.err().unwrap_or(cause)),
        };
        self.report(&profile, state, message).await;
        false
    }

    async fn report(&mut self, profile: &Profile, state: State, message: String) {
        let pair = self.pair.clone();
        let mut summary = pair.summary.lock().await;
        (summary.status.state, summary.status.message) = (state, message);
        summary.status.summarize(&profile.features());
        summary.status.updating = pair.standing.lock().has_turn && state != State::Provisioned;
        let mut new = Standing { wants_turn: self.wants_turn, ..standing(&summary.status) };
        if let Err(error) = summary.save(&pair.hub, &pair.id).await {
            tracing::warn!("{} on {}: {error}", pair.id.profile, pair.id.cluster);
            new.state = State::Failed;
            self.again_in(RETRY);
        }
        let mut old = pair.standing.lock();
        new.has_turn = old.has_turn && new.state != State::Provisioned;
        if std::mem::replace(&mut *old, new) != new {
            self.engine.addons.wake.notify_one();
        }
    }

    fn is_recalled(&self) -> bool {
        self.record().is_some_and(|record| record.app.metadata.deletion_timestamp.is_some())
    }

    pub fn record(&self) -> Option<Arc<Record>> {
        self.engine.directory.get(&self.pair.name).map(|delivery| delivery.record())
    }

    pub fn consignment(
        &self,
        cluster: &Arc<Registration>,
        items: Result<&[&Item], &str>,
    ) -> Result<Consignment, String> {
        Ok(Consignment {
            project: Arc::new(Project::new(&delivery::project())?),
            cluster: cluster.clone(),
            manifests: items
                .map(|items| items.iter().map(|item| item.manifest.clone()).collect())
                .map_err(String::from),
            revision: items.map_or_else(String::from, |items| Bundle::revision(items.iter().copied())),
            keeper: Arc::new(Scribe(self.pair.clone())),
        })
    }

    pub fn scope(&self, cluster: &Arc<Registration>) -> Result<Scope, String> {
        let app = Application { spec: delivery::spec(None, Vec::new()), ..Application::default() };
        let record = Record::consigned(app, Some(Arc::new(self.consignment(cluster, Err(""))?)), 0);
        let mut scope = self.engine.scope(&record).map_err(|problem| problem.message)?;
        scope.door.fence = self.engine.leader_fence();
        Ok(scope)
    }

    pub fn is_consigned(&self, spec: &ApplicationSpec, new: &Consignment) -> bool {
        let is_same = |old: &Arc<Consignment>| old.revision == new.revision && Arc::ptr_eq(&old.cluster, &new.cluster);
        self.record().is_some_and(|record| record.app.spec == *spec && record.consignment.as_ref().is_some_and(is_same))
    }

    /// `stored` counts only if the delivery is not running yet.
    pub fn consign(&self, stored: &mut Summary, spec: ApplicationSpec, consignment: Consignment) -> Result<(), String> {
        stored.address.clone_from(&self.engine.post_at(&consignment.cluster.identity.server).token);
        if self.is_consigned(&spec, &consignment) {
            return Ok(());
        }
        let mut app = Application { spec, ..delivery::restore(&self.pair.id, stored.status.delivery.as_ref()) };
        app.operation.take_if(|_| self.record().is_some());
        if consignment.manifests.is_ok() && stored.app.status.sync.revision != consignment.revision {
            // They are about what came before.
            stored.app.status.conditions.clear();
        }
        self.engine.consign(&self.pair.name, app, consignment)?;
        self.neighbours().iter().for_each(|other| other.follower.wake.notify_one());
        Ok(())
    }

    /// Applies nothing and deletes nothing, while what it has delivered stays its own.
    pub async fn hold(&self, cluster: &Arc<Registration>, reason: &str) -> Result<(), String> {
        let mut summary = self.pair.summary.lock().await;
        if summary.status.delivery.is_none() && self.record().is_none() {
            return Ok(());
        }
        self.consign(&mut summary, delivery::spec(None, Vec::new()), self.consignment(cluster, Err(reason))?)
    }

    pub fn neighbours(&self) -> Vec<Arc<Pair>> {
        let all = self.engine.addons.pairs.lock();
        let here = all.get(&self.pair.id.cluster).into_iter().flat_map(|here| here.values());
        here.filter(|other| other.id != self.pair.id).cloned().collect()
    }

    /// Lets go of all but `kept`, and gives those who wait for the rest a moment to claim it, so that it is not deleted.
    pub async fn release(&self, kept: &BTreeSet<ObjectKey>) {
        let released: BTreeSet<ObjectKey> = {
            let mut stake = self.pair.stake.lock();
            let (held, released): (BTreeSet<_>, _) = stake.holds.iter().cloned().partition(|key| kept.contains(key));
            stake.holds = held.into();
            released
        };
        let awaits = |other: &Arc<Pair>| !other.stake.lock().awaits.is_disjoint(&released);
        let heirs: Vec<_> = self.neighbours().into_iter().filter(awaits).collect();
        heirs.iter().for_each(|heir| heir.follower.wake.notify_one());
        let began = Instant::now();
        while heirs.iter().any(awaits) && began.elapsed() < HANDOVER_PATIENCE {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// What it waits for, until the objects have gone.
    async fn withdraw(
        &mut self,
        profile: &Profile,
        cluster: &Cluster,
        registration: &Arc<Registration>,
    ) -> Result<Option<String>, String> {
        {
            let summary = self.pair.summary.lock().await;
            let metadata = &summary.app.metadata;
            if summary.status.delivery.is_none()
                || (metadata.deletion_timestamp.is_some() && metadata.finalizers.is_empty())
            {
                return Ok(None);
            }
        }
        if self.is_being_uninstalled().await.map_err(|error| format!("nothing is withdrawn yet: {error}"))? {
            tracing::warn!("{} stays on {}, since its CRD is being deleted", profile.id, cluster.id);
            return Ok(None);
        }
        self.release(&BTreeSet::new()).await;
        self.pair.summary.lock().await.status.state = State::Removing;
        let given = self.record().and_then(|record| record.consignment.clone());
        if given.is_none_or(|given| given.manifests.is_err() || !Arc::ptr_eq(&given.cluster, registration)) {
            // Only a chart's deletion hooks need the objects.
            let bundle = self.bundle(profile, cluster, registration).await;
            let items = bundle.as_ref().map(|bundle| bundle.items.iter().collect::<Vec<_>>());
            let consignment = self.consignment(registration, items.as_deref().map_err(|cause| cause.as_str()))?;
            self.consign(&mut *self.pair.summary.lock().await, delivery::spec(None, Vec::new()), consignment)?;
        }
        if !self.is_recalled() {
            self.engine.recall(&self.pair.name);
        }
        let summary = self.pair.summary.lock().await;
        let said = summary.app.status.conditions.first().filter(|_| summary.app.metadata.deletion_timestamp.is_some());
        Ok(Some(said.map(|condition| condition.message.clone()).unwrap_or_default()))
    }

    /// Deleting a CRD deletes every profile. The hub itself is asked, since a watch could lag behind.
    async fn is_being_uninstalled(&self) -> Result<bool, Error> {
        for plural in [format!("{}s", self.pair.id.profile.kind().to_lowercase()), "clustersummaries".into()] {
            let path = format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{plural}.{CONFIG_GROUP}");
            match self.engine.hub.json::<serde_json::Value>(&Call::get(path).metadata_only()).await {
                Ok(crd) if crd["metadata"]["deletionTimestamp"].is_null() => {}
                Err(error) if !error.is_not_found() => return Err(error),
                _ => return Ok(true),
            }
        }
        Ok(false)
    }

    /// Forgets the pair. Returns whether that worked.
    async fn end(&mut self) -> bool {
        let (pair, addons) = (self.pair.clone(), &self.engine.addons);
        self.engine.dismiss(&pair.name);
        let deleted = pair.summary.lock().await.delete(&pair.hub, &pair.id).await;
        if let Err(error) = deleted {
            tracing::warn!("cannot delete the ClusterSummary of {} on {}: {error}", pair.id.profile, pair.id.cluster);
            self.again_in(RETRY);
            return false;
        }
        addons.pairs.lock().get_mut(&pair.id.cluster).and_then(|here| here.remove(&pair.id.profile));
        self.neighbours().iter().for_each(|other| other.follower.wake.notify_one());
        addons.wake.notify_one();
        true
    }
}
