//! The objects in one YAML or JSON file of a directory source.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::Arc;

use serde_json::{Deserializer, Value};
use tiphys_model::ObjectExt;
use tiphys_yaml::Document;

use crate::Error;
use crate::context::Context;
use crate::objects::{Checks, Object};

/// What becomes of a file that is not meant for Kubernetes, such as a chart's values or a CI workflow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strangers {
    Skipped,
    Refused,
}

pub(crate) fn emit_json(path: &str, text: &str, context: &Context) -> Result<(), Error> {
    match <[_; 1]>::try_from(json_documents(path, text, context)?) {
        Ok([Document { value, line }]) if value.get("kind").is_none() => {
            let cause = "not a Kubernetes object, as it has no kind; leave the file out with directory.exclude";
            Err(Error::at(path, line, cause))
        }
        Ok([Document { value, line }]) => context.emit_checked(Object::new(value, path, line), Checks::KindAndMetadata),
        Err(documents) => {
            let line = documents.get(1).map_or(1, |second| second.line);
            Err(Error::at(path, line, "a JSON file must hold exactly one object; put several in a List"))
        }
    }
}

/// A skipped file yields no objects, and what it yielded before would be pruned. So a file is taken for a stranger
/// only when it goes wrong before its first object, and does not look like a damaged manifest.
pub(crate) fn emit_yaml(path: &str, text: &str, strangers: Strangers, context: &Context) -> Result<(), Error> {
    let file: Arc<str> = path.into();
    let (mut may_skip, mut result) = (strangers == Strangers::Skipped, Ok(()));
    let mut receive = |Document { value, line }| {
        let is_stranger = || {
            value["kind"].text().is_empty()
                && (value.get("apiVersion").is_none() || value.get("metadata").is_none())
                && !has_keys(text, &["apiVersion", "kind", "metadata"])
        };
        if !value.is_null() {
            if may_skip && is_stranger() {
                return ControlFlow::Break(());
            }
            may_skip = false;
            result = context.emit_checked(Object::new(value, file.clone(), line), Checks::KindAndMetadata);
        }
        if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    // Kubernetes reads a file that starts with a brace as a stream of JSON objects, if it is one.
    if text.trim_start().starts_with('{')
        && let Ok(documents) = json_documents(path, text, context)
    {
        let _ = documents.into_iter().try_for_each(&mut receive);
        return result;
    }
    // It reads YAML line by line, so a block at the very end has a final line break even if the file has none.
    let lines = if text.ends_with('\n') { Cow::Borrowed(text) } else { Cow::Owned(format!("{text}\n")) };
    match tiphys_yaml::parse_each(&lines, context.limits.yaml(), &mut receive) {
        Err(error) if !may_skip || has_keys(text, &["apiVersion", "kind"]) => Err(Error::in_yaml(path, &error)),
        _ => result,
    }
}

fn has_keys(text: &str, keys: &[&str]) -> bool {
    keys.iter().all(|key| text.contains(&format!("{key}:")) || text.contains(&format!("\"{key}\":")))
}

pub(crate) fn json_documents(path: &str, text: &str, context: &Context) -> Result<Vec<Document>, Error> {
    let lines_in = |part: &str| memchr::memchr_iter(b'\n', part.as_bytes()).count();
    if let Some(at) = too_deep_at(text, context.limits.nesting) {
        return Err(Error::at(path, 1 + lines_in(&text[..at]), context.limits.yaml().too_deep()));
    }
    let mut reader = Deserializer::from_str(text);
    reader.disable_recursion_limit();
    let mut values = reader.into_iter::<Value>();
    let (mut documents, mut line, mut counted) = (Vec::new(), 1, 0);
    loop {
        let start = text.len() - text[values.byte_offset()..].trim_start().len();
        (line, counted) = (line + lines_in(&text[counted..start]), start);
        match values.next() {
            Some(Ok(value)) => documents.push(Document { value, line }),
            Some(Err(error)) => return Err(Error::at(path, error.line(), format!("not valid JSON: {error}"))),
            None => return Ok(documents),
        }
    }
}

/// The first bracket past `levels` of nesting. The JSON parser recurses, so it must not get that far.
fn too_deep_at(text: &str, levels: usize) -> Option<usize> {
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    text.bytes().position(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > levels
    })
}
