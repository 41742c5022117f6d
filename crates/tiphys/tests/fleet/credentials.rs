//! Logging in to clusters and repositories, and what `serve` must be told to allow.

use std::os::unix::fs::PermissionsExt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tiphys_testbed::Scratch;

use crate::case::{Case, edge, names_in};
use crate::objects::*;

/// The token of a new service account on the edge cluster, which has these cluster-wide rules.
pub fn edge_account(name: &str, rules: Value) -> String {
    let rbac = |kind| object(&format!("rbac.authorization.k8s.io/v1/{kind}"), name);
    let subject = json!({"kind": "ServiceAccount", "name": name, "namespace": "default"});
    for object in [
        object("v1/ServiceAccount", name).within("default"),
        rbac("ClusterRole").with(json!({"rules": rules})),
        rbac("ClusterRoleBinding")
            .with(json!({"roleRef": {"kind": "ClusterRole", "name": name}, "subjects": [subject]})),
    ] {
        edge().api.apply(&object).unwrap();
    }
    let path = format!("/api/v1/namespaces/default/serviceaccounts/{name}/token");
    edge().api.post(&path, &json!({"spec": {}})).unwrap()["status"]["token"].as_str().unwrap().to_owned()
}

fn written_on_edge_by(user: &str) -> Vec<String> {
    edge().writes_by(user).unwrap().into_iter().filter(|write| write.succeeded).map(|write| write.name).collect()
}

/// A credential command that prints a file, and leaves a trace of having run.
struct Login {
    folder: Scratch,
    command: String,
}

impl Login {
    fn new(token: &str) -> Self {
        let folder = Scratch::new().unwrap();
        let script = folder.write("login", "#!/bin/sh\ntouch \"$1/ran\"\ncat \"$1/$REPLY_FILE\"\n").unwrap();
        std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
        let login = Self { command: script.display().to_string(), folder };
        login.issue(token);
        login
    }

    /// The token is always past its expiry, so that the command has to be asked again.
    fn issue(&self, token: &str) {
        let status = json!({"token": token, "expirationTimestamp": "2001-01-01T00:00:00Z"});
        let reply =
            json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status});
        std::fs::rename(self.folder.write("next", reply.to_string()).unwrap(), self.folder.path().join("reply"))
            .unwrap();
    }

    fn credentials(&self) -> Value {
        json!({"execProviderConfig": {
            "apiVersion": "client.authentication.k8s.io/v1", "command": self.command,
            "args": [self.folder.path()], "env": {"REPLY_FILE": "reply"},
        }})
    }

    fn has_run(&self) -> bool {
        self.folder.path().join("ran").exists()
    }
}

#[test]
fn a_client_certificate_works_and_a_new_one_is_picked_up() {
    let case = Case::start("certificate");
    let register = |user| {
        let issued = edge().client_certificate(user, "system:masters").unwrap();
        let [certificate, key] = [issued.certificate, issued.key].map(|pem| BASE64_STANDARD.encode(pem));
        case.register_edge(json!({"tlsClientConfig": {"certData": certificate, "keyData": key}}), json!({}))
    };
    case.deliver_with("app", &[config_map("before")], register("certificate-old"));
    register("certificate-new");
    case.reconsider("app");
    case.push("app", &[config_map("before"), config_map("after")]);
    case.await_synced("app");
    assert_eq!(written_on_edge_by("certificate-old"), ["before"]);
    assert_eq!(written_on_edge_by("certificate-new"), ["after"]);
}

#[test]
fn a_wrong_token_is_reported_unprinted_and_a_corrected_one_is_picked_up() {
    let case = Case::start("token");
    case.push("app", &[config_map("remote")]);
    case.declare("app", case.register_edge(json!({"bearerToken": "mistyped-token"}), json!({})));
    let application = case.await_complaint("app", "Unauthorized");
    assert!(!format!("{application}{}", case.controller().process.log()).contains("mistyped-token"));
    case.register_edge(json!({"bearerToken": edge().token}), json!({}));
    assert_eq!(complaints(&case.await_synced("app")), "");
}

#[test]
fn a_cluster_whose_certificate_is_not_trusted_gets_nothing() {
    let case = Case::start("untrusted");
    case.push("app", &[config_map("remote")]);
    case.declare("app", case.register_edge(json!({"bearerToken": edge().token, "tlsClientConfig": null}), json!({})));
    case.await_complaint("app", "certificate");
    assert!(names_in(&edge().api, CONFIG_MAP, case.name).is_empty());
}

