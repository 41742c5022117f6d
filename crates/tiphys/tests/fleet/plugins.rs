//! Tanka with no plugin, and plugins as sidecars.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use tiphys_testbed::{GitServer, Process, Scratch, eventually};

use crate::case::Case;
use crate::objects::*;

#[test]
fn locked_packages_are_fetched_checked_and_shared() {
    let (case, server) = (Case::start("packages"), GitServer::start().unwrap());
    let library = server.repository("library").unwrap();
    library.write("kit/word", "abc").unwrap();
    let commit = library.commit("First").unwrap();
    library.write("kit/word", "newer").and(library.commit("Second")).unwrap();
    let write_list = |file: &str, version: &str, sum: &str| {
        let package =
            json!({"source": {"git": {"remote": library.url, "subdir": "kit"}}, "version": version, "sum": sum});
        case.repository.write(file, json!({"version": 1, "dependencies": [package]}).to_string()).unwrap();
    };
    write_list("jsonnetfile.json", "main", "");
    write_list("jsonnetfile.lock.json", &commit, "ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=");
    for name in ["one", "two"] {
        let main = format!("{} {{ data: {{ value: importstr 'kit/word' }} }}", config_map(name));
        case.repository.write(format!("{name}/main.jsonnet"), main).unwrap();
        case.repository
            .write(format!("{name}/spec.json"), json!({"spec": {"namespace": case.name}}).to_string())
            .unwrap();
    }
    case.publish();
    case.declare("one", json!({}));
    assert_eq!(case.await_synced("one")["status"]["sourceType"], "Plugin");
    let requests = library.requests();
    case.declare("two", json!({}));
    case.await_synced("two");
    assert_eq!([case.value("one"), case.value("two")], ["abc", "abc"]);
    // At most a listing of refs, which proves that this Application may read the package too.
    assert!(library.requests() <= requests + 2, "{requests} then {}", library.requests());

    write_list("jsonnetfile.lock.json", &commit, "wrong");
    case.publish();
    case.await_complaint("one", "jsonnetfile.lock.json expects wrong");
    assert_eq!(case.config_maps(), ["one", "two"]);
}

struct Sidecar {
    folder: Scratch,
    process: Option<Process>,
}

impl Sidecar {
    fn new(spec: Value) -> Self {
        let folder = Scratch::new().unwrap();
        let file = json!({"kind": "ConfigManagementPlugin", "metadata": {"name": "script"}, "spec": spec});
        folder.write("plugin.yaml", file.to_string()).unwrap();
        Self { folder, process: None }
    }

    fn start(&mut self, case: &Case) {
        let (mut command, folder) = (case.installation.command(), self.folder.path());
        command.arg("cmp-server").arg("--config-dir-path").arg(folder).arg("--socket-dir").arg(folder);
        self.process = Some(Process::start(&command, &folder.join("log")).unwrap());
        eventually("the sidecar to listen", || Ok(folder.join("script.sock").exists().then_some(()))).unwrap();
    }

    /// As in a new pod.
    fn remove(&mut self) {
        self.process = None;
        std::fs::remove_file(self.folder.path().join("script.sock")).unwrap();
    }

    fn serve(&self, case: &mut Case) {
        case.serve(&["--plugin-sockets", self.folder.path().to_str().unwrap()]);
    }
}

fn write_script(case: &Case, value: &str) {
    case.repository.write("app/generate", format!("#!/bin/sh\ncat <<END\n{}\nEND\n", setting("made", value))).unwrap();
    std::fs::set_permissions(case.repository.folder.join("app/generate"), PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn a_sidecar_that_starts_late_costs_no_object() {
    let mut case = Case::prepare("late-sidecar");
    let mut sidecar =
        Sidecar::new(json!({"discover": {"fileName": "generate"}, "generate": {"command": ["sh", "generate"]}}));
    sidecar.start(&case);
    sidecar.serve(&mut case);
    write_script(&case, "yes");
    case.deliver("app", &[config_map("raw")]);

    case.crash();
    sidecar.remove();
    sidecar.serve(&mut case);
    case.await_complaint("app", "a plugin rendered this source before");
    case.reconsider("app");
    sidecar.start(&case);
    case.reconsider("app");
    case.await_synced("app");
    assert_eq!((case.config_maps(), case.deletions()), (vec!["made".to_owned()], vec![]));

    sidecar.remove();
    case.patch_application("app", json!({}).annotated("argocd.argoproj.io/refresh", "hard"));
    eventually("the plain files", || Ok((case.config_maps() == ["raw"]).then_some(()))).unwrap();
}

#[test]
fn a_plugin_may_ask_for_file_modes_and_the_repositorys_login() {
    let mut case = Case::prepare("plugin-login");
    let spec = json!({"generate": {"command": ["./generate"]}, "preserveFileMode": true, "provideGitCreds": true});
    let mut sidecar = Sidecar::new(spec);
    sidecar.start(&case);
    sidecar.serve(&mut case);
    case.repository.require_login("reader", "sesame");
    case.register(
        "repository",
        "login",
        json!({"url": case.repository.url, "username": "reader", "password": "sesame"}),
    );
    write_script(&case, "$(git ls-remote $ARGOCD_APP_SOURCE_REPO_URL main | cut -f1)");
    let commit = case.publish();
    case.declare("app", json!({"source": {"plugin": {"name": "script"}}}));
    case.await_synced("app");
    assert_eq!(case.value("made"), commit);
}
