//! `helmCharts`: finding the chart and its values. The caller renders it.

use std::sync::Arc;

use serde_json::Value;
use tiphys_snapshot::{Kind, Remote, Snapshot, path};

use crate::error::{Context, Place, Result, refuse};
use crate::folder::{Folder, as_text};
use crate::id::or;
use crate::object::{Object, note};
use crate::options::Options;
use crate::patch::merge;
use crate::schema::Schema;
use crate::settings::HelmChart;
use crate::volatile::Volatile;
use crate::yaml::{Node, parse_first};

/// What `helm template` would be asked. What the kustomization leaves open is empty.
pub struct ChartRequest<'a> {
    pub snapshot: &'a Snapshot,
    /// The chart's folder.
    pub path: &'a str,
    pub release_name: &'a str,
    /// A template for the release's name.
    pub name_template: &'a str,
    pub namespace: &'a str,
    /// Later ones override earlier ones.
    pub values: Vec<Value>,
    pub kube_version: &'a str,
    pub api_versions: &'a [String],
    pub include_crds: bool,
    pub skip_tests: bool,
    pub skip_hooks: bool,
}

pub trait Charts {
    fn render(&self, request: ChartRequest<'_>) -> Result<Vec<ChartDocument>, String>;
}

/// One YAML document of a chart's output.
pub struct ChartDocument {
    pub text: String,
    /// The template that it came from.
    pub file: Arc<str>,
    /// JSON pointers of the fields that depend on randomness or time.
    pub generated: Vec<String>,
    /// To be added to what the text has.
    pub annotations: Vec<(String, String)>,
}

pub(crate) struct Inflation<'a> {
    pub chart: &'a HelmChart,
    pub home: &'a str,
    /// For a chart that names none.
    pub namespace: &'a str,
    pub folder: &'a Folder<'a>,
    pub options: &'a Options,
}

impl Inflation<'_> {
    pub fn objects(&self, charts: &dyn Charts, schema: &Schema) -> Result<Vec<Object>> {
        let Self { chart, options, .. } = *self;
        if !options.enable_helm {
            refuse!("helmCharts needs --enable-helm, in kustomize.buildOptions or on the command line");
        } else if chart.name.is_empty() {
            refuse!("a chart needs a name");
        }
        // What a chart gives depends on the cluster, and may on chance.
        self.folder.outside.count();
        let (snapshot, path, is_local) = self.find()?;
        let request = ChartRequest {
            snapshot: &snapshot,
            path: &path,
            release_name: &chart.release_name,
            name_template: &chart.name_template,
            namespace: or(&chart.namespace, self.namespace),
            values: self.values(&snapshot, &path, is_local, schema)?,
            kube_version: &chart.kube_version,
            api_versions: &chart.api_versions,
            include_crds: chart.include_crds,
            skip_tests: chart.skip_tests,
            skip_hooks: chart.skip_hooks,
        };
        let mut objects = Vec::new();
        for ChartDocument { text, file, generated, annotations } in
            charts.render(request).within(|| format!("chart {}", chart.name))?
        {
            let template = Place { file, line: 0 };
            let read = Object::read_all(&text, schema, |_| template.clone());
            for mut object in read.within(|| format!("the output of {template}"))? {
                object.volatile = Volatile::of(&object.node, &generated);
                object.annotate(note::FROM_HELM, "true")?;
                annotations.iter().try_for_each(|(key, text)| object.annotate(key, text))?;
                objects.push(object);
            }
        }
        Ok(objects)
    }

    /// A copy under the chart home, where Kustomize would have downloaded it to, comes before the repository.
    fn find(&self) -> Result<(Snapshot, String, bool)> {
        let HelmChart { name, version, repo, devel, .. } = self.chart;
        let versioned = if version.is_empty() || repo.is_empty() { String::new() } else { format!("{name}-{version}") };
        let path = self.folder.path(&[or(self.home, "charts"), &versioned, name].join("/"));
        if self.folder.snapshot.kind(&path)? == Some(Kind::Folder) {
            return Ok((self.folder.snapshot.clone(), path, true));
        } else if repo.is_empty() {
            refuse!("there is no chart at {}, and no repo to fetch {name} from", self.folder.place(&path));
        }
        let version = or(version, if *devel { ">0.0.0-0" } else { "*" }).into();
        let remote = Remote::Chart { repository: repo.trim_end_matches('/').into(), name: name.clone(), version };
        Ok((self.folder.outside.fetch(&remote)?, String::new(), false))
    }

    fn values(&self, snapshot: &Snapshot, path: &str, is_local: bool, schema: &Schema) -> Result<Vec<Value>> {
        let HelmChart { values_file, values_inline, values_merge, additional_values_files, name, .. } = self.chart;
        let main = || match (values_file.as_str(), path::join(path, "values.yaml")) {
            ("", own) if is_local => as_text(self.folder.load(&self.folder.allowed(snapshot.file(&own)?)?)?),
            ("", own) => as_text((snapshot.read(&own)?, Place::new(&format!("{name}/{own}"), 0))),
            (given, _) => self.folder.read_text(given),
        };
        let as_helm_reads = |(text, file): (String, Place)| tiphys_yaml::parse(&text).at(&file);
        let inline = Value::Object(values_inline.clone());
        let first = match or(values_merge, "override") {
            "override" | "merge" | "replace" if values_inline.is_empty() => as_helm_reads(main()?)?,
            "replace" => inline,
            way @ ("override" | "merge") => {
                let (text, file) = main()?;
                let (from_file, inline) = (parse_first(&text).at(&file)?, Node::from(&inline));
                let from_file = Some(from_file).filter(|values| !values.is_null());
                let (under, over) =
                    if way == "override" { (from_file, Some(inline)) } else { (Some(inline), from_file) };
                let merged = merge(under, over.as_ref(), schema).within(|| "valuesInline".into())?;
                merged.map_or(Ok(Value::Null), |merged| merged.to_lenient_value()).at(&file)?
            }
            _ => refuse!("valuesMerge must be merge, override or replace"),
        };
        let more = additional_values_files.iter().map(|file| as_helm_reads(self.folder.read_text(file)?));
        [Ok(first)].into_iter().chain(more).collect()
    }
}
