//! Which fields each transformation touches: our table, and what `configurations` and `crds` add to it.

use std::sync::{Arc, LazyLock};

use serde_json::Value;

use crate::error::{Result, refuse};
use crate::field_spec::FieldSpec;
use crate::id::Gvk;
use crate::order::rank;
use crate::schema::json_or_yaml;
use crate::settings::{Field, settings};
use crate::table::{expand, rows};
use crate::yaml::{Dialect, decode, parse_first};

/// Types that refer to each other in many ways give more paths than anyone means.
const MOST_CRD_FIELDS: usize = 100_000;

static BUILT_IN: LazyLock<Config> = LazyLock::new(|| Config::from_table(include_str!("fields.txt")));

#[derive(Clone, Copy)]
pub(crate) enum Section {
    NamePrefix,
    NameSuffix,
    Namespace,
    CommonLabels,
    Labels,
    TemplateLabels,
    CommonAnnotations,
    VarReference,
    Images,
    Replicas,
}

const SECTIONS: [&str; 10] = [
    "namePrefix",
    "nameSuffix",
    "namespace",
    "commonLabels",
    "labels",
    "templateLabels",
    "commonAnnotations",
    "varReference",
    "images",
    "replicas",
];

/// Shared, so that the usual merge, of the built-in lists with themselves, is a comparison of pointers.
pub(crate) type Specs = Arc<Vec<FieldSpec>>;

#[derive(Clone, Default)]
pub(crate) struct Config {
    sections: [Specs; SECTIONS.len()],
    /// For each kind that objects refer to, the fields that hold its name.
    pub references: Vec<(Gvk, Specs)>,
}

settings! {
    struct File {
        name_prefix: Vec<Field>,
        name_suffix: Vec<Field>,
        namespace: Vec<Field>,
        common_labels: Vec<Field>,
        labels: Vec<Field>,
        template_labels: Vec<Field>,
        common_annotations: Vec<Field>,
        var_reference: Vec<Field>,
        images: Vec<Field>,
        replicas: Vec<Field>,
        name_reference: Vec<NameReference>,
    }

    struct NameReference {
        group: String,
        version: String,
        kind: String,
        field_specs: Vec<Field>,
    }
}

impl Config {
    pub fn built_in() -> Self {
        BUILT_IN.clone()
    }

    pub fn specs(&self, section: Section) -> &[FieldSpec] {
        &self.sections[section as usize]
    }

    /// A file of `configurations`.
    pub fn parse(text: &str) -> Result<Self> {
        let file: File = decode(&parse_first(text)?, Dialect::Configuration)?;
        let sections = [
            file.name_prefix,
            file.name_suffix,
            file.namespace,
            file.common_labels,
            file.labels,
            file.template_labels,
            file.common_annotations,
            file.var_reference,
            file.images,
            file.replicas,
        ];
        let references = file.name_reference.iter().map(|reference| {
            let NameReference { group, version, kind, field_specs } = reference;
            (Gvk::new(group, version, kind), Arc::new(FieldSpec::all(field_specs)))
        });
        let sections = sections.map(|fields| Arc::new(FieldSpec::all(&fields)));
        Ok(Self { sections, references: references.collect() }.sorted())
    }

    /// A file of `crds`: OpenAPI definitions by type name, with extensions on the fields that matter.
    pub fn from_crds(text: &str) -> Result<Self> {
        let document = json_or_yaml(text)?;
        let types = document.as_object().filter(|types| types.values().all(|one| one.is_object() || one.is_null()));
        let Some(types) = types else {
            refuse!("crds takes OpenAPI definitions by type name; a CustomResourceDefinition belongs in resources");
        };
        let properties = |name: &str| {
            let definition = types.get(name)?;
            definition.get("Schema").or_else(|| definition.get("schema"))?["properties"].as_object()
        };
        let (mut config, mut visits) = (Self::default(), 0);
        for name in types.keys() {
            let is_kind = |fields: &serde_json::Map<_, _>| {
                ["apiVersion", "kind", "metadata"].iter().all(|f| fields.contains_key(*f))
            };
            let gvk = Gvk::new("", "", name.rsplit('.').next().unwrap_or_default());
            let mut waiting =
                Vec::from_iter(properties(name).filter(|fields| is_kind(fields)).map(|fields| (String::new(), fields)));
            while let Some((parent, fields)) = waiting.pop() {
                for (field, property) in fields {
                    visits += 1;
                    if visits > MOST_CRD_FIELDS || parent.len() > 4096 {
                        refuse!("the definition of {name} refers to itself, or has over {MOST_CRD_FIELDS} fields");
                    }
                    let path = format!("{parent}{field}");
                    config.add_extensions(&gvk, &path, property)?;
                    waiting.extend(property["$ref"].as_str().and_then(properties).map(|inner| (path + "/", inner)));
                }
            }
        }
        Ok(config.sorted())
    }

