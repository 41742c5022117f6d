//! A JsonnetSource's output.

use std::collections::BTreeMap;

use serde_json::Value;
use tiphys_gotemplate::json::{self, Style};
use tiphys_gotemplate::{Limits, Walk};
use tiphys_jsonnet::Argument;
use tiphys_model::ObjectExt;
use tiphys_snapshot::{Kind, path};

use crate::Error;
use crate::context::Context;

pub(super) fn resources(variables: &BTreeMap<String, String>, context: &Context) -> Result<String, Error> {
    let file = &context.folder;
    if context.files.kind(file)? != Some(Kind::File) {
        return Err(Error::new(format!("spec.path must name a file in the source, and {file:?} is none")));
    }
    // Every folder under the file's own is a library, and the last one wins.
    let home = path::parent(file);
    let folders = super::beneath(home, context)?.into_iter().filter(|(_, is_folder)| *is_folder);
    let libraries = folders.rev().map(|(path, _)| path).chain([home.to_owned()]).collect();
    let ext_vars = variables.iter().map(|(name, value)| (name.clone(), Argument::Text(value.clone()))).collect();
    match crate::jsonnet::evaluate(file, libraries, ext_vars, BTreeMap::new(), context)? {
        Value::Array(objects) => {
            let document = |(index, object)| line(object, &format!("{file}: element {index}"), "---\n");
            objects.iter().enumerate().map(document).collect()
        }
        object => line(&object, &format!("{file}: the result"), ""),
    }
}

/// Compact JSON, as Go writes it.
fn line(object: &Value, what: &str, prefix: &str) -> Result<String, Error> {
    if object["kind"].text().is_empty() {
        return Err(Error::new(format!("{what} has no kind; give one Kubernetes object or an array of them")));
    }
    let text = json::to_text(&json::with_integers(object), Style::Compact, &mut Walk::new(Limits::default()));
    Ok(format!("{prefix}{}\n", String::from_utf8_lossy(&text.map_err(Error::new)?)))
}
