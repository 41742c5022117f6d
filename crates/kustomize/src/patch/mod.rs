//! `patches`, `patchesStrategicMerge` and `patchesJson6902`: which objects each one changes.

mod json;
mod keyed;
mod merge;

pub(crate) use merge::merge;

use self::json::JsonPatch;
use self::merge::{Directive, directive};
use crate::error::{Context, Place, Result, refuse};
use crate::folder::Folder;
use crate::object::{Object, note};
use crate::objects::{Objects, Slot};
use crate::schema::Schema;
use crate::select::Selector;
use crate::settings::{Patch, PatchOptions};
use crate::yaml::Node;

/// A patch's text, from a file or written in place.
struct Text {
    text: String,
    file: Option<Place>,
}

impl Text {
    fn of(patch: &Patch, folder: &Folder<'_>) -> Result<Self> {
        match (patch.patch.trim(), patch.path.as_str()) {
            ("", "") => refuse!("a patch needs either patch or path"),
            ("", path) => Self::load(path, folder),
            (text, "") => Ok(Self { text: text.into(), file: None }),
            _ => refuse!("a patch cannot have both patch and path"),
        }
    }

    fn load(path: &str, folder: &Folder<'_>) -> Result<Self> {
        let (text, place) = folder.read_text(path)?;
        Ok(Self { text, file: Some(place) })
    }

    /// A JSON patch is a list, and a strategic merge is a mapping.
    fn is_list(&self) -> bool {
        let mut lines = self.text.trim_start_matches('\u{feff}').lines().map(str::trim_start);
        let first = lines.find(|line| !line.is_empty() && !line.starts_with('#') && !line.starts_with("---"));
        first.is_some_and(|line| line.starts_with(['-', '[']))
    }

    fn blame<T>(&self, outcome: Result<T>) -> Result<T> {
        match &self.file {
            Some(file) => outcome.at(file),
            None => outcome.within(|| "the inline patch".into()),
        }
    }

    fn objects(&self, schema: &Schema, declared: &Place) -> Result<Vec<Object>> {
        let place = |line| self.file.as_ref().map_or_else(|| declared.clone(), |file| file.on(line));
        self.blame(Object::read_all(&self.text, schema, place))
    }
}

/// An entry of `patches`, of either sort. Returns whether it was a strategic merge.
pub(crate) fn apply(objects: &mut Objects, patch: &Patch, folder: &Folder<'_>, declared: &Place) -> Result<bool> {
    let text = Text::of(patch, folder)?;
    if text.is_list() {
        let operations = text.blame(JsonPatch::parse(&text.text))?;
        let Some(target) = &patch.target else {
            return if operations.is_empty() { Ok(false) } else { refuse!("a JSON patch needs a target") };
        };
        for slot in if operations.is_empty() { Vec::new() } else { Selector::new(target)?.select(objects) } {
            objects.edit(slot, |object| object.remember_id().and_then(|()| apply_json(object, &operations)))?;
        }
        return Ok(false);
    }
    match (&patch.target, &mut text.objects(&objects.schema, declared)?[..]) {
        (_, []) => {}
        (Some(target), [one]) => {
            let slots = Selector::new(target)?.select(objects);
            merge_into_all(objects, &slots, one, &patch.options)?;
        }
        (Some(_), _) => refuse!("a patch with a target can hold only one document"),
        (None, several) => {
            for one in several {
                let slot = named_by(objects, one)?;
                merge_into(objects, slot, &one.node, &patch.options).at(&one.place)?;
            }
        }
    }
    Ok(true)
}

