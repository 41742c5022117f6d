//! An Application's `kustomize` block, and `kustomize.buildOptions`.

use std::sync::Arc;

use serde_json::{Value, json};
use tiphys_render::{Capabilities, Job};

use crate::support::{job, objects, render, tree};

const WEB: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {template: {spec: {containers: [{name: app, image: 'app:1'}, {name: db, image: 'pg:16'}]}}}";

const FACTS: &str = "apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data:
  namespace: {{ .Release.Namespace }}
  version: {{ .Capabilities.KubeVersion.Version }}
  widgets: '{{ .Capabilities.APIVersions.Has \"example.com/v1\" }}'
  switch: on
  token: {{ randAlpha 12 }}";

fn application(kustomization: &str, block: Value) -> Job {
    let files = tree(&[
        ("app/kustomization.yaml", kustomization),
        ("app/web.yaml", WEB),
        ("app/charts/facts/Chart.yaml", "{apiVersion: v2, name: facts, version: 1.0.0}"),
        ("app/charts/facts/values.yaml", ""),
        ("app/charts/facts/templates/facts.yaml", FACTS),
        ("extra/kustomization.yaml", "{kind: Component, nameSuffix: -extra}"),
    ]);
    job(files, json!({"kustomize": block}))
}

/// A field of the first object, or the error.
async fn field(job: Job, pointer: &str) -> Value {
    match render(job).await {
        Ok(rendered) => objects(&rendered)[0].pointer(pointer).cloned().unwrap_or_default(),
        Err(error) => error.to_string().into(),
    }
}

#[tokio::test]
async fn the_block_edits_the_kustomization() {
    let own = "{resources: [web.yaml], namePrefix: old-, commonLabels: {team: red}, replicas: [{name: web, count: 2}],
      images: [{name: app, newName: mirror/app, newTag: '2'}, {name: pg, newTag: '17'}]}";
    let (image, pod_labels) = ("/spec/template/spec/containers/0/image", "/spec/template/metadata/labels");
    let rename = json!({"target": {"name": "web"}, "patch": "{kind: X, metadata: {name: new}}", "options": {"allowNameChange": true}});
    let cases = [
        (json!({"namePrefix": "eu-", "nameSuffix": "-2"}), "/metadata/name", json!("eu-web-2")),
        (json!({"namespace": "shop"}), "/metadata/namespace", json!("shop")),
        (json!({"images": ["app:3"]}), image, json!("app:3")),
        (json!({"images": ["app=*:$ARGOCD_APP_NAME"]}), image, json!("mirror/app:web")),
        (json!({"images": ["app=other:*@sha256:ab"]}), image, json!("other:2@sha256:ab")),
        (json!({"images": ["app:3"]}), "/spec/template/spec/containers/1/image", json!("pg:17")),
        (json!({"replicas": [{"name": "web", "count": "0"}]}), "/spec/replicas", json!(0)),
        (
            json!({"commonLabels": {"team": "blue"}, "forceCommonLabels": true}),
            "/spec/selector/matchLabels/team",
            json!("blue"),
        ),
        (json!({"commonLabels": {"a": "b"}, "labelWithoutSelector": true}), pod_labels, json!({"team": "red"})),
        (
            json!({"commonLabels": {"a": "b"}, "labelWithoutSelector": true, "labelIncludeTemplates": true}),
            pod_labels,
            json!({"a": "b", "team": "red"}),
        ),
        (json!({"commonAnnotations": {"a": "$ARGOCD_APP_NAME"}}), "/metadata/annotations/a", json!("$ARGOCD_APP_NAME")),
        (
            json!({"commonAnnotations": {"a": "$ARGOCD_APP_NAME"}, "commonAnnotationsEnvsubst": true}),
            "/metadata/annotations/a",
            json!("web"),
        ),
        (json!({"patches": [rename]}), "/metadata/name", json!("old-new")),
        (
            json!({"components": ["../extra", "../extra", "../gone"], "ignoreMissingComponents": true}),
            "/metadata/name",
            json!("old-web-extra"),
        ),
        (json!({"components": ["../ex*"]}), "/metadata/name", json!("old-web-extra")),
        (json!({"version": "v5.8.1"}), "/metadata/name", json!("old-web")),
    ];
    for (block, pointer, wanted) in cases {
        assert_eq!(field(application(own, block.clone()), pointer).await, wanted, "{block}");
    }
}

