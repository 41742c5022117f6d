//! The `.jsonnet` files of a directory source.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use tiphys_jsonnet::{Argument, Evaluator, Limits, ParseCache, Program, SnapshotImporter};
use tiphys_model::{JsonnetSettings, JsonnetVariable};
use tiphys_snapshot::path;

use crate::Error;
use crate::context::Context;
use crate::objects::Object;

/// A file gives one object or an array of them.
pub(crate) fn render(file: &str, settings: &JsonnetSettings, context: &Context) -> Result<(), Error> {
    let (ext_vars, top_level) = (arguments(&settings.ext_vars, context), arguments(&settings.tlas, context));
    let result = evaluate(file, libraries(settings, context)?, ext_vars, top_level, context)?;
    let objects = match result {
        Value::Array(objects) => objects,
        object => vec![object],
    };
    let file = Arc::<str>::from(file);
    objects.into_iter().try_for_each(|object| context.emit(Object::new(object, file.clone(), 0)))
}

pub(crate) fn evaluate(
    file: &str,
    libraries: Vec<String>,
    ext_vars: BTreeMap<String, Argument>,
    top_level_arguments: BTreeMap<String, Argument>,
    context: &Context,
) -> Result<Value, Error> {
    let importer = SnapshotImporter { files: context.files.clone(), libraries };
    let cache = context.cache::<ParseCache>();
    let print = |line: &str| eprintln!("{line}");
    let evaluator = Evaluator {
        importer: Some(&importer),
        cache: Some(&cache),
        tracer: context.is_local().then_some(&print),
        ext_vars,
        top_level_arguments,
        limits: limits(context),
        ..Evaluator::default()
    };
    evaluator.value(Program::File(file)).map_err(|error| match error.trace.last() {
        Some(outermost) if outermost.file == file => Error::new(error),
        _ => Error::at(file, 0, error),
    })
}

pub(crate) fn limits(context: &Context) -> Limits {
    // A worker is stopped from outside at the deadline, which also makes the render wait before it is tried again.
    let time = context.limits.deadline * if context.is_local() { 1 } else { 2 };
    Limits { memory: context.limits.memory, time, ..Limits::default() }
}

/// In the order of search: the last of `libs` first, and the source's own folder last. `libs` start at the root.
fn libraries(settings: &JsonnetSettings, context: &Context) -> Result<Vec<String>, Error> {
    let from_root =
        |given: &String| path::clean(if context.is_local() { given } else { given.trim_start_matches('/') });
    let mut libraries: Vec<_> = settings.libs.iter().rev().map(from_root).collect();
    for library in &libraries {
        context.files.kind(library).map_err(|error| Error::new(format!("directory.jsonnet.libs: {error}")))?;
    }
    libraries.push(context.folder.clone());
    Ok(libraries)
}

pub(crate) fn arguments(variables: &[JsonnetVariable], context: &Context) -> BTreeMap<String, Argument> {
    let argument = |variable: &JsonnetVariable| {
        let value = context.substitute(&variable.value);
        (variable.name.clone(), if variable.code { Argument::Code(value) } else { Argument::Text(value) })
    };
    variables.iter().map(argument).collect()
}
