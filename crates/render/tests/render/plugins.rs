use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use tiphys_plugins::{Config, Options, Plugins, Server};
use tiphys_render::{Capabilities, Limits, Renderer, Reuse};

use crate::support::{config_map, job, objects, render_with, summary, tree};
use crate::tanka::{plugin, project};

fn start_sidecar(folder: &TempDir, name: &str, mut spec: Value) {
    spec["generate"] = json!({"command": ["sh", "generate.sh"]});
    let file = json!({"kind": "ConfigManagementPlugin", "metadata": {"name": name}, "spec": spec});
    let limits = tiphys_plugins::Limits { deadline: Duration::from_secs(60), output: 1 << 20, repository: 1 << 20 };
    let server = Server {
        config: Config::parse("plugin.yaml", &file.to_string()).unwrap(),
        work_folder: folder.path().into(),
        limits,
    };
    let listener = server.listen(folder.path()).unwrap();
    tokio::spawn(server.serve(listener));
}

fn renderer() -> (Renderer, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let plugins = Plugins::new(Options { sockets: Some(folder.path().into()), ..Options::default() }).unwrap();
    (Renderer::in_process(Limits::default()).with_plugins(plugins), folder)
}

fn script(name: &str) -> String {
    format!("cat <<END\n{}END", config_map(name))
}

#[tokio::test]
async fn a_plugin_that_matches_comes_first_and_one_that_does_not_is_listed() {
    let (renderer, folder) = renderer();
    let (generate, chart) = (script("by-plugin"), "{apiVersion: v2, name: a, version: 1.0.0}");
    let files = [("app/generate.sh", generate.as_str()), ("app/Chart.yaml", chart)];
    let say =
        async |source: Value, files: &[(&str, &str)]| summary(render_with(&renderer, project(source, files)).await);
    assert_eq!(say(plugin("tanka", &[("TK_ENV", "prod")]), &files).await, "prod");

    start_sidecar(&folder, "tanka", json!({"version": "v0.25.0", "discover": {"fileName": "*.sh"}}));
    // Renders that follow each other within 20 ms share one listing of the sockets.
    tokio::time::sleep(Duration::from_millis(21)).await;
    assert_eq!(say(plugin("tanka", &[("TK_ENV", "prod")]), &files).await, "by-plugin");
    assert_eq!(say(plugin("tanka", &[("TK_ENV", "prod")]), &[]).await, "prod");
    assert_eq!(say(json!({}), &files).await, "by-plugin");
    assert_eq!(say(json!({"helm": {"releaseName": "a"}}), &files).await, "");
    assert_eq!(say(json!({"path": "app/plain"}), &files).await, "plain");
    let named = "error: no plugin named vault takes this source; there are: tanka-v0.25.0 (it has another name)";
    assert_eq!(say(plugin("vault", &[]), &files).await, named);
    let unnamed = "error: no plugin takes this source; there are: tanka-v0.25.0 (its discovery rule does not match)";
    assert_eq!(say(plugin("", &[]), &[]).await, unnamed);
    assert_eq!(say(json!({}), &[files[0], ("app/.argocd-source.yaml", "plugin: {name: vault}")]).await, named);
}

#[tokio::test]
async fn commands_get_the_build_variables_and_the_sources_own() {
    let (renderer, folder) = renderer();
    start_sidecar(&folder, "a", json!({}));
    let generate =
        script("$ARGOCD_APP_NAME/$ARGOCD_APP_REVISION_SHORT/$KUBE_API_VERSIONS/$ARGOCD_ENV_X/$ARGOCD_APP_PARAMETERS");
    let mut job = job(tree(&[("app/generate.sh", generate)]), plugin("a", &[("X", "${KUBE_VERSION}+$HOME+$$")]));
    job.cluster = Arc::new(Capabilities {
        kube_version: "v1.34.1-gke.2".into(),
        api_versions: FromIterator::from_iter(["v1", "a"]),
    });
    assert_eq!(summary(render_with(&renderer, job).await), "web/0123456/v1,a/1.34.1++$/null");
}

#[tokio::test]
async fn a_plugin_runs_once_a_commit_and_again_after_a_failure_or_a_hard_refresh() {
    let (renderer, folder) = renderer();
    start_sidecar(&folder, "a", json!({"discover": {"fileName": "*.sh"}}));
    let counter = folder.path().join("counter").display().to_string();
    let generate =
        format!("echo >> {counter}; n=$(grep -c '' {counter}); test $n != 1 || exit 1\n{}", script("run-$n"));
    let first = job(tree(&[("app/generate.sh", generate), ("plain/a.yaml", config_map("plain"))]), json!({}));
    assert!(render_with(&renderer, first.clone()).await.unwrap_err().is_transient());
    for _ in 0..2 {
        assert_eq!(summary(render_with(&renderer, first.clone()).await), "run-2");
    }
    let mut next = first.clone();
    next.fetched.revision = "next".into();
    assert_eq!(summary(render_with(&renderer, next.clone()).await), "run-3");
    assert_eq!(
        summary(render_with(&renderer, tiphys_render::Job { reuse: Reuse::Never, ..next.clone() }).await),
        "run-4"
    );

    // Asking the plugin at each commit does not make a built-in renderer run again.
    let [before, after] = [first, next].map(|mut job| {
        job.source.path = "plain".into();
        render_with(&renderer, job)
    });
    let before = before.await.unwrap();
    assert!(Arc::ptr_eq(&before, &after.await.unwrap()) && objects(&before).len() == 1);
}

#[tokio::test]
async fn output_that_is_not_objects_is_an_error_with_its_line() {
    let (renderer, folder) = renderer();
    start_sidecar(&folder, "a", json!({}));
    let job = job(tree(&[("app/generate.sh", format!("{}\necho ---; echo Done.", script("a")))]), plugin("a", &[]));
    let expected = "error: the output of the plugin a:6: expected a Kubernetes object, found a string";
    assert_eq!(summary(render_with(&renderer, job).await), expected);
}
