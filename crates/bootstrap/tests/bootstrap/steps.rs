use serde_json::{Value, json};
use tiphys_bootstrap::registration::{Id, Step};

use crate::support::*;

const BARE: &str = "name: pier\n";

fn with(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

fn step(cluster: &str, id: Id, live: &Value) -> String {
    match read(cluster, CREDENTIAL).unwrap().step(id, render(cluster, CREDENTIAL).get(id), Some(live)) {
        Ok(Step::Update { fields, patch }) => {
            assert_eq!(step(cluster, id, &with(live.clone(), patch)), "unchanged");
            fields.join(" ")
        }
        Ok(Step::Create(_)) => "create".into(),
        Ok(Step::Delete) => "delete".into(),
        Ok(Step::Unchanged) => "unchanged".into(),
        Ok(Step::Unconcerned) => "unconcerned".into(),
        Err(cause) => cause,
    }
}

fn live(id: Id, changes: Value) -> Value {
    let cluster = format!("{REPOSITORIES}  cinder: {{enabled: true}}\n{OPENSTACK}");
    with(stored(&render(if id == Id::CinderSecret { &cluster } else { REPOSITORIES }, CREDENTIAL), id), changes)
}

#[test]
fn drift_is_a_change_to_our_fields_and_nothing_else() {
    let helm = |helm: Value| json!({"spec": {"source": {"helm": helm}}});
    let cases = [
        (Id::Project, json!({"spec": {"sourceRepos": ["x"]}}), "spec.sourceRepos"),
        (Id::Project, json!({"spec": {"syncWindows": [{}]}, "metadata": {"labels": {"a": "b"}}}), "unchanged"),
        (Id::Secret, json!({"metadata": {"annotations": null}, "data": {"shard": "MQ=="}}), "unchanged"),
        (
            Id::Secret,
            json!({"metadata": {"annotations": {"rancher.cattle.io/cluster-id": "c-old"}}}),
            "metadata.annotations.rancher.cattle.io/cluster-id",
        ),
        (Id::Repo, json!({"data": {"password": "b2xk"}}), "data.password"),
        (Id::Apps, helm(json!({"values": "{'cluster':   pier}"})), "unchanged"),
        (Id::Apps, helm(json!({"values": "cluster: dock"})), "spec.source.helm.values.cluster"),
        (Id::Apps, helm(json!({"valuesObject": {"a": 1}})), "spec.source.helm.valuesObject"),
        (Id::Apps, json!({"spec": {"syncPolicy": {"automated": {"allowEmpty": null}}}, "status": {}}), "unchanged"),
        (
            Id::Apps,
            json!({"spec": {"syncPolicy": {"automated": {"enabled": false}}}}),
            "spec.syncPolicy.automated.enabled",
        ),
    ];
    for (id, changes, expected) in cases {
        assert_eq!(step(REPOSITORIES, id, &live(id, changes)), expected);
    }
    let manual = format!("{REPOSITORIES}  automated: false");
    assert_eq!(step(&manual, Id::Apps, &live(Id::Apps, json!({}))), "spec.syncPolicy.automated");
}

#[test]
fn a_roles_tokens_are_no_drift() {
    let mut project = live(Id::Project, json!({}));
    project["spec"]["roles"][0]["jwtTokens"] = json!([{"iat": 1}]);
    assert_eq!(step(REPOSITORIES, Id::Project, &project), "unchanged");
}

#[test]
fn only_what_registration_made_is_left_over() {
    let ours = json!({"managedFields": [{"manager": "tiphys-cluster/pier"}]});
    let delivered = json!({"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "x"}}});
    let cases = [
        (Id::Apps, json!({}), "delete"),
        (Id::Repo, json!({}), "delete"),
        (Id::CinderSecret, json!({}), "delete"),
        (Id::Apps, json!({"metadata": ours, "spec": {"source": {"path": "edited"}}}), "delete"),
        (Id::Apps, json!({"metadata": {"labels": null}}), "unconcerned"),
        (Id::Repo, json!({"data": {"project": null}}), "unconcerned"),
        (Id::ClusterApps, delivered.clone(), "unconcerned"),
        (Id::CinderSecret, delivered, "unconcerned"),
    ];
    for (id, changes, expected) in cases {
        assert_eq!(step(BARE, id, &live(id, changes)), expected, "{id:?}");
    }
    let cascading = live(Id::Apps, json!({"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}}));
    assert!(step(BARE, Id::Apps, &cascading).contains("could delete workloads"));
}

#[test]
fn another_clusters_application_is_not_taken() {
    let others = stored(&render(&REPOSITORIES.replace("name: pier", "name: pier-cluster"), ""), Id::Apps);
    assert!(step(REPOSITORIES, Id::ClusterApps, &others).contains("belongs to the cluster \"pier-cluster\""));
    assert!(!read(REPOSITORIES, "").unwrap().owns(Id::ClusterApps, &others));
    assert_eq!(step(BARE, Id::ClusterApps, &others), "unconcerned");
}
