//! `buildMetadata`: annotations that say where an object came from and what changed it.

use tiphys_snapshot::path;

use crate::address::GitAddress;
use crate::error::Result;
use crate::object::Object;
use crate::objects::Objects;
use crate::yaml::{Node, inline, parse_first};

pub(crate) const ORIGIN: &str = "config.kubernetes.io/origin";
pub(crate) const TRANSFORMATIONS: &str = "alpha.config.kubernetes.io/transformations";

/// A file or folder as seen from the top kustomization, or within a remote base.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    path: String,
    repository: String,
    revision: String,
}

fn lines(indent: &str, fields: &[(&str, &str)]) -> String {
    let given = fields.iter().filter(|(_, value)| !value.is_empty());
    given.map(|(key, value)| format!("{indent}{key}: {}\n", inline(&Node::string(*value), false))).collect()
}

impl Origin {
    pub fn join(&self, entry: &str) -> Self {
        match GitAddress::parse(entry) {
            Some(GitAddress { url, revision, path }) => Self { path: path::clean(&path), repository: url, revision },
            None => Self { path: path::join(&self.path, entry), ..self.clone() },
        }
    }

    /// The annotation for an object that was read from this file.
    pub fn of_file(&self) -> String {
        lines("", &[("path", &self.path), ("repo", &self.repository), ("ref", &self.revision)])
    }

    /// The annotation for the work of a generator or transformer that this file sets up.
    pub fn of_plugin(&self, kind: &str, name: &str, namespace: &str) -> String {
        let file = lines("", &[("repo", &self.repository), ("ref", &self.revision), ("configuredIn", &self.path)]);
        let plugin =
            lines("  ", &[("apiVersion", "builtin"), ("kind", kind), ("name", name), ("namespace", namespace)]);
        format!("{file}configuredBy:\n{plugin}")
    }

    /// The same, for a plugin's own configuration object.
    pub fn of_configuration(object: &Object) -> Option<String> {
        let origin = parse_first(object.annotation(ORIGIN)?).ok()?;
        let [path, repository, revision] = ["path", "repo", "ref"].map(|key| origin.text_at(key).to_owned());
        Some(Self { path, repository, revision }.of_plugin(&object.id.gvk.kind, &object.id.name, object.namespace()))
    }
}

/// Every object is marked, whether the transformer changed it or not.
pub(crate) fn note_transformation(objects: &mut Objects, transformer: &str) -> Result<()> {
    let item = format!("- {}\n", transformer.trim_end().replace('\n', "\n  "));
    objects.edit_all(|object| match object.annotation(ORIGIN) {
        Some(_) => {
            object.annotate(TRANSFORMATIONS, &[object.annotation(TRANSFORMATIONS).unwrap_or_default(), &item].concat())
        }
        None => object.annotate(ORIGIN, transformer),
    })
}
