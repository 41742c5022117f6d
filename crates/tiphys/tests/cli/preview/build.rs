use std::fs;

use super::*;

impl Checkout {
    fn build(&self, more: &str) -> Ran {
        self.run(format!("build root.yaml --out {} {more}", self.home.path().join("out").display()).trim())
    }

    fn built(&self) -> Vec<String> {
        let folders = fs::read_dir(self.home.path().join("out")).into_iter().flatten();
        let files = folders.flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap());
        let inner =
            |file: fs::DirEntry| file.path().strip_prefix(self.home.path().join("out")).unwrap().display().to_string();
        let mut names: Vec<_> = files.map(|file| inner(file.unwrap())).collect();
        names.sort();
        names
    }

    fn objects(&self, file: &str) -> Vec<Value> {
        let text = fs::read_to_string(self.home.path().join("out").join(file)).unwrap();
        tiphys_yaml::parse_all(&text).unwrap().into_iter().map(|it| it.value).filter(|it| !it.is_null()).collect()
    }
}

#[test]
fn applications_sets_and_clusters_are_followed_wherever_they_are_found() {
    let (checkout, root) = (Checkout::new(), application("apps", json!({})));
    checkout
        .put("root.yaml", &[root.clone(), project(json!({}))])
        .put("apps/all.yaml", &[root, set("dns", edges()), application("clusters", json!({}))])
        .put("clusters/all.yaml", &[cluster("east"), cluster("west")])
        .put("dns/all.yaml", &[setting("dns", "1"), object("rbac.authorization.k8s.io/v1", "ClusterRole", "dns")]);
    let ran = checkout.build("");
    assert_eq!((ran.code, ran.stderr.lines().count()), (0, 1), "{ran:?}");
    let files = ["east/dns-east.yaml", "in-cluster/apps.yaml", "in-cluster/clusters.yaml", "west/dns-west.yaml"];
    assert_eq!(checkout.built(), files);
    let mark = |object, id| annotated(object, "argocd.argoproj.io/tracking-id", id);
    let expected = [
        mark(with(setting("dns", "1"), json!({"metadata": {"namespace": "dns"}})), "dns-west:/ConfigMap:dns/dns"),
        mark(
            object("rbac.authorization.k8s.io/v1", "ClusterRole", "dns"),
            "dns-west:rbac.authorization.k8s.io/ClusterRole:dns/dns",
        ),
    ];
    assert_eq!(checkout.objects("west/dns-west.yaml"), expected);
}

#[test]
fn an_application_that_redefines_itself_takes_its_own_form() {
    let checkout = Checkout::new();
    let own = application("apps", json!({"source": {"directory": {"recurse": true}}}));
    checkout.put("root.yaml", &[application("apps", json!({}))]).put("apps/self.yaml", &[own]);
    checkout.put("apps/deep/a.yaml", &[setting("deep", "1")]);
    assert_eq!(checkout.build("").code, 0);
    assert_eq!(checkout.objects("in-cluster/apps.yaml").len(), 2);
}

#[test]
fn the_files_are_those_that_a_commit_would_hold() {
    let checkout = Checkout::new();
    checkout.put("root.yaml", &[application("a", json!({}))]).put("a/gone.yaml", &[setting("gone", "1")]);
    checkout.put("a/edited.yaml", &[setting("edited", "1")]).repository.write(".gitignore", "ignored.yaml\n").unwrap();
    checkout.commit();
    checkout.put("a/edited.yaml", &[setting("edited", "2")]).put("a/ignored.yaml", &[setting("ignored", "1")]);
    checkout.put("a/new é.yaml", &[setting("new", "3")]);
    fs::remove_file(checkout.repository.folder.join("a/gone.yaml")).unwrap();
    assert_eq!(checkout.build("").code, 0);
    let values: Vec<_> = checkout.objects("in-cluster/a.yaml").iter().map(|it| it["data"]["value"].clone()).collect();
    assert_eq!(values, ["2", "3"]);
}

