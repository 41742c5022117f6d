//! Parsed files, shared between renders by content.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tiphys_gotemplate::Map;
use tiphys_snapshot::{ContentId, Snapshot};

use crate::Result;
use crate::engine::Parsed;

/// Holds nothing that depends on more than one file's content, so any render may use any entry. It only grows.
#[derive(Default)]
pub struct Cache {
    pub(crate) templates: ById<Parsed>,
    /// Copied before use, as templates change maps.
    pub(crate) values: ById<Map>,
    pub(crate) documents: ById<Rc<serde_json::Value>>,
    /// `None` for a file that has been met only once.
    pub(crate) crds: ById<Option<Rc<str>>>,
    pub(crate) archives: ById<Snapshot>,
    pub(crate) schemas: ById<Rc<jsonschema::Validator>>,
}

pub(crate) struct ById<T>(RefCell<FxHashMap<ContentId, T>>);

impl<T> Default for ById<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T: Clone> ById<T> {
    pub fn get(&self, id: ContentId) -> Option<T> {
        self.0.borrow().get(&id).cloned()
    }

    pub fn insert(&self, id: ContentId, parsed: T) {
        self.0.borrow_mut().insert(id, parsed);
    }

    pub fn get_or(&self, id: ContentId, parse: impl FnOnce() -> Result<T>) -> Result<T> {
        self.get(id).map_or_else(|| parse().inspect(|parsed| self.insert(id, parsed.clone())), Ok)
    }
}
