//! ApplicationSets.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use serde_json::{Value, json};
use tiphys_testbed::{Testbed, eventually};

use crate::case::{Case, IN_CLUSTER, define_kinds, edge, names_in, wait_until};
use crate::objects::*;

const SET: &str = "argoproj.io/v1alpha1/ApplicationSet";
const REFRESH: &str = "argocd.argoproj.io/application-set-refresh";

fn listing(names: &[&str]) -> Value {
    json!({"list": {"elements": names.iter().map(|name| json!({"name": name})).collect::<Value>()}})
}

/// A case has one set, named after it. Each element's `name` is an Application's folder.
impl Case {
    fn declare_set(&self, generator: Value, changes: Value) {
        let app = self.application("{{ .name }}", json!({}));
        let template =
            json!({"metadata": {"name": app.name(), "labels": {"step": "{{ .name }}"}}, "spec": app["spec"]});
        let spec = json!({"goTemplate": true, "generators": [generator], "template": template}).with(changes);
        self.install(object(SET, self.name).with(json!({"spec": spec})));
    }

    fn patch_set(&self, patch: Value) {
        self.api.patch(SET, self.control(), self.name, &patch).unwrap();
    }

    fn await_set(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(what, || Ok(self.api.get(SET, self.control(), self.name)?.filter(&holds))).unwrap()
    }

    fn await_set_error(&self, words: &str) {
        self.await_set(words, |set| condition(set, "ErrorOccurred").is_some_and(|message| message.contains(words)));
    }

    /// Returns once the set has been through a whole pass.
    fn refresh_set(&self) {
        self.patch_set(json!({}).annotated(REFRESH, "true"));
        self.await_set("a refresh", |set| set.annotation(REFRESH).is_none());
    }

    fn children(&self) -> Vec<String> {
        names_in(self.api, APPLICATION, self.control()).iter().map(|name| name.replace(&self.name_of(""), "")).collect()
    }

    fn await_children(&self, wanted: &[&str]) {
        wait_until(&format!("the Applications {wanted:?}"), || self.children() == wanted);
    }
}

#[test]
fn the_example_delivers_each_tool_of_each_provider_to_each_cluster() {
    macro_rules! example {
        ($($file:literal),*) => { [$(($file, include_str!(concat!("../../../../examples/fleet/", $file)))),*] };
    }
    let case = Case::start("example-set");
    let [(_, set), files @ ..] = example!(
        "applications/observability.yaml",
        "observability/providers/blog.yaml",
        "observability/providers/shop.yaml",
        "observability/tools/grafana/grafana.yaml",
        "observability/tools/prometheus/prometheus.yaml"
    );
    files.iter().for_each(|(path, text)| case.repository.write(path, text).unwrap());
    case.publish();
    case.install(tiphys_yaml::parse(&set.replace("https://git.example.com/fleet.git", &case.repository.url)).unwrap());
    case.register_edge(json!({"bearerToken": edge().token}), json!({}));
    case.await_children(&["grafana-shop-edge", "prometheus-blog-edge", "prometheus-shop-edge"]);
    let tools = |namespace| names_in(&edge().api, "apps/v1/Deployment", namespace);
    wait_until("the shop's tools", || tools("observability-shop") == ["grafana", "prometheus"]);

    case.repository.write("observability/providers/blog.yaml", "{provider: blog, tools: [tool: grafana]}").unwrap();
    case.publish();
    wait_until("the blog's other tool", || tools("observability-blog") == ["grafana"]);
}

#[test]
fn an_unchanged_set_causes_no_write_even_after_a_restart() {
    let mut case = Case::start("quiet-set");
    case.push("a", &[config_map("a")]);
    let git = json!({"git": {"repoURL": case.repository.url, "directories": [{"path": "*"}], "values": {"name": "{{ .path.path }}"}}});
    let named = json!({"list": {"elements": [{"name": "{{ .values.name }}"}]}});
    let source = json!({"template": {"spec": {"source": {"directory": {"recurse": false}}}}});
    case.declare_set(json!({"matrix": {"generators": [git, named]}}), source);
    case.await_synced("a");
    case.await_set("its Application's state", |set| {
        set["status"]["resources"][0]["status"] == "Synced"
            && set["status"]["resources"][0]["health"]["status"] == "Healthy"
    });

    let writes = |case: &Case| {
        case.writes()
            .into_iter()
            .filter(|write| write.resource != "events")
            .map(|write| write.resource)
            .collect::<Vec<_>>()
    };
    let before = writes(&case).len();
    case.serve(&[]);
    case.controller().notify(&case.repository).unwrap();
    case.refresh_set();
    // That is the removal of the refresh annotation.
    wait_until("the audit log", || writes(&case).len() > before);
    assert_eq!(writes(&case)[before..], ["applicationsets"]);
}

