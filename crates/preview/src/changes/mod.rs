//! What differs between two fleets.

mod fates;
mod fields;
mod layout;
mod markdown;
mod objects;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;
use tiphys_controller::instance_name;
use tiphys_model::ObjectKey;
use tiphys_model::names::IN_CLUSTER_NAME;
use tiphys_plan::Wanted;

use self::fates::{Fate, Judge};
pub use self::fields::Field;
pub(crate) use self::objects::unmarked;
use crate::checks::{Claims, claims};
use crate::contents::place_unmarked;
use crate::fleet::{Finding, Fleet, Level, Member, Name, Parent, key_of};

#[derive(Serialize)]
pub struct Report {
    /// The commit that was compared with.
    pub base: String,
    pub summary: Summary,
    pub applications: Vec<ApplicationChange>,
    /// Deletions first.
    pub changes: Vec<Change>,
    pub findings: Vec<Finding>,
}

#[derive(Default, Serialize)]
pub struct Summary {
    pub applications: BTreeMap<Status, usize>,
    pub objects: BTreeMap<Action, usize>,
    pub restarts: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Status {
    Removed,
    Added,
    Changed,
    /// One side or both could not be worked out.
    Unknown,
    Unchanged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Delete,
    /// A guard keeps it from being deleted until someone agrees.
    Hold,
    /// It leaves its Application and stays in the cluster.
    Leave,
    Update,
    Create,
}

#[derive(Serialize)]
pub struct ApplicationChange {
    pub status: Status,
    pub name: String,
    pub cluster: String,
    /// What becomes of one that is removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<Action>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub note: String,
}

/// One change, and every object that it happens to.
#[derive(Serialize)]
pub struct Change {
    #[serde(flatten)]
    pub what: What,
    pub objects: Vec<Place>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct What {
    pub action: Action,
    pub group: String,
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub note: String,
    pub restarts: bool,
    pub fields: Vec<Field>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub namespace: String,
    pub name: String,
    pub cluster: String,
    /// Empty for an object of the path itself.
    pub application: String,
}

impl Report {
    pub fn has_differences(&self) -> bool {
        !self.applications.is_empty() || !self.changes.is_empty()
    }

    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|finding| finding.level == Level::Error)
    }
}

struct Comparer<'a> {
    base: &'a Fleet,
    head: &'a Fleet,
    judge: Judge<'a>,
    /// Of the base, for objects that move between Applications.
    former: Option<Claims<'a>>,
    secret_annotations: Vec<String>,
    changes: FxHashMap<What, Vec<Place>>,
    /// How many objects have been noted.
    noted: usize,
}

/// A cluster and an Application.
type Home<'a> = (&'a str, &'a str);

pub(crate) fn compare(base: &Fleet, head: &Fleet, commit: String) -> Report {
    let settings = [base, head].into_iter().flat_map(|fleet| &fleet.setup.settings);
    let secret_annotations = settings.flat_map(|settings| settings.sensitive_annotations.clone()).collect();
    let (judge, changes) = (Judge::new(base, head), FxHashMap::default());
    let mut comparer = Comparer { base, head, judge, former: None, secret_annotations, changes, noted: 0 };
    let mut findings = head.findings.clone();
    findings.extend(comparer.root().err().map(|fault| Finding::general(Level::Unknown, fault)));
    let names: BTreeSet<&Name> = base.members.keys().chain(head.members.keys()).collect();
    let mut applications: Vec<_> = names.into_iter().filter_map(|name| comparer.application(name)).collect();

    let only_at_base = base.findings.iter().filter(|old| head.findings.binary_search(old).is_err());
    let at_base = |old: &Finding| Finding {
        level: Level::Unknown,
        message: format!("at the base: {}", old.message),
        ..old.clone()
    };
    findings.extend(only_at_base.filter(|old| old.level != Level::Warning).map(at_base));
    let mut changes: Vec<_> = comparer.changes.into_iter().map(|(what, objects)| Change { what, objects }).collect();
    changes.iter_mut().for_each(|change| change.objects.sort());
    let order = |change: &Change| (change.what.action, !change.what.restarts, change.what.kind.clone());
    changes.sort_by(|a, b| order(a).cmp(&order(b)).then_with(|| a.objects.cmp(&b.objects)));

    let mut summary = Summary::default();
    applications.iter().for_each(|application| *summary.applications.entry(application.status).or_default() += 1);
    for Change { what, objects } in &changes {
        *summary.objects.entry(what.action).or_default() += objects.len();
        summary.restarts += if what.restarts { objects.len() } else { 0 };
    }
    applications.retain(|application| application.status != Status::Unchanged);
    applications.sort_by_key(|application| application.status);
    Report { base: commit, summary, applications, changes, findings: Finding::merge(findings) }
}

impl<'a> Comparer<'a> {
    fn note(
        &mut self,
        (cluster, application): Home,
        key: &ObjectKey,
        fate: Fate,
        (fields, restarts): (Vec<Field>, bool),
    ) {
        if fate.action == Action::Update && fields.is_empty() {
            return;
        }
        let (group, kind) = (key.group().into(), key.kind().into());
        let (namespace, name) = (key.namespace().into(), key.name().into());
        let place = Place { namespace, name, cluster: cluster.into(), application: application.into() };
        self.changes
            .entry(What { action: fate.action, group, kind, note: fate.note, restarts, fields })
            .or_default()
            .push(place);
        self.noted += 1;
    }

    fn write(&mut self, home: Home, old: Option<&Wanted>, new: &Wanted) {
        let (action, detail) = match old {
            Some(old) if old.digest == new.digest => return,
            Some(old) => (Action::Update, objects::updated(old, new, &self.secret_annotations)),
            None => (Action::Create, (objects::created(new, &self.secret_annotations), false)),
        };
        self.note(home, &new.key, Fate { action, note: String::new() }, detail);
    }

