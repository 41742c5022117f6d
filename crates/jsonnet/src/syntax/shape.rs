//! The fields of one object literal, ready for look-up. All objects made from that literal share them.

use bumpalo::Bump;

use super::ast::{Assert, Expr, Name};
use crate::table::Table;
use crate::text::Text;

/// Up to this many fields, a scan beats a hash table.
const SCANNED: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visibility {
    Inherited,
    Hidden,
    Forced,
    /// Made by `std.objectRemoveKey`. The body is the number of layers below in which the field no longer counts.
    Removed,
}

#[derive(Clone, Copy)]
pub(crate) struct Field<'c> {
    pub name: Name<'c>,
    pub body: Expr<'c>,
    pub at: u32,
    pub visibility: Visibility,
    /// Written with `+:`.
    pub merges: bool,
    /// Whether the body mentions `self`, `super` or a local of its object. If not, it has the same value in every
    /// object that inherits it, and is evaluated once for all of them.
    pub uses_object: bool,
    /// Part of the name's hash, so that a scan rarely follows the pointer.
    tag: u8,
}

impl<'c> Field<'c> {
    pub fn new(name: Name<'c>, at: u32, body: Expr<'c>) -> Self {
        let tag = tag(name.hash());
        Self { name, body, at, visibility: Visibility::Inherited, merges: false, uses_object: false, tag }
    }

    pub fn renamed(self, name: Name<'c>) -> Self {
        Self { name, tag: tag(name.hash()), ..self }
    }
}

fn tag(hash: u32) -> u8 {
    (hash >> 16) as u8
}

/// The bit that stands for a name in [`Shape::filter`].
#[inline]
pub(crate) fn filter_bit(hash: u32) -> u64 {
    1 << (hash >> 26)
}

/// What few objects have.
#[derive(Clone, Copy)]
struct Extras<'c> {
    table: Table<'c>,
    locals: &'c [Expr<'c>],
    asserts: &'c [Assert<'c>],
}

static NO_EXTRAS: Extras<'static> = Extras { table: Table::NONE, locals: &[], asserts: &[] };

#[derive(Clone, Copy)]
pub(crate) struct Shape<'c> {
    pub fields: &'c [Field<'c>],
    /// A name whose bit is clear is not among the fields.
    pub filter: u64,
    extras: &'c Extras<'c>,
}

impl<'c> Shape<'c> {
    /// A shape whose names are not known yet, and which cannot be searched.
    pub fn template(arena: &'c Bump, fields: &'c [Field<'c>], locals: &[Expr<'c>], asserts: &[Assert<'c>]) -> Self {
        let extras = if locals.is_empty() && asserts.is_empty() {
            &NO_EXTRAS
        } else {
            let (locals, asserts) = (arena.alloc_slice_copy(locals), arena.alloc_slice_copy(asserts));
            &*arena.alloc(Extras { table: Table::NONE, locals, asserts })
        };
        Self { fields, filter: 0, extras }
    }

    /// These locals and assertions with the given fields. The error is a field whose name came earlier too.
    pub fn with_fields(self, arena: &'c Bump, fields: &'c [Field<'c>]) -> Result<Self, &'c Field<'c>> {
        let mut shape = Self { fields, filter: 0, extras: self.extras };
        if fields.len() > SCANNED {
            let table = Table::new(arena, fields.iter().map(|field| field.name.hash()));
            shape.extras = arena.alloc(Extras { table, ..*self.extras });
        }
        for (position, field) in fields.iter().enumerate() {
            let hash = field.name.hash();
            if shape.filter & filter_bit(hash) != 0 && shape.find(field.name, hash) != Some(position) {
                return Err(field);
            }
            shape.filter |= filter_bit(hash);
        }
        Ok(shape)
    }

    #[inline]
    pub fn find(&self, name: &Text<'_>, hash: u32) -> Option<usize> {
        let matches = |field: &Field<'_>| field.tag == tag(hash) && field.name.is(name);
        if self.fields.len() > SCANNED {
            self.extras.table.find(hash, |position| matches(&self.fields[position]))
        } else {
            self.fields.iter().position(matches)
        }
    }

    pub fn locals(&self) -> &'c [Expr<'c>] {
        self.extras.locals
    }

    pub fn asserts(&self) -> &'c [Assert<'c>] {
        self.extras.asserts
    }
}
