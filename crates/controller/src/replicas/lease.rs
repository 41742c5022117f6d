//! Our Leases as they are stored.
//!
//! A replica renews one Lease, its own. The others are shares of the work: a cluster, or the leader's part. A share
//! names its holder's Lease by UID and is held for as long as that exists, so it needs no renewing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use http::Method;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tiphys_cluster::watch::ordinal;
use tiphys_cluster::{Call, Client, Error, encode};
use tiphys_model::ObjectExt;

const ROLE: &str = "tiphys.dev/lease";
const TERM: &str = "tiphys.dev/holder-uid";
const ADDRESSES: &str = "tiphys.dev/addresses";
pub(super) const PROCESS: &str = "tiphys.dev/process";
pub(super) const WEBHOOKS: &str = "tiphys.dev/webhooks";

pub(super) const LEADER: &str = "tiphys-leader";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Replica,
    Leader,
    Cluster,
}

impl Role {
    fn label(self) -> &'static str {
        match self {
            Self::Replica => "replica",
            Self::Leader => "leader",
            Self::Cluster => "cluster",
        }
    }
}

#[derive(Clone, PartialEq)]
pub(super) struct Lease {
    pub name: String,
    pub uid: String,
    pub version: u64,
    pub role: Role,
    pub holder: String,
    pub duration: Duration,
    /// Of a share: the UID of its holder's own Lease.
    pub term: String,
    /// Of a cluster: the [`token`] of each address that leads to it.
    pub addresses: BTreeSet<String>,
    /// Of a replica: which start of the program holds it.
    pub process: String,
    pub webhooks: String,
}

impl Lease {
    pub fn read(object: Value) -> Option<Self> {
        let (metadata, spec) = (&object["metadata"], &object["spec"]);
        let note = |name| object.annotation(name).unwrap_or_default().to_owned();
        let roles = [Role::Replica, Role::Leader, Role::Cluster];
        Some(Self {
            name: object.name().into(),
            uid: metadata["uid"].text().into(),
            version: ordinal(metadata["resourceVersion"].text()),
            role: roles.into_iter().find(|role| metadata["labels"][ROLE] == role.label())?,
            holder: spec["holderIdentity"].text().into(),
            duration: Duration::from_secs(spec["leaseDurationSeconds"].as_u64().unwrap_or_default()),
            term: note(TERM),
            addresses: note(ADDRESSES).split_terminator(',').map(String::from).collect(),
            process: note(PROCESS),
            webhooks: note(WEBHOOKS),
        })
    }
}

/// All of our Leases, at one moment.
#[derive(Clone, Default)]
pub(super) struct Table {
    pub leases: BTreeMap<String, Arc<Lease>>,
    /// It shows every change up to this resource version.
    pub position: u64,
}

impl Table {
    pub fn all(&self, role: Role) -> impl Iterator<Item = &Lease> {
        self.leases.values().map(Arc::as_ref).filter(move |lease| lease.role == role)
    }

    /// Each address with the cluster's Lease. Should two list it, the first counts.
    pub fn places(&self) -> BTreeMap<&str, &Lease> {
        let mut places = BTreeMap::new();
        for lease in self.all(Role::Cluster) {
            lease.addresses.iter().for_each(|address| _ = places.entry(address.as_str()).or_insert(lease));
        }
        places
    }
}

/// Stands for any text in a name or a label, and does not give it away.
pub(super) fn token(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..12])
}

/// Reads well where `text` is a host name or a UID.
pub(super) fn name_for(role: Role, text: &str) -> String {
    let is_plain = text.len() <= 63
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        && text.ends_with(|last| last != '-');
    format!("tiphys-{}-{}", role.label(), if is_plain { text.into() } else { token(text) })
}

pub(super) fn micro_time() -> String {
    format!("{:.6}", jiff::Timestamp::now())
}

/// The change that gives a share to the replica with this name and Lease UID, or to nobody.
pub(super) fn holding(holder: Option<(&str, &str)>) -> Value {
    json!({
        "metadata": {"annotations": {TERM: holder.map(|(_, term)| term)}},
        "spec": {"holderIdentity": holder.map(|(name, _)| name), "acquireTime": holder.map(|_| micro_time())},
    })
}

pub(super) fn listing<'a>(mut change: Value, addresses: impl IntoIterator<Item = &'a String>) -> Value {
    change["metadata"]["annotations"][ADDRESSES] = Vec::from_iter(addresses.into_iter().cloned()).join(",").into();
    change
}

/// The Leases of the control namespace, in a queue of their own, so that no rollout delays a renewal.
/// Each change holds only for the version that was read.
#[derive(Clone)]
pub(super) struct Store {
    pub client: Client,
    collection: String,
}

impl Store {
    pub fn new(hub: &Client, namespace: &str) -> Self {
        let collection = format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases", encode(namespace));
        Self { client: hub.apart(), collection }
    }

    pub fn ours(&self) -> String {
        format!("{}?labelSelector={}", self.collection, encode(ROLE))
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{}", self.collection, encode(name))
    }

    async fn send(&self, call: Call) -> Result<Lease, Error> {
        let object: Value = self.client.json(&call.once()).await?;
        let foreign = Error::Refused(format!("Lease {} lacks the label {ROLE}; delete it", object.name()));
        Lease::read(object).ok_or(foreign)
    }

    pub async fn get(&self, name: &str) -> Result<Option<Lease>, Error> {
        match self.send(Call::get(self.path(name))).await {
            Err(error) if error.is_not_found() => Ok(None),
            other => other.map(Some),
        }
    }

    pub async fn create(&self, name: &str, role: Role, mut content: Value) -> Result<Lease, Error> {
        content["metadata"]["name"] = name.into();
        content["metadata"]["labels"] = json!({ROLE: role.label()});
        self.send(Call::with_body(Method::POST, self.collection.clone(), &content)).await
    }

    pub async fn change(&self, lease: &Lease, mut patch: Value) -> Result<Lease, Error> {
        patch["metadata"]["resourceVersion"] = lease.version.to_string().into();
        self.send(Call::merge_patch(self.path(&lease.name), &patch)).await
    }

    pub async fn delete(&self, lease: &Lease) -> Result<(), Error> {
        let options = json!({"preconditions": {"uid": lease.uid, "resourceVersion": lease.version.to_string()}});
        self.client.send(&Call::with_body(Method::DELETE, self.path(&lease.name), &options)).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_replica_name_makes_a_lease_name() {
        assert_eq!(name_for(Role::Replica, "tiphys-7d9f-x2"), "tiphys-replica-tiphys-7d9f-x2");
        for odd in ["Desk.example.com", "", "ends-", "é/../x", &"long".repeat(100)] {
            assert_eq!(name_for(Role::Replica, odd), format!("tiphys-replica-{}", token(odd)));
        }
    }

    /// It is stored in Leases and ClusterSummaries.
    #[test]
    fn a_token_is_the_start_of_a_sha256() {
        assert_eq!(token("abc"), "ba7816bf8f01cfea414140de");
    }
}
