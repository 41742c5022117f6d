//! A stand-in for a node and for the controllers that make Pods. The Pods get a status and a log, and run nothing.

use std::collections::HashMap;
use std::convert::Infallible;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use anyhow::Result;
use axum::body::Body;
use axum::extract::{Path, Query};
use axum_server::tls_rustls::RustlsConfig;
use futures::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};

use crate::api::{Lines, MERGE_PATCH, name_of, send, text};
use crate::authority::Authority;
use crate::background::{Task, spawn};
use crate::{Api, OUTCOME};

const WORKLOADS: [(&str, &str); 3] = [("apps/v1", "deployments"), ("apps/v1", "statefulsets"), ("batch/v1", "jobs")];
/// What a log holds when it is asked for. Following it adds a line at each pause.
const LINES: usize = 40;
const PAUSE: Duration = Duration::from_millis(500);

/// Gives each Deployment a ReplicaSet with Pods, and each StatefulSet and Job its Pods, until it is dropped.
///
/// [`OUTCOME`] steers it too: with `hold` the Pods stay Pending, and with `fail` they crash. Line N of a container's
/// log ends with `POD/CONTAINER line N`.
pub struct Pods {
    _tasks: Vec<Task>,
}

impl Pods {
    /// An empty `namespace` stands for all of them.
    pub fn start(api: &Api, namespace: &str) -> Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.set_nonblocking(true)?;
        let port = socket.local_addr()?.port();
        let node = format!("node-{port}");
        let status = json!({
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
        });
        api.create(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": node}, "status": status}))?;
        let identity = Authority::new()?.issue_for_loopback()?;
        let serve = async move {
            let tls = RustlsConfig::from_pem(identity.certificate.into(), identity.key.into()).await?;
            let logs =
                axum::Router::new().route("/containerLogs/{namespace}/{pod}/{container}", axum::routing::get(log));
            axum_server::from_tcp_rustls(socket, tls)?.serve(logs.into_make_service()).await
        };
        let mut tasks = vec![spawn(async { drop(serve.await) })?];
        for (version, plural) in WORKLOADS {
            let within = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
            let path = format!("/apis/{version}{within}/{plural}?watch=true&resourceVersion=0");
            let maker = Maker { api: api.clone(), node: node.clone() };
            tasks.push(spawn(async move {
                loop {
                    drop(maker.follow(&path).await);
                    tokio::time::sleep(PAUSE).await;
                }
            })?);
        }
        Ok(Self { _tasks: tasks })
    }
}

async fn log(
    Path((_, pod, name)): Path<(String, String, String)>,
    Query(asked): Query<HashMap<String, String>>,
) -> Body {
    let has_times = asked.contains_key("timestamps");
    let line = move |number: usize| {
        let time = if has_times { format!("{:.9} ", jiff::Timestamp::now()) } else { String::new() };
        let request = ["GET /", "GET /healthz", "POST /orders", "GET /search?q=<b>"][number % 4];
        Ok::<_, Infallible>(format!("{time}INFO {request} 200 {}ms {pod}/{name} line {number}\n", 2 + number * 7 % 23))
    };
    let tail = asked.get("tailLines").and_then(|count| count.parse().ok()).unwrap_or(LINES);
    let last = if asked.contains_key("follow") { usize::MAX } else { LINES };
    let paced = stream::iter(LINES.saturating_sub(tail) + 1..=last).then(|number| async move {
        if number > LINES {
            tokio::time::sleep(PAUSE).await;
        }
        number
    });
    Body::from_stream(paced.map(line))
}

struct Maker {
    api: Api,
    node: String,
}

fn owned_by(owner: &Value, version: &str, kind: &str, name: &str) -> Value {
    let reference = json!({
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name_of(owner),
        "uid": owner["metadata"]["uid"], "controller": true,
    });
    let metadata = json!({
        "name": name, "namespace": owner["metadata"]["namespace"], "ownerReferences": [reference],
        "labels": owner["spec"]["template"]["metadata"]["labels"],
    });
    json!({"apiVersion": version, "kind": kind, "metadata": metadata})
}

fn suffix(of: impl Hash, length: usize) -> String {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    format!("{:016x}", hasher.finish())[..length].into()
}

impl Maker {
    async fn follow(&self, path: &str) -> Result<()> {
        let mut events = Lines::new(send(self.api.request(Method::GET, path)).await?);
        // For each workload: what it last asked for, and the paths of the Pods made for that.
        let mut made = HashMap::<String, (String, Vec<String>)>::new();
        while let Some(event) = events.next().await? {
            let (workload, metadata) = (&event["object"], &event["object"]["metadata"]);
            let outcome = text(&metadata["annotations"][OUTCOME]);
            let asked = format!("{} {outcome}", workload["spec"]);
            let (before, old) = made.entry(text(&metadata["uid"]).into()).or_default();
            if event["type"] == "DELETED" || metadata["deletionTimestamp"].is_string() || *before == asked {
                continue;
            }
            // One workload's trouble, such as its namespace going, must not stop the others.
            let Ok(new) = self.make(workload, outcome).await else { continue };
            for path in old.iter().filter(|path| !new.contains(path)) {
                self.api.request(Method::DELETE, path).send().await?;
            }
            (*before, *old) = (asked, new);
        }
        Ok(())
    }

