//! What a project lets its Applications do.

use serde_json::{Value, json};

use crate::case::{Case, IN_CLUSTER, edge, names_in, wait_until};
use crate::objects::*;

fn denying(kind: &str) -> Value {
    json!({"namespaceResourceBlacklist": [{"group": "*", "kind": kind}]})
}

#[test]
fn a_hook_cannot_leave_its_project() {
    let case = Case::start("escape");
    let outside = case.name_of("outside");
    case.api.create_namespace(&outside).unwrap();
    let confined =
        json!({"destinations": [{"server": IN_CLUSTER, "namespace": case.name}], "clusterResourceWhitelist": []});
    case.project("confined", confined.with(denying("Job")));
    let hooks = [
        ("namespace", outside.as_str(), config_map("far").within(&outside)),
        ("kind", "Job", job("denied")),
        ("scope", "ClusterRole", object("rbac.authorization.k8s.io/v1/ClusterRole", "escape-role")),
    ];
    for (folder, named, hook) in hooks {
        case.push(folder, &[hook.annotated(HOOK, "PreSync"), config_map(folder)]);
        case.declare(folder, json!({"project": "confined"}));
        case.await_complaint(folder, named);
    }
    let delivered: Vec<_> = case.writes().into_iter().filter(|write| write.namespace != case.control()).collect();
    assert_eq!(delivered, []);
}

#[test]
fn a_deletion_hook_cannot_leave_its_project() {
    let case = Case::start("last-words");
    case.project("no-jobs", denying("Job"));
    for (folder, phase) in [("before", "PreDelete"), ("after", "PostDelete")] {
        case.push(folder, &[config_map(folder), job(folder).annotated(HOOK, phase)]);
        case.declare(folder, json!({"project": "no-jobs"}));
        case.await_application(folder, "a decision", |it| {
            it["status"]["sync"]["status"] == "Synced" || !complaints(it).is_empty()
        });
        case.delete_application(folder);
        wait_until("a decision on the deletion", || {
            case.find_application(folder).is_none_or(|application| complaints(&application).contains("Job"))
        });
    }
    assert!(!case.writes().iter().any(|write| write.resource == "jobs"));
}

#[test]
fn what_a_project_now_denies_is_neither_pruned_nor_cascaded() {
    let case = Case::start("denied");
    let guarded = |name| secret(name, json!({"key": "value"}));
    case.deliver("app", &[config_map("allowed"), guarded("cascaded"), guarded("pruned")]);
    case.project("default", denying("Secret"));
    case.reconsider("app");
    case.push("app", &[config_map("allowed")]);
    case.reconsider("app");
    case.delete_application("app");
    wait_until("the cascade", || case.config_maps().is_empty());
    case.await_gone("app");
    assert_eq!(case.names("v1/Secret"), ["cascaded", "pruned"]);
}

#[test]
fn a_fetched_repository_is_given_only_to_the_project_whose_credentials_reach_it() {
    let case = Case::start("private");
    case.repository.require_login("reader", "sesame");
    case.project("owner", json!({}));
    let login = json!({"url": case.repository.url, "username": "reader", "password": "sesame", "project": "owner"});
    case.register("repository", "login", login);
    case.deliver_with("app", &[config_map("private")], json!({"project": "owner"}));

    let neighbour = case.name_of("neighbour");
    case.api.create_namespace(&neighbour).unwrap();
    // A commit id needs no listing of refs, so it could be answered from the cache alone.
    for (folder, revision) in [("branch", "main".to_owned()), ("commit", case.repository.head().unwrap())] {
        let source = json!({"path": "app", "targetRevision": revision});
        case.declare(folder, json!({"source": source, "destination": {"namespace": neighbour}}));
        let application = case.await_complaint(folder, &case.repository.url);
        assert!(items(&application["status"]["resources"]).is_empty());
    }
    assert!(names_in(case.api, CONFIG_MAP, &neighbour).is_empty());
}

#[test]
fn a_project_can_be_held_to_its_own_clusters() {
    let case = Case::start("own-cluster");
    for project in ["owner", "other"] {
        case.project(project, json!({"permitOnlyProjectScopedClusters": true}));
    }
    let on_edge = case.register_edge(json!({"bearerToken": edge().token}), json!({"project": "owner"}));
    case.deliver_with("owner", &[config_map("owner")], on_edge.clone().with(json!({"project": "owner"})));
    case.push("other", &[config_map("other")]);
    case.declare("other", on_edge.with(json!({"project": "other"})));
    case.await_complaint("other", "other");
    assert_eq!(names_in(&edge().api, CONFIG_MAP, case.name), ["owner"]);
}

