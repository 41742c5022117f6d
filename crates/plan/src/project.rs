//! An AppProject's rules, compiled.

use jiff::Timestamp;
use tiphys_model::{AppProject, ObjectKey, ResourcePattern};

use crate::Pattern;
use crate::windows::{self, Window};

/// How project rules know a cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClusterIdentity {
    pub server: String,
    pub name: String,
    /// The project that its Secret is scoped to, if any.
    pub project: String,
}

#[derive(Debug)]
pub struct Project {
    pub name: String,
    sources: Vec<Negatable>,
    source_namespaces: Vec<Pattern>,
    destinations: Vec<DestinationRule>,
    only_own_clusters: bool,
    cluster_scoped: KindRules,
    namespaced: KindRules,
    accounts: Vec<(Pattern, Pattern, String)>,
    windows: Vec<Window>,
    /// Set when the project wants warnings of orphans: those that it ignores.
    ignored_orphans: Option<Vec<ObjectRule>>,
}

#[derive(Debug)]
struct Negatable {
    pattern: Pattern,
    negated: bool,
}

impl Negatable {
    fn new(text: &str, compile: impl Fn(&str) -> Result<Pattern, String>) -> Result<Self, String> {
        let rest = text.strip_prefix('!');
        Ok(Self { pattern: compile(rest.unwrap_or(text))?, negated: rest.is_some() })
    }

    fn allows(&self, text: &str) -> bool {
        self.pattern.matches(text) != self.negated
    }

    fn denies(&self, text: &str) -> bool {
        self.negated && self.pattern.matches(text)
    }
}

#[derive(Debug)]
struct DestinationRule {
    server: Negatable,
    name: Negatable,
    namespace: Negatable,
}

#[derive(Debug)]
struct ObjectRule([Pattern; 3]);

impl ObjectRule {
    fn list(rules: &[ResourcePattern], kind: fn(&str) -> Result<Pattern, String>) -> Result<Vec<Self>, String> {
        let compile =
            |r: &ResourcePattern| Ok(Self([Pattern::new(&r.group)?, kind(&r.kind)?, Pattern::optional(&r.name)?]));
        rules.iter().map(compile).collect()
    }

    fn any_matches(rules: &[Self], key: &ObjectKey) -> bool {
        let parts = [key.group(), key.kind(), key.name()];
        rules.iter().any(|rule| rule.0.iter().zip(parts).all(|(pattern, part)| pattern.matches(part)))
    }
}

#[derive(Debug)]
struct KindRules {
    /// `None` allows every kind.
    allowed: Option<Vec<ObjectRule>>,
    denied: Vec<ObjectRule>,
}

impl KindRules {
    fn new(allowed: Option<&[ResourcePattern]>, denied: &[ResourcePattern]) -> Result<Self, String> {
        let compile = |rules| ObjectRule::list(rules, Pattern::new);
        Ok(Self { allowed: allowed.map(compile).transpose()?, denied: compile(denied)? })
    }
}

impl Project {
    /// Fails on any rule that cannot be enforced, so that a broken rule never widens what is allowed.
    pub fn new(project: &AppProject) -> Result<Self, String> {
        Self::compile(project)
            .map_err(|cause| format!("project '{}' cannot be enforced: {cause}", project.metadata.name))
    }

    fn compile(project: &AppProject) -> Result<Self, String> {
        let spec = &project.spec;
        if !spec.signature_keys.is_empty() {
            return Err("signatureKeys demands signed commits, and Tiphys does not verify signatures".into());
        }
        let negatable = |text| Negatable::new(text, Pattern::new);
        let source = |text: &String| Negatable::new(text, |url| Pattern::for_urls(&comparable_url(url)));
        let destinations = spec.destinations.iter().map(|rule| {
            let (server, name) = (negatable(rule.server.trim_end_matches('/'))?, negatable(&rule.name)?);
            Ok(DestinationRule { server, name, namespace: negatable(&rule.namespace)? })
        });
        let accounts = spec.destination_service_accounts.iter().map(|rule| {
            Ok((Pattern::new(&rule.server)?, Pattern::new(&rule.namespace)?, rule.default_service_account.clone()))
        });
        let orphans = spec.orphaned_resources.as_ref().filter(|orphans| orphans.warn);
        let source_namespaces = spec.source_namespaces.iter().map(|text| Pattern::for_namespaces(text));
        Ok(Self {
            name: project.metadata.name.clone(),
            sources: spec.source_repos.iter().map(source).collect::<Result<_, _>>()?,
            source_namespaces: source_namespaces.collect::<Result<_, _>>()?,
            destinations: destinations.collect::<Result<_, String>>()?,
            only_own_clusters: spec.permit_only_project_scoped_clusters,
            cluster_scoped: KindRules::new(Some(&spec.cluster_resource_whitelist), &spec.cluster_resource_blacklist)?,
            namespaced: KindRules::new(
                spec.namespace_resource_whitelist.as_deref(),
                &spec.namespace_resource_blacklist,
            )?,
            accounts: accounts.collect::<Result<_, String>>()?,
            windows: spec.sync_windows.iter().map(Window::new).collect::<Result<_, _>>()?,
            ignored_orphans: orphans.map(|orphans| ObjectRule::list(&orphans.ignore, Pattern::optional)).transpose()?,
        })
    }

