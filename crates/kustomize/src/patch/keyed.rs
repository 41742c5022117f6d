//! Merging lists whose items are told apart by keys: containers by name, ports by number and protocol.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smol_str::SmolStr;

use super::merge::{DIRECTIVE, Directive, directive};
use crate::error::{Context, Result};
use crate::yaml::Node;

type MergeItem<'a> = dyn Fn(Option<Node>, Option<&Node>) -> Result<Option<Node>> + 'a;

/// One value for each key; empty where an item has none.
type Identity = Vec<SmolStr>;

/// The positions of the old items, and of the patch's, that share a value for the first key.
#[derive(Default)]
struct Group {
    items: Vec<usize>,
    changes: Vec<usize>,
}

struct KeyedList<'a> {
    /// Each is merged where it stands, or taken out.
    items: Vec<Option<Node>>,
    changes: &'a [&'a Node],
    /// The merge keys that any item has; at least one.
    keys: Vec<&'a str>,
    /// There was no list, so `items` are the patch's own.
    is_new: bool,
}

/// With one key, the items that the patch names come first. With several, only those that it adds do.
pub(super) fn by_key(
    old: Option<Vec<Node>>,
    changes: &[&Node],
    keys: &[String],
    merge: &MergeItem<'_>,
) -> Result<Vec<Node>> {
    let is_new = old.is_none();
    let mut items = old.unwrap_or_else(|| changes.iter().copied().cloned().collect());
    let is_used = |key: &&String| items.iter().chain(changes.iter().copied()).any(|item| !item.text_at(key).is_empty());
    let mut used: Vec<&str> = keys.iter().filter(is_used).map(String::as_str).collect();
    if used.is_empty() {
        used.extend(keys.iter().map(String::as_str));
    }
    let mut groups = IndexMap::<Option<SmolStr>, Group, FxBuildHasher>::default();
    for (at, change) in changes.iter().enumerate() {
        groups.entry(value_of(change, used[0])).or_default().changes.push(at);
    }
    for (at, item) in items.iter().enumerate() {
        groups.entry(value_of(item, used[0])).or_default().items.push(at);
    }
    let items = items.drain(..).map(|item| Some(item).filter(|item| !item.is_empty())).collect();
    let mut list = KeyedList { items, changes, keys: used, is_new };
    let mut merged = Vec::with_capacity(groups.len());
    for (value, group) in &groups {
        let Some(value) = value else {
            list.drop_keyed_items();
            continue;
        };
        for identity in list.identities(group) {
            merged.extend(list.merge_item(group, &identity, merge).within(|| format!("[{}={value}]", list.keys[0]))?);
        }
    }
    Ok(list.settle(merged))
}

fn value_of(item: &Node, key: &str) -> Option<SmolStr> {
    item.get(key).filter(|value| !value.is_empty()).map(|value| value.text().into())
}

impl KeyedList<'_> {
    fn identity(&self, item: &Node) -> Identity {
        self.keys.iter().map(|key| item.text_at(key).into()).collect()
    }

    fn has(&self, item: &Node, identity: &Identity) -> bool {
        self.keys.iter().zip(identity).all(|(key, value)| value.is_empty() || item.text_at(key) == value)
    }

    /// A port without a protocol counts as the same port with one.
    fn identities(&self, group: &Group) -> Vec<Identity> {
        let changes = group.changes.iter().filter(|_| !self.is_new).map(|at| self.changes[*at]);
        let mut identities: Vec<Identity> = Vec::new();
        for member in changes.chain(group.items.iter().filter_map(|at| self.items[*at].as_ref())) {
            let new = self.identity(member);
            let agrees =
                |known: &&mut Identity| known.iter().zip(&new).all(|(a, b)| a == b || a.is_empty() || b.is_empty());
            match identities.iter_mut().find(agrees) {
                Some(known) => {
                    known.iter_mut().zip(new).filter(|(old, _)| old.is_empty()).for_each(|(old, new)| *old = new)
                }
                None => identities.push(new),
            }
        }
        identities
    }

    fn merge_item(&mut self, group: &Group, identity: &Identity, merge: &MergeItem<'_>) -> Result<Option<Node>> {
        let change = group.changes.iter().map(|at| self.changes[*at]).find(|change| self.has(change, identity));
        let is_match = |at: &usize| self.items[*at].as_ref().is_some_and(|item| self.has(item, identity));
        let matches: Vec<usize> = group.items.iter().copied().filter(is_match).collect();
        let Some(&first) = matches.first() else { return merge(None, change) };
        match change.map(directive).transpose()? {
            // Deleting takes every key, so it passes over a port without a protocol when others have one.
            Some(Directive::Delete) if self.keys.len() > 1 && identity.contains(&SmolStr::default()) => {
                self.items[first].iter_mut().flat_map(Node::map_mut).for_each(|item| drop(item.remove(DIRECTIVE)));
            }
            Some(Directive::Delete) => matches.iter().for_each(|at| self.items[*at] = None),
            // An old item outlives its replacement.
            Some(Directive::Replace) if !self.is_new => {}
            _ => self.items[first] = merge(self.items[first].take().filter(|_| !self.is_new), change)?,
        }
        Ok(self.items[first].clone())
    }

    /// An item without the key stands for every old item that has all keys, and takes away those not merged yet.
    fn drop_keyed_items(&mut self) {
        for item in &mut self.items {
            item.take_if(|item| self.keys.iter().all(|key| item.get(key).is_some()));
        }
    }

    /// Each old item that is left displaces its like: so the last of two with one name wins, and an item without the
    /// key displaces all before it.
    fn settle(&self, merged: Vec<Node>) -> Vec<Node> {
        let mut positions = FxHashMap::<_, Vec<usize>>::default();
        for (at, item) in merged.iter().enumerate() {
            positions.entry(value_of(item, self.keys[0])).or_default().push(at);
        }
        let mut settled: Vec<Option<Node>> = merged.into_iter().map(Some).collect();
        for item in self.items.iter().flatten() {
            let value = value_of(item, self.keys[0]);
            if value.is_none() {
                settled.clear();
                positions.clear();
            }
            let alike = positions.entry(value).or_default();
            if let ([_], Some(&at)) = (&self.keys[..], alike.first()) {
                settled[at] = Some(item.clone());
                continue;
            }
            let identity = self.identity(item);
            alike.retain(|at| settled[*at].take_if(|other| self.has(other, &identity)).is_none());
            alike.push(settled.len());
            settled.push(Some(item.clone()));
        }
        settled.into_iter().flatten().collect()
    }
}
