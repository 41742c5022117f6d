//! Writing to the fields that specs name: prefixes, suffixes, labels, annotations and replicas.

use crate::error::{Result, refuse};
use crate::field_spec::FieldSpec;
use crate::id::Gvk;
use crate::objects::Objects;
use crate::select::{Facet, Term};
use crate::settings::{Pairs, Replicas};
use crate::yaml::{Blank, Node, Scalar, Tag, Twin};

#[derive(Clone, Copy)]
pub(crate) enum Side {
    Prefix,
    Suffix,
}

/// Other objects find these by a name that follows a rule.
fn keeps_its_name(gvk: &Gvk) -> bool {
    matches!(
        (&*gvk.group, &*gvk.kind),
        (_, "CustomResourceDefinition" | "Namespace") | ("apiregistration.k8s.io", "APIService")
    )
}

pub(crate) fn add_affix(objects: &mut Objects, side: Side, affix: &str, specs: &[FieldSpec]) -> Result<()> {
    objects.edit_all(|object| {
        let first_kind = object.first_id().gvk.clone();
        for spec in specs.iter().filter(|spec| spec.gvk.selects(&first_kind) && !keeps_its_name(&first_kind)) {
            if &*spec.path == "metadata/name" && !affix.is_empty() {
                object.remember_id()?;
                match side {
                    Side::Prefix => object.history.prefixes.push(affix.into()),
                    Side::Suffix => object.history.suffixes.push(affix.into()),
                }
            }
            spec.visit(object, Some(Blank::Scalar), &mut |field| {
                let parts = match side {
                    Side::Prefix => [affix, field.spelling()],
                    Side::Suffix => [field.spelling(), affix],
                };
                field.assign(parts.concat(), Tag::Open)
            })?;
        }
        Ok(())
    })
}

/// Adds labels or annotations.
pub(crate) fn add_pairs(objects: &mut Objects, pairs: &Pairs, specs: &[FieldSpec]) -> Result<()> {
    if pairs.is_empty() {
        return Ok(());
    }
    let pairs: Vec<_> = pairs.iter().map(|(key, value)| (key, Scalar::written(value))).collect();
    objects.edit_all(|object| {
        let twin = Twin { set: object.twin_set % u8::MAX + 1, is_written: false };
        let mut overwrote = false;
        let mut add = |field: &mut Node| {
            for (key, value) in if field.is_null() { &[] } else { &pairs[..] } {
                match field.get_mut(key) {
                    Some(old @ Node::Scalar(_)) => {
                        overwrote = true;
                        old.assign(value.text.clone(), Tag::Text)?;
                    }
                    _ => field.map_mut()?.set(key, Node::Scalar(Scalar { twin, ..value.clone() })),
                }
            }
            Ok(())
        };
        specs.iter().try_for_each(|spec| spec.visit(object, Some(Blank::Map), &mut add))?;
        if overwrote {
            object.spread_to_twins();
        }
        object.twin_set = twin.set;
        Ok(())
    })
}

pub(crate) fn set_replicas(objects: &mut Objects, replicas: &Replicas, specs: &[FieldSpec]) -> Result<()> {
    let mut found = false;
    for spec in specs {
        let query = [vec![Term::exact(Facet::Name, &replicas.name)]];
        for slot in
            objects.find(&query, |object| object.ids().any(|id| id.name == replicas.name && spec.gvk.selects(&id.gvk)))
        {
            found = true;
            let mut set = |field: &mut Node| field.assign(replicas.count.to_string(), Tag::Int);
            objects.edit(slot, |object| spec.visit(object, Some(Blank::Scalar), &mut set))?;
        }
    }
    if !found {
        let kinds: Vec<&str> = specs.iter().map(|spec| spec.gvk.kind.as_str()).collect();
        refuse!("replicas: nothing named {} is one of {}", replicas.name, kinds.join(", "));
    }
    Ok(())
}
