//! Values that are made once for all who ask with the same bytes, for as long as anyone holds them.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

pub(crate) struct Shared<T>(Mutex<BTreeMap<[u8; 32], Weak<T>>>);

impl<T> Shared<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn get_or_make<E>(&self, bytes: &[u8], make: impl FnOnce() -> Result<T, E>) -> Result<Arc<T>, E> {
        let (digest, mut held): ([u8; 32], _) = (Sha256::digest(bytes).into(), self.0.lock());
        if let Some(known) = held.get(&digest).and_then(Weak::upgrade) {
            return Ok(known);
        }
        let new = Arc::new(make()?);
        held.retain(|_, other| other.strong_count() > 0);
        held.insert(digest, Arc::downgrade(&new));
        Ok(new)
    }
}