#[test]
fn an_outage_and_a_renamed_fleet_delete_nothing_until_it_is_allowed() {
    let mut case = Case::start("guarded-set");
    let publish = |case: &Case, prefix: &str, count| {
        let names: Value = (0..count).map(|at| json!({"name": format!("{prefix}{at}")})).collect();
        case.repository.write("index.json", names.to_string()).unwrap();
        case.publish();
    };
    publish(&case, "old", 10);
    let manual = json!({"template": {"spec": {"syncPolicy": null, "source": {"path": "."}}}});
    case.declare_set(json!({"git": {"repoURL": case.repository.url, "files": [{"path": "index.json"}]}}), manual);
    wait_until("ten Applications", || case.children().len() == 10);
    publish(&case, "new", 11);
    case.await_set_error("would lose 10 Applications at once");
    wait_until("their successors", || case.children().len() == 21);

    case.repository.go_down();
    case.serve(&[]);
    case.await_set_error("spec.generators[0].git: cannot fetch");
    case.repository.come_back();
    case.refresh_set();
    case.await_set_error("tiphys.dev/allow-mass-delete");
    assert_eq!(case.deletions(), [""; 0]);
    case.patch_set(json!({}).annotated("tiphys.dev/allow-mass-delete", "true"));
    wait_until("the old ones to go", || case.children().len() == 11);
}

#[test]
fn mistakes_reach_the_status() {
    let mut case = Case::prepare("faulty-set");
    case.serve(&["--set-limit", "2"]);
    let server = |text| json!({"template": {"spec": {"destination": {"server": text}}}});
    for (generator, changes, words) in [
        (listing(&["a"]), server(".cluster.url"), "write '{{ .cluster.url }}'"),
        (
            listing(&["a"]),
            server("https://elsewhere.invalid"),
            "element 1 (a)): cluster \"https://elsewhere.invalid\" is not registered",
        ),
        (listing(&["a", "b", "c"]), server(IN_CLUSTER), "the limit of 2 Applications"),
        (json!({"pullRequest": {"bitbucket": {}}}), json!({}), "the provider bitbucket is not supported"),
        (
            listing(&["a"]),
            json!({"template": {"metadata": {"labels": {"step": "a b"}}}}),
            "cannot create Application faulty-set-a: ",
        ),
    ] {
        case.declare_set(generator, changes);
        case.await_set_error(words);
    }
    assert_eq!(case.children(), [""; 0]);
}

#[test]
fn a_commit_rolls_out_step_by_step_and_the_set_is_deleted_in_reverse() {
    let case = Case::start("rolling-set");
    let gate = |name| job(name).annotated(HOOK, "PostSync").with(json!({"spec": {"suspend": true}}));
    case.write("dev", &[setting("dev", "old")]);
    case.push("prod", &[setting("prod", "old")]);
    let steps =
        ["dev", "prod"].map(|name| json!({"matchExpressions": [{"key": "step", "operator": "In", "values": [name]}]}));
    let strategy = json!({"type": "RollingSync", "rollingSync": {"steps": steps}, "deletionOrder": "Reverse"});
    case.declare_set(listing(&["dev", "prod"]), json!({"strategy": strategy}));
    let await_steps = |wanted: [&str; 2]| {
        let head = case.repository.head().unwrap();
        case.await_set(&wanted.join(", "), |set| {
            let statuses = items(&set["status"]["applicationStatus"]);
            statuses.iter().map(|it| &it["status"]).eq(&wanted)
                && statuses.iter().all(|it| it["targetRevisions"][0] == head)
        })
    };
    await_steps(["Healthy", "Healthy"]);

    case.write("dev", &[setting("dev", "new"), gate("check")]);
    case.push("prod", &[setting("prod", "new")]);
    await_steps(["Progressing", "Waiting"]);
    wait_until("the hook", || case.live(JOB, "check").is_some());
    case.refresh_set();
    assert_eq!([case.value("dev"), case.value("prod")], ["new", "old"]);
    case.api.patch(JOB, case.name, "check", &json!({"spec": {"suspend": false}})).unwrap();
    await_steps(["Healthy", "Healthy"]);
    assert_eq!(case.value("prod"), "new");

    case.api.delete(SET, case.control(), case.name).unwrap();
    wait_until("the set to go", || names_in(case.api, SET, case.control()).is_empty());
    let deleted: Vec<_> = case.deletions().into_iter().filter(|name| name != "check").collect();
    assert_eq!(deleted, ["rolling-set-prod", "prod", "rolling-set-dev", "dev"]);
}

