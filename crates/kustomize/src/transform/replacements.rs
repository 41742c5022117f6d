//! `replacements`: copying one field into others.

use crate::error::{Context, Place, Result, refuse};
use crate::field_path::{FieldPath, Route};
use crate::folder::Folder;
use crate::id::{Gvk, or};
use crate::objects::Objects;
use crate::select::{Facet, Selector, Term};
use crate::settings::{FieldOptions, Replacement, ReplacementTarget, Source};
use crate::yaml::{Dialect, Located, Node, Scalar, decode, parse_first};

const DEFAULT_PATH: &str = "metadata.name";

/// An entry is one replacement, or the path of a file that has one or a list of them.
pub(crate) fn replace(
    objects: &mut Objects,
    entries: &[Located<Replacement>],
    folder: &Folder<'_>,
    file: &Place,
) -> Result<()> {
    for Located { line, value: entry } in entries {
        let place = file.on(*line);
        if entry.path.is_empty() {
            apply(objects, entry).at(&place)?;
            continue;
        }
        let (listed, file) = load(entry, folder).at(&place)?;
        listed.iter().try_for_each(|one| apply(objects, &one.value).at(&file.on(one.line)))?;
    }
    Ok(())
}

fn load(entry: &Replacement, folder: &Folder<'_>) -> Result<(Vec<Located<Replacement>>, Place)> {
    if entry.source.is_some() || entry.targets.as_ref().is_some_and(|targets| !targets.is_empty()) {
        refuse!("a replacement with a path cannot also have a source or targets");
    }
    let (text, file) = folder.read_text(&entry.path)?;
    let listed = parse_first(&text).and_then(|node| match node {
        Node::List(_) => decode(&node, Dialect::Loose),
        Node::Map(_) => Ok(vec![decode(&node, Dialect::Loose)?]),
        Node::Scalar(_) => refuse!("expected a replacement or a list of them, found {}", node.noun()),
    });
    Ok((listed.at(&file)?, file))
}

fn apply(objects: &mut Objects, replacement: &Replacement) -> Result<()> {
    let value = match (&replacement.source, &replacement.source_value) {
        (Some(source), None) => read(objects, source).within(|| "the replacement's source".into())?,
        (None, Some(text)) => Node::open(text),
        _ => refuse!("a replacement needs either source or sourceValue"),
    };
    let targets = replacement.targets.as_ref().filter(|targets| !targets.is_empty());
    targets.ok_or("a replacement needs targets")?.iter().try_for_each(|target| write(objects, &value, target))
}

fn read(objects: &mut Objects, source: &Source) -> Result<Node> {
    let kind = Gvk::new(&source.group, &source.version, &source.kind);
    let given = [(Facet::Name, &source.name), (Facet::Namespace, &source.namespace), (Facet::Kind, &source.kind)];
    let query: Vec<_> = given
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(facet, text)| vec![Term::exact(*facet, text)])
        .collect();
    let found = objects.find(&query, |object| {
        let past = object.history.ids.iter().map(|id| (id, id.scope.as_str()));
        past.chain([(&object.id, or(object.namespace(), "default"))]).any(|(id, namespace)| {
            or(&source.name, &id.name) == id.name
                && or(&source.namespace, namespace) == namespace
                && kind.selects(&id.gvk)
        })
    });
    let missing = || format!("no {} is named {}", or(&source.kind, "object"), or(&source.name, "anything"));
    let object = objects.at_most_one(&found)?.and_then(|slot| objects.get(slot)).ok_or_else(missing)?;
    let path = or(&source.field_path, DEFAULT_PATH);
    let field = object.blame(FieldPath::parse(path)?.read(&object.node))?.filter(|field| !field.is_empty());
    let Some(field) = field else { refuse!("{} ({}) has nothing at {path}", object.id, object.place) };
    let FieldOptions { delimiter, index, .. } = &source.options;
    match field {
        _ if delimiter.is_empty() => Ok(field.without_twins()),
        Node::Scalar(scalar) => {
            match usize::try_from(*index).ok().and_then(|index| scalar.text.split(delimiter).nth(index)) {
                Some(part) => Ok(Node::Scalar(Scalar { text: part.into(), ..scalar.clone() })),
                None => refuse!("{path} has no part {index} between delimiters"),
            }
        }
        _ => refuse!("a delimiter cannot split {}", field.noun()),
    }
}

fn write(objects: &mut Objects, value: &Node, target: &ReplacementTarget) -> Result<()> {
    let select = Selector::new(target.select.as_ref().ok_or("a replacement's target needs select")?)?;
    let rejects = target.reject.iter().map(Selector::new).collect::<Result<Vec<_>>>()?;
    let slots = objects.find(&select.query(), |object| {
        select.matches_any_id(object)
            && select.matches_pairs(object)
            && !rejects.iter().any(|reject| reject.rejects(object))
    });
    let default = [DEFAULT_PATH.to_owned()];
    let create = target.options.create.then(|| value.blank());
    for text in if slots.is_empty() {
        &[]
    } else if target.field_paths.is_empty() {
        &default
    } else {
        &target.field_paths[..]
    } {
        let path = FieldPath::parse(text)?;
        for slot in &slots {
            objects.edit(*slot, |object| {
                let written =
                    path.write(&mut object.node, create, &mut |field, route| set(field, value, &target.options, route));
                object.spread_to_twins();
                match written.within(|| format!("field {text}"))? {
                    0 if create.is_some() => refuse!("the field {text} cannot be made"),
                    0 => refuse!("there is no field {text}; options.create would make it"),
                    _ if matches!(value, Node::Scalar(_)) => Ok(()),
                    _ => object.node.check_growth(),
                }
            })?;
        }
    }
    Ok(())
}

/// A scalar takes the text and keeps its own type. Inside a string, Kustomize disregards the delimiter.
fn set(field: &mut Node, value: &Node, options: &FieldOptions, route: Route) -> Result<()> {
    let delimiter = if route == Route::Embedded { "" } else { &options.delimiter };
    match field {
        Node::Scalar(scalar) if delimiter.is_empty() => {
            (scalar.text, scalar.twin) = (value.spelling().into(), scalar.twin.written())
        }
        Node::Scalar(scalar) => {
            let mut parts: Vec<&str> = scalar.text.split(delimiter).collect();
            match usize::try_from(options.index).map(|index| parts.get_mut(index)) {
                Ok(Some(part)) => *part = value.text(),
                Ok(None) => parts.push(value.text()),
                Err(_) => parts.insert(0, value.text()),
            }
            (scalar.text, scalar.twin) = (parts.join(delimiter).into(), scalar.twin.written());
            field.check_growth()?;
        }
        _ if delimiter.is_empty() => *field = value.clone(),
        _ => refuse!("a delimiter cannot split {}", field.noun()),
    }
    Ok(())
}
