//! An immutable sequence with a cheap `+`: the elements of an array, or the layers of an object.
//!
//! A long sum is given spare room at one end. The first sequence to be extended at that end takes the room without
//! copying, so a fold that adds one item at a time is linear, while indexing stays that of a slice.

use std::cell::Cell;

use super::{Array, Outcome, Thunk, Value, Vm};

/// Shorter sums are simply copied.
const ROOMY: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Run<'a, T> {
    items: &'a [Cell<T>],
    room: Option<&'a Room<'a, T>>,
}

/// A buffer in which only `start..end` belongs to any sequence.
struct Room<'a, T> {
    buffer: &'a [Cell<T>],
    start: Cell<usize>,
    end: Cell<usize>,
}

fn copy<T: Copy>(to: &[Cell<T>], from: &[Cell<T>]) {
    to.iter().zip(from).for_each(|(to, from)| to.set(from.get()));
}

impl<'a, T: Copy> Run<'a, T> {
    #[inline]
    pub fn new(items: &'a mut [T]) -> Self {
        Self { items: Cell::from_mut(items).as_slice_of_cells(), room: None }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    #[inline]
    pub fn get(&self, position: usize) -> Option<T> {
        self.items.get(position).map(Cell::get)
    }

    /// For positions that are known to be in range.
    #[inline]
    pub fn at(&self, position: usize) -> T {
        self.items[position].get()
    }

    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = T> + ExactSizeIterator + Clone + use<'a, T> {
        self.items.iter().map(Cell::get)
    }

    /// The items from `start` up to `end`, or as many of them as there are.
    #[inline]
    pub fn between(&self, start: usize, end: usize) -> Self {
        Self { items: self.items.get(start..end.min(self.len())).unwrap_or_default(), room: self.room }
    }

    /// The address of the buffer that this shares with other sequences, and where in it this one starts.
    pub fn place_in_buffer(&self) -> (usize, usize) {
        let buffer = self.room.map_or(self.items, |room| room.buffer).as_ptr().addr();
        (buffer, self.items.as_ptr().addr().saturating_sub(buffer) / size_of::<T>())
    }

    pub fn concat(&self, vm: &Vm<'a>, right: &Self) -> Outcome<Self> {
        let (Some(filler), false) = (self.get(0), right.is_empty()) else {
            return Ok(if self.is_empty() { *right } else { *self });
        };
        if let Some(extended) = self.append_in_place(right).or_else(|| right.prepend_in_place(self)) {
            return Ok(extended);
        }
        let length = self.len() + right.len();
        let spare = if length < ROOMY { 0 } else { length };
        // A sequence that had room at one end and now grows at the other gets room at both.
        let (longer, grows_left) = if self.len() < right.len() { (right, true) } else { (self, false) };
        let start = if longer.room.is_some() { spare / 2 } else { spare * usize::from(grows_left) };
        vm.budget.claim((length + spare) * size_of::<T>())?;
        let buffer = Self::new(vm.arena.alloc_slice_fill_copy(length + spare, filler)).items;
        let items = &buffer[start..start + length];
        copy(items, self.items);
        copy(&items[self.len()..], right.items);
        let room =
            (spare > 0).then(|| &*vm.arena.alloc(Room { buffer, start: start.into(), end: (start + length).into() }));
        Ok(Self { items, room })
    }

    #[inline]
    fn append_in_place(&self, right: &Self) -> Option<Self> {
        let room = self.room?;
        let (used, free) = room.buffer.split_at(room.end.get());
        if self.items.as_ptr_range().end != used.as_ptr_range().end || free.len() < right.len() {
            return None;
        }
        copy(free, right.items);
        room.end.set(used.len() + right.len());
        Some(Self { items: &room.buffer[used.len() - self.len()..room.end.get()], room: self.room })
    }

    #[inline]
    fn prepend_in_place(&self, left: &Self) -> Option<Self> {
        let room = self.room?;
        let (free, used) = room.buffer.split_at(room.start.get());
        let start = free.len().checked_sub(left.len()).filter(|_| self.items.as_ptr() == used.as_ptr())?;
        copy(&free[start..], left.items);
        room.start.set(start);
        Some(Self { items: &room.buffer[start..free.len() + self.len()], room: self.room })
    }
}

/// An element's pointer, its thunk and a share of what the thunk points to.
const ELEMENT_BYTES: usize = 64;

impl<'a> Vm<'a> {
    #[inline]
    pub fn array_value(&self, array: Array<'a>) -> Value<'a> {
        Value::Array(self.arena.alloc(array))
    }

    /// An array of elements that exist already.
    pub fn array(&self, elements: &[&'a Thunk<'a>]) -> Outcome<Value<'a>> {
        self.budget.claim(size_of_val(elements))?;
        Ok(self.array_value(Run::new(self.arena.alloc_slice_copy(elements))))
    }

    /// An array of elements that the iterator makes.
    #[inline]
    pub fn array_from(&self, elements: impl ExactSizeIterator<Item = &'a Thunk<'a>>) -> Outcome<Value<'a>> {
        self.budget.claim(elements.len().saturating_mul(ELEMENT_BYTES))?;
        Ok(self.array_value(Run::new(self.arena.alloc_slice_fill_iter(elements))))
    }

    /// An array of values, whose number is not known beforehand.
    pub fn array_of(&self, values: impl Iterator<Item = Value<'a>>) -> Outcome<Value<'a>> {
        let elements = values.map(|value| self.budget.claim(ELEMENT_BYTES).map(|()| self.ready(value)));
        self.array(&elements.collect::<Outcome<Vec<_>>>()?)
    }

    /// Adds elements to an array under construction.
    pub fn gather(
        &self,
        gathered: &mut Vec<&'a Thunk<'a>>,
        more: impl ExactSizeIterator<Item = &'a Thunk<'a>>,
    ) -> Outcome<()> {
        if gathered.len() + more.len() > gathered.capacity() {
            self.budget.claim((gathered.len() + more.len()) * 2 * size_of::<&Thunk<'_>>())?;
        }
        gathered.extend(more);
        Ok(())
    }
}
