//! Single objects on the hub, each watched for as long as something refers to it. No whole kind is ever held.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde_json::Value;
use tiphys_cluster::watch::{Event, follow};
use tiphys_cluster::{Client, Discovery, Error, Resource, encode};
use tiphys_model::{KindId, parse_json};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::follower::{Follower, Followers};

/// A kind that is missing is looked for no more often.
const DISCOVERY_SPACING: Duration = Duration::from_secs(2);

type Answer = Result<Option<Arc<Value>>, Error>;

#[derive(Default)]
pub(super) struct Objects {
    discovery: tokio::sync::Mutex<Option<(Instant, Discovery)>>,
    watched: Mutex<FxHashMap<String, Weak<Watched>>>,
}

pub(super) struct Watched {
    /// `None` until the first listing has ended.
    answer: watch::Receiver<Option<Answer>>,
    followers: Arc<Followers>,
    _task: AbortOnDropHandle<()>,
}

pub(super) fn trimmed(mut object: Value) -> Arc<Value> {
    object["metadata"].as_object_mut().and_then(|metadata| metadata.remove("managedFields"));
    Arc::new(object)
}

impl Objects {
    /// `None` if the hub does not serve the kind.
    pub async fn resource(&self, hub: &Client, kind: &KindId) -> Result<Option<Arc<Resource>>, Error> {
        let mut known = self.discovery.lock().await;
        if let Some((asked, discovery)) = &*known {
            let found = discovery.at_any_version(kind).map(Option::<&_>::cloned);
            if matches!(found, Ok(Some(_))) || asked.elapsed() < DISCOVERY_SPACING {
                return found;
            }
        }
        let (_, discovery) = known.insert((Instant::now(), Discovery::fetch(hub).await?));
        Ok(discovery.at_any_version(kind)?.cloned())
    }

    /// For when a kind has moved to another version, or gone.
    pub async fn forget_kinds(&self) {
        self.discovery.lock().await.take_if(|(asked, _)| asked.elapsed() > DISCOVERY_SPACING);
    }

    pub fn watch(&self, hub: &Client, resource: &Resource, namespace: &str, name: &str) -> Arc<Watched> {
        let name = name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
        let collection = resource.collection(if resource.namespaced { namespace } else { "" });
        let path = format!("{collection}?fieldSelector=metadata.name%3D{}", encode(&name));
        let mut all = self.watched.lock();
        if let Some(watched) = all.get(&path).and_then(Weak::upgrade) {
            return watched;
        }
        if all.len() == all.capacity() {
            all.retain(|_, watched| watched.strong_count() > 0);
        }
        let watched = Arc::new(Watched::start(hub.clone(), path.clone(), resource.kind.clone()));
        all.insert(path, Arc::downgrade(&watched));
        watched
    }
}

impl Watched {
    fn start(hub: Client, path: String, kind: KindId) -> Self {
        let (sender, answer) = watch::channel(None);
        let followers = Arc::<Followers>::default();
        let (audience, mut listing) = (followers.clone(), None);
        let read = move |json: &str| {
            let mut object = parse_json(json).ok().filter(Value::is_object)?;
            (object["apiVersion"], object["kind"]) = (kind.api_version().into(), kind.kind.as_str().into());
            Some(trimmed(object))
        };
        let sink = move |event: Event| {
            let new: Answer = match event {
                Event::Listing => return listing = Some(None),
                Event::Present(json) if listing.is_some() => return listing = Some(read(json)),
                Event::Present(json) => Ok(read(json)),
                Event::Deleted(_) => Ok(None),
                Event::Listed(_) => Ok(listing.take().flatten()),
                // What was last seen outlasts an outage.
                Event::Failed(error) if error.is_transient() && matches!(*sender.borrow(), Some(Ok(_))) => return,
                Event::Failed(error) => Err(error),
            };
            if sender.send_replace(Some(new.clone())).is_some_and(|old| old != new) {
                audience.list().iter().for_each(|follower| follower.tell());
            }
        };
        Self { answer, followers, _task: AbortOnDropHandle::new(tokio::spawn(follow(hub, path, sink))) }
    }

    /// The object as it is now. `follower` is told of each later change.
    pub async fn read(&self, follower: &Arc<Follower>) -> Answer {
        self.followers.add(follower);
        let answer = self.answer.clone().wait_for(Option::is_some).await.ok().and_then(|answer| answer.clone());
        answer.unwrap_or_else(|| Err(Error::Refused("the watch has ended".into())))
    }
}
