//! The marks that tie a live object to its Application.

use serde_json::Value;
use tiphys_model::names::annotation::{INSTALLATION_ID, TRACKING_ID};
use tiphys_model::{ObjectKey, Strings};

const LONGEST_LABEL: usize = 63;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tracking {
    by_annotation: bool,
    label: Option<String>,
    installation: String,
}

/// The Application that a live object claims to belong to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    pub application: String,
    /// A label can be copied from another object, so it counts only where the Application's inventory agrees.
    pub names_the_object: bool,
}

impl Tracking {
    pub(crate) fn new(settings: &Strings) -> Result<Self, String> {
        let setting = |key| settings.get(key).map(|value: &String| value.trim()).filter(|value| !value.is_empty());
        let (by_annotation, by_label) = match setting("application.resourceTrackingMethod") {
            None | Some("annotation") => (true, false),
            Some("label") => (false, true),
            Some("annotation+label") => (true, true),
            Some(other) => {
                return Err(format!(
                    "application.resourceTrackingMethod is {other:?}; use annotation, label or annotation+label"
                ));
            }
        };
        let label = setting("application.instanceLabelKey").unwrap_or("app.kubernetes.io/instance");
        let installation = setting("installationID").unwrap_or_default().into();
        Ok(Self { by_annotation, label: by_label.then(|| label.into()), installation })
    }

    /// Whether an object counts as ours only once the Application's status lists it.
    pub fn needs_inventory(&self) -> bool {
        !self.by_annotation
    }

    /// `object`'s labels and annotations must be maps or absent.
    pub(crate) fn mark(&self, object: &mut Value, key: &ObjectKey, application: &str, destination_namespace: &str) {
        let metadata = &mut object["metadata"];
        if self.by_annotation {
            let namespace = if key.namespace().is_empty() { destination_namespace } else { key.namespace() };
            let id = format!("{application}:{}/{}:{namespace}/{}", key.group(), key.kind(), key.name());
            metadata["annotations"][TRACKING_ID] = id.into();
        }
        if !self.installation.is_empty() {
            metadata["annotations"][INSTALLATION_ID] = self.installation.as_str().into();
        }
        if let Some(label) = &self.label {
            // A shortened name could be another Application's, so it is used only beside the annotation.
            let short = application.get(..LONGEST_LABEL).filter(|_| self.by_annotation);
            metadata["labels"][label] = short.unwrap_or(application).trim_end_matches(['-', '_', '.']).into();
        }
    }

    /// Reads the mark of a live object. One that was copied from another object, or made by another installation, is none.
    pub fn read<'a>(
        &self,
        key: &ObjectKey,
        label: impl Fn(&str) -> Option<&'a str>,
        annotation: impl Fn(&str) -> Option<&'a str>,
    ) -> Option<Mark> {
        if key.is_crd() || annotation(INSTALLATION_ID).unwrap_or_default() != self.installation {
            return None;
        }
        if !self.by_annotation {
            return Some(Mark { application: label(self.label.as_ref()?)?.into(), names_the_object: false });
        }
        let (application, rest) = annotation(TRACKING_ID)?.split_once(':')?;
        let (kind, place) = rest.split_once(':')?;
        let (namespace, name) = place.split_once('/')?;
        let same = kind.split_once('/') == Some((key.group(), key.kind()))
            && name == key.name()
            && (key.namespace().is_empty() || namespace == key.namespace());
        same.then(|| Mark { application: application.into(), names_the_object: true })
    }
}
