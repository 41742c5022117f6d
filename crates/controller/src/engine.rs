//! What all Applications share, and how it starts.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde_json::Value;
use tiphys_cluster::{Call, Client, Error, ExecPolicy, Fence, encode};
use tiphys_model::{ObjectExt, Strings};
use tiphys_plan::Pattern;
use tiphys_render::Renderer;
use tiphys_source::{Sources, WebhookSecrets};
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::addons::{AddonOptions, Addons};
use crate::attendant;
use crate::background::Pace;
use crate::delivery::{Delivery, Directory};
use crate::destination::Sites;
use crate::events::{Event, Events};
use crate::feed::Feed;
use crate::lanes::Lanes;
use crate::meter::Meter;
use crate::replicas::{Duty, Replica, ReplicaOptions};
use crate::repositories::Repositories;
use crate::sets::Sets;
use crate::setup::Setup;

const ARGO_CD_CONTROLLER: &str = "app.kubernetes.io/name=argocd-application-controller";

pub struct Config {
    /// The control namespace: settings, projects, Secrets and Applications.
    pub namespace: String,
    /// Other namespaces whose Applications are ours.
    pub application_namespaces: Vec<Pattern>,
    pub exec: ExecPolicy,
    pub sources: Sources,
    pub renderer: Renderer,
    /// The most Applications that one set may generate.
    pub most_set_applications: usize,
    pub addons: AddonOptions,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(
        "the hub has no Application or AppProject CRD; install them with `tiphys crds | kubectl apply --server-side -f -`"
    )]
    NoCrds,
    #[error("cannot list {what} on the hub")]
    Hub {
        what: String,
        #[source]
        cause: Error,
    },
    #[error(
        "Argo CD's controller is running in namespace {namespace} (pod {pod}), and the two would undo each other's work; \
         stop it with `kubectl -n {namespace} scale statefulset argocd-application-controller --replicas=0`"
    )]
    ArgoCdIsRunning { namespace: String, pod: String },
    #[error(
        "cannot take a Lease in namespace {namespace}; Tiphys needs all rights on leases.coordination.k8s.io there"
    )]
    Lease {
        namespace: String,
        #[source]
        cause: Error,
    },
}

pub struct Engine {
    pub(crate) config: Config,
    pub(crate) hub: Client,
    /// The address at which we reach the hub.
    pub(crate) hub_server: String,
    pub(crate) setup: watch::Sender<Arc<Setup>>,
    pub(crate) directory: Arc<Directory>,
    pub(crate) sites: Mutex<Sites>,
    pub(crate) repositories: Repositories,
    pub(crate) sets: Sets,
    pub(crate) addons: Addons,
    pub(crate) events: Events,
    pub(crate) feed: Feed,
    pub(crate) meter: Meter,
    pub(crate) pace: Pace,
    pub(crate) lanes: Lanes,
    pub(crate) glances: Lanes,
    pub(crate) replica: Replica,
    /// It runs from the hub's CRDs and control namespace, and so can be uninstalled.
    pub(crate) is_installed: bool,
    /// Counts whatever may change what some Application wants.
    changes: AtomicU64,
    tasks: Mutex<Vec<AbortOnDropHandle<()>>>,
    /// One task for each Application. `None` until all state is loaded, and for good in an engine that only looks.
    reconcilers: Mutex<Option<FxHashMap<Arc<str>, AbortOnDropHandle<()>>>>,
}

impl Engine {
    /// Loads the hub's state, and changes nothing.
    pub async fn observe(hub: Client, config: Config) -> Result<Arc<Self>, StartError> {
        Ok(Self::connect(hub, config).await?.0)
    }

    /// An engine for consignments alone. It reads nothing from the hub, which need not have our CRDs, and takes
    /// `argocd-cm`'s data as given. It changes nothing before [`Engine::start`].
    pub fn detached(hub: Client, config: Config, settings: Strings) -> Arc<Self> {
        let (engine, _) = Self::new(hub, config, false);
        engine.setup.send_modify(|setup| Arc::make_mut(setup).set_settings(settings));
        engine.replica.leader.set(Duty { share: None, fence: Some(Fence::default()) });
        engine
    }

    /// Begins to reconcile every delivery.
    pub fn start(self: &Arc<Self>) {
        self.reconcilers.lock().get_or_insert_default();
        self.directory.list().into_iter().for_each(|delivery| self.begin(delivery));
    }

