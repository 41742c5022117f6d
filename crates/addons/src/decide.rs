//! Which profile goes to which cluster, which leaves it, and which must wait.

use std::collections::{BTreeMap, BTreeSet};

use tiphys_fleet::annotation::ALLOW_MASS_DELETE;
use tiphys_snapshot::ContentId;

use crate::status::{ProfileStatus, State};
use crate::{Cluster, ClusterId, ClusterKind, Profile, ProfileId, SyncMode};

const MANY: usize = 10;
const LONGEST_NAME: usize = 253;

/// One profile on one cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PairId {
    pub profile: ProfileId,
    pub cluster: ClusterId,
}

impl PairId {
    fn digest(&self) -> String {
        let (profile, cluster) = (&self.profile, &self.cluster);
        let parts = [&profile.namespace, &profile.name, &cluster.namespace, &cluster.name, cluster.kind.object_kind()];
        hex::encode(&ContentId::of(parts).0[..8])
    }

    /// The name in its objects' marks. It fits in a label, and no Application's has two underscores.
    pub fn delivery_name(&self) -> String {
        format!("profile_{:.38}_{}", self.profile.name, self.digest())
    }

    /// Sveltos's name for it, where that is valid and can be no other pair's.
    pub fn summary_name(&self) -> String {
        let prefix = if self.profile.namespace.is_empty() { "" } else { "p--" };
        let kind = format!("{:?}", self.cluster.kind).to_lowercase();
        let name = format!("{prefix}{}-{kind}-{}", self.profile.name, self.cluster.name);
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        let separators = name.split('-').skip(1).filter(|word| ["sveltos", "capi", "argocd"].contains(word)).count();
        if name.len() <= LONGEST_NAME
            && separators == 1
            && !self.profile.name.starts_with("p--")
            && name
                .split('.')
                .all(|part| part.chars().all(is_plain) && part.trim_matches('-') == part && !part.is_empty())
        {
            return name;
        }
        format!("{:.200}-{}", name.replace(|c| !is_plain(c), "-"), self.digest())
    }
}

/// How a pair that exists is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Standing {
    pub state: State,
    /// The generation of the profile that was last provisioned.
    pub generation: Option<i64>,
    /// It has something new to deliver, and asks for one of `maxUpdate`'s turns.
    pub wants_turn: bool,
    pub has_turn: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    Deliver {
        has_turn: bool,
    },
    /// Change nothing, for this reason.
    Wait(String),
    /// As `Wait`, for the guard against mass withdrawal.
    Hold(String),
    Withdraw,
    /// Forget the pair, and leave its objects in place.
    Leave,
}

#[derive(Debug, Default)]
pub struct Decision {
    pub orders: BTreeMap<PairId, Order>,
    pub statuses: BTreeMap<ProfileId, ProfileStatus>,
}

type Profiles<'a> = BTreeMap<&'a ProfileId, &'a Profile>;

/// Each profile on the clusters that it selects, and on those of the profiles that depend on it.
pub fn targets(profiles: &[&Profile], clusters: &[&Cluster]) -> BTreeSet<PairId> {
    let by_id: Profiles = profiles.iter().map(|profile| (&profile.id, *profile)).collect();
    let mut pairs = BTreeSet::new();
    for profile in profiles.iter().filter(|profile| !profile.is_deleted()) {
        let mut needed = prerequisites(profile, &by_id);
        needed.retain(|id| by_id.get(id).is_some_and(|other| !other.is_deleted()));
        // A trial must not set off real deliveries.
        needed.retain(|_| profile.rules.as_ref().is_ok_and(|rules| rules.mode != SyncMode::DryRun));
        needed.insert(profile.id.clone());
        for cluster in clusters.iter().filter(|cluster| !cluster.is_deleted && profile.selects(cluster)) {
            pairs.extend(needed.iter().map(|id| PairId { profile: id.clone(), cluster: cluster.id.clone() }));
        }
    }
    pairs
}

