//! The web UI, in headless Chromium.

use serde_json::{Value, json};
use tiphys_testbed::browser::{Browser, Scripts, key};
use tiphys_testbed::{OUTCOME, Pods};

use crate::case::{Case, wait_until};
use crate::objects::*;

const SET: &str = "argoproj.io/v1alpha1/ApplicationSet";
const MARKUP: &str = r#"<img src=x onerror="window.ran=1"><script>window.ran=1</script>"#;
const LIVE: &str = "document.querySelector('#connection')?.textContent == 'Live'";

struct Visit<'a> {
    case: &'a Case,
    browser: Browser,
}

impl std::ops::Deref for Visit<'_> {
    type Target = Browser;

    fn deref(&self) -> &Browser {
        &self.browser
    }
}

impl<'a> Visit<'a> {
    /// `None` where no browser is installed.
    fn start(case: &'a Case, scripts: Scripts) -> Option<Self> {
        Some(Self { case, browser: Browser::start(scripts).unwrap()? })
    }

    fn go(&self, path: &str) {
        self.open(&format!("{}{path}", self.case.controller().url)).unwrap();
    }

    fn go_to_application(&self, folder: &str, query: &str) {
        self.go(&format!("/applications/{}{query}", self.case.name_of(folder)));
    }

    /// From the login form.
    fn sign_in(&self) {
        let password = self.case.installation.admin_password(self.case.api).unwrap();
        self.click("[name=username]").unwrap();
        self.press(format!("admin{}{password}{}", key::TAB, key::ENTER)).unwrap();
        self.sees(".viewer", "admin");
    }

    fn sees(&self, selector: &str, words: &str) {
        self.await_text(selector, words).unwrap();
    }

    fn clicks(&self, selector: &str) {
        self.click(selector).unwrap();
    }

    fn all(&self, selector: &str) -> Vec<String> {
        self.texts(selector).unwrap()
    }

    fn holds(&self, expression: &str) {
        self.await_that(expression).unwrap();
    }

    fn assert_quiet(&self) {
        assert_eq!(self.complaints().unwrap(), [""; 0]);
    }
}

fn manual() -> Value {
    json!({"syncPolicy": null})
}

#[test]
fn a_person_signs_in_filters_syncs_and_rolls_back() {
    let case = Case::start("browse");
    let Some(visit) = Visit::start(&case, Scripts::On) else { return };
    case.deliver("blog", &[config_map("blog")]);
    case.push("shop", &[setting("shop", "first"), config_map("spare")]);
    case.declare("shop", manual());
    case.await_status("shop", "OutOfSync");

    visit.go("/applications?state=drifted");
    visit.clicks("[name=username]");
    visit.press(format!("admin{}wrong{}", key::TAB, key::ENTER)).unwrap();
    visit.sees("[role=alert]", "");
    assert!(visit.complaints().unwrap().iter().all(|complaint| complaint.contains("401")));
    visit.go("/applications?state=drifted");
    visit.sign_in();
    assert_eq!(visit.all(".grid .name"), ["browse-shop"]);
    visit.sees("#attention", "ConfigMap shop and 1 more differ");

    visit.go("/");
    visit.press(format!("/{}{}", key::DOWN, key::DOWN)).unwrap();
    visit.holds("document.activeElement.title.startsWith('browse-shop')");
    visit.press("/blo").unwrap();
    visit.holds("location.search == '?search=blo' && document.querySelectorAll('.cell').length == 1");

    // The page follows the cluster, and leaves the typing alone.
    case.deliver("blog2", &[config_map("blog2")]);
    visit.holds("document.querySelectorAll('.cell.good').length == 2");
    visit.holds("document.activeElement.id == 'search' && document.activeElement.value == 'blo'");

    visit.go_to_application("shop", "");
    visit.clicks("#plan");
    visit.sees(".totals", "2 to create");
    // What runs is what was shown, whatever has been pushed since.
    case.push("shop", &[setting("shop", "second")]);
    case.await_status("shop", "OutOfSync");
    visit.clicks("#sync");
    visit.sees("#phase", "Succeeded");
    assert_eq!(case.value("shop"), "first");

    visit.clicks("#plan");
    visit.sees(".diff ins", "value: second");
    visit.sees(".notice", "1 object no longer in the source will be kept");
    visit.clicks("#prune");
    visit.sees(".notice.failing", "ConfigMap browse/spare");
    visit.sees("#sync", "Sync and delete 1 object");
    visit.clicks("#sync");
    visit.sees(".timeline", "Deleted");
    visit.sees("#phase", "Succeeded");
    assert_eq!((case.value("shop"), case.live(CONFIG_MAP, "spare")), (json!("second"), None));

    visit.clicks(".tabs [href$=history]");
    visit.sees("#h0", "Change");
    visit.clicks("#h0 .button");
    visit.sees(".diff ins", "value: first");
    visit.clicks("#sync");
    visit.sees("#phase", "Succeeded");
    assert_eq!(case.value("shop"), "first");
    visit.sees(".facts", "by admin");

    // A section that was closed stays closed when its content changes.
    visit.clicks(".tabs [href$=diff]");
    visit.clicks(".step[open] summary .verb");
    case.push("shop", &[setting("shop", "third")]);
    visit.sees(".step:not([open]) ins", "value: third");

    visit.clicks("#theme");
    visit.go("/clusters");
    visit.sees(".list", "in-cluster");
    visit.holds("getComputedStyle(document.documentElement).colorScheme == 'dark'");
    visit.assert_quiet();
    visit.clicks(".viewer button");
    visit.sees("button", "Sign in");
}

