//! One object's change, as it may be shown.

use serde_json::Value;
use tiphys_model::ObjectKey;
use tiphys_model::names::annotation;
use tiphys_plan::{Wanted, mask};

use super::fields::{self, Field};

const WORKLOADS: [(&str, &str); 4] =
    [("apps", "Deployment"), ("apps", "StatefulSet"), ("apps", "DaemonSet"), ("argoproj.io", "Rollout")];

/// Without the annotations that we add, which would make one change look different in each Application.
pub(crate) fn unmarked(mut object: Value) -> Value {
    let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else { return object };
    let annotations = metadata.get_mut("annotations").and_then(Value::as_object_mut);
    let is_empty = annotations.is_some_and(|annotations| {
        annotations.retain(|name, _| name != annotation::TRACKING_ID && name != annotation::CHECKSUM_INPUTS);
        annotations.is_empty()
    });
    if is_empty {
        metadata.remove("annotations");
    }
    object
}

/// The fields that differ, and whether that replaces the object's pods. Generated values stay as they were.
pub(super) fn updated(old: &Wanted, new: &Wanted, secret_annotations: &[String]) -> (Vec<Field>, bool) {
    let before = old.object(None);
    let (mut after, mut before) = (unmarked(new.object(Some(&before))), unmarked(before));
    hide(&new.key, &mut before, &mut after, secret_annotations);
    (fields::between(&before, &after), restarts(&new.key, &before, &after))
}

pub(super) fn created(new: &Wanted, secret_annotations: &[String]) -> Vec<Field> {
    let mut object = unmarked(new.object(None));
    for pointer in &new.generated {
        object.pointer_mut(pointer).into_iter().for_each(|value| *value = "(generated)".into());
    }
    hide(&new.key, &mut Value::Null, &mut object, secret_annotations);
    vec![Field { path: String::new(), before: None, after: Some(object) }]
}

fn hide(key: &ObjectKey, before: &mut Value, after: &mut Value, secret_annotations: &[String]) {
    if key.is_secret() {
        mask::secret_pair(before, after, secret_annotations);
    }
}

fn restarts(key: &ObjectKey, before: &Value, after: &Value) -> bool {
    let spec = &after["spec"];
    WORKLOADS.iter().any(|(group, kind)| key.is(group, kind))
        && before["spec"]["template"] != spec["template"]
        && spec["updateStrategy"]["type"] != "OnDelete"
        && spec["paused"] != true
        && spec["replicas"] != 0
}