/// Direct and indirect. They include the profile itself if it is on a cycle.
fn prerequisites(profile: &Profile, all: &Profiles) -> BTreeSet<ProfileId> {
    let (mut found, mut next) = (BTreeSet::new(), profile.prerequisites().collect::<Vec<_>>());
    while let Some(id) = next.pop() {
        if found.insert(id.clone()) {
            next.extend(all.get(&id).into_iter().flat_map(|other| other.prerequisites()));
        }
    }
    found
}

/// `profiles` must be all that there are. Of a kind of cluster in `unlisted`, nothing is known.
pub fn decide(
    profiles: &[&Profile],
    clusters: &[&Cluster],
    unlisted: &[ClusterKind],
    standings: &BTreeMap<PairId, Standing>,
) -> Decision {
    let fleet = Fleet {
        profiles: profiles.iter().map(|profile| (&profile.id, *profile)).collect(),
        clusters: clusters.iter().map(|cluster| (&cluster.id, *cluster)).collect(),
        targets: targets(profiles, clusters),
        unlisted,
        standings,
    };
    let is_ready = |pair: &&PairId| fleet.clusters.get(&pair.cluster).is_some_and(|cluster| cluster.is_ready);
    let mut by_profile = BTreeMap::<&ProfileId, BTreeSet<&PairId>>::new();
    for pair in fleet.targets.iter().filter(is_ready).chain(standings.keys()) {
        by_profile.entry(&pair.profile).or_default().insert(pair);
    }
    let mut decision = Decision::default();
    for profile in profiles {
        fleet.decide(profile, &by_profile.remove(&profile.id).unwrap_or_default(), &mut decision);
    }
    // Whoever took the finalizer off a profile meant its objects to stay.
    decision.orders.extend(by_profile.into_values().flatten().map(|pair| (pair.clone(), Order::Leave)));
    decision
}

struct Fleet<'a> {
    profiles: Profiles<'a>,
    clusters: BTreeMap<&'a ClusterId, &'a Cluster>,
    unlisted: &'a [ClusterKind],
    targets: BTreeSet<PairId>,
    standings: &'a BTreeMap<PairId, Standing>,
}

