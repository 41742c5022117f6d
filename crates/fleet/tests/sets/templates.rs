use serde_json::{Value, json};

use crate::world::{check, expand, fault, spec, yaml};

const ONE: &str = "list: {elements: [{name: dev, branch: Feature/Add_Login Page, auto: true}]}";

fn set(written: &str) -> Value {
    let mut spec = spec(written);
    spec.as_object_mut().unwrap().entry("generators").or_insert(json!([yaml(ONE)]));
    spec
}

fn application(written: &str) -> Value {
    expand(&set(written)).unwrap().children[0].object("argocd")
}

#[test]
fn functions() {
    check(&[
        (ONE, "{{ normalize .branch }} {{ normalize \"-É.x_\" }}", "feature-add-login-page x"),
        (
            ONE,
            "{{ slugify .branch }} {{ slugify 14 .branch }} {{ slugify 14 false .branch }} {{ slugify 4 .branch }}",
            "feature-add-login-page feature-add feature-add-lo feat",
        ),
        (ONE, "{{ dict \"a\" (list \"on\" 1) | toYaml }}", "a:\n- \"on\"\n- 1"),
        (ONE, "{{ (fromYaml \"a: 1000000\").a }} {{ fromYamlArray \"[p]\" }} {{ fromYaml \"\" }}", "1000000 [p] map[]"),
    ]);
}

#[test]
fn keys_and_nested_values_are_filled_and_text_stays_text() {
    let app = application(
        "template: {metadata: {namespace: other, labels: {'{{ .name }}/on': '{{ .auto }}'}}, spec: {source: {repoURL: r, directory: {recurse: false}, helm: {valuesObject: {a: ['{{ .name }}: \"x', 2], gone: null}}}}}",
    );
    let finalizers = ["resources-finalizer.argocd.argoproj.io"];
    assert_eq!(
        app["metadata"],
        json!({"name": "dev", "namespace": "argocd", "labels": {"dev/on": "true"}, "finalizers": finalizers})
    );
    assert_eq!(app["spec"]["source"], json!({"repoURL": "r", "helm": {"valuesObject": {"a": ["dev: \"x", 2]}}}));
    assert_eq!(application("syncPolicy: {preserveResourcesOnDeletion: true}")["metadata"].get("finalizers"), None);
}

#[test]
fn a_generators_template_overrides_what_it_sets() {
    let own = "{metadata: {labels: {ring: early}}, spec: {project: '', destination: {}, source: {repoURL: '', targetRevision: HEAD}}}";
    let shared = "{metadata: {labels: {ring: late, team: blue}}, spec: {project: shop, source: {repoURL: r, targetRevision: main}}}";
    let app = application(&format!(
        "{{generators: [list: {{elements: [{{name: a}}], template: {own}}}], template: {shared}}}"
    ));
    assert_eq!(app["metadata"]["labels"], yaml("{ring: early, team: blue}"));
    assert_eq!(
        app["spec"],
        yaml("{project: shop, destination: {name: hub}, source: {repoURL: r, targetRevision: HEAD}}")
    );
}

#[test]
fn a_patch_merges_but_cannot_choose_the_project() {
    let app = application(
        "
template: {metadata: {labels: {a: b, c: d}, annotations: {e: f}}, spec: {info: [{name: old, value: x}]}}
templatePatch: |
  kind: Application
  metadata: {finalizers: [example.com/mine], labels: {a: null}, annotations: {$patch: replace, g: h}}
  spec:
    project: another
    info: [{name: new, value: {{ .name }}}]
    {{- if .auto }}
    syncPolicy: {automated: {prune: {{ .auto }}}}
    {{- end }}",
    );
    let metadata = "{name: dev, namespace: argocd, labels: {c: d}, annotations: {g: h}, finalizers: [example.com/mine, resources-finalizer.argocd.argoproj.io]}";
    assert_eq!(app["metadata"], yaml(metadata));
    assert_eq!(
        app["spec"],
        yaml(
            "{project: default, destination: {name: hub}, info: [{name: new, value: dev}], syncPolicy: {automated: {prune: true}}}"
        )
    );
    assert_eq!(application("templatePatch: '{{ if false }}spec: {}{{ end }}'"), application("{}"));
}

#[test]
fn mistakes_name_the_generator_the_element_and_the_field() {
    let element = "spec.generators[0].list, element 1 (dev)";
    let cases = [
        (
            "{goTemplateOptions: [missingkey=error], template: {spec: {info: [{name: a, value: '{{ .team }}'}]}}}",
            format!("{element}: template.spec.info[0].value: "),
        ),
        (
            "template: {metadata: {labels: {a: '{{ env \"HOME\" }}'}}}",
            format!("{element}: template.metadata.labels.a: "),
        ),
        (
            "template: {metadata: {labels: {a: '{{ range until 2000 }}{{ range until 2000 }}{{ end }}{{ end }}'}}}",
            format!("{element}: template.metadata.labels.a: more than the limit"),
        ),
        ("templatePatch: \"a: 1\\nb: {{ fail .name }}\"", format!("{element}: spec.templatePatch, line 2: ")),
        (
            "templatePatch: 'spec: {sync_policy: {automated: {prune: true}}}'",
            format!("{element}: spec.templatePatch.spec.sync_policy.automated.prune is not supported"),
        ),
        (
            "templatePatch: 'metadata: {labels: {auto: {{ .auto }}}}'",
            format!("{element}: spec.templatePatch.metadata.labels.auto: invalid type"),
        ),
        (
            "templatePatch: 'metadata: {name: \"{{ .branch }}\"}'",
            format!("Application \"Feature/Add_Login Page\" ({element}): template.metadata.name must be"),
        ),
        (
            "template: {spec: {destination: {name: null, server: .cluster.url}}}",
            format!(
                "Application \"dev\" ({element}): template.spec.destination.server is the text \".cluster.url\"; for that parameter, write '{{{{ .cluster.url }}}}'"
            ),
        ),
        (
            "template: {spec: {destination: {name: '{{ .cluster }}'}}}",
            format!("Application \"dev\" ({element}): template.spec.destination.name is \"<no value>\""),
        ),
        (
            &format!("generators: [{ONE}, {ONE}]"),
            format!("Application \"dev\" ({element}): a duplicate name, also given by spec.generators[1].list"),
        ),
        ("goTemplateOptions: [missingkey=strict]", "spec.goTemplateOptions: \"missingkey=strict\" is not".into()),
        ("syncPolicy: {applicationsSync: never}", "spec.syncPolicy.applicationsSync: \"never\" is not".into()),
        (
            "template: {spec: {source: {repoURL: r, tagPrefix: v}}}",
            "spec.template.spec.source.tagPrefix is not supported".into(),
        ),
        (
            "strategy: {type: RollingSync, rollingSync: {steps: [{maxUpdate: half}]}}",
            "spec.strategy.rollingSync.steps[0]: maxUpdate must be".into(),
        ),
    ];
    for (written, wanted) in cases {
        let found = fault(&set(written));
        assert!(found.starts_with(&wanted), "{written}\n found: {found}\nwanted: {wanted}");
    }
}
