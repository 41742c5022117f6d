//! The one loop that sees all profiles and clusters: it starts their tasks, gives each pair its order, and writes the
//! profiles.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};
use tiphys_addons::names::{CONFIG_GROUP, FINALIZER};
use tiphys_addons::status::ProfileStatus;
use tiphys_addons::{Cluster, ClusterId, ClusterKind, Order, PairId, Profile, ProfileId, decide};
use tiphys_cluster::{Call, Error, Registration};
use tiphys_plan::Pattern;
use tokio::task::JoinSet;

use super::clusters::{self, Member};
use super::follower::{RETRY, Tasks};
use super::pair::{self, Brief, Pair};
use super::{path_of, sources, summary, world, write_status};
use crate::Engine;
use crate::setup::Setup;

/// Changes within this time share one pass.
const SPACING: Duration = Duration::from_millis(20);

type Clusters = BTreeMap<ClusterId, (Arc<Cluster>, Option<Arc<Registration>>)>;

struct Manager {
    engine: Arc<Engine>,
    watches: JoinSet<()>,
    follows_rivals: bool,
    follows_api_clusters: bool,
    was_active: bool,
    sources: Tasks<String, Arc<Value>>,
    members: Tasks<ClusterId, Member>,
    /// `None` until the stored pairs are loaded.
    pairs: Option<JoinSet<()>>,
    /// The clusters of Argo CD's Secrets, and the setup that they are from.
    registered: Option<(Arc<Setup>, Clusters)>,
    /// The statuses that we have written, by the profile's UID. The watch may not show them yet.
    written: BTreeMap<String, ProfileStatus>,
}

pub(super) async fn run(engine: Arc<Engine>) {
    let mut manager = Manager {
        engine: engine.clone(),
        watches: JoinSet::new(),
        follows_rivals: false,
        follows_api_clusters: false,
        was_active: true,
        sources: Tasks::new(),
        members: Tasks::new(),
        pairs: None,
        registered: None,
        written: BTreeMap::new(),
    };
    manager.watches.spawn(world::follow_sveltos_kinds(engine.clone()));
    let (mut setups, mut duties) = (engine.setup.subscribe(), engine.replica.leader.duty.subscribe());
    loop {
        let round = async {
            let failure = Box::pin(manager.pass()).await.err();
            // A conflict means that a newer version is on its way.
            failure.iter().filter(|error| !error.is_conflict()).for_each(|error| tracing::warn!("profiles: {error}"));
            tokio::time::sleep(SPACING).await;
            tokio::select! {
                () = engine.addons.wake.notified() => {}
                _ = setups.changed() => {}
                () = tokio::time::sleep(RETRY), if failure.is_some() => {}
            }
        };
        tokio::select! {
            biased;
            // What was begun under one fence would wait at it for good.
            _ = duties.changed() => {
                manager.stand_down();
                (manager.sources, manager.members, manager.written) = (Tasks::new(), Tasks::new(), BTreeMap::new());
            }
            () = round => {}
        }
    }
}

