//! Kubernetes' own kinds. The messages are Argo CD's, since alerts and dashboards match on them.

use serde_json::Value;
use tiphys_model::Health;
use tiphys_model::HealthStatus::{Degraded, Healthy, Progressing, Unknown};

use crate::object::Fields;
use crate::workloads;

pub(crate) fn find(group: &str, kind: &str) -> Option<fn(&Value) -> Health> {
    Some(match (group, kind) {
        ("", "PersistentVolumeClaim") => volume_claim,
        ("", "Pod") => workloads::pod,
        ("", "Service") => service,
        ("apiextensions.k8s.io", "CustomResourceDefinition") => definition,
        ("apiregistration.k8s.io", "APIService") => api_service,
        ("apps", "DaemonSet") => workloads::daemon_set,
        ("apps", "Deployment") => workloads::deployment,
        ("apps", "ReplicaSet") => workloads::replica_set,
        ("apps", "StatefulSet") => workloads::stateful_set,
        ("autoscaling", "HorizontalPodAutoscaler") => autoscaler,
        ("batch", "CronJob") => workloads::cron_job,
        ("batch", "Job") => workloads::job,
        ("extensions" | "networking.k8s.io", "Ingress") => load_balanced,
        ("policy", "PodDisruptionBudget") => disruption_budget,
        _ => return None,
    })
}

fn volume_claim(claim: &Value) -> Health {
    let status = match claim.text("status.phase") {
        "Bound" => Healthy,
        "Pending" => Progressing,
        "Lost" => Degraded,
        _ => Unknown,
    };
    Health::new(status, "")
}

fn service(service: &Value) -> Health {
    if service.text("spec.type") == "LoadBalancer" { load_balanced(service) } else { Health::new(Healthy, "") }
}

fn load_balanced(object: &Value) -> Health {
    Health::new(if object.list("status.loadBalancer.ingress").is_empty() { Progressing } else { Healthy }, "")
}

fn api_service(service: &Value) -> Health {
    let Some(available) = service.condition("Available") else {
        return Health::new(Progressing, "Waiting to be processed");
    };
    let status = if available["status"] == "True" { Healthy } else { Progressing };
    Health::new(status, format!("{}: {}", available.text("reason"), available.text("message")))
}

fn definition(definition: &Value) -> Health {
    let explained = |status, summary: &str, condition: &Value| {
        Health::new(status, format!("{summary}: {}", condition.text("message")))
    };
    if let Some(terminating) = definition.true_condition("Terminating") {
        return explained(Progressing, "CRD is terminating", terminating);
    }
    if let Some(names) = definition.condition("NamesAccepted").filter(|names| names["status"] == "False") {
        return explained(Degraded, "CRD names have not been accepted", names);
    }
    if let Some(violations) = definition.true_condition("NonStructuralSchema") {
        return explained(Degraded, "Schema violations found", violations);
    }
    match definition.condition("Established") {
        Some(established) if established["status"] == "True" => Health::new(Healthy, "CRD is healthy"),
        Some(established) if established["reason"] != "Installing" => Health::new(Degraded, "CRD is not established"),
        None if definition.list("status.conditions").is_empty() => {
            Health::new(Progressing, "Status conditions not found")
        }
        _ => Health::new(Progressing, "CRD is being installed"),
    }
}

fn disruption_budget(budget: &Value) -> Health {
    let conditions = budget.list("status.conditions");
    // A budget that allows no disruption at the moment is doing its job. Only its controller's failure is a fault.
    let failure = conditions.iter().find(|it| it["status"] == "False" && it["reason"] != "InsufficientPods");
    let Some(decisive) = failure.or(conditions.last()) else { return Health::new(Progressing, "Waiting for status") };
    let status = if failure.is_some() { Degraded } else { Healthy };
    Health::new(status, format!("PodDisruptionBudget has {}", decisive.text("reason")))
}

fn autoscaler(autoscaler: &Value) -> Health {
    if autoscaler.text("apiVersion") != "autoscaling/v1" {
        return scaling(autoscaler.list("status.conditions"));
    }
    // Version 1 has no field for conditions.
    let annotation = autoscaler.annotation("autoscaling.alpha.kubernetes.io/conditions").unwrap_or("[]");
    match serde_json::from_str::<Vec<Value>>(annotation) {
        Ok(conditions) => scaling(&conditions),
        Err(error) => Health::new(Unknown, format!("The conditions annotation is not a JSON list: {error}")),
    }
}

fn scaling(conditions: &[Value]) -> Health {
    let failure = conditions.iter().find(|condition| match (condition.text("type"), condition.text("reason")) {
        ("AbleToScale", reason) => matches!(reason, "FailedGetScale" | "FailedUpdateScale"),
        ("ScalingActive", "InvalidSelector" | "FailedComputeMetricsReplicas") => true,
        ("ScalingActive", reason) => reason.starts_with("FailedGet") && reason.ends_with("Metric"),
        _ => false,
    });
    let working = conditions
        .iter()
        .find(|it| matches!(it.text("type"), "AbleToScale" | "ScalingLimited") && it["status"] == "True");
    match (failure, working) {
        (Some(failure), _) => Health::new(Degraded, failure.text("message")),
        (None, Some(working)) => Health::new(Healthy, working.text("message")),
        (None, None) => Health::new(Progressing, "Waiting to Autoscale"),
    }
}
