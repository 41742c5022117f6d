//! Evaluating an environment, static or inline.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde_json::Value;
use tiphys_jsonnet::{Argument, Evaluator, ParseCache, Program};
use tiphys_model::ObjectExt;
use tiphys_snapshot::{ContentId, Remotes, Snapshot, path};

use crate::bundler::Sums;
use crate::decode::parse_json;
use crate::natives::Natives;
use crate::project::{Imports, Project};
use crate::{Environment, Error, Generated, Layout, Loaded, Result};

const INLINE: &str = include_str!("inline.libsonnet");
const NO_TK_ENV: &str =
    "error 'tk.env exists only in an environment with a spec.json; an inline one has its own fields'";
/// Carries a top-level argument past the code that wraps an entry file.
const ARGUMENT_PREFIX: &str = "tiphys.dev/argument/";
/// The results of charts and kustomizations that outlive the environment that asked for them.
const MOST_KEPT_BUILDS: usize = 64;

/// The inputs and limits of every evaluation.
#[derive(Clone, Default)]
pub struct Settings {
    pub ext_vars: BTreeMap<String, Argument>,
    pub top_level_arguments: BTreeMap<String, Argument>,
    pub limits: tiphys_jsonnet::Limits,
    pub template_limits: tiphys_helm::Limits,
    /// Whether to fill in [`Notes::generated`], which takes further runs of a chart.
    pub find_generated: bool,
    /// Receives each line that `std.trace` writes.
    pub tracer: Option<fn(&str)>,
}

/// All keyed by content, so they can serve any project.
#[derive(Clone, Copy)]
pub struct Caches<'a> {
    pub parsed: &'a ParseCache,
    pub charts: &'a tiphys_helm::Cache,
    pub kustomizations: &'a tiphys_kustomize::Cache,
    pub sums: &'a Sums,
}

/// What evaluations had to say beside their results.
#[derive(Debug, Default)]
pub struct Notes {
    pub warnings: Vec<String>,
    /// A chart called a random or time function.
    pub unrepeatable: bool,
    pub generated: Generated,
}

/// Evaluates any number of environments on one thread. The files must not change meanwhile.
pub struct Tanka<'a> {
    pub(crate) project: Project<'a>,
    pub(crate) caches: Caches<'a>,
    pub(crate) settings: &'a Settings,
    pub(crate) notes: RefCell<Notes>,
    /// By a hash of the call. Jsonnet repeats a call for each object that inherits it.
    pub(crate) builds: RefCell<FxHashMap<ContentId, Value>>,
}

impl<'a> Tanka<'a> {
    pub fn new(files: &'a Snapshot, remotes: &'a dyn Remotes, caches: Caches<'a>, settings: &'a Settings) -> Self {
        let project = Project::new(files, remotes, caches.sums);
        Self { project, caches, settings, notes: RefCell::default(), builds: RefCell::default() }
    }

    /// The entry file's result, or the part of it at `expression`, such as `app.spec` or `["my-app"]`.
    pub fn evaluate(&self, layout: &Layout, expression: Option<&str>) -> Result<Value> {
        let dot = |expression: &str| if expression.starts_with('[') { "" } else { "." };
        let script = expression.map(|expression| format!("main{}{expression}", dot(expression)));
        self.run(layout, self.spec(layout)?.as_ref(), script.as_deref())
    }

    /// The environments of an entry file. No data is evaluated.
    pub fn list(&self, layout: &Layout) -> Result<Vec<Environment>> {
        if let Some(environment) = self.spec(layout)? {
            return Ok(vec![environment]);
        }
        let found = self.run(layout, None, Some(&format!("({INLINE}).list(main)")))?;
        found.items().iter().map(|written| self.read(layout, &layout.entry, written.clone())).collect()
    }

    /// The one environment of an entry file, or of its inline ones that whose name is or contains `name`.
    pub fn load(&self, layout: &Layout, name: &str) -> Result<Loaded> {
        self.choose(layout, name, "")?.ok_or_else(|| {
            Error::at(layout.relative(&layout.entry), "no spec.json is beside it, and its result holds no Environment")
        })
    }

    /// For Jsonnet that may have nothing to do with Tanka. Other operators have a kind `Environment` too, so here an
    /// inline one must be of Tanka's API group.
    pub fn load_if_any(&self, layout: &Layout) -> Result<Option<Loaded>> {
        self.choose(layout, "", "tanka.dev/")
    }

