//! `tiphys cluster`.

use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tiphys_testbed::{Scratch, free_address};

use crate::case::*;
use crate::objects::*;
use crate::program::{run, succeed};

const SECRET: &str = "v1/Secret";
const PROJECT: &str = "argoproj.io/v1alpha1/AppProject";
const TOKEN: &str = "hush: 'git'\n#";

struct Folder<'a> {
    case: &'a Case,
    files: Scratch,
}

impl<'a> Folder<'a> {
    fn new(case: &'a Case) -> Self {
        let files = Scratch::new().unwrap();
        std::fs::copy(&edge().kubeconfig, files.path().join("kubeconfig")).unwrap();
        std::fs::copy(&case.installation.kubeconfig, files.path().join("hub")).unwrap();
        Self { case, files }
    }

    fn write(&self, cluster: Value, secrets: Value) {
        let (cluster, secrets) =
            (cluster.with(json!({"name": self.case.name})), secrets.with(json!({"argocd": {"kubeconfig": "hub"}})));
        self.files.write("cluster.yaml", tiphys_yaml::to_string(&cluster)).unwrap();
        self.files.write("secrets.yaml", tiphys_yaml::to_string(&secrets)).unwrap();
    }

    fn repositories(&self) -> Value {
        json!({"argocd": {"git": {"url": self.case.repository.url}, "infra": {"url": self.case.repository.url}}})
    }

    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(binary());
        command
            .arg("cluster")
            .args(words.split(' '))
            .arg("-C")
            .arg(self.files.path())
            .args(["-n", self.case.control()]);
        command
    }

    fn report(&self, verb: &str) -> (i32, Value) {
        let ran = run(&mut self.command(&format!("{verb} -o json")));
        (ran.code, serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}")))
    }

    fn on_hub(&self, kind: &str) -> Vec<String> {
        let all = names_in(self.case.api, kind, self.case.control());
        all.into_iter().filter(|name| !LOGIN_SECRETS.contains(&name.as_str())).collect()
    }
}

fn text(secret: &Value, key: &str) -> String {
    String::from_utf8(BASE64_STANDARD.decode(secret["data"][key].as_str().unwrap()).unwrap()).unwrap()
}

#[test]
fn a_registered_cluster_gets_its_infrastructure_and_keeps_it_after_destroy() {
    let case = Case::start("registered");
    let child = json!({
        "project": "{{ .Values.cluster.name }}",
        "source": {"repoURL": case.repository.url, "targetRevision": "main", "path": "base"},
        "destination": {"server": "{{ .Values.cluster.url }}", "namespace": case.name},
        "syncPolicy": {"automated": {}, "syncOptions": ["CreateNamespace=true"]},
    });
    let child = object(APPLICATION, "registered-base").with(json!({"spec": child}));
    case.repository.write("charts/apps/Chart.yaml", "{apiVersion: v2, name: apps, version: 1.0.0}").unwrap();
    let template = format!("{{{{ if .Values.sync }}}}\n{}{{{{ end }}}}", tiphys_yaml::to_string(&child));
    case.repository.write("charts/apps/templates/base.yaml", template).unwrap();
    case.push("base", &[config_map("delivered")]);
    let folder = Folder::new(&case);
    let login = json!({"argocd": {"git": {"username": "deploy", "token": TOKEN}}});
    folder.write(folder.repositories().with(json!({"argocd": {"sync": true}})), login);

    let planned = succeed(&mut folder.command("plan"));
    assert_eq!((planned.stdout.matches(" create").count(), folder.on_hub(SECRET).len()), (5, 0), "{planned:?}");
    let converged = succeed(&mut folder.command("converge"));
    let delivered = || edge().api.get(CONFIG_MAP, case.name, "delivered").unwrap().is_some();
    wait_until("the child to deliver", delivered);
    assert_eq!(folder.report("check").0, 0);
    assert_eq!(text(&case.api.get(SECRET, case.control(), "repo-registered").unwrap().unwrap(), "password"), TOKEN);
    let shown = format!("{planned:?}{converged:?}{:?}", case.api.list(APPLICATION, case.control()).unwrap());
    assert!(!shown.contains("hush") && !shown.contains(&edge().token));

    assert_eq!(run(&mut folder.command("destroy")).code, 1);
    succeed(&mut folder.command("destroy --dry-run"));
    assert_eq!(folder.on_hub(SECRET).len(), 2);
    std::fs::remove_file(folder.files.path().join("kubeconfig")).unwrap();
    succeed(&mut folder.command("destroy --yes"));
    assert_eq!((folder.on_hub(SECRET).len(), folder.on_hub(PROJECT)), (0, vec!["default".to_owned()]));
    assert_eq!(folder.on_hub(APPLICATION), ["registered-base"]);
    assert!(delivered());
    succeed(&mut folder.command("destroy --yes"));
}

