//! Finds a field among an object's layers.
//!
//! A search goes down from the top, and passes a layer in one test of its filter. That would be quadratic for a fold
//! that adds a layer and looks something up at each step. The objects of such a fold share one buffer of layers, so
//! they share one index of it too, made once searching has cost about as much.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Object, Outcome, Place, Vm};
use crate::syntax::shape::filter_bit;
use crate::text::Text;

/// This many layers from the top are always scanned.
const SCANNED: usize = 96;
/// Indexing a layer costs about as much as passing it in this many searches.
const INDEXING_COST: usize = 128;
const ENTRY_BYTES: usize = 24;

/// By the address of the buffer.
pub(super) type Indexes = FxHashMap<usize, Index>;

#[derive(Default)]
pub(super) struct Index {
    /// How many layers the searches without it have passed.
    passed: usize,
    /// The positions in the buffer that it knows.
    covered: Range<usize>,
    /// The hash of each field's name, and its layer's position in the buffer.
    entries: BTreeSet<(u32, u32)>,
}

/// The topmost of these layers that may have a name with this hash.
#[inline]
fn scan(object: &Object<'_>, hash: u32, layers: Range<usize>) -> Option<usize> {
    let bit = filter_bit(hash);
    let found = object.layers.between(layers.start, layers.end).iter().rposition(|layer| layer.filter & bit != 0);
    found.map(|offset| layers.start + offset)
}

impl<'a> Vm<'a> {
    /// Where the value of `object.name` comes from, if the object has that field, hidden or not.
    #[inline]
    pub fn find(&self, object: &Object<'a>, name: &Text<'_>) -> Outcome<Option<Place>> {
        let top = object.layers.len();
        if object.has_removals && self.surviving(object, name, top)?.is_none() {
            return Ok(None);
        }
        self.search(object, name, top)
    }

    /// Where the value of `name` comes from, for a search of the layers under `below`.
    #[inline]
    pub(super) fn search(&self, object: &Object<'a>, name: &Text<'_>, below: usize) -> Outcome<Option<Place>> {
        if object.has_removals {
            self.search_past_removals(object, name, below)
        } else {
            self.mention(object, name, below)
        }
    }

    /// The topmost field with this name, or removal of it, in the layers under `below`.
    #[inline]
    pub(super) fn mention(&self, object: &Object<'a>, name: &Text<'_>, mut below: usize) -> Outcome<Option<Place>> {
        let (hash, far) = (name.hash(), below.saturating_sub(SCANNED));
        loop {
            below = match scan(object, hash, far..below) {
                Some(layer) => layer,
                None if far > 0
                    && let Some(layer) = self.search_far(object, hash, far.min(below))? =>
                {
                    layer
                }
                None => return Ok(None),
            };
            if let Some(field) = object.layers.at(below).shape.find(name, hash) {
                return Ok(Some(Place { layer: below as u32, field: field as u32 }));
            }
        }
    }

    #[inline(never)]
    fn search_far(&self, object: &Object<'a>, hash: u32, below: usize) -> Outcome<Option<usize>> {
        let (buffer, first) = object.layers.place_in_buffer();
        let mut indexes = self.indexes.borrow_mut();
        let index = indexes.entry(buffer).or_default();
        if index.passed < object.layers.len() * INDEXING_COST {
            let found = scan(object, hash, 0..below);
            index.passed += below - found.unwrap_or(0);
            return Ok(found);
        }
        // Sums only ever grow outwards from a common middle, so what is covered stays in one piece.
        let known = if index.covered.is_empty() { first..first } else { index.covered.clone() };
        let end = first + object.layers.len();
        for position in (first..known.start).chain(known.end..end) {
            let fields = object.layers.at(position - first).shape.fields;
            self.budget.hold(fields.len() * ENTRY_BYTES)?;
            index.entries.extend(fields.iter().map(|field| (field.name.hash(), position as u32)));
        }
        index.covered = known.start.min(first)..known.end.max(end);
        let mut candidates = index.entries.range((hash, first as u32)..(hash, (first + below) as u32));
        Ok(candidates.next_back().map(|(_, position)| *position as usize - first))
    }
}
