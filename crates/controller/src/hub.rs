//! Follows the hub: its configuration, and its Applications.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;
use serde::Deserialize;
use tiphys_cluster::watch::{self, Event, ordinal};
use tiphys_cluster::{Error, encode};
use tiphys_model::names::API_VERSION;
use tiphys_plan::Pattern;
use tokio::sync::oneshot;

use crate::claims::Claims;
use crate::delivery::{Delivery, Record};
use crate::mirror::Mirror;
use crate::setup::{self, Setup};
use crate::{Engine, NoticeKind, StartError};

const LONGEST_WATCH_LAG: Duration = Duration::from_secs(5);

/// The collection in a namespace, or in all if it is empty.
pub(crate) fn path_of(plural: &str, namespace: &str) -> String {
    let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{}", encode(namespace)) };
    format!("/apis/{API_VERSION}{scope}/{plural}")
}

/// The Applications in a namespace, or in all if it is empty.
pub fn applications_path(namespace: &str) -> String {
    path_of("applications", namespace)
}

impl Engine {
    /// Returns once everything has been listed. The watches go on.
    pub(crate) async fn load(self: &Arc<Self>) -> Result<(), StartError> {
        let namespace = &self.config.namespace;
        let core = |plural| format!("/api/v1/namespaces/{}/{plural}", encode(namespace));
        let exec = self.config.exec.clone();

        futures::try_join!(
            self.mirror(core("configmaps"), Mirror::new(setup::read_config_map), Setup::set_config_maps),
            self.mirror(core("secrets"), Mirror::new(setup::read_secret), move |setup, all| setup
                .set_secrets(all, &exec)),
            self.mirror(path_of("appprojects", namespace), Mirror::new(setup::read_project), Setup::set_projects),
            self.keep_following(self.applications_watched(), Applications::default().into_sink(self.clone())),
        )?;
        Ok(())
    }

    pub(crate) fn applications_watched(&self) -> String {
        applications_path(if self.config.application_namespaces.is_empty() { &self.config.namespace } else { "" })
    }

    pub(crate) async fn keep_following(
        &self,
        path: String,
        mut sink: impl FnMut(&Event) + Send + 'static,
    ) -> Result<(), StartError> {
        let (sender, loaded) = oneshot::channel::<Result<(), Error>>();
        let (mut sender, what) = (Some(sender), path.rsplit('/').next().unwrap_or_default().to_owned());
        let name = what.clone();
        self.spawn(watch::follow(self.hub.clone(), path, move |event| {
            sink(&event);
            match (event, sender.take()) {
                (Event::Listed(_), Some(sender)) => drop(sender.send(Ok(()))),
                (Event::Failed(error), Some(sender)) => drop(sender.send(Err(error))),
                (Event::Failed(error), None) => tracing::warn!("cannot follow {name} on the hub: {error}"),
                (_, waiting) => sender = waiting,
            }
        }));
        match loaded.await {
            Ok(Err(error)) if error.is_not_found() => Err(StartError::NoCrds),
            Ok(Err(cause)) => Err(StartError::Hub { what, cause }),
            _ => Ok(()),
        }
    }

