//! The `fields` parameter: only the named parts of a reply or, after a `-`, all but those.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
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

    /// Text that is not JSON reads as null.
    pub fn write(&self, json: &str, out: &mut String) {
        if self.named.is_empty() {
            return out.push_str(json);
        }
        let start = out.len();
        if (Writer { fields: self, out }).deserialize(&mut serde_json::Deserializer::from_str(json)).is_err() {
            out.replace_range(start.., "null");
        }
    }
}

/// Writes what is wanted of one value while it is read, so each byte is looked at once.
struct Writer<'a> {
    fields: &'a Fields,
    out: &'a mut String,
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl Writer<'_> {
    fn scalar<E>(self, value: impl Into<Value>) -> Result<(), E> {
        self.out.push_str(&value.into().to_string());
        Ok(())
    }

    /// In place of the comma after the last member.
    fn close(self, bracket: char) {
        self.out.truncate(self.out.trim_end_matches(',').len());
        self.out.push(bracket);
    }
}

impl<'de> DeserializeSeed<'de> for Writer<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        match self.fields.named.is_empty() {
            true => <&RawValue>::deserialize(from).map(|whole| self.out.push_str(whole.get())),
            false => from.deserialize_any(self),
        }
    }
}

macro_rules! scalars {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E>(self, value: $type) -> Result<(), E> {
            self.scalar(value)
        }
    )*};
}

impl<'de> Visitor<'de> for Writer<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("JSON")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<(), E> {
        self.scalar(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.out.push('[');
        while items.next_element_seed(Writer { fields: self.fields, out: self.out })?.is_some() {
            self.out.push(',');
        }
        self.close(']');
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        self.out.push('{');
        while let Some(Key(name)) = members.next_key()? {
            let Some(fields) = self.fields.within(&name) else {
                members.next_value::<IgnoredAny>()?;
                continue;
            };
            self.out.extend([&serde_json::to_string(&name).unwrap_or_default(), ":"]);
            members.next_value_seed(Writer { fields, out: self.out })?;
            self.out.push(',');
        }
        self.close('}');
        Ok(())
    }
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
