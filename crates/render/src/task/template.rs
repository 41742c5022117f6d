//! Sveltos's templates: Sprig, Helm's conversions, and functions over `templateResourceRefs`.

use std::cell::RefCell;
use std::sync::LazyLock;

use tiphys_gotemplate::Param::{Any, Map as AnyMap, Str};
use tiphys_gotemplate::{Chance, Function, Functions, Map, MissingKey, Result, Run, Value, fail, json};

use crate::Error;
use crate::context::Context;

thread_local! {
    /// The running template's `.MgmtResources`. Functions are plain pointers, and have no other way to it.
    static RESOURCES: RefCell<Map> = RefCell::default();
}

static ALL: LazyLock<Functions> =
    LazyLock::new(|| Functions::sprig().clone().with(tiphys_helm::CONVERSIONS).with(FUNCTIONS));

const FUNCTIONS: &[Function] = &[
    Function::new("getResource", &[Str], |_, a| Ok(resource(&a[0]).unwrap_or(Value::Nil))),
    Function::new("copy", &[Str], |run, a| resource(&a[0]).map_or(Ok("".into()), |found| yaml(run, &found))),
    Function::new("getField", &[Str, Str], |_, a| {
        let field = |object| a[1].text().split('.').try_fold(object, |map: Value, name| map.map().ok()?.get(name));
        Ok(resource(&a[0]).and_then(field).unwrap_or_else(|| "".into()))
    }),
    Function::new("setField", &[Str, Str, Any], |run, a| {
        let edited = edit(run, &known(&a[0])?, &a[1], Some(&a[2]))?;
        yaml(run, &edited)
    }),
    Function::new("removeField", &[Str, Str], |run, a| {
        let edited = edit(run, &known(&a[0])?, &a[1], None)?;
        yaml(run, &edited)
    }),
    Function::new("chainSetField", &[AnyMap, Str, Any], |run, a| edit(run, &a[0], &a[1], Some(&a[2]))),
    Function::new("chainRemoveField", &[AnyMap, Str], |run, a| edit(run, &a[0], &a[1], None)),
];

/// The output, and what it drew.
pub(super) fn expand(
    file: &str,
    text: &str,
    data: &serde_json::Value,
    chance: Chance,
    context: &Context,
) -> Result<(String, Chance), Error> {
    let data = json::with_integers(data);
    let resources = data.map().ok().and_then(|data| data.get("MgmtResources")?.map().ok().cloned());
    RESOURCES.set(resources.unwrap_or_default());
    let mut run = Run::new(&ALL);
    (run.missing_key, run.chance) = (MissingKey::Error, chance);
    (run.limits.depth, run.limits.bytes) = (context.limits.nesting, context.limits.output);
    let output = run.evaluate(file, text.as_bytes(), &data);
    RESOURCES.take();
    if run.chance.was_used() {
        context.mark_unrepeatable();
    }
    let output = String::from_utf8(output.map_err(Error::new)?);
    Ok((output.map_err(|_| Error::at(file, 0, "the template's output is not UTF-8"))?, run.chance.clone()))
}

fn resource(identifier: &Value) -> Option<Value> {
    let object = RESOURCES.with_borrow(|resources| resources.get(identifier.bytes()))?;
    if let Some(Value::Map(metadata)) = object.map().ok()?.get("metadata") {
        ["managedFields", "resourceVersion", "uid"].iter().for_each(|field| metadata.remove(field));
    }
    Some(object)
}

fn known(identifier: &Value) -> Result<Value> {
    let Some(object) = resource(identifier) else {
        fail!("no entry of templateResourceRefs has the identifier {:?}", identifier.text())
    };
    Ok(object)
}

/// Sets the field at a dotted path, or removes it.
fn edit(run: &Run, object: &Value, path: &Value, new: Option<&Value>) -> Result<Value> {
    // A copy, so that no object comes to hold itself.
    let new = new.map(|value| value.deep_copy(&mut run.walk())).transpose()?;
    let path = path.text();
    let mut names: Vec<&str> = path.split('.').collect();
    if names.len() > run.limits.depth {
        fail!("the path has more than the limit of {} levels", run.limits.depth);
    }
    let last = names.pop().unwrap_or_default();
    let mut map = object.map()?.clone();
    for name in names {
        map = match map.get(name) {
            Some(Value::Map(inner)) => inner,
            _ if new.is_none() => return Ok(object.clone()),
            None | Some(Value::Nil) => {
                let inner = Map::default();
                map.insert(name, inner.clone());
                inner
            }
            Some(other) => fail!("{name} in {path} is a {}, not a map", other.kind_name()),
        };
    }
    match new {
        Some(value) => map.insert(last, value),
        None => map.remove(last),
    }
    Ok(object.clone())
}

fn yaml(run: &Run, object: &Value) -> Result<Value> {
    let text = tiphys_yaml::to_string(&json::to_data(object, &mut run.walk())?);
    Ok(text.strip_suffix('\n').unwrap_or(&text).into())
}
