//! What becomes of whatever leaves the source. The planner's own rules decide, with the base standing in for what is live.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use tiphys_fleet::decide::{self, Existing, Owners};
use tiphys_model::names::finalizer;
use tiphys_model::{ObjectKey, SetStatus};
use tiphys_plan::automation::{self, Decision, Familiarity};
use tiphys_plan::cascade::{self, Cascade};
use tiphys_plan::{self as plan, Comparison, Desired, Entry, Owner, Plan, Request, Seen, Verdict, operation};

use super::Action;
use crate::checks::Claims;
use crate::fleet::{Descent, Fleet, Member, Name, Parent, key_of};

#[derive(Clone)]
pub(super) struct Fate {
    pub action: Action,
    pub note: String,
}

fn fate(action: Action, note: impl Into<String>) -> Fate {
    Fate { action, note: note.into() }
}

pub(super) fn by_hand() -> Fate {
    fate(Action::Delete, "by hand, since nothing manages it")
}

pub(super) type Fates = BTreeMap<ObjectKey, Fate>;

const AWAITS_APPROVAL: &str = "it waits for the annotation argocd.argoproj.io/deletion-approved";
const CRDS_STAY: &str = "a CRD is never deleted";
/// Applications can manage each other in a ring.
const MOST_STEPS: usize = 64;

pub(super) struct Judge<'a> {
    base: &'a Fleet,
    head: &'a Fleet,
    claims: Claims<'a>,
    /// By cluster and namespace: an object there that some Application still wants.
    tenants: BTreeMap<(&'a str, &'a str), (&'a ObjectKey, &'a Name)>,
    objects: BTreeMap<&'a Name, Arc<Fates>>,
    children: BTreeMap<&'a Name, Arc<BTreeMap<String, Fate>>>,
}

impl<'a> Judge<'a> {
    pub fn new(base: &'a Fleet, head: &'a Fleet) -> Self {
        let (claims, tenants, objects, children) = Default::default();
        Self { base, head, claims, tenants, objects, children }
    }

    /// The fate of each object that the Application had and no longer wants, supposing that it is deleted if it has
    /// left the fleet.
    pub fn objects(&mut self, name: &'a Name) -> Arc<Fates> {
        if let Some(known) = self.objects.get(name) {
            return known.clone();
        }
        let (old, new) = (self.base.members.get(name), self.head.members.get(name));
        let fates = match (old.and_then(|old| Some((old, old.desired.as_deref()?))), new) {
            (Some((old, had)), Some(new)) if old.site.id() != new.site.id() => {
                all(had, fate(Action::Leave, "its Application moves to another cluster"))
            }
            (Some((old, had)), Some(new)) => {
                new.desired.as_ref().map(|wants| self.pruned(old, had, new, wants)).unwrap_or_default()
            }
            (Some((old, had)), None) => self.cascaded(old, had),
            (None, _) => Fates::new(),
        };
        self.objects.entry(name).or_insert(Arc::new(fates)).clone()
    }

    fn comparison(&mut self, old: &Member, had: &Desired, wants: &Desired) -> Comparison {
        if self.claims.is_empty() {
            self.claims = crate::checks::claims(self.head);
            for ((cluster, key), rivals) in self.claims.iter().filter(|((_, key), _)| !key.namespace().is_empty()) {
                let tenant = self.tenants.entry((cluster, key.namespace())).or_insert((key, rivals[0].0));
                *tenant = (*tenant).min((key, rivals[0].0));
            }
        }
        let mut entries: BTreeMap<_, _> = wants
            .objects
            .iter()
            .map(|wanted| (&wanted.key, Entry::new(wanted.key.clone(), Some(wanted.clone()))))
            .collect();
        for object in had.objects.iter().filter(|object| wants.get(&object.key).is_none()) {
            let (key, cluster) = (&object.key, old.site.id());
            let tenant = self.tenants.get(&(cluster, key.name())).filter(|_| key.is_namespace());
            let is_home = key.is_namespace() && old.site.is_hub() && key.name() == self.head.control_namespace;
            let entry = Entry {
                live: Some(Arc::new(Seen::new(&object.object(None), Owner::Us, None))),
                verdict: Verdict::OutOfSync,
                rival: self.claims.get(&(cluster, key)).map(|rivals| rivals[0].0.to_string()),
                tenant: tenant
                    .map(|(inner, owner)| format!("{inner} of Application {owner}"))
                    .or(is_home.then(|| "Applications".into())),
                ..Entry::new(key.clone(), None)
            };
            entries.insert(key, entry);
        }
        Comparison { entries: entries.into_values().collect(), namespace: None }
    }

