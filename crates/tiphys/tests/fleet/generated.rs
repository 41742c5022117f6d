//! What a chart generates is applied once and then kept.

use serde_json::{Value, json};
use tiphys_model::names::annotation;

use crate::case::Case;
use crate::objects::*;

/// Commits the example fleet's chart with these values, and gives the live password and pod checksum once it is synced.
fn deliver_queue(case: &Case, values: Value) -> [Value; 2] {
    macro_rules! example {
        ($($file:literal),*) => { [$(($file, include_str!(concat!("../../../../examples/fleet/queue/", $file)))),*] };
    }
    for (file, content) in example!(
        "Chart.yaml",
        "values.yaml",
        "templates/_labels.tpl",
        "templates/secret.yaml",
        "templates/deployment.yaml"
    ) {
        case.repository.write(format!("app/{file}"), content).unwrap();
    }
    case.repository.write("app/own.yaml", values.to_string()).unwrap();
    case.publish();
    case.declare("app", json!({"source": {"helm": {"releaseName": "queue", "valueFiles": ["own.yaml"]}}}));
    case.await_synced("app");
    let pod = &case.live("apps/v1/Deployment", "queue").unwrap()["spec"]["template"];
    [&case.live("v1/Secret", "queue").unwrap()["data"]["password"], &pod["metadata"]["annotations"]["checksum/secret"]]
        .map(Value::clone)
}

#[test]
fn a_password_outlasts_takeover_changes_and_restarts_while_pods_follow_the_rest_of_its_secret() {
    let mut case = Case::start("passwords");
    case.api.create(&secret("queue", json!({"password": "old"})).within(case.name)).unwrap();
    let [password, checksum] = deliver_queue(&case, json!({}));
    assert_eq!(password, "b2xk");
    case.await_complaint("app", "Secret passwords/queue keeps its live values of /data/password");

    case.serve(&[]);
    assert_eq!(deliver_queue(&case, json!({"replicas": 2})), [password.clone(), checksum.clone()]);

    let [kept, renewed] = deliver_queue(&case, json!({"settings": {"maxmemory": "1gb"}}));
    assert_eq!(kept, password);
    assert_ne!(renewed, checksum);
    assert_eq!(deliver_queue(&case, json!({"settings": {"maxmemory": "1gb"}, "replicas": 3})), [kept, renewed]);

    assert_eq!(deliver_queue(&case, json!({"password": "new"}))[0], "bmV3");
}

#[test]
fn an_annotation_asks_for_new_values_at_each_render() {
    let case = Case::start("rotating");
    let [first, _] = deliver_queue(&case, json!({}));
    case.patch_application("app", json!({}).annotated(annotation::ROTATE_GENERATED, "true"));
    assert_ne!(deliver_queue(&case, json!({"replicas": 2}))[0], first);
}
