//! One destination cluster: its client, its kinds, and the watches that Applications share.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde::Deserialize;
use tiphys_model::{KindId, ObjectKey, Strings};
use tiphys_plan::{Mark, Tracking};
use tokio::sync::OnceCell;
use tokio_util::task::AbortOnDropHandle;

use crate::discovery::Heard;
use crate::live::Watched;
use crate::{Client, Discovery, Error, KindCount, KindView, Live, Observer, Registration, Resource, watch};

type Discovered = Result<Arc<Discovery>, Error>;
type Watches = BTreeMap<KindId, Vec<(Arc<Watched>, AbortOnDropHandle<()>)>>;

pub struct Cluster {
    pub registration: Arc<Registration>,
    pub tracking: Tracking,
    hub: Client,
    client: OnceCell<Client>,
    observer: Arc<dyn Observer>,
    /// The last answer, and when it was asked for.
    discovery: Mutex<Option<(Instant, Discovered)>>,
    discovering: tokio::sync::Mutex<Heard>,
    watches: Mutex<Watches>,
}

/// What is known of a cluster without asking it.
pub struct Census {
    pub version: String,
    /// `None` until it has been asked something.
    pub is_connected: Option<bool>,
    pub kinds: Vec<KindCount>,
}

impl Cluster {
    /// Makes no request until something is asked of it.
    pub fn new(registration: Arc<Registration>, hub: Client, tracking: Tracking, observer: Arc<dyn Observer>) -> Self {
        let (client, discovery, discovering, watches) = Default::default();
        Self { registration, tracking, hub, observer, client, discovery, discovering, watches }
    }

    pub fn census(&self) -> Census {
        let discovery = self.discovery.lock().as_ref().map(|(_, answer)| answer.clone());
        let (mut answers, mut kinds) = (Vec::new(), Vec::new());
        for (kind, watches) in self.watches.lock().iter() {
            let mut count = KindCount { kind: kind.clone(), objects: 0, events: 0 };
            answers.extend(watches.iter().map(|(watched, _)| watched.count(&mut count)));
            kinds.push(count);
        }
        // One kind may fail by itself, as when its conversion webhook is down.
        let is_connected = discovery.iter().map(Result::is_ok).chain(answers.into_iter().flatten().max()).min();
        let version = discovery.and_then(Result::ok).map(|known| known.version.clone()).unwrap_or_default();
        Census { version, is_connected, kinds }
    }

    /// For reading. Writes go through a [`Door`](crate::Door).
    pub async fn client(&self) -> Result<&Client, Error> {
        self.client.get_or_try_init(|| Box::pin(self.registration.connect(&self.hub))).await
    }

    /// The kinds as they were at `since` or later. While nothing changes it is the same `Arc`.
    pub async fn discovery(&self, since: Instant) -> Result<Arc<Discovery>, Error> {
        let known =
            || self.discovery.lock().as_ref().filter(|(asked, _)| *asked >= since).map(|(_, answer)| answer.clone());
        if let Some(Ok(discovery)) = known() {
            return Ok(discovery);
        }
        let waiting_since = Instant::now();
        let mut heard = self.discovering.lock().await;
        let failed_meanwhile = |(ended, answer): &(Instant, Result<_, _>)| answer.is_err() && *ended >= waiting_since;
        match known() {
            Some(answer) if answer.is_ok() || self.discovery.lock().as_ref().is_some_and(failed_meanwhile) => {
                return answer;
            }
            _ => {}
        }
        let asked = Instant::now();
        let fetched = Box::pin(Discovery::fetch_again(self.client().await?, &mut heard)).await;
        let mut slot = self.discovery.lock();
        let answer = match (fetched, slot.take()) {
            (Ok(new), Some((_, Ok(old)))) if new == *old => Ok(old),
            (new, _) => new.map(Arc::new),
        };
        // A failure is shared with those who waited for it, and no one else.
        *slot = Some((if answer.is_ok() { asked } else { Instant::now() }, answer.clone()));
        answer
    }

    /// Watches a kind for as long as `user` or anyone else uses it.
    pub async fn view(&self, resource: &Arc<Resource>, user: &str) -> Result<KindView, Error> {
        if !resource.watchable {
            return Err(Error::Refused(format!("{} cannot be watched", resource.kind)));
        }
        let client = self.client().await?.clone();
        let watches: Vec<Arc<Watched>> = {
            let mut all = self.watches.lock();
            // A kind that was removed and is back need not wait out its watch's pause.
            let stale =
                |(watched, _): &(Arc<Watched>, _)| watched.is_gone() || !same_place(&watched.resource, resource);
            if all.get(&resource.kind).is_none_or(|watches| watches.iter().any(stale)) {
                all.insert(resource.kind.clone(), self.start(&client, resource));
            }
            let watches = all.get(&resource.kind).into_iter().flatten().map(|(watched, _)| watched.clone());
            watches.inspect(|watched| add_user(watched, user)).collect()
        };
        for watched in &watches {
            watched.ready().await?;
        }
        Ok(KindView { client, watches })
    }

