//! Picks the renderer for a source, as Argo CD does, and runs it.

use tiphys_model::{Source, SourceType};
use tiphys_snapshot::{Child, EntryKind, Kind};

use crate::context::Context;
use crate::overrides::overridden;
use crate::{Error, directory, plugin, tanka};

pub(crate) fn render(source: &Source, context: &Context) -> Result<SourceType, Error> {
    let source = without_empty_blocks(source.clone());
    match context.files.kind(&context.folder)? {
        Some(Kind::Folder) => {}
        Some(Kind::File) if context.is_local() && context.folder.ends_with(".tgz") => {
            return crate::helm::render(&source.helm.unwrap_or_default(), context).map(|()| SourceType::Helm);
        }
        Some(Kind::File) if context.is_local() => {
            directory::render_file(&context.folder, &source.directory.unwrap_or_default(), context)?;
            return Ok(SourceType::Directory);
        }
        Some(Kind::File) => return Err(Error::at(&source.path, 0, "app path is not a directory")),
        None if context.is_local() => return Err(tiphys_snapshot::Error::Missing(source.path).into()),
        None => return Err(Error::at(&source.path, 0, "app path does not exist")),
    }
    let children = context.files.list(&context.folder)?;
    let source = overridden(source, &children, context)?;
    let source_type = match explicit_type(&source)? {
        Some(explicit) if is_enabled(explicit, context) => explicit,
        Some(_) => SourceType::Directory,
        None => detected_type(&children, context),
    };
    if source_type == SourceType::Directory && tanka::render_if_environment(&source, &children, context)? {
        return Ok(SourceType::Plugin);
    }
    match source_type {
        SourceType::Helm => crate::helm::render(&source.helm.unwrap_or_default(), context)?,
        SourceType::Kustomize => crate::kustomize::render(&source.kustomize.unwrap_or_default(), context)?,
        SourceType::Plugin => match source.plugin.unwrap_or_default() {
            block if tanka::is_meant(&block, &children) => tanka::render_plugin(&block, context)?,
            // Configured plugins have had their turn, and would have said why not.
            block => return Err(plugin::not_found(&block, &[])),
        },
        SourceType::Directory | SourceType::None => directory::render(&source.directory.unwrap_or_default(), context)?,
    }
    Ok(source_type)
}

/// `helm: {}` and its like say nothing about the type.
pub(crate) fn without_empty_blocks(mut source: Source) -> Source {
    source.helm.take_if(|block| **block == Default::default());
    source.kustomize.take_if(|block| **block == Default::default());
    source.directory.take_if(|block| *block == Default::default());
    source
}

fn explicit_type(source: &Source) -> Result<Option<SourceType>, Error> {
    let blocks = [
        source.kustomize.as_ref().map(|_| (SourceType::Kustomize, "kustomize")),
        source.helm.as_ref().map(|_| (SourceType::Helm, "helm")),
        source.directory.as_ref().map(|_| (SourceType::Directory, "directory")),
        source.plugin.as_ref().map(|_| (SourceType::Plugin, "plugin")),
    ];
    let (types, names): (Vec<_>, Vec<_>) = blocks.into_iter().flatten().unzip();
    if types.len() > 1 {
        return Err(Error::new(format!("the source has settings for {}; keep only one", names.join(" and "))));
    }
    Ok(types.first().copied())
}

/// A kustomization wins over a chart in the same folder.
fn detected_type(children: &[Child], context: &Context) -> SourceType {
    let has = |names: &[&str]| {
        children.iter().any(|child| child.kind != EntryKind::Folder && names.contains(&child.name.as_str()))
    };
    let signs: [(_, &[&str]); 2] = [
        (SourceType::Kustomize, &["kustomization.yaml", "kustomization.yml", "Kustomization"]),
        (SourceType::Helm, &["Chart.yaml"]),
    ];
    let found = signs.into_iter().find(|(source_type, names)| has(names) && is_enabled(*source_type, context));
    found.map_or(SourceType::Directory, |(source_type, _)| source_type)
}

fn is_enabled(source_type: SourceType, context: &Context) -> bool {
    match source_type {
        SourceType::Helm => context.is_switched_on("helm.enable"),
        SourceType::Kustomize => context.is_switched_on("kustomize.enable"),
        _ => true,
    }
}
