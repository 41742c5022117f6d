use super::provider::{CLIENT, Key, Provider, SECRET, encoded};
use super::*;

const OWN_URL: &str = "https://cd.example.com";

struct Rig {
    case: Case,
    provider: Provider,
    visitor: Visitor,
}

impl Rig {
    fn start(name: &'static str, changes: Value) -> Self {
        let (mut case, provider) = (Case::prepare(name), Provider::start());
        let config = json!({
            "name": "Example", "issuer": provider.url, "clientID": CLIENT, "clientSecret": "$sso:secret",
            "rootCA": provider.certificate,
        });
        case.settings(json!({"url": OWN_URL, "oidc.config": tiphys_yaml::to_string(&config.with(changes))}));
        case.install(secret("sso", json!({"secret": SECRET})).labelled("app.kubernetes.io/part-of", "argocd"));
        case.policy(json!({"policy.csv": "g, readers, role:readonly\ng, ops, role:admin"}));
        case.project("shop", json!({"roles": [{"name": "ci", "groups": ["readers"]}]}));
        case.serve(&[]);
        Self { visitor: Visitor::of(case.controller()), case, provider }
    }

    /// Goes to the provider. Gives the browser's cookies, and the path that the provider sends it back to.
    fn set_out(&self) -> (String, String) {
        let departure = self.visitor.request("GET /auth/login?return_url=/clusters").send().unwrap();
        let root = reqwest::Certificate::from_pem(self.provider.certificate.as_bytes()).unwrap();
        let browser = Client::builder().no_proxy().tls_certs_only([root]).redirect(Policy::none()).build().unwrap();
        let answer = browser.get(header(&departure, "location")).send().unwrap();
        (cookies(&departure), header(&answer, "location").strip_prefix(OWN_URL).unwrap().into())
    }

    fn come_back(&self, cookies: &str, path: &str) -> Response {
        self.visitor.request(&format!("GET {path}")).header("cookie", cookies).send().unwrap()
    }

    fn sign_on(&self, claims: Value) -> Response {
        self.provider.records.lock().claims = claims;
        let (cookies, path) = self.set_out();
        self.come_back(&cookies, &path)
    }

    fn user_info(&self, arrival: &Response) -> Value {
        self.come_back(&cookies(arrival), "/api/v1/session/userinfo").json().unwrap()
    }
}

#[test]
fn a_browser_logs_in_through_the_provider_and_out_again() {
    let mut rig = Rig::start(
        "sign-on",
        json!({"logoutURL": "https://id.example.com/out?to={{logoutRedirectURL}}&hint={{token}}"}),
    );
    let settings = rig.visitor.succeed("GET /api/v1/settings", json!({}));
    assert!(settings["oidcConfig"]["name"] == "Example" && !settings.to_string().contains(SECRET));

    // Another process finishes what this one began.
    let (pending, path) = rig.set_out();
    rig.case.serve(&[]);
    rig.visitor = Visitor::of(rig.case.controller());
    let arrival = rig.come_back(&pending, &path);
    assert_eq!(header(&arrival, "location"), "/clusters");
    let expected =
        json!({"loggedIn": true, "username": "eve@example.com", "iss": rig.provider.url, "groups": ["readers"]});
    assert_eq!(rig.user_info(&arrival), expected);
    assert_eq!(header(&rig.come_back(&pending, &path), "location"), "/login?error=provider", "a code works once");

    let ((mine, _), (_, theirs)) = (rig.set_out(), rig.set_out());
    assert_eq!(header(&rig.come_back(&mine, &theirs), "location"), "/login?error=stale");
    for claims in [json!({"nonce": "other"}), json!({"aud": "other"}), json!({"iss": "other"}), json!({"exp": 1})] {
        let refused = rig.sign_on(claims.clone());
        assert_eq!(
            (header(&refused, "location"), cookies(&refused).as_str()),
            ("/login?error=refused", ""),
            "{claims}"
        );
    }

    rig.provider.records.lock().key = Key::curve();
    let groups: Vec<_> = (0..200).map(|number| format!("a-rather-long-name-{number}")).collect();
    let large = rig.sign_on(json!({"groups": groups}));
    assert!(large.headers().get_all("set-cookie").iter().all(|line| line.len() < 4096));
    assert_eq!(rig.user_info(&large)["groups"], json!(groups));

    let left = rig.visitor.request("POST /logout").header("cookie", cookies(&arrival)).send().unwrap();
    assert!(header(&left, "refresh").starts_with(&format!("0; url=https://id.example.com/out?to={OWN_URL}&hint=ey")));
    assert_eq!((rig.user_info(&arrival), &rig.user_info(&large)["loggedIn"]), (json!({}), &json!(true)));
}

#[test]
fn id_tokens_are_bearer_tokens_and_groups_may_come_from_user_info() {
    let rig = Rig::start("id-tokens", json!({"allowedAudiences": [CLIENT, "cli"], "enableUserInfoGroups": true}));
    let holder = |changes| rig.visitor.holding(&rig.provider.id_token(changes));
    let reader = holder(json!({"aud": ["other", "cli"]}));
    assert!(reader.can("projects/get/default") && !reader.can("projects/update/shop"));
    assert!(reader.obtain("POST /api/v1/projects/shop/roles/ci/token", json!({})).is_let_in(), "a member of the role");
    assert!(holder(json!({"groups": "ops"})).can("projects/update/default"));
    let unfit =
        [("aud", json!("other")), ("aud", json!(null)), ("exp", json!(1)), ("exp", json!(null)), ("iss", json!("a"))];
    for (claim, value) in unfit {
        assert!(!holder(json!({claim: value})).is_let_in(), "{claim}: {value}");
    }
    let claims = rig.provider.records.lock().standard_claims();
    let unsigned = format!("{}.{}.", encoded(r#"{"alg":"none"}"#), encoded(claims.to_string()));
    assert!(![Key::curve().sign(&claims), unsigned].iter().any(|token| rig.visitor.holding(token).is_let_in()));

    rig.provider.records.lock().key = Key::curve();
    wait_until("the new key to be fetched", || holder(json!({})).is_let_in());
    assert!(!reader.is_let_in(), "its key is withdrawn");

    rig.provider.records.lock().user_info = json!({"sub": "u-1", "groups": ["ops"]});
    assert_eq!(rig.user_info(&rig.sign_on(json!({})))["groups"], json!(["ops"]));
    assert_eq!(header(&rig.sign_on(json!({"sub": "u-2"})), "location"), "/login?error=refused");
}

#[test]
fn a_page_goes_through_the_provider_again_once_the_id_token_has_expired() {
    let rig = Rig::start("lapsing", json!({}));
    let mut session = String::new();
    wait_until("a short session", || {
        session = cookies(&rig.sign_on(json!({"exp": jiff::Timestamp::now().as_second() + 2})));
        session.contains("argocd.token=ey")
    });
    let next = || header(&rig.come_back(&session, "/clusters"), "location").to_owned();
    wait_until("it to lapse", || next() == "/auth/login?return_url=%2Fclusters");
}

#[test]
fn a_provider_whose_certificate_is_not_trusted_is_not_believed() {
    let other = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let rig = Rig::start("untrusted", json!({"rootCA": other.cert.pem()}));
    assert_eq!(header(&rig.come_back("", "/auth/login"), "location"), "/login?error=provider");
    assert_eq!(rig.visitor.holding(&rig.provider.id_token(json!({}))).status("GET /api/v1/projects"), 503);
    assert!(rig.case.controller().process.log().contains("certificate"));
}
