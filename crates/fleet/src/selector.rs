//! Kubernetes label selectors. Their values may be any text, since they also select by parameters.

use serde::Deserialize;
use tiphys_model::{MatchExpression, Strings};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Written")]
pub struct Selector(Vec<Requirement>);

#[derive(Clone, Debug)]
struct Requirement {
    key: String,
    /// `None` is met by any value.
    values: Option<Vec<String>>,
    is_negated: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Written {
    match_labels: Strings,
    match_expressions: Vec<MatchExpression>,
}

impl TryFrom<Written> for Selector {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let equal = written.match_labels.into_iter().map(|(key, value)| Requirement {
            key,
            values: Some(vec![value]),
            is_negated: false,
        });
        Ok(Self(equal.chain(Self::new(&written.match_expressions)?.0).collect()))
    }
}

impl Selector {
    pub fn new(expressions: &[MatchExpression]) -> Result<Self, String> {
        let read = |MatchExpression { key, operator, values }: &MatchExpression| {
            let (values, is_negated) = match (operator.as_str(), values.is_empty()) {
                _ if key.is_empty() => return Err("an expression needs a key".into()),
                ("In" | "NotIn", false) => (Some(values.clone()), operator == "NotIn"),
                ("Exists" | "DoesNotExist", true) => (None, operator == "DoesNotExist"),
                ("In" | "NotIn", true) => return Err(format!("{operator} on {key} needs values")),
                ("Exists" | "DoesNotExist", false) => return Err(format!("{operator} on {key} takes no values")),
                _ => return Err(format!("the operator {operator:?} is not In, NotIn, Exists or DoesNotExist")),
            };
            Ok(Requirement { key: key.clone(), values, is_negated })
        };
        expressions.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, labels: &Strings) -> bool {
        self.matches_by(|key| labels.get(key))
    }

    pub(crate) fn matches_by<T: AsRef<[u8]>>(&self, value_of: impl Fn(&str) -> Option<T>) -> bool {
        self.0.iter().all(|Requirement { key, values, is_negated }| {
            let is_listed = |found: T| {
                values.as_ref().is_none_or(|values| values.iter().any(|value| value.as_bytes() == found.as_ref()))
            };
            value_of(key).is_some_and(is_listed) != *is_negated
        })
    }
}
