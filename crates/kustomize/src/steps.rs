//! The generators and transformers that a kustomization's fields stand for, in Kustomize's order.

use crate::charts::Inflation;
use crate::config::{Config, Section, add_specs};
use crate::error::{Context, Place, Result};
use crate::field_spec::FieldSpec;
use crate::generate::{Product, absorb, generate};
use crate::layer::{Layer, Work};
use crate::object::Object;
use crate::objects::Objects;
use crate::patch;
use crate::provenance::{ORIGIN, note_transformation};
use crate::settings::{HelmChart, Labels, Patch};
use crate::transform::fields::{Side, add_affix, add_pairs, set_replicas};
use crate::transform::namespace::Move;
use crate::transform::{images, replacements};

impl Layer<'_> {
    pub fn generate(&self, work: &mut Work) -> Result<()> {
        let settings = self.settings;
        let lists = [
            (Product::ConfigMap, "ConfigMapGenerator", &settings.config_map_generator),
            (Product::Secret, "SecretGenerator", &settings.secret_generator),
        ];
        for (product, kind, generators) in lists {
            self.each(generators, |generator, place| {
                let object = generate(product, generator, &settings.generator_options, self.folder, place.clone())?;
                absorb_all(&mut work.objects, vec![object], self.signature(kind))
            })?;
        }
        let home = settings.helm_globals.as_ref().map_or("", |globals| &globals.chart_home);
        self.each(&settings.helm_charts, |chart, _| {
            let objects = self.inflate(chart, home, self.namespace)?;
            absorb_all(&mut work.objects, objects, self.signature("HelmChartInflationGenerator"))
        })?;
        self.run_generator_plugins(&mut work.objects)
    }

    pub fn inflate(&self, chart: &HelmChart, home: &str, namespace: &str) -> Result<Vec<Object>> {
        let inflation = Inflation { chart, home, namespace, folder: self.folder, options: self.session.options };
        inflation.objects(self.session.charts, &self.schema())
    }

    pub fn transform(&self, work: &mut Work) -> Result<()> {
        let (settings, folder) = (self.settings, self.folder);
        let Work { objects, config, .. } = work;
        let mut step = |kind: &str, line: u32, change: &mut dyn FnMut(&mut Objects) -> Result<()>| {
            change(objects).and_then(|()| self.note(objects, self.signature(kind))).at(&self.file.on(line))
        };

        if let Some(first) = settings.patches_strategic_merge.first() {
            self.session.note_schema_use(true);
            let entries =
                || settings.patches_strategic_merge.iter().map(|entry| (&*entry.value, self.file.on(entry.line)));
            step("PatchStrategicMergeTransformer", first.line, &mut |all| patch::apply_merges(all, entries(), folder))?;
        }
        self.each(&settings.patches, |entry, place| {
            step("PatchTransformer", place.line, &mut |all| self.patch(all, entry, place))
        })?;
        if !settings.namespace.value.is_empty() {
            let change = Move::new(&settings.namespace.value, config.specs(Section::Namespace));
            step("NamespaceTransformer", settings.namespace.line, &mut |all| change.apply_to_all(all))?;
        }
        let affixes = [
            ("PrefixTransformer", Side::Prefix, &settings.name_prefix, Section::NamePrefix),
            ("SuffixTransformer", Side::Suffix, &settings.name_suffix, Section::NameSuffix),
        ];
        for (kind, side, affix, section) in affixes.into_iter().filter(|(_, _, affix, _)| !affix.value.is_empty()) {
            step(kind, affix.line, &mut |all| add_affix(all, side, &affix.value, config.specs(section)))?;
        }
        self.each(&settings.labels, |labels, place| {
            let specs = label_specs(labels, config)?;
            step("LabelTransformer", place.line, &mut |all| add_pairs(all, &labels.pairs, &specs))
        })?;
        let common = [
            ("LabelTransformer", &settings.common_labels, Section::CommonLabels, !settings.labels.is_empty()),
            ("AnnotationsTransformer", &settings.common_annotations, Section::CommonAnnotations, false),
        ];
        for (kind, pairs, section, always_runs) in common {
            if always_runs || !pairs.value.is_empty() {
                step(kind, pairs.line, &mut |all| add_pairs(all, &pairs.value, config.specs(section)))?;
            }
        }
        self.each(&settings.patches_json6902, |entry, place| {
            step("PatchJson6902Transformer", place.line, &mut |all| patch::apply_json6902(all, entry, folder))
        })?;
        self.each(&settings.replicas, |replicas, place| {
            step("ReplicaCountTransformer", place.line, &mut |all| {
                set_replicas(all, replicas, config.specs(Section::Replicas))
            })
        })?;
        // One pass serves all images, but each is a transformer of its own in the annotations.
        let mut waiting: Vec<_> = settings.images.iter().map(|image| &image.value).collect();
        self.each(&settings.images, |_, place| {
            let images = std::mem::take(&mut waiting);
            step("ImageTagTransformer", place.line, &mut |all| {
                images::set_images(all, &images, config.specs(Section::Images))
            })
        })?;
        if !settings.replacements.is_empty() {
            step("ReplacementTransformer", 0, &mut |all| {
                replacements::replace(all, &settings.replacements, folder, &self.file)
            })?;
        }
        self.run_transformer_plugins(objects)?;
        self.run_validators(objects)
    }

    pub fn patch(&self, objects: &mut Objects, entry: &Patch, place: &Place) -> Result<()> {
        let is_merge = patch::apply(objects, entry, self.folder, place)?;
        self.session.note_schema_use(is_merge);
        Ok(())
    }

    /// How annotations name a step of this kustomization.
    fn signature(&self, kind: &str) -> Option<String> {
        self.origin.as_ref().map(|origin| origin.join(self.file_name).of_plugin(kind, "", ""))
    }

    pub fn note(&self, objects: &mut Objects, signature: Option<String>) -> Result<()> {
        signature
            .filter(|_| self.session.notes_transformations)
            .map_or(Ok(()), |signature| note_transformation(objects, &signature))
    }
}

pub(crate) fn absorb_all(objects: &mut Objects, generated: Vec<Object>, signature: Option<String>) -> Result<()> {
    generated.into_iter().try_for_each(|mut object| {
        if let Some(signature) = signature.as_ref().filter(|_| object.annotation(ORIGIN).is_none()) {
            object.annotate(ORIGIN, signature)?;
        }
        absorb(objects, object)
    })
}

fn label_specs(labels: &Labels, config: &Config) -> Result<Vec<FieldSpec>> {
    let mut specs = FieldSpec::all(&labels.fields);
    add_specs(&mut specs, config.specs(Section::Labels))?;
    if labels.include_selectors {
        add_specs(&mut specs, config.specs(Section::CommonLabels))?;
        return Ok(specs);
    }
    if labels.include_templates {
        add_specs(&mut specs, config.specs(Section::TemplateLabels))?;
    }
    add_specs(&mut specs, &[FieldSpec::created("metadata/labels")])?;
    Ok(specs)
}
