//! `deploy/`, under OpenTofu. Its provider comes from a folder, so nothing is downloaded.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tiphys_testbed::programs::{KUBECTL_PROVIDER, find};
use tiphys_testbed::{Cluster, Scratch, Testbed};

use crate::case::{edge, wait_until};
use crate::install::{DEPLOYMENT, await_delivery, root_application, run_pod};
use crate::objects::*;
use crate::program::succeed;

fn deploy() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy")
}

struct Project(Scratch);

impl Project {
    fn init(hub: &Cluster, configuration: Value) -> Self {
        let project = Self(Scratch::new().unwrap());
        let folder = project.0.path();
        std::os::unix::fs::symlink(deploy(), folder.join("deploy")).unwrap();
        let provider = json!({"host": hub.url, "cluster_ca_certificate": hub.ca_pem, "token": hub.token, "load_config_file": false});
        let required =
            json!({"required_providers": {"kubectl": {"source": "gavinbunney/kubectl", "version": ">= 1.7.0"}}});
        let configuration = configuration.with(json!({"terraform": required, "provider": {"kubectl": provider}}));
        project.0.write("main.tf.json", configuration.to_string()).unwrap();
        let mirror = folder.join("mirror");
        project
            .0
            .write("tofurc", format!("provider_installation {{\n filesystem_mirror {{\n path = {mirror:?}\n }}\n}}\n"))
            .unwrap();

        project.tofu("get");
        let needs = project.tofu("providers");
        let address = needs.split(['[', ']']).find(|word| word.ends_with("/kubectl")).unwrap();
        let (_, version) = KUBECTL_PROVIDER.rsplit_once("_v").unwrap();
        let platform: Value = serde_json::from_str(&project.tofu("version -json")).unwrap();
        let place = mirror.join(address).join(version).join(platform["platform"].as_str().unwrap());
        std::fs::create_dir_all(&place).unwrap();
        std::os::unix::fs::symlink(find(KUBECTL_PROVIDER).unwrap(), place.join(KUBECTL_PROVIDER)).unwrap();
        project.tofu("init");
        project
    }

    fn tofu(&self, words: &str) -> String {
        let mut command = Command::new(find("tofu").unwrap());
        command.args(words.split(' ')).current_dir(self.0.path()).env_clear().env("HOME", self.0.path());
        succeed(command.env("TF_CLI_CONFIG_FILE", "tofurc").env("TF_INPUT", "0").env("TF_CLI_ARGS", "-no-color")).stdout
    }
}

#[test]
fn the_manifests_stand_in_for_argo_cds() {
    let testbed = Testbed::start(&["plain"]).unwrap();
    let (hub, _kubelet) = (&testbed[0], testbed[0].start_kubelet().unwrap());
    let (_repository, root) = root_application("terraformed", "in-cluster");
    let documents = json!({
        "namespace": {"content": r#"${file("deploy/manifests/namespace.yaml")}"#},
        "engine": {"content": r#"${replace(file("deploy/manifests/install.yaml"), "tiphys.invalid/tiphys", "example.com/t:1")}"#},
        "roots": {"content": tiphys_yaml::to_string(&root)},
    });
    let each = |name: &str, after: &[&str]| {
        json!({
            "for_each": format!("${{data.kubectl_file_documents.{name}.manifests}}"),
            "yaml_body": "${each.value}", "override_namespace": "argocd", "depends_on": after,
        })
    };
    let manifests = json!({
        "namespace": each("namespace", &[]),
        "engine": each("engine", &["kubectl_manifest.namespace"]),
        "roots": each("roots", &["kubectl_manifest.engine"]),
    });
    let project = Project::init(
        hub,
        json!({"data": {"kubectl_file_documents": documents}, "resource": {"kubectl_manifest": manifests}}),
    );
    std::thread::scope(|scope| {
        let applying = scope.spawn(|| project.tofu("apply -auto-approve"));
        // The provider sees a rollout end only in a change that follows its watch, and the stand-in is quicker than that.
        for change in (0_u64..).take_while(|_| !applying.is_finished()) {
            drop(hub.api.patch(DEPLOYMENT, "argocd", "tiphys", &json!({}).annotated("change", &change.to_string())));
            std::thread::sleep(std::time::Duration::from_millis(500));
        }
    });
    await_delivery(&mut run_pod(hub, "argocd", &project.0), hub, "terraformed");
    project.tofu("plan -detailed-exitcode");
    let deployment = hub.api.get(DEPLOYMENT, "argocd", "tiphys").unwrap().unwrap().to_string();
    assert!(deployment.contains("example.com/t:1") && !deployment.contains("tiphys.invalid"));
}

#[test]
fn the_module_registers_a_cluster_and_its_destroy_leaves_workloads() {
    let testbed = Testbed::start(&["modular"]).unwrap();
    let hub = &testbed[0];
    let (_repository, root) = root_application("modular", "edge");
    let cluster = json!({"server": edge().url, "ca_certificate": edge().ca_pem, "token": edge().token, "labels": {"tier": "test"}});
    let module = json!({
        "source": "./deploy/terraform", "image": "example.com/t:1", "namespace": "delivery", "serve_flags": ["--insecure"],
        "applications": {"root": tiphys_yaml::to_string(&root)}, "clusters": {"edge": cluster},
    });
    let project = Project::init(hub, json!({"module": {"tiphys": module}}));
    let mut shown = project.tofu("apply -auto-approve");
    let mut pod = run_pod(hub, "delivery", &project.0);
    await_delivery(&mut pod, edge(), "modular");
    project.tofu("plan -detailed-exitcode");
    let config = hub
        .api
        .list("v1/Secret", "delivery")
        .unwrap()
        .iter()
        .find_map(|it| it["data"]["config"].as_str().map(String::from));

    shown += &project.tofu("destroy -auto-approve");
    assert!(!shown.contains(&edge().token) && !shown.contains(&config.unwrap()[..60]));
    wait_until("the Deployment to go", || hub.api.get(DEPLOYMENT, "delivery", "tiphys").unwrap().is_none());
    assert!(hub.api.list("v1/Secret", "delivery").unwrap().iter().all(|it| LOGIN_SECRETS.contains(&it.name())));
    let root = hub.api.get(APPLICATION, "delivery", "modular").unwrap().unwrap();
    assert_eq!(root["metadata"].get("deletionTimestamp"), None);
    assert!(edge().api.get(CONFIG_MAP, "default", "modular").unwrap().is_some());
}
