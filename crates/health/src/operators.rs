//! The table of widely used operators' kinds, by API group.

use serde_json::Value;
use tiphys_model::Health;
use tiphys_model::HealthStatus::{Degraded, Healthy, Progressing, Suspended, Unknown};

use crate::object::Fields;
use crate::rollout;
use crate::rules::Rule::{Custom, When};
use crate::rules::Sign::{All, Always, Annotation, Because, Field, Is, Set, Severity, Unobserved};
use crate::rules::{Conditions, Convention, Rule};

pub(crate) fn find(group: &str, kind: &str) -> Option<&'static Convention> {
    TABLE.iter().find(|convention| convention.covers(group, kind))
}

const fn kinds(group: &'static str, kinds: &'static [&'static str], rules: &'static [Rule]) -> Convention {
    Convention { group, kinds, version: "", rules, conditions: Conditions::Own, explanations: &["status.message"] }
}

impl Convention {
    const fn in_version(self, version: &'static str) -> Self {
        Self { version, ..self }
    }

    const fn reading(self, conditions: Conditions) -> Self {
        Self { conditions, ..self }
    }

    const fn explained_by(self, explanations: &'static [&'static str]) -> Self {
        Self { explanations, ..self }
    }
}

const PHASE: &str = "status.phase";
const CATCHING_UP: Rule = When(Unobserved, Progressing);
const PAUSED: Rule = When(Set("spec.paused"), Suspended);
const READY: Rule = When(Is("Ready", "True"), Healthy);
const NOT_READY: Rule = When(Is("Ready", "False"), Degraded);
/// The commonest convention: `Ready` is `Unknown` or absent while work goes on, and `False` on a fault.
const BY_READY: &[Rule] = &[CATCHING_UP, NOT_READY, READY];

/// Crossplane's kinds that only hold settings, and never get conditions.
const CROSSPLANE_SETTINGS: &[&str] = &[
    "ClusterProviderConfig",
    "Composition",
    "CompositionRevision",
    "ControllerConfig",
    "DeploymentRuntimeConfig",
    "EnvironmentConfig",
    "ImageConfig",
    "Lock",
    "ProviderConfig",
    "ProviderConfigUsage",
    "StoreConfig",
];

#[rustfmt::skip]
const CROSSPLANE: &[Rule] = &[
    When(Field("kind", CROSSPLANE_SETTINGS), Healthy),
    When(Because("Synced", "ReconcilePaused"), Suspended),
    When(Is("Synced", "False"), Degraded), When(Is("LastAsyncOperation", "False"), Degraded),
    When(Is("Installed", "False"), Degraded), When(Is("Healthy", "False"), Degraded),
    When(Is("RevisionHealthy", "False"), Degraded), When(Is("RuntimeHealthy", "False"), Degraded),
    // A managed resource is not ready while the cloud creates it.
    When(Is("Ready", "False"), Progressing), READY,
    When(Is("Healthy", "True"), Healthy), When(Is("RevisionHealthy", "True"), Healthy),
    When(Is("Established", "True"), Healthy),
];

