//! Sync options.

use serde_json::{Value, json};

use crate::case::{Case, wait_until};
use crate::objects::*;

fn options(options: &[&str]) -> Value {
    json!({"syncPolicy": {"syncOptions": options}})
}

#[test]
fn only_changed_objects_are_applied_whatever_the_apply_options_say() {
    let case = Case::start("only-changed");
    for (folder, value) in [("on", "true"), ("off", "false")] {
        let chosen = options(&[&format!("ServerSideApply={value}"), &format!("ApplyOutOfSyncOnly={value}")]);
        let steady = config_map(&format!("{folder}-steady"));
        case.deliver_with(folder, &[steady.clone(), setting(folder, "old")], chosen);
        case.push(folder, &[steady.clone(), setting(folder, "new")]);
        case.await_synced(folder);
        assert_eq!(case.writes().iter().filter(|write| write.name == steady.name()).count(), 1);
        let owner = &case.live(CONFIG_MAP, folder).unwrap()["metadata"]["managedFields"][0];
        assert_eq!((&owner["manager"], &owner["operation"]), (&json!("argocd-controller"), &json!("Apply")));
    }
}

#[test]
fn a_misspelled_field_is_refused_unless_validation_is_off() {
    let case = Case::start("validate");
    let invalid = workload("Deployment", "negative").with(json!({"spec": {"replicas": -1}}));
    case.push("unchecked", &[config_map("valid"), invalid.annotated("argocd.argoproj.io/sync-wave", "1")]);
    case.declare("unchecked", options(&["Validate=false"]));
    case.await_complaint("unchecked", "spec.replicas");

    case.push("checked", &[config_map("misspelled").with(json!({"dta": {"key": "value"}}))]);
    case.declare("checked", json!({}));
    case.await_complaint("checked", "dta");
    assert_eq!(case.config_maps(), ["valid"]);
}

#[test]
fn a_kind_that_appears_during_the_sync_needs_its_dry_run_skipped() {
    let case = Case::start("missing-kind");
    let widget = object("late.example.com/v1/Widget", "widget").annotated("argocd.argoproj.io/sync-wave", "1");
    case.push("app", &[config_map("operator"), widget.clone()]);
    case.declare("app", json!({}));
    case.await_complaint("app", "Widget");
    assert!(case.config_maps().is_empty());

    case.push("app", &[config_map("operator"), widget.annotated(SYNC_OPTIONS, "SkipDryRunOnMissingResource=true")]);
    wait_until("the first wave", || case.config_maps() == ["operator"]);
    case.api.define(&definition("late.example.com")).unwrap();
    wait_until("the widget", || case.live("late.example.com/v1/Widget", "widget").is_some());
}

#[test]
fn the_propagation_policy_decides_what_becomes_of_dependents() {
    let case = Case::start("propagation");
    for policy in ["orphan", "foreground"] {
        let anchor = config_map(&format!("{policy}-anchor"));
        let chosen = options(&[&format!("PrunePropagationPolicy={policy}")]);
        case.deliver_with(policy, &[anchor.clone(), config_map(policy)], chosen);
        let uid = &case.live(CONFIG_MAP, policy).unwrap()["metadata"]["uid"];
        let owners = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": policy, "uid": uid}]);
        let dependent =
            config_map(&format!("{policy}-dependent")).with(json!({"metadata": {"ownerReferences": owners}}));
        case.api.create(&dependent.within(case.name)).unwrap();
        case.push(policy, &[anchor]);
        case.await_synced(policy);
    }
    wait_until("garbage collection", || {
        case.config_maps() == ["foreground-anchor", "orphan-anchor", "orphan-dependent"]
    });
}

#[test]
fn a_deletion_that_asks_for_confirmation_waits_for_it() {
    let case = Case::start("confirm");
    case.deliver("app", &[config_map("precious").annotated(SYNC_OPTIONS, "Delete=confirm")]);
    case.delete_application("app");
    case.await_complaint("app", "precious");
    assert_eq!(case.config_maps(), ["precious"]);
    let now = jiff::Timestamp::now().strftime("%FT%TZ").to_string();
    case.patch_application("app", json!({}).annotated("argocd.argoproj.io/deletion-approved", &now));
    case.await_gone("app");
    assert!(case.config_maps().is_empty());
}

#[test]
fn prune_and_delete_can_be_turned_off_for_a_whole_application() {
    let case = Case::start("hands-off");
    case.deliver_with(
        "app",
        &[config_map("cascaded"), config_map("pruned")],
        options(&["Prune=false", "Delete=false"]),
    );
    case.push("app", &[setting("cascaded", "new")]);
    wait_until("the sync", || case.value("cascaded") == "new");
    case.await_status("app", "OutOfSync");
    case.delete_application("app");
    case.await_gone("app");
    assert_eq!(case.config_maps(), ["cascaded", "pruned"]);
}

#[test]
fn differences_are_ignored_by_jq_and_by_field_manager() {
    let case = Case::start("ignored");
    let rules = json!([
        {"kind": "ConfigMap", "name": "by-jq", "jqPathExpressions": [".data.value | select(startswith(\"tuned\"))"]},
        {"kind": "ConfigMap", "name": "by-manager", "managedFieldsManagers": ["testbed"]},
    ]);
    let objects = ["by-jq", "by-manager", "watched"].map(|name| setting(name, "tuned in Git"));
    case.deliver_with(
        "app",
        &objects,
        json!({"ignoreDifferences": rules}).with(options(&["RespectIgnoreDifferences=true"])),
    );
    for object in &objects {
        case.api.apply(&setting(object.name(), "tuned by hand").within(case.name)).unwrap();
    }
    wait_until("self-healing", || case.value("watched") == "tuned in Git");
    case.await_synced("app");
    assert_eq!([case.value("by-jq"), case.value("by-manager")], ["tuned by hand", "tuned by hand"]);
}
