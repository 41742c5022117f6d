//! The order of the output.

use std::cmp::Reverse;

use crate::error::{Result, refuse};
use crate::id::{Gvk, or};
use crate::object::Object;
use crate::settings::{KindOrder, SortOptions};

const FIRST: [&str; 22] = [
    "Namespace",
    "ResourceQuota",
    "StorageClass",
    "CustomResourceDefinition",
    "ServiceAccount",
    "PodSecurityPolicy",
    "Role",
    "ClusterRole",
    "RoleBinding",
    "ClusterRoleBinding",
    "ConfigMap",
    "Secret",
    "Endpoints",
    "Service",
    "LimitRange",
    "PriorityClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Deployment",
    "StatefulSet",
    "CronJob",
    "PodDisruptionBudget",
];
const LAST: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

/// A kind's place in the usual order.
pub(crate) fn rank(gvk: &Gvk) -> (usize, String) {
    (position(&gvk.kind, &FIRST, &LAST), gvk.sort_text())
}

fn position(kind: &str, first: &[impl AsRef<str>], last: &[impl AsRef<str>]) -> usize {
    let late = last.iter().rposition(|listed| listed.as_ref() == kind).map(|at| first.len() + 1 + at);
    late.or_else(|| first.iter().rposition(|listed| listed.as_ref() == kind)).unwrap_or(first.len())
}

pub(crate) fn sort(objects: &mut [Object], options: &SortOptions) -> Result<()> {
    match (options.order.as_str(), &options.legacy_sort_options) {
        ("fifo", None) => {}
        ("fifo", Some(_)) => refuse!("sortOptions.legacySortOptions needs order: legacy"),
        ("legacy", kinds) => objects.sort_by_cached_key(|object| {
            let gvk = &object.id.gvk;
            let position = match kinds {
                Some(KindOrder { order_first, order_last }) => position(&gvk.kind, order_first, order_last),
                None => position(&gvk.kind, &FIRST, &LAST),
            };
            // Kubernetes' own Namespace goes before any other group's.
            let is_namespace = gvk.kind == "Namespace" && gvk.group.is_empty();
            let name = [or(object.namespace(), "~X"), or(&object.id.name, "~N")].join("|");
            (position, Reverse(is_namespace && position == 0), gvk.sort_text(), name)
        }),
        _ => refuse!("sortOptions.order must be fifo or legacy"),
    }
    Ok(())
}
