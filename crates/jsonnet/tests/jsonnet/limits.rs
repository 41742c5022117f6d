use std::time::Duration;

use tiphys_jsonnet::{Evaluator, Format, Limits};

use crate::code;

/// Two to the sixtieth leaves, in sixty arrays.
const TREE: &str = "local tree = std.foldl(function(a, i) [a, a], std.range(1, 60), 'x');";

fn within(limits: Limits, source: &str) -> Result<String, String> {
    Evaluator { limits, ..Evaluator::default() }.text(code(source), Format::Json).map_err(|error| error.message)
}

fn assert_stopped(limits: Limits, cause: &str, sources: &[&str]) {
    for source in sources {
        let message = within(limits, &format!("{TREE}{source}")).unwrap_err();
        assert!(message.contains(cause), "{source:.80}: {message}");
    }
}

#[test]
fn runaway_allocation_is_an_error() {
    let limits = Limits { memory: 2 << 20, ..Limits::default() };
    let sources = [
        "local f(n) = f(n + 1) tailstrict; f(0)",
        "local f(s) = f(s + s) tailstrict; f('a')",
        "local f(s) = f(s + s) tailstrict; f([1])",
        "local f(s) = f(s + s) tailstrict; f({})",
        "std.range(1, 2e9)",
        "std.makeArray(2e9, std.id)",
        "std.repeat('abc', 2e9)",
        "std.repeat([1], 2e9)",
        "'%999999999999d' % 1",
        "'%.999999999999d' % 1",
        "[1][::1e-300]",
        "local s = std.repeat('a', 1e4); std.strReplace(s, 'a', s)",
        "std.stringChars(std.repeat('a', 1e5))",
        "local r = std.range(1, 1e4); [a for a in r for b in r]",
        "local s = std.repeat('a', 1000), f(n) = std.deepJoin([std.repeat(s, 10), f(n + 1)]); f(0)",
        &format!("[{}]", "1,".repeat(100_000)),
        "tree",
        "std.manifestYamlDoc(tree)",
        "std.deepJoin([std.repeat('a', 2e6), tree])",
        "std.flattenDeepArray(tree)",
        "std.prune(tree)",
    ];
    assert_stopped(Limits { stack_frames: 2000, ..limits }, "more memory than the limit of 2 MiB", &sources);
    let as_data = Evaluator { limits, ..Evaluator::default() }.value(code(&format!("{TREE}tree")));
    assert!(as_data.unwrap_err().message.contains("more memory"));
}

#[test]
fn endless_work_is_an_error() {
    let sources = [
        "local f() = f() tailstrict; f()",
        "local f(n) = if n == 0 then 0 else f(n - 1) + f(n - 1); f(60)",
        "local r = std.range(1, 1000); [0 for a in r for b in r for c in r for d in r if false]",
        "tree == tree",
        "tree < tree",
    ];
    assert_stopped(Limits { time: Duration::from_millis(20), ..Limits::default() }, "longer than the limit", &sources);
}

#[test]
fn depth_is_an_error() {
    let frames = [
        "local f(n) = 1 + f(n + 1); f(0)",
        "local a = b, b = a; a",
        "{ a: self.a }",
        "{ a: $ }",
        "local a = [a]; std.prune(a)",
    ];
    assert_stopped(Limits::default(), "limit of 500 stack frames", &frames);
    let long_chain = format!("{{ a: self }}{}", ".a".repeat(300_000));
    let unframed =
        ["local f(n) = 1 + f(n) tailstrict; f(0)", "local a = [a]; a == a", "local a = [a]; a < a", &long_chain];
    assert_stopped(Limits::default(), "too deep for the stack", &unframed);
    let nested = ["[", "{a:", "-", "(", "f(", "function(a=", "if ", "std.parseJson(std.repeat('[', 2000))+"];
    let nested = nested.map(|start| format!("{}1", start.repeat(2000)));
    assert_stopped(Limits::default(), "deeper than the limit of 1000", &nested.each_ref().map(String::as_str));
}

#[test]
fn long_chains_are_not_deep() {
    for link in ["local a = 1; ", "assert true; ", "if false then 0 else ", "0 + "] {
        assert_eq!(within(Limits::default(), &format!("{}1", link.repeat(3000))).unwrap(), "1\n");
    }
}

#[test]
fn folds_and_loops_take_memory_in_proportion_to_their_results() {
    let fold =
        |step: &str, start: &str| format!("std.length(std.foldl(function(a, i) {step}, std.range(1, 20000), {start}))");
    for source in [
        fold("a + { ['k' + i]: i }", "{}"),
        fold("{ ['k' + i]: i } + a", "{}"),
        fold("if std.objectHas(a, 'k' + i) then a else a { ['k' + i]: i }", "{}"),
        fold("if std.length(a) % 2 == 0 then a + [i] else [i] + a", "[]"),
        fold("a + 'x'", "''"),
        fold("a + if std.endsWith(a, 'x') then 'y' else 'x'", "''"),
        fold("'%sx' % a", "''"),
        fold("std.join('', [a, 'x'])", "''"),
        "local r = std.range(1, 700); std.length([a for a in r for b in r if a == b]) + 19300".into(),
    ] {
        assert_eq!(within(Limits { memory: 16 << 20, ..Limits::default() }, &source), Ok("20000\n".into()), "{source}");
    }
}
