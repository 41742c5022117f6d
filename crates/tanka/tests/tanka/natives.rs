use serde_json::{Value, json};
use tiphys_tanka::{Layout, Settings, Targets};

use crate::support::{World, assert_says, evaluate, project, with_tanka};

const CHART: [(&str, &str); 5] = [
    ("Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"),
    ("crds/crd.yaml", "{apiVersion: v1, kind: CustomResourceDefinition, metadata: {name: webs.example.com}}"),
    (
        "templates/map.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}-Main\n\
         data:\n  place: {{ .Release.Namespace }}\n  switch: on\n  size: {{ .Values.size | quote }}\n",
    ),
    (
        "templates/hook.yaml",
        "{apiVersion: v1, kind: Job, metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}}",
    ),
    ("values.yaml", "size: 1"),
];

fn call(expression: &str, more: &[(&str, &str)], world: &World) -> Value {
    let main = format!("local n = std.native, here = {{ calledFrom: std.thisFile }}; {expression}");
    evaluate(&project(&[&[("env/main.jsonnet", main.as_str())], more].concat()), world)
}

fn with_chart(expression: &str) -> Value {
    let chart = CHART.map(|(path, content)| (format!("env/charts/web/{path}"), content));
    call(expression, &chart.each_ref().map(|(path, content)| (path.as_str(), *content)), &World::default())
}

#[test]
fn text_functions() {
    for (expression, expected) in [
        (r#"n('parseJson')('{"a": [1.5, null]}')"#, json!({"a": [1.5, null]})),
        (r"n('parseYaml')('a: yes\n---\n---\n- 0x10')", json!([{"a": "yes"}, null, [16]])),
        ("n('parseYaml')('')", json!([])),
        (
            r#"n('manifestJsonFromJson')(' {"b": [1.0, { }, []], "a": "\\" ,{"} ', 1)"#,
            json!("{\n \"b\": [\n  1.0,\n  {},\n  []\n ],\n \"a\": \"\\\" ,{\"\n}\n"),
        ),
        (r#"n('manifestYamlFromJson')('{"b": {"c": [1]}, "a": "x"}')"#, json!("a: x\nb:\n    c:\n        - 1\n")),
        ("n('escapeStringRegex')('a.b-c[1]')", json!(r"a\.b-c\[1\]")),
        (r"[n('regexMatch')('b\\d', text) for text in ['ab1', 'b٣']]", json!([true, false])),
        ("n('regexSubst')('(?P<w>[a-z]+)(.)', 'ab-cd+', '$2${w}')", json!("-ab+cd")),
        ("n('regexSubst')('x', 'x', '{{ 1 }}')", json!("{{ 1 }}")),
        ("n('sha256')('abc')", json!("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")),
    ] {
        assert_eq!(call(expression, &[], &World::default()), expected, "{expression}");
    }
    for (expression, expected) in [
        ("n('sha256')(1)", "str must be a string; it is a number"),
        ("n('regexMatch')('(', '')", "invalid regular expression"),
        ("n('parseJson')('{')", "not valid JSON"),
        ("n('manifestJsonFromJson')('[1]', -1)", "indent must be a number from 0 up"),
        ("n('manifestJsonFromJson')('[1]', 1e18)", "passes the limit"),
    ] {
        assert_says(&call(expression, &[], &World::default()), expected);
    }
}

#[test]
fn helm_template_gives_objects_by_key() {
    let keys = |options: &str| {
        with_chart(&format!("std.objectFields(n('helmTemplate')('my', './charts/web', here {options}))"))
    };
    assert_eq!(keys("{}"), json!(["config_map_my_main", "custom_resource_definition_webs.example.com", "job_hook"]));
    assert_eq!(
        keys("{ includeCRDs: false, NOHOOKS: true, other: 1, nameFormat: '{{ .data.switch }}' }"),
        json!(["on"])
    );
    let data = |options: &str| {
        with_chart(&format!("n('helmTemplate')('my', '/charts/web', here {options}).config_map_my_main.data"))
    };
    assert_eq!(data("{ values: null }"), json!({"place": "default", "switch": "on", "size": "1"}));
    assert_eq!(
        data("{ namespace: 'n', values: { size: 1e6 } }"),
        json!({"place": "n", "switch": "on", "size": "1e+06"})
    );
    assert_says(&keys("{ nameFormat: 'same' }"), "two objects get the key same");
    assert_says(&keys("{ calledFrom: '' }"), "opts.calledFrom is needed");
    assert_says(&with_chart("n('helmTemplate')('my', 'charts/none', here)"), "there is no chart at env/charts/none");
}

#[test]
fn kustomize_build_gives_objects_by_key() {
    let files = [
        ("env/k/kustomization.yaml", "{namePrefix: my-, resources: [a.yaml]}"),
        ("env/k/a.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}"),
    ];
    let expected =
        json!({"service_account_my_a": {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "my-a"}}});
    assert_eq!(call("n('kustomizeBuild')('k', here)", &files, &World::default()), expected);
}

#[test]
fn a_chart_that_is_not_committed_comes_from_the_chartfile() {
    let world = || World::default().with("https://charts.example.com/web@1.0.0", "1.0.0", &CHART);
    let chartfile = |repository: &str| {
        format!(
            "version: 1\nrepositories: [{{name: r, url: 'https://charts.example.com'{repository}}}]\nrequires:\n- {{chart: r/other, version: 2}}\n- {{chart: r/web, version: 1.0.0, directory: w}}"
        )
    };
    let (plain, uses) = (
        chartfile(""),
        "[std.length(n('helmTemplate')('my', '../charts/w', here)), importstr '../charts/w/values.yaml']",
    );
    assert_eq!(call(uses, &[("chartfile.yaml", &plain)], &world()), json!([3, "size: 1"]));

    let (untouched, committed) =
        (world(), [("chartfile.yaml", &*plain), ("charts/w/Chart.yaml", CHART[0].1), ("charts/w/values.yaml", "")]);
    assert_eq!(call(uses, &committed, &untouched), json!([0, ""]));
    assert!(untouched.asked.borrow().is_empty());
    assert_says(
        &call(uses, &[("chartfile.yaml", &chartfile(", password: x"))], &world()),
        "with password, which is not supported",
    );
}

#[test]
fn a_generated_value_is_followed_through_jsonnet() {
    let secret =
        "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {key: 'x{{ randAlphaNum 24 }}', user: admin}}";
    let main = "local made() = std.native('helmTemplate')('my', 'c', { calledFrom: std.thisFile }).secret_a;
        [made(), made() { metadata: { name: 'b' }, stringData: { 'a/b': made().stringData.key, key: 'own' } }]";
    let files = project(&[
        ("env/spec.json", "{}"),
        ("env/main.jsonnet", main),
        ("env/c/Chart.yaml", CHART[0].1),
        ("env/c/templates/s.yaml", secret),
    ]);
    with_tanka(&files, &World::default(), &Settings { find_generated: true, ..Settings::default() }, |tanka| {
        let objects =
            tanka.load(&Layout::find(&files, "env").unwrap(), "").unwrap().objects(&Targets::default()).unwrap();
        let notes = tanka.take_notes();
        let pointers: Vec<_> = objects.iter().map(|object| notes.generated.pointers_in(object)).collect();
        assert_eq!(pointers, [["/stringData/key"], ["/stringData/a~1b"]]);
        assert_eq!(objects[0]["stringData"]["key"], objects[1]["stringData"]["a/b"]);
        assert!(notes.unrepeatable);
    });
}
