use super::*;

impl Checkout {
    fn plan(&self, more: &str) -> Ran {
        self.run(format!("plan root.yaml --base HEAD {more}").trim())
    }

    /// Each changed Application's status and action, and then each object's action.
    fn verdicts(&self) -> Vec<String> {
        let report: Value = serde_json::from_str(&self.plan("-o json").stdout).unwrap();
        let words = |parts: &[&Value]| parts.iter().filter_map(|part| part.as_str()).collect::<Vec<_>>().join(" ");
        let list = |value: &Value| value.as_array().unwrap().clone();
        let applications =
            list(&report["applications"]).into_iter().map(|it| words(&[&it["status"], &it["name"], &it["action"]]));
        let objects = list(&report["changes"]).into_iter().flat_map(|change| {
            list(&change["objects"])
                .into_iter()
                .map(move |it| words(&[&change["action"], &change["kind"], &it["name"]]))
        });
        applications.chain(objects).collect()
    }
}

fn web(image: &str) -> Value {
    let template = json!({"spec": {"containers": [{"name": "web", "image": image}]}});
    with(object("apps/v1", "Deployment", "web"), json!({"spec": {"template": template}}))
}

fn password(value: &str) -> Value {
    with(object("v1", "Secret", "db"), json!({"stringData": {"password": value, "user": "hunter0"}}))
}

fn two_clusters() -> Checkout {
    let checkout = Checkout::new();
    checkout.put("root.yaml", &[project(json!({})), cluster("east"), cluster("west"), set("shop", edges())]);
    checkout.put("shop/all.yaml", &[web("web:1"), password("hunter1"), setting("old", "1")]).commit();
    checkout
}

#[test]
fn one_change_on_many_clusters_is_shown_once() {
    let checkout = two_clusters();
    assert_eq!(checkout.plan("--exit-code").code, 0);
    checkout.put("shop/all.yaml", &[web("web:2"), password("hunter2")]);
    let stdout = format!(
        "Deletions
- delete ConfigMap shop/old on east, west

Applications
  changed shop-east (east)
  changed shop-west (west)

Restarts
! Deployment shop/web on east, west

Changes
@ update Deployment shop/web on east, west
    spec.template.spec.containers[name=web].image
-     web:1
+     web:2
@ update Secret shop/db on east, west
    data.password
-     ++++++++
+     ++++++++ (changed)

Changes against {}. Applications: 2 changed. Objects: 2 to delete, 4 to update. Workloads to restart: 2.
",
        &checkout.repository.head().unwrap()[..7]
    );
    assert_eq!(checkout.plan(""), Ran { code: 0, stdout, stderr: String::new() });
    assert_eq!(checkout.plan("--exit-code").code, 1);
}

#[test]
fn no_form_shows_a_secret() {
    let checkout = two_clusters();
    let north = with(cluster("north"), json!({"stringData": {"config": "{\"bearerToken\": \"hunter3\"}"}}));
    checkout
        .put("root.yaml", &[cluster("east"), north, set("shop", edges())])
        .put("shop/all.yaml", &[password("hunter2")]);
    for form in ["text", "markdown", "json"] {
        let said = format!("{:?}", checkout.plan(&format!("-o {form}")));
        assert!(said.contains("++++++++") && said.contains("shop-north") && said.contains("shop-west"), "{said}");
        assert!(["hunter", "aHVudGVy", "eyJiZWFy"].iter().all(|secret| !said.contains(secret)), "{said}");
    }
}

