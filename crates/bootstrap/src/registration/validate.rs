//! The rules of `cluster.yaml` and `secrets.yaml`.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::IpAddr;

use serde_json::{Map, Value};
use tiphys_model::names::IN_CLUSTER_NAME;

use super::config::{App, Config, OpenStack, Repositories};
use super::files::{CLUSTER_FILE, Files, SECRETS_FILE};
use super::section::{Refusal, Refusals, Section, nearest};
use crate::is_label;

/// The top-level keys that registration reads.
const READ: [&str; 8] = ["argocd", "charts", "include", "name", "network", "openstack", "proxmox", "rancher"];
const CLUSTER_KEYS: [&str; 5] = ["admins", "users", "infra", "sync", "automated"];
const SECRET_KEYS: [&str; 4] = ["kubeconfig", "context", "url", "token"];

/// Each app, its keys, and its name under `charts`. `version` is among the keys of all, to be refused with a reason.
const APPS: [(&str, &[&str], Option<&str>); 7] = [
    ("metallb", &["enabled", "version"], Some("metallb")),
    ("ingress", &["enabled", "class", "traefik", "version"], Some("traefik")),
    ("sealedsecrets", &["enabled", "version"], Some("sealed-secrets")),
    ("certmanager", &["enabled", "email", "version"], Some("cert-manager")),
    ("cinder", &["enabled", "version"], None),
    ("nfs", &["enabled", "servers", "version"], Some("nfs")),
    ("monitoring", &["enabled", "version"], None),
];

impl Config {
    /// `read` gives the text of a file in the cluster's folder.
    pub fn read(read: impl Fn(&str) -> io::Result<String>) -> Result<Self, Refusals> {
        let refusals = RefCell::new(Vec::new());
        let files = Files::load(read, &refusals);
        let config = files.are_whole.then(|| config(&files, &refusals));
        let refusals: BTreeSet<Refusal> = refusals.into_inner().into_iter().collect();
        config.filter(|_| refusals.is_empty()).ok_or_else(|| Refusals(refusals.into_iter().collect()))
    }
}

fn config(files: &Files, refusals: &RefCell<Vec<Refusal>>) -> Config {
    let top = files.top(refusals);
    // Other sections are the provisioner's, but a misspelt one of ours would be ignored in silence.
    for key in top.keys().filter(|key| !READ.contains(key)) {
        nearest(key, &READ)
            .iter()
            .for_each(|meant| top.get(key).refuse(&format!("is not read; did you mean {meant}?")));
    }
    top.get("include").belongs_in(CLUSTER_FILE);
    if !top.get("name").is_present() {
        refusals.borrow_mut().push(Refusal { file: CLUSTER_FILE.into(), line: 0, cause: "name is missing".into() });
    }
    let cluster_keys = CLUSTER_KEYS.into_iter().chain(APPS.map(|(app, ..)| app));
    let known: Vec<&str> = cluster_keys.clone().chain(["git"]).chain(SECRET_KEYS).collect();
    let argocd = top.get("argocd").nullable().mapping_of(&known);
    if !files.are_included {
        cluster_keys.for_each(|key| argocd.get(key).belongs_in(CLUSTER_FILE));
        SECRET_KEYS.iter().for_each(|key| argocd.get(key).belongs_in(SECRETS_FILE));
        argocd.get("git").get("url").belongs_in(CLUSTER_FILE);
        ["username", "token"].iter().for_each(|key| argocd.get("git").get(key).belongs_in(SECRETS_FILE));
    }
    let (hub_kubeconfig, hub_context) = hub(&argocd);
    let (rancher, ingress) = (top.get("rancher").nullable().mapping(), argocd.get("ingress"));
    let automated = argocd.get("automated");
    Config {
        name: name(&top.get("name")),
        hub_kubeconfig,
        hub_context,
        admins: members(&argocd, &rancher, "admins"),
        users: members(&argocd, &rancher, "users"),
        repositories: repositories(&argocd),
        sync: argocd.get("sync").nullable().boolean().unwrap_or(false),
        // A key with no value turns it off.
        automated: !automated.is_present() || automated.nullable().boolean().unwrap_or(false),
        apps: apps(&argocd, &top.get("charts")),
        ingress_class: optional_text(ingress.get("class")).unwrap_or_else(|| "traefik".into()),
        acme_email: optional_text(argocd.get("certmanager").get("email")).unwrap_or_default(),
        nfs_servers: nfs_servers(argocd.get("nfs").get("servers")),
        openstack: openstack(&top, &argocd.get("cinder").get("enabled")),
        is_on_proxmox: top.get("proxmox").nullable().mapping().is_present(),
        ingress_pool: ingress_pool(&top),
    }
}

/// Null and empty text count as absent.
fn optional_text(key: Section) -> Option<String> {
    key.nullable().text().filter(|text| !text.is_empty())
}

fn name(key: &Section) -> String {
    let Some(name) = key.text() else { return String::new() };
    if !is_label(&name) {
        key.refuse("must be at most 63 lower-case letters, digits and inner hyphens");
    } else if name == "default" || name == IN_CLUSTER_NAME {
        key.refuse("must not be default or in-cluster, which are the hub's own project and cluster");
    }
    name
}

fn hub(argocd: &Section) -> (Option<String>, Option<String>) {
    let is_named = argocd.get("kubeconfig").is_set() || argocd.get("context").is_set();
    for key in ["url", "token"] {
        if optional_text(argocd.get(key)).is_some() && !is_named {
            argocd.get(key).refuse("is not a supported way to the hub; set argocd.kubeconfig or argocd.context");
        }
    }
    (optional_text(argocd.get("kubeconfig")), optional_text(argocd.get("context")))
}

