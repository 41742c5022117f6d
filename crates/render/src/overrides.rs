//! `.argocd-source.yaml` and `.argocd-source-<application>.yaml`: parameters kept beside the manifests.

use serde_json::Value;
use tiphys_model::{Source, unmodelled_fields};
use tiphys_snapshot::{Child, EntryKind, Kind};

use crate::Error;
use crate::context::Context;
use crate::variables::Variable;

/// `source` with the folder's override files merged in.
pub(crate) fn overridden(mut source: Source, children: &[Child], context: &Context) -> Result<Source, Error> {
    let mut names = vec![".argocd-source.yaml".to_owned()];
    // Asking for the name keeps the render from being shared, so ask only where it can matter.
    if children.iter().any(|child| child.name.starts_with(".argocd-source-")) {
        names.push(format!(".argocd-source-{}.yaml", context.variable(Variable::Name)));
    }
    for name in names {
        let path = context.resolve(&name);
        let listed = children.iter().any(|child| child.name == name && child.kind != EntryKind::Folder);
        if listed && context.files.kind(&path)? == Some(Kind::File) {
            let text = context.files.read_text(&path)?;
            let patch = tiphys_yaml::parse(&text).map_err(|error| Error::in_yaml(&path, &error))?;
            source = patched(source, &patch).map_err(|cause| Error::at(&path, 0, cause))?;
        }
    }
    Ok(source)
}

fn patched(source: Source, patch: &Value) -> Result<Source, String> {
    if patch.is_null() {
        return Ok(source);
    }
    if !patch.is_object() {
        return Err("expected a mapping of source fields, such as helm or kustomize".into());
    }
    let as_json = |source: &Source| serde_json::to_value(source).map_err(|error| error.to_string());
    let mut merged = as_json(&source)?;
    json_patch::merge(&mut merged, patch);
    // Only the path: serde's own message would quote the value.
    let patched: Source = serde_path_to_error::deserialize(&merged).map_err(|error| {
        format!("{} has the wrong type; a string such as a parameter's value needs quotes", error.path())
    })?;
    if let Some(field) = unmodelled_fields("source", &merged, &as_json(&patched)?).first() {
        return Err(format!("{field} is not supported"));
    }
    // Which files to read was settled before this one was.
    let Source { repo_url, path, target_revision, chart, .. } = source;
    Ok(Source { repo_url, path, target_revision, chart, ..patched })
}
