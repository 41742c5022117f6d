//! Runs the templates of a chart and its sub-charts.

use std::cell::Cell;
use std::cmp::Reverse;
use std::rc::Rc;
use std::sync::Arc;

use bstr::ByteSlice;
use tiphys_gotemplate::{Chance, Map, MapType, MissingKey, Run, Template, Value};
use tiphys_snapshot::path;

use crate::builtins::{self, VALUES};
use crate::chart::Chart;
use crate::files::ChartFiles;
use crate::functions::{self, without_no_value};
use crate::{Cache, Options, Result, values};

#[derive(Clone)]
pub(crate) struct Parsed {
    template: Template,
    mentions_api_versions: bool,
}

struct TemplateFile {
    /// As templates know it: `parent/charts/child/templates/x.yaml`.
    name: String,
    /// As the user knows it.
    file: Arc<str>,
    template: Template,
    /// Its chart's position in a depth-first walk.
    owner: usize,
}

pub(crate) struct Engine<'a> {
    chart: &'a Chart,
    options: &'a Options<'a>,
    /// In the order of running: deepest first, so that a parent's definitions replace its children's.
    templates: Vec<TemplateFile>,
    /// Each chart's `.Template.BasePath`.
    base_paths: Vec<String>,
    needs_api_versions: Cell<bool>,
}

/// The output of one template file.
pub(crate) struct Text {
    pub name: String,
    pub file: Arc<str>,
    pub content: Vec<u8>,
}

/// One run of all the templates.
pub(crate) struct Pass {
    /// Sorted by name.
    pub texts: Vec<Text>,
    pub chance: Chance,
    pub warnings: Vec<String>,
}

/// The `.` of each chart, in the order of [`TemplateFile::owner`].
#[derive(Default)]
struct Scopes {
    dots: Vec<Map>,
    files: Vec<Rc<ChartFiles>>,
}

impl<'a> Engine<'a> {
    pub fn new(chart: &'a Chart, options: &'a Options, cache: &Cache) -> Result<Self> {
        let mut engine =
            Self { chart, options, templates: Vec::new(), base_paths: Vec::new(), needs_api_versions: false.into() };
        engine.collect(chart, &chart.metadata.name, cache)?;
        engine
            .templates
            .sort_by_cached_key(|template| Reverse((template.name.matches('/').count(), template.name.clone())));
        // Two sub-charts of one name: the later one's files replace the earlier one's.
        engine.templates.dedup_by(|later, earlier| {
            later.name == earlier.name && {
                std::mem::swap(later, earlier);
                true
            }
        });
        Ok(engine)
    }

    fn collect(&mut self, chart: &Chart, full_path: &str, cache: &Cache) -> Result<()> {
        let (owner, folder) = (self.base_paths.len(), &chart.folder);
        self.base_paths.push(format!("{full_path}/templates"));
        for name in folder.walk("templates", |_| true)? {
            if chart.metadata.is_library() && !is_partial(&name) {
                continue;
            }
            let (file, label) = (folder.listed_file(&name)?, folder.label(&name));
            let Parsed { template, mentions_api_versions } = cache.templates.get_or(file.id, || {
                let text = folder.load(&file)?;
                let template = Template::parse(&label, &text, &functions::ALL)?;
                Ok(Parsed { template, mentions_api_versions: text.contains_str("APIVersions") })
            })?;
            *self.needs_api_versions.get_mut() |= mentions_api_versions;
            self.templates.push(TemplateFile {
                name: format!("{full_path}/{name}"),
                file: label.into(),
                template,
                owner,
            });
        }
        chart.subcharts.iter().try_for_each(|subchart| {
            self.collect(subchart, &format!("{full_path}/charts/{}", subchart.metadata.name), cache)
        })
    }

    /// `values` makes a fresh set, which the templates are free to change.
    ///
    /// A render that asks for the cluster's API versions is stale whenever a CRD is installed. So a chart that does
    /// not mention them runs without, and runs again if it reaches them after all, as through `tpl`.
    pub fn run(&self, values: &dyn Fn() -> Result<Map>, chance: Chance) -> Result<Pass> {
        loop {
            let served = if self.needs_api_versions.get() { (self.options.api_versions)() } else { Vec::new() };
            let capabilities = builtins::capabilities(&self.options.kube_version()?, served);
            let pass = self.run_with(&values()?, &capabilities, chance.clone());
            let reached = matches!(&capabilities, Value::Struct(fields) if fields.was_seen("APIVersions"));
            if !reached || self.needs_api_versions.replace(true) {
                return pass;
            }
        }
    }

    fn run_with(&self, values: &Map, capabilities: &Value, chance: Chance) -> Result<Pass> {
        let mut scopes = Scopes::default();
        scopes.add(
            self.chart,
            values,
            &[("Release", builtins::release(self.options)), ("Capabilities", capabilities.clone())],
        );
        let mut run = Run::new(&functions::ALL);
        (run.missing_key, run.limits, run.chance) = (MissingKey::Zero, self.options.limits, chance);
        self.templates.iter().for_each(|file| run.add(&file.name, &file.file, &file.template));
        let (mut texts, mut size) = (Vec::new(), 0);
        for TemplateFile { name, file, owner, .. } in
            self.templates.iter().filter(|template| !is_partial(&template.name))
        {
            let dot = &scopes.dots[*owner];
            dot.insert("Template", Map::new(&VALUES, [("Name", name), ("BasePath", &self.base_paths[*owner])]));
            let content = run.include(name.as_bytes(), &dot.retyped(&VALUES).into());
            if let Some(failure) = scopes.files.iter().find_map(|files| files.failure.take()) {
                return Err(failure);
            }
            let content = without_no_value(content?.to_vec());
            size += content.len();
            run.limits.check_size(size).map_err(|cause| crate::Error::at(file, cause))?;
            // Notes are run all the same: charts use them to refuse bad values.
            if !name.ends_with("NOTES.txt") {
                texts.push(Text { name: name.clone(), file: file.clone(), content });
            }
        }
        texts.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Pass { texts, chance: std::mem::take(&mut run.chance), warnings: run.notes.iter().cloned().collect() })
    }
}

impl Scopes {
    fn add(&mut self, chart: &Chart, values: &Map, shared: &[(&str, Value)]) -> Map {
        let (dot, files, subcharts) = (Map::new(MapType::ANY, shared.to_vec()), ChartFiles::of(chart), Map::default());
        dot.insert("Chart", chart.metadata.to_value(self.dots.is_empty()));
        dot.insert("Values", values.retyped(&VALUES));
        dot.insert("Files", files.to_value());
        dot.insert("Subcharts", subcharts.clone());
        self.dots.push(dot.clone());
        self.files.push(files);
        for subchart in &chart.subcharts {
            let name = &subchart.metadata.name;
            subcharts.insert(name, self.add(subchart, &values::table_at(values, name).unwrap_or_default(), shared));
        }
        dot
    }
}

fn is_partial(name: &str) -> bool {
    path::name(name).starts_with('_')
}