#[test]
fn applications_in_other_namespaces_need_both_the_flag_and_the_project() {
    let mut case = Case::prepare("teams");
    let [invited, uninvited, unwatched] = ["teams-in-invited", "teams-in-uninvited", "teams-out"];
    case.project("default", json!({"sourceNamespaces": [invited, unwatched]}));
    for team in [unwatched, uninvited, invited] {
        case.api.create_namespace(team).unwrap();
        case.push(team, &[config_map(team)]);
        // All three have the same name.
        case.api.apply(&case.application("app", json!({"source": {"path": team}})).within(team)).unwrap();
    }
    case.serve(&["--application-namespaces", "teams-in-*"]);

    let application = |team| case.api.get(APPLICATION, team, "teams-app").unwrap().unwrap();
    wait_until("the invited to sync", || application(invited)["status"]["sync"]["status"] == "Synced");
    wait_until("the uninvited to be told", || complaints(&application(uninvited)).contains(uninvited));
    assert_eq!(case.config_maps(), [invited]);
    assert_eq!(application(unwatched)["status"], Value::Null);
    let mark = format!("{invited}_teams-app:/ConfigMap:teams/{invited}");
    assert_eq!(case.live(CONFIG_MAP, invited).unwrap().annotation(TRACKING_ID), Some(mark.as_str()));
}

#[test]
fn writes_and_deletes_impersonate_the_projects_service_account() {
    let mut case = Case::prepare("acting");
    case.settings(json!({"application.sync.impersonation.enabled": "true"}));
    let account = json!({"server": IN_CLUSTER, "namespace": case.name, "defaultServiceAccount": "deployer"});
    case.project("limited", json!({"destinationServiceAccounts": [account]}));
    let rbac = |kind| object(&format!("rbac.authorization.k8s.io/v1/{kind}"), "deployer").within(case.name);
    let role = rbac("Role").with(json!({"rules": [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}]}));
    let binding = rbac("RoleBinding").with(json!({
        "roleRef": {"kind": "Role", "name": "deployer"},
        "subjects": [{"kind": "ServiceAccount", "name": "deployer", "namespace": case.name}],
    }));
    case.api.apply(&role).and(case.api.apply(&binding)).unwrap();
    case.serve(&[]);

    let limited = json!({"project": "limited"});
    case.deliver_with("app", &[config_map("cascaded"), config_map("pruned")], limited.clone());
    case.push("app", &[config_map("cascaded")]);
    case.await_synced("app");
    case.delete_application("app");
    case.await_gone("app");

    case.push("greedy", &[secret("beyond", json!({}))]);
    case.declare("greedy", limited);
    case.await_complaint("greedy", "forbidden");
    case.push("nobody", &[config_map("unassigned")]);
    case.declare("nobody", json!({}));
    case.await_complaint("nobody", "destinationServiceAccounts");

    let writes = case.writes().into_iter().filter(|write| write.namespace == case.name);
    let users: Vec<_> = writes.map(|write| write.acting_as).collect();
    assert_eq!(users, vec![Some("system:serviceaccount:acting:deployer".to_owned()); 4]);
}

#[test]
fn orphans_are_counted_but_not_ignored_ones_and_never_deleted() {
    let case = Case::start("orphans");
    case.project(
        "default",
        json!({"orphanedResources": {"warn": true, "ignore": [{"kind": "ConfigMap", "name": "known-*"}]}}),
    );
    for name in ["stray", "known-one", "kube-root-ca.crt"] {
        case.api.create(&config_map(name).within(case.name)).unwrap();
    }
    case.deliver("app", &[config_map("managed")]);
    assert!(case.await_condition("app", "OrphanedResourceWarning").starts_with("Application has 1 orphaned resources"));
    case.api.delete(CONFIG_MAP, case.name, "stray").unwrap();
    assert_eq!(complaints(&case.reconsider("app")), "");
    assert!(case.deletions().is_empty());
}

#[test]
fn a_demand_for_signed_commits_is_not_ignored() {
    let mut case = Case::prepare("signed");
    case.project("default", json!({"signatureKeys": [{"keyID": "0123456789ABCDEF"}]}));
    case.serve(&[]);
    case.push("app", &[config_map("unsigned")]);
    case.declare("app", json!({}));
    case.await_complaint("app", "sign");
    assert_eq!(case.run("sync @app").code, 1);
    assert!(case.config_maps().is_empty());
}

#[test]
fn an_operation_cannot_name_a_source_that_the_project_forbids() {
    let mut case = Case::prepare("override");
    case.project("default", json!({"sourceRepos": [case.repository.url]}));
    case.serve(&[]);
    let foreign = Case::prepare("override-foreign");
    foreign.push("app", &[config_map("foreign")]);
    case.push("app", &[config_map("own")]);
    case.declare("app", json!({"syncPolicy": null}));
    let source = json!({"repoURL": foreign.repository.url, "targetRevision": "main", "path": "app"});
    case.patch_application("app", json!({"operation": {"sync": {"source": source}}}));
    case.await_complaint("app", &foreign.repository.url);
    assert!(case.config_maps().is_empty());
    assert_eq!(foreign.repository.requests(), 0);
}