// One line holds rules of one sort, which the formatter would spread over a page.
#[rustfmt::skip]
static TABLE: &[Convention] = &[
    kinds("*.crossplane.io", &[], CROSSPLANE),
    kinds("*.upbound.io", &[], CROSSPLANE),
    kinds("argoproj.io", &["AnalysisRun", "Experiment", "Workflow"], &[
        When(Field(PHASE, &["Successful", "Succeeded"]), Healthy),
        When(Field(PHASE, &["Failed", "Error"]), Degraded),
        When(Field(PHASE, &["Inconclusive"]), Unknown),
    ]),
    kinds("argoproj.io", &["ApplicationSet"], &[
        When(Is("ErrorOccurred", "True"), Degraded), When(Is("ResourcesUpToDate", "False"), Degraded),
        When(Is("RolloutProgressing", "True"), Progressing),
        When(Is("ResourcesUpToDate", "True"), Healthy),
    ]),
    kinds("argoproj.io", &["CronWorkflow"], &[
        When(Is("SpecError", "True"), Degraded), When(Is("SubmissionError", "True"), Degraded),
        When(Always, Healthy),
    ]),
    kinds("argoproj.io", &["Rollout"], &[
        CATCHING_UP, Custom(rollout::workload_unobserved),
        When(Field(PHASE, &["Healthy"]), Healthy), When(Field(PHASE, &["Paused"]), Suspended),
        When(Field(PHASE, &["Degraded"]), Degraded), When(Field(PHASE, &["Progressing"]), Progressing),
        When(Is("InvalidSpec", "True"), Degraded), When(Is("Progressing", "False"), Degraded),
        Custom(rollout::progress),
    ]),
    kinds("bitnami.com", &["SealedSecret"], &[
        CATCHING_UP, When(Is("Synced", "False"), Degraded), When(Is("Synced", "True"), Healthy),
    ]),
    kinds("ceph.rook.io", &["CephCluster"], &[
        When(Field("status.state", &["Error"]), Degraded), When(Field(PHASE, &["Failure"]), Degraded),
        When(Field("status.ceph.health", &["HEALTH_WARN", "HEALTH_ERR"]), Degraded),
        When(Field("status.state", &["Creating", "Updating", "Connecting"]), Progressing),
        When(Field("status.ceph.health", &["HEALTH_OK"]), Healthy),
    ]),
    kinds("cert-manager.io", &["Certificate"], &[When(Is("Issuing", "True"), Progressing), NOT_READY, READY]),
    kinds("cert-manager.io", &["ClusterIssuer", "Issuer"], BY_READY),
    kinds("cluster.x-k8s.io", &["Cluster"], &[
        PAUSED, CATCHING_UP,
        When(Severity("Ready", "Error"), Degraded), When(Field(PHASE, &["Failed"]), Degraded),
        // Version v1beta2 calls the summary `Available`.
        When(Is("Ready", "False"), Progressing), When(Is("Available", "False"), Progressing),
        When(Field(PHASE, &["Provisioned"]), Healthy),
    ]).explained_by(&["status.failureMessage"]),
    kinds("cluster.x-k8s.io", &["MachineDeployment"], &[
        PAUSED, CATCHING_UP, When(Field(PHASE, &["Failed"]), Degraded), When(Field(PHASE, &["Running"]), Healthy),
    ]),
    kinds("elasticsearch.k8s.elastic.co", &["Elasticsearch"], &[
        CATCHING_UP, When(Field(PHASE, &["Invalid"]), Degraded),
        When(Field(PHASE, &["ApplyingChanges", "MigratingData", "Stalled"]), Progressing),
        Custom(elasticsearch_nodes),
        When(Field("status.health", &["green"]), Healthy), When(Field("status.health", &["yellow"]), Progressing),
        When(Field("status.health", &["red"]), Degraded), When(Field("status.health", &["unknown", ""]), Unknown),
    ]),
    kinds("external-secrets.io", &["ClusterExternalSecret"], &[
        When(Is("NotReady", "True"), Degraded), When(Is("PartiallyReady", "True"), Degraded), NOT_READY, READY,
    ]).reading(Conditions::Last),
    kinds("external-secrets.io", &["ClusterSecretStore", "ExternalSecret", "PushSecret", "SecretStore"], BY_READY),
    kinds("gateway.networking.k8s.io", &["Gateway"], &[
        When(Is("Accepted", "False"), Degraded), When(Is("ResolvedRefs", "False"), Degraded),
        When(Is("Conflicted", "True"), Degraded),
        When(Is("Programmed", "False"), Progressing), When(Is("Programmed", "Unknown"), Progressing),
        When(Is("Programmed", "True"), Healthy),
    ]).reading(Conditions::AlsoIn("listeners")),
    kinds("gateway.networking.k8s.io", &["GatewayClass", "GRPCRoute", "HTTPRoute"], &[
        When(Is("Accepted", "False"), Degraded), When(Is("ResolvedRefs", "False"), Degraded),
        When(Is("Programmed", "False"), Progressing), When(Is("Accepted", "Unknown"), Progressing),
        When(Is("Accepted", "True"), Healthy),
    ]).reading(Conditions::AlsoIn("parents")),
    kinds("helm.toolkit.fluxcd.io", &["HelmRelease"], &[
        When(Set("spec.suspend"), Suspended), When(Because("Ready", "DependencyNotReady"), Progressing),
        // Flux leaves `status.observedGeneration` behind while it retries a failure.
        NOT_READY, CATCHING_UP, READY,
    ]),
    // `Ready` is false during every start and rolling update, so only `HasErrors` means a fault.
    kinds("k8s.keycloak.org", &["Keycloak"], &[
        CATCHING_UP, When(Is("HasErrors", "True"), Degraded), When(Is("RollingUpdate", "True"), Progressing), READY,
    ]),
    kinds("kafka.strimzi.io", &["Kafka", "KafkaConnect", "KafkaTopic", "KafkaUser"], &[
        When(Is("ReconciliationPaused", "True"), Suspended), CATCHING_UP,
        When(Because("NotReady", "Creating"), Progressing), When(Is("NotReady", "True"), Degraded), NOT_READY, READY,
    ]),
    kinds("karpenter.sh", &["NodePool"], BY_READY),
    kinds("keda.sh", &["ScaledJob", "ScaledObject"], &[
        NOT_READY, When(Because("Ready", "PartialTriggerError"), Degraded), When(Is("Fallback", "True"), Degraded),
        When(Is("Paused", "True"), Suspended), READY,
    ]),
    kinds("kyverno.io", &["Policy"], &[READY]),
    kinds("monitoring.coreos.com", &["Prometheus"], &[
        PAUSED, When(Is("Reconciled", "False"), Degraded), When(Is("Available", "False"), Degraded),
        When(Is("Available", "Degraded"), Progressing), When(Is("Available", "True"), Healthy),
    ]),
    kinds("opentelemetry.io", &["OpenTelemetryCollector"], &[
        When(Field("spec.mode", &["sidecar"]), Healthy), Custom(collector_replicas),
    ]),
    kinds("operators.coreos.com", &["Subscription"], &[
        When(Is("CatalogSourcesUnhealthy", "True"), Degraded), When(Is("ResolutionFailed", "True"), Degraded),
        When(Is("InstallPlanFailed", "True"), Degraded), When(Is("BundleUnpackFailed", "True"), Degraded),
        When(Field("status.state", &["UpgradeFailed"]), Degraded),
        When(Field("status.state", &["AtLatestKnown"]), Healthy),
        // An installed operator whose upgrade awaits approval is where its owner wants it.
        When(All(&[Set("status.installedCSV"), Field("spec.installPlanApproval", &["Manual"])]), Healthy),
    ]),
    kinds("postgresql.cnpg.io", &["Cluster"], &[
        When(Annotation("cnpg.io/reconciliationLoop", "disabled"), Suspended),
        When(Is("cnpg.io/hibernation", "True"), Suspended), When(Is("cnpg.io/hibernation", "False"), Progressing),
        When(Field(PHASE, &["Cluster in healthy state"]), Healthy),
        When(Field(PHASE, &["Waiting for user action"]), Suspended),
        When(Field(PHASE, POSTGRES_FAULTS), Degraded),
    ]).explained_by(&["status.phaseReason", PHASE]),
    kinds("rabbitmq.com", &["RabbitmqCluster"], &[
        When(Is("ReconcileSuccess", "False"), Degraded), CATCHING_UP,
        When(All(&[Is("AllReplicasReady", "True"), Is("ClusterAvailable", "True")]), Healthy),
    ]),
    kinds("route.openshift.io", &["Route"], &[
        When(Is("Admitted", "False"), Degraded), When(Is("Admitted", "Unknown"), Progressing),
        When(Is("Admitted", "True"), Healthy),
    ]).reading(Conditions::AlsoIn("ingress")),
    kinds("serving.knative.dev", &["Service"], BY_READY).in_version("v1"),
    kinds("snapshot.storage.k8s.io", &["VolumeSnapshot"], &[
        When(Set("status.readyToUse"), Healthy), When(Set("status.error"), Degraded),
    ]).explained_by(&["status.error.message"]),
];

