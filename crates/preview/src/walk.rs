//! Follows Applications and sets to their leaves.
//!
//! What is found on the way, such as a cluster Secret or `argocd-cm`, changes how the rest expands and renders. So the
//! walk is repeated until it finds what it assumed. Renders are cached, which makes the later rounds cheap.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{bail, ensure};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};
use serde_json::Value;
use tiphys_controller::{Setup, instance_name};
use tiphys_fleet::{Cluster, GapKind};
use tiphys_model::names::SECRET_TYPE_LABEL;
use tiphys_model::{Application, Manifest, Metadata, ObjectExt, Strings};
use tiphys_plan::digest;
use tiphys_render::{AppFacts, Job, Rendered, sources};

use crate::clusters::{Description, Facts};
use crate::contents::{Contents, SetDefinition, may_concern_a_hub};
use crate::fleet::{Definition, Descent, Finding, Fleet, Level, Member, Name, Parent, Set, Site};
use crate::origins::Origins;
use crate::surveyor::Surveyor;

const MOST_ROUNDS: usize = 12;
const MOST_LEVELS: usize = 64;
const MOST_APPLICATIONS: usize = 250_000;
const AT_ONCE: usize = 128;

/// What a round takes for granted.
#[derive(Default)]
struct Assumptions {
    /// By kind and name.
    configuration: BTreeMap<(String, String), Value>,
    /// Applications of the root that define themselves otherwise. On a hub, their own version soon replaces it.
    successors: BTreeMap<Name, Arc<Definition>>,
}

impl Assumptions {
    fn add(&mut self, objects: &[Value], control_namespace: &str) {
        let ours = objects.iter().filter(|object| object.namespace() == control_namespace);
        self.configuration.extend(ours.map(|it| ((it["kind"].text().into(), it.name().into()), it.clone())));
    }

    /// Projects are left out: they judge the fleet, and do not shape it.
    fn shapes_the_fleet_like(&self, other: &Self) -> bool {
        let is_shaping = |((kind, _), _): &(&(String, String), &Value)| kind != "AppProject";
        let version = |(name, definition): (&Name, &Arc<Definition>)| (name.clone(), Arc::as_ptr(definition));
        self.configuration.iter().filter(is_shaping).eq(other.configuration.iter().filter(is_shaping))
            && self.successors.iter().map(version).eq(other.successors.iter().map(version))
    }

    fn servers(&self) -> BTreeSet<String> {
        self.configuration.values().filter_map(server_of).collect()
    }
}

fn server_of(object: &Value) -> Option<String> {
    let is_cluster = object["metadata"]["labels"][SECRET_TYPE_LABEL] == "cluster";
    is_cluster.then(|| Cluster::from_secret(object).server.trim_end_matches('/').into())
}

/// What all the Applications of a round share.
struct Context {
    surveyor: Arc<Surveyor>,
    origins: Origins,
    control_namespace: String,
    setup: Arc<Setup>,
    /// `argocd-cm`, over what the flags say.
    settings: Arc<Strings>,
    /// By server.
    facts: BTreeMap<String, Arc<Facts>>,
    knows_clusters: bool,
}

