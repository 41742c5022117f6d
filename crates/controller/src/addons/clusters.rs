//! Keeps a SveltosCluster's or Cluster API cluster's credentials at hand, and a SveltosCluster's status up to date.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tiphys_addons::names::CLUSTER_GROUP;
use tiphys_addons::status::SveltosClusterStatus;
use tiphys_addons::{Cluster, ClusterId, ClusterKind, Hub, Kubeconfig};
use tiphys_cluster::{Call, Client, Credentials, Error, Registration};
use tiphys_model::ObjectExt;
use tiphys_plan::ClusterIdentity;

use super::follower::{RETRY, Subject};
use super::inputs::Inputs;
use super::{path_of, write_status};
use crate::Engine;

const PROBE_INTERVAL: Duration = Duration::from_secs(60);
const DEFAULT_THRESHOLD: u64 = 3;

/// A cluster, and whether its status is ours to write.
pub(super) type Member = (Arc<Cluster>, bool);

pub(super) async fn keep_registered(engine: Arc<Engine>, subject: Arc<Subject<Member>>) {
    let (mut _watched, mut failures, mut client) = (None, 0, None);
    loop {
        let ((cluster, reports), inputs) = (subject.latest.lock().clone(), Inputs::new(&engine, &subject.follower));
        let (registration, is_new) = register(&engine, &cluster.id, kubeconfig(&cluster, &inputs).await);
        client.take_if(|_| is_new);
        if reports && cluster.id.kind == ClusterKind::Sveltos {
            let answer = probe(&engine, &registration, &mut client).await;
            failures = if answer.is_ok() { 0 } else { failures + 1 };
            let written = report(&engine, &cluster, answer, failures).await;
            written.iter().for_each(|error| tracing::warn!("cannot write the status of {}: {error}", cluster.id));
            inputs.again_in(if failures == 0 && written.is_none() { PROBE_INTERVAL } else { RETRY });
        }
        _watched = Some(inputs.clone());
        subject.follower.sleep(inputs.again()).await;
    }
}

async fn kubeconfig(cluster: &Cluster, inputs: &Inputs) -> Result<Kubeconfig, String> {
    let (wanted, key) = cluster.kubeconfig_secret()?;
    let secret = inputs.object(&wanted).await?.ok_or_else(|| format!("{wanted} not found"))?;
    Kubeconfig::from_secret(&secret, &key).map_err(|cause| format!("{wanted}: {cause}"))
}

/// The registration, and whether it has changed.
fn register(engine: &Engine, id: &ClusterId, kubeconfig: Result<Kubeconfig, String>) -> (Arc<Registration>, bool) {
    let mut all = engine.addons.registrations.lock();
    // A cluster whose Secret is unreadable is still the same cluster.
    let known = || all.get(id).map(|known| known.identity.server.clone()).unwrap_or_default();
    let server = kubeconfig.as_ref().map_or_else(|_| known(), |it| it.server.clone());
    let new = Registration {
        identity: ClusterIdentity { server, name: id.to_string(), project: String::new() },
        credentials: kubeconfig.map(|it| Credentials::Kubeconfig(it.config)),
        ..Registration::in_cluster()
    };
    if let Some(known) = all.get(id).filter(|known| ***known == new) {
        return (known.clone(), false);
    }
    let new = Arc::new(new);
    all.insert(id.clone(), new.clone());
    engine.addons.wake.notify_one();
    (new, true)
}

/// The cluster's version.
async fn probe(engine: &Engine, registration: &Registration, client: &mut Option<Client>) -> Result<String, Error> {
    let client = match client {
        Some(client) => client,
        None => client.insert(registration.connect(&engine.hub).await?),
    };
    // Anyone may read the version, so that alone would say nothing of the credentials.
    client.send(&Call::get("/api".into())).await?;
    Ok(client.json::<Value>(&Call::get("/version".into())).await?["gitVersion"].text().into())
}

async fn report(engine: &Engine, cluster: &Cluster, answer: Result<String, Error>, failures: u64) -> Option<Error> {
    let object = &cluster.object;
    let stored = SveltosClusterStatus::deserialize(&object["status"]).unwrap_or_default();
    let threshold = object["spec"]["consecutiveFailureThreshold"].as_u64().unwrap_or(DEFAULT_THRESHOLD);
    let status = match answer {
        Ok(version) => {
            SveltosClusterStatus { ready: true, version, connection_status: "Healthy".into(), ..Default::default() }
        }
        Err(error) if error.is_transient() && stored.connection_status == "Healthy" && failures < threshold => {
            return None;
        }
        Err(error) => SveltosClusterStatus {
            connection_status: "Down".into(),
            failure_message: error.to_string(),
            ..stored.clone()
        },
    };
    if status == stored {
        return None;
    }
    let path = path_of(CLUSTER_GROUP, "sveltosclusters", object.namespace(), object.name());
    let fields = ["ready", "version", "connectionStatus", "failureMessage"];
    write_status(engine, (path, object["metadata"]["uid"].text()), &fields, &status).await.err()
}