#[test]
fn a_waiting_sync_says_why_and_the_graph_leads_to_logs() {
    let case = Case::start("graph");
    let Some(visit) = Visit::start(&case, Scripts::On) else { return };
    let _pods = Pods::start(case.api, case.name).unwrap();
    let later = config_map("later").annotated("argocd.argoproj.io/sync-wave", "1");
    case.push("web", &[workload("Deployment", "web").annotated(OUTCOME, "hold"), later.clone()]);
    case.declare("web", manual());
    case.await_status("web", "OutOfSync");
    visit.go(&format!("/applications/{}/graph-web?show=plan", case.control()));
    visit.sign_in();

    // An object that appears after the plan was shown makes it another plan.
    case.api.apply(&later.within(case.name)).unwrap();
    case.await_application("web", "the object to be seen", |it| {
        items(&it["status"]["resources"]).iter().any(|it| it["name"] == "later" && it["health"].is_null())
    });
    visit.clicks("#sync");
    visit.sees("[role=alert]", "Nothing was synced");
    assert!(visit.complaints().unwrap().iter().all(|complaint| complaint.contains("409")));
    assert!(case.find_application("web").unwrap()["status"]["operationState"].is_null());

    visit.clicks("#sync");
    visit.sees(".notice.busy", "waiting for healthy state of Deployment graph/web");
    visit.sees(".timeline .paused", "waits for wave 0");
    visit.clicks("#terminate");
    visit.sees("#phase", "Failed");

    visit.clicks(".tabs a");
    visit.sees(".graph > li > ul > li > ul > li > ul .node.busy", "Pod");
    case.api.patch("apps/v1/Deployment", case.name, "web", &json!({}).annotated(OUTCOME, "fail")).unwrap();
    visit.sees(".node.failing[title^=Pod]", "restarts: 5");
    visit.clicks(".node[title^=Pod]");
    visit.sees("#events", "BackOff");
    visit.sees("#manifest", "kind: Pod");
    visit.clicks(".actions [href*=logs]");
    visit.sees("#log", "/main line 42");
    let log = visit.all("#log span");
    assert!(log.iter().enumerate().all(|(at, line)| line.ends_with(&format!("line {}", at + 1))), "{log:?}");
    assert!(log[2].contains("<b>") && visit.all("#log b").is_empty());
    visit.assert_quiet();

    // An open page does not outlive its login.
    visit.evaluate("fetch('/logout', {method: 'POST'}).then(() => true)").unwrap();
    visit.sees("button", "Sign in");
}

