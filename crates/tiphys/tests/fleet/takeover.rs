//! Starting where Argo CD has been.

use serde_json::{Value, json};

use crate::case::{Case, wait_until};
use crate::objects::*;

/// Leaves a ConfigMap as Argo CD's client-side apply does.
fn apply_as_argo_cd(case: &Case, config_map: Value) {
    let mark = format!("{}:/ConfigMap:{}/{}", case.name_of("app"), case.name, config_map.name());
    let marked = config_map.within(case.name).annotated(TRACKING_ID, &mark);
    let last_applied = marked.to_string();
    let path = format!("/api/v1/namespaces/{}/configmaps?fieldManager=argocd-controller", case.name);
    case.api.post(&path, &marked.annotated("kubectl.kubernetes.io/last-applied-configuration", &last_applied)).unwrap();
}

#[test]
fn serve_refuses_to_start_beside_argo_cds_controller() {
    let mut case = Case::prepare("beside");
    let name = "argocd-application-controller";
    let labelled = |object: Value| object.labelled("app.kubernetes.io/name", name);
    case.install(labelled(workload("StatefulSet", name)));
    case.install(labelled(object("v1/Pod", name).with(json!({"spec": pod_spec()}))));
    let ready = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
    case.api.patch("v1/Pod", case.control(), &format!("{name}/status"), &ready).unwrap();
    let await_ready_replicas = |case: &Case, count: i64| {
        let set = || case.api.get("apps/v1/StatefulSet", case.control(), name).unwrap().unwrap();
        wait_until("the StatefulSet's status", || set()["status"]["readyReplicas"].as_i64().unwrap_or(0) == count);
    };
    await_ready_replicas(&case, 1);
    case.push("app", &[config_map("contested")]);
    case.declare("app", json!({}));

    let refusal = format!("{:#}", case.installation.serve(&[]).err().unwrap());
    assert!(refusal.contains("exit status: 1") && refusal.contains(name), "{refusal}");
    assert_eq!(case.writes(), []);

    case.install(labelled(workload("StatefulSet", name)).with(json!({"spec": {"replicas": 0}})));
    case.api.delete("v1/Pod", case.control(), name).unwrap();
    await_ready_replicas(&case, 0);
    case.serve(&[]);
    case.await_synced("app");
}

#[test]
fn an_object_is_adopted_without_a_write_yet_loses_a_field_that_leaves_git() {
    let mut case = Case::prepare("adopt");
    let original = config_map("inherited").with(json!({"data": {"obsolete": "yes"}}));
    apply_as_argo_cd(&case, original.clone());
    case.api.patch(CONFIG_MAP, case.name, "inherited", &json!({"data": {"foreign": "yes"}})).unwrap();
    case.serve(&[]);
    case.deliver("app", &[original]);
    case.reconsider("app");
    assert!(!case.writes().iter().any(|write| write.namespace == case.name));

    case.push("app", &[config_map("inherited")]);
    case.await_synced("app");
    assert_eq!(case.live(CONFIG_MAP, "inherited").unwrap()["data"], json!({"value": "first", "foreign": "yes"}));
}

#[test]
fn the_rehearsal_shows_changes_and_unsupported_settings_and_writes_nothing() {
    let case = Case::prepare("rehearsal");
    for name in ["changed", "dropped", "steady"] {
        apply_as_argo_cd(&case, config_map(name));
    }
    case.push("app", &[setting("changed", "second"), config_map("steady")]);
    case.declare("app", json!({}));
    case.project("signed", json!({"signatureKeys": [{"keyID": "0123456789ABCDEF"}]}));
    case.declare("unsupported", json!({"project": "signed", "source": {"path": "app"}}));

    let ran = case.run("diff --all");
    let printed = format!("{}{}", ran.stdout, ran.stderr);
    for expected in ["changed", "value: second", "dropped", "signatureKeys"] {
        assert!(printed.contains(expected), "{expected} is not in {printed}");
    }
    assert!(!printed.contains("steady"), "{printed}");
    assert_eq!(case.hub.writes_by(case.control()).unwrap(), []);
}
