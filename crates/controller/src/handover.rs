//! What other Applications mean for this one's objects: nothing that another wants is deleted or fought over.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tiphys_model::{Application, ObjectKey};
use tiphys_plan::{Comparison, Entry, Owner};
use tiphys_render::Reuse;

use crate::Engine;
use crate::delivery::Delivery;
use crate::destination::Scope;
use crate::problem::{Cause, Problem};
use crate::standing::Standing;

const PATIENCE: Duration = Duration::from_secs(5);
const GLANCE: Duration = Duration::from_millis(20);

impl Engine {
    /// Fills in each entry's rival and tenant. `doomed` says which of our objects are about to be deleted.
    pub(crate) async fn consult(
        self: &Arc<Self>,
        delivery: &Delivery,
        scope: &Scope,
        comparison: &mut Comparison,
        doomed: impl Fn(&Entry) -> bool,
    ) -> Result<(), Problem> {
        let deletes = comparison.entries.iter().any(&doomed);
        let is_foreign = |entry: &Entry| entry.live.as_ref().is_some_and(|live| matches!(live.owner, Owner::Other(_)));
        if deletes {
            self.await_parents(delivery).await;
        }
        let mut profiles = BTreeMap::new();
        if deletes || comparison.entries.iter().any(is_foreign) {
            self.settle_claims(delivery, scope).await?;
            profiles = self.wanted_by_profiles(&scope.site.post).await?;
        }
        for entry in &mut comparison.entries {
            // A CRD carries no mark, so those who want the same one are no rivals.
            let alike = entry.wanted.as_ref().filter(|_| entry.key.is_crd()).map(|wanted| wanted.digest);
            entry.rival = scope.site.claims.rival(&entry.key, &delivery.name, alike);
            entry.rival = entry.rival.take().or_else(|| profiles.get(&entry.key).filter(|_| alike.is_none()).cloned());
        }
        for index in 0..comparison.entries.len() {
            let entry = &comparison.entries[index];
            if entry.key.is_namespace() && entry.owned().is_some() && (entry.wanted.is_none() || doomed(entry)) {
                let namespace = entry.key.name();
                let stays = |inner: &&Entry| {
                    inner.key.namespace() == namespace && inner.live.is_some() && !inner.is_hook() && !doomed(inner)
                };
                let own = || comparison.entries.iter().find(stays).map(|inner| format!("{}, which stays", inner.key));
                let add_on = profiles.iter().find(|(key, _)| key.namespace() == namespace);
                let add_on = add_on.map(|(key, owner)| format!("{key} of Application {owner}"));
                comparison.entries[index].tenant = self.tenant(delivery, scope, namespace).or(add_on).or_else(own);
            }
        }
        Ok(())
    }

    fn tenant(&self, delivery: &Delivery, scope: &Scope, namespace: &str) -> Option<String> {
        let is_home = |other: &Arc<Delivery>| other.record().app.metadata.namespace == namespace;
        if scope.site.is_hub && (namespace == self.config.namespace || self.directory.list().iter().any(is_home)) {
            return Some("Applications".into());
        }
        let marked = scope.site.cluster.marked_in(namespace).into_iter();
        let marked =
            marked.filter_map(|live| Some((live.key.clone(), Arc::from(live.mark.as_ref()?.application.as_str()))));
        let foreign = || marked.filter(|(_, owner): &(ObjectKey, Arc<str>)| *owner != delivery.name).min();
        let (key, owner) = scope.site.claims.tenant(namespace, &delivery.name).or_else(foreign)?;
        Some(format!("{key} of Application {owner}"))
    }

