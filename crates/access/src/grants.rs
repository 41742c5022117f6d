//! The rules that reach one caller, laid out so that a question looks at few of them.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::Arc;

use crate::policy::{ADMIN_ROLE, Confinement, Policy, Rule};
use crate::{ADMIN, Action, Identity, Kind, Resource};

/// As far as Argo CD follows roles.
const MOST_STEPS: usize = 10;

#[derive(Clone, Copy)]
pub(crate) enum Verb<'a> {
    Plain(Action),
    /// Such as `delete/apps/Deployment/shop/web`.
    Spelled(&'a str),
}

/// A denial binds only the name that it reaches: the default role, the subject and each group are judged apart.
pub(crate) struct Grants {
    by_default: Reach,
    own: Vec<Reach>,
    /// For a project's token, that project.
    home: Option<String>,
    projects: Arc<HashSet<String>>,
}

#[derive(Default, PartialEq)]
struct Reach {
    everywhere: Vec<Entry>,
    by_head: BTreeMap<String, Vec<Entry>>,
}

struct Entry {
    rule: Arc<Rule>,
    is_confined: bool,
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        (&self.rule.written, self.rule.denies, self.is_confined)
            == (&other.rule.written, other.rule.denies, other.is_confined)
    }
}

impl PartialEq for Grants {
    fn eq(&self, other: &Self) -> bool {
        self.by_default == other.by_default && self.own == other.own
    }
}

struct Question<'a> {
    resource: Resource,
    verb: Verb<'a>,
    object: &'a str,
    head: &'a str,
    /// Whether `head` names the project that the object belongs to.
    is_in_project: bool,
}

impl Grants {
    pub fn new(policy: &Policy, identity: &Identity, groups: &[String]) -> Self {
        let whole = |name: &str| Reach::new(policy, name, vec![None], false);
        let mut own = match identity.kind {
            Kind::Anonymous => Vec::new(),
            Kind::Provider => {
                let subject = Some(&identity.subject).filter(|name| !is_reserved(name));
                let subject = subject.map(|name| Reach::new(policy, name, vec![None], true));
                let groups = groups.iter().filter(|name| !is_reserved(name)).map(|name| Reach::of_group(policy, name));
                subject.into_iter().chain(groups).collect()
            }
            _ => vec![whole(&identity.subject)],
        };
        own.retain(|reach| *reach != Reach::default());
        Self {
            by_default: policy.default_role.as_deref().map(whole).unwrap_or_default(),
            own,
            home: identity.role().map(|(project, _)| project.into()),
            projects: policy.projects.clone(),
        }
    }

    pub fn allow(&self, resource: Resource, verb: Verb, object: &str) -> bool {
        let (head, is_in_project) = match object.split_once('/') {
            Some((head, _)) => (head, resource.is_in_projects()),
            None => (object, resource == Resource::Projects),
        };
        let question = Question { resource, verb, object, head, is_in_project };
        let is_away = |home: &String| is_in_project && home != head && self.projects.contains(head);
        self.by_default.allows(&question)
            || (!self.home.as_ref().is_some_and(is_away) && self.own.iter().any(|reach| reach.allows(&question)))
    }
}

/// Whoever names groups at the provider must not be able to claim a role by its name.
fn is_reserved(name: &str) -> bool {
    name.starts_with("role:") || name.starts_with("proj:")
}

/// The built-in line that makes `admin` an administrator comes first, and is for the local account alone.
fn roles_of<'a>(policy: &'a Policy, name: &str, is_from_provider: bool) -> &'a [(String, Confinement)] {
    match policy.roles_of.get(name).map_or(&[][..], Vec::as_slice) {
        [(role, _), written @ ..] if is_from_provider && name == ADMIN && role == ADMIN_ROLE => written,
        all => all,
    }
}

/// What is left of two confinements. `None` if they name different projects.
fn narrowed(one: &Confinement, other: &Confinement) -> Option<Confinement> {
    (one.is_none() || other.is_none() || one == other).then(|| one.clone().or_else(|| other.clone()))
}

impl Reach {
    /// As in Argo CD, a group counts only where a `g` line or a project's role names it.
    fn of_group(policy: &Policy, group: &str) -> Self {
        let places: Vec<_> = roles_of(policy, group, true).iter().map(|(_, place)| place.clone()).collect();
        Self::new(policy, group, if places.contains(&None) { vec![None] } else { places }, true)
    }

    fn new(policy: &Policy, name: &str, places: Vec<Confinement>, is_from_provider: bool) -> Self {
        let mut waiting: VecDeque<_> = places.into_iter().map(|place| (name, place, 0)).collect();
        let (mut reach, mut seen) = (Self::default(), HashSet::new());
        while let Some((name, place, steps)) = waiting.pop_front() {
            if !seen.insert((name, place.clone())) {
                continue;
            }
            for (rule, confinement) in policy.rules.get(name).into_iter().flatten() {
                narrowed(&place, confinement).into_iter().for_each(|place| reach.add(rule, place));
            }
            if steps < MOST_STEPS {
                let roles = roles_of(policy, name, is_from_provider && steps == 0).iter();
                waiting.extend(roles.filter_map(|(role, at)| Some((role.as_str(), narrowed(&place, at)?, steps + 1))));
            }
        }
        reach
    }

    fn add(&mut self, rule: &Arc<Rule>, place: Confinement) {
        let entry = Entry { rule: rule.clone(), is_confined: place.is_some() };
        match place.as_deref().or(rule.head.as_deref()) {
            Some(head) => self.by_head.entry(head.into()).or_default().push(entry),
            None => self.everywhere.push(entry),
        }
    }

    fn allows(&self, question: &Question) -> bool {
        let near = self.by_head.get(question.head).into_iter().flatten();
        let mut allowed = false;
        for entry in self.everywhere.iter().chain(near) {
            if (entry.rule.denies || !allowed) && entry.answers(question) {
                if entry.rule.denies {
                    return false;
                }
                allowed = true;
            }
        }
        allowed
    }
}

impl Entry {
    fn answers(&self, question: &Question) -> bool {
        let rule = &self.rule;
        let has_verb = || match question.verb {
            Verb::Plain(action) => rule.actions & (1 << action as u16) != 0,
            Verb::Spelled(text) => rule.action.matches(text),
        };
        rule.resources & (1 << question.resource as u16) != 0
            && (question.is_in_project || !self.is_confined)
            && has_verb()
            && rule.object.matches(question.object)
    }
}
