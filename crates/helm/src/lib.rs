//! What `helm template` does: a chart in a [`Snapshot`] becomes Kubernetes objects, with no process, disk or cluster.

mod builtins;
mod cache;
mod chart;
mod checksums;
mod dependencies;
mod download;
mod engine;
mod error;
mod files;
mod folder;
mod functions;
mod generated;
mod ignore;
mod manifests;
mod metadata;
mod options;
mod schema;
mod set;
mod subcharts;
mod toml;
mod values;

use std::cell::Cell;
use std::sync::Arc;

use tiphys_gotemplate::Chance;
use tiphys_snapshot::{Remotes, Snapshot};

pub use cache::Cache;

pub use download::download;
pub use error::Error;
pub use functions::CONVERSIONS;
pub use generated::differences;
pub use options::Options;
pub use set::{Typing, split_assignments};
pub use tiphys_gotemplate::Limits;
pub use values::Values;

use crate::engine::Engine;

type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct Output {
    /// In Helm's order: `crds/`, then the templates' objects by kind, then hooks.
    pub objects: Vec<Object>,
    pub warnings: Vec<String>,
    /// A random or time function was called, so the result belongs to one release only.
    pub unrepeatable: bool,
}

#[derive(Debug)]
pub struct Object {
    pub value: serde_json::Value,
    /// The template or CRD file.
    pub file: Arc<str>,
    /// JSON pointers of the fields that depend on randomness or time, if [`Options::find_generated`] is set.
    pub generated: Vec<String>,
    /// The YAML that `value` was read from, if [`Options::keep_text`] is set.
    pub text: String,
}

/// Renders the chart at `path`, a folder or a packaged chart. Missing dependencies are fetched through `remotes`.
pub fn render(files: &Snapshot, path: &str, options: &Options, remotes: &dyn Remotes, cache: &Cache) -> Result<Output> {
    options.check_release_name()?;
    let loader = chart::Loader { cache, limits: options.limits };
    let mut chart = loader.load_path(files, path)?;
    chart.check_installable(&options.kube_version()?)?;
    dependencies::complete(&mut chart, &loader, remotes)?;
    subcharts::select(&mut chart, options.values.map())?;
    subcharts::import_values(&mut chart)?;
    let resolve = || values::resolve(&chart, options.values.map(), values::Nulls::Delete);
    let first = resolve()?;
    if !options.skip_schema_validation {
        schema::validate(&chart, &first, remotes, cache)?;
    }
    // Templates change their values, so each run after the first needs its own.
    let unused = Cell::new(Some(first));
    let values = || unused.take().map_or_else(resolve, Ok);
    let engine = Engine::new(&chart, options, cache)?;
    let pass = engine.run(&values, Chance::default())?;
    let mut files = pass.texts.iter().map(|text| manifests::parse(text, options)).collect::<Result<Vec<_>>>()?;
    if options.find_generated {
        let run = |chance| engine.run(&values, chance);
        generated::mark(&mut files, &pass, options, run)?;
        checksums::annotate(&mut files, options, run);
    }
    let mut objects = if options.include_crds { manifests::crds(&chart, options, cache)? } else { Vec::new() };
    objects.extend(manifests::in_install_order(files.into_iter().flatten(), options));
    Ok(Output { objects, unrepeatable: pass.chance.was_used(), warnings: pass.warnings })
}