    /// Loads the hub's state, and then reconciles this replica's Applications until [`Engine::leave`].
    pub async fn run(hub: Client, config: Config, replica: ReplicaOptions) -> Result<Arc<Self>, StartError> {
        let namespace = config.namespace.clone();
        let ((engine, events), ()) =
            futures::try_join!(Self::connect(hub.clone(), config), ensure_alone(&hub, &namespace))?;
        engine.start();
        engine.join(replica).await.inspect_err(|_| engine.stop())?;
        engine.spawn(engine.clone().send_events(events));
        engine.spawn(engine.clone().poll());
        engine.spawn(engine.clone().keep_sets());
        engine.keep_addons();
        let leader = engine.clone();
        engine.spawn(async move { leader.while_leading(|| leader.release_projects()).await });
        engine.sets.first_listing().await;
        Ok(engine)
    }

    async fn connect(hub: Client, config: Config) -> Result<(Arc<Self>, mpsc::Receiver<Event>), StartError> {
        let (engine, waiting) = Self::new(hub, config, true);
        engine.load().await.inspect_err(|_| engine.stop())?;
        engine.load_listed_clusters().await.inspect_err(|_| engine.stop())?;
        Ok((engine, waiting))
    }

    fn new(hub: Client, config: Config, is_installed: bool) -> (Arc<Self>, mpsc::Receiver<Event>) {
        let (events, waiting) = Events::new();
        let engine = Arc::new(Self {
            directory: Arc::new(Directory::new(config.namespace.clone())),
            config,
            hub_server: hub.config().cluster_url.to_string().trim_end_matches('/').into(),
            hub,
            events,
            setup: watch::Sender::new(Arc::new(Setup::empty())),
            sites: Mutex::default(),
            repositories: Repositories::new(),
            sets: Sets::default(),
            addons: Addons::default(),
            feed: Feed::new(),
            meter: Meter::default(),
            pace: Pace::new(),
            lanes: Lanes::default(),
            glances: Lanes::default(),
            replica: Replica::default(),
            changes: AtomicU64::new(0),
            tasks: Mutex::default(),
            reconcilers: Mutex::default(),
            is_installed,
        });
        (engine, waiting)
    }

    /// Stops at once. That is as safe as a crash: each step can be repeated.
    pub fn stop(&self) {
        self.reconcilers.lock().take();
        self.tasks.lock().clear();
    }

    pub fn webhook_secrets(&self) -> Arc<WebhookSecrets> {
        self.setup().webhook_secrets.clone()
    }

    pub fn hub(&self) -> &Client {
        &self.hub
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Each new [`Engine::setup`].
    pub fn setups(&self) -> watch::Receiver<Arc<Setup>> {
        self.setup.subscribe()
    }

    pub fn setup(&self) -> Arc<Setup> {
        self.setup.borrow().clone()
    }

    pub(crate) fn changes(&self) -> u64 {
        self.changes.load(Ordering::SeqCst)
    }

    pub(crate) fn note_change(&self) {
        self.changes.fetch_add(1, Ordering::SeqCst);
    }

    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.lock().push(AbortOnDropHandle::new(tokio::spawn(task)));
    }

    pub(crate) fn is_running(&self) -> bool {
        self.reconcilers.lock().is_some()
    }

    pub(crate) fn begin(self: &Arc<Self>, delivery: Arc<Delivery>) {
        if let Some(reconcilers) = &mut *self.reconcilers.lock() {
            let start =
                || AbortOnDropHandle::new(tokio::spawn(attendant::keep_delivered(self.clone(), delivery.clone())));
            reconcilers.entry(delivery.name.clone()).or_insert_with(start);
        }
    }

    pub(crate) fn end(&self, name: &str) {
        self.reconcilers.lock().as_mut().and_then(|reconcilers| reconcilers.remove(name));
    }
}

pub(crate) fn is_ready(pod: &Value) -> bool {
    pod["status"]["conditions"].items().iter().any(|c| c["type"] == "Ready" && c["status"] == "True")
}

async fn ensure_alone(hub: &Client, namespace: &str) -> Result<(), StartError> {
    let path = format!("/api/v1/namespaces/{}/pods?labelSelector={}", encode(namespace), encode(ARGO_CD_CONTROLLER));
    let pods: Value =
        hub.json(&Call::get(path)).await.map_err(|cause| StartError::Hub { what: "pods".into(), cause })?;
    match pods["items"].items().iter().find(|pod| is_ready(pod)) {
        Some(pod) => Err(StartError::ArgoCdIsRunning { namespace: namespace.into(), pod: pod.name().into() }),
        None => Ok(()),
    }
}
