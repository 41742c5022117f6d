//! Which objects each Application had before. Their kinds are where the engine looks for what to prune.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use futures::future::join_all;
use serde::Deserialize;
use tiphys_cluster::{Cluster, Resource};
use tiphys_controller::{applications_path, instance_name};
use tiphys_model::{ObjectExt, ObjectKey, ResourceStatus};
use tiphys_plan::{Mark, Settings};

use super::Hub;
use crate::fleet::{Finding, Fleet, Level, Site};

pub(super) struct Inventory {
    /// By Application.
    pub resources: BTreeMap<String, Vec<ResourceStatus>>,
    pub hub_has_our_kinds: bool,
    pub findings: Vec<Finding>,
}

/// From the status of the hub's Application of the same name. Where there is none, the cluster is searched for marks.
pub(super) async fn take(hub: &Hub, fleet: &Fleet, settings: &Settings) -> anyhow::Result<Inventory> {
    let mut inventory = Inventory { resources: BTreeMap::new(), hub_has_our_kinds: false, findings: Vec::new() };
    let namespaces: BTreeSet<&String> =
        fleet.members.values().filter(|it| !it.is_addon()).map(|member| &member.app().metadata.namespace).collect();
    for namespace in namespaces {
        let stored = hub.list(&applications_path(namespace), "Application").await?;
        inventory.hub_has_our_kinds |= stored.is_some();
        for app in stored.iter().flatten() {
            let name = instance_name(&fleet.control_namespace, namespace, app.name());
            let resources = Vec::deserialize(&app["status"]["resources"]).ok().filter(|all| !all.is_empty());
            inventory.resources.extend(resources.map(|resources| (name, resources)));
        }
    }

    let unrecorded = fleet
        .members
        .iter()
        .filter(|(name, it)| it.desired.is_some() && !it.is_addon() && !inventory.resources.contains_key(&***name));
    let mut by_cluster = BTreeMap::<_, (&Site, BTreeSet<&str>)>::new();
    for (name, member) in unrecorded {
        by_cluster.entry(&member.site.identity).or_insert((&member.site, BTreeSet::new())).1.insert(name);
    }
    let searches: Vec<_> = by_cluster.values().map(|(site, names)| search(hub, site, names, settings)).collect();
    for (found, unsearched) in join_all(searches).await {
        found.into_iter().for_each(|(name, resource)| inventory.resources.entry(name).or_default().push(resource));
        inventory.findings.extend(unsearched);
    }
    Ok(inventory)
}

type Found = Vec<(String, ResourceStatus)>;

async fn search(hub: &Hub, site: &Site, names: &BTreeSet<&str>, settings: &Settings) -> (Found, Option<Finding>) {
    let unknown = |why: String| {
        Some(Finding::general(Level::Unknown, format!("what there is to prune on {}: {why}", site.label())))
    };
    let Some(registration) = &site.registration else { return Default::default() };
    if settings.tracking.needs_inventory() {
        return (Vec::new(), unknown("under label tracking, only an Application's status on the hub can say".into()));
    }
    let cluster = hub.connect(registration, settings.tracking.clone());
    let discovery = match cluster.discovery(Instant::now()).await {
        Ok(discovery) => discovery,
        Err(error) => return (Vec::new(), unknown(error.to_string())),
    };
    let is_searched =
        |it: &&Arc<Resource>| it.watchable && !settings.excludes(&it.kind.group, &it.kind.kind, &site.identity.server);
    let kinds: Vec<_> = discovery.preferred().filter(is_searched).collect();
    let lists = join_all(kinds.iter().map(|resource| marked(&cluster, resource, names)).collect::<Vec<_>>()).await;
    let failed = kinds.iter().zip(&lists).filter(|(_, list)| list.is_none()).map(|(it, _)| it.kind.kind.clone());
    let failed =
        Some(tiphys_plan::report::first_few(&failed.collect::<Vec<_>>(), ", ")).filter(|kinds| !kinds.is_empty());
    (lists.into_iter().flatten().flatten().collect(), failed.and_then(|kinds| unknown(format!("cannot list {kinds}"))))
}

/// The objects of one kind whose mark names themselves and one of these Applications.
async fn marked(cluster: &Cluster, resource: &Resource, names: &BTreeSet<&str>) -> Option<Found> {
    let mut found = Found::new();
    for namespace in cluster.registration.namespaces_for(resource) {
        let visit = |key: ObjectKey, mark: Option<Mark>, _| {
            let status = || ResourceStatus {
                group: key.group().into(),
                version: resource.kind.version.clone(),
                kind: key.kind().into(),
                namespace: key.namespace().into(),
                name: key.name().into(),
                ..ResourceStatus::default()
            };
            found.extend(
                mark.filter(|mark| names.contains(mark.application.as_str())).map(|mark| (mark.application, status())),
            );
        };
        cluster.survey(resource, &namespace, visit).await.ok()?;
    }
    Some(found)
}