impl Manager {
    async fn pass(&mut self) -> Result<(), Error> {
        let Some((profiles, mut clusters, unlisted)) = self.look() else { return Ok(()) };
        if self.pairs.is_none() {
            self.load(&profiles).await?;
        }
        clusters.extend(self.registered_clusters());
        let engine = self.engine.clone();
        let pairs = || -> Vec<Arc<Pair>> {
            engine.addons.pairs.lock().values().flat_map(|here| here.values().cloned()).collect()
        };
        let standings: BTreeMap<_, _> = pairs().iter().map(|pair| (pair.id.clone(), *pair.standing.lock())).collect();
        let decision = decide(
            &profiles.values().map(|(profile, _)| &**profile).collect::<Vec<_>>(),
            &clusters.values().map(|(cluster, _)| &**cluster).collect::<Vec<_>>(),
            &unlisted,
            &standings,
        );
        let mut occupied: BTreeSet<ProfileId> = standings.into_keys().map(|pair| pair.profile).collect();
        for (id, order) in decision.orders {
            let profile = profiles.get(&id.profile).map(|(profile, _)| profile.clone());
            // Nothing is delivered that a deletion of the profile could leave behind.
            if matches!(order, Order::Deliver { .. }) && !profile.as_deref().is_some_and(has_finalizer) {
                continue;
            }
            let subject = profile.zip(clusters.get(&id.cluster).cloned());
            let subject =
                subject.and_then(|(profile, (cluster, registration))| Some((profile, cluster, registration?)));
            occupied.insert(id.profile.clone());
            self.instruct(id, Brief { order, subject });
        }
        while self.pairs.as_mut().and_then(JoinSet::try_join_next).is_some() {}

        let mut writes = Vec::new();
        for (id, status) in decision.statuses {
            let Some((profile, stored)) = profiles.get(&id) else { continue };
            let is_news = *self.written.get(&profile.metadata.uid).unwrap_or(stored) != status;
            writes.push(write_profile(&engine, profile, is_news.then_some(status), occupied.contains(&id)));
        }
        let outcomes = join_all(writes).await;
        let uids: BTreeSet<_> = profiles.values().map(|(profile, _)| &profile.metadata.uid).collect();
        self.written.retain(|uid, _| uids.contains(uid));
        self.written.extend(outcomes.iter().flatten().flatten().cloned());
        outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))
    }

    /// Brings the tasks of sources and clusters up to date. Gives the profiles, the clusters and the kinds of cluster
    /// that cannot be listed, if profiles are to be acted on.
    #[expect(clippy::type_complexity, reason = "it is taken apart at once")]
    fn look(&mut self) -> Option<(BTreeMap<ProfileId, (Arc<Profile>, ProfileStatus)>, Clusters, Vec<ClusterKind>)> {
        let engine = self.engine.clone();
        let (options, world) = (&engine.config.addons, engine.addons.world.lock());
        let is_ours = engine.is_running() && engine.leads() && !options.disabled;
        let is_listed = |id: &ClusterId| Pattern::any_matches(&options.cluster_namespaces, &id.namespace);
        // Neither watch exists on a hub that has no use for it.
        if is_ours && world.is_in_use() && !std::mem::replace(&mut self.follows_rivals, true) {
            self.watches.spawn(world::follow_rivals(engine.clone()));
        }
        let wants_api_clusters = (is_ours && world.has_profiles()) || !options.cluster_namespaces.is_empty();
        if wants_api_clusters && !std::mem::replace(&mut self.follows_api_clusters, true) {
            self.watches.spawn(world::follow_api_clusters(engine.clone()));
        }
        let has_rival = !world.rivals.items().is_empty();
        if std::mem::replace(&mut self.was_active, !has_rival) && has_rival {
            tracing::warn!(
                "Sveltos's controller is running, so profiles, JsonnetSources and SveltosClusters are left to it"
            );
        }
        let is_active = is_ours && !has_rival && (world.rivals.is_listed() || self.pairs.is_some());

        let sources =
            world.sources.items().iter().filter(|_| is_active).map(|(key, source)| (key.clone(), source.clone()));
        self.sources.keep(
            sources.collect(),
            |old, new| !Arc::ptr_eq(old, new),
            |it| sources::keep_evaluated(engine.clone(), it),
        );
        // Of namesakes, the SveltosCluster counts.
        let api_clusters =
            world.api_clusters.items().iter().filter(|(key, _)| !world.sveltos_clusters.items().contains_key(*key));
        let members = world.sveltos_clusters.items().values().chain(api_clusters.map(|(_, cluster)| cluster));
        let members: BTreeMap<_, _> = members
            .filter(|it| is_active || is_listed(&it.id))
            .map(|it| (it.id.clone(), (it.clone(), is_active)))
            .collect();
        self.members.keep(members.clone(), |old, new| old != new, |it| clusters::keep_registered(engine.clone(), it));
        let clusters: Clusters = {
            let mut known = engine.addons.registrations.lock();
            known.retain(|id, _| members.contains_key(id));
            members.into_iter().map(|(id, (cluster, _))| (id.clone(), (cluster, known.get(&id).cloned()))).collect()
        };

        let kinds = [(ClusterKind::Sveltos, &world.sveltos_clusters), (ClusterKind::Capi, &world.api_clusters)];
        if !options.cluster_namespaces.is_empty() {
            let listed = kinds.iter().map(|(_, kind)| kind.listed.clone()).collect::<Option<Result<(), _>>>();
            offer_to_applications(
                &engine,
                clusters.iter().filter(|(id, _)| is_listed(id)).map(|(_, it)| it).collect(),
                listed,
            );
        }
        if !is_active {
            self.stand_down();
        }
        let is_known = world.cluster_profiles.is_listed() && world.profiles.is_listed();
        let has_answered = kinds.iter().all(|(_, kind)| kind.listed.is_some());
        if !is_active
            || !is_known
            || !(world.has_profiles() && has_answered || !world.has_profiles() && self.pairs.is_some())
        {
            return None;
        }
        let profiles = world.cluster_profiles.items().values().chain(world.profiles.items().values());
        let unlisted = kinds.iter().filter(|(_, kind)| !kind.is_listed()).map(|(kind, _)| *kind).collect();
        Some((profiles.map(|stored| (stored.0.id.clone(), stored.clone())).collect(), clusters, unlisted))
    }

    /// Stops all pairs where they are.
    fn stand_down(&mut self) {
        self.pairs = None;
        let all = std::mem::take(&mut *self.engine.addons.pairs.lock());
        all.values().flat_map(|here| here.values()).for_each(|pair| self.engine.dismiss(&pair.name));
    }

    async fn load(&mut self, profiles: &BTreeMap<ProfileId, (Arc<Profile>, ProfileStatus)>) -> Result<(), Error> {
        let stored = summary::list(&self.engine.hub).await?;
        self.pairs = Some(JoinSet::new());
        for summary in stored.into_iter().filter(|summary| summary.pair().summary_name() == summary.metadata.name) {
            let pair = self.begin(Pair::new(&self.engine.as_leader(), summary.pair(), Some(summary)));
            pair.stake.lock().tier = profiles.get(&pair.id.profile).map_or(i64::MAX, |(profile, _)| profile.tier());
        }
        Ok(())
    }

    fn begin(&mut self, pair: Pair) -> Arc<Pair> {
        let (pair, mut all) = (Arc::new(pair), self.engine.addons.pairs.lock());
        all.entry(pair.id.cluster.clone()).or_default().insert(pair.id.profile.clone(), pair.clone());
        self.pairs.get_or_insert_default().spawn(pair::keep(self.engine.clone(), pair.clone()));
        pair
    }

    fn registered_clusters(&mut self) -> Clusters {
        let setup = self.engine.setup();
        self.registered.take_if(|(of, _)| !Arc::ptr_eq(of, &setup));
        let read = |known: &tiphys_fleet::Cluster| {
            let cluster = Cluster::registered(known, &self.engine.config.namespace)?;
            let server = known.server.trim_end_matches('/');
            let is_it = |it: &&Arc<Registration>| {
                (&*it.identity.server, &it.identity.name, &it.identity.project) == (server, &known.name, &known.project)
            };
            Some((cluster.id.clone(), (Arc::new(cluster), setup.clusters.iter().find(is_it).cloned())))
        };
        let own = &setup.fleet[..setup.fleet.len() - setup.others.len()];
        self.registered.get_or_insert_with(|| (setup.clone(), own.iter().filter_map(read).collect())).1.clone()
    }

    fn instruct(&mut self, id: PairId, brief: Brief) {
        let known = self.engine.addons.pairs.lock().get(&id.cluster).and_then(|here| here.get(&id.profile).cloned());
        let pair = match known {
            Some(pair) => pair,
            // It has ended since the decision.
            None if matches!(brief.order, Order::Withdraw | Order::Leave | Order::Hold(_)) => return,
            None => self.begin(Pair::new(&self.engine.as_leader(), id, None)),
        };
        let takes_turn = {
            let mut standing = pair.standing.lock();
            let is_granted = standing.wants_turn && brief.order == Order::Deliver { has_turn: true };
            is_granted && !std::mem::replace(&mut standing.has_turn, true)
        };
        let old = pair.brief.lock().replace(brief.clone());
        let is_same_subject = match (old.as_ref().and_then(|old| old.subject.as_ref()), &brief.subject) {
            (Some(a), Some(b)) => a.0 == b.0 && (Arc::ptr_eq(&a.1, &b.1) || a.1 == b.1) && Arc::ptr_eq(&a.2, &b.2),
            (a, b) => a.is_none() && b.is_none(),
        };
        if !is_same_subject {
            pair.follower.tell();
        } else if takes_turn || old.is_none_or(|old| old.order != brief.order) {
            pair.follower.wake.notify_one();
        }
    }
}

