//! Clusters, repositories and credential templates.

use super::*;
use crate::case::{IN_CLUSTER, edge, names_in};

#[test]
fn a_cluster_is_registered_and_its_credentials_stay_where_they_were_meant() {
    let case = Case::start("api-clusters");
    let admin = case.api_admin();
    let config = json!({"bearerToken": edge().token, "tlsClientConfig": {"caData": edge().ca_base64()}});
    let cluster = json!({"server": edge().url, "name": "edge", "config": config, "labels": {"env": "test"}});
    admin.fail(
        "POST clusters",
        cluster.clone().with(json!({"config": {"bearerToken": "wrong"}})),
        (400, "cannot connect"),
    );
    let command =
        json!({"config": {"execProviderConfig": {"command": "true", "apiVersion": "client.authentication.k8s.io/v1"}}});
    admin.fail("POST clusters", cluster.clone().with(command), (400, "--allow-exec"));
    admin.fail("POST clusters", json!({"server": IN_CLUSTER, "project": "default"}), (400, "credentials of its own"));
    let created = admin.post("clusters", cluster.clone());
    assert_eq!(
        (&created["connectionState"]["status"], &created["serverVersion"]),
        (
            &json!("Successful"),
            &edge().api.read_text("/version").map(|it| parsed(&json!(it))["gitVersion"].take()).unwrap()
        )
    );
    admin.post("clusters", cluster.clone());
    admin.fail("POST clusters", cluster.clone().with(json!({"name": "other"})), (400, "use upsert"));

    let path = format!("clusters/{}", escaped(&edge().url));
    let shown = admin.get(&path);
    let views = [&created, &shown, &admin.get("clusters")].map(Value::to_string);
    assert!(views.iter().all(|view| !view.contains(&edge().token) && !view.contains("bearerToken")), "{views:?}");
    for change in [json!({"server": case.hub.url}), json!({"config": {"tlsClientConfig": {"insecure": true}}})] {
        admin.fail(&format!("PUT {path}"), shown.clone().with(change), (400, "give the credentials again"));
    }
    admin.succeed("PUT", &path, shown.with(json!({"name": "renamed"})));
    admin.succeed("PUT", "clusters/renamed?id.type=name&updatedFields=labels", json!({"labels": {"env": "prod"}}));
    edge().api.create_namespace(case.name).unwrap();
    case.deliver_with("app", &[config_map("there")], json!({"destination": {"server": null, "name": "renamed"}}));
    let after = admin.post(&format!("{path}/invalidate-cache"), json!({}));
    assert_eq!((&after["labels"], &after["info"]["applicationsCount"]), (&json!({"env": "prod"}), &json!(1)));
    assert_eq!(after["info"]["connectionState"]["status"], "Successful");

    admin.delete(&path);
    assert_eq!(items(&admin.get("clusters")["items"]).iter().map(|it| &it["name"]).collect::<Vec<_>>(), ["in-cluster"]);
    assert!(!names_in(case.api, "v1/Secret", case.control()).iter().any(|name| name.starts_with("cluster")));
    let events = case.api.list("v1/Event", case.control()).unwrap();
    assert!(events.iter().any(|event| event["message"] == format!("admin deleted cluster {}", edge().url)));
}

