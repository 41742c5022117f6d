use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use crate::support::{Ran, TIPHYS, config_map, tiphys};

const FILES: &[(&str, &str)] = &[
    ("one/which.libsonnet", "1"),
    ("two/which.libsonnet", "2"),
    ("two/it's.jsonnet", "(import 'which.libsonnet') * 10"),
    ("note.txt", "café\n"),
    ("app/main.jsonnet", "function(tier) (import 'map.libsonnet')(tier + std.extVar('suffix'))"),
    ("lib/map.libsonnet", "function(name) { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: name } }"),
    ("broken.jsonnet", "local settings = { replicas: 1 };\n{\n  spec: [settings.replica],\n}\n"),
];

fn printed(stdout: &str) -> Ran {
    Ran { code: 0, stdout: stdout.into(), stderr: String::new() }
}

#[test]
fn takes_the_flags_of_the_jsonnet_command() {
    let cases: &[(&[&str], &str)] = &[
        (&["-e", "{ b: [], a: 0.1 }"], "{\n   \"a\": 0.10000000000000001,\n   \"b\": [ ]\n}\n"),
        (&["two/it's.jsonnet"], "20\n"),
        (&["-e", "--", "-1"], "-1\n"),
        (&["-Se", "'plain'"], "plain\n"),
        (&["-Se", "'plain'", "--no-trailing-newline"], "plain"),
        (&["-y", "-e", "[1, 'a']"], "---\n1\n---\n\"a\"\n...\n"),
        (&["-y", "-e", "[]"], ""),
        (&["-J", "one", "-J", "two", "-e", "import 'which.libsonnet'"], "2\n"),
        (&["-V", "a=1=2", "--ext-code", "b=1+2", "-Se", "std.extVar('a') + std.extVar('b')"], "1=23\n"),
        (&["-A", "a=x", "--tla-code", "b=2", "-Se", "function(a, b, c=3) a + (b + c)"], "x5\n"),
        (&["--ext-str-file", "a=note.txt", "-e", "std.extVar('a')"], "\"café\\n\"\n"),
        (&["--tla-code-file", "a=two/it's.jsonnet", "-e", "function(a) a"], "20\n"),
        (&["-A", "unused=1", "--ext-code", "unused=error 'no'", "-e", "1"], "1\n"),
        (&["-s", "3000", "-e", "local f(n) = if n == 0 then 0 else 1 + f(n - 1); f(2000)"], "2000\n"),
    ];
    for (arguments, stdout) in cases {
        assert_eq!(tiphys(FILES, &[&["eval"], *arguments].concat()), printed(stdout), "{arguments:?}");
    }
}

#[test]
fn reads_standard_input_and_the_environment() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("greeting.libsonnet"), "'hello '").unwrap();
    let mut command = Command::new(TIPHYS);
    command.args(["eval", "-S", "-V", "WHO", "-"]).env("WHO", "fleet");
    command.env("JSONNET_PATH", format!("missing:{}", folder.path().display()));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"(import 'greeting.libsonnet') + std.extVar('WHO')").unwrap();
    assert_eq!(child.wait_with_output().unwrap().stdout, b"hello fleet\n");
}

#[test]
fn writes_several_files_only_once_all_are_evaluated() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().to_str().unwrap();
    assert_eq!(tiphys(&[], &["eval", "-m", out, "-e", "{ a: 1, b: error 'late' }"]).code, 1);
    assert_eq!(fs::read_dir(out).unwrap().count(), 0);

    let program = "{ 'a.txt': 'one', 'deep/b.txt': 'two' }";
    assert!(tiphys(&[], &["eval", "-S", "-m", out, "-e", program]).stderr.contains("-c creates missing folders"));
    assert_eq!(
        tiphys(&[], &["eval", "-Scm", out, "-e", program]),
        printed(&format!("{out}/a.txt\n{out}/deep/b.txt\n"))
    );
    assert_eq!(fs::read_to_string(format!("{out}/deep/b.txt")).unwrap(), "two\n");

    assert_eq!(tiphys(&[], &["eval", "-o", &format!("{out}/a.txt"), "-e", "7"]), printed(""));
    assert_eq!(fs::read_to_string(format!("{out}/a.txt")).unwrap(), "7\n");
}

#[test]
fn errors_and_traces_go_to_standard_error() {
    let stderr = "\
error: broken.jsonnet:3:19: no field `replica`; did you mean `replicas`?
    spec: [settings.replica],
                    ^
  while writing .spec[0]
";
    assert_eq!(
        tiphys(FILES, &["eval", "broken.jsonnet"]),
        Ran { code: 1, stdout: String::new(), stderr: stderr.into() }
    );
    let traced = Ran { stderr: "TRACE: <cmdline>:1 here\n".into(), ..printed("1\n") };
    assert_eq!(tiphys(&[], &["eval", "-e", "std.trace('here', 1)"]), traced);
    assert_eq!(tiphys(&[], &["eval", "--ext-str-file", "name", "-e", "1"]).code, 2);
    let endless = tiphys(&[], &["eval", "--max-memory", "8", "-e", "local f(n) = f(n + 1) tailstrict; f(0)"]);
    assert!(endless.code == 1 && endless.stderr.contains("limit of 8 MiB"), "{endless:?}");
}

#[test]
fn render_takes_the_same_flags() {
    for path in ["app", "app/main.jsonnet"] {
        let arguments = ["render", path, "-J", "lib", "-A", "tier=web", "-V", "suffix=-$HOME"];
        assert_eq!(tiphys(FILES, &arguments), printed(&config_map("web-$HOME")));
    }
}
