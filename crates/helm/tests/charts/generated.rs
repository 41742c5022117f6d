use tiphys_helm::{Options, Output, Typing, Values};
use tiphys_model::names::annotation::CHECKSUM_INPUTS;

use crate::{render, tree};

fn render_generated(files: &[(&str, &str)], assignments: &str) -> Output {
    let mut values = Values::default();
    values.set(assignments, Typing::Inferred).unwrap();
    render(&tree(files), &Options { values, find_generated: true, ..Options::default() }).unwrap()
}

#[test]
fn fields_that_depend_on_chance_are_found_every_time() {
    for (fields, expected) in [
        ("a/b: {{ randAlphaNum 20 | quote }}\nfixed: 1", "/a~1b"),
        ("list: [x, {{ randAlpha 5 | sha256sum | trunc 8 | quote }}]", "/list/1"),
        ("coin: {{ randInt 0 2 }}", "/coin"),
        ("rare: {{ eq (randInt 0 60) 7 }}", "/rare"),
        ("skewed: {{ lt (randInt 0 100000) 5000 }}", "/skewed"),
        ("digit: {{ eq (randNumeric 1) \"3\" }}", "/digit"),
        ("year: {{ now.Year }}\nday: {{ now | date \"Mon\" }}\nhour: {{ now.Hour }}", "/day /hour /year"),
        ("{{ if eq (randInt 0 2) 0 }}sometimes: 1{{ end }}", "/sometimes"),
        ("keys: { {{ randAlpha 9 }}: 1 }", "/keys"),
        ("hash: {{ htpasswd \"user\" \"fixed\" | quote }}", "/hash"),
        ("{{ $_ := randAlpha 9 }}unused: 1", ""),
        ("unique: {{ dict uuidv4 1 uuidv4 2 | len }}", ""),
        ("overridden: {{ default (randAlpha 9) \"given\" }}", ""),
    ] {
        for _ in 0..if fields.contains("htpasswd") { 1 } else { 20 } {
            let output = render_generated(&[("templates/a.yaml", &format!("kind: A\n{fields}"))], "");
            assert_eq!(
                (output.objects[0].generated.join(" ").as_str(), output.unrepeatable),
                (expected, true),
                "{fields}"
            );
        }
    }
    assert!(!render_generated(&[("templates/a.yaml", "kind: A")], "").unrepeatable);
}

#[test]
fn references_follow_a_generated_name() {
    let text = "{{ $name := randAlpha 9 | lower }}{kind: ConfigMap, metadata: {name: a{{ $name }}}}\n---\n\
                {kind: Pod, mounts: a{{ $name }}, token: {{ uuidv4 }}}";
    let objects = render_generated(&[("templates/a.yaml", text)], "").objects;
    assert_eq!([objects[0].generated.join(" "), objects[1].generated.join(" ")], ["/metadata/name", "/token"]);
}

#[test]
fn a_checksum_of_a_generated_secret_is_generated_and_its_record_follows_the_other_keys() {
    let files = [
        (
            "templates/secret.yaml",
            "kind: Secret\ndata: {password: {{ randAlpha 9 }}, key: {{ genPrivateKey \"ecdsa\" | b64enc }}, user: {{ .Values.user }}}",
        ),
        (
            "templates/web.yaml",
            "kind: Deployment\nmetadata: {name: web}\nspec:\n  replicas: {{ .Values.replicas }}\n  template:\n    metadata:\n      annotations:\n        checksum/secret: {{ include \"top/templates/secret.yaml\" . | sha256sum | quote }}",
        ),
    ];
    let record = |assignments| {
        let [secret, web] = render_generated(&files, assignments).objects.try_into().unwrap();
        assert_eq!(secret.generated, ["/data/key", "/data/password"]);
        assert_eq!(web.generated, ["/spec/template/metadata/annotations/checksum~1secret"]);
        let record = web.value["metadata"]["annotations"][CHECKSUM_INPUTS].as_str().unwrap().to_owned();
        assert_eq!(record.split_once(' ').unwrap().1, web.generated[0]);
        record
    };
    assert_eq!(record("user=a,replicas=1"), record("user=a,replicas=2"));
    assert_ne!(record("user=a,replicas=1"), record("user=b,replicas=1"));
}
