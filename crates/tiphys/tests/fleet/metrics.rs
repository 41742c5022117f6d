//! `/metrics`, and the log in JSON.

use reqwest::blocking::Client;
use serde_json::{Value, json};
use tiphys_testbed::{Controller, free_address};

use crate::case::{Case, IN_CLUSTER, edge, wait_until};
use crate::objects::*;

fn http() -> Client {
    Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

/// The values of the series with this name whose labels hold all of `labels`.
fn values(text: &str, name: &str, labels: &[(&str, &str)]) -> Vec<f64> {
    let is_it = |line: &&str| {
        line.split(['{', ' ']).next() == Some(name)
            && labels.iter().all(|(key, value)| line.contains(&format!("{key}={value:?}")))
    };
    text.lines().filter(is_it).map(|line| line.rsplit_once(' ').unwrap().1.parse().unwrap()).collect()
}

#[test]
fn series_follow_what_happens_and_hold_no_credentials() {
    let mut case = Case::prepare("metrics");
    case.project("default", json!({"orphanedResources": {"warn": true}}));
    case.api.apply(&config_map("stray").within(case.name)).unwrap();
    let address = free_address().unwrap().to_string();
    let chosen =
        ["--metrics-application-labels", "example.com/team", "--metrics-application-conditions", "ComparisonError"];
    case.serve(&[&["--metrics-listen", &address, "--log-format", "json"], &chosen[..]].concat());
    let scrape = || http().get(format!("http://{address}/metrics")).send().unwrap().text().unwrap();
    assert_eq!(case.controller().get("/metrics").unwrap().0, 404);

    case.deliver("app", &[setting("a", "1")]);
    case.patch_application("app", json!({}).labelled("example.com/team", "shop"));
    case.push("app", &[setting("a", "2")]);
    case.await_synced("app");
    let url = format!("{}-absent", case.repository.url.replace("://", "://ci:hunter2@"));
    case.declare("broken", json!({"source": {"repoURL": url}, "destination": {"namespace": "a\"b\nc"}}));
    let template = json!({"metadata": {"name": "none"}, "spec": {"project": "default", "destination": {}}});
    let spec = json!({"generators": [{"list": {"elements": []}}], "template": template});
    case.install(object("argoproj.io/v1alpha1/ApplicationSet", "empty").with(json!({"spec": spec})));

    let (name, repository) = (case.name_of("app"), case.repository.url.trim_end_matches(".git"));
    let (app, server) = (("name", name.as_str()), ("server", IN_CLUSTER));
    let state = [app, ("repo", repository), ("dest_server", IN_CLUSTER), ("sync_status", "Synced"), ("operation", "")];
    let expected: [(&str, &[_], f64); 10] = [
        ("argocd_app_info", &state, 1.0),
        ("argocd_app_info", &[("dest_namespace", "a\"b\nc")], 1.0),
        ("argocd_app_sync_total", &[app, ("phase", "Succeeded"), ("dry_run", "false")], 2.0),
        ("argocd_app_labels", &[app, ("label_example_com_team", "shop")], 1.0),
        ("argocd_app_condition", &[("condition", "ComparisonError")], 1.0),
        ("argocd_app_orphaned_resources_count", &[app], 1.0),
        ("argocd_cluster_connection_status", &[server], 1.0),
        ("argocd_cluster_api_resources", &[server], 1.0),
        ("argocd_git_request_total", &[("repo", &case.repository.url), ("request_type", "fetch")], 2.0),
        ("argocd_appset_info", &[("resource_update_status", "ApplicationSetUpToDate")], 1.0),
    ];
    for (series, labels, value) in expected {
        wait_until(&format!("{series} {labels:?} to be {value}"), || values(&scrape(), series, labels) == [value]);
    }
    let text = scrape();
    for series in ["argocd_app_reconcile_count", "argocd_git_lsremote_fail_total", "process_resident_memory_bytes"] {
        assert!(values(&text, series, &[]).iter().sum::<f64>() > 0.0, "{series}");
    }
    assert!(!text.contains("hunter2"));
    case.delete_application("app");
    wait_until("its series to go", || !scrape().contains(&name));

    let log = case.controller().process.log();
    let lines: Vec<Value> =
        log.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(|line| line.parse().unwrap()).collect();
    assert!(
        lines.iter().any(|line| line["application"] == name && line["level"] == "INFO" && line["message"].is_string())
    );
}

#[test]
fn one_replica_reports_each_application_and_none_answers_a_proxy() {
    let case = Case::prepare("reported");
    case.push("app", &[config_map("a")]);
    case.declare("app", json!({}));
    let there = case.register_edge(json!({"bearerToken": edge().token}), json!({}));
    case.declare("there", there.with(json!({"source": {"path": "app"}})));
    let replicas = ["a", "b"].map(|name| case.replica(name, "3600"));
    case.await_holders("cluster", &["a", "b"]);
    let counts = |replica: &Controller| {
        let text = replica.get("/metrics").unwrap().1;
        ["app", "there"].map(|folder| values(&text, "argocd_app_info", &[("name", &case.name_of(folder))]).len())
    };
    wait_until("each to report one", || matches!(replicas.each_ref().map(counts), [[1, 0], [0, 1]] | [[0, 1], [1, 0]]));
    let proxied = http().get(format!("{}/metrics", replicas[0].url)).header("x-forwarded-for", "192.0.2.1");
    assert_eq!(proxied.send().unwrap().status(), 403);
}
