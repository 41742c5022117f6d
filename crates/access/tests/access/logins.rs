use serde_json::json;
use tiphys_access::{Identity, Kind, hash_password, verify_password};

use crate::*;

fn api_key(hub: &Hub, id: &str, at: Seconds) -> String {
    hub.sign(Purpose::Local, json!({"iss": "argocd", "sub": "ada:apiKey", "iat": at, "nbf": at, "jti": id}))
}

#[test]
fn a_session_ends_with_its_time_its_password_its_account_or_the_key() {
    let hub = Hub::new("").with("users.session.duration", "2d").with("accounts.ada.password", "one");
    let token = hub.session("ada");
    assert_eq!(Hub { now: NOW + 172_799, ..hub.clone() }.admit(&token).unwrap().name(), "ada");
    assert!(Hub { now: NOW + 172_800, ..hub.clone() }.refusal(&token).contains("expired"));
    assert!(Hub { now: NOW - 61, ..hub.clone() }.refusal(&token).contains("not valid yet"));
    for (key, value, cause) in [
        ("accounts.ada.password", "two", "password has changed"),
        ("accounts.ada.passwordMtime", "2027-01-15T08:00:01Z", "password has changed"),
        ("accounts.ada.passwordMtime", "yesterday", "disabled"),
        ("accounts.ada.enabled", "false", "disabled"),
        ("accounts.ada.enabled", "no", "disabled"),
        ("accounts.ada", "apiKey", "login capability"),
        ("server.secretkey", "another", "not signed for this installation"),
        ("server.secretkey", "", "not signed for this installation"),
    ] {
        assert!(hub.with(key, value).refusal(&token).contains(cause), "{key}: {value}");
    }
    assert!(hub.with("admin.enabled", "false").refusal(&hub.session("admin")).contains("disabled"));
}

#[test]
fn a_caller_learns_that_the_rules_and_the_time_have_moved() {
    let hub = Hub::new("g, ada, role:admin");
    let moment = hub.moment();
    let caller = Caller::new(moment.clone(), hub.local("ada").identity().clone()).unwrap();
    let after = |hub: Hub| {
        *moment.0.lock().unwrap() = (hub.rules(), hub.now);
        caller.renewed().map(|renewed| renewed.has_rights_of(&caller))
    };
    assert_eq!(after(hub.with("policy.more.csv", "g, bob, role:admin")), Ok(true));
    assert_eq!(after(hub.with("policy.more.csv", "p, ada, logs, get, a/*, deny")), Ok(false));
    assert_eq!(after(hub.with("server.secretkey", "another")), Err(Refusal::Forged));
    assert_eq!(after(Hub { now: NOW + 86_400, ..hub }), Err(Refusal::Expired));
}

#[test]
fn an_api_key_works_while_it_is_listed_and_an_id_used_again_revives_nothing() {
    let hub = Hub::new("").with("accounts.ada.tokens", &json!([{"id": "ci", "iat": NOW - 5}]).to_string());
    assert_eq!(hub.admit(&api_key(&hub, "ci", NOW - 4)).unwrap().identity().kind, Kind::ApiKey);
    assert!(hub.refusal(&api_key(&hub, "other", NOW - 5)).contains("revoked"));
    assert!(hub.refusal(&api_key(&hub, "ci", NOW - 100)).contains("revoked"));
    assert!(hub.with("accounts.ada", "login").refusal(&api_key(&hub, "ci", NOW)).contains("apiKey capability"));
}

#[test]
fn a_role_token_is_found_in_the_spec_or_the_status_of_a_role_that_exists() {
    let mut hub = Hub::new("");
    hub.projects = vec![project("shop", json!([{"name": "ci", "jwtTokens": [{"iat": NOW - 9}]}]))];
    let listed = json!({"items": [{"iat": NOW, "id": "a"}]});
    hub.projects[0].status =
        serde_json::from_value(json!({"jwtTokensByRole": {"ci": listed, "gone": listed}})).unwrap();
    let works = |role: &str, id: Option<&str>, at: Seconds| {
        let claims = json!({"iss": "argocd", "sub": format!("proj:shop:{role}"), "iat": at, "jti": id});
        hub.admit(&hub.sign(Purpose::Local, claims)).is_ok()
    };
    assert!(works("ci", Some("a"), NOW) && works("ci", None, NOW - 9) && works("ci", Some("any"), NOW - 9));
    assert!(!works("ci", Some("deleted in the same second"), NOW) && !works("gone", Some("a"), NOW));
}

#[test]
fn nothing_signed_for_one_purpose_passes_for_another() {
    let hub = Hub::new("");
    let admin = json!({"iss": "argocd", "sub": "admin:login", "iat": NOW, "exp": NOW + 9});
    assert!(hub.admit(&hub.sign(Purpose::Local, admin.clone())).is_ok());
    for purpose in [Purpose::ProviderSession, Purpose::PendingLogin] {
        assert!(hub.admit(&hub.sign(purpose, admin.clone())).is_err());
    }
    let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", hub.session("admin").split('.').nth(1).unwrap());
    assert_eq!(hub.admit(&unsigned).map(drop), Err(Refusal::Forged));
}

#[test]
fn a_logout_ends_one_session_and_a_flood_of_them_stays_small() {
    let mut hub = Hub::new("");
    let [ended, kept, admin] = ["ada", "ada", "admin"].map(|name| hub.session(name));
    hub.ended.add(hub.admit(&ended).unwrap().identity(), NOW);
    assert!(hub.refusal(&ended).contains("has ended") && hub.admit(&kept).is_ok());
    for second in 1..100 {
        hub.now = NOW + second;
        hub.ended.add(hub.local("ada").identity(), hub.now);
    }
    assert!(hub.ended.0.len() <= 32 && hub.admit(&ended).is_err() && hub.admit(&admin).is_ok());
    hub.now += 86_400;
    hub.ended.add(hub.local("admin").identity(), hub.now);
    assert_eq!(hub.ended.0.len(), 1);
}

#[test]
fn anonymous_callers_have_the_default_role_if_they_are_let_in() {
    let hub = Hub::new("g, anonymous, role:admin").with("policy.default", "role:readonly");
    let anonymous = |hub: Hub| Caller::new(hub.moment(), Identity::anonymous());
    check(
        &anonymous(hub.with("users.anonymous.enabled", "true")).unwrap(),
        &["projects get a"],
        &["projects update a"],
    );
    assert_eq!(anonymous(hub).map(drop), Err(Refusal::NoToken));
}

#[test]
fn the_providers_settings_take_secrets_by_reference_and_never_quote_them() {
    let read = |more: &str| Hub::new("").with("oidc.config", &format!("issuer: a\nclientID: b\n{more}")).rules();
    assert_eq!(read("clientSecret: $sso:secret").provider().unwrap().client_secret, "hush");
    assert_eq!(read("clientSecret: $server.secretkey").provider().unwrap().client_secret, "a key for tests");
    assert_eq!(read("requestedScopes: [email]\nrootCA:").provider().unwrap().requested_scopes, ["openid", "email"]);
    for more in ["clientSecret: $31337", "clientSecret: 31337"] {
        let problems = read(more).problems.join("\n");
        assert!(problems.contains("oidc.config: clientSecret ") && !problems.contains("31337"), "{problems}");
    }
}

#[test]
fn only_the_right_password_fits_a_hash() {
    let hash = hash_password("sésame").unwrap();
    assert!(hash.starts_with("$2a$10$") && verify_password("sésame", &hash.replace("$2a$", "$2y$")));
    assert!(!verify_password("sesame", &hash) && !verify_password("", "") && !verify_password("plain", "plain"));
}
