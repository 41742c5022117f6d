//! What to create, update, delete or hold, given what a set wants and what exists.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use tiphys_model::names::{API_VERSION, finalizer};
use tiphys_model::{Application, ApplicationSpec, Metadata, ObjectExt, SetStatus, Strings};
use tiphys_plan::report::first_few;

use crate::{Child, Expansion, Recipe, Refusal, annotation, status, update};

const KIND: &str = "ApplicationSet";
/// Fewer deletions than this are never a mass deletion.
const MANY: usize = 10;

/// The `ownerReferences` of an Application.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Owners(Vec<Json>);

impl Owners {
    fn controller(&self) -> Option<&Json> {
        self.0.iter().find(|owner| owner["controller"] == true)
    }

    /// The name of the set that controls the Application.
    pub fn set(&self) -> Option<&str> {
        self.controller()
            .filter(|owner| owner["kind"] == KIND && owner["apiVersion"] == API_VERSION)
            .map(|owner| owner["name"].text())
    }

    fn others(&self) -> impl Iterator<Item = Json> {
        self.0.iter().filter(|owner| owner["controller"] != true).cloned()
    }

    /// The same owners, with `set` in control.
    pub fn under(&self, set: &Metadata) -> Json {
        let reference = json!({"apiVersion": API_VERSION, "kind": KIND, "name": set.name, "uid": set.uid, "controller": true, "blockOwnerDeletion": true});
        self.others().chain([reference]).collect()
    }

    /// The same owners, with none in control.
    pub fn released(&self) -> Json {
        self.others().collect()
    }
}

#[derive(Clone, Copy)]
pub struct Existing<'a> {
    pub app: &'a Application,
    pub owners: &'a Owners,
}

impl Existing<'_> {
    pub fn belongs_to(&self, set: &Metadata) -> bool {
        self.owners.set() == Some(&set.name)
    }

    pub fn is_leaving(&self) -> bool {
        self.app.metadata.deletion_timestamp.is_some()
    }
}

/// The Applications in a set's namespace, by name.
pub type Namespace<'a> = BTreeMap<&'a str, Existing<'a>>;

#[derive(Default)]
pub struct Decision<'a> {
    pub create: Vec<&'a Child>,
    /// JSON merge patches, by name. Each names the version that it was made for, where a newer one would matter.
    pub update: BTreeMap<&'a str, Json>,
    /// Only once all of `create` exists.
    pub delete: Vec<&'a Application>,
    pub refusals: Vec<Refusal>,
    /// Why a guard holds the deletions.
    pub held: Option<String>,
    /// The Applications whose deletion it holds.
    pub withheld: Vec<&'a Application>,
    /// The set carries an approval of the very deletions that are due.
    pub is_approved: bool,
}

/// `admits` says whether an Application's project and cluster exist. An expansion with a gap changes nothing.
pub fn decide<'a>(
    set: &Metadata,
    status: &SetStatus,
    recipe: &Recipe,
    expansion: &'a Expansion,
    existing: &Namespace<'a>,
    mut admits: impl FnMut(&'a ApplicationSpec) -> Result<(), String>,
) -> Decision<'a> {
    let was_held = status::held(status);
    let mut decision = Decision { refusals: expansion.refusals.clone(), ..Decision::default() };
    if !expansion.gaps.is_empty() {
        return Decision { held: was_held.map(String::from), ..decision };
    }
    for child in &expansion.children {
        let outcome = admits(&child.wanted.spec).and_then(|()| match existing.get(child.name()) {
            Some(live) => change(set, recipe, child, live)
                .map(|patch| decision.update.extend(patch.map(|patch| (child.name(), patch)))),
            None => {
                decision.create.push(child);
                Ok(())
            }
        });
        decision.refusals.extend(outcome.err().map(|cause| Refusal::new(child, &cause)));
    }
    if !recipe.policy.deletes {
        return decision;
    }
    let owned = existing.values().filter(|live| live.belongs_to(set) && !live.is_leaving()).map(|live| live.app);
    let (kept, doomed): (Vec<_>, Vec<_>) = owned.partition(|app| expansion.names(&app.metadata.name));
    let is_guarded =
        |annotations: &Strings| !recipe.is_for_previews() && !annotations.contains_key(annotation::PULL_REQUEST);
    let guarded = |apps: &[&Application]| -> Vec<String> {
        apps.iter().filter(|app| is_guarded(&app.metadata.annotations)).map(|app| app.metadata.name.clone()).collect()
    };
    let stays_empty = expansion.refusals.is_empty()
        && !expansion.children.iter().any(|child| is_guarded(&child.wanted.metadata.annotations));
    decision.held = guard(&set.annotations, &guarded(&doomed), guarded(&kept).len(), stays_empty, was_held.is_some());
    if decision.held.is_some() {
        decision.withheld = doomed.iter().copied().filter(|app| is_guarded(&app.metadata.annotations)).collect();
        let (name, token) = (annotation::APPROVE_DELETIONS, approval_for(&decision.withheld));
        decision.is_approved = set.annotations.get(name) == Some(&token);
        decision.held = decision.held.map(|reason| format!("{reason}, or {name}: \"{token}\" for just these"));
    }
    if decision.is_approved {
        (decision.held, decision.withheld) = Default::default();
    }
    // What cannot be created may well be the successor of what would be deleted.
    let is_ours = |name: &str| existing.get(name).is_some_and(|live| live.belongs_to(set));
    if decision.refusals.iter().all(|refusal| is_ours(&refusal.name)) {
        decision.delete = doomed
            .into_iter()
            .filter(|app| decision.held.is_none() || !is_guarded(&app.metadata.annotations))
            .collect();
    }
    // The set has asked to preserve workloads since these were last updated. They are deleted once that holds.
    let cascades = |name: &String| name.starts_with(finalizer::CASCADE);
    for app in
        decision.delete.extract_if(.., |app| recipe.preserves_workloads && app.metadata.finalizers.iter().any(cascades))
    {
        let kept: Vec<_> = app.metadata.finalizers.iter().filter(|name| !cascades(name)).collect();
        decision.update.insert(
            &app.metadata.name,
            json!({"metadata": {"finalizers": kept, "resourceVersion": app.metadata.resource_version}}),
        );
    }
    decision
}