    fn pruned(&mut self, old: &Member, had: &Desired, new: &Member, wants: &Desired) -> Fates {
        if had.objects.iter().all(|object| wants.get(&object.key).is_some()) {
            return Fates::new();
        }
        let (app, mut comparison) = (new.app(), self.comparison(old, had, wants));
        let request = Request { prune: true, options: operation::options(app, None), ..Request::default() };
        let goes = |step: &plan::Step| matches!(step.action, plan::Action::Prune(_));
        let going: std::collections::BTreeSet<_> =
            Plan::sync(&comparison, &request).steps.into_iter().filter(goes).map(|it| it.key).collect();
        shelter(&mut comparison, |entry| !going.contains(&entry.key));

        let prunes = app.spec.automation().is_some_and(|automated| automated.prune);
        let deleted = match automation::decide(app, &comparison, &[], Familiarity::New) {
            Decision::Refuse(_) => fate(Action::Hold, "it would empty the Application, which does not set allowEmpty"),
            _ if prunes => fate(Action::Delete, ""),
            _ => fate(Action::Delete, "at the next sync with pruning, which is not automatic here"),
        };
        let mut fates = leftovers(&comparison);
        for step in Plan::sync(&comparison, &request).steps.into_iter().filter(|step| step.wanted.is_none()) {
            let judged = match step.action {
                plan::Action::Prune(_) => deleted.clone(),
                plan::Action::Wait(_) => fate(Action::Hold, AWAITS_APPROVAL),
                _ if step.options.prune == Some(plan::Consent::Withheld) => fate(Action::Leave, "it has Prune=false"),
                _ => fate(Action::Leave, step.outcome()),
            };
            fates.insert(step.key, judged);
        }
        fates
    }

    fn cascaded(&mut self, old: &Member, had: &Desired) -> Fates {
        let app = old.app();
        if !app.metadata.finalizers.iter().any(|name| name.starts_with(finalizer::CASCADE)) {
            return all(had, fate(Action::Leave, "its Application has no resources finalizer"));
        }
        let (mut comparison, options) = (self.comparison(old, had, &Desired::default()), operation::options(app, None));
        let itself = key_of("Application", &app.metadata);
        let is_spared = |entry: &Entry| cascade::is_spared(entry, options, Some(&itself));
        shelter(&mut comparison, is_spared);
        let waits = matches!(cascade::next(&comparison, options, Some(&itself), false), Cascade::AwaitApproval(_));
        let judge = |entry: &Entry| match (&entry.rival, &entry.tenant) {
            _ if entry.key.is_crd() => fate(Action::Leave, CRDS_STAY),
            (Some(rival), _) => fate(Action::Leave, format!("Application {rival} wants it")),
            (_, Some(tenant)) => fate(Action::Leave, format!("it holds {tenant}")),
            _ if is_spared(entry) => fate(Action::Leave, "it is marked to outlive its Application"),
            _ if waits => fate(Action::Hold, AWAITS_APPROVAL),
            _ => fate(Action::Delete, ""),
        };
        comparison.entries.iter().map(|entry| (entry.key.clone(), judge(entry))).collect()
    }

    /// The fate of an Application of the base that the head lacks.
    pub fn application(&mut self, member: &'a Member) -> Fate {
        if member.is_addon() {
            return fate(Action::Delete, "if the profile is deleted or stops matching; a cluster that goes keeps it");
        }
        self.definition(&key_of("Application", &member.app().metadata), &member.descent, 0)
    }

