//! An Application's `helm` block, turned into the options and values that Argo CD passes to `helm template`.

use tiphys_helm::{Cache, Options, Typing, Values};
use tiphys_model::HelmSource;

use crate::Error;
use crate::context::Context;
use crate::helm_files::{Location, value_files};
use crate::objects::Object;
use crate::variables::Variable;

pub(crate) fn render(settings: &HelmSource, context: &Context) -> Result<(), Error> {
    if !matches!(settings.version.as_str(), "" | "v3") {
        return Err(Error::new(format!("helm.version: {} is not supported; remove it or write v3", settings.version)));
    }
    let or = |given: &str, otherwise: &dyn Fn() -> String| if given.is_empty() { otherwise() } else { given.into() };
    let api_versions =
        || if settings.api_versions.is_empty() { context.api_versions() } else { settings.api_versions.clone() };
    let options = Options {
        release_name: or(&settings.release_name, &|| default_release_name(context)),
        namespace: or(&settings.namespace, &|| context.variable(Variable::Namespace).into()),
        kube_version: or(&settings.kube_version, &|| context.kube_version().into()),
        values: values(settings, context)?,
        api_versions: &api_versions,
        include_crds: !settings.skip_crds,
        skip_tests: settings.skip_tests,
        skip_schema_validation: settings.skip_schema_validation,
        ..defaults(context)
    };
    let output = tiphys_helm::render(&context.files, &context.folder, &options, context, &context.cache::<Cache>())?;
    if output.unrepeatable {
        context.mark_unrepeatable();
    }
    output.warnings.into_iter().for_each(|warning| context.warn(warning));
    output.objects.into_iter().try_for_each(|tiphys_helm::Object { value, file, generated, .. }| {
        context.emit(Object { generated, ..Object::new(value, file, 0) })
    })
}

/// The options that follow from where a render runs, whoever asks for the chart.
pub(crate) fn defaults<'a>(context: &Context) -> Options<'a> {
    let limits =
        tiphys_helm::Limits { depth: context.limits.nesting, bytes: context.limits.output, ..Default::default() };
    // Only a controller has live values to keep.
    Options { limits, find_generated: !context.is_local(), ..Options::default() }
}

fn default_release_name(context: &Context) -> String {
    match context.variable(Variable::Name) {
        "" => Options::default().release_name,
        name => name.split_once('_').map_or(name, |(_namespace, name)| name).into(),
    }
}

/// Value files, then inline values, then parameters, forced strings and file parameters: each wins over the earlier.
fn values(settings: &HelmSource, context: &Context) -> Result<Values, Error> {
    let mut values = Values::default();
    for location in value_files(settings, context)? {
        values.merge_yaml(&location.to_string(), location.read(context)?)?;
    }
    match &settings.values_object {
        Some(object) => values.merge("helm.valuesObject", &object.0.clone().into())?,
        None => values.merge_yaml("helm.values", &settings.values)?,
    }
    for (forced, typing) in [(false, Typing::Inferred), (true, Typing::Text)] {
        for parameter in settings.parameters.iter().filter(|parameter| parameter.force_string == forced) {
            values.set(
                &format!("{}={}", parameter.name, with_commas_escaped(&context.substitute(&parameter.value))),
                typing,
            )?;
        }
    }
    for parameter in &settings.file_parameters {
        let content = Location::of(&parameter.path, context)?.read(context)?;
        values.set(&format!("{}=", parameter.name), Typing::Given(&content))?;
    }
    Ok(values)
}

/// A comma is part of the value, unless the whole value is a `{list}`.
fn with_commas_escaped(value: &str) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        value.into()
    } else {
        value.replace("\\,", ",").replace(',', "\\,")
    }
}

impl From<tiphys_helm::Error> for Error {
    fn from(error: tiphys_helm::Error) -> Self {
        Self::new(error)
    }
}
