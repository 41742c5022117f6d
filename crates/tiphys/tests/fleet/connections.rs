//! How the client treats an API server that pushes back, and one that is not there.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use futures::future::join_all;
use serde_json::json;
use tiphys_cluster::{Call, Client, Discovery, Error, ExecPolicy, Registration};
use tokio::net::{TcpListener, TcpStream};

use crate::case::edge;

async fn client_for(server: &str, config: serde_json::Value) -> Client {
    let data = [("server", server.into()), ("config", config.to_string())];
    let data = data.map(|(key, value): (_, String)| (key.to_owned(), value.into_bytes())).into();
    let hub = Client::new(kube::Config::new(server.parse().unwrap()));
    Registration::from_secret("test", &data, &ExecPolicy::default()).connect(&hub).await.unwrap()
}

/// Gives `user` three requests at a time, and 429 for any more.
fn ration(user: &str) {
    let (api_version, metadata) = ("flowcontrol.apiserver.k8s.io/v1", json!({"name": user}));
    let limited =
        json!({"nominalConcurrencyShares": 1, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}});
    let rule = json!({
        "subjects": [{"kind": "User", "user": {"name": user}}], "nonResourceRules": [{"verbs": ["*"], "nonResourceURLs": ["*"]}],
    });
    for (kind, spec) in [
        ("PriorityLevelConfiguration", json!({"type": "Limited", "limited": limited})),
        ("FlowSchema", json!({"priorityLevelConfiguration": metadata, "matchingPrecedence": 100, "rules": [rule]})),
    ] {
        edge()
            .api
            .apply(&json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}))
            .unwrap();
    }
}

fn refusals_of(user: &str) -> usize {
    let metrics = edge().api.read_text("/metrics").unwrap();
    let ours = |line: &&str| line.starts_with("apiserver_flowcontrol_rejected_requests_total") && line.contains(user);
    metrics.lines().filter(ours).map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap()).sum()
}

#[tokio::test]
async fn a_client_that_gets_429_waits_narrows_and_loses_no_request() {
    const USER: &str = "rationed";
    ration(USER);
    let identity = edge().client_certificate(USER, "readers").unwrap();
    let connect = || {
        let [certificate, key] = [&identity.certificate, &identity.key]
            .map(|pem| base64::Engine::encode(&base64::prelude::BASE64_STANDARD, pem));
        let tls = json!({"caData": edge().ca_base64(), "certData": certificate, "keyData": key});
        client_for(&edge().url, json!({"tlsClientConfig": tls}))
    };
    // Anyone may read it, and it is long enough for requests to overlap.
    let call = Call::get("/openapi/v3/apis/batch/v1".into());
    let (once, start) = (call.clone().once(), Instant::now());
    while refusals_of(USER) == 0 {
        assert!(start.elapsed() < Duration::from_secs(120), "the API server refused nothing");
        let client = connect().await;
        join_all((0..16).map(|_| client.send(&once))).await;
    }

    let (client, before, start) = (connect().await, refusals_of(USER), Instant::now());
    let replies = join_all((0..120).map(|_| async { client.send(&call).await.map(drop) })).await;
    assert_eq!(replies, vec![Ok(()); 120]);
    let refused = refusals_of(USER) - before;
    assert!((1..60).contains(&refused), "{refused} were refused");
    assert!(start.elapsed() >= Duration::from_secs(1), "Retry-After is at least a second");
}

/// An address that counts its connections, and passes each on to `server` or else closes it.
async fn counted(server: Option<String>) -> (String, Arc<AtomicUsize>) {
    let (listener, count) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::<AtomicUsize>::default());
    let (url, counter) = (format!("https://{}", listener.local_addr().unwrap()), count.clone());
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            counter.fetch_add(1, SeqCst);
            let Some(server) = &server else { continue };
            let mut server = TcpStream::connect(server.trim_start_matches("https://")).await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
        }
    });
    (url, count)
}

async fn administrator_at(url: &str) -> Client {
    client_for(url, json!({"bearerToken": edge().token, "tlsClientConfig": {"caData": edge().ca_base64()}})).await
}

#[tokio::test]
async fn all_that_wait_for_an_unreachable_cluster_share_one_attempt() {
    let ((url, connections), call) = (counted(None).await, Call::get("/version".into()));
    let client = administrator_at(&url).await;
    for round in 1..=2 {
        let replies = join_all((0..100).map(|_| client.send(&call))).await;
        assert!(replies.iter().all(|reply| matches!(reply, Err(Error::Unreachable { .. }))));
        assert_eq!(connections.load(SeqCst), round);
    }
}

#[tokio::test]
async fn a_quiet_cluster_has_one_connection_and_shares_its_kinds_with_its_like() {
    let (url, connections) = counted(Some(edge().url.clone())).await;
    let client = administrator_at(&url).await;
    let mut listed = Vec::new();
    let watches = ["configmaps", "secrets", "services"].map(|plural| {
        let (sender, receiver) = tokio::sync::watch::channel(false);
        listed.push(receiver);
        let sink = move |event: tiphys_cluster::watch::Event| {
            sender.send_modify(|is_listed| *is_listed |= matches!(event, tiphys_cluster::watch::Event::Listed(_)));
        };
        tokio::spawn(tiphys_cluster::watch::follow(
            client.clone(),
            format!("/api/v1/namespaces/default/{plural}"),
            sink,
        ))
    });
    for mut receiver in listed {
        receiver.wait_for(|is_listed| *is_listed).await.unwrap();
    }
    administrator_at(&url).await.send(&Call::get("/version".into())).await.unwrap();
    assert_eq!(connections.load(SeqCst), 1);
    watches.iter().for_each(|watch| watch.abort());

    let (other, kind) = (administrator_at(&edge().url).await, tiphys_model::KindId::new("v1", "ConfigMap"));
    let [here, there] = [Discovery::fetch(&client).await.unwrap(), Discovery::fetch(&other).await.unwrap()];
    assert!(Arc::ptr_eq(here.get(&kind).unwrap(), there.get(&kind).unwrap()));
}