    /// The path's own objects, but for its Applications and whatever an Application delivers too.
    fn root(&mut self) -> Result<(), String> {
        let (base, head) = (self.base, self.head);
        if base.gaps.contains(&Parent::Root)
            || base.root.as_ref().map(|it| it.digest) == head.root.as_ref().map(|it| it.digest)
        {
            return Ok(());
        }
        let own = |fleet: &Fleet| -> Result<BTreeMap<ObjectKey, Arc<Wanted>>, String> {
            let placed = place_unmarked(fleet.root.iter().flat_map(|root| &root.manifests), &fleet.control_namespace)?;
            Ok(placed.into_iter().map(|(wanted, _)| (wanted.key.clone(), wanted)).collect())
        };
        let on_hub = [base, head].into_iter().flat_map(|fleet| fleet.members.values()).filter(|it| it.site.is_hub());
        let delivered: BTreeSet<_> =
            on_hub.flat_map(|it| &it.desired).flat_map(|it| &it.objects).map(|it| &it.key).collect();
        let (old, new, home) = (own(base)?, own(head)?, (IN_CLUSTER_NAME, ""));
        let is_shown = |key: &&ObjectKey| !key.is_application() && !delivered.contains(key);
        new.keys().filter(is_shown).for_each(|key| self.write(home, old.get(key).map(|old| &**old), &new[key]));
        for key in old.keys().filter(is_shown).filter(|key| !new.contains_key(key)) {
            self.note(home, key, fates::by_hand(), Default::default());
        }
        Ok(())
    }

    fn application(&mut self, name: &'a Name) -> Option<ApplicationChange> {
        let (base, head) = (self.base, self.head);
        let (old, new, noted) = (base.members.get(name), head.members.get(name), self.noted);
        // One that the other side lacks may be hidden there behind something that failed.
        let is_hidden = |member: &Member, own: &Fleet, other: &Fleet| {
            own.ancestors(&member.descent).chain([&member.descent.manager]).any(|parent| other.gaps.contains(parent))
        };
        let (status, fate) = match (old, new) {
            (Some(old), None) if is_hidden(old, base, head) => (Status::Unknown, None),
            (None, Some(new)) if is_hidden(new, head, base) => (Status::Unknown, None),
            (Some(old), None) => (Status::Removed, Some(self.removed(name, old))),
            (None, Some(new)) => {
                self.objects(name, None, new);
                (Status::Added, None)
            }
            (Some(old), Some(new)) => {
                let is_known = old.desired.is_some() && new.desired.is_some();
                self.definition(name, old, new);
                if is_known {
                    self.objects(name, Some(old), new);
                }
                let is_same = self.noted == noted && old.app() == new.app();
                (
                    if !is_known {
                        Status::Unknown
                    } else if is_same {
                        Status::Unchanged
                    } else {
                        Status::Changed
                    },
                    None,
                )
            }
            (None, None) => return None,
        };
        let cluster = if status == Status::Unchanged { String::new() } else { new.or(old)?.site.label() };
        let (action, note) = fate.map_or((None, String::new()), |fate| (Some(fate.action), fate.note));
        Some(ApplicationChange { status, name: name.to_string(), cluster, action, note })
    }

    fn removed(&mut self, name: &'a Name, old: &'a Member) -> Fate {
        let fate = self.judge.application(old);
        if fate.action == Action::Delete {
            self.departures(name, old);
        }
        fate
    }

    fn departures(&mut self, name: &'a Name, old: &Member) {
        let (fates, cluster) = (self.judge.objects(name), old.site.label());
        for (key, fate) in &*fates {
            // An Application that leaves the fleet has a line of its own.
            let child = instance_name(&self.base.control_namespace, key.namespace(), key.name());
            let is_in = |fleet: &Fleet| fleet.members.contains_key(child.as_str());
            if key.is_application() && is_in(self.base) && !is_in(self.head) {
                self.noted += 1;
            } else {
                self.note((&cluster, name), key, fate.clone(), Default::default());
            }
        }
    }

    /// A change to an Application that another one delivers is among that one's objects.
    fn definition(&mut self, name: &str, old: &Member, new: &Member) {
        if old.app() != new.app() && !new.is_addon() && !matches!(new.descent.manager, Parent::Application(_)) {
            let key = key_of("Application", &new.app().metadata);
            if new.desired.as_ref().is_none_or(|own| own.get(&key).is_none()) {
                let fields = fields::between(&json!(old.app()), &json!(new.app()));
                self.note(
                    (IN_CLUSTER_NAME, name),
                    &key,
                    Fate { action: Action::Update, note: String::new() },
                    (fields, false),
                );
            }
        }
    }

    fn objects(&mut self, name: &'a Name, old: Option<&'a Member>, new: &'a Member) {
        let Some(wants) = &new.desired else { return };
        let had = old.filter(|old| old.site.id() == new.site.id()).and_then(|old| old.desired.as_ref());
        if had.is_some_and(|had| had.digest == wants.digest) {
            return;
        }
        let (base, cluster) = (self.base, new.site.label());
        for wanted in &wants.objects {
            let before = had.and_then(|had| had.get(&wanted.key)).map(|before| &**before).or_else(|| {
                let former = self.former.get_or_insert_with(|| claims(base));
                Some(former.get(&(new.site.id(), &wanted.key))?.first()?.1)
            });
            self.write((&cluster, name), before, wanted);
        }
        old.into_iter().for_each(|old| self.departures(name, old));
    }
}
