//! A cluster's accepted settings, and the facts that its files do not hold.

use std::collections::BTreeMap;
use std::net::IpAddr;

use secrecy::SecretString;
use serde_json::{Map, Value};
use tiphys_model::ObjectExt;

use crate::Connection;
use crate::object::secret_text;

pub struct Config {
    pub name: String,
    /// The hub's kubeconfig, from the cluster's folder.
    pub hub_kubeconfig: Option<String>,
    pub hub_context: Option<String>,
    pub(super) admins: Vec<String>,
    pub(super) users: Vec<String>,
    pub(super) repositories: Option<Repositories>,
    pub(super) sync: bool,
    pub(super) automated: bool,
    pub(super) apps: BTreeMap<&'static str, App>,
    pub(super) ingress_class: String,
    pub(super) acme_email: String,
    pub(super) nfs_servers: Map<String, Value>,
    pub(super) openstack: Option<OpenStack>,
    pub(super) is_on_proxmox: bool,
    pub(super) ingress_pool: Option<String>,
}

pub(super) struct Repositories {
    pub own: String,
    pub infra: String,
    pub username: String,
    pub token: SecretString,
}

pub(super) struct App {
    pub enabled: bool,
    /// For `ingress`, Traefik's.
    pub version: Option<String>,
}

pub(super) struct OpenStack {
    pub url: String,
    pub region: String,
    pub credential_id: SecretString,
    pub credential_secret: SecretString,
}

/// What only the provisioner knows.
#[derive(Default)]
pub struct Cloud {
    pub project: Option<String>,
    pub vip: Option<IpAddr>,
    pub floating_ip: Option<IpAddr>,
}

pub struct Facts {
    pub connection: Connection,
    pub cloud: Cloud,
    pub rancher_id: Option<String>,
}

impl Config {
    pub(super) fn enables(&self, app: &str) -> bool {
        self.apps.get(app).is_some_and(|app| app.enabled)
    }

    /// Whether the cluster may have a Cinder Secret, now or from before.
    pub fn is_on_openstack(&self) -> bool {
        self.openstack.is_some()
    }

    /// A complaint for each fact that the values need and lack, or are given and cannot use.
    pub fn check_cloud(&self, cloud: &Cloud) -> Vec<String> {
        let facts: [(&str, bool, &[&str]); 3] = [
            ("--openstack-project", cloud.project.is_some(), &["cinder", "nfs"]),
            ("--ingress-vip", cloud.vip.is_some(), &["metallb", "ingress"]),
            ("--floating-ip", cloud.floating_ip.is_some(), &["ingress"]),
        ];
        let complaint = |(flag, is_given, users): (&str, bool, &[&str])| {
            if is_given {
                return self.is_on_proxmox.then(|| format!("{flag} has no meaning for a cluster on Proxmox"));
            }
            let user = users.iter().find(|app| self.enables(app))?;
            (self.is_on_openstack() && self.repositories.is_some())
                .then(|| format!("{flag} is needed, because argocd.{user} is enabled on OpenStack"))
        };
        facts.into_iter().filter_map(complaint).collect()
    }
}

/// The id that Rancher's agent was given, from the Secrets of `cattle-system`.
pub fn rancher_id(secrets: &[Value]) -> Option<String> {
    let credentials = secrets.iter().filter(|secret| secret.name().starts_with("cattle-credentials"));
    credentials.map(|secret| secret_text(secret, "namespace").trim().to_owned()).find(|id| !id.is_empty())
}
