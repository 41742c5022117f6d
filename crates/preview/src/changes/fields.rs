//! Which fields differ between two versions of an object.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Field {
    /// As in `spec.containers[name=web].image`. Empty for a whole object.
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
}

pub(crate) fn between(before: &Value, after: &Value) -> Vec<Field> {
    let mut fields = Vec::new();
    compare("", Some(before), Some(after), &mut fields);
    fields
}

fn compare(path: &str, before: Option<&Value>, after: Option<&Value>, found: &mut Vec<Field>) {
    match (before, after) {
        _ if before == after => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                compare(&below(path, key), old.get(key), new.get(key), found);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => match names(old).zip(names(new)) {
            Some((old_names, new_names)) => by_name(path, (&old_names, old), (&new_names, new), found),
            None => by_place(path, old, new, found),
        },
        _ => found.push(Field { path: path.into(), before: before.cloned(), after: after.cloned() }),
    }
}

fn below(path: &str, key: &str) -> String {
    let is_plain = !key.is_empty() && key.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '-' | '_'));
    match path {
        _ if !is_plain => format!("{path}[{key:?}]"),
        "" => key.into(),
        _ => format!("{path}.{key}"),
    }
}

/// Each item's name, if all have one of their own.
fn names(items: &[Value]) -> Option<Vec<&str>> {
    let names: Vec<&str> = items.iter().map(|item| item.get("name")?.as_str()).collect::<Option<_>>()?;
    (names.iter().collect::<BTreeSet<_>>().len() == names.len()).then_some(names)
}

type Named<'a> = (&'a [&'a str], &'a [Value]);

fn by_name<'a>(path: &str, old: Named<'a>, new: Named<'a>, found: &mut Vec<Field>) {
    let index = |(names, items): Named<'a>| names.iter().copied().zip(items).collect::<BTreeMap<_, _>>();
    let (before, after) = (index(old), index(new));
    for name in new.0.iter().chain(old.0.iter().filter(|name| !after.contains_key(*name))) {
        compare(&format!("{path}[name={name}]"), before.get(name).copied(), after.get(name).copied(), found);
    }
    let in_both = |name: &&&str| before.contains_key(**name) && after.contains_key(**name);
    if !old.0.iter().filter(in_both).eq(new.0.iter().filter(in_both)) {
        found.push(Field { path: format!("{path}[*].name"), before: Some(old.0.into()), after: Some(new.0.into()) });
    }
}

/// An insertion or a removal does not make every later item differ.
fn by_place(path: &str, old: &[Value], new: &[Value], found: &mut Vec<Field>) {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[..old.len() - end], &new[..new.len() - end]);
    for index in start..old.len().max(new.len()) {
        compare(&format!("{path}[{index}]"), old.get(index), new.get(index), found);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn paths_name_items_and_quote_odd_keys() {
        let before =
            json!({"a": {"x.y/z": 1}, "env": [{"name": "A", "value": "1"}, {"name": "B"}], "args": ["p", "r"]});
        let after = json!({"a": {}, "env": [{"name": "B"}, {"name": "A", "value": "2"}], "args": ["p", "q", "r"]});
        let expected = json!([
            {"path": "a[\"x.y/z\"]", "before": 1},
            {"path": "args[1]", "after": "q"},
            {"path": "env[name=A].value", "before": "1", "after": "2"},
            {"path": "env[*].name", "before": ["A", "B"], "after": ["B", "A"]},
        ]);
        assert_eq!(json!(between(&before, &after)), expected);
    }

    fn any(random: &mut fastrand::Rng, depth: usize) -> Value {
        let count = random.usize(..3);
        match random.usize(..if depth == 0 { 2 } else { 5 }) {
            0 => Value::Null,
            1 => random.choice(["a", "b"]).into(),
            2 => (0..count).map(|_| any(random, depth - 1)).collect(),
            3 => (0..count).map(|_| json!({"name": any(random, 0), "value": any(random, depth - 1)})).collect(),
            _ => (0..count).map(|_| (random.choice(["name", "k"]).unwrap(), any(random, depth - 1))).collect(),
        }
    }

    #[test]
    fn no_difference_goes_unreported() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..20_000 {
            let (before, after) = (any(&mut random, 2), any(&mut random, 2));
            let fields = between(&before, &after);
            assert_eq!(fields.is_empty(), before == after, "{before} {after}");
            assert!(fields.iter().all(|field| field.before != field.after));
        }
    }
}
