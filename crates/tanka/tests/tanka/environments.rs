use serde_json::{Value, json};
use tiphys_jsonnet::Argument;
use tiphys_snapshot::{MemoryTree, Snapshot};
use tiphys_tanka::{FileNames, Layout, Settings, entry_files};

use crate::support::{OBJECT, World, assert_says, evaluate, objects, project, summary, with_tanka};

fn fixed(spec: Value, main: &str) -> Snapshot {
    project(&[("env/spec.json", &json!({"spec": spec}).to_string()), ("env/main.jsonnet", &format!("{OBJECT}{main}"))])
}

#[test]
fn the_root_and_the_base_are_the_nearest_marked_folders() {
    let names = "a/jsonnetfile.json a/e/main.jsonnet a/e/deep/x.jsonnet a/none/x b/tkrc.yaml b/e/jsonnetfile.json \
                 b/e/main.jsonnet c/main.jsonnet";
    let files = MemoryTree::of(names.split(' ').map(|name| (name, ""))).unwrap();
    for (given, expected) in [
        ("a/e", "a a/e a/e/main.jsonnet"),
        ("a/e/deep/", "a a/e a/e/main.jsonnet"),
        ("a/e/deep/x.jsonnet", "a a/e/deep a/e/deep/x.jsonnet"),
        ("b/e", "b b/e b/e/main.jsonnet"),
        ("a/none", "a/none: not a Tanka environment: no main.jsonnet is here or in a folder above"),
        ("c", "c: not in a Tanka project: no jsonnetfile.json or tkrc.yaml is here or in a folder above"),
        ("../a", "../a leads outside the repository"),
    ] {
        let found = Layout::find(&files, given).map(|found| [found.root, found.base, found.entry].join(" "));
        assert_eq!(found.unwrap_or_else(|error| error.to_string()), expected);
    }
    assert_eq!(entry_files(&files, ".").unwrap(), ["a/e/main.jsonnet", "b/e/main.jsonnet", "c/main.jsonnet"]);
}

#[test]
fn imports_search_beside_the_file_then_base_lib_and_the_two_vendors() {
    let folders = ["env/sub", "env", "lib", "env/vendor", "vendor"];
    for first in 0..folders.len() {
        let copies: Vec<_> =
            folders[first..].iter().map(|folder| (format!("{folder}/x"), format!("'{folder}'"))).collect();
        let mut files = vec![("env/main.jsonnet", "import 'sub/next'"), ("env/sub/next", "import 'x'")];
        files.extend(copies.iter().map(|(path, content)| (path.as_str(), content.as_str())));
        assert_eq!(evaluate(&project(&files), &World::default()), folders[first]);
    }
    let outside = project(&[("env/main.jsonnet", "importstr '/etc/hostname'")]);
    assert_says(&evaluate(&outside, &World::default()), "env/main.jsonnet:1:1: cannot import");
}

#[test]
fn tk_env_is_the_spec_after_defaults_and_beats_any_file() {
    let spec = "\u{feff}{\r\n\t\"metadata\": {\"name\": \"é\"}, \"team\": \"red\", \"Spec\": {\"apiserver\": \"k:6443\", \"namespace\": null}}";
    let files = project(&[("env/spec.json", spec), ("env/main.jsonnet", "(import 'tk').env"), ("env/tk", "1")]);
    let expected = json!({
        "apiVersion": "tanka.dev/v1alpha1",
        "kind": "Environment",
        "metadata": {"name": "env", "namespace": "env/main.jsonnet", "labels": {"team": "red"}},
        "spec": {"apiServer": "https://k:6443", "namespace": "default", "resourceDefaults": {}, "expectVersions": {}},
    });
    assert_eq!(evaluate(&files, &World::default()), expected);
    let inline = project(&[("env/main.jsonnet", "(import 'tk').env")]);
    assert_says(&evaluate(&inline, &World::default()), "only in an environment with a spec.json");
}

