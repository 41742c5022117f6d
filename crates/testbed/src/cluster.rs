//! One control plane: kube-apiserver, and kube-controller-manager for garbage collection and namespaces.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use rcgen::KeyPair;
use serde_json::{Value, json};

use crate::api::text;
use crate::authority::Authority;
use crate::{Api, KeyedCertificate, Kubelet, Process, Scratch, eventually, free_address, programs};

/// What the clusters of one testbed have in common.
pub(crate) struct Shared {
    pub scratch: Scratch,
    pub etcd_url: String,
    authority: Authority,
    flags: Vec<OsString>,
}

impl Shared {
    pub fn new(etcd_url: String, more_flags: &[&str]) -> Result<Self> {
        let (scratch, authority) = (Scratch::new()?, Authority::new()?);
        let (serving, account_key) = (authority.issue_for_loopback()?, KeyPair::generate()?);
        let audit_writes = json!({
            "apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"],
            "rules": [
                {"level": "Request", "verbs": ["delete", "deletecollection"]},
                {"level": "Metadata", "verbs": ["create", "update", "patch"]},
            ],
        });
        let files = [
            ("client-ca-file", authority.pem()),
            ("tls-cert-file", serving.certificate),
            ("tls-private-key-file", serving.key),
            ("service-account-key-file", account_key.public_key_pem()),
            ("service-account-signing-key-file", account_key.serialize_pem()),
            ("audit-policy-file", audit_writes.to_string()),
        ];
        let flag = |(name, content): (&str, String)| Ok(path_flag(name, &scratch.write(name, content)?));
        let flags = files.into_iter().map(flag).chain(more_flags.iter().map(|flag| Ok(flag.into())));
        Ok(Self { flags: flags.collect::<Result<_>>()?, scratch, etcd_url, authority })
    }
}

/// A request that changed, or tried to change, an object. Dry runs and reviews, which store nothing, are not counted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    pub verb: String,
    /// The plural, as in the URL.
    pub resource: String,
    pub namespace: String,
    pub name: String,
    /// The user that the request impersonated, if any.
    pub acting_as: Option<String>,
    /// The UID that a deletion made its precondition, if any.
    pub expected_uid: Option<String>,
    pub succeeded: bool,
}

pub struct Cluster {
    pub name: String,
    pub url: String,
    /// An administrator's bearer token.
    pub token: String,
    pub ca_pem: String,
    /// A kubeconfig file that holds the token.
    pub kubeconfig: PathBuf,
    pub api: Api,
    address: SocketAddr,
    controller_manager: Mutex<Option<Process>>,
    api_server: Mutex<Option<Process>>,
    shared: Arc<Shared>,
}

impl Cluster {
    pub(crate) fn launch(name: &str, shared: &Arc<Shared>) -> Result<Self> {
        let address = free_address()?;
        // Other users of the machine can reach loopback too, so the token must not be guessable.
        let mut random = [0; 16];
        aws_lc_rs::rand::fill(&mut random)?;
        let (url, token, ca_pem) = (format!("https://{address}"), hex::encode(random), shared.authority.pem());
        let mut cluster = Self {
            name: name.to_owned(),
            api: Api::new(&url, &token, &ca_pem)?,
            kubeconfig: PathBuf::new(),
            controller_manager: Mutex::default(),
            api_server: Mutex::default(),
            shared: shared.clone(),
            address,
            url,
            token,
            ca_pem,
        };
        cluster.kubeconfig = cluster.write_kubeconfig("admin", json!({"token": cluster.token}))?;
        cluster.launch_api_server()?;
        Ok(cluster)
    }

    /// The Secret that registers this cluster, by its token, with a controller in `namespace`.
    pub fn secret(&self, namespace: &str) -> Value {
        let config = json!({"bearerToken": self.token, "tlsClientConfig": {"caData": self.ca_base64()}});
        json!({
            "apiVersion": "v1", "kind": "Secret",
            "metadata": {
                "name": format!("cluster-{}", self.name), "namespace": namespace,
                "labels": {"argocd.argoproj.io/secret-type": "cluster"},
            },
            "stringData": {"name": self.name, "server": self.url, "config": config.to_string()},
        })
    }

    pub fn ca_base64(&self) -> String {
        BASE64_STANDARD.encode(&self.ca_pem)
    }

    /// A client certificate. The group `system:masters` makes its user an administrator.
    pub fn client_certificate(&self, user: &str, group: &str) -> Result<KeyedCertificate> {
        self.shared.authority.issue_for_user(user, group)
    }

    /// A kubeconfig file for an administrator of the given name, whose requests [`Self::writes_by`] can tell apart.
    pub fn kubeconfig_for(&self, user: &str) -> Result<PathBuf> {
        let KeyedCertificate { certificate, key } = self.client_certificate(user, "system:masters")?;
        let (certificate, key) = (BASE64_STANDARD.encode(certificate), BASE64_STANDARD.encode(key));
        self.write_kubeconfig(user, json!({"client-certificate-data": certificate, "client-key-data": key}))
    }

