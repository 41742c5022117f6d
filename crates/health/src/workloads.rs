//! Kubernetes' kinds that run containers.

use serde_json::Value;
use tiphys_model::Health;
use tiphys_model::HealthStatus::{Degraded, Healthy, Progressing, Suspended, Unknown};

use crate::object::Fields;

fn rolling_out(detail: &str) -> Health {
    Health::new(Progressing, format!("Waiting for rollout to finish: {detail}"))
}

fn unobserved(workload: &Value, noun: &str) -> Option<Health> {
    (workload.count("status.observedGeneration") < workload.generation())
        .then(|| rolling_out(&format!("observed {noun} generation less than desired generation")))
}

/// How far a rolling update has to go, by the counts that Deployments and their imitators keep.
pub(crate) fn replicas_behind(workload: &Value) -> Option<Health> {
    let [wanted, all, updated, available] =
        ["spec.replicas", "status.replicas", "status.updatedReplicas", "status.availableReplicas"]
            .map(|path| workload.count(path));
    let detail = if updated < wanted {
        format!("{updated} out of {wanted} new replicas have been updated...")
    } else if updated < all {
        format!("{} old replicas are pending termination...", all.saturating_sub(updated))
    } else if available < updated {
        format!("{available} of {updated} updated replicas are available...")
    } else {
        return None;
    };
    Some(rolling_out(&detail))
}

pub(crate) fn deployment(deployment: &Value) -> Health {
    if deployment.is_true("spec.paused") {
        return Health::new(Suspended, "Deployment is paused");
    }
    let overdue =
        deployment.condition("Progressing").filter(|it| it["reason"] == "ProgressDeadlineExceeded").map(|_| {
            Health::new(
                Degraded,
                format!("Deployment {:?} exceeded its progress deadline", deployment.text("metadata.name")),
            )
        });
    let trouble = unobserved(deployment, "deployment").or(overdue).or_else(|| replicas_behind(deployment));
    trouble.unwrap_or_else(|| Health::new(Healthy, ""))
}

pub(crate) fn replica_set(set: &Value) -> Health {
    let (wanted, available) = (set.count("spec.replicas"), set.count("status.availableReplicas"));
    let failure = set.true_condition("ReplicaFailure").map(|failure| Health::new(Degraded, failure.text("message")));
    let short = (available < wanted)
        .then(|| rolling_out(&format!("{available} out of {wanted} new replicas are available...")));
    unobserved(set, "replica set").or(failure).or(short).unwrap_or_else(|| Health::new(Healthy, ""))
}

pub(crate) fn daemon_set(set: &Value) -> Health {
    let [wanted, updated, available] =
        ["desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable"].map(|field| set["status"].count(field));
    let progress = format!("{updated} out of {wanted} new pods have been updated");
    let waiting = |detail: &str| {
        let name = set.text("metadata.name");
        Health::new(Progressing, format!("Waiting for daemon set {name:?} rollout to finish: {detail}..."))
    };
    unobserved(set, "daemon set").unwrap_or_else(|| match set.text("spec.updateStrategy.type") {
        "OnDelete" => Health::new(Healthy, format!("daemon set {progress}")),
        _ if updated < wanted => waiting(&progress),
        _ if available < wanted => waiting(&format!("{available} of {wanted} updated pods are available")),
        _ => Health::new(Healthy, ""),
    })
}

pub(crate) fn stateful_set(set: &Value) -> Health {
    let (status, strategy) = (&set["status"], set.at("spec.updateStrategy"));
    let [ready, updated, current] = ["readyReplicas", "updatedReplicas", "currentReplicas"].map(|it| status.count(it));
    let (wanted, revision) = (set.count("spec.replicas"), status.text("updateRevision"));
    let is_partitioned = strategy["type"] == "RollingUpdate" && strategy["rollingUpdate"].is_object();
    let due = strategy.number("rollingUpdate.partition").map_or(0, |held_back| wanted.saturating_sub(held_back));

    let (verdict, message) = if status.count("observedGeneration") < set.generation().max(1) {
        (Progressing, "Waiting for statefulset spec update to be observed...".to_owned())
    } else if ready < wanted {
        (Progressing, format!("Waiting for {} pods to be ready...", wanted.saturating_sub(ready)))
    } else if is_partitioned && updated < due {
        let progress = format!("{updated} out of {due} new pods have been updated...");
        (Progressing, format!("Waiting for partitioned roll out to finish: {progress}"))
    } else if is_partitioned {
        (Healthy, format!("partitioned roll out complete: {updated} new pods have been updated..."))
    } else if strategy["type"] == "OnDelete" {
        (Healthy, format!("statefulset has {ready} ready pods"))
    } else if revision == status.text("currentRevision") {
        (Healthy, format!("statefulset rolling update complete {current} pods at revision {revision}..."))
    } else {
        let progress = format!("{updated} pods at revision {revision}...");
        (Progressing, format!("waiting for statefulset rolling update to complete {progress}"))
    };
    Health::new(verdict, message)
}

