//! Flux's sources: the artifact that Flux has made, or else the repository that the spec names.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use sha2::{Digest, Sha256, Sha384, Sha512};
use tiphys_model::{ObjectExt, Strings, parse_duration, redact_url};
use tiphys_snapshot::archive::{MOST_BYTES, Root, unpack_tar_gz};
use tiphys_snapshot::{Fetched, Remote};

use crate::hub::entries;
use crate::spec::{self, Reference, one_of};
use crate::{Fetch, Hub, Login, data};

const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);

data! {
    /// The part of a GitRepository or OCIRepository that we can carry out.
    struct Spec {
        optional {
            url: String,
            #[serde(rename = "ref")]
            reference: Revision,
            secret_ref: Option<Named>,
            interval: String,
            timeout: String,
            provider: String,
            insecure: bool,
            recurse_submodules: bool,
        }
    }

    struct Revision {
        optional { branch: String, tag: String, semver: String, name: String, commit: String, digest: String }
    }

    struct Named {
        required { name: String }
    }
}

pub(crate) async fn files(source: &Value, hub: &impl Hub) -> Result<Fetched, String> {
    let (artifact, status) = (&source["status"]["artifact"], &source["status"]);
    let has_controller = status["observedGeneration"].as_i64() > Some(0) || !status["conditions"].items().is_empty();
    let fetched = if artifact.is_object() {
        hub.fetch(Fetch::Artifact { url: artifact["url"].text().into(), digest: artifact["digest"].text().into() })
            .await
    } else if has_controller || source["kind"] == "Bucket" {
        Err("it has no artifact yet; see what Flux says in its status".into())
    } else {
        fetch_ourselves(source, hub).await
    };
    fetched.map_err(|cause| format!("{} {}/{}: {cause}", source["kind"].text(), source.namespace(), source.name()))
}

async fn fetch_ourselves<H: Hub>(source: &Value, hub: &H) -> Result<Fetched, String> {
    let without_flux = |cause| format!("{cause}, where no Flux controller serves the source");
    let spec: Spec = spec::read(&source["spec"]).map_err(without_flux)?;
    one_of("spec.provider", &spec.provider, &["generic"]).map_err(without_flux)?;
    let secret = match spec.secret_ref.as_ref().filter(|_| H::USES_LOGINS) {
        Some(Named { name }) => {
            let wanted = Reference::core("Secret", source.namespace(), name);
            entries(&*hub.object(&wanted).await?.ok_or_else(|| format!("{wanted} not found"))?)?
        }
        None => BTreeMap::new(),
    };
    let interval = Some(&spec.interval).filter(|text| !text.is_empty()).map(|text| parse_duration(text)).transpose()?;
    let interval = interval.map(|interval| interval.max(SHORTEST_INTERVAL));
    let remote = remote(source["kind"].text(), &spec);
    let fetched = hub.fetch(Fetch::Remote { remote, login: login(&spec, &secret), interval }).await?;
    if fetched.snapshot.kind(".sourceignore").is_ok_and(|kind| kind.is_some()) {
        return Err(without_flux("a .sourceignore file is not supported".into()));
    }
    Ok(fetched)
}

fn remote(kind: &str, Spec { url, reference, .. }: &Spec) -> Remote {
    let Revision { branch, tag, semver, name, commit, digest } = reference;
    let strongest = |choices: &[(&str, &String)], default: &str| {
        let given = choices.iter().find(|(_, text)| !text.is_empty());
        given.map_or(default.into(), |(prefix, text)| format!("{prefix}{text}"))
    };
    if kind == "OCIRepository" {
        return Remote::Oci {
            url: url.clone(),
            revision: strongest(&[("", digest), ("", semver), ("", tag)], "latest"),
        };
    }
    let choices = [("", commit), ("", name), ("", semver), ("refs/tags/", tag), ("refs/heads/", branch)];
    Remote::Git { url: url.clone(), revision: strongest(&choices, "refs/heads/master") }
}

/// Flux's Secret, in the keys of Argo CD's.
fn login(spec: &Spec, secret: &BTreeMap<String, Vec<u8>>) -> Login {
    const KEYS: [(&str, &str); 6] = [
        ("username", "username"),
        ("password", "password"),
        ("bearerToken", "bearerToken"),
        ("identity", "sshPrivateKey"),
        ("tls.crt", "tlsClientCertData"),
        ("tls.key", "tlsClientCertKey"),
    ];
    let text = |key: &str| secret.get(key).map(|content| String::from_utf8_lossy(content).into_owned());
    let mut data: Strings = KEYS.iter().filter_map(|(theirs, ours)| Some((ours.to_string(), text(theirs)?))).collect();
    let address = redact_url(&spec.url);
    let authority = address.split('/').nth(2).unwrap_or_default();
    let registries: Value =
        text(".dockerconfigjson").and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
    let is_ours = |(server, _): &(&String, &Value)| server.split('/').any(|part| part == authority);
    if let Some((_, entry)) = registries["auths"].as_object().into_iter().flatten().find(is_ours) {
        let joined = BASE64_STANDARD.decode(entry["auth"].text()).unwrap_or_default();
        let joined = String::from_utf8_lossy(&joined);
        let (user, password) = joined.split_once(':').unwrap_or((entry["username"].text(), entry["password"].text()));
        data.extend([("username".into(), user.into()), ("password".into(), password.into())]);
    }
    data.extend([("url".into(), spec.url.clone()), ("insecureOCIForceHttp".into(), spec.insecure.to_string())]);
    let host = authority.split(':').next().unwrap_or_default();
    Login::Own {
        data: data.into_iter().map(|(key, value)| (key, value.into())).collect(),
        known_hosts: text("known_hosts").unwrap_or_default(),
        certificates: text("ca.crt").or_else(|| text("caFile")).map(|pem| (host.into(), pem)).into_iter().collect(),
    }
}

/// Whether anyone who knows its address could fetch it.
pub(crate) fn is_public(source: &Value) -> bool {
    let spec = &source["spec"];
    let logins = ["secretRef", "certSecretRef", "proxySecretRef", "serviceAccountName", "include"];
    matches!(source["kind"].text(), "GitRepository" | "OCIRepository")
        && logins.iter().all(|field| spec[field].is_null())
        && matches!(spec["provider"].text(), "" | "generic")
        && !spec["url"].text().contains(['@', '?'])
}

/// The files of a Flux artifact, if its bytes have the digest that the source's status states.
pub fn unpack_artifact(archive: &[u8], digest: &str) -> Result<Fetched, String> {
    let (algorithm, stated) = digest.split_once(':').unwrap_or_default();
    let found = match algorithm {
        "sha256" => hex::encode(Sha256::digest(archive)),
        "sha384" => hex::encode(Sha384::digest(archive)),
        "sha512" => hex::encode(Sha512::digest(archive)),
        _ => return Err(format!("the artifact's digest {digest:?} is not sha256, sha384 or sha512")),
    };
    if found != stated {
        return Err(format!("the artifact does not have the digest {digest}"));
    }
    let snapshot = unpack_tar_gz(archive, Root::Top, MOST_BYTES).map_err(|error| error.to_string())?;
    Ok(Fetched { snapshot, revision: digest.into() })
}
