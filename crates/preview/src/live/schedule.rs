//! The order in which Applications are synced when no controller creates them one after another.

use std::collections::BTreeMap;

use serde_json::json;
use tiphys_plan::Directives;

use crate::fleet::{Fleet, Name, Parent};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum State {
    Waiting,
    Syncing,
    /// Synced, or never in need of it.
    Done {
        is_healthy: bool,
    },
    Failed,
}

pub(super) enum Turn {
    Start,
    /// For that Application, which is not ready yet.
    Wait(String),
    /// That Application has failed.
    Never(String),
}

struct Slot {
    /// The Application whose sync would create this one, directly or through a set.
    parent: Option<Name>,
    /// Its wave there: its own, or its set's.
    wave: i64,
    needs: Vec<String>,
}

pub(super) struct Schedule(BTreeMap<Name, Slot>);

impl Schedule {
    pub fn new(fleet: &Fleet) -> Self {
        let slots = fleet.members.iter().filter(|(_, member)| !member.is_addon()).map(|(name, member)| {
            let (metadata, parent) = match &member.descent.parent {
                Parent::Set(set) if let Some(set) = fleet.sets.get(set) => (&set.metadata, &set.descent.parent),
                parent => (&member.app().metadata, parent),
            };
            let parent = if let Parent::Application(parent) = parent { Some(parent.clone()) } else { None };
            let wave = Directives::of(&json!({"metadata": metadata})).wave;
            (name.clone(), Slot { parent, wave, needs: crate::checks::needs(fleet, member) })
        });
        Self(slots.collect())
    }

    /// For each Application that waits. It follows its parent, the earlier waves of that parent, and what it depends on.
    pub fn turns(&self, states: &BTreeMap<Name, State>) -> Vec<(Name, Turn)> {
        let mut earliest = BTreeMap::<&Option<Name>, (i64, &Name)>::new();
        for (name, slot) in self.0.iter().filter(|(name, _)| !matches!(states.get(*name), Some(State::Done { .. }))) {
            // What waits for a later wave cannot hold that wave up.
            let waits_for_later = |need: &String| self.0.get(need.as_str()).is_some_and(|it| it.wave > slot.wave);
            if !(states.get(name) == Some(&State::Waiting) && slot.needs.iter().any(waits_for_later)) {
                let first = earliest.entry(&slot.parent).or_insert((slot.wave, name));
                *first = (*first).min((slot.wave, name));
            }
        }
        let waiting = self.0.iter().filter(|(name, _)| states.get(*name) == Some(&State::Waiting));
        let turn = |slot: &Slot| {
            let earlier = earliest.get(&slot.parent).filter(|(wave, _)| *wave < slot.wave).map(|(_, name)| *name);
            let before = slot.parent.iter().chain(earlier).map(|name| (&**name, false));
            let mut all = before.chain(slot.needs.iter().map(|name| (name.as_str(), true)));
            let obstacle = all.find_map(|(name, needs_health)| match states.get(name) {
                Some(State::Done { is_healthy }) if *is_healthy || !needs_health => None,
                Some(State::Failed) | None => Some(Turn::Never(name.into())),
                _ => Some(Turn::Wait(name.into())),
            });
            obstacle.unwrap_or(Turn::Start)
        };
        waiting.map(|(name, slot)| (name.clone(), turn(slot))).collect()
    }
}
