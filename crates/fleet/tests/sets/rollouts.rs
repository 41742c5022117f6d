use serde_json::{Value, json};
use tiphys_fleet::Recipe;
use tiphys_fleet::rollout::{Member, Progress, Sight};
use tiphys_model::{Application, HealthStatus, SyncCode, Time};

use crate::decisions::listing;
use crate::world::{expand, yaml};

/// Applications named `a…` are in step 1, and `b…` in step 2.
fn set(names: &[&str], max_update: &str) -> Value {
    let step = |letter| {
        format!("{{matchExpressions: [{{key: step, operator: In, values: [{letter}]}}], maxUpdate: {max_update}}}")
    };
    let template = "{metadata: {labels: {step: '{{ substr 0 1 .name }}'}}, spec: {syncPolicy: {automated: {prune: true}, retry: {limit: 2, refresh: true}}}}";
    listing(
        names,
        &format!(
            "{{template: {template}, strategy: {{type: RollingSync, rollingSync: {{steps: [{}, {}]}}}}}}",
            step("a"),
            step("b")
        ),
    )
}

/// Each state is `absent`, `unseen`, or a revision followed by any of `synced`, `sick`, `asked`, `syncing`, `failed`.
/// What failed is a sync to `r1`.
fn advance(set: &Value, states: &[&str], earlier: &Progress) -> Progress {
    let expansion = expand(set).unwrap();
    let spec = &expansion.children[0].wanted.spec;
    let application = |state: &&str| {
        let phase = [("syncing", "Running"), ("failed", "Failed")].into_iter().find(|(word, _)| state.contains(word));
        let r1 = json!({"revision": "r1"});
        let last = phase.map(|(_, phase)| json!({"phase": phase, "startedAt": Time::default(), "operation": {"sync": r1}, "syncResult": r1}));
        let operation = (state.contains("asked") || state.contains("syncing")).then(|| json!({"sync": {}}));
        serde_json::from_value(json!({"spec": spec, "operation": operation, "status": {"operationState": last}}))
            .unwrap()
    };
    let sight = |state: &str| Sight {
        revisions: vec![state[..2].into()],
        sync: if state.contains("synced") { SyncCode::Synced } else { SyncCode::OutOfSync },
        health: if state.contains("sick") { HealthStatus::Degraded } else { HealthStatus::Healthy },
    };
    let apps: Vec<Application> = states.iter().map(application).collect();
    let members = expansion.children.iter().zip(&apps).zip(states);
    let members = members.map(|((child, app), state)| Member {
        child,
        live: (*state != "absent").then_some(app),
        sight: state.starts_with('r').then(|| sight(state)),
    });
    Recipe::new(set).unwrap().strategy.unwrap().advance(
        &members.collect::<Vec<_>>(),
        &expansion.refusals,
        &earlier.statuses,
        Time::default(),
    )
}

/// Each moment gives the Applications' states, and their statuses then. A star marks a sync that is requested.
#[track_caller]
fn check(set: &Value, moments: &[(&[&str], &str)]) {
    let mut progress = Progress::default();
    for (states, wanted) in moments {
        progress = advance(set, states, &progress);
        let star = |name: &str| if progress.syncs.iter().any(|(other, _)| other == name) { "*" } else { "" };
        let found: Vec<_> =
            progress.statuses.iter().map(|it| format!("{}{}", it.status, star(&it.application))).collect();
        assert_eq!(found.join(" "), *wanted, "{states:?}");
    }
}

#[test]
fn a_step_finishes_only_on_health_seen_at_the_target_revision() {
    check(
        &set(&["a", "b"], "null"),
        &[
            (&["absent", "r1"], "Waiting Waiting"),
            (&["r1", "r1"], "Pending* Waiting"),
            (&["r1 asked", "r1"], "Pending Waiting"),
            (&["r1 synced syncing", "r1"], "Progressing Waiting"),
            (&["r1 synced sick", "r1"], "Progressing Waiting"),
            (&["r1 synced", "r1"], "Healthy Pending*"),
            (&["r1 synced", "r1 synced"], "Healthy Healthy"),
            // A commit that the second step has noticed, and the first not yet.
            (&["unseen", "r2"], "Healthy Waiting"),
            (&["r2", "r2"], "Pending* Waiting"),
            // Another commit overtakes the sync.
            (&["r3 syncing", "r3"], "Progressing Waiting"),
            (&["r3", "r3"], "Pending* Waiting"),
            (&["r3 synced", "r3"], "Healthy Pending*"),
        ],
    );
}

#[test]
fn a_request_that_is_lost_in_the_second_of_the_last_sync_is_made_again() {
    let moments: [(&[&str], _); 2] =
        [(&["r2 failed", "r2"], "Pending* Waiting"), (&["r2 failed", "r2"], "Pending* Waiting")];
    check(&set(&["a", "b"], "null"), &moments);
}

#[test]
fn a_failed_sync_holds_the_rollout_until_the_next_commit() {
    let moments: [(&[&str], _); 4] = [
        (&["r1", "r1"], "Pending* Waiting"),
        (&["r1 failed", "r1"], "Progressing Waiting"),
        (&["r1 synced failed", "r1"], "Progressing Waiting"),
        (&["r2 failed", "r2"], "Pending* Waiting"),
    ];
    check(&set(&["a", "b"], "null"), &moments);
}

#[test]
fn a_failure_at_an_older_revision_does_not_count() {
    check(
        &set(&["a", "b"], "null"),
        &[(&["r2 synced sick failed", "r2"], "Progressing Waiting"), (&["r2 synced failed", "r2"], "Healthy Pending*")],
    );
}

#[test]
fn a_step_that_has_fallen_ill_or_cannot_be_created_holds_the_next() {
    check(
        &set(&["a", "b"], "null"),
        &[(&["r1 synced", "unseen"], "Healthy Waiting"), (&["r1 synced sick", "r1"], "Healthy Waiting")],
    );
    check(&set(&["a_", "b"], "null"), &[(&["r1"], "Waiting")]);
}

#[test]
fn max_update_paces_a_step_and_an_application_in_no_step_is_never_synced() {
    for (max_update, wanted) in [
        ("0", "Waiting Waiting Waiting"),
        ("2", "Pending* Pending* Waiting"),
        ("10%", "Pending* Waiting Waiting"),
        ("100%", "Pending* Pending* Pending*"),
    ] {
        check(&set(&["a1", "a2", "a3", "c"], max_update), &[(&["r1"; 4], &format!("{wanted} Waiting"))]);
    }
    check(
        &set(&["a1", "a2"], "1"),
        &[(&["r1 synced sick", "r1"], "Progressing Waiting"), (&["r1 synced", "r1"], "Healthy Pending*")],
    );
}

#[test]
fn the_rollout_syncs_in_place_of_automation_and_at_a_fixed_revision() {
    let set = set(&["a"], "null");
    assert_eq!(expand(&set).unwrap().children[0].wanted.spec.automation(), None);
    let operation = json!(advance(&set, &["r1"], &Progress::default()).syncs[0].1);
    assert_eq!((&operation["sync"], &operation["retry"]), (&yaml("{revision: r1, prune: true}"), &yaml("{limit: 2}")));
}
