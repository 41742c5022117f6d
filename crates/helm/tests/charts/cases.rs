use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tiphys_helm::{Options, Typing, Values, split_assignments};

use crate::{render, tree};

const PRINT_VALUES: (&str, &str) = ("templates/out.yaml", "{kind: Out, values: {{ toJson .Values }} }");

/// The objects, or the error as one string.
fn outcome(sections: &[(&str, &str)]) -> Value {
    let attempt = || {
        let (mut files, mut values) = (vec![PRINT_VALUES], Values::default());
        for &(name, content) in sections {
            match name {
                "--values" => values.merge_yaml(name, content)?,
                "--set" => values.set(content.trim_end(), Typing::Inferred)?,
                _ => files.push((name, content)),
            }
        }
        render(&tree(&files), &Options { values, include_crds: true, ..Options::default() })
    };
    attempt().map_or_else(
        |error| error.to_string().into(),
        |output| output.objects.into_iter().map(|object| object.value).collect(),
    )
}

#[test]
fn charts_render_as_helm_renders_them() {
    for case in include_str!("cases.txt").split("\n=== ").skip(1) {
        let parts: Vec<_> = case.split("\n--- ").map(|part| format!("{}\n", part.trim_end())).collect();
        let mut sections: Vec<_> = parts.iter().map(|part| part.split_once('\n').unwrap()).collect();
        let (title, _) = sections.remove(0);
        let expected: Value = match sections.pop().unwrap() {
            ("error", message) => message.trim_end().into(),
            (_, objects) => objects.lines().map(|line| line.parse::<Value>().unwrap()).collect(),
        };
        assert_eq!(outcome(&sections), expected, "{title}");
    }
}

#[test]
fn files_saved_on_windows_give_the_same_objects() {
    let files = [
        ("Chart.yaml", "apiVersion: v2\nname: top\nversion: 1.0.0\n"),
        ("values.yaml", "name: é\n"),
        ("values.schema.json", "{\n\t\"required\": [\"name\"]\n}\n"),
        (".helmignore", "skipped.yaml\n"),
        ("templates/skipped.yaml", "kind: Never\n"),
        (
            "templates/out.yaml",
            "kind: A\n{{- if true }}\nname: {{ .Values.name }}\n{{- end }}\n---\nkind: B\ntext: |\n  one\n",
        ),
    ];
    let saved = files.map(|(name, content)| (name, format!("\u{feff}{}", content.replace('\n', "\r\n"))));
    let saved: Vec<_> = saved.iter().map(|(name, content)| (*name, content.as_str())).collect();
    assert_eq!(outcome(&saved), json!([{"kind": "A", "name": "é"}, {"kind": "B", "text": "one\n"}]));
}

#[test]
fn lookup_finds_nothing_and_warns() {
    let files = tree(&[("templates/a.yaml", r#"{kind: A, found: {{ lookup "v1" "Secret" "a" "b" | len }} }"#)]);
    let output = render(&files, &Options::default()).unwrap();
    assert_eq!(output.objects[0].value["found"], 0);
    assert_eq!(output.warnings, ["the chart calls lookup, which finds nothing: templates cannot read the cluster"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn escaped_names_and_values_arrive_as_written(name in "[a.,=\\[\\]{}\\\\é ]{1,8}", value in "[a.,=\\[\\]{}\\\\é ]{0,8}") {
        let escape = |text: &str| text.chars().flat_map(|c| ['\\', c]).collect::<String>();
        let assignment = format!("{}={}", escape(&name), escape(&value));
        prop_assert_eq!(&outcome(&[("--set", &format!("{assignment},"))])[0]["values"], &json!({name: value}));
    }

    #[test]
    fn assignments_mean_the_same_one_at_a_time(text in "([ab](\\.[ab]|\\[[01]\\]){0,2}=(\\{[a1,]{0,3}\\}|[a1=]{0,2}|\\\\,),){1,4}") {
        let split: Vec<_> = split_assignments(&text).unwrap().iter().map(|(name, value)| format!("{name}={value}")).collect();
        let sections: Vec<_> = split.iter().map(|assignment| ("--set", assignment.as_str())).collect();
        prop_assert_eq!(outcome(&sections), outcome(&[("--set", &text)]));
    }
}

#[test]
fn each_object_can_keep_the_text_that_it_was_read_from() {
    let files = tree(&[
        ("crds/a.yaml", "# one\nkind: A\n---\n---\nkind: B\nv: on"),
        ("templates/a.yaml", "kind: C\n---\nkind: D"),
    ]);
    let output = render(&files, &Options { keep_text: true, include_crds: true, ..Options::default() }).unwrap();
    let texts: Vec<_> = output.objects.iter().map(|object| &object.text).collect();
    assert_eq!(texts, ["kind: A\n", "kind: B\nv: on\n", "kind: C\n", "kind: D\n"]);
}
