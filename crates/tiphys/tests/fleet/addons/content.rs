//! What a profile can deliver, and to which clusters.

use tiphys_testbed::GitServer;

use super::*;

#[test]
fn charts_and_kustomizations_are_templated_and_patched() {
    let corner = Corner::new("mixed");
    let git = GitServer::start().unwrap();
    let repository = git.repository("charts").unwrap();
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\n\
                    data: {value: '{{ .Values.a }} {{ .Values.b }} {{ .Values.c }}'}\n";
    repository.write("web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.2.3\n").unwrap();
    repository.write("web/values.yaml", "{a: default, b: default, c: default}").unwrap();
    repository.write("web/templates/map.yaml", template).unwrap();
    repository.commit("Add").unwrap();
    let origin = json!({"spec": {"url": repository.url, "interval": "1m", "ref": {"branch": "main"}}});
    corner.apply(object("source.toolkit.fluxcd.io/v1/GitRepository", "charts").with(origin));
    corner.apply(object(CONFIG_MAP, "values").with(json!({"data": {"values": "c: from"}})));
    let built = tiphys_yaml::to_string(&setting("built", "{{ .Region }}"));
    corner.apply(archive(
        "base",
        "kustomize.tar.gz",
        &[("app/kustomization.yaml", "resources: [../a.yaml]"), ("a.yaml", &built)],
    ));
    corner.apply(setting("original", "copied"));
    let copy = r#"{{ $_ := setField "Original" "data.more" .Cluster.metadata.name }}{{ copy "Original" }}"#;
    corner.apply(object(CONFIG_MAP, "all").annotated(TEMPLATE, "false").with(json!({"data": {"copy": copy}})));
    let patch = "- {op: add, path: /data/patched, value: '{{ .ClusterName }}'}";
    corner.profile("all", json!({
        "templateResourceRefs": [{"identifier": "Original", "resource": {"apiVersion": "v1", "kind": "ConfigMap", "name": "original"}}],
        "helmCharts": [{
            "repositoryURL": "gitrepository://mixed/charts/web", "releaseName": "web", "releaseNamespace": "mixed",
            "values": "b: {{ .Cluster.metadata.labels.env }}\nc: inline", "valuesFrom": [{"kind": "ConfigMap", "name": "values"}],
        }],
        "kustomizationRefs": [{
            "kind": "ConfigMap", "name": "base", "path": "./app", "targetNamespace": "mixed",
            "values": {"Region": "{{ .Cluster.metadata.name }}-west"},
        }],
        "patches": [{"patch": patch, "target": {"kind": "ConfigMap", "name": "web|built"}}],
    }));
    let status = corner.await_state("all", "Provisioned", "");
    assert_eq!(items(&status["featureSummaries"]).len(), 3);
    assert_eq!(corner.on_edge("web")["data"], json!({"value": "default mixed from", "patched": "edge"}));
    assert_eq!(corner.on_edge("built")["data"], json!({"value": "edge-west", "patched": "edge"}));
    assert_eq!(corner.on_edge("original")["data"], json!({"value": "copied", "more": "edge"}));

    let charts: Value =
        serde_json::from_str(&addons("--profile ClusterProfile/mixed-all --helm-charts -o json")).unwrap();
    assert_eq!((items(&charts).len(), &charts[0]["name"], &charts[0]["version"]), (1, &json!("web"), &json!("1.2.3")));
    assert_eq!(addons("-n mixed --cluster edge --resources").lines().count(), 3);
    assert_eq!(addons("--cluster nowhere").lines().count(), 1);
    corner.apply(setting("original", "changed"));
    corner.await_value("original", "changed");
    corner.delete_profile("all");
    assert!(corner.config_maps().is_empty());
}

#[test]
fn a_field_that_is_not_supported_is_named_and_changes_nothing() {
    let corner = Corner::new("refused");
    corner.deliver("app", &[config_map("kept")], json!({}));
    corner.profile("app", json!({"reloader": true, "policyRefs": [], "clusterSelector": null}));
    await_status(PROFILE, "", "refused-app", |it| says(&it["failureMessage"], "spec.reloader"));
    corner.await_state("app", "Failed", "spec.reloader");
    assert_eq!(corner.config_maps(), ["kept"]);
}

