//! Making the fields that name another object follow that object's new name.

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use crate::config::Config;
use crate::error::{Place, Result, refuse};
use crate::field_spec::FieldSpec;
use crate::id::{CLUSTER, Gvk, Id, or};
use crate::object::{History, Object};
use crate::objects::Objects;
use crate::select::{Facet, Index, Term};
use crate::yaml::{Node, Tag};

/// An object that has had another id.
struct Renamed {
    id: Id,
    /// As written.
    namespace: SmolStr,
    history: History,
    place: Place,
}

#[derive(Default)]
struct Directory {
    renamed: Vec<Renamed>,
    past_names: FxHashSet<SmolStr>,
    index: Index,
    /// The namespace that an object started in, with each way of saying where it is now.
    moves: FxHashSet<(SmolStr, Home)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Home {
    Anywhere,
    /// The namespace in effect.
    Scope(SmolStr),
    /// A role binding's subjects reach only objects that spell out their namespace.
    Written(SmolStr),
}

/// The object whose fields are being brought up to date.
struct Referrer {
    id: Id,
    history: History,
    /// Where the objects that it can refer to are.
    reach: Vec<Home>,
    role: Option<Gvk>,
}

/// One field's question.
struct Reference<'a> {
    from: &'a Referrer,
    kind: &'a Gvk,
    /// The kind that `roleRef` adds.
    role: Option<&'a Gvk>,
    name: &'a str,
    namespace: Option<&'a str>,
}

pub(crate) fn follow_renames(objects: &mut Objects, config: &Config) -> Result<()> {
    let directory = Directory::of(objects);
    let mut rules = FxHashMap::<Gvk, Vec<(&Gvk, &FieldSpec)>>::default();
    objects.edit_all(|object| {
        let rules = rules.entry(object.first_id().gvk.clone()).or_insert_with_key(|gvk| {
            let all = config.references.iter().flat_map(|(kind, specs)| specs.iter().map(move |spec| (kind, spec)));
            all.filter(|(_, spec)| spec.gvk.selects(gvk)).collect()
        });
        if rules.is_empty() {
            return Ok(());
        }
        let from = Referrer::of(object)?;
        rules.iter().try_for_each(|(kind, spec)| {
            let role = from.role.as_ref().filter(|_| spec.path.ends_with("roleRef/name"));
            let reference = Reference { from: &from, kind, role, name: "", namespace: None };
            spec.visit_node(&mut object.node, None, &mut |field| match field {
                Node::List(_) => field.items_mut()?.iter_mut().try_for_each(|item| directory.update(item, &reference)),
                _ => directory.update(field, &reference),
            })
        })
    })
}

impl Referrer {
    fn of(object: &Object) -> Result<Self> {
        let mut reach = if object.id.is_cluster_scoped() {
            vec![Home::Anywhere]
        } else {
            vec![Home::Scope(object.id.scope.clone()), Home::Scope(CLUSTER.into())]
        };
        let subjects = object.node.get("subjects").filter(|_| object.id.gvk.kind == "RoleBinding");
        for account in
            subjects.iter().flat_map(|subjects| subjects.items()).filter(|s| s.text_at("kind") == "ServiceAccount")
        {
            match account.get("namespace") {
                Some(Node::Scalar(namespace)) if namespace.is_text() => {
                    reach.push(Home::Written(namespace.text.clone()))
                }
                Some(_) => refuse!("a subject's namespace must be text"),
                None => {}
            }
        }
        let role = object
            .node
            .get("roleRef")
            .and_then(|role| Some(Gvk::new(role.get("apiGroup")?.text(), "", role.get("kind")?.text())));

        Ok(Self { id: object.id.clone(), history: object.history.clone(), reach, role })
    }

    fn namespaces(&self) -> Option<Vec<Term<'_>>> {
        let terms = self.reach.iter().map(|home| match home {
            Home::Anywhere => None,
            Home::Scope(namespace) | Home::Written(namespace) => {
                Some(Term::exact(Facet::Namespace, or(namespace, "default")))
            }
        });
        terms.collect()
    }
}

impl Directory {
    fn of(objects: &Objects) -> Self {
        let mut directory = Self::default();
        let mut entries = Vec::new();
        for (_, object) in objects.iter() {
            let homes =
                [Home::Anywhere, Home::Scope(object.id.scope.clone()), Home::Written(object.namespace().into())];
            directory.moves.extend(homes.map(|home| (object.first_id().scope.clone(), home)));
            if object.history.ids.is_empty() {
                continue;
            }
            let at = directory.renamed.len();
            for facet in [Facet::Name, Facet::Namespace, Facet::Prefix, Facet::Suffix] {
                entries.extend(facet.values(object).map(|text| (facet, text, at)));
            }
            directory.past_names.extend(object.history.ids.iter().map(|id| id.name.clone()));
            let Object { id, history, place, .. } = object.clone();
            directory.renamed.push(Renamed { id, namespace: object.namespace().into(), history, place });
        }
        directory.index.add_all(entries.into_iter().collect());
        directory
    }

