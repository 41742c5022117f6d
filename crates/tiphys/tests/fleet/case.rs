//! One test's own corner of the shared clusters.

use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::{Value, json};
use tiphys_testbed::{
    Api, Cluster, Controller, GitServer, Installation, Kubelet, Repository, Testbed, Write, eventually,
};

use crate::objects::*;

const REFRESH: &str = "argocd.argoproj.io/refresh";
pub const IN_CLUSTER: &str = "https://kubernetes.default.svc";

struct World {
    testbed: Testbed,
    git: GitServer,
    _kubelet: Kubelet,
}

static WORLD: LazyLock<World> = LazyLock::new(|| {
    let testbed = Testbed::start(&["hub", "edge"]).unwrap();
    define_kinds(&testbed[0]);
    World { _kubelet: testbed[0].start_kubelet().unwrap(), git: GitServer::start().unwrap(), testbed }
});

/// `TIPHYS` names another build to test, such as an installed one.
pub fn binary() -> PathBuf {
    std::env::var_os("TIPHYS").unwrap_or_else(|| env!("CARGO_BIN_EXE_tiphys").into()).into()
}

pub fn git() -> &'static GitServer {
    &WORLD.git
}

pub fn edge() -> &'static Cluster {
    &WORLD.testbed[1]
}

pub fn define_kinds(hub: &Cluster) {
    Installation::define_kinds(&binary(), hub).unwrap();
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || Ok(holds().then_some(()))).unwrap();
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

/// A controller, its control namespace, a repository, and a destination namespace called `name`.
///
/// An Application is known here by its folder in the repository. Its real name starts with the case's, because
/// tracking marks hold that name and all cases share the clusters.
pub struct Case {
    pub name: &'static str,
    pub hub: &'static Cluster,
    pub api: &'static Api,
    pub installation: Installation,
    pub repository: Repository,
    controller: Option<Controller>,
}

impl Case {
    pub fn start(name: &'static str) -> Self {
        let mut case = Self::prepare(name);
        case.serve(&[]);
        case
    }

    /// Everything but the running controller.
    pub fn prepare(name: &'static str) -> Self {
        Self::prepare_on(&WORLD.testbed[0], name)
    }

    pub fn prepare_on(hub: &'static Cluster, name: &'static str) -> Self {
        let installation = Installation::new(&binary(), hub, &format!("{name}-control")).unwrap();
        let repository = WORLD.git.repository(name).unwrap();
        let case = Self { name, hub, api: &hub.api, installation, repository, controller: None };
        case.api.create_namespace(name).unwrap();
        case.project("default", json!({}));
        case
    }

    /// Starts the controller, after killing the one before.
    pub fn serve(&mut self, arguments: &[&str]) {
        self.crash();
        self.controller = Some(self.installation.serve(arguments).unwrap());
    }

    pub fn crash(&mut self) {
        self.controller = None;
    }

    pub fn controller(&self) -> &Controller {
        self.controller.as_ref().unwrap()
    }

    pub fn control(&self) -> &str {
        &self.installation.namespace
    }

    /// Runs `tiphys app` with these words. `@folder` stands for that Application's name.
    pub fn run(&self, words: &str) -> Ran {
        let words = words.split(' ').map(|word| word.strip_prefix('@').map_or(word.to_owned(), |it| self.name_of(it)));
        let mut command = self.installation.command();
        command.arg("app").args(words).args(["--namespace", self.control()]).output().unwrap().into()
    }

    /// Like [`Self::run`], for a command that must succeed. Gives its output.
    pub fn succeed(&self, words: &str) -> String {
        let ran = self.run(words);
        assert_eq!(ran.code, 0, "tiphys app {words}: {ran:?}");
        ran.stdout
    }
}

/// Setting things up.
impl Case {
    /// Applies an object in the control namespace.
    pub fn install(&self, object: Value) {
        self.api.apply(&object.within(self.control())).unwrap();
    }

    pub fn settings(&self, data: Value) {
        self.install(
            object(CONFIG_MAP, "argocd-cm").labelled("app.kubernetes.io/part-of", "argocd").with(json!({"data": data})),
        );
    }

    /// A project that allows everything, but for the changes to its spec.
    pub fn project(&self, name: &str, changes: Value) {
        let spec = json!({
            "sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}],
            "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
        });
        self.install(object("argoproj.io/v1alpha1/AppProject", name).with(json!({"spec": spec.with(changes)})));
    }

    /// A `cluster`, `repository` or `repo-creds` Secret.
    pub fn register(&self, secret_type: &str, name: &str, data: Value) {
        self.install(secret(name, data).labelled("argocd.argoproj.io/secret-type", secret_type));
    }

    /// Registers the edge cluster with these credentials, and gives the spec that points an Application at it.
    pub fn register_edge(&self, credentials: Value, more_data: Value) -> Value {
        let config = json!({"tlsClientConfig": {"caData": edge().ca_base64()}}).with(credentials).to_string();
        edge().api.create_namespace(self.name).unwrap();
        self.register(
            "cluster",
            "edge",
            json!({"name": "edge", "server": edge().url, "config": config}).with(more_data),
        );
        json!({"destination": {"server": null, "name": "edge"}})
    }

    pub fn name_of(&self, folder: &str) -> String {
        format!("{}-{folder}", self.name)
    }

