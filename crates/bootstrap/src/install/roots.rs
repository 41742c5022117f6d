//! The file of `--apps`.

use serde_json::Value;
use tiphys_model::ObjectExt;
use tiphys_model::names::API_VERSION;

/// In the order of applying: what an Application needs comes before it.
const KINDS: [(&str, &str); 5] = [
    ("v1", "ConfigMap"),
    ("v1", "Secret"),
    (API_VERSION, "AppProject"),
    (API_VERSION, "Application"),
    (API_VERSION, "ApplicationSet"),
];

/// The objects in `text`. Those that name no namespace go to `namespace`.
pub fn read_roots(file: &str, text: &str, namespace: &str) -> Result<Vec<Value>, String> {
    let documents = tiphys_yaml::parse_all(text).map_err(|error| format!("{file}:{}: {}", error.line, error.cause))?;
    let mut roots = Vec::new();
    for document in documents.into_iter().filter(|document| !document.value.is_null()) {
        let (line, mut root) = (document.line, document.value);
        let is_kind = |(version, kind): &(&str, &str)| root["apiVersion"] == *version && root["kind"] == *kind;
        let rank = KINDS.iter().position(is_kind).ok_or_else(|| {
            format!(
                "{file}:{line}: this is not an Application, ApplicationSet or AppProject of {API_VERSION}, nor a \
                 Secret or ConfigMap; let a root Application deliver other kinds"
            )
        })?;
        if root.name().is_empty() {
            return Err(format!("{file}:{line}: metadata.name is missing, or is not text"));
        }
        match &mut root["metadata"]["namespace"] {
            Value::String(given) if !given.is_empty() => {}
            absent @ (Value::Null | Value::String(_)) => *absent = namespace.into(),
            _ => return Err(format!("{file}:{line}: metadata.namespace is not text; quote it")),
        }
        roots.push((rank, root));
    }
    if roots.is_empty() {
        return Err(format!("{file} holds no object"));
    }
    roots.sort_by_key(|(rank, _)| *rank);
    Ok(roots.into_iter().map(|(_, root)| root).collect())
}
