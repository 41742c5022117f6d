//! From an Application's sources to its desired objects: fetch, render, place.

use std::sync::Arc;
use std::time::Instant;

use futures::future::{BoxFuture, FutureExt, try_join_all};
use parking_lot::Mutex;
use tiphys_cluster::Discovery;
use tiphys_model::names::condition;
use tiphys_model::{Application, Condition, KindId, Manifest, Source, SourceType};
use tiphys_plan::{Desired, Placement, SyncOptions, digest, operation};
use tiphys_render::sources::{self, remote};
use tiphys_render::{AppFacts, Fetcher, Job, Rendered, Reuse};
use tiphys_snapshot::{Fetched, Remote, RemoteError};
use tiphys_source::Access;

use crate::delivery::Delivery;
use crate::destination::Scope;
use crate::problem::{Cause, Problem};
use crate::{Consignment, Engine};

/// The current desired state, and that of a sync that is still running.
const PREPARED_KEPT: usize = 2;

/// A desired state, and what it was made from.
pub(crate) struct Prepared {
    pub desired: Desired,
    pub discovery: Arc<Discovery>,
    inputs: u64,
}

#[derive(Clone)]
pub(crate) struct Target {
    pub prepared: Arc<Prepared>,
    /// One for each source.
    pub revisions: Vec<String>,
    pub source_types: Vec<SourceType>,
    pub warnings: Vec<Condition>,
}

impl Target {
    pub fn desired(&self) -> &Desired {
        &self.prepared.desired
    }
}

/// What to render.
pub(crate) struct Order<'a> {
    pub app: &'a Application,
    /// Each source, with the revision to take.
    pub sources: Vec<(&'a Source, &'a str)>,
    pub options: SyncOptions,
    pub reuse: Reuse,
}

/// Fetches for one source's render, and notes what it asked for.
struct Errand {
    engine: Arc<Engine>,
    access: Access,
    asked: Arc<Mutex<Vec<Remote>>>,
}

impl Fetcher for Errand {
    fn fetch(&self, remote: Remote) -> BoxFuture<'static, Result<Fetched, RemoteError>> {
        self.asked.lock().push(remote.clone());
        let (engine, access) = (self.engine.clone(), self.access.clone());
        async move { Ok(engine.fetch(&remote, &access).await?) }.boxed()
    }

    fn git_login(&self, url: String) -> BoxFuture<'static, Result<Option<tiphys_render::GitLogin>, RemoteError>> {
        let (engine, access) = (self.engine.clone(), self.access.clone());
        async move { Ok(engine.config.sources.git_login(&url, &access).await?) }.boxed()
    }
}

impl Engine {
    /// What the Application wants now. Its claims and the repositories that it follows are brought up to date.
    pub(crate) async fn current_target(
        self: &Arc<Self>,
        delivery: &Delivery,
        app: &Application,
        scope: &Scope,
        reuse: Reuse,
    ) -> Result<Target, Problem> {
        let since = Some(Instant::now());
        let target = match &delivery.record().consignment {
            Some(given) => consigned_target(delivery, given, app, operation::options(app, None), scope).await?,
            None => self.follow_sources(delivery, app, scope, reuse).await?,
        };
        let objects = target.desired().objects.iter().filter(|wanted| !wanted.named_per_run);
        scope.site.claims.stake(
            delivery,
            since,
            target.desired().digest,
            objects.map(|wanted| (wanted.key.clone(), wanted.digest)),
        );
        Ok(target)
    }

    async fn follow_sources(
        self: &Arc<Self>,
        delivery: &Delivery,
        app: &Application,
        scope: &Scope,
        reuse: Reuse,
    ) -> Result<Target, Problem> {
        let sources: Vec<_> =
            app.spec.all_sources().iter().map(|source| (source, source.target_revision.as_str())).collect();
        let own: Vec<Remote> = sources.iter().map(|(source, revision)| remote(source, revision)).collect();
        {
            // Followed before the fetch, so that a push during it is not missed.
            let mut followed = delivery.remotes.lock();
            let new: Vec<Remote> = own.iter().filter(|remote| !followed.contains(remote)).cloned().collect();
            followed.extend(new);
        }
        let unfetched = *delivery.unfetched_since.lock();
        if let Some(moment) = unfetched {
            self.demand_for(delivery, app, moment).await;
            delivery.unfetched_since.lock().take_if(|since| *since == moment);
        }
        let asked = Arc::new(Mutex::new(own.clone()));
        let order = Order { app, sources, options: operation::options(app, None), reuse };
        let target = self.make_target(delivery, &order, scope, &asked).await;
        *delivery.remotes.lock() = std::mem::take(&mut asked.lock());
        let target = target?;
        own.iter().zip(&target.revisions).for_each(|(remote, revision)| self.resolved(remote, revision));
        Ok(target)
    }

    /// Has every repository that the Application uses asked again, unless that has been done since `moment`.
    pub(crate) async fn demand_for(&self, delivery: &Delivery, app: &Application, moment: Instant) {
        let mut urls: Vec<String> = delivery.remotes.lock().iter().map(|remote| remote.url().to_owned()).collect();
        urls.extend(app.spec.all_sources().iter().map(|source| source.repo_url.clone()));
        self.demand(urls, moment).await;
    }

    /// What a sync to given revisions wants.
    pub(crate) async fn pinned_target(
        self: &Arc<Self>,
        delivery: &Delivery,
        order: &Order<'_>,
        scope: &Scope,
    ) -> Result<Target, Problem> {
        match &delivery.record().consignment {
            Some(given) => consigned_target(delivery, given, order.app, order.options, scope).await,
            None => self.make_target(delivery, order, scope, &Arc::default()).await,
        }
    }

