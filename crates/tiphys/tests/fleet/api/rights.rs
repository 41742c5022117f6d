//! What a caller without rights cannot see or do, and projects.

use tiphys_testbed::Testbed;

use super::*;
use crate::case::{define_kinds, edge};

#[test]
fn another_projects_application_looks_like_one_that_does_not_exist() {
    let mut case = Case::prepare("api-rights");
    case.project("mine", json!({}));
    case.project("shared", json!({}));
    case.push("app", &[config_map("settings")]);
    let app = |case: &Case, folder, project| {
        case.application(folder, json!({"project": project, "syncPolicy": null, "source": {"path": "app"}}))
    };
    case.install(app(&case, "mine", "mine"));
    case.install(app(&case, "theirs", "default"));
    case.register("repository", "theirs", json!({"url": case.repository.url}));
    let rights = ["applications, *, mine/*", "logs, get, mine/*", "applications, get, shared/*", "projects, get, mine"];
    let (admin, tenant) = case.serve_with_tenant(json!({}), &rights);
    let mut stream = tenant.stream("stream/applications");

    assert_eq!([tenant.names("applications"), tenant.names("projects")], [["mine"], ["mine"]]);
    for list in ["clusters", "repositories", "repocreds", "applicationsets"] {
        assert_eq!(tenant.get(list)["items"], json!([]), "{list}");
    }
    let settings = case.resource_query("", "ConfigMap", "settings");
    let reads =
        ["", "?refresh=hard", "/manifests", "/managed-resources", "/resource-tree", "/events", "/logs", "/syncwindows"];
    let mut requests: Vec<_> = reads.iter().map(|part| ("GET", part.to_string(), NONE)).collect();
    requests.extend([
        ("GET", "/revisions/main/metadata".into(), NONE),
        ("GET", "/revisions/1.0.0/chartdetails".into(), NONE),
        ("GET", "/pods/any/logs".into(), NONE),
        ("GET", format!("/resource?{settings}"), NONE),
        ("POST", format!("/resource?{settings}"), json!("[]")),
        ("DELETE", format!("/resource?{settings}"), NONE),
        ("POST", "/sync".into(), json!({})),
        ("POST", "/plan".into(), json!({})),
        ("POST", "/rollback".into(), json!({"id": 0})),
        ("DELETE", "/operation".into(), NONE),
        ("PUT", "".into(), json!({"spec": app(&case, "mine", "mine")["spec"]})),
        ("PUT", "/spec".into(), app(&case, "mine", "mine")["spec"].take()),
        ("PATCH", "".into(), json!({"patch": "[]"})),
        ("DELETE", "".into(), NONE),
    ]);
    let denied = (403, json!({"error": "permission denied", "code": 7, "message": "permission denied"}));
    for (method, part, body) in requests {
        for folder in ["theirs", "absent"] {
            assert_eq!(
                tenant.call(method, &format!("@{folder}{part}"), body.clone()),
                denied,
                "{method} {folder}{part}"
            );
        }
    }
    assert_eq!(tenant.call("GET", "stream/@theirs/resource-tree", NONE), denied);
    for folder in ["theirs", "absent"] {
        tenant.fail(&format!("GET @{folder}?project=mine"), NONE, (404, "not found"));
        tenant.fail(&format!("GET @{folder}?project=default"), NONE, (403, "permission denied"));
    }
    for path in [
        "projects/default",
        "projects/absent",
        "clusters/in-cluster?id.type=name",
        &format!("repositories/{}", escaped(&case.repository.url)),
    ] {
        tenant.fail(&format!("GET {path}"), NONE, (403, "permission denied"));
    }

    // Neither way does a move between projects go with rights in only one.
    tenant.fail("POST applications?upsert=true", app(&case, "theirs", "mine"), (403, "permission denied"));
    tenant.fail("PUT @mine", app(&case, "mine", "shared"), (403, "create"));
    tenant.fail(
        "PATCH @mine",
        json!({"patchType": "merge", "patch": r#"{"spec": {"project": null}}"#}),
        (403, "create"),
    );
    admin.succeed("PUT", "@theirs", app(&case, "theirs", "default").labelled("news", "private"));
    admin.succeed("PUT", "@mine", app(&case, "mine", "default").labelled("news", "private"));
    loop {
        let told = stream.next().unwrap();
        assert!(told["application"].name() == "api-rights-mine" && !told.to_string().contains("private"), "{told}");
        if told["type"] == "DELETED" {
            break;
        }
    }
}

#[test]
fn a_project_is_validated_keeps_its_tokens_and_outlives_its_applications() {
    let mut case = Case::prepare("api-projects");
    let (admin, tenant) = case.serve_with_tenant(json!({}), &["projects, *, shop"]);
    let role =
        |policy: &str| json!({"roles": [{"name": "ci", "policies": [format!("p, proj:shop:ci, {policy}, allow")]}]});
    let project = |changes: Value| {
        let spec = json!({"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]});
        json!({"project": {"metadata": {"name": "shop"}, "spec": spec.with(role("applications, get, shop/*")).with(changes)}})
    };
    for (changes, words) in [
        (role("applications, get, */*"), "shop/"),
        (role("accounts, update, shop/*"), "accounts"),
        (json!({"sourceRepos": ["a", "a"]}), "already added"),
        (json!({"sourceRepos": ["!*"]}), "invalid format"),
        (
            json!({"syncWindows": [{"kind": "deny", "schedule": "never", "duration": "1h", "clusters": ["*"]}]}),
            "schedule",
        ),
    ] {
        admin.fail("POST projects", project(changes), (400, words));
    }
    admin.post("projects", project(json!({})));
    admin.post("projects/shop/roles/ci/token", json!({}));
    let tokens = |project: &Value| (project["spec"]["roles"][0]["jwtTokens"].clone(), project["status"].clone());
    let stored = admin.post("projects", project(json!({})));
    assert!(tokens(&stored).0.is_array());
    admin.fail("POST projects", project(json!({"description": "new"})), (400, "use upsert"));
    assert_eq!(
        tokens(&tenant.succeed("PUT", "projects/shop", project(json!({"description": "new"})))),
        tokens(&stored)
    );
    admin.fail("PUT projects/shop", json!({"project": stored}), (409, "modified"));
    tenant.fail("PUT projects/shop", project(json!({"sourceRepos": ["*", "more"]})), (403, "repositories"));
    let wider = project(json!({"clusterResourceWhitelist": [{"group": "*", "kind": "*"}]}));
    tenant.fail("POST projects", wider.with(json!({"upsert": true})), (403, "clusters"));

    admin.post("applications?validate=false", case.application("app", json!({"project": "shop", "syncPolicy": null})));
    admin.fail("PUT projects/shop", project(json!({"sourceRepos": []})), (400, "1 applications source became invalid"));
    admin.fail("DELETE projects/shop", NONE, (400, "referenced by 1 applications"));
    admin.fail("DELETE projects/default", NONE, (400, "reserved"));
    assert!(messages(&admin.get("projects/shop/events")).contains(&"tenant updated project"));
    admin.delete("@app?cascade=false");
    admin.delete("projects/shop");
    admin.fail("GET projects/shop", NONE, (404, "not found"));
}

#[test]
fn an_application_in_another_namespace_has_rights_of_its_own() {
    let (mut case, home) = (Case::prepare("api-homes"), "api-homes-team");
    case.api.create_namespace(home).unwrap();
    case.project("default", json!({"sourceNamespaces": [home]}));
    case.push("app", &[config_map("settings")]);
    let rights = ["applications, *, default/api-homes-team/*"];
    let (admin, tenant) = case.serve_flagged(&["--application-namespaces", home], json!({}), &rights);
    let namesake = case.application("app", json!({"syncPolicy": null, "source": {"path": "other"}}));
    admin.post("applications?validate=false", namesake);
    tenant.post("applications", case.application("app", by_hand()).within(home));
    tenant.fail("POST @app/sync", json!({}), (403, "permission denied"));
    tenant.post("@app/sync", json!({"appNamespace": home}));
    let tree = format!("@app/resource-tree?appNamespace={home}");
    wait_until("its object", || tenant.get(&tree)["nodes"][0]["uid"].is_string());
    assert_eq!([tenant.names("applications").len(), admin.names("applications").len()], [1, 2]);
    admin.fail(&format!("GET applications/{home}_api-homes-app"), NONE, (403, "permission denied"));
    tenant.delete(&format!("@app?appNamespace={home}"));
    wait_until("the cascade", || case.config_maps().is_empty() && admin.names("applications").len() == 1);
}

#[test]
fn add_ons_are_shown_only_for_the_clusters_that_one_may_see() {
    // On the shared hub, other controllers would tidy these summaries away.
    static HUB: std::sync::LazyLock<Testbed> = std::sync::LazyLock::new(|| Testbed::start(&["api-addons"]).unwrap());
    define_kinds(&HUB[0]);
    let mut case = Case::prepare_on(&HUB[0], "api-addons");
    case.register_edge(json!({"bearerToken": edge().token}), json!({}));
    for (profile, kind, cluster) in
        [("visible", "ArgoCd", "edge"), ("private", "ArgoCd", "in-cluster"), ("namesake", "Sveltos", "edge")]
    {
        let spec = json!({
            "profileKind": "ClusterProfile", "profileName": format!("{profile}-profile"),
            "clusterType": kind, "clusterNamespace": case.control(), "clusterName": cluster,
        });
        let summary =
            object("config.projectsveltos.io/v1beta1/ClusterSummary", profile).labelled("tiphys.dev/addon", "true");
        case.install(summary.with(json!({"spec": spec})));
    }
    let (admin, tenant) = case.serve_flagged(&["--no-addons"], json!({}), &[&format!("clusters, get, {}", edge().url)]);
    let shown = |user: &User| {
        let page =
            user.http.get(format!("{}/addons", user.url)).bearer_auth(&user.token).send().unwrap().text().unwrap();
        ["visible", "private", "namesake"].map(|profile| page.contains(&format!("{profile}-profile")))
    };
    assert_eq!([shown(&admin), shown(&tenant)], [[true; 3], [true, false, false]]);
}
