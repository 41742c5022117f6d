//! What a hub would act on among rendered objects: Applications, sets and its own configuration.

use std::sync::Arc;

use serde_json::Value;
use tiphys_controller::read_application;
use tiphys_fleet::Recipe;
use tiphys_model::names::{GROUP, SECRET_TYPE_LABEL};
use tiphys_model::{Manifest, Metadata, ObjectExt, parse_json};
use tiphys_plan::{Desired, Placement, Settings};

use crate::fleet::Definition;
use crate::parallel;

/// Only a manifest that has one of these is worth parsing.
const SIGNS: [&str; 3] = [r#""apiVersion":"argoproj.io/"#, SECRET_TYPE_LABEL, r#""name":"argocd-cm""#];

pub(crate) struct SetDefinition {
    pub metadata: Metadata,
    pub spec: Value,
    pub recipe: Result<Arc<Recipe>, String>,
    pub origin: String,
}

#[derive(Default)]
pub(crate) struct Contents {
    pub applications: Vec<Arc<Definition>>,
    pub sets: Vec<Arc<SetDefinition>>,
    /// AppProjects, `argocd-cm` and labelled Secrets, as they would be stored.
    pub configuration: Vec<Value>,
    pub faults: Vec<String>,
}

enum Found {
    Application(Arc<Definition>),
    Set(Arc<SetDefinition>),
    Configuration(Value),
}

pub(crate) fn may_concern_a_hub(manifest: &&Manifest) -> bool {
    SIGNS.iter().any(|sign| manifest.json.contains(sign))
}

impl Contents {
    /// `namespace` is for the objects that name none.
    pub fn of(manifests: &[&Manifest], namespace: &str) -> Self {
        let mut contents = Self::default();
        let found = parallel::map(manifests, |manifest| read(manifest, namespace));
        for found in found.into_iter().filter_map(Result::transpose) {
            match found {
                Ok(Found::Application(definition)) => contents.applications.push(definition),
                Ok(Found::Set(definition)) => contents.sets.push(definition),
                Ok(Found::Configuration(object)) => contents.configuration.push(object),
                Err(fault) => contents.faults.push(fault),
            }
        }
        contents
    }

    /// The one namespace of the projects or, with none, of the Applications and sets.
    pub fn common_namespace(&self) -> Option<&str> {
        let projects = self.configuration.iter().filter(|object| object["kind"] == "AppProject");
        let mut namespaces: Vec<&str> = projects.map(ObjectExt::namespace).collect();
        if namespaces.is_empty() {
            let all =
                self.applications.iter().map(|it| &it.app.metadata).chain(self.sets.iter().map(|it| &it.metadata));
            namespaces.extend(all.map(|metadata| metadata.namespace.as_str()));
        }
        namespaces.first().copied().filter(|first| namespaces.iter().all(|other| other == first))
    }
}

fn read(manifest: &Manifest, namespace: &str) -> Result<Option<Found>, String> {
    let origin = manifest.origin();
    let mut object = parse_json(&manifest.json).map_err(|cause| format!("{origin}: {cause}"))?;
    let kind = object.kind_id();
    match (kind.group.as_str(), kind.kind.as_str()) {
        (GROUP, "Application" | "ApplicationSet") => {}
        (GROUP, "AppProject") => {
            let project = serde_path_to_error::deserialize::<_, tiphys_model::AppProject>(&object);
            return project.map_err(|cause| format!("{origin}: {cause}")).and_then(|_| stored(manifest, namespace));
        }
        ("", "ConfigMap") if object.name() == "argocd-cm" => return stored(manifest, namespace),
        ("", "Secret") if object["metadata"]["labels"][SECRET_TYPE_LABEL].is_string() => {
            return stored(manifest, namespace);
        }
        _ => return Ok(None),
    }
    let mut metadata: Metadata = serde_path_to_error::deserialize(&object["metadata"])
        .map_err(|cause| format!("{origin}: the metadata of this {}: {cause}", kind.kind))?;
    if metadata.namespace.is_empty() {
        metadata.namespace = namespace.into();
    }
    if [&metadata.name, &metadata.namespace].iter().any(|name| !is_valid_name(name)) {
        let Metadata { name, namespace, .. } = metadata;
        return Err(format!("{origin}: Kubernetes allows no {} {name:?} in namespace {namespace:?}", kind.kind));
    }
    if kind.kind == "ApplicationSet" {
        let spec = object["spec"].take();
        let recipe = Recipe::new(&spec).map(Arc::new);
        return Ok(Some(Found::Set(Arc::new(SetDefinition { recipe, metadata, spec, origin }))));
    }
    let (mut app, unsupported) = read_application(&object).unwrap_or_default();
    (app.metadata, app.status, app.operation) = (metadata, Default::default(), None);
    app.spec.project = app.spec.project_name().into();
    Ok(Some(Found::Application(Arc::new(Definition { app, unsupported, origin }))))
}

/// Names become file names, so nothing else may pass.
fn is_valid_name(name: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    name.len() <= 253 && name.starts_with(is_plain) && name.chars().all(|it| is_plain(it) || matches!(it, '-' | '.'))
}

/// The objects as they would be stored by whoever applies them by hand. They carry the mark of no Application.
pub(crate) fn place_unmarked<'a>(
    manifests: impl Iterator<Item = &'a Manifest> + Clone,
    namespace: &str,
) -> Result<Vec<(Arc<tiphys_plan::Wanted>, Value)>, String> {
    let placement = Placement {
        application: "",
        server: "",
        namespace,
        settings: &Settings::new(&Default::default())?,
        is_namespaced: &crate::scopes::is_namespaced,
        keep_generated: true,
        create_namespace: None,
    };
    let placed = Desired::new(manifests, &placement)?.objects.into_iter();
    Ok(placed.map(|wanted| (wanted.clone(), crate::changes::unmarked(wanted.object(None)))).collect())
}

fn stored(manifest: &Manifest, namespace: &str) -> Result<Option<Found>, String> {
    Ok(place_unmarked([manifest].into_iter(), namespace)?.pop().map(|(_, object)| Found::Configuration(object)))
}