#[test]
fn markup_stays_text_and_held_deletions_are_approved() {
    let case = Case::start("markup");
    let Some(visit) = Visit::start(&case, Scripts::On) else { return };
    case.register_edge(json!({"bearerToken": crate::case::edge().token}), json!({"name": MARKUP}));
    let info = json!([{"name": MARKUP, "value": "javascript:window.ran=1"}]);
    let role = object("rbac.authorization.k8s.io/v1/Role", "<img src=x onerror=window.ran=1>");
    case.push("odd", &[setting("odd", MARKUP), role]);
    case.declare("odd", json!({"destination": {"server": null, "name": MARKUP}, "info": info, "syncPolicy": null}));
    case.await_status("odd", "OutOfSync");

    visit.go("/");
    visit.sign_in();
    visit.holds(LIVE);
    // This one arrives by a live update.
    case.declare("lost", json!({"source": {"path": MARKUP}}));
    visit.sees("#attention .reason", MARKUP);
    let search = "/applications?set=%3Cimg%20src=x%3E&search=%22%3E%3Cimg%20src=x%3E";
    let odd = ["", "?show=diff", "?show=plan", "?show=details"].map(|query| format!("/applications/markup-odd{query}"));
    let others = ["/applications/markup-lost", "/applications?view=list", "/clusters", search];
    for path in others.into_iter().chain(odd.iter().map(String::as_str)) {
        visit.holds("!window.ran && !document.querySelector('main :is(img, script, [href^=javascript])')");
        visit.go(path);
        visit.sees("main", "<img src=x");
    }
    visit.holds("!window.ran && !document.querySelector('main :is(img, script, [href^=javascript])')");

    case.push("tenant", &[]);
    let template = case.application("tenant", manual());
    let set = |elements: Value| {
        let template = json!({"metadata": {"name": "markup-{{name}}"}, "spec": template["spec"]});
        object(SET, "tenants")
            .with(json!({"spec": {"generators": [{"list": {"elements": elements}}], "template": template}}))
    };
    case.install(set(json!([{"name": "acme", "note": MARKUP}, {"name": "globex"}])));
    visit.go("/applicationsets");
    visit.clicks(".list [href$=tenants]");
    visit.sees(".dimension", MARKUP);
    visit.sees("h2", "2 Applications");
    case.install(set(json!([])));
    visit.sees(".notice.held", "markup-globex");
    assert!(case.find_application("acme").is_some());
    visit.clicks("form:not([inert]) > #approve");
    case.await_gone("acme");
    case.await_gone("globex");
    visit.holds("!document.querySelector('.notice.held') && !window.ran");
    visit.assert_quiet();
}

#[test]
fn forms_work_without_scripts_and_offer_only_what_is_allowed() {
    let mut case = Case::prepare("plain");
    case.settings(json!({"users.anonymous.enabled": "true"}));
    let policy =
        json!({"policy.default": "role:guest", "policy.csv": "p, role:guest, applications, get, */plain-open, allow"});
    case.install(object(CONFIG_MAP, "argocd-rbac-cm").with(json!({"data": policy})));
    case.serve(&[]);
    let Some(visit) = Visit::start(&case, Scripts::Off) else { return };
    let guarded = config_map("guarded").annotated(SYNC_OPTIONS, "Prune=confirm");
    case.deliver("closed", &[config_map("closed"), guarded]);
    case.push("open", &[config_map("open")]);
    case.declare("open", manual());
    case.await_status("open", "OutOfSync");

    visit.go("/");
    assert_eq!(visit.all(".grid .name"), ["plain-open"]);
    for query in ["", "?show=plan", "?show=diff&wait=true"] {
        visit.go_to_application("open", query);
        visit.sees("main", "ConfigMap");
        assert_eq!(visit.all("#plan, #sync, [href*=only], [href$=logs]"), [""; 0], "{query}");
    }
    visit.go_to_application("closed", "");
    visit.sees("[role=alert]", "may not see");

    visit.go("/login");
    visit.sign_in();
    visit.clicks("#search");
    visit.press(format!("closed{}", key::ENTER)).unwrap();
    visit.holds("location.search.includes('search=closed') && document.querySelectorAll('.cell').length == 1");
    case.push("closed", &[config_map("closed")]);
    case.await_application("closed", "a wait", |it| {
        let is_doomed = |resource: &Value| resource["requiresPruning"] == true;
        it["status"]["operationState"]["phase"] == "Running" && items(&it["status"]["resources"]).iter().any(is_doomed)
    });
    visit.clicks(".cell");
    visit.sees(".notice.held", "plain/guarded");
    visit.clicks("#approve");
    wait_until("the approved prune", || case.config_maps() == ["closed"]);
}
