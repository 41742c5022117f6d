//! Moving objects into a namespace.

use crate::error::{Context, Result};
use crate::field_spec::FieldSpec;
use crate::object::{Object, note};
use crate::objects::Objects;
use crate::yaml::{Blank, Node, Tag};

/// The subjects of role bindings that move too. Those that name a moved ServiceAccount follow it in any case.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subjects {
    NamedDefault,
    ServiceAccounts,
    None,
}

pub(crate) struct Move<'a> {
    pub namespace: &'a str,
    pub specs: &'a [FieldSpec],
    /// Leaves a namespace that is already written.
    pub unset_only: bool,
    pub subjects: Subjects,
}

impl<'a> Move<'a> {
    pub fn new(namespace: &'a str, specs: &'a [FieldSpec]) -> Self {
        Self { namespace, specs, unset_only: false, subjects: Subjects::NamedDefault }
    }

    /// A chart has been told the namespace, and has put its objects where it wants them.
    pub fn apply_to_all(&self, objects: &mut Objects) -> Result<()> {
        objects.edit_all(|object| {
            if self.namespace.is_empty() || object.annotation(note::FROM_HELM) == Some("true") {
                return Ok(());
            }
            object.remember_id()?;
            self.apply(object)
        })?;
        objects.require_unique().within(|| format!("in namespace {}", self.namespace))
    }

    pub fn apply(&self, object: &mut Object) -> Result<()> {
        if !object.id.is_cluster_scoped() {
            self.set_in(object.node.map_mut()?.get_or_add("metadata", || Blank::Map.into()))?;
        }
        let is_binding = |kind: &str| matches!(kind, "RoleBinding" | "ClusterRoleBinding");
        if is_binding(&object.id.gvk.kind) {
            self.move_subjects(&mut object.node).within(|| "subjects".into())?;
        }
        let is_core = object.node.text_at("apiVersion") == "v1";
        for spec in self.specs {
            let applies = match &*spec.path {
                "metadata/namespace" => false,
                "metadata/name" => is_core,
                "subjects/namespace" => !is_binding(&spec.gvk.kind),
                _ => true,
            };
            if applies {
                spec.visit(object, Some(Blank::Scalar), &mut |field| self.set(field))?;
            }
        }
        Ok(())
    }

    fn move_subjects(&self, binding: &mut Node) -> Result<()> {
        let (key, value) = match self.subjects {
            Subjects::NamedDefault => ("name", "default"),
            Subjects::ServiceAccounts => ("kind", "ServiceAccount"),
            Subjects::None => return Ok(()),
        };
        let Some(subjects) = binding.get_mut("subjects").filter(|subjects| !subjects.is_null()) else { return Ok(()) };
        let chosen = subjects.items_mut()?.iter_mut().filter(|subject| subject.text_at(key) == value);
        chosen.into_iter().try_for_each(|subject| self.set_in(subject))
    }

    fn set_in(&self, parent: &mut Node) -> Result<()> {
        self.set(parent.map_mut()?.get_or_add("namespace", || Blank::Scalar.into()))
    }

    fn set(&self, field: &mut Node) -> Result<()> {
        if self.unset_only && !field.text().is_empty() { Ok(()) } else { field.assign(self.namespace, Tag::Text) }
    }
}
