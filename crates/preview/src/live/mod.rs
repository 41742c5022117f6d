//! A fleet against its clusters, once: the controller's engine, with each Application consigned to it.
//!
//! Applications and sets are followed here, and so never applied: with no controller they would do nothing.

mod hub;
mod inventory;
mod schedule;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use futures::StreamExt;
use futures::future::{BoxFuture, FutureExt};
use serde_json::json;
use tiphys_cluster::{Error, Registration};
use tiphys_controller::{Config, Consignment, Engine, Keeper, Rehearsal};
use tiphys_model::names::{GROUP, annotation};
use tiphys_model::{Application, HealthStatus, Manifest, ObjectExt, Operation, Phase, SyncRequest, parse_json};
use tiphys_plan::Project;
use tokio::sync::mpsc;

pub use self::hub::Hub;
use self::schedule::{Schedule, State, Turn};
use crate::Surveyor;
use crate::contents::may_concern_a_hub;
use crate::fleet::{Finding, Fleet, Level, Member, Name};

const REHEARSALS_AT_ONCE: usize = 32;

/// One Application, ready to be consigned.
struct Parcel {
    app: Application,
    project: Arc<Project>,
    cluster: Arc<Registration>,
    manifests: Arc<[Manifest]>,
}

pub struct Session {
    /// The fleet's own among them.
    pub findings: Vec<Finding>,
    engine: Arc<Engine>,
    parcels: BTreeMap<Name, Parcel>,
    schedule: Schedule,
    sender: mpsc::UnboundedSender<(Name, Application)>,
    reports: mpsc::UnboundedReceiver<(Name, Application)>,
}

/// Passes an Application's status on.
struct Reporter(Name, mpsc::UnboundedSender<(Name, Application)>);

impl Keeper for Reporter {
    fn keep(&self, app: Application) -> BoxFuture<'static, Result<(), Error>> {
        drop(self.1.send((self.0.clone(), app)));
        std::future::ready(Ok(())).boxed()
    }
}

pub enum Event {
    /// What a sync is doing or waiting for.
    Progress(String),
    Succeeded,
    Failed(String),
}

impl Session {
    /// Changes nothing. An Application whose objects are not known is left out.
    pub async fn open(surveyor: &Surveyor, fleet: &Fleet) -> anyhow::Result<Self> {
        let options = &surveyor.options;
        let hub = options.hub.as_ref().ok_or_else(|| anyhow!("the fleet was surveyed with no hub"))?;
        let settings = fleet.setup.settings.clone().map_err(anyhow::Error::msg)?;
        let mut inventory = inventory::take(hub, fleet, &settings).await?;
        let has_projects = inventory.hub_has_our_kinds;
        let is_applied = |group: &str, kind: &str| match kind {
            "Application" | "ApplicationSet" => group != GROUP,
            "AppProject" => group != GROUP || has_projects,
            _ => true,
        };
        let (mut parcels, mut findings) = (BTreeMap::new(), inventory.findings);
        for (name, member) in fleet.members.iter().filter(|(_, member)| member.desired.is_some() && !member.is_addon())
        {
            match Parcel::new(hub, fleet, member, is_applied) {
                Ok(mut parcel) => {
                    let had = inventory.resources.remove(&**name).into_iter().flatten();
                    parcel.app.status.resources = had.filter(|it| is_applied(&it.group, &it.kind)).collect();
                    parcels.insert(name.clone(), parcel);
                }
                Err((level, fault)) => findings.push(Finding::new(level, name, fault)),
            }
        }
        findings.extend(fleet.findings.iter().cloned());
        let config = Config {
            namespace: fleet.control_namespace.clone(),
            application_namespaces: Vec::new(),
            exec: hub.exec.clone(),
            sources: options.sources.clone(),
            renderer: options.renderer.clone(),
            most_set_applications: options.most_set_applications,
            addons: Default::default(),
        };
        let engine = Engine::detached(hub.client.clone(), config, (*fleet.setup.raw_settings).clone());
        let ((sender, reports), schedule) = (mpsc::unbounded_channel(), Schedule::new(fleet));
        let session = Self { findings: Finding::merge(findings), engine, parcels, schedule, sender, reports };
        session.parcels.keys().try_for_each(|name| session.consign(name, None))?;
        Ok(session)
    }

    fn consign(&self, name: &Name, operation: Option<Operation>) -> anyhow::Result<()> {
        let parcel = self.parcels.get(name).ok_or_else(|| anyhow!("there is no Application {name}"))?;
        let consignment = Consignment {
            project: parcel.project.clone(),
            cluster: parcel.cluster.clone(),
            manifests: Ok(parcel.manifests.clone()),
            revision: "working-tree".into(),
            keeper: Arc::new(Reporter(name.clone(), self.sender.clone())),
        };
        let app = Application { operation: operation.map(Box::new), ..parcel.app.clone() };
        self.engine.consign(name, app, consignment).map_err(anyhow::Error::msg)
    }

    /// What a sync with pruning would do to each Application.
    pub async fn rehearse(&self) -> Vec<(String, Rehearsal)> {
        let rehearse = |name: &Name| {
            let (engine, name) = (self.engine.clone(), name.to_string());
            async move { engine.rehearse(&name).await.map(|rehearsal| (name, rehearsal)) }
        };
        let all: Vec<_> = self.parcels.keys().map(rehearse).collect();
        let done: Vec<_> = futures::stream::iter(all).buffered(REHEARSALS_AT_ONCE).boxed().collect().await;
        done.into_iter().flatten().collect()
    }

