//! Gets what one pass of a task asks for, and keeps it watched until the next pass has ended.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures::future::{BoxFuture, FutureExt};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde_json::Value;
use tiphys_addons::spec::Reference;
use tiphys_addons::{Fetch, Hub, Login, unpack_artifact};
use tiphys_model::KindId;
use tiphys_render::{Fetcher, Job, Rendered};
use tiphys_snapshot::{Fetched, Remote, RemoteError};
use tiphys_source::{Access, Keyring, RepositorySecret};
use tokio::sync::OnceCell;

use super::follower::{Follower, RETRY};
use super::objects::Watched;
use crate::Engine;

const DEFAULT_INTERVAL: Duration = Duration::from_secs(180);

/// By address and digest. Each is downloaded once, however many use it.
pub(super) type Artifacts = Mutex<FxHashMap<(String, String), Weak<OnceCell<Fetched>>>>;

#[derive(Clone)]
pub(super) struct Inputs {
    engine: Arc<Engine>,
    follower: Arc<Follower>,
    held: Arc<Mutex<Held>>,
}

#[derive(Default)]
struct Held {
    objects: Vec<Arc<Watched>>,
    artifacts: Vec<Arc<OnceCell<Fetched>>>,
    again: Option<Instant>,
}

impl Inputs {
    pub fn new(engine: &Arc<Engine>, follower: &Arc<Follower>) -> Self {
        follower.remotes.lock().clear();
        Self { engine: engine.clone(), follower: follower.clone(), held: Arc::default() }
    }

    /// When something that no watch reports on must be asked for again.
    pub fn again(&self) -> Option<Instant> {
        self.held.lock().again
    }

    pub fn again_in(&self, pause: Duration) {
        let again = &mut self.held.lock().again;
        *again = again.iter().copied().chain(Instant::now().checked_add(pause)).min();
    }

    async fn remote(&self, remote: &Remote, login: Login, interval: Option<Duration>) -> Result<Fetched, String> {
        let (setup, url) = (self.engine.setup(), remote.url());
        let is_web = ["https://", "http://", "ssh://", "oci://"].iter().any(|scheme| url.starts_with(scheme));
        let access = match login {
            Login::Operator => setup.keyring.access(""),
            // What --allow-local-repo opens is for the operator.
            _ if !is_web => return Err("the address must start with https://, http://, ssh:// or oci://".into()),
            Login::Anonymous => Arc::new(Keyring::new(Vec::new(), &setup.trust.0, setup.trust.1.clone())).access(""),
            Login::Own { data, known_hosts, mut certificates } => {
                let secret = RepositorySecret { name: "secretRef".into(), is_template: false, data };
                certificates = setup.trust.1.clone().into_iter().chain(certificates).collect();
                Arc::new(Keyring::new(vec![secret], &known_hosts, certificates)).access("").borrowing_from(url)
            }
        };
        self.engine.addons.followers.add(&self.follower);
        self.follower.remotes.lock().push(remote.clone());
        let interval = interval.or(setup.settings.as_ref().ok().and_then(|it| it.poll)).unwrap_or(DEFAULT_INTERVAL);
        let fetch = |age: Duration| {
            let (now, pushed) = (Instant::now(), *self.follower.pushed.lock());
            let since = now.checked_sub(age).unwrap_or(now);
            self.engine.config.sources.fetch(remote, &access, pushed.map_or(since, |pushed| pushed.max(since)))
        };
        let fetched = match fetch(interval).await {
            // A failure is not believed for as long.
            Err(_) => fetch(interval.min(RETRY)).await,
            fetched => fetched,
        };
        self.again_in(if fetched.is_ok() { interval } else { interval.min(RETRY) });
        fetched.map_err(|error| error.to_string())
    }

    async fn artifact(&self, url: String, digest: String) -> Result<Fetched, String> {
        let cell = {
            let mut all = self.engine.addons.artifacts.lock();
            all.retain(|_, cell| cell.strong_count() > 0);
            let slot = all.entry((url.clone(), digest.clone())).or_default();
            let cell = slot.upgrade().unwrap_or_default();
            *slot = Arc::downgrade(&cell);
            cell
        };
        self.held.lock().artifacts.push(cell.clone());
        let download = async {
            let (remote, access) = (Remote::File { url }, Access::default());
            let fetched = self.engine.config.sources.fetch(&remote, &access, Instant::now()).await;
            let files = fetched.map_err(|error| error.to_string())?.snapshot;
            let unpack = move || {
                let only = files.list("").and_then(|children| files.read(children.first().map_or("", |it| &it.name)));
                unpack_artifact(&only.map_err(|error| error.to_string())?, &digest)
            };
            tokio::task::spawn_blocking(unpack).await.map_err(|error| error.to_string())?
        };
        let Fetched { snapshot, revision } =
            cell.get_or_try_init(|| download).await.inspect_err(|_| self.again_in(RETRY))?;
        Ok(Fetched { snapshot: snapshot.unread(), revision: revision.clone() })
    }
}

impl Hub for Inputs {
    fn control_namespace(&self) -> &str {
        &self.engine.config.namespace
    }

    async fn object(&self, wanted: &Reference) -> Result<Option<Arc<Value>>, String> {
        let (objects, hub) = (&self.engine.addons.objects, &self.engine.hub);
        let failed = |error| {
            self.again_in(RETRY);
            format!("cannot read {wanted}: {error}")
        };
        let kind = KindId::new(&wanted.api_version, &wanted.kind);
        let Some(resource) = objects.resource(hub, &kind).await.map_err(failed)? else {
            self.again_in(RETRY);
            return Ok(None);
        };
        // An empty namespace would ask in all of them.
        if wanted.name.is_empty() || (resource.namespaced && wanted.namespace.is_empty()) {
            return Err(format!("{wanted} needs a name and a namespace"));
        }
        let watched = objects.watch(hub, &resource, &wanted.namespace, &wanted.name);
        self.held.lock().objects.push(watched.clone());
        let answer = watched.read(&self.follower).await;
        if answer.as_ref().is_err_and(|error| error.is_not_found()) {
            objects.forget_kinds().await;
        }
        answer.map_err(failed)
    }

    async fn fetch(&self, wanted: Fetch) -> Result<Fetched, String> {
        match wanted {
            Fetch::Remote { remote, login, interval } => self.remote(&remote, login, interval).await,
            Fetch::Artifact { url, digest } => self.artifact(url, digest).await,
        }
    }

    async fn render(&self, job: Job) -> Result<Arc<Rendered>, String> {
        let rendered = self.engine.config.renderer.render(job, Arc::new(self.clone())).await;
        // A render that was stopped may be tried again, and asking costs nothing until then.
        rendered.inspect_err(|_| self.again_in(RETRY)).map_err(|error| error.to_string())
    }
}

impl Fetcher for Inputs {
    fn fetch(&self, remote: Remote) -> BoxFuture<'static, Result<Fetched, RemoteError>> {
        let inputs = self.clone();
        async move { inputs.remote(&remote, Login::Anonymous, None).await.map_err(RemoteError) }.boxed()
    }
}
