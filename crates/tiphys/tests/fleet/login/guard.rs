use std::io::Read;

use tiphys_server::{Audience, listed_routes};
use tiphys_testbed::{Process, Scratch, free_address};

use super::*;
use crate::case::edge;

const MARKER: &str = "not-for-strangers";

/// Opening a route to everybody takes a line here.
const OPEN: [&str; 14] = [
    "GET /healthz",
    "GET /metrics",
    "POST /api/webhook",
    "GET /api/version",
    "GET /api/v1/settings",
    "POST /api/v1/session",
    "DELETE /api/v1/session",
    "GET /api/v1/session/userinfo",
    "GET /auth/login",
    "GET /auth/callback",
    "POST /logout",
    "GET /login",
    "POST /login",
    "GET /assets/{file}",
];

/// A route with no parameter may list what its caller may see, which is nothing here.
fn may_answer(method: &str, path: &str) -> bool {
    method == "GET" && (!path.contains('{') || path.contains("/can-i/"))
}

/// The path with its parameters naming things that exist.
fn filled(case: &Case, path: &str) -> String {
    let escaped = |text: &str| tiphys_cluster::encode(text).to_string();
    let value = |parameter: &str| match parameter {
        "{first}" if path.contains("{second}") => case.control().to_owned(),
        "{app}" | "{first}" | "{second}" => case.name_of("app"),
        "{name}" if path.contains("/account/") => "admin".into(),
        "{name}" | "{role}" => "target".into(),
        "{id}" => escaped(&edge().url),
        "{url}" => escaped(&case.repository.url),
        "{resource}" => "applications".into(),
        "{action}" => "get".into(),
        _ if parameter.starts_with('{') => "1".into(),
        _ => parameter.into(),
    };
    path.split('/').map(value).collect::<Vec<_>>().join("/")
}

/// A body that the route would act on, if its caller had the rights.
fn body(case: &Case, path: &str) -> Value {
    let application = case.application("app", json!({}));
    match path.split('/').nth(3).unwrap_or_default() {
        "applications" if path.ends_with("/spec") => application["spec"].clone(),
        "applications" if path.ends_with("/resource") => json!("{}"),
        "applications" if path.ends_with("/sync") || path.ends_with("/plan") => json!({}),
        "applications" if path.ends_with("/rollback") => json!({"id": 0}),
        "applications" => application.with(json!({"patch": "{}", "patchType": "merge"})),
        "applicationsets" => set().with(json!({"applicationSet": set(), "token": "1"})),
        "projects" => json!({"project": {"metadata": {"name": "target"}, "spec": {}}}),
        "clusters" => json!({"server": edge().url, "name": "edge", "config": {}}),
        "repositories" | "repocreds" => json!({"repo": case.repository.url, "url": case.repository.url}),
        _ => json!({"name": "admin", "newPassword": "long enough"}),
    }
}

fn set() -> Value {
    let template = json!({"metadata": {"name": MARKER}, "spec": {"project": "default", "destination": {}}});
    let spec = json!({"generators": [{"list": {"elements": []}}], "template": template});
    object("argoproj.io/v1alpha1/ApplicationSet", "target").with(json!({"spec": spec}))
}