    /// Syncs the `chosen` Applications in order, and tells how each ends. The `broken` ones hold up those that follow them.
    pub async fn sync(
        mut self,
        chosen: &BTreeSet<String>,
        broken: &BTreeSet<String>,
        prune: bool,
        patience: Duration,
        mut tell: impl FnMut(&str, Event),
    ) -> anyhow::Result<()> {
        let first_state = |name: &str| match () {
            _ if chosen.contains(name) => State::Waiting,
            _ if broken.contains(name) => State::Failed,
            _ => State::Done { is_healthy: false },
        };
        let mut states: BTreeMap<Name, State> =
            self.parcels.keys().map(|name| (name.clone(), first_state(name))).collect();
        let operation =
            Operation { sync: Some(SyncRequest { prune, ..SyncRequest::default() }), ..Operation::default() };
        let (mut said, mut reports) = (BTreeMap::<Name, String>::new(), Vec::new());
        let mut deadline = std::pin::pin!(tokio::time::sleep(patience));
        self.engine.start();
        while states.values().any(|state| matches!(state, State::Waiting | State::Syncing)) {
            let mut has_moved = false;
            for (name, turn) in self.schedule.turns(&states) {
                match turn {
                    Turn::Wait(other) => drop(said.insert(name, format!("waiting for Application {other}"))),
                    Turn::Start => {
                        self.consign(&name, Some(operation.clone()))?;
                        said.remove(&name);
                        states.insert(name, State::Syncing);
                    }
                    Turn::Never(other) => {
                        tell(
                            &name,
                            Event::Failed(format!("not synced, since it follows {other}, which is not synced")),
                        );
                        states.insert(name, State::Failed);
                        has_moved = true;
                    }
                }
            }
            if has_moved {
                continue;
            }
            tokio::select! {
                _ = self.reports.recv_many(&mut reports, usize::MAX) => {}
                () = &mut deadline => break,
            }
            for (name, app) in reports.drain(..) {
                let Some(event) = states.get_mut(&name).and_then(|state| advance(state, &app)) else { continue };
                let is_repeated = matches!(&event, Event::Progress(text) if said.insert(name.clone(), text.clone()).as_ref() == Some(text));
                if !is_repeated {
                    tell(&name, event);
                }
            }
        }
        self.engine.stop();
        for (name, _) in states.iter().filter(|(_, state)| matches!(state, State::Waiting | State::Syncing)) {
            let last = said.get(name).map_or("syncing", String::as_str);
            tell(name, Event::Failed(format!("after {patience:?}, still {last}")));
        }
        Ok(())
    }
}

fn advance(state: &mut State, app: &Application) -> Option<Event> {
    let done = State::Done { is_healthy: app.status.health.status == Some(HealthStatus::Healthy) };
    let (next, event) = match (&*state, app.status.operation_state.as_deref()) {
        (State::Done { .. }, _) => (done, None),
        (State::Syncing, Some(sync)) if sync.phase == Phase::Succeeded => (done, Some(Event::Succeeded)),
        (State::Syncing, Some(sync)) if sync.phase.is_final() => {
            (State::Failed, Some(Event::Failed(sync.message.clone())))
        }
        (State::Syncing, Some(sync)) if !sync.message.is_empty() => return Some(Event::Progress(sync.message.clone())),
        _ => return None,
    };
    *state = next;
    event
}

impl Parcel {
    fn new(
        hub: &Hub,
        fleet: &Fleet,
        member: &Member,
        is_applied: impl Fn(&str, &str) -> bool,
    ) -> Result<Self, (Level, String)> {
        let (mut app, error) = (member.app().clone(), |fault: String| (Level::Error, fault));
        if app.metadata.annotations.get(annotation::SKIP_RECONCILE).is_some_and(|skip| skip == "true") {
            return Err((Level::Warning, format!("left alone, since it has {}", annotation::SKIP_RECONCILE)));
        }
        let name = app.spec.project_name();
        let project = match fleet.setup.project(name) {
            Err(_) if name == "default" && !fleet.setup.projects.contains_key(name) => open_project().map_err(error)?,
            found => found.map_err(|problem| error(problem.message))?,
        };
        // The engine is handed objects, so it never sees where they came from.
        let own = fleet.setup.repositories_of(name);
        app.spec
            .all_sources()
            .iter()
            .try_for_each(|source| project.admits_source(&source.repo_url, own))
            .map_err(error)?;
        if app.metadata.namespace != fleet.control_namespace {
            project.check_applications_from(&app.metadata.namespace).map_err(error)?;
        }
        let cluster = fleet.setup.cluster(&app.spec.destination, name).map_err(|problem| error(problem.message))?;
        let is_wanted = |manifest: &&Manifest| {
            let kind = may_concern_a_hub(manifest).then(|| parse_json(&manifest.json).unwrap_or_default().kind_id());
            kind.is_none_or(|kind| is_applied(&kind.group, &kind.kind))
        };
        app.spec.sync_policy.automated = None;
        Ok(Self {
            app,
            project,
            cluster: hub.registration(cluster),
            manifests: member.manifests().filter(is_wanted).cloned().collect(),
        })
    }
}

/// The `default` project as Argo CD creates it, for a hub that has none.
fn open_project() -> Result<Arc<Project>, String> {
    let spec = json!({
        "sourceRepos": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    });
    let project = serde_json::from_value(json!({"metadata": {"name": "default"}, "spec": spec}));
    Project::new(&project.map_err(|error| error.to_string())?).map(Arc::new)
}
