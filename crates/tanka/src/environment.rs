//! The `tanka.dev/v1alpha1` Environment, without its data.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tiphys_model::Strings;
use tiphys_versions::{Constraint, Version};

use crate::decode::{decode, is_default, respell};
use crate::{Error, Result};

/// The Tanka release whose behaviour this is, for `spec.expectVersions`.
pub const TANKA_VERSION: &str = "0.38.0";

/// Fields are in the order, and left out in the cases, that `tk env list --json` shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Environment {
    api_version: String,
    kind: String,
    pub metadata: Metadata,
    pub spec: Spec,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// The entry file, from the project's root.
    #[serde(skip_serializing_if = "is_default")]
    pub namespace: String,
    #[serde(skip_serializing_if = "is_default")]
    pub labels: Strings,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    #[serde(skip_serializing_if = "is_default")]
    pub api_server: String,
    #[serde(skip_serializing_if = "is_default")]
    context_names: Vec<String>,
    #[serde(default = "default_namespace")]
    pub namespace: String,
    #[serde(skip_serializing_if = "is_default")]
    diff_strategy: String,
    #[serde(skip_serializing_if = "is_default")]
    apply_strategy: String,
    #[serde(skip_serializing_if = "is_default")]
    inject_labels: bool,
    #[serde(skip_serializing_if = "is_default")]
    tanka_env_label_from_fields: Vec<String>,
    pub(crate) resource_defaults: ResourceDefaults,
    expect_versions: ExpectVersions,
    #[serde(skip_serializing_if = "is_default")]
    export_jsonnet_implementation: String,
}

const SPEC_FIELDS: &str = "apiServer contextNames namespace diffStrategy applyStrategy injectLabels \
                           tankaEnvLabelFromFields resourceDefaults expectVersions exportJsonnetImplementation";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ResourceDefaults {
    #[serde(skip_serializing_if = "is_default")]
    pub annotations: Strings,
    #[serde(skip_serializing_if = "is_default")]
    pub labels: Strings,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct ExpectVersions {
    #[serde(skip_serializing_if = "is_default")]
    tanka: String,
}

fn default_namespace() -> String {
    "default".into()
}

impl Default for Environment {
    fn default() -> Self {
        let spec = Spec { namespace: default_namespace(), ..Spec::default() };
        Self {
            api_version: "tanka.dev/v1alpha1".into(),
            kind: "Environment".into(),
            metadata: Metadata::default(),
            spec,
        }
    }
}

impl Environment {
    /// `written` came from `file`, and `entry` is the environment's entry file from the project's root.
    pub(crate) fn read(file: &str, mut written: Value, entry: &str, warn: impl Fn(String)) -> Result<Self> {
        for (pointer, names) in [
            ("", "apiVersion kind metadata spec"),
            ("/metadata", "name namespace labels"),
            ("/spec", SPEC_FIELDS),
            ("/spec/resourceDefaults", "annotations labels"),
            ("/spec/expectVersions", "tanka"),
        ] {
            written.pointer_mut(pointer).into_iter().for_each(|part| respell(part, names));
        }
        let [server, team] = ["server", "team"].map(|old| written[old].as_str().map(String::from));
        let mut environment: Self = decode(file, written)?;
        let Self { metadata, spec, .. } = &mut environment;
        if let Some(server) = server.filter(|_| spec.api_server.is_empty()) {
            warn(format!("{file}: server is now spec.apiServer"));
            spec.api_server = server;
        }
        if let Some(team) = team.filter(|_| !metadata.labels.contains_key("team")) {
            warn(format!("{file}: team is now metadata.labels.team"));
            metadata.labels.insert("team".into(), team);
        }
        if !spec.api_server.is_empty() && !spec.api_server.contains("://") {
            spec.api_server.insert_str(0, "https://");
        }
        metadata.namespace = entry.into();
        Ok(environment)
    }

    pub(crate) fn to_value(&self) -> Value {
        serde_json::to_value(self).unwrap_or_default()
    }

    pub(crate) fn check_version(&self) -> Result<()> {
        let wanted = &self.spec.expect_versions.tanka;
        if wanted.is_empty() {
            return Ok(());
        }
        let constraint = Constraint::parse(wanted).map_err(|error| Error::at("spec.expectVersions.tanka", error))?;
        if Version::parse(TANKA_VERSION).is_ok_and(|version| constraint.allows(&version)) {
            return Ok(());
        }
        Err(Error::new(format!(
            "spec.expectVersions.tanka is {wanted}, and Tiphys renders as Tanka {TANKA_VERSION}; widen the range"
        )))
    }

    /// The value of the label that `spec.injectLabels` asks for.
    pub(crate) fn label(&self) -> Result<Option<String>> {
        if !self.spec.inject_labels {
            return Ok(None);
        }
        let whole = self.to_value();
        let text_at = |field: &str| match field.trim_start_matches('.').split('.').fold(&whole, |part, key| &part[key])
        {
            Value::String(text) => Ok(text.clone()),
            Value::Bool(truth) => Ok(truth.to_string()),
            _ => Err(Error::at("spec.tankaEnvLabelFromFields", format!("the environment has no text at {field}"))),
        };
        let parts = match &self.spec.tanka_env_label_from_fields[..] {
            [] => vec![self.metadata.name.clone(), self.metadata.namespace.clone()],
            fields => fields.iter().map(|field| text_at(field)).collect::<Result<_>>()?,
        };
        Ok(Some(hex::encode(&Sha256::digest(parts.join(":"))[..24])))
    }
}
