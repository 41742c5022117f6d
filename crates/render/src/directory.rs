//! Directory sources: which files count, and what each is.

use tiphys_model::{DirectorySource, Pattern};
use tiphys_snapshot::{EntryKind, Kind, path};

use crate::Error;
use crate::context::Context;
use crate::documents::{self, Strangers};

const SKIP_MARKER: &[u8] = b"+argocd:skip-file-rendering";

pub(crate) fn render(settings: &DirectorySource, context: &Context) -> Result<(), Error> {
    let (include, exclude) = (pattern("include", &settings.include)?, pattern("exclude", &settings.exclude)?);
    let is_chosen = |relative: &str| {
        has_manifest_ending(&relative.to_ascii_lowercase())
            && include.as_ref().is_none_or(|pattern| pattern.matches(relative))
            && !exclude.as_ref().is_some_and(|pattern| pattern.matches(relative))
    };
    // Depth first and by name, with the next entry last. Links to folders are not followed.
    let mut ahead = vec![(String::new(), EntryKind::Folder)];
    while let Some((relative, kind)) = ahead.pop() {
        let path = path::join(&context.folder, &relative);
        if kind == EntryKind::Folder {
            let children = context.files.list(&path)?.into_iter().rev();
            let wanted = children.filter(|child| settings.recurse || child.kind != EntryKind::Folder);
            ahead.extend(wanted.map(|child| (path::join(&relative, &child.name), child.kind)));
        } else if is_chosen(&relative) {
            if !has_manifest_ending(&relative) {
                context.warn(format!("{path} was skipped: its ending must be in lower case"));
            } else if kind == EntryKind::File || context.files.kind(&path)? == Some(Kind::File) {
                read(&path, settings, Strangers::Skipped, context)?;
            } else {
                context.warn(format!("{path} was skipped: the link leads to no file"));
            }
        }
    }
    Ok(())
}

/// One file that the user named.
pub(crate) fn render_file(path: &str, settings: &DirectorySource, context: &Context) -> Result<(), Error> {
    read(path, settings, Strangers::Refused, context)
}

fn read(path: &str, settings: &DirectorySource, strangers: Strangers, context: &Context) -> Result<(), Error> {
    let is_jsonnet = path.ends_with(".jsonnet");
    if is_jsonnet && !context.is_switched_on("jsonnet.enable") {
        return Ok(());
    }
    let content = context.files.read(path)?;
    if strangers == Strangers::Skipped && memchr::memmem::find(&content, SKIP_MARKER).is_some() {
        return Ok(());
    }
    if is_jsonnet {
        return crate::jsonnet::render(path, &settings.jsonnet, context);
    }
    let text = tiphys_snapshot::as_text(path, &content)?.trim_start_matches('\u{feff}');
    if path.ends_with(".json") {
        documents::emit_json(path, text, context)
    } else {
        documents::emit_yaml(path, text, strangers, context)
    }
}

fn pattern(field: &str, text: &str) -> Result<Option<Pattern>, Error> {
    let compiled = (!text.is_empty()).then(|| Pattern::new(text)).transpose();
    compiled.map_err(|cause| Error::new(format!("directory.{field}: {cause}")))
}

fn has_manifest_ending(name: &str) -> bool {
    [".yaml", ".yml", ".json", ".jsonnet"].iter().any(|ending| name.ends_with(ending))
}
