use serde_json::{Value, json};
use tiphys_yaml::{parse, parse_all, parse_all_v3};

fn check(cases: &[(&str, Value)]) {
    for (text, expected) in cases {
        assert_eq!(parse(text).as_ref(), Ok(expected), "{text:?}");
    }
}

fn refusal(text: &str) -> String {
    parse_all(text).unwrap_err().to_string()
}

#[test]
fn scalars_follow_yaml_1_1() {
    check(&[
        ("[yes, No, on, OFF, y, tRuE, 'yes']", json!([true, false, true, false, true, "tRuE", "yes"])),
        ("[~, null, NULL, nULL, '']", json!([null, null, null, "nULL", ""])),
        ("[0644, 0o17, 089, 0x1F, -0b11, 1_000, +1, 0x, _1]", json!([420, 15, 89, 31, -3, 1000, 1, "0x", "_1"])),
        ("[1.0, 1e3, .5, 1., 1e999, inf, 1e, ._5]", json!([1, 1000, 0.5, 1, "1e999", "inf", "1e", "._5"])),
        ("[9223372036854775807, 18446744073709551615]", json!([i64::MAX, u64::MAX])),
        ("[-9223372036854775808, 18446744073709551616]", json!([i64::MIN, 1.8446744073709552e19])),
        ("[2001-01-01, 2001-1-1T1:2:3Z, 12:30:45]", json!(["2001-01-01", "2001-1-1T1:2:3Z", "12:30:45"])),
    ]);
}

#[test]
fn tags_decide_the_type() {
    check(&[
        ("[!!str 1, !!int '2', !!float 3, !mine 4, !!bool yes, !!binary aGk=]", json!(["1", 2, 3, "4", true, "hi"])),
        ("a: !!str\nb:", json!({"a": "", "b": null})),
    ]);
    assert_eq!(refusal("a: !!int hunter2"), "line 1, column 10: this value is not a !!int");
}

#[test]
fn keys_become_strings_and_the_last_wins() {
    check(&[
        (
            "{on: a, 0x10: b, 1.50: c, 1e6: d, 'on': e}",
            json!({"true": "a", "16": "b", "1.5": "c", "1e+06": "d", "on": "e"}),
        ),
        ("a: 1\na: 2", json!({"a": 2})),
    ]);
    assert!(refusal("a: 1\n~: 2").starts_with("line 2, column 1: a key cannot be null"));
    assert!(refusal("a: 1\nname: {{ name }}").contains("quote it"));
}

#[test]
fn a_merge_overrides_what_is_above_it() {
    let text = "b: &b {p: 1, q: 2}\nc: {p: 9, <<: *b}\nd: {<<: *b, p: 9}\ne: {<<: [{p: 3}, *b]}\nf: {'<<': 1}";
    let pair = |p| json!({"p": p, "q": 2});
    check(&[(text, json!({"b": pair(1), "c": pair(1), "d": pair(9), "e": pair(3), "f": {"<<": 1}}))]);
    assert!(refusal("a:\n  <<: 1").contains("mapping from line 2 needs a mapping"));
    assert!(refusal("a: &a [*a]").contains("inside the value that it names"));
}

#[test]
fn files_as_people_save_them() {
    check(&[
        ("\u{feff}a: é\r\nb: |\r\n  p\r\n  q\r\n", json!({"a": "é", "b": "p\nq\n"})),
        ("a: |\n  no final break", json!({"a": "no final break"})),
        ("{\n\t\"a\": [\n\t\t1\n\t]\n}", json!({"a": [1]})),
        ("", Value::Null),
    ]);
}

#[test]
fn what_only_go_accepts_is_read_as_go_reads_it() {
    check(&[
        ("a: \"p\"#one\nb: [1]#two\nc: |#three\n  q\n", json!({"a": "p", "b": [1], "c": "q\n"})),
        ("a: {\n\t\"b\": [\n\t\t\"c\"\n\t]\n}", json!({"a": {"b": ["c"]}})),
        ("a: [cat, -]\nb: {c: -}", json!({"a": ["cat", "-"], "b": {"c": "-"}})),
        (r#"a: "it\'s \\ \'so\'""#, json!({"a": r"it's \ 'so'"})),
        ("a: |\n    \n  # note\nb: 1", json!({"a": "", "b": 1})),
        ("a:\n  b:\n  |\n    text\n", json!({"a": {"b": "text\n"}})),
        ("a: &key b\n*key: 2", json!({"a": "b", "b": 2})),
        ("a:\n  b: [\n  1\n]\n  c: \"p\nq\"", json!({"a": {"b": [1], "c": "p q"}})),
    ]);
    assert!(refusal("a:\n\tb: 1").starts_with("line 2, column 2: tabs"));
    assert!(refusal(r#"a: "\d""#).contains("unknown escape"));
}

#[test]
fn documents_know_their_lines() {
    let documents = parse_all("# head\na: 1\n---\n---\n\n- b\n").unwrap();
    assert_eq!(
        documents.iter().map(|one| &one.value).collect::<Vec<_>>(),
        [&json!({"a": 1}), &json!(null), &json!(["b"])]
    );
    assert_eq!((documents[0].line, documents[2].line), (2, 6));
    assert_eq!(parse("a: 1\n--- ["), Ok(json!({"a": 1})));
    assert!(refusal("a: 1\n--- [").starts_with("line 2"));
}

#[test]
fn nesting_stops_at_the_limit() {
    let flow = |levels| "[".repeat(levels) + &"]".repeat(levels);
    let deepest = parse(&flow(1000)).unwrap();
    assert_eq!(parse(&tiphys_yaml::to_string(&deepest)).unwrap(), deepest);
    let through_alias = format!("- &a {}\n- [*a]", flow(999));
    for text in [flow(1001), flow(200_000), "- ".repeat(200_000), "- ".repeat(600) + &flow(600), through_alias] {
        assert!(refusal(&text).ends_with("limit of 1000 levels"));
    }
}

#[test]
fn aliases_stop_at_the_budget() {
    let levels = (1..40).map(|level| format!("- &n{level} [*n{0}, *n{0}, *n{0}]\n", level - 1));
    assert!(refusal(&format!("- &n0 a\n{}", String::from_iter(levels))).ends_with("alias budget of 64 MiB"));
    let long_text = format!("- &a {}\n{}", "x".repeat(1 << 20), "- *a\n".repeat(1000));
    assert!(refusal(&long_text).ends_with("alias budget of 64 MiB"));
    let ordinary = format!("- &a {{p: [1, 2], q: {{r: s}}}}\n{}", "- *a\n".repeat(5000));
    assert_eq!(parse(&ordinary).unwrap()[5000]["q"]["r"], "s");
}

#[test]
fn version_3_has_its_own_booleans_times_and_merges() {
    let text = "on: [yes, True]\nat: [2001-2-3, 2001-02-03t4:5:6.500+01:00, '2001-2-3']\nm: {p: 9, <<: {p: 1, q: 2}}";
    let times = ["2001-02-03T00:00:00Z", "2001-02-03T04:05:06.5+01:00", "2001-2-3"];
    assert_eq!(parse_all_v3(text).unwrap()[0].value, json!({"on": ["yes", true], "at": times, "m": {"p": 9, "q": 2}}));
    assert_eq!(parse_all_v3("a: 1\na: 2").unwrap_err().cause, "the mapping from line 1 has the key a twice");
}
