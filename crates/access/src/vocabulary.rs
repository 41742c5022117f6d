//! The words of a policy: resources, actions, and the names of objects.

macro_rules! words {
    ($(#[$doc:meta])* $name:ident, $noun:literal { $($variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.write_str(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                let unknown = || format!("{word:?} is not {}; use one of {}", $noun, [$($word),*].join(", "));
                Self::ALL.iter().copied().find(|known| known.as_str() == word).ok_or_else(unknown)
            }
        }
    };
}

words! {
    Resource, "a resource" {
        Applications = "applications",
        ApplicationSets = "applicationsets",
        Projects = "projects",
        Clusters = "clusters",
        Repositories = "repositories",
        WriteRepositories = "write-repositories",
        Certificates = "certificates",
        Accounts = "accounts",
        GpgKeys = "gpgkeys",
        Logs = "logs",
        Exec = "exec",
        Extensions = "extensions",
    }
}

words! {
    /// A rollback, and ending an operation, count as `Sync`.
    Action, "an action" {
        Get = "get",
        Create = "create",
        Update = "update",
        Delete = "delete",
        Sync = "sync",
        Override = "override",
        Action = "action",
        Invoke = "invoke",
    }
}

impl Resource {
    /// Whether its objects are named `project/...`.
    pub fn is_in_projects(self) -> bool {
        use Resource::*;
        matches!(self, Applications | ApplicationSets | Clusters | Repositories | Logs | Exec)
    }
}

/// An Application or a set as a policy names it. Only a namespace other than the control namespace is spelled out.
pub fn object_name(control_namespace: &str, project: &str, namespace: &str, name: &str) -> String {
    let project = if project.is_empty() { "default" } else { project };
    if namespace.is_empty() || namespace == control_namespace {
        [project, name].join("/")
    } else {
        [project, namespace, name].join("/")
    }
}

/// A cluster or a repository as a policy names it. `project` is empty unless its Secret names one.
pub fn scoped_name(project: &str, url: &str) -> String {
    if project.is_empty() { url.into() } else { [project, url].join("/") }
}
