//! `tiphys install`, each test on an empty cluster.

use std::process::Command;

use serde_json::{Value, json};
use tiphys_testbed::{Cluster, Process, Repository, Scratch, Testbed, free_address};

use crate::case::*;
use crate::objects::*;
use crate::program::{run, succeed};

pub const DEPLOYMENT: &str = "apps/v1/Deployment";
const PROJECT: &str = "argoproj.io/v1alpha1/AppProject";

/// A root Application that cascades, and delivers a ConfigMap called `name` to the namespace `default`.
pub fn root_application(name: &str, cluster: &str) -> (Repository, Value) {
    let repository = git().repository(name).unwrap();
    repository.write("all.yaml", tiphys_yaml::to_string(&config_map(name))).unwrap();
    repository.commit("Start").unwrap();
    let spec = json!({
        "project": "default",
        "source": {"repoURL": repository.url, "targetRevision": "main", "path": "."},
        "destination": {"name": cluster, "namespace": "default"},
        "syncPolicy": {"automated": {}},
    });
    (repository, object(APPLICATION, name).with(json!({"metadata": {"finalizers": [CASCADE]}, "spec": spec})))
}

/// Does what the kubelet would: runs the Deployment's arguments with its account's token. Only the port is another.
pub fn run_pod(hub: &Cluster, namespace: &str, home: &Scratch) -> Process {
    let pod = hub.api.get(DEPLOYMENT, namespace, "tiphys").unwrap().unwrap()["spec"]["template"]["spec"].take();
    let account =
        format!("/api/v1/namespaces/{namespace}/serviceaccounts/{}/token", pod["serviceAccountName"].as_str().unwrap());
    let token = hub.api.post(&account, &json!({"spec": {}})).unwrap()["status"]["token"].take();
    let mut kubeconfig: Value = serde_json::from_slice(&std::fs::read(&hub.kubeconfig).unwrap()).unwrap();
    kubeconfig["users"][0]["user"] = json!({"token": token});
    let address = free_address().unwrap().to_string();
    let arguments = items(&pod["containers"][0]["args"]).iter().map(|word| word.as_str().unwrap());
    let mut command = Command::new(binary());
    command.args(arguments.map(|word| {
        word.replace("$(POD_NAMESPACE)", namespace)
            .replace("0.0.0.0:8080", &address)
            .replace("0.0.0.0:8082", "127.0.0.1:0")
    }));
    command
        .env("KUBECONFIG", home.write("kubeconfig", kubeconfig.to_string()).unwrap())
        .env("TIPHYS_CACHE", home.path().join("cache"));
    Process::start(&command, &home.path().join("serve.log")).unwrap()
}

pub fn await_delivery(pod: &mut Process, cluster: &Cluster, name: &str) {
    wait_until("the root Application to deliver", || {
        pod.check_running().unwrap();
        cluster.api.get(CONFIG_MAP, "default", name).unwrap().is_some()
    });
}

fn install(hub: &Cluster, words: &str) -> Command {
    let mut command = Command::new(binary());
    command.arg("install").arg("--kubeconfig").arg(&hub.kubeconfig).args(words.split(' '));
    command
}

#[test]
fn an_installation_waits_delivers_and_upgrades_around_the_users_changes() {
    let (testbed, home) = (Testbed::start(&["empty"]).unwrap(), Scratch::new().unwrap());
    let (hub, api) = (&testbed[0], &testbed[0].api);
    let (_repository, root) = root_application("installed", "in-cluster");
    let apps = home.write("apps.yaml", tiphys_yaml::to_string(&root)).unwrap();
    let first = format!("--image example.com/tiphys:1 --apps {} -- --allow-exec login", apps.display());

    hub.stop_api_server();
    assert!(run(&mut install(hub, "--image a --timeout 0")).stderr.contains("not ready within --timeout"));
    let mut installer = Process::start(&install(hub, &first), &home.path().join("install.log")).unwrap();
    wait_until("the installer to wait", || installer.log().contains("Waiting for the API server"));
    hub.restart_api_server().unwrap();
    wait_until("the installer to end", || installer.exit_status().unwrap().is_some());
    assert!(installer.exit_status().unwrap().unwrap().success(), "{}", installer.log());
    let again = succeed(&mut install(hub, &first)).stderr;
    assert!(!again.contains(": created") && !again.contains(": updated"), "{again}");
    await_delivery(&mut run_pod(hub, "argocd", &home), hub, "installed");

    let deployment = || api.get(DEPLOYMENT, "argocd", "tiphys").unwrap().unwrap();
    let mut pod = deployment()["spec"]["template"].take();
    let restricted = object(NAMESPACE, "restricted").labelled("pod-security.kubernetes.io/enforce", "restricted");
    api.apply(&restricted).unwrap();
    api.create(&object("v1/Pod", "admitted").within("restricted").with(pod.clone())).unwrap();

    let containers = pod["spec"]["containers"].as_array_mut().unwrap();
    containers[0]["resources"]["requests"]["memory"] = "1Gi".into();
    containers.insert(0, json!({"name": "sidecar", "image": "example.com/sidecar"}));
    api.patch(DEPLOYMENT, "argocd", "tiphys", &json!({"spec": {"template": pod}})).unwrap();
    api.patch(CONFIG_MAP, "argocd", "argocd-cm", &json!({"data": {"timeout.reconciliation": "9s"}})).unwrap();
    api.patch(PROJECT, "argocd", "default", &json!({"spec": {"sourceRepos": ["only"]}})).unwrap();
    // One definition as an older Tiphys wrote it, and one as another program did.
    let names = ["applications.argoproj.io", "appprojects.argoproj.io"];
    let schema = |name| {
        api.get(DEFINITION, "", name).unwrap().unwrap()["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take()
    };
    for (name, field) in names.into_iter().zip(["description", "title"]) {
        let mut versions = api.get(DEFINITION, "", name).unwrap().unwrap()["spec"]["versions"].take();
        versions[0]["schema"]["openAPIV3Schema"][field] = "earlier".into();
        api.patch(DEFINITION, "", name, &json!({"spec": {"versions": versions}})).unwrap();
    }

    succeed(&mut install(hub, "--image example.com/tiphys:2"));
    let upgraded = deployment()["spec"]["template"]["spec"]["containers"].take();
    let ours = items(&upgraded).iter().find(|container| container["name"] == "tiphys").unwrap();
    assert_eq!([&ours["image"], &ours["resources"]["requests"]["memory"]], ["example.com/tiphys:2", "1Gi"]);
    assert!(items(&ours["args"]).ends_with(&["--allow-exec".into(), "login".into()]) && items(&upgraded).len() == 2);
    assert_eq!(api.get(CONFIG_MAP, "argocd", "argocd-cm").unwrap().unwrap()["data"]["timeout.reconciliation"], "9s");
    assert_eq!(api.get(PROJECT, "argocd", "default").unwrap().unwrap()["spec"]["sourceRepos"], json!(["only"]));
    assert_ne!(schema(names[0])["description"], "earlier");
    assert_eq!(schema(names[1])["title"], "earlier");
}
