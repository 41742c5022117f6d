//! Which Secret applies to which URL, for which project.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use secrecy::{ExposeSecret, SecretString};
use tiphys_snapshot::ContentId;

use crate::address::{Address, Scheme, decode};
use crate::error::{Cause, Result};
use crate::login::Login;

/// A Secret labelled `argocd.argoproj.io/secret-type: repository`, or `repo-creds` for a template.
#[derive(Clone, PartialEq, Eq)]
pub struct RepositorySecret {
    pub name: String,
    pub is_template: bool,
    pub data: BTreeMap<String, Vec<u8>>,
}

/// All repository credentials, and the host keys and certificates that servers are checked against.
#[derive(Default)]
pub struct Keyring {
    /// By [`Address::name`].
    repositories: HashMap<String, Vec<Arc<Secret>>>,
    /// Templates and OCI registries, which apply to every URL that starts with theirs. The longest come first.
    prefixes: Vec<Arc<Secret>>,
    pub(crate) known_hosts: String,
    /// PEM certificates by host name.
    pub(crate) tls_certs: BTreeMap<String, String>,
    /// Of the two above.
    pub(crate) trust: [u8; 32],
    /// A user's `.ssh` folder. If set, their keys and agent are offered.
    pub(crate) ssh_folder: Option<PathBuf>,
}

/// The part of a [`Keyring`] that one project may use. The default has no credentials.
#[derive(Clone, Default)]
pub struct Access {
    keyring: Arc<Keyring>,
    project: Arc<str>,
    lenders: Vec<(Address, Login)>,
    /// The URL of one more lender. Few renders fetch anything, so it is looked up only by [`Self::toward`].
    next_lender: Option<Arc<str>>,
    admits: Option<Admits>,
    /// Whether the URL at hand is one that `admits` refused.
    is_outside: bool,
    pub(crate) passes_credentials: bool,
}

type Admits = Arc<dyn Fn(&str) -> bool + Send + Sync>;

pub(crate) struct Secret {
    pub name: String,
    /// Empty for all projects.
    pub project: String,
    pub digest: ContentId,
    is_template: bool,
    address: Address,
    path_prefix: String,
    values: BTreeMap<String, SecretString>,
}

impl Keyring {
    /// `known_hosts` is in OpenSSH's format; `tls_certs` holds PEM certificates by host name.
    pub fn new(mut secrets: Vec<RepositorySecret>, known_hosts: &str, tls_certs: BTreeMap<String, String>) -> Self {
        let trust = tls_certs.iter().flat_map(|(host, pem)| [host.as_str(), pem]).chain([known_hosts]);
        let trust = ContentId::of(trust).0;
        let mut keyring = Self { known_hosts: known_hosts.into(), tls_certs, trust, ..Self::default() };
        secrets.sort_by(|a, b| a.name.cmp(&b.name));
        for secret in secrets.into_iter().filter_map(Secret::read).map(Arc::new) {
            if secret.is_template || secret.address.scheme == Scheme::Oci {
                keyring.prefixes.push(secret.clone());
            }
            if !secret.is_template {
                keyring.repositories.entry(secret.address.name()).or_default().push(secret);
            }
        }
        keyring.prefixes.sort_by_key(|secret| (std::cmp::Reverse(secret.path_prefix.len()), secret.project.is_empty()));
        keyring
    }

    pub fn access(self: &Arc<Self>, project: &str) -> Access {
        Access { keyring: self.clone(), project: project.into(), ..Access::default() }
    }
}

impl Access {
    /// For commands that a person runs: the known hosts, default keys and SSH agent of the user whose home this is.
    pub fn of_user(home: &Path) -> Self {
        let ssh_folder = home.join(".ssh");
        let files = [ssh_folder.join("known_hosts"), "/etc/ssh/ssh_known_hosts".into()];
        let known_hosts = files.map(|file| fs::read_to_string(file).unwrap_or_default()).join("\n");
        let keyring = Keyring::new(Vec::new(), &known_hosts, BTreeMap::new());
        Arc::new(Keyring { ssh_folder: Some(ssh_folder), ..keyring }).access("")
    }

    /// Uses Secrets only for the URLs that `admits` accepts, such as a project's `sourceRepos`. Any other is fetched with
    /// none, or with a lender's credentials if those are the project's own: a global Secret is never lent outside.
    pub fn limited_to(self, admits: Arc<dyn Fn(&str) -> bool + Send + Sync>) -> Self {
        Self { admits: Some(admits), ..self }
    }