    fn start(&self, client: &Client, resource: &Arc<Resource>) -> Vec<(Arc<Watched>, AbortOnDropHandle<()>)> {
        let start = |namespace: String| {
            let path = resource.collection(&namespace);
            let watched =
                Arc::new(Watched::new(resource.clone(), namespace, self.tracking.clone(), self.observer.clone()));
            let sink = watched.clone();
            let task = tokio::spawn(watch::follow(client.clone(), path, move |event| sink.receive(event)));
            (watched, AbortOnDropHandle::new(task))
        };
        self.registration.namespaces_for(resource).into_iter().map(start).collect()
    }

    /// Ends `user`'s use of every kind but those in `still`, and the watches that nobody uses any more.
    pub fn release(&self, user: &str, still: impl Fn(&KindId) -> bool) {
        self.watches.lock().retain(|kind, watches| {
            still(kind)
                || watches.iter().fold(false, |used, (watched, _)| {
                    let mut users = watched.users.lock();
                    users.remove(user);
                    used || !users.is_empty()
                })
        });
    }

    pub(crate) fn written(&self, resource: &Resource, key: &ObjectKey, json: &str) -> Option<Arc<Live>> {
        let covers = |watched: &&Arc<Watched>| watched.namespace.is_empty() || watched.namespace == key.namespace();
        let watched = self.watches.lock().get(&resource.kind)?.iter().map(|(watched, _)| watched).find(covers)?.clone();
        watched.written(json)
    }

    /// An Application's objects, among the kinds that are watched.
    pub fn marked_for(&self, application: &str) -> Vec<Arc<Live>> {
        self.watches.lock().values().flatten().flat_map(|(watched, _)| watched.marked_for(application)).collect()
    }

    /// The marked objects in a namespace, among the kinds that are watched.
    pub fn marked_in(&self, namespace: &str) -> Vec<Arc<Live>> {
        self.watches.lock().values().flatten().flat_map(|(watched, _)| watched.marked_in(namespace)).collect()
    }

    /// Lists a kind in a namespace once, and returns the objects that have neither an owner reference nor a mark
    /// that `is_managed` accepts.
    pub async fn strays(
        &self,
        resource: &Resource,
        namespace: &str,
        is_managed: impl Fn(&str) -> bool,
    ) -> Result<Vec<ObjectKey>, Error> {
        let mut strays = Vec::new();
        let consider = |key, mark: Option<Mark>, has_owner: bool| {
            if !has_owner && !mark.is_some_and(|mark| is_managed(&mark.application)) {
                strays.push(key);
            }
        };
        self.survey(resource, namespace, consider).await?;
        Ok(strays)
    }

    /// Lists a kind in a namespace once, or in all if it is empty. `visit` gets each object's key, its mark, and
    /// whether it has an owner reference.
    pub async fn survey(
        &self,
        resource: &Resource,
        namespace: &str,
        mut visit: impl FnMut(ObjectKey, Option<Mark>, bool),
    ) -> Result<(), Error> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Metadata {
            name: String,
            namespace: String,
            labels: Strings,
            annotations: Strings,
            owner_references: Vec<serde::de::IgnoredAny>,
        }
        #[derive(Deserialize)]
        struct Head {
            metadata: Metadata,
        }
        let consider = |json: &str| {
            let Ok(Head { metadata }) = serde_json::from_str(json) else { return };
            let key = ObjectKey::new(&resource.kind.group, &resource.kind.kind, &metadata.namespace, &metadata.name);
            let (labels, annotations) = (&metadata.labels, &metadata.annotations);
            let mark = self.tracking.read(&key, |name| Some(labels.get(name)?), |name| Some(annotations.get(name)?));
            visit(key, mark, !metadata.owner_references.is_empty());
        };
        watch::list(self.client().await?, &resource.collection(namespace), watch::METADATA_LIST, consider).await?;
        Ok(())
    }
}

fn same_place(a: &Resource, b: &Resource) -> bool {
    (&a.plural, a.namespaced) == (&b.plural, b.namespaced)
}

fn add_user(watched: &Watched, user: &str) {
    let mut users = watched.users.lock();
    if !users.contains(user) {
        users.insert(user.into());
    }
}
