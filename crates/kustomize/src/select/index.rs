//! From what an object is called to where it is. Entries are never removed, so callers check what they get.

use std::borrow::Cow;
use std::collections::BTreeSet;

use smol_str::{SmolStr, format_smolstr};

use crate::id::or;
use crate::object::Object;
use crate::objects::Slot;
use crate::yaml::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Facet {
    Name,
    Namespace,
    Kind,
    /// `key=value`.
    Label,
    Annotation,
    /// The outermost one, or empty.
    Prefix,
    Suffix,
}

impl Facet {
    /// Everything that the object can be found under, past ids included.
    pub fn values(self, object: &Object) -> impl Iterator<Item = SmolStr> + use<> {
        let pairs = |field| {
            let entries = object.metadata(field).map_or(&[][..], Node::entries).iter();
            entries.map(|(key, value)| format_smolstr!("{}={}", key.text, value.spelling())).collect()
        };
        let mut values: Vec<SmolStr> = match self {
            Self::Name => object.ids().map(|id| id.name.clone()).collect(),
            Self::Kind => object.ids().map(|id| id.gvk.kind.clone()).collect(),
            Self::Namespace => {
                let written = or(object.namespace(), "default").into();
                object.ids().map(|id| id.scope.clone()).chain([written]).collect()
            }
            Self::Label => pairs("labels"),
            Self::Annotation => pairs("annotations"),
            Self::Prefix => vec![object.history.prefixes.last().cloned().unwrap_or_default()],
            Self::Suffix => vec![object.history.suffixes.last().cloned().unwrap_or_default()],
        };
        values.dedup();
        values.into_iter()
    }
}

pub(crate) struct Term<'a> {
    pub facet: Facet,
    pub text: Cow<'a, str>,
    /// Longer values that start with `text` count too.
    pub is_prefix: bool,
}

impl<'a> Term<'a> {
    pub fn exact(facet: Facet, text: &'a str) -> Self {
        Self { facet, text: text.into(), is_prefix: false }
    }
}

/// Conditions that must all hold. Each holds if any of its terms does.
pub(crate) type Query<'a> = [Vec<Term<'a>>];

#[derive(Default)]
pub(crate) struct Index(BTreeSet<(Facet, SmolStr, Slot)>);

impl Index {
    pub fn add(&mut self, facet: Facet, text: SmolStr, slot: Slot) {
        self.0.insert((facet, text, slot));
    }

    pub fn add_all(&mut self, mut entries: BTreeSet<(Facet, SmolStr, Slot)>) {
        self.0.append(&mut entries);
    }

    /// The slots that meet the rarest condition, in order; `None` without conditions. All conditions are walked in
    /// step, so the common ones cost no more than the rarest.
    pub fn narrow(&self, query: &Query<'_>) -> Option<Vec<Slot>> {
        let mut walks: Vec<_> =
            query.iter().map(|terms| (terms.iter().flat_map(|term| self.slots(term)), Vec::new())).collect();
        while !walks.is_empty() {
            for (walk, found) in &mut walks {
                let Some(slot) = walk.next() else {
                    found.sort_unstable();
                    found.dedup();
                    return Some(std::mem::take(found));
                };
                found.push(slot);
            }
        }
        None
    }

    fn slots<'a>(&'a self, term: &'a Term<'_>) -> impl Iterator<Item = Slot> + 'a {
        let fits = |text: &str| if term.is_prefix { text.starts_with(&*term.text) } else { text == term.text };
        let from = self.0.range((term.facet, SmolStr::new(&term.text), 0)..);
        from.take_while(move |(facet, text, _)| *facet == term.facet && fits(text)).map(|entry| entry.2)
    }
}
