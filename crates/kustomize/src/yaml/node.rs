//! The tree. Copies share their branches until one is written to, so a cached base costs an overlay almost nothing.

use std::sync::Arc;

use smol_str::SmolStr;

use super::scalar::{Scalar, Tag};
use crate::error::{Result, refuse};

/// What copying one part of an object into another may build up to.
const MOST_COPIED_BYTES: usize = 16 << 20;

#[derive(Clone, Debug)]
pub(crate) enum Node {
    Scalar(Scalar),
    List(Arc<List>),
    Map(Arc<Map>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct List {
    pub items: Vec<Node>,
    /// Written with `[ ]`.
    pub flow: bool,
}

/// Entries as written, repeated keys included: a look-up finds the first, and only the output refuses them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Map {
    pub entries: Vec<(Scalar, Node)>,
    /// Written with `{ }`.
    pub flow: bool,
}

/// What to put where a path leads to nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blank {
    Scalar,
    List,
    Map,
}

impl Map {
    pub fn position(&self, key: &str) -> Option<usize> {
        self.entries.iter().position(|(name, _)| name.text == key)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.position(key).map(|at| &self.entries[at].1)
    }

    pub fn get_or_add(&mut self, key: &str, make: impl FnOnce() -> Node) -> &mut Node {
        let at = self.position(key).unwrap_or_else(|| {
            self.entries.push((Scalar::new(key, Tag::Open), make()));
            self.entries.len() - 1
        });
        &mut self.entries[at].1
    }

    /// The mapping at `key`, made if the key is missing or null.
    pub fn child(&mut self, key: &str) -> Result<&mut Map> {
        let child = self.get_or_add(key, || Blank::Map.into());
        if child.is_null() {
            *child = Blank::Map.into();
        }
        match child {
            Node::Map(map) => Ok(Arc::make_mut(map)),
            other => refuse!("{key} must be a mapping, not {}", other.noun()),
        }
    }

    pub fn set(&mut self, key: &str, value: Node) {
        *self.get_or_add(key, Node::null) = value;
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        self.position(key).map(|at| self.entries.remove(at).1)
    }
}

impl<K: Into<SmolStr>> FromIterator<(K, Node)> for Node {
    fn from_iter<I: IntoIterator<Item = (K, Node)>>(entries: I) -> Self {
        let entries = entries.into_iter().map(|(key, value)| (Scalar::new(key, Tag::Open), value)).collect();
        Self::Map(Arc::new(Map { entries, flow: false }))
    }
}

impl From<Blank> for Node {
    fn from(blank: Blank) -> Self {
        match blank {
            Blank::Scalar => Self::open(""),
            Blank::List => Self::List(Arc::default()),
            Blank::Map => Self::Map(Arc::default()),
        }
    }
}

impl Node {
    pub fn null() -> Self {
        Self::Scalar(Scalar::new("null", Tag::Null))
    }

    pub fn string(text: impl Into<SmolStr>) -> Self {
        Self::Scalar(Scalar::new(text, Tag::Text))
    }

    /// A scalar whose text decides its type.
    pub fn open(text: impl Into<SmolStr>) -> Self {
        Self::Scalar(Scalar::new(text, Tag::Open))
    }

    pub fn blank(&self) -> Blank {
        match self {
            Self::Scalar(_) => Blank::Scalar,
            Self::List(_) => Blank::List,
            Self::Map(_) => Blank::Map,
        }
    }

    pub fn noun(&self) -> &'static str {
        match self {
            _ if self.is_null() => "null",
            Self::Scalar(_) => "a single value",
            Self::List(_) => "a list",
            Self::Map(_) => "a mapping",
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Scalar(Scalar { tag: Tag::Null, .. }))
    }

    /// Null, `[]` or `{}`.
    pub fn is_empty(&self) -> bool {
        self.blank() != Blank::Scalar && self.items().is_empty() && self.entries().is_empty() || self.is_null()
    }

    /// A scalar as it is spelled, even `null`. Empty for a collection.
    pub fn spelling(&self) -> &str {
        match self {
            Self::Scalar(scalar) => &scalar.text,
            _ => "",
        }
    }

    /// Empty for null and for a collection.
    pub fn text(&self) -> &str {
        if self.is_null() { "" } else { self.spelling() }
    }

    pub fn text_at(&self, key: &str) -> &str {
        self.get(key).map_or("", Self::text)
    }

    /// Where it starts in its file, or 0.
    pub fn line(&self) -> u32 {
        match self {
            Self::Scalar(scalar) => scalar.line,
            Self::List(list) => list.items.first().map_or(0, Self::line),
            Self::Map(map) => map.entries.first().map_or(0, |(key, _)| key.line),
        }
    }

    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(list) => &list.items,
            _ => &[],
        }
    }

    pub fn entries(&self) -> &[(Scalar, Self)] {
        match self {
            Self::Map(map) => &map.entries,
            _ => &[],
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Map(map) => map.get(key),
            _ => None,
        }
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        let Self::Map(map) = self else { return None };
        let at = map.position(key)?;
        Some(&mut Arc::make_mut(map).entries[at].1)
    }

    pub fn map_mut(&mut self) -> Result<&mut Map> {
        match self {
            Self::Map(map) => Ok(Arc::make_mut(map)),
            other => refuse!("expected a mapping, found {}", other.noun()),
        }
    }

    pub fn items_mut(&mut self) -> Result<&mut Vec<Self>> {
        match self {
            Self::List(list) => Ok(&mut Arc::make_mut(list).items),
            other => refuse!("expected a list, found {}", other.noun()),
        }
    }

    /// Overwrites a scalar, which keeps its quoting.
    pub fn assign(&mut self, text: impl Into<SmolStr>, tag: Tag) -> Result<()> {
        let Self::Scalar(scalar) = self else { refuse!("expected a single value, found {}", self.noun()) };
        (scalar.text, scalar.tag, scalar.twin) = (text.into(), tag, scalar.twin.written());
        Ok(())
    }

    /// Roughly the bytes that it takes unshared, and its levels of nesting.
    pub fn measure(&self) -> (usize, usize) {
        let keys: usize = self.entries().iter().map(|(key, _)| size_of::<Scalar>() + key.text.len()).sum();
        let children = self.items().iter().chain(self.entries().iter().map(|(_, value)| value));
        let own = size_of::<Self>() + self.spelling().len() + keys;
        children.map(Self::measure).fold((own, 0), |all, child| (all.0 + child.0, all.1.max(child.1 + 1)))
    }

    /// Stops copies of copies, which double an object at each step.
    pub fn check_growth(&self) -> Result<()> {
        let (bytes, levels) = self.measure();
        let most_levels = tiphys_yaml::Limits::default().nesting;
        if bytes > MOST_COPIED_BYTES || levels > most_levels {
            refuse!("copying grows this past the limit of {} MiB or {most_levels} levels", MOST_COPIED_BYTES >> 20);
        }
        Ok(())
    }
}
