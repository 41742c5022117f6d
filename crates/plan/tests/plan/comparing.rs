//! Desired against live, and what is made of manifests on the way.

use serde_json::{Value, json};
use tiphys_model::{IgnoreDifferences, ObjectKey};
use tiphys_plan::compare::Likeness::{self, Different, Same, Unsure};
use tiphys_plan::ownership::{self, Inheritance};
use tiphys_plan::{IgnoreRules, compare, mask};

use crate::world::{APP, desire, yaml};

fn with_spec(spec: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "a"}, "spec": yaml(spec)})
}

fn live(spec: &str, operation: &str, owned: &str) -> Value {
    let mut object = with_spec(spec);
    object["metadata"]["managedFields"] = json!([{"manager": "argocd-controller", "operation": operation, "apiVersion": "v1", "fieldsV1": {"f:spec": yaml(owned)}}]);
    object
}

#[test]
fn the_local_comparison_never_calls_a_difference_the_same() {
    let keyed = r#"{"f:l": {'k:{"name":"a"}': {".": {}, "f:name": {}}, 'k:{"name":"b"}': {".": {}, "f:name": {}}}}"#;
    let port = r#"{"f:l": {'k:{"port":80,"protocol":"TCP"}': {".": {}, "f:port": {}}}}"#;
    let cases: [(&str, &str, &str, Likeness); 12] = [
        ("{a: x}", "{a: x, default: 1}", r#"{"f:a": {}}"#, Same),
        ("{a: x}", "{a: z}", r#"{"f:a": {}}"#, Different),
        ("{cpu: '0.5'}", "{cpu: 500m}", r#"{"f:cpu": {}}"#, Unsure),
        ("{a: x}", "{a: x, dropped: z}", r#"{"f:a": {}, "f:dropped": {}}"#, Unsure),
        ("{env: []}", "{other: 1}", r#"{"f:env": {}}"#, Same),
        ("{a: x, emptyDir: {}}", "{a: x}", r#"{"f:a": {}}"#, Unsure),
        ("{selector: {a: x}}", "{selector: {a: x, b: z}}", r#"{"f:selector": {}}"#, Unsure),
        ("{rules: [{a: x}]}", "{rules: [{a: x, b: z}]}", r#"{"f:rules": {}}"#, Unsure),
        ("{l: [{name: a}, {name: b}]}", "{l: [{name: a}, {name: theirs}, {name: b, c: 1}]}", keyed, Same),
        ("{l: [{name: b}, {name: a}]}", "{l: [{name: a}, {name: b}]}", keyed, Unsure),
        ("{l: [{name: a}]}", "{l: [{name: a}, {name: b}]}", keyed, Unsure),
        ("{l: [{port: 80}]}", "{l: [{port: 80, protocol: TCP}]}", port, Same),
    ];
    for (desired, stored, owned, expected) in cases {
        assert_eq!(
            compare::locally(&with_spec(desired), &live(stored, "Apply", owned)),
            expected,
            "{desired} against {stored}"
        );
    }
}

#[test]
fn fields_applied_client_side_are_known_and_migrated() {
    let mut old = live("{a: x, b: z, default: 1}", "Update", r#"{"f:a": {}, "f:b": {}, "f:default": {}}"#);
    old["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] =
        with_spec("{a: x, b: z}").to_string().into();
    assert_eq!(compare::locally(&with_spec("{a: x, b: z}"), &old), Same);
    assert_eq!(compare::locally(&with_spec("{a: x}"), &old), Unsure);
    assert_eq!(compare::predicted(old.clone(), &with_spec("{a: x}"))["spec"], yaml("{a: x, default: 1}"));
    let patch = ownership::migrate(&old, Inheritance::ClientSide(None)).unwrap();
    assert_eq!(patch[1]["value"][0]["operation"], "Apply");
    assert!(ownership::migrate(&live("{a: x}", "Update", "{}"), Inheritance::ClientSide(None)).is_none());
}

fn rules(rule: &str) -> Result<IgnoreRules, String> {
    IgnoreRules::new(&[IgnoreDifferences { kind: "*".into(), ..serde_json::from_value(yaml(rule)).unwrap() }])
}

#[test]
fn respecting_takes_live_values_by_name_and_keeps_the_identity() {
    let key = ObjectKey::new("", "Thing", "", "a");
    let desired = with_spec("{l: [{name: web, cpu: 1}, {name: new, cpu: 1}], gone: 1}");
    let stored = with_spec("{l: [{name: sidecar, cpu: 9}, {name: web, cpu: 2}]}");
    let respected = rules("{jqPathExpressions: ['.spec.l[].cpu'], jsonPointers: [/spec/gone]}")
        .unwrap()
        .respect(&key, &desired, &stored);
    assert_eq!(respected.unwrap().unwrap(), with_spec("{l: [{name: web, cpu: 2}, {name: new, cpu: 1}]}"));
    let stripped = rules("{jsonPointers: [/metadata, /kind, /spec]}").unwrap().strip(&key, desired, &stored).unwrap();
    assert_eq!(stripped, yaml("{apiVersion: v1, kind: Thing, metadata: {name: a}}"));
}

#[test]
fn a_jq_expression_cannot_run_away_or_read_the_environment() {
    let refusal = |expression: &str| {
        let rules = rules(&json!({"jqPathExpressions": [expression]}).to_string())?;
        rules.touches(&ObjectKey::new("", "Thing", "", "a"), &with_spec("{a: 1}"))
    };
    assert_eq!(refusal(r#".spec | select(.a == 1 and (keys[0] | test("^a"))) | .a"#), Ok(true));
    for (expression, words) in [
        (".[env.HOME]", "uses env"),
        ("def f: f; f", "uses def"),
        ("repeat(.) | empty", "steps"),
        (".spec[", "not valid jq"),
    ] {
        assert!(refusal(expression).unwrap_err().contains(words), "{expression}");
    }
}

#[test]
fn bad_manifests_are_refused_with_their_place_and_without_their_values() {
    for (manifest, expected) in [
        (
            "{kind: Secret, metadata: {name: a}, stringData: {pin: 123456}}",
            r#"app.yaml:1: Secret web/a: stringData["pin"] must be text; put the value in quotes"#,
        ),
        ("{kind: Pod, metadata: {name: a, labels: [x]}}", "app.yaml:1: Pod web/a: metadata.labels must be a map"),
        ("{kind: Pod, metadata: {name: ../a}}", "app.yaml:1: Pod web/../a has a name that Kubernetes does not allow"),
        (
            "{kind: Pod, metadata: {generateName: a-}}",
            "app.yaml:1: Pod web/a- has a generateName, which only hooks may use; give it a name",
        ),
    ] {
        let mut object = yaml(manifest);
        object["apiVersion"] = "v1".into();
        assert_eq!(desire(APP, &[object]).err().unwrap(), expected);
    }
}

#[test]
fn secret_values_are_masked_in_messages_and_diffs() {
    let mut before = yaml("{data: {long: aHVudGVyIjIy, short: YQ==, same: eg==}}");
    let message = r#"bad "hunter\"22", hunter"22 or aHVudGVyIjIy, and a"#;
    assert_eq!(mask::message(message, [&before], &[]), r#"bad "++++++++", ++++++++ or ++++++++, and ++++++++"#);
    let mut after = yaml("{data: {long: Yg==, same: eg==, new: Yw==}}");
    mask::secret_pair(&mut before, &mut after, &[]);
    assert_eq!(before, yaml("{data: {long: ++++++++, short: ++++++++, same: ++++++++}}"));
    assert_eq!(after, yaml("{data: {long: ++++++++ (changed), same: ++++++++, new: ++++++++}}"));
}

#[test]
fn what_client_side_apply_forgives_is_forgiven() {
    let placed = |api_version: &str, spec: &str| {
        let mut object = with_spec(spec);
        object["apiVersion"] = api_version.into();
        desire(APP, &[object]).unwrap().objects[0].object(None)["spec"].take()
    };
    assert_eq!(
        placed("a.test/v1", "{a: null, l: [{b: null}], values: {c: null}}"),
        yaml("{l: [{}], values: {c: null}}")
    );
    let env = |variables: &str| format!("{{containers: [{{env: [{variables}]}}]}}");
    assert_eq!(placed("v1", &env("{name: A, value: x}, {name: B}, {name: A}")), yaml(&env("{name: B}, {name: A}")));
    let read_in_between = env("{name: A, value: x}, {name: A, value: $(A)z}");
    assert_eq!(placed("v1", &read_in_between), yaml(&read_in_between));
}
