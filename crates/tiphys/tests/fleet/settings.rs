//! Changing `argocd-cm` under a running controller.

use serde_json::json;

use crate::case::{Case, wait_until};
use crate::objects::*;

#[test]
fn excluding_a_kind_that_was_delivered_deletes_nothing() {
    let case = Case::start("excluded");
    case.deliver("app", &[config_map("managed"), secret("let-go", json!({}))]);
    case.settings(json!({"resource.exclusions": "- {apiGroups: [''], kinds: [Secret], clusters: ['*']}"}));
    assert!(case.await_condition("app", "ExcludedResourceWarning").contains("let-go"));
    case.delete_application("app");
    case.await_gone("app");
    assert_eq!(case.deletions(), ["managed"]);
}

#[test]
fn settings_that_cannot_be_read_stop_syncing_until_they_are_fixed() {
    let case = Case::start("unreadable");
    case.deliver("app", &[config_map("kept"), config_map("dropped")]);
    for (key, value) in
        [("resource.exclusions", "- kinds: [ConfigMap"), ("application.resourceTrackingMethod", "labels")]
    {
        case.settings(json!({key: value}));
        case.await_complaint("app", key);
    }
    case.push("app", &[config_map("kept")]);
    case.reconsider("app");
    assert!(case.deletions().is_empty());
    case.settings(json!({}));
    wait_until("the prune", || case.config_maps() == ["kept"]);
}

#[test]
fn a_new_tracking_method_marks_objects_anew_and_deletes_none() {
    let case = Case::start("retrack");
    case.deliver("app", &[config_map("marked")]);
    for (method, has_label) in [("label", true), ("annotation", false)] {
        case.settings(json!({"application.resourceTrackingMethod": method}));
        wait_until(method, || {
            let live = case.live(CONFIG_MAP, "marked").unwrap();
            live["metadata"]["labels"].is_object() == has_label && live.annotation(TRACKING_ID).is_some() != has_label
        });
        case.await_synced("app");
    }
    assert!(case.deletions().is_empty());
}

#[test]
fn a_health_script_takes_effect_at_once_and_a_runaway_one_stays_its_own_problem() {
    let case = Case::start("scripts");
    case.deliver("scripted", &[config_map("judged")]);
    let await_health = |folder, status: &str| {
        case.await_application(folder, status, |application| application["status"]["health"]["status"] == status)
    };
    let key = "resource.customizations.health.ConfigMap";
    case.settings(json!({key: "return {status = 'Degraded', message = obj.data.value}"}));
    assert_eq!(await_health("scripted", "Degraded")["status"]["resources"][0]["health"]["message"], "first");

    case.settings(json!({key: "while true do end"}));
    await_health("scripted", "Unknown");
    case.deliver("bystander", &[workload("Deployment", "web")]);
    await_health("bystander", "Healthy");
}

#[test]
fn a_difference_can_be_ignored_for_the_whole_fleet() {
    let case = Case::start("fleet-wide");
    case.deliver_with("app", &[config_map("tuned")], json!({"syncPolicy": {"automated": {"selfHeal": false}}}));
    case.api.apply(&setting("tuned", "by hand").within(case.name)).unwrap();
    case.await_status("app", "OutOfSync");
    case.settings(json!({"resource.customizations.ignoreDifferences.all": "jsonPointers: [/data/value]"}));
    case.await_synced("app");
    assert_eq!(case.value("tuned"), "by hand");
}