#[test]
fn every_route_refuses_no_token_a_bad_token_and_a_caller_with_no_rights() {
    let mut case = Case::prepare("walk");
    case.settings(json!({"accounts.nobody": "apiKey"}));
    case.project("target", json!({"description": MARKER, "roles": [{"name": "target"}]}));
    case.register_edge(json!({"bearerToken": edge().token}), json!({"name": MARKER}));
    case.register("repository", "repository", json!({"url": case.repository.url, "name": MARKER}));
    case.register("repo-creds", "template", json!({"url": format!("https://example.com/{MARKER}")}));
    case.install(set());
    case.serve(&[]);
    case.deliver_with("app", &[setting("kept", MARKER)], json!({"info": [{"name": "note", "value": MARKER}]}));
    let admin = case.logged_in_admin();
    let nobody = admin.obtain("POST /api/v1/account/nobody/token", json!({"id": "only"}));
    let forged = admin.holding(&format!("{}AAAAAA", &admin.token[..admin.token.len() - 6]));

    let (mut answered, mut faults) = (Vec::new(), Vec::new());
    for (method, path, audience) in listed_routes() {
        let route = format!("{method} {path}");
        assert_eq!(audience != Audience::Callers, OPEN.contains(&route.as_str()), "{route}");
        if audience != Audience::Callers {
            continue;
        }
        // That route serves this name alone.
        let path =
            if route == "POST /api/v1/applicationsets/{name}" { "/api/v1/applicationsets/generate" } else { path };
        let query = format!("kind=ConfigMap&version=v1&resourceName=kept&namespace={}", case.name);
        let (line, is_page) = (format!("{method} {}?{query}", filled(&case, path)), !path.starts_with("/api/"));
        for accept in ["*/*", "text/event-stream"] {
            let send = |visitor: &Visitor| {
                let request = visitor.request(&line).header("accept", accept);
                if is_page { request.body("action=approve") } else { request.json(&body(&case, path)) }.send().unwrap()
            };
            for reply in [send(&admin.holding("")), send(&forged)] {
                let is_sent_to_login = reply.status() == 303 && header(&reply, "location").starts_with("/login?");
                assert!(if is_page && accept == "*/*" { is_sent_to_login } else { reply.status() == 401 }, "{route}");
            }
            let reply = send(&nobody);
            // A page's stream says in its first event that the page is refused.
            let is_live_page = is_page && method == "GET" && accept != "*/*";
            match reply.status().as_u16() {
                403 | 501 => {}
                404 if is_page => {}
                200 | 303 if may_answer(method.as_str(), path) || is_live_page => {}
                status => faults.push(format!("{route}: {status}")),
            }
            answered.push((route.clone(), reply));
        }
    }
    assert_eq!(faults, [""; 0]);

    // This ends the streams, so each can be read to its end.
    admin.succeed("DELETE /api/v1/account/nobody/token/only", json!({}));
    for (route, mut reply) in answered {
        let mut text = Vec::new();
        drop(reply.read_to_end(&mut text));
        let text = String::from_utf8_lossy(&text);
        assert!(!text.contains(MARKER), "{route} gave {text}");
    }
    assert!(admin.succeed("GET /api/v1/applications", json!({})).to_string().contains(MARKER));
    let events = case.api.list("v1/Event", case.control()).unwrap();
    assert!(!events.iter().any(|event| event["message"].as_str().unwrap().starts_with("nobody")));
}

#[test]
fn a_stream_ends_when_its_callers_rights_change_and_a_broken_policy_closes_the_api() {
    let mut case = Case::prepare("rights");
    case.settings(json!({"users.anonymous.enabled": "true"}));
    case.policy(json!({"policy.default": "role:readonly"}));
    case.serve(&[]);
    let anonymous = Visitor::of(case.controller());
    assert!(anonymous.can("projects/get/default") && !anonymous.can("projects/update/default"));
    assert!(!anonymous.holding("bad").is_let_in());
    assert_eq!(anonymous.request("GET /clusters").header("cookie", "argocd.token=old").send().unwrap().status(), 200);
    let open = |accept| anonymous.request("GET /api/v1/stream/applications").header("accept", accept).send().unwrap();
    let (events, lines) = (open("text/event-stream"), open("*/*"));

    case.policy(json!({"policy.default": "role:readonly", "policy.csv": "\np, role:readonly, projects, get, deny"}));
    assert!(events.text().is_ok() && lines.text().is_err_and(|error| !error.is_timeout()));
    let (status, reply) = anonymous.call("GET /api/v1/projects", json!({}));
    assert!(status == 503 && reply.to_string().contains("argocd-rbac-cm: policy.csv, line 2: expected"), "{reply}");
    assert_eq!(case.controller().get("/healthz").unwrap().0, 200);
}

