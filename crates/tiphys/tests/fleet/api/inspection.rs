//! Manifests, diffs, trees, live objects and logs.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tiphys_testbed::{Pods, eventually};

use super::*;
use crate::case::edge;

fn kinds(tree: &Value) -> Vec<&str> {
    items(&tree["nodes"]).iter().map(|node| node["kind"].as_str().unwrap()).collect()
}

fn node<'a>(tree: &'a Value, kind: &str) -> &'a Value {
    items(&tree["nodes"]).iter().find(|node| node["kind"] == kind).unwrap_or(&NONE)
}

#[test]
fn the_tree_reaches_pods_and_only_their_logs_are_served() {
    let mut case = Case::prepare("api-tree");
    let (admin, tenant) = case.serve_with_tenant(json!({}), &["applications, get, */*"]);
    let _pods = Pods::start(case.api, case.name).unwrap();
    case.api.apply(&workload("StatefulSet", "stranger").within(case.name)).unwrap();
    case.deliver("app", &[workload("Deployment", "web").with(json!({"spec": {"replicas": 2}}))]);
    case.await_shown(&admin, "app", "Synced");
    let is_whole = |tree: &Value| {
        let is_healthy = |node: &Value| node["health"]["status"] == "Healthy";
        kinds(tree) == ["Pod", "Pod", "Deployment", "ReplicaSet"] && items(&tree["nodes"])[..2].iter().all(is_healthy)
    };
    let tree = admin.stream("stream/@app/resource-tree").find(is_whole).unwrap();
    let pod = node(&tree, "Pod");
    assert_eq!(pod["parentRefs"][0]["uid"], node(&tree, "ReplicaSet")["uid"]);
    assert_eq!(pod["images"], json!(["example.com/main"]));
    assert!(items(&pod["info"]).contains(&json!({"name": "Containers", "value": "1/1"})), "{pod}");

    let name = pod["name"].as_str().unwrap();
    let said = |entry: Value| entry["content"].as_str().unwrap().to_owned();
    let tail: Vec<_> = admin.stream(&format!("@app/pods/{name}/logs?tailLines=2")).collect();
    assert_eq!(tail.iter().map(|entry| &entry["last"]).collect::<Vec<_>>(), [false, false, true]);
    assert!(said(tail[1].clone()).contains(&format!("{name}/main line")), "{tail:?}");
    let both: Vec<_> = admin.stream("@app/logs?kind=Deployment&resourceName=web&filter=MAIN+LINE+39").collect();
    assert!(both.len() == 3 && both[0]["podName"] != both[1]["podName"], "{both:?}");
    assert!(
        admin
            .stream(&format!("@app/logs?podName={name}&follow=true&tailLines=1"))
            .nth(2)
            .is_some_and(|it| it["last"] == false)
    );
    tenant.fail(&format!("GET @app/pods/{name}/logs"), NONE, (403, "logs"));

    let stranger = eventually("another Pod", || {
        Ok(case.api.list("v1/Pod", case.name)?.into_iter().find(|it| it.name().starts_with("stranger")))
    })
    .unwrap();
    let query = case.resource_query("", "Pod", stranger.name());
    let events = format!(
        "GET @app/events?resourceName={}&resourceUID={}",
        stranger.name(),
        stranger["metadata"]["uid"].as_str().unwrap()
    );
    for request in [
        format!("GET @app/pods/{}/logs", stranger.name()),
        format!("GET @app/resource?{query}"),
        format!("DELETE @app/resource?{query}"),
        events,
    ] {
        admin.fail(&request, NONE, (400, "not found as part of application"));
    }

    let query = case.resource_query("", "Pod", name);
    assert_eq!(parsed(&tenant.get(&format!("@app/resource?{query}"))["manifest"])["metadata"]["uid"], pod["uid"]);
    tenant.fail(&format!("DELETE @app/resource?{query}"), NONE, (403, "permission denied"));
    admin.delete(&format!("@app/resource?{query}&force=true"));
    assert!(case.live("v1/Pod", name).is_none_or(|again| again["metadata"]["uid"] != pod["uid"]));
    assert!(
        messages(&admin.get("@app/events")).contains(&format!("admin deleted resource Pod api-tree/{name}").as_str())
    );
}