#[test]
fn a_profile_stays_within_its_namespace() {
    let corner = Corner::new("tenant");
    corner.policy("own", &[config_map("own")]);
    let declare = |changes| {
        let policy = json!({"kind": "ConfigMap", "name": "own", "namespace": "elsewhere"});
        let spec = json!({"clusterSelector": "env", "policyRefs": [policy]}).with(changes);
        corner.apply(object("config.projectsveltos.io/v1beta1/Profile", "app").with(json!({"spec": spec})));
    };
    let await_summary = |state: &str, words: &str| {
        await_status(SUMMARY, "tenant", "p--app-sveltos-edge", |it| it["state"] == state && says(&it["message"], words))
    };
    declare(json!({}));
    await_summary("Provisioned", "");
    let status = await_status("config.projectsveltos.io/v1beta1/Profile", "tenant", "app", |it| {
        it["updatedClusters"].is_object()
    });
    assert_eq!(items(&status["matchingClusters"]).len(), 1);
    let reads = [
        ("ConfigMap", "kube-system", "any", "own namespace"),
        ("Secret", "", "edge-sveltos-kubeconfig", "unsupported secret type"),
        ("Namespace", "", "default", "own namespace"),
    ];
    for (kind, namespace, name, words) in reads {
        let resource = json!({"apiVersion": "v1", "kind": kind, "namespace": namespace, "name": name});
        declare(json!({"templateResourceRefs": [{"identifier": "It", "resource": resource}]}));
        await_summary("Failed", words);
    }
}

#[test]
fn a_kubeconfig_that_would_run_a_command_is_refused() {
    let corner = Corner::new("command");
    let mut kubeconfig = tiphys_yaml::parse(&edge_kubeconfig()).unwrap();
    kubeconfig["users"][0]["user"] = json!({"exec": {"command": "true"}});
    corner.apply(secret("odd-sveltos-kubeconfig", json!({"kubeconfig": kubeconfig.to_string()})));
    corner.label("odd", "none");
    let status = await_status(CLUSTER, "command", "odd", |it| says(&it["failureMessage"], "sets exec"));
    assert!(status["ready"].is_null());
    await_status(CLUSTER, "command", "edge", |it| it["ready"] == true && says(&it["version"], "v1."));
}

#[test]
fn cluster_api_clusters_and_cluster_secrets_are_targets() {
    let corner = Corner::alone("kinds");
    let names = json!({"kind": "Cluster", "plural": "clusters"});
    let capi = json!({"metadata": {"name": "clusters.cluster.x-k8s.io"}, "spec": {"names": names}});
    hub().define(&definition("cluster.x-k8s.io").with(capi)).unwrap();
    with_case(|case| case.serve(FLAGS));
    corner.apply(secret("capi-kubeconfig", json!({"value": edge_kubeconfig()})));
    let cluster = object("cluster.x-k8s.io/v1/Cluster", "capi").labelled("env", "kinds");
    corner.apply(cluster.with(json!({"status": {"initialization": {"controlPlaneInitialized": true}}})));
    let registered = edge().secret("addons-control").labelled("env", "kinds");
    hub().apply(&registered.with(json!({"stringData": {"name": "registered"}}))).unwrap();
    corner.policy("app", &[config_map("{{ .Cluster.metadata.name }}")]);
    corner.profile("app", json!({"policyRefs": [{"kind": "ConfigMap", "name": "app", "namespace": "kinds"}]}));
    wait_until("all three", || corner.config_maps() == ["capi", "edge", "registered"]);
    hub().delete("v1/Secret", "addons-control", edge().secret("").name()).unwrap();
    wait_until("the summary to go", || hub().list(SUMMARY, "addons-control").unwrap().is_empty());
    assert_eq!(corner.config_maps(), ["capi", "edge", "registered"]);
}

#[test]
fn applications_see_only_the_clusters_of_listed_namespaces() {
    let (_listed, other) = (Corner::alone("listed"), "unlisted");
    hub().create_namespace(other).unwrap();
    hub().apply(&secret("edge-sveltos-kubeconfig", json!({"kubeconfig": edge_kubeconfig()})).within(other)).unwrap();
    hub().apply(&object(CLUSTER, "edge").within(other)).unwrap();
    await_status(CLUSTER, other, "edge", |it| it["ready"] == true);
    edge().api.create_namespace("addons").unwrap();
    with_case(|case| {
        let to = |name| json!({"destination": {"server": null, "name": name}});
        case.deliver_with("app", &[config_map("arrived")], to("listed/edge"));
        case.declare("stray", to("unlisted/edge"));
        case.await_complaint("stray", "is not registered");
    });
    assert_eq!(names_in(&edge().api, CONFIG_MAP, "addons"), ["arrived"]);
}

/// Otherwise a second `kubectl apply --server-side` by anyone else is a conflict.
#[test]
fn the_definitions_are_stored_as_they_are_printed() {
    let _corner = Corner::new("printed");
    for printed in tiphys_addons::crds() {
        let stored = hub().get(DEFINITION, "", printed.name()).unwrap().unwrap();
        assert_eq!(stored["spec"]["versions"], printed["spec"]["versions"]);
    }
}
