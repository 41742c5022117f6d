//! Which Applications want which objects on one cluster.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tiphys_cluster::Observer;
use tiphys_model::ObjectKey;

use crate::delivery::{Delivery, Directory};

struct Claim {
    application: Arc<str>,
    /// Of the object as that Application wants it.
    digest: u64,
}

pub(crate) struct Claims {
    directory: Arc<Directory>,
    by_object: Mutex<FxHashMap<ObjectKey, Vec<Claim>>>,
    /// The count of changes at which every Application last restated its claims, and whether any could not fetch.
    pub settled_at: tokio::sync::Mutex<Option<(u64, bool)>>,
}

/// What one Application claims.
#[derive(Default)]
pub(crate) struct Stake {
    pub site: Option<Arc<Claims>>,
    keys: Vec<ObjectKey>,
    digest: u64,
    /// When the look began that these are from.
    since: Option<Instant>,
    /// The Application is gone or going, and can claim nothing more.
    closed: bool,
}

impl Claims {
    pub fn new(directory: Arc<Directory>) -> Self {
        Self { directory, by_object: Mutex::default(), settled_at: Default::default() }
    }

    /// Replaces what the Application claims. `digest` identifies `objects`, and `since` is when the look began that
    /// found them: a slow look at one commit may end after a quick look at the next.
    pub fn stake(
        self: &Arc<Self>,
        delivery: &Delivery,
        since: Option<Instant>,
        digest: u64,
        objects: impl Iterator<Item = (ObjectKey, u64)>,
    ) {
        let mut stake = delivery.stake.lock();
        let same_site = stake.site.as_ref().is_some_and(|site| Arc::ptr_eq(site, self));
        if stake.closed || since < stake.since {
            return;
        }
        stake.since = since;
        if same_site && stake.digest == digest {
            return;
        }
        let old = std::mem::replace(&mut *stake, Stake { site: Some(self.clone()), digest, since, ..Stake::default() });
        let objects: Vec<_> = objects.inspect(|(key, _)| stake.keys.push(key.clone())).collect();
        match old.site {
            Some(site) if !same_site => {
                site.exchange(&delivery.name, &old.keys, Vec::new());
                self.exchange(&delivery.name, &[], objects);
            }
            _ => self.exchange(&delivery.name, &old.keys, objects),
        }
    }

    /// Whether another wants any of what the Application claims.
    pub fn is_contested(delivery: &Delivery) -> bool {
        let stake = delivery.stake.lock();
        let Some(by_object) = stake.site.as_ref().map(|site| site.by_object.lock()) else { return false };
        stake.keys.iter().any(|key| by_object.get(key).is_some_and(|claims| claims.len() > 1))
    }

    /// For good.
    pub fn withdraw(delivery: &Delivery) {
        delivery.stake.lock().closed = true;
        Self::leave(delivery);
    }

    pub fn leave(delivery: &Delivery) {
        let mut stake = delivery.stake.lock();
        let none = Stake { closed: stake.closed, ..Stake::default() };
        let old = std::mem::replace(&mut *stake, none);
        if let Some(site) = old.site {
            site.exchange(&delivery.name, &old.keys, Vec::new());
        }
    }

    /// In one step, so that nobody sees an object unclaimed in between.
    fn exchange(&self, application: &Arc<str>, old: &[ObjectKey], new: Vec<(ObjectKey, u64)>) {
        let mut affected = Vec::new();
        let mut by_object = self.by_object.lock();
        for key in old {
            let Some(claims) = by_object.get_mut(key) else { continue };
            claims.retain(|claim| claim.application != *application);
            affected.extend(claims.iter().map(|claim| claim.application.clone()));
            if claims.is_empty() {
                by_object.remove(key);
            }
        }
        for (key, digest) in new {
            let claims = by_object.entry(key).or_insert_with(|| Vec::with_capacity(1));
            affected.extend(claims.iter().map(|claim| claim.application.clone()));
            claims.push(Claim { application: application.clone(), digest });
        }
        drop(by_object);
        affected.iter().for_each(|other| self.directory.wake(other));
    }

    /// Another Application that wants this object, unless it wants it with the digest `alike`.
    pub fn rival(&self, key: &ObjectKey, application: &str, alike: Option<u64>) -> Option<String> {
        let by_object = self.by_object.lock();
        let others = by_object
            .get(key)?
            .iter()
            .filter(|claim| *claim.application != *application && Some(claim.digest) != alike);
        others.map(|claim| claim.application.to_string()).min()
    }

    /// An object in this namespace that another Application wants, and that Application.
    pub fn tenant(&self, namespace: &str, application: &str) -> Option<(ObjectKey, Arc<str>)> {
        let by_object = self.by_object.lock();
        let inside = by_object.iter().filter(|(key, _)| key.namespace() == namespace);
        let claims =
            inside.flat_map(|(key, claims)| claims.iter().map(|claim| (key.clone(), claim.application.clone())));
        claims.filter(|(_, other)| **other != *application).min()
    }
}

impl Observer for Claims {
    fn is_wanted(&self, key: &ObjectKey) -> bool {
        self.by_object.lock().contains_key(key)
    }

    fn changed(&self, key: &ObjectKey) {
        for claim in self.by_object.lock().get(key).into_iter().flatten() {
            self.directory.wake(&claim.application);
        }
    }

    fn wake(&self, application: &str) {
        self.directory.wake(application);
    }
}