#[test]
fn a_rollout_takes_its_steps_across_replicas() {
    let case = Case::prepare("far-set");
    let (leader, _other) = (case.replica("a", "3600"), case.replica("b", "3600"));
    case.register_edge(json!({"bearerToken": edge().token}), json!({}));
    case.write("in-cluster", &[setting("first", "old")]);
    case.push("edge", &[setting("second", "old")]);
    let names = ["in-cluster", "edge"];
    let steps = names.map(|name| json!({"matchExpressions": [{"key": "step", "operator": "In", "values": [name]}]}));
    case.declare_set(
        listing(&names),
        json!({
            "strategy": {"type": "RollingSync", "rollingSync": {"steps": steps}},
            "template": {"spec": {"destination": {"server": null, "name": "{{ .name }}"}}},
        }),
    );
    let await_steps = |wanted: [&str; 2]| {
        case.await_set(&wanted.join(", "), |set| {
            let mut statuses = items(&set["status"]["applicationStatus"]).to_vec();
            statuses.sort_by_key(|it| it["step"].to_string());
            statuses.iter().map(|it| &it["status"]).eq(&wanted)
        })
    };
    let second = || edge().api.get(CONFIG_MAP, case.name, "second").unwrap().unwrap()["data"]["value"].take();
    await_steps(["Healthy", "Healthy"]);
    case.await_holders("cluster", &["a", "b"]);

    let gate = job("check").annotated(HOOK, "PostSync").with(json!({"spec": {"suspend": true}}));
    case.write("in-cluster", &[setting("first", "new"), gate]);
    case.push("edge", &[setting("second", "new")]);
    leader.notify(&case.repository).unwrap();
    await_steps(["Progressing", "Waiting"]);
    wait_until("the hook", || case.live(JOB, "check").is_some());
    assert_eq!([case.value("first"), second()], ["new", "old"]);
    case.api.patch(JOB, case.name, "check", &json!({"spec": {"suspend": false}})).unwrap();
    await_steps(["Healthy", "Healthy"]);
    assert_eq!(second(), "new");
}

#[test]
fn a_folder_can_be_split_whichever_replica_leads() {
    let case = Case::prepare("split-set");
    let (leader, _other) = (case.replica("a", "3600"), case.replica("b", "3600"));
    let on_edge = case.register_edge(json!({"bearerToken": edge().token}), json!({}));
    let folders = json!({"repoURL": case.repository.url, "revision": "main", "directories": [{"path": "*"}]});
    let app = |place: &str, changes| {
        let mut app = case.application(&format!("{place}-{{{{ .path.basename }}}}"), changes);
        app["spec"]["source"]["path"] = "{{ .path.path }}".into();
        let template = json!({"metadata": {"name": app.name()}, "spec": app["spec"]});
        let spec = json!({"goTemplate": true, "generators": [{"git": folders}], "template": template});
        case.install(object(SET, place).with(json!({"spec": spec})));
    };
    case.push("whole", &[config_map("stays"), config_map("moves")]);
    app("hub", json!({}));
    app("edge", on_edge);
    case.await_holders("cluster", &["a", "b"]);
    let uids = |folder: &str| {
        [("hub", case.api), ("edge", &edge().api)].map(|(place, api)| {
            ["whole", folder].iter().for_each(|folder| _ = case.await_synced(&format!("{place}-{folder}")));
            api.get(CONFIG_MAP, case.name, "moves").unwrap().unwrap()["metadata"]["uid"].take()
        })
    };
    let before = uids("whole");
    case.write("whole", &[config_map("stays")]);
    case.push("part", &[config_map("moves")]);
    leader.notify(&case.repository).unwrap();
    assert_eq!(uids("part"), before);
}

#[test]
fn a_generated_application_keeps_its_objects_until_git_can_say_who_wants_them() {
    let case = Case::start("heir-set");
    case.write("heir", &[config_map("own")]);
    case.push("parting", &[config_map("moves"), config_map("goes")]);
    case.declare_set(listing(&["heir", "parting"]), json!({}));
    ["heir", "parting"].iter().for_each(|folder| _ = case.await_synced(folder));
    let uid = || case.live(CONFIG_MAP, "moves").unwrap()["metadata"]["uid"].take();
    let before = uid();

    case.write("heir", &[config_map("own"), config_map("moves")]);
    case.repository.commit("Move, and tell nobody").unwrap();
    case.repository.go_down();
    case.declare_set(listing(&["heir"]), json!({}));
    case.await_complaint("parting", "waiting to learn which objects other Applications want");
    assert_eq!(case.config_maps(), ["goes", "moves", "own"]);
    case.repository.come_back();
    case.await_gone("parting");
    case.await_synced("heir");
    assert_eq!((case.config_maps(), uid()), (vec!["moves".to_owned(), "own".to_owned()], before));
}

