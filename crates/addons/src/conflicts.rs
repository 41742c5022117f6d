//! Which profile gets an object that several want on one cluster.

use std::collections::{BTreeMap, BTreeSet};

use tiphys_model::ObjectKey;

use crate::ProfileId;

#[derive(Clone, Copy)]
pub struct Contender<'a> {
    pub profile: &'a ProfileId,
    pub tier: i64,
    /// The objects that are its own so far.
    pub holds: &'a BTreeSet<ObjectKey>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Verdict {
    pub granted: BTreeSet<ObjectKey>,
    /// Each object that it does not get, and who has it.
    pub lost: BTreeMap<ObjectKey, ProfileId>,
}

/// Only a strictly lower tier takes an object from its holder. A CRD belongs to nobody.
///
/// A profile that loses anything gains nothing, unless it `continues`: it applies nothing then, and must not block others.
pub fn arbitrate(ours: Contender, wants: &BTreeSet<ObjectKey>, continues: bool, others: &[Contender]) -> Verdict {
    let rank = |contender: &Contender<'_>, key: &ObjectKey| {
        (contender.tier, !contender.holds.contains(key), contender.profile.clone())
    };
    let winner = |key: &ObjectKey| {
        let holders = others.iter().filter(|other| !key.is_crd() && other.holds.contains(key));
        let best = holders.map(|other| rank(other, key)).min().filter(|best| *best < rank(&ours, key));
        best.map(|(_, _, profile)| (key.clone(), profile))
    };
    let lost: BTreeMap<_, _> = wants.iter().filter_map(winner).collect();
    let candidates = if lost.is_empty() || continues { wants } else { ours.holds };
    Verdict { granted: candidates.iter().filter(|key| !lost.contains_key(key)).cloned().collect(), lost }
}
