//! ConfigMaps and Secrets from literals and files, and how a generated object joins the others.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use smol_str::SmolStr;

use crate::error::{Context, Place, Result, refuse};
use crate::folder::Folder;
use crate::id::or;
use crate::object::{Object, note};
use crate::objects::Objects;
use crate::provenance::ORIGIN;
use crate::schema::Schema;
use crate::settings::{Generator, GeneratorOptions, Pairs};
use crate::yaml::{Node, Scalar, Tag};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Product {
    ConfigMap,
    Secret,
}

/// `shared` is the kustomization's `generatorOptions`, which the generator's own add to.
pub(crate) fn generate(
    product: Product,
    generator: &Generator,
    shared: &GeneratorOptions,
    folder: &Folder<'_>,
    place: Place,
) -> Result<Object> {
    if generator.name.is_empty() {
        refuse!("a generator needs a name");
    }
    let (mut data, mut binary) = (Vec::new(), Vec::new());
    for (key, bytes) in gather(generator, folder)? {
        match (product, std::str::from_utf8(&bytes)) {
            (Product::ConfigMap, Ok(text)) => data.push((key, Node::string(text))),
            (Product::ConfigMap, Err(_)) => binary.push((key, wrapped_base64(&bytes))),
            (Product::Secret, _) => data.push((key, wrapped_base64(&bytes))),
        }
    }
    let own = &generator.options;
    let is_secret = product == Product::Secret;
    let fields = [
        ("apiVersion", Some(Node::string("v1"))),
        ("kind", Some(Node::string(if is_secret { "Secret" } else { "ConfigMap" }))),
        ("type", is_secret.then(|| Node::string(or(generator.secret_type.as_deref().unwrap_or_default(), "Opaque")))),
        ("data", (is_secret || !data.is_empty()).then(|| data.into_iter().collect())),
        ("binaryData", (!binary.is_empty()).then(|| binary.into_iter().collect())),
        ("immutable", (own.immutable || shared.immutable).then(|| Node::Scalar(Scalar::new("true", Tag::Bool)))),
    ];
    let schema = Schema::default();
    let mut object =
        Object::new(fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect(), place, &schema);
    object.set_metadata("name", &generator.name)?;
    object.set_metadata("namespace", &generator.namespace)?;
    let both = |shared: &Pairs, own: &Pairs| {
        shared.iter().chain(own).map(|(key, value)| (key.into(), Node::string(value))).collect()
    };
    object.set_pairs("labels", both(&shared.labels, &own.labels))?;
    object.set_pairs("annotations", both(&shared.annotations, &own.annotations))?;
    object.annotate(note::GENERATED, &generator.behavior)?;
    if !own.disable_name_suffix_hash && !shared.disable_name_suffix_hash {
        object.annotate(note::NEEDS_HASH, "enabled")?;
    }
    object.refresh(&schema);
    Ok(object)
}

fn gather(generator: &Generator, folder: &Folder<'_>) -> Result<BTreeMap<SmolStr, Bytes>> {
    let mut data = BTreeMap::new();
    let mut add = |key: &str, value: Bytes| -> Result<()> {
        match data.insert(key.into(), value) {
            Some(_) => refuse!("generator {} has the key {key} twice", generator.name),
            None => Ok(()),
        }
    };
    for path in &generator.envs {
        let (text, file) = folder.read_text(path)?;
        for (line, key, value) in env_lines(&text) {
            add(key, Bytes::copy_from_slice(value.as_bytes())).at(&file.on(line))?;
        }
    }
    for (number, literal) in generator.literals.iter().enumerate() {
        let Some((key, value)) = literal.split_once('=').filter(|(key, _)| !key.is_empty()) else {
            refuse!("literal {} of generator {} must have the form key=value", number + 1, generator.name);
        };
        let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        add(key, Bytes::copy_from_slice(unquoted.unwrap_or(value).as_bytes()))?;
    }
    for source in &generator.files {
        let (key, path) = source.split_once('=').unwrap_or((tiphys_snapshot::path::name(source), source));
        if key.is_empty() || path.is_empty() || path.contains('=') {
            refuse!("the file {source} must have the form path or key=path");
        }
        add(key, folder.read(path)?.0)?;
    }
    Ok(data)
}

/// The line, key and value of each assignment. Values are taken as they stand, quotes and all.
fn env_lines(text: &str) -> impl Iterator<Item = (u32, &str, &str)> {
    (1..).zip(text.trim_start_matches('\u{feff}').split('\n')).filter_map(|(number, line)| {
        let line = line.strip_suffix('\r').unwrap_or(line).trim_start();
        let (key, value) = line.split_once('=').unwrap_or((line, ""));
        (!key.is_empty() && !key.starts_with('#')).then_some((number, key, value))
    })
}

/// Long values are broken into lines, and the breaks count towards the hash.
fn wrapped_base64(bytes: &[u8]) -> Node {
    const WIDTH: usize = 70;
    let encoded = BASE64_STANDARD.encode(bytes);
    if encoded.len() < WIDTH {
        return Node::string(encoded);
    }
    let lines = (0..encoded.len()).step_by(WIDTH).map(|start| &encoded[start..encoded.len().min(start + WIDTH)]);
    Node::string(lines.flat_map(|line| [line, "\n"]).collect::<String>())
}

/// Adds a generated object, or merges it into or replaces the one of its name, as its `behavior` says.
pub(crate) fn absorb(objects: &mut Objects, mut new: Object) -> Result<()> {
    let behavior = new.annotation(note::GENERATED).unwrap_or_default().to_owned();
    let slot = match (objects.known_as(&new.id)?, behavior.as_str()) {
        (Some(slot), "merge" | "replace") => slot,
        (None, "merge" | "replace") => refuse!("there is no {} to {behavior}", new.id),
        (Some(_), _) => refuse!("{} exists already; a generator can change it with behavior: merge or replace", new.id),
        (None, _) => return objects.push(new),
    };
    objects.edit(slot, |old| {
        let mut labels = old.pairs("labels");
        labels.append(&mut new.pairs("labels"));
        let mut annotations = old.pairs("annotations");
        if new.annotation(note::NEEDS_HASH).is_none() {
            annotations.remove(note::NEEDS_HASH);
        }
        let keeps_old =
            |key: &str| note::is_internal(key) || key == ORIGIN && behavior == "merge" && old.annotation(key).is_some();
        annotations.extend(new.pairs("annotations").into_iter().filter(|(key, _)| !keeps_old(key)));
        new.set_pairs("labels", labels)?;
        new.set_pairs("annotations", annotations)?;
        new.set_metadata("name", &old.id.name)?;
        new.set_metadata("namespace", old.namespace())?;
        for field in ["data", "binaryData"].into_iter().filter(|_| behavior == "merge") {
            let entries = [&old.node, &new.node].into_iter().flat_map(|node| node.get(field)).flat_map(Node::entries);
            let data: BTreeMap<_, _> =
                entries.map(|(key, value)| (key.text.clone(), Node::string(value.text()))).collect();
            if data.is_empty() {
                new.node.map_mut()?.remove(field);
            } else {
                new.node.map_mut()?.set(field, data.into_iter().collect());
            }
        }
        (old.node, old.place) = (new.node, new.place);
        Ok(())
    })
}
