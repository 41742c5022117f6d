//! From the text that templates print to objects, in the order that Helm prints them.

use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value as Json;
use tiphys_yaml::Document;

use crate::chart::Chart;
use crate::engine::Text;
use crate::error::text_of;
use crate::folder::Folder;
use crate::{Cache, Error, Object, Options, Result};

/// Other kinds come after these, by name.
const INSTALL_ORDER: &str = "PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy \
    PodDisruptionBudget ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim \
    CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role RoleList \
    RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController ReplicaSet Deployment \
    HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService";

pub(crate) fn parse(text: &Text, options: &Options) -> Result<Vec<Object>> {
    let Ok(output) = str::from_utf8(&text.content) else {
        return Err(Error::at(&text.file, "the output is not UTF-8 text; pass binary content through b64enc"));
    };
    let mut objects = Vec::new();
    for document in documents(output) {
        read(document, &text.file, options, &mut objects).map_err(|error| {
            let before = &output[..document.as_ptr().addr() - output.as_ptr().addr()];
            let line = before.matches('\n').count() + error.line;
            Error::at(&text.file, format!("line {line} of the template's output is not valid YAML: {}", error.cause))
        })?;
    }
    Ok(objects)
}

/// Helm splits at any line that starts with `---`, whatever follows on it, and trims each part. Charts lean on both.
fn documents(output: &str) -> impl Iterator<Item = &str> {
    let output = output.trim();
    output.strip_prefix("---").unwrap_or(output).split("\n---").map(str::trim).filter(|document| !document.is_empty())
}

fn read(text: &str, file: &Arc<str>, options: &Options, objects: &mut Vec<Object>) -> Result<(), tiphys_yaml::Error> {
    let limits = tiphys_yaml::Limits { nesting: options.limits.depth, ..Default::default() };
    // Helm ends each part with a line break, which a block of text at the very end keeps.
    let text = [text, "\n"].concat();
    let mut lines = (1..).zip(text.split_inclusive('\n'));
    tiphys_yaml::parse_each(&text, limits, |Document { value, line: first }| {
        if !value.is_null() {
            let own = lines.by_ref().skip_while(|(number, _)| *number < first).map(|(_, line)| line);
            let text = if options.keep_text {
                own.take_while(|line| !line.starts_with("---")).collect()
            } else {
                String::new()
            };
            objects.push(Object { value, file: file.clone(), generated: Vec::new(), text });
        }
        ControlFlow::Continue(())
    })
}

/// The files under `crds/`, which are not templates.
pub(crate) fn crds(chart: &Chart, options: &Options, cache: &Cache) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    for name in chart.folder.walk("crds", |_| true)? {
        if [".yaml", ".yml", ".json"].iter().any(|extension| name.to_ascii_lowercase().ends_with(extension)) {
            objects.extend(crd_file(&chart.folder, &name, options, cache)?);
        }
    }
    for subchart in &chart.subcharts {
        objects.extend(crds(subchart, options, cache)?);
    }
    Ok(objects)
}

/// CRDs run to megabytes, so they are kept only once a second render asks for them, and then as compact JSON.
fn crd_file(folder: &Folder, name: &str, options: &Options, cache: &Cache) -> Result<Vec<Object>> {
    let (source, file): (_, Arc<str>) = (folder.listed_file(name)?, folder.label(name).into());
    let known = cache.crds.get(source.id).filter(|_| !options.keep_text);
    if let Some(values) = known.clone().flatten().and_then(|json| serde_json::from_str::<Vec<Json>>(&json).ok()) {
        let object = |value| Object { value, file: file.clone(), generated: Vec::new(), text: String::new() };
        return Ok(values.into_iter().map(object).collect());
    }
    let mut objects = Vec::new();
    read(text_of(&file, &folder.load(&source)?)?, &file, options, &mut objects)
        .map_err(|error| Error::at(format!("{file}:{}", error.line), error.cause))?;
    let values: Vec<_> = objects.iter().map(|object| &object.value).collect();
    cache.crds.insert(source.id, known.and_then(|_| serde_json::to_string(&values).ok()).map(Rc::from));
    Ok(objects)
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Resource,
    Hook,
    Test,
    /// Such as Helm 2's `crd-install`. Helm drops these.
    UnknownHook,
}

fn role(object: &Json) -> Role {
    let Some(events) = object["metadata"]["annotations"].get("helm.sh/hook") else { return Role::Resource };
    let mut role = Role::Hook;
    for event in events.as_str().unwrap_or_default().split(',').map(|event| event.trim().to_lowercase()) {
        match event.split_once('-').unwrap_or((&event, "")) {
            ("pre" | "post", "install" | "upgrade" | "delete" | "rollback") => {}
            ("test", "" | "success") => role = Role::Test,
            _ => return Role::UnknownHook,
        }
    }
    role
}

pub(crate) fn in_install_order(objects: impl Iterator<Item = Object>, options: &Options) -> Vec<Object> {
    let is_wanted = |object: &Object| match role(&object.value) {
        Role::Resource => true,
        Role::Hook => !options.skip_hooks,
        Role::Test => !options.skip_hooks && !options.skip_tests,
        Role::UnknownHook => false,
    };
    let mut objects: Vec<_> = objects.filter(is_wanted).collect();
    objects.sort_by_cached_key(|object| {
        let kind = object.value["kind"].as_str().unwrap_or_default();
        let rank = INSTALL_ORDER.split(' ').position(|known| known == kind).unwrap_or(usize::MAX);
        (role(&object.value) != Role::Resource, rank, kind.to_owned())
    });
    objects
}
