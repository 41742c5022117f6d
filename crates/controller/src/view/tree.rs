//! An Application's objects and all that they own. It needs no render, so it works while the source is broken.

use std::collections::BTreeMap;

use futures::future::join_all;
use serde_json::Value;
use tiphys_cluster::{Discovery, Error};
use tiphys_model::{KindId, ObjectKey, ResourceStatus};

use super::descent::Descent;
use super::visit::Visit;
use super::{Node, Tree, Viewer};
use crate::{Problem, Record};

impl Viewer {
    pub async fn tree(&self, record: &Record) -> Result<Tree, Problem> {
        self.grow(&Visit::new(&self.engine, record)?, None).await
    }

    /// It goes no deeper than the object that is `sought`.
    pub(super) async fn grow(&self, visit: &Visit<'_>, sought: Option<&ObjectKey>) -> Result<Tree, Problem> {
        let (scope, app) = (&visit.scope, visit.app);
        let (discovery, client) = (scope.site.discovery().await?, scope.site.cluster.client().await?);
        let mut by_kind = BTreeMap::<KindId, Vec<&ResourceStatus>>::new();
        let (mut nodes, mut warnings) = (BTreeMap::<ObjectKey, Node>::new(), Vec::new());
        let root =
            app.status.resources.iter().find(|it| sought.is_some_and(|key| it.name == key.name() && it.key() == *key));
        for resource in root.map_or(&app.status.resources[..], std::slice::from_ref) {
            match scope.door.admits(&resource.key()) {
                Ok(()) => by_kind.entry(resource.kind_id()).or_default().push(resource),
                Err(_) => drop(nodes.insert(resource.key(), Node::recorded(resource))),
            }
        }

        let mut level = Vec::new();
        let lookups: Vec<_> = by_kind.iter().map(|(kind, listed)| visit.look_up(&discovery, kind, listed)).collect();
        for ((kind, listed), found) in by_kind.iter().zip(join_all(lookups).await) {
            let placeholder = if found.is_ok() { Node::missing } else { Node::recorded };
            nodes.extend(listed.iter().map(|resource| (resource.key(), placeholder(resource))));
            match found {
                Ok(objects) => level.extend(objects),
                Err(error) => warnings.push(format!("cannot list {kind}: {error}")),
            }
        }

        let home = &app.spec.destination.namespace;
        let descent = Descent { scope, client, discovery: &discovery, sweeps: &self.sweeps, home };
        while !level.is_empty() {
            // Owner references may form a cycle, and one child may have several owners.
            level.retain(|object| {
                let node = Node::of(object, scope.setup.checks.assess(object));
                nodes.insert(node.id.key(), node).is_none_or(|earlier| earlier.id.uid.is_empty())
            });
            if sought.is_some_and(|key| nodes.contains_key(key)) {
                break;
            }
            let failed;
            (level, failed) = descent.children(&level).await;
            warnings.extend(failed);
        }
        warnings.dedup();
        Ok(Tree { nodes: nodes.into_values().collect(), warnings })
    }
}

impl Visit<'_> {
    async fn look_up(
        &self,
        discovery: &Discovery,
        kind: &KindId,
        listed: &[&ResourceStatus],
    ) -> Result<Vec<Value>, Error> {
        let Some(resource) = discovery.at_any_version(kind)? else { return Ok(Vec::new()) };
        let (view, mut objects) = (self.scope.site.cluster.view(resource, &self.user).await?, Vec::new());
        for status in listed {
            objects.extend(view.get(&status.key()).await?.map(|live| live.object()));
        }
        Ok(objects)
    }
}
