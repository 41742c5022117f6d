use aws_lc_rs::hmac;
use http::HeaderMap;
use serde_json::json;
use tiphys_source::webhook::{Error, Push, WebhookSecrets, read};

use crate::rig::Files;
use crate::server::basic;

const SECRET: &str = "open sesame";
const URL: &str = "https://git.example/org/app";

/// A push to `main`, as one provider sends it.
struct Sample {
    setting: &'static str,
    event: Vec<(&'static str, &'static str)>,
    proof: (&'static str, String),
    body: String,
}

fn samples() -> Vec<Sample> {
    let hub =
        json!({"ref": "refs/heads/main", "repository": {"html_url": URL, "default_branch": "main"}, "commits": []});
    let project = json!({"web_url": URL, "git_http_url": format!("{URL}.git"), "default_branch": "main"});
    let lab = json!({"ref": "refs/heads/main", "project": project, "repository": {"name": "app"}});
    let system =
        json!({"event_name": "repository_update", "project": project, "changes": [{"ref": "refs/heads/main"}]});
    let changes =
        json!([{"new": null, "old": {"type": "tag", "name": "gone"}}, {"new": {"type": "branch", "name": "main"}}]);
    let cloud = json!({"repository": {"links": {"html": {"href": URL}}, "project": {}}, "push": {"changes": changes}});
    let links = json!({"clone": [{"name": "ssh", "href": "ssh://git@git.example:7999/org/app.git"}], "self": [{}]});
    let server = json!({"repository": {"links": links}, "changes": [{"ref": {"id": "refs/heads/main"}}]});
    let repository = json!({"remoteUrl": URL, "defaultBranch": "refs/heads/main", "project": {}});
    let azure = json!({"resource": {"refUpdates": [{"name": "refs/heads/main"}], "repository": repository}});
    let form = url::form_urlencoded::Serializer::new(String::new()).append_pair("payload", &hub.to_string()).finish();
    let (github, gitea) = (("x-github-event", "push"), ("x-gogs-event", "push"));
    let rows = [
        ("webhook.github.secret", vec![github], "x-hub-signature-256", "sha256=HMAC", hub.to_string()),
        ("webhook.github.secret", vec![github], "x-hub-signature-256", "sha256=HMAC", form),
        ("webhook.github.secret", vec![github, gitea], "x-hub-signature-256", "sha256=HMAC", hub.to_string()),
        ("webhook.gogs.secret", vec![github, gitea], "x-gogs-signature", "HMAC", hub.to_string()),
        ("webhook.gitlab.secret", vec![("x-gitlab-event", "Push Hook")], "x-gitlab-token", SECRET, lab.to_string()),
        (
            "webhook.gitlab.secret",
            vec![("x-gitlab-event", "System Hook")],
            "x-gitlab-token",
            SECRET,
            system.to_string(),
        ),
        (
            "webhook.bitbucket.uuid",
            vec![("x-event-key", "repo:push"), ("x-hook-uuid", "0")],
            "x-hook-uuid",
            SECRET,
            cloud.to_string(),
        ),
        (
            "webhook.bitbucketserver.secret",
            vec![("x-event-key", "repo:refs_changed")],
            "x-hub-signature",
            "sha256=HMAC",
            server.to_string(),
        ),
        (
            "webhook.azuredevops.password",
            vec![("x-vss-activityid", "1")],
            "authorization",
            &basic("", SECRET),
            azure.to_string(),
        ),
    ];
    let sample = |(setting, event, name, proof, body): (_, _, _, &str, String)| {
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, SECRET.as_bytes()), body.as_bytes());
        Sample { setting, event, proof: (name, proof.replace("HMAC", &hex::encode(signature))), body }
    };
    rows.map(sample).into()
}

