//! `build`, `diff`, `sync` and `cluster list`, beside real clusters.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};
use tiphys_testbed::Testbed;

use crate::case::*;
use crate::objects::*;

/// Runs a command in the case's checkout, with `input` as its standard input.
fn run(case: &Case, words: &str, input: &str) -> Ran {
    let mut command = case.installation.command();
    command.args(words.split(' ')).args(["--namespace", case.control()]).current_dir(&case.repository.folder);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

fn succeed(case: &Case, words: &str) -> Ran {
    let ran = run(case, words, "");
    assert_eq!(ran.code, 0, "tiphys {words}: {ran:?}");
    ran
}

fn with_remote(case: Case) -> Case {
    case.repository.git(&["remote", "add", "origin", &case.repository.url]).unwrap();
    case
}

fn documents(text: &str) -> Vec<Value> {
    tiphys_yaml::parse_all(text).unwrap().into_iter().map(|it| it.value).filter(|it| !it.is_null()).collect()
}

/// Whether every field of `built` is in `live`, and every field that the controller owns is in `built`.
fn is_applied_form(built: &Value, live: &Value, owned: &Value) -> bool {
    let is_built = |field: &String| field.strip_prefix("f:").is_none_or(|name| built.get(name).is_some());
    match built {
        Value::Object(fields) => {
            owned.as_object().into_iter().flat_map(|owned| owned.keys()).all(is_built)
                && fields.iter().all(|(name, value)| is_applied_form(value, &live[name], &owned[format!("f:{name}")]))
        }
        Value::Array(all) => {
            all.len() == items(live).len()
                && all.iter().zip(items(live)).all(|(a, b)| is_applied_form(a, b, &Value::Null))
        }
        _ => built == live,
    }
}

#[test]
fn build_gives_the_objects_that_serve_applies_for_the_example_fleet() {
    let testbed: &'static Testbed = Box::leak(Box::new(Testbed::start(&["hub", "staging", "production"]).unwrap()));
    let _kubelets: Vec<_> = testbed.clusters().iter().map(|cluster| cluster.start_kubelet().unwrap()).collect();
    define_kinds(&testbed[0]);
    let mut case = with_remote(Case::prepare_on(&testbed[0], "example"));
    case.repository.copy_example_fleet().unwrap();
    let bootstrap = fs::read_to_string(case.repository.folder.join("bootstrap.yaml")).unwrap();
    let bootstrap = bootstrap.replace("namespace: argocd", &format!("namespace: {}", case.control()));
    case.repository.write("bootstrap.yaml", &bootstrap).unwrap();
    case.publish();
    testbed.clusters()[1..].iter().for_each(|cluster| case.install(cluster.secret(case.control())));
    documents(&bootstrap).into_iter().for_each(|object| case.install(object));
    case.serve(&[]);

    let clusters = succeed(&case, "cluster list -o yaml").stdout;
    assert!(!clusters.contains(&testbed[1].token) && clusters.contains("- apps/v1/Deployment\n"));
    case.repository.write("listed.yaml", clusters).unwrap();
    let built = succeed(&case, "build bootstrap.yaml --clusters listed.yaml --out out");
    assert_eq!(built.stderr.lines().count(), 1, "{built:?}");
    let mut files = BTreeMap::new();
    for (folder, cluster) in ["in-cluster", "staging", "production"].into_iter().zip(testbed.clusters()) {
        for file in fs::read_dir(case.repository.folder.join("out").join(folder)).unwrap().map(|it| it.unwrap().path())
        {
            let name = file.file_stem().unwrap().to_str().unwrap().to_owned();
            files.insert(name, (cluster, documents(&fs::read_to_string(file).unwrap())));
        }
    }
    let profiles: Vec<_> = files.extract_if(.., |name, _| name.starts_with("profile_")).map(|(_, it)| it).collect();
    assert_eq!(profiles.len(), 2);
    for (cluster, objects) in profiles {
        let live = || cluster.api.get(CONFIG_MAP, "fleet-system", "cluster-info").unwrap();
        wait_until("the profile to arrive", || live().is_some_and(|live| live["data"] == objects[0]["data"]));
    }
    let applications = || case.api.list(APPLICATION, case.control()).unwrap();
    let has_arrived = |app: &Value| app["status"]["sync"]["status"] == "Synced" && is_idle(app);
    wait_until("the fleet to arrive", || {
        Some(applications()).is_some_and(|all| all.len() >= files.len() && all.iter().all(has_arrived))
    });
    assert!(applications().iter().map(Object::name).eq(files.keys()));

    for (application, (cluster, objects)) in applications().iter().zip(files.values()) {
        let key =
            |kind: &Value, it: &Value| format!("{kind} {}/{}", it["namespace"].as_str().unwrap_or(""), it["name"]);
        let status = &application["status"];
        let hooks =
            items(&status["operationState"]["syncResult"]["resources"]).iter().filter(|it| it["hookType"].is_string());
        let applied = items(&status["resources"]).iter().chain(hooks).map(|it| key(&it["kind"], it));
        let built = objects.iter().map(|it| key(&it["kind"], &it["metadata"]));
        assert_eq!(built.collect::<std::collections::BTreeSet<_>>(), applied.collect());
        for mut object in objects.iter().filter(|object| object.annotation(HOOK).is_none()).cloned() {
            let kind = format!("{}/{}", object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap());
            let namespace = object["metadata"]["namespace"].as_str().unwrap_or("");
            let live = cluster.api.get(&kind, namespace, object.name()).unwrap().unwrap();
            // The queue's password is random, and so is the checksum over it.
            for pointer in ["/data/password", "/spec/template/metadata/annotations"]
                .iter()
                .filter(|_| namespace == "queue")
                .collect::<Vec<_>>()
            {
                object
                    .pointer_mut(pointer)
                    .into_iter()
                    .for_each(|value| *value = live.pointer(pointer).unwrap().clone());
            }
            let owned = items(&live["metadata"]["managedFields"]).iter().find(|it| it["operation"] == "Apply").unwrap();
            assert!(is_applied_form(&object, &live, &owned["fieldsV1"]), "{object}\n{live}");
        }
    }
    assert_eq!(succeed(&case, "diff bootstrap.yaml --exit-code").stdout, "");
}

#[test]
fn sync_asks_and_prunes_only_when_told_even_a_kind_that_has_left() {
    let case = with_remote(Case::prepare("one-shot"));
    case.write("root", &[case.application("app", json!({}))]);
    case.write("app", &[config_map("kept"), secret("old", json!({"password": "hunter2"}))]);
    case.api.apply(&secret("foreign", json!({})).within(case.name)).unwrap();
    let seen = run(&case, "diff root --exit-code", "");
    assert!(seen.code == 1 && seen.stdout.contains("ConfigMap one-shot/kept (created)"), "{seen:?}");
    assert!(!seen.stdout.contains("aHVudGVy"));
    assert_eq!(
        (run(&case, "sync root", "n\n").code, run(&case, "sync root", "").code, case.writes()),
        (1, 1, Vec::new())
    );

    assert_eq!(run(&case, "sync root", "y\n").code, 0);
    assert_eq!(succeed(&case, "diff root --exit-code").stdout, "");
    case.write("app", &[setting("kept", "second")]);
    succeed(&case, "sync root --yes");
    assert_eq!((case.value("kept"), case.names("v1/Secret")), (json!("second"), vec!["foreign".into(), "old".into()]));

    case.write("root", &[case.application("app", json!({})), case.application("absent", json!({}))]);
    assert!(run(&case, "sync root --yes --prune --keep-going", "").stderr.contains("--prune needs the whole fleet"));
    case.write("root", &[case.application("app", json!({}))]);
    succeed(&case, "sync root --yes --prune");
    assert_eq!(case.deletions(), ["old"]);
}

#[test]
fn sync_keeps_waves_hooks_and_dependencies_across_clusters() {
    let case = with_remote(Case::prepare("one-shot-order"));
    let on_edge = case.register_edge(json!({"bearerToken": edge().token}), json!({}));
    let wave = |object: Value, wave| object.annotated("argocd.argoproj.io/sync-wave", wave);
    let control = json!({"destination": {"namespace": case.control()}});
    let last = case.application("a-last", json!({})).annotated("tiphys.dev/depends-on", &case.name_of("b-second"));
    let children = [last, wave(case.application("b-second", json!({})), "1"), case.application("c-first", json!({}))];
    case.write("root", &[case.application("apps", control), case.application("far", on_edge)]);
    case.write("apps", &children);
    case.write("c-first", &[wave(config_map("2"), "1"), config_map("1"), job("0").annotated(HOOK, "PreSync")]);
    case.write("b-second", &[config_map("3")]);
    case.write("a-last", &[config_map("4")]);
    case.write("far", &[config_map("far")]);
    succeed(&case, "sync root --yes --timeout 60s");
    let mut written: Vec<_> = case.writes().into_iter().map(|write| write.name).collect();
    let mut seen = std::collections::BTreeSet::new();
    written.retain(|name| seen.insert(name.clone()));
    assert_eq!(written, ["0", "1", "2", "3", "4"]);
    assert_eq!(names_in(&edge().api, CONFIG_MAP, case.name), ["far"]);

    case.write("b-second", &[config_map("3").with(json!({"immutable": "perhaps"}))]);
    case.write("a-last", &[setting("4", "second")]);
    let failed = run(&case, "sync root --yes --keep-going --timeout 60s", "");
    assert!(failed.code == 1 && failed.stderr.contains("since it follows one-shot-order-b-second"), "{failed:?}");
    assert_eq!(case.value("4"), "first");
}
