//! The objects in the files of a profile's `policyRefs`.

use std::collections::BTreeSet;

use serde_json::Value;
use tiphys_gotemplate::Chance;
use tiphys_snapshot::Kind;
use tiphys_yaml::Document;

use super::template;
use crate::Error;
use crate::context::Context;
use crate::documents::{Strangers, emit_yaml, json_documents};
use crate::objects::Object;

/// What Flux leaves out of an artifact by default.
const IGNORED_NAMES: &str = ".git .gitignore .gitmodules .gitattributes .github .circleci .travis.yml .gitlab-ci.yml \
                             appveyor.yml .drone.yml cloudbuild.yaml codeship-services.yml codeship-steps.yml \
                             .goreleaser.yml .sops.yaml .flux.yaml";
const IGNORED_ENDINGS: &str = ".jpg .jpeg .gif .png .wmv .flv .tar.gz .zip";

pub(super) fn render(skip_what_flux_ignores: bool, context: &Context) -> Result<(), Error> {
    let data = super::template_context(context)?;
    let files = match context.files.kind(&context.folder)? {
        Some(Kind::File) => vec![(context.folder.clone(), false)],
        _ => super::beneath(&context.folder, context)?,
    };
    for (file, is_folder) in &files {
        if *is_folder || (skip_what_flux_ignores && is_ignored(file)) {
            continue;
        }
        let text = context.files.read_text(file)?;
        match &data {
            Some(data) => emit_template(file, &text, data, context)?,
            None => emit_yaml(file, &text, Strangers::Refused, context)?,
        }
    }
    Ok(())
}

fn is_ignored(file: &str) -> bool {
    file.split('/').any(|name| IGNORED_NAMES.split(' ').any(|ignored| ignored == name))
        || IGNORED_ENDINGS.split(' ').any(|ending| file.ends_with(ending))
}

/// Notes the fields that depend on randomness or time, so that a password is not drawn anew at each render.
fn emit_template(file: &str, text: &str, data: &Value, context: &Context) -> Result<(), Error> {
    let name = format!("{file} (the template's output)");
    let (output, chance) = template::expand(file, text, data, Chance::default(), context)?;
    if !chance.was_used() {
        return emit_yaml(&name, &output, Strangers::Refused, context);
    }
    let parse = |text: &str| {
        let as_yaml = |_| tiphys_yaml::parse_all(text).map_err(|error| Error::in_yaml(&name, &error));
        json_documents(&name, text, context).or_else(as_yaml)
    };
    let documents = parse(&output)?;
    let probe = |chance| parse(&template::expand(file, text, data, chance, context).ok()?.0).ok();
    let others: Vec<Vec<Document>> = chance.probes().filter_map(probe).collect();
    if others.is_empty() {
        return Err(Error::at(file, 0, "other random values break this template; pass them through quote"));
    }
    for (index, Document { value, line }) in documents.into_iter().enumerate() {
        let mut generated = BTreeSet::new();
        for other in others.iter().filter_map(|documents| documents.get(index)) {
            tiphys_helm::differences(&value, &other.value, "", &mut generated);
        }
        context.emit(Object { generated: generated.into_iter().collect(), ..Object::new(value, &*name, line) })?;
    }
    Ok(())
}
