//! When each repository is asked for news.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use tiphys_model::Application;
use tiphys_snapshot::{Fetched, Remote};
use tiphys_source::webhook::Push;
use tiphys_source::{Access, Error, normalize_url};

use crate::Engine;
use crate::delivery::Delivery;
use crate::replicas::Word;

/// New Applications, refreshes and retries share one request to a repository in this time.
const DEMAND_SPACING: Duration = Duration::from_millis(250);

const SLOW_LOOK: Duration = Duration::from_secs(3);

pub(crate) struct Repositories(Mutex<State>);

struct State {
    polled: Instant,
    pushes: u64,
    /// By URL as written, so that each is normalised once. Spellings of one repository share their entry.
    by_spelling: FxHashMap<String, Arc<Mutex<Repository>>>,
    by_address: FxHashMap<String, Arc<Mutex<Repository>>>,
}

#[derive(Default)]
struct Repository {
    /// An answer must rest on a request that began after this.
    changed: Option<Instant>,
    /// The turn that the latest demand was given.
    turn: Option<Instant>,
    /// What each revision resolved to last.
    resolved: FxHashMap<Remote, String>,
}

impl Repositories {
    pub fn new() -> Self {
        Self(Mutex::new(State {
            polled: Instant::now(),
            pushes: 0,
            by_spelling: FxHashMap::default(),
            by_address: FxHashMap::default(),
        }))
    }

    fn entry(&self, url: &str) -> (Arc<Mutex<Repository>>, Instant) {
        let mut state = self.0.lock();
        let entry = state.by_spelling.get(url).cloned().unwrap_or_else(|| {
            let entry = state.by_address.entry(normalize_url(url)).or_default().clone();
            state.by_spelling.insert(url.into(), entry.clone());
            entry
        });
        (entry, state.polled)
    }

    /// An answer about this repository must rest on a request that began after this.
    pub fn fresh_since(&self, url: &str) -> Instant {
        let (entry, polled) = self.entry(url);
        entry.lock().changed.map_or(polled, |changed| changed.max(polled))
    }

    pub fn are_same(&self, a: &str, b: &str) -> bool {
        a == b || Arc::ptr_eq(&self.entry(a).0, &self.entry(b).0)
    }

    /// Makes every answer stale, and forgets repositories that may no longer be used.
    pub fn poll(&self) {
        let mut state = self.0.lock();
        (state.polled, state.by_spelling, state.by_address) = (Instant::now(), Default::default(), Default::default());
    }

    /// How many webhooks have told of a push.
    pub fn pushes(&self) -> u64 {
        self.0.lock().pushes
    }

    fn mark(&self, url: &str, moment: Instant) -> bool {
        let (entry, _) = self.entry(url);
        let changed = &mut entry.lock().changed;
        let is_news = *changed < Some(moment);
        *changed = Some(moment).max(*changed);
        is_news
    }
}

impl Engine {
    /// Ensures that the next fetches of these repositories rest on requests made after `moment`.
    pub(crate) async fn demand(&self, urls: Vec<String>, moment: Instant) {
        let each = urls.iter().map(async |url| {
            let turn = {
                let (entry, _) = self.repositories.entry(url);
                let mut repository = entry.lock();
                let next =
                    |last: Instant| if last >= moment { last } else { Instant::now().max(last + DEMAND_SPACING) };
                let turn = repository.turn.map_or_else(Instant::now, next);
                *repository.turn.insert(turn)
            };
            tokio::time::sleep_until(turn.into()).await;
            if self.repositories.mark(url, turn) {
                self.note_change();
            }
        });
        futures::future::join_all(each).await;
    }

    pub(crate) async fn fetch(&self, remote: &Remote, access: &Access) -> Result<Fetched, Error> {
        self.config.sources.fetch(remote, access, self.repositories.fresh_since(remote.url())).await
    }

    /// Records what a revision resolved to. If it has moved, everyone who follows it hears of it.
    pub(crate) fn resolved(&self, remote: &Remote, revision: &str) {
        let (entry, _) = self.repositories.entry(remote.url());
        let mut repository = entry.lock();
        if repository.resolved.get(remote).is_some_and(|known| known == revision) {
            return;
        }
        let moved = repository.resolved.insert(remote.clone(), revision.into()).is_some();
        drop(repository);
        if moved {
            let followers = self.directory.list().into_iter().filter(|other| other.remotes.lock().contains(remote));
            followers.for_each(|follower| follower.nudge.notify_one());
            self.sets.moved(|other| other == remote);
        }
    }

    /// Returns once a slow look at an Application has been overtaken by a change to it, or by a push. A runaway render
    /// must not hold up the commit that mends it.
    pub(crate) async fn outdated(&self, delivery: &Delivery, app: &Application) {
        let pushes = delivery.pushes.load(Ordering::Relaxed);
        loop {
            tokio::time::sleep(SLOW_LOOK).await;
            let latest = &delivery.record().app;
            let is_edited =
                latest.spec != app.spec || latest.metadata.deletion_timestamp != app.metadata.deletion_timestamp;
            if is_edited
                || (delivery.pushes.load(Ordering::Relaxed) != pushes
                    && !delivery.skipped.swap(true, Ordering::Relaxed))
            {
                return;
            }
        }
    }

    /// Refreshes whatever a push concerns, on every replica.
    pub fn pushed(&self, push: &Push) {
        self.spread(Word::Push(push.clone()));
    }

    /// `concerns` is asked about a Git URL and a revision.
    pub(crate) fn refresh_followers(&self, concerns: impl Fn(&str, &str) -> bool) {
        let is_moved = |remote: &Remote| matches!(remote, Remote::Git { url, revision } if concerns(url, revision));
        self.repositories.0.lock().pushes += 1;
        let (now, all) = (Instant::now(), self.directory.list());
        let mut moved = FxHashSet::from_iter(self.sets.remotes());
        all.iter().for_each(|delivery| moved.extend(delivery.remotes.lock().iter().cloned()));
        moved.retain(is_moved);
        for remote in &moved {
            self.repositories.mark(remote.url(), now);
        }
        self.sets.moved(|remote| moved.contains(remote));
        self.sets.announce(None);
        self.addons.followers.pushed(is_moved);
        self.note_change();
        let concerned =
            all.iter().filter(|delivery| delivery.remotes.lock().iter().any(|remote| moved.contains(remote)));
        for delivery in concerned {
            delivery.pushes.fetch_add(1, Ordering::Relaxed);
            delivery.nudge.notify_one();
        }
    }
}
