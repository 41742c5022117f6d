//! `ignoreDifferences`: fields that others may change.

use serde_json::Value;
use tiphys_model::{IgnoreDifferences, ObjectExt, ObjectKey};

use crate::jq::PathExpression;
use crate::path::{self, Path, Segment};
use crate::{Pattern, ownership};

/// Whatever a rule selects, these still say which object this is and whose.
const IDENTITY: [&str; 6] = [
    "/apiVersion",
    "/kind",
    "/metadata/name",
    "/metadata/namespace",
    "/metadata/annotations/argocd.argoproj.io~1tracking-id",
    "/metadata/annotations/argocd.argoproj.io~1installation-id",
];

#[derive(Clone, Debug, Default)]
pub struct IgnoreRules {
    rules: Vec<Rule>,
    aggregated_roles: bool,
}

#[derive(Clone, Debug)]
struct Rule {
    /// Group, kind, namespace and name.
    scope: [Pattern; 4],
    pointers: Vec<String>,
    expressions: Vec<PathExpression>,
    managers: Vec<String>,
}

impl IgnoreRules {
    pub fn new(written: &[IgnoreDifferences]) -> Result<Self, String> {
        let exact = |text: &str| if text.is_empty() { Pattern::Anything } else { Pattern::Exact(text.into()) };
        let rules = written.iter().map(|rule| {
            Ok(Rule {
                scope: [
                    Pattern::new(&rule.group)?,
                    Pattern::new(&rule.kind)?,
                    exact(&rule.namespace),
                    exact(&rule.name),
                ],
                pointers: rule.json_pointers.clone(),
                expressions: rule
                    .jq_path_expressions
                    .iter()
                    .map(|text| PathExpression::new(text))
                    .collect::<Result<_, _>>()?,
                managers: rule.managed_fields_managers.clone(),
            })
        });
        Ok(Self { rules: rules.collect::<Result<_, String>>()?, aggregated_roles: false })
    }

    pub(crate) fn with_aggregated_roles(self, aggregated_roles: bool) -> Self {
        Self { aggregated_roles, ..self }
    }

    pub fn and(mut self, more: &Self) -> Self {
        self.rules.extend(more.rules.iter().cloned());
        self.aggregated_roles |= more.aggregated_roles;
        self
    }

    /// The ignored places that `object` has. `live` says which manager owns what.
    fn places(&self, key: &ObjectKey, object: &Value, live: &Value) -> Result<Vec<Path>, String> {
        let parts = [key.group(), key.kind(), key.namespace(), key.name()];
        let mut places = Vec::new();
        for rule in self.rules.iter().filter(|rule| rule.scope.iter().zip(parts).all(|(p, part)| p.matches(part))) {
            places.extend(rule.pointers.iter().filter_map(|pointer| path::from_pointer(object, pointer)));
            for expression in &rule.expressions {
                places.extend(expression.select(object)?);
            }
            for entry in
                ownership::entries(live).iter().filter(|e| rule.managers.iter().any(|m| m == e["manager"].text()))
            {
                places.extend(ownership::places(&entry["fieldsV1"], object));
            }
        }
        if self.aggregated_roles && key.kind() == "ClusterRole" && live.get("aggregationRule").is_some() {
            places.extend(object.get("rules").map(|_| vec![Segment::Field("rules".into())]));
        }
        if places.is_empty() {
            return Ok(places);
        }
        let protected: Vec<Path> = IDENTITY.iter().filter_map(|pointer| path::from_pointer(object, pointer)).collect();
        let mut outside = Vec::new();
        while let Some(place) = places.pop() {
            if !protected.iter().any(|kept| kept.starts_with(&place)) {
                outside.push(place);
            } else if let Some(Value::Object(fields)) = path::get(object, &place) {
                places.extend(fields.keys().map(|name| [&place[..], &[Segment::Field(name.clone())]].concat()));
            }
        }
        Ok(outside)
    }

    /// `desired` with the live values in its ignored places, or `None` if that changes nothing.
    pub fn respect(&self, key: &ObjectKey, desired: &Value, live: &Value) -> Result<Option<Value>, String> {
        let (mut respected, mut absent) = (None, Vec::new());
        let mut places = self.places(key, desired, live)?;
        places.sort();
        places.dedup_by(|inner, outer| inner.starts_with(outer));
        for place in places {
            match path::counterpart(desired, &place, live) {
                Some(value) if Some(value) == path::get(desired, &place) => {}
                Some(value) => path::set(respected.get_or_insert_with(|| desired.clone()), &place, value.clone()),
                // A list item that is new in the source is created whole.
                None if is_in_new_item(desired, &place, live) => {}
                None => absent.push(place),
            }
        }
        if !absent.is_empty() {
            path::remove_all(respected.get_or_insert_with(|| desired.clone()), absent);
        }
        Ok(respected)
    }

    /// Whether any rule selects something in the live object.
    pub fn touches(&self, key: &ObjectKey, live: &Value) -> Result<bool, String> {
        Ok(!self.places(key, live, live)?.is_empty())
    }

    /// `object` without its ignored places.
    pub fn strip(&self, key: &ObjectKey, mut object: Value, live: &Value) -> Result<Value, String> {
        let places = self.places(key, &object, live)?;
        path::remove_all(&mut object, places);
        Ok(object)
    }
}

fn is_in_new_item(desired: &Value, place: &[Segment], live: &Value) -> bool {
    let item = place.iter().rposition(|segment| matches!(segment, Segment::Index(_))).filter(|at| at + 1 < place.len());
    item.is_some_and(|at| path::counterpart(desired, &place[..=at], live).is_none())
}
