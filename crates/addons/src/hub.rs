//! What assembling needs from its surroundings, and how the objects that it gets are read.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use tiphys_model::{ObjectExt, Strings};
use tiphys_render::{Job, Rendered};
use tiphys_snapshot::archive::{MOST_BYTES, Root, unpack_tar_gz};
use tiphys_snapshot::{Fetched, MemoryTree, Remote, Snapshot};

use crate::names::{FLUX_GROUP, SECRET_TYPE};
use crate::spec::Reference;

pub(crate) const FLUX_KINDS: [&str; 3] = ["GitRepository", "OCIRepository", "Bucket"];

pub trait Hub: Sync {
    /// Whether a Flux source's Secret is wanted. A person's command has credentials of its own.
    const USES_LOGINS: bool = true;

    fn control_namespace(&self) -> &str;
    /// `None` if there is certainly no such object. An `api_version` of `group/` asks for any version.
    fn object(&self, wanted: &Reference) -> impl Future<Output = Result<Option<Arc<Value>>, String>> + Send;
    fn fetch(&self, wanted: Fetch) -> impl Future<Output = Result<Fetched, String>> + Send;
    /// The bases and charts that the render asks for get no credentials: a tenant may have written its files.
    fn render(&self, job: Job) -> impl Future<Output = Result<Arc<Rendered>, String>> + Send;
}

pub enum Fetch {
    /// Asked for again after `interval`, or else with each poll.
    Remote { remote: Remote, login: Login, interval: Option<Duration> },
    /// See [`unpack_artifact`](crate::unpack_artifact).
    Artifact { url: String, digest: String },
}

#[derive(Clone)]
pub enum Login {
    Anonymous,
    /// The control namespace's repository Secrets: only for what a ClusterProfile names.
    Operator,
    /// `data` is that of an Argo CD repository Secret.
    Own {
        data: BTreeMap<String, Vec<u8>>,
        known_hosts: String,
        certificates: Strings,
    },
}

impl Reference {
    pub fn core(kind: &str, namespace: &str, name: &str) -> Self {
        Self { api_version: "v1".into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    /// A ConfigMap, a Secret or one of Flux's sources.
    pub(crate) fn source(kind: &str, namespace: &str, name: &str) -> Result<Self, String> {
        let core = Self::core(kind, namespace, name);
        match kind {
            "ConfigMap" | "Secret" => Ok(core),
            _ if FLUX_KINDS.contains(&kind) => Ok(Self { api_version: format!("{FLUX_GROUP}/"), ..core }),
            _ => Err(format!("the kind {kind:?} is not ConfigMap, Secret, {}", FLUX_KINDS.join(", "))),
        }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

pub(crate) fn is_flux(object: &Value) -> bool {
    FLUX_KINDS.contains(&object["kind"].text())
}

/// Naming a Secret must not be enough to read it.
pub(crate) fn check_secret_type(object: &Value) -> Result<(), String> {
    if object["kind"] == "Secret" && object["type"] != SECRET_TYPE {
        return Err(format!("unsupported secret type: Secret {} must have the type {SECRET_TYPE}", object.name()));
    }
    Ok(())
}

/// The content of a ConfigMap or Secret, as stored or as written.
pub(crate) fn entries(object: &Value) -> Result<BTreeMap<String, Vec<u8>>, String> {
    let (encoded, plain) = if object["kind"] == "Secret" { ("data", "stringData") } else { ("binaryData", "data") };
    let pairs = |field: &str| object[field].as_object().into_iter().flatten();
    let decoded =
        pairs(encoded).map(|(key, value)| match BASE64_STANDARD.decode(value.text().replace(['\r', '\n'], "")) {
            Ok(content) => Ok((key.clone(), content)),
            Err(_) => Err(format!("{encoded}.{key} is not base64")),
        });
    decoded.chain(pairs(plain).map(|(key, value)| Ok((key.clone(), value.text().into())))).collect()
}

pub(crate) fn unversioned(snapshot: Snapshot) -> Fetched {
    Fetched { snapshot, revision: String::new() }
}

pub(crate) fn tree<P: AsRef<str>, C: AsRef<[u8]>>(files: impl IntoIterator<Item = (P, C)>) -> Result<Fetched, String> {
    MemoryTree::of(files).map(unversioned).map_err(|error| error.to_string())
}

/// The files of a Flux source, or of the tarball under `key` in a ConfigMap or Secret.
pub(crate) async fn files(source: &Value, key: &str, hub: &impl Hub) -> Result<Fetched, String> {
    if is_flux(source) {
        return crate::flux::files(source, hub).await;
    }
    check_secret_type(source)?;
    let archive = entries(source)?.remove(key).ok_or_else(|| format!("{key} missing"))?;
    unpack_tar_gz(&archive, Root::Top, MOST_BYTES).map(unversioned).map_err(|error| format!("{key}: {error}"))
}
