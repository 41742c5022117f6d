//! `argocd-rbac-cm` and the roles of projects, compiled.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use regex::Regex;
use tiphys_model::{AppProject, Pattern, ProjectRole, Strings};

use crate::lines::{self, Flaw, Line};
use crate::options::from_yaml;
use crate::{ADMIN, Action, Resource};

pub(crate) const ADMIN_ROLE: &str = "role:admin";
const READONLY_ROLE: &str = "role:readonly";
const FILE: &str = "argocd-rbac-cm";
const GLOB_SIGNS: [char; 5] = ['*', '?', '[', '{', '\\'];

/// The project whose objects alone a line speaks of, if it stands in one of its roles.
pub(crate) type Confinement = Option<Arc<str>>;

#[derive(Default)]
pub struct Policy {
    pub(crate) rules: HashMap<String, Vec<(Arc<Rule>, Confinement)>>,
    pub(crate) roles_of: HashMap<String, Vec<(String, Confinement)>>,
    pub(crate) projects: Arc<HashSet<String>>,
    pub(crate) default_role: Option<String>,
    /// The claims whose values count as groups.
    pub scopes: Vec<String>,
    /// Why nobody may do anything.
    pub unreadable: Option<String>,
    pub warnings: Vec<String>,
}

pub(crate) struct Rule {
    /// Its resource, action and object as written, and whether those are regular expressions.
    pub written: ([String; 3], bool),
    pub denies: bool,
    /// One bit for each [`Resource`], and one for each [`Action`].
    pub resources: u16,
    pub actions: u16,
    pub action: Matcher,
    pub object: Matcher,
    /// What comes before the first slash in every object that it matches, if that is fixed.
    pub head: Option<String>,
}

/// The shapes that most rules have cost no automaton.
#[derive(Clone)]
pub(crate) enum Matcher {
    /// What stands around a single star. As in Argo CD the two may overlap, so `shop/*/web` matches `shop/web` too.
    Ends(String, String),
    WithSlash,
    Other(Arc<Pattern>),
}

impl Matcher {
    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Ends(start, end) => text.starts_with(start) && text.ends_with(end),
            Self::WithSlash => text.contains('/'),
            Self::Other(pattern) => pattern.matches(text),
        }
    }
}

#[derive(Default)]
struct Compiler {
    policy: Policy,
    is_regex: bool,
    known: HashMap<(String, bool), Matcher>,
}

impl Policy {
    pub fn new<'a>(data: &Strings, projects: impl IntoIterator<Item = &'a AppProject>) -> Self {
        let mut compiler = Compiler::default();
        if let Err(cause) = compiler.read(data) {
            return Self { unreadable: Some(format!("{FILE}: {cause}")), ..Self::default() };
        }
        let mut names = HashSet::new();
        for project in projects {
            names.insert(project.metadata.name.clone());
            project.spec.roles.iter().for_each(|role| compiler.add_role(&project.metadata.name, role));
        }
        Self { projects: Arc::new(names), ..compiler.policy }
    }
}

impl Compiler {
    fn read(&mut self, data: &Strings) -> Result<(), String> {
        let text = |key| data.get(key).map_or("", |value: &String| value.trim());
        self.add_built_in_roles();
        self.is_regex = match text("policy.matchMode") {
            "" | "glob" => false,
            "regex" => true,
            other => return Err(format!("policy.matchMode is {other:?}, and must be glob or regex")),
        };
        self.policy.default_role = Some(text("policy.default").to_owned()).filter(|role| !role.is_empty());
        self.policy.scopes = from_yaml("scopes", text("scopes"))?.unwrap_or_else(|| vec!["groups".into()]);
        for (key, text) in data.iter().filter(|(key, _)| key.starts_with("policy.") && key.ends_with(".csv")) {
            self.add_text(FILE, key, text, &None)?;
        }
        self.note_empty_roles();
        Ok(())
    }

