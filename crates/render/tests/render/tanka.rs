use serde_json::{Value, json};
use tiphys_model::SourceType;
use tiphys_render::{Job, Limits, Renderer};

use crate::support::{job, render, render_with, summary, tree};

const LIBRARY: &str = "function(name) { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: name } }";
const INLINE: &str = "[{ apiVersion: 'tanka.dev/v1alpha1', kind: 'Environment', metadata: { name: name }, data: (import 'map')(name) } for name in ['east', 'west']]";

pub fn project(source: Value, more: &[(&str, &str)]) -> Job {
    let files = [
        ("app/jsonnetfile.json", "{}"),
        ("app/lib/map", LIBRARY),
        ("app/environments/prod/spec.json", "{}"),
        ("app/environments/prod/main.jsonnet", "function(a='prod', b='') { map: (import 'map')(a + b) }"),
        ("app/environments/many/main.jsonnet", INLINE),
        ("app/one/main.jsonnet", "(import '../environments/many/main.jsonnet')[0]"),
        ("app/plain/main.jsonnet", "(import '../lib/map')('plain')"),
    ];
    job(tree(&[&files, more].concat()), source)
}

pub fn plugin(name: &str, env: &[(&str, &str)]) -> Value {
    json!({"plugin": {"name": name, "env": env.iter().map(|(name, value)| json!({"name": name, "value": value})).collect::<Value>()}})
}

#[tokio::test]
async fn a_source_selects_an_environment_by_path_or_by_variable() {
    let prod = |arguments| plugin("", &[("TK_ENV", "prod"), ("TK_TLA", arguments)]);
    for (source, expected) in [
        (json!({"path": "app/environments/prod"}), "prod"),
        (json!({"path": "app/environments/prod", "plugin": {}}), "prod"),
        (json!({"path": "app/one"}), "east"),
        (plugin("tanka", &[("TK_ENV", "prod")]), "prod"),
        (plugin("tanka-v0.25.0", &[("TK_ENV", "one")]), "east"),
        (plugin("", &[("TK_ENV", "many"), ("TK_NAME", "west")]), "west"),
        (json!({"path": "app/environments/many", "plugin": plugin("", &[("TK_ENV", "west")])["plugin"]}), "west"),
        (prod(""), "prod"),
        (prod("a=$ARGOCD_APP_NAME b=c"), "web b=c"),
        (prod("a=x\r\n--tla-code b=1 + 1\n"), "x2"),
        (prod("--tla-str a=x --tla-str b=y"), "error: TK_TLA: line 1: each flag needs a line of its own"),
        (prod("a"), "error: TK_TLA: line 1: expected name=value"),
        (plugin("", &[("TK_ENV", "typo")]), "error: TK_ENV: there is no environment at app/environments/typo"),
        (
            plugin("tanka", &[("EXTRA_ARGS", "-t a")]),
            "error: plugin.env: EXTRA_ARGS is not supported; built-in Tanka reads TK_ENV, TK_NAME and TK_TLA",
        ),
        (
            plugin("tanka-vault", &[("TK_ENV", "prod")]),
            "error: no plugin named tanka-vault takes this source; none is configured: add a sidecar, or start serve with --plugins",
        ),
    ] {
        assert_eq!(summary(render(project(source.clone(), &[])).await), expected, "{source}");
    }
}

#[tokio::test]
async fn jsonnet_that_is_no_environment_stays_a_directory() {
    let manifest = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "spec"}}"#;
    let foreign = "{ apiVersion: 'example.com/v1', kind: 'Environment', metadata: { name: 'foreign' } }";
    for (more, expected) in [
        (&[][..], "plain"),
        (&[("app/plain/spec.json", manifest)], "plain spec"),
        (&[("app/plain/main.jsonnet", foreign)], "foreign"),
    ] {
        let rendered = render(project(json!({"path": "app/plain"}), more)).await;
        assert_eq!(rendered.as_ref().unwrap().source_type, SourceType::Directory);
        assert_eq!(summary(rendered), expected);
    }
}

#[tokio::test]
async fn only_a_change_to_what_was_imported_renders_again() {
    let renderer = Renderer::in_process(Limits::default());
    let at = |more| render_with(&renderer, project(plugin("", &[("TK_ENV", "prod")]), more));
    let first = at(&[]).await.unwrap();
    assert!(std::sync::Arc::ptr_eq(&first, &at(&[("app/environments/many/main.jsonnet", "broken")]).await.unwrap()));
    const SHADOW: &str = "function(name) (import '../../lib/map')('shadow')";
    assert_eq!(summary(at(&[("app/environments/prod/map", SHADOW)]).await), "shadow");
}
