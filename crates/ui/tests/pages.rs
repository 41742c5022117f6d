//! Whole pages, from data.

#![allow(clippy::unwrap_used)]

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tiphys_model::{Application, ObjectKey, Stage};
use tiphys_ui::application::plan::{Choice, Plan, Step, Verb, review};
use tiphys_ui::application::tree::{Node, graph};
use tiphys_ui::application::{Rights, View, progress};
use tiphys_ui::live::Shown;
use tiphys_ui::{Member, Page, Query, assets, fleet, login};

fn application(name: &str, cluster: &str, status: Value) -> Application {
    let source = json!({"repoURL": "https://git.test/fleet", "path": name});
    let spec = json!({"project": "default", "source": source, "destination": {"name": cluster, "namespace": "shop"}});
    let metadata = json!({"name": name, "namespace": "argocd", "labels": {"site": cluster}});
    serde_json::from_value(json!({"metadata": metadata, "spec": spec, "status": status})).unwrap()
}

fn status(sync: &str, health: &str) -> Value {
    json!({"sync": {"status": sync}, "health": {"status": health}})
}

fn member(app: &Application) -> Member<'_> {
    Member { app, cluster: &app.spec.destination.name, set: None }
}

fn view(app: &Application) -> View<'_> {
    View { member: member(app), rights: Rights { sync: true, approve: true, logs: true } }
}

fn fleet_page(apps: &[Application], query: &str) -> Page {
    fleet::page(&apps.iter().map(member).collect::<Vec<_>>(), &[], &Query::parse(query))
}

fn between<'a>(html: &'a str, start: &str, end: char) -> Vec<&'a str> {
    html.split(start).skip(1).map(|rest| rest.split(end).next().unwrap()).collect()
}

/// The Applications that have a cell.
fn cells(page: &Page) -> Vec<String> {
    let links = between(page.content(), "<a class=\"cell ", '>');
    links.iter().map(|link| between(link, "/applications/argocd/", '"')[0].to_owned()).collect()
}

fn many(services: usize, clusters: usize) -> Vec<Application> {
    let one = |number: usize| {
        let cluster = format!("production-europe-west-{:03}", number % clusters);
        let name = format!("customer-facing-service-{:05}-{cluster}", number / clusters);
        application(&name, &cluster, status("Synced", if number % 97 == 50 { "Degraded" } else { "Healthy" }))
    };
    (0..services * clusters).map(one).collect()
}

#[test]
fn filters_choose_cells_and_trouble_comes_first() {
    let apps = [
        application("blog-lab", "lab", status("OutOfSync", "Healthy")),
        application("shop-lab", "lab", status("Synced", "Healthy")),
        application("shop-paris", "paris", status("Synced", "Degraded")),
    ];
    for (query, expected) in [
        ("", &["shop-lab", "shop-paris", "blog-lab"][..]),
        ("search=LAB+blo", &["blog-lab"]),
        ("search=site%3Dparis", &["shop-paris"]),
        ("search=site%3Dpar", &[]),
        ("labels=site%3Dlab&sync=Synced", &["shop-lab"]),
        ("health=Degraded,Missing", &["shop-paris"]),
        ("state=drifted&page=7&columns=-1", &["blog-lab"]),
        ("cluster=paris&proj=other", &[]),
    ] {
        assert_eq!(cells(&fleet_page(&apps, query)), expected, "{query}");
    }
}

#[test]
fn a_page_stays_small_whatever_the_fleets_shape() {
    let assets: usize = assets::ALL.iter().map(|asset| asset.text.len()).sum();
    for (services, clusters) in [(20, 500), (100, 100), (10_000, 1)] {
        let page = fleet_page(&many(services, clusters), "");
        assert!(page.document(Some("admin"), true).len() + assets < 500_000, "{services} by {clusters}");
        let ids = between(page.content(), " id=\"", '"');
        assert_eq!(ids.iter().collect::<BTreeSet<_>>().len(), ids.len());
    }
}

#[test]
fn paging_reaches_each_application_once() {
    let apps = many(45, 35);
    let pages = ["", "columns=2", "page=2", "page=2&columns=2"];
    let mut seen: Vec<_> = pages.iter().flat_map(|query| cells(&fleet_page(&apps, query))).collect();
    seen.sort();
    assert_eq!(seen, apps.iter().map(|app| app.metadata.name.as_str()).collect::<Vec<_>>());
}

#[test]
fn a_row_with_no_cell_in_sight_leads_to_one() {
    let mut apps = many(1, 40);
    apps.push(application("lone", "zurich", status("Synced", "Healthy")));
    let first = fleet_page(&apps, "");
    assert_eq!(between(first.content(), "<td colspan=\"32\"><a href=\"?", '"'), ["columns=2"]);
    assert!(cells(&fleet_page(&apps, "columns=2")).contains(&"lone".to_owned()));
}

#[test]
fn one_change_sends_its_row_and_the_totals() {
    let (mut apps, mut shown) = (many(30, 20), Shown::default());
    shown.advance(fleet_page(&apps, "").content());
    apps[0].status.health.status = Some(tiphys_model::HealthStatus::Progressing);
    let page = fleet_page(&apps, "");
    let tags: Vec<_> = shown.advance(page.content()).iter().map(|part| between(part, "<", ' ')[0]).collect();
    assert_eq!(tags, ["nav", "tr"]);
}

fn step(name: &str, stage: Stage, wave: i64, verb: Verb) -> Step {
    let (key, is_hook) = (ObjectKey::new("batch", "Job", "shop", name), stage != Stage::Sync);
    let (reason, origin) = (String::new(), String::new());
    Step { key, stage, wave, is_hook, verb, reason, origin, live: Value::Null, desired: Value::Null }
}

