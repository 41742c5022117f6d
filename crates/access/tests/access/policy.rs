use serde_json::json;
use tiphys_access::{Action, Rules, check_roles, object_name};
use tiphys_model::ObjectKey;

use crate::*;

const SYNC: &str = "applications sync shop/web";
const GET: &str = "applications get shop/web";

#[test]
fn the_built_in_roles() {
    let hub = Hub::new("g, ada, role:readonly");
    let reading = [GET, "logs get shop/team/web", "clusters get https://a", "projects get shop", "accounts get admin"];
    let changing = [SYNC, "applications override a/b", "exec create a/b", "projects delete a", "accounts update ada"];
    check(&hub.local("ada"), &reading, &changing);
    check(&hub.local("admin"), &[reading, changing].concat(), &["extensions invoke a", "accounts delete ada"]);
    check(&Hub::new("").local("ada"), &[], &reading);
}

#[test]
fn a_denial_beats_what_the_same_name_inherits_but_not_the_default_role_or_another_group() {
    let hub = Hub::new(
        "g, ada, role:ops\ng, role:ops, role:admin\ng, role:admin, role:ops\np, ada, applications, *, shop/*, deny\n\
         g, interns, role:intern\np, role:intern, applications, sync, */*, deny\ng, leads, role:admin",
    );
    check(&hub.local("ada"), &["applications sync bank/web"], &[SYNC, GET]);
    check(&hub.with("policy.default", "role:readonly").local("ada"), &[GET], &[SYNC]);
    check(&hub.member("eve", &["interns", "leads"]), &[SYNC], &[]);
}

#[test]
fn groups_count_where_a_g_line_names_them_and_scopes_choose_the_claims() {
    let hub = Hub::new(
        "p, loose, applications, get, */*, allow\ng, eve@example.com, role:admin\ng, \"cn=a,dc=b\", role:readonly",
    );
    check(&hub.member("eve", &["loose"]), &[], &[GET]);
    check(&hub.member("loose", &[]), &[GET], &[]);
    check(&hub.member("eve", &["cn=a,dc=b"]), &[GET], &[SYNC]);
    check(&hub.with("scopes", "[groups, email]").member("eve", &[]), &[SYNC], &[]);
}

#[test]
fn a_name_at_the_provider_cannot_pose_as_admin_or_as_a_role() {
    for name in ["admin", "role:admin"] {
        check(&Hub::new("").member(name, &[name]), &[], &[GET]);
    }
    check(&Hub::new("g, admin, role:admin").member("eve", &["admin"]), &[SYNC], &[]);
}

#[test]
fn a_denial_in_any_namespace_covers_the_control_namespace_as_in_argo_cd() {
    let hub = Hub::new("g, ada, role:admin\np, ada, applications, sync, shop/*/web, deny");
    check(&hub.local("ada"), &["applications sync shop/db"], &[SYNC, "applications sync shop/team/web"]);
}

#[test]
fn further_files_and_regular_expressions() {
    let hub = Hub::new("").with("policy.team.csv", "p, ada, applications, get|sync, ^shop/w, allow");
    check(&hub.local("ada"), &[], &[GET]);
    let hub = hub.with("policy.matchMode", "regex");
    check(&hub.local("ada"), &[GET, SYNC], &["applications get bank/shop/web", "applications delete shop/web"]);
    check(&hub.local("admin"), &[SYNC], &[]);
}

#[test]
fn a_policy_reads_the_same_however_it_was_saved() {
    let clean = "# Équipe\np, role:é, applications, get, shop/*, allow\n\ng, ada, role:é\n";
    let quoted = clean.replace("shop/*", "\"shop/*\"");
    for text in
        [clean.into(), format!("\u{feff}{clean}"), clean.replace('\n', " \r\n"), clean.replace(' ', "\t"), quoted]
    {
        let hub = Hub::new(&text);
        check(&hub.local("ada"), &[GET], &[SYNC]);
        assert_eq!(hub.rules().problems, [""; 0]);
    }
}

#[test]
fn what_may_have_been_a_restriction_closes_everything_and_says_where() {
    for (line, cause) in [
        ("p, ada, applications, get, shop/*", "expected the 6 fields"),
        ("g, ada", "expected the 3 fields"),
        ("q, ada, role:a", "a line starts with"),
        ("g, \"ada, role:a", "a quote is not closed"),
        ("g, \"ada\" x, role:a", "a comma must follow"),
        ("p, ada, applications, get, */*, Deny", "the effect is \"Deny\""),
        ("p, ada , applications, get, */*, deny", "field 2 ends in a space"),
        ("p, ada, applications, get, shop/[a, deny", "\"shop/[a\" is not a valid pattern"),
    ] {
        let hub =
            Hub::new("").with("policy.default", "role:admin").with("policy.team.csv", &format!("# one\n\n{line}"));
        let said = hub.rules().policy.unreadable.clone().unwrap();
        assert!(said.starts_with(&format!("argocd-rbac-cm: policy.team.csv, line 3: {cause}")), "{said}");
        check(&hub.local("admin"), &[], &[GET]);
    }
    for (key, value) in [("scopes", "groups"), ("policy.matchMode", "Regex")] {
        assert!(Hub::new("").with(key, value).rules().policy.unreadable.as_ref().unwrap().contains(key));
    }
}

