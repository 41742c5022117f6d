use super::*;

const PROJECT: &str = "argoproj.io/v1alpha1/AppProject";

fn stored(case: &Case) -> Value {
    case.api.get("v1/Secret", case.control(), "argocd-secret").unwrap().unwrap()["data"].take()
}

#[test]
fn replicas_that_start_at_once_agree_on_one_password_and_a_logout_holds_on_all() {
    let mut case = Case::prepare("founding");
    case.install(secret("argocd-secret", json!({"webhook.github.secret": "kept"})));
    let installation = &case.installation;
    let replicas = std::thread::scope(|scope| {
        let starting =
            ["a", "b", "c"].map(|name| scope.spawn(move || installation.serve(&["--replica", name]).unwrap()));
        starting.map(|thread| thread.join().unwrap())
    });
    let password = case.first_password();
    let sessions = replicas.each_ref().map(|replica| Visitor::of(replica).log_in("admin", &password));
    let first = stored(&case);
    assert_eq!(first["webhook.github.secret"], "a2VwdA==");

    let everywhere = sessions.each_ref().map(|session| session.holding(&sessions[0].token));
    assert!(everywhere.iter().all(Visitor::is_let_in));
    everywhere[1].succeed("DELETE /api/v1/session", json!({}));
    assert!(!everywhere[1].is_let_in());
    wait_until("every replica to refuse it", || !everywhere.iter().any(Visitor::is_let_in));

    drop(replicas);
    case.serve(&[]);
    let restarted = Visitor::of(case.controller());
    assert!(!restarted.holding(&sessions[0].token).is_let_in() && restarted.holding(&sessions[1].token).is_let_in());
    assert_eq!(stored(&case), first);

    // The way to reset it. The old one is still in its Secret, and must not come back.
    case.api.patch("v1/Secret", case.control(), "argocd-secret", &json!({"data": {"admin.password": null}})).unwrap();
    case.serve(&[]);
    wait_until("a new password", || case.first_password() != password);
    assert!(!case.logged_in_admin().holding(&sessions[1].token).is_let_in());
    assert_eq!(stored(&case)["server.secretkey"], first["server.secretkey"]);
}

#[test]
fn passwords_and_api_keys() {
    let mut case = Case::prepare("accounts");
    case.settings(json!({"accounts.ada": "login, apiKey"}));
    case.serve(&[]);
    let (admin, change) = (case.logged_in_admin(), "PUT /api/v1/account/password");
    let wish = |current: &str, new: &str| json!({"name": "ada", "currentPassword": current, "newPassword": new});
    assert_eq!(admin.call(change, wish("wrong", "long enough")).1["message"], "current password does not match");
    assert_eq!(admin.call(change, wish(&case.first_password(), "short")).0, 400);
    admin.succeed(change, wish(&case.first_password(), "long enough"));

    let ada = admin.log_in("ada", "long enough");
    let info = ada.succeed("GET /api/v1/session/userinfo", json!({}));
    assert_eq!(info, json!({"loggedIn": true, "username": "ada", "iss": "argocd"}));
    let key = ada.obtain("POST /api/v1/account/ada/token", json!({"id": "ci", "expiresIn": "3600"}));
    assert_eq!(ada.call("POST /api/v1/account/ada/token", json!({"id": "ci"})).0, 400);
    let listed = key.succeed("GET /api/v1/account", json!({}));
    let [account] = items(&listed["items"]) else { panic!("{listed}") };
    let token = &account["tokens"][0];
    assert_eq!(token["expiresAt"].as_i64().unwrap() - token["issuedAt"].as_i64().unwrap(), 3600);
    admin.succeed("DELETE /api/v1/account/ada/token/ci", json!({}));
    assert!(!key.is_let_in());

    ada.succeed(change, wish("long enough", "longer still"));
    assert!(!ada.is_let_in() && admin.log_in("ada", "longer still").is_let_in());
    let events = case.api.list("v1/Event", case.control()).unwrap();
    for deed in ["admin changed the password of account ada", "ada created token ci of account ada"] {
        assert!(events.iter().any(|event| event["message"] == deed), "{deed}");
    }

    // Guesses that are sent together count too, and a name that does not exist is treated alike.
    for name in ["ada", "not-a-name"] {
        let guess = |password| admin.call("POST /api/v1/session", json!({"username": name, "password": password})).0;
        let mut statuses =
            std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(|| guess("guess"))).map(|it| it.join().unwrap()));
        statuses.sort();
        assert_eq!((statuses, guess("longer still")), ([401, 401, 401, 401, 401, 429, 429, 429], 429));
    }
    let log = case.controller().process.log();
    assert!(
        ["long enough", "not-a-name", &case.first_password(), &key.token].iter().all(|secret| !log.contains(secret))
    );
}

#[test]
fn a_role_token_outlives_a_spec_from_git_and_ends_when_it_is_deleted() {
    let mut case = Case::prepare("roles");
    let roles = json!([{"name": "ci", "policies": ["p, proj:shop:ci, applications, sync, shop/*, allow"]}]);
    case.project("shop", json!({"roles": roles}));
    case.serve(&[]);
    let (admin, path) = (case.logged_in_admin(), "/api/v1/projects/shop/roles/ci/token");
    let [one, other] = ["one", "other"].map(|id| admin.obtain(&format!("POST {path}"), json!({"id": id})));
    assert!(one.can("applications/sync/shop/web") && !one.can("applications/sync/default/web"));
    assert_eq!(
        [one.status(&format!("POST {path}")), admin.status("POST /api/v1/projects/shop/roles/no/token")],
        [403, 404]
    );
    let project = case.api.get(PROJECT, case.control(), "shop").unwrap().unwrap();
    assert_eq!(project["spec"]["roles"][0]["jwtTokens"], project["status"]["jwtTokensByRole"]["ci"]["items"]);

    case.api.patch(PROJECT, case.control(), "shop", &json!({"spec": {"roles": roles}})).unwrap();
    admin.succeed(&format!("DELETE {path}/0?id=one"), json!({}));
    assert!(!one.is_let_in() && other.is_let_in());
    assert_eq!(admin.status(&format!("DELETE {path}/0?id=one")), 404);
}
