//! Errors, restarts and uninstalling delete nothing, and a quiet fleet writes nothing.

use serde_json::{Value, json};

use crate::case::{Case, define_kinds, edge, names_in, wait_until};
use crate::credentials::edge_account;
use crate::objects::*;

fn may_become_empty() -> Value {
    json!({"syncPolicy": {"automated": {"allowEmpty": true}}})
}

#[test]
fn a_removed_object_is_pruned_with_its_uid_as_a_precondition() {
    let case = Case::start("pruned");
    case.deliver("app", &[config_map("kept"), config_map("dropped")]);
    let dropped = case.live(CONFIG_MAP, "dropped").unwrap();
    case.push("app", &[config_map("kept")]);
    case.await_synced("app");
    assert_eq!(case.config_maps(), ["kept"]);
    let deletion = case.writes().into_iter().find(|write| write.verb == "delete").unwrap();
    assert_eq!(json!(deletion.expected_uid), dropped["metadata"]["uid"]);
}

#[test]
fn no_source_error_is_taken_for_an_empty_list() {
    let case = Case::start("errors");
    let (objects, repository) = ([config_map("one"), config_map("two")], &case.repository);
    case.deliver_with("app", &objects, may_become_empty());
    let good = repository.head().unwrap();
    let write = |text: &str| repository.write("app/all.yaml", text).unwrap();
    let breakages: [(&str, &dyn Fn()); 5] = [
        ("all.yaml", &|| write("apiVersion: v1\nkind: [ConfigMap\n")),
        ("all.yaml", &|| write("apiVersion: v1\nmetadata: {name: one}\n")),
        ("app", &|| repository.remove("app").unwrap()),
        ("main", &|| drop(repository.git(&["branch", "--move", "elsewhere"]).unwrap())),
        (&repository.url, &|| repository.go_down()),
    ];
    for (named, breakage) in breakages {
        breakage();
        case.publish();
        let application = case.reconsider("app");
        assert!(condition(&application, "ComparisonError").is_some_and(|message| message.contains(named)), "{named}");
        assert_eq!(application["status"]["sync"]["status"], "Unknown");

        repository.come_back();
        repository.git(&["checkout", "--force", "-B", "main", &good]).unwrap();
        assert_eq!(complaints(&case.reconsider("app")), "");
    }
    assert_eq!(case.config_maps(), ["one", "two"]);
    assert!(case.deletions().is_empty());
}

#[test]
fn one_failing_source_of_several_prunes_nothing() {
    let case = Case::start("partial");
    case.write("left", &[config_map("left")]);
    case.push("right", &[config_map("right")]);
    let source = |path| json!({"repoURL": case.repository.url, "targetRevision": "main", "path": path});
    case.declare("app", json!({"source": null, "sources": [source("left"), source("right")]}));
    wait_until("both objects", || case.config_maps() == ["left", "right"]);

    case.repository.remove("right").unwrap();
    case.publish();
    case.await_condition("app", "ComparisonError");
    case.reconsider("app");
    assert_eq!(case.config_maps(), ["left", "right"]);
}

#[test]
fn a_kind_that_cannot_be_listed_stops_only_the_applications_that_use_it() {
    let case = Case::start("unlisted");
    let rules = json!([
        {"apiGroups": [""], "resources": ["configmaps", "namespaces"], "verbs": ["*"]},
        {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "create", "patch", "delete"]},
    ]);
    let on_edge = case.register_edge(json!({"bearerToken": edge_account("unlisted", rules)}), json!({}));
    case.push("blind", &[secret("hidden", json!({"key": "value"}))]);
    case.declare("blind", on_edge.clone());
    case.await_complaint("blind", "Secret");
    assert_ne!(case.reconsider("blind")["status"]["sync"]["status"], "Synced");

    case.deliver_with("sighted", &[config_map("seen")], on_edge);
    assert_eq!(names_in(&edge().api, CONFIG_MAP, case.name), ["seen"]);
}

#[test]
fn a_cluster_that_is_no_longer_registered_keeps_its_objects() {
    let case = Case::start("unregistered");
    let on_edge = case.register_edge(json!({"bearerToken": edge().token}), json!({}));
    case.deliver_with("app", &[config_map("remote")], on_edge.with(may_become_empty()));
    case.api.delete("v1/Secret", case.control(), "edge").unwrap();
    case.await_complaint("app", "edge");
    case.reconsider("app");
    assert_eq!(names_in(&edge().api, CONFIG_MAP, case.name), ["remote"]);
    assert!(case.config_maps().is_empty(), "the hub must not stand in for a lost destination");
}

#[test]
fn an_invalid_object_changes_nothing() {
    let case = Case::start("invalid");
    case.deliver("app", &[setting("changed", "old"), config_map("dropped")]);
    let invalid = workload("Deployment", "negative").with(json!({"spec": {"replicas": -1}}));
    let late = invalid.annotated("argocd.argoproj.io/sync-wave", "5");
    case.push("app", &[setting("changed", "new"), config_map("added"), late]);
    case.await_complaint("app", "spec.replicas");
    assert_eq!(case.config_maps(), ["changed", "dropped"]);
    assert_eq!(case.value("changed"), "old");
}

