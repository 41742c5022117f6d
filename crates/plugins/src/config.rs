//! `plugin.yaml`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::glob::Glob;
use crate::protocol::Announcement;
use crate::{Error, Result};

pub(crate) const FILE_NAME: &str = "plugin.yaml";

#[derive(Debug)]
pub struct Config {
    pub(crate) bare_name: String,
    /// With the version, if there is one.
    pub name: String,
    pub(crate) init: Option<Command>,
    pub(crate) generate: Command,
    pub(crate) discovery: Option<Discovery>,
    pub(crate) static_parameters: Vec<Announcement>,
    pub(crate) dynamic_parameters: Option<Command>,
    pub(crate) preserve_file_mode: bool,
    pub(crate) provide_git_creds: bool,
}

/// Run as it is, without a shell.
#[derive(Debug)]
pub(crate) struct Command {
    /// The field that holds it, for messages. The arguments may hold a secret.
    pub field: &'static str,
    pub program: String,
    pub arguments: Vec<String>,
}

#[derive(Debug)]
pub(crate) enum Discovery {
    Files(Glob),
    Command(Command),
}

// The file as written, once `respelled`.

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    kind: String,
    metadata: Metadata,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    version: String,
    init: Words,
    generate: Words,
    discover: Discover,
    parameters: Parameters,
    preservefilemode: bool,
    providegitcreds: bool,
    #[serde(flatten)]
    unknown: BTreeMap<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Words {
    command: Vec<String>,
    args: Vec<String>,
    /// Only under `discover.find`.
    glob: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Discover {
    filename: String,
    find: Words,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Parameters {
    r#static: Vec<Announcement>,
    dynamic: Words,
}

impl Words {
    fn command(self, field: &'static str) -> Option<Command> {
        let mut words = self.command.into_iter();
        Some(Command { field, program: words.next()?, arguments: words.chain(self.args).collect() })
    }
}

impl Config {
    /// The `plugin.yaml` in `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        let file = folder.join(FILE_NAME);
        let text = std::fs::read_to_string(&file)
            .map_err(|cause| Error::Invalid(format!("cannot read {}: {cause}", file.display())))?;
        Self::parse(&file.to_string_lossy(), &text)
    }

    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let documents = tiphys_yaml::parse_all(text)
            .map_err(|error| Error::Invalid(format!("{file}:{}:{}: {}", error.line, error.column, error.cause)))?;
        let written = documents.into_iter().map(|document| document.value).find(|value| !value.is_null());
        Self::check(file, written.unwrap_or_default()).map_err(|cause| Error::Invalid(format!("{file}: {cause}")))
    }

    fn check(file: &str, written: Value) -> Result<Self, String> {
        let File { kind, metadata: Metadata { name: bare_name }, spec } =
            if written.is_object() { decode(written)? } else { File::default() };
        if kind != "ConfigManagementPlugin" {
            return Err("kind must be ConfigManagementPlugin".into());
        }
        let name = if spec.version.is_empty() { bare_name.clone() } else { format!("{bare_name}-{}", spec.version) };
        if bare_name.is_empty() || name.contains(['/', '\0']) {
            return Err("metadata.name is needed, and neither it nor spec.version may hold a slash".into());
        }
        for field in spec.unknown.keys() {
            tracing::warn!("{file}: spec.{field} means nothing, here or in Argo CD");
        }
        let Discover { filename, find } = spec.discover;
        let discovery = match (filename.as_str(), find.glob.as_str()) {
            ("", "") => find.command("discover.find").map(Discovery::Command),
            ("", glob) => {
                Some(Discovery::Files(Glob::deep(glob).map_err(|e| format!("spec.discover.find.glob: {e}"))?))
            }
            (glob, _) => Some(Discovery::Files(Glob::flat(glob).map_err(|e| format!("spec.discover.fileName: {e}"))?)),
        };
        Ok(Self {
            bare_name,
            name,
            init: spec.init.command("init"),
            generate: spec.generate.command("generate").ok_or("spec.generate.command is needed")?,
            discovery,
            static_parameters: spec.parameters.r#static,
            dynamic_parameters: spec.parameters.dynamic.command("parameters.dynamic"),
            preserve_file_mode: spec.preservefilemode,
            provide_git_creds: spec.providegitcreds,
        })
    }
}

pub(crate) fn decode<T: DeserializeOwned>(written: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(respelled(written, "")).map_err(|error| error.to_string())
}

/// As Go reads YAML into a struct: field names in any case, null for "not given", and any scalar where text is wanted.
fn respelled(value: Value, field: &str) -> Value {
    match value {
        Value::Object(fields) => (fields.into_iter().filter(|(_, value)| !value.is_null()))
            .map(|(key, value)| match field {
                "map" => (key, respelled(value, "")),
                _ => (key.to_lowercase(), respelled(value, &key.to_lowercase())),
            })
            .collect(),
        Value::Array(items) => items.into_iter().map(|item| respelled(item, "")).collect(),
        Value::Bool(_) if matches!(field, "preservefilemode" | "providegitcreds" | "required") => value,
        Value::Bool(_) | Value::Number(_) => value.to_string().into(),
        Value::String(_) | Value::Null => value,
    }
}
