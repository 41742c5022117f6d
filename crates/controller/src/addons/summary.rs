//! A ClusterSummary: where a profile's delivery to one cluster keeps its inventory and tells how it is doing.

use std::collections::BTreeSet;

use http::Method;
use serde_json::json;
use tiphys_addons::names::{CONFIG_GROUP, SUMMARY_LABEL, summaries_path};
use tiphys_addons::status::{ClusterSummary, SummarySpec, SummaryStatus};
use tiphys_addons::{PairId, delivery};
use tiphys_cluster::{Call, Client, Error, encode, watch};
use tiphys_model::Application;
use tiphys_model::names::FIELD_MANAGER;

const ADDRESS_LABEL: &str = "tiphys.dev/address";

pub(super) struct Summary {
    pub status: SummaryStatus,
    /// As the delivery last reported it.
    pub app: Application,
    /// Stands for its cluster's server, once that is known.
    pub address: String,
    stored: Option<(SummaryStatus, String)>,
}

pub(super) async fn list(hub: &Client) -> Result<Vec<ClusterSummary>, Error> {
    list_path(hub, &summaries_path()).await
}

/// Those of the clusters at these addresses.
pub(super) async fn list_at(hub: &Client, addresses: BTreeSet<String>) -> Result<Vec<ClusterSummary>, Error> {
    let selector = format!(",{ADDRESS_LABEL} in ({})", Vec::from_iter(addresses).join(","));
    list_path(hub, &format!("{}{}", summaries_path(), encode(&selector))).await
}

async fn list_path(hub: &Client, path: &str) -> Result<Vec<ClusterSummary>, Error> {
    let mut all = Vec::new();
    watch::list(hub, path, "application/json", |json| all.extend(serde_json::from_str(json).ok())).await?;
    Ok(all)
}

impl Summary {
    pub fn new(pair: &PairId, stored: Option<ClusterSummary>) -> Self {
        let stored = stored.map(|mut it| (it.status, it.metadata.labels.remove(ADDRESS_LABEL).unwrap_or_default()));
        let (status, address) = stored.clone().unwrap_or_default();
        Self { app: delivery::restore(pair, status.delivery.as_ref()), status, address, stored }
    }

    /// Writes, unless nothing has changed.
    pub async fn save(&mut self, hub: &Client, pair: &PairId) -> Result<(), Error> {
        if self.stored.as_ref().is_some_and(|(status, address)| *status == self.status && *address == self.address) {
            return Ok(());
        }
        let spec = SummarySpec {
            profile_kind: pair.profile.kind().into(),
            profile_name: pair.profile.name.clone(),
            cluster_type: pair.cluster.kind,
            cluster_namespace: pair.cluster.namespace.clone(),
            cluster_name: pair.cluster.name.clone(),
        };
        let object = json!({
            "apiVersion": format!("{CONFIG_GROUP}/v1beta1"), "kind": "ClusterSummary",
            "metadata": {"name": pair.summary_name(), "labels": {SUMMARY_LABEL: "true", ADDRESS_LABEL: self.address}},
            "spec": spec, "status": self.status,
        });
        let path = format!("{}?fieldManager={FIELD_MANAGER}&force=true", path(pair));
        // Sveltos's own CRD refuses our fields, so no inventory is ever lost in silence.
        let explain = |error: Error| match error {
            Error::Api { code: 404 | 422, message } => {
                Error::Refused(format!("cannot store the ClusterSummary: {message}; install the CRDs of `tiphys crds`"))
            }
            other => other,
        };
        hub.send(&Call::patch(path, "application/apply-patch+yaml", &object).metadata_only()).await.map_err(explain)?;
        self.stored = Some((self.status.clone(), self.address.clone()));
        Ok(())
    }

    pub async fn delete(&mut self, hub: &Client, pair: &PairId) -> Result<(), Error> {
        match hub.send(&Call::with_body(Method::DELETE, path(pair), &json!({}))).await {
            Err(error) if !error.is_not_found() => return Err(error),
            _ => *self = Self::new(pair, None),
        }
        Ok(())
    }
}

fn path(pair: &PairId) -> String {
    super::path_of(CONFIG_GROUP, "clustersummaries", &pair.cluster.namespace, &pair.summary_name())
}