    /// The field is a name, or a mapping with a name and perhaps a namespace.
    fn update(&self, field: &mut Node, blank: &Reference<'_>) -> Result<()> {
        match field {
            _ if field.is_null() => Ok(()),
            Node::List(_) => refuse!("expected names, found a list of lists"),
            Node::Scalar(_) => match self.resolve(&Reference { name: field.text(), ..*blank }, false)? {
                Some(target) if target.id.name != field.text() => field.assign(target.id.name.clone(), Tag::Text),
                _ => Ok(()),
            },
            Node::Map(map) => {
                let name = map.get("name").ok_or("this reference has no name")?.spelling();
                let reference = Reference { name, namespace: map.get("namespace").map(Node::spelling), ..*blank };
                let Some(target) = self.resolve(&reference, true)? else { return Ok(()) };
                let map = field.map_mut()?;
                map.set("name", Node::string(target.id.name.clone()));
                if !target.namespace.is_empty() {
                    map.set("namespace", Node::string(target.namespace.clone()));
                }
                Ok(())
            }
        }
    }

    /// When several objects had the name, the one with the referrer's prefixes and suffixes is meant.
    fn resolve(&self, reference: &Reference<'_>, takes_namespace: bool) -> Result<Option<&Renamed>> {
        if !self.past_names.contains(reference.name) {
            return Ok(None);
        }
        let own = &reference.from.history;
        let mut found = self.candidates(reference, true);
        if found.is_empty() {
            let all = self.candidates(reference, false);
            return Ok(all.first().copied().filter(|_| all.len() == 1));
        }
        if found.len() > 1 {
            found.retain(|other| {
                same_end(&own.prefixes, &other.history.prefixes) && same_end(&own.suffixes, &other.history.suffixes)
            });
        }
        let Some(first) = found.first() else { return Ok(None) };
        match found
            .iter()
            .find(|other| other.id.name != first.id.name || takes_namespace && other.namespace != first.namespace)
        {
            Some(other) => refuse!(
                "{} could mean {} ({}) or {} ({})",
                reference.name,
                first.id,
                first.place,
                other.id,
                other.place
            ),
            None => Ok(Some(first)),
        }
    }

    fn candidates(&self, reference: &Reference<'_>, with_like_affixes: bool) -> Vec<&Renamed> {
        let Reference { from, kind, role, name, namespace } = *reference;
        let mut query = vec![vec![Term::exact(Facet::Name, name)]];
        query.extend(from.namespaces());
        query.extend(namespace.map(|namespace| vec![Term::exact(Facet::Namespace, namespace)]));
        let affixes = [(Facet::Prefix, &from.history.prefixes), (Facet::Suffix, &from.history.suffixes)];
        for (facet, own) in affixes.into_iter().filter(|_| with_like_affixes) {
            query.extend(own.last().map(|last| vec![Term::exact(facet, last), Term::exact(facet, "")]));
        }
        // A stated namespace is the one that the object started in, if anything in reach started there.
        let means_first = namespace
            .is_some_and(|first| from.reach.iter().any(|home| self.moves.contains(&(first.into(), home.clone()))));
        let is_like = |own: &[SmolStr], other: &[SmolStr]| own.is_empty() || other.is_empty() || same_end(own, other);
        let fits = |Renamed { id, history, namespace: written, .. }: &&Renamed| {
            let was = |kind: &Gvk| history.ids.iter().any(|past| kind.selects(&past.gvk));
            let is_near = from.id.is_cluster_scoped() || id.is_cluster_scoped() || id.scope == from.id.scope;
            history.ids.iter().any(|past| past.name == name)
                && was(kind)
                && role.is_none_or(was)
                && (is_near || id.gvk.kind == "ServiceAccount" && from.reach.contains(&Home::Written(written.clone())))
                && namespace
                    .is_none_or(|namespace| namespace == if means_first { &history.ids[0].scope } else { &id.scope })
                && (!with_like_affixes
                    || is_like(&from.history.prefixes, &history.prefixes)
                        && is_like(&from.history.suffixes, &history.suffixes))
        };
        self.index.narrow(&query).into_iter().flatten().map(|at| &self.renamed[at]).filter(fits).collect()
    }
}

/// Whether the shorter list ends the longer. An empty one ends only another empty one.
fn same_end(a: &[SmolStr], b: &[SmolStr]) -> bool {
    a.is_empty() == b.is_empty() && a.iter().rev().zip(b.iter().rev()).all(|(a, b)| a == b)
}