    fn note_empty_roles(&mut self) {
        let Policy { rules, roles_of, default_role, warnings, .. } = &mut self.policy;
        let given = roles_of.values().flatten().map(|(role, _)| role).chain(&*default_role);
        // `role:none` is the customary way to grant nothing.
        let named = given.filter(|role| role.starts_with("role:") && *role != "role:none");
        let empty: BTreeSet<_> =
            named.filter(|role| !rules.contains_key(*role) && !roles_of.contains_key(*role)).collect();
        warnings
            .extend(empty.iter().map(|role| format!("{FILE}: {role:?} is given to someone, but no line defines it")));
    }

    fn add_built_in_roles(&mut self) {
        use Resource::*;
        let everything = |resource| match resource {
            Applications | ApplicationSets | Logs | Exec => "*/*",
            _ => "*",
        };
        for &resource in Resource::ALL {
            let changes: &[&str] = match resource {
                Applications => &["create", "update", "update/*", "delete", "delete/*", "sync", "override", "action/*"],
                Accounts => &["update"],
                GpgKeys => &["create", "delete"],
                Exec => &["create"],
                Logs | Extensions => &[],
                _ => &["create", "update", "delete"],
            };
            let reading = (!matches!(resource, Exec | Extensions)).then_some((READONLY_ROLE, "get"));
            for (role, action) in changes.iter().map(|action| (ADMIN_ROLE, *action)).chain(reading) {
                self.add_fixed(role, [resource.as_str(), action, everything(resource)], false, &None);
            }
        }
        self.add_member(ADMIN_ROLE, READONLY_ROLE, &None);
        self.add_member(ADMIN, ADMIN_ROLE, &None);
    }

    fn add_role(&mut self, project: &str, role: &ProjectRole) {
        let (subject, confinement) = (role_subject(project, &role.name), Some(project.into()));
        self.add_fixed(&subject, ["projects", "get", project], false, &confinement);
        role.groups.iter().for_each(|group| self.add_member(unquoted(group), &subject, &confinement));
        let (file, key) = (format!("AppProject {project}"), format!("role {}", role.name));
        if let Err(cause) = self.add_text(&file, &key, &role.policies.join("\n"), &confinement) {
            self.add_fixed(&subject, ["*"; 3], true, &confinement);
            self.policy.warnings.push(format!("{file}: {cause}; the role may do nothing until that is mended"));
        }
    }

