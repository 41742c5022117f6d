//! What happens once, after the top kustomization: hashes, references, vars, order and tidying.

use serde_json::Value;

use crate::config::Section;
use crate::error::{Context, Place, Result, refuse};
use crate::field_spec::FieldSpec;
use crate::layer::{Layer, Work};
use crate::object::{Object, check_identity, note};
use crate::options::Options;
use crate::order::sort;
use crate::provenance::{ORIGIN, TRANSFORMATIONS};
use crate::settings::{Kustomization, SortOptions};
use crate::transform::{fields, hash, references};

/// An object, and where it was written or generated.
#[derive(Clone, Debug, PartialEq)]
pub struct Built {
    pub value: Value,
    pub place: Place,
    /// JSON pointers of the fields that a chart filled by chance or from the clock.
    pub generated: Vec<String>,
}

/// What `buildMetadata` asks for.
pub(crate) struct Metadata {
    origins: bool,
    pub transformations: bool,
    managed_by: bool,
}

impl Metadata {
    pub fn of(settings: &Kustomization, options: &Options) -> Self {
        let has = |name: &str| settings.build_metadata.iter().any(|option| option == name);
        Self {
            origins: has("originAnnotations"),
            transformations: has("transformerAnnotations"),
            managed_by: has("managedByLabel") || options.managed_by_label,
        }
    }

    fn keeps(&self, annotation: &str) -> bool {
        match annotation {
            ORIGIN => self.origins,
            TRANSFORMATIONS => self.transformations,
            _ => !note::is_internal(annotation),
        }
    }
}

impl Layer<'_> {
    pub fn finish(&self, mut work: Work, metadata: &Metadata) -> Result<Vec<Built>> {
        settle_names(&mut work, metadata).at(&self.file)?;
        let mut objects = work.objects.into_vec();
        objects.retain(|object| {
            object.annotation("config.kubernetes.io/local-config").is_none_or(|value| value == "false")
        });
        let order = if self.session.options.keep_order { "fifo" } else { "legacy" };
        let default = SortOptions { order: order.into(), legacy_sort_options: None };
        let given = &self.settings.sort_options;
        sort(&mut objects, given.value.as_ref().unwrap_or(&default)).at(&self.file.on(given.line))?;
        let built = |mut object: Object| {
            let value = tidy_value(&mut object, metadata).within(|| object.id.to_string()).at(&object.place)?;
            Ok(Built { generated: object.volatile.pointers_in(&value), value, place: object.place })
        };
        objects.into_iter().map(built).collect()
    }
}

fn settle_names(Work { objects, config, vars, .. }: &mut Work, metadata: &Metadata) -> Result<()> {
    hash::add_hashes(objects)?;
    references::follow_renames(objects, config)?;
    vars.fill_in(objects, config.specs(Section::VarReference))?;
    if metadata.managed_by {
        let label = [("app.kubernetes.io/managed-by".into(), "kustomize-v5.8.1".into())].into();
        fields::add_pairs(objects, &label, &[FieldSpec::created("metadata/labels")])?;
    }
    objects.require_unique()
}

/// Annotations all come out as text.
fn tidy_value(object: &mut Object, metadata: &Metadata) -> Result<Value> {
    check_identity(&object.node)?;
    if object.metadata("annotations").is_some_and(|annotations| !annotations.items().is_empty()) {
        refuse!("metadata.annotations must be a mapping, not a list");
    }
    let mut annotations = object.pairs("annotations");
    annotations.retain(|key, _| metadata.keeps(key));
    object.set_pairs("annotations", annotations)?;
    object.node.to_value()
}
