//! A task that sleeps until one of its inputs changes.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tiphys_snapshot::Remote;

use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

/// Before another try at what failed.
pub(super) const RETRY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Follower {
    pub wake: Notify,
    has_news: AtomicBool,
    pub remotes: Mutex<Vec<Remote>>,
    /// Its fetches must rest on requests made after this.
    pub pushed: Mutex<Option<Instant>>,
}

impl Follower {
    /// Says that an input has changed.
    pub fn tell(&self) {
        self.has_news.store(true, Ordering::SeqCst);
        self.wake.notify_one();
    }

    pub fn take_news(&self) -> bool {
        self.has_news.swap(false, Ordering::SeqCst)
    }

    pub async fn sleep(&self, until: Option<Instant>) {
        match until {
            Some(moment) => drop(tokio::time::timeout_at(moment.into(), self.wake.notified()).await),
            None => self.wake.notified().await,
        }
    }
}

/// Those that a change concerns, for as long as they exist.
#[derive(Default)]
pub(crate) struct Followers(Mutex<BTreeMap<usize, Weak<Follower>>>);

impl Followers {
    pub(super) fn add(&self, follower: &Arc<Follower>) {
        let mut all = self.0.lock();
        if all.insert(Arc::as_ptr(follower).addr(), Arc::downgrade(follower)).is_none() && all.len().is_power_of_two() {
            all.retain(|_, follower| follower.strong_count() > 0);
        }
    }

    pub(super) fn list(&self) -> Vec<Arc<Follower>> {
        self.0.lock().values().filter_map(Weak::upgrade).collect()
    }

    pub fn pushed(&self, is_moved: impl Fn(&Remote) -> bool) {
        let now = Instant::now();
        for follower in self.list().iter().filter(|follower| follower.remotes.lock().iter().any(&is_moved)) {
            *follower.pushed.lock() = Some(now);
            follower.tell();
        }
    }
}

/// The latest version of the object that a task looks after.
pub(super) struct Subject<T> {
    pub latest: Mutex<T>,
    pub follower: Arc<Follower>,
}

/// One task for each item of a collection.
pub(super) struct Tasks<K, T>(BTreeMap<K, (Arc<Subject<T>>, AbortOnDropHandle<()>)>);

impl<K: Ord, T> Tasks<K, T> {
    pub fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// `is_news` says whether a new version of an item calls for another pass.
    pub fn keep<F: Future<Output = ()> + Send + 'static>(
        &mut self,
        items: BTreeMap<K, T>,
        is_news: impl Fn(&T, &T) -> bool,
        start: impl Fn(Arc<Subject<T>>) -> F,
    ) {
        self.0.retain(|key, _| items.contains_key(key));
        for (key, item) in items {
            let Some((subject, _)) = self.0.get(&key) else {
                let subject = Arc::new(Subject { latest: Mutex::new(item), follower: Arc::default() });
                self.0.insert(key, (subject.clone(), AbortOnDropHandle::new(tokio::spawn(start(subject)))));
                continue;
            };
            let mut latest = subject.latest.lock();
            if is_news(&latest, &item) {
                subject.follower.tell();
            }
            *latest = item;
        }
    }
}
