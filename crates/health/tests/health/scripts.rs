use tiphys_health::Checks;

use crate::verdict;

const WIDGET: &str = "example.com/v1/Widget";
const SCRIPT_KEY: &str = "resource.customizations.health.example.com_Widget";
const LIBRARIES_KEY: &str = "resource.customizations.useOpenLibs.example.com_Widget";

fn checks(settings: &[(&str, &str)]) -> Checks {
    Checks::from_settings(&settings.iter().map(|(key, value)| ((*key).to_owned(), (*value).to_owned())).collect())
}

fn run(script: &str) -> String {
    let fields = "status: {state: ready-7, ports: [80, null, 443], share: 0.5}";
    verdict(&checks(&[(SCRIPT_KEY, script), (LIBRARIES_KEY, "true")]), WIDGET, fields)
}

fn saying(word: &str) -> String {
    format!("return {{status = 'Healthy', message = '{word}'}}")
}

#[test]
fn a_script_reads_the_object_and_uses_the_libraries() {
    for (expression, message) in [
        ("obj.kind .. ' ' .. obj.status.share", "Widget 0.5"),
        ("table.concat(obj.status.ports, '+')", "80+443"),
        ("obj.status.state:match('%-(%d+)$')", "7"),
        ("string.format('%03d', math.floor(7.9))", "007"),
        ("require('os').date('!%Y', 86400 * 366)", "1971"),
        ("select(2, pcall(error, 'caught', 0))", "caught"),
        ("select(2, xpcall(function() error('x', 0) end, string.upper))", "X"),
        (
            "(function(t) table.insert(t, 3) table.insert(t, 1, 0) return table.remove(t, 2) .. table.concat(t) end)({1, 2})",
            "1023",
        ),
    ] {
        let script = format!("print('unseen')\nreturn {{status = 'Suspended', message = {expression}}}");
        assert_eq!(run(&script), format!("Suspended {message}"), "{expression}");
    }
}

#[test]
fn a_script_without_a_proper_verdict_says_what_is_wrong() {
    for (script, expected) in [
        ("return {}", "None"),
        ("local unused = 1", "None"),
        ("return {status = 'Fine'}", "Unknown Lua returned an invalid health status"),
        ("return 'Healthy'", "Unknown health of example.com/Widget: it must return a table, not a string"),
        (
            "\nreturn obj.spec.size",
            "Unknown health of example.com/Widget, line 2: attempt to index field 'spec' (a nil value)",
        ),
        ("\r\n\r\nif then", "Unknown health of example.com/Widget, line 3: unexpected symbol near 'then'"),
        ("return ('a'):find('[a')", "Unknown health of example.com/Widget: malformed pattern: '[' without ']'"),
    ] {
        assert_eq!(run(script), expected, "{script}");
    }
    assert_eq!(run("return {status = 'Healthy', message = ('é'):rep(1e5)}").len(), "Healthy ".len() + 8192);
}

#[test]
fn nothing_reaches_outside_the_interpreter() {
    let names = "io debug package coroutine dofile loadfile load loadstring newproxy getfenv setfenv module \
                 os.execute os.getenv os.remove os.exit string.dump";
    for name in names.split_whitespace() {
        assert_eq!(run(&format!("return {{status = 'Healthy', message = type({name})}}")), "Healthy nil", "{name}");
    }
    assert!(run("require('io')").ends_with("module io is not available"));
    assert!(run("\u{1b}LuaQ").starts_with("Unknown"));
}

#[test]
fn runaway_scripts_are_stopped() {
    let (time, memory) = ("longer than the limit of 1 s", "more than the limit of 32 MiB");
    let cases = [
        ("while true do end", time),
        ("while true do pcall(function() while true do end end) end", time),
        ("local function spin() while true do end end while true do xpcall(spin, spin) end", time),
        ("return ('a'):rep(5000):find('.-.-.-.-.-b')", time),
        ("return ('a'):rep(30000):find(('a?'):rep(30000) .. 'b')", time),
        ("table.insert({}, -2e9, 1)", time),
        ("while true do (''):rep(2e9) end", time),
        ("local text = 'x' while true do text = text .. text end", memory),
        ("return ('x'):rep(1e6):gsub('.+', ('%0'):rep(100))", memory),
        ("local function deeper() return 1 + deeper() end deeper()", "stack overflow"),
    ];
    // Side by side, since most of them take the whole second.
    let (timed, others): (Vec<_>, Vec<_>) = cases.into_iter().partition(|(_, cause)| *cause == time);
    let check = |(script, cause): (&str, &str)| {
        let outcome = run(script);
        assert!(outcome.starts_with("Unknown") && outcome.ends_with(cause), "{script}: {outcome}");
    };
    others.into_iter().for_each(check);
    std::thread::scope(|scope| timed.into_iter().for_each(|case| drop(scope.spawn(move || check(case)))));
}

#[test]
fn one_run_leaves_nothing_for_the_next() {
    let checks = checks(&[(SCRIPT_KEY, "runs = (runs or 0) + 1 return {status = 'Healthy', message = runs .. ''}")]);
    for _ in 0..2 {
        assert_eq!(verdict(&checks, WIDGET, ""), "Healthy 1");
    }
}

#[test]
fn string_and_math_need_open_libraries() {
    let script = "return {status = 'Healthy', message = type(string) .. type(math) .. type(table)}";
    assert_eq!(verdict(&checks(&[(SCRIPT_KEY, script)]), WIDGET, ""), "Healthy nilniltable");
    let block = format!("example.com/*:\n  health.lua.useOpenLibs: true\n  health.lua: |\n    {script}");
    assert_eq!(verdict(&checks(&[("resource.customizations", &block)]), WIDGET, ""), "Healthy tabletabletable");
}

#[test]
fn the_most_specific_script_wins() {
    let entry = |target: &str, word: &str| format!("'{target}':\n  health.lua: |\n    {}\n", saying(word));
    let block = [
        entry("*.com/*", "wide"),
        entry("example.com/W*", "narrow"),
        entry("example.com/Widget", "block"),
        entry("example.com/Wheel", "block"),
        "apps/Deployment: {ignoreDifferences: 'jsonPointers: [/spec]'}\nempty/Entry:\n".to_owned(),
    ];
    let checks = checks(&[
        ("resource.customizations", &block.concat()),
        (SCRIPT_KEY, &saying("key")),
        ("resource.customizations.health.Service", &saying("core")),
    ]);
    for (kind, expected) in [
        (WIDGET, "Healthy key"),
        ("example.com/v1/Wheel", "Healthy block"),
        ("example.com/v1/Winch", "Healthy narrow"),
        ("deep.other.com/v1/Gear", "Healthy wide"),
        ("v1/Service", "Healthy core"),
        ("apps/v1/Deployment", "Healthy"),
        ("example.org/v1/Widget", "None"),
    ] {
        assert_eq!(verdict(&checks, kind, ""), expected, "{kind}");
    }
    assert!(checks.covers("other.com", "Gear") && !checks.covers("example.org", "Widget"));
    assert!(checks.problems().is_empty());
}

#[test]
fn broken_settings_are_reported_by_name() {
    let checks = checks(&[("resource.customizations", "- a list"), (SCRIPT_KEY, "end"), (LIBRARIES_KEY, "maybe")]);
    let subjects: Vec<_> = checks.problems().iter().map(|problem| problem.split(':').next().unwrap()).collect();
    assert_eq!(subjects, ["resource.customizations", LIBRARIES_KEY, "health of example.com/Widget, line 1"]);
}
