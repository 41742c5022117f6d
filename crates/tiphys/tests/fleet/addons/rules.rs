//! When a profile is delivered, repaired and withdrawn.

use super::*;

fn drift(corner: &Corner, name: &str, data: Value) {
    edge().api.patch(CONFIG_MAP, corner.name, name, &json!({"data": data})).unwrap();
}

#[test]
fn each_sync_mode_keeps_its_promise() {
    let corner = Corner::new("modes");
    corner.deliver("once", &[config_map("once")], json!({"syncMode": "OneTime"}));
    corner.deliver("plain", &[config_map("plain")], json!({}));
    let exclusions = json!([{"paths": ["/data/free"], "target": {"kind": "ConfigMap"}}]);
    let healed = config_map("healed").with(json!({"data": {"free": "first"}}));
    corner.deliver(
        "healed",
        &[healed],
        json!({"syncMode": "ContinuousWithDriftDetection", "driftExclusions": exclusions}),
    );
    corner.policy("once", &[setting("once", "second")]);
    corner.policy("trial", &[config_map("trial")]);
    corner.profile("trial", json!({"syncMode": "DryRun"}));
    drift(&corner, "plain", json!({"value": "drifted"}));
    drift(&corner, "healed", json!({"value": "drifted", "free": "drifted"}));

    corner.await_value("healed", "first");
    assert!(says(&corner.await_state("trial", "DryRun", "")["changes"][0], "ConfigMap modes/trial"));
    assert_eq!(corner.config_maps(), ["healed", "once", "plain"]);
    let field = |name, key: &str| corner.on_edge(name)["data"][key].take();
    assert_eq!(
        [field("healed", "free"), field("plain", "value"), field("once", "value")],
        ["drifted", "drifted", "first"]
    );
    corner.policy("plain", &[setting("plain", "second")]);
    corner.await_value("plain", "second");
    corner.profile("trial", json!({}));
    corner.await_value("trial", "first");
}

#[test]
fn the_lower_tier_takes_an_object_and_gives_it_back() {
    let corner = Corner::new("tiers");
    corner.deliver("first", &[setting("shared", "first")], json!({"continueOnConflict": true}));
    let uid = corner.on_edge("shared")["metadata"]["uid"].take();
    corner.policy("second", &[setting("shared", "second"), config_map("extra")]);
    corner.profile("second", json!({}));
    corner.await_state("second", "Failed", "belongs to ClusterProfile/tiers-first");
    assert_eq!(corner.config_maps(), ["shared"]);

    corner.profile("second", json!({"tier": 50}));
    corner.await_value("shared", "second");
    corner.await_state("first", "Failed", "belongs to ClusterProfile/tiers-second");
    corner.delete_profile("second");
    corner.await_value("shared", "first");
    assert_eq!((corner.config_maps(), &corner.on_edge("shared")["metadata"]["uid"]), (vec!["shared".into()], &uid));
}

#[test]
fn a_prerequisite_is_delivered_and_healthy_first() {
    let corner = Corner::new("needs");
    let script =
        "function evaluate() return {healthy = obj.data.value == 'ready', message = 'it is ' .. obj.data.value} end";
    let check = json!({"name": "base", "version": "v1", "kind": "ConfigMap", "namespace": "needs", "script": script,
        "labelFilters": [{"key": "part", "operation": "Equal", "value": "base"}]});
    corner.policy("base", &[setting("base", "starting").labelled("part", "base")]);
    corner.profile("base", json!({"clusterSelector": null, "validateHealths": [check]}));
    corner.policy("app", &[config_map("app")]);
    corner.profile("app", json!({"dependsOn": ["needs-base"], "stopMatchingBehavior": "LeavePolicies"}));
    corner.await_state("base", "Provisioning", "it is starting");
    corner.await_state("app", "Provisioning", "waiting for ClusterProfile/needs-base");
    assert_eq!(corner.config_maps(), ["base"]);
    drift(&corner, "base", json!({"value": "ready"}));
    corner.await_state("app", "Provisioned", "");
    corner.delete_profile("app");
    wait_until("only what is left in place", || corner.config_maps() == ["app"]);
}

