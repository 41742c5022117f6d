//! Changes to the top kustomization before it is built, with the meaning that `kustomize edit` gives them.

use std::collections::BTreeMap;

use globset::Glob;
use tiphys_snapshot::path;

use crate::address::GitAddress;
use crate::error::{Result, refuse};
use crate::folder::Folder;
use crate::settings::{Image, Kustomization, Labels, Pairs, Patch, Replicas};
use crate::transform::images::split;
use crate::yaml::Located;

/// An empty field changes nothing.
#[derive(Clone, Debug, Default)]
pub struct Edits {
    pub name_prefix: String,
    pub name_suffix: String,
    pub namespace: String,
    /// `name:tag`, `name@digest` or `name=newName:tag`, where `*` keeps what the kustomization has.
    pub images: Vec<String>,
    pub replicas: Vec<(String, i64)>,
    pub labels: BTreeMap<String, String>,
    pub label_reach: LabelReach,
    pub label_conflicts: Conflicts,
    pub annotations: BTreeMap<String, String>,
    pub annotation_conflicts: Conflicts,
    /// Applied after the kustomization's own.
    pub patches: Vec<Patch>,
    pub components: Vec<String>,
    pub ignore_missing_components: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LabelReach {
    /// Objects, pod templates and selectors.
    #[default]
    Selectors,
    Templates,
    Objects,
}

/// What happens to a key that the kustomization sets too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Conflicts {
    #[default]
    Refuse,
    Overwrite,
}

impl Edits {
    /// Returns whether anything changed.
    pub(crate) fn apply(&self, settings: &mut Kustomization, folder: &Folder<'_>) -> Result<bool> {
        let texts = [&self.name_prefix, &self.name_suffix, &self.namespace];
        for (own, new) in
            [&mut settings.name_prefix, &mut settings.name_suffix, &mut settings.namespace].into_iter().zip(texts)
        {
            if !new.is_empty() {
                *own = new.clone().into();
            }
        }
        if !self.images.is_empty() {
            let old = by_name(std::mem::take(&mut settings.images), |image| &image.name);
            let new =
                self.images.iter().map(|text| image(text, &old).map(Located::from)).collect::<Result<Vec<_>>>()?;
            settings.images = by_name(old.into_values().chain(new), |image| &image.name).into_values().collect();
        }
        if !self.replicas.is_empty() {
            let new = self.replicas.iter().map(|(name, count)| Replicas { name: name.clone(), count: *count }.into());
            let old = std::mem::take(&mut settings.replicas).into_iter().rev();
            settings.replicas = by_name(old.chain(new), |replicas| &replicas.name).into_values().collect();
        }
        if !self.labels.is_empty() {
            add_pairs(self.label_list(settings), &self.labels, self.label_conflicts, "forceCommonLabels")?;
        }
        add_pairs(
            &mut settings.common_annotations.value,
            &self.annotations,
            self.annotation_conflicts,
            "forceCommonAnnotations",
        )?;
        settings.patches.extend(self.patches.iter().cloned().map(Located::from));
        let exists = |component: &&String| matches!(folder.snapshot.kind(&folder.path(component)), Ok(Some(_)));
        for pattern in self.components.iter().filter(|component| !self.ignore_missing_components || exists(component)) {
            for component in expand(pattern, folder)? {
                if !settings.components.iter().any(|own| own.value == component) {
                    settings.components.push(component.into());
                }
            }
        }
        let lists =
            [self.images.len(), self.replicas.len(), self.labels.len(), self.annotations.len(), self.patches.len()];
        Ok(texts.iter().any(|text| !text.is_empty()) || lists.iter().sum::<usize>() + settings.components.len() > 0)
    }

    fn label_list<'a>(&self, settings: &'a mut Kustomization) -> &'a mut Pairs {
        if self.label_reach == LabelReach::Selectors {
            return &mut settings.common_labels.value;
        }
        let include_templates = self.label_reach == LabelReach::Templates;
        let is_alike =
            |own: &Located<Labels>| !own.value.include_selectors && own.value.include_templates == include_templates;
        let at = settings.labels.iter().position(is_alike).unwrap_or_else(|| {
            settings.labels.push(Labels { include_templates, ..Labels::default() }.into());
            settings.labels.len() - 1
        });
        &mut settings.labels[at].value.pairs
    }
}

/// The paths that match a pattern such as `../components/*`, or else the entry itself.
fn expand(entry: &str, folder: &Folder<'_>) -> Result<Vec<String>> {
    if !entry.contains(['*', '?', '[']) || GitAddress::parse(entry).is_some() {
        return Ok(vec![entry.into()]);
    }
    let mut found = vec![String::new()];
    for segment in entry.split('/').filter(|segment| !segment.is_empty()) {
        let pattern = Glob::new(segment).map_err(|error| error.to_string())?.compile_matcher();
        let matches_in = |parent: &String| match segment {
            "." | ".." => vec![path::join(parent, segment)],
            _ => {
                let children = folder.snapshot.list(&folder.path(parent)).unwrap_or_default().into_iter();
                children
                    .filter(|child| pattern.is_match(&child.name))
                    .map(|child| path::join(parent, &child.name))
                    .collect()
            }
        };
        found = found.iter().flat_map(matches_in).collect();
    }
    Ok(if found.is_empty() { vec![entry.into()] } else { found })
}

/// An edit leaves one entry for each name, the last, and sorts them.
fn by_name<T>(entries: impl IntoIterator<Item = Located<T>>, name: fn(&T) -> &String) -> BTreeMap<String, Located<T>> {
    entries.into_iter().map(|entry| (name(&entry.value).clone(), entry)).collect()
}

fn image(text: &str, old: &BTreeMap<String, Located<Image>>) -> Result<Image> {
    let (key, value) = text.split_once('=').unwrap_or(("", text));
    let (name, tag, digest) = split(value);
    if name == text {
        refuse!("the image {text} must have the form name:tag, name@digest or name=newName");
    }
    let (name, new_name) = if key.is_empty() { (name, "") } else { (key, name) };
    let old = old.get(name).map(|old| old.value.clone()).unwrap_or_default();
    let or_kept = |new: &str, old: String| if new == "*" { old } else { new.into() };
    Ok(Image {
        name: name.into(),
        new_name: or_kept(new_name, old.new_name),
        new_tag: or_kept(tag, old.new_tag),
        digest: or_kept(digest, old.digest),
        tag_suffix: String::new(),
    })
}

fn add_pairs(own: &mut Pairs, new: &Pairs, conflicts: Conflicts, switch: &str) -> Result<()> {
    for (key, value) in new {
        let value = value.strip_prefix('"').and_then(|value| value.strip_suffix('"')).unwrap_or(value);
        if own.insert(key.clone(), value.into()).is_some() && conflicts == Conflicts::Refuse {
            refuse!("the kustomization already sets {key}; set {switch} to override it");
        }
    }
    Ok(())
}
