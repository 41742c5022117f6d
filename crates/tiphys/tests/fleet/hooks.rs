//! Hooks, and ending a sync early.

use serde_json::json;
use tiphys_testbed::OUTCOME;

use crate::case::{Case, wait_until};
use crate::objects::*;

/// Lets the stand-in for the kubelet finish a held Job.
fn release(case: &Case, job: &str, outcome: &str) {
    wait_until("the hook to start", || case.live(JOB, job).is_some());
    case.api.patch(JOB, case.name, job, &json!({}).annotated(OUTCOME, outcome)).unwrap();
}

fn held_hook(name: &str, phase: &str) -> serde_json::Value {
    job(name).annotated(HOOK, phase).annotated(OUTCOME, "hold")
}

#[test]
fn nothing_is_deleted_until_the_pre_delete_hook_has_succeeded() {
    let mut case = Case::start("pre-delete");
    case.deliver("app", &[config_map("data"), held_hook("backup", "PreDelete")]);
    assert!(case.names(JOB).is_empty());

    case.delete_application("app");
    wait_until("the hook to start", || case.names(JOB) == ["backup"]);
    case.serve(&[]);
    assert_eq!(case.config_maps(), ["data"]);
    release(&case, "backup", "succeed");
    case.await_gone("app");
    assert_eq!([case.config_maps(), case.names(JOB)].concat(), [""; 0], "{:?}", case.writes());
}

#[test]
fn a_failed_pre_delete_hook_keeps_the_objects_and_says_so() {
    let case = Case::start("no-backup");
    case.deliver("app", &[config_map("data"), held_hook("backup", "PreDelete")]);
    case.delete_application("app");
    release(&case, "backup", "fail");
    assert!(case.await_condition("app", "DeletionError").contains("backup"));
    assert_eq!(case.config_maps(), ["data"]);
}

#[test]
fn a_hook_with_a_generated_name_runs_once_for_each_sync() {
    let case = Case::start("generated");
    let hook = job("").with(json!({"metadata": {"name": null, "generateName": "migrate-"}})).annotated(HOOK, "PreSync");
    let first = case.deliver("app", &[setting("app", "old"), hook.clone()]);
    let jobs = case.names(JOB);
    assert!(jobs.len() == 1 && jobs[0].starts_with("migrate-"), "{jobs:?}");
    let results = items(&first["status"]["operationState"]["syncResult"]["resources"]);
    assert!(results.iter().any(|result| result["name"] == jobs[0] && result["hookPhase"] == "Succeeded"));

    // Names hold the time to the second, and the revision.
    case.push("app", &[setting("app", "new"), hook]);
    case.await_synced("app");
    assert_eq!(case.reconsider("app")["status"]["sync"]["status"], "Synced");
    assert_eq!(case.names(JOB).len(), 2);
}

#[test]
fn a_skipped_object_is_not_applied() {
    let case = Case::start("skipped");
    case.deliver("app", &[config_map("applied"), config_map("skipped").annotated(HOOK, "Skip")]);
    assert_eq!(case.config_maps(), ["applied"]);
}

#[test]
fn terminating_a_sync_removes_its_running_hook_and_applies_no_more() {
    let case = Case::start("terminate");
    case.push("app", &[held_hook("endless", "PreSync"), config_map("later")]);
    case.declare("app", json!({}));
    wait_until("the hook to start", || case.names(JOB) == ["endless"]);
    case.succeed("terminate @app");

    let operation = &case.await_status("app", "OutOfSync")["status"]["operationState"];
    assert_eq!((&operation["phase"], &operation["message"]), (&json!("Failed"), &json!("Operation terminated")));
    wait_until("the hook to go", || case.names(JOB).is_empty());
    assert!(is_idle(&case.reconsider("app")), "automation must not start the same commit again");
    assert!(case.config_maps().is_empty());
    assert_eq!(case.run("terminate @app").code, 1);
}

#[test]
fn a_cascade_takes_finished_hooks_with_it_even_after_a_restart() {
    let mut case = Case::start("spent");
    for folder in ["now", "later"] {
        case.deliver(folder, &[config_map(folder), job(folder).annotated(HOOK, "PreSync")]);
    }
    case.delete_application("now");
    case.await_gone("now");
    assert_eq!(case.names(JOB), ["later"]);
    case.serve(&[]);
    case.delete_application("later");
    case.await_gone("later");
    assert_eq!(case.names(JOB), [""; 0]);
}

#[test]
fn a_hook_that_is_deleted_as_it_finishes_still_counts() {
    let mut case = Case::start("short-lived");
    case.push("app", &[held_hook("migrate", "PreSync"), config_map("later")]);
    case.declare("app", json!({}));
    wait_until("the hook to start", || case.names(JOB) == ["migrate"]);
    case.crash();
    release(&case, "migrate", "succeed");
    wait_until("the hook to finish", || case.live(JOB, "migrate").unwrap()["status"]["succeeded"] == 1);
    // As `ttlSecondsAfterFinished: 0` would.
    case.api.delete(JOB, case.name, "migrate").unwrap();
    case.serve(&[]);
    case.await_synced("app");
    wait_until("the hook to go", || case.names(JOB).is_empty());
    assert_eq!(case.config_maps(), ["later"]);
}

#[test]
fn deleting_an_application_in_mid_sync_leaves_no_hook_stuck() {
    let case = Case::start("mid-sync");
    for folder in ["cascading", "plain"] {
        case.push(folder, &[held_hook(folder, "PreSync"), config_map(folder)]);
        case.declare(folder, json!({}));
    }
    wait_until("the hooks to start", || case.names(JOB).len() == 2);
    case.patch_application("plain", json!({"metadata": {"finalizers": null}}));
    for folder in ["cascading", "plain"] {
        case.delete_application(folder);
        case.await_gone(folder);
    }
    assert_eq!(case.names(JOB), ["plain"]);
    case.api.delete(JOB, case.name, "plain").unwrap();
    wait_until("the orphaned hook to go", || case.names(JOB).is_empty());
}

#[test]
fn a_hook_that_is_created_while_the_source_is_broken_goes_with_its_application() {
    let case = Case::start("stray-hook");
    let gate = job("gate").annotated(HOOK, "PreSync").with(json!({"spec": {"suspend": true}}));
    case.push("app", &[gate, config_map("plain"), secret("late", json!({})).annotated(HOOK, "PostSync")]);
    case.declare("app", json!({}));
    wait_until("the first hook", || case.live(JOB, "gate").is_some());
    case.repository.remove("app").unwrap();
    case.publish();
    case.await_condition("app", "ComparisonError");
    case.api.patch(JOB, case.name, "gate", &json!({"spec": {"suspend": false}})).unwrap();
    case.await_application("app", "the sync to end", is_idle);
    assert_eq!(case.names("v1/Secret"), ["late"]);
    case.delete_application("app");
    case.await_gone("app");
    assert_eq!(case.names("v1/Secret"), [""; 0]);
}