impl Fleet<'_> {
    fn standing(&self, pair: &PairId) -> Standing {
        self.standings.get(pair).copied().unwrap_or_default()
    }

    fn decide(&self, profile: &Profile, pairs: &BTreeSet<&PairId>, decision: &mut Decision) {
        let needed = prerequisites(profile, &self.profiles);
        let cycle = needed.contains(&profile.id).then(|| "spec.dependsOn forms a cycle".to_owned());
        let mut failure = profile.rules.as_ref().err().cloned().or(cycle);
        let is_dependent =
            |other: &&&Profile| other.prerequisites().any(|id| id == profile.id) && !needed.contains(&other.id);
        let dependents: Vec<_> = self.profiles.values().filter(is_dependent).map(|other| &other.id).collect();
        let mut orders: Vec<_> =
            pairs.iter().map(|pair| (*pair, self.order(profile, pair, failure.as_ref()))).collect();

        // Those that are only arriving do not count: they must not make the leaving ones a minority.
        let leaving = orders.iter().filter(|(_, order)| *order == Order::Withdraw).count();
        let staying =
            orders.iter().filter(|(pair, order)| *order != Order::Withdraw && self.standings.contains_key(pair));
        let was_held =
            |(pair, order): &(&PairId, Order)| *order == Order::Withdraw && self.standing(pair).state == State::Held;
        let is_mass = leaving >= MANY && (leaving > staying.count() || orders.iter().any(was_held));
        let hold = (is_mass && !profile.is_deleted() && !profile.allows(ALLOW_MASS_DELETE)).then(|| {
            format!("the profile would leave {leaving} clusters at once. It leaves none until it has the annotation {ALLOW_MASS_DELETE}: \"true\"")
        });
        for (pair, order) in orders.iter_mut().filter(|(_, order)| *order == Order::Withdraw) {
            let remains = |id: &&&ProfileId| self.standings.contains_key(&on(id, &pair.cluster));
            match (&hold, dependents.iter().find(remains)) {
                (Some(reason), _) => *order = Order::Hold(reason.clone()),
                (_, Some(dependent)) => {
                    *order = Order::Wait(format!("waiting for {dependent}, which depends on it, to go"))
                }
                _ => {}
            }
        }
        failure = failure.or(hold);

        let matching: Vec<&PairId> = pairs.iter().copied().filter(|pair| self.targets.contains(pair)).collect();
        let limit = profile.rules.as_ref().ok().and_then(|rules| rules.turns(matching.len()));
        let mut taken = matching.iter().filter(|pair| self.standing(pair).has_turn).count();
        for (pair, order) in &mut orders {
            let Order::Deliver { has_turn } = order else { continue };
            let standing = self.standing(pair);
            *has_turn = standing.has_turn || limit.is_none();
            if !*has_turn && standing.wants_turn && Some(taken) < limit {
                (*has_turn, taken) = (true, taken + 1);
            }
        }
        decision.statuses.insert(profile.id.clone(), self.status(profile, &matching, failure));
        decision.orders.extend(orders.into_iter().map(|(pair, order)| (pair.clone(), order)));
    }

    fn order(&self, profile: &Profile, pair: &PairId, failure: Option<&String>) -> Order {
        let wait = |reason: &str| Order::Wait(reason.into());
        let cluster = match self.clusters.get(&pair.cluster) {
            None if self.unlisted.contains(&pair.cluster.kind) => return wait("its kind of cluster cannot be listed"),
            Some(cluster) if !cluster.is_deleted => cluster,
            _ => return Order::Leave,
        };
        let is_target = self.targets.contains(pair);
        let is_trial = profile.rules.as_ref().is_ok_and(|rules| rules.mode == SyncMode::DryRun);
        match failure {
            _ if profile.is_paused() => wait("the profile is paused"),
            Some(failure) if !profile.is_deleted() => wait(failure),
            _ if !is_target && is_trial && !profile.is_deleted() && self.standing(pair).generation.is_some() => {
                wait("it no longer matches, and stays while syncMode is DryRun")
            }
            _ if !is_target && !profile.withdraws => Order::Leave,
            _ if cluster.is_paused => wait("the cluster is paused"),
            _ if !is_target => Order::Withdraw,
            _ if !cluster.is_ready => wait("the cluster is not ready"),
            _ => match profile.prerequisites().find(|id| !is_trial && !self.is_provisioned(&on(id, &pair.cluster))) {
                Some(id) => Order::Wait(format!("waiting for {id} to be Provisioned")),
                None => Order::Deliver { has_turn: false },
            },
        }
    }

    fn is_provisioned(&self, pair: &PairId) -> bool {
        let standing = self.standing(pair);
        let is_current = |profile: &&Profile| standing.generation == Some(profile.generation);
        standing.state == State::Provisioned && self.profiles.get(&pair.profile).is_some_and(is_current)
    }

    fn status(&self, profile: &Profile, matching: &[&PairId], failure: Option<String>) -> ProfileStatus {
        let those = |holds: &dyn Fn(&PairId) -> bool| -> Vec<_> {
            matching.iter().filter(|pair| holds(pair)).map(|pair| pair.cluster.reference()).collect()
        };
        let mut status = ProfileStatus {
            matching_clusters: those(&|_| true),
            failed_clusters: those(&|pair| self.standing(pair).state == State::Failed),
            failure_message: failure.unwrap_or_default(),
            ..ProfileStatus::default()
        };
        status.updating_clusters.clusters = those(&|pair| self.standing(pair).has_turn && !profile.is_deleted());
        status.updated_clusters.clusters = those(&|pair| self.is_provisioned(pair));
        status
    }
}

fn on(profile: &ProfileId, cluster: &ClusterId) -> PairId {
    PairId { profile: profile.clone(), cluster: cluster.clone() }
}