pub(crate) fn job(job: &Value) -> Health {
    [("Failed", Degraded), ("Suspended", Suspended), ("Complete", Healthy)]
        .into_iter()
        .find_map(|(kind, status)| Some(Health::new(status, job.true_condition(kind)?.text("message"))))
        .unwrap_or_else(|| Health::new(Progressing, ""))
}

pub(crate) fn cron_job(job: &Value) -> Health {
    // Kubernetes writes times in UTC to the second, so they compare as text.
    let (scheduled, succeeded) = (job.text("status.lastScheduleTime"), job.text("status.lastSuccessfulTime"));
    let (status, message) = match (scheduled, succeeded) {
        _ if job.is_true("spec.suspend") => (Healthy, "CronJob is Suspended"),
        ("", _) => (Healthy, "CronJob has not been scheduled yet"),
        _ if !job.list("status.active").is_empty() => {
            (Healthy, "The job is running. Its last execution may not have been successful")
        }
        (_, "") => (Healthy, "The CronJob never completed successfully. It may not be healthy"),
        _ if succeeded < scheduled => (Degraded, "CronJob has not completed its last execution successfully"),
        _ => (Healthy, "CronJob has completed its last execution successfully"),
    };
    Health::new(status, message)
}

pub(crate) fn pod(pod: &Value) -> Health {
    let containers = pod.list("status.containerStatuses");
    let keeps_running = is_meant_to_keep_running(pod);
    let stuck: Vec<_> = containers.iter().filter_map(stuck_message).collect();
    // A Pod that runs to completion may get past a failed pull, and calling it degraded would fail its hook early.
    if keeps_running && !stuck.is_empty() {
        return Health::new(Degraded, stuck.join(", "));
    }
    let message = pod.text("status.message");
    let has_crashed = containers.iter().any(|container| container.at("lastState.terminated").is_object());
    let status = match pod.text("status.phase") {
        "Failed" if message.is_empty() => {
            let cause = pod.list("status.initContainerStatuses").iter().chain(containers).find_map(exit_message);
            return Health::new(Degraded, cause.unwrap_or_default());
        }
        "Failed" => Degraded,
        "Succeeded" => Healthy,
        "Running" if keeps_running && pod.true_condition("Ready").is_some() => Healthy,
        "Running" if keeps_running && has_crashed => Degraded,
        "Running" | "Pending" => Progressing,
        _ => Unknown,
    };
    Health::new(status, message)
}

fn is_meant_to_keep_running(pod: &Value) -> bool {
    let is_hook = pod.annotation("argocd.argoproj.io/hook").is_some_and(|phases| phases != "Skip")
        || pod.annotation("helm.sh/hook").is_some();
    let ignores_policy = pod.annotation("argocd.argoproj.io/ignore-restart-policy") == Some("true") && !is_hook;
    ignores_policy || !matches!(pod.text("spec.restartPolicy"), "Never" | "OnFailure")
}

fn stuck_message(container: &Value) -> Option<&str> {
    let reason = container.text("state.waiting.reason");
    let is_failure = reason.starts_with("Err") || reason.ends_with("Error") || reason.ends_with("BackOff");
    is_failure.then(|| container.text("state.waiting.message"))
}

fn exit_message(container: &Value) -> Option<String> {
    let end = container.at("state.terminated");
    match (end.text("message"), end.text("reason"), end.count("exitCode")) {
        ("", reason @ "OOMKilled", _) => Some(reason.to_owned()),
        ("", _, 0) => None,
        ("", _, code) => Some(format!("container {:?} failed with exit code {code}", container.text("name"))),
        (message, ..) => Some(message.to_owned()),
    }
}
