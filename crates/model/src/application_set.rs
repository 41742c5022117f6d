use crate::{AnyObject, ApplicationSpec, HealthReport, IntOrString, Metadata, ResourceStatus, Strings, Time};

data! {
    /// Generates Applications from a template.
    struct ApplicationSet {
        required { metadata: Metadata, spec: SetSpec }
        optional { status: SetStatus }
    }

    struct SetSpec {
        required {
            // Generators nest to any depth, which a CRD's schema cannot express.
            generators: Vec<AnyObject>,
            template: SetTemplate,
        }
        optional {
            apply_nested_selectors: bool,
            go_template: bool,
            go_template_options: Vec<String>,
            ignore_application_differences: Vec<IgnoreApplicationDifferences>,
            preserved_fields: PreservedFields,
            strategy: Option<SetStrategy>,
            sync_policy: SetSyncPolicy,
            template_patch: Option<String>,
        }
    }

    struct SetTemplate {
        required { metadata: TemplateMetadata, spec: ApplicationSpec }
    }

    struct TemplateMetadata {
        optional { name: String, namespace: String, labels: Strings, annotations: Strings, finalizers: Vec<String> }
    }

    struct IgnoreApplicationDifferences {
        optional { name: String, json_pointers: Vec<String>, jq_path_expressions: Vec<String> }
    }

    struct PreservedFields {
        optional { annotations: Vec<String>, labels: Vec<String> }
    }

    struct SetStrategy {
        optional {
            #[serde(rename = "type")]
            kind: String,
            rolling_sync: Option<RollingSync>,
            deletion_order: String,
        }
    }

    struct RollingSync {
        optional { steps: Vec<RolloutStep> }
    }

    struct RolloutStep {
        optional { match_expressions: Vec<MatchExpression>, max_update: Option<IntOrString> }
    }

    struct MatchExpression {
        optional { key: String, operator: String, values: Vec<String> }
    }

    struct SetSyncPolicy {
        optional { applications_sync: String, preserve_resources_on_deletion: bool }
    }

    struct SetStatus {
        optional {
            application_status: Vec<RolloutStatus>,
            conditions: Vec<SetCondition>,
            health: HealthReport,
            resources: Vec<ResourceStatus>,
            resources_count: i64,
        }
    }

    struct RolloutStatus {
        required { application: String, message: String, status: String, step: String, target_revisions: Vec<String> }
        optional { last_transition_time: Option<Time> }
    }

    struct SetCondition {
        required {
            #[serde(rename = "type")]
            kind: String,
            status: String,
            reason: String,
            message: String,
        }
        optional { last_transition_time: Option<Time> }
    }
}
