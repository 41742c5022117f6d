//! Manifests as people and tools really write them.

use serde_json::{Value, json};

use crate::case::{Case, wait_until};
use crate::objects::*;

/// The Deployment `web`, with these fields in its container.
fn web(fields: Value) -> Value {
    let container = pod_spec()["containers"][0].take().with(fields);
    workload("Deployment", "web").with(json!({"spec": {"template": {"spec": {"containers": [container]}}}}))
}

fn live_container(case: &Case) -> Value {
    case.live("apps/v1/Deployment", "web").unwrap()["spec"]["template"]["spec"]["containers"][0].take()
}

#[test]
fn what_the_api_server_drops_or_fills_in_is_not_drift() {
    let case = Case::start("untidy");
    let exported = json!({
        "apiVersion": "v1", "kind": "Service", "status": {"loadBalancer": {}},
        "metadata": {"name": "dns", "creationTimestamp": null, "labels": {}, "annotations": null},
        "spec": {"clusterIP": "", "externalIPs": [], "ports": [
            {"name": "tcp", "port": 53, "nodePort": null}, {"name": "udp", "port": 53, "protocol": "UDP", "targetPort": "dns"},
        ]},
    });
    let claim = json!({"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}}});
    let container = json!({"name": "main", "image": "example.com/main", "env": [{"name": "EMPTY", "value": ""}], "args": [], "resources": {}});
    let pod = json!({"hostNetwork": false, "containers": [container]});
    let store = workload("StatefulSet", "store")
        .with(json!({"spec": {"volumeClaimTemplates": [claim], "template": {"spec": pod}}}));
    let role =
        object("rbac.authorization.k8s.io/v1/ClusterRole", "untidy").within("ignored").with(json!({"rules": []}));
    let objects = [exported, store, role, secret("empty", json!({"key": ""})), job("once")];
    case.deliver("app", &objects);
    case.await_application("app", "Healthy", |application| application["status"]["health"]["status"] == "Healthy");
    case.publish();
    assert_eq!(complaints(&case.await_synced("app")), "");
    case.succeed("sync @app");
    let applied: Vec<_> = case.writes().into_iter().filter(|write| write.namespace != case.control()).collect();
    assert_eq!(applied.len(), objects.len(), "{applied:?}");
}

#[test]
fn an_object_copied_from_a_cluster_can_be_delivered_and_changed() {
    let case = Case::start("exported");
    let mut exported = case.api.create(&config_map("copied").within(case.name)).unwrap();
    case.api.delete(CONFIG_MAP, case.name, "copied").unwrap();
    case.deliver("app", std::slice::from_ref(&exported));
    exported["data"]["value"] = json!("new");
    case.push("app", &[exported]);
    case.await_synced("app");
    assert_eq!(case.value("copied"), "new");
}

#[test]
fn of_two_objects_with_one_name_the_last_wins_with_a_warning() {
    let case = Case::start("repeated");
    case.deliver("app", &[setting("twice", "first"), setting("twice", "last").within(case.name)]);
    assert!(case.await_condition("app", "RepeatedResourceWarning").contains("twice"));
    assert_eq!(case.value("twice"), "last");
}

#[test]
fn a_misspelled_annotation_is_named_and_a_misspelled_guard_still_guards() {
    let case = Case::start("typo");
    for (folder, key, value) in [
        ("option", SYNC_OPTIONS, "Replase=true"),
        ("wave", "argocd.argoproj.io/sync-wave", "last"),
        ("hook", HOOK, "Presync"),
    ] {
        case.push(folder, &[config_map(folder).annotated(key, value)]);
        case.declare(folder, json!({}));
        case.await_complaint(folder, value);
    }
    case.deliver("guard", &[setting("app", "old"), config_map("guarded").annotated(SYNC_OPTIONS, "Prune=flase")]);
    case.push("guard", &[setting("app", "new")]);
    wait_until("the sync", || case.value("app") == "new");
    case.await_status("guard", "OutOfSync");
    assert!(case.deletions().is_empty());
}

#[test]
fn waves_are_applied_upwards_and_removed_downwards() {
    let case = Case::start("waves");
    let wave = |name, number| config_map(name).annotated("argocd.argoproj.io/sync-wave", number);
    let lasting = [wave("b-late", "10"), wave("d-early", "-1")];
    case.deliver("app", &[&lasting[..], &[wave("a-second", "2"), wave("c-third", "9")]].concat());
    case.push("app", &lasting);
    case.await_synced("app");
    case.delete_application("app");
    case.await_gone("app");
    let order: Vec<_> =
        case.writes().into_iter().filter(|write| write.namespace == case.name).map(|write| write.name).collect();
    assert_eq!(order, ["d-early", "a-second", "c-third", "b-late", "c-third", "a-second", "b-late", "d-early"]);
}

#[test]
fn a_list_entry_that_leaves_git_leaves_the_cluster_even_after_an_edit_by_hand() {
    let case = Case::start("co-owned");
    let with_variables = |names: &[&str]| {
        let variables: Vec<_> = names.iter().map(|name| json!({"name": name, "value": "Git"})).collect();
        web(json!({"env": variables}))
    };
    let variables = || live_container(&case)["env"].take();
    case.deliver("app", &[with_variables(&["KEPT", "DROPPED"])]);
    let mut edit = with_variables(&["KEPT", "DROPPED"]);
    edit["spec"]["template"]["spec"]["containers"][0]["env"][1]["value"] = json!("by hand");
    case.api.patch("apps/v1/Deployment", case.name, "web", &edit).unwrap();
    wait_until("self-healing", || variables()[1]["value"] == "Git");

    case.push("app", &[with_variables(&["KEPT"])]);
    case.await_synced("app");
    assert_eq!(variables(), json!([{"name": "KEPT", "value": "Git"}]));
}

#[test]
fn a_deployment_can_change_to_the_recreate_strategy() {
    let case = Case::start("strategy");
    case.deliver("app", &[workload("Deployment", "web")]);
    // The API server has filled in `rollingUpdate`, which is invalid beside this type.
    case.push("app", &[workload("Deployment", "web").with(json!({"spec": {"strategy": {"type": "Recreate"}}}))]);
    case.await_synced("app");
    assert_eq!(case.live("apps/v1/Deployment", "web").unwrap()["spec"]["strategy"], json!({"type": "Recreate"}));
}

#[test]
fn a_sync_leaves_events_and_a_finished_result_for_every_object() {
    let case = Case::start("recorded");
    let changes =
        json!({"destination": {"namespace": "recorded-new"}, "syncPolicy": {"syncOptions": ["CreateNamespace=true"]}});
    let application =
        case.deliver_with("app", &[workload("Deployment", "web"), job("check").annotated(HOOK, "PostSync")], changes);
    let results = items(&application["status"]["operationState"]["syncResult"]["resources"]);
    assert_eq!(results.iter().map(|result| &result["hookPhase"]).collect::<Vec<_>>(), ["Succeeded"; 3], "{results:?}");
    wait_until("the events", || {
        let events = case.api.list("v1/Event", case.control()).unwrap();
        ["OperationStarted", "OperationCompleted", "ResourceUpdated"].iter().all(|reason| {
            events.iter().any(|event| {
                event["reason"] == *reason && event["involvedObject"]["uid"] == application["metadata"]["uid"]
            })
        })
    });
}

#[test]
fn one_alternative_can_replace_another_that_the_api_server_had_completed() {
    let case = Case::start("alternatives");
    let version = |probe: Value, variable: Value, volume: Value, service: Value| {
        let volumes = json!({"spec": {"template": {"spec": {"volumes": [volume.with(json!({"name": "files"}))]}}}});
        let container = json!({"livenessProbe": probe, "env": [variable.with(json!({"name": "WHO"}))]});
        let ports = json!({"ports": [{"port": 80}]});
        [web(container).with(volumes), object("v1/Service", "web").with(json!({"spec": ports.with(service)}))]
    };
    case.deliver(
        "app",
        &version(
            json!({"httpGet": {"port": 80}}),
            json!({"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}),
            json!({"configMap": {"name": "files"}}),
            json!({"type": "NodePort"}),
        ),
    );
    case.push(
        "app",
        &version(
            json!({"tcpSocket": {"port": 80}}),
            json!({"value": "me"}),
            json!({"secret": {"secretName": "files"}}),
            json!({"type": "ClusterIP"}),
        ),
    );
    case.await_synced("app");
    assert_eq!(live_container(&case)["env"], json!([{"name": "WHO", "value": "me"}]));
}

#[test]
fn a_variable_that_is_set_twice_is_delivered_with_its_last_value() {
    let case = Case::start("set-twice");
    // A chart's default, followed by the user's `extraEnv`.
    let variables = json!([{"name": "LEVEL", "value": "info"}, {"name": "LEVEL", "value": "debug"}]);
    case.deliver("app", &[web(json!({"env": variables}))]);
    assert_eq!(items(&live_container(&case)["env"]).last(), Some(&variables[1]));
}

#[test]
fn an_unknown_field_is_dropped_when_validation_is_off() {
    let case = Case::start("lenient");
    case.deliver("app", &[web(json!({"notInThisVersion": true})).annotated(SYNC_OPTIONS, "Validate=false")]);
    assert_eq!(live_container(&case)["image"], "example.com/main");
}

#[test]
fn keys_that_a_template_left_without_a_value_are_not_drift() {
    let case = Case::start("blank");
    let text = "apiVersion: v1\nkind: KIND\nmetadata:\n  name: blank\n  labels:\n    team:\ndata:\n  unset:\n";
    for kind in ["ConfigMap", "Secret"] {
        case.repository.write(format!("app/{kind}.yaml"), text.replace("KIND", kind)).unwrap();
    }
    case.publish();
    case.declare("app", json!({}));
    case.await_synced("app");
    case.succeed("sync @app");
    assert_eq!(case.writes().iter().filter(|write| write.name == "blank").count(), 2);
}
