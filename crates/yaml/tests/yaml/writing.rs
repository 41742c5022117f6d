use serde_json::{Value, json};
use tiphys_yaml::{to_pretty_string, to_string, to_v3_string, write_document, write_float_document};

fn check(cases: &[(Value, &str)]) {
    for (value, expected) in cases {
        assert_eq!(to_string(value), format!("{expected}\n"));
    }
}

#[test]
fn collections_are_laid_out_as_go_does() {
    check(&[
        (
            json!({"a": [{"b": [], "c": {}}, [1, [2]]], "d": {"e": null}}),
            "a:\n- b: []\n  c: {}\n- - 1\n  - - 2\nd:\n  e: null",
        ),
        (json!({"two\nlines": [1]}), "? |-\n  two\n  lines\n: - 1"),
        (json!({"k".repeat(129): 1}), &format!("? {}\n: 1", "k".repeat(129))),
    ]);
}

#[test]
fn keys_count_digits_as_numbers_and_put_letters_last() {
    let value = json!({"a10": 0, "a2": 0, "a02": 0, "B": 0, "_": 0, "a": 0, "1": 0});
    check(&[(value, "_: 0\n\"1\": 0\nB: 0\na: 0\na2: 0\na02: 0\na10: 0")]);
}

#[test]
fn strings_are_quoted_only_where_they_would_be_misread() {
    for text in ["plain text", "a:b", "a#b", "-a", "é日本", "1.2.3", "2001-02-30", "1:60", "it's"] {
        check(&[(json!(text), text)]);
    }
    for text in ["", "yes", "~", "0644", "1e3", "1_0", "2001-02-28", "2001-01-01T10:00:00Z", "1:30", "0b+1"] {
        check(&[(json!(text), &format!("\"{text}\""))]);
    }
    for text in ["a: b", "a #b", "- a", "*", "{a}", " a", "a ", "a:", "---", "@a"] {
        check(&[(json!(text), &format!("'{text}'"))]);
    }
    check(&[
        (json!("'a'"), "'''a'''"),
        (json!("a\t😀\u{1b}\""), r#""a\t\U0001F600\e\"""#),
        (json!("\u{feff}a b"), r#""\uFEFF\x61\x20\x62""#),
    ]);
}

#[test]
fn lines_become_blocks() {
    check(&[
        (json!({"a": "p\n\nq\n"}), "a: |\n  p\n\n  q"),
        (json!({"a": " p\nq"}), "a: |2-\n   p\n  q"),
        (json!({"a": "p\n\n"}), "a: |+\n  p\n"),
        (json!({"a": "p \nq"}), r#"a: "p \nq""#),
    ]);
}

#[test]
fn long_strings_fold_after_column_80() {
    let long = "x".repeat(78);
    check(&[
        (json!({"a": format!("{long} p q")}), &format!("a: {long}\n  p q")),
        (json!({"a": format!("{} p q", &long[1..])}), &format!("a: {} p\n  q", &long[1..])),
        (json!({"a": format!("{long}  p")}), &format!("a: {long}  p")),
        (json!({"a": format!("{long}\t  p")}), &format!("a: \"{long}\\t\n  \\ p\"")),
    ]);
}

#[test]
fn floats_are_written_as_go_does() {
    let floats = json!([1e6, 0.5, 123456.5, 1234567.5, 0.0001, 0.00001, 1e19, 1e20]);
    check(&[(
        floats,
        "- 1000000\n- 0.5\n- 123456.5\n- 1.2345675e+06\n- 0.0001\n- 1e-05\n- 10000000000000000000\n- 1e+20",
    )]);
}

#[test]
fn only_documents_protect_a_key_that_would_merge() {
    let (value, mut document) = (json!({"<<": 1}), String::new());
    write_document(&value, &mut document);
    assert_eq!((to_string(&value).as_str(), document.as_str()), ("<<: 1\n", "\"<<\": 1\n"));
}

#[test]
fn pretty_output_indents_lists_and_folds_nothing() {
    let long = "word ".repeat(30) + "end";
    let value = json!({"a": [1e6, 3.0, long], "b1-": "p\tq\n", "b1x": 1});
    assert_eq!(to_pretty_string(&value), format!("a:\n  - 1e+06\n  - 3\n  - {long}\nb1x: 1\nb1-: |\n  p\tq\n"));
}

#[test]
fn tanka_writes_floats_and_version_3_indents_by_four() {
    let (value, mut document) = (json!({"a": [{"b": {"c": 1_000_000}, "d": "p\nq"}]}), String::new());
    write_float_document(&value, &mut document);
    assert_eq!(document, "a:\n- b:\n    c: 1e+06\n  d: |-\n    p\n    q\n");
    assert_eq!(to_v3_string(&value), "a:\n    - b:\n        c: 1e+06\n      d: |-\n        p\n        q\n");
}
