use tiphys_jsonnet::{Evaluator, Format};

use crate::{code, evaluate};

#[test]
fn a_message_names_the_place_and_the_cause() {
    for (source, expected) in [
        ("{ a: 1\n  b: 2 }", "main:2:3: expected `,` or `}`, found `b`"),
        ("[1, 2", "main:1:6: expected `,` or `]`, found the end of the file"),
        ("'é' + 'open", "main:1:7: this string has no closing quote"),
        ("1 /* open", "main:1:3: this comment has no closing `*/`"),
        ("{ a: “b” }", "main:1:6: unexpected character '“'"),
        ("# note\r1", "main:1:9: expected a value, found the end of the file; lines end in CR here, "),
        ("0644", "main:1:1: a number cannot start with an extra 0"),
        ("'\\d+'", "main:1:2: unknown escape `\\d`; write `\\\\` for a backslash"),
        (
            "|||\r\n a\r\n\r\n|||",
            "main:3:1: an empty line in a text block cannot end in CRLF; save the file with LF line endings",
        ),
        ("{ a: 1, a: 2 }", "main:1:9: the field `a` is defined twice"),
        ("local replicas = 1; replcas", "main:1:21: unknown variable `replcas`; did you mean `replicas`?"),
        ("{ [self.a]: 1 }", "main:1:4: `self` and `super` can be used only inside an object"),
        (
            "import 'a' + 1",
            "main:1:1: an import takes one quoted path; to go on from its value, write `(import 'path')`",
        ),
        ("import 'a'", "main:1:1: cannot import `a`: no files can be read here"),
        ("({ name:: 1 } + {}).Name", "main:1:21: no field `Name`; did you mean `name`?"),
        ("{ name: 1 }.port", "main:1:13: no field `port`"),
        ("std.lenght([])", "main:1:5: no field `lenght`; did you mean `length`?"),
        ("null.name", "main:1:6: cannot read the field `name` of null"),
        ("(function(name) 1)(nmae=1)", "main:1:1: the function has no parameter `nmae`; did you mean `name`?"),
        ("std.join(',', 'a')", "main:1:1: std.join: expected an array for `arr`, found a string"),
        ("std.length(error 'mine')", "main:1:12: mine"),
        ("std.parseYaml('a: 1\\n---\\n*b')", "main:1:1: std.parseYaml: line 3 of the text: "),
        ("{ a: 1 } + { a+: {} }", "main:1:14: cannot add a number and an object"),
        ("{ assert false : { why: 1 } }", "main:1:3: {\"why\": 1}"),
        ("{ f(x): x }", "main:1:3: a function cannot be written out; call it, or hide its field with `::`"),
    ] {
        let report = evaluate(source).unwrap_err().to_string();
        let first = report.lines().next().unwrap();
        assert!(first == expected || expected.ends_with(' ') && first.starts_with(expected), "{source}: {report}");
    }
}

#[test]
fn a_report_shows_the_line_the_callers_and_the_place_in_the_output() {
    let source = "local port(service) =\r\n\tservice.port;\r\n{\r\n  ports: [port({})],\r\n}\r\n";
    let expected = "\
main:2:10: no field `port`
    service.port;
            ^
  from main:4:11: ports: [port({})],
  while writing .ports[0]";
    assert_eq!(evaluate(source).unwrap_err().to_string(), expected);
}

#[test]
fn a_report_stays_short() {
    let endless = evaluate("local a() =\n b(),\n b() =\n a();\n a()").unwrap_err();
    assert_eq!(endless.trace.len(), 500);
    assert_eq!(endless.report(4).lines().filter(|line| line.starts_with("  from")).count(), 3);
    assert!(endless.report(4).contains("... 496 more"));

    let padding = "'é', ".repeat(5000);
    let report = evaluate(&format!("[{padding} error 'here', {padding}]")).unwrap_err().to_string();
    assert!(report.len() < 400 && report.contains("error 'here'"), "{report}");
}

#[test]
fn each_kind_of_output_needs_its_type() {
    let evaluator = Evaluator::default();
    let raw = evaluator.text(code("1"), Format::Raw).unwrap_err();
    assert_eq!(raw.to_string(), "output as a string: expected a string, found a number");
    let stream = evaluator.documents(code("{}")).unwrap_err();
    assert_eq!(stream.to_string(), "output as a stream: expected an array, found an object");
    assert_eq!(evaluator.files(code("{ assert false }"), Format::Json).unwrap_err().message, "assertion failed");
}
