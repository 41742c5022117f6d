use std::sync::Arc;

use serde_json::{Value, json};
use tiphys_render::{Limits, Renderer};

use crate::support::{job, render, render_with, summary, tree};

const MAP: &str = "function(name) { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: name } }";

/// Renders `main`, in which `map(name)` makes an object.
async fn outcome(main: &str, others: &[(&str, &str)], settings: Value) -> String {
    let main = format!("local map = {MAP};\n{main}");
    let files = [&[("app/main.jsonnet", main.as_str())], others].concat();
    summary(render(job(tree(&files), json!({"directory": {"jsonnet": settings}}))).await)
}

#[tokio::test]
async fn a_file_gives_an_object_an_array_or_a_list() {
    for (main, names) in [
        ("map('a')", "a"),
        ("[map('b'), null, map('a')]", "b a"),
        ("{ apiVersion: 'v1', kind: 'List', items: [map('a'), map('b')] }", "a b"),
        ("[]", ""),
        ("{ nested: map('a') }", "error: app/main.jsonnet: this object has no kind"),
        ("[[map('a')]]", "error: app/main.jsonnet: expected a Kubernetes object, found a list"),
    ] {
        assert_eq!(outcome(main, &[("app/skipped.libsonnet", "error 'unused'")], json!({})).await, names, "{main}");
    }
}

#[tokio::test]
async fn variables_and_arguments_get_build_variables_and_stay_text_unless_code() {
    let settings = json!({
        "extVars": [{"name": "app", "value": "$ARGOCD_APP_NAME-$$"}, {"name": "port", "value": "79 + 1", "code": true}],
        "tlas": [{"name": "tier", "value": "1 + 1"}, {"name": "space", "value": "'${ARGOCD_APP_NAMESPACE}'", "code": true}],
    });
    let main = "function(tier, space) [map(std.extVar('app') + std.extVar('port')), map(tier), map(space)]";
    assert_eq!(outcome(main, &[], settings).await, "web-$80 1 + 1 shop");
}

#[tokio::test]
async fn imports_look_beside_the_file_then_in_the_last_library_then_in_the_source_folder() {
    let files = [
        ("app/own.libsonnet", "'app'"),
        ("app/both.libsonnet", "'app'"),
        ("app/only-app.libsonnet", "'app'"),
        ("first/own.libsonnet", "'first'"),
        ("first/shared.libsonnet", "'first'"),
        ("first/via.libsonnet", "[import 'both.libsonnet', import 'only-app.libsonnet']"),
        ("second/shared.libsonnet", "'second'"),
        ("second/both.libsonnet", "'second'"),
    ];
    let main = "std.map(map, [import 'own.libsonnet', import 'shared.libsonnet'] + import 'via.libsonnet')";
    assert_eq!(outcome(main, &files, json!({"libs": ["first", "/second"]})).await, "app second second app");
}

#[tokio::test]
async fn nothing_outside_the_repository_can_be_imported() {
    let absolute = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    assert_eq!(outcome("map(import '../name.json')", &[("name.json", "\"inside\"")], json!({})).await, "inside");
    for path in [absolute.to_owned(), format!("{}{absolute}", "../".repeat(20))] {
        for keyword in ["import", "importstr", "importbin"] {
            let import = format!("{keyword} '{path}'");
            let as_variable = json!({"extVars": [{"name": "x", "value": import, "code": true}]});
            for (main, settings) in
                [(format!("map({import})"), json!({})), ("map(std.extVar('x'))".into(), as_variable)]
            {
                let refusal = outcome(&main, &[], settings).await;
                assert!(refusal.contains("leads outside the repository"), "{refusal}");
            }
        }
    }
    let refusal = outcome("[]", &[], json!({"libs": ["../lib"]})).await;
    assert_eq!(refusal, "error: directory.jsonnet.libs: ../lib leads outside the repository");
}

#[tokio::test]
async fn a_render_is_kept_until_an_import_would_find_something_else() {
    let renderer = Renderer::in_process(Limits::default());
    let main = format!("({MAP})(import 'name.libsonnet')");
    let mut renders = Vec::new();
    for added in ["lib/unused.libsonnet", "lib/other.libsonnet", "later/name.libsonnet"] {
        let files = tree(&[("app/main.jsonnet", main.as_str()), ("lib/name.libsonnet", "'old'"), (added, "'new'")]);
        let source = json!({"directory": {"jsonnet": {"libs": ["lib", "later"]}}});
        renders.push(render_with(&renderer, job(files, source)).await.unwrap());
    }
    assert!(Arc::ptr_eq(&renders[0], &renders[1]));
    assert_eq!(renders.into_iter().map(|rendered| summary(Ok(rendered))).collect::<Vec<_>>(), ["old", "old", "new"]);
}

#[tokio::test]
async fn an_error_names_the_file_that_was_rendered() {
    let missing = outcome("function(tier) []", &[], json!({})).await;
    assert_eq!(missing, "error: app/main.jsonnet: top-level function: the argument `tier` is missing");
    let misspelt = outcome("map('a').metdata", &[], json!({})).await;
    assert!(
        misspelt.starts_with("error: app/main.jsonnet:2:10: no field `metdata`; did you mean `metadata`?"),
        "{misspelt}"
    );
}
