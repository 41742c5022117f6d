//! `build` and `plan`, on real checkouts.

mod addons;
mod build;
mod plan;

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use tiphys_testbed::{GitServer, Repository};

use crate::support::{Ran, TIPHYS};

const URL: &str = "https://git.example.com/org/fleet.git";
const HUB: &str = "https://kubernetes.default.svc";
const CASCADE: &str = "resources-finalizer.argocd.argoproj.io";

/// A checkout whose remote is [`URL`], spelled otherwise.
struct Checkout {
    repository: Repository,
    server: GitServer,
    home: TempDir,
}

impl Checkout {
    fn new() -> Self {
        let server = GitServer::start().unwrap();
        let repository = server.repository("fleet").unwrap();
        repository.git(&["remote", "add", "origin", "git@git.example.com:Org/fleet"]).unwrap();
        Self { repository, server, home: tempfile::tempdir().unwrap() }
    }

    fn put(&self, path: &str, objects: &[Value]) -> &Self {
        let documents: Vec<_> = objects.iter().map(tiphys_yaml::to_string).collect();
        self.repository.write(path, documents.join("---\n")).unwrap();
        self
    }

    fn commit(&self) {
        self.repository.commit("Change").unwrap();
    }

    fn run(&self, words: &str) -> Ran {
        let mut command = Command::new(TIPHYS);
        command.args(words.split(' ')).current_dir(&self.repository.folder).env("HOME", self.home.path());
        Ran::from(command.env_remove("XDG_CONFIG_HOME").env("GIT_CONFIG_NOSYSTEM", "1").output().unwrap())
    }
}

fn with(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}})
}

fn setting(name: &str, value: &str) -> Value {
    with(object("v1", "ConfigMap", name), json!({"data": {"value": value}}))
}

fn annotated(object: Value, name: &str, value: &str) -> Value {
    with(object, json!({"metadata": {"annotations": {name: value}}}))
}

/// It delivers the folder of its name to the hub, prunes and cascades, but for the changes to its spec.
fn application(name: &str, changes: Value) -> Value {
    let spec = json!({
        "project": "default",
        "source": {"repoURL": URL, "targetRevision": "v9", "path": name},
        "destination": {"server": HUB, "namespace": "argocd"},
        "syncPolicy": {"automated": {"prune": true}},
    });
    let rest = json!({"metadata": {"finalizers": [CASCADE]}, "spec": with(spec, changes)});
    with(object("argoproj.io/v1alpha1", "Application", name), rest)
}

fn project(changes: Value) -> Value {
    let spec = json!({
        "sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    });
    with(object("argoproj.io/v1alpha1", "AppProject", "default"), json!({"spec": with(spec, changes)}))
}

fn cluster(name: &str) -> Value {
    let metadata = json!({"labels": {"argocd.argoproj.io/secret-type": "cluster", "tier": "edge"}});
    let data = json!({"name": name, "server": format!("https://{name}.example.com"), "config": "{}"});
    with(object("v1", "Secret", name), json!({"metadata": metadata, "stringData": data}))
}

/// Delivers `path` to each element's server, as `PATH-NAME`.
fn set(path: &str, generator: Value) -> Value {
    let spec = application(path, json!({"destination": {"server": "{{server}}", "namespace": path}}))["spec"].take();
    let template = json!({"metadata": {"name": format!("{path}-{{{{name}}}}")}, "spec": spec});
    with(
        object("argoproj.io/v1alpha1", "ApplicationSet", path),
        json!({"spec": {"generators": [generator], "template": template}}),
    )
}

fn edges() -> Value {
    json!({"clusters": {"selector": {"matchLabels": {"tier": "edge"}}}})
}
