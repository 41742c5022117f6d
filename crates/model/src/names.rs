//! The names that Tiphys shares with Argo CD, and its own.

pub const GROUP: &str = "argoproj.io";
pub const API_VERSION: &str = "argoproj.io/v1alpha1";
pub const FIELD_MANAGER: &str = "argocd-controller";
/// Of what people change through the API. `ignoreDifferences` rules may name it.
pub const API_FIELD_MANAGER: &str = "argocd-server";
pub const IN_CLUSTER_SERVER: &str = "https://kubernetes.default.svc";
pub const IN_CLUSTER_NAME: &str = "in-cluster";

pub mod annotation {
    pub const COMPARE_OPTIONS: &str = "argocd.argoproj.io/compare-options";
    pub const DELETION_APPROVED: &str = "argocd.argoproj.io/deletion-approved";
    pub const HOOK: &str = "argocd.argoproj.io/hook";
    pub const HOOK_DELETE_POLICY: &str = "argocd.argoproj.io/hook-delete-policy";
    pub const IGNORE_HEALTH: &str = "argocd.argoproj.io/ignore-healthcheck";
    pub const INSTALLATION_ID: &str = "argocd.argoproj.io/installation-id";
    pub const MIGRATION_MANAGER: &str = "argocd.argoproj.io/client-side-apply-migration-manager";
    pub const REFRESH: &str = "argocd.argoproj.io/refresh";
    pub const SKIP_RECONCILE: &str = "argocd.argoproj.io/skip-reconcile";
    pub const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
    pub const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";
    pub const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";

    pub const HELM_HOOK: &str = "helm.sh/hook";
    pub const HELM_HOOK_DELETE_POLICY: &str = "helm.sh/hook-delete-policy";
    pub const HELM_HOOK_WEIGHT: &str = "helm.sh/hook-weight";
    pub const HELM_RESOURCE_POLICY: &str = "helm.sh/resource-policy";
    pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

    /// A digest of what an object's checksums cover besides random values, and then the checksums' JSON pointers.
    pub const CHECKSUM_INPUTS: &str = "tiphys.dev/checksum-inputs";
    pub const DEPENDS_ON: &str = "tiphys.dev/depends-on";
    /// On a hook: the attempt that created it, so that a restart recognises it.
    pub const HOOK_RUN: &str = "tiphys.dev/hook-run";
    /// `"true"` lets random and time-based values change at each render.
    pub const ROTATE_GENERATED: &str = "tiphys.dev/rotate-generated";
}

pub mod finalizer {
    pub const CASCADE: &str = "resources-finalizer.argocd.argoproj.io";
    pub const HOOK: &str = "argocd.argoproj.io/hook-finalizer";
    pub const POST_DELETE: &str = "post-delete-finalizer.argocd.argoproj.io";
    pub const PRE_DELETE: &str = "pre-delete-finalizer.argocd.argoproj.io";
}

pub mod condition {
    pub const COMPARISON_ERROR: &str = "ComparisonError";
    pub const DELETION_ERROR: &str = "DeletionError";
    pub const INVALID_SPEC: &str = "InvalidSpecError";
    pub const SYNC_ERROR: &str = "SyncError";

    pub const DELETION_WAIT: &str = "DeletionWarning";
    pub const DEPENDENCY: &str = "DependencyWarning";
    pub const EXCLUDED_RESOURCE: &str = "ExcludedResourceWarning";
    pub const GENERATED_VALUES: &str = "GeneratedValuesWarning";
    pub const ORPHANED_RESOURCE: &str = "OrphanedResourceWarning";
    pub const RENDER: &str = "RenderWarning";
    pub const REPEATED_RESOURCE: &str = "RepeatedResourceWarning";
    pub const SHARED_RESOURCE: &str = "SharedResourceWarning";
    pub const SYNC_WINDOW: &str = "SyncWindowWarning";
}

pub const SECRET_TYPE_LABEL: &str = "argocd.argoproj.io/secret-type";