#[test]
fn drift_and_leftovers_are_reported_and_converged() {
    let case = Case::prepare("drifting");
    let folder = Folder::new(&case);
    folder.write(folder.repositories(), json!({}));
    succeed(&mut folder.command("converge"));
    let writes = case.writes().len();
    succeed(&mut folder.command("converge"));
    assert_eq!(case.writes().len(), writes);

    case.api.patch(PROJECT, case.control(), case.name, &json!({"spec": {"sourceRepos": ["edited"]}})).unwrap();
    folder.write(json!({}), json!({}));
    let (code, report) = folder.report("check");
    assert_eq!((code, &report["drifted"]), (1, &json!(["apps", "cluster-apps", "project", "repo"])));
    assert_eq!(report["leftover"], json!(["repo", "apps", "cluster-apps"]));
    succeed(&mut folder.command("converge"));
    assert_eq!(folder.report("check").0, 0);
    assert_eq!(
        (folder.on_hub(APPLICATION).len(), folder.on_hub(SECRET)),
        (0, vec!["argocd-drifting-secret".to_owned()])
    );
    assert_eq!(folder.report("status").1["resources"], json!({"project": true, "secret": true}));
}

/// It has a cluster of its own, since the other tests would see its Cinder Secret and its Rancher agent.
#[test]
fn on_openstack_the_credential_goes_to_the_cluster_alone() {
    let (case, testbed) = (Case::prepare("clouded"), tiphys_testbed::Testbed::start(&["cloud"]).unwrap());
    let (folder, cloud) = (Folder::new(&case), &testbed[0]);
    std::fs::copy(&cloud.kubeconfig, folder.files.path().join("kubeconfig")).unwrap();
    cloud.api.create_namespace("cattle-system").unwrap();
    cloud.api.apply(&secret("cattle-credentials-1", json!({"namespace": "c-abcde"})).within("cattle-system")).unwrap();
    let configure = |enabled: bool| {
        let cluster =
            json!({"openstack": {"url": "https://cloud.example.com"}, "argocd": {"cinder": {"enabled": enabled}}});
        let credential = json!({"openstack": {"credential_id": "id", "credential_secret": "hush"}});
        folder.write(folder.repositories().with(cluster), credential);
    };
    let cinder = || cloud.api.get(SECRET, "cinder-csi", "cinder-csi-cloud-config").unwrap();
    let id = || {
        let secret = case.api.get(SECRET, case.control(), "argocd-clouded-secret").unwrap();
        secret.and_then(|secret| secret.annotation("rancher.cattle.io/cluster-id").map(String::from))
    };

    configure(true);
    let refused = run(&mut folder.command("converge"));
    assert!(refused.code == 1 && refused.stderr.contains("--openstack-project") && id().is_none(), "{refused:?}");
    succeed(&mut folder.command("converge --openstack-project boats"));
    assert!(text(&cinder().unwrap(), "cloud.conf").ends_with("application-credential-secret=hush"));
    assert_eq!(id().as_deref(), Some("c-abcde"));
    assert!(!format!("{:?}", case.api.list(APPLICATION, case.control()).unwrap()).contains("hush"));

    configure(false);
    assert_eq!(folder.report("check").1["leftover"], json!(["cinder-secret"]));
    succeed(&mut folder.command("converge"));
    assert_eq!(cinder(), None);
    configure(true);
    succeed(&mut folder.command("converge --openstack-project boats"));
    succeed(&mut folder.command("destroy --yes"));
    assert!(cinder().is_none() && cloud.api.get(NAMESPACE, "", "cinder-csi").unwrap().is_some());

    succeed(&mut folder.command("converge --openstack-project boats"));
    cloud.stop_api_server();
    let unreachable = run(&mut folder.command("converge --openstack-project boats"));
    assert!(unreachable.code == 1 && unreachable.stderr.contains("cannot reach"), "{unreachable:?}");
    assert_eq!(id().as_deref(), Some("c-abcde"));
    let (code, status) = folder.report("status");
    assert_eq!(
        (code, &status["resources"]["secret"], &status["resources"]["cinder-secret"]),
        (0, &json!(true), &Value::Null)
    );
    assert_eq!(run(&mut folder.command("destroy --yes")).code, 1);
    succeed(&mut folder.command("destroy --yes --hub-only"));
    assert_eq!(id(), None);
}

