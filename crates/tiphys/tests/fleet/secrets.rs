//! A Secret's values reach the cluster and nothing else.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::case::{Case, wait_until};
use crate::objects::*;

const OLD: &str = "old-classified-value";
const NEW: &str = "new-classified-value";

/// Checks the Application, its events, the controller's log, and what the commands print.
fn assert_hidden(case: &Case, values: &[&str]) {
    let mut places = vec![
        ("the Application".to_owned(), case.find_application("app").unwrap().to_string()),
        ("events".to_owned(), json!(case.api.list("v1/Event", case.control()).unwrap()).to_string()),
        ("the log".to_owned(), case.controller().process.log()),
    ];
    let commands = ["diff @app", "diff --all", "get @app", "get @app -o json"];
    places.extend(commands.map(|words| (words.to_owned(), format!("{:?}", case.run(words)))));
    for (place, text) in places {
        for value in values {
            assert!(
                !text.contains(value) && !text.contains(&BASE64_STANDARD.encode(value)),
                "{place} shows {value}: {text}"
            );
        }
    }
}

#[test]
fn a_diff_names_the_changed_key_and_shows_no_value() {
    let case = Case::start("masked");
    // As `kubectl apply` leaves it, with the values in an annotation too.
    let by_hand = secret("login", json!({"password": OLD})).within(case.name);
    let last_applied = by_hand.to_string();
    case.api.create(&by_hand.annotated("kubectl.kubernetes.io/last-applied-configuration", &last_applied)).unwrap();
    let encoded = object("v1/Secret", "fresh").with(json!({"data": {"token": BASE64_STANDARD.encode(NEW)}}));
    case.push("app", &[secret("login", json!({"password": NEW})), encoded]);
    case.declare("app", json!({"syncPolicy": null}));
    case.await_status("app", "OutOfSync");

    let diff = case.succeed("diff @app");
    let changed = |key| diff.lines().any(|line| line.starts_with('+') && line.contains(key));
    assert!(changed("password") && changed("token"), "{diff}");
    assert_hidden(&case, &[OLD, NEW]);

    let synced = case.run("sync @app");
    assert!(synced.code == 0 && !format!("{synced:?}").contains("classified"), "{synced:?}");
    assert_eq!(case.live("v1/Secret", "login").unwrap()["data"]["password"], BASE64_STANDARD.encode(NEW));
    case.push("app", &[config_map("other")]);
    case.await_status("app", "OutOfSync");
    assert_hidden(&case, &[OLD, NEW]);
}

#[test]
fn errors_that_would_quote_a_value_are_masked() {
    let case = Case::start("quoted");
    case.deliver("app", &[secret("login", json!({"password": OLD}))]);
    let typed = |data: Value| secret("login", data).with(json!({"metadata": {"name": "typed"}}));
    let broken = [
        typed(json!({"pin": 73_914_652})),
        typed(json!({"nested": {"password": NEW}})),
        typed(json!([NEW])),
        object("v1/Secret", "typed").with(json!({"data": {"password": NEW}})),
    ];
    for object in broken {
        case.push("app", &[object]);
        case.reconsider("app");
        case.await_complaint("app", "typed");
        assert_hidden(&case, &[OLD, NEW, "73914652"]);
    }

    case.repository.write("app/all.yaml", format!("kind: Secret\nstringData:\n  password: \"{NEW}\\q\"\n")).unwrap();
    case.publish();
    case.await_complaint("app", "all.yaml");
    assert_hidden(&case, &[OLD, NEW]);
}

#[test]
fn a_value_that_the_api_server_repeats_in_a_refusal_is_masked() {
    let case = Case::start("echoed");
    let admission = |kind| object(&format!("admissionregistration.k8s.io/v1/{kind}"), "echoed");
    let secrets = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"], "operations": ["*"]});
    let policy = admission("ValidatingAdmissionPolicy").with(json!({"spec": {
        "matchConstraints": {
            "resourceRules": [secrets], "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": case.name}},
        },
        "validations": [{
            "expression": "false",
            "messageExpression": "'too weak: ' + string(object.data.password) + ' after ' + string(oldObject.data.password)",
        }],
    }}));
    let binding = json!({"spec": {"policyName": "echoed", "validationActions": ["Deny"]}});
    case.deliver("app", &[secret("login", json!({"password": OLD}))]);
    case.api.apply(&policy).and(case.api.apply(&admission("ValidatingAdmissionPolicyBinding").with(binding))).unwrap();
    let is_refused = || case.api.patch("v1/Secret", case.name, "login?dryRun=All", &json!({})).is_err();
    wait_until("the policy to take effect", is_refused);

    case.push("app", &[secret("login", json!({"password": NEW}))]);
    case.await_complaint("app", "too weak");
    assert_hidden(&case, &[OLD, NEW]);
}
