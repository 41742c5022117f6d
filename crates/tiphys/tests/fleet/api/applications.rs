//! Listing, watching and editing Applications.

use super::*;

#[test]
fn an_application_is_created_changed_and_deleted() {
    let case = Case::start("api-life");
    let admin = case.api_admin();
    case.push("app", &[config_map("settings")]);
    let app = case.application("app", by_hand()).with(json!({"metadata": {"finalizers": null}})).labelled("team", "a");
    let broken = app.clone().with(json!({"spec": {"source": {"path": "absent"}}}));
    admin.fail("POST applications", broken.clone(), (400, "absent"));
    admin.fail(
        "POST applications",
        app.clone().with(json!({"spec": {"syncPolcy": {"automated": {"prune": true}}}})),
        (400, "spec.syncPolcy"),
    );
    admin.fail(
        "POST applications?validate=false",
        app.clone().with(json!({"spec": {"project": "absent"}})),
        (400, "project absent"),
    );
    admin.fail("POST applications", app.clone().within("elsewhere"), (400, "namespace 'elsewhere' is not permitted"));

    let forged = json!({"operation": {"sync": {}}, "status": {"resources": [{"kind": "Secret", "name": "other"}]}});
    let created = admin.post("applications", app.clone().with(forged));
    assert_eq!([&created["operation"], &created["status"]["resources"]], [&NONE; 2]);
    assert_eq!(admin.post("applications", app.clone())["metadata"]["uid"], admin.get("@app")["metadata"]["uid"]);
    let changed = broken.with(json!({"metadata": {"labels": {"team": null, "tier": "b"}}}));
    admin.fail("POST applications", changed.clone(), (400, "use upsert"));
    let upserted = admin.post("applications?upsert=true&validate=false", changed);
    assert_eq!(upserted["metadata"]["labels"], json!({"team": "a", "tier": "b"}));

    let values = json!({"source": {"helm": {"valuesObject": {"probe": null}}}});
    let mut spec = app["spec"].clone();
    spec["source"]["helm"] = values["source"]["helm"].clone();
    assert_eq!(admin.succeed("PUT", "@app/spec?validate=false", spec.clone()), spec);
    let merge = json!({"patchType": "merge", "patch": r#"{"spec": {"revisionHistoryLimit": 3}}"#});
    assert_eq!(admin.succeed("PATCH", "@app", merge)["spec"]["source"], spec["source"], "a null in the values stays");
    let steps = json!({"patchType": "json", "patch": r#"[{"op": "remove", "path": "/spec/source/helm"}]"#});
    assert_eq!(admin.succeed("PATCH", "@app", steps)["spec"]["source"], app["spec"]["source"]);
    admin.fail(
        "PATCH @app",
        json!({"patchType": "merge", "patch": r#"{"operation": {"sync": {}}}"#}),
        (400, "/operation"),
    );
    admin.fail("PATCH @app", json!({"patchType": "merge", "patch": "7"}), (400, ""));
    admin.fail("PUT @other", app.clone(), (400, "different things"));
    assert_eq!(admin.succeed("PUT", "@app", app.clone())["metadata"]["labels"], json!({"team": "a"}));

    admin.post("@app/sync", json!({}));
    assert_eq!([&created["status"]["summary"], &case.await_synced("app")["status"]["summary"]], [&json!({}); 2]);
    let events = admin.get("@app/events");
    for deed in ["admin created application", "admin updated application spec", "admin initiated sync to"] {
        assert!(messages(&events).iter().any(|message| message.starts_with(deed)), "{deed}: {events}");
    }
    admin.fail("DELETE @app?cascade=false&propagationPolicy=background", NONE, (400, "cascading is disabled"));
    admin.delete("@app?propagationPolicy=background");
    case.await_gone("app");
    assert_eq!(case.config_maps(), [""; 0]);

    case.deliver("app", &[config_map("kept")]);
    case.await_shown(&admin, "app", "Synced");
    admin.delete("@app?cascade=false");
    assert_eq!((admin.names("applications"), case.config_maps()), (vec![], vec!["kept".to_owned()]));
}

#[test]
fn lists_and_streams_take_filters() {
    let mut case = Case::prepare("api-lists");
    case.project("other", json!({}));
    let declare = |case: &Case, folder: &str, team: &str, changes: Value| {
        let app = case.application(folder, changes).annotated("argocd.argoproj.io/skip-reconcile", "true");
        case.install(app.labelled("team", team).with(json!({"metadata": {"finalizers": null}})));
    };
    declare(&case, "b", "red", json!({"project": "other"}));
    declare(&case, "a", "red", json!({}));
    declare(&case, "c", "blue", json!({"source": {"repoURL": "https://git.example.com/c"}}));
    case.serve(&[]);
    let admin = case.api_admin();
    for (query, names) in [
        ("", &["a", "b", "c"][..]),
        ("selector=team%3Dred", &["a", "b"]),
        ("selector=team+notin+(red)", &["c"]),
        ("projects=other&project=absent", &["b"]),
        ("repo=https://git.example.com/c", &["c"]),
        ("name=api-lists-a", &["a"]),
        ("appNamespace=elsewhere", &[]),
    ] {
        assert_eq!(admin.names(&format!("applications?{query}")), names, "{query}");
    }
    admin.fail("GET applications?selector=a+b", NONE, (400, "selector"));
    let brief = admin.get("applications?fields=items.metadata.name,items.spec.project&projects=other");
    assert_eq!(brief["items"], json!([{"metadata": {"name": "api-lists-b"}, "spec": {"project": "other"}}]));

    let mut red = admin.stream("stream/applications?selector=team%3Dred");
    let mut next =
        || red.next().map(|it| format!("{} {}", it["type"].as_str().unwrap(), it["application"].name())).unwrap();
    assert_eq!([next(), next()], ["ADDED api-lists-a", "ADDED api-lists-b"]);
    declare(&case, "c", "red", json!({}));
    assert_eq!(next(), "ADDED api-lists-c");
    declare(&case, "a", "red", json!({"revisionHistoryLimit": 1}));
    assert_eq!(next(), "MODIFIED api-lists-a");
    case.delete_application("b");
    assert_eq!(next(), "DELETED api-lists-b");
    declare(&case, "c", "green", json!({}));
    assert_eq!(next(), "DELETED api-lists-c");

    // What changes between a list and the watch that follows it is not lost.
    let position = admin.get("applications")["metadata"]["resourceVersion"].take();
    admin.succeed("PATCH", "@c", json!({"patchType": "merge", "patch": r#"{"metadata": {"labels": {"new": "yes"}}}"#}));
    let query = format!("resourceVersion={}&fields=result.application.metadata.name", position.as_str().unwrap());
    let first = admin.lines(&format!("stream/applications?{query}"), "text/event-stream").next().unwrap();
    assert_eq!(first, r#"data: {"result":{"application":{"metadata":{"name":"api-lists-c"}}}}"#);
}

#[test]
fn a_refresh_returns_the_newest_commit() {
    let case = Case::start("api-refresh");
    let admin = case.api_admin();
    case.push("app", &[config_map("settings")]);
    admin.post("applications", case.application("app", by_hand()));
    for kind in ["normal", "hard"] {
        case.write("app", &[setting("settings", kind)]);
        let unannounced = case.repository.commit("Change").unwrap();
        assert_eq!(admin.get(&format!("@app?refresh={kind}"))["status"]["sync"]["revision"], unannounced);
    }
}

#[test]
fn a_body_of_the_wrong_shape_is_refused_and_changes_nothing() {
    let case = Case::start("api-shapes");
    let admin = case.api_admin();
    let before = admin.post("applications?validate=false", case.application("app", by_hand()));
    let requests = [
        "POST applications",
        "PUT @app",
        "PUT @app/spec",
        "PATCH @app",
        "POST @app/sync",
        "POST @app/rollback",
        "POST @app/resource",
        "POST applicationsets",
        "POST applicationsets/generate",
        "POST projects",
        "PUT projects/default",
        "POST clusters",
        "POST repositories",
        "PUT repositories/a",
        "POST repocreds",
    ];
    let fields = ["metadata", "spec", "project", "patch", "id", "server", "config", "repo", "url", "applicationSet"];
    for (request, odd) in requests.iter().flat_map(|it| [json!("x"), json!([[]]), json!(true)].map(|odd| (it, odd))) {
        let (method, path) = request.split_once(' ').unwrap();
        let every_field: Value = fields.iter().map(|field| (*field, odd.clone())).collect();
        let nested: Value = fields.iter().map(|field| (*field, every_field.clone())).collect();
        for body in [odd, every_field, nested] {
            let (status, reply) = admin.call(method, path, body.clone());
            assert!([400, 403, 501].contains(&status), "{request} {body}: {status} {reply}");
        }
    }
    let growing = json!({"op": "copy", "from": "/spec", "path": "/spec/more"});
    admin.fail("PATCH @app", json!({"patch": vec![growing; 40]}), (400, "limit of 2 copies"));
    assert_eq!(admin.get("@app")["spec"], before["spec"]);
}