/// `patchesStrategicMerge`: each entry is a patch or the path of one.
pub(crate) fn apply_merges<'a>(
    objects: &mut Objects,
    entries: impl Iterator<Item = (&'a str, Place)>,
    folder: &Folder<'_>,
) -> Result<()> {
    let mut patches = Vec::new();
    for (entry, declared) in entries {
        let text = if is_inline(entry) {
            Text { text: entry.into(), file: None }
        } else {
            Text::load(entry, folder).at(&declared)?
        };
        patches.extend(text.objects(&objects.schema, &declared).at(&declared)?);
    }
    if patches.is_empty() {
        refuse!("these strategic-merge patches are all empty");
    }
    patches.iter_mut().try_for_each(|patch| {
        let slot = named_by(objects, patch)?;
        merge_into_all(objects, &[slot], patch, &PatchOptions::default())
    })
}

/// Whether an entry that may be YAML or a path is YAML.
pub(crate) fn is_inline(entry: &str) -> bool {
    entry.contains(": ") || entry.contains(":\n") || entry.starts_with('{') || entry.trim().is_empty()
}

/// An entry of `patchesJson6902`. Unlike `patches`, it does not remember the name that it changes.
pub(crate) fn apply_json6902(objects: &mut Objects, patch: &Patch, folder: &Folder<'_>) -> Result<()> {
    let target = patch
        .target
        .as_ref()
        .filter(|target| !target.name.is_empty())
        .ok_or("this patch needs a target with a name")?;
    let text = Text::of(patch, folder)?;
    let operations = text.blame(JsonPatch::parse(&text.text))?;
    if operations.is_empty() {
        refuse!("this JSON patch is empty");
    }
    let slots = Selector::new(target)?.select(objects);
    slots.into_iter().try_for_each(|slot| objects.edit(slot, |object| apply_json(object, &operations)))
}

/// The build's own annotations outlast a JSON patch.
fn apply_json(object: &mut Object, patch: &JsonPatch) -> Result<()> {
    let mut notes = object.pairs("annotations");
    notes.retain(|key, _| key.starts_with(note::PREFIX));
    patch.apply(&mut object.node)?;
    let mut annotations = object.pairs("annotations");
    annotations.append(&mut notes);
    object.set_pairs("annotations", annotations)
}

fn named_by(objects: &mut Objects, patch: &Object) -> Result<Slot> {
    let missing = || {
        format!("this patch is for {} of {}, which is not among the resources", patch.id, patch.id.gvk.api_version())
    };
    objects.known_as(&patch.id).and_then(|found| Ok(found.ok_or_else(missing)?)).at(&patch.place)
}

/// On this route Kustomize turns the patch's labels and annotations into text, even `null`.
fn merge_into_all(objects: &mut Objects, slots: &[Slot], patch: &mut Object, options: &PatchOptions) -> Result<()> {
    for field in ["labels", "annotations"] {
        patch.set_pairs(field, patch.pairs(field)).at(&patch.place)?;
    }
    for slot in slots {
        let api_version = objects.get(*slot).map(|object| object.id.gvk.api_version()).unwrap_or_default();
        patch.node.map_mut()?.set("apiVersion", Node::string(api_version));
        merge_into(objects, *slot, &patch.node, options).at(&patch.place)?;
    }
    objects.require_unique()
}

fn merge_into(objects: &mut Objects, slot: Slot, patch: &Node, options: &PatchOptions) -> Result<()> {
    let schema = objects.schema.clone();
    objects.edit(slot, |object| {
        if options.allow_name_change || options.allow_kind_change {
            object.remember_id()?;
        }
        // Kustomize makes the replacement of a whole object, and then does not use it.
        if directive(patch)? == Directive::Replace {
            return Ok(());
        }
        let namespace = object.namespace().to_owned();
        let base = std::mem::replace(&mut object.node, Node::null());
        let Some(merged) = merge(Some(base), Some(patch), &schema)? else { return Ok(()) };
        object.node = merged;
        object.spread_to_twins();
        let id = object.id.clone();
        if !options.allow_kind_change {
            object.node.map_mut()?.set("kind", Node::string(id.gvk.kind));
        }
        if !options.allow_name_change {
            object.set_metadata("name", &id.name)?;
        }
        object.set_metadata("namespace", &namespace)
    })
}