const POSTGRES_FAULTS: &[&str] = &[
    "Failing over",
    "Unable to create required cluster objects",
    "Cluster has incomplete or invalid image catalog",
    "Cluster is unrecoverable and needs manual intervention",
    "Cluster cannot proceed to reconciliation due to an unknown plugin being required",
    "Cluster cannot proceed to reconciliation due to an error while interacting with plugins",
    "Cluster cannot execute instance online upgrade due to missing architecture binary",
];

fn elasticsearch_nodes(cluster: &Value) -> Option<Health> {
    let wanted = cluster.list("spec.nodeSets").iter().map(|set| set.count("count")).fold(0, i64::saturating_add);
    let available = cluster.number("status.availableNodes")?;
    (available < wanted).then(|| Health::new(Progressing, format!("{available} of {wanted} nodes are available")))
}

fn collector_replicas(collector: &Value) -> Option<Health> {
    let (ready, wanted) = collector.text("status.scale.statusReplicas").split_once('/')?;
    let (ready, wanted): (u32, u32) = (ready.parse().ok()?, wanted.parse().ok()?);
    let status = match ready {
        _ if ready >= wanted => Healthy,
        0 => Degraded,
        _ => Progressing,
    };
    Some(Health::new(status, format!("{ready} of {wanted} replicas are ready")))
}
