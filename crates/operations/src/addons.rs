//! What profiles have deployed, and where.

use tiphys_access::{Action, Caller, Resource};
use tiphys_addons::ClusterKind;
use tiphys_addons::names::{CONFIG_GROUP, summaries_path};
use tiphys_addons::status::ClusterSummary;
use tiphys_cluster::watch;
use tiphys_model::ObjectExt;

use crate::{Error, Operations, Result, store};

#[derive(Clone, Debug, Default)]
pub struct Addons {
    /// One for each profile on each cluster that the caller may see, sorted by cluster. `status.delivery` is left out.
    pub summaries: Vec<ClusterSummary>,
    /// Empty unless the caller may see every cluster.
    pub profiles: Vec<Profile>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    /// `ClusterProfile` or `Profile`.
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub failure: String,
}

/// A hub without the CRDs has no add-ons.
fn or_none<T: Default>(listed: Result<T>) -> Result<T> {
    match listed {
        Err(Error::NotFound(_)) => Ok(T::default()),
        other => other,
    }
}

impl Operations {
    /// The right to see a cluster covers its add-ons. One that no Secret registers takes the right to see them all.
    pub async fn addons(&self, caller: &Caller) -> Result<Addons> {
        let (hub, setup, mut addons) = (self.engine.hub(), self.engine.setup(), Addons::default());
        let may_see = |server: &str| caller.may(Resource::Clusters, Action::Get, server);
        let global =
            setup.clusters.iter().map(|it| &it.identity).filter(|it| it.project.is_empty() && may_see(&it.server));
        let visible: std::collections::BTreeSet<&str> = global.flat_map(|it| [&*it.name, &it.server]).collect();
        let sees_all = may_see("*");
        let take = |json: &str| {
            let Ok(mut summary) = serde_json::from_str::<ClusterSummary>(json) else { return };
            summary.status.delivery = None;
            let is_registered = summary.spec.cluster_type == ClusterKind::ArgoCd;
            if if is_registered { visible.contains(&*summary.spec.cluster_name) } else { sees_all } {
                addons.summaries.push(summary);
            }
        };
        or_none(watch::list(hub, &summaries_path(), "application/json", take).await.map_err(Error::from))?;
        addons.summaries.sort_by_cached_key(|summary| (summary.pair().cluster, summary.pair().profile));
        for plural in ["clusterprofiles", "profiles"].into_iter().filter(|_| sees_all) {
            let listed = or_none(store::list(hub, &format!("/apis/{CONFIG_GROUP}/v1beta1/{plural}")).await)?;
            addons.profiles.extend(listed.iter().map(|profile| Profile {
                kind: profile["kind"].text().into(),
                namespace: profile.namespace().into(),
                name: profile.name().into(),
                failure: profile["status"]["failureMessage"].text().into(),
            }));
        }
        Ok(addons)
    }
}
