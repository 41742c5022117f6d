//! A hash index over a slice, kept in an arena. Each slot holds a position in that slice.

use bumpalo::Bump;

const VACANT: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
pub(crate) struct Table<'a>(&'a [u32]);

impl<'a> Table<'a> {
    pub const NONE: Self = Self(&[]);

    pub fn new(arena: &'a Bump, hashes: impl ExactSizeIterator<Item = u32>) -> Self {
        let slots = arena.alloc_slice_fill_copy((hashes.len() * 2).next_power_of_two(), VACANT);
        let mask = slots.len() - 1;
        for (position, hash) in hashes.enumerate() {
            let mut slot = hash as usize & mask;
            while slots[slot] != VACANT {
                slot = (slot + 1) & mask;
            }
            slots[slot] = position as u32;
        }
        Self(slots)
    }

    /// The first position with this hash that `matches`.
    #[inline]
    pub fn find(self, hash: u32, matches: impl Fn(usize) -> bool) -> Option<usize> {
        let mask = self.0.len().wrapping_sub(1);
        let mut slot = hash as usize & mask;
        loop {
            match *self.0.get(slot)? {
                VACANT => return None,
                position if matches(position as usize) => return Some(position as usize),
                _ => slot = (slot + 1) & mask,
            }
        }
    }
}