#[test]
fn a_repository_is_tested_and_its_credentials_stay_where_they_were_meant() {
    let mut case = Case::prepare("api-repos");
    case.register("repository", "declared", json!({"url": "oci://registry.example.com/charts"}));
    let (admin, tenant) = case.serve_with_tenant(json!({}), &["repositories, *, default/*"]);
    case.push("app", &[config_map("settings")]);
    case.repository.require_login("robot", "the-password");
    let (url, path) = (&case.repository.url, format!("repositories/{}", escaped(&case.repository.url)));
    let repository = json!({"repo": url, "username": "robot", "password": "the-password"});
    admin.fail("POST repositories", json!({"repo": url}), (400, "cannot fetch"));
    admin.fail("POST repositories", json!({"repo": "/srv/fleet.git"}), (400, "--allow-local"));
    admin.fail("POST repositories", repository.clone().with(json!({"enableLfs": true})), (501, "enableLfs"));
    admin.post(&format!("{path}/validate?username=robot&password=the-password"), json!(url));
    let created = admin.post("repositories", repository.clone());
    admin.post("repositories", repository.clone());
    let shown = admin.get(&format!("{path}?forceRefresh=true"));
    assert_eq!(shown["connectionState"]["status"], "Successful");
    let views = [&created, &shown, &admin.get("repositories")].map(Value::to_string);
    assert!(views.iter().all(|view| !view.contains("the-password") && !view.contains("robot")), "{views:?}");
    admin.fail(
        &format!("PUT {path}"),
        shown.clone().with(json!({"proxy": case.hub.url})),
        (400, "give the credentials again"),
    );
    admin.succeed("PUT", &path, shown.with(json!({"name": "fleet"})));
    admin.post("applications", case.application("app", by_hand()));
    admin.delete(&path);

    let template = json!({"url": url, "username": "robot", "password": "the-password"});
    tenant.fail("POST repocreds", template.clone(), (403, "permission denied"));
    assert_eq!(admin.post("repocreds", template), json!({"url": url}));
    let own = json!({"repo": url, "project": "default"});
    tenant.fail("POST repositories", json!({"repo": url}), (403, "permission denied"));
    tenant.fail("POST repositories", own.clone().with(json!({"repo": "/etc"})), (400, "local path"));
    let diverted = own.clone().with(json!({"proxy": case.hub.url}));
    tenant.fail("POST repositories", diverted.clone(), (403, "credentials of its own"));
    tenant.post("repositories", own);
    tenant.fail(&format!("PUT {path}"), diverted, (403, "credentials of its own"));
    let listed = tenant.get("repositories?forceRefresh=true")["items"].take();
    assert_eq!((items(&listed).len(), &listed[0]["inheritedCreds"]), (1, &json!(true)));
    assert_eq!(listed[0]["connectionState"]["status"], "Successful");
    admin.delete(&format!("repocreds/{}", escaped(url)));
    assert_eq!(tenant.get(&format!("{path}?forceRefresh=true"))["connectionState"]["status"], "Failed");

    // A Secret that the API did not make is only unregistered.
    admin.delete(&format!("repositories/{}", escaped("oci://registry.example.com/charts")));
    assert_eq!(items(&admin.get("repositories")["items"]).len(), 1);
    assert!(case.api.get("v1/Secret", case.control(), "declared").unwrap().is_some());
    admin.fail(&format!("GET repositories/{}", escaped("oci://registry.example.com/charts")), NONE, (403, ""));
}

#[test]
fn a_chart_repository_is_tested_and_describes_its_charts() {
    let (case, scratch) = (Case::start("api-charts"), tiphys_testbed::Scratch::new().unwrap());
    let chart = "{apiVersion: v2, name: shop, version: 1.2.0, description: Sells, maintainers: [{name: Team, email: team@example.com}]}";
    std::fs::create_dir(scratch.path().join("shop")).unwrap();
    std::fs::write(scratch.path().join("shop/Chart.yaml"), chart).unwrap();
    let archive = std::process::Command::new("tar")
        .args(["czf", "-", "shop"])
        .current_dir(scratch.path())
        .output()
        .unwrap()
        .stdout;
    let index = "{apiVersion: v1, entries: {shop: [{name: shop, version: 1.2.0, urls: [shop.tgz]}]}}";
    let site = axum::Router::new()
        .route("/charts/index.yaml", axum::routing::get(index))
        .route("/charts/shop.tgz", axum::routing::get(archive));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}/charts", listener.local_addr().unwrap());
    runtime.spawn(axum::serve(listener, site).into_future());

    let admin = case.api_admin();
    admin.fail("POST repositories", json!({"repo": format!("{url}-absent"), "type": "helm"}), (400, "index.yaml"));
    assert_eq!(
        admin.post("repositories", json!({"repo": url, "type": "helm"}))["connectionState"]["status"],
        "Successful"
    );
    let source = json!({"repoURL": url, "chart": "shop", "targetRevision": "1.x", "path": null});
    admin.post("applications", case.application("app", json!({"source": source, "syncPolicy": null})));
    let details = admin.get("@app/revisions/1.2.0/chartdetails");
    assert_eq!(details, json!({"description": "Sells", "home": "", "maintainers": ["Team <team@example.com>"]}));
    admin.fail("GET @app/revisions/1.2.0/metadata", NONE, (400, "not a Git repository"));
    assert_eq!(admin.post("@app/sync", json!({"dryRun": true}))["operation"]["sync"]["revision"], "1.2.0");
}
