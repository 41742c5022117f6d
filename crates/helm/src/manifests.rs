//! From the text that templates print to objects, in the order that Helm prints them.

use std::ops::ControlFlow;
use std::sync::Arc;

use serde_json::Value as Json;
use tiphys_gotemplate::Limits;

use crate::chart::Chart;
use crate::engine::Text;
use crate::error::text_of;
use crate::{Error, Object, Options, Result};

/// Other kinds come after these, by name.
const INSTALL_ORDER: &str = "PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy \
    PodDisruptionBudget ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim \
    CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role RoleList \
    RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController ReplicaSet Deployment \
    HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService";

pub(crate) fn parse(text: &Text, limits: Limits) -> Result<Vec<Object>> {
    let Ok(output) = str::from_utf8(&text.content) else {
        return Err(Error::at(&text.file, "the output is not UTF-8 text; pass binary content through b64enc"));
    };
    let mut objects = Vec::new();
    for document in documents(output) {
        read(document, &text.file, limits, &mut objects).map_err(|error| {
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

fn read(text: &str, file: &Arc<str>, limits: Limits, objects: &mut Vec<Object>) -> Result<(), tiphys_yaml::Error> {
    let limits = tiphys_yaml::Limits { nesting: limits.depth, ..Default::default() };
    // Helm ends each part with a line break, which a block of text at the very end keeps.
    tiphys_yaml::parse_each(&[text, "\n"].concat(), limits, |document| {
        if !document.value.is_null() {
            objects.push(Object { value: document.value, file: file.clone(), generated: Vec::new() });
        }
        ControlFlow::Continue(())
    })
}

/// The files under `crds/`, which are not templates.
pub(crate) fn crds(chart: &Chart, limits: Limits) -> Result<Vec<Object>> {
    let (folder, mut objects) = (&chart.folder, Vec::new());
    for name in folder.walk("crds", |_| true)? {
        if [".yaml", ".yml", ".json"].iter().any(|extension| name.to_ascii_lowercase().ends_with(extension)) {
            let (file, content) = (folder.label(&name).into(), folder.load(&folder.listed_file(&name)?)?);
            let read = read(text_of(&name, &content)?, &file, limits, &mut objects);
            read.map_err(|error| Error::at(format!("{file}:{}", error.line), error.cause))?;
        }
    }
    for subchart in &chart.subcharts {
        objects.extend(crds(subchart, limits)?);
    }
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