#[test]
fn nothing_is_written_if_the_hub_would_refuse_any_of_it() {
    let case = Case::prepare("unwelcome");
    let folder = Folder::new(&case);
    let oversized = json!({"argocd": {"git": {"token": "hush".repeat(300_000)}}});
    folder.write(folder.repositories(), oversized);
    let refused = run(&mut folder.command("converge"));
    assert!(refused.code == 1 && refused.stderr.contains("repo-unwelcome") && !refused.stderr.contains("hush"));
    assert_eq!(case.writes(), []);
}

#[test]
fn an_added_context_is_reached_with_an_account_of_its_own() {
    let case = Case::start("added");
    let files = Scratch::new().unwrap();
    let both = std::env::join_paths([&case.installation.kubeconfig, &edge().kubeconfig]).unwrap();
    let add = |words: &str| {
        let mut command = Command::new(binary());
        command.env("KUBECONFIG", &both).env("HOME", files.path()).args([
            "cluster",
            "add",
            "edge",
            "-n",
            case.control(),
        ]);
        run(command.args(words.split(' ')))
    };
    let added = add("--name harbour --label tier=test");
    assert_eq!(added.code, 0, "{added:?}");
    assert!(!added.stderr.contains("no token controller"), "{added:?}");
    let secrets = || {
        let all = case.api.list(SECRET, case.control()).unwrap();
        all.into_iter().filter(|it| !LOGIN_SECRETS.contains(&it.name())).collect::<Vec<_>>()
    };
    assert_eq!(secrets()[0]["metadata"]["labels"]["tier"], "test");
    assert!(!text(&secrets()[0], "config").contains(&edge().token));

    edge().api.create_namespace(case.name).unwrap();
    case.deliver_with("app", &[config_map("arrived")], json!({"destination": {"server": null, "name": "harbour"}}));
    let writes = edge().writes_by("system:serviceaccount:kube-system:argocd-manager").unwrap();
    assert!(writes.iter().any(|write| write.name == "arrived"));

    assert_eq!(add("--name harbour").code, 0);
    assert!(add("--name renamed").stderr.contains("--upsert"));
    let elsewhere = format!("--name harbour --server https://{}", free_address().unwrap());
    assert!(add(&elsewhere).stderr.contains("another cluster"));
    assert_eq!(add("--name renamed --upsert").code, 0);
    assert_eq!(secrets().iter().map(|secret| text(secret, "name")).collect::<Vec<_>>(), ["renamed"]);
}