/// Also says whether the clusters are known. The clusters file's entries for the `unlisted` servers register nothing.
pub(crate) async fn fleet(
    surveyor: &Arc<Surveyor>,
    root: Option<Arc<Rendered>>,
    origins: &Origins,
    unlisted: &BTreeSet<String>,
) -> anyhow::Result<(Fleet, bool)> {
    let options = &surveyor.options;
    let top = contents_of(surveyor, root.as_slice(), &options.root.app.namespace);
    let control_namespace =
        options.control_namespace.as_deref().or(top.common_namespace()).unwrap_or(&options.root.app.namespace);
    let listed = || options.clusters.iter().flatten();
    let given = match &options.hub {
        Some(hub) => hub.configuration(control_namespace).await?.to_vec(),
        None => listed().filter(|it| !unlisted.contains(&it.server)).filter_map(Description::secret).collect(),
    };
    let exec = options.hub.as_ref().map(|hub| hub.exec.clone()).unwrap_or_default();
    let setup_for = |assumed: &Assumptions| {
        let declared = assumed.servers();
        let given = given.iter().filter(|object| server_of(object).is_none_or(|server| !declared.contains(&server)));
        Arc::new(Setup::from_objects(given.chain(assumed.configuration.values()).cloned(), &exec))
    };

    let mut assumed = Assumptions::default();
    assumed.add(&top.configuration, control_namespace);
    for _ in 0..MOST_ROUNDS {
        let knows_clusters = options.hub.is_some()
            || options.clusters.is_some()
            || !unlisted.is_empty()
            || !assumed.servers().is_empty();
        let setup = setup_for(&assumed);
        let settings = options.root.settings.iter().chain(&*setup.raw_settings);
        let context = Arc::new(Context {
            surveyor: surveyor.clone(),
            origins: origins.clone(),
            control_namespace: control_namespace.into(),
            settings: Arc::new(settings.map(|(key, value)| (key.clone(), value.clone())).collect()),
            setup,
            facts: listed().filter_map(|cluster| Some((cluster.server.clone(), cluster.facts()?))).collect(),
            knows_clusters,
        });
        let mut round = Round::new(context.clone(), root.clone(), &assumed);
        round.run(&top).await?;
        let Round { mut fleet, found, .. } = round;
        if found.shapes_the_fleet_like(&assumed) {
            (fleet.setup, fleet.declared_servers) = (setup_for(&found), found.servers());
            crate::addons::add(&mut fleet, surveyor, origins, &context.facts, knows_clusters).await;
            return Ok((fleet, knows_clusters));
        }
        assumed = found;
    }
    bail!(
        "the fleet does not settle: after {MOST_ROUNDS} rounds, its cluster Secrets, settings or own Application still change"
    )
}

fn contents_of(surveyor: &Surveyor, renders: &[Arc<Rendered>], namespace: &str) -> Arc<Contents> {
    let key = digest((renders.iter().map(|rendered| rendered.digest).collect::<Vec<_>>(), namespace));
    if let Some(known) = surveyor.contents.lock().get(&key) {
        return known.clone();
    }
    let manifests: Vec<&Manifest> = renders.iter().flat_map(|it| &it.manifests).filter(may_concern_a_hub).collect();
    let contents = Arc::new(Contents::of(&manifests, namespace));
    surveyor.contents.lock().entry(key).or_insert(contents).clone()
}

struct Round<'a> {
    context: Arc<Context>,
    assumed: &'a Assumptions,
    found: Assumptions,
    fleet: Fleet,
    set_definitions: BTreeMap<Name, Arc<SetDefinition>>,
    waiting_applications: Vec<Name>,
    waiting_sets: Vec<(Name, Arc<SetDefinition>)>,
}

/// What came of one Application's sources.
struct Visit {
    facts: Option<Arc<Facts>>,
    renders: Vec<Arc<Rendered>>,
    contents: Arc<Contents>,
}

impl<'a> Round<'a> {
    fn new(context: Arc<Context>, root: Option<Arc<Rendered>>, assumed: &'a Assumptions) -> Self {
        let (findings, members, sets, gaps, declared_servers) = Default::default();
        let (control_namespace, setup) = (context.control_namespace.clone(), context.setup.clone());
        let fleet = Fleet { findings, control_namespace, root, members, sets, gaps, setup, declared_servers };
        let (set_definitions, waiting_applications, waiting_sets) = Default::default();
        let found = Assumptions { successors: assumed.successors.clone(), ..Assumptions::default() };
        Self { context, assumed, found, fleet, set_definitions, waiting_applications, waiting_sets }
    }

    async fn run(&mut self, top: &Contents) -> anyhow::Result<()> {
        self.take_in(top, &Parent::Root);
        for _ in 0..MOST_LEVELS {
            self.expand_sets().await?;
            let count = self.fleet.members.len();
            ensure!(
                count <= MOST_APPLICATIONS,
                "the fleet has more than the limit of {MOST_APPLICATIONS} Applications"
            );
            if self.waiting_applications.is_empty() {
                return Ok(());
            }
            self.visit_applications().await?;
        }
        let last = self.waiting_applications.first().map_or("", |name| name);
        bail!("Applications such as {last} are nested more deeply than the limit of {MOST_LEVELS} levels")
    }

    fn fail(&mut self, parent: &Parent, level: Level, message: impl ToString) {
        self.fleet.gaps.insert(parent.clone());
        self.fleet.findings.push(match parent {
            Parent::Root => Finding::general(level, message),
            Parent::Application(name) => Finding::new(level, name, message),
            Parent::Set(name) => Finding::new(level, &format!("ApplicationSet {name}"), message),
        });
    }