    /// `own_repositories` are those of the Secrets scoped to this project.
    pub fn admits_source(&self, url: &str, own_repositories: &[String]) -> Result<(), String> {
        let comparable = comparable_url(url);
        let listed = self.sources.iter().any(|rule| rule.allows(&comparable))
            || own_repositories.iter().any(|own| comparable_url(own) == comparable);
        // `..` would pass a pattern as one repository and reach the server as another.
        let climbs = comparable.replace("%2e", ".").split('/').any(|segment| segment == "..");
        if listed && !climbs && !self.sources.iter().any(|rule| rule.denies(&comparable)) {
            return Ok(());
        }
        Err(format!("application repo {} is not permitted in project '{}'", tiphys_model::redact_url(url), self.name))
    }

    pub fn admits_applications_from(&self, namespace: &str) -> bool {
        Pattern::any_matches(&self.source_namespaces, namespace)
    }

    /// For a namespace other than the control namespace.
    pub fn check_applications_from(&self, namespace: &str) -> Result<(), String> {
        let name = &self.name;
        let refusal = || {
            format!("Applications in namespace {namespace} may not use project '{name}'; list it in sourceNamespaces")
        };
        self.admits_applications_from(namespace).then_some(()).ok_or_else(refusal)
    }

    pub fn admits_destination(&self, cluster: &ClusterIdentity, namespace: &str) -> Result<(), String> {
        let own = cluster.project == self.name;
        let names_cluster = |rule: &DestinationRule| {
            rule.server.allows(&cluster.server) || (!cluster.name.is_empty() && rule.name.allows(&cluster.name))
        };
        let allows = |rule: &DestinationRule| names_cluster(rule) && rule.namespace.allows(namespace);
        let denies = |rule: &DestinationRule| {
            !allows(rule)
                && (rule.name.denies(&cluster.name)
                    || (rule.server.denies(&cluster.server) && rule.namespace.allows(namespace))
                    || (rule.namespace.denies(namespace) && names_cluster(rule)))
        };
        let listed = own || (!self.only_own_clusters && self.destinations.iter().any(allows));
        if listed && !self.destinations.iter().any(denies) {
            return Ok(());
        }
        Err(format!(
            "destination server '{}' and namespace '{namespace}' do not match any of the allowed destinations in project '{}'",
            cluster.server, self.name
        ))
    }

    pub fn admits_object(&self, cluster: &ClusterIdentity, key: &ObjectKey) -> Result<(), String> {
        let rules = if key.namespace().is_empty() { &self.cluster_scoped } else { &self.namespaced };
        let listed = rules.allowed.as_ref().is_none_or(|allowed| ObjectRule::any_matches(allowed, key));
        if !listed || ObjectRule::any_matches(&rules.denied, key) {
            return Err(format!("resource {}:{} is not permitted in project {}", key.group(), key.kind(), self.name));
        }
        if !key.namespace().is_empty() && self.admits_destination(cluster, key.namespace()).is_err() {
            return Err(format!("namespace {} is not permitted in project '{}'", key.namespace(), self.name));
        }
        Ok(())
    }

    /// The user that writes to this destination when impersonation is on.
    pub fn service_account(
        &self,
        server: &str,
        namespace: &str,
        application_namespace: &str,
    ) -> Result<String, String> {
        let found = self.accounts.iter().find(|rule| rule.0.matches(server) && rule.1.matches(namespace));
        let Some((_, _, account)) = found else {
            return Err(format!(
                "impersonation is on, and no destinationServiceAccounts entry of project '{}' matches server {server} and namespace {namespace}",
                self.name
            ));
        };
        if account.trim().is_empty() || account.contains(['!', '*', '[', ']', '{', '}', '\\', '/']) {
            return Err(format!("project '{}' names an invalid service account, {account:?}", self.name));
        }
        let home = if namespace.is_empty() { application_namespace } else { namespace };
        let (home, account) = account.split_once(':').unwrap_or((home, account));
        Ok(format!("system:serviceaccount:{home}:{account}"))
    }

    /// Whether the sync windows let a sync start at `now`.
    pub fn is_open(
        &self,
        application: &str,
        cluster: &ClusterIdentity,
        namespace: &str,
        manual: bool,
        now: Timestamp,
    ) -> bool {
        windows::is_open(
            self.windows.iter().filter(|window| window.covers(application, cluster, namespace)),
            manual,
            now,
        )
    }

    pub fn warns_of_orphans(&self) -> bool {
        self.ignored_orphans.is_some()
    }

    /// Whether an object that no Application manages is worth a warning.
    pub fn counts_as_orphan(&self, cluster: &ClusterIdentity, key: &ObjectKey) -> bool {
        let everywhere = [("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt"), ("Service", "kubernetes")];
        !everywhere.iter().any(|(kind, name)| key.is("", kind) && key.name() == *name)
            && self.ignored_orphans.as_ref().is_some_and(|ignored| !ObjectRule::any_matches(ignored, key))
            && self.admits_object(cluster, key).is_ok()
    }
}

/// The spelling in which a repository meets `sourceRepos`. The scheme and user count, as they do in Argo CD.
fn comparable_url(url: &str) -> String {
    let lower = url.trim().to_lowercase();
    let bare = lower.trim_end_matches('/');
    let bare = bare.strip_suffix(".git").unwrap_or(bare);
    match bare.strip_prefix("ssh://") {
        Some(rest) => rest.into(),
        None if bare.contains('@') && !bare.contains("://") => bare.replacen(':', "/", 1),
        None => bare.into(),
    }
}