fn receive(headers: Files, body: &str, settings: Files) -> Result<Option<Push>, Error> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        map.insert(name.parse::<http::HeaderName>().unwrap(), value.parse().unwrap());
    }
    let settings = settings.iter().map(|(key, value)| (key.to_string(), value.as_bytes().into())).collect();
    let secrets = WebhookSecrets::from_settings(&settings);
    assert!(!format!("{secrets:?}").contains("111"));
    read(&map, body.as_bytes(), &secrets)
}

#[test]
fn every_provider_is_understood_and_must_prove_a_secret_once_any_is_set() {
    for Sample { setting, event, proof, body } in samples() {
        let proved = [&event[..], &[(proof.0, &proof.1)]].concat();
        let accepted: [(Files, Files); 3] = [
            (&event, &[]),
            (&proved, &[(setting, SECRET)]),
            (&proved, &[(setting, "$other:key"), ("other:key", SECRET)]),
        ];
        for (headers, settings) in accepted {
            let push = receive(headers, &body, settings).unwrap().unwrap();
            assert!(push.concerns(URL, "main") && push.concerns(URL, "HEAD") && !push.concerns(URL, "next"), "{body}");
        }
        let another = if setting.contains("gitlab") { "webhook.github.secret" } else { "webhook.gitlab.secret" };
        let refused: [(Files, Files); 4] = [
            (&event, &[(setting, SECRET)]),
            (&proved, &[(setting, "other")]),
            (&proved, &[(setting, "$absent")]),
            (&proved, &[(another, SECRET)]),
        ];
        for (headers, settings) in refused {
            assert!(matches!(receive(headers, &body, settings), Err(Error::Unverified(_))), "{setting} {settings:?}");
        }
        if proof.0.contains("signature") {
            assert!(receive(&proved, &body.replace("main", "next"), &[(setting, SECRET)]).is_err());
        }
    }
}

#[test]
fn a_push_concerns_its_repository_however_spelled_and_only_what_it_moved() {
    let push = |name: &str| {
        let body = json!({"ref": name, "repository": {"html_url": URL, "default_branch": "main"}}).to_string();
        receive(&[("x-github-event", "push")], &body, &[]).unwrap().unwrap()
    };
    for url in
        ["git@git.example:Org/app.git", "ssh://git@altssh.git.example:443/org/app", "http://me@git.example/org/app/"]
    {
        assert!(push("refs/heads/main").concerns(url, ""), "{url}");
    }
    for url in ["https://git.example/org/app2", "https://git.example.other/org/app", "https://git.example/org"] {
        assert!(!push("refs/heads/main").concerns(url, ""), "{url}");
    }
    for (name, revision, expected) in [
        ("refs/heads/team/next", "team/next", true),
        ("refs/heads/team/next", "refs/heads/team/next", true),
        ("refs/heads/team/next", "HEAD", false),
        ("refs/tags/main", "HEAD", false),
        ("refs/tags/v1.2.3", "v1.2.3", true),
        ("refs/tags/v1.2.3", "1.x", true),
        ("refs/tags/v2.0.0", "1.x", false),
        ("refs/heads/main", &"a".repeat(40), false),
    ] {
        assert_eq!(push(name).concerns(URL, revision), expected, "{name} for {revision}");
    }
}

#[test]
fn other_events_are_nothing_and_broken_ones_are_errors() {
    assert_eq!(receive(&[("x-github-event", "ping")], "{}", &[]), Ok(None));
    assert_eq!(receive(&[("x-gitlab-event", "System Hook")], r#"{"changes": {"title": {}}}"#, &[]), Ok(None));
    assert_eq!(receive(&[], "{}", &[]), Err(Error::UnknownSender));
    let endless = receive(&[("x-github-event", "push")], &format!(r#"{{"changes": [{}"#, "{},".repeat(20_000)), &[]);
    assert!(endless.unwrap_err().to_string().contains("longer than the limit of 10000"));
    let (mut random, samples) = (fastrand::Rng::with_seed(2), samples());
    for Sample { event, body, .. } in samples.iter().cycle().take(500) {
        assert!(matches!(receive(event, &body[..random.usize(..body.len())], &[]), Err(Error::Malformed(_))));
    }
}
