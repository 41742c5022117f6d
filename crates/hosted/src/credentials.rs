//! Which Secrets a set may read, and where their tokens may go.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value as Json;
use tiphys_fleet::spec::{ConfigMapRef, SecretRef};
use tiphys_model::ObjectExt;
use tiphys_model::names::SECRET_TYPE_LABEL;
use tiphys_source::api::{Identity, Server};
use tiphys_source::{RepositorySecret, normalize_url};
use url::Url;

use crate::service::Service;
use crate::{Asker, Namespace};

pub(crate) const SETTINGS_SECRET: &str = "argocd-secret";

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Provider {
    #[default]
    GitHub,
    GitLab,
    Gitea,
}

/// How a generator reaches its provider.
#[derive(Default)]
pub(crate) struct Connection<'a> {
    pub provider: Provider,
    pub api: &'a str,
    pub token: Option<&'a SecretRef>,
    /// A GitHub App's Secret, and what it is installed on.
    pub app: Option<(&'a str, String)>,
    pub is_insecure: bool,
    pub ca: Option<&'a ConfigMapRef>,
}

impl Provider {
    /// The API's root, from a `written` address that may leave out the version, or be empty for the public service.
    pub fn root(self, written: &str) -> Result<Url, String> {
        let (public, version) = match self {
            Self::GitHub => ("https://api.github.com", "/api/v3"),
            Self::GitLab => ("https://gitlab.com", "/api/v4"),
            Self::Gitea => ("", "/api/v1"),
        };
        let mut url = web_address("api", if written.is_empty() { public } else { written })?;
        let has_own_host = self == Self::GitHub
            && url.host_str().is_some_and(|host| host.starts_with("api.") || host.contains(".api."));
        let path = url.path().trim_end_matches('/');
        url.set_path(&[path, if has_own_host || path.ends_with(version) { "" } else { version }].concat());
        Ok(url)
    }
}

pub(crate) fn web_address(field: &str, written: &str) -> Result<Url, String> {
    let is_plain =
        |url: &Url| ["http", "https"].contains(&url.scheme()) && url.username().is_empty() && url.password().is_none();
    Url::parse(written.trim())
        .ok()
        .filter(is_plain)
        .ok_or_else(|| format!("{field} must be an http:// or https:// URL with no user or password"))
}

/// The host that people know a service by.
fn site(api: &Url) -> &str {
    let host = api.host_str().unwrap_or_default();
    host.strip_prefix("api.").unwrap_or(host)
}

fn decoded(secret: &Json, key: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(secret["data"][key].as_str()?).ok()
}

fn text(secret: &Json, key: &str) -> Option<String> {
    decoded(secret, key).map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned()).filter(|text| !text.is_empty())
}

/// A set's author must not be able to send a cluster's or another server's credentials to a server of their choice.
fn check_may_go_to(secret: &Json, api: &Url) -> Result<(), String> {
    let (name, kind) = (secret.name(), secret["metadata"]["labels"][SECRET_TYPE_LABEL].text());
    if kind == "cluster" || !["", "Opaque", "kubernetes.io/basic-auth"].contains(&secret["type"].text()) {
        return Err(format!("the Secret {name} is not for a generator; put the token in an Opaque Secret of its own"));
    }
    let is_here = |url: String| {
        normalize_url(&url)
            .split([':', '/'])
            .next()
            .is_some_and(|host| Some(host) == api.host_str() || host == site(api))
    };
    if text(secret, "url").map_or(["", "scm-creds"].contains(&kind), is_here) {
        return Ok(());
    }
    Err(format!("the Secret {name} is not for {}: its url names another server", site(api)))
}

impl<N: Namespace> Asker<'_, N> {
    pub(crate) async fn token(&self, name: &str, key: &str, api: &Url) -> Result<Identity, String> {
        let secret = self.namespace.get("secrets", name).await?;
        check_may_go_to(&secret, api)?;
        Ok(Identity::Token(text(&secret, key).ok_or_else(|| format!("the Secret {name} has no key {key}"))?.into()))
    }

    pub(crate) async fn connect(&self, connection: Connection<'_>) -> Result<Service, String> {
        let mut url = connection.provider.root(connection.api)?;
        let identity = match (connection.app.filter(|(name, _)| !name.is_empty()), connection.token) {
            (Some((name, subject)), _) => {
                let secret = self.namespace.get("secrets", name).await?;
                if let Some(base) = text(&secret, "githubAppEnterpriseBaseUrl").filter(|_| connection.api.is_empty()) {
                    url = Provider::GitHub.root(&base)?;
                }
                let keys = secret["data"].as_object().into_iter().flat_map(|data| data.keys());
                let data = keys.filter_map(|key| Some((key.clone(), decoded(&secret, key)?))).collect();
                Identity::GitHubApp {
                    secret: RepositorySecret { name: name.into(), is_template: false, data },
                    subject,
                }
            }
            (None, Some(token)) if token.secret_name == SETTINGS_SECRET => {
                return Err(format!("tokenRef may not read {SETTINGS_SECRET}; put the token in a Secret of its own"));
            }
            (None, Some(token)) => self.token(&token.secret_name, &token.key, &url).await?,
            (None, None) => Identity::Anonymous,
        };
        let trusted = match connection.ca {
            Some(ConfigMapRef { config_map_name: name, key }) => {
                let pem = self.namespace.get("configmaps", name).await?["data"][key].as_str().map(String::from);
                Some(pem.ok_or_else(|| format!("the ConfigMap {name} has no key {key}"))?)
            }
            None => None,
        };
        self.service(Server { url, is_insecure: connection.is_insecure, trusted }, identity)
    }

    pub(crate) fn service(&self, server: Server, identity: Identity) -> Result<Service, String> {
        let root = server.url.clone();
        Ok(Service::new(self.sources.api(server, identity, self.access).map_err(|cause| cause.to_string())?, root))
    }
}