#[test]
fn mistakes_are_errors_and_nothing_is_written() {
    let (a, b) = (|changes| application("a", changes), |changes| application("b", changes));
    let after = |app, other| annotated(app, "tiphys.dev/depends-on", other);
    let cases = [
        (
            vec![a(json!({})), a(json!({"source": {"path": "b"}}))],
            "two different Applications have this name: root.yaml:1 and",
        ),
        (
            vec![a(json!({})), b(json!({"source": {"path": "a"}}))],
            "ConfigMap argocd/a on in-cluster is wanted by several",
        ),
        (
            vec![a(json!({})), project(json!({"sourceRepos": []}))],
            "a: application repo https://git.example.com/org/fleet.git is not",
        ),
        (vec![a(json!({})), project(json!({"destinations": []}))], "do not match any of the allowed destinations"),
        (
            vec![a(json!({})), project(json!({"namespaceResourceWhitelist": []}))],
            "a/all.yaml:1: ConfigMap argocd/a: resource",
        ),
        (
            vec![a(json!({"destination": {"server": null, "name": "eats"}})), cluster("east")],
            "unknown destination: cluster \"eats\"",
        ),
        (vec![after(a(json!({})), "b"), after(b(json!({})), "a")], "forms a cycle: a -> b -> a"),
        (vec![a(json!({"source": {"path": "c"}}))], "a: c: app path does not exist"),
        (vec![a(json!({"sauce": 1}))], "spec.sauce is not supported"),
        (vec![application("../a", json!({}))], "Kubernetes allows no Application \"../a\""),
        (vec![setting("a", "1")], "root.yaml has no Application"),
    ];
    let checkout = Checkout::new();
    checkout.put("a/all.yaml", &[setting("a", "1")]).put("b/all.yaml", &[setting("b", "1")]);
    for (root, complaint) in cases {
        let ran = checkout.put("root.yaml", &root).build("");
        assert!(ran.code == 1 && ran.stderr.contains(complaint), "{complaint}: {ran:?}");
        assert_eq!(checkout.built(), [""; 0]);
    }
}

#[test]
fn only_its_own_files_are_removed_and_only_when_all_is_known() {
    let (checkout, [a, b]) = (Checkout::new(), ["a", "b"].map(|name| application(name, json!({}))));
    checkout.put("a/all.yaml", &[setting("a", "1")]).put("b/all.yaml", &[setting("b", "1")]);
    assert_eq!(checkout.put("root.yaml", &[a.clone(), b]).build("").code, 0);
    let out = checkout.home.path().join("out/in-cluster");
    fs::copy(out.join("b.yaml"), out.join("copy.yaml")).unwrap();

    let ran = checkout.put("root.yaml", &[a.clone(), set("a", edges())]).build("");
    assert!(ran.code == 0 && ran.stderr.contains("unknown: ApplicationSet a: "), "{ran:?}");
    assert_eq!(checkout.put("root.yaml", &[a.clone(), application("broken", json!({}))]).build("--keep-going").code, 1);
    assert_eq!(checkout.built(), ["in-cluster/a.yaml", "in-cluster/b.yaml", "in-cluster/copy.yaml"]);

    assert_eq!(checkout.put("root.yaml", &[a]).build("").code, 0);
    assert_eq!(checkout.built(), ["in-cluster/a.yaml", "in-cluster/copy.yaml"]);
    let ran = checkout.put("root.yaml", &[application("copy", json!({"source": {"path": "a"}}))]).build("");
    assert!(ran.code == 1 && ran.stderr.contains("copy.yaml was not written by `tiphys build`"), "{ran:?}");
}

