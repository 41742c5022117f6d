//! `images`: new names, tags and digests. Each object is searched once, however many entries there are.

use regex::Regex;
use rustc_hash::FxHashMap;

use crate::error::{Context, Result, refuse};
use crate::field_spec::FieldSpec;
use crate::id::or;
use crate::object::Object;
use crate::objects::Objects;
use crate::select::{go_regex, is_dotted_literal};
use crate::settings::Image;
use crate::yaml::{Node, Tag};

const TAG_AND_DIGEST: &str = "(:[a-zA-Z0-9_.{}-]*)?(@sha256:[a-zA-Z0-9_.{}-]*)?$";

/// An entry's `name` is a regular expression, in which a dot matches any character.
#[derive(Default)]
struct Rules<'a> {
    /// Entries whose only special characters are dots.
    by_name: FxHashMap<&'a [u8], Vec<usize>>,
    /// For each length of name, the places at which some entry has its dots.
    dots: FxHashMap<usize, Vec<Vec<usize>>>,
    patterns: Vec<(usize, Regex)>,
}

impl<'a> Rules<'a> {
    fn new(images: &[&'a Image]) -> Result<Self> {
        let mut rules = Self::default();
        for (number, Image { name, .. }) in images.iter().enumerate() {
            if !is_dotted_literal(name) {
                rules.patterns.push((number, go_regex(&format!("^{name}{TAG_AND_DIGEST}"), name)?));
                continue;
            }
            rules.by_name.entry(name.as_bytes()).or_default().push(number);
            let dots: Vec<usize> = name.match_indices('.').map(|(at, _)| at).collect();
            let known = rules.dots.entry(name.len()).or_default();
            if !known.contains(&dots) {
                known.push(dots);
            }
        }
        Ok(rules)
    }

    /// The entries that match an image, by number.
    fn matching(&self, image: &str) -> Vec<usize> {
        let untagged = without(image, "@sha256:");
        let mut found = Vec::new();
        for name in [image, without(image, ":"), untagged, without(untagged, ":")] {
            for dots in self.dots.get(&name.len()).into_iter().flatten() {
                let mut dotted = name.as_bytes().to_vec();
                dots.iter().for_each(|at| dotted[*at] = b'.');
                found.extend(self.by_name.get(&dotted[..]).into_iter().flatten());
            }
        }
        found.extend(self.patterns.iter().filter(|(_, regex)| regex.is_match(image)).map(|(number, _)| number));
        found
    }
}

/// `image` without a last part that starts with `mark` and could be a tag.
fn without<'a>(image: &'a str, mark: &str) -> &'a str {
    let is_tag = |tag: &str| tag.chars().all(|c| c.is_ascii_alphanumeric() || "_.{}-".contains(c));
    image.rsplit_once(mark).filter(|(_, tag)| is_tag(tag)).map_or(image, |(name, _)| name)
}

pub(crate) fn set_images(objects: &mut Objects, images: &[&Image], specs: &[FieldSpec]) -> Result<()> {
    if images.is_empty() {
        return Ok(());
    }
    let rules = Rules::new(images)?;
    objects.edit_all(|object| {
        // What one entry writes, a later one may match.
        let mut next = 0;
        while next < images.len() && object.id.gvk.kind != "CustomResourceDefinition" {
            let mut matches = Vec::new();
            visit_images(object, specs, &mut |field| {
                matches.extend(rules.matching(field.spelling()));
                if matches!(field, Node::Scalar(_)) { Ok(()) } else { refuse!("expected text, found {}", field.noun()) }
            })?;
            let Some(number) = matches.into_iter().filter(|number| *number >= next).min() else { break };
            visit_images(object, specs, &mut |field| match rules.matching(field.spelling()).contains(&number) {
                true => field.assign(rewritten(field.spelling(), images[number]), Tag::Text),
                false => Ok(()),
            })?;
            next = number + 1;
        }
        Ok(())
    })
}

/// A field that is both in a list of containers and in a spec is visited twice, and so gets a `tagSuffix` twice.
fn visit_images(
    object: &mut Object,
    specs: &[FieldSpec],
    visitor: &mut dyn FnMut(&mut Node) -> Result<()>,
) -> Result<()> {
    visit_containers(&mut object.node, visitor).within(|| "a container's image".into())?;
    specs.iter().try_for_each(|spec| spec.visit(object, None, visitor))
}

fn is_containers(key: &str) -> bool {
    matches!(key, "containers" | "initContainers")
}

fn has_containers(node: &Node) -> bool {
    node.entries().iter().any(|(key, value)| is_containers(&key.text) || has_containers(value))
        || node.items().iter().any(has_containers)
}

fn visit_containers(node: &mut Node, visitor: &mut dyn FnMut(&mut Node) -> Result<()>) -> Result<()> {
    // Looking first leaves branches without containers shared.
    if !has_containers(node) {
        return Ok(());
    }
    if let Node::List(_) = node {
        return node.items_mut()?.iter_mut().try_for_each(|item| visit_containers(item, visitor));
    }
    for (key, value) in &mut node.map_mut()?.entries {
        visit_containers(value, visitor)?;
        if is_containers(&key.text) && matches!(value, Node::List(_)) {
            for container in value.items_mut()?.iter_mut().filter(|container| !container.is_null()) {
                container.map_mut()?;
                container.get_mut("image").map_or(Ok(()), &mut *visitor)?;
            }
        }
    }
    Ok(())
}

/// An image's name, tag and digest. A colon before the first slash belongs to the registry's port.
pub(crate) fn split(image: &str) -> (&str, &str, &str) {
    let path = image.find('/').unwrap_or(0);
    let cut = |text: &str, mark: char| text[path..].find(mark).map(|at| path + at);
    let (rest, digest) = cut(image, '@').map_or((image, ""), |at| (&image[..at], &image[at + 1..]));
    cut(rest, ':').map_or((rest, "", digest), |at| (&rest[..at], &rest[at + 1..], digest))
}

fn rewritten(image: &str, rule: &Image) -> String {
    let (name, tag, digest) = split(image);
    let (tag, digest) = match (rule.new_tag.as_str(), rule.digest.as_str()) {
        ("", "") if rule.tag_suffix.is_empty() => (tag.to_owned(), digest),
        ("", "") => (format!("{tag}{}", rule.tag_suffix), ""),
        (tag, digest) => (tag.to_owned(), digest),
    };
    let marked = |mark: &str, part: &str| if part.is_empty() { String::new() } else { format!("{mark}{part}") };
    format!("{}{}{}", or(&rule.new_name, name), marked(":", &tag), marked("@", digest))
}
