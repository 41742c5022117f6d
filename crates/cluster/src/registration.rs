//! Cluster Secrets: where a cluster is, and how to sign in to it.

use std::collections::BTreeMap;
use std::fmt;

use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use tiphys_model::ObjectExt;
use tiphys_model::names::{IN_CLUSTER_NAME, IN_CLUSTER_SERVER};
use tiphys_plan::ClusterIdentity;

use crate::{Client, Error};

const AWS_COMMAND: &str = "argocd-k8s-auth";

/// Which credential commands a cluster Secret may run.
#[derive(Clone, Debug, Default)]
pub struct ExecPolicy {
    pub allowed_commands: Vec<String>,
}

#[derive(Clone, PartialEq)]
pub enum Credentials {
    /// The connection that we have to the hub.
    Hub,
    Kubeconfig(Value),
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Credentials")
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Registration {
    pub identity: ClusterIdentity,
    /// The only namespaces that may be watched and written, unless it is empty.
    pub namespaces: Vec<String>,
    pub cluster_resources: bool,
    /// Or why they cannot be used.
    pub credentials: Result<Credentials, String>,
}

impl Registration {
    pub fn in_cluster() -> Self {
        let identity =
            ClusterIdentity { server: IN_CLUSTER_SERVER.into(), name: IN_CLUSTER_NAME.into(), project: String::new() };
        Self { identity, namespaces: Vec::new(), cluster_resources: true, credentials: Ok(Credentials::Hub) }
    }

    pub fn from_secret(secret: &str, data: &BTreeMap<String, Vec<u8>>, policy: &ExecPolicy) -> Self {
        let text =
            |key| data.get(key).map(|value| String::from_utf8_lossy(value).trim().to_owned()).unwrap_or_default();
        let identity = ClusterIdentity {
            server: text("server").trim_end_matches('/').into(),
            name: text("name"),
            project: text("project"),
        };
        let namespaces: Vec<String> =
            text("namespaces").split(',').map(str::trim).filter(|name| !name.is_empty()).map(String::from).collect();
        Self {
            cluster_resources: namespaces.is_empty() || text("clusterResources") == "true",
            namespaces,
            credentials: credentials(&identity, &text("config"), policy)
                .map_err(|cause| format!("cluster Secret {secret}: {cause}")),
            identity,
        }
    }

    /// Where to look for objects of a kind. The empty name stands for everywhere.
    pub fn namespaces_for(&self, resource: &crate::Resource) -> Vec<String> {
        match resource.namespaced {
            true if !self.namespaces.is_empty() => self.namespaces.clone(),
            false if !self.cluster_resources => Vec::new(),
            _ => vec![String::new()],
        }
    }

    /// Makes no request yet. Equal Secrets share connections, and the limit on concurrent requests.
    pub async fn connect(&self, hub: &Client) -> Result<Client, Error> {
        let refused = |cause| Error::Refused(format!("the Secret of cluster {}: {cause}", self.identity.server));
        match self.credentials.as_ref().map_err(|cause| Error::Refused(cause.clone()))? {
            Credentials::Hub => Ok(hub.clone()),
            Credentials::Kubeconfig(kubeconfig) => {
                let origin = format!("{} {} {kubeconfig}", hub.config().cluster_url, self.identity.project);
                Ok(Client::shared(origin.as_bytes(), config(kubeconfig, hub.config()).await.map_err(refused)?))
            }
        }
    }

