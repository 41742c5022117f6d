//! Kubernetes' selector syntax: `a=b, c!=d, e in (f, g), h notin (i), j, !k, l>1`.

use super::index::{Facet, Term};
use crate::error::{Result, refuse};
use crate::yaml::Node;

/// The default one accepts everything.
#[derive(Default)]
pub struct LabelSelector(Vec<(String, Test)>);

enum Test {
    Present,
    Absent,
    In(Vec<String>),
    NotIn(Vec<String>),
    Above(i64),
    Below(i64),
}

impl LabelSelector {
    pub fn parse(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self(Vec::new()));
        }
        let mut in_set = false;
        let clauses = text.split(|character| {
            in_set = (in_set || character == '(') && character != ')';
            character == ',' && !in_set
        });
        clauses.map(|clause| requirement(clause.trim())).collect::<Result<_>>().map(Self)
    }

    pub fn is_any(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn matches(&self, pairs: Option<&Node>) -> bool {
        self.accepts(|key| pairs?.get(key).map(Node::spelling))
    }

    /// `label` gives the value of a key.
    pub fn accepts<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().all(|(key, test)| {
            let value = label(key);
            let number = || value.and_then(|value| value.parse::<i64>().ok());
            let is_among = |values: &[String]| values.iter().any(|listed| Some(listed.as_str()) == value);
            match test {
                Test::Present => value.is_some(),
                Test::Absent => value.is_none(),
                Test::In(values) => is_among(values),
                Test::NotIn(values) => !is_among(values),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }

    /// The requirements that an index can answer.
    pub(crate) fn terms(&self, facet: Facet) -> impl Iterator<Item = Vec<Term<'_>>> {
        self.0.iter().filter_map(move |(key, test)| {
            let term = |value: &str, is_prefix| Term { facet, text: format!("{key}={value}").into(), is_prefix };
            match test {
                Test::In(values) => Some(values.iter().map(|value| term(value, false)).collect()),
                Test::Present | Test::Above(_) | Test::Below(_) => Some(vec![term("", true)]),
                Test::Absent | Test::NotIn(_) => None,
            }
        })
    }
}

fn requirement(clause: &str) -> Result<(String, Test)> {
    if let Some(key) = clause.strip_prefix('!') {
        return Ok((checked_key(key.trim())?, Test::Absent));
    }
    let (key, rest) =
        clause.split_at(clause.find(|c: char| c.is_whitespace() || "=!<>(".contains(c)).unwrap_or(clause.len()));
    let rest = rest.trim_start();
    let set = |values: &str| match values.trim().strip_prefix('(').and_then(|values| values.strip_suffix(')')) {
        Some(values) => values.split(',').map(checked_value).collect::<Result<Vec<_>>>(),
        None => refuse!("in {clause}, the values must be in parentheses"),
    };
    let number = |value: &str| -> Result<i64> {
        checked_value(value)?.parse().map_err(|_| format!("{clause} must compare with a whole number").into())
    };
    let operator = ["==", "!=", "=", ">", "<", "in", "notin"].into_iter().find(|operator| rest.starts_with(operator));
    let operand = &rest[operator.map_or(0, str::len)..];
    let test = match operator {
        Some("==" | "=") => Test::In(vec![checked_value(operand)?]),
        Some("!=") => Test::NotIn(vec![checked_value(operand)?]),
        Some(">") => Test::Above(number(operand)?),
        Some("<") => Test::Below(number(operand)?),
        Some("in") => Test::In(set(operand)?),
        Some(_) => Test::NotIn(set(operand)?),
        None if rest.is_empty() => Test::Present,
        None => refuse!("in {clause}, expected =, !=, in, notin, < or > after the key"),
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

fn checked_key(key: &str) -> Result<String> {
    let is_domain = |domain: &str| {
        !domain.contains(|c: char| c == '_' || c.is_ascii_uppercase())
            && domain.len() <= 253
            && domain.split('.').all(is_name)
    };
    match key.split_once('/') {
        Some((domain, name)) if is_domain(domain) && is_name(name) => Ok(key.into()),
        None if is_name(key) => Ok(key.into()),
        _ => refuse!("\"{key}\" is not a valid key"),
    }
}

fn checked_value(value: &str) -> Result<String> {
    match value.trim() {
        value if value.is_empty() || is_name(value) => Ok(value.into()),
        value => {
            refuse!("\"{value}\" is not a valid value: use up to 63 letters, digits, dashes, underscores and dots")
        }
    }
}