fn members(argocd: &Section, rancher: &Section, tier: &str) -> Vec<String> {
    let listed = argocd.get(tier).words().into_iter().chain(rancher.get(tier).nullable().texts());
    let mut seen = BTreeSet::new();
    listed.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty() && seen.insert(name.clone())).collect()
}

fn repositories(argocd: &Section) -> Option<Repositories> {
    let git = argocd.get("git").mapping_of(&["url", "username", "token"]);
    let (own, infra) = (git.get("url"), argocd.get("infra").mapping_of(&["url"]).get("url"));
    match (own.is_present(), infra.is_present()) {
        (true, false) => own.refuse("needs argocd.infra.url; set both or neither"),
        (false, true) => infra.refuse("needs argocd.git.url; set both or neither"),
        _ => {}
    }
    let [username, token] = ["username", "token"].map(|key| {
        let text = git.get(key).text().unwrap_or_default();
        if !text.is_empty() && !own.is_present() {
            git.get(key).refuse("needs argocd.git.url");
        }
        text
    });
    let (own, infra) = repository_url(&own).zip(repository_url(&infra))?;
    Some(Repositories { own, infra, username, token: token.into() })
}

fn repository_url(key: &Section) -> Option<String> {
    let url = key.word()?;
    if let Some((scheme, rest)) = url.trim().split_once("://")
        && let Some((login, _)) = rest.split_once('@')
        // A password may hold a slash. Over HTTP, a token may stand in the place of the user.
        && let host = login.split('/').next().unwrap_or_default()
        && (host.split_once(':').is_some_and(|(_, port)| host == login || port.parse::<u16>().is_err())
            || (host == login && scheme.to_lowercase().starts_with("http")))
    {
        key.refuse("holds a login, which an Application would show; put it in argocd.git or a repository Secret");
    }
    Some(url)
}

fn apps(argocd: &Section, charts: &Section) -> BTreeMap<&'static str, App> {
    let read = |(name, keys, chart): (&'static str, &[&str], Option<&str>)| {
        let app = argocd.get(name).mapping_of(keys);
        let enabled = app.get("enabled").boolean().unwrap_or(false);
        if let Some(chart) = chart.filter(|chart| enabled && is_chart_enabled(&charts.get(chart))) {
            app.get("enabled").refuse(&format!("would install what charts.{chart} installs; keep one of them"));
        }
        let version = match name {
            "ingress" => {
                app.get("version").refuse("would be ignored; pin Traefik with argocd.ingress.traefik.version");
                app.get("traefik").nullable().mapping_of(&["version"]).get("version").word()
            }
            "nfs" | "monitoring" => {
                app.get("version").refuse("would be ignored; the infrastructure chart chooses it");
                None
            }
            _ => app.get("version").word(),
        };
        (name, App { enabled, version })
    };
    APPS.into_iter().map(read).collect()
}

/// An entry under `charts` is on unless it says otherwise.
fn is_chart_enabled(chart: &Section) -> bool {
    chart.is_present() && (chart.get("enabled").is_true() || !chart.get("enabled").is_present())
}

fn nfs_servers(servers: Section) -> Map<String, Value> {
    let servers = servers.nullable().mapping();
    let server = |name: &str| {
        let server = servers.get(name).mapping();
        let fields = server.keys().filter_map(|field| Some((field, server.get(field).value()?)));
        (name.to_owned(), fields.collect())
    };
    servers.keys().map(server).collect()
}

fn openstack(top: &Section, cinder: &Section) -> Option<OpenStack> {
    let openstack = top.get("openstack").nullable().mapping();
    if openstack.is_present() {
        top.get("proxmox").nullable().refuse("and openstack cannot both be set");
    }
    let url = optional_text(openstack.get("url")).unwrap_or_default();
    let [id, secret] = ["credential_id", "credential_secret"].map(|key| openstack.get(key).text().unwrap_or_default());
    if cinder.is_true() {
        let keys = ["url", "credential_id", "credential_secret"];
        let missing = keys.iter().filter(|key| !openstack.get(key).is_set()).map(|key| format!("openstack.{key}"));
        let missing = missing.collect::<Vec<_>>().join(" and ");
        if !missing.is_empty() {
            cinder.refuse(&format!("needs {missing}"));
        }
        for (key, _) in keys.iter().zip([&url, &id, &secret]).filter(|(_, text)| text.contains(['\r', '\0'])) {
            openstack.get(key).refuse("holds a carriage return or a NUL, which cloud.conf cannot");
        }
    }
    let region = optional_text(openstack.get("region")).unwrap_or_else(|| super::values::DEFAULT_REGION.into());
    openstack.is_present().then(|| OpenStack {
        url,
        region,
        credential_id: id.into(),
        credential_secret: secret.into(),
    })
}

fn ingress_pool(top: &Section) -> Option<String> {
    let [newer, older] = [top.get("network"), top.get("proxmox").get("network")]
        .map(|network| network.get("external").get("ingress_pool").nullable());
    if newer.is_present() {
        older.refuse("and network.external.ingress_pool cannot both be set");
    }
    let key = if newer.is_present() { newer } else { older };
    let pool = key.word()?;
    let is_address = |text: &str| text.trim().parse::<IpAddr>().is_ok();
    let is_pool = match (pool.split_once('-'), pool.split_once('/')) {
        (Some((first, last)), _) => is_address(first) && is_address(last),
        (_, Some((network, bits))) => is_address(network) && bits.parse::<u8>().is_ok(),
        _ => is_address(&pool),
    };
    if !is_pool {
        key.refuse("must be a range, as in 192.0.2.10-192.0.2.20, a network or an address");
    }
    Some(pool)
}
