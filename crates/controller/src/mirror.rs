//! A small collection on the hub, kept whole in memory.

use std::collections::BTreeMap;

use serde_json::Value;
use tiphys_cluster::watch::Event;
use tiphys_model::{ObjectExt, parse_json};

pub(crate) struct Mirror<T> {
    pub items: BTreeMap<String, T>,
    listing: Option<BTreeMap<String, T>>,
    loaded: bool,
    key: fn(&Value) -> String,
    /// What to keep of an object, if it matters at all.
    read: fn(Value) -> Option<T>,
}

impl<T: PartialEq> Mirror<T> {
    pub fn new(read: fn(Value) -> Option<T>) -> Self {
        Self { items: BTreeMap::new(), listing: None, loaded: false, key: |object| object.name().into(), read }
    }

    /// Its items are known by `namespace/name`.
    pub fn across_namespaces(read: fn(Value) -> Option<T>) -> Self {
        Self { key: |object| format!("{}/{}", object.namespace(), object.name()), ..Self::new(read) }
    }

    /// Returns whether `items` changed. A listing counts only once it is whole.
    pub fn receive(&mut self, event: &Event) -> bool {
        let (json, present) = match event {
            Event::Present(json) => (json, true),
            Event::Deleted(json) => (json, false),
            Event::Listing | Event::Failed(_) => {
                self.listing = matches!(event, Event::Listing).then(BTreeMap::new);
                return false;
            }
            Event::Listed(_) => {
                let old = std::mem::replace(&mut self.items, self.listing.take().unwrap_or_default());
                return !std::mem::replace(&mut self.loaded, true) || old != self.items;
            }
        };
        let object = parse_json(json).unwrap_or_default();
        let name = (self.key)(&object);
        let item = if present { (self.read)(object) } else { None };
        let is_news = self.listing.is_none() && self.items.get(&name) != item.as_ref();
        let items = self.listing.as_mut().unwrap_or(&mut self.items);
        match item {
            Some(item) => items.insert(name, item),
            None => items.remove(&name),
        };
        is_news
    }
}
