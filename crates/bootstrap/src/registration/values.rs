//! The Helm values of the infrastructure chart.

use std::fmt::Write;
use std::net::IpAddr;

use serde_json::{Value, json};
use tiphys_yaml::{Scalar, resolve};

use super::config::{Config, Facts};

pub(super) const DEFAULT_REGION: &str = "RegionOne";
/// A longer key must be announced with `?`.
const LONGEST_SIMPLE_KEY: usize = 1000;

pub(super) fn infrastructure(config: &Config, facts: &Facts) -> Value {
    let (cloud, openstack) = (&facts.cloud, config.openstack.as_ref());
    let address = |address: Option<IpAddr>| address.map(|address| address.to_string()).unwrap_or_default();
    let pinned = |app: &str, mut values: Value| {
        if let Some(version) = config.apps.get(app).and_then(|app| app.version.as_deref()) {
            values["version"] = version.into();
        }
        values
    };
    let app = |app: &str, mut values: Value| {
        values["enabled"] = config.enables(app).into();
        pinned(app, values)
    };
    let mut nfs = json!({"type": "csi", "mountPermissions": "0777"});
    if config.enables("nfs") && !config.nfs_servers.is_empty() {
        nfs["servers"] = config.nfs_servers.clone().into();
    }
    json!({
        "cluster": {
            "name": config.name,
            "url": facts.connection.server(),
            "rancher": {"id": facts.rancher_id.as_deref().unwrap_or_default()},
        },
        "openstack": {
            "project": cloud.project.as_deref().unwrap_or_default(),
            "auth_url": openstack.map_or("", |openstack| &openstack.url),
            "region": openstack.map_or(DEFAULT_REGION, |openstack| &openstack.region),
        },
        "sync": config.sync,
        "notifications": {},
        "metallb": app("metallb", json!({"addresses": Vec::from_iter(address_pool(config, facts))})),
        "certmanager": app("certmanager", json!({"email": config.acme_email, "class": config.ingress_class})),
        "ingresscontroller": {
            "enabled": config.enables("ingress"),
            "class": config.ingress_class,
            "publicIP": address(cloud.floating_ip),
            "privateIP": address(cloud.vip),
            "traefik": pinned("ingress", json!({"storageClass": "", "ports": {}})),
        },
        "sealedsecrets": app("sealedsecrets", json!({})),
        "cinder": app("cinder", json!({})),
        "monitoring": app("monitoring", json!({})),
        "nfs": app("nfs", nfs),
        "gateway_crd": {"enabled": true},
        "healthmonitor": {
            "enabled": false, "targetRevision": "HEAD", "nfs": false,
            "notifiers": {"console": {"report": "change", "threshold": 0}},
        },
        "longhorn": {"enabled": false, "replicas": 3},
        "manila": {"enabled": false, "protocols": []},
        "raw": {"enabled": true, "resources": [], "templates": []},
    })
}

fn address_pool(config: &Config, facts: &Facts) -> Option<String> {
    let pool = config.ingress_pool.clone().filter(|_| !config.is_on_openstack());
    let pool = pool.or(facts.cloud.vip.map(|vip| vip.to_string())).filter(|_| config.enables("metallb"))?;
    Some(match pool.trim().parse::<IpAddr>() {
        Ok(IpAddr::V4(address)) => format!("{address}/32"),
        Ok(IpAddr::V6(address)) => format!("{address}/128"),
        Err(_) => pool,
    })
}

/// Block YAML with each scalar on one line, which YAML 1.1 and 1.2 readers all take for the same values.
///
/// Kubernetes' own writer folds long text, and leaves bare some that Python's reader gives a meaning, such as `=`.
pub(super) fn text(values: &Value) -> String {
    let mut out = String::new();
    block(values, 0, &mut out);
    out.split_off(1) + "\n"
}

/// Each entry starts its own line.
fn block(value: &Value, indent: usize, out: &mut String) {
    let line_break = format!("\n{:indent$}", "");
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (key, value) in fields {
                let key = scalar(key);
                let (before, after) =
                    if key.len() > LONGEST_SIMPLE_KEY { ("? ", line_break.as_str()) } else { ("", "") };
                out.extend([line_break.as_str(), before, &key, after, ":"]);
                block(value, indent + 2, out);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for item in items {
                out.extend([line_break.as_str(), "-"]);
                block(item, indent + 2, out);
            }
        }
        Value::String(text) => out.extend([" ", &scalar(text)]),
        other => out.extend([" ", &other.to_string()]),
    }
}

fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "._/@:-".contains(letter))
        && !text.ends_with(':')
        && resolve(text) == Scalar::Text;
    if is_plain {
        return text.into();
    }
    // JSON's escapes are YAML's too. These few it leaves bare, where YAML would break a line or refuse them.
    let mut quoted = String::new();
    for letter in Value::from(text).to_string().chars() {
        match letter {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                write!(quoted, "\\u{:04x}", u32::from(letter)).unwrap_or_default();
            }
            _ => quoted.push(letter),
        }
    }
    quoted
}