#[test]
fn objects_are_found_placed_and_ordered() {
    for (main, expected) in [
        ("o('Pod', 'a')", "Pod/n/a"),
        ("null", ""),
        (
            "{ off: null, __ksonnet: 1, z: [[o('Zoo', 'a')], { y: o('Ant', 'a') }], p: o('Pod', 'b') }",
            "Pod/n/b Ant/n/a Zoo/n/a",
        ),
        ("[o('Pod', 'a', { namespace: 'z' }), o('Pod', 'b'), o('Namespace', 'c')]", "Namespace/-/c Pod/n/b Pod/z/a"),
        ("[o('Pod', 'a', { namespace: '' }), o('Pod', 'b', { namespace: null })]", "Pod//a Pod/n/b"),
        ("o('Node', 'a', { annotations: { 'tanka.dev/namespaced': 'true' } })", "Node/n/a"),
        ("o('Pod', 'a', { annotations: { 'tanka.dev/namespaced': 'yes' } })", "Pod/-/a"),
        ("{ apiVersion: 'v1', kind: 'Bag', items: [o('List', '') { items: [o('Pod', 'a')] }] }", "Pod/n/a"),
        (
            "{ web: { apiVersion: 'v1', spec: {} } }",
            "env/main.jsonnet: .web is not a Kubernetes object, as it has no kind, nor a group of them, as .web.apiVersion is a string",
        ),
        ("[o('Pod', 'a'), null]", "env/main.jsonnet: [1] is null, not a Kubernetes object"),
        ("{ a: o('Pod', 1) }", "env/main.jsonnet: .a: this Pod has no metadata.name that is a string"),
        (
            "o('List', '') { items: [o('Pod', 'a', { labels: { n: 1 } })] }",
            "env/main.jsonnet: .items[0]: metadata.labels.n of this Pod is a number, not a string",
        ),
    ] {
        assert_eq!(summary(objects(&fixed(json!({"namespace": "n"}), main), "", &[])), expected, "{main}");
    }
}

#[test]
fn labels_and_defaults_fill_only_what_is_missing() {
    let defaults = json!({"labels": {"a": "default", "b": "default"}, "annotations": {"c": "default"}});
    let spec = json!({"namespace": "", "injectLabels": true, "resourceDefaults": defaults}).to_string();
    let main = format!(
        "{OBJECT} o('Pod', 'a', {{ labels: {{ a: 'own', 'tanka.dev/environment': 'own' }}, annotations: null }})"
    );
    let folder = "environments/default";
    let files = project(&[
        (&format!("{folder}/spec.json"), &format!("{{\"spec\": {spec}}}")),
        (&format!("{folder}/main.jsonnet"), &main),
    ]);
    let load =
        |tanka: &tiphys_tanka::Tanka| tanka.load(&Layout::find(&files, folder)?, "")?.objects(&Default::default());
    let labels = json!({"a": "own", "b": "default", "tanka.dev/environment": "ef8004c80176691d8a0f3688c077aa401e0b6083174fa72e"});
    let found = with_tanka(&files, &World::default(), &Settings::default(), load).unwrap();
    assert_eq!(found[0]["metadata"], json!({"name": "a", "labels": labels, "annotations": {"c": "default"}}));

    let spec = json!({"namespace": "abc", "injectLabels": true, "tankaEnvLabelFromFields": [".spec.namespace"]});
    let found = objects(&fixed(spec, "o('Pod', 'a', { annotations: {} })"), "", &[]).unwrap();
    let labels = json!({"tanka.dev/environment": "ba7816bf8f01cfea414140de5dae2223b00361a396177a9c"});
    assert_eq!(found[0]["metadata"], json!({"name": "a", "namespace": "abc", "labels": labels}));
}

