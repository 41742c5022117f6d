//! The promises that a run is held to. Each function lists the breaches of one.

use std::collections::BTreeMap;

use serde_json::Value;

use super::fleet::{Fleet, HOOK_ID};
use super::journal::History;
use crate::api::{name_of, text};

const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";

/// The clusters at one moment.
#[derive(Default)]
pub struct Live {
    pub applications: Vec<Value>,
    /// Everything in the destination namespace, by cluster and name.
    pub objects: BTreeMap<(String, String), Value>,
}

/// How the clusters differ from Git, whose last commit is `head`.
pub fn differences(fleet: &Fleet, head: &str, mut live: Live) -> Vec<String> {
    let mut found = Vec::new();
    for (owner, application) in &fleet.applications {
        let position = live.applications.iter().position(|it| name_of(it) == owner);
        match position.map(|position| live.applications.remove(position)) {
            Some(stored) => found.extend(unrest(&stored, head).map(|unrest| format!("{owner} {unrest}"))),
            None => found.push(format!("{owner} is missing")),
        }
        for (name, object) in &application.objects {
            let flaw = match live.objects.remove(&(application.cluster.clone(), name.clone())) {
                None => "is missing",
                Some(live) if !live["metadata"]["deletionTimestamp"].is_null() => "is being deleted",
                Some(live) if !covers(&live, &object.manifest(name)) => "differs",
                Some(live) if mark(&live) != owner => "has another's mark",
                Some(_) => continue,
            };
            found.push(format!("{name} of {owner} {flaw}"));
        }
        // A hook may stay once it is over and no finalizer holds it.
        let is_spent = |live: &Value| live["status"]["succeeded"] == 1 && live["metadata"]["finalizers"].is_null();
        for id in application.hook_ids(owner) {
            live.objects.retain(|_, live| live["metadata"]["annotations"][HOOK_ID] != id || !is_spent(live));
        }
    }
    found.extend(live.applications.iter().map(|left| format!("{} is left over", name_of(left))));
    found.extend(live.objects.keys().map(|(cluster, name)| format!("{name} is left over on {cluster}")));
    found
}

/// `removals` has, for each name that left Git, etcd's revision just before that commit.
pub fn wrongful_deletions(history: &History, removals: &BTreeMap<String, u64>) -> Vec<String> {
    let all = history.deletions.iter().flat_map(|(name, revisions)| revisions.iter().map(move |at| (name, at)));
    all.filter(|(name, at)| removals.get(*name).is_none_or(|removed| *at <= removed))
        .map(|(name, at)| format!("{name} was deleted at revision {at}"))
        .collect()
}

pub fn repeated_hooks(history: &History) -> Vec<String> {
    let repeated = history.hook_runs.iter().filter(|(_, runs)| runs.len() > 1);
    repeated.map(|((id, release), runs)| format!("{id} of release {release} ran at revisions {runs:?}")).collect()
}

/// Only the last release counts: a later commit may overtake any other.
pub fn skipped_hooks(history: &History, fleet: &Fleet) -> Vec<String> {
    let due = fleet.applications.iter().flat_map(|(name, it)| it.hook_ids(name).map(|id| (id, it.release.to_string())));
    due.filter(|run| !history.hook_runs.contains_key(run))
        .map(|(id, release)| format!("{id} of release {release} never ran"))
        .collect()
}

fn unrest(application: &Value, head: &str) -> Option<String> {
    let (status, operation) = (&application["status"], &application["status"]["operationState"]);
    let (sync, revision) = (text(&status["sync"]["status"]), text(&status["sync"]["revision"]));
    let is_idle = application["operation"].is_null() && operation["phase"] != "Running";
    let said = format!("{} {} {}", operation["phase"], operation["message"], status["conditions"]);
    (sync != "Synced" || revision != head || !is_idle).then(|| format!("is {sync} at {revision:.7}: {said}"))
}

fn mark(live: &Value) -> &str {
    text(&live["metadata"]["annotations"][TRACKING_ID]).split(':').next().unwrap_or_default()
}

