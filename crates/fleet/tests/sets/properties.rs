//! Seeded, so each run tries the same cases.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::decisions::{Hub, listing};
use crate::world::{expand, spec};

fn data(rng: &mut Rng, depth: u32) -> Value {
    match rng.u8(..if depth == 0 { 3 } else { 5 }) {
        0 => rng.u8(..3).into(),
        1 => ["", "x", "é: \"\n"][rng.usize(..3)].into(),
        2 => rng.bool().into(),
        3 => (0..rng.u8(..3)).map(|_| data(rng, depth - 1)).collect(),
        _ => mapping(rng, depth - 1),
    }
}

fn mapping(rng: &mut Rng, depth: u32) -> Value {
    (0..rng.u8(..4)).map(|_| (["a", "b", "c.d"][rng.usize(..3)], data(rng, depth))).collect()
}

#[test]
fn one_pass_reaches_what_the_set_wants_and_the_next_does_nothing() {
    let mut rng = Rng::with_seed(7);
    let mut hub = Hub::with(&listing(["a"], "{}"));
    for _ in 0..200 {
        let mut set = listing(["a"], "{}");
        set["template"]["spec"]["source"] = json!({"repoURL": "r", "helm": {"valuesObject": mapping(&mut rng, 3)}});
        hub.pass(&set);
        assert_eq!(hub.apps["a"]["spec"], expand(&set).unwrap().children[0].object("")["spec"]);
        assert_eq!(hub.pass(&set), "");
    }
}

#[test]
fn a_matrix_gives_the_same_however_it_is_bracketed() {
    let mut rng = Rng::with_seed(11);
    let matrix = |generators: &[&Value]| json!({"matrix": {"generators": generators}});
    for _ in 0..100 {
        let [a, b, c] = ["p", "q", "r"].map(|key| {
            let elements: Value = (0..rng.u8(..4))
                .map(|at| json!({key: at, "shared": {key: mapping(&mut rng, 2), "first": key}}))
                .collect();
            json!({"list": {"elements": elements}})
        });
        let wanted = |generator: Value| {
            let mut set =
                spec("template: {metadata: {name: '{{ .p }}{{ .q }}{{ .r }}', annotations: {all: '{{ toJson . }}'}}}");
            set["generators"] = json!([generator]);
            expand(&set).unwrap().children.into_iter().map(|child| child.wanted).collect::<Vec<_>>()
        };
        let flat = wanted(matrix(&[&a, &b, &c]));
        assert_eq!(
            flat.len(),
            [&a, &b, &c].map(|list| list["list"]["elements"].as_array().unwrap().len()).iter().product::<usize>()
        );
        assert_eq!(flat, wanted(matrix(&[&matrix(&[&a, &b]), &c])));
        assert_eq!(flat, wanted(matrix(&[&a, &matrix(&[&b, &c])])));
    }
}

#[test]
fn the_older_form_changes_nothing_but_the_tags_that_it_knows() {
    let mut rng = Rng::with_seed(13);
    for _ in 0..300 {
        let text: String =
            (0..rng.u8(..9)).map(|_| ["{", "}", "{{", "}}", " ", "é", "other"][rng.usize(..7)]).collect();
        let mut set = listing(["a"], "{goTemplate: false, template: {metadata: {name: '{{name}}'}}}");
        set["template"]["metadata"]["annotations"] = json!({"text": format!("{{{{ name }}}}{text}")});
        assert_eq!(expand(&set).unwrap().children[0].wanted.metadata.annotations["text"], format!("a{text}"));
    }
}