/// Makes these clusters destinations. `listed` is how the listing of their kinds went.
fn offer_to_applications(
    engine: &Engine,
    clusters: Vec<&(Arc<Cluster>, Option<Arc<Registration>>)>,
    listed: Option<Result<(), Error>>,
) {
    let offer = |(cluster, registration): &&(Arc<Cluster>, Option<Arc<Registration>>)| {
        registration.clone().map(|it| (cluster.for_generators(&it.identity.server), it))
    };
    let others: Vec<_> = clusters.iter().filter_map(offer).collect();
    let is_whole = others.len() == clusters.len();
    if *engine.setup().others != others {
        engine.setup.send_modify(|setup| Arc::make_mut(setup).set_others(others));
        engine.close_unused_sites();
        engine.note_change();
        engine.directory.wake_all();
    }
    if is_whole && listed.is_some() {
        engine.addons.listed.send_replace(listed);
    }
}

fn has_finalizer(profile: &Profile) -> bool {
    profile.metadata.finalizers.iter().any(|name| name == FINALIZER)
}

/// Keeps the finalizer for as long as it is needed. Gives the UID with the status, if that was written.
async fn write_profile(
    engine: &Engine,
    profile: &Profile,
    status: Option<ProfileStatus>,
    has_pairs: bool,
) -> Result<Option<(String, ProfileStatus)>, Error> {
    let (id, metadata) = (&profile.id, &profile.metadata);
    let path = path_of(CONFIG_GROUP, &format!("{}s", id.kind().to_lowercase()), &id.namespace, &id.name);
    let mut finalizers = metadata.finalizers.clone();
    match (has_finalizer(profile), profile.is_deleted()) {
        (false, false) => finalizers.push(FINALIZER.into()),
        (true, true) if !has_pairs => finalizers.retain(|name| name != FINALIZER),
        _ => {}
    }
    if finalizers != metadata.finalizers {
        let patch = json!({"metadata": {"resourceVersion": metadata.resource_version, "finalizers": finalizers}});
        match engine.as_leader().send(&Call::merge_patch(path.clone(), &patch)).await {
            Err(error) if !error.is_not_found() => return Err(error),
            _ => {}
        }
    }
    let Some(status) = status else { return Ok(None) };
    write_status(engine, (path, &metadata.uid), ProfileStatus::FIELDS, &status).await?;
    Ok(Some((metadata.uid.clone(), status)))
}
