use crate::support::{config_map, tiphys};

const FILES: &[(&str, &str)] = &[
    ("web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"),
    ("web/values.yaml", "{size: small, port: 80}"),
    ("web/values.schema.json", r#"{"properties": {"port": {"type": "integer"}}}"#),
    ("web/crds/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: crd}}"),
    (
        "web/templates/a.yaml",
        "kind: Seen\nby: {{ .Release.Name }}/{{ .Release.Namespace }}\nvalues: {{ toJson .Values | squote }}",
    ),
    ("web/templates/test.yaml", "{kind: Pod, metadata: {annotations: {helm.sh/hook: test}}}"),
    ("prod.yaml", "{size: large, zone: a}"),
    ("note.txt", "text"),
];

#[test]
fn a_chart_prints_its_crds_objects_and_hooks() {
    let ran = tiphys(FILES, &["render", "web"]);
    let rest = "---\nby: release-name/default\nkind: Seen\nvalues: '{\"port\":80,\"size\":\"small\"}'\n\
                ---\nkind: Pod\nmetadata:\n  annotations:\n    helm.sh/hook: test\n";
    assert_eq!((ran.code, ran.stdout, ran.stderr), (0, config_map("crd") + rest, String::new()));
}

#[test]
fn flags_mean_what_they_mean_to_helm() {
    let flags = "render web --skip-crds --skip-tests --release-name shop -n prod -f prod.yaml \
                 --set zone=$a\\,b,l={1,x} --set-string v=1 --set-file n=note.txt";
    let ran = tiphys(FILES, &flags.split(' ').collect::<Vec<_>>());
    let values = r#"{"l":[1,"x"],"n":"text","port":80,"size":"large","v":"1","zone":"$a,b"}"#;
    assert_eq!(ran.stdout, format!("---\nby: shop/prod\nkind: Seen\nvalues: '{values}'\n"), "{}", ran.stderr);
}

#[test]
fn values_that_break_the_schema_print_nothing_unless_the_check_is_skipped() {
    let ran = tiphys(FILES, &["render", "web", "--set", "port=secret"]);
    let message = "error: web/values.schema.json: the values do not match the schema:\n  at '/port': value is not of type \"integer\"\n";
    assert_eq!((ran.code, ran.stdout.as_str(), ran.stderr.as_str()), (1, "", message));
    assert_eq!(tiphys(FILES, &["render", "web", "--set", "port=secret", "--skip-schema-validation"]).code, 0);
}
