//! What a chart is asked for, and what becomes of its objects.

use serde_json::{Value, json};
use tiphys_kustomize::Built;
use tiphys_snapshot::Remote;

use crate::support::{World, tree};

const VALUES: &str = "both: {a: file, b: file}\nlist: [file]";

fn pod(kustomization: &str) -> (Built, Vec<Remote>) {
    let world = World { flags: "--enable-helm", remote: Some(tree(&[("values.yaml", VALUES)])), ..World::default() };
    let files = tree(&[
        ("kustomization.yaml", "{resources: [app], namespace: outer}"),
        ("app/kustomization.yaml", kustomization),
        ("app/charts/local/values.yaml", VALUES),
        ("app/charts/kept-1.0.0/kept/values.yaml", VALUES),
        ("app/more.yaml", "more: yes"),
    ]);
    (world.build(&files, "").unwrap().remove(0), world.fetched.take())
}

#[test]
fn inline_values_meet_the_file_as_values_merge_says() {
    let values = |way: &str| -> Value {
        let chart = format!(
            "{{name: local, valuesMerge: '{way}', valuesInline: {{both: {{a: inline, c: inline}}, list: []}}}}"
        );
        pod(&format!("helmCharts: [{chart}]")).0.value["asked"]["values"][0].take()
    };
    assert_eq!(values(""), json!({"both": {"a": "inline", "b": "file", "c": "inline"}, "list": []}));
    assert_eq!(values("merge"), json!({"both": {"a": "file", "b": "file", "c": "inline"}, "list": ["file"]}));
    assert_eq!(values("replace"), json!({"both": {"a": "inline", "c": "inline"}, "list": []}));
}

#[test]
fn a_chart_is_told_the_overlays_namespace_and_its_objects_are_not_moved() {
    let (built, fetched) =
        pod("helmCharts: [{name: local, valuesFile: more.yaml, additionalValuesFiles: [more.yaml]}]");
    let asked = json!({"path": "app/charts/local", "namespace": "outer", "values": [{"more": true}, {"more": true}]});
    assert_eq!((&built.value["asked"], &built.value["metadata"], fetched), (&asked, &json!({"name": "chart"}), vec![]));
}

#[test]
fn a_chart_is_fetched_unless_that_version_is_kept_in_the_repository() {
    let fetched =
        |version| pod(&format!("helmCharts: [{{name: kept, repo: 'oci://charts.example/', version: {version}}}]")).1;
    let chart =
        Remote::Chart { repository: "oci://charts.example".into(), name: "kept".into(), version: "2.0.0".into() };
    assert_eq!((fetched("1.0.0"), fetched("2.0.0")), (vec![], vec![chart]));
}

#[test]
fn a_random_field_is_followed_until_something_overwrites_it() {
    let generated = |more: &str| pod(&format!("helmCharts: [{{name: local}}]\n{more}")).0.generated;
    let sidecar = "{apiVersion: v1, kind: Pod, metadata: {name: chart}, spec: {containers: [{name: first}]}}";
    assert_eq!(generated(&format!("patches: [{{patch: '{sidecar}'}}]")), ["/spec/containers/1/image"]);
    assert_eq!(generated("images: [{name: random, newName: fixed}]"), [""; 0]);
}