    fn definition(&mut self, key: &ObjectKey, descent: &'a Descent, steps: usize) -> Fate {
        let (base, head) = (self.base, self.head);
        let (own, above) = match &descent.manager {
            _ if steps > MOST_STEPS => return by_hand(),
            Parent::Root => return by_hand(),
            Parent::Application(name) => {
                let gone = base.members.get(name).filter(|_| !head.members.contains_key(name));
                let above = gone.map(|it| (key_of("Application", &it.app().metadata), &it.descent));
                (self.objects(name).get(key).cloned(), above)
            }
            Parent::Set(name) => match base.sets.get(name).filter(|_| !head.sets.contains_key(name)) {
                Some(set) => {
                    (Some(fate(Action::Delete, "")), Some((key_of("ApplicationSet", &set.metadata), &set.descent)))
                }
                None => (self.children(name).get(key.name()).cloned(), None),
            },
        };
        let own = own.unwrap_or_else(|| fate(Action::Leave, "nothing deletes it"));
        match above.map(|(key, descent)| (self.definition(&key, descent, steps + 1), key)) {
            Some((above, key)) if own.action == Action::Delete && !above.note.is_empty() => {
                fate(above.action, format!("as for {key}: {}", above.note))
            }
            _ => own,
        }
    }

    /// What a set that stays does with the Applications that it no longer generates, by their own names.
    fn children(&mut self, name: &'a Name) -> Arc<BTreeMap<String, Fate>> {
        let (base, head) = (self.base, self.head);
        let judge = || {
            let set = head.sets.get(name)?;
            let (recipe, expansion) = set.expanded.as_ref()?;
            let owners = Owners::deserialize(Owners::default().under(&set.metadata)).ok()?;
            let parent = Parent::Set(name.clone());
            let had = base.members.values().filter(|member| member.descent.manager == parent).map(Member::app);
            let existing = had.map(|app| (app.metadata.name.as_str(), Existing { app, owners: &owners })).collect();
            let decision =
                decide::decide(&set.metadata, &SetStatus::default(), recipe, expansion, &existing, |_| Ok(()));
            let rest = match &decision.held {
                Some(reason) => fate(Action::Hold, reason),
                None if recipe.policy.deletes => fate(Action::Delete, ""),
                None => fate(Action::Leave, "its set's applicationsSync policy does not delete"),
            };
            let mut fates: BTreeMap<_, _> = existing.keys().map(|name| (name.to_string(), rest.clone())).collect();
            fates.extend(decision.delete.iter().map(|app| (app.metadata.name.clone(), fate(Action::Delete, ""))));
            Some(fates)
        };
        self.children.entry(name).or_insert_with(|| Arc::new(judge().unwrap_or_default())).clone()
    }
}

fn all(had: &Desired, fate: Fate) -> Fates {
    had.objects.iter().map(|object| (object.key.clone(), fate.clone())).collect()
}

/// What no sync prunes, and so is in no plan.
fn leftovers(comparison: &Comparison) -> Fates {
    let left = comparison.entries.iter().filter(|entry| entry.wanted.is_none() && entry.extraneous().is_none());
    let why = |entry: &Entry| if entry.key.is_crd() { CRDS_STAY } else { "a hook is not pruned" };
    left.map(|entry| (entry.key.clone(), fate(Action::Leave, why(entry)))).collect()
}

/// A Namespace stays while it holds anything that stays.
fn shelter(comparison: &mut Comparison, stays: impl Fn(&Entry) -> bool) {
    if !comparison.entries.iter().any(|entry| entry.key.is_namespace() && entry.live.is_some()) {
        return;
    }
    let staying = comparison.entries.iter().filter(|entry| entry.live.is_some() && !entry.is_hook() && stays(entry));
    let staying: BTreeMap<String, _> = staying.map(|entry| (entry.key.namespace().into(), entry.key.clone())).collect();
    for entry in comparison.entries.iter_mut().filter(|entry| entry.key.is_namespace() && entry.tenant.is_none()) {
        entry.tenant = staying.get(entry.key.name()).map(|inner| format!("{inner}, which stays"));
    }
}