    async fn mirror<T: PartialEq + Send + 'static>(
        self: &Arc<Self>,
        path: String,
        mut mirror: Mirror<T>,
        apply: impl Fn(&mut Setup, &std::collections::BTreeMap<String, T>) + Send + 'static,
    ) -> Result<(), StartError> {
        let engine = self.clone();
        let sink = move |event: &Event| {
            if mirror.receive(event) {
                engine.setup.send_modify(|setup| apply(Arc::make_mut(setup), &mirror.items));
                engine.close_unused_sites();
                engine.note_change();
                engine.directory.wake_all();
            }
        };
        self.keep_following(path, sink).await
    }

    /// Takes in the hub's reply to a write of an Application, and returns once a read would show it.
    pub async fn stored(&self, json: &str) {
        let Ok(Head { metadata }) = serde_json::from_str(json) else { return };
        self.await_version(ordinal(&metadata.resource_version)).await;
    }

    /// Waits a little for the watch of Applications to come this far, and says whether it has.
    pub(crate) async fn await_version(&self, version: u64) -> bool {
        let mut seen = self.directory.seen.subscribe();
        tokio::time::timeout(LONGEST_WATCH_LAG, seen.wait_for(|seen| *seen >= version)).await.is_ok()
    }

    fn admit(self: &Arc<Self>, name: &str, json: &str) {
        let Some(record) = Record::new(json) else { return };
        let known = self.directory.get(name);
        if let Some(delivery) =
            known.as_ref().filter(|known| known.record().app.metadata.uid == record.app.metadata.uid)
        {
            self.update(delivery, Arc::new(record));
            delivery.edited.notify_one();
            return delivery.wake.notify_one();
        }
        // An event from before the Application was created anew.
        if known.is_some_and(|known| known.record().version() > record.version()) {
            return;
        }
        self.dismiss(name);
        self.enrol(Delivery::new(name.into(), record, self.is_running().then(Instant::now)));
    }

    pub(crate) fn enrol(self: &Arc<Self>, delivery: Delivery) {
        let delivery = Arc::new(delivery);
        self.directory.all.write().insert(delivery.name.clone(), delivery.clone());
        self.note_change();
        self.feed.tell(NoticeKind::Added, delivery.record());
        self.begin(delivery);
    }

    pub(crate) fn dismiss(&self, name: &str) {
        let Some(delivery) = self.directory.all.write().remove(name) else { return };
        self.end(name);
        self.feed.tell(NoticeKind::Deleted, delivery.record());
        self.sets.wake_owner(&delivery.record());
        Claims::withdraw(&delivery);
        // With no finalizer it can vanish in mid-sync, and its hooks could then never be deleted.
        if let Some(fence) = self.post_of(&delivery.record()).fence().filter(|_| self.is_running())
            && let Ok(mut scope) = self.scope(&delivery.record())
        {
            scope.door.fence = fence;
            let objects = scope.site.cluster.marked_for(name);
            tokio::spawn(async move {
                for live in objects {
                    if let Err(error) = scope.door.release_hook(&live).await {
                        tracing::warn!("cannot remove the hook finalizer from {}: {error}", live.key);
                    }
                }
            });
        }
        self.directory.wake_dependents(&delivery);
        self.release_watches(name);
    }
}

#[derive(Default)]
struct Applications {
    /// The names seen so far, during a listing.
    listing: Option<FxHashSet<String>>,
}

#[derive(Deserialize)]
struct Head {
    metadata: Identity,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Identity {
    name: String,
    namespace: String,
    resource_version: String,
}

impl Applications {
    fn into_sink(mut self, engine: Arc<Engine>) -> impl FnMut(&Event) + Send {
        move |event| self.receive(&engine, event)
    }

    fn receive(&mut self, engine: &Arc<Engine>, event: &Event) {
        let is_listing = self.listing.is_some();
        let identify = |json: &str| {
            let head = serde_json::from_str::<Head>(json).ok()?.metadata;
            let ours = head.namespace == engine.config.namespace
                || Pattern::any_matches(&engine.config.application_namespaces, &head.namespace);
            let version = ordinal(&head.resource_version);
            if !ours && !is_listing {
                engine.directory.saw(version);
            }
            ours.then(|| (engine.directory.name_of(&head.namespace, &head.name), version))
        };
        match event {
            Event::Listing => self.listing = Some(FxHashSet::default()),
            Event::Failed(_) => self.listing = None,
            Event::Listed(version) => {
                engine.directory.saw(*version);
                let listed = self.listing.take().unwrap_or_default();
                let gone =
                    engine.directory.list().into_iter().filter(|delivery| {
                        !listed.contains(&*delivery.name) && delivery.record().consignment.is_none()
                    });
                gone.for_each(|delivery| engine.dismiss(&delivery.name));
            }
            Event::Present(json) => {
                let Some((name, version)) = identify(json) else { return };
                // Our own writes come back here, and are known already.
                let record = || engine.directory.get(&name).map(|known| known.record());
                let before = record();
                if before.as_ref().is_none_or(|known| known.version() != version) {
                    engine.admit(&name, json);
                }
                before.iter().chain(&record()).for_each(|record| engine.sets.wake_owner(record));
                match &mut self.listing {
                    Some(listed) => _ = listed.insert(name),
                    None => engine.directory.saw(version),
                }
            }
            Event::Deleted(json) => {
                let Some((name, version)) = identify(json) else { return };
                engine.dismiss(&name);
                engine.directory.saw(version);
            }
        }
    }
}
