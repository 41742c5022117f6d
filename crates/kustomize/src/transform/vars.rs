//! `vars`: `$(NAME)` in certain fields, filled in once all names are final.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::error::{Context, Place, Result, refuse};
use crate::field_path::FieldPath;
use crate::field_spec::FieldSpec;
use crate::id::{Gvk, or};
use crate::objects::Objects;
use crate::select::{Facet, Term};
use crate::settings::Var;
use crate::yaml::{Node, Scalar, Style, Tag};

/// The path of each var's field, and where it was declared.
#[derive(Clone, Default)]
pub(crate) struct Vars(BTreeMap<String, (String, Place)>);

impl Vars {
    /// Ties the var to its object, which may be renamed later.
    pub fn declare(&mut self, objects: &mut Objects, var: &Var, place: Place) -> Result<()> {
        let wanted = &var.objref;
        let gvk = match wanted.api_version.split_once('/') {
            Some((group, version)) => Gvk::new(group, version, &wanted.kind),
            None => Gvk::new(&wanted.group, or(&wanted.api_version, &wanted.version), &wanted.kind),
        };
        let found = objects.find(&[vec![Term::exact(Facet::Name, &wanted.name)]], |object| {
            object
                .ids()
                .any(|id| id.gvk == gvk && id.name == wanted.name && or(&wanted.namespace, &id.scope) == id.scope)
        });
        if let Some(slot) = objects.at_most_one(&found).within(|| format!("var {}", var.name))? {
            objects.edit(slot, |object| {
                object.vars.push(var.name.clone());
                Ok(())
            })?;
        }
        self.add(&var.name, (or(&var.fieldref.field_path, "metadata.name").into(), place))
    }

    pub fn merge(&mut self, other: &Self) -> Result<()> {
        other.0.iter().try_for_each(|(name, var)| self.add(name, var.clone()))
    }

    fn add(&mut self, name: &str, var: (String, Place)) -> Result<()> {
        match self.0.insert(name.into(), var) {
            Some((_, first)) => refuse!("var {name} is already declared at {first}"),
            None => Ok(()),
        }
    }

    pub fn fill_in(&self, objects: &mut Objects, specs: &[FieldSpec]) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let owners: FxHashMap<_, _> =
            objects.iter().flat_map(|(_, object)| object.vars.iter().map(move |name| (name, object))).collect();
        let mut values = Values::default();
        for (name, (path, place)) in &self.0 {
            let read = || {
                let owner = owners.get(name).ok_or("its objref matches none of the resources")?;
                let field = FieldPath::parse_with_subscripts(path)?.read(&owner.node)?;
                Ok(field.ok_or_else(|| format!("{} has nothing at {path}", owner.id))?)
            };
            let field: Result<&Node> = read();
            // A mapping or a list is never filled in.
            if let Node::Scalar(scalar) = field.within(|| format!("var {name}")).at(place)? {
                values.0.insert(name, typed(scalar));
            }
        }
        let mut fill = |field: &mut Node| values.fill_field(field);
        objects.edit_all(|object| {
            specs.iter().try_for_each(|spec| spec.visit(object, None, &mut fill))?;
            object.spread_to_twins();
            Ok(())
        })
    }
}

fn typed(scalar: &Scalar) -> Scalar {
    let text = scalar.text.as_str();
    let respelled = match scalar.tag {
        Tag::Int => text.parse::<i64>().ok().map(|integer| integer.to_string()),
        Tag::Float => text.parse::<f64>().ok().map(|float| float.to_string()),
        Tag::Bool => Some(text.to_lowercase()),
        _ => None,
    };
    respelled.map_or_else(|| Scalar::new(text, Tag::Text), |text| Scalar::new(text, scalar.tag))
}

#[derive(Default)]
struct Values<'a>(FxHashMap<&'a str, Scalar>);

impl Values<'_> {
    fn fill_field(&self, field: &mut Node) -> Result<()> {
        match field {
            Node::Scalar(_) => self.fill_scalar(field),
            Node::Map(_) => field.map_mut()?.entries.iter_mut().for_each(|(_, value)| self.fill_scalar(value)),
            Node::List(list) if list.items.iter().all(|item| matches!(item, Node::Scalar(item) if item.is_text())) => {
                field.items_mut()?.iter_mut().for_each(|item| self.fill_scalar(item));
            }
            Node::List(_) => refuse!("with vars, every item here must be text; put numbers in quotes"),
        }
        Ok(())
    }

    /// A field that is nothing but one var takes that var's type.
    fn fill_scalar(&self, node: &mut Node) {
        let Node::Scalar(scalar) = node else { return };
        if !scalar.is_text() {
            return;
        }
        (scalar.tag, scalar.style) = (Tag::Text, Style::Plain);
        if scalar.text.contains('$') {
            let whole = scalar.text.strip_prefix("$(").and_then(|rest| self.0.get(rest.strip_suffix(')')?));
            let filled = whole.cloned().unwrap_or_else(|| Scalar::new(self.expand(&scalar.text), Tag::Text));
            *scalar = Scalar { twin: scalar.twin.written(), ..filled };
        }
    }

    /// `$$` is one dollar sign, and an unknown name stays as it is.
    fn expand(&self, text: &str) -> String {
        let (mut out, mut rest) = (String::new(), text);
        let mut can_close = true;
        while let Some((before, after)) = rest.split_once('$') {
            out.push_str(before);
            let named = after.strip_prefix('(').filter(|_| can_close).map(|inside| inside.split_once(')'));
            can_close &= named != Some(None);
            rest = match named.flatten() {
                Some((name, after)) => {
                    out += &self.0.get(name).map_or_else(|| format!("$({name})"), |value| value.text.to_string());
                    after
                }
                None => {
                    out.push('$');
                    after.strip_prefix('$').unwrap_or(after)
                }
            };
        }
        out + rest
    }
}