    async fn make(&self, workload: &Value, outcome: &str) -> Result<Vec<String>> {
        let (spec, namespace) = (&workload["spec"], text(&workload["metadata"]["namespace"]));
        let (replicas, mut owner) = (spec["replicas"].as_u64().unwrap_or(1), workload.clone());
        if workload["kind"] == "Deployment" {
            let name = format!("{}-{}", name_of(workload), suffix(spec["template"].to_string(), 9));
            let mut set = owned_by(workload, "apps/v1", "ReplicaSet", &name);
            set["spec"] = json!({"replicas": replicas, "selector": spec["selector"], "template": spec["template"]});
            let path = format!("/apis/apps/v1/namespaces/{namespace}/replicasets/{name}");
            owner = self.apply(&path, &set).await?;
            let ready = if matches!(outcome, "hold" | "fail") { 0 } else { replicas };
            let status = json!({
                "observedGeneration": owner["metadata"]["generation"], "replicas": replicas, "readyReplicas": ready,
                "availableReplicas": ready,
            });
            self.report(&path, status).await?;
        }
        let mut paths = Vec::new();
        for number in 0..replicas {
            let is_numbered = workload["kind"] == "StatefulSet";
            let ending =
                if is_numbered { number.to_string() } else { suffix((text(&owner["metadata"]["uid"]), number), 5) };
            let name = format!("{}-{ending}", name_of(&owner));
            let mut pod = owned_by(&owner, "v1", "Pod", &name);
            pod["spec"] = spec["template"]["spec"].clone();
            pod["spec"]["nodeName"] = self.node.as_str().into();
            // No kubelet would confirm that it has stopped.
            pod["spec"]["terminationGracePeriodSeconds"] = 0.into();
            let path = format!("/api/v1/namespaces/{namespace}/pods/{name}");
            let pod = self.apply(&path, &pod).await?;
            self.report(&path, pod_status(&pod, workload["kind"] == "Job", outcome)).await?;
            if outcome == "fail" {
                let involved =
                    json!({"kind": "Pod", "namespace": namespace, "name": name, "uid": pod["metadata"]["uid"]});
                let event = json!({
                    "apiVersion": "v1", "kind": "Event", "metadata": {"name": name}, "involvedObject": involved,
                    "type": "Warning", "reason": "BackOff", "message": "Back-off restarting failed container",
                    "count": 5,
                });
                self.apply(&format!("/api/v1/namespaces/{namespace}/events/{name}"), &event).await?;
            }
            paths.push(path);
        }
        Ok(paths)
    }

    async fn apply(&self, path: &str, object: &Value) -> Result<Value> {
        let request = self.api.request(Method::PATCH, &format!("{path}?fieldManager=testbed&force=true"));
        Ok(send(request.header("content-type", "application/apply-patch+yaml").json(object)).await?.json().await?)
    }

    async fn report(&self, path: &str, status: Value) -> Result<()> {
        let request = self.api.request(Method::PATCH, &format!("{path}/status")).header("content-type", MERGE_PATCH);
        send(request.json(&json!({"status": status}))).await.map(drop)
    }
}

fn pod_status(pod: &Value, is_job: bool, outcome: &str) -> Value {
    let (phase, state) = match (outcome, is_job) {
        ("hold", _) => ("Pending", json!({"waiting": {"reason": "ContainerCreating"}})),
        ("fail", true) => ("Failed", json!({"terminated": {"reason": "Error", "exitCode": 1}})),
        ("fail", false) => (
            "Running",
            json!({"waiting": {"reason": "CrashLoopBackOff", "message": "back-off restarting failed container"}}),
        ),
        (_, true) => ("Succeeded", json!({"terminated": {"reason": "Completed", "exitCode": 0}})),
        (_, false) => ("Running", json!({"running": {"startedAt": pod["metadata"]["creationTimestamp"]}})),
    };
    let is_ready = state["running"].is_object();
    let status = |container: &Value| {
        json!({
            "name": container["name"], "image": container["image"], "imageID": "", "ready": is_ready, "state": state,
            "restartCount": if outcome == "fail" && !is_job { 5 } else { 0 },
        })
    };
    let containers: Vec<_> = pod["spec"]["containers"].as_array().into_iter().flatten().map(status).collect();
    let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }});
    json!({"phase": phase, "conditions": [ready], "containerStatuses": containers})
}
