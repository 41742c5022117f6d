//! What add-ons need rendered, by Sveltos's rules: they run users' code, so they run where Applications' renders do.

mod documents;
mod jsonnet;
mod template;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tiphys_model::{Source, SourceType, parse_json};
use tiphys_snapshot::{EntryKind, path};

use crate::context::Context;
use crate::objects::{Checks, Object};
use crate::{Error, Rendered};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Task {
    /// The source's path is a Jsonnet file, and these are its external variables. Gives a JsonnetSource's
    /// `status.resources` as a text.
    Jsonnet(BTreeMap<String, String>),
    /// Each file under the path is a template. Gives their output as texts, in the order of the files' names.
    Texts,
    /// Each file under the path holds objects. They are templates if the job has [`Task::CONTEXT`].
    Documents {
        skip_what_flux_ignores: bool,
    },
    Helm,
    Kustomize,
}

impl Task {
    /// The name of the job's ref, and of the JSON file in it, that holds what templates see.
    pub const CONTEXT: &str = "context";

    /// The result of a task that gives texts.
    pub fn texts(rendered: &Rendered) -> Vec<String> {
        let text = |json: &str| Some(parse_json(json).ok()?["text"].as_str()?.to_owned());
        rendered.manifests.iter().filter_map(|manifest| text(&manifest.json)).collect()
    }

    pub(crate) fn run(&self, source: &Source, context: &Context) -> Result<SourceType, Error> {
        match self {
            Self::Jsonnet(variables) => emit_text(&context.folder, jsonnet::resources(variables, context)?, context)?,
            Self::Texts => {
                let data = template_context(context)?.unwrap_or_default();
                for (file, _) in beneath(&context.folder, context)?.iter().filter(|(_, is_folder)| !is_folder) {
                    let text = context.files.read_text(file)?;
                    emit_text(file, template::expand(file, &text, &data, Default::default(), context)?.0, context)?;
                }
            }
            Self::Documents { skip_what_flux_ignores } => documents::render(*skip_what_flux_ignores, context)?,
            Self::Helm => crate::helm::render(&source.helm.clone().unwrap_or_default(), context)?,
            Self::Kustomize => crate::kustomize::render(&source.kustomize.clone().unwrap_or_default(), context)?,
        }
        Ok(SourceType::None)
    }
}

fn emit_text(file: &str, text: String, context: &Context) -> Result<(), Error> {
    context.emit_checked(Object::new(json!({"kind": "Text", "text": text}), file, 0), Checks::Kind)
}

fn template_context(context: &Context) -> Result<Option<Value>, Error> {
    let Some(files) = context.reference(Task::CONTEXT) else { return Ok(None) };
    parse_json(&files.read_text(Task::CONTEXT)?).map(Some).map_err(Error::new)
}

/// The path of everything under a folder, depth first in the order of names, and whether it is a folder.
fn beneath(folder: &str, context: &Context) -> Result<Vec<(String, bool)>, Error> {
    let mut found = Vec::new();
    for child in context.files.list(folder)? {
        let (path, is_folder) = (path::join(folder, &child.name), child.kind == EntryKind::Folder);
        let inside = if is_folder { beneath(&path, context)? } else { Vec::new() };
        found.push((path, is_folder));
        found.extend(inside);
    }
    Ok(found)
}