#[test]
fn a_custom_object_shows_what_it_owns_and_guards_hold_for_single_objects() {
    let case = Case::start("api-guards");
    let admin = case.api_admin();
    let (group, home) = ("api-guards.example.com", "api-guards-home");
    case.api.apply(&config_map("foreign").within(case.name)).unwrap();
    case.deliver("app", &[definition(group), object(&format!("{group}/v1/Widget"), "one"), object(NAMESPACE, home)]);
    case.deliver("lodger", &[config_map("lodger").within(home)]);
    case.push("claimant", &[config_map("foreign"), config_map("lodger").within(home), config_map("absent")]);
    case.declare("claimant", by_hand());
    case.await_shown(&admin, "claimant", "OutOfSync");
    let widget = case.live(&format!("{group}/v1/Widget"), "one").unwrap();
    let owner =
        json!({"apiVersion": widget["apiVersion"], "kind": "Widget", "name": "one", "uid": widget["metadata"]["uid"]});
    case.api
        .apply(&config_map("child").within(case.name).with(json!({"metadata": {"ownerReferences": [owner]}})))
        .unwrap();
    assert_eq!(node(&admin.get("@app/resource-tree"), "ConfigMap")["parentRefs"][0]["name"], "one");
    assert_eq!(node(&admin.get("@claimant/resource-tree"), "ConfigMap")["health"]["status"], "Missing");

    let definition = format!("group=apiextensions.k8s.io&kind=CustomResourceDefinition&resourceName=widgets.{group}");
    admin.fail(&format!("DELETE @app/resource?{definition}"), NONE, (400, "never deleted"));
    admin.fail(&format!("DELETE @app/resource?kind=Namespace&resourceName={home}"), NONE, (400, "holds ConfigMap"));
    let lodger = format!("resource?kind=ConfigMap&namespace={home}&resourceName=lodger");
    admin.fail(&format!("DELETE @claimant/{lodger}"), NONE, (400, "belongs to Application api-guards-lodger"));
    let foreign = case.resource_query("", "ConfigMap", "foreign");
    admin.fail(
        &format!("POST @claimant/resource?{foreign}&patchType=merge"),
        json!("{}"),
        (400, "until it has been synced"),
    );
    assert_eq!(case.deletions(), [""; 0]);

    let patched = admin.post(
        &format!("@lodger/{lodger}&patchType=application/merge-patch%2Bjson"),
        json!(r#"{"data": {"more": "x"}}"#),
    );
    assert_eq!(parsed(&patched["manifest"])["data"], json!({"value": "first", "more": "x"}));
}

#[test]
fn no_view_holds_a_secret_value() {
    let case = Case::start("api-masks");
    let admin = case.api_admin();
    let values = ["the-old-value", "the-new-value", "a-steady-value"];
    let version = |value| secret("keys", json!({"changing": value, "steady": values[2]}));
    let old = case.push("app", &[version(values[0])]);
    admin.post("applications", case.application("app", by_hand()));
    admin.post("@app/sync", json!({}));
    case.await_synced("app");
    let applied =
        json!({}).annotated("kubectl.kubernetes.io/last-applied-configuration", &version(values[0]).to_string());
    let live = case.api.patch("v1/Secret", case.name, "keys", &applied).unwrap();
    let involved = json!({"kind": "Secret", "namespace": case.name, "name": "keys", "uid": live["metadata"]["uid"]});
    let event = json!({"involvedObject": involved, "message": format!("cannot parse {}", values[0])});
    case.api.apply(&object("v1/Event", "quoting").within(case.name).with(event)).unwrap();
    case.push("app", &[version(values[1])]);
    case.await_shown(&admin, "app", "OutOfSync");

    let resource = format!("@app/resource?{}", case.resource_query("", "Secret", "keys"));
    let events =
        admin.get(&format!("@app/events?resourceName=keys&resourceUID={}", live["metadata"]["uid"].as_str().unwrap()));
    assert_eq!(messages(&events), ["cannot parse ++++++++"]);
    let managed = admin.get("@app/managed-resources");
    let predicted = parsed(&managed["items"][0]["predictedLiveState"]);
    assert_eq!(predicted["data"], json!({"changing": "++++++++ (changed)", "steady": "++++++++"}));
    assert_eq!(managed["items"][0]["modified"], true);
    let copy = r#"[{"op": "copy", "from": "/data/steady", "path": "/metadata/annotations/loot"}]"#;
    admin.fail(&format!("POST {resource}&patchType=json"), json!(copy), (400, "could reveal"));
    let mut views = vec![
        managed,
        admin.post("@app/plan", json!({})),
        admin.post(&format!("{resource}&patchType=merge"), json!(r#"{"metadata": {"labels": {"a": "b"}}}"#)),
        admin.call("POST", &format!("{resource}&patchType=merge"), json!(r#"{"type": 7}"#)).1,
    ];
    views.extend(
        ["@app", "@app/manifests", &format!("@app/manifests?revision={old}"), "@app/resource-tree", &resource]
            .map(|path| admin.get(path)),
    );
    for (view, value) in views.iter().flat_map(|view| values.map(|value| (view.to_string(), value))) {
        assert!(!view.contains(value) && !view.contains(&BASE64_STANDARD.encode(value)), "{view}");
    }
}

#[test]
fn older_revisions_can_be_read_without_disturbing_the_loop() {
    let case = Case::start("api-history");
    let admin = case.api_admin();
    case.write("app", &[setting("app", "old"), object("v1/ServiceAccount", "dropped")]);
    let old = case.repository.commit("Begin\n\nWith a reason.").unwrap();
    case.repository.git(&["tag", "v1"]).unwrap();
    case.deliver("app", &[setting("app", "new")]);
    case.await_shown(&admin, "app", "Synced");
    let rendered = admin.get("@app/manifests?revision=v1");
    assert_eq!(
        (&rendered["revision"], &parsed(&rendered["manifests"][0])["data"]["value"]),
        (&json!(old), &json!("old"))
    );
    assert_eq!(items(&admin.post("@app/plan", json!({"revision": old}))["steps"]).len(), 2);
    let commit = admin.get(&format!("@app/revisions/{old}/metadata"));
    assert_eq!((&commit["message"], &commit["tags"]), (&json!("Begin\n\nWith a reason."), &json!(["v1"])));
    let managed = admin.get("@app/managed-resources?kind=ConfigMap")["items"][0].take();
    assert!(
        managed["modified"].is_null() && managed["normalizedLiveState"] == managed["predictedLiveState"],
        "{managed}"
    );

    case.api.patch(CONFIG_MAP, case.name, "app", &json!({"data": {"value": "drifted"}})).unwrap();
    wait_until("the drift to be healed", || case.value("app") == "new");
}

#[test]
fn a_replica_answers_for_a_cluster_that_another_delivers_and_then_lets_go_of_its_watches() {
    // A kind of its own, watched within a namespace, so that the API server's count of such watches is this test's.
    let (mut case, group) = (Case::prepare("api-replica"), "api-replica.example.com");
    edge().api.define(&definition(group)).unwrap();
    let there = case.register_edge(json!({"bearerToken": edge().token}), json!({"namespaces": case.name}));
    let _owner = case.replica("owner", "3600");
    case.deliver_with("app", &[object(&format!("{group}/v1/Widget"), "one")], there);
    let watches = || {
        let metrics = edge().api.read_text("/metrics").unwrap();
        let is_it = |line: &&str| {
            ["apiserver_longrunning_requests", group, r#"scope="namespace""#].iter().all(|it| line.contains(it))
        };
        metrics.lines().filter(is_it).map(|line| line.rsplit_once(' ').unwrap().1.parse::<u32>().unwrap()).sum::<u32>()
    };
    case.serve(&["--replica", "visitor", "--lease", "3600"]);
    let admin = case.api_admin();
    let mut trees = admin.stream("stream/@app/resource-tree");
    assert_eq!(kinds(&trees.next().unwrap()), ["Widget"]);
    assert_eq!(outline_actions(&admin.post("@app/plan", json!({"prune": true}))), ["Unchanged"]);
    wait_until("a watch for each replica", || watches() == 2);
    drop((trees, admin));
    wait_until("the visitor's watch to end", || watches() == 1);
}

fn outline_actions(plan: &Value) -> Vec<&str> {
    items(&plan["steps"]).iter().map(|step| step["action"].as_str().unwrap()).collect()
}