    /// For what the repository at `url` refers to, such as a remote base: a repository on the same server that has no
    /// credentials of its own is fetched with those for `url`.
    pub fn borrowing_from(&self, url: &str) -> Self {
        Self { next_lender: Some(url.into()), ..self.with_lender_found() }
    }

    fn with_lender_found(&self) -> Self {
        let own = Self { next_lender: None, ..self.clone() };
        match self.next_lender.as_deref().map(|url| (url, Address::parse(url))) {
            Some((url, Ok(lender))) => own.toward(url).lending(&lender),
            _ => own,
        }
    }

    pub(crate) fn lending(mut self, lender: &Address) -> Self {
        self.lenders.push((lender.clone(), self.login(lender)));
        self
    }

    /// This access as it applies to `url`. One that climbs with `..` could match a pattern and lead elsewhere.
    pub(crate) fn toward(&self, url: &str) -> Self {
        let climbs = || decode(url).split(['/', '\\', '?', '#']).any(|name| name.trim() == "..");
        Self {
            is_outside: self.admits.as_ref().is_some_and(|admits| climbs() || !admits(url)),
            ..self.with_lender_found()
        }
    }

    /// Helm's `passCredentials`: a chart repository's password also goes to the hosts that its index names.
    pub fn passing_credentials(&self) -> Self {
        Self { passes_credentials: true, ..self.clone() }
    }

    /// `repository` itself, or for `@name` and `alias:name` the URL in the repository Secret of that `name`.
    pub fn repository_url<'a>(&'a self, repository: &'a str) -> Result<&'a str, Cause> {
        let Some(name) = repository.strip_prefix('@').or(repository.strip_prefix("alias:")) else {
            return Ok(repository);
        };
        let named = self.keyring.repositories.values().flatten().filter(|secret| secret.get("name") == Some(name));
        let url = self.choose(named).and_then(|secret| secret.get("url"));
        url.ok_or_else(|| Cause::Invalid(format!("this project has no repository Secret with `name: {name}`")))
    }

    pub(crate) fn login(&self, address: &Address) -> Login {
        let mut own = if self.is_outside { self.anonymous(address) } else { self.own_login(address) };
        own.is_outside = self.is_outside;
        if own.has_credentials() {
            return own;
        }
        let may_lend =
            |login: &Login| !self.is_outside || login.secrets.iter().all(|secret| !secret.project.is_empty());
        let lenders = self.lenders.iter().rev().filter(|(lender, _)| lender.is_same_server(address));
        lenders.map(|(_, login)| login).find(|login| login.has_credentials() && may_lend(login)).cloned().unwrap_or(own)
    }

    /// The same trust in servers, with no credentials.
    pub(crate) fn anonymous(&self, address: &Address) -> Login {
        Login::new(self.keyring.clone(), address)
    }

    fn own_login(&self, address: &Address) -> Login {
        let (mut login, name) = (self.anonymous(address), address.name());
        let path = format!("{name}/");
        let covers = |secret: &&Arc<Secret>| secret.is_for_server(address) && path.starts_with(&secret.path_prefix);
        let covering = || self.keyring.prefixes.iter().filter(covers).filter(|secret| self.sees(secret));
        let same_name = self.keyring.repositories.get(&name).into_iter().flatten().filter(covers);
        login.secrets.extend(self.choose(same_name).or_else(|| covering().find(|secret| !secret.is_template)).cloned());
        if !login.secrets.iter().any(|secret| secret.has_credentials()) {
            login.secrets.extend(covering().find(|secret| secret.is_template).cloned());
        }
        login
    }

    fn sees(&self, secret: &Secret) -> bool {
        secret.project.is_empty() || secret.project == *self.project
    }

    /// The project's own Secret goes before a global one.
    fn choose<'a>(&self, secrets: impl Iterator<Item = &'a Arc<Secret>>) -> Option<&'a Arc<Secret>> {
        secrets.filter(|secret| self.sees(secret)).min_by_key(|secret| (secret.project.is_empty(), &secret.name))
    }
}

