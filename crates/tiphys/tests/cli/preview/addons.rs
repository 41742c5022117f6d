use super::*;

fn fleet(checkout: &Checkout, selector: &str, value: &str) {
    let template = format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: info}}, data: {{value: '{value}'}}}}");
    let policy = annotated(setting("info", &template), "projectsveltos.io/template", "true");
    let spec = json!({"clusterSelector": selector, "policyRefs": [{"kind": "ConfigMap", "name": "info"}]});
    let profile = with(object("config.projectsveltos.io/v1alpha1", "ClusterProfile", "info"), json!({"spec": spec}));
    checkout
        .put("root.yaml", &[project(json!({})), cluster("east"), cluster("west"), application("addons", json!({}))]);
    checkout.put("addons/all.yaml", &[profile, policy]);
}

/// The action on the object `info` on each cluster but the hub.
fn actions(checkout: &Checkout) -> Vec<String> {
    let report: Value = serde_json::from_str(&checkout.run("plan root.yaml --base HEAD -o json").stdout).unwrap();
    let places = report["changes"].as_array().unwrap().iter().flat_map(|change| {
        let places = change["objects"].as_array().unwrap().iter().filter(|place| place["cluster"] != "in-cluster");
        places.map(|place| format!("{} {}", change["action"].as_str().unwrap(), place["cluster"].as_str().unwrap()))
    });
    let mut places: Vec<_> = places.collect();
    places.sort();
    places
}

#[test]
fn a_profile_is_built_and_planned_for_each_cluster() {
    let checkout = Checkout::new();
    fleet(&checkout, "tier=edge", "{{ .ClusterName }}");
    checkout.commit();
    let built = checkout.run("build root.yaml --out out");
    assert_eq!(built.code, 0, "{}", built.stderr);
    for name in ["east", "west"] {
        let file = checkout.repository.folder.join("out").join(name).read_dir().unwrap().next().unwrap().unwrap();
        assert!(std::fs::read_to_string(file.path()).unwrap().contains(&format!("value: {name}\n")));
    }
    fleet(&checkout, "tier=edge", "{{ .ClusterName | upper }}");
    assert_eq!(actions(&checkout), ["update east", "update west"]);
    fleet(&checkout, "tier=core", "{{ .ClusterName }}");
    assert_eq!(actions(&checkout), ["delete east", "delete west"]);
    fleet(&checkout, "tier=edge", "{{ .Missing }}");
    assert!(actions(&checkout).is_empty());
    assert!(checkout.run("build root.yaml --out out").stderr.contains("Missing"));
}
