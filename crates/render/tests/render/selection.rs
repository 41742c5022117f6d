use std::sync::Arc;

use serde_json::{Value, json};
use tiphys_model::SourceType;
use tiphys_render::Job;

use crate::support::{config_map, job, render, summary, tree};

/// The folder `app` with one ConfigMap, one in a subfolder, and `more`.
fn job_with(more: &[(&str, &str)], source: Value) -> Job {
    let (top, deep) = (config_map("top"), config_map("deep"));
    job(tree(&[&[("app/top.yaml", top.as_str()), ("app/sub/deep.yaml", &deep)], more].concat()), source)
}

#[tokio::test]
async fn the_path_must_be_a_folder_of_the_repository() {
    for (path, expected) in [
        ("./app/sub/../", "top"),
        ("", ""),
        ("gone", "error: gone: app path does not exist"),
        ("app/top.yaml", "error: app/top.yaml: app path is not a directory"),
        ("../app", "error: ../app leads outside the repository"),
        ("/app", "error: /app leads outside the repository"),
    ] {
        assert_eq!(summary(render(job_with(&[], json!({"path": path}))).await), expected);
    }
}

#[tokio::test]
async fn what_cannot_be_done_is_named() {
    for (source, expected) in [
        (
            json!({"helm": {"releaseName": "a"}, "directory": {"recurse": true}}),
            "error: the source has settings for helm and directory; keep only one",
        ),
        (json!({"helm": {}, "kustomize": {}, "directory": {"recurse": true}}), "deep top"),
    ] {
        assert_eq!(summary(render(job_with(&[], source)).await), expected);
    }
}

#[tokio::test]
async fn a_tool_that_is_switched_off_leaves_a_directory() {
    let more = [("app/Chart.yaml", "name: a"), ("app/kustomization.yaml", "resources: []"), ("app/a.jsonnet", "1")];
    let off = ["helm.enable", "kustomize.enable", "jsonnet.enable"].map(|key| (key.into(), "false".into()));
    for source in [json!({}), json!({"helm": {"releaseName": "a"}})] {
        let result = render(Job { settings: Arc::new(off.clone().into()), ..job_with(&more, source) }).await;
        assert_eq!(result.as_ref().unwrap().source_type, SourceType::Directory);
        assert_eq!(summary(result), "top");
    }
}

#[tokio::test]
async fn override_files_change_the_parameters_but_not_the_place() {
    let (shared, own, other) = ("app/.argocd-source.yaml", "app/.argocd-source-web.yaml", "app/.argocd-source-db.yaml");
    let (recurse, exclude) = ("directory: {recurse: true}", "directory: {exclude: top.yaml}");
    let cases: [(&[_], _); 7] = [
        (&[(shared, recurse)], "deep top"),
        (&[(shared, recurse), (own, exclude)], "deep"),
        (&[(shared, recurse), (own, "directory: null")], "top"),
        (&[(shared, ""), (other, exclude)], "top"),
        (&[(shared, "path: app/sub")], "top"),
        (
            &[(shared, "directory: {recursive: true}")],
            "error: app/.argocd-source.yaml: source.directory.recursive is not",
        ),
        (
            &[(shared, "directory: {include: [a]}")],
            "error: app/.argocd-source.yaml: directory.include has the wrong type",
        ),
    ];
    for (more, expected) in cases {
        let got = summary(render(job_with(more, json!({}))).await);
        assert!(got == expected || expected.starts_with("error") && got.starts_with(expected), "{more:?} gave {got}");
    }
}
