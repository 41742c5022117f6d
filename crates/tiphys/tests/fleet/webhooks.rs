//! How a commit is noticed.

use aws_lc_rs::hmac;
use serde_json::json;

use crate::case::Case;
use crate::objects::*;

const SHARED_SECRET: &str = "known to both";

fn with_webhook_secret(name: &'static str, key: &str) -> Case {
    let mut case = Case::prepare(name);
    case.settings(json!({"timeout.reconciliation": "24h"}));
    case.install(secret("argocd-secret", json!({key: SHARED_SECRET})));
    case.push("app", &[setting("app", "old")]);
    case.declare("app", json!({}));
    case.serve(&[]);
    case.await_synced("app");
    case.write("app", &[setting("app", "new")]);
    case.repository.commit("Change").unwrap();
    case
}

fn status_of(case: &Case, headers: &[(&str, &str)], body: &str) -> u16 {
    case.controller().post_webhook(headers, body).unwrap().0
}

#[test]
fn a_github_push_needs_its_signature_once_a_secret_is_set() {
    let case = with_webhook_secret("github", "webhook.github.secret");
    let body = case.repository.push_event().unwrap().to_string();
    let signed = |secret: &str| {
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body.as_bytes());
        format!("sha256={}", hex::encode(tag))
    };
    let (event, header) = (("x-github-event", "push"), "x-hub-signature-256");
    let requests = case.repository.requests();
    for (headers, body) in [
        (&[event][..], body.clone()),
        (&[event, (header, &signed("a guess"))], body.clone()),
        (&[event, (header, &signed(SHARED_SECRET))], format!("{body} ")),
    ] {
        assert!((400..500).contains(&status_of(&case, headers, &body)), "{headers:?}");
    }
    assert_eq!((case.repository.requests(), case.value("app")), (requests, json!("old")));

    assert_eq!(status_of(&case, &[event, (header, &signed(SHARED_SECRET))], &body), 200);
    case.await_synced("app");
    assert_eq!(case.value("app"), "new");
}

#[test]
fn a_gitlab_push_needs_its_token_once_a_secret_is_set() {
    let case = with_webhook_secret("gitlab", "webhook.gitlab.secret");
    let url = &case.repository.url;
    let project = json!({"web_url": url.trim_end_matches(".git"), "git_http_url": url, "default_branch": "main"});
    let gitlab = json!({"object_kind": "push", "repository": null, "project": project});
    let body = case.repository.push_event().unwrap().with(gitlab).to_string();
    let post = |token| status_of(&case, &[("x-gitlab-event", "Push Hook"), ("x-gitlab-token", token)], &body);
    assert!((400..500).contains(&post("a guess")));
    assert_eq!(post(SHARED_SECRET), 200);
    case.await_synced("app");
    assert_eq!(case.value("app"), "new");
}

#[test]
fn polling_finds_a_commit_and_its_interval_is_reloaded_live() {
    let case = Case::start("polling");
    case.settings(json!({"timeout.reconciliation": "24h"}));
    case.deliver("app", &[setting("app", "old")]);
    case.write("app", &[setting("app", "new")]);
    case.repository.commit("Change").unwrap();
    case.settings(json!({"timeout.reconciliation": "1s", "timeout.reconciliation.jitter": "0s"}));
    case.await_synced("app");
    assert_eq!(case.value("app"), "new");
}
