use serde_json::json;

use crate::listings::{PULLS, github, pulls};
use crate::stand_in::{StandIn, ok, refusal};

#[tokio::test]
async fn a_token_comes_only_from_a_secret_that_is_meant_for_this_server() {
    let mut service = StandIn::start().await;
    service.route(PULLS, [pulls(&[1])]);
    let of_type = |kind| json!({"metadata": {"labels": {"argocd.argoproj.io/secret-type": kind}}});
    let own = format!("{}/acme", service.url);
    let cases = [
        ("plain", json!({"type": "Opaque"}), "", true),
        ("scm", of_type("scm-creds"), "", true),
        ("repository", of_type("repo-creds"), &own, true),
        ("other-repository", of_type("repository"), "git@git.example.com:acme/shop.git", false),
        ("bound", json!({}), "https://127.0.0.1.example.com", false),
        ("cluster", of_type("cluster"), &own, false),
        ("account", json!({"type": "kubernetes.io/service-account-token"}), "", false),
        ("argocd-secret", json!({}), "", false),
    ];
    for (name, secret, url, is_used) in cases {
        service.secret(name, secret, &[("token", name), ("url", url)]);
        let outcome = service.ask(github(&service, json!({"tokenRef": {"secretName": name, "key": "token"}}))).await;
        let was_sent = service.requests().iter().any(|request| request.authorization == format!("Bearer {name}"));
        assert_eq!((outcome.is_ok(), was_sent), (is_used, is_used), "{name}: {outcome:?}");
    }
    let missing = github(&service, json!({"tokenRef": {"secretName": "plain", "key": "other"}}));
    assert!(service.fault(missing).await.ends_with("the Secret plain has no key other"));
}

#[tokio::test]
async fn a_token_does_not_follow_a_redirect_to_another_server() {
    let (service, other) = (StandIn::start().await, StandIn::start().await);
    service.route(PULLS, [refusal(301, "").with("location", "/renamed")]);
    service.route("/renamed", [refusal(307, "").with("location", format!("{}/moved", other.url))]);
    other.route("/moved", [pulls(&[1])]);
    assert_eq!(service.ask(github(&service, json!({}))).await.unwrap().len(), 1);
    let sent = |it: &StandIn| it.requests().into_iter().map(|request| request.authorization).collect::<Vec<_>>();
    assert_eq!((sent(&service), sent(&other)), (vec!["Bearer let-me-in".to_owned(); 2], vec![String::new()]));
}

#[tokio::test]
async fn a_github_app_trades_its_key_for_a_token_that_stays_on_its_server() {
    let (mut service, other) = (StandIn::start().await, StandIn::start().await);
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap().serialize_pem();
    let base = format!("{}/api/v3", service.url);
    service.secret(
        "app",
        json!({}),
        &[("githubAppID", "1"), ("githubAppPrivateKey", &key), ("githubAppEnterpriseBaseUrl", &base)],
    );
    service.route("/api/v3/repos/acme/shop/installation", [ok(json!({"id": 42}))]);
    service.route(
        "/api/v3/app/installations/42/access_tokens",
        [ok(json!({"token": "minted", "expires_at": "2999-01-01T00:00:00Z"}))],
    );
    service.route(PULLS, [pulls(&[1])]);
    assert_eq!(service.ask(github(&service, json!({"appSecretName": "app", "api": ""}))).await.unwrap().len(), 1);
    let last = service.requests().pop().unwrap();
    assert_eq!((last.target.as_str(), last.authorization.as_str()), (PULLS, "Bearer minted"));

    let elsewhere = service.fault(github(&service, json!({"appSecretName": "app", "api": other.url}))).await;
    assert!(
        elsewhere.contains("githubAppEnterpriseBaseUrl in the Secret app") && other.requests().is_empty(),
        "{elsewhere}"
    );
}