#[test]
fn deletions_follow_the_controllers_rules() {
    let option = |name, option| annotated(setting(name, "1"), "argocd.argoproj.io/sync-options", option);
    let (plain, other, namespace) = (setting("x", "1"), setting("y", "1"), object("v1", "Namespace", "argocd"));
    let (a, b) = (application("a", json!({})), application("b", json!({})));
    let orphaning = with(a.clone(), json!({"metadata": {"finalizers": null}}));
    // The Applications, the objects of `a` and those of `b`: before, and after.
    type State<'a> = [&'a [&'a Value]; 3];
    let cases: [(State, State, &[&str]); 8] = [
        (
            [&[&a, &b], &[&plain], &[]],
            [&[&b], &[&plain], &[]],
            &["removed a delete", "changed apps", "delete ConfigMap x"],
        ),
        (
            [&[&orphaning, &b], &[&plain], &[]],
            [&[&b], &[], &[]],
            &["removed a delete", "changed apps", "leave ConfigMap x"],
        ),
        ([&[&a], &[&plain], &[]], [&[], &[&plain], &[]], &["removed a hold", "changed apps"]),
        ([&[&a], &[&plain], &[]], [&[&a], &[], &[]], &["changed a", "hold ConfigMap x"]),
        ([&[&a, &b], &[&plain, &other], &[]], [&[&a, &b], &[&other], &[&plain]], &["changed a", "leave ConfigMap x"]),
        (
            [&[&a], &[&plain, &option("y", "Prune=confirm")], &[]],
            [&[&a], &[&plain], &[]],
            &["changed a", "hold ConfigMap y"],
        ),
        (
            [&[&a], &[&plain, &option("y", "Prune=false")], &[]],
            [&[&a], &[&plain], &[]],
            &["changed a", "leave ConfigMap y"],
        ),
        ([&[&a], &[&plain, &namespace], &[]], [&[&a], &[&plain], &[]], &["changed a", "leave Namespace argocd"]),
    ];
    let checkout = Checkout::new();
    checkout.put("root.yaml", &[application("apps", json!({}))]);
    let write = |state: State| {
        for (folder, objects) in ["apps", "a", "b"].into_iter().zip(state) {
            checkout.put(&format!("{folder}/all.yaml"), &objects.iter().copied().cloned().collect::<Vec<_>>());
        }
    };
    for (before, after, expected) in cases {
        write(before);
        checkout.commit();
        write(after);
        assert_eq!(checkout.verdicts(), expected);
    }
}

#[test]
fn a_set_that_would_lose_all_is_held_and_one_that_fails_is_unknown() {
    let checkout = two_clusters();
    let verdicts = |set| {
        checkout.put("root.yaml", &[project(json!({})), cluster("east"), cluster("west"), set]);
        checkout.verdicts().into_iter().filter(|line| !line.starts_with("update")).collect::<Vec<_>>()
    };
    let empty = set("shop", json!({"list": {"elements": []}}));
    assert_eq!(verdicts(empty.clone()), ["removed shop-east hold", "removed shop-west hold"]);
    assert_eq!(verdicts(annotated(empty, "tiphys.dev/allow-empty", "true"))[0], "removed shop-east delete");
    let pulls = set("shop", json!({"pullRequest": {"github": {"owner": "org", "repo": "shop"}}}));
    assert_eq!(verdicts(pulls), ["unknown shop-east", "unknown shop-west"]);
}

#[test]
fn a_source_that_breaks_is_unknown_and_its_repair_passes() {
    let checkout = two_clusters();
    checkout.repository.write("shop/all.yaml", "apiVersion: v1\nkind: a: b\nmetadata: {}").unwrap();
    assert_eq!(
        (checkout.plan("").code, checkout.verdicts()),
        (1, ["unknown shop-east", "unknown shop-west"].map(String::from).into())
    );
    checkout.commit();
    let ran = checkout.put("shop/all.yaml", &[web("web:1")]).plan("");
    assert!(ran.code == 0 && ran.stdout.contains("shop-east, shop-west: at the base: shop/all.yaml:2"), "{ran:?}");
    assert!(checkout.run("plan root.yaml --base=--all").stderr.contains("has no commit \"--all\""));
}

#[test]
fn a_checkout_that_no_application_reads_is_pointed_out() {
    let checkout = two_clusters();
    checkout.repository.git(&["remote", "set-url", "origin", "https://git.example.com/fork/fleet"]).unwrap();
    assert!(checkout.plan("--offline").stdout.contains("no repoURL is a remote of this checkout"));
    checkout.put("shop/all.yaml", &[web("web:2")]);
    assert!(checkout.plan(&format!("--offline --repo {URL}=.")).stdout.contains("Workloads to restart: 2."));
}

#[test]
fn a_generated_password_is_no_change() {
    let checkout = Checkout::new();
    checkout.put("root.yaml", &[application("chart", json!({}))]).put("chart/templates/a.yaml", &[setting("a", "1")]);
    checkout.put("chart/Chart.yaml", &[json!({"apiVersion": "v2", "name": "chart", "version": "1.0.0"})]);
    checkout.put("chart/templates/db.yaml", &[password("p{{ randAlphaNum 9 }}")]).commit();
    checkout.put("chart/templates/a.yaml", &[setting("a", "2")]);
    assert_eq!(checkout.verdicts(), ["changed chart", "update ConfigMap a"]);
}

#[test]
fn markdown_fits_its_limit_and_keeps_text_inside_its_blocks() {
    let checkout = two_clusters();
    let many: Vec<_> =
        (0..300).map(|index| setting(&format!("s{index}"), &format!("{index}\n~~~~\n<b>\u{1b}[2J"))).collect();
    let markdown = checkout.put("shop/all.yaml", &many).plan("-o markdown --markdown-limit 5000").stdout;
    assert!((3000..=5000).contains(&markdown.len()), "{}", markdown.len());
    assert!(markdown.contains("- delete Deployment shop/web on east, west") && markdown.contains("Lines left out: "));
    let fences = markdown.lines().filter(|line| line.trim_start().starts_with('~')).collect::<Vec<_>>();
    assert_eq!(fences, ["~~~~diff", "~~~~"].repeat(3));
    assert!(!markdown.contains('\u{1b}'));
}
