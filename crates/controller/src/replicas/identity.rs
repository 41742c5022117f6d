//! Finds out which cluster an address leads to, and enters it in that cluster's Lease.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};
use tiphys_cluster::{Call, Error};
use tiphys_model::ObjectExt;

use super::lease::{self, Lease, Role, Store, Table};
use super::post::Post;
use crate::Engine;

/// A cluster may be rebuilt behind its address, and one that was out of reach may be back.
const RECHECK: Duration = Duration::from_secs(180);
const RECHECK_UNREACHABLE: Duration = Duration::from_secs(15);

fn by_address(post: &Post) -> String {
    lease::name_for(Role::Cluster, &format!("at-{}", post.token))
}

/// The name of the cluster's Lease. An error means that the cluster could not be asked.
async fn identify(engine: &Engine, post: &Post) -> Result<String, Error> {
    // A project's own Secret may lead to a server that says anything, and so could claim another's objects.
    let setup = engine.setup();
    let Some(registration) = setup.clusters_at(&post.server).find(|cluster| cluster.identity.project.is_empty()) else {
        return Ok(by_address(post));
    };
    let call = Call::get("/api/v1/namespaces/kube-system".into()).metadata_only();
    match async { registration.connect(&engine.hub).await?.json::<Value>(&call).await }.await {
        Ok(namespace) => Ok(lease::name_for(Role::Cluster, namespace["metadata"]["uid"].text())),
        Err(error) if matches!(error.code(), Some(403 | 404)) => Ok(by_address(post)),
        Err(error) => Err(error),
    }
}

/// The leader's part.
pub(super) async fn locate(engine: Arc<Engine>, post: Arc<Post>) {
    // Its Applications need a replica even so, to say what is wrong.
    let name = identify(&engine, &post).await.unwrap_or_else(|_| by_address(&post));
    *post.located.lock() = Some(name);
    engine.replica.posts.news.notify_one();
}

/// Enters the addresses that have been located in their Leases, with one write for each Lease.
pub(super) async fn enter(store: &Store, table: &Table, posts: &[Arc<Post>]) -> Vec<Result<Lease, Error>> {
    let mut arrivals = BTreeMap::<String, Vec<&String>>::new();
    for post in posts.iter().filter(|post| post.share().is_none()) {
        post.located.lock().iter().for_each(|name| arrivals.entry(name.clone()).or_default().push(&post.token));
    }
    let writes = arrivals.iter().map(async |(name, new)| {
        let stored = table.leases.get(name);
        let addresses = stored.iter().flat_map(|lease| &lease.addresses).chain(new.iter().copied());
        let content = lease::listing(json!({}), addresses);
        match stored {
            Some(lease) => store.change(lease, content).await,
            None => store.create(name, Role::Cluster, content).await,
        }
    });
    join_all(writes.collect::<Vec<_>>()).await
}

/// The holder's part. Ends once the address is known to belong elsewhere.
pub(super) async fn verify(engine: Arc<Engine>, post: Arc<Post>) {
    let is_settled = || post.share().is_some_and(|share| *share != by_address(&post));
    let mut pause = if is_settled() { RECHECK } else { RECHECK_UNREACHABLE };
    loop {
        tokio::time::sleep(pause).await;
        pause = match identify(&engine, &post).await {
            Ok(name) if post.share().is_some_and(|share| *share != name) => break,
            Err(_) if !is_settled() => RECHECK_UNREACHABLE,
            _ => RECHECK,
        };
    }
    post.is_misplaced.store(true, Ordering::SeqCst);
    engine.replica.posts.news.notify_one();
}
