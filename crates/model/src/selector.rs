//! Kubernetes' label selectors, as fields and as text: `a=b, c!=d, e in (f, g), h notin (i), j, !k, l>1`.

use serde::Deserialize;

use crate::{MatchExpression, Strings};

/// The default one matches everything. As fields, its values may be any text, since it also selects by parameters.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Written")]
pub struct LabelSelector(Vec<(String, LabelTest)>);

#[derive(Clone, Debug)]
pub enum LabelTest {
    Present,
    Absent,
    In(Vec<String>),
    NotIn(Vec<String>),
    Above(i64),
    Below(i64),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Written {
    match_labels: Strings,
    match_expressions: Vec<MatchExpression>,
}

impl TryFrom<Written> for LabelSelector {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let equal = written.match_labels.into_iter().map(|(key, value)| (key, LabelTest::In(vec![value])));
        Ok(Self(equal.chain(Self::new(&written.match_expressions)?.0).collect()))
    }
}

impl LabelSelector {
    pub fn new(expressions: &[MatchExpression]) -> Result<Self, String> {
        let read = |MatchExpression { key, operator, values }: &MatchExpression| {
            let test = match (operator.as_str(), values.is_empty()) {
                _ if key.is_empty() => return Err("an expression needs a key".into()),
                ("In", false) => LabelTest::In(values.clone()),
                ("NotIn", false) => LabelTest::NotIn(values.clone()),
                ("Exists", true) => LabelTest::Present,
                ("DoesNotExist", true) => LabelTest::Absent,
                ("In" | "NotIn", true) => return Err(format!("{operator} on {key} needs values")),
                ("Exists" | "DoesNotExist", false) => return Err(format!("{operator} on {key} takes no values")),
                _ => return Err(format!("the operator {operator:?} is not In, NotIn, Exists or DoesNotExist")),
            };
            Ok((key.clone(), test))
        };
        expressions.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_set = false;
        let clauses = text.split(|character| {
            in_set = (in_set || character == '(') && character != ')';
            character == ',' && !in_set
        });
        clauses.map(|clause| requirement(clause.trim())).collect::<Result<_, _>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each key, and what its value must pass.
    pub fn requirements(&self) -> &[(String, LabelTest)] {
        &self.0
    }

    pub fn matches(&self, labels: &Strings) -> bool {
        self.matches_by(|key| labels.get(key))
    }

    pub fn matches_by<T: AsRef<[u8]>>(&self, value_of: impl Fn(&str) -> Option<T>) -> bool {
        self.0.iter().all(|(key, test)| test.passes(value_of(key).as_ref().map(AsRef::as_ref)))
    }
}

impl LabelTest {
    fn passes(&self, value: Option<&[u8]>) -> bool {
        let number = || str::from_utf8(value?).ok()?.parse::<i64>().ok();
        let is_among = |values: &[String]| values.iter().any(|listed| Some(listed.as_bytes()) == value);
        match self {
            Self::Present => value.is_some(),
            Self::Absent => value.is_none(),
            Self::In(values) => is_among(values),
            Self::NotIn(values) => !is_among(values),
            Self::Above(bound) => number().is_some_and(|number| number > *bound),
            Self::Below(bound) => number().is_some_and(|number| number < *bound),
        }
    }
}

fn requirement(clause: &str) -> Result<(String, LabelTest), String> {
    if let Some(key) = clause.strip_prefix('!') {
        return Ok((checked_key(key.trim())?, LabelTest::Absent));
    }
    let (key, rest) =
        clause.split_at(clause.find(|c: char| c.is_whitespace() || "=!<>(".contains(c)).unwrap_or(clause.len()));
    let rest = rest.trim_start();
    let set = |values: &str| match values.trim().strip_prefix('(').and_then(|values| values.strip_suffix(')')) {
        Some(values) => values.split(',').map(checked_value).collect::<Result<Vec<_>, String>>(),
        None => Err(format!("in {clause}, the values must be in parentheses")),
    };
    let number = |value: &str| -> Result<i64, String> {
        checked_value(value)?.parse().map_err(|_| format!("{clause} must compare with a whole number"))
    };
    let operator = ["==", "!=", "=", ">", "<", "in", "notin"].into_iter().find(|operator| rest.starts_with(operator));
    let operand = &rest[operator.map_or(0, str::len)..];
    let test = match operator {
        Some("==" | "=") => LabelTest::In(vec![checked_value(operand)?]),
        Some("!=") => LabelTest::NotIn(vec![checked_value(operand)?]),
        Some(">") => LabelTest::Above(number(operand)?),
        Some("<") => LabelTest::Below(number(operand)?),
        Some("in") => LabelTest::In(set(operand)?),
        Some(_) => LabelTest::NotIn(set(operand)?),
        None if rest.is_empty() => LabelTest::Present,
        None => return Err(format!("in {clause}, expected =, !=, in, notin, < or > after the key")),
    };
    Ok((checked_key(key)?, test))
}

fn is_name(text: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text.chars().all(|c| is_alphanumeric(c) || "-_.".contains(c))
}

fn checked_key(key: &str) -> Result<String, String> {
    let is_domain = |domain: &str| {
        !domain.contains(|c: char| c == '_' || c.is_ascii_uppercase())
            && domain.len() <= 253
            && domain.split('.').all(is_name)
    };
    match key.split_once('/') {
        Some((domain, name)) if is_domain(domain) && is_name(name) => Ok(key.into()),
        None if is_name(key) => Ok(key.into()),
        _ => Err(format!("\"{key}\" is not a valid key")),
    }
}

fn checked_value(value: &str) -> Result<String, String> {
    match value.trim() {
        value if value.is_empty() || is_name(value) => Ok(value.into()),
        value => {
            Err(format!("\"{value}\" is not a valid value: use up to 63 letters, digits, dashes, underscores and dots"))
        }
    }
}