    /// Every write of `user` so far, oldest first, from the API server's audit log. The token's user is `admin`.
    pub fn writes_by(&self, user: &str) -> Result<Vec<Write>> {
        let log = std::fs::read_to_string(self.file("audit.log"))?;
        let quoted_user = json!(user).to_string();
        let whole_lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let mut writes = Vec::new();
        for line in whole_lines.filter(|line| line.contains(&quoted_user)) {
            let event: Value = serde_json::from_str(line)?;
            let is_dry_run =
                text(&event["requestURI"]).contains("dryRun=") || event["requestObject"]["dryRun"].is_array();
            let is_review = text(&event["objectRef"]["resource"]).ends_with("reviews");
            if event["user"]["username"] == user && !is_dry_run && !is_review {
                let target = |field: &str| text(&event["objectRef"][field]).to_owned();
                writes.push(Write {
                    verb: text(&event["verb"]).to_owned(),
                    resource: target("resource"),
                    namespace: target("namespace"),
                    name: target("name"),
                    acting_as: event["impersonatedUser"]["username"].as_str().map(str::to_owned),
                    expected_uid: event["requestObject"]["preconditions"]["uid"].as_str().map(str::to_owned),
                    succeeded: event["responseStatus"]["code"].as_u64().is_some_and(|code| code < 300),
                });
            }
        }
        Ok(writes)
    }

    /// Moves this cluster's workloads to ready until the result is dropped.
    pub fn start_kubelet(&self) -> Result<Kubelet> {
        Kubelet::start(&self.api)
    }

    /// From now on nothing is garbage-collected, and no namespace is emptied.
    pub fn stop_controller_manager(&self) {
        drop(self.controller_manager.lock().take());
    }

    /// Writes objects straight to etcd, unchecked, and many times faster than the API server would. Each has a key such
    /// as `configmaps/NAMESPACE/NAME`. One call takes up to 128 objects and 1.5 MiB.
    pub fn plant(&self, objects: impl Iterator<Item = (String, Value)>) -> Result<()> {
        let entries = objects.map(|(key, object)| (format!("/{}/{key}", self.name), object.to_string()));
        crate::store::Store::new(&self.shared.etcd_url)?.put(entries)
    }

    /// Kills the API server. Its objects stay in etcd.
    pub fn stop_api_server(&self) {
        drop(self.api_server.lock().take());
    }

    /// Starts the API server anew at the same address, and returns once it answers.
    pub fn restart_api_server(&self) -> Result<()> {
        self.stop_api_server();
        self.launch_api_server()?;
        self.wait_until_ready(|| Ok(()))
    }

    pub(crate) fn wait_until_ready(&self, mut check_store: impl FnMut() -> Result<()>) -> Result<()> {
        eventually(&format!("the API server of {}", self.name), || {
            check_store()?;
            self.api_server.lock().as_mut().map(Process::check_running).transpose()?;
            Ok(self.api.read_text("/readyz").ok().map(drop))
        })
    }

    pub(crate) fn start_controller_manager(&self) -> Result<()> {
        let signing_key = self.shared.scratch.path().join("service-account-signing-key-file");
        let mut command = Command::new(programs::find("kube-controller-manager")?);
        command
            .arg(path_flag("kubeconfig", &self.kubeconfig))
            .args(["--controllers=garbage-collector-controller,namespace-controller,serviceaccount-token-controller"])
            .arg(path_flag("service-account-private-key-file", &signing_key))
            .args(["--leader-elect=false", "--secure-port=0"]);
        *self.controller_manager.lock() = Some(Process::start(&command, &self.file("controller-manager.log"))?);
        Ok(())
    }

    fn launch_api_server(&self) -> Result<()> {
        let tokens = self.file("tokens");
        std::fs::write(&tokens, format!("{},admin,admin,system:masters\n", self.token))?;
        let mut command = Command::new(programs::find("kube-apiserver")?);
        command
            .args(&self.shared.flags)
            .args([path_flag("token-auth-file", &tokens), path_flag("audit-log-path", &self.file("audit.log"))])
            .args(["--etcd-servers", &self.shared.etcd_url, "--etcd-prefix", &format!("/{}", self.name)])
            .args(["--secure-port", &self.address.port().to_string(), "--bind-address=127.0.0.1"])
            // A loopback address is no valid endpoint for the `kubernetes` Service.
            .args(["--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"])
            .args(["--authorization-mode=RBAC", "--service-account-issuer=https://testbed.invalid"])
            // Nothing here creates the `default` service account that this plugin demands for every Pod.
            .args(["--disable-admission-plugins=ServiceAccount", "--allow-privileged"])
            .arg("--service-cluster-ip-range=10.96.0.0/16");
        *self.api_server.lock() = Some(Process::start(&command, &self.file("apiserver.log"))?);
        Ok(())
    }

    fn write_kubeconfig(&self, user: &str, credentials: Value) -> Result<PathBuf> {
        let name = &self.name;
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": name,
            "clusters": [{"name": name, "cluster": {"server": self.url, "certificate-authority-data": self.ca_base64()}}],
            "users": [{"name": user, "user": credentials}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": user, "namespace": "argocd"}}],
        });
        self.shared.scratch.write(&format!("{name}-{user}.kubeconfig"), config.to_string())
    }

    fn file(&self, name: &str) -> PathBuf {
        self.shared.scratch.path().join(format!("{}-{name}", self.name))
    }
}

fn path_flag(name: &str, path: &Path) -> OsString {
    let mut flag = OsString::from(format!("--{name}="));
    flag.push(path);
    flag
}