impl Secret {
    fn read(RepositorySecret { name, is_template, data }: RepositorySecret) -> Option<Self> {
        let text = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).into_owned();
        let url = data.get("url").map(text).unwrap_or_default();
        let address = Address::parse(&url)
            .inspect_err(|cause| tracing::warn!("the url in the repository Secret {name} matches nothing: {cause}"))
            .ok()?;
        // As in Argo CD, a template for `/org` covers `/org-two` as well, and one for `/org/` does not.
        let is_whole = !address.name().is_empty() && (address.path.ends_with('/') || !is_template);
        let present = data.iter().filter(|(_, value)| !value.is_empty());
        Some(Self {
            project: data.get("project").map(text).unwrap_or_default(),
            digest: ContentId::of(
                data.iter().flat_map(|(key, value)| [key.as_bytes(), value]).chain([name.as_bytes()]),
            ),
            path_prefix: address.name() + if is_whole { "/" } else { "" },
            values: present.map(|(key, value)| (key.clone(), text(value).into())).collect(),
            name,
            is_template,
            address,
        })
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(ExposeSecret::expose_secret)
    }

    pub fn has_credentials(&self) -> bool {
        let keys = ["username", "password", "bearerToken", "sshPrivateKey", "tlsClientCertData", "githubAppPrivateKey"];
        keys.iter().any(|key| self.values.contains_key(*key))
    }

    fn is_for_server(&self, address: &Address) -> bool {
        self.address.is_same_server(address) && self.address.user.eq_ignore_ascii_case(&address.user)
    }
}

impl fmt::Debug for RepositorySecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RepositorySecret").field("name", &self.name).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rows are `name, url, project`; a name that starts with `t` is a template, and `open` has no password.
    fn keyring(rows: &[[&str; 3]]) -> Arc<Keyring> {
        let secrets = rows.iter().map(|[name, url, project]| {
            let password = if *name == "open" { "" } else { name };
            let data = [("name", *name), ("url", url), ("project", project), ("password", password)];
            let data = data.map(|(key, value)| (key.into(), value.into())).into();
            RepositorySecret { name: name.to_string(), is_template: name.starts_with('t'), data }
        });
        Arc::new(Keyring::new(secrets.collect(), "", BTreeMap::new()))
    }

    fn password(access: &Access, url: &str) -> String {
        access.toward(url).login(&Address::parse(url).unwrap()).get("password").unwrap_or("none").into()
    }

    #[test]
    fn each_url_gets_the_closest_secret_that_its_project_may_use() {
        let keyring = keyring(&[
            ["global", "https://git.example/org/app.git", ""],
            ["scoped", "https://git.example/org/app", "red"],
            ["open", "https://git.example/org/open", ""],
            ["ssh", "git@git.example:org/app.git", ""],
            ["registry", "oci.example/org", ""],
            ["open", "oci://public.example/org", ""],
            ["t-registry", "public.example", ""],
            ["t-host", "https://git.example", ""],
            ["t-org", "https://git.example/org/", ""],
            ["t-red", "https://git.example/red", "red"],
        ]);
        for (project, url, expected) in [
            ("blue", "https://GIT.example/Org/App/", "global"),
            ("red", "https://git.example/org/app.git", "scoped"),
            ("blue", "https://git.example/org/open", "t-org"),
            ("blue", "https://git.example/org-two/app", "t-host"),
            ("blue", "https://git.example/org/../other", "t-host"),
            ("red", "https://git.example/red/app", "t-red"),
            ("blue", "https://git.example/red/app", "t-host"),
            ("blue", "ssh://git@git.example/org/app", "ssh"),
            ("blue", "oci://oci.example/org/charts/web", "registry"),
            ("blue", "oci://oci.example/org-two", "none"),
            ("blue", "oci://public.example/org/web", "t-registry"),
            ("blue", "http://git.example/org/app", "none"),
            ("blue", "https://git.example.other.example/org/app", "none"),
            ("blue", "https://git.example@other.example/org/app", "none"),
            ("blue", "https://git.example:8443/org/app", "none"),
        ] {
            assert_eq!(password(&keyring.access(project), url), expected, "{url} in {project}");
        }
        assert_eq!(keyring.access("red").repository_url("@scoped"), Ok("https://git.example/org/app"));
        assert!(keyring.access("blue").repository_url("alias:scoped").is_err());
    }

    #[test]
    fn credentials_are_lent_only_within_their_server() {
        let access = keyring(&[["app", "https://git.example/app", ""]]).access("red");
        let borrowing = access.borrowing_from("https://git.example/app");
        assert_eq!(password(&access, "https://git.example/lib"), "none");
        assert_eq!(password(&borrowing, "https://git.example/lib"), "app");
        assert_eq!(password(&borrowing, "https://other.example/lib"), "none");
    }
}