    fn add_extensions(&mut self, gvk: &Gvk, path: &str, property: &Value) -> Result<()> {
        let spec = |path: &str| FieldSpec { gvk: gvk.clone(), path: path.into(), create: false };
        let extension = |name: &str| property[format!("x-kubernetes-{name}")].as_str();
        let marks = [
            ("annotation", Section::CommonAnnotations),
            ("label-selector", Section::CommonLabels),
            ("identity", Section::NamePrefix),
        ];
        for (_, section) in marks.into_iter().filter(|(mark, _)| extension(mark).is_some()) {
            add_specs(Arc::make_mut(&mut self.sections[section as usize]), &[spec(path)])?;
        }
        if let (Some(version), Some(kind)) = (extension("object-ref-api-version"), extension("object-ref-kind")) {
            let name = spec(&format!("{path}/{}", extension("object-ref-name-key").unwrap_or("name")));
            self.add_references(&Gvk::new("", version, kind), &Arc::new(vec![name]))?;
        }
        Ok(())
    }

    pub fn merge(&mut self, other: &Self) -> Result<()> {
        for ((own, built_in), more) in self.sections.iter_mut().zip(&BUILT_IN.sections).zip(&other.sections) {
            if own.is_empty() && Arc::ptr_eq(more, built_in) {
                *own = more.clone();
            } else if !more.is_empty() && !Arc::ptr_eq(own, more) {
                add_specs(Arc::make_mut(own), more)?;
                sort_specs(own);
            }
        }
        let known = self.references.len();
        other.references.iter().try_for_each(|(kind, specs)| self.add_references(kind, specs))?;
        if known > 0 && self.references.len() > known {
            self.references.sort_by_cached_key(|(kind, _)| rank(kind));
        }
        Ok(())
    }

    fn add_references(&mut self, kind: &Gvk, more: &Specs) -> Result<()> {
        match self.references.iter_mut().find(|(known, _)| known == kind) {
            Some((_, own)) if Arc::ptr_eq(own, more) => {}
            Some((_, own)) => add_specs(Arc::make_mut(own), more)?,
            None => self.references.push((kind.clone(), more.clone())),
        }
        Ok(())
    }

    fn sorted(mut self) -> Self {
        self.sections.iter_mut().for_each(sort_specs);
        self.references.sort_by_cached_key(|(kind, _)| rank(kind));
        self
    }

    fn from_table(table: &str) -> Self {
        let mut config = Self::default();
        for row in rows(table) {
            let [sections, kinds, paths] = row[..] else { continue };
            let (paths, create) = paths.strip_prefix('+').map_or((paths, false), |paths| (paths, true));
            let paths = expand(paths);
            let mut specs = Vec::new();
            for gvk in expand(kinds).iter().map(|kind| Gvk::from_table(kind.trim_start_matches('*'))) {
                specs.extend(paths.iter().map(|path| FieldSpec { gvk: gvk.clone(), path: in_pod(&gvk, path), create }));
            }
            for section in expand(sections) {
                Arc::make_mut(config.list_named(&section)).extend_from_slice(&specs);
            }
        }
        config.sorted()
    }

    fn list_named(&mut self, name: &str) -> &mut Specs {
        if let Some(at) = SECTIONS.iter().position(|section| *section == name) {
            return &mut self.sections[at];
        }
        let kind = Gvk::from_table(name.trim_start_matches('>'));
        let at = self.references.iter().position(|(known, _)| *known == kind).unwrap_or_else(|| {
            self.references.push((kind, Specs::default()));
            self.references.len() - 1
        });
        &mut self.references[at].1
    }
}

/// Spells out the table's `@` and `%`.
fn in_pod(gvk: &Gvk, path: &str) -> Arc<str> {
    let pod = match gvk.kind.as_str() {
        "Pod" => "",
        "PodTemplate" => "template/",
        "CronJob" => "spec/jobTemplate/spec/template/",
        _ => "spec/template/",
    };
    match path.split_at(1) {
        ("@", rest) => [pod, "spec/", rest].concat().into(),
        ("%", rest) => [pod, "metadata/", rest].concat().into(),
        _ => path.into(),
    }
}

fn sort_specs(specs: &mut Specs) {
    Arc::make_mut(specs).sort_by_cached_key(|spec| rank(&spec.gvk));
}

/// Adds each spec, unless the list has one with the same path for kinds that the new one covers. So a narrow spec
/// hides a wider one that comes later, as it does in Kustomize.
pub(crate) fn add_specs(specs: &mut Vec<FieldSpec>, more: &[FieldSpec]) -> Result<()> {
    for new in more {
        match specs.iter().find(|known| known.path == new.path && new.gvk.selects(&known.gvk)) {
            Some(known) if known.create != new.create => refuse!("two field specs for {} disagree on create", new.path),
            Some(_) => {}
            None => specs.push(new.clone()),
        }
    }
    Ok(())
}