#[tokio::test]
async fn a_block_that_cannot_be_honoured_is_refused_by_name() {
    let cases = [
        (json!({"commonLabels": {"team": "blue"}}), "already sets team; set forceCommonLabels"),
        (
            json!({"commonLabels": {"a": "b"}, "labelIncludeTemplates": true}),
            "labelIncludeTemplates needs labelWithoutSelector",
        ),
        (json!({"images": ["app"]}), "the image app must have the form name:tag"),
        (json!({"replicas": [{"name": "web", "count": "many"}]}), "the count of web is not a whole number"),
        (json!({"components": ["../gone"]}), "gone: no such file or folder"),
        (json!({"patches": [{"patch": "[]", "options": {"force": true}}]}), "the option force is unknown"),
        (json!({"version": "v4.5.7"}), "kustomize.version v4.5.7 is not available"),
    ];
    for (block, cause) in cases {
        let outcome = field(application("{resources: [web.yaml], commonLabels: {team: red}}", block), "").await;
        assert!(outcome.as_str().is_some_and(|error| error.contains(cause)), "{outcome}");
    }
}

fn with_chart(chart: &str, block: Value, flags: &str) -> Job {
    let cluster =
        Capabilities { kube_version: "1.33.1".into(), api_versions: FromIterator::from_iter(["example.com/v1"]) };
    let settings = [("kustomize.buildOptions".to_owned(), flags.to_owned())].into();
    Job {
        cluster: Arc::new(cluster),
        settings: Arc::new(settings),
        ..application(&format!("helmCharts: [{{name: facts, {chart}}}]"), block)
    }
}

#[tokio::test]
async fn charts_see_their_own_entry_then_the_application_then_the_cluster() {
    let own = json!({"kubeVersion": "1.32.0", "apiVersions": ["other/v1"]});
    let cases = [
        ("", json!({}), ["default", "v1.33.1", "true"]),
        ("namespace: a", own.clone(), ["a", "v1.32.0", "false"]),
        ("kubeVersion: 1.31.0, apiVersions: [example.com/v1]", own, ["default", "v1.31.0", "true"]),
        ("", json!({"namespace": "b"}), ["b", "v1.33.1", "true"]),
    ];
    for (chart, block, wanted) in cases {
        let data = field(with_chart(chart, block, "--enable-helm"), "/data").await;
        assert_eq!(["namespace", "version", "widgets"].map(|key| data[key].as_str()), wanted.map(Some), "{data}");
    }
}

#[tokio::test]
async fn a_charts_output_is_read_as_kustomize_reads_it() {
    assert_eq!(field(with_chart("", json!({}), "--enable-helm"), "/data/switch").await, "on");
}

#[tokio::test]
async fn a_name_template_must_be_plain_text() {
    let name = |chart| field(with_chart(chart, json!({}), "--enable-helm"), "/metadata/name");
    assert_eq!(name("nameTemplate: plain").await, "plain");
    let wanted = "app/kustomization.yaml:1: chart facts: a nameTemplate with {{ }} is not supported; set releaseName";
    assert_eq!(name("nameTemplate: '{{ randAlpha 5 }}'").await, wanted);
}

#[tokio::test]
async fn a_charts_random_fields_are_marked() {
    let rendered = render(with_chart("", json!({"namePrefix": "eu-"}), "--enable-helm")).await.unwrap();
    assert_eq!(rendered.manifests[0].generated, ["/data/token"]);
}

#[tokio::test]
async fn an_unknown_build_option_is_refused() {
    let wanted = "kustomize.buildOptions: --output is not a supported flag of kustomize build";
    assert_eq!(field(with_chart("", json!({}), "--enable-helm --output x"), "").await, wanted);
}