    /// Has every Application on this cluster restate what it wants, so that an object that one commit moves between
    /// two of them is seen as moved, whichever of them looks first.
    async fn settle_claims(self: &Arc<Self>, delivery: &Delivery, scope: &Scope) -> Result<(), Problem> {
        let claims = &scope.site.claims;
        let mut settled_at = claims.settled_at.lock().await;
        let changes = self.changes();
        if *settled_at == Some(changes) {
            return Ok(());
        }
        let others: Vec<_> = self.directory.list().into_iter().filter(|other| other.name != delivery.name).collect();
        let restating: Vec<_> = others.iter().map(|other| self.restate(other, scope)).collect();
        let answered = join_all(restating).await;
        let slow: Vec<_> =
            others.iter().zip(answered).filter(|(_, answered)| !answered).map(|(other, _)| other).collect();
        if let Some(other) = slow.iter().find(|other| self.share_a_repository(delivery, other)) {
            let message = format!("waiting to learn which objects Application {} wants", other.name);
            return Err(Problem::new(Cause::Cluster, message));
        }
        *settled_at = slow.is_empty().then_some(changes);
        Ok(())
    }

    /// Returns whether it answered in time. One that cannot say keeps its last claims, or those in its status.
    async fn restate(self: &Arc<Self>, other: &Delivery, here: &Scope) -> bool {
        let record = other.record();
        let app = &record.app;
        let scope = self.scope(&record);
        let is_here = match &scope {
            Ok(scope) => Arc::ptr_eq(&scope.site.claims, &here.site.claims),
            Err(_) => here
                .setup
                .cluster(&app.spec.destination, app.spec.project_name())
                .is_ok_and(|c| c.identity.server == here.identity().server),
        };
        if !is_here || app.metadata.deletion_timestamp.is_some() {
            return true;
        }
        let answered = match &scope {
            Ok(scope) => {
                tokio::time::timeout(PATIENCE, self.current_target(other, app, scope, Reuse::Allowed)).await.is_ok()
            }
            Err(_) => true,
        };
        if other.stake.lock().site.is_none() {
            let recorded = app.status.resources.iter().filter(|resource| !resource.requires_pruning);
            here.site.claims.stake(other, 0, recorded.map(|resource| (resource.key(), 0)));
        }
        answered
    }

    fn share_a_repository(&self, one: &Delivery, other: &Delivery) -> bool {
        let (one, other) = (one.record(), other.record());
        let urls =
            |app: &Application| app.spec.all_sources().iter().map(|source| source.repo_url.clone()).collect::<Vec<_>>();
        urls(&one.app).iter().any(|a| urls(&other.app).iter().any(|b| self.repositories.are_same(a, b)))
    }

    /// Gives an app of apps a moment to apply the same commit, which may create the Application that takes an object over.
    async fn await_parents(self: &Arc<Self>, delivery: &Delivery) {
        let is_parent = |other: &Arc<Delivery>| {
            let app = &other.record().app;
            other.name != delivery.name
                && app.status.resources.iter().any(|resource| resource.kind == "Application")
                && app.spec.automation().is_some()
                && app.metadata.deletion_timestamp.is_none()
                && self.share_a_repository(delivery, other)
        };
        let catching_up = async {
            for parent in self.directory.list().into_iter().filter(is_parent) {
                let record = parent.record();
                let Ok(scope) = self.scope(&record) else { continue };
                let Ok(target) = self.current_target(&parent, &record.app, &scope, Reuse::Allowed).await else {
                    continue;
                };
                let children = || target.desired().objects.iter().filter(|wanted| wanted.key.is_application());
                let is_known = |key: &ObjectKey| {
                    self.directory.get(&self.directory.name_of(key.namespace(), key.name())).is_some()
                };
                let has_caught_up =
                    |standing: Standing| !standing.synced || children().all(|child| is_known(&child.key));
                while !self.standing(&parent, &scope, &target).await.is_some_and(has_caught_up) {
                    tokio::time::sleep(GLANCE).await;
                }
            }
        };
        // A parent that is stuck must not hold up its children for good.
        tokio::time::timeout(PATIENCE, catching_up).await.unwrap_or_default();
    }
}
