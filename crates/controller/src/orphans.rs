//! Objects in a destination namespace that no Application manages.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use futures::future::join_all;
use tiphys_cluster::{Discovery, Observer};
use tiphys_model::names::condition;
use tiphys_model::{Condition, ObjectKey};
use tiphys_plan::report;

use crate::Engine;
use crate::destination::Scope;

/// By namespace, with the time of the listing. Every kind is listed, so this is done once for each poll or refresh.
pub(crate) type Strays = tokio::sync::Mutex<BTreeMap<String, (Instant, Arc<Vec<ObjectKey>>)>>;

impl Engine {
    /// `None` unless the project asks for them.
    pub(crate) async fn orphans(&self, scope: &Scope, discovery: &Discovery, namespace: &str) -> Option<Vec<String>> {
        let (site, project) = (&scope.site, &scope.door.project);
        if !project.warns_of_orphans() || namespace.is_empty() {
            return None;
        }
        let mut known = site.strays.lock().await;
        known.retain(|_, (listed, _)| *listed >= site.known_since());
        if !known.contains_key(namespace) {
            let listed = Instant::now();
            // Endpoints follow their Service without an owner reference.
            let kinds = discovery.preferred().filter(|resource| {
                let kind = &resource.kind;
                resource.namespaced
                    && resource.watchable
                    && kind.kind != "Endpoints"
                    && !scope.settings.excludes(&kind.group, &kind.kind, &scope.identity().server)
            });
            let is_managed = |application: &str| self.directory.get(application).is_some();
            let listings: Vec<_> = kinds.map(|resource| site.cluster.strays(resource, namespace, is_managed)).collect();
            // This only ever warns, so a kind that cannot be listed is passed over.
            let strays = join_all(listings).await.into_iter().flatten().flatten().collect();
            known.insert(namespace.into(), (listed, Arc::new(strays)));
        }
        let strays = known.get(namespace)?.1.iter();
        let orphans =
            strays.filter(|key| project.counts_as_orphan(scope.identity(), key) && !site.claims.is_wanted(key));
        Some(orphans.map(ToString::to_string).collect())
    }
}

pub(crate) fn warning(mut orphans: Vec<String>) -> Option<Condition> {
    orphans.sort();
    let message =
        format!("Application has {} orphaned resources: {}", orphans.len(), report::first_few(&orphans, ", "));
    (!orphans.is_empty()).then(|| Condition::new(condition::ORPHANED_RESOURCE, message))
}
