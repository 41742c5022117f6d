//! All that one profile wants on one cluster.

use serde::Deserialize;
use serde_json::Value;
use tiphys_model::{
    IgnoreDifferences, KindId, KustomizeTarget, LabelSelector, Manifest, ObjectExt, ObjectKey, Strings, parse_json,
};
use tiphys_snapshot::ContentId;

use crate::spec::DriftExclusion;
use crate::status::DeployedChart;

/// Where an object goes that names no namespace.
pub(crate) const DEFAULT_NAMESPACE: &str = "default";

#[derive(Default)]
pub struct Bundle {
    pub items: Vec<Item>,
    pub charts: Vec<DeployedChart>,
    /// The profile's `driftExclusions`, for each object that they select.
    pub ignored: Vec<IgnoreDifferences>,
    /// A chart has the option `wait`.
    pub awaits_health: bool,
}

#[derive(Clone)]
pub struct Item {
    pub manifest: Manifest,
    pub kind: KindId,
    /// Never empty: only the cluster knows which kinds have none.
    pub namespace: String,
    pub name: String,
    pub handling: Handling,
}

/// What an object has from the entry that names it.
#[derive(Clone, Copy)]
pub struct Handling {
    pub is_from_chart: bool,
    pub creates_namespace: bool,
    pub(crate) tier: i64,
}

impl Item {
    /// `origin` gives the file, the line and the generated fields.
    pub(crate) fn new(object: &Value, origin: &Manifest, handling: Handling) -> Self {
        let (file, line, generated) = (origin.file.clone(), origin.line, origin.generated.clone());
        let namespace = if object.namespace().is_empty() { DEFAULT_NAMESPACE } else { object.namespace() };
        let name = if object.name().is_empty() { object["metadata"]["generateName"].text() } else { object.name() };
        Self {
            manifest: Manifest { json: object.to_string().into(), file, line, generated },
            kind: object.kind_id(),
            namespace: namespace.into(),
            name: name.into(),
            handling,
        }
    }

    pub(crate) fn object(&self) -> Value {
        parse_json(&self.manifest.json).unwrap_or_default()
    }

    pub fn key(&self, is_namespaced: bool) -> ObjectKey {
        ObjectKey::new(&self.kind.group, &self.kind.kind, if is_namespaced { &self.namespace } else { "" }, &self.name)
    }
}

impl Bundle {
    /// The same for the same objects, in any process.
    pub fn revision<'a>(items: impl IntoIterator<Item = &'a Item>) -> String {
        hex::encode(&ContentId::of(items.into_iter().map(|item| item.manifest.json.as_bytes())).0[..10])
    }

    pub(crate) fn exclude_drift(&mut self, exclusions: &[DriftExclusion]) -> Result<(), String> {
        for DriftExclusion { paths, target } in exclusions {
            let selects = selector(target).map_err(|cause| format!("spec.driftExclusions: {cause}"))?;
            self.ignored.extend(self.items.iter().filter(|item| selects(item)).map(|item| IgnoreDifferences {
                group: item.kind.group.clone(),
                kind: item.kind.kind.clone(),
                name: item.name.clone(),
                namespace: if item.object().namespace().is_empty() { String::new() } else { item.namespace.clone() },
                json_pointers: paths.clone(),
                ..IgnoreDifferences::default()
            }));
        }
        Ok(())
    }
}

/// As in Kustomize, the first five fields are regular expressions, and an empty field matches anything.
fn selector(target: &KustomizeTarget) -> Result<impl Fn(&Item) -> bool, String> {
    let sources = [&target.group, &target.version, &target.kind, &target.namespace, &target.name];
    let compile =
        |source: &String| regex::Regex::new(&if source.is_empty() { "".into() } else { format!("^(?:{source})$") });
    let patterns =
        sources.map(compile).into_iter().collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;
    let parse = LabelSelector::parse;
    let selectors = [("labels", parse(&target.label_selector)?), ("annotations", parse(&target.annotation_selector)?)];
    Ok(move |item: &Item| {
        let parts = [&item.kind.group, &item.kind.version, &item.kind.kind, &item.namespace, &item.name];
        let accepts = |(field, selector): &(&str, LabelSelector)| {
            let pairs = Strings::deserialize(&item.object()["metadata"][field]).unwrap_or_default();
            selector.matches(&pairs)
        };
        patterns.iter().zip(parts).all(|(pattern, part)| pattern.is_match(part)) && selectors.iter().all(accepts)
    })
}