/// Stands for these very Applications, in any order. One that is created anew under the same name is another.
pub fn approval_for(doomed: &[&Application]) -> String {
    let mut identities: Vec<_> =
        doomed.iter().map(|app| format!("{}/{}", app.metadata.name, app.metadata.uid)).collect();
    identities.sort();
    hex::encode(&Sha256::digest(identities.join(","))[..8])
}

fn change(set: &Metadata, recipe: &Recipe, child: &Child, live: &Existing) -> Result<Option<Json>, String> {
    let controller = live.owners.controller();
    if let Some(other) = controller.filter(|_| !live.belongs_to(set)) {
        return Err(format!("it belongs to {} {}", other["kind"].text(), other["name"].text()));
    }
    if live.is_leaving() {
        return Ok(None);
    }
    let mut patch = if recipe.policy.updates { update::patch(recipe, child, live.app)? } else { None };
    if controller.is_none_or(|owner| owner["uid"] != *set.uid) {
        patch.get_or_insert_default()["metadata"]["ownerReferences"] = live.owners.under(set);
    }
    let Some(mut patch) = patch else { return Ok(None) };
    // Without a version, a patch cannot conflict with the status writes. But a list is replaced whole.
    if recipe.ignored.is_some()
        || ["finalizers", "ownerReferences"].iter().any(|list| patch["metadata"].get(list).is_some())
    {
        patch["metadata"]["resourceVersion"] = live.app.metadata.resource_version.as_str().into();
    }
    patch["metadata"]["uid"] = live.app.metadata.uid.as_str().into();
    Ok(Some(patch))
}

/// Why `doomed` may not be deleted, if so. `kept` counts the Applications that exist and stay.
///
/// A hold lasts while many are doomed: creating their successors must not make them a minority.
pub fn guard(
    annotations: &Strings,
    doomed: &[String],
    kept: usize,
    stays_empty: bool,
    was_held: bool,
) -> Option<String> {
    let allows = |name| annotations.get(name).is_some_and(|value| value == "true");
    let (count, names) = (doomed.len(), first_few(doomed, ", "));
    let (what, way_out) = match () {
        _ if count == 0 || allows(annotation::ALLOW_MASS_DELETE) => return None,
        _ if stays_empty && allows(annotation::ALLOW_EMPTY) => return None,
        _ if stays_empty => {
            ("the generators yield nothing, which would delete every Application".into(), annotation::ALLOW_EMPTY)
        }
        _ if count >= MANY && (count > kept || was_held) => {
            (format!("the set would lose {count} Applications at once"), annotation::ALLOW_MASS_DELETE)
        }
        _ => return None,
    };
    Some(format!("{what} ({names}). None is deleted until the set has the annotation {way_out}: \"true\""))
}