#[test]
fn a_browser_is_kept_from_other_sites_and_large_bodies_are_refused() {
    let case = Case::start("browsing");
    let (visitor, password) = (Visitor::of(case.controller()), case.first_password());
    let form = |site: &str, wanted: &str| {
        let request =
            visitor.request("POST /login").header("sec-fetch-site", site).header("x-forwarded-proto", "https");
        request.body(format!("username=admin&password={password}&return_url={wanted}")).send().unwrap()
    };
    assert_eq!(form("cross-site", "/").status(), 403);
    assert_eq!(header(&form("same-origin", "//elsewhere.test"), "location"), "/");
    let entered = form("same-origin", "/clusters");
    assert_eq!(header(&entered, "location"), "/clusters");
    assert!(header(&entered, "set-cookie").ends_with("; HttpOnly; SameSite=Lax; Secure; Path=/"));

    let browser = |line| visitor.request(line).header("cookie", cookies(&entered));
    let page = browser("GET /clusters").send().unwrap();
    assert!(page.status() == 200 && header(&page, "content-security-policy").starts_with("default-src 'none';"));
    let deletion =
        |origin: &str| browser("DELETE /api/v1/projects/none").header("origin", origin).send().unwrap().status();
    assert_eq!([deletion("https://elsewhere.test"), deletion(&visitor.url)], [403, 404]);
    assert_eq!(browser("POST /api/v1/session").body(vec![b' '; 17 << 10]).send().unwrap().status(), 413);

    case.project("large", json!({"description": "x".repeat(200), "sourceRepos": vec!["https://example.com/a"; 200]}));
    let plain = Client::builder().no_proxy().tls_certs_only([]).no_gzip().build().unwrap();
    let encoding = |path: &str| {
        let request = plain.get(format!("{}/api/v1/{path}", visitor.url)).header("cookie", cookies(&entered));
        header(&request.header("accept-encoding", "br, gzip").send().unwrap(), "content-encoding").to_owned()
    };
    wait_until("a large reply to be compressed", || encoding("projects/large") == "gzip");
    assert_eq!([encoding("account"), encoding("stream/applications")], ["", ""]);
    assert_eq!(browser("GET /api/v1/projects/large").send().unwrap().json::<Value>().unwrap().name(), "large");

    assert!(header(&browser("POST /logout").send().unwrap(), "set-cookie").contains("Max-Age=0"));
    assert_eq!(
        header(&browser("GET /clusters?a=b").send().unwrap(), "location"),
        "/login?return_url=%2Fclusters%3Fa%3Db"
    );
}

#[test]
fn the_certificate_comes_from_the_hub_and_follows_renewals() {
    let (case, scratch) = (Case::prepare("certified"), Scratch::new().unwrap());
    let issue = |name: &str| {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        case.install(secret(name, json!({"tls.crt": made.cert.pem(), "tls.key": made.signing_key.serialize_pem()})));
        let root = reqwest::Certificate::from_pem(made.cert.pem().as_bytes()).unwrap();
        Client::builder().no_proxy().tls_certs_only([root]).build().unwrap()
    };
    let (first, port, mut command) =
        (issue("argocd-secret"), free_address().unwrap().port(), case.installation.command());
    // On loopback it would speak plain HTTP.
    command.args(["serve", "--namespace", case.control(), "--listen", &format!("0.0.0.0:{port}")]);
    let _process = Process::start(&command, &scratch.path().join("log")).unwrap();
    let trusts = |client: &Client| client.get(format!("https://127.0.0.1:{port}/healthz")).send().is_ok();
    wait_until("the first certificate", || trusts(&first));
    let second = issue("argocd-server-tls");
    wait_until("the second certificate", || trusts(&second));
}
