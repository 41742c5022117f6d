//! Values that a chart made from randomness or the time, followed through Jsonnet into the final objects.

use rustc_hash::FxHashSet;
use serde_json::Value;

/// A generated string this long is recognised wherever it ends up. A shorter one could equal another by chance.
const SHORTEST_TELLING: usize = 16;

#[derive(Debug, Default)]
pub struct Generated {
    texts: FxHashSet<String>,
    /// JSON pointers, and what was there.
    placed: FxHashSet<(String, Value)>,
}

impl Generated {
    pub(crate) fn note(&mut self, object: &Value, pointers: Vec<String>) {
        for pointer in pointers {
            let Some(value) = object.pointer(&pointer) else { continue };
            self.texts.extend(value.as_str().filter(|text| text.len() >= SHORTEST_TELLING).map(String::from));
            self.placed.insert((pointer, value.clone()));
        }
    }

    /// JSON pointers of the fields of `object` that hold a generated value.
    pub fn pointers_in(&self, object: &Value) -> Vec<String> {
        let unmoved = self.placed.iter().filter(|(pointer, value)| object.pointer(pointer) == Some(value));
        let mut found: Vec<String> = unmoved.map(|(pointer, _)| pointer.clone()).collect();
        if !self.texts.is_empty() {
            self.search(object, "", &mut found);
        }
        found.sort();
        found.dedup();
        found
    }

    fn search(&self, value: &Value, pointer: &str, found: &mut Vec<String>) {
        match value {
            Value::String(text) if self.texts.contains(text) => found.push(pointer.into()),
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(at, item)| self.search(item, &format!("{pointer}/{at}"), found));
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    self.search(field, &format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), found);
                }
            }
            _ => {}
        }
    }
}
