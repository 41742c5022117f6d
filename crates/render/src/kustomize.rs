//! Kustomize sources: the Application's `kustomize` block as edits to the kustomization, and `kustomize.buildOptions`.

use std::collections::BTreeMap;

use tiphys_kustomize::{
    Builder, Cache, ChartDocument, ChartRequest, Charts, Conflicts, Edits, LabelReach, Options, Patch, PatchOptions,
    Target,
};
use tiphys_model::names::annotation::CHECKSUM_INPUTS;
use tiphys_model::{IntOrString, KustomizePatch, KustomizeReplica, KustomizeSource};

use crate::Error;
use crate::context::Context;
use crate::objects::Object;

pub(crate) fn render(settings: &KustomizeSource, context: &Context) -> Result<(), Error> {
    check_version(&settings.version)?;
    let options = Options::parse(context.setting("kustomize.buildOptions").unwrap_or_default())
        .map_err(|error| Error::new(format!("kustomize.buildOptions: {error}")))?;
    let charts = Helm { settings, options: &options, context };
    let builder = Builder { options: &options, remotes: context, charts: &charts, cache: &context.cache::<Cache>() };
    for built in builder.build(&context.files, &context.folder, &edits(settings, context)?).map_err(Error::new)? {
        let object = Object::new(built.value, built.place.file, built.place.line as usize);
        context.emit(Object { generated: built.generated, ..object })?;
    }
    Ok(())
}

/// In Argo CD this picks another program, whose output may differ.
fn check_version(version: &str) -> Result<(), Error> {
    let number = version.trim_start_matches('v');
    if version.is_empty() || number == "5.8" || number.starts_with("5.8.") {
        return Ok(());
    }
    Err(Error::new(format!(
        "kustomize.version {version} is not available: Tiphys builds as Kustomize 5.8 does; remove the field, \
         or run that version in a config management plugin"
    )))
}

fn edits(settings: &KustomizeSource, context: &Context) -> Result<Edits, Error> {
    let substituted = |pairs: &BTreeMap<String, String>| {
        pairs.iter().map(|(key, value)| (key.clone(), context.substitute(value))).collect()
    };
    let conflicts = |force| if force { Conflicts::Overwrite } else { Conflicts::Refuse };
    let label_reach = match (settings.label_without_selector, settings.label_include_templates) {
        (true, true) => LabelReach::Templates,
        (true, false) => LabelReach::Objects,
        (false, true) if !settings.common_labels.is_empty() => {
            return Err(Error::new("kustomize.labelIncludeTemplates needs labelWithoutSelector"));
        }
        (false, _) => LabelReach::Selectors,
    };
    Ok(Edits {
        name_prefix: settings.name_prefix.clone(),
        name_suffix: settings.name_suffix.clone(),
        namespace: settings.namespace.clone(),
        images: settings.images.iter().map(|image| context.substitute(image)).collect(),
        replicas: settings.replicas.iter().map(replicas).collect::<Result<_, _>>()?,
        labels: substituted(&settings.common_labels),
        label_reach,
        label_conflicts: conflicts(settings.force_common_labels),
        annotations: if settings.common_annotations_envsubst {
            substituted(&settings.common_annotations)
        } else {
            settings.common_annotations.clone()
        },
        annotation_conflicts: conflicts(settings.force_common_annotations),
        patches: settings.patches.iter().map(patch).collect::<Result<_, _>>()?,
        components: settings.components.clone(),
        ignore_missing_components: settings.ignore_missing_components,
    })
}

fn replicas(KustomizeReplica { name, count, .. }: &KustomizeReplica) -> Result<(String, i64), Error> {
    let count = match count {
        IntOrString::Int(count) => *count,
        IntOrString::String(text) => text
            .parse()
            .map_err(|_| Error::new(format!("kustomize.replicas: the count of {name} is not a whole number")))?,
    };
    Ok((name.clone(), count))
}

fn patch(given: &KustomizePatch) -> Result<Patch, Error> {
    let mut options = PatchOptions::default();
    for (name, is_on) in &given.options {
        match name.to_ascii_lowercase().as_str() {
            "allownamechange" => options.allow_name_change = *is_on,
            "allowkindchange" => options.allow_kind_change = *is_on,
            _ => return Err(Error::new(format!("kustomize.patches: the option {name} is unknown"))),
        }
    }
    let target = given.target.clone().map(|target| Target {
        group: target.group,
        version: target.version,
        kind: target.kind,
        name: target.name,
        namespace: target.namespace,
        annotation_selector: target.annotation_selector,
        label_selector: target.label_selector,
    });
    Ok(Patch { path: given.path.clone(), patch: given.patch.clone(), target, options })
}

struct Helm<'a, 'job> {
    settings: &'a KustomizeSource,
    options: &'a Options,
    context: &'a Context<'job>,
}

impl Charts for Helm<'_, '_> {
    fn render(&self, request: ChartRequest<'_>) -> Result<Vec<ChartDocument>, String> {
        let release_name = match (request.release_name, request.name_template) {
            (name, "") => name,
            ("", template) if !template.contains("{{") => template,
            ("", _) => return Err("a nameTemplate with {{ }} is not supported; set releaseName".into()),
            _ => return Err("releaseName and nameTemplate cannot both be set".into()),
        };
        let Self { settings, options, context } = *self;
        let mut values = tiphys_helm::Values::default();
        for given in request.values.iter().filter(|given| !given.is_null()) {
            values.merge("values", given).map_err(|error| error.to_string())?;
        }
        // The chart's entry comes first, then the Application, the cluster and the build options.
        let api_versions = || match (request.api_versions, &settings.api_versions[..]) {
            ([], []) => [options.helm_api_versions.clone(), context.api_versions()].concat(),
            ([], given) => [&options.helm_api_versions, given].concat(),
            (given, _) => given.to_vec(),
        };
        let kube_version = first_given([request.kube_version, &settings.kube_version])
            .or_else(|| first_given([context.kube_version(), &options.helm_kube_version]));
        let defaults = crate::helm::defaults(context);
        let options = tiphys_helm::Options {
            release_name: first_given([release_name, &defaults.release_name]).unwrap_or_default(),
            namespace: first_given([request.namespace, &defaults.namespace]).unwrap_or_default(),
            values,
            kube_version: kube_version.unwrap_or_default(),
            api_versions: &api_versions,
            include_crds: request.include_crds,
            skip_tests: request.skip_tests,
            skip_hooks: request.skip_hooks,
            // Kustomize reads the text by other rules than Helm: `on` is not a boolean.
            keep_text: true,
            ..defaults
        };
        let output = tiphys_helm::render(request.snapshot, request.path, &options, context, &context.cache());
        let output = output.map_err(|error| error.to_string())?;
        if output.unrepeatable {
            context.mark_unrepeatable();
        }
        output.warnings.into_iter().for_each(|warning| context.warn(warning));
        let document = |tiphys_helm::Object { value, text, file, generated, .. }| {
            let record = value["metadata"]["annotations"][CHECKSUM_INPUTS].as_str();
            let annotations = record.map(|record| (CHECKSUM_INPUTS.into(), record.into())).into_iter().collect();
            ChartDocument { text, file, generated, annotations }
        };
        Ok(output.objects.into_iter().map(document).collect())
    }
}

fn first_given(texts: [&str; 2]) -> Option<String> {
    texts.into_iter().find(|text| !text.is_empty()).map(String::from)
}
