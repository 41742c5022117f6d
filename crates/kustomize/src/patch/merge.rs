//! Strategic merge, with the results that Kustomize gives where they differ from the API server's.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smol_str::SmolStr;

use super::keyed::by_key;
use crate::error::{Context, Result, refuse};
use crate::id::Gvk;
use crate::schema::{Layout, Schema};
use crate::yaml::{List, Map, Node, Scalar};

pub(super) const DIRECTIVE: &str = "$patch";

/// `None` stands for "not there", going in and coming out.
///
/// A merge also tidies the parts of `base` that the patch does not mention: keys without a value go, and so do repeats
/// in merged lists.
pub(crate) fn merge(base: Option<Node>, patch: Option<&Node>, schema: &Schema) -> Result<Option<Node>> {
    Merger { schema, is_in_new: false }.node(base, patch, None)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Directive {
    Merge,
    Replace,
    Delete,
}

/// What a mapping's `$patch` key asks for.
pub(crate) fn directive(patch: &Node) -> Result<Directive> {
    match patch.get(DIRECTIVE).map(Node::spelling) {
        None | Some("merge") => Ok(Directive::Merge),
        Some("replace") => Ok(Directive::Replace),
        Some("delete") => Ok(Directive::Delete),
        Some(_) => refuse!("$patch must be merge, replace or delete"),
    }
}

#[derive(Clone, Copy)]
struct Merger<'a> {
    schema: &'a Schema,
    /// Within a mapping that comes from the patch alone.
    is_in_new: bool,
}

impl<'a> Merger<'a> {
    fn node(self, base: Option<Node>, patch: Option<&Node>, layout: Option<Layout<'a>>) -> Result<Option<Node>> {
        let base = match (base, patch) {
            (_, Some(patch)) if patch.is_null() => return Ok(None),
            (Some(null), None) if null.is_null() => return Ok(Some(null).filter(|null| !null.spelling().is_empty())),
            (base, _) => base,
        };
        match (base, patch) {
            (None, None) => Ok(None),
            (Some(Node::Scalar(base)), Some(Node::Scalar(patch))) => {
                Ok(Some(Node::Scalar(Scalar { style: base.style, twin: base.twin.written(), ..patch.clone() })))
            }
            (Some(base @ Node::Scalar(_)), None) => Ok(Some(base)),
            (None, Some(patch @ Node::Scalar(_))) => Ok(Some(patch.clone())),
            (Some(null), patch) if null.is_null() => self.node(None, patch, layout),
            (Some(Node::Map(base)), None | Some(Node::Map(_))) => self.map(Some(base), patch, layout),
            (None, Some(Node::Map(_))) => self.map(None, patch, layout),
            (Some(Node::List(base)), None | Some(Node::List(_))) => self.list(Some(base), patch, layout),
            (None, Some(Node::List(_))) => self.list(None, patch, layout),
            (Some(base), Some(patch)) => refuse!("the patch has {} where the object has {}", patch.noun(), base.noun()),
        }
    }

    fn map(self, base: Option<Arc<Map>>, patch: Option<&Node>, layout: Option<Layout<'a>>) -> Result<Option<Node>> {
        let patch_is_flow = matches!(patch, Some(Node::Map(patch)) if patch.flow);
        let base = match patch.map_or(Ok(Directive::Merge), directive)? {
            Directive::Delete => return Ok(None),
            Directive::Replace => None,
            Directive::Merge => base,
        };
        let inner = Self { is_in_new: base.is_none(), ..self };
        let mut base = base.unwrap_or_default();
        // An object keeps its own rules even inside a kind that we know nothing of.
        let layout = layout.or_else(|| {
            let of = |api_version: Option<&Node>, kind: Option<&Node>| {
                self.schema.layout(&Gvk::of(api_version?.text(), kind?.text()))
            };
            of(base.get("apiVersion"), base.get("kind")).or_else(|| of(patch?.get("apiVersion"), patch?.get("kind")))
        });
        let changes = patch.map_or(&[][..], Node::entries);
        let mut waiting: FxHashMap<&str, &Node> =
            changes.iter().rev().map(|(key, value)| (&*key.text, value)).collect();
        waiting.remove(DIRECTIVE);

        let map = Arc::make_mut(&mut base);
        if map.entries.is_empty() && patch.is_some() {
            map.flow = patch_is_flow;
        }
        let mut merged = Vec::with_capacity(map.entries.len());
        let mut add = |key: Scalar, old: Option<Node>, change: Option<&Node>| -> Result<()> {
            let layout = layout.and_then(|layout| layout.field(&key.text));
            let value = inner.node(old, change, layout).within(|| key.text.to_string())?;
            merged.extend(value.map(|value| (key, value)));
            Ok(())
        };
        for (key, value) in map.entries.drain(..) {
            let change = if waiting.is_empty() { None } else { waiting.remove(&*key.text) };
            add(key, Some(value), change)?;
        }
        for (key, _) in changes {
            if let Some(change) = waiting.remove(&*key.text) {
                add(key.clone(), None, Some(change))?;
            }
        }
        map.entries = merged;
        Ok(Some(Node::Map(base)))
    }

    fn list(self, base: Option<Arc<List>>, patch: Option<&Node>, layout: Option<Layout<'a>>) -> Result<Option<Node>> {
        let Some(keys) = layout.and_then(Layout::merge_keys) else {
            return Ok(patch.cloned().or(base.map(Node::List)));
        };
        let mut changes: Vec<&Node> = patch.map_or(&[][..], Node::items).iter().collect();
        let mut base = base.map(Arc::unwrap_or_clone);
        // An item that has nothing but `$patch` speaks for the list. If only the list is new, Kustomize overlooks it.
        let order = changes.iter().find(|item| item.get(DIRECTIVE).is_some()).filter(|item| item.entries().len() == 1);
        if let Some(order) = order.copied().filter(|_| base.is_some() || self.is_in_new) {
            match directive(order)? {
                Directive::Delete => return Ok(None),
                Directive::Replace => base = None,
                Directive::Merge => {}
            }
            changes.retain(|item| !item.is_empty() && item.text_at(DIRECTIVE) != order.text_at(DIRECTIVE));
        }
        let flow = match &base {
            Some(base) if !base.items.is_empty() => base.flow,
            _ => matches!(patch, Some(Node::List(patch)) if patch.flow),
        };
        let items = base.map(|base| base.items);
        let items = match keys {
            [] => by_value(items.unwrap_or_default(), &changes)?,
            _ => by_key(items, &changes, keys, &|item, change| self.node(item, change, layout.and_then(Layout::item)))?,
        };
        Ok(Some(Node::List(Arc::new(List { items, flow }))))
    }
}

fn by_value(items: Vec<Node>, changes: &[&Node]) -> Result<Vec<Node>> {
    let mut merged = IndexMap::<SmolStr, Node, FxBuildHasher>::default();
    for item in changes.iter().copied().cloned().chain(items).filter(|item| !item.is_null()) {
        if !matches!(item, Node::Scalar(_)) {
            refuse!("this list merges by value, so it cannot hold {}", item.noun());
        }
        merged.entry(item.spelling().into()).or_insert(item);
    }
    Ok(merged.into_values().collect())
}