    fn name_of(&self, metadata: &Metadata) -> Name {
        instance_name(&self.context.control_namespace, &metadata.namespace, &metadata.name).into()
    }

    fn take_in(&mut self, contents: &Contents, parent: &Parent) {
        self.found.add(&contents.configuration, &self.context.control_namespace);
        contents.faults.iter().for_each(|fault| self.fail(parent, Level::Error, fault));
        contents.applications.iter().for_each(|definition| self.admit(definition, parent));
        contents.sets.iter().for_each(|definition| self.admit_set(definition, parent));
    }

    fn admit(&mut self, definition: &Arc<Definition>, parent: &Parent) {
        let name = self.name_of(&definition.app.metadata);
        let successor = self.assumed.successors.get(&name).filter(|_| *parent == Parent::Root);
        let definition = successor.unwrap_or(definition);
        let Some(known) = self.fleet.members.get_mut(&name) else {
            let spec = &definition.app.spec;
            let site = match self.context.setup.cluster(&spec.destination, spec.project_name()) {
                Ok(found) => Site { identity: found.identity.clone(), registration: Some(found.clone()) },
                Err(_) => Site::unregistered(&spec.destination),
            };
            let (definition, descent) = (definition.clone(), Descent::from(parent));
            let member = Member { definition, descent, site, facts: None, renders: None, desired: None };
            self.fleet.members.insert(name.clone(), member);
            return self.waiting_applications.push(name);
        };
        let is_itself = *parent == Parent::Application(name.clone());
        if known.definition.app.spec == definition.app.spec {
            known.descent.also_under(parent, is_itself);
        } else if is_itself && known.descent.parent == Parent::Root {
            self.found.successors.insert(name, definition.clone());
        } else {
            let clash = clash("Applications", &known.definition.origin, &definition.origin);
            self.fleet.findings.push(Finding::new(Level::Error, &name, clash));
        }
    }

    fn admit_set(&mut self, definition: &Arc<SetDefinition>, parent: &Parent) {
        let name = self.name_of(&definition.metadata);
        match (self.set_definitions.get(&name), self.fleet.sets.get_mut(&name)) {
            (Some(known), Some(set)) if known.spec == definition.spec => set.descent.also_under(parent, false),
            (Some(known), _) => {
                let clash = clash("ApplicationSets", &known.origin, &definition.origin);
                self.fail(&Parent::Set(name), Level::Error, clash);
            }
            (None, _) => {
                let set = Set { metadata: definition.metadata.clone(), descent: Descent::from(parent), expanded: None };
                self.fleet.sets.insert(name.clone(), set);
                self.set_definitions.insert(name.clone(), definition.clone());
                self.waiting_sets.push((name, definition.clone()));
            }
        }
    }

    async fn expand_sets(&mut self) -> anyhow::Result<()> {
        let (context, mut usable) = (self.context.clone(), Vec::new());
        for (name, definition) in std::mem::take(&mut self.waiting_sets) {
            match definition.recipe.clone() {
                Ok(recipe) => usable.push((name, recipe, definition)),
                Err(fault) => self.fail(&Parent::Set(name), Level::Error, format!("{}: {fault}", definition.origin)),
            }
        }
        let (clusters, most) =
            (context.knows_clusters.then_some(&context.setup.fleet), context.surveyor.options.most_set_applications);
        let expansions =
            usable.iter().map(|(_, recipe, _)| crate::sets::expand(recipe, clusters, &context.origins, most));
        let expansions = try_join_all(expansions.collect::<Vec<_>>()).await?;
        for ((name, recipe, definition), expansion) in usable.into_iter().zip(expansions) {
            let (parent, origin) = (Parent::Set(name.clone()), &definition.origin);
            for gap in &expansion.gaps {
                let level = if gap.kind == GapKind::Unknown { Level::Unknown } else { Level::Error };
                self.fail(&parent, level, format!("{origin}: {}", gap.message));
            }
            for refusal in &expansion.refusals {
                self.fail(&parent, Level::Error, format!("{origin}: {}", refusal.message));
            }
            for child in &expansion.children {
                let given = child.wanted.metadata.clone();
                let metadata = Metadata {
                    name: given.name,
                    namespace: definition.metadata.namespace.clone(),
                    labels: given.labels,
                    annotations: given.annotations,
                    finalizers: given.finalizers,
                    ..Metadata::default()
                };
                let app = Application { metadata, spec: child.wanted.spec.clone(), ..Application::default() };
                let unsupported =
                    app.spec.source_hydrator.as_ref().map(|_| "spec.sourceHydrator is not supported".into());
                let origin = format!("{origin} ({})", child.origin);
                self.admit(&Arc::new(Definition { app, unsupported, origin }), &parent);
            }
            self.fleet.sets.entry(name).and_modify(|set| set.expanded = Some((recipe, expansion)));
        }
        Ok(())
    }