#[test]
fn a_seal_stands_for_one_plan() {
    let (app, mut moved) = (application("a", "lab", json!({})), application("a", "lab", json!({})));
    moved.spec.destination.namespace = "other".into();
    let seal = |app, query: &str, revision: &str, verb| {
        let plan =
            Plan { revisions: vec![revision.into()], steps: vec![step("a", Stage::Sync, 0, verb)], ..Plan::default() };
        plan.seal(&view(app), &Choice::new(&Query::parse(query)).unwrap())
    };
    let seals = [
        seal(&app, "", "1", Verb::Update),
        seal(&app, "", "2", Verb::Update),
        seal(&app, "", "1", Verb::Recreate),
        seal(&app, "prune=true", "1", Verb::Update),
        seal(&moved, "", "1", Verb::Update),
    ];
    assert_eq!(seals.iter().collect::<BTreeSet<_>>().len(), seals.len());
    assert_eq!(seals[0], seal(&app, "", "1", Verb::Update));
    assert!(["only=Job", "rollback=x"].iter().all(|query| Choice::new(&Query::parse(query)).is_none()));
}

#[test]
fn a_refused_plan_has_no_button() {
    let app = application("a", "lab", json!({}));
    let offers = |(verb, is_outside_windows)| {
        let plan = Plan { is_outside_windows, steps: vec![step("a", Stage::Sync, 0, verb)], ..Plan::default() };
        review(&view(&app), &plan, &Choice::new(&Query::default()).unwrap(), false).0.contains("<button")
    };
    assert_eq!([(Verb::Update, false), (Verb::Refuse, false), (Verb::Update, true)].map(offers), [true, false, false]);
}

#[test]
fn a_hook_named_at_each_run_is_listed_once() {
    let hook = json!({
        "group": "batch", "kind": "Job", "namespace": "shop", "name": "migrate-abc1234-presync-100",
        "hookType": "PreSync", "syncPhase": "PreSync", "hookPhase": "Running",
    });
    let state = json!({"phase": "Running", "startedAt": "2026-01-01T00:00:00Z", "syncResult": {"resources": [hook]}});
    let app = application("a", "lab", json!({"operationState": state}));
    let planned = [
        step("migrate-abc1234-presync-105", Stage::PreSync, 0, Verb::Create),
        step("web", Stage::Sync, 2, Verb::Create),
    ];
    let html = progress::progress(&view(&app), &planned).0;
    assert_eq!(between(&html, "<b>", '<'), ["migrate-abc1234-presync-100", "web"]);
    assert!(html.contains("Wave 2<small>waits for presync hooks"), "{html}");
}

#[test]
fn a_graph_is_bounded_and_keeps_what_fails() {
    let app = application("a", "lab", json!({"resources": [{"kind": "Thing", "namespace": "shop", "name": "0"}]}));
    let key = |number: usize| ObjectKey::new("", "Thing", "shop", &number.to_string());
    let node = |number, parent| {
        let health = (number == 4999).then(|| tiphys_model::Health::new(tiphys_model::HealthStatus::Degraded, "crash"));
        let (info, images, containers) = Default::default();
        Node { key: key(number), parents: vec![key(parent)], health, info, images, created: None, containers }
    };
    // The first two own each other.
    let nodes: Vec<_> = [node(0, 1), node(1, 0)].into_iter().chain((2..5000).map(|number| node(number, 1))).collect();
    let html = graph(&view(&app), &nodes, &[], &Query::default()).0;
    assert_eq!(between(&html, "<b>", '<')[..4], ["a", "0", "1", "4999"]);
    assert!(html.contains("4,968 more"), "{html}");
}

#[test]
fn the_login_page_offers_the_ways_that_are_on() {
    let offers = |provider, takes_passwords| {
        let html = login::page(&login::Login { provider, takes_passwords, ..Default::default() });
        ["Sign in with Acme &lt;SSO&gt;", "type=\"password\"", "No way to sign in"].map(|text| html.contains(text))
    };
    assert_eq!(offers(Some(("Acme <SSO>", "/auth/login")), true), [true, true, false]);
    assert_eq!(offers(Some(("Acme <SSO>", "/auth/login")), false), [true, false, false]);
    assert_eq!(offers(None, false), [false, false, true]);
}

#[test]
fn an_application_stands_by_the_first_state_that_applies() {
    let sync = |phase: &str, revision: &str| {
        let (operation, result) = (json!({"sync": {"prune": true}}), json!({"revision": revision}));
        json!({"phase": phase, "startedAt": "2026-01-01T00:00:00Z", "operation": operation, "syncResult": result})
    };
    let guarded = json!([{"kind": "Secret", "requiresPruning": true, "requiresDeletionConfirmation": true}]);
    for (more, expected) in [
        (json!({}), "Healthy"),
        (json!({"conditions": [{"type": "RenderWarning"}]}), "Healthy"),
        (json!({"conditions": [{"type": "SyncError"}], "operationState": sync("Running", "b")}), "Error"),
        (json!({"operationState": sync("Running", "b")}), "Syncing"),
        (json!({"operationState": sync("Running", "b"), "resources": guarded}), "Needs approval"),
        (json!({"operationState": sync("Failed", "b")}), "Sync failed"),
        (json!({"operationState": sync("Failed", "a")}), "Healthy"),
    ] {
        let mut status = more.clone();
        (status["sync"], status["health"]) =
            (json!({"status": "Synced", "revision": "b"}), json!({"status": "Healthy"}));
        let page = fleet_page(&[application("a", "lab", status)], "");
        assert_eq!(between(page.content(), "title=\"a: ", ','), [expected], "{more}");
    }
}
