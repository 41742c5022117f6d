//! Finding objects: by pattern, by label and through an index.

mod index;
mod pattern;

pub(crate) use index::{Facet, Index, Query, Term};
pub(crate) use pattern::{Pattern, go_regex, is_dotted_literal};
use tiphys_model::{LabelSelector, LabelTest};

use crate::error::{Context, Error, Result};
use crate::id::Gvk;
use crate::object::Object;
use crate::objects::{Objects, Slot};
use crate::settings::Target;
use crate::yaml::Node;

/// A [`Target`], ready to match.
pub(crate) struct Selector {
    group: Pattern,
    version: Pattern,
    kind: Pattern,
    name: Pattern,
    namespace: Pattern,
    labels: LabelSelector,
    annotations: LabelSelector,
}

impl Selector {
    pub fn new(target: &Target) -> Result<Self> {
        let pairs = |text: &str, field: &str| LabelSelector::parse(text).map_err(Error::from).within(|| field.into());
        Ok(Self {
            group: Pattern::new(&target.group)?,
            version: Pattern::new(&target.version)?,
            kind: Pattern::new(&target.kind)?,
            name: Pattern::new(&target.name)?,
            namespace: Pattern::new(&target.namespace)?,
            labels: pairs(&target.label_selector, "labelSelector")?,
            annotations: pairs(&target.annotation_selector, "annotationSelector")?,
        })
    }

    /// What a patch applies to: its name and its namespace may each be the object's first or its present one.
    pub fn select(&self, objects: &mut Objects) -> Vec<Slot> {
        objects.find(&self.query(), |object| {
            let ids = [object.first_id(), &object.id];
            ids.iter().any(|id| self.name.matches(&id.name))
                && ids.iter().any(|id| self.namespace.matches(&id.scope))
                && self.matches_gvk(&object.id.gvk)
                && self.matches_pairs(object)
        })
    }

    /// How replacements match: any one id that the object has had, and its present namespace as written.
    pub fn matches_any_id(&self, object: &Object) -> bool {
        let past = object.history.ids.iter().map(|id| (id, id.scope.as_str()));
        past.chain([(&object.id, object.namespace())]).any(|(id, namespace)| {
            self.name.matches(&id.name) && self.matches_gvk(&id.gvk) && self.namespace.matches(namespace)
        })
    }

    pub fn matches_pairs(&self, object: &Object) -> bool {
        let matches = |selector: &LabelSelector, pairs: Option<&Node>| {
            selector.matches_by(|key| pairs?.get(key).map(Node::spelling))
        };
        matches(&self.labels, object.metadata("labels")) && matches(&self.annotations, object.metadata("annotations"))
    }

    /// Whether either of the two halves, ids or pairs, is given and matches.
    pub fn rejects(&self, object: &Object) -> bool {
        let has_id = ![&self.group, &self.version, &self.kind, &self.name, &self.namespace].iter().all(|p| p.is_any());
        let has_pairs = !(self.labels.is_empty() && self.annotations.is_empty());
        has_id && self.matches_any_id(object) || has_pairs && self.matches_pairs(object)
    }

    fn matches_gvk(&self, gvk: &Gvk) -> bool {
        self.kind.matches(&gvk.kind) && self.group.matches(&gvk.group) && self.version.matches(&gvk.version)
    }

    pub fn query(&self) -> Vec<Vec<Term<'_>>> {
        let patterns = [(Facet::Name, &self.name), (Facet::Namespace, &self.namespace), (Facet::Kind, &self.kind)];
        let ids = patterns.into_iter().filter_map(|(facet, pattern)| pattern.terms(facet));
        ids.chain(terms(&self.labels, Facet::Label)).chain(terms(&self.annotations, Facet::Annotation)).collect()
    }
}

/// The requirements that an index can answer.
fn terms(selector: &LabelSelector, facet: Facet) -> impl Iterator<Item = Vec<Term<'_>>> {
    selector.requirements().iter().filter_map(move |(key, test)| {
        let term = |value: &str, is_prefix| Term { facet, text: format!("{key}={value}").into(), is_prefix };
        match test {
            LabelTest::In(values) => Some(values.iter().map(|value| term(value, false)).collect()),
            LabelTest::Present | LabelTest::Above(_) | LabelTest::Below(_) => Some(vec![term("", true)]),
            LabelTest::Absent | LabelTest::NotIn(_) => None,
        }
    })
}
