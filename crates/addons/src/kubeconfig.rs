//! A kubeconfig from a Secret. Whoever wrote it may not run commands here, nor read our files.

use serde_json::{Map, Value, json};
use tiphys_model::ObjectExt;

use crate::hub::entries;

const CLUSTER_FIELDS: &str =
    "server certificate-authority-data insecure-skip-tls-verify tls-server-name proxy-url disable-compression";
const USER_FIELDS: &str = "token username password client-certificate-data client-key-data as as-groups";
const REFUSED_FIELDS: &str =
    "exec auth-provider tokenFile client-certificate client-key certificate-authority as-uid as-user-extra";

pub struct Kubeconfig {
    pub server: String,
    /// The current context alone, with only the fields that hold their data inline.
    pub config: Value,
}

impl Kubeconfig {
    /// With no `key`, the Secret must have only one. No error quotes its content.
    pub fn from_secret(secret: &Value, key: &str) -> Result<Self, String> {
        let mut entries = entries(secret)?;
        let content = match key {
            "" if entries.len() > 1 => return Err("it has several keys; name one in spec.kubeconfigKeyName".into()),
            "" => entries.pop_first().ok_or("it is empty")?.1,
            key => entries.remove(key).ok_or_else(|| format!("it has no key {key}"))?,
        };
        Self::parse(&String::from_utf8_lossy(&content))
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let file =
            tiphys_yaml::parse(text).map_err(|error| format!("the kubeconfig is not YAML, at line {}", error.line))?;
        let entry = |kind: &str, name: &Value| {
            let found = file[format!("{kind}s")].items().iter().find(|entry| entry["name"] == *name);
            found.map(|entry| &entry[kind]).ok_or_else(|| format!("the kubeconfig lacks its current {kind}"))
        };
        let context = match (file["current-context"].text(), file["contexts"].items()) {
            ("", [only]) => &only["context"],
            _ => entry("context", &file["current-context"])?,
        };
        let cluster = inline(entry("cluster", &context["cluster"])?, CLUSTER_FIELDS)?;
        let user = inline(entry("user", &context["user"])?, USER_FIELDS)?;
        let server = cluster.get("server").and_then(Value::as_str).ok_or("the kubeconfig names no server")?;
        Ok(Self {
            server: server.trim_end_matches('/').into(),
            config: json!({
                "current-context": "cluster",
                "contexts": [{"name": "cluster", "context": {"cluster": "cluster", "user": "user"}}],
                "clusters": [{"name": "cluster", "cluster": cluster}],
                "users": [{"name": "user", "user": user}],
            }),
        })
    }
}

fn inline(section: &Value, allowed: &str) -> Result<Map<String, Value>, String> {
    let mut fields = section.as_object().cloned().unwrap_or_default();
    fields.retain(|name, value| name != "extensions" && !value.is_null() && value != "");
    let Some(name) = fields.keys().find(|name| !allowed.split(' ').any(|field| field == *name)) else {
        return Ok(fields);
    };
    // In a damaged file, any other key could be a credential.
    let name = REFUSED_FIELDS.split(' ').find(|field| field == name).unwrap_or("an unknown field");
    Err(format!(
        "the kubeconfig sets {name}, and one from a Secret may not run commands or read files; \
         give a token, or certificates as data"
    ))
}
