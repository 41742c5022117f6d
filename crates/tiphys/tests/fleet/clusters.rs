//! Destinations that are restricted, or partly broken.

use serde_json::json;

use crate::case::{Case, edge, names_in, wait_until};
use crate::credentials::edge_account;
use crate::objects::*;

#[test]
fn a_broken_aggregated_api_holds_up_nothing_else() {
    let service = json!({"namespace": "default", "name": "absent"});
    let spec = json!({
        "group": "broken.example.com", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 1, "service": service,
    });
    edge()
        .api
        .apply(&object("apiregistration.k8s.io/v1/APIService", "v1.broken.example.com").with(json!({"spec": spec})))
        .unwrap();
    wait_until("the API to be announced", || edge().api.read_text("/apis").unwrap().contains("broken.example.com"));

    let case = Case::start("aggregated");
    let on_edge = case.register_edge(json!({"bearerToken": edge().token}), json!({}));
    case.push("user", &[object("broken.example.com/v1/Metric", "unreachable")]);
    case.declare("user", on_edge.clone());
    case.await_complaint("user", "broken.example.com");
    assert_eq!(complaints(&case.deliver_with("bystander", &[config_map("arrives")], on_edge)), "");
}

#[test]
fn a_cluster_limited_to_namespaces_needs_no_rights_outside_them() {
    let case = Case::start("confined");
    let token = edge_account("confined", json!([]));
    let on_edge = case.register_edge(json!({"bearerToken": token}), json!({"namespaces": case.name}));
    let binding = object("rbac.authorization.k8s.io/v1/RoleBinding", "confined").within(case.name).with(json!({
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": "confined", "namespace": "default"}],
    }));
    edge().api.apply(&binding).unwrap();
    case.deliver_with("inside", &[config_map("kept"), config_map("dropped")], on_edge.clone());
    case.push("inside", &[config_map("kept")]);
    case.await_synced("inside");
    assert_eq!(names_in(&edge().api, CONFIG_MAP, case.name), ["kept"]);

    case.push("outside", &[config_map("far").within("default")]);
    case.declare("outside", on_edge);
    case.await_complaint("outside", "default");
}

#[test]
fn naming_a_cluster_by_its_server_in_place_of_its_name_changes_nothing() {
    let case = Case::start("alias");
    case.deliver_with(
        "app",
        &[config_map("steady")],
        case.register_edge(json!({"bearerToken": edge().token}), json!({})),
    );
    let before = edge().api.get(CONFIG_MAP, case.name, "steady").unwrap();
    case.declare("app", json!({"destination": {"server": format!("{}/", edge().url)}}));
    let application = case.reconsider("app");
    assert_eq!((&application["status"]["sync"]["status"], complaints(&application).as_str()), (&json!("Synced"), ""));
    assert_eq!(edge().api.get(CONFIG_MAP, case.name, "steady").unwrap(), before);
}

#[test]
fn two_clusters_with_one_name_are_refused() {
    let mut case = Case::prepare("twins");
    let on_edge = case.register_edge(json!({"bearerToken": edge().token}), json!({}));
    case.install(case.hub.secret(case.control()).with(json!({"stringData": {"name": "edge"}})));
    case.serve(&[]);
    case.push("app", &[config_map("ambiguous")]);
    case.declare("app", on_edge);
    case.await_complaint("app", "edge");
    assert!(case.config_maps().is_empty() && names_in(&edge().api, CONFIG_MAP, case.name).is_empty());
}
