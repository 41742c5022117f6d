//! The pages about many Applications at once.

use std::sync::Arc;

use tiphys_access::Action;
use tiphys_model::ApplicationSet;
use tiphys_operations::{ClusterNames, ConnectionStatus, Error, Filter, Record, Result, SetFilter, StoredSet};
use tiphys_ui::{Member, Page, Query};
use tokio::sync::Semaphore;

use super::Visit;

/// However many people look at a large fleet, they take no more cores than this from its delivery.
static SURVEYS: Semaphore = Semaphore::const_new(2);

pub fn member<'a>(record: &'a Record, clusters: &'a ClusterNames) -> Member<'a> {
    Member { app: &record.app, cluster: clusters.of(&record.app.spec.destination), set: record.owners.set() }
}

/// Makes a page of all the Applications that the caller may see, away from the threads that deliver.
async fn survey(visit: &Visit, draw: impl FnOnce(Vec<Member>, &Query) -> Page + Send + 'static) -> Result<Page> {
    let (turn, visit) = (SURVEYS.acquire().await, visit.clone());
    let drawn = tokio::task::spawn_blocking(move || {
        let (_turn, clusters) = (turn, visit.operations.cluster_names());
        let records = visit.operations.applications(&visit.caller, &Filter::default())?;
        Ok(draw(records.iter().map(|record| member(record, &clusters)).collect(), &visit.query))
    });
    drawn.await.map_err(|fault| Error::Unavailable(fault.to_string()))?
}

fn plain(sets: &[Arc<StoredSet>]) -> Vec<&ApplicationSet> {
    sets.iter().map(|stored| &stored.set).collect()
}

pub async fn applications(visit: &Visit) -> Result<Page> {
    let sets = visit.operations.sets(&visit.caller, &SetFilter::default())?;
    survey(visit, move |members, query| tiphys_ui::fleet::page(&members, &plain(&sets), query)).await
}

pub async fn sets(visit: &Visit) -> Result<Page> {
    let sets = visit.operations.sets(&visit.caller, &SetFilter::default())?;
    survey(visit, move |members, query| tiphys_ui::sets::all(&plain(&sets), &members, query)).await
}

pub async fn set(visit: &Visit) -> Result<Page> {
    let Visit { operations, caller, name, .. } = visit;
    let (stored, held) = (operations.set(caller, name)?, operations.held_deletions(caller, name)?);
    let may_approve = operations.may_on_set(caller, &stored.set, Action::Update);
    let draw = move |mut members: Vec<Member>, query: &Query| {
        let own = &stored.set.metadata;
        members.retain(|it| it.set == Some(&own.name) && it.app.metadata.namespace == own.namespace);
        let held = held.as_ref().filter(|held| !held.applications.is_empty()).map(|held| tiphys_ui::sets::Held {
            applications: &held.applications,
            token: may_approve.then_some(held.token.as_str()),
        });
        tiphys_ui::sets::one(&stored.set, &members, held, query)
    };
    survey(visit, draw).await
}

pub async fn clusters(visit: &Visit) -> Result<Page> {
    let shown = |it: tiphys_operations::Cluster| tiphys_ui::clusters::Cluster {
        connection: match it.connection_state.status {
            ConnectionStatus::Successful => Some(Ok(())),
            ConnectionStatus::Failed => Some(Err(it.connection_state.message)),
            ConnectionStatus::Unknown => None,
        },
        version: it.connection_state.version,
        name: it.name,
        server: it.server,
        labels: it.labels,
    };
    let clusters: Vec<_> = visit.operations.clusters(&visit.caller, None).await.into_iter().map(shown).collect();
    survey(visit, move |members, query| tiphys_ui::clusters::page(&clusters, &members, query)).await
}

pub async fn addons(visit: &Visit) -> Result<Page> {
    let addons = visit.operations.addons(&visit.caller).await?;
    let failed = addons.profiles.iter().filter(|profile| !profile.failure.is_empty());
    let failures: Vec<_> = failed.map(|profile| (profile.name.as_str(), profile.failure.as_str())).collect();
    Ok(tiphys_ui::addons::page(&addons.summaries, &failures, visit.operations.namespace(), &visit.query))
}
