//! The smallest change that brings a stored Application in line with its set.

use serde_json::{Value as Json, json};
use tiphys_model::names::{GROUP, annotation, finalizer};
use tiphys_model::{Application, ObjectKey, SetTemplate, Strings, TemplateMetadata};
use tiphys_plan::IgnoreRules;

use crate::child::tidy;
use crate::{Child, Recipe};

/// Controllers and people write these to ask for something once. Neither removing nor restoring them is right.
const REQUESTS: [&str; 3] = [annotation::REFRESH, annotation::DELETION_APPROVED, "argocd.argoproj.io/hydrate"];
const NOTIFIED: &str = "notified.notifications.argoproj.io";

/// A JSON merge patch, or `None` if nothing differs.
pub(crate) fn patch(recipe: &Recipe, child: &Child, live: &Application) -> Result<Option<Json>, String> {
    let metadata = wanted_metadata(recipe, child, live);
    let stored = &live.metadata;
    if (&metadata.labels, &metadata.annotations, &metadata.finalizers)
        == (&stored.labels, &stored.annotations, &stored.finalizers)
        && child.wanted.spec == live.spec
    {
        return Ok(None);
    }
    let (labels, annotations, finalizers) =
        (stored.labels.clone(), stored.annotations.clone(), stored.finalizers.clone());
    let mut current = SetTemplate {
        metadata: TemplateMetadata { labels, annotations, finalizers, ..metadata.clone() },
        spec: live.spec.clone(),
    };
    tidy(&mut current.spec);
    let (current, mut wanted) = (json!(current), json!({"metadata": metadata, "spec": child.wanted.spec}));
    if let Some(rules) = &recipe.ignored {
        let key = ObjectKey::new(GROUP, "Application", &stored.namespace, &stored.name);
        wanted = keeping_ignored(rules, &key, wanted, &current)
            .map_err(|cause| format!("spec.ignoreApplicationDifferences: {cause}"))?;
    }
    // Removing a whole map would also remove what others have added to it since.
    for key in ["labels", "annotations"].into_iter().filter(|key| current["metadata"].get(key).is_some()) {
        wanted["metadata"].as_object_mut().map(|metadata| metadata.entry(key).or_insert(json!({})));
    }
    Ok(difference(&current, &wanted))
}

fn wanted_metadata(recipe: &Recipe, child: &Child, live: &Application) -> TemplateMetadata {
    let (mut wanted, stored) = (child.wanted.metadata.clone(), &live.metadata);
    let keep = |wanted: &mut Strings, stored: &Strings, key: &str| {
        wanted.extend(stored.get(key).map(|value| (key.into(), value.clone())))
    };
    wanted.annotations.retain(|key, _| !REQUESTS.contains(&key.as_str()));
    for key in recipe.preserved.annotations.iter().map(String::as_str).chain(REQUESTS).chain([NOTIFIED]) {
        keep(&mut wanted.annotations, &stored.annotations, key);
    }
    recipe.preserved.labels.iter().for_each(|key| keep(&mut wanted.labels, &stored.labels, key));

    // The Application controller adds and removes those for hooks. The stored order stays, since it means nothing.
    let is_for_hooks =
        |name: &String| [finalizer::PRE_DELETE, finalizer::POST_DELETE].iter().any(|family| name.starts_with(family));
    let kept = stored.finalizers.iter().filter(|name| is_for_hooks(name) || wanted.finalizers.contains(name));
    let added = wanted.finalizers.iter().filter(|name| !is_for_hooks(name) && !stored.finalizers.contains(name));
    wanted.finalizers = kept.chain(added).cloned().collect();
    wanted
}

/// `wanted`, with every ignored place as it is in `current`.
fn keeping_ignored(rules: &IgnoreRules, key: &ObjectKey, wanted: Json, current: &Json) -> Result<Json, String> {
    let heeded = rules.strip(key, current.clone(), current)?;
    if rules.strip(key, wanted.clone(), current)? == heeded {
        return Ok(current.clone());
    }
    let mut wanted = rules.respect(key, &wanted, current)?.unwrap_or(wanted);
    restore(&mut wanted, current, &heeded);
    Ok(wanted)
}

/// Adds to `target` whatever `whole` has and `heeded` lacks. List items are known by their name, or else their place.
fn restore(target: &mut Json, whole: &Json, heeded: &Json) {
    match whole {
        _ if whole == heeded => {}
        Json::Object(fields) => {
            let Some(target) = container(target, json!({})).as_object_mut() else { return };
            for (key, value) in fields.iter().filter(|(key, value)| heeded[key] != **value) {
                restore(target.entry(key).or_insert(Json::Null), value, &heeded[key]);
            }
            target.retain(|key, value| !value.is_null() || fields.get(key) == Some(value));
        }
        Json::Array(items) => {
            let others = heeded.as_array().map_or(&[][..], Vec::as_slice);
            let Some(target) = container(target, json!([])).as_array_mut() else { return };
            for (at, item) in items.iter().enumerate().filter(|(_, item)| !others.contains(item)) {
                let name = item.get("name");
                let among = |list: &[Json]| {
                    name.map_or(Some(at).filter(|at| *at < list.len()), |name| {
                        list.iter().position(|other| other["name"] == *name)
                    })
                };
                let rest = among(others).filter(|_| name.is_some() || others.len() == items.len());
                match (among(target), rest) {
                    (Some(place), Some(rest)) => restore(&mut target[place], item, &others[rest]),
                    (Some(_), None) if name.is_some() => {}
                    (_, None) if !target.contains(item) && (name.is_some() || !item.is_object()) => {
                        target.push(item.clone())
                    }
                    (None, None) if !target.contains(item) && others.is_empty() && target.is_empty() => {
                        target.push(item.clone())
                    }
                    _ => {}
                }
            }
        }
        scalar => *target = scalar.clone(),
    }
}

fn container(place: &mut Json, empty: Json) -> &mut Json {
    if place.is_null() {
        *place = empty;
    }
    place
}

/// The JSON merge patch that turns `old` into `new`.
pub(crate) fn difference(old: &Json, new: &Json) -> Option<Json> {
    let (Json::Object(before), Json::Object(after)) = (old, new) else { return (old != new).then(|| new.clone()) };
    let removed = before.keys().filter(|key| !after.contains_key(*key)).map(|key| (key.clone(), Json::Null));
    let changed = after.iter().filter_map(|(key, value)| Some((key.clone(), difference(&old[key], value)?)));
    Some(removed.chain(changed).collect::<serde_json::Map<_, _>>()).filter(|patch| !patch.is_empty()).map(Json::Object)
}