#[test]
fn a_grant_that_argo_cd_never_applies_is_reported_and_left_out() {
    let hub = Hub::new("p, ada, applications, get, */*, allow # all\ng, ada , role:admin");
    check(&hub.local("ada"), &[], &[GET]);
    check(&hub.local("admin"), &[GET], &[]);
    let problems = hub.rules().problems.clone();
    assert!(problems.len() == 2 && problems[1].contains("policy.csv, line 2 has no effect"), "{problems:?}");
}

#[test]
fn a_misspelled_resource_action_or_role_is_reported() {
    for (line, words) in [
        ("p, ada, application, get, */*, deny", "line 1 has no effect: \"application\" matches no resource"),
        ("p, ada, applications, synk, */*, deny", "line 1 has no effect: \"synk\" matches no action"),
        ("g, ada, role:amdin", "\"role:amdin\" is given to someone, but no line defines it"),
    ] {
        assert!(Hub::new(line).rules().problems[0].ends_with(words), "{line}");
    }
}

#[test]
fn a_projects_roles_reach_no_further_than_the_project() {
    let mut hub = Hub::new(
        "p, proj:shop:dev, applications, delete, shop/db, deny\ng, proj:shop:dev, role:wide\np, role:wide, logs, get, */*, allow",
    );
    let policies = ["p, proj:shop:dev, applications, *, */*, allow", "g, guests, role:admin"];
    let role = json!({"name": "dev", "groups": ["devs"], "policies": policies, "jwtTokens": [{"iat": NOW, "id": "a"}]});
    hub.projects = vec![project("shop", json!([role])), project("bank", json!([]))];
    let token = hub.rules().sign_token("proj:shop:dev", &Rules::entry("a", 0, NOW).unwrap()).unwrap();
    let elsewhere = ["applications get bank/web", "projects get bank", "logs get bank/web", "accounts update shop"];
    for caller in [hub.member("eve", &["devs"]), hub.admit(&token).unwrap()] {
        check(&caller, &[SYNC, "projects get shop", "logs get shop/web"], &["applications delete shop/db"]);
        check(&caller, &[], &elsewhere);
    }
    check(&hub.member("eve", &["guests"]), &[SYNC], &elsewhere);

    hub.projects[0].spec.roles[0].policies.push("p, proj:shop:dev, applications, sync, deny".into());
    check(&hub.member("eve", &["devs"]), &[], &[GET]);
    check(&hub.local("admin"), &[GET], &[]);
    assert!(hub.rules().problems[0].starts_with("AppProject shop: role dev, line 3: expected the 6 fields"));
}

#[test]
fn objects_of_an_application_and_other_revisions() {
    let hub =
        Hub::new("p, ada, applications, delete/*/Pod/*/*, shop/*, allow\np, ada, applications, update, shop/*, allow");
    let (pod, deployment) = (ObjectKey::new("", "Pod", "a", "b"), ObjectKey::new("apps", "Deployment", "a", "b"));
    let allowed = |hub: &Hub, action, key| hub.local("ada").require_on_object(action, "shop/web", key).is_ok();
    assert!(allowed(&hub, Action::Delete, &pod) && !allowed(&hub, Action::Delete, &deployment));
    check(&hub.local("ada"), &[], &["applications delete shop/web"]);
    assert!(!allowed(&hub, Action::Update, &pod));
    assert!(allowed(
        &hub.with("server.rbac.disableApplicationFineGrainedRBACInheritance", "false"),
        Action::Update,
        &pod
    ));

    assert_eq!(hub.local("ada").require_other_revision("shop/web"), Ok(()));
    let strict = hub.with("application.sync.requireOverridePrivilegeForRevisionSync", "true");
    let denial = strict.local("ada").require_other_revision("shop/web").unwrap_err();
    assert_eq!(denial.to_string(), "permission denied: applications, override, shop/web, sub: ada");
    assert_eq!(
        [object_name("cd", "", "cd", "web"), object_name("cd", "shop", "team", "web")],
        ["default/web", "shop/team/web"]
    );
}

#[test]
fn roles_written_through_the_api_speak_only_of_themselves() {
    let checked = |policy: &str| check_roles(&project("shop", json!([{"name": "ci", "policies": [policy]}])));
    assert_eq!(checked("p, proj:shop:ci, applications, delete/*/Pod/*, shop/team/*, allow"), Ok(()));
    for policy in [
        "g, me, role:admin",
        "p, me, applications, get, shop/*, allow",
        "p, proj:shop:ci, projects, update, shop/*, allow",
        "p, proj:shop:ci, applications, fly, shop/*, allow",
        "p, proj:shop:ci, applications, get, */*, allow",
        "p, proj:shop:ci, applications, get, shop/*, allow\ng, me, role:admin",
    ] {
        assert!(checked(policy).unwrap_err().starts_with("role ci, line "), "{policy}");
    }
    assert!(check_roles(&project("shop", json!([{"name": "a:b"}]))).is_err());
}