#[test]
fn a_failing_cluster_keeps_its_turn() {
    let corner = Corner::new("turns");
    corner.add_cluster("other");
    let policy = |value| corner.policy("app", &[setting("{{ .ClusterName }}", value)]);
    let check = json!({"name": "sound", "version": "v1", "kind": "ConfigMap", "namespace": "turns",
        "script": "function evaluate() return {healthy = obj.data.value ~= 'bad'} end"});
    let await_both =
        || await_status(PROFILE, "", "turns-app", |it| items(&it["updatedClusters"]["clusters"]).len() == 2);
    policy("first");
    corner.profile("app", json!({"maxUpdate": "30%", "validateHealths": [check]}));
    await_both();

    policy("bad");
    let count =
        |words| hub().list(SUMMARY, "turns").unwrap().iter().filter(|it| says(&it["status"]["message"], words)).count();
    wait_until("one to fail and one to wait", || count("validateHealths") == 1 && count("maxUpdate") == 1);
    assert_eq!(["edge", "other"].iter().filter(|name| corner.on_edge(name)["data"]["value"] == "bad").count(), 1);
    policy("mended");
    ["edge", "other"].iter().for_each(|name| corner.await_value(name, "mended"));
    await_both();
}

#[test]
fn a_restart_keeps_generated_values_and_forgets_nothing() {
    let corner = Corner::alone("restart");
    let password = setting("password", "{{ randAlphaNum 24 }}");
    corner.deliver("app", &[password.clone(), secret("dropped", json!({}))], json!({}));
    corner.deliver("doomed", &[config_map("doomed")], json!({}));
    let drawn = corner.on_edge("password")["data"].take();
    with_case(|case| {
        case.crash();
        corner.policy("app", &[password, config_map("added")]);
        hub().delete(PROFILE, "", "restart-doomed").unwrap();
        case.serve(FLAGS);
    });
    wait_until("the changes", || corner.config_maps() == ["added", "password"]);
    wait_until("the dropped kind to go", || names_in(&edge().api, "v1/Secret", "restart").is_empty());
    assert_eq!(corner.on_edge("password")["data"], drawn);
}

#[test]
fn nothing_is_done_while_sveltos_runs() {
    let corner = Corner::alone("rival");
    corner.deliver("app", &[config_map("app")], json!({}));
    hub().create_namespace("projectsveltos").unwrap();
    hub().apply(&object("v1/ServiceAccount", "default").within("projectsveltos")).unwrap();
    let pod =
        object("v1/Pod", "addon-controller").within("projectsveltos").labelled("control-plane", "addon-controller");
    hub().apply(&pod.with(json!({"spec": pod_spec()}))).unwrap();
    let set_ready = |ready: &str| {
        let status = json!({"status": {"conditions": [{"type": "Ready", "status": ready}]}});
        hub().patch("v1/Pod", "projectsveltos", "addon-controller/status", &status).unwrap();
    };
    set_ready("True");
    with_case(|case| {
        wait_until("the warning", || case.controller().process.log_tail().contains("Sveltos's controller"));
        corner.policy("app", &[setting("app", "second")]);
        // An Application's round trip gives the change time to arrive, if it were going to.
        case.deliver("meanwhile", &[config_map("meanwhile")]);
    });
    assert_eq!(corner.on_edge("app")["data"]["value"], "first");
    set_ready("False");
    corner.await_value("app", "second");
}

#[test]
fn deleting_the_definition_withdraws_nothing() {
    let corner = Corner::alone("undefined");
    corner.deliver("app", &[config_map("kept")], json!({}));
    let name = "clusterprofiles.config.projectsveltos.io";
    hub().delete(DEFINITION, "", name).unwrap();
    wait_until("the definition to go", || hub().get(DEFINITION, "", name).unwrap().is_none());
    define_kinds(&HUB[0]);
    with_case(|case| case.serve(FLAGS));
    assert_eq!(corner.config_maps(), ["kept"]);
}
