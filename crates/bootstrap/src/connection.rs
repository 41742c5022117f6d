//! One context of a kubeconfig, as a cluster Secret holds it.

use std::io;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tiphys_model::{ObjectExt, redact_url};

/// Where a cluster is and how to sign in to it. It holds credentials, so it does not print.
#[derive(Clone)]
pub struct Connection {
    cluster: Value,
    user: Value,
}

impl Connection {
    /// Takes `context`, or else the current one, or else the only one, and puts the files that it names inline.
    pub fn read(
        kubeconfig: &Value,
        context: Option<&str>,
        read_file: impl Fn(&str) -> io::Result<Vec<u8>>,
    ) -> Result<Self, String> {
        let mut connection = choose(kubeconfig, context)?;
        let load = |entry: &Value, field: &str| match entry[field].text() {
            "" => Ok(None),
            path => read_file(path).map(Some).map_err(|error| format!("cannot read {field} {path}: {error}")),
        };
        let inline = |entry: &mut Value, field: &str| {
            let data = format!("{field}-data");
            if entry[&data].text().is_empty() {
                entry[&data] = load(entry, field)?.map(|bytes| BASE64_STANDARD.encode(bytes)).into();
            }
            entry[field] = Value::Null;
            Ok::<_, String>(())
        };
        inline(&mut connection.cluster, "certificate-authority")?;
        inline(&mut connection.user, "client-certificate")?;
        inline(&mut connection.user, "client-key")?;
        // As in kubectl, the file wins over a token beside it.
        if let Some(bytes) = load(&connection.user, "tokenFile")? {
            connection.user["token"] = String::from_utf8(bytes).map_err(|_| "tokenFile is not text")?.trim().into();
        }
        connection.user["tokenFile"] = Value::Null;
        let server = connection.server().to_owned();
        connection.at(&server)
    }

    /// The same cluster at another address.
    pub fn at(mut self, server: &str) -> Result<Self, String> {
        if !server.starts_with("https://") && !server.starts_with("http://") {
            return Err("the cluster's server must be a URL that starts with https://".into());
        }
        if redact_url(server) != server {
            return Err("the cluster's server URL holds a login, a query or spaces, and Applications show it".into());
        }
        self.cluster["server"] = server.into();
        Ok(self)
    }

    /// The same cluster, signed in to by `token` alone.
    pub fn with_token(self, token: &str) -> Self {
        Self { user: json!({"token": token}), ..self }
    }

    pub fn server(&self) -> &str {
        self.cluster["server"].text()
    }

    /// The credential command, which the controller runs only if it is allowed to.
    pub fn command(&self) -> Option<&str> {
        self.user["exec"]["command"].as_str()
    }

    /// A kubeconfig with this context alone, which names no file.
    pub fn kubeconfig(&self) -> Value {
        json!({
            "current-context": "only",
            "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
            "clusters": [{"name": "only", "cluster": self.cluster}],
            "users": [{"name": "only", "user": self.user}],
        })
    }

    /// The `config` of a cluster Secret.
    pub fn config(&self) -> Result<String, String> {
        let (cluster, user) = (&self.cluster, &self.user);
        let mut unsupported = ["auth-provider", "as", "as-uid", "as-groups", "as-user-extra"].into_iter();
        if let Some(field) = unsupported.find(|field| !user[field].is_null()) {
            return Err(format!("a cluster Secret cannot hold the user's {field}; `tiphys cluster add` makes a token"));
        }
        if user["exec"]["provideClusterInfo"] == true {
            return Err("a cluster Secret cannot hold provideClusterInfo; `tiphys cluster add` makes a token".into());
        }
        let (certificate, key) = (&user["client-certificate-data"], &user["client-key-data"]);
        if certificate.text().is_empty() != key.text().is_empty() {
            return Err("the user needs both a client certificate and its key".into());
        }
        let mut config = given([
            ("bearerToken", &user["token"]),
            ("username", &user["username"]),
            ("password", &user["password"]),
            ("execProviderConfig", &self.exec_provider()),
        ]);
        if config == json!({}) && certificate.text().is_empty() {
            return Err("the user has no token, client certificate, password or credential command".into());
        }
        config["tlsClientConfig"] = given([
            ("insecure", &(cluster["insecure-skip-tls-verify"] == true).into()),
            ("serverName", &cluster["tls-server-name"]),
            ("caData", &cluster["certificate-authority-data"]),
            ("certData", certificate),
            ("keyData", key),
        ]);
        if !cluster["proxy-url"].text().is_empty() {
            config["proxyUrl"] = cluster["proxy-url"].clone();
        }
        Ok(format!("{config}\n"))
    }

    fn exec_provider(&self) -> Value {
        let exec = &self.user["exec"];
        if !exec.is_object() {
            return Value::Null;
        }
        let variables = exec["env"].as_array().into_iter().flatten();
        let variables: Value = variables.map(|variable| (variable["name"].text(), variable["value"].text())).collect();
        given([
            ("apiVersion", &exec["apiVersion"]),
            ("command", &exec["command"]),
            ("args", &exec["args"]),
            ("env", &variables),
        ])
    }
}

fn given<const N: usize>(fields: [(&str, &Value); N]) -> Value {
    let says_something = |value: &Value| !value.is_null() && value != "" && *value != json!({});
    fields.into_iter().filter(|(_, value)| says_something(value)).map(|(name, value)| (name, value.clone())).collect()
}

fn choose(kubeconfig: &Value, context: Option<&str>) -> Result<Connection, String> {
    // `kind` is cluster, user or context. With no name, there must be no choice.
    let entry = |kind: &str, name: &str| {
        let entries = kubeconfig[format!("{kind}s")].items();
        let found = match (name, entries) {
            ("", [only]) => only,
            ("", []) => return Err(format!("it has no {kind}")),
            ("", _) => return Err(format!("it has several {kind}s, and no current-context picks one")),
            _ => entries.iter().find(|entry| entry["name"] == name).ok_or(format!("it has no {kind} {name:?}"))?,
        };
        Ok(Some(&found[kind]).filter(|body| body.is_object()).cloned().unwrap_or_else(|| json!({})))
    };
    let name = context.unwrap_or(kubeconfig["current-context"].text());
    if name.is_empty() && kubeconfig["contexts"].items().is_empty() {
        return Ok(Connection { cluster: entry("cluster", "")?, user: entry("user", "")? });
    }
    let context = entry("context", name)?;
    let named = |kind: &str| match context[kind].text() {
        "" => Err(format!("its context names no {kind}")),
        name => entry(kind, name),
    };
    Ok(Connection { cluster: named("cluster")?, user: named("user")? })
}
