use crate::support::{Ran, config_map, tiphys};

#[test]
fn a_folder_or_a_file_becomes_a_stream() {
    let (a, b) = (config_map("a"), config_map("b"));
    let files = [("app/a.yaml", a.as_str()), ("app/sub/b.yaml", &b), ("app/values.yaml", "size: 1"), ("plain", &b)];
    let cases: [(&[&str], _); 5] = [
        (&["app"], a.clone()),
        (&["app/", "--recurse"], format!("{a}{b}")),
        (&[".", "-R", "--exclude", "*/a.yaml"], b.clone()),
        (&["app/sub/../a.yaml"], a.clone()),
        (&["plain"], b.clone()),
    ];
    for (arguments, stdout) in cases {
        assert_eq!(tiphys(&files, &[&["render"], arguments].concat()), Ran { code: 0, stdout, stderr: String::new() });
    }
}

#[test]
fn the_output_means_what_kubernetes_would_have_read() {
    let input = "kind: A\napiVersion: v1\nmetadata: &m {name: a}\nspec: {<<: *m, mode: 0644, on: yes, text: 'yes'}";
    let expected = "---\napiVersion: v1\nkind: A\nmetadata:\n  name: a\nspec:\n  mode: 420\n  name: a\n  text: \"yes\"\n  \"true\": true\n";
    assert_eq!(tiphys(&[("a.yaml", input)], &["render", "."]).stdout, expected);
}

#[test]
fn a_failure_prints_no_object() {
    let files = [("a.yaml", &*config_map("a")), ("b.yaml", &*config_map("b: c")), ("values.yaml", "size: 1")];
    let cases: [(&[&str], _); 4] = [
        (&["."], "b.yaml:5:10: mapping values are not allowed in this context"),
        (&["values.yaml"], "values.yaml:1: this object has no kind"),
        (&["gone"], "gone: no such file or folder"),
        (&["a.yaml", "--render-nesting-limit", "1"], "a.yaml:5:3: nested more deeply than the limit of 1 levels"),
    ];
    for (arguments, cause) in cases {
        let expected = Ran { code: 1, stdout: String::new(), stderr: format!("error: {cause}\n") };
        assert_eq!(tiphys(&files, &[&["render"], arguments].concat()), expected);
    }
    assert_eq!(tiphys(&[], &["render"]).code, 2);
}
