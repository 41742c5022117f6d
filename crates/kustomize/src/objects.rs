//! The objects of a build, in order, with the indexes that keep each look-up independent of their number.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::error::{Context, Result, refuse};
use crate::id::Id;
use crate::object::Object;
use crate::schema::Schema;
use crate::select::{Facet, Index, Query, Term};

/// Bases that each take in two copies of the one below would otherwise fill any memory.
const MOST_OBJECTS: usize = 200_000;
const MOST_BYTES: usize = 1 << 30;

/// An object's place in the order. It never changes.
pub(crate) type Slot = usize;

#[derive(Default)]
pub(crate) struct Objects {
    /// A deleted object leaves a gap.
    slots: Vec<Option<Object>>,
    holders: FxHashMap<Id, usize>,
    /// Whether an edit gave an object an id that another held at that moment.
    may_clash: bool,
    index: Index,
    /// The facets that have been asked for, and are kept up to date from then on.
    indexed: Vec<Facet>,
    weight: usize,
    pub schema: Arc<Schema>,
}

impl Objects {
    pub fn get(&self, slot: Slot) -> Option<&Object> {
        self.slots.get(slot)?.as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Slot, &Object)> {
        self.slots.iter().enumerate().filter_map(|(slot, object)| Some((slot, object.as_ref()?)))
    }

    pub fn into_vec(self) -> Vec<Object> {
        self.slots.into_iter().flatten().collect()
    }

    pub fn push(&mut self, object: Object) -> Result<()> {
        if self.holders.contains_key(&object.id) {
            let first = self.iter().find(|(_, other)| other.id == object.id).map(|(_, first)| first.place.to_string());
            refuse!("{} ({}) is already defined at {}", object.id, object.place, first.unwrap_or_default());
        }
        self.weight += object.weight();
        if self.weight > MOST_BYTES || self.holders.len() >= MOST_OBJECTS {
            refuse!("this makes more than the limit of {MOST_OBJECTS} objects or {} GiB", MOST_BYTES >> 30);
        }
        self.holders.insert(object.id.clone(), 1);
        post(&mut self.index, &self.indexed, self.slots.len(), &object);
        self.slots.push(Some(object));
        Ok(())
    }

    /// Changes one object. Leaving it empty deletes it.
    pub fn edit(&mut self, slot: Slot, change: impl FnOnce(&mut Object) -> Result<()>) -> Result<()> {
        let Some(Some(object)) = self.slots.get_mut(slot) else { return Ok(()) };
        let outcome = change(object);
        object.blame(outcome)?;
        let before = object.id.clone();
        object.refresh(&self.schema);
        let is_renamed = object.id != before;
        if is_renamed && let Some(count) = self.holders.remove(&before).filter(|count| *count > 1) {
            self.holders.insert(before, count - 1);
        }
        if object.node.is_empty() {
            self.slots[slot] = None;
            return Ok(());
        }
        if is_renamed {
            let holders = self.holders.entry(object.id.clone()).or_default();
            *holders += 1;
            self.may_clash |= *holders > 1;
        }
        let changed =
            self.indexed.iter().filter(|facet| is_renamed || matches!(facet, Facet::Label | Facet::Annotation));
        post(&mut self.index, changed, slot, object);
        Ok(())
    }

    pub fn edit_all(&mut self, mut change: impl FnMut(&mut Object) -> Result<()>) -> Result<()> {
        // Indexing afresh, if anything asks again, is cheaper than following every change.
        self.indexed.clear();
        self.index = Index::default();
        (0..self.slots.len()).try_for_each(|slot| self.edit(slot, &mut change))
    }

    pub fn require_unique(&mut self) -> Result<()> {
        if std::mem::take(&mut self.may_clash) {
            let mut seen = FxHashMap::default();
            for (_, object) in self.iter() {
                if let Some(first) = seen.insert(&object.id, &object.place) {
                    refuse!("the objects at {first} and {} both become {}", object.place, object.id);
                }
            }
        }
        Ok(())
    }

    /// The objects that `accept` takes, in order. `query` must hold for all of them.
    pub fn find(&mut self, query: &Query<'_>, accept: impl Fn(&Object) -> bool) -> Vec<Slot> {
        for facet in query.iter().flatten().map(|term| term.facet) {
            if !self.indexed.contains(&facet) {
                self.indexed.push(facet);
                let all =
                    self.iter().flat_map(|(slot, object)| facet.values(object).map(move |text| (facet, text, slot)));
                self.index.add_all(all.collect());
            }
        }
        let mut slots = self.index.narrow(query).unwrap_or_else(|| (0..self.slots.len()).collect());
        slots.retain(|slot| self.get(*slot).is_some_and(&accept));
        slots
    }

    /// The object that has, or once had, this id.
    pub fn known_as(&mut self, id: &Id) -> Result<Option<Slot>> {
        let query = [vec![Term::exact(Facet::Name, &id.name)], vec![Term::exact(Facet::Namespace, &id.scope)]];
        let found = self.find(&query, |object| object.ids().any(|known| known == id));
        self.at_most_one(&found).within(|| id.to_string())
    }

    pub fn at_most_one(&self, found: &[Slot]) -> Result<Option<Slot>> {
        if found.len() > 1 {
            let some = found.iter().take(3).filter_map(|slot| self.get(*slot));
            let some: Vec<_> = some.map(|object| format!("{} ({})", object.id, object.place)).collect();
            refuse!("one object must match, but {} do, among them {}", found.len(), some.join(" and "));
        }
        Ok(found.first().copied())
    }
}

fn post<'a>(index: &mut Index, facets: impl IntoIterator<Item = &'a Facet>, slot: Slot, object: &Object) {
    for facet in facets {
        facet.values(object).for_each(|text| index.add(*facet, text, slot));
    }
}
