//! The fields of a kustomization, as plain data.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::error::{Error, Result, refuse};
use crate::yaml::{Dialect, Located, Node, decode, parse_first};

pub(crate) type Pairs = BTreeMap<String, String>;
type Entries<T> = Vec<Located<T>>;

/// Declares structs whose fields are all optional and are spelled in camel case.
macro_rules! settings {
    ($($(#[$about:meta])* $visibility:vis struct $name:ident { $($(#[$note:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$about])*
        #[derive(Clone, Debug, Default, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        $visibility struct $name { $($(#[$note])* pub $field: $type,)* }
    )*};
}
pub(crate) use settings;

settings! {
    pub(crate) struct Kustomization {
        api_version: String,
        kind: String,
        #[serde(rename = "metadata")]
        _metadata: Metadata,
        openapi: Located<Pairs>,
        name_prefix: Located<String>,
        name_suffix: Located<String>,
        namespace: Located<String>,
        common_labels: Located<Pairs>,
        labels: Entries<Labels>,
        common_annotations: Located<Pairs>,
        patches_strategic_merge: Entries<String>,
        patches_json6902: Entries<Patch>,
        patches: Entries<Patch>,
        images: Entries<Image>,
        image_tags: Entries<Image>,
        replacements: Entries<Replacement>,
        replicas: Entries<Replicas>,
        vars: Entries<Var>,
        sort_options: Located<Option<SortOptions>>,
        resources: Entries<String>,
        components: Entries<String>,
        crds: Entries<String>,
        bases: Entries<String>,
        config_map_generator: Entries<Generator>,
        secret_generator: Entries<Generator>,
        helm_globals: Option<HelmGlobals>,
        helm_charts: Entries<HelmChart>,
        helm_chart_inflation_generator: Entries<OldHelmChart>,
        generator_options: GeneratorOptions,
        configurations: Entries<String>,
        generators: Entries<String>,
        transformers: Entries<String>,
        validators: Entries<String>,
        build_metadata: Vec<String>,
    }

    pub(crate) struct Metadata {
        name: String,
        namespace: String,
        #[serde(rename = "labels")]
        _labels: Pairs,
        #[serde(rename = "annotations")]
        _annotations: Pairs,
    }

    pub(crate) struct Labels {
        pairs: Pairs,
        include_selectors: bool,
        include_templates: bool,
        fields: Vec<Field>,
    }

    /// A field spec as it is written.
    pub(crate) struct Field {
        group: String,
        version: String,
        kind: String,
        path: String,
        create: bool,
    }

    /// An entry of `patches`.
    pub struct Patch {
        path: String,
        patch: String,
        target: Option<Target>,
        options: PatchOptions,
    }

    pub struct PatchOptions {
        allow_name_change: bool,
        allow_kind_change: bool,
    }

    /// Which objects are meant. The first five are regular expressions; an empty field matches anything.
    pub struct Target {
        group: String,
        version: String,
        kind: String,
        name: String,
        namespace: String,
        annotation_selector: String,
        label_selector: String,
    }

    pub(crate) struct Image {
        name: String,
        new_name: String,
        tag_suffix: String,
        new_tag: String,
        digest: String,
    }

    pub(crate) struct Replicas {
        name: String,
        count: i64,
    }

    pub(crate) struct Replacement {
        path: String,
        source: Option<Source>,
        source_value: Option<String>,
        targets: Option<Vec<ReplacementTarget>>,
    }

    pub(crate) struct Source {
        group: String,
        version: String,
        kind: String,
        name: String,
        namespace: String,
        field_path: String,
        options: FieldOptions,
    }

    pub(crate) struct ReplacementTarget {
        select: Option<Target>,
        reject: Vec<Target>,
        field_paths: Vec<String>,
        options: FieldOptions,
    }

    pub(crate) struct FieldOptions {
        delimiter: String,
        index: i64,
        /// Kustomize accepts this and does nothing with it.
        #[serde(rename = "encoding")]
        _encoding: String,
        create: bool,
    }

    pub(crate) struct Var {
        name: String,
        objref: ObjectRef,
        fieldref: FieldRef,
    }

    pub(crate) struct ObjectRef {
        api_version: String,
        group: String,
        version: String,
        kind: String,
        name: String,
        namespace: String,
    }

    pub(crate) struct FieldRef {
        field_path: String,
    }

    pub(crate) struct SortOptions {
        order: String,
        legacy_sort_options: Option<KindOrder>,
    }

    pub(crate) struct KindOrder {
        order_first: Vec<String>,
        order_last: Vec<String>,
    }

    pub(crate) struct Generator {
        name: String,
        namespace: String,
        behavior: String,
        literals: Vec<String>,
        files: Vec<String>,
        envs: Vec<String>,
        env: String,
        options: GeneratorOptions,
        #[serde(rename = "type")]
        secret_type: Option<String>,
    }

    pub(crate) struct GeneratorOptions {
        labels: Pairs,
        annotations: Pairs,
        disable_name_suffix_hash: bool,
        immutable: bool,
    }

    pub(crate) struct HelmGlobals {
        chart_home: String,
        /// Where the `helm` program would keep its own files.
        #[serde(rename = "configHome")]
        _config_home: String,
    }

    pub(crate) struct HelmChart {
        name: String,
        version: String,
        repo: String,
        release_name: String,
        namespace: String,
        additional_values_files: Vec<String>,
        values_file: String,
        values_inline: serde_json::Map<String, Value>,
        values_merge: String,
        #[serde(rename = "includeCRDs")]
        include_crds: bool,
        skip_hooks: bool,
        api_versions: Vec<String>,
        kube_version: String,
        name_template: String,
        skip_tests: bool,
        #[serde(rename = "debug")]
        _debug: bool,
        devel: bool,
    }

    /// Kustomize accepts the last five and does nothing with them.
    pub(crate) struct OldHelmChart {
        chart_name: String,
        chart_version: String,
        chart_repo_url: String,
        chart_home: String,
        values: String,
        values_local: serde_json::Map<String, Value>,
        values_merge: String,
        release_name: String,
        #[serde(rename = "chartRepoName")]
        _chart_repo_name: String,
        #[serde(rename = "helmBin")]
        _helm_bin: String,
        #[serde(rename = "helmHome")]
        _helm_home: String,
        #[serde(rename = "releaseNamespace")]
        _release_namespace: String,
        #[serde(rename = "extraArgs")]
        _extra_args: Vec<String>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Kustomization,
    Component,
}

impl Kustomization {
    /// Reads the file, with its older spellings brought up to date. Also says whether it sets nothing at all.
    pub fn parse(text: &str) -> Result<(Self, bool)> {
        let node = parse_first(text)?;
        let mut settings: Self = decode(&node, Dialect::Kustomization)?;
        let version = match settings.kind.as_str() {
            "" | "Kustomization" => "kustomize.config.k8s.io/v1beta1",
            "Component" => "kustomize.config.k8s.io/v1alpha1",
            _ => refuse!("kind must be Kustomization or Component"),
        };
        if !["", version].contains(&settings.api_version.as_str()) {
            let line = node.get("apiVersion").map_or(0, |node| node.line());
            return Err(Error::on_line(line, format!("apiVersion must be {version}")));
        }
        if let Some(typed) = settings.config_map_generator.iter().find(|entry| entry.value.secret_type.is_some()) {
            return Err(Error::on_line(typed.line, "unknown field type: only a secretGenerator has one"));
        }
        settings.modernize();
        let is_empty = node.entries().iter().all(|(key, value)| {
            let is = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(&key.text));
            let is_unset = matches!(value, Node::Scalar(_)) && value.text().is_empty();
            is_unset || is(&["apiVersion", "kind"]) || value.is_empty() && is(&["bases", "imageTags"])
        });
        Ok((settings, is_empty))
    }

    pub fn role(&self) -> Role {
        if self.kind == "Component" { Role::Component } else { Role::Kustomization }
    }

    fn modernize(&mut self) {
        self.resources.append(&mut self.bases);
        self.images.append(&mut self.image_tags);
        for generator in self.config_map_generator.iter_mut().chain(&mut self.secret_generator) {
            let Generator { env, envs, .. } = &mut generator.value;
            envs.extend(Some(std::mem::take(env)).filter(|env| !env.is_empty()));
        }
        let old_charts = std::mem::take(&mut self.helm_chart_inflation_generator);
        if let Some(old) = old_charts.iter().rfind(|old| !old.value.chart_home.is_empty()) {
            let chart_home = old.value.chart_home.clone();
            self.helm_globals.get_or_insert(HelmGlobals { chart_home, ..HelmGlobals::default() });
        }
        self.helm_charts.extend(old_charts.into_iter().map(|Located { line, value: old }| {
            let value = HelmChart {
                name: old.chart_name,
                version: old.chart_version,
                repo: old.chart_repo_url,
                values_file: old.values,
                values_inline: old.values_local,
                values_merge: old.values_merge,
                release_name: old.release_name,
                ..HelmChart::default()
            };
            Located { line, value }
        }));
    }
}
