use std::time::Duration;

use axum::http::HeaderMap;
use serde_json::{Value, json};
use tiphys_fleet::spec::{GitHubPulls, GitLabPulls, PullSource};
use tiphys_hosted::PullEvent;

use crate::stand_in::{Reply, StandIn, ok, refusal};

pub const PULLS: &str = "/api/v3/repos/acme/shop/pulls?state=open&per_page=100";

pub fn pulls(numbers: &[u64]) -> Reply {
    let pull = |number: &u64| {
        let labels = if number.is_multiple_of(2) { json!([]) } else { json!([{"name": "preview"}]) };
        json!({"number": number, "title": "t", "user": {"login": "dev"}, "labels": labels, "head": {"ref": "fix", "sha": "abc"}, "base": {"ref": "main"}})
    };
    ok(numbers.iter().map(pull).collect())
}

pub fn github(service: &StandIn, mut more: Value) -> Value {
    (more["owner"], more["repo"]) = ("acme".into(), "shop".into());
    json!({"pullRequest": {"github": service.reached(more)}})
}

/// Behind a proxy, a service may link to itself under another name.
fn leading_to(page: u32, reply: Reply) -> Reply {
    reply.with("link", format!("<https://inner.invalid/x?per_page=100&page=9>; rel=\"last\", <https://inner.invalid/x?per_page=100&page={page}>; rel=\"next\""))
}

