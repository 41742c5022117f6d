//! Tanka sources: a folder that is an environment, or a `plugin` block written for a Tanka plugin.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use tiphys_jsonnet::Argument;
use tiphys_model::{DirectorySource, NamedValue, PluginSource, Source};
use tiphys_snapshot::{Child, Kind};
use tiphys_tanka::{Caches, ENTRY_FILE, Layout, Loaded, Settings, Tanka, Targets, refuse_environments};

use crate::Error;
use crate::context::Context;
use crate::objects::Object;

/// Whether `plugin` asks for Tanka: by name, with or without a version, or with no name by what it points at.
pub(crate) fn is_meant(plugin: &PluginSource, children: &[Child]) -> bool {
    match plugin.name.as_str() {
        "" => has(children, ENTRY_FILE) || plugin.env.iter().any(|entry| entry.name == "TK_ENV"),
        name => name == "tanka" || tiphys_plugins::has_version(name, "tanka"),
    }
}

fn has(children: &[Child], name: &str) -> bool {
    children.iter().any(|child| child.name == name)
}

pub(crate) fn render_plugin(plugin: &PluginSource, context: &Context) -> Result<(), Error> {
    if let Some(parameter) = plugin.parameters.first() {
        return Err(Error::new(format!("plugin.parameters: built-in Tanka takes none, and {} is one", parameter.name)));
    }
    let (mut environment, mut name, mut settings) = (String::new(), String::new(), settings(context));
    for NamedValue { name: variable, value, .. } in &plugin.env {
        let value = crate::plugin::substitute(value, context);
        match variable.as_str() {
            "TK_ENV" => environment = value,
            "TK_NAME" => name = value,
            "TK_TLA" => read_arguments(&value, &mut settings).map_err(|cause| Error::at("TK_TLA", 0, cause))?,
            _ => {
                let known = "built-in Tanka reads TK_ENV, TK_NAME and TK_TLA";
                return Err(Error::new(format!("plugin.env: {variable} is not supported; {known}")));
            }
        }
    }
    let exists = |place: &str| context.files.kind(place).map(|kind| kind.is_some());
    let (usual, direct) = (context.resolve(&format!("environments/{environment}")), context.resolve(&environment));
    let place = if !environment.is_empty() && exists(&usual)? {
        usual
    } else if exists(&direct)? {
        direct
    } else if name.is_empty() && exists(&context.resolve(ENTRY_FILE))? && !exists(&context.resolve("spec.json"))? {
        name = environment;
        context.folder.clone()
    } else {
        return Err(Error::new(format!("TK_ENV: there is no environment at {usual}")));
    };
    let layout = Layout::find(&context.files, &place)?;
    emit(&layout, &settings, context, |tanka| tanka.load(&layout, &name).map(Some)).map(drop)
}

/// Renders the source's folder if it is an environment and nothing in `source` says otherwise.
pub(crate) fn render_if_environment(source: &Source, children: &[Child], context: &Context) -> Result<bool, Error> {
    let mut directory = source.directory.clone().unwrap_or_default();
    let mut settings = settings(context);
    // On the command line, Jsonnet's flags serve whichever renderer the folder is for.
    if context.is_local() {
        settings.ext_vars = crate::jsonnet::arguments(&std::mem::take(&mut directory.jsonnet.ext_vars), context);
        settings.top_level_arguments = crate::jsonnet::arguments(&std::mem::take(&mut directory.jsonnet.tlas), context);
    }
    let has_settings = directory != DirectorySource::default() || source.helm.is_some() || source.kustomize.is_some();
    if has_settings || !has(children, ENTRY_FILE) || !context.is_switched_on("jsonnet.enable") {
        return Ok(false);
    }
    let spec = context.resolve("spec.json");
    let layout = if context.files.kind(&spec)? == Some(Kind::File) {
        let written: Value = serde_json::from_slice(&context.files.read(&spec)?).unwrap_or_default();
        // A manifest may have that name by chance.
        if written["apiVersion"].as_str().is_some_and(|version| !version.to_lowercase().contains("tanka.dev")) {
            return Ok(false);
        }
        Some(Layout::find(&context.files, &context.folder)?)
    } else {
        Layout::find_in_project(&context.files, &context.folder)?
    };
    layout.map_or(Ok(false), |layout| emit(&layout, &settings, context, |tanka| tanka.load_if_any(&layout)))
}

fn settings(context: &Context) -> Settings {
    let helm = crate::helm::defaults(context);
    Settings {
        limits: crate::jsonnet::limits(context),
        template_limits: helm.limits,
        find_generated: helm.find_generated,
        tracer: context.is_local().then_some(|line| eprintln!("{line}")),
        ..Settings::default()
    }
}

/// False if `load` finds no environment.
fn emit(
    layout: &Layout,
    settings: &Settings,
    context: &Context,
    load: impl FnOnce(&Tanka) -> Result<Option<Loaded>, tiphys_tanka::Error>,
) -> Result<bool, Error> {
    let (parsed, charts, kustomizations, sums) = (context.cache(), context.cache(), context.cache(), context.cache());
    let caches = Caches { parsed: &parsed, charts: &charts, kustomizations: &kustomizations, sums: &sums };
    let tanka = Tanka::new(&context.files, context, caches, settings);
    let Some(mut loaded) = load(&tanka)? else { return Ok(false) };
    let (objects, notes) = (loaded.objects(&Targets::default())?, tanka.take_notes());
    refuse_environments(&objects).map_err(|error| Error::at(&layout.entry, 0, error))?;
    if notes.unrepeatable {
        context.mark_unrepeatable();
    }
    notes.warnings.into_iter().for_each(|warning| context.warn(warning));
    let file = Arc::<str>::from(layout.entry.as_str());
    for value in objects {
        context
            .emit(Object { generated: notes.generated.pointers_in(&value), ..Object::new(value, file.clone(), 0) })?;
    }
    Ok(true)
}

/// One argument a line: `name=text`, or one of `tk`'s flags and then `name=value`.
fn read_arguments(text: &str, settings: &mut Settings) -> Result<(), String> {
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let (flag, assignment) = match line.trim_start() {
            flagged if flagged.starts_with('-') => flagged.split_once([' ', '=']).unwrap_or((flagged, "")),
            plain => ("--tla-str", plain),
        };
        let (arguments, argument): (&mut BTreeMap<_, _>, fn(String) -> Argument) = match flag {
            "--tla-str" | "-A" => (&mut settings.top_level_arguments, Argument::Text),
            "--tla-code" => (&mut settings.top_level_arguments, Argument::Code),
            "--ext-str" | "-V" => (&mut settings.ext_vars, Argument::Text),
            "--ext-code" => (&mut settings.ext_vars, Argument::Code),
            _ => return Err(format!("line {number}: {flag} is not --tla-str, --tla-code, --ext-str or --ext-code")),
        };
        let (name, value) = assignment.split_once('=').ok_or(format!("line {number}: expected name=value"))?;
        if line.trim_start().starts_with('-')
            && [" --tla-", " --ext-", " -A ", " -V "].iter().any(|flag| value.contains(flag))
        {
            return Err(format!("line {number}: each flag needs a line of its own"));
        }
        arguments.insert(name.trim().into(), argument(value.into()));
    }
    Ok(())
}

impl From<tiphys_tanka::Error> for Error {
    fn from(error: tiphys_tanka::Error) -> Self {
        Self::new(error)
    }
}
