//! `std.objectRemoveKey`: a layer that masks one name in the layers of the object that it was put on.

use super::{Object, Outcome, Place, Vm};
use crate::syntax::ast::{Expr, Name};
use crate::syntax::shape::{Field, Visibility};
use crate::text::Text;

/// If `field` is a removal in the layer at `position`, the lowest layer that it covers.
pub(super) fn floor_of(field: &Field<'_>, position: usize) -> Option<usize> {
    match (field.visibility, field.body) {
        (Visibility::Removed, Expr::Number(layers)) => Some(position - layers as usize),
        _ => None,
    }
}

impl<'a> Vm<'a> {
    /// The other fields stay late-bound, and `super` among them still sees the removed one.
    pub fn without_field(&self, object: &'a Object<'a>, name: Name<'a>) -> Outcome<&'a Object<'a>> {
        let mut removal = Field::new(name, 0, Expr::Number(object.layers.len() as f64));
        removal.visibility = Visibility::Removed;
        let masked = self.extend(object, self.data_layer(&[removal], &[])?)?;
        masked.has_removals = true;
        Ok(masked)
    }

    /// The topmost definition of `name` under `below` that no removal covers.
    pub(super) fn surviving(&self, object: &Object<'a>, name: &Text<'_>, mut below: usize) -> Outcome<Option<Place>> {
        while let Some(place) = self.mention(object, name, below)? {
            match floor_of(object.definition(place), place.layer as usize) {
                Some(floor) => below = floor,
                None => return Ok(Some(place)),
            }
        }
        Ok(None)
    }

    /// When go-jsonnet looks for a value, it heeds removals only if the search starts on one. So a removed field is
    /// never listed, but `+:` two layers up still merges with it. Manifests depend on that, so it is the same here.
    #[cold]
    pub(super) fn search_past_removals(
        &self,
        object: &Object<'a>,
        name: &Text<'_>,
        mut below: usize,
    ) -> Outcome<Option<Place>> {
        let floor = below.checked_sub(1).and_then(|top| floor_of(object.layers.at(top).shape.fields.first()?, top));
        if let Some(floor) = floor
            && self.surviving(object, name, below)?.is_none_or(|place| (place.layer as usize) < floor)
        {
            below = floor;
        }
        while let Some(place) = self.mention(object, name, below)? {
            if object.definition(place).visibility != Visibility::Removed {
                return Ok(Some(place));
            }
            below = place.layer as usize;
        }
        Ok(None)
    }
}
