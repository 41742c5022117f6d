//! What other Applications mean for this one's objects: nothing that another wants is deleted or fought over.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use jiff::SignedDuration;
use tiphys_model::{Application, ObjectKey, Time, names};
use tiphys_plan::{Comparison, Entry, Owner};
use tiphys_render::Reuse;
use tiphys_render::sources::remote;

use crate::claims::Claims;
use crate::delivery::{Delivery, Record};
use crate::destination::Scope;
use crate::problem::{Cause, Problem};
use crate::replicas::Post;
use crate::standing::Standing;
use crate::{Engine, now};

const PATIENCE: Duration = Duration::from_secs(5);
const GLANCE: Duration = Duration::from_millis(20);

/// How long the deletion of an Application waits for its repository or for an heir, which may never come.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(10);

#[derive(PartialEq)]
enum Answer {
    Given,
    CannotFetch,
    Late,
}

fn has_waited(since: Time) -> bool {
    now().0.duration_since(since.0) > LONGEST_WAIT
}

/// Whether a commit may be what deletes this Application: a set or an app of apps made it.
pub(crate) fn comes_from_git(record: &Record, scope: &Scope) -> bool {
    let metadata = &record.app.metadata;
    let key = ObjectKey::new(names::GROUP, "Application", &metadata.namespace, &metadata.name);
    let (labels, annotations) = (&metadata.labels, &metadata.annotations);
    let mark = scope.settings.tracking.read(&key, |name| Some(labels.get(name)?), |name| Some(annotations.get(name)?));
    record.owners.set().is_some() || mark.is_some()
}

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
        let mut kin_failed = false;
        if deletes {
            // A parent or a set that is stuck must not hold up the others for good.
            let sets = tokio::time::timeout(PATIENCE, self.await_sets(|url| self.reads(delivery, url)));
            kin_failed =
                tokio::join!(sets, tokio::time::timeout(PATIENCE, self.await_parents(delivery))).0.unwrap_or(true);
        }
        let mut profiles = BTreeMap::new();
        if deletes || comparison.entries.iter().any(is_foreign) {
            kin_failed |= self.settle_claims(delivery, scope).await?;
            profiles = self.wanted_by_profiles(&scope.site.post).await?;
        }
        if deletes && scope.site.is_outdated() {
            return Err(Problem::new(Cause::Cluster, "waiting to learn which Applications share this cluster"));
        }
        if deletes && kin_failed {
            self.rule_out_an_outage(delivery, scope).await?;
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
    /// two of them is seen as moved, whichever of them looks first. Tells whether any could not fetch its sources.
    async fn settle_claims(self: &Arc<Self>, delivery: &Delivery, scope: &Scope) -> Result<bool, Problem> {
        let claims = &scope.site.claims;
        let mut settled_at = claims.settled_at.lock().await;
        let changes = self.changes();
        if let Some((_, any_failed)) = settled_at.filter(|(at, _)| *at == changes) {
            return Ok(any_failed);
        }
        let mut others = self.directory.list();
        others.retain(|other| other.name != delivery.name && self.goes_to(&other.record(), &scope.site.post));
        let restating: Vec<_> = others.iter().map(|other| self.restate(other, scope)).collect();
        let answers = join_all(restating).await;
        let any_failed = answers.contains(&Answer::CannotFetch);
        let slow: Vec<_> =
            others.iter().zip(answers).filter(|(_, it)| *it == Answer::Late).map(|(other, _)| other).collect();
        if let Some(other) = slow.iter().find(|other| self.share_a_repository(delivery, other)) {
            let message = format!("waiting to learn which objects Application {} wants", other.name);
            return Err(Problem::new(Cause::Cluster, message));
        }
        *settled_at = slow.is_empty().then_some((changes, any_failed));
        Ok(any_failed)
    }

    /// Others that cannot fetch may be broken, which must hold up nobody. But while the repository that we share with
    /// them is out of reach, they may not have seen the commit that asks for this deletion.
    async fn rule_out_an_outage(&self, delivery: &Delivery, scope: &Scope) -> Result<(), Problem> {
        let record = delivery.record();

        if record
            .app
            .metadata
            .deletion_timestamp
            .is_some_and(|since| has_waited(since) || !comes_from_git(&record, scope))
        {
            return Ok(());
        }
        let access = scope.setup.keyring.access(&scope.door.project.name);
        for source in record.app.spec.all_sources() {
            if let Err(error) = self.fetch(&remote(source, &source.target_revision), &access).await
                && matches!(error.cause, tiphys_source::Cause::Unavailable(_) | tiphys_source::Cause::TimedOut)
            {
                let message = format!("waiting to learn which objects other Applications want: {error}");
                return Err(Problem::new(Cause::Cluster, message));
            }
        }
        Ok(())
    }

    /// One that cannot say keeps its last claims, or those in its status.
    async fn restate(self: &Arc<Self>, other: &Delivery, here: &Scope) -> Answer {
        let record = other.record();
        let app = &record.app;
        let scope = self.scope(&record);
        if app.metadata.deletion_timestamp.is_some() {
            return Answer::Given;
        }
        let asking = async { self.current_target(other, app, &scope?, Reuse::Allowed).await };
        let answer = match tokio::time::timeout(PATIENCE, asking).await {
            Err(_) => Answer::Late,
            Ok(Err(problem)) if problem.cause == Cause::Fetch => Answer::CannotFetch,
            Ok(_) => Answer::Given,
        };
        if other.stake.lock().site.is_none() {
            let recorded = app.status.resources.iter().filter(|resource| !resource.requires_pruning);
            here.site.claims.stake(other, None, 0, recorded.map(|resource| (resource.key(), 0)));
        }
        answer
    }

    /// An object that a cascade spares for an Application which will take it by itself. Were the cascade to end first,
    /// and the heir then to change its mind, nobody would ever delete the object.
    pub(crate) fn awaited_heir<'a>(&self, app: &Application, comparison: &'a Comparison) -> Option<&'a Entry> {
        let will_take = |heir: &String| {
            let heir = self.directory.get(heir).map(|heir| heir.record());
            heir.is_some_and(|heir| heir.app.spec.automation().is_some() || heir.app.operation.is_some())
        };
        let is_bequeathed =
            |entry: &&Entry| entry.extraneous().is_some() && entry.rival.as_ref().is_some_and(will_take);
        comparison
            .entries
            .iter()
            .find(is_bequeathed)
            .filter(|_| !app.metadata.deletion_timestamp.is_none_or(has_waited))
    }

    /// For an Application that another replica delivers. A profile of ours may be waiting for it to let go.
    pub(crate) async fn restate_if_contested(self: &Arc<Self>, other: &Delivery) {
        if Claims::is_contested(other)
            && let Ok(scope) = self.scope(&other.record())
        {
            self.restate(other, &scope).await;
        }
    }

    pub(crate) fn goes_to(&self, record: &Record, here: &Arc<Post>) -> bool {
        let post = match &record.consignment {
            Some(given) => self.post_at(&given.cluster.identity.server),
            None => self.post_of(record),
        };
        Arc::ptr_eq(&post, here) || post.share().is_some_and(|share| here.share() == Some(share))
    }

    fn reads(&self, delivery: &Delivery, url: &str) -> bool {
        delivery.record().app.spec.all_sources().iter().any(|source| self.repositories.are_same(&source.repo_url, url))
    }

    fn share_a_repository(&self, one: &Delivery, other: &Delivery) -> bool {
        other.record().app.spec.all_sources().iter().any(|source| self.reads(one, &source.repo_url))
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

        for parent in self.directory.list().into_iter().filter(is_parent) {
            let record = parent.record();
            let Ok(scope) = self.scope(&record) else { continue };
            let Ok(target) = self.current_target(&parent, &record.app, &scope, Reuse::Allowed).await else {
                continue;
            };
            let children = || target.desired().objects.iter().filter(|wanted| wanted.key.is_application());
            let is_known =
                |key: &ObjectKey| self.directory.get(&self.directory.name_of(key.namespace(), key.name())).is_some();
            let has_caught_up = |standing: Standing| !standing.synced || children().all(|child| is_known(&child.key));
            while !self.standing(&parent, &scope, &target).await.is_some_and(has_caught_up) {
                tokio::time::sleep(GLANCE).await;
            }
        }
    }
}
