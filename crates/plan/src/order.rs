//! The order of kinds within a wave. Objects of one tier are written concurrently.

use tiphys_model::ObjectKey;

pub(crate) const PRUNE_TIER: u8 = 0;

pub(crate) fn tier(key: &ObjectKey) -> u8 {
    let built_in = !key.group().contains('.') || key.group().ends_with(".k8s.io");
    match if built_in { key.kind() } else { "" } {
        "Namespace" | "CustomResourceDefinition" => 1,
        "ServiceAccount"
        | "Secret"
        | "ConfigMap"
        | "Role"
        | "ClusterRole"
        | "NetworkPolicy"
        | "ResourceQuota"
        | "LimitRange"
        | "PodDisruptionBudget"
        | "PriorityClass"
        | "RuntimeClass"
        | "StorageClass"
        | "IngressClass"
        | "PersistentVolume" => 2,
        "RoleBinding" | "ClusterRoleBinding" | "Service" | "PersistentVolumeClaim" => 3,
        "Pod"
        | "ReplicationController"
        | "ReplicaSet"
        | "Deployment"
        | "StatefulSet"
        | "DaemonSet"
        | "Job"
        | "CronJob"
        | "HorizontalPodAutoscaler"
        | "Ingress" => 4,
        // Last, since they put a service that may not run yet in the path of other writes.
        "APIService" | "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => 6,
        _ => 5,
    }
}
