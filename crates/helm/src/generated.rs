//! Finds the fields that depend on randomness or time, by running the templates again with other draws and clocks.

use std::collections::BTreeSet;

use serde_json::Value as Json;
use tiphys_gotemplate::Chance;

use crate::engine::Pass;
use crate::{Object, Options, Result, manifests};

const NAME: &str = "/metadata/name";

/// `files` holds the objects of each of the texts of `pass`.
pub(crate) fn mark(
    files: &mut [Vec<Object>],
    pass: &Pass,
    options: &Options,
    run: impl Fn(Chance) -> Result<Pass>,
) -> Result<()> {
    // Other draws may fail where these did not: a bare password that starts with `*`, say. What cannot be compared
    // would rotate unnoticed, so each file needs one comparison that worked.
    let mut failure = None;
    let mut compared = vec![false; files.len()];
    for chance in pass.chance.probes() {
        let probe = match run(chance) {
            Ok(probe) => probe,
            Err(error) => {
                failure = Some(error);
                continue;
            }
        };
        for (index, (ours, theirs)) in pass.texts.iter().zip(&probe.texts).enumerate() {
            match (ours.content != theirs.content).then(|| manifests::parse(theirs, options)).transpose() {
                Ok(others) => {
                    compare(&mut files[index], &others.unwrap_or_default());
                    compared[index] = true;
                }
                Err(error) => failure = Some(error),
            }
        }
    }
    match failure {
        Some(error) if compared.contains(&false) => Err(error),
        _ => {
            follow_names(files);
            Ok(())
        }
    }
}

/// An object with a generated name is a new one after each render, so what refers to it must move along.
fn follow_names(files: &mut [Vec<Object>]) {
    let renamed = files.iter().flatten().filter(|object| object.generated.iter().any(|pointer| pointer == NAME));
    let names: Vec<String> = renamed.filter_map(|object| Some(object.value.pointer(NAME)?.as_str()?.into())).collect();
    for Object { value, generated, .. } in files.iter_mut().flatten().filter(|object| object.value["kind"] != "Secret")
    {
        let text = |pointer: &str| value.pointer(pointer).and_then(Json::as_str).unwrap_or_default();
        generated.retain(|pointer| pointer == NAME || !names.iter().any(|name| text(pointer).contains(name)));
    }
}

/// Objects pair up by kind and name, or by position where the name is what varies.
fn compare(objects: &mut [Object], others: &[Object]) {
    let same_count = objects.len() == others.len();
    for (index, object) in objects.iter_mut().enumerate() {
        let same_kind = |other: &&Object| other.value["kind"] == object.value["kind"];
        let same_name =
            |other: &&Object| same_kind(other) && other.value["metadata"]["name"] == object.value["metadata"]["name"];
        let in_place = others.get(index).filter(|_| same_count);
        if let Some(other) =
            in_place.filter(same_name).or_else(|| others.iter().find(same_name)).or(in_place.filter(same_kind))
        {
            let mut pointers: BTreeSet<String> = object.generated.drain(..).collect();
            differences(&object.value, &other.value, "", &mut pointers);
            let is_inside_another =
                |pointer: &str| pointer.match_indices('/').any(|(end, _)| pointers.contains(&pointer[..end]));
            object.generated = pointers.iter().filter(|pointer| !is_inside_another(pointer)).cloned().collect();
        }
    }
}

/// Adds the smallest parts in which the two differ. A key that only one side has is such a part.
pub fn differences(ours: &Json, theirs: &Json, pointer: &str, found: &mut BTreeSet<String>) {
    match (ours, theirs) {
        _ if ours == theirs => {}
        (Json::Object(our_fields), Json::Object(their_fields)) => {
            let only_ours = our_fields.keys().any(|key| !their_fields.contains_key(key));
            let only_theirs: Vec<_> = their_fields.keys().filter(|key| !our_fields.contains_key(*key)).collect();
            // Keys that change are themselves generated, and the live ones have other names again.
            if only_ours && !only_theirs.is_empty() && !pointer.is_empty() {
                found.insert(pointer.into());
                return;
            }
            for key in our_fields.keys().chain(only_theirs) {
                let inner = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
                differences(&ours[key], &theirs[key], &inner, found);
            }
        }
        (Json::Array(our_items), Json::Array(their_items)) if our_items.len() == their_items.len() => {
            for (index, (ours, theirs)) in our_items.iter().zip(their_items).enumerate() {
                differences(ours, theirs, &format!("{pointer}/{index}"), found);
            }
        }
        _ => drop(found.insert(pointer.into())),
    }
}