#[test]
fn a_link_cannot_read_the_controllers_files() {
    let case = Case::start("link");
    let outside = case.installation.kubeconfig.with_file_name("link-outside.yaml");
    std::fs::write(&outside, config_map("stolen").to_string()).unwrap();
    case.write("app", &[config_map("honest")]);
    std::os::unix::fs::symlink(&outside, case.repository.folder.join("app/link.yaml")).unwrap();
    case.publish();
    case.declare("app", json!({}));
    assert!(case.await_condition("app", "ComparisonError").contains("link.yaml"));
    assert!(case.config_maps().is_empty());
}

#[test]
fn a_quiet_fleet_causes_no_writes_even_across_a_restart() {
    let mut case = Case::prepare("quiet");
    case.settings(json!({"timeout.reconciliation": "1s", "timeout.reconciliation.jitter": "0s"}));
    case.serve(&[]);
    let limits = json!([{"name": "main", "image": "example.com/main", "resources": {"limits": {"cpu": 0.5}}}]);
    let respelled = workload("Deployment", "web").with(json!({"spec": {"template": {"spec": {"containers": limits}}}}));
    case.deliver("app", &[config_map("plain"), secret("coded", json!({"key": "value"})), respelled]);
    case.await_application("app", "Healthy", |application| application["status"]["health"]["status"] == "Healthy");

    let await_polls = |case: &Case| {
        let before = case.repository.requests();
        wait_until("several polls", || case.repository.requests() >= before + 6);
    };

    await_polls(&case);
    let before = case.writes().len();
    await_polls(&case);
    case.serve(&[]);
    await_polls(&case);
    assert_eq!(case.writes()[before..], []);
}

/// Whether the controller lets the Application go or holds it and says why, it has then made its decision.
fn assert_uninstalling_spares_the_objects(case: &Case) {
    wait_until("a decision on the deleted Application", || {
        case.find_application("app").is_none_or(|application| {
            application["metadata"]["deletionTimestamp"].is_string() && complaints(&application).contains("terminating")
        })
    });
    assert_eq!(case.config_maps(), ["workload"]);
    assert!(case.deletions().is_empty());
}

#[test]
fn deleting_the_control_namespace_deletes_no_workload() {
    let case = Case::start("uninstall");
    case.deliver("app", &[config_map("workload")]);
    case.api.delete(NAMESPACE, "", case.control()).unwrap();
    assert_uninstalling_spares_the_objects(&case);
}

#[test]
fn deleting_the_application_definition_deletes_no_workload() {
    // No other test uses the edge cluster as its hub.
    define_kinds(edge());
    let mut case = Case::prepare_on(edge(), "undefine");
    case.serve(&[]);
    case.deliver("app", &[config_map("workload")]);
    case.api.delete(DEFINITION, "", "applications.argoproj.io").unwrap();
    assert_uninstalling_spares_the_objects(&case);
}

#[test]
fn a_kind_that_left_git_while_the_controller_was_down_is_not_orphaned() {
    let mut case = Case::start("last-of-kind");
    case.deliver("app", &[config_map("kept"), secret("dropped", json!({}))]);
    case.crash();
    case.push("app", &[config_map("kept")]);
    case.serve(&[]);
    case.await_synced("app");
    assert_eq!(case.deletions(), ["dropped"]);
}

#[test]
fn an_application_is_not_deleted_past_a_source_that_may_hold_hooks() {
    let mut case = Case::start("blind-delete");
    case.deliver("app", &[config_map("data"), job("backup").annotated(HOOK, "PreDelete")]);
    case.crash();
    case.repository.go_down();
    case.delete_application("app");
    case.serve(&[]);
    case.await_complaint("app", &case.repository.url);
    assert_eq!(case.config_maps(), ["data"]);
    case.repository.come_back();
    case.await_gone("app");
    let delivered: Vec<_> = case.writes().into_iter().filter(|write| write.namespace == case.name).collect();
    let position = |verb: &str, name: &str| {
        delivered.iter().position(|write| write.name == name && (write.verb == "delete") == (verb == "delete"))
    };
    assert!(position("apply", "backup").unwrap() < position("delete", "data").unwrap());
}

#[test]
fn automation_and_reconciling_can_each_be_switched_off() {
    let case = Case::start("switched-off");
    for folder in ["disabled", "skipped", "witness"] {
        case.push(folder, &[config_map(folder)]);
    }
    case.install(case.application("skipped", json!({})).annotated("argocd.argoproj.io/skip-reconcile", "true"));
    case.declare("disabled", json!({"syncPolicy": {"automated": {"enabled": false}}}));
    case.declare("witness", json!({}));
    case.await_synced("witness");
    assert_eq!(case.reconsider("disabled")["status"]["sync"]["status"], "OutOfSync");
    assert_eq!(case.config_maps(), ["witness"]);
}
