//! Planning, starting and stopping syncs.

use super::*;

const WAVE: &str = "argocd.argoproj.io/sync-wave";

fn outline(plan: &Value) -> Vec<String> {
    let line = |step: &Value| {
        let [phase, action, name] = ["phase", "action", "name"].map(|field| step[field].as_str().unwrap());
        format!("{phase} {} {action} {name}{}", step["wave"], if step["deletes"] == true { " !" } else { "" })
    };
    items(&plan["steps"]).iter().map(line).collect()
}

#[test]
fn a_plan_says_what_the_sync_then_does() {
    let case = Case::start("api-plan");
    let admin = case.api_admin();
    let old =
        case.push("app", &[config_map("same"), config_map("changed"), config_map("dropped"), config_map("moved")]);
    admin.post("applications", case.application("app", by_hand()));
    admin.post("@app/sync", json!({}));
    case.await_shown(&admin, "app", "Synced");

    let hook = config_map("first").annotated(HOOK, "PreSync");
    case.write("taker", &[config_map("moved")]);
    let new = case.push(
        "app",
        &[config_map("same"), setting("changed", "second"), config_map("late").annotated(WAVE, "2"), hook],
    );
    admin.post("applications", case.application("taker", by_hand()));
    case.await_shown(&admin, "app", "OutOfSync");
    let plan = admin.post("@app/plan", json!({"prune": true}));
    let mut steps = outline(&plan);
    assert_eq!([steps.remove(0), steps.pop().unwrap()], ["PreSync 0 Create first", "Sync 2 Create late"]);
    steps.sort();
    assert_eq!(
        steps,
        ["Sync 0 Prune dropped !", "Sync 0 Skip moved", "Sync 0 Unchanged same", "Sync 0 Update changed"]
    );
    let step = |name: &str| items(&plan["steps"]).iter().find(|step| step["name"] == name).unwrap();
    assert_eq!(
        [&step("changed")["live"]["data"]["value"], &step("changed")["desired"]["data"]["value"]],
        ["first", "second"]
    );
    assert!(step("changed")["origin"].as_str().unwrap().contains("all.yaml:"), "{plan}");
    assert_eq!(step("moved")["reason"], "not pruned: Application api-plan-taker wants it");
    assert!(outline(&admin.post("@app/plan", json!({}))).contains(&"Sync 0 Skip dropped".into()));
    assert_eq!((&plan["revisions"], case.value("changed")), (&json!([new]), json!("first")));

    admin.fail("POST @app/sync", json!({"dryrun": true}), (400, "dryrun"));
    admin.fail("POST @app/sync", json!({"manifests": ["{}"]}), (501, "manifests"));
    admin.fail("POST @app/sync", json!({"syncOptions": {"items": ["Replase=true"]}}), (400, "Replase"));
    admin.fail("POST @app/sync", json!({"revision": "absent"}), (400, "absent"));
    let asked = json!({"prune": true, "infos": [{"name": "ticket", "value": "7"}], "retryStrategy": {"limit": 2}});
    let operation = admin.post("@app/sync", asked)["operation"].take();
    assert_eq!([&operation["sync"]["revision"], &operation["initiatedBy"]["username"]], [&new, "admin"]);
    assert_eq!((&operation["info"][0]["value"], &operation["retry"]["limit"]), (&json!("7"), &json!(2)));
    case.await_application("app", "the sync", |it| is_idle(it) && items(&it["status"]["history"]).len() == 2);
    assert_eq!(case.config_maps(), ["changed", "first", "late", "moved", "same"]);

    admin.fail("POST @app/rollback", json!({"id": 9}), (400, "no entry 9"));
    admin.post("@app/rollback", json!({"id": 0}));
    case.await_application("app", "the rollback", |it| it["status"]["history"][2]["revision"] == old);
    assert_eq!(case.value("changed"), "first");
    admin.post("@app/sync", json!({"resources": [{"kind": "ConfigMap", "name": "changed"}], "dryRun": true}));
    let ended = case.await_application("app", "the dry run", is_idle);
    let results = &ended["status"]["operationState"]["syncResult"]["resources"];
    assert_eq!((items(results).len(), case.value("changed")), (1, json!("first")));
}

#[test]
fn each_source_takes_its_own_revision() {
    let case = Case::start("api-sources");
    let admin = case.api_admin();
    let [old, new] = ["old", "new"].map(|value| {
        case.write("one", &[setting("one", value)]);
        case.push("two", &[setting("two", value)])
    });
    let source = |path| json!({"repoURL": case.repository.url, "targetRevision": "main", "path": path});
    let spec = json!({"source": null, "sources": [source("one"), source("two")], "syncPolicy": null});
    admin.post("applications", case.application("app", spec));
    admin.fail("POST @app/sync", json!({"revision": old}), (400, "each of its 2 sources"));
    admin.fail("POST @app/sync", json!({"revisions": [old], "sourcePositions": [3]}), (400, "out of range"));
    let requested = admin.post("@app/sync", json!({"revisions": [old], "sourcePositions": [2]}));
    assert_eq!(requested["operation"]["sync"]["revisions"], json!([new, old]));
    case.await_application("app", "the sync", is_idle);
    assert_eq!([case.value("one"), case.value("two")], ["new", "old"]);
}

#[test]
fn automation_windows_and_a_running_sync_each_refuse_one() {
    let mut case = Case::prepare("api-refusals");
    let window = json!({"kind": "deny", "schedule": "* * * * *", "duration": "1h", "applications": ["*-frozen"]});
    case.project("default", json!({"syncWindows": [window]}));
    let settings = json!({"application.sync.requireOverridePrivilegeForRevisionSync": "true"});
    let (admin, tenant) = case.serve_with_tenant(settings, &["applications, get, */*", "applications, sync, */*"]);
    let old = case.push("app", &[setting("app", "old")]);
    case.write("held", &[job("held").annotated(HOOK, "PreSync").annotated("testbed.tiphys.dev/outcome", "hold")]);
    case.deliver("app", &[setting("app", "new")]);
    case.await_shown(&admin, "app", "Synced");
    admin.fail("POST @app/sync", json!({"revision": old}), (400, "auto-sync"));
    admin.fail("POST @app/rollback", json!({"id": 0}), (400, "auto-sync"));
    tenant.fail("POST @app/sync", json!({"revision": old, "dryRun": true}), (403, "override"));
    tenant.post("@app/sync", json!({"revision": case.repository.head().unwrap()}));

    admin.post("applications?validate=false", case.application("frozen", by_hand()));
    admin.fail("POST @frozen/sync", json!({}), (403, "blocked by sync window"));
    let windows = admin.get("@frozen/syncwindows");
    assert_eq!((&windows["canSync"], &windows["activeWindows"][0]["kind"]), (&json!(false), &json!("deny")));
    assert_eq!(admin.get("@app/syncwindows"), json!({"activeWindows": [], "assignedWindows": [], "canSync": true}));

    admin.post("applications", case.application("held", by_hand()));
    admin.fail("DELETE @held/operation", NONE, (400, "No operation is in progress"));
    admin.post("@held/sync", json!({}));
    admin.fail("POST @held/sync", json!({}), (400, "another operation is already in progress"));
    case.await_application("held", "the hook", |it| it["status"]["operationState"]["phase"] == "Running");
    admin.delete("@held/operation");
    case.await_complaint("held", "terminated");
}