#[test]
fn a_listed_credential_command_works_and_is_asked_again_when_its_token_expires() {
    let everything = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]);
    let mut case = Case::prepare("exec");
    let login = Login::new(&edge_account("exec-old", everything.clone()));
    case.serve(&["--allow-exec", &login.command]);
    case.deliver_with("app", &[config_map("before")], case.register_edge(login.credentials(), json!({})));
    login.issue(&edge_account("exec-new", everything));
    case.push("app", &[config_map("before"), config_map("after")]);
    case.await_synced("app");
    assert_eq!(written_on_edge_by("system:serviceaccount:default:exec-old"), ["before"]);
    assert_eq!(written_on_edge_by("system:serviceaccount:default:exec-new"), ["after"]);
}

#[test]
fn a_credential_command_runs_neither_unlisted_nor_for_a_project_scoped_secret() {
    let (listed, unlisted) = (Login::new(&edge().token), Login::new(&edge().token));
    let mut case = Case::prepare("no-exec");
    case.serve(&["--allow-exec", &listed.command]);
    case.push("app", &[config_map("remote")]);
    case.declare("app", case.register_edge(unlisted.credentials(), json!({})));
    case.await_complaint("app", "--allow-exec");

    case.register_edge(listed.credentials(), json!({"project": "default"}));
    case.await_complaint("app", "project");
    case.reconsider("app");
    assert!(!unlisted.has_run() && !listed.has_run());
}

#[test]
fn a_local_repository_is_read_only_under_a_listed_folder() {
    let mut case = Case::start("local");
    let (folder, listed) = (case.repository.folder.display().to_string(), Scratch::new().unwrap());
    let listed_folder = listed.path().display().to_string();
    std::os::unix::fs::symlink(&folder, listed.path().join("link")).unwrap();
    case.push("app", &[config_map("local")]);
    let from = |url: &str| json!({"source": {"repoURL": url, "path": "app"}});
    case.declare("app", from(&format!("file://{folder}")));
    let unlisted = "folders that the operator lists";
    case.await_complaint("app", unlisted);

    case.serve(&["--allow-local-repo", &listed_folder]);
    let climbing = format!("{listed_folder}{}{folder}", "/..".repeat(listed.path().components().count()));
    for (name, url, refusal) in [
        ("path", folder.clone(), unlisted),
        ("link", format!("{listed_folder}/link"), unlisted),
        ("climbing", climbing, "is not permitted"),
    ] {
        case.declare(name, from(&url));
        case.await_complaint(name, refusal);
        case.patch_application(name, json!({"metadata": {"finalizers": null}}));
        case.delete_application(name);
    }
    assert!(case.config_maps().is_empty());

    case.serve(&["--allow-local-repo", &folder]);
    case.await_synced("app");
    assert_eq!(case.config_maps(), ["local"]);
}

#[test]
fn a_project_scoped_secret_cannot_open_a_local_repository() {
    let mut case = Case::prepare("local-scoped");
    let folder = case.repository.folder.display().to_string();
    let url = format!("file://{folder}");
    case.project("tenant", json!({"sourceRepos": ["https://git.example.com/*"]}));
    case.register("repository", "smuggled", json!({"url": url, "project": "tenant"}));
    case.serve(&["--allow-local-repo", &folder]);
    case.push("app", &[config_map("local")]);
    case.declare("app", json!({"project": "tenant", "source": {"repoURL": url}}));
    let application = case.await_application("app", "a decision", |it| it["status"]["sync"]["status"].is_string());
    assert!(complaints(&application).contains(&folder));
    assert!(case.config_maps().is_empty());
}

#[test]
fn a_changed_repository_password_is_picked_up_and_never_printed() {
    let case = Case::start("password");
    let prefix = case.repository.url.rsplit_once('/').unwrap().0;
    let register = |password| {
        case.register("repo-creds", "login", json!({"url": prefix, "username": "reader", "password": password}))
    };
    case.repository.require_login("reader", "first-password");
    register("first-password");
    case.deliver("app", &[setting("app", "old")]);

    case.repository.require_login("reader", "second-password");
    case.push("app", &[setting("app", "new")]);
    let refused = case.await_complaint("app", &case.repository.url);
    register("second-password");
    case.await_synced("app");
    assert_eq!(case.value("app"), "new");
    assert!(!format!("{refused}{}", case.controller().process.log()).contains("-password"));
}
