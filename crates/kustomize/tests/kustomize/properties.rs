//! Seeded random inputs.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::cases::{ALL, cases};
use crate::support::{build, tree};

fn word(rng: &mut Rng, parts: &[&str], most: usize) -> String {
    (0..rng.usize(1..=most)).map(|_| *rng.choice(parts).unwrap()).collect()
}

fn built(kustomization: &Value, objects: &[Value]) -> Result<Vec<Value>, String> {
    let stream: Vec<String> = objects.iter().map(Value::to_string).collect();
    build(&tree(&[("kustomization.yaml", kustomization.to_string()), ("all.yaml", stream.join("\n---\n"))]))
}

#[test]
fn damaged_files_give_objects_or_an_error_with_a_place() {
    let mut rng = Rng::with_seed(1);
    let marks =
        ["", "[", "]", ".", "*", "null", "é", "$(", "/", "\\", "-1", "{}", "[]", "=", "\n", "?", "@", "99999999999"];
    for mut case in ALL.into_iter().flat_map(cases) {
        let at = case.files.iter().position(|(path, _)| *path == "kustomization.yaml").unwrap();
        let original = case.files[at].1.clone();
        for _ in 0..25 {
            let mut text = original.clone();
            let start = text.floor_char_boundary(rng.usize(..text.len()));
            text.replace_range(start..text.floor_char_boundary(start + rng.usize(..6)), rng.choice(marks).unwrap());
            case.files[at].1 = text;
            if let Err(error) = build(&tree(&case.files)) {
                assert!(
                    error.contains(".yaml") || error.contains(".json") || error.contains(".env"),
                    "{}: {error}",
                    case.title
                );
            }
        }
    }
}

#[test]
fn a_target_selects_what_its_pattern_matches() {
    let mut rng = Rng::with_seed(2);
    let names = ["a", "b", "ab", "ba", "aab", "a.b", "a-b", "abab", "bb"];
    let objects = names.map(|name| json!({"kind": "X", "metadata": {"name": name}}));
    for _ in 0..3000 {
        let pattern =
            word(&mut rng, &["a", "b", "a", "b", ".", "*", "?", "+", "|", "(", ")", "[ab]", "^", "$", "{2}"], 6);
        let Ok(whole) = regex::Regex::new(&format!("^(?:{pattern})$")) else { continue };
        let patch = json!({"target": {"name": pattern}, "patch": "- {op: add, path: /hit, value: true}"});
        let kustomization = json!({"resources": ["all.yaml"], "patches": [patch], "sortOptions": {"order": "fifo"}});
        let hits: Vec<bool> =
            built(&kustomization, &objects).unwrap().iter().map(|object| object["hit"] == true).collect();
        assert_eq!(hits, names.map(|name| whole.is_match(name)), "{pattern}");
    }
}

#[test]
fn a_selector_and_its_opposite_share_out_the_objects() {
    let mut rng = Rng::with_seed(3);
    let objects: Vec<Value> = (0..12)
        .map(|at| json!({"kind": "X", "metadata": {"name": format!("x{at}"), "labels": {word(&mut rng, &["k", "l"], 1): word(&mut rng, &["a", "b"], 2)}}}))
        .collect();
    for _ in 0..50 {
        let (a, b) = (word(&mut rng, &["a", "b"], 2), word(&mut rng, &["a", "b"], 2));
        let pairs = [
            (format!("k={a}"), format!("k != {a}")),
            (format!("k in ({a}, {b})"), format!("k notin({a},{b})")),
            ("l".into(), "!l".into()),
        ];
        let (one, other) = rng.choice(pairs).unwrap();
        let mark = |selector, key| json!({"target": {"labelSelector": selector}, "patch": format!("- {{op: add, path: /{key}}}")});
        let kustomization = json!({"resources": ["all.yaml"], "patches": [mark(&one, "one"), mark(&other, "other")]});
        for object in built(&kustomization, &objects).unwrap() {
            assert_ne!(object.get("one").is_some(), object.get("other").is_some(), "{one}");
        }
    }
}

#[test]
fn any_text_stays_text_wherever_it_is_put() {
    let mut rng = Rng::with_seed(4);
    let parts =
        ["a", "1", ".", "true", "null", ": ", " #", "\n", " ", "-", "'", "é", "{", "&", "2020-01-01", "---", "|"];
    for _ in 0..400 {
        let text = word(&mut rng, &parts, 3);
        let target = json!({"select": {"kind": "X"}, "fieldPaths": ["plain", "json.k", "yaml.k", "yaml.l.0"]});
        let kustomization = json!({
            "resources": ["all.yaml"],
            "commonAnnotations": {"k": text},
            "configMapGenerator": [{"name": "c", "literals": [format!("k=\"{text}\"")]}],
            "replacements": [{"sourceValue": text, "targets": [target]}],
        });
        let object = json!({"kind": "X", "metadata": {"name": "x"}, "plain": "", "json": "{\"k\": \"\"}", "yaml": "k: a\nl: [b]\nz: 1"});
        let [generated, object] = &built(&kustomization, &[object]).unwrap()[..] else { panic!("{text:?}") };
        let inner = |field: &str| tiphys_yaml::parse(object[field].as_str().unwrap()).unwrap();
        let (in_json, in_yaml) = (inner("json"), inner("yaml"));
        let found = [
            &generated["data"]["k"],
            &object["metadata"]["annotations"]["k"],
            &object["plain"],
            &in_json["k"],
            &in_yaml["k"],
            &in_yaml["l"][0],
        ];
        assert_eq!(found, [&Value::from(text); 6]);
    }
}
