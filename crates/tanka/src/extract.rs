//! The Kubernetes objects in a tree of Jsonnet output. Messages name fields, never their values.

use serde_json::{Map, Value};

use crate::decode::describe;
use crate::{Error, Result};

pub(crate) fn extract(tree: Value) -> Result<Vec<Value>> {
    let mut walk = Walk { objects: Vec::new(), path: String::new() };
    if !tree.is_null() {
        walk.node(tree, None)?;
    }
    Ok(walk.objects)
}

struct Walk {
    objects: Vec<Value>,
    path: String,
}

/// Why the object at the first `path_length` bytes of the path was entered rather than taken.
struct Entered {
    path_length: usize,
    lack: String,
}

impl Walk {
    fn node(&mut self, node: Value, within: Option<&Entered>) -> Result<()> {
        match node {
            Value::Array(items) => self.each(items, |walk, item| walk.node(item, within)),
            Value::Object(mut fields) => {
                fields.remove("__ksonnet");
                match lack(&fields) {
                    None => self.take(fields.into()),
                    Some(lack) => self.enter(fields, &Entered { path_length: self.path.len(), lack }),
                }
            }
            scalar => {
                let found = format!("{} is {}", shown(&self.path), describe(&scalar));
                Err(Error::new(match within {
                    Some(Entered { path_length, lack }) => {
                        let owner = shown(&self.path[..*path_length]);
                        format!("{owner} is not a Kubernetes object, as {lack}, nor a group of them, as {found}")
                    }
                    None => format!("{found}, not a Kubernetes object"),
                }))
            }
        }
    }

    fn enter(&mut self, fields: Map<String, Value>, entered: &Entered) -> Result<()> {
        for (key, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
            self.path.extend([".", &key]);
            self.node(value, Some(entered))?;
            self.path.truncate(entered.path_length);
        }
        Ok(())
    }

    fn each(&mut self, items: Vec<Value>, mut visit: impl FnMut(&mut Self, Value) -> Result<()>) -> Result<()> {
        let length = self.path.len();
        for (index, item) in items.into_iter().enumerate() {
            self.path.push_str(&format!("[{index}]"));
            visit(self, item)?;
            self.path.truncate(length);
        }
        Ok(())
    }

    fn take(&mut self, mut object: Value) -> Result<()> {
        check(&object).map_err(|cause| Error::at(shown(&self.path), cause))?;
        if let Some(Value::Array(items)) = object.get_mut("items") {
            self.path.push_str(".items");
            return self.each(std::mem::take(items), Self::take);
        }
        self.objects.push(object);
        Ok(())
    }
}

fn shown(path: &str) -> &str {
    if path.is_empty() { "the result" } else { path }
}

/// What keeps an object from being a Kubernetes object.
fn lack(fields: &Map<String, Value>) -> Option<String> {
    ["apiVersion", "kind"].into_iter().find_map(|name| match fields.get(name) {
        None | Some(Value::Null) => Some(format!("it has no {name}")),
        Some(Value::String(text)) => text.is_empty().then(|| format!("its {name} is empty")),
        Some(other) => Some(format!("its {name} is {}", describe(other))),
    })
}

/// Anything with an `items` array is a list, which needs no metadata.
pub(crate) fn check(object: &Value) -> Result<(), String> {
    let fields = object.as_object().ok_or_else(|| format!("{} is not a Kubernetes object", describe(object)))?;
    if let Some(lack) = lack(fields) {
        return Err(format!("not a Kubernetes object, as {lack}"));
    }
    let (kind, metadata) = (object["kind"].as_str().unwrap_or_default(), &object["metadata"]);
    if object["items"].is_array() {
        return Ok(());
    }
    if !metadata["name"].is_string() && !metadata["generateName"].is_string() {
        return Err(format!("this {kind} has no metadata.name that is a string"));
    }
    for name in ["labels", "annotations"] {
        match &metadata[name] {
            Value::Null => {}
            Value::Object(entries) => {
                if let Some((key, value)) = entries.iter().find(|(_, value)| !value.is_string()) {
                    return Err(format!("metadata.{name}.{key} of this {kind} is {}, not a string", describe(value)));
                }
            }
            other => return Err(format!("metadata.{name} of this {kind} is {}, not an object", describe(other))),
        }
    }
    Ok(())
}
