//! A stand-in for the kubelet and the workload controllers. It writes the status that they would, and runs nothing.

use std::time::Duration;

use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};

use crate::Api;
use crate::api::{Lines, MERGE_PATCH, name_of, send, text};
use crate::background::{Task, spawn};

/// An annotation on a workload: `hold` leaves it alone, `slow` takes a moment over it, and `fail` fails a Job or a
/// Deployment's rollout.
pub const OUTCOME: &str = "testbed.tiphys.dev/outcome";

const MOMENT: Duration = Duration::from_millis(400);
const WORKLOADS: [(&str, &str); 4] = [
    ("/apis/apps/v1", "deployments"),
    ("/apis/apps/v1", "statefulsets"),
    ("/apis/apps/v1", "daemonsets"),
    ("/apis/batch/v1", "jobs"),
];

pub struct Kubelet {
    _watches: Vec<Task>,
}

impl Kubelet {
    pub(crate) fn start(api: &Api) -> Result<Self> {
        let watch = |(base, plural)| {
            let api = api.clone();
            spawn(async move {
                loop {
                    // A watch ends when it expires or the API server restarts, and a new one replays every object.
                    drop(tend(&api, base, plural).await);
                    tokio::time::sleep(Duration::from_millis(500)).await;
                }
            })
        };
        Ok(Self { _watches: WORKLOADS.into_iter().map(watch).collect::<Result<_>>()? })
    }
}

async fn tend(api: &Api, base: &str, plural: &str) -> Result<()> {
    // With no version, the server waits for its cache to catch up with etcd, and this etcd does not report progress.
    let watch = api.request(Method::GET, &format!("{base}/{plural}?watch=true&resourceVersion=0"));
    let mut events = Lines::new(send(watch).await?);
    while let Some(event) = events.next().await? {
        let object = &event["object"];
        let Some(status) = next_status(object, &jiff::Timestamp::now().to_string()) else { continue };
        let metadata = &object["metadata"];
        let path = format!("{base}/namespaces/{}/{plural}/{}/status", text(&metadata["namespace"]), name_of(object));
        let patch = json!({"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": status});
        // If the object has changed or gone meanwhile, the patch is refused and another event is on its way.
        let request = api.request(Method::PATCH, &path).header("content-type", MERGE_PATCH).body(patch.to_string());
        if metadata["annotations"][OUTCOME] == "slow" {
            tokio::spawn(async {
                tokio::time::sleep(MOMENT).await;
                request.send().await
            });
        } else {
            request.send().await?;
        }
    }
    Ok(())
}

/// The status that the workload should have, unless it has it already.
fn next_status(object: &Value, now: &str) -> Option<Value> {
    let (generation, status) = (&object["metadata"]["generation"], &object["status"]);
    let fails = match text(&object["metadata"]["annotations"][OUTCOME]) {
        "hold" => return None,
        outcome => outcome == "fail",
    };
    let replicas = object["spec"]["replicas"].as_i64().unwrap_or(1);
    let holding = |kinds: [&str; 2]| kinds.map(|kind| json!({"type": kind, "status": "True"}));
    let mut next = match text(&object["kind"]) {
        "Job" if status["startTime"].is_string() || object["spec"]["suspend"] == true => return None,
        "Job" if fails => {
            return Some(json!({"startTime": now, "failed": 1, "conditions": holding(["FailureTarget", "Failed"])}));
        }
        "Job" => {
            let conditions = holding(["SuccessCriteriaMet", "Complete"]);
            return Some(json!({"startTime": now, "completionTime": now, "succeeded": 1, "conditions": conditions}));
        }
        _ if status["observedGeneration"] == *generation => return None,
        "Deployment" if fails => json!({
            "conditions": [{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}],
        }),
        "DaemonSet" => json!({
            "desiredNumberScheduled": 1, "currentNumberScheduled": 1, "updatedNumberScheduled": 1,
            "numberReady": 1, "numberAvailable": 1,
        }),
        "Deployment" | "StatefulSet" => json!({
            "replicas": replicas, "updatedReplicas": replicas, "readyReplicas": replicas, "availableReplicas": replicas,
            "conditions": null,
        }),
        _ => return None,
    };
    next["observedGeneration"] = generation.clone();
    Some(next)
}