    /// Whether objects in this namespace, or cluster-scoped ones if it is empty, are ours to manage.
    pub fn reaches(&self, namespace: &str) -> Result<(), String> {
        let server = &self.identity.server;
        if namespace.is_empty() && !self.cluster_resources {
            return Err(format!("the Secret of cluster {server} lists namespaces and does not set clusterResources"));
        }
        if !namespace.is_empty()
            && !self.namespaces.is_empty()
            && !self.namespaces.iter().any(|listed| listed == namespace)
        {
            return Err(format!("the Secret of cluster {server} does not list namespace {namespace}"));
        }
        Ok(())
    }
}

fn credentials(cluster: &ClusterIdentity, config: &str, policy: &ExecPolicy) -> Result<Credentials, String> {
    let config: Value = serde_json::from_str(if config.is_empty() { "{}" } else { config })
        .map_err(|error| format!("config is not JSON, at line {} column {}", error.line(), error.column()))?;
    let tls = &config["tlsClientConfig"];
    let exec = exec(&config);
    let given = |value: &Value| Some(value.clone()).filter(|value| !value.is_null() && value != "");
    let user = json!({
        "token": given(&config["bearerToken"]),
        "username": given(&config["username"]),
        "password": given(&config["password"]),
        "client-certificate-data": given(&tls["certData"]),
        "client-key-data": given(&tls["keyData"]),
        "exec": exec,
    });
    let scoped = !cluster.project.is_empty();
    if let Some(command) = exec.as_ref().map(|exec| exec["command"].text()) {
        if scoped {
            return Err("a project-scoped Secret may not run a credential command".into());
        }
        if !policy.allowed_commands.iter().any(|allowed| allowed == command) {
            return Err(format!("the credential command {command:?} is not allowed; list it with --allow-exec"));
        }
    }
    let anonymous = user.as_object().is_some_and(|fields| fields.values().all(Value::is_null));
    if cluster.server == IN_CLUSTER_SERVER && anonymous {
        // Whoever may write a project's Secrets would otherwise grant the project our own access.
        let refusal = || "a project-scoped Secret for the hub needs credentials of its own".into();
        return (!scoped).then_some(Credentials::Hub).ok_or_else(refusal);
    }
    Ok(Credentials::Kubeconfig(json!({
        "current-context": "cluster",
        "contexts": [{"name": "cluster", "context": {"cluster": "cluster", "user": "user"}}],
        "users": [{"name": "user", "user": user}],
        "clusters": [{"name": "cluster", "cluster": {
            "server": cluster.server,
            "insecure-skip-tls-verify": tls["insecure"],
            "certificate-authority-data": given(&tls["caData"]),
            "tls-server-name": given(&tls["serverName"]),
            "proxy-url": given(&config["proxyUrl"]),
        }}],
    })))
}

fn exec(config: &Value) -> Option<Value> {
    let (aws, provider) = (&config["awsAuthConfig"], &config["execProviderConfig"]);
    let (command, arguments, api_version) = if aws.is_object() {
        let flags = [("--cluster-name", "clusterName"), ("--role-arn", "roleARN"), ("--profile", "profile")];
        let flags = flags
            .iter()
            .filter(|(_, key)| !aws[key].text().is_empty())
            .map(|(flag, key)| format!("{flag}={}", aws[key].text()));
        (AWS_COMMAND, std::iter::once("aws".into()).chain(flags).collect(), "client.authentication.k8s.io/v1beta1")
    } else {
        (provider["command"].as_str()?, provider["args"].clone(), provider["apiVersion"].text())
    };
    let environment =
        provider["env"].as_object().into_iter().flatten().map(|(name, value)| json!({"name": name, "value": value}));
    Some(json!({
        "apiVersion": api_version, "command": command, "args": arguments,
        "env": environment.collect::<Value>(), "interactiveMode": "Never",
    }))
}

/// `hub` stands in for the in-cluster address, which need not resolve where we run.
pub(crate) async fn config(kubeconfig: &Value, hub: &kube::Config) -> Result<kube::Config, String> {
    // The parser's own message could quote a credential.
    let parsed: Kubeconfig =
        serde_json::from_value(kubeconfig.clone()).map_err(|_| "config has a field of the wrong type")?;
    let loaded = kube::Config::from_custom_kubeconfig(parsed, &KubeConfigOptions::default()).await;
    let config = loaded.map_err(|error| error.to_string())?;
    let is_hub = kubeconfig["clusters"][0]["cluster"]["server"] == IN_CLUSTER_SERVER;
    let mut own = if is_hub { hub.clone() } else { config.clone() };
    own.auth_info = config.auth_info;
    Ok(own)
}
