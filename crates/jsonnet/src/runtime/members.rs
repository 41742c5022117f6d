//! An object's fields as seen from outside: which there are, which are visible, and in what order.

use super::object::{Place, blame};
use super::removal::floor_of;
use super::{Array, Object, Outcome, Value, Vm};
use crate::syntax::ast::Name;
use crate::syntax::shape::Visibility;
use crate::text::Text;

#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub name: Name<'a>,
    pub place: Place,
}

/// The visible members in the order of their names, then the hidden ones likewise.
pub(super) struct Listing<'a> {
    members: &'a [Member<'a>],
    visible: usize,
}

/// Sorts as the name does, as far as eight bytes can tell.
#[inline]
fn sort_key(name: &str) -> u64 {
    match name.as_bytes().first_chunk() {
        Some(head) => u64::from_be_bytes(*head),
        None => name.bytes().enumerate().fold(0, |key, (position, byte)| key | u64::from(byte) << (56 - 8 * position)),
    }
}

/// From one name's definitions, topmost first: the one that counts, and whether the field is visible.
#[inline]
fn resolve(object: &Object<'_>, definitions: impl Iterator<Item = Place>) -> Option<(Place, bool)> {
    let (mut top, mut below) = (None, u32::MAX);
    for place in definitions {
        let field = object.definition(place);
        match field.visibility {
            _ if place.layer >= below => {}
            _ if let Some(floor) = floor_of(field, place.layer as usize) => below = floor as u32,
            Visibility::Inherited => top = top.or(Some(place)),
            decided => return Some((top.unwrap_or(place), decided == Visibility::Forced)),
        }
    }
    top.map(|place| (place, true))
}

impl<'a> Vm<'a> {
    /// As [`Self::find`], for a field that is not hidden.
    pub fn find_visible(&self, object: &'a Object<'a>, name: &Text<'_>) -> Outcome<Option<Place>> {
        let mut below = object.layers.len();
        while let Some(place) = self.surviving(object, name, below)? {
            match object.definition(place).visibility {
                Visibility::Hidden => return Ok(None),
                Visibility::Inherited => below = place.layer as usize,
                _ => break,
            }
        }
        self.find(object, name)
    }

    /// The visible fields, sorted by name.
    #[inline]
    pub fn members(&self, object: &'a Object<'a>) -> Outcome<&'a [Member<'a>]> {
        self.listing(object).map(|listing| &listing.members[..listing.visible])
    }

    /// Hidden fields too, sorted by name.
    pub fn all_members(&self, object: &'a Object<'a>) -> Outcome<&'a [Member<'a>]> {
        let listing = self.listing(object)?;
        if listing.visible == listing.members.len() {
            return Ok(listing.members);
        }
        self.budget.claim(size_of_val(listing.members))?;
        let members = self.arena.alloc_slice_copy(listing.members);
        members.sort_by_key(|member| member.name.as_str());
        Ok(members)
    }

    #[inline]
    fn listing(&self, object: &'a Object<'a>) -> Outcome<&'a Listing<'a>> {
        object.listing.get().map_or_else(|| self.list(object), Ok)
    }

    /// How many fields are visible. Keeps no list of a long sum's, since a fold may ask at every step.
    pub fn count_members(&self, object: &'a Object<'a>) -> Outcome<usize> {
        const LONG_SUM: usize = 32;
        if object.layers.len() < LONG_SUM || object.listing.get().is_some() {
            return self.members(object).map(<[_]>::len);
        }
        if object.counted.get() == 0 {
            object.counted.set(self.sorted_members(object)?.1 as u32);
        }
        Ok(object.counted.get() as usize)
    }

    /// The members as a [`Listing`] has them, and how many are visible.
    fn sorted_members(&self, object: &'a Object<'a>) -> Outcome<(Vec<Member<'a>>, usize)> {
        let count: usize = object.layers.iter().map(|layer| layer.shape.fields.len()).sum();
        self.budget.claim(count.saturating_mul(2 * size_of::<(u64, Member<'_>)>()))?;
        let mut definitions = Vec::with_capacity(count);
        for (layer, definer) in object.layers.iter().enumerate().rev() {
            definitions.extend(definer.shape.fields.iter().enumerate().map(|(field, definition)| {
                let place = Place { layer: layer as u32, field: field as u32 };
                (sort_key(definition.name.as_str()), Member { name: definition.name, place })
            }));
        }
        definitions.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| a.1.name.as_str().cmp(b.1.name.as_str())));
        let (mut members, mut hidden) = (Vec::with_capacity(count), Vec::new());
        for same in definitions.chunk_by(|a, b| a.0 == b.0 && a.1.name.is(b.1.name)) {
            if let Some((place, visible)) = resolve(object, same.iter().map(|(_, member)| member.place)) {
                if visible { &mut members } else { &mut hidden }.push(Member { name: same[0].1.name, place });
            }
        }
        let visible = members.len();
        members.append(&mut hidden);
        Ok((members, visible))
    }

    fn list(&self, object: &'a Object<'a>) -> Outcome<&'a Listing<'a>> {
        let (mut members, visible) = self.sorted_members(object)?;
        if object.has_removals {
            for member in &mut members {
                member.place = self.find(object, member.name)?.unwrap_or(member.place);
            }
        }
        let listing = Listing { members: self.arena.alloc_slice_copy(&members), visible };
        let listing = &*self.arena.alloc(listing);
        object.listing.set(Some(listing));
        Ok(listing)
    }

    /// Walks an object for output, one level deeper. A fault learns which field it came from.
    #[inline]
    pub fn each_field(
        &self,
        object: &'a Object<'a>,
        mut visit: impl FnMut(&'a str, Value<'a>) -> Outcome<()>,
    ) -> Outcome<()> {
        self.budget.level(|| {
            self.members(object)?.iter().try_for_each(|&Member { name, place }| {
                let visited = self.value_at(object, place).and_then(|value| visit(name.as_str(), value));
                visited.map_err(|fault| blame(fault, object, place).under(format!(".{}", name.as_str())))
            })
        })
    }

    /// Walks an array for output, one level deeper. A fault learns which element it came from.
    #[inline]
    pub fn each_element(
        &self,
        array: &Array<'a>,
        mut visit: impl FnMut(usize, Value<'a>) -> Outcome<()>,
    ) -> Outcome<()> {
        self.budget.level(|| {
            array.iter().enumerate().try_for_each(|(position, element)| {
                let visited = self.force(element).and_then(|value| visit(position, value));
                visited.map_err(|fault| fault.under(format!("[{position}]")))
            })
        })
    }
}