    fn choose(&self, layout: &Layout, name: &str, group: &str) -> Result<Option<Loaded>> {
        if let Some(environment) = self.spec(layout)? {
            return Ok(Some(Loaded { data: self.run(layout, Some(&environment), None)?, environment }));
        }
        let script = format!("({INLINE}).choose(main, {}, '{group}')", Value::from(name));
        let mut found = self.run(layout, None, Some(&script))?;
        let mut chosen = found["chosen"].take();
        if let Some(fields) = chosen.as_object_mut() {
            let data = fields.remove("data").unwrap_or_default();
            return Ok(Some(Loaded { environment: self.read(layout, &layout.entry, chosen)?, data }));
        }
        let names = |field: &str| {
            let mut names: Vec<_> = found[field].items().iter().map(Value::text).collect();
            names.sort_unstable();
            names.join(", ")
        };
        let cause = match (found["all"].items(), found["matching"].items()) {
            ([], _) => return Ok(None),
            (_, []) => format!("no environment is named like {name}; there are: {}", names("all")),
            _ => format!("several environments match; choose one by its name: {}", names("matching")),
        };
        Err(Error::at(layout.relative(&layout.entry), cause))
    }

    /// What has gathered since the last call.
    pub fn take_notes(&self) -> Notes {
        self.notes.take()
    }

    /// A static environment's `spec.json`.
    fn spec(&self, layout: &Layout) -> Result<Option<Environment>> {
        let file = path::join(&layout.base, "spec.json");
        if !self.project.has_file(&file)? {
            return Ok(None);
        }
        let mut environment = self.read(layout, &file, parse_json(&file, &self.project.files.read_text(&file)?)?)?;
        environment.metadata.name = layout.relative(&layout.base).into();
        Ok(Some(environment))
    }

    fn read(&self, layout: &Layout, file: &str, written: Value) -> Result<Environment> {
        let warn = |warning| self.notes.borrow_mut().warnings.push(warning);
        Environment::read(file, written, layout.relative(&layout.entry), warn)
    }

    /// Evaluates the entry file, or a `script` in which its result is `main`.
    fn run(&self, layout: &Layout, spec: Option<&Environment>, script: Option<&str>) -> Result<Value> {
        if self.builds.borrow().len() > MOST_KEPT_BUILDS {
            self.builds.take();
        }
        let (imports, natives) = (Imports::new(&self.project, layout), Natives { tanka: self, layout });
        let Settings { ext_vars, top_level_arguments, limits, tracer, .. } = self.settings;
        let mut evaluator = Evaluator {
            importer: Some(&imports),
            natives: Some(&natives),
            cache: Some(self.caches.parsed),
            tracer: tracer.as_ref().map(|tracer| tracer as _),
            ext_vars: ext_vars.clone(),
            top_level_arguments: top_level_arguments.clone(),
            limits: *limits,
        };
        let environment = spec.map_or_else(|| NO_TK_ENV.into(), |spec| spec.to_value().to_string());
        evaluator.ext_vars.insert("tanka.dev/environment".into(), Argument::Code(environment));
        let Some(script) = script else { return evaluator.value(Program::File(&layout.entry)).map_err(Error::new) };
        let carried =
            top_level_arguments.iter().map(|(name, value)| (format!("{ARGUMENT_PREFIX}{name}"), value.clone()));
        evaluator.ext_vars.extend(carried);
        let (name, code) = (path::join(&layout.base, "<tk>"), wrapped(layout, top_level_arguments, script)?);
        evaluator.value(Program::Code { name: &name, code: &code }).map_err(|mut error| {
            // The user did not write the wrapper, so its lines would only mislead.
            error.trace.retain(|place| place.file != name);
            error.output_path = error.output_path.trim_start_matches(".chosen").into();
            if error.trace.is_empty() { Error::at(layout.relative(&layout.entry), error) } else { Error::new(error) }
        })
    }
}

fn wrapped(layout: &Layout, arguments: &BTreeMap<String, Argument>, script: &str) -> Result<String> {
    let mut passed = String::new();
    for name in arguments.keys() {
        let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_word || name.bytes().next().is_none_or(|first| first.is_ascii_digit()) {
            return Err(Error::new(format!("the top-level argument {name:?} does not have a Jsonnet name")));
        }
        passed.push_str(&format!("{name}=std.extVar('{ARGUMENT_PREFIX}{name}'),"));
    }
    let file = Value::from(format!("./{}", path::name(&layout.entry)));
    Ok(format!(
        "local main = local file = import {file}; if std.isFunction(file) then file({passed}) else file;\n{script}"
    ))
}
