//! From an Application's spec to its project and its cluster.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use tiphys_cluster::{Cluster, Discovery, Door, Fence, Registration};
use tiphys_model::names::IN_CLUSTER_SERVER;
use tiphys_plan::{ClusterIdentity, Settings};
use tiphys_render::Capabilities;
use tokio::sync::Semaphore;

use crate::Engine;
use crate::claims::Claims;
use crate::delivery::Record;
use crate::orphans::Strays;
use crate::problem::Problem;
use crate::replicas::Post;
use crate::setup::Setup;

const MOST_BATCHES_AT_ONCE: usize = 12;

/// A registered cluster that is in use.
pub(crate) struct Site {
    pub cluster: Arc<Cluster>,
    pub claims: Arc<Claims>,
    pub post: Arc<Post>,
    /// The post's share when `claims` was chosen.
    share: Option<Arc<str>>,
    pub is_hub: bool,
    pub strays: Strays,
    /// Turns to run a batch of a sync. The rest wait before they have parsed any object.
    pub batches: Semaphore,
    /// What is known of the cluster must be no older than this.
    known_since: Mutex<Instant>,
    capabilities: Mutex<Option<(Arc<Discovery>, Arc<Capabilities>)>>,
}

impl Site {
    /// Has the kinds looked up again, unless that has been done since `moment`.
    pub fn doubt(&self, moment: Instant) {
        let mut since = self.known_since.lock();
        *since = moment.max(*since);
    }

    /// Whether its address has turned out to be another cluster's, so that its claims are not all there are.
    pub fn is_outdated(&self) -> bool {
        self.share != self.post.duty.borrow().share
    }

    pub fn known_since(&self) -> Instant {
        *self.known_since.lock()
    }

    pub async fn discovery(&self) -> Result<Arc<Discovery>, Problem> {
        Ok(self.cluster.discovery(self.known_since()).await?)
    }

    pub fn capabilities(&self, discovery: &Arc<Discovery>) -> Arc<Capabilities> {
        let mut known = self.capabilities.lock();
        known.take_if(|(of, _)| !Arc::ptr_eq(of, discovery));
        let derive = || {
            let api_versions = discovery.api_versions().into_iter().collect();
            (discovery.clone(), Arc::new(Capabilities { kube_version: discovery.version.clone(), api_versions }))
        };
        known.get_or_insert_with(derive).1.clone()
    }
}

#[derive(Default)]
pub(crate) struct Sites {
    by_identity: BTreeMap<ClusterIdentity, Arc<Site>>,
    /// By the cluster's Lease, or by server where there is none. They outlive a change of credentials, and are shared
    /// by all Secrets for one cluster.
    claims: BTreeMap<String, Arc<Claims>>,
}

impl Sites {
    pub fn list(&self) -> Vec<Arc<Site>> {
        self.by_identity.values().cloned().collect()
    }
}

/// Everything that one pass over an Application works within.
#[derive(Clone)]
pub(crate) struct Scope {
    pub setup: Arc<Setup>,
    pub settings: Arc<Settings>,
    pub site: Arc<Site>,
    pub door: Door,
}

impl Scope {
    pub fn identity(&self) -> &ClusterIdentity {
        &self.site.cluster.registration.identity
    }
}

impl Engine {
    /// Drops the connections and watches of clusters whose Secret has changed or gone.
    pub(crate) fn close_unused_sites(&self) {
        let consigned = self
            .directory
            .list()
            .into_iter()
            .filter_map(|delivery| Some(delivery.record().consignment.as_ref()?.cluster.clone()));
        let in_use: Vec<_> = consigned.chain(self.setup().clusters.iter().cloned()).collect();
        let in_use: FxHashSet<_> = in_use.iter().map(Arc::as_ptr).collect();
        let mut sites = self.sites.lock();
        sites.by_identity.retain(|_, site| in_use.contains(&Arc::as_ptr(&site.cluster.registration)));
        sites.claims.retain(|_, claims| Arc::strong_count(claims) > 1);
    }

    /// Drops the sites that are outdated, so that they join their cluster's claims.
    pub(crate) fn regroup_sites(&self) {
        let dropped = self.sites.lock().by_identity.extract_if(.., |_, site| site.is_outdated()).count();
        self.note_change();
        if dropped > 0 {
            // Applications hear of it from their post.
            let consigned = self.directory.list().into_iter().filter(|it| it.record().consignment.is_some());
            consigned.for_each(|delivery| delivery.wake.notify_one());
        }
    }

    pub(crate) fn release_watches(&self, user: &str) {
        self.sites.lock().by_identity.values().for_each(|site| site.cluster.release(user, |_| false));
    }

    /// Its door is behind no fence, which suits a look, or a change that a person asks for.
    pub(crate) fn scope(&self, record: &Record) -> Result<Scope, Problem> {
        let (app, setup) = (&record.app, self.setup());
        let settings = setup.settings.clone().map_err(Problem::spec)?;
        if let Some(unsupported) = &record.unsupported {
            return Err(Problem::spec(unsupported));
        }
        let (destination, home) = (&app.spec.destination, &app.metadata.namespace);
        let (registration, project) = match &record.consignment {
            Some(given) => (&given.cluster, given.project.clone()),
            None => (setup.cluster(destination, app.spec.project_name())?, setup.project(app.spec.project_name())?),
        };
        if record.consignment.is_none() && *home != self.config.namespace {
            project.check_applications_from(home).map_err(Problem::spec)?;
        }
        project.admits_destination(&registration.identity, &destination.namespace).map_err(Problem::spec)?;
        let account = || project.service_account(&registration.identity.server, &destination.namespace, home);
        let user = settings.impersonate.then(account).transpose();
        let site = self.site(registration, &settings);
        Ok(Scope {
            door: Door { cluster: site.cluster.clone(), project, user, fence: Fence::default() },
            setup,
            settings,
            site,
        })
    }

    pub(crate) fn site(&self, registration: &Arc<Registration>, settings: &Settings) -> Arc<Site> {
        let mut sites = self.sites.lock();
        let current = |site: &&Arc<Site>| {
            Arc::ptr_eq(&site.cluster.registration, registration)
                && site.cluster.tracking == settings.tracking
                && !site.is_outdated()
        };
        if let Some(site) = sites.by_identity.get(&registration.identity).filter(current) {
            return site.clone();
        }
        let post = self.post_at(&registration.identity.server);
        let (share, is_hub) = (post.share(), post.server == IN_CLUSTER_SERVER);
        let claims = sites.claims.entry(share.as_deref().unwrap_or(&post.server).into());
        let claims = claims.or_insert_with(|| Arc::new(Claims::new(self.directory.clone()))).clone();
        let cluster = Cluster::new(registration.clone(), self.hub.clone(), settings.tracking.clone(), claims.clone());
        let (known_since, strays, capabilities) = (Mutex::new(Instant::now()), Strays::default(), Mutex::default());
        let site = Arc::new(Site {
            cluster: Arc::new(cluster),
            claims,
            post,
            share,
            is_hub,
            strays,
            batches: Semaphore::new(MOST_BATCHES_AT_ONCE),
            known_since,
            capabilities,
        });
        sites.by_identity.insert(registration.identity.clone(), site.clone());
        site
    }
}