#[test]
fn a_set_that_may_not_delete_lets_its_applications_go_free() {
    let case = Case::start("parting-set");
    case.push("a", &[config_map("a")]);
    case.declare_set(listing(&["a"]), json!({"syncPolicy": {"applicationsSync": "create-update"}}));
    case.patch_set(json!({"metadata": {"finalizers": [CASCADE]}}));
    case.await_synced("a");
    case.api.delete(SET, case.control(), case.name).unwrap();
    wait_until("the set to go", || names_in(case.api, SET, case.control()).is_empty());
    let metadata = &case.find_application("a").unwrap()["metadata"];
    assert_eq!((&metadata["ownerReferences"], &metadata["deletionTimestamp"]), (&Value::Null, &Value::Null));
}

#[test]
fn the_definition_of_sets_may_come_and_go_and_takes_no_workload_with_it() {
    static OWN: LazyLock<Testbed> = LazyLock::new(|| Testbed::start(&["hub"]).unwrap());
    define_kinds(&OWN[0]);
    let mut case = Case::prepare_on(&OWN[0], "undefined-set");
    let undefine = |case: &Case| {
        let name = "applicationsets.argoproj.io";
        case.api.delete(DEFINITION, "", name).unwrap();
        wait_until("the definition to go", || case.api.get(DEFINITION, "", name).unwrap().is_none());
    };
    undefine(&case);
    case.serve(&[]);
    case.push("a", &[config_map("workload")]);
    define_kinds(case.hub);
    case.declare_set(listing(&["a"]), json!({}));
    case.await_synced("a");

    undefine(&case);
    // As the garbage collector does, once it has noticed the kind.
    drop(case.api.delete(APPLICATION, case.control(), &case.name_of("a")));
    case.await_gone("a");
    assert_eq!(case.config_maps(), ["workload"]);
}

#[test]
fn a_decision_resource_picks_the_clusters() {
    let case = Case::start("decided-set");
    case.api.define(&definition("placement.example.com")).unwrap();
    let settings = json!({"apiVersion": "placement.example.com/v1", "kind": "widgets", "matchKey": "cluster"});
    case.install(object(CONFIG_MAP, "placement").with(json!({"data": settings})));
    let decide = |name| {
        case.install(
            object("placement.example.com/v1/Widget", "shop")
                .with(json!({"status": {"clusters": [{"cluster": name}]}})),
        )
    };
    decide("in-cluster");
    case.register_edge(json!({"bearerToken": edge().token}), json!({}));
    case.declare_set(
        json!({"clusterDecisionResource": {"configMapRef": "placement", "name": "shop", "requeueAfterSeconds": 1}}),
        json!({}),
    );
    case.await_children(&["in-cluster"]);
    decide("edge");
    case.await_children(&["edge"]);
}

#[test]
fn a_webhook_brings_a_preview_and_a_rate_limit_is_kept_to() {
    let (open, requests) = (Arc::new(Mutex::new(Some(vec![1]))), Arc::new(AtomicUsize::new(0)));
    let (listed, counted) = (open.clone(), requests.clone());
    let github = axum::Router::new().fallback(async move || {
        counted.fetch_add(1, Ordering::SeqCst);
        let pull = |number| json!({"number": number, "title": "t", "head": {"ref": format!("fix{number}"), "sha": "a"}, "base": {"ref": "main"}});
        let pulls = listed.lock().unwrap().clone().map(|numbers| axum::Json(numbers.into_iter().map(pull).collect::<Value>()));
        pulls.ok_or((axum::http::StatusCode::TOO_MANY_REQUESTS, [("retry-after", "600")]))
    });
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let api = format!("http://{}", listener.local_addr().unwrap());
    runtime.spawn(axum::serve(listener, github).into_future());

    let case = Case::start("preview-set");
    let template = json!({"metadata": {"name": "{{ .branch }}", "labels": null}, "spec": {"source": {"path": "."}}});
    case.declare_set(
        json!({"pullRequest": {"github": {"api": api, "owner": "acme", "repo": "shop"}}}),
        json!({"template": template}),
    );
    case.await_children(&["fix1"]);
    let announce = |numbers| {
        *open.lock().unwrap() = numbers;
        let body = json!({"action": "opened", "repository": {"full_name": "acme/shop"}}).to_string();
        assert_eq!(case.controller().post_webhook(&[("x-github-event", "pull_request")], &body).unwrap().0, 200);
    };
    announce(Some(vec![2]));
    case.await_children(&["fix2"]);
    announce(None);
    case.await_set_error("rate limit");
    announce(Some(Vec::new()));
    case.refresh_set();
    assert_eq!((requests.load(Ordering::SeqCst), case.children()), (3, vec!["fix2".into()]));
}