#[test]
fn a_clusters_file_gives_labels_versions_and_scopes() {
    let checkout = Checkout::new();
    let listed = json!([{
        "name": "../eu/1", "server": "https://eu.example.com", "labels": {"tier": "edge"}, "version": "v1.31.2",
        "apis": ["x.example/v1", "x.example/v1/Zone"], "clusterScoped": ["x.example/v1/Zone"],
    }]);
    let root = with(set("chart", edges()), json!({"spec": {"template": {"metadata": {"name": "chart"}}}}));
    checkout.put("root.yaml", &[root]).put("clusters.yaml", &[listed]);
    checkout.put("chart/Chart.yaml", &[json!({"apiVersion": "v2", "name": "chart", "version": "1.0.0"})]);
    let zone = "apiVersion: x.example/v1\nkind: Zone\nmetadata: {name: z}\nspec: {{ .Capabilities.KubeVersion.Minor }}";
    checkout.repository.write("chart/templates/zone.yaml", zone).unwrap();
    assert_eq!(checkout.build("--clusters clusters.yaml").code, 0);
    let zone = &checkout.objects("%2E.%2Feu%2F1/chart.yaml")[0];
    assert_eq!((&zone["spec"], &zone["metadata"]["namespace"]), (&json!(31), &Value::Null));

    let ran =
        checkout.put("clusters.yaml", &[json!([{"server": "s", "lables": {}}])]).build("--clusters clusters.yaml");
    assert!(ran.stderr.starts_with("error: clusters.yaml:1: cluster 1: lables: unknown field"), "{ran:?}");
}

#[test]
fn another_repository_is_fetched_with_the_users_credentials_or_read_from_a_folder() {
    let checkout = Checkout::new();
    let other = checkout.server.repository("other").unwrap();
    other.write("a/all.yaml", tiphys_yaml::to_string(&setting("a", "pushed"))).unwrap();
    other.commit("Add").unwrap();
    other.write("a/all.yaml", tiphys_yaml::to_string(&setting("a", "local"))).unwrap();
    other.require_login("me", "p@ss%41");
    let changes = json!({"source": {"repoURL": other.url, "targetRevision": "main"}, "destination": {"server": "https://c.example.com:6443"}});
    checkout.put("root.yaml", &[application("a", changes)]);
    let value = |more: &str| {
        let ran = checkout.build(more);
        if ran.code == 0 {
            checkout.objects("c.example.com/a.yaml")[0]["data"]["value"].to_string()
        } else {
            ran.stderr
        }
    };

    assert!(value("--offline").contains("are unknown with --offline"));
    assert_eq!(value(&format!("--offline --repo {}={}", other.url, other.folder.display())), "\"local\"");
    assert_eq!(other.requests(), 0);
    assert!(value("").contains("401"));
    let login = other.url.replace("://", "://me:p%40ss%2541@");
    fs::write(checkout.home.path().join(".git-credentials"), login + "\n").unwrap();
    checkout.repository.git(&["config", "credential.helper", "store"]).unwrap();
    assert_eq!(value(""), "\"pushed\"");
}

#[test]
fn kustomize_options_come_from_the_fleets_settings_or_from_the_flags() {
    let (checkout, a) = (Checkout::new(), application("a", json!({})));
    checkout.put("a/kustomization.yaml", &[json!({"resources": ["../outside.yaml"]})]);
    checkout.put("outside.yaml", &[setting("a", "1")]).put("root.yaml", std::slice::from_ref(&a));
    assert_eq!((checkout.build("").code, checkout.build("--load-restrictor LoadRestrictionsNone").code), (1, 0));
    let options = json!({"data": {"kustomize.buildOptions": "--load-restrictor LoadRestrictionsNone"}});
    checkout.put("settings/all.yaml", &[with(object("v1", "ConfigMap", "argocd-cm"), options)]);
    assert_eq!(checkout.put("root.yaml", &[a, application("settings", json!({}))]).build("").code, 0);
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    let ran = Checkout::new().run("completions bash");
    assert!(ran.code == 0 && ran.stdout.contains("--keep-going"), "{ran:?}");
}