    fn add_text(&mut self, file: &str, key: &str, text: &str, confinement: &Confinement) -> Result<(), String> {
        for (number, line) in lines::read(text) {
            match line.and_then(|line| self.add(line, confinement)) {
                Ok(()) => {}
                Err(Flaw::Fatal(cause)) => return Err(format!("{key}, line {number}: {cause}")),
                Err(Flaw::Inert(cause)) => {
                    self.policy.warnings.push(format!("{file}: {key}, line {number} has no effect: {cause}"));
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, line: Line, confinement: &Confinement) -> Result<(), Flaw> {
        match line {
            Line::Member { member, role } => self.add_member(&member, &role, confinement),
            Line::Rule { subject, resource, action, object, denies } => {
                let rule = self.rule([resource, action, object], self.is_regex, denies);
                let rule = rule.map_err(|cause| Flaw::of_rule(denies, cause))?;
                // Either may be a word of a later Argo CD, so it closes nothing.
                let [resource, action, _] = &rule.written.0;
                if rule.resources == 0 {
                    return Err(Flaw::Inert(format!("{resource:?} matches no resource")));
                }
                if rule.actions == 0 && action.chars().all(char::is_alphanumeric) && !self.is_regex {
                    return Err(Flaw::Inert(format!("{action:?} matches no action")));
                }
                self.add_rule(&subject, rule, confinement);
            }
        }
        Ok(())
    }

    /// A rule of our own, which is a glob in either mode.
    fn add_fixed(&mut self, subject: &str, patterns: [&str; 3], denies: bool, confinement: &Confinement) {
        if let Ok(rule) = self.rule(patterns.map(String::from), false, denies) {
            self.add_rule(subject, rule, confinement);
        }
    }

    fn add_rule(&mut self, subject: &str, rule: Rule, confinement: &Confinement) {
        self.policy.rules.entry(subject.into()).or_default().push((Arc::new(rule), confinement.clone()));
    }

    fn add_member(&mut self, member: &str, role: &str, confinement: &Confinement) {
        self.policy.roles_of.entry(member.into()).or_default().push((role.into(), confinement.clone()));
    }

    fn rule(&mut self, written: [String; 3], is_regex: bool, denies: bool) -> Result<Rule, String> {
        let [resource, action, object] = written.each_ref().map(|text| self.matcher(text, is_regex));
        let (resource, action, object) = (resource?, action?, object?);
        let resources = Resource::ALL.iter().filter(|known| resource.matches(known.as_str()));
        let actions = Action::ALL.iter().filter(|known| action.matches(known.as_str()));
        let head = written[2].split('/').next().filter(|head| !is_regex && !head.contains(GLOB_SIGNS));
        Ok(Rule {
            resources: resources.map(|&known| 1 << known as u16).sum(),
            actions: actions.map(|&known| 1 << known as u16).sum(),
            head: head.map(String::from),
            written: (written, is_regex),
            denies,
            action,
            object,
        })
    }

    fn matcher(&mut self, text: &str, is_regex: bool) -> Result<Matcher, String> {
        let key = (text.to_owned(), is_regex);
        if let Some(known) = self.known.get(&key) {
            return Ok(known.clone());
        }
        let matcher = match text.split_once('*') {
            _ if is_regex => {
                let regex = Regex::new(text).map_err(|_| format!("{text:?} is not a regular expression"))?;
                Matcher::Other(Pattern::Regex(regex).into())
            }
            Some(("", "/*")) => Matcher::WithSlash,
            Some((start, end)) if !start.contains(GLOB_SIGNS) && !end.contains(GLOB_SIGNS) => {
                Matcher::Ends(start.into(), end.into())
            }
            _ => Matcher::Other(Pattern::new(text)?.into()),
        };
        self.known.insert(key, matcher.clone());
        Ok(matcher)
    }
}

pub(crate) fn role_subject(project: &str, role: &str) -> String {
    format!("proj:{project}:{role}")
}

/// Argo CD pastes a role's groups into CSV, so one with a comma is written in quotes.
pub(crate) fn unquoted(group: &str) -> &str {
    group.strip_prefix('"').and_then(|inside| inside.strip_suffix('"')).unwrap_or(group)
}

/// What Argo CD's API demands of a project's roles: plain names, and rules about that role and that project alone.
pub fn check_roles(project: &AppProject) -> Result<(), String> {
    let mut names = HashSet::new();
    for role in &project.spec.roles {
        let (name, is_alphanumeric) = (&role.name, |c: char| c.is_ascii_alphanumeric());
        let has_plain_ends = name.starts_with(is_alphanumeric) && name.ends_with(is_alphanumeric);
        if !has_plain_ends || !name.chars().all(|c| is_alphanumeric(c) || "-_".contains(c)) {
            return Err(format!("role {name:?}: a name has letters and digits, with - or _ between them"));
        }
        if !names.insert(name) {
            return Err(format!("role {name} is listed twice"));
        }
        if let Some(group) = role.groups.iter().find(|group| group.trim().is_empty() || group.contains(['\n', '\r'])) {
            return Err(format!("role {name}: {group:?} is not the name of a group"));
        }
        for (number, line) in lines::read(&role.policies.join("\n")) {
            let line = line.map_err(|(Flaw::Fatal(cause) | Flaw::Inert(cause))| cause);
            let checked = line.and_then(|line| check_line(&project.metadata.name, name, &line));
            checked.map_err(|cause| format!("role {name}, line {number}: {cause}"))?;
        }
    }
    Ok(())
}

fn check_line(project: &str, role: &str, line: &Line) -> Result<(), String> {
    let Line::Rule { subject, resource, action, object, .. } = line else {
        return Err("a role's policies are `p` lines; list its members under groups".into());
    };
    if *subject != role_subject(project, role) {
        return Err(format!("the subject must be {}", role_subject(project, role)));
    }
    if !resource.parse::<Resource>()?.is_in_projects() {
        return Err(format!("{resource} do not belong to a project"));
    }
    if action != "*" {
        action.split('/').next().unwrap_or_default().parse::<Action>()?;
    }
    match object.split_once('/') {
        Some((head, rest)) if head == project && !rest.is_empty() => Pattern::new(object).map(drop),
        _ => Err(format!("the object must start with {project}/")),
    }
}
