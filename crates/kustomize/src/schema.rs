//! What a build knows of kinds: which lists merge, by which keys, and which kinds have no namespace.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde_json::Value;
use tiphys_snapshot::ContentId;

use crate::error::{Result, refuse};
use crate::id::Gvk;
use crate::table::{expand, rows};

const GVK: &str = "x-kubernetes-group-version-kind";

static BUILT_IN: LazyLock<Catalog> = LazyLock::new(|| Catalog::from_table(include_str!("kinds.txt")));

/// The built-in knowledge, or what an `openapi` file puts in its place.
#[derive(Default)]
pub(crate) struct Schema {
    custom: Option<(Catalog, ContentId)>,
}

#[derive(Clone, Default)]
struct Catalog {
    shapes: Vec<Shape>,
    by_name: FxHashMap<String, usize>,
    by_kind: FxHashMap<Gvk, usize>,
    is_cluster_scoped: FxHashMap<Gvk, bool>,
}

#[derive(Clone, Default)]
struct Shape {
    fields: FxHashMap<String, usize>,
    other_fields: Option<usize>,
    items: Option<usize>,
    merge_keys: Option<Vec<String>>,
    /// Stands for the shape of this name.
    reference: Option<String>,
}

/// What is known of one place in an object.
#[derive(Clone, Copy)]
pub(crate) struct Layout<'a> {
    catalog: &'a Catalog,
    shape: &'a Shape,
}

impl<'a> Layout<'a> {
    pub fn field(self, name: &str) -> Option<Self> {
        self.catalog.layout(self.shape.fields.get(name).copied().or(self.shape.other_fields)?)
    }

    pub fn item(self) -> Option<Self> {
        self.catalog.layout(self.shape.items?)
    }

    /// `None` for a list that is replaced whole; no keys for one that is merged by value.
    pub fn merge_keys(self) -> Option<&'a [String]> {
        self.shape.merge_keys.as_deref()
    }
}

impl Schema {
    /// Reads an OpenAPI 2 document. Built-in kinds keep their merge keys only if `over_built_in`.
    pub fn custom(text: &str, over_built_in: bool) -> Result<Self> {
        let document = json_or_yaml(text)?;
        if !document.is_object() {
            refuse!("an openapi file must be a mapping with definitions");
        }
        let mut catalog = if over_built_in { BUILT_IN.clone() } else { Catalog::default() };
        for (name, definition) in document["definitions"].as_object().into_iter().flatten() {
            let shape = catalog.add_definition(definition);
            catalog.by_name.insert(name.clone(), shape);
            for gvk in definition[GVK].as_array().into_iter().flatten() {
                catalog.by_kind.entry(gvk_of(gvk)).or_insert(shape);
            }
        }
        for (path, methods) in document["paths"].as_object().into_iter().flatten() {
            if methods["get"][GVK].is_object() {
                *catalog.is_cluster_scoped.entry(gvk_of(&methods["get"][GVK])).or_insert(true) &=
                    !path.contains("namespaces/{namespace}");
            }
        }
        Ok(Self { custom: Some((catalog, ContentId::of([text.as_bytes(), &[u8::from(over_built_in)]]))) })
    }

    /// `None` for the built-in schema.
    pub fn digest(&self) -> Option<ContentId> {
        self.custom.as_ref().map(|(_, digest)| *digest)
    }

    pub fn layout(&self, gvk: &Gvk) -> Option<Layout<'_>> {
        let catalog = self.custom.as_ref().map_or(&*BUILT_IN, |(catalog, _)| catalog);
        catalog.layout(*catalog.by_kind.get(gvk)?)
    }

    pub fn is_cluster_scoped(&self, gvk: &Gvk) -> bool {
        let custom = || self.custom.as_ref()?.0.is_cluster_scoped.get(gvk);
        BUILT_IN.is_cluster_scoped.get(gvk).or_else(custom) == Some(&true)
    }

    pub fn is_built_in(gvk: &Gvk) -> bool {
        BUILT_IN.by_kind.contains_key(gvk)
    }
}

pub(crate) fn json_or_yaml(text: &str) -> Result<Value> {
    if !text.starts_with('{') {
        return Ok(tiphys_yaml::parse(text)?);
    }
    serde_json::from_str(text).map_err(|error| format!("not valid JSON: {error}").into())
}

fn gvk_of(value: &Value) -> Gvk {
    let part = |name: &str| value[name].as_str().unwrap_or_default();
    Gvk::new(part("group"), part("version"), part("kind"))
}

impl Catalog {
    fn from_table(table: &str) -> Self {
        let mut catalog = Self::default();
        for row in rows(table) {
            let [name, verb, words @ ..] = &row[..] else { continue };
            if *verb == "=" {
                let fields = words.iter().filter_map(|word| catalog.add_table_field(word)).collect();
                let shape = catalog.add(Shape { fields, ..Shape::default() });
                catalog.by_name.insert((*name).into(), shape);
                continue;
            }
            for gvk in words.iter().flat_map(|word| expand(word)).map(|kind| Gvk::from_table(&kind)) {
                catalog.by_kind.extend(catalog.by_name.get(*name).map(|shape| (gvk.clone(), *shape)));
                catalog.is_cluster_scoped.insert(gvk, *verb == "cluster");
            }
        }
        catalog
    }

    fn add_table_field(&mut self, word: &str) -> Option<(String, usize)> {
        let (field, inner) = word.split_once(':').unwrap_or((word, ""));
        let inner = self.by_name.get(inner).copied();
        let Some((field, keys)) = field.trim_end_matches(']').split_once('[') else {
            return Some((field.into(), inner?));
        };
        let merge_keys = Some(keys.split_terminator(',').map(String::from).collect());
        Some((field.into(), self.add(Shape { items: inner, merge_keys, ..Shape::default() })))
    }

    fn add_definition(&mut self, definition: &Value) -> usize {
        let mut nested = |definition: &Value| definition.is_object().then(|| self.add_definition(definition));
        let properties = definition["properties"].as_object().into_iter().flatten();
        let fields = properties.filter_map(|(name, property)| Some((name.clone(), nested(property)?))).collect();
        let strategies = definition["x-kubernetes-patch-strategy"].as_str().unwrap_or_default();
        let merge_keys = strategies.split(',').any(|strategy| strategy == "merge").then(|| {
            let single = std::slice::from_ref(&definition["x-kubernetes-patch-merge-key"]);
            let keys = definition["x-kubernetes-list-map-keys"].as_array().map_or(single, Vec::as_slice);
            keys.iter().filter_map(Value::as_str).map(String::from).collect()
        });
        let shape = Shape {
            fields,
            other_fields: nested(&definition["additionalProperties"]),
            items: nested(&definition["items"]).filter(|_| definition["type"] == "array"),
            merge_keys,
            reference: definition["$ref"].as_str().map(|target| target.trim_start_matches("#/definitions/").into()),
        };
        self.add(shape)
    }

    fn add(&mut self, shape: Shape) -> usize {
        self.shapes.push(shape);
        self.shapes.len() - 1
    }

    fn layout(&self, mut at: usize) -> Option<Layout<'_>> {
        // Any longer chain of references is a loop.
        for _ in 0..=self.by_name.len() {
            let shape = &self.shapes[at];
            let Some(name) = &shape.reference else { return Some(Layout { catalog: self, shape }) };
            let built_in = || self.by_name.get(name.strip_prefix("io.k8s.")?.rsplit('.').next()?);
            at = *self.by_name.get(name).or_else(built_in)?;
        }
        None
    }
}
