use serde_json::json;
use tiphys_render::{Limits, Renderer};
use tiphys_snapshot::MemoryTree;

use crate::support::{config_map, job, objects, render, render_with, summary, tree};

const JSON: &str = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "j"}}"#;

/// Each case is one file in the folder, and the start of the summary.
async fn check(cases: &[(&str, &str, &str)]) {
    for (name, content, expected) in cases {
        let got = summary(render(job(tree(&[(&format!("app/{name}"), content)]), json!({}))).await);
        let is_refusal = expected.starts_with("error");
        assert!(if is_refusal { got.starts_with(expected) } else { got == *expected }, "{content:?} gave {got:?}");
    }
}

#[tokio::test]
async fn settings_choose_the_files() {
    let paths = ["app/top.yaml", "app/b.yml", "app/prod/p.yaml", "app/prod/eu/e.yaml", "app/dev/d.yaml", "app/x.txt"];
    let files = paths.map(|path| (path, config_map(path.rsplit('/').next().unwrap().split('.').next().unwrap())));
    for (directory, expected) in [
        (json!({}), "b top"),
        (json!({"recurse": true}), "b d e p top"),
        (json!({"include": "prod/*"}), ""),
        (json!({"recurse": true, "include": "{top.yaml,prod/*}"}), "e p top"),
        (json!({"recurse": true, "include": "*.yaml", "exclude": "dev/*"}), "e p top"),
        (json!({"recurse": true, "include": "**/*.yaml"}), "d e p"),
        (json!({"recurse": true, "include": "{prod/{eu/,}?,[!a-s]*}.yaml"}), "e p top"),
        (json!({"include": "[^t]*"}), "top"),
        (json!({"include": "{top.yaml,b.yml", "exclude": "a}"}), "b top"),
        (json!({"include": "{top.yaml, b.yml}"}), "top"),
        (json!({"recurse": true, "exclude": "prod"}), "b d e p top"),
    ] {
        assert_eq!(summary(render(job(tree(&files), json!({"directory": directory}))).await), expected, "{directory}");
    }
    let broken = summary(render(job(tree(&files), json!({"directory": {"include": "[a"}}))).await);
    assert!(broken.starts_with(r#"error: directory.include: "[a" is not a valid pattern"#), "{broken}");
}

#[tokio::test]
async fn json_lists_and_empty_documents() {
    check(&[
        ("a.yaml", "", ""),
        ("a.yaml", &format!("---\n# note\n---\n{}---\n{JSON}\n---\n", config_map("a")), "a j"),
        ("a.yaml", &format!("\u{feff}{}", config_map("é").replace('\n', "\r\n")), "é"),
        ("a.yaml", &format!("{JSON}\n{JSON}"), "j j"),
        ("a.yaml", &format!("apiVersion: v1\nkind: List\nitems: [{JSON}, {JSON}]"), "j j"),
        ("a.yaml", "apiVersion: v1\nkind: RoleList\nitems:", ""),
        ("a.yaml", "apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: once-}", "?"),
        ("a.json", &format!("\u{feff}\t{}\r\n", JSON.replace(' ', "\t")), "j"),
        ("a.json", &JSON.replace("\"j\"", r#""\ud83d\ude00""#), "😀"),
        ("a.json", &format!("{JSON}\n\n{JSON}"), "error: app/a.json:3: a JSON file must hold exactly one object"),
        ("a.json", "", "error: app/a.json:1: a JSON file must hold exactly one object"),
        ("a.json", "{\n\"a\": }", "error: app/a.json:2: not valid JSON"),
        ("a.json", &"[".repeat(100_000), "error: app/a.json:1: nested more deeply than the limit of 1000 levels"),
        ("package.json", "{}", "error: app/package.json:1: not a Kubernetes object"),
    ])
    .await;
}

#[tokio::test]
async fn files_meant_for_other_tools_are_skipped() {
    check(&[
        ("values.yaml", "replicas: 2\nworkload:\n  kind: Deployment", ""),
        ("playbook.yml", "- hosts: all", ""),
        ("template.yaml", "name: {{ name }", ""),
        ("a.yaml", &format!("# +argocd:skip-file-rendering\n{}[", config_map("a")), ""),
    ])
    .await;
}

#[tokio::test]
async fn an_ending_in_capitals_is_skipped_with_a_warning() {
    let rendered = render(job(tree(&[("app/A.YAML", config_map("a"))]), json!({}))).await.unwrap();
    assert!(rendered.manifests.is_empty());
    assert_eq!(rendered.warnings, ["app/A.YAML was skipped: its ending must be in lower case"]);
}

#[tokio::test]
async fn a_damaged_manifest_is_an_error_and_never_an_empty_list() {
    check(&[
        ("a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: [b\n", "error: app/a.yaml:3:"),
        ("a.yaml", "apiVersion: v1\nkind: ConfigMap\n\tmetad", "error: app/a.yaml:"),
        ("a.yaml", &JSON[..JSON.len() - 1], "error: app/a.yaml:1:"),
        ("a.yaml", &config_map("a").replace("kind", "Kind"), "error: app/a.yaml:1: this object has no kind"),
        ("a.yaml", &format!("note: 1\n---\n{}", config_map("a")), "error: app/a.yaml:1: this object has no kind"),
        ("a.yaml", &format!("{}---\n- 1", config_map("a")), "error: app/a.yaml:6: expected a Kubernetes object"),
        (
            "a.yaml",
            &config_map("a").replace("apiVersion", "v"),
            "error: app/a.yaml:1: this ConfigMap has no apiVersion",
        ),
        ("a.yaml", &config_map(""), "error: app/a.yaml:1: this ConfigMap has no metadata.name"),
        ("a.yaml", &config_map("no"), "error: app/a.yaml:1: metadata.name is a boolean, not a string"),
        (
            "a.yaml",
            &config_map("a\n  labels: {v: 1.0}"),
            "error: app/a.yaml:1: ConfigMap a: metadata.labels.v is a number",
        ),
        (
            "a.yaml",
            &format!("kind: List\nitems: [{JSON}, {{}}]"),
            "error: app/a.yaml:1: items[1]: this object has no kind",
        ),
    ])
    .await;
    let latin1 = tree(&[("app/a.yaml", b"kind: A\n# caf\xe9\n")]);
    assert!(summary(render(job(latin1, json!({}))).await).starts_with("error: app/a.yaml:2: not UTF-8"));
}

#[tokio::test]
async fn no_error_quotes_a_secret() {
    let head = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:\n  password: ";
    let damaged =
        ["*hunter2", "!!int hunter2", "!a!hunter2 x", "\"hunter2", "hunter2: x", "{[hunter2]: x}", "x\n---\nhunter2"];
    let json = ("app/a.json", r#"{"kind": "Secret", "data": hunter2}"#.to_owned());
    let parameter = ("app/.argocd-source.yaml", "helm: {parameters: hunter2}".to_owned());
    for file in damaged.map(|value| ("app/a.yaml", format!("{head}{value}"))).into_iter().chain([json, parameter]) {
        let error = render(job(tree(&[file]), json!({}))).await.unwrap_err().to_string();
        assert!(error.starts_with("app/") && !error.contains("hunter"), "{error}");
    }
}

#[tokio::test]
async fn objects_know_their_origin_and_whole_floats_are_integers() {
    let json = JSON.replace("}}", r#"}, "count": 3.0}"#);
    let files = [("app/a.yaml", format!("{}---\n\n{}", config_map("a"), config_map("b"))), ("app/j.json", json)];
    let rendered = render(job(tree(&files), json!({}))).await.unwrap();
    let origins: Vec<_> = rendered.manifests.iter().map(|manifest| manifest.origin()).collect();
    assert_eq!(origins, ["app/a.yaml:1", "app/a.yaml:7", "app/j.json:1"]);
    assert_eq!(objects(&rendered)[2]["count"], json!(3));
}

#[tokio::test]
async fn a_block_at_the_end_of_a_file_keeps_its_line_break() {
    let files = tree(&[("app/a.yaml", config_map("a") + "data:\n  script: |\n    exit")]);
    assert_eq!(objects(&render(job(files, json!({}))).await.unwrap())[0]["data"]["script"], "exit\n");
}

#[tokio::test]
async fn a_link_may_leave_the_folder_but_not_the_repository() {
    for (target, expected) in [
        ("../common/cm.yaml", "shared"),
        ("../common", ""),
        ("nowhere.yaml", ""),
        ("../../cm.yaml", "error: app/link.yaml leads outside the repository"),
        ("/common/cm.yaml", "error: app/link.yaml leads outside the repository"),
        ("link.yaml", "error: app/link.yaml: too many levels of symbolic links"),
    ] {
        let mut files = MemoryTree::default();
        files.add_file("common/cm.yaml", config_map("shared").into()).unwrap();
        files.add_link("app/link.yaml", target).unwrap();
        assert_eq!(summary(render(job(files.finish(), json!({"directory": {"recurse": true}}))).await), expected);
    }
}

#[tokio::test]
async fn limits_are_named() {
    let files = tree(&[("app/a.yaml", format!("{}data: {{a: [[{}]]}}", config_map("a"), "x".repeat(2000)))]);
    for (limits, expected) in [
        (Limits { output: 1024, ..Limits::default() }, "the render passed its output limit of 1 KiB"),
        (Limits { nesting: 3, ..Limits::default() }, "nested more deeply than the limit of 3 levels"),
    ] {
        let got = summary(render_with(&Renderer::in_process(limits), job(files.clone(), json!({}))).await);
        assert!(got.ends_with(expected), "{got}");
    }
}
