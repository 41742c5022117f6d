//! ApplicationSets, and the approval of their held deletions.

use tiphys_testbed::eventually;

use super::*;

fn set_of(case: &Case, names: &[&str]) -> Value {
    let app = case.application("{{ .name }}", json!({"syncPolicy": null, "source": {"path": "."}}));
    let elements: Value = names.iter().map(|name| json!({"name": name})).collect();
    let template = json!({"metadata": {"name": app.name()}, "spec": app["spec"]});
    json!({"metadata": {"name": "shops"}, "spec": {"goTemplate": true, "generators": [{"list": {"elements": elements}}], "template": template}})
}

#[test]
fn a_set_is_rehearsed_created_and_deleted_within_its_project() {
    let mut case = Case::prepare("api-sets");
    case.project("other", json!({}));
    case.push("app", &[]);
    let (admin, tenant) = case.serve_with_tenant(json!({}), &["applicationsets, *, other/*"]);
    let (set, in_project) = (set_of(&case, &["a", "b"]), |name: &str| json!({"template": {"spec": {"project": name}}}));
    let mut stream = admin.stream("stream/applicationsets");
    assert_eq!(admin.post("applicationsets?dryRun=true", set.clone())["status"]["resources"][1]["name"], "api-sets-b");
    assert_eq!(
        admin.post("applicationsets/generate", json!({"applicationSet": set}))["applications"][0].name(),
        "api-sets-a"
    );
    assert_eq!(admin.names("applicationsets"), [""; 0]);
    admin.fail(
        "POST applicationsets",
        set.clone().with(json!({"spec": {"generators": [{"lisst": {}}]}})),
        (400, "lisst"),
    );
    admin.fail(
        "POST applicationsets",
        set.clone().with(json!({"spec": in_project("{{ .name }}")})),
        (400, "templated project"),
    );
    let own = set.clone().with(json!({"spec": in_project("other")}));
    let escaping = json!({"generators": [{"list": in_project("default").with(json!({"elements": [{"name": "c"}]}))}]});
    tenant.fail(
        "POST applicationsets",
        own.clone().with(json!({"spec": escaping})),
        (400, "names project \"default\""),
    );

    admin.post("applicationsets", set.clone());
    assert_eq!(stream.next().unwrap()["applicationSet"].name(), "shops");
    wait_until("its tree", || items(&admin.get("applicationsets/shops/resource-tree")["nodes"]).len() == 2);
    assert_eq!(messages(&admin.get("applicationsets/shops/events")), ["admin created ApplicationSet"]);
    assert_eq!(
        (admin.names("applicationsets?projects=default"), tenant.names("applicationsets")),
        (vec!["shops".into()], vec![])
    );
    tenant.fail("POST applicationsets?upsert=true", own, (403, "permission denied"));
    for request in
        ["GET applicationsets/shops", "DELETE applicationsets/shops", "GET applicationsets/shops/held-deletions"]
    {
        tenant.fail(request, NONE, (403, "permission denied"));
    }
    admin.delete("applicationsets/shops");
    admin.fail("GET applicationsets/shops", NONE, (404, "not found"));
    assert!(stream.any(|told| told["type"] == "DELETED"));
}

#[test]
fn an_approval_covers_the_deletions_that_were_shown_and_no_later_ones() {
    let case = Case::start("api-approval");
    let admin = case.api_admin();
    case.push("app", &[]);
    let hold = |names: &[&str]| {
        admin.post("applicationsets?upsert=true", set_of(&case, names));
        wait_until("its Applications", || admin.names("applications") == names);
        admin.post("applicationsets?upsert=true", set_of(&case, &[]));
        let is_current = |held: &Value| items(&held["applications"]).len() == names.len();
        eventually("the hold", || Ok(Some(admin.get("applicationsets/shops/held-deletions")).filter(is_current)))
            .unwrap()
    };
    let first = hold(&["a"]);
    let second = hold(&["a", "b"]);
    assert!(second["message"].as_str().unwrap().contains(second["token"].as_str().unwrap()), "{second}");
    admin.fail("POST applicationsets/shops/held-deletions", first, (409, "have changed"));
    admin.post("applicationsets/shops/held-deletions", second.clone());
    wait_until("them to go", || admin.names("applications").is_empty());
    wait_until("the approval to be spent", || {
        admin.get("applicationsets/shops").annotation("tiphys.dev/approve-deletions").is_none()
    });

    let third = hold(&["a", "b"]);
    assert_ne!(third["token"], second["token"]);
    admin.fail("POST applicationsets/shops/held-deletions", second, (409, "have changed"));
    assert_eq!(admin.names("applications"), ["a", "b"]);
}