    /// An Application that prunes, heals itself and cascades, but for the changes to its spec.
    pub fn application(&self, folder: &str, changes: Value) -> Value {
        let spec = json!({
            "project": "default",
            "source": {"repoURL": self.repository.url, "targetRevision": "main", "path": folder},
            "destination": {"server": IN_CLUSTER, "namespace": self.name},
            "syncPolicy": {"automated": {"prune": true, "selfHeal": true}},
        });
        let metadata = json!({"namespace": self.control(), "finalizers": [CASCADE]});
        object(APPLICATION, &self.name_of(folder)).with(json!({"metadata": metadata, "spec": spec.with(changes)}))
    }

    pub fn declare(&self, folder: &str, changes: Value) {
        self.install(self.application(folder, changes));
    }

    pub fn patch_application(&self, folder: &str, patch: Value) {
        self.api.patch(APPLICATION, self.control(), &self.name_of(folder), &patch).unwrap();
    }

    pub fn delete_application(&self, folder: &str) {
        self.api.delete(APPLICATION, self.control(), &self.name_of(folder)).unwrap();
    }

    /// Makes these the folder's only objects in the work tree.
    pub fn write(&self, folder: &str, objects: &[Value]) {
        let documents: Vec<_> = objects.iter().map(tiphys_yaml::to_string).collect();
        self.repository.write(format!("{folder}/all.yaml"), documents.join("---\n")).unwrap();
    }

    /// Commits the work tree and tells the controller, if one runs.
    pub fn publish(&self) -> String {
        let commit = self.repository.commit("Change").unwrap();
        self.controller.iter().for_each(|controller| controller.notify(&self.repository).unwrap());
        commit
    }

    pub fn push(&self, folder: &str, objects: &[Value]) -> String {
        self.write(folder, objects);
        self.publish()
    }

    pub fn deliver(&self, folder: &str, objects: &[Value]) -> Value {
        self.deliver_with(folder, objects, json!({}))
    }

    pub fn deliver_with(&self, folder: &str, objects: &[Value], changes: Value) -> Value {
        self.push(folder, objects);
        self.declare(folder, changes);
        self.await_synced(folder)
    }
}

/// Waiting and looking.
impl Case {
    pub fn find_application(&self, folder: &str) -> Option<Value> {
        self.api.get(APPLICATION, self.control(), &self.name_of(folder)).unwrap()
    }

    pub fn await_application(&self, folder: &str, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("{folder}: {what}"), || Ok(self.find_application(folder).filter(&holds))).unwrap()
    }

    /// Waits until the last commit has this sync status, and no sync is under way.
    pub fn await_status(&self, folder: &str, status: &str) -> Value {
        let head = self.repository.head().unwrap();
        self.await_application(folder, status, |application| {
            let sync = &application["status"]["sync"];
            sync["status"] == status && sync["revision"] == head && is_idle(application)
        })
    }

    pub fn await_synced(&self, folder: &str) -> Value {
        self.await_status(folder, "Synced")
    }

    pub fn await_condition(&self, folder: &str, kind: &str) -> String {
        let application = self.await_application(folder, kind, |application| condition(application, kind).is_some());
        condition(&application, kind).unwrap().to_owned()
    }

    /// Waits until a condition or a failed sync mentions `words`.
    pub fn await_complaint(&self, folder: &str, words: &str) -> Value {
        let what = format!("a complaint about {words:?}");
        self.await_application(folder, &what, |application| complaints(application).contains(words))
    }

    pub fn await_gone(&self, folder: &str) {
        wait_until(&format!("{folder} to go"), || self.find_application(folder).is_none());
    }

    /// Has the controller look at the Application twice, so that whatever the first look set off has begun.
    pub fn reconsider(&self, folder: &str) -> Value {
        let refresh = || {
            self.patch_application(folder, json!({}).annotated(REFRESH, "normal"));
            self.await_application(folder, "a refresh", |application| application.annotation(REFRESH).is_none())
        };
        refresh();
        refresh()
    }

    /// An object in the destination namespace, or a cluster-scoped one.
    pub fn live(&self, kind: &str, name: &str) -> Option<Value> {
        self.api.get(kind, self.name, name).unwrap()
    }

    pub fn names(&self, kind: &str) -> Vec<String> {
        names_in(self.api, kind, self.name)
    }

    pub fn config_maps(&self) -> Vec<String> {
        self.names(CONFIG_MAP)
    }

    /// The value in a ConfigMap made by [`setting`].
    pub fn value(&self, name: &str) -> Value {
        self.live(CONFIG_MAP, name).unwrap_or_default()["data"]["value"].take()
    }

    /// What this case's controller and commands have changed on the hub, but for Leases and the login Secrets.
    pub fn writes(&self) -> Vec<Write> {
        let all = self.hub.writes_by(self.control()).unwrap();
        let is_upkeep = |write: &Write| write.resource == "leases" || LOGIN_SECRETS.contains(&write.name.as_str());
        all.into_iter().filter(|write| write.succeeded && !is_upkeep(write)).collect()
    }

    /// The names of what they have deleted.
    pub fn deletions(&self) -> Vec<String> {
        self.writes().into_iter().filter(|write| write.verb.starts_with("delete")).map(|write| write.name).collect()
    }
}

pub fn names_in(api: &Api, kind: &str, namespace: &str) -> Vec<String> {
    api.list(kind, namespace).unwrap().iter().map(|object| object.name().to_owned()).collect()
}

impl Drop for Case {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        for application in self.api.list(APPLICATION, self.control()).unwrap_or_default() {
            eprintln!("{}: {}", application.name(), application["status"]);
        }
        self.controller.iter().for_each(|controller| eprintln!("{}", controller.process.log_tail()));
    }
}
