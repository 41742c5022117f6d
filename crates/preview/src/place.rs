//! Gives each Application's objects their namespace and mark, as the controller does before it compares.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tiphys_model::{KindId, ObjectExt, parse_json};
use tiphys_plan::{Desired, Placement, Settings, digest, operation};

use crate::fleet::{Finding, Fleet, Level, Member};
use crate::{parallel, scopes};

/// A group and a kind.
pub(crate) type Kind = (String, String);
pub(crate) type Memo = Mutex<FxHashMap<u64, Placed>>;

#[derive(Clone)]
pub(crate) struct Placed {
    desired: Result<Arc<Desired>, String>,
    /// Kinds that nothing describes, of which no object names a namespace.
    guessed: BTreeSet<Kind>,
}

/// Fills in every member's desired objects. Returns the kinds whose scope had to be guessed.
pub(crate) fn all(fleet: &mut Fleet, memo: &Memo) -> BTreeSet<Kind> {
    let settings = match &fleet.setup.settings {
        Ok(settings) => settings.clone(),
        Err(fault) => {
            fleet.findings.push(Finding::general(Level::Error, fault));
            return BTreeSet::new();
        }
    };
    let members: Vec<_> = fleet.members.iter().collect();
    let defined: BTreeMap<Kind, bool> =
        parallel::map(&members, |(_, member)| Desired::defined_scopes(member.manifests()))
            .into_iter()
            .flatten()
            .flatten()
            .collect();
    let shared = digest((&defined, &fleet.setup.raw_settings));
    let placed = parallel::map(&members, |(name, member)| place(name, member, &settings, &defined, shared, memo));

    let mut guessed = BTreeSet::new();
    for ((name, member), placed) in fleet.members.iter_mut().zip(placed) {
        let Some(placed) = placed else { continue };
        guessed.extend(placed.guessed);
        match placed.desired {
            Ok(desired) => member.desired = Some(desired),
            Err(fault) => fleet.findings.push(Finding::new(Level::Error, name, fault)),
        }
    }
    guessed
}

/// `defined` holds the scopes of the fleet's own CRDs, and `shared` identifies it and the settings.
fn place(
    name: &str,
    member: &Member,
    settings: &Settings,
    defined: &BTreeMap<Kind, bool>,
    shared: u64,
    memo: &Memo,
) -> Option<Placed> {
    let (app, guessed, with_namespace) = (member.app(), Mutex::new(BTreeSet::new()), OnceLock::new());
    let is_namespaced = |id: &KindId| {
        scopes::is_namespaced(id).or_else(|| {
            let kind = (id.group.clone(), id.kind.clone());
            let known = member.facts.as_ref().and_then(|facts| facts.namespaced.get(&kind)).or(defined.get(&kind));
            let shown = || with_namespace.get_or_init(|| kinds_with_a_namespace(member)).contains(id).then_some(true);
            known.copied().or_else(shown).or_else(|| {
                guessed.lock().insert(kind);
                Some(scopes::seems_namespaced(id, &app.spec.destination.namespace))
            })
        })
    };
    let (options, server) = (operation::options(app, None), &member.site.identity.server);
    let placement = Placement::of(name, app, options, server, settings, &is_namespaced);
    let content: Vec<_> = member.renders.as_ref()?.iter().map(|rendered| rendered.digest).collect();
    let key = digest((shared, content, placement.digest()));
    if let Some(known) = memo.lock().get(&key) {
        return Some(known.clone());
    }
    let desired = Desired::new(member.manifests(), &placement).map(Arc::new);
    let placed = Placed { desired, guessed: guessed.lock().clone() };
    Some(memo.lock().entry(key).or_insert(placed).clone())
}

fn kinds_with_a_namespace(member: &Member) -> BTreeSet<KindId> {
    let objects = member.manifests().filter_map(|manifest| parse_json(&manifest.json).ok());
    objects.filter(|object| !object.namespace().is_empty()).map(|object| object.kind_id()).collect()
}
