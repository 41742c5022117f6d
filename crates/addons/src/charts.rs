//! A profile's `helmCharts`: rendered like any chart, and not stored as releases.

use serde_json::Value;
use tiphys_model::names::annotation::HELM_HOOK;
use tiphys_model::{HelmSource, ObjectExt};
use tiphys_render::Task;
use tiphys_snapshot::{Fetched, Remote, path};

use crate::assemble::{Assembly, handling};
use crate::bundle::Handling;
use crate::hub::{FLUX_KINDS, files, tree};
use crate::spec::HelmChart;
use crate::status::DeployedChart;
use crate::{Fetch, Hub};

impl<H: Hub> Assembly<'_, H> {
    pub async fn add_chart(&mut self, chart: &HelmChart) -> Result<(), String> {
        if chart.helm_chart_action == "Uninstall" {
            return Ok(());
        }
        let release_name = self.expand("releaseName", &chart.release_name).await?;
        let namespace = self.expand("releaseNamespace", &chart.release_namespace).await?;
        if release_name.is_empty() || namespace.is_empty() {
            return Err("a chart needs a releaseName and a releaseNamespace".into());
        }
        let mut values = vec![("values".to_owned(), self.expand("values", &chart.values).await?)];
        values.extend(self.values_from(&chart.values_from).await?);
        // Numbered, since two objects may use one key.
        let values: Vec<_> =
            values.into_iter().enumerate().map(|(at, (key, text))| (format!("{at}/{key}"), text)).collect();

        let ((fetched, folder), options) = (self.chart_files(chart).await?, &chart.options);
        let metadata = fetched.snapshot.read_text(&path::join(&folder, "Chart.yaml")).unwrap_or_default();
        let chart_version = tiphys_yaml::parse(&metadata).unwrap_or_default()["version"].text().to_owned();
        let mut job = self.job(Task::Helm, &folder, fetched);
        job.source.helm = Some(Box::new(HelmSource {
            release_name: release_name.clone(),
            namespace: namespace.clone(),
            value_files: values.iter().map(|(file, _)| format!("$values/{file}")).collect(),
            skip_crds: options.skip_crds,
            skip_schema_validation: options.skip_schema_validation,
            skip_tests: true,
            ..HelmSource::default()
        }));
        job.refs.insert("values".into(), tree(values)?);
        let rendered = self.render(job, None).await?;

        let skips_creation = options.install_options.create_namespace == Some(false);
        let handling = Handling { is_from_chart: true, ..handling(None, skips_creation) };
        self.add(&rendered.manifests, handling, |mut object: Value| {
            if object.namespace().is_empty() {
                object["metadata"]["namespace"] = namespace.as_str().into();
            }
            Some(object).filter(|object| !options.disable_hooks || object.annotation(HELM_HOOK).is_none())
        });
        self.bundle.awaits_health |= options.wait;
        self.bundle.charts.push(DeployedChart { release_name, namespace, chart_version });
        Ok(())
    }

    /// The files, and the chart's folder among them.
    async fn chart_files(&self, chart: &HelmChart) -> Result<(Fetched, String), String> {
        let url = self.expand("repositoryURL", &chart.repository_url).await?;
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        if let Some(kind) = FLUX_KINDS.iter().find(|kind| kind.eq_ignore_ascii_case(scheme)) {
            let mut parts = rest.splitn(3, '/');
            let [namespace, name, folder] = std::array::from_fn(|_| parts.next().unwrap_or_default());
            let source = self.source(kind, namespace, name, false).await?.unwrap_or_default();
            return Ok((files(&source, "", self.hub).await?, path::clean(folder)));
        }
        let name = self.expand("chartName", &chart.chart_name).await?;
        let version = self.expand("chartVersion", &chart.chart_version).await?;
        if name.is_empty() || version.is_empty() {
            return Err("a chart from a repository needs a chartName and a chartVersion".into());
        }
        // As `helm install` takes it, the name may start with the repository's name or its address.
        let prefixes = [&chart.repository_name, &url].map(|prefix| format!("{}/", prefix.trim_end_matches('/')));
        let name = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name).to_owned();
        let remote = Remote::Chart { repository: url.clone(), name, version };
        Ok((self.hub.fetch(Fetch::Remote { remote, login: self.login(), interval: None }).await?, String::new()))
    }
}