    async fn visit_applications(&mut self) -> anyhow::Result<()> {
        let names = std::mem::take(&mut self.waiting_applications);
        self.context.surveyor.options.progress.found(names.len());
        let start = |name: &Name| {
            let member = self.fleet.members.get(name)?;
            let (context, name, definition, site) =
                (self.context.clone(), name.clone(), member.definition.clone(), member.site.clone());
            Some(async move {
                let visit = context.visit(&name, &definition, &site).await;
                context.surveyor.options.progress.rendered();
                (name, visit)
            })
        };
        let visits: Vec<_> = names.iter().filter_map(start).collect();
        let visits = futures::stream::iter(visits).map(tokio::spawn).buffer_unordered(AT_ONCE).boxed();
        let visits: BTreeMap<_, _> = visits.try_collect().await?;
        for (name, visit) in visits {
            let parent = Parent::Application(name.clone());
            match (visit, self.fleet.members.get_mut(&name)) {
                (Ok(Visit { facts, renders, contents }), Some(member)) => {
                    (member.facts, member.renders) = (facts, Some(renders));
                    // A cluster that we know nothing of may be the hub, under another name.
                    if member.site.is_hub()
                        || member.site.registration.is_none()
                        || self.context.is_live_hub(&member.site)
                    {
                        self.take_in(&contents, &parent);
                    } else if !contents.applications.is_empty() || !contents.sets.is_empty() {
                        let message =
                            "its Applications are not followed, since they go to another cluster than the hub";
                        self.fleet.findings.push(Finding::new(Level::Warning, &name, message));
                    }
                }
                (Err(fault), _) => self.fail(&parent, Level::Error, fault),
                (Ok(_), None) => {}
            }
        }
        Ok(())
    }
}

fn clash(what: &str, first: &str, second: &str) -> String {
    format!("two different {what} have this name: {first} and {second}")
}

impl From<&Parent> for Descent {
    fn from(parent: &Parent) -> Self {
        Self { parent: parent.clone(), manager: parent.clone() }
    }
}

impl Descent {
    fn also_under(&mut self, parent: &Parent, is_itself: bool) {
        if self.manager == Parent::Root && !is_itself {
            self.manager = parent.clone();
        }
    }
}

impl Context {
    fn is_live_hub(&self, site: &Site) -> bool {
        self.surveyor.options.hub.as_ref().is_some_and(|hub| hub.is_at(&site.identity.server))
    }

    async fn visit(&self, name: &str, definition: &Definition, site: &Site) -> Result<Visit, String> {
        let (spec, options) = (&definition.app.spec, &self.surveyor.options);
        let own = spec.all_sources();
        let fault = definition.unsupported.as_deref().or(sources::check(own.iter()).err());
        if let Some(fault) = fault {
            return Err(format!("{}: {fault}", definition.origin));
        }
        let mut fetched = Vec::new();
        for source in own {
            fetched
                .push(self.origins.source(&sources::remote(source, &source.target_revision)).await.map_err(|e| e.0)?);
        }
        let facts = match (&options.hub, &site.registration) {
            (Some(hub), Some(registration)) => Some(hub.facts(registration).await?),
            _ => self.facts.get(&site.identity.server).cloned(),
        };
        let (namespace, project) = (&spec.destination.namespace, spec.project_name());
        let complete = |job| Job {
            app: AppFacts { name: name.into(), namespace: namespace.clone(), project: project.into() },
            cluster: facts.as_ref().map_or(&options.root.cluster, |facts| &facts.capabilities).clone(),
            settings: self.settings.clone(),
            ..job
        };
        let mut renders = Vec::new();
        for job in sources::jobs(own.iter().zip(&fetched), complete)?.into_iter().flatten() {
            renders.push(self.surveyor.render(job, &self.origins).await.map_err(|error| error.to_string())?);
        }
        Ok(Visit { facts, contents: contents_of(&self.surveyor, &renders, namespace), renders })
    }
}
