//! An Application that a set wants.

use serde_json::{Value as Json, json};
use tiphys_model::names::API_VERSION;
use tiphys_model::{ApplicationSpec, SetTemplate, Source};

const LONGEST_NAME: usize = 253;

#[derive(Clone, Debug, PartialEq)]
pub struct Child {
    pub wanted: SetTemplate,
    /// The generator and the element that it came from.
    pub origin: String,
    /// Whether its template syncs automatically and prunes. A rollout does that in its place.
    pub(crate) prunes: bool,
}

impl Child {
    pub(crate) fn new(mut wanted: SetTemplate, origin: String, is_rolled_out: bool) -> Self {
        wanted.metadata.namespace.clear();
        tidy(&mut wanted.spec);
        let prunes = wanted.spec.automation().is_some_and(|automated| automated.prune);
        if let Some(automated) = wanted.spec.sync_policy.automated.as_mut().filter(|_| is_rolled_out) {
            automated.enabled = Some(false);
        }
        Self { wanted, origin, prunes }
    }

    pub fn name(&self) -> &str {
        &self.wanted.metadata.name
    }

    /// The Application in its set's namespace, with no owner.
    pub fn object(&self, namespace: &str) -> Json {
        let mut object = json!({"apiVersion": API_VERSION, "kind": "Application", "metadata": self.wanted.metadata, "spec": self.wanted.spec});
        object["metadata"]["namespace"] = namespace.into();
        object
    }

    /// Finds what no cluster could make right.
    pub(crate) fn check(&self) -> Result<(), String> {
        let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '-';
        let is_label = |part: &str| {
            !part.is_empty() && part.chars().all(is_plain) && !part.starts_with('-') && !part.ends_with('-')
        };
        if self.name().len() > LONGEST_NAME || !self.name().split('.').all(is_label) {
            return Err(format!(
                "template.metadata.name must be lower-case letters, digits, dashes and dots, {LONGEST_NAME} at most"
            ));
        }
        let destination = &self.wanted.spec.destination;
        if destination.server.is_empty() == destination.name.is_empty() {
            return Err("template.spec.destination needs either a server or a name, and not both".into());
        }
        for (field, text) in
            [("server", &destination.server), ("name", &destination.name), ("namespace", &destination.namespace)]
        {
            if text.starts_with('.') {
                return Err(format!(
                    "template.spec.destination.{field} is the text {text:?}; for that parameter, write '{{{{ {text} }}}}'"
                ));
            }
            if text.contains("{{") || text.contains("<no value>") {
                return Err(format!(
                    "template.spec.destination.{field} is {text:?}: the element lacks a parameter that it uses"
                ));
            }
        }
        Ok(())
    }
}

/// Spells a spec as Argo CD stores it, so that two which mean the same are equal.
pub(crate) fn tidy(spec: &mut ApplicationSpec) {
    spec.project = spec.project_name().into();
    for Source { helm, kustomize, directory, .. } in spec.source.iter_mut().chain(&mut spec.sources) {
        helm.take_if(|block| **block == Default::default());
        kustomize.take_if(|block| **block == Default::default());
        directory.take_if(|block| *block == Default::default());
    }
}
