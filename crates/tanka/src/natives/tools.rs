//! `helmTemplate` and `kustomizeBuild`.

use serde::Deserialize;
use serde_json::{Map, Value};
use tiphys_helm::Values;
use tiphys_kustomize::{Builder, ChartDocument, ChartRequest, Charts, Edits};
use tiphys_model::ObjectExt;
use tiphys_model::names::annotation::CHECKSUM_INPUTS;
use tiphys_snapshot::{ContentId, path};

use super::{Arguments, Natives, parse_yaml};
use crate::decode::{decode, respell};
use crate::extract::check;
use crate::naming::by_key;
use crate::project::Place;
use crate::{Error, Result};

/// `kustomizeBuild` uses the first two. Unknown ones are ignored, as in Tanka.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Options {
    called_from: String,
    name_format: String,
    values: Map<String, Value>,
    namespace: String,
    api_versions: Vec<String>,
    kube_version: String,
    include_crds: Option<bool>,
    skip_tests: bool,
    no_hooks: bool,
}

impl Options {
    fn read(given: &Value) -> Result<Self> {
        let mut given = given.clone();
        respell(
            &mut given,
            "calledFrom nameFormat values namespace apiVersions kubeVersion includeCrds skipTests noHooks",
        );
        decode("opts", given)
    }
}

impl Natives<'_> {
    /// The same call gives the same result, random parts included.
    pub(super) fn once(&self, given: &Arguments, build: impl FnOnce() -> Result<Value>) -> Result<Value> {
        let key = ContentId::of(given.values.iter().map(Value::to_string));
        if let Some(built) = self.tanka.builds.borrow().get(&key) {
            return Ok(built.clone());
        }
        build().inspect(|built| drop(self.tanka.builds.borrow_mut().insert(key, built.clone())))
    }

    /// `given` always starts at the calling file's folder, even with a leading slash.
    fn place(&self, what: &str, given: &str, options: &Options) -> Result<Place> {
        if options.called_from.is_empty() {
            return Err(Error::new(format!("opts.calledFrom is needed to find the {what}; pass std.thisFile")));
        }
        let wanted = path::join(path::parent(&options.called_from), given.trim_start_matches('/'));
        let found = self.tanka.project.find(self.layout, &wanted)?;
        found.ok_or_else(|| Error::new(format!("there is no {what} at {}", self.layout.relative(&wanted))))
    }

    pub(super) fn helm(&self, release: &str, chart: &str, options: &Value) -> Result<Value> {
        let (tanka, given) = (self.tanka, Options::read(options)?);
        let Place { files, path } = self.place("chart", chart, &given)?;
        let mut values = Values::default();
        values.merge("opts.values", &given.values.into()).map_err(Error::new)?;
        let defaults = tiphys_helm::Options::default();
        let options = tiphys_helm::Options {
            release_name: release.into(),
            namespace: if given.namespace.is_empty() { defaults.namespace.clone() } else { given.namespace },
            values,
            kube_version: given.kube_version,
            api_versions: &|| given.api_versions.iter().flat_map(|list| list.split(',')).map(String::from).collect(),
            include_crds: given.include_crds.unwrap_or(true),
            skip_tests: given.skip_tests,
            skip_hooks: given.no_hooks,
            find_generated: tanka.settings.find_generated,
            limits: tanka.settings.template_limits,
            keep_text: true,
            ..defaults
        };
        let output = tiphys_helm::render(&files, &path, &options, tanka.project.remotes, tanka.caches.charts);
        let (output, mut notes) = (output.map_err(Error::new)?, tanka.notes.borrow_mut());
        notes.unrepeatable |= output.unrepeatable;
        notes.warnings.extend(output.warnings);
        let mut objects = Vec::new();
        for rendered in output.objects {
            // Tanka reads Helm's text by other rules than Kubernetes does: `on` and `no` stay strings.
            let read = parse_yaml(&rendered.text).map_err(|error| Error::at(&rendered.file, error))?;
            for mut object in read.into_iter().filter(|read| !read.is_null() && *read != Value::Object(Map::new())) {
                check(&object).map_err(|cause| Error::at(&rendered.file, cause))?;
                if let Some(inputs) = rendered.value.annotation(CHECKSUM_INPUTS).filter(|_| !object["items"].is_array())
                {
                    object["metadata"]["annotations"][CHECKSUM_INPUTS] = inputs.into();
                }
                notes.generated.note(&object, rendered.generated.clone());
                objects.push(object);
            }
        }
        by_key(objects, &given.name_format)
    }

    pub(super) fn kustomize(&self, folder: &str, options: &Value) -> Result<Value> {
        let (tanka, given) = (self.tanka, Options::read(options)?);
        let Place { files, path } = self.place("kustomization", folder, &given)?;
        let (remotes, cache) = (tanka.project.remotes, tanka.caches.kustomizations);
        let builder = Builder { options: &Default::default(), remotes, charts: &NoCharts, cache };
        let built = builder.build(&files, &path, &Edits::default()).map_err(Error::new)?;
        by_key(built.into_iter().map(|built| built.value).collect(), &given.name_format)
    }
}

/// Tanka runs Kustomize without `--enable-helm`.
struct NoCharts;

impl Charts for NoCharts {
    fn render(&self, _: ChartRequest<'_>) -> Result<Vec<ChartDocument>, String> {
        Err("helmCharts is not supported in kustomizeBuild; use helmTemplate".into())
    }
}
