//! Profiles and JsonnetSources. A ClusterProfile concerns every controller on its hub, so these tests share a hub of
//! their own, and one controller.

mod article;
mod content;
mod rules;

use std::path::Path;
use std::process::Command;
use std::sync::{LazyLock, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tiphys_testbed::{Api, Scratch, Testbed, eventually};

use crate::case::{Case, define_kinds, edge, names_in, wait_until};
use crate::objects::*;

const PROFILE: &str = "config.projectsveltos.io/v1beta1/ClusterProfile";
const SUMMARY: &str = "config.projectsveltos.io/v1beta1/ClusterSummary";
const CLUSTER: &str = "lib.projectsveltos.io/v1beta1/SveltosCluster";
const SOURCE: &str = "extension.projectsveltos.io/v1alpha1/JsonnetSource";
const TEMPLATE: &str = "projectsveltos.io/template";
const FLAGS: &[&str] = &["--cluster-namespaces", "listed"];

static HUB: LazyLock<Testbed> = LazyLock::new(|| Testbed::start(&["addons"]).unwrap());
static CASE: LazyLock<Mutex<Case>> = LazyLock::new(|| {
    define_kinds(&HUB[0]);
    let flux = Command::new(tiphys_testbed::programs::find("flux").unwrap())
        .args(["install", "--export", "--components=source-controller"])
        .output();
    let objects = tiphys_yaml::parse_all(str::from_utf8(&flux.unwrap().stdout).unwrap()).unwrap();
    let definitions = objects.iter().filter(|it| it.value["kind"] == "CustomResourceDefinition");
    definitions.for_each(|it| hub().define(&it.value).unwrap());
    let mut case = Case::prepare_on(&HUB[0], "addons");
    case.serve(FLAGS);
    Mutex::new(case)
});
/// Held for writing by the tests that stop the controller or its work.
static PEACE: RwLock<()> = RwLock::new(());

fn hub() -> &'static Api {
    &HUB[0].api
}

fn with_case<T>(work: impl FnOnce(&mut Case) -> T) -> T {
    work(&mut CASE.lock().unwrap_or_else(PoisonError::into_inner))
}

/// A namespace on the hub, with the edge cluster as its SveltosCluster `edge`, labelled `env: NAME`.
struct Corner {
    name: &'static str,
    _peace: Result<RwLockReadGuard<'static, ()>, RwLockWriteGuard<'static, ()>>,
}

impl Corner {
    fn new(name: &'static str) -> Self {
        Self { name, _peace: Ok(PEACE.read().unwrap_or_else(PoisonError::into_inner)) }.furnished()
    }

    fn alone(name: &'static str) -> Self {
        Self { name, _peace: Err(PEACE.write().unwrap_or_else(PoisonError::into_inner)) }.furnished()
    }

    fn furnished(self) -> Self {
        with_case(|_| ());
        hub().create_namespace(self.name).unwrap();
        self.add_cluster("edge");
        self
    }

    fn add_cluster(&self, name: &str) {
        self.apply(secret(&format!("{name}-sveltos-kubeconfig"), json!({"kubeconfig": edge_kubeconfig()})));
        self.label(name, self.name);
    }

    fn label(&self, cluster: &str, env: &str) {
        self.apply(object(CLUSTER, cluster).labelled("env", env));
    }

    fn apply(&self, object: Value) {
        hub().apply(&object.within(self.name)).unwrap();
    }

    /// A ConfigMap that holds these objects, for the namespace of this corner's name.
    fn policy(&self, name: &str, objects: &[Value]) {
        let documents: Vec<_> =
            objects.iter().map(|it| tiphys_yaml::to_string(&it.clone().within(self.name))).collect();
        self.apply(
            object(CONFIG_MAP, name).with(json!({"data": {"all": documents.join("---\n")}})).annotated(TEMPLATE, ""),
        );
    }

    /// A ClusterProfile that delivers the policy of the same name, but for the changes to its spec.
    fn profile(&self, name: &str, changes: Value) {
        let spec = json!({
            "clusterSelector": {"matchLabels": {"env": self.name}}, "policyRefs": [{"kind": "ConfigMap", "name": name}],
        });
        hub().apply(&object(PROFILE, &self.name_of(name)).with(json!({"spec": spec.with(changes)}))).unwrap();
    }

    fn name_of(&self, profile: &str) -> String {
        format!("{}-{profile}", self.name)
    }

    fn deliver(&self, name: &str, objects: &[Value], changes: Value) {
        self.policy(name, objects);
        self.profile(name, changes);
        self.await_state(name, "Provisioned", "");
    }

    fn delete_profile(&self, name: &str) {
        hub().delete(PROFILE, "", &self.name_of(name)).unwrap();
        wait_until("the profile to go", || hub().get(PROFILE, "", &self.name_of(name)).unwrap().is_none());
    }

    /// The status of a profile on `edge`, once it is in this state and its message has these words.
    fn await_state(&self, profile: &str, state: &str, words: &str) -> Value {
        let name = format!("{}-sveltos-edge", self.name_of(profile));
        await_status(SUMMARY, self.name, &name, |it| it["state"] == state && says(&it["message"], words))
    }

    fn on_edge(&self, name: &str) -> Value {
        edge().api.get(CONFIG_MAP, self.name, name).unwrap().unwrap_or_default()
    }

    fn await_value(&self, name: &str, value: &str) {
        wait_until(&format!("{name} to be {value}"), || self.on_edge(name)["data"]["value"] == value);
    }

    fn config_maps(&self) -> Vec<String> {
        names_in(&edge().api, CONFIG_MAP, self.name)
    }
}

impl Drop for Corner {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let all =
                [SUMMARY, SOURCE, CLUSTER].into_iter().flat_map(|kind| hub().list(kind, self.name).unwrap_or_default());
            all.for_each(|object| eprintln!("{}: {}", object.name(), object["status"]));
            with_case(|case| eprintln!("{}", case.controller().process.log_tail()));
        }
    }
}

fn edge_kubeconfig() -> String {
    std::fs::read_to_string(&edge().kubeconfig).unwrap()
}

fn says(message: &Value, words: &str) -> bool {
    message.as_str().unwrap_or_default().contains(words)
}

fn await_status(kind: &str, namespace: &str, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
    let look = || Ok(hub().get(kind, namespace, name)?.map(|mut it| it["status"].take()).filter(&holds));
    eventually(&format!("the status of {namespace}/{name}"), look).unwrap()
}

fn tarball(files: &[(&str, &str)]) -> Vec<u8> {
    let folder = Scratch::new().unwrap();
    for (path, content) in files {
        let file = folder.path().join(path);
        std::fs::create_dir_all(file.parent().unwrap_or(Path::new("."))).unwrap();
        std::fs::write(file, content).unwrap();
    }
    Command::new("tar").args(["-czf", "-", "-C"]).arg(folder.path()).arg(".").output().unwrap().stdout
}

fn archive(name: &str, key: &str, files: &[(&str, &str)]) -> Value {
    object(CONFIG_MAP, name).with(json!({"binaryData": {key: BASE64_STANDARD.encode(tarball(files))}}))
}

/// The output of `tiphys addons` with these words.
fn addons(words: &str) -> String {
    let output = with_case(|case| case.installation.command()).arg("addons").args(words.split(' ')).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}