    async fn make_target(
        self: &Arc<Self>,
        delivery: &Delivery,
        order: &Order<'_>,
        scope: &Scope,
        asked: &Arc<Mutex<Vec<Remote>>>,
    ) -> Result<Target, Problem> {
        let sources = || order.sources.iter().map(|(source, _)| *source);
        sources::check(sources()).map_err(Problem::spec)?;
        let project = &scope.door.project.name;
        let accesses = sources().map(|source| scope.setup.access(&scope.door.project, source));
        let accesses = accesses.collect::<Result<Vec<_>, _>>()?;
        let fetches = order.sources.iter().zip(&accesses).map(|((source, revision), access)| {
            let remote = remote(source, revision);
            async move { self.fetch(&remote, access).await.map_err(|error| Problem::new(Cause::Fetch, error)) }
        });
        let (fetched, discovery) =
            futures::try_join!(try_join_all(fetches.collect::<Vec<_>>()), scope.site.discovery())?;

        let namespace = &order.app.spec.destination.namespace;
        let facts =
            AppFacts { name: delivery.name.to_string(), namespace: namespace.clone(), project: project.clone() };
        let complete = |job| Job {
            app: facts.clone(),
            cluster: scope.site.capabilities(&discovery),
            settings: scope.setup.raw_settings.clone(),
            reuse: order.reuse,
            ..job
        };
        let jobs = sources::jobs(sources().zip(&fetched), complete).map_err(Problem::spec)?;
        let mut renders = Vec::new();
        for ((source, access), job) in sources().zip(&accesses).zip(jobs) {
            let errand =
                Errand { engine: self.clone(), access: access.borrowing_from(&source.repo_url), asked: asked.clone() };
            renders.push(self.render(job, errand));
        }
        let rendered = try_join_all(renders).await?;

        let content = digest(rendered.iter().flatten().map(|rendered| rendered.digest).collect::<Vec<_>>());
        let manifests = rendered.iter().flatten().flat_map(|rendered| &rendered.manifests);
        let prepared = prepare(delivery, order.app, order.options, scope, (content, manifests), discovery)?;
        let said = rendered.iter().flatten().flat_map(|rendered| &rendered.warnings);
        let mut warnings: Vec<_> = said.map(|warning| Condition::new(condition::RENDER, warning)).collect();
        warnings.extend(prepared.desired.warnings.iter().cloned());
        let revisions: Vec<_> = fetched.into_iter().map(|fetched| fetched.revision).collect();
        let source_types: Vec<_> =
            rendered.iter().map(|rendered| rendered.as_ref().map_or(SourceType::None, |r| r.source_type)).collect();
        if order.reuse == Reuse::Allowed {
            tiphys_plan::check_source_types(order.app, &revisions, &source_types)
                .map_err(|cause| Problem::new(Cause::Fetch, cause))?;
        }
        Ok(Target { prepared, warnings, revisions, source_types })
    }

    /// A source that only lends its files has no job.
    async fn render(&self, job: Option<Job>, errand: Errand) -> Result<Option<Arc<Rendered>>, Problem> {
        let Some(job) = job else { return Ok(None) };
        let rendered = self.config.renderer.render(job, Arc::new(errand)).await;
        rendered
            .map(Some)
            .map_err(|error| Problem::new(if error.is_transient() { Cause::Fetch } else { Cause::Render }, error))
    }
}

async fn consigned_target(
    delivery: &Delivery,
    given: &Consignment,
    app: &Application,
    options: SyncOptions,
    scope: &Scope,
) -> Result<Target, Problem> {
    let manifests = given.manifests.as_ref().map_err(|cause| Problem::new(Cause::Render, cause))?;
    let discovery = scope.site.discovery().await?;
    let prepared = prepare(delivery, app, options, scope, (digest(&given.revision), manifests.iter()), discovery)?;
    let warnings = prepared.desired.warnings.clone();
    Ok(Target { prepared, warnings, revisions: vec![given.revision.clone()], source_types: Vec::new() })
}

/// `content` identifies the manifests.
fn prepare<'a>(
    delivery: &Delivery,
    app: &Application,
    options: SyncOptions,
    scope: &Scope,
    (content, manifests): (u64, impl Iterator<Item = &'a Manifest> + Clone),
    discovery: Arc<Discovery>,
) -> Result<Arc<Prepared>, Problem> {
    let is_namespaced =
        |kind: &KindId| discovery.at_any_version(kind).ok().flatten().map(|resource| resource.namespaced);
    let placement =
        Placement::of(&delivery.name, app, options, &scope.identity().server, &scope.settings, &is_namespaced);
    let inputs = digest((content, scope.setup.settings_version, placement.digest()));
    let mut kept = delivery.prepared.lock();
    if let Some(known) = kept.iter().find(|known| known.inputs == inputs && Arc::ptr_eq(&known.discovery, &discovery)) {
        return Ok(known.clone());
    }
    let desired = Desired::new(manifests, &placement).map_err(|cause| Problem::new(Cause::Render, cause))?;
    let prepared = Arc::new(Prepared { desired, discovery: discovery.clone(), inputs });
    kept.insert(0, prepared.clone());
    kept.truncate(if app.operation.is_some() { PREPARED_KEPT } else { 1 });
    Ok(prepared)
}
