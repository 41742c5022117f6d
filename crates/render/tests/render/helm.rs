use std::sync::Arc;

use serde_json::{Value, json};
use tiphys_render::{Capabilities, Job, Limits, Renderer};
use tiphys_snapshot::Fetched;

use crate::support::{Reachable, job, objects, render_with, tree};

const CHART: (&str, &str) = ("app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");

fn printing(expression: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: probe\ndata: {{{{ {expression} | toJson }}}}")
}

fn probe(expression: &str, files: &[(&str, &str)], helm: Value) -> Job {
    let template = printing(expression);
    job(tree(&[&[CHART, ("app/templates/probe.yaml", &template)], files].concat()), json!({"helm": helm}))
}

/// The probe's data, or the error. One address is reachable, and the source `values` has two files.
async fn seen(mut job: Job) -> Value {
    let fetched = |files: &[(&str, &str)]| Fetched { snapshot: tree(files), revision: "1".into() };
    job.refs.insert("values".into(), fetched(&[("envs/web.yaml", "from: reference"), ("text", "referred")]));
    let reachable = Reachable([("https://example.com/v.yaml".into(), fetched(&[("file", "from: url")]))].into());
    let rendered = Renderer::in_process(Limits::default()).render(job, Arc::new(reachable)).await;
    rendered.map_or_else(|error| error.to_string().into(), |rendered| objects(&rendered)[0]["data"].clone())
}

#[tokio::test]
async fn value_files_are_found_and_ordered_as_in_argo_cd() {
    let files = [
        ("app/a.yaml", "from: a"),
        ("app/envs/b.yaml", "from: b"),
        ("app/envs/c.yaml", "from: c"),
        ("app/envs/a/deep.yaml", "from: deep"),
        ("shared/web.yaml", "from: shared"),
        ("app/broken.yaml", "a: 1\nb: c: d"),
    ];
    for (listed, ignore_missing, expected) in [
        (json!(["envs/b.yaml", "a.yaml"]), false, "a"),
        (json!(["a.yaml", "envs/b.yaml", "./a.yaml"]), false, "b"),
        (json!(["../shared/web.yaml"]), false, "shared"),
        (json!(["/shared/$ARGOCD_APP_NAME.yaml"]), false, "shared"),
        (json!(["$values/envs/$ARGOCD_APP_NAME.yaml"]), false, "reference"),
        (json!(["$values/*/w*.yaml"]), false, "reference"),
        (json!(["https://example.com/v.yaml"]), false, "url"),
        (json!(["envs/*.yaml"]), false, "c"),
        (json!(["envs/**/*.yaml"]), false, "deep"),
        (json!(["envs/*.yaml", "envs/b.yaml"]), false, "b"),
        (json!(["a.yaml", "none.yaml", "none/*", "$values/none.yaml"]), true, "a"),
        (json!(["none.yaml"]), false, "app/none.yaml: no such file or folder"),
        (json!(["none/*"]), false, "app/none/*: no value file matches this pattern"),
        (json!(["$values/none.yaml"]), false, "in $values, none.yaml: no such file or folder"),
        (json!(["$typo/a.yaml"]), true, "$typo/a.yaml: no source of this Application has `ref: typo`"),
        (json!(["../../a.yaml"]), true, "../a.yaml leads outside the repository"),
        (json!(["file:///a.yaml"]), true, "value files over file are not allowed by helm.valuesFileSchemes"),
        (json!(["broken.yaml"]), false, "app/broken.yaml:2: mapping values are not allowed in this context"),
    ] {
        let helm = json!({"valueFiles": listed, "ignoreMissingValueFiles": ignore_missing});
        assert_eq!(seen(probe(".Values.from", &files, helm)).await, expected, "{listed}");
    }
}

#[tokio::test]
async fn parameters_win_over_inline_values_and_keep_their_commas() {
    let parameter = |name: &str, value: &str| json!({"name": name, "value": value});
    let helm = json!({
        "values": "ignored: 1",
        "valuesObject": {"inline": "$ARGOCD_APP_NAME", "count": 1},
        "parameters": [
            {"name": "tag", "value": "12", "forceString": true},
            parameter("tag", "13"),
            parameter("count", "3"),
            parameter("cron", r"6,18\,20"),
            parameter("list", "{a,1}"),
            parameter("app", "$ARGOCD_APP_NAME costs $$5"),
        ],
        "fileParameters": [{"name": "files[0]", "path": "text"}, {"name": "files[1]", "path": "$values/text"}],
    });
    let expected = json!({
        "inline": "$ARGOCD_APP_NAME", "tag": "12", "count": 3, "cron": "6,18,20", "list": ["a", 1], "app": "web costs $5",
        "files": ["a, {b}\n", "referred"],
    });
    assert_eq!(seen(probe(".Values", &[("app/text", "a, {b}\n")], helm)).await, expected);
}

#[tokio::test]
async fn the_release_and_capabilities_come_from_the_destination_unless_the_block_says_otherwise() {
    let facts = r#"list .Release.Name .Release.Namespace .Capabilities.KubeVersion.Version (.Capabilities.APIVersions.Has "a/v1")"#;
    for (helm, expected) in [
        (json!({}), json!(["web", "shop", "v1.33.2", true])),
        (
            json!({"releaseName": "r", "namespace": "n", "kubeVersion": "1.30", "apiVersions": ["b/v1"]}),
            json!(["r", "n", "v1.30", false]),
        ),
        (json!({"version": "v2"}), json!("helm.version: v2 is not supported; remove it or write v3")),
        (
            json!({"releaseName": "Web"}),
            json!("release name \"Web\": it must be at most 53 lower-case letters, digits, '-' and '.'"),
        ),
    ] {
        let mut job = probe(facts, &[], helm);
        job.app.name = "team_web".into();
        job.cluster = Arc::new(Capabilities {
            kube_version: "v1.33.2-gke.1".into(),
            api_versions: FromIterator::from_iter(["a/v1"]),
        });
        assert_eq!(seen(job).await, expected);
    }
}

#[tokio::test]
async fn a_random_render_is_never_shared_and_says_what_is_generated() {
    for (expression, generated) in [("dict \"a\" (randAlpha 20)", vec!["/data/a"]), ("dict \"a\" \"fixed\"", vec![])] {
        let (renderer, first) =
            (Renderer::in_process(Limits::default()), probe(expression, &[], json!({"releaseName": "same"})));
        let mut second = first.clone();
        second.app.name = "other".into();
        let (first, second) =
            (render_with(&renderer, first).await.unwrap(), render_with(&renderer, second).await.unwrap());
        assert_eq!(first.manifests[0].generated, generated);
        assert_eq!(objects(&first) == objects(&second), generated.is_empty());
    }
}
