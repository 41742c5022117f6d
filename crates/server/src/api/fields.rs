//! The `fields` parameter: only the named parts of a reply or, after a `-`, all but those.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

const DEEPEST: usize = 32;

/// It works on JSON text, so a long list is never held as values. A path passes through lists.
#[derive(Clone, Default)]
pub(super) struct Fields {
    /// Empty where the path ends.
    named: BTreeMap<String, Fields>,
    excludes: bool,
}

impl Fields {
    pub fn new(parameter: &str) -> Result<Self, String> {
        let paths = parameter.strip_prefix('-');
        let mut all = Self { excludes: paths.is_some(), ..Self::default() };
        let mut paths: Vec<Vec<&str>> = paths
            .unwrap_or(parameter)
            .split(',')
            .filter(|it| !it.is_empty())
            .map(|path| path.split('.').collect())
            .collect();
        // A shorter path takes in the longer ones, so it comes after them.
        paths.sort_by_key(|path| std::cmp::Reverse(path.len()));
        if paths.first().is_some_and(|longest| longest.len() > DEEPEST) {
            return Err(format!("fields has a path past the limit of {DEEPEST} parts"));
        }
        for path in paths {
            let end = path.into_iter().fold(&mut all, |within, name| {
                within.named.entry(name.into()).or_insert(Self { excludes: within.excludes, ..Self::default() })
            });
            end.named.clear();
        }
        Ok(all)
    }

    /// What is wanted of one field, if anything.
    pub fn within(&self, name: &str) -> Option<&Self> {
        static ALL: Fields = Fields { named: BTreeMap::new(), excludes: false };
        match self.named.get(name) {
            Some(inner) => (!self.excludes || !inner.named.is_empty()).then_some(inner),
            None => (self.excludes || self.named.is_empty()).then_some(&ALL),
        }
    }

    pub fn write(&self, json: &str, out: &mut String) {
        if self.named.is_empty() {
            return out.push_str(json);
        }
        if let Ok(fields) = serde_json::from_str::<BTreeMap<Key, &RawValue>>(json) {
            let wanted = fields.iter().filter_map(|(name, value)| Some((name, self.within(&name.0)?, value)));
            join(['{', '}'], wanted, out, |(name, inner, value), out| {
                out.extend([&serde_json::to_string(&name.0).unwrap_or_default(), ":"]);
                inner.write(value.get(), out);
            });
        } else if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json) {
            join(['[', ']'], items.iter(), out, |item, out| self.write(item.get(), out));
        } else {
            out.push_str(json);
        }
    }
}

#[derive(serde::Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Key<'a>(#[serde(borrow)] std::borrow::Cow<'a, str>);

fn join<T>([open, close]: [char; 2], items: impl Iterator<Item = T>, out: &mut String, write: impl Fn(T, &mut String)) {
    out.push(open);
    for (at, item) in items.enumerate() {
        out.extend((at > 0).then_some(','));
        write(item, out);
    }
    out.push(close);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(parameter: &str) -> String {
        let mut out = String::new();
        Fields::new(parameter).unwrap().write(r#"{"a":{"b":1,"c\"":2},"d":[{"e":3,"f":4},5]}"#, &mut out);
        out
    }

    #[test]
    fn paths_select_or_exclude_and_pass_through_lists() {
        assert_eq!(kept(""), r#"{"a":{"b":1,"c\"":2},"d":[{"e":3,"f":4},5]}"#);
        assert_eq!(kept("a.c\",d.e,nothing"), r#"{"a":{"c\"":2},"d":[{"e":3},5]}"#);
        assert_eq!(kept("a,a.b"), r#"{"a":{"b":1,"c\"":2}}"#);
        assert_eq!(kept("-a,d.e"), r#"{"d":[{"f":4},5]}"#);
        assert!(Fields::new(&"a.".repeat(10_000)).is_err());
    }
}
