//! Clusters, repositories and credential templates: the Secrets that register them.

mod cluster_config;
mod clusters;
mod probes;
mod repositories;
mod repository_fields;

use std::collections::BTreeMap;
use std::future::ready;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
pub use clusters::{Cluster, ClusterId, ClusterInfo, ClusterNames};
pub(crate) use probes::Probes;
pub use probes::{Connection, ConnectionStatus};
pub use repositories::Entry;
use serde_json::{Value, json};
use tiphys_access::Caller;
use tiphys_cluster::encode;
use tiphys_model::ObjectExt;
use tiphys_model::names::SECRET_TYPE_LABEL;

use crate::{Error, Operations, Reason, Result, store};

/// Marks a Secret that the API made, and so may delete.
const MANAGED_BY: (&str, &str) = ("managed-by", "argocd.argoproj.io");

type Data = BTreeMap<String, Vec<u8>>;

fn text(data: &Data, key: &str) -> String {
    data.get(key).map(|value| String::from_utf8_lossy(value).trim().to_owned()).unwrap_or_default()
}

fn encoded(data: &Data) -> Value {
    data.iter().map(|(key, value)| (key.clone(), BASE64_STANDARD.encode(value))).collect()
}

/// A Secret as it was authorised. If it holds anything else by the time of the write, the write fails.
struct Known<'a> {
    name: &'a str,
    data: &'a Data,
}

impl Known<'_> {
    fn check(&self, stored: &Value) -> Result<()> {
        match stored["data"] == encoded(self.data) {
            true => Ok(()),
            false => Err(Error::Conflict("it has been changed meanwhile; try again".into())),
        }
    }
}

impl Operations {
    fn secrets_path(&self) -> String {
        format!("/api/v1/namespaces/{}/secrets", encode(self.namespace()))
    }

    /// `identity` makes the name, so that two requests at once cannot register one thing twice.
    async fn create_secret(
        &self,
        kind: &str,
        identity: [&str; 2],
        data: &Data,
        dress: impl Fn(&mut Value),
    ) -> Result<Value> {
        let name = format!("{kind}-{:x}", tiphys_plan::digest(identity));
        let mut secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": encoded(data)});
        dress(&mut secret);
        secret["metadata"]["labels"][SECRET_TYPE_LABEL] = kind.into();
        secret["metadata"]["annotations"][MANAGED_BY.0] = MANAGED_BY.1.into();
        let created = store::create(self.engine.hub(), &self.secrets_path(), &secret).await;
        // The name is taken by one that has since moved to another address or project, or that was only unregistered.
        let Err(Error::Conflict(_)) = created else { return created };
        let holder = store::get(self.engine.hub(), &store::member(&self.secrets_path(), &name)?).await?;
        let is_same = ["server", "url", "project"].iter().all(|key| holder["data"][key] == secret["data"][key]);
        if is_same && holder["metadata"]["labels"][SECRET_TYPE_LABEL] == kind {
            return created;
        }
        secret["metadata"]["name"] = Value::Null;
        secret["metadata"]["generateName"] = format!("{name}-").into();
        store::create(self.engine.hub(), &self.secrets_path(), &secret).await
    }

    async fn update_secret(&self, known: Known<'_>, data: &Data, dress: impl Fn(&mut Value)) -> Result<Value> {
        let change = |mut stored: Value| {
            known.check(&stored)?;
            stored["data"] = encoded(data);
            dress(&mut stored);
            Ok(stored)
        };
        let path = store::member(&self.secrets_path(), known.name)?;
        store::edit(self.engine.hub(), &path, |stored| ready(change(stored))).await
    }

    /// A Secret that someone else made only loses the label that registers it.
    async fn remove_secret(&self, caller: &Caller, known: Known<'_>, deed: &str) -> Result<()> {
        let (hub, path) = (self.engine.hub(), store::member(&self.secrets_path(), known.name)?);
        let stored = store::get(hub, &path).await?;
        known.check(&stored)?;
        if stored.annotation(MANAGED_BY.0) == Some(MANAGED_BY.1) {
            store::delete(hub, &path, &stored).await?;
        } else {
            let unlabel = |secret: &mut Value| {
                secret["metadata"]["labels"].as_object_mut().and_then(|labels| labels.remove(SECRET_TYPE_LABEL));
            };
            self.update_secret(Known { ..known }, known.data, unlabel).await?;
        }
        self.audit(caller, &stored, Reason::ResourceDeleted, deed).await;
        Ok(())
    }
}
