//! A set's template, a generator's own laid over it, and `templatePatch`.

use serde::Deserialize;
use serde_json::{Value as Json, json};
use tiphys_gotemplate::Map;
use tiphys_model::names::finalizer;
use tiphys_model::{ObjectExt, SetSpec, SetTemplate, unmodelled_fields};

use crate::generator::{Generator, read, remove_nulls};
use crate::text::{Filler, Form, Text, Tree};

const PATCH: &str = "spec.templatePatch";

pub(crate) struct Template {
    form: Form,
    tree: Tree,
    patch: Option<Text>,
    changes_params: bool,
    /// Of its JSON, before anything is filled in.
    bytes: usize,
}

impl Template {
    pub fn new(form: Form, spec: &SetSpec, shared: &Json, generator: &Generator) -> Result<Self, String> {
        let mut json = shared.clone();
        if !generator.template.is_null() {
            read_whole(&format!("{}.template", generator.path), &generator.template)?;
            lay_over(&mut json, &generator.template);
        }
        remove_nulls(&mut json, &[]);
        let has_finalizers = !read_whole("spec.template", &json)?.metadata.finalizers.is_empty();
        if !has_finalizers && !spec.sync_policy.preserve_resources_on_deletion {
            json_patch::merge(&mut json, &json!({"metadata": {"finalizers": [finalizer::CASCADE]}}));
        }
        let (tree, patch) =
            (Tree::new(form, "template", &json), spec.template_patch.as_ref().map(|text| Text::new(form, PATCH, text)));
        let changes_params = tree.any(&Text::may_change_params) || patch.iter().any(Text::may_change_params);
        Ok(Self { form, tree, patch, changes_params, bytes: json.to_string().len() })
    }

    /// The Application for one element, and about how large it is.
    pub fn fill(&self, params: &Map) -> Result<(SetTemplate, usize), String> {
        let (mut filler, mut bytes) = (Filler::new(self.form, params, self.changes_params)?, self.bytes);
        let mut fill = |text: &Text| filler.fill(text).inspect(|filled| bytes += filled.len());
        let mut json = self.tree.fill(&mut fill)?;
        let Some(patch) = self.patch.as_ref().map(fill).transpose()? else {
            return Ok((SetTemplate::deserialize(json).map_err(|error| format!("template: {error}"))?, bytes));
        };
        let patch = tiphys_yaml::parse(&patch)
            .map_err(|error| format!("{PATCH}, line {} of its output: {}", error.line, error.cause))?;
        let project = json["spec"]["project"].text().to_owned();
        apply(&mut json, patch)?;
        let mut patched = read_whole(PATCH, &json)?;
        // A generator's data must not choose the rules that apply to it.
        patched.spec.project = project;
        Ok((patched, bytes))
    }
}

/// Refuses a field that would otherwise be lost.
fn read_whole(path: &str, json: &Json) -> Result<SetTemplate, String> {
    let template: SetTemplate = read(path, json)?;
    match unmodelled_fields(path, json, &json!(template))[..] {
        [] => Ok(template),
        ref unknown => Err(format!("{} is not supported", unknown.join(", "))),
    }
}

/// A generator's template must spell out required fields, so an empty value there overrides nothing.
fn lay_over(base: &mut Json, over: &Json) {
    match (base, over) {
        (Json::Object(base), Json::Object(over)) => {
            for (key, value) in over {
                match base.get_mut(key).filter(|_| key != "valuesObject") {
                    Some(place) => lay_over(place, value),
                    None => drop(base.insert(key.clone(), value.clone())),
                }
            }
        }
        (_, empty) if [json!(null), json!(""), json!(false), json!(0), json!([])].contains(empty) => {}
        (base, over) => *base = over.clone(),
    }
}

/// A strategic merge patch. In an Application, finalizers are the one list that is joined rather than replaced.
fn apply(application: &mut Json, patch: Json) -> Result<(), String> {
    let mut patch = match patch {
        Json::Null => return Ok(()),
        Json::Object(fields) => {
            Json::from_iter(fields.into_iter().filter(|(key, _)| key != "apiVersion" && key != "kind"))
        }
        _ => return Err(format!("{PATCH} is not a mapping")),
    };
    if let Some(Json::Array(added)) = patch.pointer_mut("/metadata/finalizers") {
        let kept = application["metadata"]["finalizers"].items().iter().filter(|name| !added.contains(name)).cloned();
        added.extend(kept.collect::<Vec<_>>());
    }
    merge(application, patch)
}

fn merge(target: &mut Json, patch: Json) -> Result<(), String> {
    let Json::Object(mut fields) = patch else {
        *target = patch;
        return Ok(());
    };
    let mut merged = match (fields.remove("$patch").as_ref().map(Json::text), target.take()) {
        (None | Some("merge"), Json::Object(old)) => old,
        (None | Some("merge" | "replace"), _) => serde_json::Map::new(),
        (Some("delete"), _) => return Ok(()),
        (Some(other), _) => return Err(format!("{PATCH}: $patch is {other:?}, and not merge, replace or delete")),
    };
    for (key, value) in fields {
        merge(merged.entry(key).or_insert(Json::Null), value)?;
    }
    merged.retain(|_, value| !value.is_null());
    *target = merged.into();
    Ok(())
}