/// Whether `live` has all of `wanted`, besides what the API server adds.
fn covers(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(key, wanted)| covers(&live[key], wanted)),
        (Value::Array(live), Value::Array(wanted)) => {
            live.len() == wanted.len() && live.iter().zip(wanted).all(|(live, wanted)| covers(live, wanted))
        }
        _ => live == wanted,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::fleet::{NAMESPACE, RELEASE};
    use super::*;
    use crate::store::Stored;

    fn fleet() -> Fleet {
        Fleet::new(&["a"], fastrand::Rng::with_seed(1))
    }

    fn delivered(fleet: &Fleet) -> Live {
        let mut live = Live::default();
        for (owner, application) in &fleet.applications {
            let status = json!({"sync": {"status": "Synced", "revision": "head"}});
            live.applications.push(json!({"metadata": {"name": owner}, "status": status}));
            for (name, object) in &application.objects {
                let mut object = object.manifest(name);
                object["metadata"]["annotations"][TRACKING_ID] = format!("{owner}:/Kind:work/{name}").into();
                live.objects.insert(("a".into(), name.clone()), object);
            }
        }
        live
    }

    fn history(writes: &[(u64, &Value, &Value)]) -> History {
        let mut history = History::default();
        for &(revision, before, after) in writes {
            history.add(&Stored { revision, cluster: "a".into(), before: before.clone(), after: after.clone() });
        }
        history
    }

    #[test]
    fn each_way_of_differing_from_git_is_seen() {
        fn marker(live: &mut Live) -> &mut Value {
            live.objects.entry(("a".into(), "app-1-release".into())).or_default()
        }
        fn add_hook(live: &mut Live, finalizers: Value) {
            let metadata = json!({"annotations": {HOOK_ID: "app-1-presync"}, "finalizers": finalizers});
            live.objects.insert(("a".into(), "job".into()), json!({"metadata": metadata, "status": {"succeeded": 1}}));
        }
        let after = |damage: fn(&mut Live)| {
            let mut live = delivered(&fleet());
            damage(&mut live);
            differences(&fleet(), "head", live).join("; ")
        };
        assert_eq!(after(|live| add_hook(live, Value::Null)), "");
        assert_eq!(after(|live| add_hook(live, json!(["held"]))), "job is left over on a");
        assert_eq!(after(|live| marker(live)["data"]["release"] = "0".into()), "app-1-release of app-1 differs");
        assert_eq!(
            after(|live| marker(live)["metadata"]["annotations"][TRACKING_ID] = "app-10:".into()),
            "app-1-release of app-1 has another's mark"
        );
        assert_eq!(
            after(|live| live.objects.retain(|(_, name), _| name != "object-2")),
            "object-2 of app-1 is missing"
        );
        assert_eq!(
            after(|live| live.applications[0]["metadata"]["name"] = "old".into()),
            "app-1 is missing; old is left over"
        );
        assert!(after(|live| live.applications[0]["operation"] = json!({})).starts_with("app-1 is Synced at head"));
    }

    #[test]
    fn a_deletion_is_wrong_if_it_begins_before_the_commit_that_asks_for_it() {
        let object = json!({"kind": "ConfigMap", "metadata": {"name": "x", "namespace": NAMESPACE}});
        let mut leaving = object.clone();
        leaving["metadata"]["deletionTimestamp"] = "now".into();
        let history = history(&[(1, &Value::Null, &object), (5, &object, &leaving), (9, &leaving, &Value::Null)]);
        let judged =
            |at: Option<u64>| wrongful_deletions(&history, &at.map(|at| ("x".into(), at)).into_iter().collect());
        assert_eq!(judged(Some(4)), [""; 0]);
        assert_eq!(judged(Some(5)), ["x was deleted at revision 5"]);
        assert_eq!(judged(None), ["x was deleted at revision 5"]);
    }

    #[test]
    fn a_hook_runs_once_for_a_release_under_whatever_name() {
        let job = |name: &str, release: &str| {
            let annotations = json!({HOOK_ID: "app-1-postsync", RELEASE: release});
            json!({"kind": "Job", "metadata": {"name": name, "namespace": NAMESPACE, "annotations": annotations}})
        };
        let (first, again, next, none) = (job("a", "1"), job("b", "1"), job("a", "2"), Value::Null);
        let once = history(&[(1, &none, &first), (2, &first, &first), (3, &first, &none), (4, &none, &next)]);
        assert_eq!(repeated_hooks(&once), [""; 0]);
        assert_eq!(
            skipped_hooks(&once, &fleet())[..2],
            ["presync", "sync"].map(|stage| format!("app-1-{stage} of release 1 never ran"))
        );
        let twice = history(&[(1, &none, &first), (2, &none, &again)]);
        assert_eq!(repeated_hooks(&twice), ["app-1-postsync of release 1 ran at revisions [1, 2]"]);
    }
}
