//! What `install` and `cluster` do with no cluster.

use serde_json::{Value, json};

use crate::support::{TIPHYS, tiphys};

const NAMED: (&str, &str) = ("cluster.yaml", "name: pier\n");
const ACTIVE: (&str, &str) = ("secrets.yaml", "argocd: {kubeconfig: hub}\n");

fn printed(files: &[(&str, &str)], more: &[&str]) -> Vec<Value> {
    let ran = tiphys(files, &[&["install", "--print", "--image", "example.com/tiphys:1"], more].concat());
    assert_eq!(ran.code, 0, "{ran:?}");
    tiphys_yaml::parse_all(&ran.stdout).unwrap().into_iter().map(|document| document.value).collect()
}

#[test]
fn pods_are_replaced_one_by_one_and_only_the_controller_has_the_token() {
    let objects = printed(&[], &["-n", "delivery", "--replicas", "3", "--", "--insecure"]);
    let spec = &objects.last().unwrap()["spec"];
    assert_eq!([&spec["replicas"], &spec["strategy"]["rollingUpdate"]["maxSurge"]], [3, 0]);
    let pod = &spec["template"]["spec"];
    assert_eq!(pod["automountServiceAccountToken"], false);
    assert!(
        pod["containers"][0].to_string().contains("serviceaccount")
            && !pod["initContainers"].to_string().contains("token")
    );
    assert_eq!(pod["containers"][0]["readinessProbe"]["httpGet"]["scheme"], "HTTP");
    assert!(!json!(objects).to_string().contains(r#""namespace":"argocd""#));
}

#[test]
fn a_sidecar_patch_for_argo_cd_needs_only_our_name() {
    let manifests = include_str!("../../../../deploy/manifests/install.yaml");
    let labels = json!({"app.kubernetes.io/name": "argocd-repo-server"});
    let mounts = json!([{"name": "var-files", "mountPath": "/var/run/argocd"}, {"name": "plugins", "mountPath": "/p"}]);
    let patch = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "tiphys"}, "spec": {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "cmp", "volumeMounts": mounts}]}},
    }});
    let kustomization = "{namespace: argocd, resources: [all.yaml], patches: [{path: patch.yaml}]}";
    let ran = tiphys(
        &[("all.yaml", manifests), ("patch.yaml", &patch.to_string()), ("kustomization.yaml", kustomization)],
        &["render", "."],
    );
    let objects = tiphys_yaml::parse_all(&ran.stdout).unwrap();
    let spec = |kind: &str| {
        &objects.iter().find(|it| it.value["kind"] == kind).unwrap_or_else(|| panic!("{ran:?}")).value["spec"]
    };
    let template = &spec("Deployment")["template"];
    assert_eq!(template["spec"]["containers"].as_array().unwrap().len(), 2);
    for name in ["var-files", "plugins"] {
        assert!(template["spec"]["volumes"].as_array().unwrap().iter().any(|volume| volume["name"] == name));
    }
    assert!(
        spec("Service")["selector"]
            .as_object()
            .unwrap()
            .iter()
            .all(|(key, value)| template["metadata"]["labels"][key] == *value)
    );
}

#[test]
fn the_init_container_leaves_the_sidecars_server() {
    let folder = tempfile::tempdir().unwrap();
    let command = printed(&[], &[]).pop().unwrap()["spec"]["template"]["spec"]["initContainers"][0]["args"][0].take();
    assert!(
        std::process::Command::new(TIPHYS)
            .arg(command.as_str().unwrap())
            .arg(folder.path())
            .status()
            .unwrap()
            .success()
    );
    let help = std::process::Command::new(folder.path().join("argocd-cmp-server")).arg("--help").output().unwrap();
    assert!(String::from_utf8(help.stdout).unwrap().contains("tiphys cmp-server"));
}

#[test]
fn roots_follow_what_they_need_and_replace_our_defaults() {
    let apps = "\u{feff}---\r\n{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: root}}\r\n---\r\n---\r\n\
                {apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: default}, spec: {}}\r\n";
    let objects = printed(&[("apps.yaml", apps)], &["--apps", "apps.yaml"]);
    let ours: Vec<_> = objects.iter().filter(|object| object["apiVersion"] == "argoproj.io/v1alpha1").collect();
    assert_eq!(ours.iter().map(|object| &object["kind"]).collect::<Vec<_>>(), ["AppProject", "Application"]);
    assert_eq!([&ours[0]["spec"], &ours[1]["metadata"]["namespace"]], [&json!({}), &json!("argocd")]);
}

#[test]
fn each_outcome_is_told_with_its_exit_code() {
    let broken = ("kubeconfig", "users:\n- name: a\n  user:\n    token: hush\n   stray: [\n");
    let two_faults = ("cluster.yaml", "name: pier\nargocd:\n  snyc: true\n  admins: a\n");
    let cases = [
        (&[][..], "install --print", 2, "--image"),
        (&[], "install --print --image a -- --no-such-flag", 1, "--no-such-flag"),
        (&[], "install --print --image a -- --listen=127.0.0.1:1", 1, "--listen"),
        (
            &[("a.yaml", "\nkind: Pod")],
            "install --print --image a --apps a.yaml",
            1,
            "a.yaml:2: this is not an Application",
        ),
        (&[], "cluster validate", 1, "cluster.yaml: cannot be read"),
        (&[NAMED], "cluster validate", 0, "are valid"),
        (
            &[two_faults],
            "cluster plan",
            1,
            "2 problems\n./cluster.yaml:3: argocd.snyc is not a known key; did you mean sync?",
        ),
        (&[NAMED], "cluster converge", 0, "skipped"),
        (&[NAMED, ACTIVE], "cluster plan", 0, "deferred"),
        (&[NAMED, ACTIVE], "cluster converge", 1, "kubeconfig"),
        (&[NAMED, ACTIVE, broken], "cluster validate", 1, "kubeconfig:5"),
        (&[broken], "app list --kubeconfig kubeconfig", 1, "kubeconfig:5"),
    ];
    for (files, words, code, expected) in cases {
        let ran = tiphys(files, &words.split(' ').collect::<Vec<_>>());
        let said = format!("{}{}", ran.stdout, ran.stderr);
        assert!(ran.code == code && said.contains(expected) && !said.contains("hush"), "{words}: {ran:?}");
    }
}