fn numbers(lines: Vec<String>) -> String {
    lines.iter().map(|line| line.split(' ').next().unwrap()).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn github_pull_requests_are_paged_and_chosen_by_label() {
    let service = StandIn::start().await;
    service.route(PULLS, [leading_to(2, pulls(&[4, 3]))]);
    service.route(&format!("{PULLS}&page=2"), [pulls(&[2, 1])]);
    let found = service.ask(github(&service, json!({"labels": ["preview"]}))).await.unwrap();
    assert_eq!(found, ["1 dev:fix>main abc [\"preview\"]", "3 dev:fix>main abc [\"preview\"]"]);
    assert!(service.requests().iter().all(|request| request.authorization == "Bearer let-me-in"));
}

#[tokio::test]
async fn a_pull_request_that_moves_up_a_page_meanwhile_is_not_missed() {
    let service = StandIn::start().await;
    service.route(PULLS, [leading_to(2, pulls(&[4, 3])), leading_to(2, pulls(&[3, 2]))]);
    service.route(&format!("{PULLS}&page=2"), [pulls(&[1])]);
    assert_eq!(numbers(service.ask(github(&service, json!({}))).await.unwrap()), "1 2 3 4");
}

#[tokio::test]
async fn a_page_that_cannot_be_read_fails_the_listing() {
    let service = StandIn::start().await;
    let mut lenient = github(&service, json!({}));
    lenient["pullRequest"]["continueOnRepoNotFoundError"] = true.into();
    assert!(service.fault(github(&service, json!({}))).await.contains("404 Not Found"));
    assert_eq!(service.ask(lenient.clone()).await, Ok(Vec::new()));
    service.route(PULLS, [leading_to(2, pulls(&[3]))]);
    let cases = [
        (refusal(502, ""), "answered 502 Bad Gateway"),
        (refusal(404, ""), "answered 404"),
        (refusal(401, "Bad credentials"), "check the token"),
        (ok(json!({"message": "let-me-in"})), "is not the expected JSON"),
        (leading_to(2, pulls(&[2])), "repeats its pages"),
        (pulls(&[2]).with("link", "<https://inner.invalid/x?after=y>; rel=\"next\""), "without its number"),
    ];
    for (reply, wanted) in cases {
        service.route(&format!("{PULLS}&page=2"), [reply]);
        let found = service.fault(lenient.clone()).await;
        assert!(
            found.starts_with("cannot get the pull requests of acme/shop: ")
                && found.contains(wanted)
                && !found.contains("let-me-in"),
            "{found}"
        );
    }
}

#[tokio::test]
async fn a_rate_limit_says_when_to_come_back_and_a_short_one_is_waited_out() {
    let service = StandIn::start().await;
    let reset = jiff::Timestamp::now().as_second() + 659;
    let cases = [
        (
            refusal(403, "API rate limit exceeded").with("x-ratelimit-remaining", 0).with("x-ratelimit-reset", reset),
            Some(10),
        ),
        (
            refusal(403, "You have exceeded a secondary rate limit")
                .with("x-ratelimit-remaining", 9)
                .with("x-ratelimit-reset", reset),
            Some(1),
        ),
        (refusal(429, "Retry later").with("ratelimit-remaining", 0).with("retry-after", 180), Some(3)),
        (refusal(403, "Resource not accessible").with("x-ratelimit-remaining", 9), None),
    ];
    for (reply, minutes) in cases {
        service.route(PULLS, [reply]);
        let failure = service.ask(github(&service, json!({}))).await.unwrap_err();
        assert_eq!(
            failure.retry_after.as_ref().map(Duration::as_secs).map(|seconds| seconds / 60),
            minutes,
            "{failure:?}"
        );
    }
    assert_eq!(service.requests().len(), 4);
    service.route(PULLS, [refusal(429, "").with("retry-after", 1), pulls(&[1])]);
    assert_eq!(numbers(service.ask(github(&service, json!({}))).await.unwrap()), "1");
}

#[tokio::test]
async fn gitlab_merge_requests_and_gitea_pull_requests() {
    let service = StandIn::start().await;
    let target = "/api/v4/projects/acme%2Fweb%2Fshop/merge_requests?state=opened&labels=a+%26+b%2Cc&per_page=100";
    let request = |iid| json!([{"id": 900, "iid": iid, "title": "t", "author": {"username": "dev"}, "labels": ["c"], "source_branch": "fix", "target_branch": "main", "sha": "abc"}]);
    service.route(target, [ok(request(2)).with("x-next-page", 2)]);
    service.route(&format!("{target}&page=2"), [ok(request(1)).with("x-next-page", "")]);
    let gitlab =
        service.reached(json!({"project": "acme/web/shop", "pullRequestState": "opened", "labels": ["a & b", "c"]}));
    assert_eq!(
        service.ask(json!({"pullRequest": {"gitlab": gitlab}})).await.unwrap(),
        ["1 dev:fix>main abc [\"c\"]", "2 dev:fix>main abc [\"c\"]"]
    );

    let target = "/git/api/v1/repos/acme/shop/pulls?state=open&limit=50";
    service.route(target, [leading_to(2, pulls(&[6]))]);
    service.route(&format!("{target}&page=2"), [pulls(&[5])]);
    let gitea = service.reached(json!({"owner": "acme", "repo": "shop", "api": format!("{}/git/", service.url)}));
    assert_eq!(numbers(service.ask(json!({"pullRequest": {"gitea": gitea}})).await.unwrap()), "5 6");
}

#[tokio::test]
async fn github_repositories_pass_their_filters() {
    let service = StandIn::start().await;
    let repository = |id, name: &str, topic| json!({"id": id, "name": name, "owner": {"login": "acme"}, "default_branch": "main", "topics": [topic], "ssh_url": "ssh", "clone_url": "https"});
    let head = |name| json!({"name": name, "commit": {"sha": "abc"}});
    service.route(
        "/api/v3/orgs/acme/repos?per_page=100",
        [ok(json!([repository(1, "shop", "live"), repository(2, "blog", "old"), repository(3, "empty", "live")]))],
    );
    for name in ["shop", "blog"] {
        service.route(&format!("/api/v3/repos/acme/{name}/branches/main"), [ok(head("main"))]);
        service.route(
            &format!("/api/v3/repos/acme/{name}/branches?per_page=100"),
            [ok(json!([head("main"), head("fix/x")]))],
        );
    }
    service.route("/api/v3/repos/acme/shop/contents/deploy/app?ref=fix%2Fx", [ok(json!([]))]);
    let scm = |all, filters| json!({"scmProvider": {"github": service.reached(json!({"organization": "acme", "allBranches": all})), "filters": filters}});
    assert_eq!(
        service.ask(scm(false, json!([{"labelMatch": "^live$"}]))).await.unwrap(),
        ["acme/shop@main abc ssh [\"live\"]"]
    );
    let cases = [
        (false, json!([]), "acme/shop@main acme/blog@main"),
        (
            true,
            json!([{"pathsExist": ["deploy/app/"]}, {"repositoryMatch": "^b", "branchMatch": "main"}]),
            "acme/shop@fix/x acme/blog@main",
        ),
        (true, json!([{"repositoryMatch": "shop"}, {"pathsDoNotExist": ["deploy/app"]}]), "acme/shop@main"),
    ];
    for (all, filters, wanted) in cases {
        assert_eq!(numbers(service.ask(scm(all, filters)).await.unwrap()), wanted);
    }
    service.route("/api/v3/repos/acme/blog/contents/a?ref=main", [refusal(500, "")]);
    assert!(service.fault(scm(false, json!([{"pathsExist": ["a"]}]))).await.contains("answered 500"));
}

#[tokio::test]
async fn gitlab_projects_and_gitea_repositories() {
    let service = StandIn::start().await;
    let project = |id| json!({"id": id, "name": "The Shop", "path": format!("shop{id}"), "namespace": {"full_path": "acme/web"}, "default_branch": "main", "topics": ["x"], "tag_list": ["x"], "ssh_url_to_repo": "ssh", "http_url_to_repo": "https"});
    let head = json!({"name": "main", "commit": {"id": "abc"}});
    service.route(
        "/api/v4/groups/acme/projects?include_subgroups=true&with_shared=true&topic=x&per_page=100",
        [ok((1..=3).map(project).collect())],
    );
    (1..=3)
        .for_each(|id| service.route(&format!("/api/v4/projects/{id}/repository/branches/main"), [ok(head.clone())]));
    service.route("/api/v4/projects/1/repository/files/a%2Fb?ref=main", [ok(json!({}))]);
    service.route("/api/v4/projects/2/repository/tree?path=a%2Fb&ref=main", [ok(json!([{}]))]);
    service.route("/api/v4/projects/3/repository/tree?path=a%2Fb&ref=main", [ok(json!([]))]);
    let gitlab = service.reached(json!({"group": "acme", "includeSubgroups": true, "topic": "x"}));
    let found = service
        .ask(json!({"scmProvider": {"gitlab": gitlab, "cloneProtocol": "https", "filters": [{"pathsExist": ["a/b"]}]}}))
        .await;
    assert_eq!(found.unwrap(), ["acme/web/shop1@main abc https [\"x\"]", "acme/web/shop2@main abc https [\"x\"]"]);

    let repository = |id, empty| json!({"id": id, "name": "shop", "default_branch": "main", "empty": empty, "ssh_url": "ssh", "html_url": "web", "clone_url": "web.git"});
    service.route("/api/v1/orgs/acme/repos?limit=50", [ok(json!([repository(1, false), repository(2, true)]))]);
    service.route("/api/v1/repos/acme/shop/labels?limit=50", [ok(json!([{"name": "bug"}]))]);
    service.route("/api/v1/repos/acme/shop/branches/main", [ok(head)]);
    let found = service
        .ask(json!({"scmProvider": {"gitea": service.reached(json!({"owner": "acme"})), "cloneProtocol": "https"}}))
        .await;
    assert_eq!(found.unwrap(), ["acme/shop@main abc web [\"bug\"]"]);
}

#[tokio::test]
async fn a_plugin_gets_its_input_and_a_reply_of_another_shape_is_not_an_empty_list() {
    let (mut service, target) = (StandIn::start().await, "/api/v1/getparams.execute");
    service.secret("argocd-secret", json!({}), &[("plugin.tenants", "shared")]);
    service.config_map("tenants", json!({"baseUrl": service.url, "token": "$plugin.tenants"}));
    let plugin = json!({"plugin": {"configMapRef": {"name": "tenants"}, "input": {"parameters": {"plans": ["gold"]}}}});
    service.route(target, [ok(json!({"output": {"parameters": [{"id": 123456789012u64}]}}))]);
    assert_eq!(service.ask(plugin.clone()).await.unwrap(), ["{\"id\":123456789012}"]);
    let request = &service.requests()[0];
    assert_eq!(request.authorization, "Bearer shared");
    assert_eq!(request.body, json!({"applicationSetName": "previews", "input": {"parameters": {"plans": ["gold"]}}}));
    for body in [json!({}), json!({"output": {}}), json!({"output": {"parameters": ["a"]}})] {
        service.route(target, [ok(body)]);
        assert!(service.fault(plugin.clone()).await.contains("not the expected JSON"));
    }
    service.config_map("tenants", json!({"baseUrl": service.url, "token": "in the open"}));
    assert!(service.fault(plugin).await.ends_with("token in the ConfigMap tenants must be $KEY or $SECRET:KEY"));
}

#[test]
fn a_webhook_concerns_the_pull_requests_of_its_repository() {
    let github =
        PullSource::GitHub(GitHubPulls { owner: "acme".into(), repo: "shop".into(), ..GitHubPulls::default() });
    let gitlab = PullSource::GitLab(GitLabPulls { project: "15".into(), ..GitLabPulls::default() });
    let cases = [
        (
            "x-github-event",
            "pull_request",
            json!({"repository": {"id": 1, "full_name": "Acme/Shop"}}),
            Some([true, false]),
        ),
        (
            "x-gitlab-event",
            "Merge Request Hook",
            json!({"project": {"id": 15, "path_with_namespace": "a/b"}, "repository": {"name": "b"}}),
            Some([false, true]),
        ),
        ("x-github-event", "issues", json!({"repository": {"full_name": "acme/shop"}}), None),
    ];
    for (header, event, body, wanted) in cases {
        let headers = HeaderMap::from_iter([(header.parse().unwrap(), event.parse().unwrap())]);
        assert_eq!(
            PullEvent::read(&headers, body.to_string().as_bytes())
                .map(|it| [it.concerns(&github), it.concerns(&gitlab)]),
            wanted
        );
    }
}
