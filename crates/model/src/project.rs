use std::collections::BTreeMap;

use crate::{Destination, Metadata};

data! {
    /// Limits what its Applications may read and where they may write.
    struct AppProject {
        required { metadata: Metadata, spec: ProjectSpec }
        optional { status: ProjectStatus }
    }

    struct ProjectSpec {
        optional {
            description: String,
            /// Patterns of repositories. One that starts with ! denies.
            source_repos: Vec<String>,
            /// Namespaces, besides the controller's own, whose Applications may join this project.
            source_namespaces: Vec<String>,
            /// Patterns of clusters and namespaces. One that starts with ! denies.
            destinations: Vec<Destination>,
            destination_service_accounts: Vec<DestinationServiceAccount>,
            permit_only_project_scoped_clusters: bool,
            cluster_resource_whitelist: Vec<ResourcePattern>,
            cluster_resource_blacklist: Vec<ResourcePattern>,
            namespace_resource_whitelist: Option<Vec<ResourcePattern>>,
            namespace_resource_blacklist: Vec<ResourcePattern>,
            orphaned_resources: Option<OrphanedResources>,
            roles: Vec<ProjectRole>,
            signature_keys: Vec<SignatureKey>,
            sync_windows: Vec<SyncWindow>,
        }
    }

    struct DestinationServiceAccount {
        required { server: String, default_service_account: String }
        optional { namespace: String }
    }

    struct ResourcePattern {
        optional { group: String, kind: String, name: String }
    }

    struct OrphanedResources {
        optional { warn: bool, ignore: Vec<ResourcePattern> }
    }

    struct ProjectRole {
        required { name: String }
        optional { description: String, groups: Vec<String>, policies: Vec<String>, jwt_tokens: Vec<IssuedToken> }
    }

    struct IssuedToken {
        required { iat: i64 }
        optional { exp: i64, id: String }
    }

    struct SignatureKey {
        required {
            #[serde(rename = "keyID")]
            key_id: String,
        }
    }

    struct SyncWindow {
        optional {
            /// allow or deny.
            kind: String,
            schedule: String,
            duration: String,
            time_zone: String,
            applications: Vec<String>,
            namespaces: Vec<String>,
            clusters: Vec<String>,
            and_operator: bool,
            manual_sync: bool,
            description: String,
        }
    }

    struct ProjectStatus {
        optional { jwt_tokens_by_role: BTreeMap<String, IssuedTokens> }
    }

    struct IssuedTokens {
        optional { items: Vec<IssuedToken> }
    }
}