#[test]
fn a_bad_spec_is_explained() {
    for (spec, expected) in [
        ("{\n\"spec\": {,}}", "env/spec.json:2: not valid JSON"),
        ("[]", "env/spec.json: expected an object, found an array"),
        (r#"{"spec": {"injectLabels": "yes"}}"#, "env/spec.json: spec.injectLabels: invalid type"),
        (r#"{"spec": {"expectVersions": {"tanka": "<0.20"}}}"#, "env/main.jsonnet: spec.expectVersions.tanka is <0.20"),
        (
            r#"{"spec": {"injectLabels": true, "tankaEnvLabelFromFields": [".x"]}}"#,
            "env/main.jsonnet: spec.tankaEnvLabelFromFields",
        ),
    ] {
        let said = summary(objects(&project(&[("env/spec.json", spec), ("env/main.jsonnet", "{}")]), "", &[]));
        assert!(said.starts_with(expected), "{said}");
    }
    let both = fixed(json!({}), "o('Environment', 'e') { apiVersion: 'tanka.dev/v1alpha1' }");
    assert!(summary(objects(&both, "", &[])).contains("either inline or has a spec.json"));
}

#[test]
fn targets_match_kind_and_name_in_any_case() {
    let files = fixed(json!({"namespace": ""}), "[o('Pod', 'a'), o('Pod', 'ab'), o('Job', 'a')]");
    for (targets, expected) in [
        (&["pod/a"][..], "Pod/-/a"),
        (&["pod/.*b", "JOB/a"], "Pod/-/ab Job/-/a"),
        (&["!pod/.*"], "Job/-/a"),
        (&["pod"], ""),
    ] {
        assert_eq!(summary(objects(&files, "", targets)), expected);
    }
}

fn inline() -> Snapshot {
    let main = "local e(name, data) = o('Environment', name) { spec: { namespace: name }, data: data };
        function(extra='x') { a: [e('prod', o('Pod', extra)), e('preprod', o('Job', 'j'))], b: e('broken', error 'boom'), note: 'text' }";
    project(&[("env/main.jsonnet", &format!("{OBJECT}{main}"))])
}

#[test]
fn an_inline_environment_is_chosen_by_name_and_the_others_stay_unevaluated() {
    for (name, expected) in [
        ("prod", "Pod/prod/x"),
        ("pre", "Job/preprod/j"),
        ("rod", "env/main.jsonnet: several environments match; choose one by its name: preprod, prod"),
        ("", "env/main.jsonnet: several environments match; choose one by its name: broken, preprod, prod"),
        ("') + ('", "env/main.jsonnet: no environment is named like ') + ('; there are: broken, preprod, prod"),
    ] {
        assert_eq!(summary(objects(&inline(), name, &[])), expected);
    }
    let broken = summary(objects(&inline(), "broken", &[]));
    assert!(broken.starts_with("env/main.jsonnet:2:") && !broken.contains("<tk>"), "{broken}");
    let plain = project(&[("env/main.jsonnet", &format!("{OBJECT} o('Pod', 'a')"))]);
    assert!(summary(objects(&plain, "", &[])).ends_with("its result holds no Environment"));
}

#[test]
fn arguments_reach_listing_and_expressions() {
    let (files, arguments) = (inline(), [("extra".to_owned(), Argument::Text("it's".into()))]);
    let settings = Settings { top_level_arguments: arguments.into(), ..Settings::default() };
    with_tanka(&files, &World::default(), &settings, |tanka| {
        let layout = Layout::find(&files, "env").unwrap();
        let names: Vec<_> = tanka.list(&layout).unwrap().into_iter().map(|one| one.metadata.name).collect();
        assert_eq!(names, ["prod", "preprod", "broken"]);
        assert_eq!(tanka.evaluate(&layout, Some("['a'][0].data.metadata.name")).unwrap(), "it's");
    });
}

#[test]
fn file_names_make_folders_only_from_the_formats_own_text() {
    let object = json!({"apiVersion": "apps/v1", "kind": "Job", "metadata": {"generateName": "a/b", "labels": {"x/y": ".."}}, "spec": {"n": 2}});
    for (format, expected) in [
        (FileNames::DEFAULT_FORMAT, "apps-v1.Job-a-b.yml"),
        ("{{env.spec.namespace}}/{{.kind | lower}}/{{.spec.n}}", "default/job/2.yml"),
        (r#"{{ index . "spec" "n" }}"#, "2.yml"),
        (r#"{{ index .metadata.labels "x/y" }}/a"#, "--format: ../a.yml would lie outside the output folder"),
    ] {
        let named = FileNames::parse(format, "yml").unwrap().of(&Default::default(), std::slice::from_ref(&object));
        assert_eq!(named.map_or_else(|error| error.to_string(), |names| names.concat()), expected);
    }
}
